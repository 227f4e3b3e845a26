"""Search the task durations under one fault schedule.

One execution's duration goes from the shortest to the longest while the others stay. Where two durations give runs
with different signatures, the breakpoints of those runs say where to look between them, until each change is pinned
down. From both ends of each interval with one signature, the same is done for every other execution.

The time that a person takes to answer is searched in the same way, and counts as an execution here.
"""

import math
from collections import deque
from collections.abc import Container, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

from simlib.analysis.search.compiled import (
    LONGEST,
    MEDIAN,
    SHORTEST,
    CompiledScenario,
    DurationRange,
    Durations,
    DurationSource,
    ExecutionId,
    Schedule,
)
from simlib.analysis.search.observed import ObservedRun
from simlib.analysis.search.signature import signature_of

Hints = frozenset[tuple[DurationSource, float]]  # durations at which the runs of a like schedule changed
_CLOSE = 1.2


@dataclass(frozen=True)
class RunSummary:
    durations: Durations
    signature: int
    has_unused_fault: bool
    broken: dict[str, int]
    executions: dict[ExecutionId, float]
    atypicality: float  # how far its durations are from their medians


class DurationInterval(NamedTuple):
    """These durations of one execution give the run one signature."""

    shortest: float
    longest: float
    summary: RunSummary


class _SweptRun(NamedTuple):
    duration: float
    summary: RunSummary
    breakpoints: list[float]  # as durations


class _OutOfEffort(Exception):
    pass


def summary_of(run: ObservedRun) -> RunSummary:
    return RunSummary(
        run.durations, signature_of(run), run.has_unused_fault, run.broken, run.executions, atypicality_of(run)
    )


def atypicality_of(run: ObservedRun) -> float:
    ranges = run.compiled.ranges
    return sum(
        abs(math.log((duration + 1) / (ranges[of].at[MEDIAN] + 1))) for (of, *_), duration in run.executions.items()
    )


