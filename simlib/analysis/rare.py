"""The rate of an outcome that plain sampling would never see."""

import math
from dataclasses import dataclass

import numpy as np

from simlib.analysis.counts import OUTCOMES, outcomes_of
from simlib.analysis.intervals import Z_95, wilson
from simlib.analysis.tilt import Mixture, Path, TiltedChance, learn
from simlib.model.run import run
from simlib.scenario.schema import Scenario

MOST_RUNS = 60_000
_BATCH, _PILOTS = 2_000, 3
_CALLS_PER_RUN = 8  # a design that makes more, by long polling, gets fewer runs for the same effort
_WANTED_ERROR = 0.03
_FEWEST_EFFECTIVE_HITS = 30


@dataclass(frozen=True)
class Estimate:
    """A share of intents, with its 95% interval."""

    rate: float
    low: float
    high: float
    runs: int  # intents simulated
    weighted: bool
    note: str


def estimate_rate(scenario: Scenario, outcome: str, most_runs: int = MOST_RUNS) -> Estimate:
    """By importance sampling, which is right only where intents share no fate. Scripted faults are left out."""
    sampler = _Sampler(scenario, outcome)
    mixture = Mixture()
    pilot_hits: list[tuple[Path, float]] = []
    for _ in range(_PILOTS):
        pilot_hits += sampler.hits(mixture, sampler.affordable(most_runs // (4 * _PILOTS), _BATCH))
        mixture = learn(pilot_hits)

    # Only what follows counts, and its size is fixed before it starts: stopping on a good-looking result would bias it.
    trial = sampler.affordable(most_runs // 12, _BATCH)
    wanted = _runs_wanted([weight for _, weight in sampler.hits(mixture, trial)], trial)
    runs = sampler.affordable(most_runs - sampler.runs, wanted)
    weights = [
        weight for done in range(0, runs, _BATCH) for _, weight in sampler.hits(mixture, min(_BATCH, runs - done))
    ]
    return _estimate(weights, runs, sampler.runs, mixture.largest_weight)


class _Sampler:
    def __init__(self, scenario: Scenario, outcome: str) -> None:
        self._scenario, self._outcome = scenario, OUTCOMES.index(outcome)
        self.runs = self._calls = 0
        self.hits(Mixture(), 20)  # to learn what a run costs

    def affordable(self, budget: int, wanted: float) -> int:
        thrift = min(1, _CALLS_PER_RUN * self.runs / self._calls)
        return max(int(min(wanted, budget * thrift)), 20)

    def hits(self, mixture: Mixture, intents: int) -> list[tuple[Path, float]]:
        """Simulate new intents, and return the path and weight of each that ends in the outcome."""
        seed = (self._scenario.seed * 1_000_003 + self.runs) % 2**63
        scenario = self._scenario.vary(seed=seed, faults=(), workload={"intents": intents, "interval": 1})
        chance = TiltedChance(scenario, mixture)
        ledger = run(scenario, chance=chance)
        self.runs += intents
        self._calls += sum(ledger.calls)
        paths = (chance.paths[row] for row in np.flatnonzero(outcomes_of(ledger) == self._outcome))
        return [(path, mixture.weight(path)) for path in paths]


def _effective_hits(weights: list[float]) -> float:
    """How many equal weights these are worth (Kish's effective sample size)."""
    largest = max(weights, default=0)
    return (sum(weights) / largest) ** 2 / sum((weight / largest) ** 2 for weight in weights) if largest else 0


def _relative_error(weights: list[float], runs: int) -> float:
    return Z_95 * math.sqrt(max(1 / _effective_hits(weights) - 1 / runs, 0))


def _runs_wanted(weights: list[float], runs: int) -> float:
    if _effective_hits(weights) < _FEWEST_EFFECTIVE_HITS:
        return math.inf
    return max(runs * (_relative_error(weights, runs) / _WANTED_ERROR) ** 2, 4 * _BATCH)


def _estimate(weights: list[float], runs: int, all_runs: int, largest_weight: float) -> Estimate:
    rate = min(sum(weights) / runs, 1.0)
    if _effective_hits(weights) < _FEWEST_EFFECTIVE_HITS:
        # No weight is above the largest, so the hits can be at most that many times likelier than they were here.
        high = min(rate + largest_weight * wilson(0, runs)[1] + Z_95 * math.hypot(*weights) / runs, 1.0)
        seen = "Seen too seldom to weigh" if weights else "Never seen"
        return Estimate(
            rate, 0.0, high, all_runs, True, f"{seen}, even with faults made likely: only a bound is known."
        )
    half = rate * _relative_error(weights, runs)
    low, high = (rate - half, min(rate + half, 1.0)) if half > 1e-9 * rate else wilson(rate * runs, runs)
    note = "Faults were made likelier, and each intent was weighted by its likelihood ratio."
    return Estimate(rate, low, high, all_runs, True, note)
