"""Choose the traffic and the run length with which a design's simulated rates hold in the long run."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from simlib.analysis.interaction import TURNS, contested_resource
from simlib.analysis.metrics.variants import swapped
from simlib.analysis.records import RunRecords
from simlib.analysis.sampling.proposals import drawn_durations, fault_rates
from simlib.analysis.sampling.restarts import restarts_of
from simlib.errors import LabError
from simlib.model import TooManySteps, run
from simlib.model.engine.causes import CrashCause
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.preconditions import UNDOS
from simlib.scenario.schema import Scenario, interactions, is_random, settings_with
from simlib.scenario.settings import defaults_of, settings_set
from simlib.scenario.spread import p99
from simlib.scenario.traits import Trait
from simlib.scenario.units import DAY

PILOT = 1000  # The first intents of a sample.
FEWEST_RESTARTS = 30  # Of each kind. With fewer, a sample's rates are unknown.
_MOST_RESTARTS_IN_A_RUN = 10_000
ZONES_OF_STRETCHES = (2, 0, 2, 0, 1)  # The runs take these zones in turn.
_FEWEST_RUNS, _FEWEST_EPISODES, _MOST_EPISODES = 10, 5, 100
_COMMON_RATE, _A_CENTURY = 0.01, 100 * 365 * DAY
_SHORTEST_RUN, _SHORTEST_STRETCH, _LONGEST_MARGIN = 800, 150, 1000  # In intents, where the traffic is not thinned.
_LARGEST_DEFAULT = 64_000
_TRIAL_INTENTS, _TRIAL_STEPS = 40, 40_000


class Scheme(StrEnum):
    PLAIN = "plain"  # Intents are independent and nothing is rare, so no weights are needed.
    THINNED = "thinned"  # Intents do not compete, so each can get its own proposal and starting time.
    STRETCHES = "stretches"  # They take turns at replicas, so each run is a short stretch of the full traffic.
    CONTENDED = "contended"  # They compete, so each run is the full traffic for long enough to settle.
    EPISODE = "episode"  # Something happens only once, so the file is run as it is written, with other seeds.


@dataclass(frozen=True)
class Plan:
    scheme: Scheme
    length: int = 0  # The counted intents of a run, unless runs grow with the sample.
    margin: int = 0  # The uncounted intents before and after them, so that they meet a system under load.
    smallest: int = 0  # The smallest sample in which runs are as long, and as many, as the design needs.
    focus: str = ""  # If it names a measure, the sample is tuned for that one alone.


def plan_for(design: Scenario, size: int, as_written: bool = False, focus: str = "") -> Plan:
    """Plan a sample of this size. From `smallest` on, the plan stays the same, so that a sample can be extended."""
    if as_written or one_offs(design):
        return Plan(Scheme.EPISODE, design.workload.intents)
    if not (contested := contested_resource(design)):
        has_rare_events = min(fault_rates(design), default=1) < _COMMON_RATE or drawn_durations(design)
        if interactions(design) or has_rare_events or design.workload.per_day or focus:
            return Plan(Scheme.THINNED, focus=focus)
        return Plan(Scheme.PLAIN)
    if not design.workload.interval:
        problem = f"with workload.interval = 0 all intents begin at once and compete for {contested}"
        raise LabError(f"{problem}, so there is no rate to measure; set an interval, or use run")
    if contested == TURNS and intents_to_see_restarts(design) > 2 * _FEWEST_RUNS * _SHORTEST_RUN:
        margin = math.ceil(max(reach_of(design), trial_run(design).latency) / design.workload.interval)
        if margin <= _LONGEST_MARGIN:
            turns = math.ceil(FEWEST_RESTARTS / 2 / min(each.at_each for each in restarts_of(design)))
            runs, length = max(turns * len(ZONES_OF_STRETCHES), 2 * _FEWEST_RUNS), max(margin, _SHORTEST_STRETCH)
            return Plan(Scheme.STRETCHES, min(length, math.ceil(size / runs)), margin, runs * length)
    warm_up, for_restarts = warm_up_intents(design), intents_to_see_restarts(design) // _FEWEST_RUNS
    # Lengths and margins are rounded up coarsely, so that similar designs get the same ones and stay paired.
    needed = _SHORTEST_RUN * 2 ** math.ceil(math.log2(max(5 * warm_up / _SHORTEST_RUN, 1)))
    if for_restarts * _FEWEST_RUNS <= max(size, _LARGEST_DEFAULT):
        needed = max(needed, for_restarts)
    length = min(needed, math.ceil(size / _FEWEST_RUNS))
    margin = math.ceil(min(max(warm_up, length // 5), length, max(longest_span(design) // design.workload.interval, 1)))
    return Plan(Scheme.CONTENDED, length, margin, min(needed * _FEWEST_RUNS, _LARGEST_DEFAULT))


def run_sizes(design: Scenario, plan: Plan, size: int) -> list[int]:
    """List the counted intents of each run. A larger sample under the same plan begins with the same runs."""
    if plan.scheme is Scheme.EPISODE:
        runs = min(max(size // plan.length, _FEWEST_EPISODES), _MOST_EPISODES) if is_random(design) else 1
        return [plan.length] * runs
    if plan.length:
        step = len(ZONES_OF_STRETCHES) if plan.scheme is Scheme.STRETCHES else 1
        return [_in_whole_deploys(design, plan)] * (round(size / plan.length / step) * step)
    sizes, done = [], 0
    while done < size:
        if plan.scheme is Scheme.PLAIN:
            usual = min(max(done, PILOT), 8 * PILOT)
        else:
            usual = math.ceil(min(size, PILOT) / _FEWEST_RUNS) if done < PILOT else 250 if done < 8 * PILOT else 500
        sizes.append(min(usual, size - done))
        done += usual
    return sizes


def _in_whole_deploys(design: Scenario, plan: Plan) -> int:
    """Shorten a contended run to a whole number of deploy periods, and to no more restarts than can be simulated."""
    if plan.scheme is not Scheme.CONTENDED:
        return plan.length
    gap, period = design.workload.interval, deploy_period(design)
    span = min(plan.length * gap, longest_span(design))
    if period and span + gap / 2 >= period:
        span = (span + gap / 2) // period * period
    return max(round(span / gap), 1)


def one_offs(scenario: Scenario) -> list[str]:
    """Name the settings of whatever happens once in a run, however long that is, and so has no rate."""
    return list(settings_with(scenario, Trait.ONCE))


def scripts_of(scenario: Scenario) -> list[str]:
    """Name the one-offs that single out an intent. The others affect whichever intents come by."""
    return [name for name in one_offs(scenario) if name not in settings_with(scenario, Trait.SHARED)]


def intents_to_see_restarts(design: Scenario) -> int:
    """Return the smallest sample of the full traffic that sees enough restarts. Random ones need some to spare."""
    gaps = [each.gap * (2 if each.cause is CrashCause.RANDOM else 1) for each in restarts_of(design)]
    span, period = FEWEST_RESTARTS * max(gaps, default=0) / _FEWEST_RUNS, deploy_period(design)
    if period:
        span = math.ceil(span / period - 1e-9) * period
    return math.ceil(round(span / design.workload.interval, 3)) * _FEWEST_RUNS


def warm_up_intents(design: Scenario) -> int:
    """Count the intents until queues have formed, and every caller has a history and has spent its first budget."""
    workload, histories = design.workload, []
    for hop, settings in design.hops.items():
        callers, budget = 1 if hop else workload.clients, settings.client.retry_budget
        histories.append(callers * (10 * math.ceil(budget.size) if budget else 1))
    approvals = sum(p99(hop.client.answer_after) for hop in design.hops.values() if hop.server.input_rate)
    pauses = (hop.client.breaker.open_for for hop in design.hops.values() if hop.client.breaker)
    return math.ceil(max(*histories, 2 * (slow_work(design) + approvals + sum(pauses)) / workload.interval))


def longest_span(design: Scenario) -> float:
    """Return the time that holds as many restarts as one run can afford to simulate."""
    return min((_MOST_RESTARTS_IN_A_RUN * each.gap for each in restarts_of(design)), default=_A_CENTURY)


def deploy_period(design: Scenario) -> float:
    return max((each.period for each in restarts_of(design) if each.cause is CrashCause.DEPLOY), default=0)


def longest_burst(design: Scenario) -> float:
    return max(hop.network.burst or 0 for hop in design.hops.values())


def slow_work(design: Scenario, hop: str = FIRST_HOP) -> float:
    """Add up the p99 of an agent's work, and those of the agents below it and of the networks in between."""
    hops = design.hops
    below = (slow_work(design, callee) + 2 * p99(hops[callee].network.latency) for callee in hops[hop].server.calls)
    undo = p99(hops[hop].server.undo_work) if UNDOS.is_met(hops[hop]) else 0
    return p99(hops[hop].server.work) + undo + sum(below)


