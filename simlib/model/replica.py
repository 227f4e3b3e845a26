"""One server process: what it holds, what a crash takes from it, and what it does when it comes back."""

from typing import TYPE_CHECKING

import simpy

from simlib.model.chance import Intent
from simlib.model.dedup import KeyTable
from simlib.model.execution import Execution
from simlib.model.protocol import Fate
from simlib.model.states import FAILED, INPUT_REQUIRED, REJECTED
from simlib.model.task import Store, Task
from simlib.model.trace import Happening
from simlib.model.world import World

if TYPE_CHECKING:
    from simlib.model.lines import Line


class Replica:
    def __init__(self, world: World, number: int, shared_store: Store | None, shared_keys: KeyTable | None) -> None:
        self.world, self.name = world, f"replica {number}"
        self.received = self.name, Fate.DELIVERED
        self.is_up = True
        self.life = 0  # goes up with each crash, so that a timer can tell that the process which set it is gone
        self.back_at = 0.0
        self._owns_store, self._owns_keys = shared_store is None, shared_keys is None
        self.store = Store() if shared_store is None else shared_store
        self.keys = shared_keys or KeyTable(world)
        workers = world.config.server.workers
        self.workers = simpy.Resource(world.clock, workers) if workers else None
        # Dicts, because they keep their order and sets do not.
        self.tasks: dict[Task, Intent] = {}  # the active ones that it accepted
        self.executions: dict[Execution, None] = {}
        self.lines: dict[Line, None] = {}

    def find(self, task_id: int) -> Task | None:
        task = self.world.server.tasks[task_id]
        return task if task.store is self.store else None

    def start(self, task: Task, intent: Intent) -> None:
        if task.is_refused:
            task.move(REJECTED)
        else:
            Execution(self, task, intent)

    def survives(self, intent: Intent, step: str, task: Task) -> bool:
        """Pass a step at which a scripted fault can crash or hang the server."""
        if not (intent.script or intent.trace):
            return True
        nth = intent.passes(step)
        faults = {fault.do for fault in intent.faults(step, nth)}
        if intent.trace:
            intent.trace.server_step(self.name, step, nth, task.id)
            if "hang" in faults:
                intent.trace.note(self.name, Happening.HANG, task.id)
        if "crash" in faults:
            self.crash("scripted")
        return not faults

    def crash(self, cause: str) -> None:
        if not self.is_up:
            return
        world = self.world
        self.is_up = False
        self.life += 1
        self.back_at = world.clock.now + world.config.server.downtime
        self.note(Happening.CRASH, cause)
        world.ledger.restarts += 1
        world.ledger.orphans.update(task.id for task in self.tasks)
        for execution in list(self.executions):
            execution.stop()
        for line in list(self.lines):
            line.break_off()
        if self._owns_keys:
            self.keys.lose()
            self.keys = KeyTable(world)
            self.note(Happening.KEYS_LOST)
        if self._owns_store:
            self._lose_tasks()
        world.clock.after(world.config.server.downtime, self._come_back)

    def note(self, happening: Happening, detail: str = "") -> None:
        for recorder in self.world.recorders.values():
            recorder.note(self.name, happening, detail=detail)

    def _lose_tasks(self) -> None:
        for task in self.tasks:
            self.world.ledger.lost_tasks[task.id] = self.world.clock.now
            task.blocked = task.watchers = task.on_finish = ()
            for recorder in task.recorders:
                recorder.note(self.name, Happening.TASK_LOST, task.id)
        self.tasks.clear()
        self.store = Store()

    def _come_back(self) -> None:
        self.is_up = True
        self.note(Happening.RESTART)
        policy, life = self.world.config.server.on_restart, self.life
        for task, intent in list(self.tasks.items()):
            if self.life != life:  # a resumed execution crashed it again
                return
            if policy == "fail":
                task.move(FAILED, "server restart")
            elif policy == "resume" and task.state is not INPUT_REQUIRED:
                self.start(task, intent)
