"""The player's markup holds every moment of a timeline, so that player.js needs no kernel to move in time."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

import networkx as nx
from markupsafe import Markup

from simlib.analysis.metrics.what_if import WhatIf, WhatIfChange
from simlib.scenario.script import MESSAGE_STEPS
from simlib.scenario.settings import find_setting
from simlib.scenario.units import format_duration
from simlib.views.diagrams import graphs
from simlib.views.documents.faults import fault_words
from simlib.views.story import sequence
from simlib.views.story.narration import GOES_WRONG
from simlib.views.story.participants import agent, hop_name
from simlib.views.story.state_panels import state_panels
from simlib.views.story.story_state import StoryState
from simlib.views.story.timeline import Row, Side, Timeline, setting
from simlib.views.story.wording import seconds
from simlib.views.svg import Child, sources, tag
from simlib.views.theme import chip, css, legend
from simlib.words import TERMS, capital

_NARROW, _WIDE = 456, 672  # the first leaves room for the moment beside it, in the lab's 700 pixels
_BEST_FIRST = ("exactly_once", "clean_failure", "in_doubt", "false_failure", "false_success", "duplicated")
_SPEEDS = ("0.25", "0.5", "1", "2", "4")
_MOVES = {
    "start": ("Go to the start", "Home", "M2 1h2v10H2zM11 1v10L4 6z"),
    "back": ("Step back", "←", "M8.5 0.5l1.5 1.5L6 6l4 4-1.5 1.5L3 6z"),
    "play": ("Play", "Space", "M2 1v10l9-5z"),
    "forward": ("Step forward", "→", "M3.5 0.5L2 2l4 4-4 4 1.5 1.5L9 6z"),
    "end": ("Go to the end", "End", "M8 1h2v10H8zM1 1v10l7-5z"),
}


def styles() -> Markup:
    return css("diagrams/graphs.css", sequence.SHEET, "story/player.css")


def script() -> str:
    """Return the script that defines `play(root, memory)`."""
    return sources("save.js", "jupyter.js", "story/player.js")


def button(label: Child, act: str, **attributes: object) -> Markup:
    return tag("button", label, type="button", class_="a2a-button", data_act=act, **attributes)


def player(timeline: Timeline, *, heading: Child, faults: Child, what_if: Child) -> Markup:
    """Draw the player at its last row. The caller gives the three parts that depend on a kernel."""
    sides, rows = timeline.sides, timeline.rows
    is_wide = len(sides) > 1 or len(sides[0].participants.hops) - len(timeline.quiet) > 2
    drawing = sequence.SequenceDiagram(timeline, _WIDE if is_wide else _NARROW)
    panels, lights = zip(*(_moments(timeline, index) for index, side in enumerate(sides)), strict=True)
    more = {
        "story": ("Step by step", _each(sides, [_story(side, index, rows) for index, side in enumerate(sides)])),
        "machines": ("State machines", _each(sides, [*map(_machines, lights)])),
        "what-if": ("What would change it", what_if),
        "legend": ("Legend", _legend()),
    }
    *openers, opens_legend = (button(title, "open", data_part=name) for name, (title, _) in more.items())
    shape = (" a2a-pair" if len(sides) > 1 else "") + (" a2a-broad" if drawing.width > _NARROW else "")
    return tag(
        "div",
        tag("div", heading, button("Save SVG", "save"), class_="a2a-top"),
        tag("div", summaries(timeline), class_="a2a-summaries"),
        _stage(drawing),
        _pane("This moment", _each(sides, panels), class_="a2a-instant"),
        _controls(len(rows) - 1, opens_legend),
        tag("div", tag("div", faults, class_="a2a-faults"), tag("div", openers, class_="a2a-parts"), class_="a2a-foot"),
        (_pane(title, body, class_="a2a-part", data_part=name) for name, (title, body) in more.items()),
        class_=f"a2a a2a-player tex2jax_ignore mathjax_ignore{shape}",
        role="group",
        aria_label=f"The story of intent {sides[0].trace.intent}",
        tabindex=0,
        data_times=json.dumps([[row.time, seconds(row.time)] for row in rows]),
    )


def summaries(timeline: Timeline) -> Child:
    """Show each side's outcome and its cause, and what to bear in mind in comparing them."""
    lines = []
    for side in timeline.sides:
        title = tag("b", f"{side.title}: ") if len(timeline.sides) > 1 else None
        lines.append(tag("div", title, chip(side.trace.outcome), f" {side.summary}", class_="a2a-gist"))
    remarks = tag("div", " ".join(timeline.remarks), class_="a2a-remark") if timeline.remarks else None
    return [_pane("Summary", lines, class_="a2a-sides"), remarks]


