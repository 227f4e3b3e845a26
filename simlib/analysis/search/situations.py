"""What the search runs: a design with all chance taken out, once for each way that chance could have set it up."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from simlib.scenario.fields import Spread, p50, p99
from simlib.scenario.keys import KEYS
from simlib.scenario.schema import Scenario
from simlib.scenario.strategies import Strategy
from simlib.scenario.units import format_duration

# The search makes its own faults. An agent that always fails, rejects or asks is no fault, so those rates stay at 1.
_FAULT_KEYS = (
    *("network.request_loss", "network.reply_loss", "network.burst", "network.duplication", "network.stream_cut"),
    *("network.outages", "server.hang_rate", "server.restart_every", "server.deploy_every", "faults"),
)
_AGENT_RATES = ("server.failure_rate", "server.reject_rate")
_ALONE = {
    "workload.intents": 1,
    "workload.clients": 1,
    "workload.arrivals": "fixed",
    "workload.repeat_rate": 0,
    "client.id_reuse_rate": 0,
}

_Choices = dict[str, dict[str, Any]]  # changes to the scenario, by the words for them


@dataclass(frozen=True)
class Situation:
    scenario: Scenario
    label: str  # what sets it apart from the plainest one, which has ""


def situations_of(scenario: Scenario) -> list[Situation]:
    """The plainest comes first."""
    quiet = {key: KEYS[key].default for key in _turned_off(scenario)} | _ALONE
    if _has_medians(scenario):
        quiet["spreads"] = "median"
    company: _Choices = {"": {}, **_pairs(scenario)}
    ways = product(company.items(), _questions(scenario).items(), _works(scenario).items())
    return [
        Situation(scenario.vary(quiet | pair | asks | work), ", ".join(filter(None, (who, how, pace))))
        for (who, pair), (how, asks), (pace, work) in ways
    ]


def choices_made(scenario: Scenario) -> list[str]:
    """What `situations_of` did to the scenario, as sentences."""
    notes, work, pairs = [], scenario.server.work, _pairs(scenario)
    if off := _turned_off(scenario):
        names = ", ".join("the file's scripted faults" if key == "faults" else key for key in off)
        notes.append(f"Turned off, so that only the search's own faults strike: {names}.")
    if isinstance(work, Spread):
        notes.append(
            f"Work is tried at its p50, {format_duration(work.p50)}, and its p99, {format_duration(work.p99)}."
        )
    if _has_medians(scenario):
        notes.append("Latency and jitter take their medians.")
    if 0 < scenario.server.input_rate < 1:
        notes.append("The agent is tried both asking for input and not asking.")
    if pairs:
        notes.append(f"Intents can collide here, so one runs alone, and then {'; '.join(pairs)}.")
    return [*notes, f"Load is not searched: {'at most two intents run' if pairs else 'one intent runs, alone'}."]


def _turned_off(scenario: Scenario) -> list[str]:
    faults = [key for key in _FAULT_KEYS if KEYS[key].get(scenario)]
    return faults + [key for key in _AGENT_RATES if 0 < KEYS[key].get(scenario) < 1]


def _has_medians(scenario: Scenario) -> bool:
    return isinstance(scenario.network.latency, Spread) or scenario.client.jitter != "none"


def _works(scenario: Scenario) -> _Choices:
    usual, slow = p50(scenario.server.work), p99(scenario.server.work)
    slower = {f"work at its p99 of {format_duration(slow)}": {"server.work": slow}} if slow > usual else {}
    return {"": {"server.work": usual}, **slower}


def _questions(scenario: Scenario) -> _Choices:
    if 0 < scenario.server.input_rate < 1:
        return {"": {"server.input_rate": 0}, "an agent that asks for input": {"server.input_rate": 1}}
    return {"": {}}


def _pairs(scenario: Scenario) -> _Choices:
    """Each way in which two intents can meet on a key or a context. Nothing is known of a user's own key."""
    workload, client = scenario.workload, scenario.client
    is_own = isinstance(scenario.strategy, Strategy)
    pairs: _Choices = {}
    for reuses, repeats in product(_possible(client.id_reuse_rate), _possible(workload.repeat_rate)):
        has = {"one messageId": reuses, "the same request": repeats, "one context": workload.per_context > 1}
        shared = " and ".join(words for words, is_so in has.items() if is_so)
        if workload.intents > workload.clients and (shared or is_own):
            rates = {"client.id_reuse_rate": reuses, "workload.repeat_rate": repeats}
            pairs |= _spaced(scenario, workload.clients, f"with {shared}" if shared else "of one caller", rates)
    if min(workload.intents, workload.clients) > 1 and (client.message_id == "counter" or is_own):
        pairs |= _spaced(scenario, 1, "from two callers", {"workload.clients": 2})
    return pairs


def _spaced(scenario: Scenario, intervals: int, words: str, changes: dict[str, Any]) -> _Choices:
    """Two intents their usual gap apart; and together too, if arrivals are random and so any gap can happen."""
    usual = min(round(scenario.workload.interval * intervals, 6), KEYS["workload.interval"].kind.high or 0)
    return {
        f"two intents {f'{format_duration(gap)} apart' if gap else 'at once'} {words}": {
            "workload.intents": 2,
            "workload.interval": gap,
            **changes,
        }
        for gap in ((usual, 0) if scenario.workload.arrivals == "poisson" else (usual,))
    }


def _possible(rate: float) -> list[int]:
    return [happens for happens, can in enumerate((rate < 1, rate > 0)) if can]
