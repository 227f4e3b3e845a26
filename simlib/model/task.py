"""A task, the server's record of accepted work, and the store that holds it."""

from bisect import bisect_right
from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Protocol

from simlib.model.chance import Intent
from simlib.model.ledger import CHUNK, task_event
from simlib.model.protocol import Update
from simlib.model.states import COMPLETED, FAILED, SETTLED, SUBMITTED, TASK_MOVES, TERMINAL, Entry, TaskState
from simlib.model.trace import Happening

if TYPE_CHECKING:
    from simlib.model.execution import Execution
    from simlib.model.lines import Line
    from simlib.model.recorder import Recorder
    from simlib.model.replica import Replica


class Watcher(Protocol):
    def tell(self, update: Update) -> None: ...


class Store(dict[str | None, list[tuple[str, "Task"]]]):
    """Tasks by context, with the messageIds that made them. A task is in the store that its `store` names."""


class Task:
    # Tuples, not lists: a finished task then holds no containers of its own, and a run keeps every task.
    __slots__ = (
        *("asked", "blocked", "chunks", "events", "executions", "history", "id", "is_refused"),
        *("on_finish", "recorders", "replica", "state", "store", "watchers"),
    )

    def __init__(self, replica: "Replica", intent: Intent, entry: Entry) -> None:
        server, ledger = replica.world.server, replica.world.ledger
        self.id = len(server.tasks)
        self.replica, self.store = replica, replica.store
        self.state, self.chunks, self.events = SUBMITTED, 0, -1
        self.history: tuple[tuple[float, Update], ...] = ()
        self.blocked: tuple[Line, ...] = ()  # calls that wait for it to settle
        self.watchers: tuple[Watcher, ...] = ()  # streams and webhooks, which hear of every event
        self.executions: tuple[Execution, ...] = ()
        self.on_finish: tuple[Callable[[], None], ...] = ()
        self.recorders: tuple[Recorder, ...] = (intent.trace,) if intent.trace else ()
        self.is_refused = False  # the agent rejects it as soon as it looks at it
        self.asked = False  # for input, which it does at most once
        server.tasks.append(self)
        replica.tasks[self] = intent
        ledger.task_owners.append(intent.number)
        ledger.tasks[intent.number] += 1
        self._announce(TASK_MOVES[entry][SUBMITTED])

    def snapshot(self) -> Update:
        return Update(self.id, self.events, self.state, self.chunks, False)

    def as_of(self, time: float) -> Update | None:
        """The task as it was; None if it was not there yet."""
        place = bisect_right(self.history, time, key=itemgetter(0))
        return self.history[place - 1][1] if place else None

    def move(self, state: TaskState, reason: str = "") -> None:
        move = TASK_MOVES[self.state][state]
        for recorder in self.recorders:
            recorder.task_moved(self.replica.name, self.id, self.state, state, reason)
        self.state = state
        self._announce(move)
        if state in SETTLED:
            for line in self.blocked:
                line.answer()
            self.blocked = ()
            if state in TERMINAL:
                self._end(reason)

    def add_chunk(self, chunk: int) -> None:
        """Store and announce a chunk, unless an earlier execution has."""
        if chunk > self.chunks and self.state not in TERMINAL:
            for recorder in self.recorders:
                recorder.note(self.replica.name, Happening.CHUNK, self.id, str(chunk))
            self.chunks = chunk
            self._announce(CHUNK)

    def stop_executions(self) -> None:
        for execution in self.executions:
            execution.stop()

    def _announce(self, move: int) -> None:
        world = self.replica.world
        self.events += 1
        world.ledger.task_log += task_event(world.clock.now, self.id, move, self.chunks)
        if self.watchers or world.server.keeps_history:
            update = Update(self.id, self.events, self.state, self.chunks, move == CHUNK)
            if world.server.keeps_history:
                self.history += ((world.clock.now, update),)
            for watcher in self.watchers:
                watcher.tell(update)

    def _end(self, reason: str) -> None:
        world = self.replica.world
        del self.replica.tasks[self]
        for claim in self.on_finish:
            claim()
        self.watchers = self.on_finish = ()
        if self.state is FAILED:
            world.ledger.failure_reasons[reason] += 1
        for execution in self.executions:
            if execution.is_idle or (world.config.server.fencing and self.state is not COMPLETED):
                execution.stop()
