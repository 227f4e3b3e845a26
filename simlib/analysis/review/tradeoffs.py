"""Find what is clearly worse in one design than in another: outcomes, costs, the longest waits, and healthy work."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from simlib.analysis.records import Floats
from simlib.analysis.review.requirements import bad_measures
from simlib.analysis.sampling.caveats import why_unknown
from simlib.analysis.sampling.intervals import Estimate, difference, estimate_of
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.worst_case import one_calm_intent, worst_case_run, worst_case_trace
from simlib.model import TooManySteps
from simlib.model.engine.states import BELIEFS, ClientState
from simlib.model.engine.trace import EventKind, Note
from simlib.scenario.hops import prefix_of
from simlib.scenario.measures import Measure, find_measure, measures_of
from simlib.scenario.schema import Scenario
from simlib.scenario.spread import Spread
from simlib.scenario.units import LONGEST_DURATION

LONG_WAITS, STOPPED, GIVEN_UP = "long_waits", "healthy_work_stopped", "healthy_work_given_up"
_LEAST_RISE = 1.02  # of a cost
# A wait is long if it is that much longer than that share of those before, and than that share of those after.
_MUCH_LONGER, _LONG, _USUAL = 1.25, 0.999, 0.9
_WORST_OF_THEM = 0.9
_RAREST, _MOST_STEPS = 1e-6, 200_000


@dataclass(frozen=True)
class Regression:
    """Counts are in `unit`, and costs are for one intent."""

    name: str  # a measure, or LONG_WAITS, STOPPED or GIVEN_UP
    before: float
    after: float
    unit: str = ""
    change: Estimate | None = None  # None where nothing was sampled
    beyond: float | None = None  # seconds: the waits or the work that are meant are longer than this
    longest: float | None = None  # seconds: what the worst of the long waits take, or more
    at_longest: float | None = None  # how many those are
    hop: str = ""  # whose work


def regressions(before: Sample, after: Sample) -> list[Regression]:
    return [*_measures(before, after), *_long_waits(before, after), *_healthy_work(before.scenario, after)]


def new_bad_outcomes(before: Sample, after: Sample, said: Collection[Regression]) -> list[Regression]:
    """Find those seen only after, too rarely to be clearly more. They fail no gate, but a reader should know."""
    unit, per = after.unit
    names = (name for name in bad_measures(after.scenario) if name not in {regression.name for regression in said})
    return [
        Regression(name, 0.0, after.mean(name) * per, unit)
        for name in names
        if not before.mean(name) and after.mean(name) > _RAREST and not why_unknown(after)
    ]


def _measures(before: Sample, after: Sample) -> list[Regression]:
    shared = set(measures_of(before.scenario))
    bad = () if why_unknown(before) or why_unknown(after) else bad_measures(after.scenario)
    found = []
    for name in (
        name
        for name in (*bad, *(each.name for each in measures_of(after.scenario).values() if each.is_cost))
        if name in shared
    ):
        unit, per = ("", 1) if find_measure(name).is_cost else after.unit
        was, now, change = estimate_of(before, name), estimate_of(after, name), difference(before, after, name)
        if change.low > 0 and (unit or now.value > was.value * _LEAST_RISE):
            found.append(Regression(name, was.value * per, now.value * per, unit, change.times(per)))
    return found


def _long_waits(before: Sample, after: Sample) -> list[Regression]:
    """Count the waits that are too few to move a p99."""
    usual = max(_wait_at(before, _LONG, before.weights), _wait_at(after, _USUAL, after.weights))
    beyond = float(f"{_MUCH_LONGER * usual:.2g}")
    long_waits = Measure(LONG_WAITS, "long waits", lambda records: records["time_to_belief"] > beyond)
    change, (unit, per) = difference(before, after, long_waits), after.unit
    if change.low <= 0:
        return []
    waits, late = after.records["time_to_belief"], after.values(long_waits) * after.weights
    longest = _round_down(_wait_at(after, _WORST_OF_THEM, late))
    before_count, count = before.mean(long_waits) * per, after.mean(long_waits) * per
    at_longest = count * float(late[waits >= longest].sum() / late.sum())
    return [Regression(LONG_WAITS, before_count, count, unit, change.times(per), beyond, longest, at_longest)]


def _round_down(seconds: float) -> float:
    step = 60 if seconds >= 300 else 10 ** (math.floor(math.log10(seconds)) - 1)
    return float(round(seconds // step * step, 6))


def _wait_at(sample: Sample, share: float, weights: Floats) -> float:
    waits = sample.records["time_to_belief"]
    order = np.argsort(waits)
    below = np.cumsum(weights[order])
    return float(waits[order][np.searchsorted(below, share * below[-1])])


def _healthy_work(before: Scenario, after: Sample) -> list[Regression]:
    """A cap fails too few tasks for a sample to show, so find the duration from which it does."""
    design, (unit, per), found = after.scenario, after.unit, []
    for hop, settings in design.hops.items():
        work = settings.server.work
        if isinstance(work, Spread) and hop in before.hops:
            for name in (STOPPED, GIVEN_UP):
                if (now := _shortest_that(name, design, hop, work)) is None:
                    continue
                was = _shortest_that(name, before, hop, work)
                old, new = (0.0 if length is None else work.share_above(length) * per for length in (was, now))
                if new > old * _LEAST_RISE:
                    found.append(Regression(name, old, new, unit, beyond=now, hop=hop))
                    break
    return found


def _has_ending(ending: str, design: Scenario, hop: str, work: float) -> bool:
    """Say whether a task of this duration at one agent ends in this way, when nothing else is unusual."""
    calm = one_calm_intent(design).vary({f"{prefix_of(hop)}server.work": round(work, 6)})
    if ending == GIVEN_UP:  # This needs no trace, which would take most of the time.
        return BELIEFS[worst_case_run(calm, {}, _MOST_STEPS).belief[1]] is not ClientState.SUCCEEDED
    records = worst_case_trace(calm, {}, _MOST_STEPS).records
    return any(isinstance(record, Note) and record.kind is EventKind.KILLED for record in records)


@lru_cache(maxsize=64)  # Each alternative is set beside the same design.
def _shortest_that(ending: str, design: Scenario, hop: str, work: Spread) -> float | None:
    """Find the task duration at one agent from which an intent has this ending."""
    short, long = (min(work.exceeded_by(share), LONGEST_DURATION) for share in (1 - _RAREST, _RAREST))
    try:
        if not _has_ending(ending, design, hop, long):
            return None
        while long > 1.005 * short:
            middle = math.sqrt(short * long)
            short, long = (short, middle) if _has_ending(ending, design, hop, middle) else (middle, long)
    except TooManySteps:
        return None
    return long
