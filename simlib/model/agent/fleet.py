"""A fleet decides whose turn it is among the replicas, when they crash and deploy, and who takes up abandoned work."""

from collections.abc import Callable, Iterator
from itertools import count

from simlib.model.agent.effects import Effects
from simlib.model.agent.execution import Execution, ExecutionContext
from simlib.model.agent.keys import KeyStore
from simlib.model.agent.replica import Replica
from simlib.model.agent.task import ActiveExecution, Store, Task
from simlib.model.agent.workflow import Callee
from simlib.model.engine.causes import CrashCause, EndReason, StartReason
from simlib.model.engine.clock import Waits, microseconds
from simlib.model.engine.decisions import Decisions, Intent
from simlib.model.engine.states import FAILED, INPUT_REQUIRED, REJECTED, WORKING
from simlib.model.engine.trace import EventKind
from simlib.model.engine.world import World
from simlib.scenario import sections


def uptimes(decisions: Decisions, hop: str, replica: int, mean: float) -> Iterator[float]:
    """Yield how long a replica stays up before each random crash: at least a microsecond, so that time moves on."""
    stream = decisions.stream(f"replica {replica}", hop)
    return (stream.exponential("crash", nth, mean) // 1 + 1 for nth in count(1))


def next_deploy(config: sections.ServerSettings, nth: int, last_ended: float) -> float | None:
    """Say when the nth periodic deploy begins, if there are any. One that is due waits for the one before it."""
    return max(nth * config.deploy_every, last_ended) if config.deploy_every else None


def deploy_length(config: sections.ServerSettings) -> float:
    """Each replica in turn drains and restarts. It is over sooner only if one of them has crashed already."""
    return config.replicas * (config.drain + config.downtime) if config.deploy_every or config.deploys else 0.0


class Fleet:
    def __init__(
        self,
        world: World,
        config: sections.ServerSettings,
        new_keys: Callable[[], KeyStore],
        keeps_keys_with_tasks: bool,
        callees: dict[str, Callee],
    ) -> None:
        self._world, self._config = world, config
        early = sum(i / config.chunks < config.effect_at for i in range(1, config.chunks + 1))
        chunks = range(1, early + 1), range(early + 1, config.chunks + 1)
        self.duties = ExecutionContext(chunks, callees, Effects(world.ledger, config), self._redeliver)
        store = Store(world, config) if config.store == "durable" else None
        shared = store, new_keys() if store and keeps_keys_with_tasks else None
        numbers = range(1, config.replicas + 1)
        self.replicas = [Replica(world, number, config, new_keys, shared, self._take_up_work) for number in numbers]
        self._turn, self._background = -1, world.background
        self._leaving: Replica | None = None  # the one that a deploy has taken out of the rotation
        self._undelivered: list[tuple[Task, ActiveExecution | None]] = []  # each with the execution whose lease ran out
        if config.restart_every:
            for number in numbers:
                world.clock.process(self._crash_at_random(number, config.restart_every))
        for crash in config.crashes:
            world.clock.process(self._crash_at(microseconds(crash.at), self.replicas[crash.replica - 1]))
        if config.deploy_every or config.deploys:
            world.clock.process(self._deploy_when_due())

    def next_in_turn(self) -> Replica:
        if self._background and (others := self._background(self._world.clock.now)):
            if self._leaving:
                for _ in range((others - 1) % max(len(self.replicas) - 1, 1) + 1):
                    self._take_turn()
            else:
                self._turn += others
        return self._take_turn()

    def _take_turn(self) -> Replica:
        """A replica that is down stays in the rotation. One that is deploying does not, unless it is the only one."""
        replicas = self.replicas
        self._turn = (self._turn + 1) % len(replicas)
        if replicas[self._turn].is_draining:
            self._turn = (self._turn + 1) % len(replicas)
        return replicas[self._turn]

    def serves(self, replica: Replica) -> bool:
        return replica.is_up and not replica.is_draining

    def home_of(self, task: Task) -> Replica:
        assert isinstance(task.home, Replica)
        return task.home

    def start(self, replica: Replica, task: Task, intent: Intent, why: StartReason) -> None:
        if task.is_rejected:
            task.move(REJECTED)
        else:
            Execution(self.duties, replica, task, intent, why)

    def _take_up_work(self, replica: Replica) -> None:
        policy = self._config.on_restart
        for task, intent in list(replica.tasks.items()):
            if policy == "fail":
                task.move(FAILED, EndReason.SERVER_RESTART)
            elif policy == "resume" and task.state is not INPUT_REQUIRED:
                self.start(replica, task, intent, StartReason.RESUMED)
        self._redeliver_waiting()

    def _redeliver(self, task: Task) -> None:
        if task.deliveries >= self._config.deliveries:
            task.move(FAILED, EndReason.LEASE_EXPIRED)
            return
        replica = self.home_of(task)
        if self._config.store == "durable":
            if not any(map(self.serves, self.replicas)):
                self._undelivered.append((task, task.newest))
                return
            while not self.serves(replica := self.next_in_turn()):
                pass
        replica.tasks[task] = intent = task.home.tasks.pop(task)
        task.home = replica
        task.deliveries += 1
        self._world.ledger.redeliveries[intent.number] += 1
        self.start(replica, task, intent, StartReason.REDELIVERED)

    def _redeliver_waiting(self) -> None:
        waiting, self._undelivered = self._undelivered, []
        for task, lapsed in waiting:
            if task.state is WORKING and task.newest is lapsed:
                self._redeliver(task)

    def _crash_at_random(self, number: int, mean_uptime: float) -> Waits[None]:
        world = self._world
        for uptime in uptimes(world.decisions, world.hop, number, mean_uptime):
            yield from self._wait(uptime)
            if not world.has_users():
                return
            world.ledger.random_crash_times.append(world.clock.now)
            world.ledger.random_crash_replicas.append(number)
            self.replicas[number - 1].crash(CrashCause.RANDOM)
            yield from self._wait(self._config.downtime)

    def _crash_at(self, time: float, replica: Replica) -> Waits[None]:
        yield from self._wait(time)
        replica.crash(CrashCause.TIMED)

    def _deploy_when_due(self) -> Waits[None]:
        """Run periodic and scripted deploys one at a time. The periodic ones end once the users have finished."""
        world, clock, nth, is_periodic = self._world, self._world.clock, 1, True
        scripted = sorted((microseconds(deploy.at) for deploy in self._config.deploys), reverse=True)
        while True:
            periodic = next_deploy(self._config, nth, clock.now) if is_periodic else None
            if scripted and (periodic is None or scripted[-1] < periodic):
                yield from self._wait(max(scripted.pop() - clock.now, 0))
                yield from self._deploy()
            elif periodic is None:
                return
            else:
                yield from self._wait(periodic - clock.now)
                nth, is_periodic = nth + 1, world.has_users()
                if is_periodic:
                    world.ledger.periodic_deploy_times.append(clock.now)
                    yield from self._deploy()

    def _deploy(self) -> Waits[None]:
        for replica in self.replicas:
            self._take_out(replica)
            yield from self._wait(self._config.drain)
            replica.crash(CrashCause.DEPLOY)
            yield from self._wait(replica.back_at - self._world.clock.now)
        self._take_out(None)

    def _take_out(self, leaving: Replica | None) -> None:
        """Take this replica out of the rotation, and put the others back."""
        self._leaving = leaving
        for replica in self.replicas:
            replica.is_draining = replica is leaving
        if leaving:
            leaving.note(EventKind.DRAIN)
        self._redeliver_waiting()

    def _wait(self, delay: float) -> Waits[None]:
        clock = self._world.clock
        clock.expected.append(clock.now + delay)
        yield clock.timeout(delay)
