"""Find the smallest idempotency window that covers every resend.

One intent is run under several worst-case fault schedules, with windows that never end. The oldest key that a message
meets in any of those runs is what the window must outlast. Both advice and the mark on the lab's slider come from here.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from simlib.analysis.worst_case import FaultRule, FaultSchedule, after, always, one_calm_intent, only, worst_case_trace
from simlib.model import TooManySteps
from simlib.model.engine.causes import DedupMiss
from simlib.model.engine.states import NEW_TASKS
from simlib.model.engine.trace import Admission, KeyClaim, Sent, Trace
from simlib.scenario.hops import FIRST_HOP, prefix_of
from simlib.scenario.schema import Hop, Scenario
from simlib.scenario.settings import defaults_of, hop_settings, settings_set
from simlib.scenario.spread import Spread, p99
from simlib.scenario.traits import Trait
from simlib.scenario.units import DAY, LONGEST_DURATION

_Case: TypeAlias = tuple[Scenario, FaultSchedule]

STEPS_FOR_A_SLIDER = 5_000
_OTHER_KEY = (
    *(DedupMiss.NO_KEYS, DedupMiss.NO_SCOPE),
    *(DedupMiss.NEW_ID, DedupMiss.NEW_PAYLOAD, DedupMiss.NEW_CONTEXT, DedupMiss.NEW_KEY),
)


@dataclass(frozen=True)
class Window:
    seconds: float | None  # It is 0 if nothing is ever sent twice, and None if the retries are too many to follow.
    covered: bool | None  # This says if the design's own window is enough. It is None if a resend matches no key.
    keys_held: int | None  # The server holds this many keys at once, at `per_day`, with the smallest window.


def smallest_window(scenario: Scenario, hop: str = FIRST_HOP, most_steps: int = 200_000) -> Window:
    """Return the smallest whole number of seconds that is later than the last resend."""
    # No worst-case run uses the fault rates that have sliders. Without them, a drag finds its answer in the cache.
    changes = defaults_of(setting for setting in settings_set(scenario, Trait.FAULT) if setting.slider)
    changes |= {f"{prefix_of(each)}dedup.window": LONGEST_DURATION for each in scenario.hops}
    try:
        last, keeps_key = _last_resend(scenario.vary(changes), hop, most_steps)
    except TooManySteps:
        return Window(None, None, None)
    seconds = 0.0 if last is None else math.floor(last) + 1.0
    covered, per_day = last is None or scenario.hops[hop].dedup.window > last, scenario.workload.per_day
    return Window(seconds, covered if keeps_key else None, math.ceil(per_day * seconds / DAY) if per_day else None)


@lru_cache(maxsize=64)
def _last_resend(scenario: Scenario, hop: str, most_steps: int) -> tuple[float | None, bool]:
    """Return how long after a message its last repeat can arrive, and whether the client's resends keep their key."""
    settings = scenario.hops[hop]
    slowest = _longest(settings.network.latency)
    # A slow network delays a resend that follows a reply, but only as long as that reply still comes in time.
    latencies = sorted({0.0, min(slowest, _longest_reply(settings) * 0.499)})
    traces = [trace for latency in latencies for trace in _worst_runs(scenario, hop, latency, most_steps)]
    unanswered = _admissions(traces[0], hop)
    has_key = any(isinstance(record, KeyClaim) and record.hop == hop for record in traces[0].records)
    keeps_key = has_key and not any(each.cause in _OTHER_KEY for each in unanswered)
    ages = [age for trace in traces for age in _key_ages(_admissions(trace, hop))]
    if not keeps_key and len(unanswered) > 1:  # The window will have to cover this once the resends keep a key.
        ages.append(unanswered[-1].time - unanswered[0].time)
    # Where latency varies, the first message may be quick and the last one slow.
    variation = slowest if isinstance(settings.network.latency, Spread) else 0
    return round(max(ages) + variation, 6) if ages else None, keeps_key


def _admissions(trace: Trace, hop: str) -> list[Admission]:
    return [record for record in trace.records if isinstance(record, Admission) and record.hop == hop]


def _key_ages(admissions: list[Admission]) -> Iterator[float]:
    """For each message that met a key, or was refused before it could, give the time since the first one came."""
    made: dict[str | None, float] = {}
    for each in admissions:
        if each.entry in NEW_TASKS:
            made[each.task] = made[None] = each.time
        elif each.task in made:
            yield each.time - made[each.task]


