"""Search every schedule of no fault, then of one, then of two, until each property is settled.

A round first tries each schedule at the usual task durations, and no property passes unless that is complete. It then
turns to other durations, as far as an allowance goes. Most violations that the usual ones miss show with every task at
its longest, or at durations that changed the runs of the round before, so it surveys those first. Then it searches all
durations under each schedule, and draws the rest at random.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from typing import TypeVar

from simlib.analysis.parallel import map_in_steps
from simlib.analysis.search.bounds import Bounds
from simlib.analysis.search.compiled import LONGEST, MEDIAN, SLOW, Durations
from simlib.analysis.search.counterexample import PropertyFinding, counterexample
from simlib.analysis.search.deploys import deploys_of
from simlib.analysis.search.durations import Hints
from simlib.analysis.search.jobs import DurationJob, Extension, JobResult, Pausing, SearchJobs
from simlib.analysis.search.signature import Shape, shape_of
from simlib.analysis.search.situations import situations_of
from simlib.analysis.search.successors import Node
from simlib.scenario.schema import Scenario
from simlib.scenario.script import Fault

Cell = tuple[str, str, str]  # a hop, a step, and a kind of fault
_Job = TypeVar("_Job", Extension, DurationJob)
_FIRST_SHARE, _LATER_SHARE = 0.35, 0.6  # of what is left of the allowance, for the round without faults and for others
_SLACK = 3  # most schedules need far less than their share
_LEAST_ALLOWANCE = 40_000
_DRAWN = 0.25  # the effort for random durations, as a share of the allowance that ran out


class Exploration:
    """This holds the state of one search. What it has found can be read between any two steps of `round`."""

    def __init__(self, scenario: Scenario, bounds: Bounds, budget: int, allowance: float | None = None) -> None:
        """`budget` limits the runs at the usual durations. A quick look gives its own `allowance` for all others.

        It then draws none at random, since that takes at least one run of every schedule.
        """
        self.situations = situations_of(scenario)
        if bounds.faults and "crash" in bounds.kinds:
            alone = [each for each in self.situations if each.scenario.workload.intents == 1]
            self.situations += deploys_of(scenario, alone)
        self._jobs, self._bounds = SearchJobs(self.situations, bounds), bounds
        self._budget = budget
        self._allowance = max(budget, _LEAST_ALLOWANCE) if allowance is None else allowance
        self._draws = allowance is None
        self._has_spreads = bool(self.situations[0].compiled.ranges)
        self._tails = (MEDIAN, SLOW) if self._has_spreads and not scenario.agents else (MEDIAN,)
        self._usual: list[Extension] = []  # the nodes of the last round, at the usual durations
        self._others: list[Extension] = []  # and at one set of durations for each other signature
        self._hints: dict[tuple[int, Shape], Hints] = {}
        self._counterexample = cache(counterexample)
        self.total = JobResult()
        self.searched = -1  # every schedule of up to this many faults was tried
        self.durations_drawn_from: int | None = None  # with this many faults and more, some were drawn at random

    def findings(self, properties: Collection[str]) -> dict[str, PropertyFinding]:
        """Return the simplest counterexample of each of these properties that has one."""
        return {
            name: self._counterexample(name, self.situations[found.situation], found.schedule, found.durations)
            for name, found in self.total.violations.items()
            if name in properties
        }

    def single_faults(self) -> dict[Cell, dict[str, Fault]]:
        """For each single fault that was tried, return the properties that it violates and that pass without it."""
        cells: dict[Cell, dict[str, Fault]] = {}
        for fault, broken in sorted(self.total.singles if self.searched > 0 else (), key=lambda single: single[0]):
            cell = cells.setdefault((fault.agent, fault.at, fault.do), {})
            cell |= {name: fault.as_fault() for name in sorted(broken) if name not in cell}
        return cells

    def round(self) -> Iterator[float]:
        """Search one more fault, and yield the share that is done. `searched` stays as it is if the budget runs out."""
        faults = self.searched + 1
        roots = [
            Extension(index, Node(durations=Durations(tail)))
            for index, situation in enumerate(self.situations)
            for tail in self._tails
            if situation.has_deploy == faults
        ]
        parents, self._usual, done = self._usual, [], 0
        for work, jobs in ((self._jobs.begin, roots), (partial(self._jobs.grow, self._budget), parents)):
            for job, result in self._results(work, jobs):
                if result:
                    self._budget -= result.spent
                    self._usual += [Extension(job.situation, node) for node in result.nodes if self._is_of_use(node)]
                if faults and self._budget < 0:
                    return
                yield (done := done + bool(result)) / (len(roots) + len(parents)) / (1 + self._has_spreads)
        if self._has_spreads:
            share = _LATER_SHARE if faults else _FIRST_SHARE
            before, allowance = self.total.effort, self._allowance * share
            for _ in self._search_durations(parents, allowance):
                yield min(1 + (self.total.effort - before) / (allowance * (1 + _DRAWN)), 2) / 2
            self._allowance -= min(self.total.effort - before, allowance)
        self.searched = faults

    def _search_durations(self, parents: list[Extension], allowance: float) -> Iterator[None]:
        end = self.total.effort + allowance
        yield from self._survey(parents, end)
        nodes, is_complete = yield from self._other_schedules((end - self.total.effort) / 2)
        left: dict[tuple[int, Shape], DurationJob] = {}
        for situation, node in (*self._usual, *nodes):
            if not node.is_equivalent:
                shape = shape_of(node.schedule)
                hints = self._hints.get((situation, shape[:-1])) or self._hints.get((situation, ()), frozenset())
                job = left.setdefault((situation, shape), DurationJob(situation, shape, {}, hints))
                job.starts.setdefault(node.schedule, []).append(node.durations)

        def schedules_left() -> int:
            return sum(len(job.starts) for job in left.values())

        # Each schedule gets an equal share. Shapes that need more have another go, if the rest leave enough for that.
        found: dict[tuple[int, Shape], JobResult] = {}
        share = 0.0
        while left and (larger := _SLACK * (end - self.total.effort) / schedules_left()) > 2 * share:
            share = larger
            for job, result in self._results(partial(self._jobs.vary, share, end - self.total.effort), left.values()):
                if result:
                    found[job.situation, job.shape] = result
                    if result.is_complete:
                        del left[job.situation, job.shape]
                if self.total.effort > end:
                    break
                yield

        if (left or not is_complete) and self.durations_drawn_from is None:
            self.durations_drawn_from = self.searched + 1
        if left and self._draws:
            for _ in self._results(partial(self._jobs.draw, _DRAWN * allowance / schedules_left()), left.values()):
                yield

        usual = {(situation, node.schedule, node.durations) for situation, node in self._usual}
        self._hints |= {key: result.hints for key, result in found.items()}
        self._others = [
            Extension(situation, node)
            for (situation, _), result in found.items()
            for node in result.nodes
            if (situation, node.schedule, node.durations) not in usual
        ]

    def _survey(self, parents: list[Extension], end: float) -> Iterator[None]:
        longest = {
            (situation, shape_of(node.schedule)): Extension(situation, Node(node.schedule, Durations(LONGEST)))
            for situation, node in reversed(parents)
            if not node.is_equivalent
        }
        roots = [Extension(each.situation, Node(durations=Durations(LONGEST))) for each in self._usual if not parents]
        begin, survey = self._jobs.begin, self._jobs.survey
        for work, jobs in ((begin, roots), (survey, longest.values()), (survey, self._others)):
            for _ in self._results(work, jobs):
                if self.total.effort > end:
                    return
                yield

    def _other_schedules(self, allowance: float) -> Generator[None, None, tuple[list[Extension], bool]]:
        """List the schedules whose steps only other durations reach, and say whether that is all of them."""
        nodes: list[Extension] = []
        end = self.total.effort + allowance
        for job, result in self._results(partial(self._jobs.list_children, allowance), self._others):
            if result:
                nodes += [Extension(job.situation, node) for node in result.nodes]
                if self.total.effort > end or not result.is_complete:
                    return nodes, False
            yield
        return nodes, True

    def _is_of_use(self, node: Node) -> bool:
        hops = self.situations[0].compiled.hops
        return not node.is_equivalent or any(hops[fault.agent].server.replicas > 1 for fault in node.schedule)

    def _results(
        self, work: Callable[[_Job], Pausing], jobs: Iterable[_Job]
    ) -> Iterator[tuple[_Job, JobResult | None]]:
        """Yield each job with its result, and with None each time that it pauses."""
        jobs, done = _interleaved(jobs), 0
        with closing(map_in_steps(work, jobs)) as results:
            for result in results:
                if result:
                    self.total.add(result)
                yield jobs[done], result
                done += bool(result)


def _interleaved(jobs: Iterable[_Job]) -> list[_Job]:
    """Early faults have the most steps after them. Interleaving the jobs keeps the progress even."""
    listed = list(jobs)
    return [job for start in range(16) for job in listed[start::16]]
