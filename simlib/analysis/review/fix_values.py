"""Work out the settings of fixes that depend on the design. Each function gives one hop's, or none if unsuited."""

import math
from typing import Any, TypeAlias

from simlib.analysis.review.deadlines import early_give_up, hops_below
from simlib.analysis.review.window import smallest_window
from simlib.analysis.search.bounds import bounds_of
from simlib.analysis.search.compiled import LONGEST
from simlib.analysis.worst_case import always, one_calm_intent, worst_case_trace
from simlib.model import MOST_STEPS
from simlib.model.engine.trace import Sent
from simlib.scenario.hops import prefix_of
from simlib.scenario.preconditions import KEYS
from simlib.scenario.schema import Scenario, strategy_of
from simlib.scenario.script import TIMED_FAULTS
from simlib.scenario.spread import Spread, p50
from simlib.scenario.strategies import READ_FIRST, by_message_id
from simlib.scenario.units import DAY, LONGEST_DURATION

Settings: TypeAlias = dict[str, Any]

LONGEST_BLOCKING = 60.0  # A client that has to wait for longer than this should poll.
_HEADROOM, _RARE, _MOST_ATTEMPTS, _LONGEST_POLL = 1.1, 1e-5, 10, 30
_ROUND_SECONDS = (1, 2, 3, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 300, 360, 480, 600, 900, 1200, 1800, 2700)


def dedup_by_id(design: Scenario, hop: str) -> Settings:
    return {} if strategy_of(design.hops[hop]).key is by_message_id else _keyed(design, hop, "message-id")


def dedup_with_hash(design: Scenario, hop: str) -> Settings:
    return _keyed(design, hop, "payload-hash")


def read_first(design: Scenario, hop: str) -> Settings:
    strategy = design.hops[hop].strategy
    if not isinstance(strategy, str) or not design.hops[hop].server.list_tasks:
        return {}
    return {"strategy": strategy if READ_FIRST in strategy else f"{READ_FIRST}+{strategy}", "client.context": "client"}


def derived_ids(design: Scenario, hop: str) -> Settings:
    """The user's messageId outlives a second task, but ids that collide above would then collide below."""
    collides = design.client.id_reuse_rate or design.client.message_id == "counter"
    undoes = any(agent.undo != "never" for agent in design.agents.values())  # A second task must then call anew.
    return {"ids": "from-task" if collides or undoes else "from-message"}


def window(design: Scenario, hop: str) -> Settings:
    bounds, retries = bounds_of(design), smallest_window(design, hop).seconds
    held_back = bounds.faults * bounds.max_delay if {*TIMED_FAULTS} & {*bounds.kinds} else 0
    return _at_least("dedup.window", design.hops[hop].dedup.window, (retries or 0) + held_back)


def lock(design: Scenario, hop: str) -> Settings:
    return _at_least("dedup.lock", design.hops[hop].dedup.lock, _slowest_task(design, hop))


def renewal(design: Scenario, hop: str) -> Settings:
    """Renew three times in a lease, so that one late renewal does no harm."""
    server = design.hops[hop].server
    if not server.lease:
        return {}
    return {"server.renew": min(server.renew or math.inf, float(f"{server.lease / 3:.1g}")), "server.fencing": True}


def keepalive(design: Scenario, hop: str) -> Settings:
    idle = design.hops[hop].proxy.idle_timeout
    return {"server.keepalive": idle / 2} if idle else {}


def drain(design: Scenario, hop: str) -> Settings:
    """A replica that drains takes no requests, so there must be another, and a deploy must end before the next."""
    server = design.hops[hop].server
    room = (server.deploy_every or math.inf) / server.replicas - server.downtime if server.replicas > 1 else 0
    needed = _round_up(_slowest_task(design, hop, 0.001))
    longest = max((each for each in (*_ROUND_SECONDS, needed) if each <= min(needed, room)), default=0)
    return _at_least("server.drain", server.drain, longest)


def nested_deadline(design: Scenario, hop: str) -> Settings:
    found = early_give_up(design, hop)
    if not found or found.setting.startswith("proxy."):
        return {}
    is_blocking = found.setting == "client.timeout"
    return {} if is_blocking and found.longest > LONGEST_BLOCKING else {found.setting: _round_up(found.longest + 1)}


def poll_interval(design: Scenario, hop: str) -> Settings:
    """Poll about twice in a usual task. A client that already follows its tasks keeps its interval."""
    settings = design.hops[hop]
    if settings.client.mode == "polling" or settings.client.poll != 1:
        return {}
    return {"client.poll": min(max(math.ceil(sum(map(p50, _works(design, hop))) / 2), 1), _LONGEST_POLL)}


def stall_cap(design: Scenario, hop: str) -> Settings:
    """The client also waits for the server's own cap, so that it learns of the failure."""
    settings = design.hops[hop]
    needed = max(_slowest_task(design, hop, asks=False), _HEADROOM * (settings.server.stall_cap or 0))
    return _at_least("client.stall_cap", settings.client.stall_cap, needed)


def watchdog(design: Scenario, hop: str) -> Settings:
    server = design.hops[hop].server
    return {} if server.stall_cap else {"server.stall_cap": _round_up(max(_slowest_task(design, hop), 10))}


def longer_cap(design: Scenario, hop: str) -> Settings:
    return _at_least("server.stall_cap", design.hops[hop].server.stall_cap, _slowest_task(design, hop))


def release(design: Scenario, hop: str) -> Settings:
    """A key is a safeguard, so it is released only where a downstream key takes over."""
    return {"dedup.on_failure": "release"} if design.hops[hop].server.effect_key else {}


