"""Make decisions by proposal distributions, and log the draws so that their likelihood ratios can be computed."""

import math
from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from simlib.analysis.records import Floats
from simlib.analysis.sampling.proposals import NO_SKEW, WORK, DurationSite, FaultSite, Proposal, Skew
from simlib.model import Decisions, Intent
from simlib.scenario.schema import Scenario

_JUST_NOW = 3  # A fault occurred "just now" for this many draws after it.
_MOST_FAULTS_COUNTED = 8


class DrawLog:
    """It lists, for each kind of draw, the indices of the intents that made it."""

    def __init__(self, intents: int = 0) -> None:
        self.intents = intents
        # The kind is the site, the true rate, and whether the fault occurred.
        self.faults: dict[tuple[FaultSite, float, bool], array[int]] = defaultdict(partial(array, "i"))
        self.durations: dict[DurationSite, array[int]] = defaultdict(partial(array, "i"))
        self.tails: dict[DurationSite, array[Any]] = defaultdict(partial(array, "d"))  # What each of those drew.

    def extend(self, other: "DrawLog") -> None:
        for kind, indices in other.faults.items():
            self.faults[kind].extend(index + self.intents for index in indices)
        for site, indices in other.durations.items():
            self.durations[site].extend(index + self.intents for index in indices)
            self.tails[site].extend(other.tails[site])
        self.intents += other.intents

    def likelihood_ratios(self, proposals: Sequence[Proposal]) -> Floats:
        """Return a row for each proposal, of how much likelier each intent's draws are under it than in truth."""
        factors, times = np.zeros((len(self.faults), len(proposals))), np.zeros((len(self.faults), self.intents))
        for kind, ((site, rate, occurred), indices) in enumerate(self.faults.items()):
            chances = np.maximum([proposal.chance_at(site) for proposal in proposals], rate)
            factors[kind] = np.log(chances / rate if occurred else (1 - chances) / (1 - rate))
            times[kind] = np.bincount(indices, minlength=self.intents)
        logs: Floats = np.einsum("kp,ki->pi", factors, times)

        @cache
        def log_density(site: DurationSite, skew: Skew) -> Floats:
            densities = np.maximum(skew.density(np.asarray(self.tails[site])), 1e-300)
            return np.asarray(np.bincount(self.durations[site], np.log(densities), self.intents), dtype=np.float64)

        for row, proposal in zip(logs, proposals, strict=True):
            for duration in self.durations:
                if (skew := proposal.skew_at(duration)).share:
                    row += log_density(duration, skew)
        return np.exp(np.clip(logs, -300, 300))

    def had_extreme_work(self, share: float) -> NDArray[np.bool_]:
        """Say which intents had a task duration in this share at either end of its spread."""
        had = np.zeros(self.intents, dtype=bool)
        for site, indices in self.durations.items():
            if site[1] == WORK:
                had[np.asarray(indices)[abs(np.asarray(self.tails[site]) - 0.5) > 0.5 - share]] = True
        return had

    def fit(self, name: str, weights: Floats) -> Proposal:
        """Return the proposal that best fits the draws of intents with these weights (the cross-entropy method)."""
        totals = {kind: float(weights[indices].sum()) for kind, indices in self.faults.items()}
        chances = {
            site: min(total / (total + totals.get((site, rate, False), 0)), 0.9)
            for (site, rate, occurred), total in totals.items()
            if occurred and total
        }
        skews = {site: _fit_skew(np.asarray(self.tails[site]), weights[at]) for site, at in self.durations.items()}
        return Proposal(name, fitted_faults=chances, fitted_skews=skews)


def _fit_skew(tails: Floats, weights: Floats) -> Skew:
    """Among the skews that are uniform up to an edge, find the one under which these draws are likeliest."""
    best, skew = 0.3, NO_SKEW
    tails, weights = tails[weights > 0], weights[weights > 0]
    for edge in 0.6 ** np.arange(1, 70) if len(weights) else ():
        if (inside := min(float(weights[tails < edge].sum() / weights.sum()), 0.95)) <= edge:
            continue
        if (gain := inside * math.log(inside / edge) + (1 - inside) * math.log((1 - inside) / (1 - edge))) > best:
            best, skew = gain, Skew(inside, min(2 * float(edge), 1))
    return skew


class ProposedDecisions(Decisions):
    """Each intent draws from its own proposal, on all of its hops."""

    def __init__(self, scenario: Scenario, proposals: Sequence[Proposal]) -> None:
        super().__init__(scenario)
        self._proposals, self.log = proposals, DrawLog(len(proposals))
        self._faults, self._draws_since_fault = [0] * len(proposals), [_JUST_NOW] * len(proposals)
        self.fault_paths = [0] * len(proposals)  # Intents that had the same faults at the same steps get one number.
        self.has_jitter = False

    def happens(self, intent: Intent, step: str, nth: int, rate: float) -> bool:
        if not 0 < rate < 1:
            return rate == 1
        index, draw = intent.number - 1, intent.draw(step, nth)
        site = intent.hop, step, self._faults[index], self._draws_since_fault[index] < _JUST_NOW
        occurs = draw < rate or draw < self._proposals[index].chance_at(site)
        self.log.faults[site, rate, occurs].append(index)
        self._draws_since_fault[index] += 1
        if occurs:
            self._faults[index], self._draws_since_fault[index] = min(site[2] + 1, _MOST_FAULTS_COUNTED), 0
            self.fault_paths[index] = crc32(f"{intent.hop} {step} {nth}".encode(), self.fault_paths[index])
        return occurs

    def tail(self, intent: Intent, step: str, nth: int) -> float:
        index, site = intent.number - 1, (intent.hop, step, nth == 1)
        tail = self._proposals[index].skew_at(site).tail(intent.draw(step, nth))
        self.log.durations[site].append(index)
        self.log.tails[site].append(tail)
        return tail

    def jitter(self, intent: Intent, nth: int) -> float:
        self.has_jitter = True
        return super().jitter(intent, nth)