class DurationSearch:
    def __init__(
        self, compiled: CompiledScenario, schedule: Schedule, hints: Hints = frozenset(), allowance: float = math.inf
    ) -> None:
        self._compiled, self._schedule, self._allowance = compiled, schedule, allowance
        self.hints = set(hints)
        self.changes: set[tuple[DurationSource, float]] = set()  # hints for the schedules that add to this one
        self.runs = self.effort = 0
        self.simplest: dict[int, RunSummary] = {}  # of each signature
        self._ends_seen: set[tuple[int, int, ExecutionId]] = set()  # a signature, its end, and what was swept there
        self._swept: dict[ExecutionId, list[dict[ExecutionId, float]]] = {}  # the other durations of each sweep

    def explore(self, starts: Iterable[Durations], known: Container[int] = ()) -> Generator[None, None, bool]:
        """Search from each start whose signature is not known. Return false if the allowance ran out first."""
        try:
            yield from self._explore(starts, known)
        except _OutOfEffort:
            return False
        return True

    def sweep(
        self, start: RunSummary, execution: ExecutionId, coarse_after: float = math.inf
    ) -> Generator[None, None, list[DurationInterval]]:
        """Divide one execution's durations into intervals of one signature each, and pause after each run.

        Once the effort passes `coarse_after`, it no longer looks between close durations that violate the same things.
        """
        possible = self._compiled.ranges[execution[0]]
        known = _SweptRun(start.executions[execution], start, [start.executions[execution]])
        points = {known.duration: known}
        for duration in {possible.at[SHORTEST], possible.at[LONGEST]} - {known.duration}:
            points[duration] = self._run_at(start, execution, duration)
        changes: list[tuple[float, float]] = []  # the last duration before each, and the first after it
        pairs = list(pairwise(points[duration] for duration in sorted(points)))
        while pairs:
            shorter, longer = pairs.pop()
            if shorter.summary.signature == longer.summary.signature:
                continue
            start_of_gap, end_of_gap = _gap(shorter, longer, possible)
            if self.effort > coarse_after and _are_close(shorter, longer):
                changes.append((shorter.duration, longer.duration))
                continue
            within = self._where_to_look(execution[0], shorter, longer, start_of_gap, end_of_gap)
            if within is None:
                before = max(possible.rounded(start_of_gap - 0.51 * possible.grain), shorter.duration)
                changes.append((before, min(possible.rounded(end_of_gap + 0.51 * possible.grain), longer.duration)))
                self.changes.add((execution[0], possible.rounded(start_of_gap)))
                self.hints.add((execution[0], possible.rounded(start_of_gap)))
            else:
                points[within] = between = self._run_at(start, execution, within)
                pairs += [(shorter, between), (between, longer)]
                yield

        summaries = [points[duration].summary for duration in sorted(points)]
        met = {
            other: duration
            for summary in summaries
            for other, duration in summary.executions.items()
            if other != execution
        }
        self._swept.setdefault(execution, []).append(met)
        ends = [min(points), *(duration for change in sorted(changes) for duration in change), max(points)]
        alike = (
            min(group, key=lambda each: each.atypicality)
            for _, group in groupby(summaries, lambda each: each.signature)
        )
        return [DurationInterval(*each) for each in zip(ends[::2], ends[1::2], alike, strict=True)]

    def summarize(self, durations: Durations) -> RunSummary:
        return self._keep(self._run(durations))

    def _explore(self, starts: Iterable[Durations], known: Container[int]) -> Iterator[None]:
        waiting: deque[tuple[RunSummary, ExecutionId]] = deque()

        def start_from(durations: Durations) -> Iterator[None]:
            if not any(self._is_swept(durations, execution) for execution in self._swept):
                summary = self.summarize(durations)
                waiting.extend(
                    (summary, execution) for execution in summary.executions if summary.signature not in known
                )
                # A lone execution's sweep stands for the other starts. With more, starts that are far apart come first.
                if len(waiting) == 1:
                    yield from self._sweep_all(waiting)

        for durations in starts:
            yield from start_from(durations)
        if waiting or self._swept:
            yield from start_from(Durations(LONGEST))
            yield from start_from(Durations(SHORTEST))
        yield from self._sweep_all(waiting)

    def _sweep_all(self, waiting: deque[tuple[RunSummary, ExecutionId]]) -> Iterator[None]:
        seen = self._ends_seen
        while waiting:
            start, execution = waiting.popleft()
            if self._is_swept(start.durations, execution):
                continue
            for *ends, summary in (yield from self.sweep(start, execution)):
                for side, duration in enumerate(() if summary.has_unused_fault else ends):
                    durations, executions = (
                        summary.durations.but(execution, duration),
                        {**summary.executions, execution: duration},
                    )
                    others = [
                        each for each in executions if each != execution and (summary.signature, side, each) not in seen
                    ]
                    seen.update((summary.signature, side, each) for each in others)
                    waiting += [(replace(summary, durations=durations, executions=executions), each) for each in others]

    def _is_swept(self, durations: Durations, execution: ExecutionId) -> bool:
        duration_of = self._compiled.duration_of
        earlier = self._swept.get(execution, ())
        return any(all(duration_of(other, durations) == duration for other, duration in met.items()) for met in earlier)

    def _where_to_look(
        self, source: DurationSource, shorter: _SweptRun, longer: _SweptRun, start: float, end: float
    ) -> float | None:
        """Choose a duration in the gap: beside a hint, or else between the middle two of the known breakpoints."""
        possible = self._compiled.ranges[source]
        beside_hints = (hint + side * possible.grain for of, hint in self.hints if of == source for side in (-1, 1))
        if durations := sorted(duration for duration in beside_hints if start < duration < end):
            return durations[len(durations) // 2]
        breakpoints = sorted(
            {start, end, *(point for point in shorter.breakpoints + longer.breakpoints if start < point < end)}
        )
        middles = ((low, possible.rounded((low + high) / 2), high) for low, high in pairwise(breakpoints))
        durations = [
            middle for low, middle, high in middles if low + possible.grain / 4 < middle < high - possible.grain / 4
        ]
        return durations[len(durations) // 2] if durations else None

    def _run_at(self, start: RunSummary, execution: ExecutionId, duration: float) -> _SweptRun:
        run = self._run(start.durations.but(execution, duration), execution)
        return _SweptRun(duration, self._keep(run), [duration + point for point in run.breakpoints])

    def _run(self, durations: Durations, varied: ExecutionId | None = None) -> ObservedRun:
        if self.effort >= self._allowance:
            raise _OutOfEffort
        run = ObservedRun(self._compiled, self._schedule, durations, varied)
        self.runs += 1
        self.effort += run.effort
        return run

    def _keep(self, run: ObservedRun) -> RunSummary:
        summary = summary_of(run)
        if not summary.has_unused_fault:
            self.simplest[summary.signature] = min(
                self.simplest.get(summary.signature, summary), summary, key=lambda s: s.atypicality
            )
        return summary


def _are_close(shorter: _SweptRun, longer: _SweptRun) -> bool:
    return shorter.summary.broken.keys() == longer.summary.broken.keys() and longer.duration < _CLOSE * shorter.duration


def _gap(shorter: _SweptRun, longer: _SweptRun, possible: DurationRange) -> tuple[float, float]:
    """Return the durations between two points that neither of their runs stands for."""
    start = min((point for point in shorter.breakpoints if point >= shorter.duration), default=math.inf)
    end = max((point for point in longer.breakpoints if point <= longer.duration), default=-math.inf)
    # Two things that never met in the run, such as a lost request and a task's end, can swap with no breakpoint.
    if start > end + possible.grain or start > longer.duration or end < shorter.duration:
        return shorter.duration, longer.duration
    return min(start, end), max(start, end)
