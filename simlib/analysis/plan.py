"""How to simulate a design so that its rates hold for the long run: how many runs, how long, and with what traffic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from simlib.errors import LabError
from simlib.scenario import strategies, units
from simlib.scenario.fields import p50, p99
from simlib.scenario.schema import Scenario, is_random, strategy_of
from simlib.scenario.sections import MOST_INTENTS

INTENTS, FEWEST_INTENTS = 20_000, 100
RESTARTS, FEWEST_RESTARTS, _MOST_RESTARTS = 100, 30, 20_000
_RUNS, _FEWEST_RUNS = 20, 10
_EPISODES = range(5, 101)
_LONGEST_RUN = 100 * 365 * units.DAY
_STRETCH = 3  # how far a default sample grows to reach enough restarts


class Method(StrEnum):
    INDEPENDENT = "independent"  # intents share nothing
    THINNED = "thinned"  # they meet the same restarts or bursts, but not each other
    CONTENDED = "contended"  # they meet each other, so the traffic stays as it is
    EPISODE = "episode"  # something happens once, so a run is repeated as written


@dataclass(frozen=True)
class Plan:
    """Designs that have equal plans meet the same intents at the same moments. Times are seconds."""

    method: Method
    runs: int
    intents: int  # counted in each run
    start: float = 0.0  # of the counted time
    span: float = 0.0  # of the counted time, in each run
    margin: int = 0  # intents before and after the counted ones, so that those meet a system in full swing
    reach: float = 0.0  # how long before a restart an intent may begin and still meet it
    deploy_length: float = 0.0


def rivalry(scenario: Scenario) -> str | None:
    """What intents compete for, if anything. If they do, fewer of them would fare differently."""
    server = scenario.server
    has_keys = strategy_of(scenario).key is not strategies.no_key
    if server.workers:
        return "server.workers"
    if scenario.client.retry_budget:
        return "client.retry_budget"
    if server.replicas > 1 and (server.store == "memory" or (has_keys and scenario.dedup.store == "memory")):
        return "the turn of replicas that each have their own store"
    return "keys that can collide" if _keys_collide(scenario) else None


def one_off(scenario: Scenario) -> str | None:
    """The key of whatever happens once in a run, however long that is, and so has no rate."""
    return "network.outages" if scenario.network.outages else "faults" if scenario.faults else None


def restart_periods(scenario: Scenario) -> dict[str, float]:
    """By cause, the mean time between two restarts of one replica."""
    server, periods = scenario.server, {}
    if server.deploy_every:
        periods["deploy"] = max(server.deploy_every, deploy_length(scenario))
    if server.restart_every:
        periods["crash"] = server.restart_every + server.downtime
    return periods


def _span_for(scenario: Scenario, restarts: int) -> float:
    """The time that holds this many restarts of each cause."""
    return restarts / scenario.server.replicas * max(restart_periods(scenario).values(), default=0)


def parse_intents(intents: object) -> int | None:
    try:
        return None if intents is None else units.parse_count(intents, FEWEST_INTENTS, MOST_INTENTS)
    except ValueError as error:
        raise LabError(f"intents: {error}") from None


def usual_intents(designs: Sequence[Scenario]) -> int:
    """A sample that takes a few seconds: smaller where an intent is many polls, pings or chunks."""
    affordable = min(INTENTS, round(INTENTS * 30 / max(map(_steps, designs)), -2))
    return max(int(affordable), 1000)


def plan_for(scenario: Scenario, intents: int | None = None, beside: Sequence[Scenario] = ()) -> Plan:
    """A plan of about `intents` in all that also suits the designs `beside` it, so that they can be paired."""
    designs = [scenario, *beside]
    total = intents or max(usual_intents(designs), *(design.workload.intents for design in designs))
    if any(map(one_off, designs)):
        length = scenario.workload.intents
        runs = min(max(total // length, _EPISODES[0]), _EPISODES[-1]) if any(map(is_random, designs)) else 1
        return Plan(Method.EPISODE, runs, length, span=length * scenario.workload.interval)
    if not any(design.vary({"workload.intents": 2}).shares_fate for design in designs):
        return Plan(Method.INDEPENDENT, _RUNS, math.ceil(total / _RUNS))
    if any(map(rivalry, designs)):
        return _contended(scenario, designs, total, most=intents or min(total * _STRETCH, MOST_INTENTS))
    return _thinned(scenario, designs, total)


def _thinned(scenario: Scenario, designs: Sequence[Scenario], total: int) -> Plan:
    server, periods, intents = scenario.server, restart_periods(scenario), math.ceil(total / _RUNS)
    # Ten bursts apart, two intents have next to nothing in common.
    span = intents * 10 * (scenario.network.burst or 1)
    if not periods:
        return Plan(Method.THINNED, _RUNS, intents, span=min(span, _LONGEST_RUN))
    reach = max(p99(design.server.work) + 2 * p99(design.network.latency) for design in designs) + 1
    longest = max(map(deploy_length, designs))
    # Light traffic gets more restarts, rather than more intents at each than it really has.
    filling = total / 3 * scenario.workload.interval / (reach + longest / server.replicas + server.downtime)
    most = _longest_span(scenario) / _RUNS
    span = max(_span_for(scenario, RESTARTS) / _RUNS, min(filling / _MOST_RESTARTS, 1) * most)
    start, span = _whole_deploys(scenario, min(span, 10 * most), fits=span <= 10 * most)
    return Plan(Method.THINNED, _RUNS, intents, start, span, reach=reach, deploy_length=longest)


def _contended(scenario: Scenario, designs: Sequence[Scenario], total: int, most: int) -> Plan:
    gap = scenario.workload.interval
    if not gap:
        problem = f"with workload.interval = 0 all intents begin at once and compete for {rivalry(scenario) or 'keys'}"
        raise LabError(f"{problem}, so there is no rate to measure; set an interval, or use run")
    warm_up = max(map(warm_up_intents, designs))
    has_room = total >= _RUNS * max(5 * warm_up, 500) and fewest_intents(scenario, _RUNS) <= most
    runs = _RUNS if has_room else _FEWEST_RUNS
    span = math.ceil(total / runs) * gap
    fits = fewest_intents(scenario, runs) <= min(most, 10 * _longest_span(scenario) / gap)
    if fits:
        span = max(span, min(_span_for(scenario, RESTARTS), most * gap) / runs)
    start, span = _whole_deploys(scenario, min(span, _LONGEST_RUN / 4, 10 * _longest_span(scenario) / runs), fits)
    intents = max(round(span / gap), 1)
    margin = min(max(warm_up, intents // 10), intents)
    return Plan(Method.CONTENDED, runs, intents, start, span, margin)


def fewest_intents(scenario: Scenario, runs: int = _FEWEST_RUNS) -> int:
    """The smallest sample that sees enough restarts without thinning."""
    span = _whole_deploys(scenario, _span_for(scenario, FEWEST_RESTARTS) / runs)[1]
    return math.ceil(round(span / scenario.workload.interval * runs, 3))


def warm_up_intents(scenario: Scenario) -> int:
    """Intents until every caller has a history and has had time to spend its first budget, and queues have formed."""
    workload, budget = scenario.workload, scenario.client.retry_budget
    history = workload.clients * (10 * math.ceil(budget.size) if budget else 1)
    in_flight = p99(scenario.server.work) / workload.interval if workload.interval else 0
    return math.ceil(max(history, 2 * in_flight))


def _longest_span(scenario: Scenario) -> float:
    """The time in which the most frequent kind of restart happens as often as is worth simulating."""
    return _MOST_RESTARTS / scenario.server.replicas * min(restart_periods(scenario).values(), default=math.inf)


def _whole_deploys(scenario: Scenario, span: float, fits: bool = True) -> tuple[float, float]:
    """When to count, and for how long: whole deploy periods, or failing that a time between two deploys."""
    period = restart_periods(scenario).get("deploy")
    settled = 10 * scenario.server.downtime  # by when it no longer shows that all replicas began up
    if not period:
        return settled, span
    if fits or span >= period:
        return period, max(math.ceil(span / period - 1e-9), 1) * period
    return min(settled, (period - span) / 2), span


def deploy_length(scenario: Scenario) -> float:
    server = scenario.server
    return server.replicas * (server.drain + server.downtime) if server.deploy_every else 0.0


def _steps(scenario: Scenario) -> float:
    client, server = scenario.client, scenario.server
    followed = min(
        client.stall_cap, (p50(server.work) * 9 + p99(server.work)) / 10 + server.hang_rate * client.stall_cap
    )
    gap = {"polling": client.poll, "streaming": server.keepalive}.get(client.mode)
    return 3 + server.chunks + (2 * followed / gap if gap else 0)


def _keys_collide(scenario: Scenario) -> bool:
    if not isinstance(scenario.strategy, str):
        return True
    workload, client, strategy = scenario.workload, scenario.client, strategy_of(scenario)
    if strategy.key is strategies.by_payload:
        collides = workload.repeat_rate > 0
    elif strategy.key is strategies.by_context_id:
        collides = workload.per_context > 1
    else:
        counts_alike = client.message_id == "counter" and workload.clients > 1 and scenario.dedup.scope == "global"
        collides = strategy.key is strategies.by_message_id and (client.id_reuse_rate > 0 or counts_alike)
    return collides or (strategy.read_first and client.id_reuse_rate > 0 and workload.per_context > 1)