def _worst_runs(scenario: Scenario, hop: str, latency: float, most_steps: int) -> Iterator[Trace]:
    """Run every schedule. In the first run, no send is answered."""
    quick = one_calm_intent(scenario, network={"latency": 0}, server={"replicas": 1, "work": 0})
    quick = quick.vary({f"{prefix_of(hop)}network.latency": latency})
    restarts = any(each.fault_in_mind(scenario) == "restart" for each in hop_settings(hop).values())
    for design, schedule in _unanswered_sends(quick, hop, restarts, bool(scenario.hops[hop].network.duplication)):
        yield worst_case_trace(design, schedule, most_steps)
    yield from _late_setbacks(quick, hop, restarts, _longest_work(scenario.hops[hop]), most_steps)
    # An agent above that does its work again calls again, perhaps with the same id.
    work = {f"{prefix_of(name)}server.work": p99(each.server.work) for name, each in scenario.hops.items()}
    for caller in _callers_above(scenario, hop):
        for kind in ("crash", "fail"):
            yield worst_case_trace(quick.vary(work), {(caller, "after_effect"): only(1, kind)}, most_steps)
    # What is repeated after an approval comes as much later as the slowest person takes.
    if waits := {name: each.client.answer_after for name, each in scenario.hops.items() if each.client.answer_after}:
        slow = quick.vary(
            work | {f"{prefix_of(name)}client.answer_after": _longest(each) for name, each in waits.items()}
        )
        for agent in (hop, *_callers_above(scenario, hop)):
            for kind in ("crash", "fail"):
                yield worst_case_trace(slow, {(agent, "after_effect"): only(1, kind)}, most_steps, asks=True)


def _unanswered_sends(quick: Scenario, hop: str, restarts: bool, copies: bool) -> Iterator[_Case]:
    """The client never hears of its task: the replies are lost, and its reads miss the task as slowly as they can."""
    settings = quick.hops[hop]
    design = quick.vary({f"{prefix_of(hop)}server.read_lag": LONGEST_DURATION})
    schedule = {
        (hop, "send.reply"): always("drop"),
        (hop, "read.reply"): _slow_reads(settings),
        (hop, "send.request"): only(1 if copies else 0, "duplicate"),
    }
    yield design, schedule
    if restarts:
        yield design, schedule | {(hop, "sent"): only(settings.client.attempts, "restart")}
    if settings.server.retry_after:
        yield design, schedule | {(hop, "send.request"): after(1, "refuse"), (hop, "send.reply"): only(1, "drop")}
    for caller in _callers_above(quick, hop):
        schedule = schedule | {(caller, "send.reply"): always("drop")}
        yield design, schedule


def _late_setbacks(quick: Scenario, hop: str, restarts: bool, works: set[float], most_steps: int) -> Iterator[Trace]:
    """The client hears of its task, but something goes wrong at the end of the longest task that it would wait for."""
    settings = quick.hops[hop]
    setbacks = [{(hop, "after_effect"): only(1, "fail")}, {(hop, "stream.event"): after(1, "drop")}]
    if restarts:
        setbacks.append({(hop, "finishing"): only(1, "restart")})
    if settings.server.read_lag:
        setbacks.append({(hop, "read.reply"): _slow_reads(settings)})
    for setback in setbacks:
        schedule = {(hop, "send.reply"): after(1, "drop")} | setback
        yield (trace := worst_case_trace(quick, schedule, most_steps))
        if len(_admissions(trace, hop)) < 2:  # This client does not resend after such a setback.
            continue
        for work in works:
            slow = quick.vary({f"{prefix_of(hop)}server": {"work": work, "effect_at": 1}})
            yield (trace := worst_case_trace(slow, schedule, most_steps))
            reads = sum(
                isinstance(each, Sent) and (each.hop, each.step) == (hop, "read.reply") for each in trace.records
            )
            yield worst_case_trace(slow, schedule | {(hop, "read.reply"): _slow_reads(settings, reads)}, most_steps)


def _callers_above(scenario: Scenario, hop: str) -> Iterator[str]:
    while hop:
        yield (hop := scenario.callers[hop])


def _slow_reads(hop: Hop, since: int = 1) -> FaultRule:
    """From this reply on, answer each read only at its last try, and at the last moment."""
    delay = _longest_reply(hop) - 2 * p99(hop.network.latency)

    def rule(nth: int) -> tuple[str, float] | None:
        if nth < since:
            return None
        return ("drop", 0) if (nth - since + 1) % hop.client.reads else ("delay", delay)

    return rule


def _longest_reply(hop: Hop) -> float:
    return min(hop.client.timeout, hop.proxy.idle_timeout or math.inf)


def _longest_work(hop: Hop) -> set[float]:
    """Return the longest task duration, or as much of it as each of the client's limits allows."""
    longest = math.inf if hop.server.calls else _longest(hop.server.work)
    return {min(longest, max(limit - 0.001, 0)) for limit in (hop.client.timeout, hop.client.stall_cap)}


def _longest(time: float | Spread) -> float:
    """Take the 99.99th percentile as the longest time of a spread."""
    return time.p9999 if isinstance(time, Spread) else time
