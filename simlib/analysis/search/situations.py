"""The search runs a design with its randomness taken out, once for each way in which it could be set up."""

from itertools import product
from typing import Any

from simlib.analysis.search.compiled import Situation
from simlib.model import opening_messages
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Interaction, Scenario, interactions, settings_with
from simlib.scenario.settings import SETTINGS, Setting, defaults_of, settings_set
from simlib.scenario.traits import Trait
from simlib.scenario.units import format_duration

_SHARED = {"message_id": "one messageId", "payload": "the same request", "context_id": "one context"}
_Choices = dict[str, dict[str, Any]]  # changes to the scenario, by the words for them


def situations_of(scenario: Scenario) -> list[Situation]:
    """List them with the simplest first."""
    alone = scenario.vary(_one_quiet_intent(scenario))
    choices = ({"": {}, **pairs(scenario)}, questions(scenario), jitter_ends(scenario))
    return [
        Situation(alone.vary(pair | asks | waits), ", ".join(filter(None, (who, how, when))))
        for (who, pair), (how, asks), (when, waits) in product(*(each.items() for each in choices))
    ]


def fault_settings(scenario: Scenario) -> list[Setting]:
    """List the settings that bring faults. An agent that always fails or rejects is a design, and not a fault."""
    errors = [each for each in settings_set(scenario, Trait.AGENT_ERROR) if each.get(scenario) < 1]
    return [each for each in settings_set(scenario, Trait.FAULT) if each.name != "lengths"] + errors


def without_faults(scenario: Scenario) -> Scenario:
    return scenario.vary(defaults_of(fault_settings(scenario)))


def questions(scenario: Scenario) -> _Choices:
    """Of the agents that may or may not ask for input, let none ask, each one alone, and all."""
    names = {
        hop: f"{prefix_of(hop)}server.input_rate"
        for hop, each in scenario.hops.items()
        if 0 < each.server.input_rate < 1
    }
    never = dict.fromkeys(names.values(), 0)
    each = {
        f"{hop} asking for input" if hop else "an agent that asks for input": never | {name: 1}
        for hop, name in names.items()
    }
    return {"": never, **each, **({"all agents asking for input": dict.fromkeys(never, 1)} if len(names) > 1 else {})}


def jitter_ends(scenario: Scenario) -> _Choices:
    """Put the jittered waits at their median, and at each end of their range."""
    names = [
        f"{prefix_of(hop)}client.jitter_at"
        for hop, each in scenario.hops.items()
        if each.client.jitter != "none" and each.client.jitter_at is None and scenario.spreads == "random"
    ]
    ends = {"the longest jittered waits": 1, "the shortest jittered waits": 0} if names else {}
    return {"": {}, **{words: dict.fromkeys(names, end) for words, end in ends.items()}}


def pairs(scenario: Scenario) -> _Choices:
    """Find each way in which two intents can meet on a key or a context, from the messages that they would send."""
    callers, alone = scenario.workload.clients, scenario.vary(_one_quiet_intent(scenario))
    rates = {each.name: each.get(scenario) for each in settings_set(scenario, Trait.COLLIDING | Trait.RANDOM)}
    kept = {each.name: each.get(scenario) for each in settings_set(scenario, Trait.COLLIDING)}
    # Each way has how many intervals apart the two begin, and what makes them meet.
    ways = [(callers, kept | dict(zip(rates, each, strict=True))) for each in product(*map(_possible, rates.values()))]
    if callers > 1:
        ways.append((1, {"workload.clients": 2}))
    found: _Choices = {}
    for intervals, changes in ways:
        pair = alone.vary(changes | {"workload.intents": 2})
        first, second = opening_messages(pair)
        shared = [words for part, words in _SHARED.items() if getattr(first, part) == getattr(second, part) is not None]
        if shared or Interaction.KEYS in interactions(pair):
            how = f"with {' and '.join(shared)}" if shared else "of one caller"
            found |= _spaced(scenario, intervals, "from two callers" if pair.workload.clients > 1 else how, changes)
    return found


def _one_quiet_intent(scenario: Scenario) -> dict[str, Any]:
    quiet = defaults_of(fault_settings(scenario) + settings_set(scenario, Trait.COLLIDING))
    alone = {"workload.intents": 1, "workload.clients": 1, "workload.arrivals": "fixed", "lengths": ()}
    is_drawn = any(not isinstance(value, float) for value in settings_with(scenario, Trait.SPREAD).values())
    return quiet | alone | ({"spreads": "median"} if is_drawn else {})


def _spaced(scenario: Scenario, intervals: int, words: str, changes: dict[str, Any]) -> _Choices:
    """Begin two intents their usual gap apart, and also together if arrivals are random and any gap can occur."""
    usual = min(round(scenario.workload.interval * intervals, 6), SETTINGS["workload.interval"].kind.high or 0)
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
