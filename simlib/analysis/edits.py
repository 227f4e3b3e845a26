"""Changes to a design that are worth trying."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

from simlib.errors import ScenarioError
from simlib.scenario.fields import p99
from simlib.scenario.keys import KEYS
from simlib.scenario.schema import Scenario, strategy_of
from simlib.scenario.strategies import no_key
from simlib.scenario.units import LONGEST_DURATION

Edit: TypeAlias = tuple[tuple[str, Any], ...]

# These must outlast the work, which can be longer than any of their usual values.
_OUTLAST_THE_WORK = ("client.timeout", "client.stall_cap", "server.stall_cap", "server.drain")
# Pairs that can mend together what neither mends alone, so that no ranking of single changes would lead to them.
PARTNERS: tuple[Edit, ...] = (
    (("strategy", "message-id"), ("client.message_id", "per-intent")),
    (("strategy", "message-id"), ("dedup.window", 86_400.0)),
    (("strategy", "message-id"), ("dedup.claim", "on-accept")),
    (("strategy", "message-id"), ("client.attempts", 6)),
    (("server.on_restart", "resume"), ("server.effect_key", True)),
    (("server.on_restart", "resume"), ("server.store", "durable")),
    (("client.on_failed", "new-task"), ("server.effect_key", True)),
    (("client.on_failed", "new-task"), ("server.stall_cap", 60.0)),
    (("client.on_failed", "new-task"), ("server.stall_cap", 240.0)),
    (("client.mode", "polling"), ("server.stall_cap", 240.0)),
    (("client.mode", "polling"), ("client.on_stall", "cancel")),
    (("client.on_stall", "cancel-then-new-task"), ("server.effect_key", True)),
)
# Keys that only matter under some value of another: trying them elsewhere is wasted time.
_ONLY_IF_FOLLOWING = (
    *("client.poll", "client.poll_factor", "client.reads", "client.confirm_absent"),
    *("client.stall_cap", "client.on_stall", "server.streaming", "server.resume"),
)
_ONLY_IN_MODE = {
    "client.on_cut": ("streaming",),
    "server.keepalive": ("streaming",),
    "server.push_attempts": ("push",),
    "client.event_dedup": ("streaming", "push"),
}


def singles(scenario: Scenario) -> list[Edit]:
    ample = min(math.ceil(4 * p99(scenario.server.work) / 60) * 60.0, LONGEST_DURATION)
    values = [(name, value) for name, key in KEYS.items() for value in key.tries]
    values += [(name, ample) for name in _OUTLAST_THE_WORK if ample > max(filter(None, KEYS[name].tries))]
    return [(part,) for part in values]


def edited(scenario: Scenario, edit: Edit) -> Scenario | None:
    """None if a part of the edit changes nothing, can have no effect, or contradicts the design."""
    if len(dict(edit)) < len(edit) or any(KEYS[name].get(scenario) == value for name, value in edit):
        return None
    try:
        design = scenario.vary(dict(edit))
    except ScenarioError:
        return None
    return None if any(_is_idle(design, name) for name, _ in edit) else design


def describe(edit: Iterable[tuple[str, Any]]) -> str:
    return " and ".join(f"{name} = {KEYS[name].text(value)}" for name, value in edit)


def _is_idle(design: Scenario, name: str) -> bool:
    if name.startswith("dedup.") or name == "client.on_conflict":
        return strategy_of(design).key is no_key
    if name == "client.failed_read":
        return not strategy_of(design).read_first
    if name in _ONLY_IF_FOLLOWING:
        return design.client.mode == "blocking" and not (strategy_of(design).read_first or design.server.input_rate)
    if name == "server.drain":
        return not design.server.deploy_every
    return name in _ONLY_IN_MODE and design.client.mode not in _ONLY_IN_MODE[name]
