"""The server's end of a connection: a call held open until its task settles, or a stream of the task's events."""

from typing import TYPE_CHECKING

from simlib.model.calls import Call, Inbox
from simlib.model.protocol import IGNORED, TAKEN, Receipt, Signal, Update
from simlib.model.states import CANCELED, SETTLED, TERMINAL
from simlib.model.task import Task
from simlib.model.trace import Happening

if TYPE_CHECKING:
    from simlib.model.replica import Replica


class Line:
    """A call that a replica has accepted and not yet answered."""

    __slots__ = ("call", "is_open", "made_task", "replica", "task")

    def __init__(self, call: Call, replica: "Replica", task: Task, made_task: bool = False) -> None:
        self.call, self.replica, self.task, self.made_task = call, replica, task, made_task
        self.is_open = True
        call.lines.append(self)
        replica.lines[self] = None

    def start(self) -> None:
        """Reply now or, to a blocking client, once the task is terminal or interrupted."""
        task = self.task
        if self.call.world.config.client.mode == "blocking" and task.state not in SETTLED:
            task.blocked += (self,)
        else:
            self.answer()

    def answer(self) -> None:
        if self.is_open:
            self.close()
            self.call.reply(self.replica.name, self.task.snapshot())

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.call.lines.remove(self)
            del self.replica.lines[self]

    def lose(self) -> None:
        """The client timed out, or the connection was cut. Some servers end the work when they notice."""
        world = self.call.world
        if self.is_open and self.made_task and world.config.server.on_disconnect == "abort":
            self.made_task = False
            world.clock.after(world.network.notice(self.call.intent), self._abort, self.replica.life)

    def break_off(self) -> None:
        """The replica crashed."""
        self.close()
        world = self.call.world
        world.clock.after(world.network.notice(self.call.intent), self.call.break_off)

    def _abort(self, life: int) -> None:
        if self.replica.life == life and self.task.state not in TERMINAL:
            self.task.stop_executions()
            self.task.move(CANCELED, "disconnect")


class Stream(Line):
    """A first item, which is the call's reply, and then every event in order until the task ends or the line is cut."""

    __slots__ = ("_inbox", "_last_arrival", "_last_heard", "_last_sent")

    def __init__(self, call: Call, replica: "Replica", task: Task, made_task: bool = False) -> None:
        super().__init__(call, replica, task, made_task)
        self._inbox: Inbox | None = None  # set when the client takes the first item
        self._last_sent = self._last_arrival = self._last_heard = 0.0

    def start(self, replay: bool = False) -> None:
        call, task, world = self.call, self.task, self.call.world
        first, *rest = [update for _, update in task.history] if replay else [task.snapshot()]
        lag = world.network.replies[call.method.step].carry(call.intent, self.replica.name, first, self._open)
        if first.state in TERMINAL:
            self.close()
        elif lag is not None:
            self._sent(lag)
            task.watchers += (self,)
            for update in rest:
                self.tell(update)
            if world.config.server.keepalive:
                self._keep_alive(world.config.server.keepalive)

    def tell(self, update: Update | Signal) -> None:
        if not self.is_open:
            return
        world = self.call.world
        channel = world.network.pings if update is Signal.PING else world.network.stream_events
        behind = self._last_arrival - world.clock.now
        lag = channel.carry(self.call.intent, self.replica.name, update, self._receive, behind)
        if lag is None:
            self.lose()
            self.break_off()
            return
        self._sent(lag)
        if isinstance(update, Update) and update.state in TERMINAL:
            self.close()

    def close(self) -> None:
        super().close()
        # A long task may be subscribed to many times, and would tell every closed stream of every event.
        self.task.watchers = tuple(watcher for watcher in self.task.watchers if watcher is not self)

    def break_off(self) -> None:
        self.close()
        world = self.call.world
        lag = max(world.network.notice(self.call.intent), self._last_arrival - world.clock.now)
        world.clock.after(lag, self._noticed, "client")

    def _sent(self, lag: float) -> None:
        self._last_sent = self.call.world.clock.now
        self._last_arrival = self._last_sent + lag

    def _keep_alive(self, gap: float) -> None:
        clock = self.call.world.clock
        if clock.now - self._last_sent >= gap:
            self.tell(Signal.PING)
        if self.is_open:
            clock.deadline(self._last_sent + gap - clock.now, self._keep_alive, gap)

    def _open(self, first: Update) -> Receipt:
        call, world = self.call, self.call.world
        if not call.is_waiting:
            if not self._inbox:
                self.close()
            return IGNORED
        call.inbox = self._inbox = Inbox(world.clock)
        self._inbox.stream = self
        self._last_heard = world.clock.now
        if world.config.proxy.idle_timeout:
            self._cut_if_idle(world.config.proxy.idle_timeout)
        return call.take(first)

    def _receive(self, item: Update | Signal) -> Receipt:
        if not (self._inbox and self._inbox.is_open):
            return IGNORED
        self._last_heard = self.call.world.clock.now
        return TAKEN if item is Signal.PING else self._inbox.put(item)

    def _cut_if_idle(self, limit: float) -> None:
        clock = self.call.world.clock
        if clock.now - self._last_heard >= limit:
            self.lose()
            self._noticed("proxy")
        elif self._inbox and self._inbox.is_open:
            clock.deadline(self._last_heard + limit - clock.now, self._cut_if_idle, limit)

    def _noticed(self, actor: str) -> None:
        if not self._inbox:
            self.call.break_off()
        elif self._inbox.is_open:
            if self.call.intent.trace:
                self.call.intent.trace.note(actor, Happening.CUT, self.task.id)
            self._inbox.put(Signal.CUT)
            self._inbox.close()
