"""The traffic of one planned run: when each intent begins, and what share of real traffic it stands for."""

from dataclasses import dataclass
from itertools import count
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from simlib.analysis.plan import Method, Plan, restart_periods
from simlib.model.chance import Chance, Luck
from simlib.model.clock import SECOND
from simlib.scenario.fields import p99
from simlib.scenario.schema import Scenario

Floats: TypeAlias = NDArray[np.float64]

# Where thinned traffic goes: each layer's share of the intents, and how many reaches before a restart it begins.
# The other half is spread over all of the time, so the weights are right wherever trouble turns out to be.
_LAYERS = ((0.35, 1), (0.15, 5))


@dataclass(frozen=True)
class Traffic:
    starts: Floats  # seconds, of every intent
    counted: slice
    weights: Floats  # of the counted intents; they add up to 1
    restarts: dict[str, int]  # by cause, in the counted time


def patience(scenario: Scenario) -> float:
    """A task that is active this long is stuck, even if some later restart happens to end it."""
    return max(3600.0, 20 * p99(scenario.server.work))


def traffic_of(scenario: Scenario, plan: Plan) -> Traffic:
    random = np.random.default_rng(scenario.seed)
    if plan.method is Method.THINNED:
        start = plan.start
        starts, weights = _thinned(scenario, plan, random)
    else:
        start, starts = _steady(scenario, plan, random)
        weights = np.ones(plan.intents)
    end, replicas = start + plan.span, scenario.server.replicas
    restarts = {
        "deploy": replicas * int((_deploys(scenario, end) >= start).sum()),
        "crash": int((_crashes(scenario, end) >= start).sum()),
    }
    # The model begins with an intent at 0 and restarts nothing after the last, so two uncounted ones frame the rest.
    last = starts[-1] + (patience(scenario) if restart_periods(scenario) else 0)
    return Traffic(
        np.concatenate([[0], starts, [last]]),
        slice(1 + plan.margin, 1 + plan.margin + plan.intents),
        weights / weights.sum(),
        {cause: restarts[cause] for cause in restart_periods(scenario)},
    )


class Timetable(Chance):
    """The usual luck, except that the gaps between Poisson arrivals are given."""

    def __init__(self, scenario: Scenario, starts: Floats) -> None:
        super().__init__(scenario)
        self._gaps = _Gaps(starts)

    def of(self, name: str) -> Luck:
        return self._gaps if name == "arrivals" else super().of(name)


class _Gaps(Luck):
    def __init__(self, starts: Floats) -> None:
        self._gaps: list[float] = np.diff(np.round(starts * SECOND)).tolist()

    def exponential(self, step: str, nth: int, mean: float) -> float:
        return self._gaps[nth - 2]


def _steady(scenario: Scenario, plan: Plan, random: np.random.Generator) -> tuple[float, Floats]:
    """The file's own traffic. Even arrivals drift by one gap in a run, or each deploy would find them alike."""
    gap, intents = scenario.workload.interval, plan.intents + 2 * plan.margin
    if scenario.workload.arrivals == "poisson":
        offsets = np.cumsum(random.exponential(gap, intents))
    else:
        drift = 1 / plan.intents if scenario.server.deploy_every else 0
        offsets = (np.arange(intents) * (1 + drift) + random.random()) * gap
    first = max(plan.start - plan.margin * gap, 0)
    return first + plan.margin * gap, first + offsets


def _thinned(scenario: Scenario, plan: Plan, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Dense around restarts and sparse between them; an intent weighs the inverse of the density where it begins."""
    start, end = plan.start, plan.start + plan.span
    horizon = end + plan.reach * _LAYERS[-1][1]
    deploys, crashes = _deploys(scenario, horizon), _crashes(scenario, horizon)
    begins = np.concatenate([deploys, crashes])
    closes = np.sort(np.concatenate([deploys + plan.deploy_length, crashes + scenario.server.downtime]))
    opens = [np.sort(begins - reaches * plan.reach) for _, reaches in _LAYERS]

    edges = np.unique(np.clip(np.concatenate([[start, end], closes, *opens]), start, end))
    lengths, middles = np.diff(edges), (edges[1:] + edges[:-1]) / 2
    density = np.full(len(lengths), (1 - sum(share for share, _ in _LAYERS)) / plan.span)
    for (share, _), opened in zip(_LAYERS, opens, strict=True):
        inside = np.searchsorted(opened, middles) > np.searchsorted(closes, middles)
        if inside.any():
            density += share * inside / lengths[inside].sum()

    mass = np.concatenate([[0], np.cumsum(density * lengths)])
    places = (np.arange(plan.intents) + random.random(plan.intents)) / plan.intents * mass[-1]
    pieces = np.minimum(np.searchsorted(mass, places, side="right") - 1, len(density) - 1)
    return np.interp(places, mass, edges), 1 / density[pieces]


def _deploys(scenario: Scenario, until: float) -> Floats:
    first = scenario.server.deploy_every
    return np.arange(first, until - 1e-6, restart_periods(scenario)["deploy"]) if first else np.empty(0)


def _crashes(scenario: Scenario, until: float) -> Floats:
    """When the replicas will crash, from the draws that the model is going to make."""
    server, times = scenario.server, []
    for replica in range(1, server.replicas + 1):
        luck, now = Chance(scenario).of(f"replica {replica}"), 0.0
        for nth in count(1):
            if not server.restart_every or (now := now + luck.exponential("crash", nth, server.restart_every)) >= until:
                break
            times.append(now)
            now += server.downtime
    return np.array(times)
