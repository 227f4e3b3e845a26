"""Set up one run of a sample, and turn it into a batch of weighted records."""

from collections import Counter
from collections.abc import Collection, Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlib.analysis.metrics.draw_tree import measure_each
from simlib.analysis.metrics.variants import swapped
from simlib.analysis.records import Columns, Floats, Ints, RunRecords
from simlib.analysis.sampling.draws import DrawLog, ProposedDecisions
from simlib.analysis.sampling.plan import Plan, Scheme, longest_burst
from simlib.analysis.sampling.proposals import Mixture, Proposal, density
from simlib.analysis.sampling.repeats import FixedDraws, RecordingDecisions, RepeatedDecisions
from simlib.analysis.sampling.restarts import restarts_of
from simlib.analysis.sampling.traffic import (
    RestartCounts,
    Traffic,
    contended_traffic,
    stretch_of_traffic,
    stuck_after,
    thinned_traffic,
)
from simlib.model import Ledger, running
from simlib.scenario.hops import FIRST_HOP, prefix_of
from simlib.scenario.measures import bad_measures_of
from simlib.scenario.schema import Scenario, interactions

# The column "history" holds one of these, or else a number that intents with the very same faults share.
UNEVENTFUL, UNIQUE, NO_FAULTS = -1, -2, 0
_WELL_KNOWN = 4  # A history that occurred this often holds no surprise.
EXTREME_WORK = 0.001
_STEPS_OF_A_PLAIN_INTENT = 10  # Most of them are not simulated, as they repeat the draws of another.


@dataclass(frozen=True)
class BatchSpec:
    """It fixes all that happens in a run, so it does not matter where or when the run takes place."""

    design: Scenario
    plan: Plan
    number: int
    intents: int
    mixture: Mixture | None = None
    keeps_draws: bool = False  # The tuner needs them.


@dataclass(frozen=True)
class Batch:
    records: Columns
    weights: Floats  # Their expected value is 1.
    span: float  # The counted time, in seconds.
    restarts: RestartCounts
    steps: int
    draws: DrawLog | None = None


class RunSetup(NamedTuple):
    scenario: Scenario
    traffic: Traffic | None = None
    proposals: list[Proposal] | None = None  # There is one for each intent, unless the sampling is plain.
    draws: FixedDraws | None = None  # They stand in for the proposals in a run that is to be repeated.

    def repeatable(self, only: Collection[int] | None) -> Generator[None, None, "RunSetup"]:
        """Fix the draws that these intents make, or all, so that the run can be repeated `under` other designs."""
        if not self.proposals or not self.traffic:
            return self
        decisions = RecordingDecisions(self.scenario, self.proposals)
        yield from running(self.scenario, decisions, self.traffic.arrivals, only=only)
        return self._replace(proposals=None, draws=decisions.draws)

    def under(self, design: Scenario) -> "RunSetup":
        """Return the same run, with its seed and its arrivals, of another design."""
        seed, intents = self.scenario.seed, self.scenario.workload.intents
        return self._replace(scenario=swapped(design, FIRST_HOP, seed=seed, workload={"intents": intents}))

    def running(self, record: set[int], only: Collection[int] | None = None) -> Generator[None, None, Ledger]:
        repeated = RepeatedDecisions(self.scenario, self.draws) if self.draws else None
        decisions = ProposedDecisions(self.scenario, self.proposals) if self.proposals else repeated
        if only is None and record and not interactions(self.scenario):  # The other intents have no bearing on these.
            only = record
        arrivals = self.traffic.arrivals if self.traffic else None
        return running(self.scenario, decisions, arrivals, record=record, only=only)


