"""One outcome's rate, by importance sampling where that is right and by plain sampling where it is not."""

from dataclasses import replace

from simlib.analysis.counts import counts_of
from simlib.analysis.rare import Estimate, estimate_rate
from simlib.model.run import run
from simlib.scenario.schema import Scenario, is_random


def estimate_outcome(scenario: Scenario, outcome: str) -> tuple[Estimate, bool]:
    """The estimate, and whether it holds for the long run."""
    if scenario.faults:
        found, holds = estimate_outcome(scenario.vary(faults=()), outcome)
        return replace(found, note=f"{found.note} Scripted faults have no rate, and were left out."), holds
    if scenario.vary({"workload.intents": 2}).shares_fate:
        return _sampled_plainly(scenario, outcome)
    if is_random(scenario):
        return estimate_rate(scenario, outcome), True
    rate = float(counts_of(run(scenario.vary({"workload.intents": 1})))["outcomes"][outcome])
    return Estimate(rate, rate, rate, 1, False, "Nothing here is left to chance, so the rate is exact."), True


def _sampled_plainly(scenario: Scenario, outcome: str) -> tuple[Estimate, bool]:
    # These load scipy, which the weighted way does without.
    from simlib.analysis.bounds import figure
    from simlib.analysis.caveats import how_sampled, warnings_for, why_unknown
    from simlib.analysis.sampling import sample

    drawn = sample(scenario)
    found, doubt = figure(drawn, outcome), why_unknown(drawn)
    why = "Intents share their fate, so weights for single intents would be wrong; it was sampled plainly:"
    note = " ".join([why, how_sampled(drawn), *warnings_for(drawn), *([doubt] if doubt else [])])
    return Estimate(found.value, found.low, found.high, drawn.weights.size, False, note), doubt is None
