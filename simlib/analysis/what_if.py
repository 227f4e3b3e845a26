"""One intent under other designs, on the same luck."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from simlib.errors import LabError, ScenarioError
from simlib.model.clock import SECOND
from simlib.model.run import run, trace_of
from simlib.model.states import Outcome
from simlib.model.trace import Admission, Trace
from simlib.scenario.keys import KEYS, differences
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.strategies import STRATEGIES, Strategy
from simlib.scenario.units import bare, parse_count, suggestion

# Where intents share their fate, each setting means running all the earlier ones too.
MOST_INTENTS_RERUN = 200_000
Against: TypeAlias = Scenario | Strategy | Mapping[str, Any] | str | Path


@dataclass(frozen=True)
class Change:
    key: str
    value: Any
    outcome: Outcome
    is_rerouted: bool  # its request went to another replica, so the setting itself may deserve no credit


@dataclass(frozen=True)
class WhatIf:
    """Of `total` single settings, `tried` have been run so far; `changes` are those that gave another outcome."""

    changes: tuple[Change, ...]
    tried: int
    total: int


def what_if(trace: Trace) -> Iterator[WhatIf]:
    """Try each design key at each value worth trying, one at a time, and yield the findings so far after each."""
    scenario = trace.scenario
    settings = [(key.name, value) for key in KEYS.values() for value in key.tries if value != key.get(scenario)]
    changes: tuple[Change, ...] = ()
    rerun = 0
    for tried, (key, value) in enumerate(settings, 1):
        try:
            other, cost = _trace_and_cost(scenario.vary({key: value}), trace.intent)
        except ScenarioError:  # the setting contradicts another key
            other, cost = trace, 0
        if other.outcome is not trace.outcome:
            changes += (Change(key, value, other.outcome, len(_first_replica(trace) | _first_replica(other)) > 1),)
        yield WhatIf(changes, tried, len(settings))
        rerun += cost
        if rerun > MOST_INTENTS_RERUN:
            return


def quick_trace(scenario: Scenario, intent: int) -> Trace:
    """The same as `trace_of`, without running intents that begin too late to matter."""
    return _trace_and_cost(scenario, intent_of(scenario, intent))[0]


def intent_of(scenario: Scenario, intent: object) -> int:
    try:
        return parse_count(intent, 1, scenario.workload.intents)
    except ValueError as error:
        raise LabError(f"intent: {error}") from None


def second_design(scenario: Scenario, against: Against) -> dict[str, Any]:
    """The changes that turn `scenario` into the design beside it, which takes its seed and, having none, its faults."""
    if isinstance(against, Strategy) or (isinstance(against, str) and _names_a_strategy(against)):
        against = {"strategy": against}
    if isinstance(against, Mapping):
        return differences(scenario, scenario.vary(against))
    try:
        other = as_scenario(against)
    except ScenarioError as error:
        if isinstance(against, str) and not Path(against).suffix and (hint := suggestion(against, STRATEGIES)):
            raise ScenarioError(f"no such strategy, file or preset{hint}", source=against) from error
        raise
    shared = ("seed",) if other.faults else ("seed", "faults")
    return {key: value for key, value in differences(scenario, other).items() if key not in shared}


def _first_replica(trace: Trace) -> set[str]:
    return {*[record.actor for record in trace.records if isinstance(record, Admission)][:1]}


def _names_a_strategy(name: str) -> bool:
    return {*map(bare, name.split("+"))} <= {*map(bare, STRATEGIES)}


def _trace_and_cost(scenario: Scenario, intent: int) -> tuple[Trace, int]:
    if not scenario.shares_fate:
        return trace_of(scenario, intent), 1
    cost, later = 0, 64
    while (last := intent + later) < scenario.workload.intents:
        faults = [fault for fault in scenario.faults if fault.intent <= last]
        ledger = run(scenario.vary({"workload.intents": last, "faults": faults}), {intent})
        trace, cost = ledger.traces[intent], cost + last
        end = max(getattr(record, "arrives", None) or record.time for record in trace.records)
        # A stuck task is never done with: a much later crash may yet fail it, or run it again.
        if not trace.stuck_tasks and trace.started + end < ledger.started[last] / SECOND:
            return replace(trace, scenario=scenario), cost
        later *= 8
    return trace_of(scenario, intent), cost + scenario.workload.intents
