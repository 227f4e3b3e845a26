"""Make smaller and neighbouring versions of a scenario, for pictures that must keep up with a slider."""

from functools import lru_cache
from typing import Any

from simlib.model import TooManySteps, run
from simlib.scenario.hops import FIRST_HOP, Agents
from simlib.scenario.schema import Hop, Scenario
from simlib.scenario.sections import DedupSettings
from simlib.scenario.strategies import MAIN_STRATEGIES, STRATEGIES, Strategy, no_key

_PILOT_INTENTS = 10
_NO_DEDUP = DedupSettings.model_construct()


def first_intents(scenario: Scenario, most: int) -> Scenario:
    """Keep at most this many intents, and only their scripted faults and task durations."""
    if scenario.workload.intents <= most:
        return scenario
    faults = [fault for fault in scenario.faults if fault.intent <= most]
    lengths = [length for length in scenario.lengths if length.intent <= most]
    return scenario.vary({"workload.intents": most, "faults": faults, "lengths": lengths})


@lru_cache(maxsize=64)
def intents_within(scenario: Scenario, steps: int) -> int:
    """Estimate from the first few intents how many fit in this many steps. If even those do not, return 0."""
    pilot = first_intents(scenario, _PILOT_INTENTS)
    try:
        return pilot.workload.intents * steps // run(pilot, most_steps=steps).steps
    except TooManySteps:
        return 0


def under_each_strategy(scenario: Scenario, hop: str = FIRST_HOP) -> dict[str, Scenario]:
    """Return the scenario with each main strategy at one hop, and with its own, by the name that `row_name` gives."""
    settings = scenario.agents[hop] if hop else scenario
    strategies = {name: name for name in MAIN_STRATEGIES} | {row_name(settings): settings.strategy}
    return {name: _under(scenario, hop, strategy) for name, strategy in strategies.items()}


def row_name(hop: Hop) -> str:
    name = str(hop.strategy)
    is_namesake = not isinstance(hop.strategy, str) and name in STRATEGIES
    return f"your {name}" if is_namesake else name


def swapped(scenario: Scenario, hop: str, **changes: Any) -> Scenario:
    """Do what `vary` does at one hop, without reading or checking values. A dict changes part of a section."""
    settings = scenario.agents[hop] if hop else scenario
    for name, section in changes.items():
        if isinstance(section, dict):
            changes[name] = getattr(settings, name).model_copy(update=section)
    if hop:
        changes = {"agents": Agents({**scenario.agents, hop: scenario.agents[hop].model_copy(update=changes)})}
    return scenario.model_copy(update=changes)


def _under(scenario: Scenario, hop: str, strategy: str | Strategy) -> Scenario:
    # A server without keys never looks at [dedup], so its runs can be reused while the window moves.
    if isinstance(strategy, str) and STRATEGIES[strategy].key is no_key:
        return swapped(scenario, hop, strategy=strategy, dedup=_NO_DEDUP)
    return swapped(scenario, hop, strategy=strategy)