def fault_list(timeline: Timeline, undo: bool = False) -> Child:
    """List the scripted faults of the first side. Those of other intents may bear on this one, so they count too."""
    trace = timeline.sides[0].trace
    fired = {getattr(record, "fault", None) for side in timeline.sides for record in side.trace.records}
    entries = []
    for index, fault in enumerate(trace.scenario.faults):
        # After the plain words come the names that a scenario file uses.
        lag = f" {'after' if fault.do == 'duplicate' else 'by'} {format_duration(fault.by)}" if fault.by else ""
        hop = f"{fault.agent or 'first hop'}: " if trace.scenario.agents else ""
        words = f"{hop}{fault.do}{'' if fault.at in MESSAGE_STEPS else ' at'} {fault.at} #{fault.nth}{lag}"
        remark = f"intent {fault.intent}" if fault.intent != trace.intent else "" if fault in fired else "never fired"
        aside = tag("span", f" ({remark})", class_="a2a-muted") if remark else None
        action = button("Undo", "undo", data_index=index, aria_label=f"Undo {words}") if undo else None
        label = capital(fault_words(fault, trace.scenario))
        entries.append(tag("li", tag("span", f"{label} · ", tag("span", words, aside)), action))
    return tag("ul", entries, aria_label="Scripted faults") if entries else None


def findings(found: WhatIf, *, is_final: bool = True, clickable: bool = False) -> Markup:
    """List the settings that change the outcome, with the best outcome first and accidents of routing last."""

    def link(change: WhatIfChange) -> Child:
        words, changed = setting(change.setting, change.value), find_setting(change.setting)
        label = tag("span", f" ({changed.label})", class_="a2a-muted")
        if not clickable:
            return tag("code", words, title=changed.help), label
        meaning = f"{changed.help}. Click to compare."
        return button(words, "against", data_change=found.changes.index(change), title=meaning), label

    def groups(changes: list[WhatIfChange]) -> Iterator[Markup]:
        for outcome in _BEST_FIRST:
            if links := [[" ", link(change)] for change in changes if change.outcome == outcome]:
                yield tag("div", chip(outcome), " with", links, data_gives=outcome)

    parts = [*groups([change for change in found.changes if not change.is_rerouted])]
    if accidents := [change for change in found.changes if change.is_rerouted]:
        warning = "With these, a request also happens to reach another replica, which may be the real cause:"
        parts.append(tag("div", tag("div", warning, class_="a2a-muted"), groups(accidents), class_="a2a-accidents"))
    status = f"Trying design changes: {found.tried} of {found.total}…"
    if found.tried == found.total:
        status = (
            f"This intent was run again with each of {found.total} design changes, one at a time, with the same seed."
        )
        status += "" if parts else " None changes its outcome."
    elif is_final:
        status = f"Only {found.tried} of {found.total} design changes were tried: the rest would take too long."
    return tag("div", parts, tag("div", status, class_="a2a-muted"), class_="a2a-findings")


def _pane(name: str, *children: Child, **attributes: object) -> Markup:
    """Make a box that may scroll, and that the keyboard can therefore reach."""
    return tag("div", *children, role="group", aria_label=name, tabindex=0, **attributes)


def _each(sides: Sequence[Side], bodies: Sequence[Child]) -> Markup:
    titles = [tag("div", side.title, class_="a2a-design") if len(sides) > 1 else None for side in sides]
    return tag("div", (tag("div", title, body) for title, body in zip(titles, bodies, strict=True)), class_="a2a-sides")


