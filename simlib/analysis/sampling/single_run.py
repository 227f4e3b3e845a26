"""Compute 95% intervals for the share of intents that end in each outcome of one plain run."""

from dataclasses import dataclass

from simlib.analysis.progress import drain
from simlib.analysis.records import OUTCOMES
from simlib.analysis.sampling.batch import BatchSpec, batch_of, run_batch
from simlib.analysis.sampling.intervals import estimate_of_first_run
from simlib.analysis.sampling.plan import Plan, Scheme
from simlib.analysis.sampling.sample import Sample
from simlib.model import Ledger
from simlib.scenario.schema import is_random

_RUNS, _MOST_INTENTS_TO_RERUN = 10, 20_000


@dataclass(frozen=True)
class Intervals:
    bounds: dict[str, tuple[float, float]]  # By outcome. It is empty where no interval would be right.
    method: str


def outcome_intervals(ledger: Ledger) -> Intervals:
    scenario, intents = ledger.scenario, ledger.scenario.workload.intents
    if not is_random(scenario):
        return Intervals({}, "Nothing here is random, so the counts are exact.")
    if scenario.faults:
        return Intervals({}, "There are no intervals, because intents with scripted faults are not a random sample.")
    plan, batches = Plan(Scheme.EPISODE, intents), [batch_of(ledger)]
    method = "The intents are independent, so the intervals come from this one run."
    if scenario.shares_fate:
        if intents > _MOST_INTENTS_TO_RERUN:
            return Intervals({}, "The intents are correlated, so intervals would take many runs. Use compare.")
        batches += [drain(run_batch(BatchSpec(scenario, plan, number, intents))) for number in range(1, _RUNS)]
        method = f"The intents are correlated, so the intervals come from the variation between {_RUNS} runs."
    sample = Sample(scenario, plan, batches=tuple(batches))
    estimates = {outcome: estimate_of_first_run(sample, outcome) for outcome in OUTCOMES}
    return Intervals({outcome: (each.low, each.high) for outcome, each in estimates.items()}, method)
