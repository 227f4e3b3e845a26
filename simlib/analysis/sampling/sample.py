"""A sample is a weighted table of records, with a row for each intent. Every figure is a measure read from it."""

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simlib.analysis.progress import drain
from simlib.analysis.records import Columns, Floats, Ints
from simlib.analysis.sampling.batch import NO_FAULTS, UNEVENTFUL, Batch, BatchSpec, has_rare_history, set_up
from simlib.analysis.sampling.plan import PILOT, Plan, Scheme, longest_burst
from simlib.analysis.sampling.restarts import restarts_of
from simlib.analysis.sampling.traffic import RestartCounts
from simlib.model.engine.causes import CrashCause
from simlib.model.engine.trace import Trace
from simlib.scenario.measures import Measure, find_measure
from simlib.scenario.schema import Scenario, interactions, is_random, settings_with
from simlib.scenario.traits import Trait


@dataclass(frozen=True, eq=False)
class Sample:
    scenario: Scenario
    plan: Plan
    size: int = 0  # The size that was asked for. Runs of the full traffic come only near it.
    specs: tuple[BatchSpec, ...] = ()
    batches: tuple[Batch, ...] = ()

    @cached_property
    def records(self) -> Columns:
        names = set.intersection(*(set(batch.records) for batch in self.batches))
        return {name: np.concatenate([batch.records[name] for batch in self.batches]) for name in names}

    @cached_property
    def is_correlated(self) -> bool:
        return bool(interactions(self.scenario))

    @cached_property
    def is_exact(self) -> bool:
        """Say whether nothing is random. Correlated intents get random starting times, unless the file gives them."""
        return not is_random(self.scenario) and (self.plan.scheme is Scheme.EPISODE or not self.is_correlated)

    @property
    def weights(self) -> Floats:
        """Return the share of all traffic that each intent stands for."""
        return self._weighting[0]

    def residuals(self, values: Floats) -> Floats:
        """Return each intent's part in the error of a weighted mean."""
        weights, expected, rescaled = self._weighting
        parts = weights * (values - (values * rescaled).sum())
        residuals: Floats = parts - parts.sum() * expected
        return residuals

    @cached_property
    def _weighting(self) -> tuple[Floats, Floats, Floats]:
        """Return the weights, their expected values, and each one's share of the part that is rescaled to a total of 1.

        The pilot was not tuned, so it counts for less as the sample grows. Uneventful intents are few and heavy, and
        rescaling only them keeps their noise out of the rare counts.
        """
        expected, is_thinned = np.ones(self.intents), self.plan.scheme is Scheme.THINNED
        expected[:PILOT] = min(PILOT / self.intents, 1) if is_thinned else 1
        expected /= expected.sum()
        weights = rescaled = np.concatenate([batch.weights for batch in self.batches]) * expected
        if is_thinned:
            is_uneventful = np.isin(self.records["history"], (UNEVENTFUL, NO_FAULTS))
            if is_uneventful.any() and weights[~is_uneventful].sum() < 0.5:
                rescaled = weights * is_uneventful
        fixed, rescaled = weights - rescaled, rescaled / rescaled.sum()
        return fixed + rescaled * (1 - fixed.sum()), expected, rescaled

    @cached_property
    def run_starts(self) -> Ints:
        """Return the index of each run's first intent."""
        return np.cumsum([0, *(len(batch.weights) for batch in self.batches[:-1])])

    @property
    def intents(self) -> int:
        return sum(len(batch.weights) for batch in self.batches)

    @property
    def runs(self) -> int:
        return len(self.batches)

    @cached_property
    def restarts(self) -> RestartCounts:
        counts: RestartCounts = Counter()
        for batch in self.batches:
            counts.update(batch.restarts)
        return counts

    @property
    def unit(self) -> tuple[str, int]:
        """Return the unit that counts are shown in, and how many intents that is."""
        if self.plan.scheme is Scheme.EPISODE:
            return "a run", self.plan.length
        per_day = self.scenario.workload.per_day
        return ("a day", per_day) if per_day else ("per million", 1_000_000)

    @cached_property
    def unseen_share(self) -> float:
        """Return the share of the traffic that one event which the sample missed could have hit."""
        design, scheme, seconds = self.scenario, self.plan.scheme, 2 * longest_burst(self.scenario)
        if scheme is Scheme.THINNED:  # A crash may coincide with another.
            seconds += max((each.lasts for each in restarts_of(design) if each.cause is CrashCause.RANDOM), default=0)
        if scheme is Scheme.CONTENDED or settings_with(design, Trait.CONTESTED):
            seconds += float((self.records["time_to_belief"] * self.weights).sum())
        hit = [min(seconds / batch.span, 1) if batch.span else 1 for batch in self.batches]
        return self._heaviest_unseen() + float((np.add.reduceat(self.weights, self.run_starts) * hit).max())

    def _heaviest_unseen(self) -> float:
        """Return the share of the traffic that one more intent could stand for, had it met something new."""
        if self.plan.scheme is not Scheme.THINNED:
            return float(self.weights.max())
        weights, histories = self.weights[self.weights > 0], self.records["history"][self.weights > 0]
        if (is_new := has_rare_history(histories)).any():
            return float(weights[is_new].max())
        return float(weights.max() if UNEVENTFUL in histories else weights.min())

    def values(self, measure: Measure | str) -> Floats:
        return np.asarray(as_measure(measure).read(self.records), dtype=np.float64)

    def mean(self, measure: Measure | str) -> float:
        return float(f"{(self.values(measure) * self.weights).sum():.12g}")  # Further digits are rounding noise.

    def typical(self, measure: Measure | str, count: int) -> list[int]:
        """Pick intents that each stand for an equal part of a count. A heavy one is picked several times."""
        totals = np.cumsum(self.values(measure) * self.weights)
        return totals.searchsorted((np.arange(count) + 0.5) / count * totals[-1]).tolist() if totals[-1] else []

    def traces(self, indices: Sequence[int], design: Scenario | None = None) -> list[Trace]:
        """Trace these intents by repeating their runs, or see what the same draws and arrivals do to another design."""
        return drain(self.tracing(indices, design))

    def tracing(self, indices: Sequence[int], design: Scenario | None = None) -> Generator[None, None, list[Trace]]:
        wanted, traces = list(map(self.locate, indices)), {}
        for run in {run for run, _ in wanted}:
            setup, numbers = set_up(self.specs[run]), {number for each, number in wanted if each == run}
            if design and design != self.scenario:
                setup = (yield from setup.repeatable(None if self.is_correlated else numbers)).under(design)
            traces[run] = (yield from setup.running(numbers)).traces
        return [traces[run][number] for run, number in wanted]

    def locate(self, index: int) -> tuple[int, int]:
        """Return the index of an intent's run, and its number in that run."""
        run = int(self.run_starts.searchsorted(index, side="right")) - 1
        return run, index - int(self.run_starts[run]) + self.plan.margin + 1


def as_measure(measure: Measure | str) -> Measure:
    return find_measure(measure) if isinstance(measure, str) else measure
