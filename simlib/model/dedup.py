"""The keys that a server holds: their scope, their window and when they are claimed."""

import math
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from simlib.model.calls import Call
from simlib.model.protocol import Refusal
from simlib.model.states import TERMINAL, Entry
from simlib.model.task import Task
from simlib.model.trace import Happening
from simlib.model.world import World
from simlib.scenario.strategies import Message

if TYPE_CHECKING:
    from simlib.model.replica import Replica

# The strategy's key, behind whatever the scope compares it within.
ScopedKey: TypeAlias = tuple[Hashable, Hashable]


class KeyTable:
    def __init__(self, world: World) -> None:
        self._world, self._config = world, world.config.dedup
        self._claims: dict[ScopedKey, tuple[float, Task, Message]] = {}
        self._number = len(world.ledger.key_tables_lost)
        world.ledger.key_tables_lost.append(math.inf)

    def key_for(self, caller: int, message: Message) -> ScopedKey | None:
        key, scope = self._world.strategy.key(message), self._config.scope
        if key is None:
            return None
        if scope == "context":
            within = message.context_id if message.task_id is None else message.task_id
            return None if within is None else (within, key)
        return caller if scope == "caller" else None, key

    def look_up(self, key: ScopedKey, message: Message, call: Call, actor: str) -> Task | Refusal | None:
        """What a repeat gets; None if the message is no repeat as far as this table knows."""
        claim = self._claims.get(key)
        if claim is None:
            return None
        world, intent = self._world, call.intent
        expires, task, first = claim
        if world.clock.now >= expires:
            if intent.trace:
                intent.trace.note(actor, Happening.KEY_EXPIRED, task.id, str(key[1]))
            return None
        refusal = None
        if world.strategy.conflicts(first, message):
            refusal = Refusal.CONFLICT
        elif self._config.in_flight == "conflict" and task.state not in TERMINAL:
            refusal = Refusal.STILL_RUNNING
        (world.ledger.conflicts if refusal else world.ledger.dedup_hits)[intent.number] += 1
        if intent.trace:
            intent.trace.admitted(actor, Entry.CONFLICT if refusal else Entry.KEY_HIT, message, task.snapshot())
        return refusal or task

    def register(self, key: ScopedKey, message: Message, task: Task, replica: "Replica") -> None:
        if self._config.claim == "on-accept":
            self._claim(key, message, task, replica)
        else:
            task.on_finish += (partial(self._claim_late, key, message, task, replica),)

    def lose(self) -> None:
        self._claims.clear()
        self._world.ledger.key_tables_lost[self._number] = self._world.clock.now

    def _claim_late(self, key: ScopedKey, message: Message, task: Task, replica: "Replica") -> None:
        # A crash may have taken this table, and another task may have finished first with this key.
        if replica.keys is self and (key not in self._claims or self._claims[key][0] <= self._world.clock.now):
            self._claim(key, message, task, replica)

    def _claim(self, key: ScopedKey, message: Message, task: Task, replica: "Replica") -> None:
        ledger, now, window = self._world.ledger, self._world.clock.now, self._config.window
        self._claims[key] = now + window, task, message
        ledger.claim_times.append(now)
        ledger.claim_tables.append(self._number)
        for recorder in task.recorders:
            recorder.claimed(replica.name, key[1], task.id, window)
