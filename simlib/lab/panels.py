"""What each panel shows of a frame, and which intents lie behind a click on it."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from simlib.analysis.curves import Curves
from simlib.lab.runs import Frame
from simlib.views import bars, graphs, theme
from simlib.views.graph_layout import PLACES
from simlib.views.svg import picture, shorten, tag


def outcomes(frame: Frame) -> Markup:
    shown, asked = frame.sample.workload.intents, frame.asked.workload.intents
    size = f"{shown:,} intent{'s' * (shown != 1)}"
    if frame.is_draft:
        caption = [f"Draft: {size}", f"of {asked:,}; more", "when you pause"]
    elif shown < asked:
        caption = [size, f"of {asked:,}:", "the lab's limit"]
    else:
        caption = [size, "for each strategy,", "on the same luck"]
    return bars.outcome_bars({name: result.outcomes for name, result in frame.results.items()}, frame.chosen, caption)


def machines(frame: Frame, hint: str = "Click any number to see why") -> Markup:
    note = f"under {shorten(frame.chosen, 220)}"
    return graphs.machines(frame.result.task_graph, frame.result.client_graph, note, hint)


def metrics(frame: Frame) -> Markup:
    from simlib.views import figures, metric_charts, metric_table

    found = frame.result.metrics
    charts = figures.inline(metric_charts.monitor_figure(found), "Metrics")
    return tag("div", metric_table.metrics_table(found), charts, class_="a2a-beside")


def curves(frame: Frame, traced: Curves) -> Markup:
    from simlib.views import curve_charts, figures

    return figures.inline(curve_charts.curves_figure(traced, frame.chosen), "Curves")


def still(frame: Frame) -> str:
    """The opening view as one SVG file, for places where widgets cannot run."""
    below = tag("g", machines(frame, hint=""), transform=f"translate(0 {bars.HEIGHT + 6})")
    whole = picture(bars.WIDTH, bars.HEIGHT + 6 + graphs.HEIGHT, outcomes(frame), below, label="A2A Recovery Lab")
    return theme.standalone(whole, "graphs.css")


def behind(frame: Frame, pick: Mapping[str, str]) -> tuple[Sequence[int], str]:
    """The intents behind a click, and what they have in common."""
    result, kind = frame.result, pick["pick"]
    if kind == "outcome":
        return result.intents(pick["outcome"]), theme.OUTCOMES[pick["outcome"]].label
    if kind == "alerts":
        return list(dict.fromkeys(alert.intent for alert in reversed(result.metrics.stall_alerts))), "stall alert"
    if kind == "stuck":
        return result.task_graph.nodes[pick["state"]]["stuck_intents"], f"stuck in {pick['state']}"
    graph, places = (result.task_graph if pick["graph"] == "task" else result.client_graph), PLACES[pick["graph"]]
    if kind == "state":
        return graph.nodes[pick["state"]]["intents"], f"reached {places[pick['state']].label}"
    source, target = pick["from"], pick["to"]
    return graph.edges[source, target]["intents"], f"{places[source].label} → {places[target].label}"


def most_telling(frame: Frame) -> tuple[Sequence[int], str]:
    """Where the viewer starts before any click: the first outcome that went wrong, if one did."""
    counts = frame.result.outcomes
    outcome = next((name for name in theme.OUTCOMES if name != "exactly_once" and counts[name]), "exactly_once")
    return behind(frame, {"pick": "outcome", "outcome": outcome})