def reach_of(design: Scenario) -> float:
    """Return how long before a restart an intent with slow work can begin and still meet it.

    A person's time is left out. It spreads what follows over all zones, and would only dilute the early part.
    """
    return slow_work(design) + 2 * p99(design.network.latency) + 1


class TrialRun(NamedTuple):
    latency: float  # The p99 of the client latency.
    calls: dict[str, float]  # For one intent, by hop.


def trial_run(design: Scenario) -> TrialRun:
    """Measure roughly what intents are like between restarts. It shapes the traffic, and is no part of a result."""
    return _trial_run(swapped(design, FIRST_HOP, seed=0, workload={"intents": _TRIAL_INTENTS}))


@lru_cache(maxsize=64)
def _trial_run(design: Scenario) -> TrialRun:
    untimed = defaults_of(settings_set(design, Trait.FAULT | Trait.SHARED))
    try:
        ledger = run(design.vary(untimed), most_steps=_TRIAL_STEPS)
    except TooManySteps:
        return TrialRun(slow_work(design), dict.fromkeys(design.hops, 1))
    calls = {each.hop: sum(each.calls) / _TRIAL_INTENTS for each in ledger.hops()}
    return TrialRun(float(np.quantile(RunRecords(ledger)["time_to_belief"], 0.99)), calls)
