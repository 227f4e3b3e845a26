"""The markup of the player: a timeline with every moment in it, so that player.js needs no kernel to move in time."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby

import networkx as nx
from markupsafe import Markup

from simlib.analysis.what_if import WhatIf
from simlib.views import graphs
from simlib.views.story import sequence
from simlib.views.story.moments import Moment
from simlib.views.story.timeline import Row, Side, Timeline, setting
from simlib.views.story.wording import fault_words, seconds
from simlib.views.svg import Child, tag
from simlib.views.theme import OUTCOMES, chip, css, legend

_WIDTHS = {1: 428, 2: 656}
_SPEEDS = ("0.25", "0.5", "1", "2", "4")
_MOVES = {
    "start": ("Go to the start", "Home", "M2 1h2v10H2zM11 1v10L4 6z"),
    "back": ("Step back", "←", "M8.5 0.5l1.5 1.5L6 6l4 4-1.5 1.5L3 6z"),
    "play": ("Play", "Space", "M2 1v10l9-5z"),
    "forward": ("Step forward", "→", "M3.5 0.5L2 2l4 4-4 4 1.5 1.5L9 6z"),
    "end": ("Go to the end", "End", "M8 1h2v10H8zM1 1v10l7-5z"),
}


def styles() -> Markup:
    return css("graphs.css", sequence.SHEET, "story/player.css")


@cache
def script() -> str:
    """Defines `play(root, memory)`."""
    return "\n".join(files("simlib.views").joinpath(name).read_text("utf-8") for name in ("save.js", "story/player.js"))


def button(label: Child, act: str, **attributes: object) -> Markup:
    return tag("button", label, type="button", class_="a2a-button", data_act=act, **attributes)


def player(timeline: Timeline, *, heading: Child, faults: Child, what_if: Child) -> Markup:
    """The whole player, at its last row. The three parts that differ with and without a kernel are handed in."""
    sides, rows = timeline.sides, timeline.rows
    drawing = sequence.Sequence(timeline, _WIDTHS[len(sides)])
    panels, lights = zip(*(_moments(side, place, rows) for place, side in enumerate(sides)), strict=True)
    more = {
        "story": ("Step by step", _each(sides, [_story(side, place, rows) for place, side in enumerate(sides)])),
        "machines": ("State machines", _each(sides, [*map(_machines, lights)])),
        "what-if": ("What would change it", what_if),
        "legend": ("Legend", _legend()),
    }
    return tag(
        "div",
        tag("div", heading, button("Save SVG", "save"), class_="a2a-top"),
        tag("div", map(_summary, sides, [len(sides) > 1] * len(sides)), class_="a2a-summaries"),
        _controls(len(rows) - 1),
        tag("div", _heads(drawing), drawing.draw(), class_="a2a-stage", style=f"--a2a-width:{drawing.width}px"),
        tag("div", _each(sides, panels), tag("div", faults, class_="a2a-faults"), class_="a2a-now"),
        tag("div", (button(title, "open", data_part=name) for name, (title, _) in more.items()), class_="a2a-parts"),
        (tag("div", body, class_="a2a-part", data_part=name) for name, (_, body) in more.items()),
        class_="a2a a2a-player tex2jax_ignore mathjax_ignore" + " a2a-pair" * (len(sides) > 1),
        role="group",
        aria_label=f"The story of intent {sides[0].trace.intent}",
        tabindex=0,
        data_lm_suppress_shortcuts="true",  # or JupyterLab takes the arrow keys for itself
        data_times=json.dumps([[row.time, seconds(row.time)] for row in rows]),
    )


def fault_list(timeline: Timeline, undo: bool = False) -> Child:
    """The scripted faults of the first side. Other intents' faults are listed too, as they may bear on this one."""
    trace = timeline.sides[0].trace
    fired = {getattr(record, "fault", None) for side in timeline.sides for record in side.trace.records}
    entries = []
    for place, fault in enumerate(trace.scenario.faults):
        words = fault_words(fault)
        remark = f"intent {fault.intent}" if fault.intent != trace.intent else "never fired" * (fault not in fired)
        aside = tag("span", f" ({remark})", class_="a2a-muted") if remark else None
        action = button("Undo", "undo", data_place=place, aria_label=f"Undo {words}") if undo else None
        entries.append(tag("li", tag("span", words, aside), action))
    return tag("ul", entries, aria_label="Scripted faults") if entries else None


