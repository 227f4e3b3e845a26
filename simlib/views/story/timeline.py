"""One story, or two side by side, on a single line of time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from simlib.model.trace import Trace
from simlib.scenario.keys import KEYS, differences
from simlib.views.story.narration import verdict
from simlib.views.story.steps import LONG_WAIT, Step, steps_of
from simlib.views.story.wording import fault_words, seconds


@dataclass(frozen=True)
class Side:
    trace: Trace
    title: str
    summary: str
    steps: list[Step]
    wrong: Step | None


@dataclass(frozen=True)
class Row:
    """A step of each side that has one now. A row with none is a long wait."""

    time: float
    steps: tuple[Step | None, ...]
    wait: float = 0.0

    @property
    def wait_words(self) -> str:
        return f"{seconds(round(self.wait, 2))} pass"


@dataclass(frozen=True)
class Timeline:
    sides: list[Side]
    rows: list[Row]
    first_difference: Row | None


def timeline_of(*traces: Trace, fold: bool = True) -> Timeline:
    sides = [_side(trace, title, fold) for trace, title in zip(traces, _titles(traces), strict=True)]
    rows = list(_rows([side.steps for side in sides]))
    differing = (row for row in rows if len(set(map(_gist, row.steps))) > 1)
    return Timeline(sides, rows, next(differing, None))


def _side(trace: Trace, title: str, fold: bool) -> Side:
    steps, (summary, wrong) = steps_of(trace, fold), verdict(trace)
    return Side(trace, title, summary, steps, next((step for step in steps if wrong in step.places), None))


def _titles(traces: Sequence[Trace]) -> list[str]:
    """Each design, by what sets it apart from the other."""
    scenarios = [trace.scenario for trace in traces]
    names = [name for name in differences(scenarios[0], scenarios[-1]) if name != "name"] or ["strategy"]
    if len(names) > 3 and len({scenario.name for scenario in scenarios} - {""}) == len(scenarios):
        return [scenario.name for scenario in scenarios]
    shown, more = (names[:2], f" and {len(names) - 2} more") if len(names) > 3 else (names, "")
    return [", ".join(setting(name, KEYS[name].get(scenario)) for name in shown) + more for scenario in scenarios]


def setting(key: str, value: Any, named: bool = False) -> str:
    """A key at a value. A strategy's name speaks for itself, unless it is to be `named` like the rest."""
    if key == "faults":
        return " + ".join(map(fault_words, value)) or "no fault"
    if key == "strategy":
        return f"strategy = {value}" if named else str(value)
    return f"{key} = {KEYS[key].text(value)}"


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


def _gist(step: Step | None) -> object:
    return step and (step.actor, step.words.label, getattr(step.record, "receiver", None))
