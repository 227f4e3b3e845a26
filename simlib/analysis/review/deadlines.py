"""Warn of callers that give up on an agent while it still waits for the agents below.

Both times are read from runs. One run gives the agent a task that never ends, to see when something gives up on it.
The others give it a caller that waits for ever, to see how long its task takes.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from simlib.analysis.worst_case import FaultSchedule, always, one_calm_intent, worst_case_run, worst_case_trace
from simlib.model import SECOND, TooManySteps
from simlib.model.engine.causes import ClientReason, EndReason
from simlib.model.engine.states import BELIEFS, ClientState
from simlib.model.engine.trace import ClientMove, EventKind, Note, Record, TaskMove
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import SETTINGS, hop_settings
from simlib.scenario.spread import p50, p99
from simlib.scenario.units import LONGEST_DURATION, format_duration
from simlib.words import agent_name

_MOST_STEPS = 50_000
# This gives the setting behind each way in which a wait runs out.
_LIMITS: dict[object, str] = {
    EventKind.TIMEOUT: "client.timeout",
    EventKind.TRY_TIMEOUT: "proxy.try_timeout",
    EventKind.BROKEN: "proxy.idle_timeout",
    EventKind.CUT: "proxy.idle_timeout",
    EventKind.LEASE_LAPSED: "server.lease",
    ClientReason.DEADLINE: "client.deadline",
    ClientState.STALLED: "client.stall_cap",
    EndReason.STALLED: "server.stall_cap",
}
_NO_CALLS = {"server.calls": (), "server.ask_before": None, "server.checkpoints": False}


class EarlyGiveUp(NamedTuple):
    setting: str  # the limit that is too short, by its name within the hop
    longest: float  # seconds that the task can take
    warning: str


def early_give_ups(scenario: Scenario) -> tuple[str, ...]:
    """Return a warning for each agent whose caller can give up before that agent's own calls have ended."""
    return tuple(found.warning for hop in scenario.hops if (found := early_give_up(scenario, hop)))


def hops_below(scenario: Scenario, hop: str) -> list[str]:
    return [each for callee in scenario.hops[hop].server.calls for each in (callee, *hops_below(scenario, callee))]


def early_give_ups_of(designs: Mapping[str, Scenario]) -> list[str]:
    labelled = len(designs) > 1
    return [
        f'In "{label}", {warning[0].lower()}{warning[1:]}' if labelled else warning
        for label, design in designs.items()
        for warning in early_give_ups(design)
    ]


@lru_cache(maxsize=256)
def early_give_up(scenario: Scenario, hop: str) -> EarlyGiveUp | None:
    if not scenario.hops[hop].server.calls:
        return None
    try:
        waits, how, limit = _first_give_up(_with_an_endless_task(scenario, hop))
        too_long = [each for each in _task_durations(_for_a_patient_caller(scenario, hop)) if each[0] > waits]
    except TooManySteps:  # The run itself reports that.
        return None
    if not too_long:
        return None
    takes, when = too_long[0]
    agent = agent_name(hop, "the ")
    caller = agent_name(scenario.callers[hop], "the ") if hop else "the user's client"
    callees = " and ".join(scenario.hops[hop].server.calls)
    warning = (
        f"A wait is too short for the calls below it: after {_rounded(waits)} ({prefix_of(hop)}{limit}), "
        f"{how.format(agent=agent, caller=caller)}. "
        f"With its calls to {callees}, that task takes {_rounded(takes)} {when}."
    )
    return EarlyGiveUp(limit, max(too_long)[0], warning)


def _with_an_endless_task(scenario: Scenario, hop: str) -> Scenario:
    design = one_calm_intent(scenario)
    own = {each.local_name: each.get(design) for each in hop_settings(hop).values() if each.local_name in SETTINGS}
    return Scenario().vary({**own, **_NO_CALLS, "server.work": LONGEST_DURATION, "workload.intents": 1})


@lru_cache(maxsize=256)
def _first_give_up(endless: Scenario) -> tuple[float, str, str]:
    """Say when a task that never ends is given up or begun again, in what way, and because of which setting."""
    limit = "proxy.retry_after"  # Only this repeats a message while no wait has run out.
    for record in worst_case_trace(endless, {}, _MOST_STEPS).records:
        limit = _LIMITS.get(_event_of(record), limit)
        if isinstance(record, Note) and record.kind is EventKind.KILLED:
            return record.time, "the work of a task at {agent} is stopped", limit
        if isinstance(record, Note) and record.kind is EventKind.EXECUTION and record.execution > 1:
            return record.time, "the work of a task at {agent} is begun again", limit
        if isinstance(record, ClientMove) and record.target in BELIEFS:
            return record.time, "{caller} gives up on its task at {agent}", limit
    return math.inf, "", limit


def _for_a_patient_caller(scenario: Scenario, hop: str) -> Scenario:
    top = scenario.hops[hop].server
    calls = {"server.work": top.work, "server.calls": top.calls, "server.call_order": top.call_order}
    agents = {name: scenario.agents[name] for name in hops_below(scenario, hop)}
    return one_calm_intent(Scenario(client={"timeout": LONGEST_DURATION, "attempts": 1}).vary(calls, agents=agents))


@lru_cache(maxsize=256)
def _task_durations(patient: Scenario) -> list[tuple[float, str]]:
    """Give the time that a task takes for a caller that waits for ever, in the likeliest case first."""
    usual, slow = (
        patient.vary({f"{prefix_of(name)}server.work": level(each.server.work) for name, each in patient.hops.items()})
        for level in (p50, p99)
    )
    times = [
        (_time_taken(usual, {}), "even with usual work and no fault"),
        (_time_taken(slow, {}), "if all work is at its p99"),
    ]
    if waits := {name: each.client.answer_after for name, each in patient.agents.items() if each.client.answer_after}:
        asked = usual.vary({f"{prefix_of(name)}client.answer_after": p99(wait) for name, wait in waits.items()})
        times.append((_time_taken(asked, {}, asks=True), "if a person below is slow to answer"))
    faults = {"every reply from {} is lost": ("send.reply", "drop"), "{} hangs": ("before_effect", "hang")}
    with_a_fault = (
        (_time_taken(usual, {(name, step): always(kind)}), f"if {words.format(name)}")
        for name in patient.server.calls
        for words, (step, kind) in faults.items()
    )
    return [*times, max(with_a_fault)]


def _time_taken(scenario: Scenario, schedule: FaultSchedule, asks: bool = False) -> float:
    return worst_case_run(scenario, schedule, _MOST_STEPS, asks).finished[1] / SECOND


def _event_of(record: Record) -> object:
    if isinstance(record, Note):
        return record.kind
    if isinstance(record, ClientMove):
        return record.reason if record.reason is ClientReason.DEADLINE else record.target
    return record.reason if isinstance(record, TaskMove) else None


def _rounded(seconds: float) -> str:
    return format_duration(round(seconds) if seconds >= 100 else float(f"{seconds:.3g}"))
