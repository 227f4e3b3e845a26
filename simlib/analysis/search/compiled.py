"""Prepare a situation for many runs, between which only the faults and the task durations vary."""

import math
from dataclasses import dataclass
from functools import cached_property
from random import Random
from statistics import NormalDist
from typing import Any, NamedTuple

from simlib.model import SECOND, ClientTiming, microseconds
from simlib.model.engine.clock import in_microseconds
from simlib.scenario.schema import Hop, Scenario
from simlib.scenario.script import Fault
from simlib.scenario.spread import Spread, p50
from simlib.scenario.units import LONGEST_DURATION

# Places in a spread of durations, each as the share of tasks that take longer. A `max` takes the place of LONGEST.
SHORTEST, MEDIAN, SLOW, LONGEST = 1 - 1e-6, 0.5, 0.01, 1e-6
_NORMAL = NormalDist()

StepPass = tuple[str, str, int, int]  # a hop, a step, an intent, and which pass of that step it is
DurationSource = tuple[
    str, str
]  # a hop, and the setting that a duration is drawn from: "work", "undo_work" or "answer_after"
ExecutionId = tuple[
    DurationSource, int, int
]  # with an intent, and which of its executions or a person's answers there it is


class PlannedFault(NamedTuple):
    """This has the fields of a `Fault`, without the cost of validating them."""

    do: str
    at: str
    intent: int
    nth: int
    by: float = 0.0
    agent: str = ""

    @property
    def step_pass(self) -> StepPass:
        return self.agent, self.at, self.intent, self.nth

    def as_fault(self) -> Fault:
        return Fault(**self._asdict())


Schedule = tuple[PlannedFault, ...]


class Durations(NamedTuple):
    """Some executions have a duration of their own, in microseconds. The others are at `tail`, or drawn by `seed`."""

    tail: float = MEDIAN
    own: tuple[tuple[ExecutionId, float], ...] = ()
    seed: int = 0

    def but(self, execution: ExecutionId, duration: float) -> "Durations":
        return self._replace(own=tuple(sorted({**dict(self.own), execution: duration}.items())))


@dataclass(frozen=True)
class Situation:
    """In this form of a design, nothing is random but the task durations."""

    scenario: Scenario
    label: str = ""  # what sets it apart from the simplest situation
    has_deploy: bool = False  # a deploy counts as a fault

    @cached_property
    def compiled(self) -> "CompiledScenario":
        return CompiledScenario(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Let another process compile its own."""
        return Situation, (self.scenario, self.label, self.has_deploy)


def searched_range(spread: Spread) -> tuple[float, float]:
    """Return the shortest and the longest task duration that the search tries."""
    return spread.exceeded_by(SHORTEST), spread.max or spread.exceeded_by(LONGEST)


def spreads_of(scenario: Scenario) -> dict[DurationSource, Spread]:
    """Return the spreads whose durations are searched."""
    times = {
        (name, setting): getattr(section, setting)
        for name, hop in scenario.hops.items()
        for section, setting in ((hop.server, "work"), (hop.server, "undo_work"), (hop.client, "answer_after"))
    }
    return {source: time for source, time in times.items() if isinstance(time, Spread)}


class DurationRange:
    """These are the durations that one spread can give, in microseconds."""

    def __init__(self, spread: Spread) -> None:
        self.spread = spread
        self.grain = min(1000.0, 10.0 ** math.floor(math.log10(max(spread.p50 / 100, 1))))  # the resolution
        self._cap = spread.max or LONGEST_DURATION * SECOND
        shortest, longest = map(self.rounded, searched_range(spread))
        self.at = {SHORTEST: shortest, MEDIAN: spread.p50, SLOW: self.rounded(spread.p99), LONGEST: longest}

    def rounded(self, duration: float) -> float:
        return min(round(duration / self.grain) * self.grain, self._cap)

    def drawn(self, random: Random) -> float:
        """Draw evenly over the normal quantiles, so that the tails come up as often as the middle."""
        quantile = random.uniform(_NORMAL.inv_cdf(LONGEST), _NORMAL.inv_cdf(SHORTEST))
        return self.rounded(self.spread.exceeded_by(_NORMAL.cdf(quantile)))


class CompiledHop:
    """These are the settings of one hop, with durations in microseconds."""

    def __init__(self, hop: Hop, above: tuple[str, ...]) -> None:
        self.hop, self.above = hop, above  # the hops that lead to it
        self.client, self.proxy = in_microseconds(hop.client), in_microseconds(hop.proxy)
        self.server, self.dedup = in_microseconds(hop.server), in_microseconds(hop.dedup)
        self.latency = microseconds(p50(hop.network.latency))
        self.timing = ClientTiming(hop)


class CompiledScenario:
    def __init__(self, situation: Situation) -> None:
        self.scenario, self.has_deploy = situation.scenario, situation.has_deploy
        self.hops: dict[str, CompiledHop] = {}
        callers = self.scenario.callers
        for name, hop in self.scenario.hops.items():
            self.hops[name] = CompiledHop(hop, (*self.hops[callers[name]].above, callers[name]) if name else ())
        ranges = {of: DurationRange(spread.mapped(microseconds)) for of, spread in spreads_of(self.scenario).items()}
        self.ranges = {of: each for of, each in ranges.items() if each.at[SHORTEST] < each.at[LONGEST]}

    def duration_of(self, execution: ExecutionId, durations: Durations) -> float:
        possible = self.ranges[execution[0]]
        if (own := dict(durations.own).get(execution)) is not None:
            return own
        if not durations.seed:
            return possible.at[durations.tail]
        # A request that is slow once is often slow each time, so every other seed gives its executions one duration.
        return possible.drawn(Random(f"{durations.seed} {execution if durations.seed % 2 else execution[:2]}"))
