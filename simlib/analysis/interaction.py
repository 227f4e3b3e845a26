"""Work out which intents can be simulated apart, and what intents compete for."""

from collections.abc import Callable, Hashable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from simlib.analysis.records import Ints
from simlib.analysis.worst_case import one_calm_intent
from simlib.model import opening_messages, run
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Interaction, Scenario, interactions, settings_with, strategy_of
from simlib.scenario.sections import ClientSettings, WorkloadSettings
from simlib.scenario.settings import find_setting, settings_set
from simlib.scenario.strategies import Message, Strategy, by_message_id
from simlib.scenario.traits import Trait
from simlib.scenario.units import LONGEST_DURATION

TURNS = "turns at replicas that each have their own store"


def interaction_groups(scenario: Scenario) -> Ints:
    """Label each intent with the index of the first one in its group. A group can be simulated without the others."""
    ways, intents = interactions(scenario), scenario.workload.intents
    if Interaction.SERVERS in ways or _has_custom_key(scenario):
        return np.zeros(intents, dtype=np.int64)
    if Interaction.KEYS not in ways:
        return np.arange(intents)
    keys = frozenset(strategy_of(hop).key for hop in scenario.hops.values())
    if scenario.agents:  # An id that is passed down names the context there too.
        keys |= {by_message_id}
    return _groups_by_key(scenario.seed, scenario.workload, scenario.client, keys)


def interchangeable(scenario: Scenario, groups: Ints) -> NDArray[np.bool_]:
    """Say which intents differ only in their random draws, and not in their group, script or time of day."""
    is_alone: NDArray[np.bool_] = (np.bincount(groups)[groups] == 1) & (interactions(scenario) in Interaction.KEYS)
    is_alone[[each.intent - 1 for script in (scenario.faults, scenario.lengths) for each in script]] = False
    return is_alone


@lru_cache(maxsize=256)
def contested_resource(scenario: Scenario) -> str | None:
    """Name what intents compete for. Where there is something, thinner traffic would give other rates.

    The answer is `TURNS` only if there is nothing else. Unlike a queue, a turn does not depend on traffic long ago.
    """
    for name in settings_with(scenario, Trait.CONTESTED):
        return name
    if Interaction.KEYS in interactions(scenario) and (_has_custom_key(scenario) or _keys_collide(scenario)):
        return "keys that can collide"
    for hop, settings in scenario.hops.items():
        stores = (find_setting(f"{prefix_of(hop)}{section}.store") for section in ("server", "dedup"))
        if settings.server.replicas > 1 and any(
            store.get(scenario) == "memory" and not store.why_idle(scenario) for store in stores
        ):
            return TURNS
    return None


def _has_custom_key(scenario: Scenario) -> bool:
    """Nothing is known about a user's own key function, so it might give any two intents the same key."""
    return any(isinstance(hop.strategy, Strategy) for hop in scenario.hops.values())


def _keys_collide(scenario: Scenario) -> bool:
    """Make a few intents as alike as the design allows, and see whether the later ones differ from the first."""
    alike = {each.name: 1 if each.kind.name == "rate" else 2 for each in settings_set(scenario, Trait.COLLIDING)}
    at_once = {"work": 0, "read_lag": 0, "replicas": 1, "input_rate": 0}
    quick = one_calm_intent(scenario, server=at_once, network={"latency": 0}, dedup={"window": LONGEST_DURATION})
    workload = {"intents": 4, "interval": "1d", "clients": min(scenario.workload.clients, 2)}
    # A lost request makes a client read, and it may then find another intent's task.
    lost = [{"do": "drop", "at": "send.request", "intent": intent} for intent in range(1, 5)]
    ledgers = (run(quick.vary(alike, workload=workload, faults=faults)) for faults in ([], lost))
    return any(len(set(each.tasks[1:])) > 1 for ledger in ledgers for each in ledger.hops())


@lru_cache(maxsize=16)
def _groups_by_key(
    seed: int, workload: WorkloadSettings, client: ClientSettings, keys: frozenset[Callable[[Message], Hashable | None]]
) -> Ints:
    """Join two intents if their opening messages have a context or a key in common."""
    from networkx.utils import UnionFind  # It is slow to load, and most designs never get here.

    joined: UnionFind[int] = UnionFind()
    messages = opening_messages(Scenario.model_construct(seed=seed, workload=workload, client=client))
    for key in (*keys, lambda message: message.context_id):
        firsts: dict[Hashable, int] = {}
        for index, name in enumerate(map(key, messages)):
            if name is not None and (first := firsts.setdefault(name, index)) != index:
                joined.union(first, index)
    groups = np.arange(workload.intents)
    for group in joined.to_sets():
        groups[list(group)] = min(group)
    return groups
