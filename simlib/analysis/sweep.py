"""A design at every point of a grid of one or two axes, each with 95% intervals."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from simlib.analysis import bounds, caveats
from simlib.analysis.axes import Axis
from simlib.analysis.parallel import map_lazily, progress_bar
from simlib.analysis.plan import Method, Plan, plan_for
from simlib.analysis.sampling import COUNTS, Run, Sample, run_job, sample_all
from simlib.errors import LabError, ScenarioError
from simlib.scenario.schema import Scenario

MOST_POINTS = 2500
FEWEST_BY_DEFAULT = 2000  # intents at a point
MEASURES = (*COUNTS, "bad", *bounds.COSTS)


@dataclass(frozen=True)
class Point:
    values: tuple[Any, ...]  # one for each axis
    intents: int
    figures: dict[str, bounds.Figure]  # by measure, for each intent; empty if unknown
    unknown: str | None  # why its rates cannot be told


@dataclass(frozen=True)
class Swept:
    scenario: Scenario
    axes: tuple[Axis, ...]
    points: tuple[Point, ...]  # the last axis changes fastest
    notes: tuple[str, ...]


def sweep_over(
    scenario: Scenario, axes: tuple[Axis, ...], intents: int | None, executor: Executor | None, progress: bool
) -> Swept:
    """Each run's luck depends only on the seed and the run's number, so it matters not where or when it is run."""
    _check(axes)
    grid = list(product(*(axis.values for axis in axes)))
    size = intents or max(scenario.workload.intents, FEWEST_BY_DEFAULT)
    planned = [_planned(scenario, axes, values, size) for values in grid]
    jobs = [(design, plan, number) for design, plan in planned for number in range(plan.runs)]
    points: list[Point] = []
    warnings: dict[str, str] = {}
    with progress_bar("sweep", len(jobs), progress) as bar, closing(map_lazily(run_job, jobs, executor)) as runs:

        def next_runs(_: object, wanted: Sequence[object]) -> Iterator[Run]:
            for run in islice(runs, len(wanted)):
                bar.update()
                yield run

        # Point by point, so that only one point's intents are held at a time.
        for values, pair in zip(grid, planned, strict=True):
            (sample,) = sample_all([pair], next_runs)
            points.append(_point(values, sample))
            for warning in caveats.warnings_for(sample):
                warnings.setdefault(warning[:25], warning)  # once, though its figures differ from point to point
        next(runs, None)  # to its end, for closing it sooner would stop the workers that the next sweep can use
    notes = (_how_sampled(points, [plan for _, plan in planned]), *_unknowns(axes, points), *warnings.values())
    return Swept(scenario, axes, tuple(points), notes)


def place_of(axes: Sequence[Axis], values: Sequence[Any]) -> str:
    return ", ".join(f"{axis.name} = {axis.text(value)}" for axis, value in zip(axes, values, strict=True))


def _check(axes: Sequence[Axis]) -> None:
    if not 1 <= len(axes) <= 2:
        raise LabError(f"a sweep varies one or two keys, not {len(axes)}")
    names = [key.name for axis in axes for key in axis.keys]
    if twice := [name for name in names if names.count(name) > 1]:
        raise LabError(f"{twice[0]} is varied twice")
    if (points := math.prod(len(axis.values) for axis in axes)) > MOST_POINTS:
        raise LabError(f"{points:,} points are past the limit of {MOST_POINTS:,}")


def _planned(scenario: Scenario, axes: Sequence[Axis], values: Sequence[Any], intents: int) -> tuple[Scenario, Plan]:
    try:
        design = scenario.vary({key.name: value for axis, value in zip(axes, values, strict=True) for key in axis.keys})
        return design, plan_for(design, intents)
    except LabError as error:
        raise ScenarioError(str(error), source=f"at {place_of(axes, values)}") from None


def _point(values: tuple[Any, ...], sample: Sample) -> Point:
    unknown = caveats.why_unknown(sample)
    figures = {} if unknown else {name: bounds.figure(sample, name) for name in MEASURES}
    return Point(values, sample.weights.size, figures, unknown)


def _how_sampled(points: Sequence[Point], plans: Sequence[Plan]) -> str:
    fewest, most = min(point.intents for point in points), max(point.intents for point in points)
    size = (
        f"{fewest:,}{f' to {most:,}' if most > fewest else ''} intent{'s' * (most > 1)} a point, from the same seeds."
    )
    if all(plan.runs == 1 for plan in plans):
        return f"{size} Nothing is left to chance, so the figures are exact."
    if all(plan.method is Method.INDEPENDENT for plan in plans):
        return f"{size} Intervals are 95%."
    return f"{size} Intervals are 95%, from independent runs, as intents share their fate."


def _unknowns(axes: Sequence[Axis], points: Sequence[Point]) -> list[str]:
    unknown = [point for point in points if point.unknown]
    return [
        f"Unknown at {len(unknown)} of {len(points)} points, such as {place_of(axes, first.values)}. {first.unknown}"
        for first in unknown[:1]
    ]
