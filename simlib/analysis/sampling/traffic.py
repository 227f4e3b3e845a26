"""Lay out the traffic of one run: when each intent begins, and how likely that time was to be chosen."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from simlib.analysis.interaction import contested_resource
from simlib.analysis.records import Floats, Ints
from simlib.analysis.sampling.plan import (
    ZONES_OF_STRETCHES,
    deploy_period,
    longest_burst,
    longest_span,
    reach_of,
    slow_work,
    trial_run,
)
from simlib.analysis.sampling.restarts import restarts_of, zones_of
from simlib.model import Arrivals
from simlib.model.engine.causes import CrashCause
from simlib.scenario.schema import Scenario

RestartCounts: TypeAlias = Counter[tuple[str, CrashCause | None]]  # By hop and cause.

_RESTARTS_IN_A_RUN, _INTENTS_FOR_A_CRASH = 8, 15


@dataclass(frozen=True)
class Traffic:
    arrivals: Arrivals
    span: float  # The counted time, in seconds.
    restarts: RestartCounts  # In the counted time.
    zone_ratios: Floats  # The likelihood ratio of each starting time under each zone. A stretch has only one.


def thinned_traffic(design: Scenario, zones: Ints) -> Traffic:
    """Spread intents over enough time to hold several restarts of each kind, each intent in its own zone."""
    random, restarts, intents = np.random.default_rng(design.seed), restarts_of(design), len(zones)
    gap = design.workload.interval or 1e-6
    span = intents * 10 * (longest_burst(design) or 0.1)  # Ten bursts apart, intents share nothing.
    if restarts:
        # Light traffic gets more restarts, rather than more intents at each than it really has.
        disturbed = reach_of(design) + max(each.lasts / each.at_each for each in restarts)
        to_fill = min(gap / disturbed / 3, 1) * intents * min(each.gap for each in restarts)
        crashes = (each.gap * intents / _INTENTS_FOR_A_CRASH for each in restarts if each.cause is CrashCause.RANDOM)
        span = max(_RESTARTS_IN_A_RUN * max(each.gap for each in restarts), to_fill, *crashes)
    start, span = _counted_time(design, span, random)
    starts, ratios = _times_in_zones(*zones_of(design, start, start + span, reach_of(design)), zones, random)
    # It matters whose turn it is only where the replicas differ.
    hops = design.hops if contested_resource(design) else [each.hop for each in restarts]
    background = {hop: trial_run(design).calls[hop] / gap for hop in hops if design.hops[hop].server.replicas > 1}
    return Traffic(_arrivals(design, starts, background), span, _restarts_in(design, start, start + span), ratios)


def contended_traffic(design: Scenario, intents: int, margin: int) -> Traffic:
    """Lay out the file's own traffic. Even arrivals drift by one gap, to meet each deploy at another phase."""
    random, gap = np.random.default_rng(design.seed), design.workload.interval
    span, period, drift = intents * gap, deploy_period(design), 0.0
    if span + gap >= period > 0:
        span, drift = max(round(span / period), 1) * period, 1 / intents
    start = _first_start(design, span, random, margin * gap)
    starts = _full_traffic(design, start, intents, margin, random, drift)
    return Traffic(_arrivals(design, starts, {}), span, _restarts_in(design, start, start + span), np.ones((1, 1)))


def stretch_of_traffic(design: Scenario, intents: int, margin: int, number: int) -> Traffic:
    """Lay out a short stretch of the file's own traffic, which begins at a random time in this run's zone."""
    random, gap, zone = np.random.default_rng(design.seed), design.workload.interval, ZONES_OF_STRETCHES[number % 5]
    horizon = _RESTARTS_IN_A_RUN * max(each.gap for each in restarts_of(design))
    start, horizon = _counted_time(design, horizon, random, margin * gap)
    zones = zones_of(design, start, start + horizon, reach_of(design) + intents * gap)
    [start], ratios = _times_in_zones(*zones, np.array([zone]), random)
    starts, end = _full_traffic(design, start, intents, margin, random), start + intents * gap
    met = _restarts_in(design, start - max(each.lasts for each in restarts_of(design)), end + reach_of(design))
    return Traffic(
        _arrivals(design, starts, {}), intents * gap, met, ratios[list(ZONES_OF_STRETCHES)].mean(axis=0, keepdims=True)
    )


def stuck_after(design: Scenario) -> float:
    """Return how long a task must stay active to count as stuck, even if some later restart happens to end it."""
    return max(3600.0, 20 * slow_work(design)) if restarts_of(design) else math.inf


def _counted_time(design: Scenario, span: float, random: np.random.Generator, lead: float = 0) -> tuple[float, float]:
    """Return when to count and for how long: for whole deploy periods, unless other restarts are too frequent."""
    span, period = min(span, longest_span(design)), deploy_period(design)
    if 0 < period <= longest_span(design):
        span = math.ceil(span / period - 1e-9) * period
    return _first_start(design, span, random, lead), span


def _first_start(design: Scenario, span: float, random: np.random.Generator, lead: float) -> float:
    """Wait until it no longer shows that all replicas were up at first. Deploys of two periods get a random phase."""
    periods = {each.period for each in restarts_of(design) if each.cause is CrashCause.DEPLOY}
    if periods and span >= max(periods):
        return max(*periods, lead) + (10 * max(periods) * random.random() if len(periods) > 1 else 0)
    return max(10 * max(hop.server.downtime for hop in design.hops.values()), lead)


def _times_in_zones(
    edges: Floats, holds: NDArray[np.bool_], zones: Ints, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw a time in each of `zones`. Also say, with a row for each zone, how much likelier each time is in it."""
    times, pieces, draws = np.empty(len(zones)), np.empty(len(zones), dtype=np.int64), random.random(len(zones))
    lengths = holds * np.diff(edges)
    for zone in np.unique(zones):
        before, is_here = np.cumsum([0, *lengths[zone]]), zones == zone
        into = draws[is_here] * before[-1]
        pieces[is_here] = at = np.minimum(before.searchsorted(into, side="right"), len(edges) - 1) - 1
        times[is_here] = edges[at] + into - before[at]
    return times, holds[:, pieces] * (edges[-1] - edges[0]) / lengths.sum(axis=1, keepdims=True)


def _full_traffic(
    design: Scenario, start: float, intents: int, margin: int, random: np.random.Generator, drift: float = 0
) -> Floats:
    if design.workload.arrivals == "poisson":
        offsets = np.cumsum(random.exponential(1, intents + 2 * margin))
    else:
        offsets = np.arange(intents + 2 * margin) * (1 + drift) + random.random()
    return start + (offsets - margin) * design.workload.interval


def _arrivals(design: Scenario, starts: Floats, background: dict[str, float]) -> Arrivals:
    until = starts.max() + stuck_after(design) if restarts_of(design) else 0.0
    return Arrivals(np.maximum(starts, 0).tolist(), until, background)


def _restarts_in(design: Scenario, start: float, end: float) -> RestartCounts:
    counts: RestartCounts = Counter()
    for each in restarts_of(design):
        counts[each.hop, each.cause] = each.at_each * int((each.moments(design, end) >= start - 1e-6).sum())
    return counts
