"""A call is the client's end. The server gets each copy of its request, and may hold it open."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from simlib.model.engine.clock import RankedEvent, Timeouts
from simlib.model.engine.decisions import Intent
from simlib.model.engine.ledger import Ledger
from simlib.model.engine.protocol import IGNORED, SEND, TAKEN, Card, Method, Reply
from simlib.model.engine.recorder import MessageSummary, Receipt
from simlib.model.engine.trace import EventKind
from simlib.model.wire.inbox import Inbox
from simlib.model.wire.network import Network
from simlib.model.wire.timeouts import explain_timeout
from simlib.scenario.sections import ProxySettings
from simlib.scenario.strategies import Message

Receiver: TypeAlias = Callable[["Request"], Receipt]


class Link:
    """A link leads from a hop's clients to its agent."""

    def __init__(
        self, network: Network, proxy: ProxySettings, timeout: float, ledger: Ledger, card: Card, receive: Receiver
    ) -> None:
        self.network, self.proxy, self.ledger, self.card, self.receive = network, proxy, ledger, card, receive
        self.repeats = bool(proxy.retries or proxy.try_timeout)
        self.is_cut_by_proxy = bool(proxy.idle_timeout and proxy.idle_timeout < timeout)
        self.timeouts = Timeouts(network.clock, min(timeout, proxy.idle_timeout or timeout))


@dataclass(slots=True)
class Sender:
    """Each of a client's requests says this about it, besides its body."""

    intent: Intent
    client: int
    caller: int
    mode: str  # how it wants to hear of a task's end
    webhook: Inbox | None


class Call:
    """`ended` fires with the first reply to any copy of the request, or with None if none comes in time."""

    __slots__ = (
        *("_since", "body", "deadline", "ended", "held", "inbox"),
        *("is_waiting", "link", "method", "number", "sender"),
    )
    is_repeated = False  # by a proxy

    def __init__(self, link: Link, sender: Sender, method: Method, body: Any) -> None:
        self.link, self.sender, self.method, self.body = link, sender, method, body
        intent = sender.intent
        self.ended, self.is_waiting = RankedEvent(link.network.clock), True
        self.inbox: Inbox | None = None  # the rest of the stream, if the reply opened one
        self.held: list[HeldCall] = []  # the copies that replicas hold open
        self.number = self._since = 0  # for the trace
        if intent.trace:
            self.number, self._since = intent.trace.call_opened(sender.client), len(intent.trace.records)
        link.ledger.calls[intent.number] += 1
        self._put_on_network("client")
        self.deadline = link.timeouts.start(self)

    def _put_on_network(self, actor: str, at_least: float = 0.0) -> "Request":
        link, intent, request = self.link, self.sender.intent, Request(self)
        if self.method is SEND:
            link.ledger.requests[intent.number] += 1
        link.network.requests[self.method.step].carry(intent, actor, self.number, request, link.receive, at_least)
        return request

    def take(self, reply: Reply) -> Receipt:
        self.is_waiting = False
        self.ended.succeed(reply)
        return TAKEN

    def time_out(self) -> None:
        if self.link.is_cut_by_proxy:
            self._give_up("proxy", EventKind.BROKEN)
        else:
            self._give_up("client", EventKind.TIMEOUT)

    def abandon(self) -> None:
        """The client has no more use for the reply."""
        self.is_waiting = False

    def lose(self) -> None:
        """The client's end is gone, which a server may notice."""
        self.is_waiting = False
        for held in self.held:
            held.lose()

    def break_off(self, request: "Request") -> None:
        """A replica died under one copy; another may yet be answered."""
        if request.is_live and not self.held:
            self._give_up("client", EventKind.BROKEN)

    def _give_up(self, actor: str, how: EventKind | None) -> None:
        if self.is_waiting:
            if how:
                self.note_timeout(actor, how)
            self.lose()
            self.ended.succeed(None)

    def note_timeout(self, actor: str, how: EventKind) -> None:
        if trace := self.sender.intent.trace:
            cause, because, task = explain_timeout(trace, self.number, self._since, [held.task for held in self.held])
            trace.note(actor, how, task, subject=self.method.label, call=self.number, cause=cause, because=because)


class Request:
    """This is one copy of a call's request, with the way back. The network's duplicates are the same object."""

    __slots__ = ("call", "is_live", "is_refused")

    def __init__(self, call: Call) -> None:
        self.call = call
        self.is_live = True  # until the proxy gives up on it
        self.is_refused = False  # by a scripted fault

    @property
    def is_awaited(self) -> bool:
        return self.is_live and self.call.is_waiting

    def reply(self, actor: str, reply: Reply) -> None:
        call = self.call
        network, intent = call.link.network, call.sender.intent
        replies = network.replies[call.method.step]
        if call.is_repeated or network.makes_copies or intent.is_watched:
            replies.carry(intent, actor, call.number, reply, self._arrive)
            return
        # Nothing can overtake a call's only reply, so it needs no event of its own: its arrival is the call's end.
        _, lag, lost = replies.draw(intent)
        if call.is_waiting and not lost and network.clock.now + lag <= call.deadline:
            call.is_waiting = False
            call.ended.succeed_after(lag, reply)

    def summary(self) -> MessageSummary:
        label, body = self.call.method.label, self.call.body
        message_id, task = (body.message_id, body.task_id) if isinstance(body, Message) else ("", body)
        return MessageSummary(label, message_id, task if isinstance(task, int) else None)

    def _arrive(self, reply: Reply) -> Receipt:
        return self.call.take(reply) if self.is_live and self.call.is_waiting else IGNORED


class HeldCall:
    """A replica has accepted this request, and has not yet answered it."""

    __slots__ = ("_holder", "actor", "is_open", "on_loss", "request", "task")

    def __init__(self, request: Request, actor: str, holder: dict["HeldCall", None], task: int) -> None:
        """`holder` is where the replica keeps these while they are open, to break them in a crash."""
        self.request, self.actor, self._holder, self.task = request, actor, holder, task
        self.is_open = True
        self.on_loss: Callable[[], None] | None = None  # what the server does on noticing that the client is gone
        holder[self] = None
        if request.is_live:
            request.call.held.append(self)

    def answer(self, reply: Reply) -> None:
        if self.is_open:
            self.close()
            self.request.reply(self.actor, reply)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            del self._holder[self]
            if self.request.is_live:
                self.request.call.held.remove(self)

    def lose(self) -> float:
        """The client timed out, or the connection was cut. Return how long the server takes to act on it."""
        if not (self.is_open and self.on_loss):
            return 0.0
        on_loss, self.on_loss = self.on_loss, None
        self._network.clock.after(lag := self._notice(), on_loss)
        return lag

    def break_off(self) -> None:
        """The replica crashed."""
        self.close()
        self._network.clock.after(self._notice(), self.request.call.break_off, self.request)

    @property
    def _network(self) -> Network:
        return self.request.call.link.network

    def _notice(self) -> float:
        return self._network.notice(self.request.call.sender.intent)