def deadline(design: Scenario, hop: str) -> Settings:
    return _at_least("client.deadline", design.hops[hop].client.deadline, _slowest_task(design, hop))


def timeout(design: Scenario, hop: str) -> Settings:
    """A timeout is shortened only to meet a limit on the client's latency."""
    settings = design.hops[hop]
    work = _slowest_task(design, hop, 1e-4, asks=False) if settings.client.mode == "blocking" else 0
    needed = _round_up(max(work + 2 * _longest(settings.network.latency, 1e-4), 2))
    is_wanted = needed > settings.client.timeout or design.require.wait_p99
    return {"client.timeout": needed} if is_wanted and needed <= LONGEST_BLOCKING else {}


def reads_past_lag(design: Scenario, hop: str) -> Settings:
    client, lag = design.hops[hop].client, design.hops[hop].server.read_lag
    return {"client.confirm_absent": max(client.confirm_absent, math.ceil(lag / client.poll) + 1)} if lag else {}


def retry_budget(design: Scenario, hop: str) -> Settings:
    client = design.hops[hop].client
    budget = {} if client.retry_budget else {"client.retry_budget": {"ratio": 0.1, "size": 10}}
    return budget | ({"client.jitter": "full"} if client.jitter == "none" else {}) | {"client.obeys_retry_after": True}


def queue(design: Scenario, hop: str) -> Settings:
    """Admit as many tasks as the workers can start in half of the time that a caller has to spare."""
    client, server = design.hops[hop].client, design.hops[hop].server
    work = max(sum(p50(each) for each in _works(design, hop)), 0.001)
    spare = (client.timeout if client.mode == "blocking" else client.stall_cap) - work
    return {"server.queue": min(int(server.workers * max(spare, 0) / work / 2), 1000)} if server.workers else {}


def single_attempt(design: Scenario, hop: str) -> Settings:
    """Retries are a safeguard, so they go only where load matters and a lower layer retries."""
    below = [design.hops[each] for each in hops_below(design, hop)]
    load_matters = design.require.requests_per_intent or any(each.server.workers for each in (design.hops[hop], *below))
    is_retried = design.hops[hop].proxy.retries or any(each.client.attempts > 1 for each in below)
    return {"client.attempts": 1} if load_matters and is_retried else {}


def attempts(design: Scenario, hop: str) -> Settings:
    """Make it rare that all attempts are lost, and send the last one after whatever turns them away has ended."""
    settings = design.hops[hop]
    network, server, client = settings.network, settings.server, settings.client
    loss = min(network.request_loss + network.reply_loss + settings.dedup.outage_rate, 0.9)
    outage = max([server.downtime, *(each.lasts for each in network.outages)])
    still_running = _slowest_task(design, hop, 0.001) if settings.dedup.in_flight == "conflict" else 0
    refusing = max([still_running, *(each.lasts for each in server.busy)])
    in_vain = max(_sends_within(outage, "drop", design, hop), _sends_within(refusing, "refuse", design, hop))
    for_losses = math.ceil(math.log(_RARE, loss)) if loss else 0
    needed = min(max(in_vain + 1, for_losses, bounds_of(design).faults + 1), _MOST_ATTEMPTS)
    return {"client.attempts": max(client.attempts, needed), "client.reads": max(client.reads, needed)}


def fail_orphans(design: Scenario, hop: str) -> Settings:
    return {"server.on_restart": "fail"} if design.hops[hop].server.on_restart == "ignore" else {}


def window_is_short(design: Scenario, hop: str) -> bool:
    settings = design.hops[hop]
    return bool(KEYS.is_met(settings)) and settings.dedup.window < DAY and smallest_window(design, hop).covered is False


def _keyed(design: Scenario, hop: str, name: str) -> Settings:
    return {"strategy": f"{READ_FIRST}+{name}" if strategy_of(design.hops[hop]).read_first else name}


def _sends_within(seconds: float, fault: str, design: Scenario, hop: str) -> int:
    """Count the attempts that a client makes in this time, if each one meets this fault."""
    client = {"attempts": _MOST_ATTEMPTS, "retry_on": ["timeout", "refusal"]}
    patient = one_calm_intent(design).vary({f"{prefix_of(hop)}client": client})
    records = worst_case_trace(patient, {(hop, "send.request"): always(fault)}, MOST_STEPS).records
    sent = (each for each in records if isinstance(each, Sent))
    times = [each.time for each in sent if (each.hop, each.sender, each.step) == (hop, "client", "send.request")]
    return sum(time - times[0] <= seconds for time in times)


def _works(design: Scenario, hop: str) -> list[float | Spread]:
    return [design.hops[each].server.work for each in (hop, *hops_below(design, hop))]


def _longest(time: float | Spread, share: float) -> float:
    return time.exceeded_by(share) if isinstance(time, Spread) else time


def _slowest_task(design: Scenario, hop: str, share: float = LONGEST, asks: bool = True) -> float:
    """Return a little more than a healthy task takes, with the tasks below it, in all but this share of cases.

    A client's own waits leave out the time that its person takes to answer, so for them `asks` is false.
    """
    asking = (design.hops[each] for each in ([hop] if asks else []) + hops_below(design, hop))
    answers = [each.client.answer_after for each in asking if each.server.input_rate]
    return _HEADROOM * sum(_longest(time, share) for time in (*_works(design, hop), *answers))


def _at_least(name: str, now: float | None, needed: float) -> Settings:
    return {name: _round_up(needed)} if now is not None and now < needed else {}


def _round_up(seconds: float) -> float:
    hours = min(math.ceil(seconds / 3600) * 3600, LONGEST_DURATION)
    return float(next((each for each in _ROUND_SECONDS if each >= seconds), hours))
