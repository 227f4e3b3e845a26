"""Duplicates against the drop rate and against the window, for each strategy, worked out a point at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from simlib.analysis.counts import counts_of
from simlib.analysis.samples import first_intents, rivals
from simlib.model.run import run
from simlib.scenario.schema import Scenario

SIZES = (200, 1000)  # intents a point: a rough pass, then the real one
LOSSES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
WINDOWS = (1.0, 3.0, 10.0, 20.0, 60.0, 600.0, 3600.0, 86_400.0)


@dataclass(frozen=True)
class Point:
    curve: str  # "loss" or "window"
    value: float
    strategy: str
    duplicated: float  # the share of intents
    is_current: bool  # the scenario itself has this value


@dataclass(frozen=True)
class Curves:
    intents: int
    points: tuple[Point, ...]


def trace_curves(scenario: Scenario) -> Iterator[float | Curves]:
    """Yields the share of a pass that is done after each run, and the curves after each pass."""
    network, window = scenario.network, scenario.dedup.window
    losses = {*LOSSES, network.reply_loss} if network.reply_loss == network.request_loss else LOSSES
    windows = {*WINDOWS, window} if WINDOWS[0] < window < WINDOWS[-1] else WINDOWS
    plan = [("loss", loss, {"network.request_loss": loss, "network.reply_loss": loss}) for loss in sorted(losses)]
    plan += [("window", window, {"dedup.window": window}) for window in sorted(windows)]
    for size in sorted({min(size, scenario.workload.intents) for size in SIZES}):
        sample, points = first_intents(scenario, size), []
        for place, (curve, value, changes) in enumerate(plan):
            varied = sample.vary(changes)
            for strategy, variant in rivals(varied).items():
                points.append(Point(curve, value, strategy, _duplicated(variant), varied == sample))
                yield place / len(plan)
        yield Curves(size, tuple(points))


@lru_cache(maxsize=512)
def _duplicated(scenario: Scenario) -> float:
    return float(counts_of(run(scenario))["outcomes"]["duplicated"] / scenario.workload.intents)