def set_up(spec: BatchSpec) -> RunSetup:
    # Run 0 has the file's own seed. The others are far from it, so that seeds 1 and 2 share no runs.
    seed, plan = (spec.design.seed + spec.number * 0x9E3779B97F4A7C15) % 2**63, spec.plan
    design = swapped(spec.design, FIRST_HOP, seed=seed, workload={"intents": spec.intents + 2 * plan.margin})
    if spec.mixture:
        proposals, zones = spec.mixture.deal(seed, spec.intents)
        return RunSetup(design, thinned_traffic(design, zones), None if spec.mixture.is_plain else proposals)
    if plan.scheme is Scheme.STRETCHES:
        return RunSetup(design, stretch_of_traffic(design, spec.intents, plan.margin, spec.number))
    if plan.scheme is Scheme.CONTENDED:
        return RunSetup(design, contended_traffic(design, spec.intents, plan.margin))
    return RunSetup(swapped(design, FIRST_HOP, workload={"interval": 1.0}) if plan.scheme is Scheme.PLAIN else design)


def run_batch(spec: BatchSpec) -> Generator[None, None, Batch]:
    scenario, traffic, proposals, _ = set_up(spec)
    if spec.plan.scheme is Scheme.PLAIN:
        records = measure_each(scenario, _records_of)
        return Batch(records, np.ones(spec.intents), spec.intents, Counter(), spec.intents * _STEPS_OF_A_PLAIN_INTENT)
    if not traffic:
        return batch_of((yield from running(scenario, None)))
    decisions = ProposedDecisions(scenario, proposals) if proposals else None
    ledger = yield from running(scenario, decisions, traffic.arrivals)
    counted = slice(spec.plan.margin, -spec.plan.margin or None)
    records = {name: each[counted] for name, each in RunRecords(ledger, stuck_after(scenario)).to_columns().items()}
    records["history"], densities, draws = np.full(spec.intents, UNIQUE), traffic.zone_ratios[-1], None
    if decisions and spec.mixture:
        ratios = decisions.log.likelihood_ratios(spec.mixture.proposals)
        densities = density(spec.mixture.shares, ratios, traffic.zone_ratios)
        records["history"] = _histories(scenario, records, decisions, traffic.zone_ratios[0] > 0)
        if spec.keeps_draws:
            calls, draws = np.sum([hop.calls[1:] for hop in ledger.hops()], axis=0), decisions.log
            records |= {"zone_ratios": traffic.zone_ratios.T, "cost": 2 + calls}
    return Batch(records, np.ones(spec.intents) / densities, traffic.span, traffic.restarts, ledger.steps, draws)


def batch_of(ledger: Ledger) -> Batch:
    """Make a batch of a run of the file as it is written."""
    intents, restarts = ledger.scenario.workload.intents, sum(hop.restarts for hop in ledger.hops())
    seen: RestartCounts = Counter({(FIRST_HOP, None): restarts} if restarts or restarts_of(ledger.scenario) else {})
    return Batch(_records_of(ledger), np.ones(intents), intents * ledger.scenario.workload.interval, seen, ledger.steps)


def has_rare_history(histories: Ints) -> NDArray[np.bool_]:
    """Mark the intents that are neither uneventful nor well known. Any that the sample missed would be like them."""
    _, kinds, counts = np.unique(histories, return_inverse=True, return_counts=True)
    is_new: NDArray[np.bool_] = (histories == UNIQUE) | ((histories != UNEVENTFUL) & (counts[kinds] < _WELL_KNOWN))
    return is_new


def _records_of(ledger: Ledger) -> Columns:
    return RunRecords(ledger).to_columns()


def _histories(design: Scenario, records: Columns, decisions: ProposedDecisions, is_near: NDArray[np.bool_]) -> Ints:
    """An intent is uneventful if it met no fault, restart or extreme work, did each step once, and ended well."""
    paths, restarts = np.array(decisions.fault_paths, dtype=np.int64), restarts_of(design)
    if longest_burst(design):  # No proposal makes bursts common, so they could hit any intent.
        return np.full(len(paths), UNIQUE)
    if not (decisions.log.durations or decisions.has_jitter or restarts):
        return paths
    events = [paths, decisions.log.had_extreme_work(EXTREME_WORK), is_near & bool(restarts)]
    events += [measure.read(records) for measure in bad_measures_of(design)]
    events += [records[prefix_of(hop) + name] != 1 for hop in design.hops for name in ("requests", "executions")]
    return np.where(np.any(events, axis=0), UNIQUE, UNEVENTFUL)