def findings(found: WhatIf, *, is_final: bool = True, clickable: bool = False) -> Markup:
    """The settings that change the outcome, under the outcome that they give."""
    by_outcome: dict[str, list[Child]] = {outcome: [] for outcome in OUTCOMES}
    for place, change in enumerate(found.changes):
        words = setting(change.key, change.value, named=True) + " *" * change.is_rerouted
        link = button(words, "against", data_change=place, title="Show it side by side")
        by_outcome[change.outcome] += [link if clickable else tag("code", words), " "]
    groups = [tag("div", chip(name), " with ", each, data_gives=name) for name, each in by_outcome.items() if each]
    if found.tried == found.total:
        status = (
            f"This intent was run again with each of {found.total} design settings, one at a time, on the same luck"
        )
        status += "." if groups else ". None changes its outcome."
    elif is_final:
        status = f"Only {found.tried} of {found.total} design settings were tried: this workload is too long for more."
    else:
        status = f"Running design settings: {found.tried} of {found.total}…"
    if any(change.is_rerouted for change in found.changes):
        status += " With a setting marked *, the request also happens to reach another replica, which may be the cause."
    return tag("div", groups, tag("div", status, class_="a2a-muted"), class_="a2a-findings")


def _each(sides: Sequence[Side], bodies: Sequence[Child]) -> Markup:
    titles = [tag("div", side.title, class_="a2a-design") if len(sides) > 1 else None for side in sides]
    return tag("div", (tag("div", title, body) for title, body in zip(titles, bodies, strict=True)), class_="a2a-sides")


def _summary(side: Side, titled: bool) -> Markup:
    title = tag("b", f"{side.title}: ") if titled else None
    return tag("div", title, chip(side.trace.outcome), " ", side.summary, class_="a2a-gist")


def _controls(last: int) -> Markup:
    def move(act: str, label: str, key: str, shape: str) -> Markup:
        icon = tag("svg", tag("path", d=shape), viewBox="0 0 12 12", width=12, height=12, aria_hidden="true")
        return button(icon, act, aria_label=label, title=f"{label} ({key})")

    speeds = (tag("option", f"{speed}×", value=speed, selected="" if speed == "1" else None) for speed in _SPEEDS)
    return tag(
        "div",
        (move(act, *look) for act, look in _MOVES.items()),
        Markup('<input type="range" aria-label="Time" min="0" max="{0}" value="{0}">').format(last),
        tag("span", class_="a2a-clock"),
        tag("select", speeds, aria_label="Speed", title="Speed (+ and -)", class_="a2a-button"),
        class_="a2a-time",
    )


def _heads(drawing: sequence.Sequence) -> Markup:
    """The actors' names once more, to stay in view when the diagram scrolls."""
    lanes = [lane for side in drawing.lanes for lane in side.x.items()]
    names = (tag("span", name, style=f"left:{x / drawing.width:.2%}") for name, x in lanes)
    return tag("div", tag("div", names), class_="a2a-heads", aria_hidden="true")


def _moments(side: Side, place: int, rows: list[Row]) -> tuple[Child, list[list[str]]]:
    """A side's sentence and panel for each row, and what each row lights on the graphs."""
    moment, sayings, panels, lights = Moment(side.trace), [], [], []
    for row in rows:
        step = row.steps[place]
        moment.take(step)
        sayings.append(step.words.sentence if step else f"{row.wait_words}." if row.wait else "No step on this side.")
        panels.append(moment.panel())
        lights.append(moment.lit())
    return [tag("div", _by_row(sayings), class_="a2a-saying", aria_live="polite"), list(_by_row(panels))], lights


def _by_row(contents: Sequence[str]) -> Iterator[Markup]:
    """One element for each stretch of rows with the same content. The player shows the one that its row is in."""
    first = 0
    for content, stretch in groupby(contents):
        end = first + len(list(stretch))
        yield tag("div", content, data_rows=f"{first} {end}", hidden=None if end == len(contents) else "")
        first = end


def _story(side: Side, place: int, rows: list[Row]) -> Markup:
    wrong = tag("b", " This is where it goes wrong.", class_="a2a-alarm")
    steps = [(number, step) for number, row in enumerate(rows) if (step := row.steps[place])]
    return tag(
        "ol",
        (
            tag(
                "li",
                tag("span", seconds(step.time), class_="a2a-muted"),
                tag("span", step.words.sentence, wrong if step is side.wrong else None),
                data_row=number,
            )
            for number, step in steps
        ),
    )


def _machines(lights: list[list[str]]) -> Markup:
    """Both graphs, with the edges that this intent takes."""
    taken: dict[str, nx.DiGraph[str]] = {"task": nx.DiGraph(), "client": nx.DiGraph()}
    for graph, *states in (name.split() for lit in lights for name in lit):
        if len(states) == 2:
            taken[graph].add_edge(states[0], states[1], count=1)
    return tag("div", graphs.machines(taken["task"], taken["client"]), data_lights=json.dumps(lights))


def _legend() -> Child:
    marks = (
        "Time runs down, a step a line. A solid arrow is a request or an event, and a dashed one is a reply. A cross "
        "ends a message that never got through, and an arrow that turns down is still on its way. A bolt marks a "
        "scripted fault. Dotted breaks fold long waits and repeated polls."
    )
    keys = "Keys: Space plays and pauses, ← and → step, Home and End jump, + and - change the speed."
    return [legend(), tag("div", marks), tag("div", keys)]
