"""Write the traffic player: its controls, and a stage for each design with all that the page needs to play it."""

import json
from collections.abc import Sequence

from markupsafe import Markup

from simlib.analysis.metrics.variants import row_name
from simlib.analysis.traffic import Recording
from simlib.model.engine.states import Outcome
from simlib.model.engine.trace import Sent, Trace
from simlib.views.story.narration import summary
from simlib.views.story.player import button
from simlib.views.svg import Child, sources, tag
from simlib.views.theme import OUTCOMES, chip, css
from simlib.views.traffic.motion import BEAT, Motion, Route, motion_of, pace_of
from simlib.views.traffic.stage import Stage, counter

EFFECT = "intent {} took effect"
_SPEEDS = (0.25, 0.5, 1, 2, 4, 16)
_READING_TIME = 4  # A story stays for this many seconds after its intent has ended.
_HINT = "Each dot carries the number of its intent. Click a dot to read its story."


def styles() -> Markup:
    return css("diagrams/graphs.css", "traffic/traffic.css")


def script() -> str:
    """Return the script that defines `trafficPlayer(root, options)`."""
    return sources("jupyter.js", "traffic/canvas.js", "traffic/stage.js", "traffic/player.js")


def player(content: Child = None, above: Child = None, beside: Child = None) -> Markup:
    """Write the player around its stages. A widget adds controls `above` them, or `beside` the clock."""
    speeds = (tag("option", f"{speed:g}×", value=speed, selected="" if speed == 1 else None) for speed in _SPEEDS)
    bar = (
        button("Play", "play", title="Play or pause (Space)"),
        tag("select", speeds, class_="a2a-button", aria_label="Speed", data_part="speed"),
        tag("input", type="range", min=0, max=1000, value=0, aria_label="Time", data_part="time"),
        tag("b", class_="a2a-elapsed"),
        beside,
    )
    return tag(
        "div",
        above,
        tag("div", content, class_="a2a-stages"),
        tag("div", class_="a2a-told", tabindex=0, role="group", aria_label="Story", data_hint=_HINT),
        tag("div", bar, class_="a2a-transport"),
        class_="a2a a2a-traffic tex2jax_ignore mathjax_ignore",
        role="group",
        aria_label="Traffic. Space plays, left and right move the clock, up and down choose a dot.",
        tabindex=0,
    )


def stages(recordings: Sequence[Recording], hop: str, effect: str = EFFECT) -> list[Markup]:
    """Write a stage for each recording. All play at the first one's pace."""
    pace = pace_of(recordings[0])
    titles = [row_name(each.scenario.hops[hop]) for each in recordings]
    if len(set(titles)) < len(titles):
        titles = [f"{number}: {title}" for number, title in enumerate(titles, 1)]
    return [_stage(each, hop, pace, title, effect) for each, title in zip(recordings, titles, strict=True)]


def _stage(recording: Recording, hop: str, pace: float, title: str, effect: str) -> Markup:
    motion, traces = motion_of(recording, hop, pace, effect), recording.traces
    stage = Stage(recording, hop, motion)
    routes: dict[Route, int] = {}
    stories: dict[tuple[str, str], int] = {}

    def moment(time: float) -> float:
        """The page counts time in seconds of play at the opening speed."""
        return round(time / pace, 2)

    dots = [
        [
            dot.intent,
            dot.shape,
            [[moment(start), moment(end), routes.setdefault(way, len(routes))] for start, end, way in dot.legs],
            [[moment(time), look, label] for time, look, label in dot.looks],
            None if dot.gone is None else moment(dot.gone),
        ]
        for dot in motion.dots
    ]
    data = {
        "title": title,
        "pace": pace,
        "beat": BEAT,
        "end": moment(max(*map(max, motion.counts.values()), *(dot.gone or 0 for dot in motion.dots))),
        "dots": dots,
        "paths": [stage.path(way) for way in routes],
        "counts": {" ".join(name): sorted(map(moment, times)) for name, times in motion.counts.items()},
        "storyOf": [stories.setdefault((trace.outcome, summary(trace)), len(stories)) for trace in traces],
        "stories": list(stories),
        "featured": [[moment(trace.started), trace.intent] for trace in _featured(traces, motion, pace)],
    }
    shown = {Outcome.EXACTLY_ONCE, Outcome.DUPLICATED, *(trace.outcome for trace in traces)}
    asked = recording.scenario.workload.intents
    tally = (
        tag("b", f"strategy: {title}", class_="a2a-score-title", title=title),
        (tag("span", chip(name), " ", counter("b", "outcome", name)) for name in OUTCOMES if name in shown),
        tag("span", f"first {len(traces):,} of {asked:,} intents", class_="a2a-muted") if len(traces) < asked else None,
    )
    return tag(
        "div",
        tag("div", tally, class_="a2a-score"),
        stage.picture(f"Traffic with strategy {title}"),
        class_="a2a-side",
        data_motion=json.dumps(data, separators=(",", ":")),
    )


def _featured(traces: Sequence[Trace], motion: Motion, pace: float) -> list[Trace]:
    """Choose the intents whose stories are told as they play: those that end badly, or else those that recover."""
    bad = [trace for trace in traces if trace.outcome is not Outcome.EXACTLY_ONCE or trace.stuck_tasks]
    featured: list[Trace] = []
    for trace in bad or filter(_lost_a_message, traces):
        if not featured or trace.started >= motion.ends[featured[-1].intent] + _READING_TIME * pace:
            featured.append(trace)
    return featured


def _lost_a_message(trace: Trace) -> bool:
    return any(isinstance(record, Sent) and record.arrives is None for record in trace.records)
