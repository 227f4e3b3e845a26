"""A job is a piece of a search that any core can do by itself. It pauses between its runs."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import NamedTuple, TypeAlias

from simlib.analysis.search.bounds import KINDS, Bounds
from simlib.analysis.search.compiled import Durations, PlannedFault, Schedule, Situation
from simlib.analysis.search.durations import DurationSearch, Hints, RunSummary, atypicality_of
from simlib.analysis.search.observed import ObservedRun
from simlib.analysis.search.signature import Shape, shape_of
from simlib.analysis.search.successors import Node, Successors, is_held

_EFFORT_OF_A_PLAIN_RUN = 30


class Violation(NamedTuple):
    """Violations sort with the simplest first."""

    cost: int
    situation: int
    atypicality: float
    kinds: list[int]
    lag: float
    schedule: Schedule
    durations: Durations


class Extension(NamedTuple):
    """This job adds one more fault to a node, in every way."""

    situation: int
    node: Node


class DurationJob(NamedTuple):
    """This job searches durations under the schedules of one shape, each from the durations at which it was found."""

    situation: int
    shape: Shape
    starts: dict[Schedule, list[Durations]]
    hints: Hints


@dataclass
class JobResult:
    runs: int = 0
    effort: int = 0
    spent: int = 0  # of the budget
    violations: dict[str, Violation] = field(default_factory=dict)
    singles: list[tuple[PlannedFault, set[str]]] = field(default_factory=list)  # with the properties that it violates
    nodes: list[Node] = field(default_factory=list)
    hints: Hints = frozenset()
    is_complete: bool = True

    def add(self, other: "JobResult") -> None:
        self.runs += other.runs
        self.effort += other.effort
        self.singles += other.singles
        for name, found in other.violations.items():
            self.keep(name, found)

    def keep(self, name: str, found: Violation) -> None:
        self.violations[name] = min(found, self.violations.get(name, found))


Pausing: TypeAlias = Generator[None, None, JobResult]


@dataclass(frozen=True)
class SearchJobs:
    situations: list[Situation]
    bounds: Bounds

    def begin(self, job: Extension) -> Pausing:
        """Run the node itself."""
        runner = _Runner(self, job.situation)
        runner.run(job.node)
        runner.result.nodes.append(job.node)
        yield
        return runner.result

    def grow(self, budget: int, job: Extension) -> Pausing:
        runner = _Runner(self, job.situation)
        for node in runner.children(job.node, runs_each=True):
            runner.result.nodes.append(node)
            if runner.result.spent > budget:
                break
            yield
        return runner.result

    def survey(self, job: Extension) -> Pausing:
        """Do as `grow` does, but run only one schedule of each shape."""
        runner, parent = _Runner(self, job.situation), job.node
        run = runner.run(parent)
        children = () if run.has_unused_fault else Successors(run, parent, runner.bounds).with_another_fault()
        for node in {shape_of(node.schedule): node for node in children if not node.is_equivalent}.values():
            runner.run(node)
            yield
        return runner.result

    def list_children(self, allowance: float, job: Extension) -> Pausing:
        """Do as `grow` does, but leave the runs to `vary` where possible."""
        runner = _Runner(self, job.situation)
        for node in runner.children(job.node, runs_each=False):
            runner.result.nodes.append(node)
            if runner.result.effort > allowance:
                runner.result.is_complete = False
                break
            yield
        return runner.result

    def vary(self, share: float, most: float, job: DurationJob) -> Pausing:
        """Search the durations."""
        runner = _Runner(self, job.situation)
        result, allowance = runner.result, min(share * len(job.starts), most)
        simplest: dict[int, tuple[Schedule, RunSummary]] = {}
        for schedule, starts in job.starts.items():
            search = DurationSearch(runner.compiled, schedule, job.hints, allowance - result.effort)
            # Lags and polls multiply with a second fault. A schedule is then searched only from new signatures.
            result.is_complete = yield from search.explore(starts, known=simplest.keys() if len(schedule) > 1 else ())
            result.runs += search.runs
            result.effort += search.effort
            result.hints |= search.changes
            for signature, summary in search.simplest.items():
                if signature not in simplest or summary.atypicality < simplest[signature][1].atypicality:
                    simplest[signature] = schedule, summary
            if not result.is_complete:
                break
        for schedule, summary in simplest.values():
            runner.judge(schedule, summary.durations, summary.broken, summary.atypicality)
            if len(schedule) < runner.bounds.faults:
                result.nodes.append(Node(schedule, summary.durations))
        return result

    def draw(self, share: float, job: DurationJob) -> Pausing:
        """Run the schedules in turn at random durations, for about this much effort each, and at least once."""
        runner = _Runner(self, job.situation)
        for seed, schedule in enumerate(cycle(job.starts), 1):
            runner.run(Node(schedule, Durations(seed=hash((seed, *(fault.nth for fault in schedule))))))
            if runner.result.effort > share * len(job.starts):
                break
            yield
        return runner.result


class _Runner:
    def __init__(self, jobs: SearchJobs, situation: int) -> None:
        self._situation, self.compiled = situation, jobs.situations[situation].compiled
        self.bounds = replace(jobs.bounds, faults=jobs.bounds.faults - self.compiled.has_deploy)
        self.result = JobResult()
        self._unprovoked: dict[Durations, dict[str, int]] = {}

    def children(self, parent: Node, runs_each: bool) -> Iterator[Node]:
        """Yield every schedule with one more fault than the parent's, at every lag."""
        run = ObservedRun(self.compiled, parent.schedule, parent.durations)
        self.result.effort += run.effort
        waiting, seen = list(Successors(run, parent, self.bounds).with_another_fault()), set()
        while waiting:
            node = waiting.pop()
            if node not in seen and (runs_each or not node.is_equivalent):
                seen.add(node)
                if any(is_held(fault, self.compiled, self.bounds) for fault in node.schedule):
                    waiting += Successors(self.run(node), node, self.bounds).releases()
                elif runs_each:
                    self.run(node)
                yield node

    def run(self, node: Node) -> ObservedRun:
        run = ObservedRun(self.compiled, node.schedule, node.durations)
        self.result.runs += 1
        # Retries multiply down a chain, and so would the time that a budget of so many runs takes.
        self.result.spent += run.effort // _EFFORT_OF_A_PLAIN_RUN if self.compiled.scenario.agents else 1
        self.result.effort += run.effort
        self.judge(node.schedule, node.durations, run.broken, atypicality_of(run))
        return run

    def judge(self, schedule: Schedule, durations: Durations, broken: dict[str, int], atypicality: float) -> None:
        kinds, lag = [KINDS.index(fault.do) for fault in schedule], sum(fault.by for fault in schedule)
        cost = len(schedule) + self.compiled.has_deploy
        for name in broken:
            self.result.keep(name, Violation(cost, self._situation, atypicality, kinds, lag, schedule, durations))
        if len(schedule) == cost == 1 and not durations.seed:
            if broken and durations not in self._unprovoked:
                self._unprovoked[durations] = ObservedRun(self.compiled, (), durations).broken
            self.result.singles.append((schedule[0], broken.keys() - self._unprovoked.get(durations, ())))
