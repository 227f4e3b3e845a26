"""A timeline puts one story, or two side by side, on a single line of time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from simlib.model.engine.trace import Trace
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import AGENT_SETTINGS, differences, find_setting
from simlib.views.diagrams.graph_layout import PLACES
from simlib.views.documents.faults import fault_words
from simlib.views.story.folds import steps_of
from simlib.views.story.narration import explain
from simlib.views.story.participants import Participants, hop_name
from simlib.views.story.steps import LONG_WAIT, Step, all_steps
from simlib.views.story.story_state import StoryState
from simlib.views.story.wording import first_few
from simlib.words import listed, rough_duration

_MOST_NAMED = 3
_FEW_AGENTS = 3  # the first one included; so many always keep their lanes


class GraphEdge(NamedTuple):
    """This names an edge of a hop's "task" or "client" graph. With no source, it is any edge to the target."""

    graph: str
    source: str | None
    target: str
    hop: str = FIRST_HOP


@dataclass(frozen=True)
class Side:
    trace: Trace
    participants: Participants
    title: str
    summary: str
    steps: list[Step]
    wrong: Step | None
    first_cause: Step | None
    marked: list[Step]


@dataclass(frozen=True)
class Row:
    """A row has a step of each side that has one now. A row with none is a long wait."""

    time: float
    steps: tuple[Step | None, ...]
    wait: float = 0.0

    @property
    def wait_words(self) -> str:
        return f"{rough_duration(self.wait)} later"


@dataclass(frozen=True)
class Timeline:
    sides: list[Side]
    rows: list[Row]
    first_difference: Row | None
    mark: str  # what the marked steps have in common
    quiet: frozenset[str]  # the agents that are folded away
    remarks: list[str]  # on two sides as a comparison

    @property
    def title(self) -> str:
        trace = self.sides[0].trace
        name = f" of {trace.scenario.name}" if trace.scenario.name else ""
        designs = " against ".join(side.title for side in self.sides)
        return f"Intent {trace.intent}{name}{':' if self.sides[1:] else ', with strategy'} {designs}"


def timeline_of(*traces: Trace, fold: bool = True, mark: GraphEdge | None = None) -> Timeline:
    explanations = [explain(trace) for trace in traces]
    quiet = _quiet(traces, [each.wrong for each in explanations], mark) if fold else frozenset()
    sides = []
    for trace, explained, title in zip(traces, explanations, _titles(traces), strict=True):
        steps = steps_of(trace, fold, quiet)
        wrong, first = (next((step for step in steps if index in step.indexes), None) for index in explained[1:])
        marked = list(_marked(trace, steps, mark)) if mark and mark.hop in trace.scenario.hops else []
        sides.append(Side(trace, Participants(trace), title, explained.summary, steps, wrong, first, marked))
    rows = list(_rows([side.steps for side in sides]))
    difference = next((row for row in rows if len(set(map(_summarize, row.steps))) > 1), None)
    remarks = list(_remarks(traces[0], traces[1], difference is None)) if len(traces) > 1 else []
    return Timeline(sides, rows, difference, _mark_words(mark, sides[0].participants) if mark else "", quiet, remarks)


def _quiet(traces: Sequence[Trace], wrongs: list[int | None], mark: GraphEdge | None) -> frozenset[str]:
    """If there are many agents, find those at and below which nothing notable happens on either side."""
    callers = {name: above for trace in traces for name, above in trace.scenario.callers.items()}
    if len(callers) < _FEW_AGENTS:
        return frozenset()
    notable = {mark.hop} if mark else set()
    for trace, wrong in zip(traces, wrongs, strict=True):
        steps = (s for s in all_steps(Participants(trace)) if s.words.is_trouble or s.faults or wrong in s.indexes)
        notable |= {step.record.hop for step in steps if step.record}
    for trace in traces:
        for name, above in reversed(trace.scenario.callers.items()):
            notable |= {above} if name in notable else set()
    return frozenset(callers) - notable


