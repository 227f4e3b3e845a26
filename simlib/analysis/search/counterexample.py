"""Shrink a violation to the faults and durations that it needs, and find the range of durations that cause it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import groupby
from typing import Any, NamedTuple

from simlib.analysis.progress import drain
from simlib.analysis.search.compiled import (
    LONGEST,
    MEDIAN,
    SHORTEST,
    CompiledScenario,
    DurationRange,
    Durations,
    ExecutionId,
    Schedule,
    Situation,
)
from simlib.analysis.search.durations import DurationInterval, DurationSearch
from simlib.analysis.search.observed import ObservedRun
from simlib.model import SECOND
from simlib.scenario.schema import Scenario
from simlib.scenario.script import Fault

_NEARLY_ALL, _MOST_SWEPT = 0.99, 3
_EXACT_EFFORT = 20_000  # After this, a description may miss a narrow range. No verdict depends on it.
_PROBED = (0.005, 0.995, 0.1, 0.9, 0.3, 0.7)  # as shares of tasks that take longer
_SHARES_TO_TRY = (0.25, 0.05, 0.005, 0.0005, 0.00005)  # of tasks that are further from the median


class Band(NamedTuple):
    """This is a range of durations, in seconds. None stands for the end of the range that is searched."""

    shortest: float | None
    longest: float | None


@dataclass(frozen=True)
class ViolatingDurations:
    """These durations of one execution violate a property, while all else is as in its counterexample."""

    agent: str
    intent: int
    nth: int
    bands: tuple[Band, ...]
    share: float  # of that agent's tasks
    setting: str = "work"  # or "undo_work", or "answer_after" for the nth answer of a person

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "bands": [band._asdict() for band in self.bands]}


@dataclass(frozen=True)
class PropertyFinding:
    """This is the verdict on one property. `holds` is None if the work ended before it could tell.

    `scenario` replays a violation, and `intent` is the one to look at. `faults` lists its scripted faults, and
    `fault_count` adds its outages, crashes and deploys. `situation` says what else it takes, and `work` which task
    durations. `is_sampled` is true if it was found in the file as written, and not by the search.
    """

    holds: bool | None
    faults: tuple[Fault, ...] = ()
    scenario: Scenario | None = None
    intent: int | None = None
    situation: str = ""
    _find_work: Callable[[], tuple[ViolatingDurations, ...]] = field(default=tuple, compare=False, repr=False)
    events: tuple[str, ...] = ()  # faults that belong to no step, such as "a deploy" or "an outage"
    is_sampled: bool = False

    @cached_property
    def work(self) -> tuple[ViolatingDurations, ...]:
        """These take hundreds of runs to find, so they are found only when they are read."""
        return self._find_work()

    @property
    def fault_count(self) -> int:
        return len(self.faults) + len(self.events)


def counterexample(name: str, situation: Situation, schedule: Schedule, durations: Durations) -> PropertyFinding:
    compiled = situation.compiled
    run = _shrunk(ObservedRun(compiled, schedule, durations), name)
    for execution in _worth_a_sweep(run):
        run = _with_round_duration(run, execution, name)
    run = _shrunk(run, name)
    faults = tuple(fault.as_fault() for fault in run.schedule)
    rows = [
        {"agent": hop, "intent": intent, "nth": nth, "work": round(duration / SECOND, 6)}
        | ({"of": "answer"} if setting == "answer_after" else {})
        for ((hop, setting), intent, nth), duration in _unusual(run)
    ]
    return PropertyFinding(
        False,
        faults,
        situation.scenario.vary(faults=faults, lengths=rows),
        run.broken[name],
        situation.label,
        partial(_violating_durations, name, situation, run.schedule, run.durations),
        ("a deploy",) if situation.has_deploy else (),
    )


def _unusual(run: ObservedRun) -> tuple[tuple[ExecutionId, float], ...]:
    ranges = run.compiled.ranges
    return tuple(
        (each, duration) for each, duration in run.executions.items() if duration != ranges[each[0]].at[MEDIAN]
    )


def _worth_a_sweep(run: ObservedRun) -> list[ExecutionId]:
    """Choose the executions whose durations to describe. Retries in a chain can make dozens, and each takes a sweep."""
    chosen = list(dict.fromkeys([*dict(_unusual(run)), *run.executions]))[:_MOST_SWEPT]
    return [each for each in run.executions if each in chosen]


def _shrunk(run: ObservedRun, name: str) -> ObservedRun:
    """Drop what is not needed. A fault may have served only to suggest a lag, and a duration to reach a signature."""
    schedule, own = run.schedule, _unusual(run)
    fewer_faults = [(schedule[:i] + schedule[i + 1 :], run.durations) for i in range(len(schedule))]
    fewer_durations = [(schedule, Durations(MEDIAN, own[:i] + own[i + 1 :])) for i in range(len(own))]
    for simpler in fewer_faults + fewer_durations:
        if name in (again := ObservedRun(run.compiled, *simpler)).broken:
            return _shrunk(again, name)
    return ObservedRun(run.compiled, schedule, Durations(MEDIAN, own))


def _with_round_duration(run: ObservedRun, execution: ExecutionId, name: str) -> ObservedRun:
    """Replace a duration at the edge of those that violate the property, or far in the tail, with a rounder one."""
    possible = run.compiled.ranges[execution[0]]
    found = run.executions.get(execution, possible.at[MEDIAN])
    if found == possible.at[MEDIAN]:
        return run
    above = possible.spread.share_above(found)
    rarity = min(above, 1 - above)
    commoner = [(share, 2) for share in _SHARES_TO_TRY if share > 2 * rarity]
    for share, digits in (*commoner, (rarity / 2, 2), (rarity * 0.9, 2), (rarity * 0.9, 3), (rarity * 0.99, 4)):
        duration = possible.spread.exceeded_by(min(max(share if above < MEDIAN else 1 - share, LONGEST), SHORTEST))
        durations = run.durations.but(execution, possible.rounded(float(f"{duration:.{digits}g}")))
        if name in (again := ObservedRun(run.compiled, run.schedule, durations)).broken:
            return again
    return run


def _violating_durations(
    name: str, situation: Situation, schedule: Schedule, durations: Durations
) -> tuple[ViolatingDurations, ...]:
    run = ObservedRun(situation.compiled, schedule, durations)
    executions = tuple(each for each in _worth_a_sweep(run) if _may_matter(run, each, name))
    swept = zip(executions, _sweeps(run.compiled, schedule, durations, executions), strict=True)
    violating = (_violating(run, execution, intervals, name) for execution, intervals in swept)
    return tuple(each for each in violating if each.share < _NEARLY_ALL)


def _may_matter(run: ObservedRun, execution: ExecutionId, name: str) -> bool:
    """A few runs show whether a usual duration is part of the cause, where a sweep would take a hundred."""
    possible = run.compiled.ranges[execution[0]]
    others = (run.durations.but(execution, possible.rounded(possible.spread.exceeded_by(each))) for each in _PROBED)
    is_usual = run.executions[execution] == possible.at[MEDIAN]
    return not is_usual or any(name not in ObservedRun(run.compiled, run.schedule, each).broken for each in others)


@lru_cache(maxsize=8)  # One run often violates several properties.
def _sweeps(
    compiled: CompiledScenario, schedule: Schedule, durations: Durations, executions: tuple[ExecutionId, ...]
) -> list[list[DurationInterval]]:
    """One search does them all, since where one execution's duration matters is a hint for the next."""
    search = DurationSearch(compiled, schedule)
    return [drain(search.sweep(search.summarize(durations), execution, _EXACT_EFFORT)) for execution in executions]


