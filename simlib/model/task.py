"""A task, the server's record of accepted work, and the store that holds it."""

from bisect import bisect_right
from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Protocol

from simlib.model.chance import Intent
from simlib.model.ledger import CHUNK, task_event
from simlib.model.protocol import Update
from simlib.model.states import TASK_MOVES, TERMINAL, Entry, TaskState
from simlib.model.trace import Happening

if TYPE_CHECKING:
    from simlib.model.execution import Execution
    from simlib.model.recorder import Recorder
    from simlib.model.replica import Replica


class Watcher(Protocol):
    def tell(self, update: Update) -> None: ...


class Store(dict[str | None, list[tuple[str, "Task"]]]):
    """Tasks by context, with the messageIds that made them. A task is in the store that its `store` names."""


class Task:
    # Tuples, not lists: a finished task then holds no containers of its own, and a run keeps every task.
    __slots__ = (
        "asked",
        "executions",
        "history",
        "id",
        "latest",
        "on_finish",
        "recorders",
        "replica",
        "store",
        "watchers",
    )

    def __init__(self, replica: "Replica", intent: Intent) -> None:
        server, ledger = replica.world.server, replica.world.ledger
        self.id = len(server.tasks)
        self.replica, self.store = replica, replica.store
        self.latest = Update(self.id, 0, TaskState.SUBMITTED, 0, False)
        self.history: tuple[tuple[float, Update], ...] = ()
        self.watchers: tuple[Watcher, ...] = ()
        self.executions: tuple[Execution, ...] = ()
        self.on_finish: tuple[Callable[[], None], ...] = ()
        self.recorders: tuple[Recorder, ...] = (intent.trace,) if intent.trace else ()
        self.asked = False  # for input, which it does at most once
        server.tasks.append(self)
        replica.tasks[self] = intent
        ledger.task_owners.append(intent.number)
        ledger.tasks[intent.number] += 1

    def submit(self, entry: Entry) -> None:
        for recorder in self.recorders:
            recorder.task_moved(self.replica.name, self.id, entry, TaskState.SUBMITTED, "")
        self._announce(self.latest, TASK_MOVES[entry][TaskState.SUBMITTED])

    def move(self, state: TaskState, reason: str = "") -> None:
        _, number, source, chunks, _ = self.latest
        move = TASK_MOVES[source][state]
        for recorder in self.recorders:
            recorder.task_moved(self.replica.name, self.id, source, state, reason)
        if state in TERMINAL:
            for claim in self.on_finish:
                claim()
            self._announce(Update(self.id, number + 1, state, chunks, False), move)
            self._end(state, reason)
        else:
            self._announce(Update(self.id, number + 1, state, chunks, False), move)

    def add_chunk(self, chunk: int) -> None:
        """Store and announce a chunk, unless an earlier execution has."""
        _, number, state, chunks, _ = self.latest
        if chunk > chunks and state not in TERMINAL:
            for recorder in self.recorders:
                recorder.note(self.replica.name, Happening.CHUNK, self.id, str(chunk))
            self._announce(Update(self.id, number + 1, state, chunk, True), CHUNK)

    def as_of(self, time: float) -> Update | None:
        """The task as it was; None if it was not there yet."""
        place = bisect_right(self.history, time, key=itemgetter(0))
        return self.history[place - 1][1] if place else None

    def stop_executions(self) -> None:
        for execution in self.executions:
            execution.stop()

    def _announce(self, update: Update, move: int) -> None:
        world = self.replica.world
        now = world.clock.now
        self.latest = update
        world.ledger.task_log += task_event(now, self.id, move, update.chunks)
        if world.server.keeps_history:
            self.history += ((now, update),)
        for watcher in self.watchers:
            watcher.tell(update)

    def _end(self, state: TaskState, reason: str) -> None:
        world = self.replica.world
        del self.replica.tasks[self]
        self.watchers = self.on_finish = ()
        if state is TaskState.FAILED:
            world.ledger.failure_reasons[reason] += 1
        for execution in self.executions:
            if execution.is_idle or (world.config.server.fencing and state is not TaskState.COMPLETED):
                execution.stop()
