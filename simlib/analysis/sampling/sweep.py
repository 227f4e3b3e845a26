"""Sample a design at every point of a grid of one or two axes, with 95% intervals."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from simlib.analysis.parallel import map_lazily
from simlib.analysis.progress import Job, Progress
from simlib.analysis.sampling import caveats
from simlib.analysis.sampling.axes import Axis
from simlib.analysis.sampling.intervals import Estimate, estimate_of
from simlib.analysis.sampling.plan import PILOT, Scheme, one_offs, plan_for
from simlib.analysis.sampling.sampler import sample
from simlib.errors import LabError, ScenarioError
from simlib.scenario.measures import measures_of
from simlib.scenario.schema import Scenario, interactions, is_random
from simlib.words import plural

MOST_POINTS = 2500
_POINTS_AT_FULL_EFFORT = 4


@dataclass(frozen=True)
class GridPoint:
    values: tuple[Any, ...]  # One for each axis.
    location: str  # The same, in words.
    design: Scenario
    intents: int = 0
    figures: dict[str, Estimate] | None = None  # By measure, for one intent.
    unknown: str | None = "The sweep was stopped before it reached this point."  # Why there are no figures.
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Swept:
    scenario: Scenario
    axes: tuple[Axis, ...]
    points: tuple[GridPoint, ...]  # The last axis changes fastest.
    notes: tuple[str, ...]
    per_day: int | None  # The traffic, where counts can be given for a day.

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(measures_of(self.scenario))


def sweeping(scenario: Scenario, axes: tuple[Axis, ...], intents: int | None, executor: Executor | None) -> Job[Swept]:
    """Sample each point as `compare` samples a design. With many points, each one's default cap is lower."""
    _check(axes)
    grid = [_grid_point(scenario, axes, values) for values in product(*(axis.values for axis in axes))]
    per_day = None if any(one_offs(point.design) for point in grid) else scenario.workload.per_day
    done: list[GridPoint] = []

    def swept() -> Swept:
        points = (*done, *grid[len(done) :])
        # A warning is given once, though its figures differ from point to point.
        warnings = {warning[:25]: warning for point in reversed(done) for warning in point.warnings}
        notes = [_how_sampled(done, [point.design for point in grid])]
        if unknown := [point for point in points if point.unknown]:
            notes.append(f"Rates are unknown at {share_of(unknown, points)}. {unknown[0].unknown}")
        return Swept(scenario, axes, points, (*notes, *warnings.values()), per_day)

    sample_point = partial(_sampled, intents, min(_POINTS_AT_FULL_EFFORT / len(grid), 1))
    with closing(map_lazily(sample_point, grid, executor)) as results:
        for point in results:
            done.append(point)
            yield Progress(len(done) / len(grid), "Sweeping", swept)
    return swept()


def share_of(some: Sequence[GridPoint], points: Sequence[GridPoint]) -> str:
    return f"{len(some)} of {len(points)} points, such as {some[0].location}"


def _check(axes: Sequence[Axis]) -> None:
    if not 1 <= len(axes) <= 2:
        raise LabError(f"a sweep varies one or two settings, not {len(axes)}")
    names = [setting.name for axis in axes for setting in axis.settings]
    if twice := [name for name in names if names.count(name) > 1]:
        raise LabError(f"{twice[0]} is varied twice")
    if (points := math.prod(len(axis.values) for axis in axes)) > MOST_POINTS:
        raise LabError(f"{points:,} points exceed the limit of {MOST_POINTS:,}")


def _grid_point(scenario: Scenario, axes: Sequence[Axis], values: tuple[Any, ...]) -> GridPoint:
    chosen = list(zip(axes, values, strict=True))
    location = ", ".join(f"{axis.name} = {axis.text(value)}" for axis, value in chosen)
    try:
        design = scenario.vary({setting.name: value for axis, value in chosen for setting in axis.settings})
        plan_for(design, PILOT)  # A design that cannot be sampled is refused before any work.
    except LabError as error:
        raise ScenarioError(str(error), source=f"at {location}") from None
    return GridPoint(values, location, design)


def _sampled(intents: int | None, effort: float, point: GridPoint) -> GridPoint:
    drawn = sample(point.design, intents, effort)
    unknown, warnings = caveats.why_unknown(drawn), tuple(caveats.warnings_for(drawn))
    figures = None if unknown else {name: estimate_of(drawn, name) for name in measures_of(point.design)}
    return replace(point, intents=drawn.intents, figures=figures, unknown=unknown, warnings=warnings)


def _how_sampled(points: Sequence[GridPoint], designs: Sequence[Scenario]) -> str:
    fewest, most = min(point.intents for point in points), max(point.intents for point in points)
    how = f"Each point has {f'{fewest:,} to ' if most > fewest else ''}{plural(most, 'intent')}."
    if not any(is_random(design) or (interactions(design) and not one_offs(design)) for design in designs):
        return f"{how} Nothing is random, so the figures are exact."
    if any(plan_for(design, PILOT).scheme is Scheme.THINNED for design in designs):
        how += " Rare faults are estimated with importance sampling."
    if any(map(interactions, designs)):
        return f"{how} The intents are correlated, and the 95% intervals allow for that."
    return f"{how} The intervals are 95% confidence intervals."