def _violating(
    run: ObservedRun, execution: ExecutionId, intervals: list[DurationInterval], name: str
) -> ViolatingDurations:
    possible = run.compiled.ranges[execution[0]]
    bands = _bands(possible, intervals, name)
    share = sum(start - end for start, end in (_shares_above(possible, band) for band in bands))
    in_seconds = (Band(*(None if end is None else end / SECOND for end in band)) for band in bands)
    (hop, setting), intent, nth = execution
    return ViolatingDurations(hop, intent, nth, tuple(in_seconds), share, setting)


def _bands(possible: DurationRange, intervals: list[DurationInterval], name: str) -> list[Band]:
    """Find the durations that violate the property, in microseconds."""
    groups = groupby(intervals, lambda each: name in each.summary.broken)
    return [
        Band(
            None if group[0].shortest <= possible.at[SHORTEST] else group[0].shortest,
            None if group[-1].longest >= possible.at[LONGEST] else group[-1].longest,
        )
        for group in (list(group) for violates, group in groups if violates)
    ]


def _shares_above(possible: DurationRange, band: Band) -> tuple[float, float]:
    return (
        1.0 if band.shortest is None else possible.spread.share_above(band.shortest - possible.grain / 2),
        0.0 if band.longest is None else possible.spread.share_above(band.longest + possible.grain / 2),
    )