def _controls(last: int, extra: Child) -> Markup:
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
        extra,
        class_="a2a-time",
    )


def _stage(drawing: sequence.SequenceDiagram) -> Markup:
    """Show the diagram, with a copy of the lanes' names that stays in view when it scrolls."""
    names = (
        tag("span", name, style=f"left:{x / drawing.width:.2%};top:{2 + drawing.raised * (not is_raised)}px")
        for lanes in drawing.lanes
        for name, x, is_raised in lanes.names()
    )
    strip = tag("div", names, style=f"height:{18 + drawing.raised}px")
    heads = tag("div", strip, class_="a2a-heads", aria_hidden="true")
    size = {"style": f"--a2a-width:{drawing.width}px", "data_heads_at": drawing.titles + 4}
    return _pane("Diagram", heads, drawing.draw(), class_="a2a-stage", **size)


def _moments(timeline: Timeline, index: int) -> tuple[Child, dict[str, list[list[str]]]]:
    """Return a side's sentence and panels for each row, and what each row lights on each hop's graphs."""
    now, sayings, panels = StoryState(timeline.sides[index].trace), [], []
    lights: dict[str, list[list[str]]] = {hop: [] for hop in now.hops if hop not in timeline.quiet}
    for row in timeline.rows:
        step = row.steps[index]
        now.take(step)
        sayings.append(step.words.sentence if step else f"{row.wait_words}…" if row.wait else "No step on this side.")
        panels.append(state_panels(now, timeline.quiet))
        for hop, lit in lights.items():
            lit.append(now.hops[hop].lit())
    saying = tag("div", _by_row(sayings), class_="a2a-moments a2a-saying", aria_live="polite")
    return [saying, tag("div", _by_row(panels), class_="a2a-moments")], lights


def _by_row(contents: Sequence[str]) -> Iterator[Markup]:
    """Yield one element for each run of rows with the same content. The player shows the one for its row."""
    first = 0
    for content, stretch in groupby(contents):
        end = first + len(list(stretch))
        yield tag("div", content, data_rows=f"{first} {end}", class_="a2a-on-show" if end == len(contents) else None)
        first = end


def _story(side: Side, index: int, rows: list[Row]) -> Markup:
    items = []
    for number, row in enumerate(rows):
        if step := row.steps[index]:
            wrong = tag("b", GOES_WRONG, class_="a2a-alarm") if step is side.wrong else None
            time = tag("span", seconds(step.time), class_="a2a-muted")
            items.append(tag("li", time, tag("span", step.words.sentence, wrong), data_row=number))
    return tag("ol", items)


def _machines(lights_by_hop: dict[str, list[list[str]]]) -> Iterator[Markup]:
    """Draw both graphs of each hop, with the edges that this intent takes."""
    for hop, lights in lights_by_hop.items():
        taken: dict[str, nx.DiGraph[str]] = {"task": nx.DiGraph(), "client": nx.DiGraph()}
        for graph, *states in (name.split() for lit in lights for name in lit):
            if len(states) == 2:
                taken[graph].add_edge(states[0], states[1], count=1)
        note = f"of {hop_name(hop and agent(hop))}" if len(lights_by_hop) > 1 else ""
        yield tag("div", graphs.machines(taken["task"], taken["client"], note), data_lights=json.dumps(lights))


def _legend() -> Child:
    marks = (
        "Time runs down the page, one step per line. A solid arrow is a request or an event, and a dashed one is a "
        "reply. A cross ends a message that never got through, and an arrow that turns down is still on its way. A "
        "bolt marks a scripted fault. Dotted breaks fold long waits, repeated polls, and agents where all goes well. "
        "m1 is the first messageId, and an id such as id-7f3a is newly generated, like a UUID."
    )
    keys = "Keyboard: Space plays and pauses, ← and → step, Home and End jump, + and - change the speed."
    return [tag("div", TERMS), legend(), tag("div", marks), tag("div", keys)]
