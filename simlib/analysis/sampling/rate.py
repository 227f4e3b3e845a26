"""Estimate one outcome's rate from the usual sample if that is precise enough, or else from one tuned for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from simlib.analysis.progress import Job, part
from simlib.analysis.sampling.caveats import how_sampled, warnings_for, why_unknown
from simlib.analysis.sampling.intervals import Estimate, estimate_of
from simlib.analysis.sampling.plan import PILOT, Scheme, plan_for, scripts_of
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.sampling.sampler import sampling
from simlib.scenario.schema import Scenario

_RELATIVE_ERROR, _EFFORT = 0.05, 2
_FEWEST_EFFECTIVE_HITS = 30


@dataclass(frozen=True)
class OutcomeRate:
    outcome: str
    rate: float | None  # It and its bounds are None if the sample does not stand for the long run.
    low: float | None
    high: float | None
    runs: int
    weighted: bool
    note: str


def estimating(scenario: Scenario, outcome: str) -> Job[OutcomeRate]:
    scripts = scripts_of(scenario)
    design = scenario.vary(dict.fromkeys(scripts, ()))

    def is_enough(sample: Sample) -> bool:
        found = _estimate(sample, outcome)
        return found.high - found.low <= 2 * _RELATIVE_ERROR * min(found.value, 1 - found.value)

    def rate(samples: Sequence[Sample]) -> OutcomeRate:
        return _rate(samples[0], outcome, scripts)

    [first] = yield from part(sampling([design]), 0, 0.3, rate)
    if is_enough(first):
        return rate([first])
    focused = plan_for(design, PILOT, focus=outcome)
    start = Sample(design, focused) if focused.focus else first
    return rate((yield from part(sampling([start], enough=is_enough, effort=_EFFORT), 0.3, 1, rate)))


def _estimate(sample: Sample, outcome: str) -> Estimate:
    """Once an outcome is well known, leave causes that no intent met out of its interval. They get a sentence."""
    hits = sample.values(outcome) * sample.weights
    is_well_known = 0 < _FEWEST_EFFECTIVE_HITS * (hits**2).sum() <= hits.sum() ** 2 and hits.sum() < 0.5
    return estimate_of(sample, outcome, allows_for_unseen=not is_well_known)


def _rate(sample: Sample, outcome: str, scripts: Sequence[str]) -> OutcomeRate:
    found, cautious, doubt = _estimate(sample, outcome), estimate_of(sample, outcome), why_unknown(sample)
    notes = [f"The sample has {how_sampled(sample)}"]
    if found.low == found.high:
        notes = ["Nothing here is random, so the rate is exact."]
    elif not found.seen:
        notes.insert(0, "The outcome was never seen, so only a bound is known.")
    elif cautious.high > 1.25 * found.high:
        notes.append(f"A cause that did not occur in the sample could raise the rate to {cautious.high:.2g}.")
    if sample.plan.margin:
        notes.append("Importance sampling cannot be used, because intents compete for resources.")
    if scripts:
        notes.append(f"Scripted {' and '.join(scripts)} have no rate, and were left out.")
    note = " ".join(filter(None, [*notes, *warnings_for(sample), doubt]))
    is_weighted = sample.plan.scheme is Scheme.THINNED and found.low < found.high
    rate, low, high = (None, None, None) if doubt else (found.value, found.low, found.high)
    return OutcomeRate(outcome, rate, low, high, sample.intents, is_weighted, note)
