"""95% intervals from a sample, for rates, for costs, and for the difference between two designs.

A rate is a weighted count of rare things, so it gets the gamma interval of Fay and Feuer (1997): its upper end allows
for one more event, of the largest weight, than was seen. Where intents share their fate, the variance is that between
the independent runs whenever that is the larger.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaincinv, stdtrit

from simlib.analysis.intervals import Z_95
from simlib.analysis.plan import Method
from simlib.analysis.sampling import Sample
from simlib.analysis.traffic import Floats

# By cost: its column, and the quantile of it, or None for the mean.
COSTS = {
    "calls_per_intent": ("calls", None),
    "work_wasted_per_intent": ("work_wasted", None),
    "time_to_belief_p50": ("time_to_belief", 0.5),
    "time_to_belief_p99": ("time_to_belief", 0.99),
}
_UNBOUNDED = ("stuck_tasks",)  # an intent can have several


@dataclass(frozen=True)
class Figure:
    """A value with its 95% interval. `seen` is how many simulated intents it rests on."""

    value: float
    low: float
    high: float
    seen: int

    def times(self, scale: float) -> "Figure":
        return Figure(self.value * scale, self.low * scale, self.high * scale, self.seen)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def figure(sample: Sample, name: str) -> Figure:
    """For each intent: one of `sampling.COUNTS`, "bad", "trouble", or one of COSTS."""
    if name in COSTS:
        column, level = COSTS[name]
        if level:
            return _quantile(sample, column, level)[0]
        return _mean((sample.column(column) * sample.weights).sum(axis=1), sample.weights.size, least=0)
    return _rate(sample, sample.column(name), is_share=name not in _UNBOUNDED)


def are_paired(first: Sample, second: Sample) -> bool:
    return first.scenario.seed == second.scenario.seed and np.array_equal(first.weights, second.weights)


def difference(first: Sample, second: Sample, name: str) -> Figure:
    """Second less first. On the same luck it is taken intent by intent, and `seen` is how many fared differently."""
    if not are_paired(first, second):
        return subtract(figure(second, name), figure(first, name))
    if name in COSTS:
        column, level = COSTS[name]
        return _quantile_difference(first, second, column, level) if level else mean_difference(first, second, column)
    change, is_share = second.column(name) - first.column(name), name not in _UNBOUNDED
    more, fewer = _rate(first, np.maximum(change, 0), is_share), _rate(first, np.maximum(-change, 0), is_share)
    # Gains and losses exclude each other within an intent, and can do so within a run.
    runs = np.stack([(np.maximum(sign * change, 0) * first.weights).sum(axis=1) for sign in (1, -1)])
    if first.plan.method is not Method.INDEPENDENT and np.ptp(runs, axis=1).all():
        return subtract(more, fewer, min(float(np.corrcoef(runs)[0, 1]), 0))
    odds = [min(each.value, 0.5) / (1 - min(each.value, 0.5)) for each in (more, fewer)]
    return subtract(more, fewer, -math.sqrt(odds[0] * odds[1]))


def mean_difference(first: Sample, second: Sample, column: str) -> Figure:
    """Second less first, in the mean of any column of two paired samples."""
    change = second.column(column) - first.column(column)
    return _mean((change * first.weights).sum(axis=1), int(np.count_nonzero(change)), least=-math.inf)


def subtract(more: Figure, less: Figure, correlation: float = 0.0) -> Figure:
    """The interval of a difference from those of its terms (the method of Zou and Donner, 2008)."""

    def reach(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0))

    value = more.value - less.value
    down, up = (
        reach(more.value - more.low, less.high - less.value),
        reach(more.high - more.value, less.value - less.low),
    )
    return Figure(value, value - down, value + up, more.seen + less.seen)


def half_width(runs: Floats) -> float:
    """Of Student's interval for the mean of independent runs."""
    return float(stdtrit(len(runs) - 1, 0.975) * runs.std(ddof=1) / math.sqrt(len(runs))) if len(runs) > 1 else 0.0


def _rate(sample: Sample, values: Floats, is_share: bool) -> Figure:
    plan, seen = sample.plan, int(np.count_nonzero(values))
    shares = values * sample.weights
    runs = shares.sum(axis=1)
    mean = float(runs.mean())
    if plan.runs == 1:  # nothing is left to chance
        return Figure(mean, mean, mean, seen)
    if is_share and mean > 0.5 + 1e-9:
        rest = _rate(sample, 1 - values, is_share)
        return Figure(1 - rest.value, 1 - rest.high, 1 - rest.low, seen)

    variance = float((shares**2).sum()) / plan.runs**2 * (1 - mean if is_share else 1)
    step = float(sample.weights.max()) / plan.runs
    if plan.method is not Method.INDEPENDENT:
        between = (half_width(runs) / Z_95) ** 2
        # A scripted fault strikes in every run, so there the intents' own variance would be made up.
        variance = between if sample.scenario.faults else max(variance, between)
        step = max(step + _together(sample), variance / mean if mean else 0)
    low = _gamma(mean, variance, 0.025) if variance > 1e-24 * mean**2 else mean
    high = _gamma(mean + step, variance + step**2, 0.975)
    return Figure(mean, min(low, mean), min(high, 1.0) if is_share else high, seen)


def _together(sample: Sample) -> float:
    """The share of a sample that one stroke of luck, not yet seen, could have hit along with its first victim."""
    plan, seconds = sample.plan, 2 * (sample.scenario.network.burst or 0)
    if plan.method is Method.CONTENDED or (plan.method is Method.EPISODE and sample.scenario.server.workers):
        seconds += sample.mean("time_to_belief")
    return min(seconds / plan.span, 1) / plan.runs if plan.span else 1 / plan.runs


def _gamma(mean: float, variance: float, level: float) -> float:
    return float(gammaincinv(mean**2 / variance, level) * variance / mean)


def _mean(runs: Floats, seen: int, least: float) -> Figure:
    value, half = float(runs.mean()), half_width(runs)
    return Figure(value, max(value - half, least), value + half, seen)


def _quantile(sample: Sample, column: str, level: float) -> tuple[Figure, Floats]:
    """With Woodruff's interval, which maps back that of the share below it; and that share in each run."""
    values, weights = sample.column(column), sample.weights
    order = np.argsort(values, axis=None)
    ranked, below = values.ravel()[order], np.cumsum(weights.ravel()[order]) / weights.sum()

    def at(share: float) -> float:
        return float(ranked[min(int(np.searchsorted(below, share)), len(ranked) - 1)])

    runs = ((values <= at(level)) * weights).sum(axis=1)
    half = Z_95 * math.sqrt(level * (1 - level) * float((weights**2).sum())) / len(runs) if len(runs) > 1 else 0.0
    if sample.plan.method is not Method.INDEPENDENT:
        half = max(half, half_width(runs))
    value, low, high = (round(at(level + step), 4) for step in (0, -half, half))
    return Figure(value, low, high, values.size), runs


def _quantile_difference(first: Sample, second: Sample, column: str, level: float) -> Figure:
    changed = int((first.column(column) != second.column(column)).sum())
    if not changed:
        return Figure(0.0, 0.0, 0.0, 0)
    (before, runs_before), (after, runs_after) = _quantile(first, column, level), _quantile(second, column, level)
    varies = min(np.ptp(runs_before), np.ptp(runs_after)) > 1e-12
    correlation = float(np.corrcoef(runs_before, runs_after)[0, 1]) if varies else 0.0
    return replace(subtract(after, before, correlation), seen=changed)
