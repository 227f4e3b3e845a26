"""The server as a whole: replicas that take requests in turn, crashes and deploys, and the system behind the effect."""

from collections.abc import Generator
from itertools import count
from typing import Any

import simpy

from simlib.model.calls import Call
from simlib.model.chance import Intent
from simlib.model.dedup import KeyTable
from simlib.model.handlers import HANDLERS
from simlib.model.protocol import Fate, Receipt
from simlib.model.replica import Replica
from simlib.model.task import Store, Task
from simlib.model.trace import Happening
from simlib.model.world import World


class Server:
    def __init__(self, world: World) -> None:
        config = world.config.server
        self._world = world
        self.tasks: list[Task] = []  # a task's id is its place here
        self.keeps_history = bool(config.read_lag) or config.resume == "replay"
        self.chunks_before_effect = sum(i / config.chunks < config.effect_at for i in range(1, config.chunks + 1))
        self._business_keys: set[int] | None = set() if config.effect_key else None

        store = Store() if config.store == "durable" else None
        keys = KeyTable(world) if store is not None and world.config.dedup.store == "with-tasks" else None
        self.replicas = [Replica(world, number, store, keys) for number in range(1, config.replicas + 1)]
        self._turn = -1
        self._deploying: Replica | None = None
        if config.restart_every:
            for replica in self.replicas:
                world.clock.process(self._crash_at_random(replica, config.restart_every))
        if config.deploy_every:
            world.clock.process(self._deploy(config.deploy_every))

    def receive(self, call: Call, body: Any) -> Receipt:
        replicas = self.replicas
        self._turn = (self._turn + 1) % len(replicas)
        if replicas[self._turn] is self._deploying:
            self._turn = (self._turn + 1) % len(replicas)
        replica = replicas[self._turn]
        if replica is self._deploying or not replica.is_up:
            return replica.name, Fate.DOWN
        HANDLERS[call.method](replica, call, body)
        return replica.received

    def perform_effect(self, intent: Intent, replica: Replica, task: Task) -> None:
        keys = self._business_keys
        applied = keys is None or intent.number not in keys
        if keys is not None:
            keys.add(intent.number)
        self._world.ledger.effects[intent.number] += applied
        if intent.trace:
            intent.trace.effect(replica.name, task.id, applied)

    def _crash_at_random(self, replica: Replica, mean: float) -> Generator[simpy.Event, None, None]:
        world = self._world
        luck = world.chance.of(replica.name)
        for nth in count(1):
            # At least a microsecond, so that time always moves on.
            yield world.clock.timeout(luck.exponential("crash", nth, mean) // 1 + 1)
            if not world.unfinished:
                return
            replica.crash("random")
            yield world.clock.timeout(world.config.server.downtime)

    def _deploy(self, period: float) -> Generator[simpy.Event, None, None]:
        world, clock = self._world, self._world.clock
        for nth in count(1):
            yield clock.timeout(max(nth * period - clock.now, 0))
            if not world.unfinished:
                return
            for replica in self.replicas:
                self._deploying = replica
                replica.note(Happening.DRAIN)
                yield clock.timeout(world.config.server.drain)
                replica.crash("deploy")
                yield clock.timeout(replica.back_at - clock.now)
            self._deploying = None
