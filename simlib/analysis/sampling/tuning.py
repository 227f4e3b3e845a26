"""Divide a sample's intents among proposals and zones. Any shares give right figures, and good ones precise figures.

The tuner minimises the CPU time that the sample will take to be precise enough. It reads from the intents so far what
each would have weighed under other shares, and moves shares step by step to where they reduce that time most.
Where the best mixture would be no quicker than plain sampling, it chooses plain sampling.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from simlib.analysis.records import Floats
from simlib.analysis.sampling.batch import EXTREME_WORK, has_rare_history
from simlib.analysis.sampling.draws import DrawLog
from simlib.analysis.sampling.intervals import Z_95, tolerance
from simlib.analysis.sampling.proposals import Mixture, Proposal, Skew, density, pilot_mixture
from simlib.analysis.sampling.sample import Sample
from simlib.scenario.measures import bad_measures_of
from simlib.scenario.spread import Spread

_STEPS, _STEP_SIZE = 80, 0.2
_DEFENSIVE = 0.1  # This part of the pilot's mixture stays, for whatever the intents so far have missed.
_LEAST_PLAIN, _MOST_PLAIN = 0.04, 0.7
# An outcome is rare below the first figure. The others weigh the rare ones, or the focus, against all other goals.
_RARE, _WEIGHT_OF_RARE, _WEIGHT_OF_FOCUS = 0.005, 0.12, 10
_OVERHEAD = 1.2  # Logging draws takes time, which plain sampling saves.
_UNSEEN_EVENTS = 3.69  # This is the top of the 95% interval of a count of 0.
_INTENTS_FOR_COSTS = 400  # A plain sample of this size tells the costs well enough.
_SHARPNESS = 8  # A norm with this exponent stands in for the largest weight.
# One of these cutoffs will just hold all the work that outlasts a timeout. The sample shows only roughly where that
# is, and an intent just past the cutoff would weigh far too much, so each is widened once it is chosen.
_CUTOFFS, _WIDENING = 0.7 * 0.83 ** np.arange(32), 1.15
# The intents so far have too few extreme durations to show how much those weigh, so each end keeps a fixed share.
_EXTREMES = {"slowest": Skew(1, EXTREME_WORK), "fastest": Skew(1, EXTREME_WORK, is_fast=True)}
_SHARE_OF_AN_EXTREME = 3 * EXTREME_WORK


def tuned_mixture(sample: Sample) -> Generator[None, None, Mixture]:
    """Pause after each step of the tuning."""
    design, weights, draws = sample.scenario, sample.weights, DrawLog()
    for batch in sample.batches:
        assert batch.draws
        draws.extend(batch.draws)
    pilot, rare = pilot_mixture(design), _rare_outcomes(sample)
    is_focused = sample.plan.focus in rare
    proposals = [*pilot.proposals, *(draws.fit(name, weights * values) for name, values in rare.items())]
    if is_focused:  # A fit to a few intents may stop short of where the trouble begins, so a wider one keeps a share.
        wider = {site: Skew(skew.share, min(30 * skew.edge, 1), 2) for site, skew in proposals[-1].fitted_skews.items()}
        proposals.insert(len(pilot.proposals), replace(proposals[-1], name="wider", fitted_skews=wider))
    proposals.append(_for_eventful_intents(sample, draws))
    for hop, settings in design.hops.items():
        if isinstance(settings.server.work, Spread):
            proposals += [Proposal(f"{hop} {edge}", work=Skew(1, edge), hop=hop) for edge in _CUTOFFS.tolist()]
            proposals += [Proposal(f"{hop} {name}", work=skew, hop=hop) for name, skew in _EXTREMES.items()]
    model = _SizeModel(sample, draws.likelihood_ratios(proposals), list(rare.values()))

    kept = np.zeros((len(proposals), pilot.shares.shape[1]))
    kept[: len(pilot.proposals)] = _DEFENSIVE * pilot.shares
    kept[[each.work in _EXTREMES.values() for each in proposals], -1] = _SHARE_OF_AN_EXTREME
    if is_focused:
        kept[len(pilot.proposals)] = 2 * _DEFENSIVE * pilot.shares.sum(axis=0)
    # Where much of the traffic is eventful, the intents so far miss some of it, and only plain sampling covers that.
    kept[0, -1] += _LEAST_PLAIN + (0 if is_focused else min(8 * weights[model.is_eventful].sum() ** 2, _MOST_PLAIN))
    free = np.full(kept.shape, (1 - kept.sum()) / kept.size)
    for _ in range(_STEPS):
        gains = model.gains(kept + free, _WEIGHT_OF_FOCUS if is_focused else _WEIGHT_OF_RARE)
        free *= (gains / gains.max() + 1e-6) ** _STEP_SIZE
        free *= (1 - kept.sum()) / free.sum()
        yield
    shares, plain = kept + free * (free > 0.002), np.zeros(kept.shape)
    shares, plain[0, -1] = shares / shares.sum(), 1
    # Plain runs log no draws, so their histories all count as rare. Where none is, that would widen the bounds.
    if not sample.plan.focus and model.is_eventful.any() and model.cpu_time(plain) < _OVERHEAD * model.cpu_time(shares):
        shares = plain
    used = np.flatnonzero(shares.any(axis=1))
    return Mixture([_widened(proposals[index]) for index in used], shares[used])


def _for_eventful_intents(sample: Sample, draws: DrawLog) -> Proposal:
    """The heaviest eventful intent sets the bound on an unseen outcome, and often its event is a common one.

    No fixed proposal singles out such a draw, as of an approval. Only first faults are fitted, since a fit to the few
    later ones would make other combinations heavy.
    """
    chances = draws.fit("", sample.weights * has_rare_history(sample.records["history"])).fitted_faults
    return Proposal("eventful", fitted_faults={site: chance for site, chance in chances.items() if not site[2]})


def _rare_outcomes(sample: Sample) -> dict[str, Floats]:
    """Find the outcomes that get a proposal of their own. For a focus that is common, that is its opposite."""
    if focus := sample.plan.focus:
        values = sample.values(focus) if sample.mean(focus) < 0.5 else 1 - sample.values(focus)
        if values.any():
            return {focus: values}
    bad = bad_measures_of(sample.scenario)
    return {measure.name: sample.values(measure) for measure in bad if 0 < sample.mean(measure) < _RARE}


class _SizeModel:
    """It predicts the sample size that a mixture needs: the sum of those that each outcome and the bound model."""

    def __init__(self, sample: Sample, ratios: Floats, rare: list[Floats]) -> None:
        design, weights, costs = sample.scenario, sample.weights, sample.records["cost"]
        self._ratios, self._zone_ratios = ratios, sample.records["zone_ratios"].T
        self._rare, self._size_for_bound = [weights * each for each in rare], _UNSEEN_EVENTS / tolerance(design, 0)
        self.is_eventful = has_rare_history(sample.records["history"])
        self._variances = _INTENTS_FOR_COSTS * weights
        for measure in bad_measures_of(design):
            if rate := sample.mean(measure):
                errors = sample.values(measure) - (rate > 0.5)
                self._variances += weights * (errors * Z_95 / tolerance(design, rate)) ** 2
        # A proposal under which no intent so far is likely counts as the most costly.
        likely = ratios * weights
        self._costs = ((likely * costs).sum(axis=1) + 1e-9 * costs.max()) / (likely.sum(axis=1) + 1e-9)

    def cpu_time(self, shares: Floats) -> float:
        return float(self._parts(shares)[0].sum() * (shares.sum(axis=1) * self._costs).sum())

    def gains(self, shares: Floats, weight_of_rare: float) -> Floats:
        """Say how quickly the size falls with the CPU time that is spent on each share."""
        parts, weights = self._parts(shares)
        budget = weight_of_rare * parts.sum()
        for hits in self._rare:
            parts += budget / len(self._rare) * hits * weights / (hits * weights).sum()
        gains: Floats = np.einsum("pi,zi->pz", self._ratios, self._zone_ratios * parts * weights) / self._costs[:, None]
        return gains

    def _parts(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return each intent's part of the size, and the weight that it would have."""
        weights = 1 / density(shares, self._ratios, self._zone_ratios)
        parts = self._variances * weights
        if largest := weights[self.is_eventful].max(initial=0):
            heavy = (weights * self.is_eventful / largest) ** _SHARPNESS
            parts += self._size_for_bound * largest * heavy / heavy.sum()
        return parts, weights


def _widened(proposal: Proposal) -> Proposal:
    if proposal.hop is None:
        return proposal
    return replace(proposal, work=proposal.work._replace(edge=proposal.work.edge * _WIDENING))
