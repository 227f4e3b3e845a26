"""One intent under other designs, on the same luck."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from simlib.errors import ScenarioError
from simlib.model.run import trace_and_cost
from simlib.model.states import Outcome
from simlib.model.trace import Admission, Trace
from simlib.scenario.keys import KEYS, differences
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.strategies import STRATEGIES, Strategy
from simlib.scenario.units import bare, suggestion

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
            other, cost = trace_and_cost(scenario.vary({key: value}), trace.intent)
        except ScenarioError:  # the setting contradicts another key
            other, cost = trace, 0
        if other.outcome is not trace.outcome:
            changes += (Change(key, value, other.outcome, len(_first_replica(trace) | _first_replica(other)) > 1),)
        yield WhatIf(changes, tried, len(settings))
        rerun += cost
        if rerun > MOST_INTENTS_RERUN:
            return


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
