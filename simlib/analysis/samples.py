"""Smaller and neighbouring versions of a scenario, for pictures that must keep up with a slider."""

from simlib.scenario.limits import expected_steps
from simlib.scenario.schema import Scenario
from simlib.scenario.sections import Dedup
from simlib.scenario.strategies import MAIN_STRATEGIES, STRATEGIES, no_key


def first_intents(scenario: Scenario, most: int) -> Scenario:
    """The scenario with at most this many intents, and with only their scripted faults."""
    if scenario.workload.intents <= most:
        return scenario
    return scenario.vary({"workload.intents": most, "faults": [f for f in scenario.faults if f.intent <= most]})


def intents_within(scenario: Scenario, steps: int) -> int:
    """About how many of its intents can be run in this many polls, pings, chunks and restarts."""
    needed = sum(count for _, count in expected_steps(scenario).values())
    return int(scenario.workload.intents * steps / needed)


def rivals(scenario: Scenario) -> dict[str, Scenario]:
    """The scenario under each main strategy and under its own, by the name that `row_name` gives."""
    variants = {name: scenario.model_copy(update={"strategy": name}) for name in MAIN_STRATEGIES}
    variants[row_name(scenario)] = scenario
    return {name: _without_idle_keys(variant) for name, variant in variants.items()}


def row_name(scenario: Scenario) -> str:
    name = str(scenario.strategy)
    is_namesake = not isinstance(scenario.strategy, str) and name in STRATEGIES
    return f"your {name}" if is_namesake else name


def _without_idle_keys(scenario: Scenario) -> Scenario:
    """A server without keys never looks at [dedup], so its runs can be reused while the window moves."""
    if isinstance(scenario.strategy, str) and STRATEGIES[scenario.strategy].key is no_key:
        return scenario.model_copy(update={"dedup": Dedup()})
    return scenario