def _marked(trace: Trace, steps: list[Step], mark: GraphEdge) -> Iterator[Step]:
    now = StoryState(trace)
    for step in steps:
        now.take(step)
        if any(mark[:3] in (move, (move[0], None, move[2])) for move in now.hops[mark.hop].moves):
            yield step


def _mark_words(mark: GraphEdge, participants: Participants) -> str:
    graph, source, target, hop = mark
    start = f"{PLACES[graph][source].label} →" if source else "reaches"
    return f"{start} {PLACES[graph][target].label}{participants.on_hop(hop)}"


def _remarks(first: Trace, second: Trace, are_alike: bool) -> Iterator[str]:
    if are_alike:
        yield "No difference: this intent takes the same steps, at the same times, on both sides."
    changed = [name for name in differences(first.scenario, second.scenario) if name not in ("name", "faults")]
    if assumptions := [name for name in changed if find_setting(name).role == "assumption"]:
        lead = "Only assumptions differ" if assumptions == changed else "Assumptions differ too, not just the design"
        yield f"{lead}: {first_few(assumptions, _MOST_NAMED)}."


def _titles(traces: Sequence[Trace]) -> list[str]:
    """Name each design by what sets it apart from the other."""
    scenarios = [trace.scenario for trace in traces]
    names = [name for name in differences(scenarios[0], scenarios[-1]) if name != "name"]
    if not names:
        return [strategies(scenario) for scenario in scenarios]
    if len(names) > _MOST_NAMED and len({scenario.name for scenario in scenarios}) == len(scenarios):
        return [scenario.name or "your scenario" for scenario in scenarios]
    most = 2 if len(names) > _MOST_NAMED else _MOST_NAMED
    return [first_few([_title(scenario, name) for name in names], most) for scenario in scenarios]


def _title(scenario: Scenario, name: str) -> str:
    if name == "faults":
        return " + ".join(fault_words(fault, scenario) for fault in scenario.faults) or "no fault"
    changed = find_setting(name)
    words = str(scenario.strategy) if name == "strategy" else setting(name, changed.get(scenario))
    is_of_first_hop = scenario.agents and not changed.hop and changed.local_name in AGENT_SETTINGS
    return f"{words} on {hop_name(FIRST_HOP)}" if is_of_first_hop else words


def strategies(scenario: Scenario) -> str:
    """Name the strategy of a design, and in a chain say which hops have it."""
    by_hop = {hop: str(settings.strategy) for hop, settings in scenario.hops.items()}
    if len(set(by_hop.values())) == 1:
        return f"{scenario.strategy} on every hop" if scenario.agents else str(scenario.strategy)
    usual = Counter(by_hop.values()).most_common(1)[0][0] if len(by_hop) > 2 else None
    named = [f"{strategy} on {hop_name(hop)}" for hop, strategy in by_hop.items() if strategy != usual]
    return listed([*named, f"{usual} elsewhere"] if usual else named)


def setting(name: str, value: Any) -> str:
    return f"{name} = {find_setting(name).text(value)}"


def _rows(stories: list[list[Step]]) -> Iterator[Row]:
    left = [story[-2::-1] for story in stories]  # the outcomes wait for each other
    busy_until = 0.0
    while any(left):
        time = min(steps[-1].time for steps in left if steps)
        row = Row(time, tuple(steps.pop() if steps and steps[-1].time == time else None for steps in left))
        is_fold = any(step and step.kind == "fold" for step in row.steps)  # which shows that time passes
        if time - busy_until >= LONG_WAIT and not is_fold:
            yield Row(busy_until, (None,) * len(stories), time - busy_until)
        busy_until = max(busy_until, *(step.end for step in row.steps if step))
        yield row
    yield Row(busy_until, tuple(story[-1] for story in stories))


def _summarize(step: Step | None) -> object:
    return step and (step.lane, step.words.label, getattr(step.record, "receiver", None))
