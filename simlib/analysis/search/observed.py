"""Run a fault schedule once, and note the steps that the run passes and the properties that it violates."""

from collections.abc import Callable
from functools import cached_property
from math import inf
from operator import itemgetter
from typing import Any

from simlib.analysis.records import violations
from simlib.analysis.search.clocks import ObservedClock, SkippingClock
from simlib.analysis.search.compiled import CompiledScenario, Durations, ExecutionId, Schedule, StepPass
from simlib.analysis.search.dual_time import DualTime
from simlib.model import Decisions, Intent, run
from simlib.model.engine.clock import microseconds
from simlib.scenario.script import STEPS, Fault
from simlib.scenario.spread import Spread

Pass = tuple[float, StepPass]  # with its time, in microseconds
POLL_STEPS = ("read.request", "read.reply")
_STEPS = frozenset(STEPS)
_STEPS_TO_SET_UP = 25  # what setting up a hop costs, in steps of a run


class ObservedRun(Decisions):
    """If one execution is `varied`, it also finds its `breakpoints`: the changes to that duration that alter it."""

    watches_every_intent = True

    def __init__(
        self, compiled: CompiledScenario, schedule: Schedule, durations: Durations, varied: ExecutionId | None = None
    ) -> None:
        super().__init__(compiled.scenario)
        self.compiled, self.schedule, self.durations, self.varied = compiled, schedule, durations, varied
        self.breakpoints: set[float] = set()
        self.executions: dict[ExecutionId, float] = {}  # those whose duration could have been another
        self.simulated: list[Pass] = []  # all passes but the polls that were skipped
        self.waiting: dict[StepPass, list[Any]] = {}
        for fault in schedule:
            self.waiting.setdefault(fault.step_pass, []).append(fault)
        self.intents: dict[tuple[str, int], Intent] = {}
        self._skips: list[tuple[list[Pass], float, int]] = []  # a poll's request and reply, its period, and how many
        self._looked_at: dict[str, int] = {}
        self._last_polls: dict[str, list[Pass]] = {}
        self._turns_due: dict[
            str, int
        ] = {}  # by hop: skipped polls, which have yet to take their turns at the replicas
        skips = any(hop.timing.polls for hop in compiled.hops.values())
        self.time = SkippingClock(self) if skips else ObservedClock()
        self.ledger = run(compiled.scenario, self, clock=self.time)

    def faults(self, intent: Intent, step: str, nth: int) -> list[Fault]:
        step_pass, self.intents[intent.hop, intent.number] = (intent.hop, step, intent.number, nth), intent
        if step in _STEPS:
            self.simulated.append((self.time.now.real, step_pass))
        return self.waiting.get(step_pass, [])

    def duration(self, intent: Intent, setting: str, nth: int, time: float | Spread) -> float:
        execution = (intent.hop, setting), intent.number, nth
        if execution[0] not in self.compiled.ranges:
            return super().duration(intent, setting, nth, time)
        self.executions[execution] = duration = self.compiled.duration_of(execution, self.durations)
        return DualTime.of(duration, 1.0, self.breakpoints) if execution == self.varied else duration

    def skipped_requests(self, hop: str) -> Callable[[float], int]:
        return lambda _: self._turns_due.pop(hop, 0)

    @cached_property
    def broken(self) -> dict[str, int]:
        return violations(self.ledger)

    @cached_property
    def injected(self) -> dict[StepPass, float]:
        """Return when each of its faults was injected."""
        return {step_pass: time for time, step_pass in self.simulated if step_pass in self.waiting}

    @property
    def has_unused_fault(self) -> bool:
        return len(self.injected) < len(self.waiting)

    @property
    def effort(self) -> int:
        """Measure the time that the run took, in a way that is the same on every machine."""
        return self.ledger.steps + _STEPS_TO_SET_UP * len(self.compiled.hops)

    @cached_property
    def passes(self) -> list[Pass]:
        skipped = [
            (time + period * later, (hop, step, intent, nth + later))
            for poll, period, polls in self._skips
            for later in range(1, polls + 1)
            for time, (hop, step, intent, nth) in poll
        ]
        return sorted(self.simulated + skipped, key=itemgetter(0)) if skipped else self.simulated

    def arrivals(self, sent: float, message: StepPass) -> list[float]:
        """Return when a message arrives, or would if it were not lost, and then when each copy does."""
        faults = self.waiting.get(message)
        time = sent + self.compiled.hops[message[0]].latency
        if not faults:
            return [time]
        time += sum(microseconds(fault.by) for fault in faults if fault.do == "delay")
        return [time, *(time + microseconds(fault.by) for fault in faults if fault.do == "duplicate")]

    def has_only_polled(self, hop: str) -> bool:
        """Say whether all that happened since the last such question was one poll on this hop, and any on others."""
        passes, self._looked_at[hop] = self.simulated[self._looked_at.get(hop, 0) :], len(self.simulated)
        self._last_polls[hop] = own = [each for each in passes if each[1][0] == hop]
        are_polls = all(step_pass[1] in POLL_STEPS and step_pass not in self.waiting for _, step_pass in passes)
        return are_polls and tuple(step_pass[1] for _, step_pass in own) == POLL_STEPS

    def idle_polls_ahead(self, hop: str, period: float, delay: float, rounds: int) -> float:
        """Count the polls that are sure to go as the last one did, if nothing else happens."""
        settings = self.compiled.hops[hop]
        # A replica that has crashed stays in the rotation, unlike one that a deploy takes out.
        may_differ = any(fault.do == "crash" and fault.agent == hop for fault in self.schedule)
        if rounds < settings.timing.polls_until_settled(period, may_differ) or period != delay + 2 * settings.latency:
            return 0
        gaps = (
            faulty[3] - last[3] - 1
            for _, last in self._last_polls[hop]
            for faulty in self.waiting
            if faulty[:3] == last[:3] and faulty[3] > last[3]
        )
        return min(gaps, default=inf)

    def skip(self, hop: str, period: float, polls: int) -> None:
        self._skips.append((self._last_polls[hop], period, polls))
        self._turns_due[hop] = polls
        for _, (_, step, number, _) in self._last_polls[hop]:
            self.intents[hop, number].counts[step] += polls
