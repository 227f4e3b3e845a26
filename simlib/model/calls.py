"""The client's end of a connection: a call that waits for its reply, and an inbox for events. The proxy is here too."""

from collections import deque
from typing import TYPE_CHECKING, Any

import simpy

from simlib.model.chance import Intent
from simlib.model.clock import Clock
from simlib.model.protocol import IGNORED, TAKEN, Method, Receipt, Reply, Signal, Update
from simlib.model.states import TERMINAL
from simlib.model.trace import Happening
from simlib.model.world import World

if TYPE_CHECKING:
    from simlib.model.lines import Line, Stream


class Inbox:
    """Events from a stream or from webhooks, kept until the client reads them."""

    def __init__(self, clock: Clock) -> None:
        self.items: deque[Update | Signal] = deque()
        self.is_open = True
        self.stream: Stream | None = None
        self._clock = clock
        self._waiter: simpy.Event | None = None
        self._alarm: float | None = None

    def put(self, item: Update | Signal) -> Receipt:
        if not self.is_open:
            return IGNORED
        self.items.append(item)
        self._wake()
        return TAKEN

    def wait(self, until: float) -> simpy.Event:
        """Fires at the next item, or at `until`."""
        if self._alarm != until:
            self._alarm = until
            self._clock.deadline(until - self._clock.now, self._wake)
        self._waiter = self._clock.event()
        return self._waiter

    def holds_end_of(self, task: int) -> bool:
        return any(isinstance(item, Update) and item.task == task and item.state in TERMINAL for item in self.items)

    def close(self) -> None:
        self.is_open = False
        if self.stream:
            self.stream.close()
            self.stream = None

    def _wake(self) -> None:
        if self._waiter:
            self._waiter.succeed()
            self._waiter = None


class Call(simpy.Event):
    """One call. It fires with the first reply to any copy of its request, or with None if none comes in time."""

    def __init__(
        self, world: World, intent: Intent, caller: int, method: Method, body: Any, webhook: Inbox | None = None
    ) -> None:
        self.env, self.callbacks = world.clock, []
        self.world, self.intent, self.caller = world, intent, caller
        self.method, self.webhook = method, webhook
        self.is_waiting = True
        self.inbox: Inbox | None = None  # the rest of the stream, if the reply opened one
        self.lines: list[Line] = []  # one for each copy that a replica holds open
        request, proxy, timeout = (method, body), world.config.proxy, world.config.client.timeout
        world.network.requests[method.step].carry(intent, "client", request, self._arrive)
        if proxy.idle_timeout and proxy.idle_timeout < timeout:
            world.clock.deadline(proxy.idle_timeout, self._give_up, "proxy", Happening.BROKEN)
        else:
            world.clock.deadline(timeout, self._give_up, "client", Happening.TIMEOUT)
        if proxy.retries and method.label == "SendMessage":
            world.clock.deadline(proxy.retry_after, self._proxy_retry, request, proxy.retries)

    def reply(self, sender: str, reply: Reply) -> None:
        self.world.network.replies[self.method.step].carry(self.intent, sender, reply, self.take)

    def take(self, reply: Reply) -> Receipt:
        if not self.is_waiting:
            return IGNORED
        self._end(reply)
        return TAKEN

    def abandon(self) -> None:
        self.is_waiting = False

    def break_off(self) -> None:
        """A replica died under one copy; another may yet be answered."""
        if not self.lines:
            self._give_up("client", Happening.BROKEN)

    def _arrive(self, request: tuple[Method, Any]) -> Receipt:
        return self.world.server.receive(self, request[1])

    def _give_up(self, actor: str, why: Happening) -> None:
        if self.is_waiting:
            if self.intent.trace:
                self.intent.trace.note(actor, why, detail=self.method.label)
            for line in self.lines:
                line.lose()
            self._end(None)

    def _end(self, reply: Reply | None) -> None:
        # As `succeed` would, but without a turn in the queue.
        self.is_waiting, self._ok, self._value = False, True, reply
        for resume in self.callbacks:
            resume(self)
        self.callbacks.clear()

    def _proxy_retry(self, request: tuple[Method, Any], left: int) -> None:
        if self.is_waiting:
            self.world.network.requests[self.method.step].carry(self.intent, "proxy", request, self._arrive)
            if left > 1:
                self.world.clock.deadline(self.world.config.proxy.retry_after, self._proxy_retry, request, left - 1)
