"""Count duplicates against the drop rate and against the window, for each strategy, one run at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from simlib.analysis.metrics.variants import first_intents, intents_within, swapped, under_each_strategy
from simlib.analysis.metrics.window_cache import count_duplicated
from simlib.model import SECOND, TooManySteps
from simlib.scenario.hops import FIRST_HOP, prefix_of
from simlib.scenario.schema import Scenario

# A rough pass comes before the real one. Each has its intents per point, and the steps beyond which it takes fewer.
SIZES = {200: 4_000, 1000: 50_000}
# The rates to try depend on the present rate, because 0.4% would be lost on an axis that runs to 60%.
LOSSES = {
    0.01: (0, 0.005, 0.01, 0.015, 0.02, 0.025, 0.03),
    0.04: (0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12),
    0.6: (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6),
    1.0: (0, 0.2, 0.4, 0.6, 0.8, 1),
}
WINDOWS = (1.0, 3.0, 10.0, 30.0, 60.0, 600.0, 86_400.0)
MOST_PROBES = 30  # A line gets up to this many further windows, to find where it falls.
_MOST_STEPS = 2_000_000  # This limits one run, during which the lab answers nothing.


@dataclass(frozen=True)
class CurvePoint:
    value: float
    duplicated: int
    changes: dict[str, float]  # the settings that lead from the scenario to this point


@dataclass(frozen=True)
class Curve:
    present: float  # the scenario's own value, which every line has a point for
    lines: dict[str, list[CurvePoint]]  # by strategy


@dataclass(frozen=True)
class Curves:
    intents: int
    loss: Curve  # its values are the higher of the two rates; the other keeps its proportion
    window: Curve
    is_rough: bool  # a pass with more intents follows
    too_slow: list[dict[str, float]] = field(default_factory=list)  # the points that were left out


def trace_curves(scenario: Scenario, hop: str = FIRST_HOP) -> Iterator[float | Curves]:
    """Yield the share of all the work that is done after each run, and the curves after each pass."""
    affordable = {size: intents_within(scenario, _MOST_STEPS) * steps // _MOST_STEPS for size, steps in SIZES.items()}
    sizes = sorted({min(size, max(most, 1), scenario.workload.intents) for size, most in affordable.items()})
    strategies, window = under_each_strategy(scenario, hop), scenario.hops[hop].dedup.window
    window_setting, (rate, losses) = f"{prefix_of(hop)}dedup.window", _losses(scenario, hop)
    windows, present = {*WINDOWS, window}, losses[rate] | {window_setting: window}
    runs_a_line = len(losses) + len(windows) + MOST_PROBES
    done, whole = 0, sum(sizes) * len(strategies) * runs_a_line
    steps: set[float] = set()  # Where one line has a step, the others are likely to have one too.

    for size in sizes:
        sample = first_intents(scenario, size)
        curves = Curves(size, Curve(rate, {}), Curve(window, {}), is_rough=size < sizes[-1])
        for strategy, design in under_each_strategy(sample, hop).items():
            by_loss, by_window = (curve.lines.setdefault(strategy, []) for curve in (curves.loss, curves.window))
            plan = [(by_loss, *loss) for loss in losses.items()]
            plan += [(by_window, seconds, {window_setting: seconds}) for seconds in windows]
            probed: set[float] = set()
            for runs in range(runs_a_line):
                if not plan and (seconds := _next_window(by_window, steps)) and seconds not in probed:
                    probed.add(seconds)
                    plan.append((by_window, seconds, {window_setting: seconds}))
                if not plan:
                    break
                line, value, changes = plan.pop()
                try:
                    line.append(CurvePoint(value, _duplicated(design, hop, *(present | changes).values()), changes))
                except TooManySteps:
                    if present | changes == present:
                        raise
                    curves.too_slow.append(changes)
                line.sort(key=lambda point: point.value)
                yield (done + size * runs) / whole
            steps.update(before.value for before, _ in steps_of(by_window))
            done += size * runs_a_line
        yield curves


def _duplicated(design: Scenario, hop: str, request_loss: float, reply_loss: float, window: float) -> int:
    design = swapped(design, hop, network={"request_loss": request_loss, "reply_loss": reply_loss})
    return count_duplicated(design, hop, window, _MOST_STEPS)


def steps_of(line: list[CurvePoint]) -> list[tuple[CurvePoint, CurvePoint]]:
    """Return the pairs of points between which one more tick of the clock on the window changes the count."""
    return [(a, b) for a, b in pairwise(line) if b.value == _just_past(a.value) and a.duplicated != b.duplicated]


def is_probe(point: CurvePoint) -> bool:
    """Say whether its window is only there to pin a step down, and too odd for anybody to want."""
    return point.value == _just_past(round(point.value, 3))


def _losses(scenario: Scenario, hop: str) -> tuple[float, dict[float, dict[str, float]]]:
    """Return the present rate, and the changes for each rate to try."""
    network = scenario.hops[hop].network
    rates = {f"{prefix_of(hop)}network.{name}": getattr(network, name) for name in ("request_loss", "reply_loss")}
    present = max(rates.values())
    tried = next(values for highest, values in LOSSES.items() if (present or 0.1) <= highest)
    shares = {name: rate / present if present else 1 for name, rate in rates.items()}
    changes = {value: {name: float(f"{value * share:.3g}") for name, share in shares.items()} for value in tried}
    return present, changes | {present: rates}


def _next_window(line: list[CurvePoint], steps: set[float]) -> float | None:
    """Choose a window inside the gap that leaves the largest area under the line unknown."""
    gaps = (
        (abs(a.duplicated - b.duplicated) * math.log(b.value / (a.value or b.value / 2)), inside)
        for a, b in pairwise(line)
        if a.duplicated != b.duplicated and (inside := _between(a.value, b.value, steps))
    )
    return max(gaps, default=(0, None))[1]


def _between(low: float, high: float, steps: set[float]) -> float | None:
    """Try round values first: timeouts and backoffs are round, so steps mostly are."""
    middle = math.sqrt(low * high)
    known = [value for step in sorted(steps) for value in (step, _just_past(step))]
    past = _just_past(round(low, 3))
    tries = (*known, round(middle, 0), math.floor(low) + 1.0, past, round(middle, 1), round(low + 0.1, 1))
    return next((value for value in tries if low < value < high), None)


def _just_past(seconds: float) -> float:
    return (round(seconds * SECOND) + 1) / SECOND
