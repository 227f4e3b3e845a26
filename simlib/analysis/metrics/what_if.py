"""Rerun one intent under other designs, with the same seed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeAlias

from simlib.errors import ScenarioError
from simlib.model import trace_and_cost, trace_of
from simlib.model.engine.states import Outcome
from simlib.model.engine.trace import Sent, Trace
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.settings import changes_between, hop_settings
from simlib.scenario.strategies import STRATEGIES, Strategy
from simlib.scenario.units import bare, suggestion

Against: TypeAlias = Scenario | Strategy | Mapping[str, Any] | str | Path


@dataclass(frozen=True)
class WhatIfChange:
    setting: str
    value: Any
    outcome: Outcome
    is_rerouted: bool  # a request went to another replica, so the setting itself may deserve no credit


@dataclass(frozen=True)
class WhatIf:
    """Of `total` single settings, `tried` have been run so far; `changes` are those that gave another outcome."""

    changes: tuple[WhatIfChange, ...]
    tried: int
    total: int


def what_if(trace: Trace, most_reruns: int = 600_000) -> Iterator[WhatIf]:
    """Try each design choice at each value worth trying, one at a time, and yield the findings so far after each.

    Where intents are correlated, each setting means running all the earlier ones too. So it stops once it has run
    `most_reruns` intents, counting each once for each hop.
    """
    scenario = trace.scenario
    settings = _settings(scenario)
    changes: tuple[WhatIfChange, ...] = ()
    rerun = 0
    for tried, (name, value) in enumerate(settings, 1):
        try:
            other, cost = trace_and_cost(scenario.vary({name: value}), trace.intent)
        except ScenarioError:  # The setting contradicts another one.
            other, cost = trace, 0
        if other.outcome is not trace.outcome:
            changes += (WhatIfChange(name, value, other.outcome, _may_be_routing(trace, other)),)
        yield WhatIf(changes, tried, len(settings))
        rerun += cost * len(scenario.hops)
        if rerun > most_reruns:
            return


def second_design(scenario: Scenario, against: Against) -> dict[str, Any]:
    """Return the changes that lead to the other design. It takes this seed, and these faults if it has none."""
    if isinstance(against, Strategy) or (isinstance(against, str) and _names_a_strategy(against)):
        against = {"strategy": against}
    if isinstance(against, Mapping):
        return changes_between(scenario, scenario.vary(against))
    try:
        other = as_scenario(against)
    except ScenarioError as error:
        if isinstance(against, str) and not Path(against).suffix and (hint := suggestion(against, STRATEGIES)):
            raise ScenarioError(f"no such strategy, file or preset{hint}", source=against) from error
        raise
    shared = ("seed",) if other.faults else ("seed", "faults")
    return {name: value for name, value in changes_between(scenario, other).items() if name not in shared}


def _settings(scenario: Scenario) -> list[tuple[str, Any]]:
    """The hops take turns, so that each has had some if the search is cut short."""
    by_hop = (
        [
            (setting.name, value)
            for setting in hop_settings(hop).values()
            for value in setting.tries
            if value != setting.get(scenario) and not setting.why_idle(scenario)
        ]
        for hop in scenario.hops
    )
    return [setting for turn in zip_longest(*by_hop) for setting in turn if setting]


def _may_be_routing(before: Trace, after: Trace) -> bool:
    """Say whether the requests went to other replicas, and with a single replica the setting would not do the same."""
    hops = before.scenario.hops
    pairs = (pair for hop in hops for pair in zip(_route(before, hop), _route(after, hop), strict=False))
    if all(ours == theirs for ours, theirs in pairs):
        return False
    alone = {f"{prefix_of(hop)}server.replicas": 1 for hop in hops}
    without, with_it = (trace_of(each.scenario.vary(alone), each.intent).outcome for each in (before, after))
    return with_it is without or with_it is not after.outcome


def _route(trace: Trace, hop: str) -> list[str]:
    """List the replicas that the opening messages of one hop came to."""
    sent = (record for record in trace.records if isinstance(record, Sent) and record.hop == hop)
    return [message.receiver for message in sent if message.step == "send.request" and message.arrives is not None]


def _names_a_strategy(name: str) -> bool:
    return {*map(bare, name.split("+"))} <= {*map(bare, STRATEGIES)}
