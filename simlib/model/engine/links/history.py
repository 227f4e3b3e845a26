"""A history has all that has happened to one intent on one hop, as far as it can be the cause of something later."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from simlib.model.engine.causes import CauseKind, Incident, WaitReason
from simlib.model.engine.trace import Admission, CauseLink, EventKind, Note, Record, Sent

_R = TypeVar("_R")
DEAD_ENDS = (WaitReason.HUNG, WaitReason.ORPHANED, WaitReason.LOST)  # no wait, however long, gets past these
_ENOUGH, _NEGLIGIBLE = 0.9, 0.1  # as shares of a wait
_MOST_BLAMED = 3


@dataclass(slots=True, eq=False)
class Delay:
    """A link explains this period of time. If the link has `seconds`, its length was known in advance."""

    link: CauseLink
    start: float
    end: float | None = None

    def close(self, now: float) -> None:
        if self.end is None:
            self.end = max(now, self.start)

    def length(self, now: float) -> float:
        if self.link.seconds is not None:
            return self.link.seconds
        return (now if self.end is None else self.end) - self.start


@dataclass
class TaskHistory:
    made: int | None = None  # its admission; None for another intent's task
    mistake: CauseLink | None = None  # how this intent came by another intent's task
    messages: list[int] = field(default_factory=list)
    answer: int | None = None  # the latest answer to its question that arrived
    delays: list[Delay] = field(default_factory=list)
    callers: list[Note] = field(default_factory=list)  # the BEGUN notes of the clients that its executions started
    newest: int = 0  # the execution that began last
    ending: CauseLink | None = None  # unless it completed
    ended: int | None = None
    pending: CauseLink | None = None  # the lost or failed call for which it is about to be ended
    has_effect: bool = False


@dataclass
class CallHistory:
    messages: list[int] = field(default_factory=list)
    reasons: list[CauseLink] = field(default_factory=list)  # why the client made it
    verdict: CauseLink | None = None  # what the server's next reply reports
    prompt: CauseLink | None = None  # why the proxy is about to repeat it
    loss: CauseLink | None = None  # why its connection is gone


@dataclass
class ClientHistory:
    calls_note: int | None = None  # of the execution above that it belongs to
    is_following: bool = False
    held: Note | None = None  # its copy of the task that it last followed
    tasks: dict[str, None] = field(default_factory=dict)  # all that its messages made or met
    messages: list[int] = field(default_factory=list)
    made_by: int | None = None  # its latest request that made a task
    setbacks: list[CauseLink] = field(default_factory=list)  # since its last opening message, or its last good news
    earlier_setbacks: list[CauseLink] = field(default_factory=list)  # of its earlier attempts
    last_setback: CauseLink | None = None
    resends: list[CauseLink] = field(default_factory=list)  # its proxy's too
    delays: list[Delay] = field(default_factory=list)
    named_wait: float | None = None
    stale_hit: int | None = None  # the key hit that gave its latest attempt a task that had already failed
    corruption: CauseLink | None = None
    gone: CauseLink | None = None  # its restart, its deadline, or the stop of its execution
    end: int | None = None  # its report, or the note that it was stopped

    def hold_up(self, link: CauseLink, since: float) -> None:
        self.carry_on(since)
        self.delays.append(Delay(link, since))

    def set_back(self, link: CauseLink, since: float) -> None:
        self.hold_up(link, since)
        self.setbacks.append(link)
        self.last_setback = link

    def carry_on(self, now: float) -> None:
        if self.delays:
            self.delays[-1].close(now)


class History:
    def __init__(self, hop: str, records: list[Record], first: "History | None") -> None:
        self.records = records
        # All hops of an intent share these three.
        self.links: dict[int, CauseLink] = first.links if first else {}
        self.origins: dict[str | None, CauseLink | None] = first.origins if first else {}  # of ids and payloads
        self.hops: dict[str, History] = first.hops if first else {}
        self.hops[hop] = self
        self.tasks: dict[str | None, TaskHistory] = defaultdict(TaskHistory)
        self.calls: dict[int, CallHistory] = defaultdict(CallHistory)
        self.clients: dict[int, ClientHistory] = defaultdict(ClientHistory)
        self.arriving = 0  # the index of the message that is being delivered
        self.notes: dict[EventKind, list[int]] = defaultdict(list)
        self.reports: dict[int, CauseLink | None] = {}  # by reply: the verdict that it carries
        self.starts: dict[int, Sequence[CauseLink | None]] = {}  # by execution: why it was asked for

    def at(self, index: int | None, kind: type[_R]) -> _R:
        assert index is not None
        record = self.records[index]
        assert isinstance(record, kind)
        return record

    def link(self, kind: CauseKind, event: int, *causes: CauseLink | None, seconds: float | None = None) -> CauseLink:
        task = getattr(self.records[event], "task", None)
        return CauseLink(kind, event, tuple(filter(None, causes)), task, seconds)

    def noted(self, kind: EventKind, **fields: object) -> Iterator[CauseLink]:
        """Yield the links of the notes of one kind that have these fields, the newest first."""
        for index in reversed(self.notes[kind]):
            if index in self.links and all(getattr(self.records[index], name) == fields[name] for name in fields):
                yield self.links[index]

    def latest(self, kind: EventKind, **fields: object) -> CauseLink | None:
        return next(self.noted(kind, **fields), None)

    def crash_since(self, admission: int | None) -> CauseLink | None:
        """Find the first crash of the replica that made a task, after it did so."""
        if admission is None:
            return None
        crashes = self.noted(EventKind.CRASH, actor=self.at(admission, Admission).actor)
        return min((each for each in crashes if each.event > admission), key=_event, default=None)

    def resends_between(self, one: int | None, other: int) -> list[CauseLink]:
        """Say why a server got both of two requests. The one that was sent later is the repeat."""
        if one is None:
            return []
        first, last = sorted((one, other))
        original, repeat = self.at(first, Sent), self.at(last, Sent)
        if original.client != repeat.client:
            return []
        if (original.step, original.nth) == (repeat.step, repeat.nth):
            return [self.link(Incident.COPIED, last)]
        return [each for each in self.clients[repeat.client].resends if first < each.event <= last]

    # Messages that went wrong.

    def undelivered(self, index: int) -> CauseLink:
        """Link a message that was lost, or that ran into an outage of its receiver."""
        message = self.at(index, Sent)
        kinds = (EventKind.CRASH, EventKind.DRAIN, EventKind.CLIENT_DOWN) if message.arrives is not None else ()
        outages = (link for kind in kinds for link in self.noted(kind, actor=message.receiver))
        before = (link for link in outages if link.event < (message.arrives_before or 0))
        return self.link(message.status, index, max(before, key=_event, default=None))

    def transits(self, messages: Sequence[int]) -> Iterator[Delay]:
        for index in messages:
            if (message := self.at(index, Sent)).transit:
                link = self.link(Incident.SLOW_MESSAGE, index, seconds=message.transit)
                yield Delay(link, message.time, message.arrives)

    def worst_message(self, messages: Sequence[int], slower_than: float) -> CauseLink | None:
        """Find the last of these messages that never got through, or else the slowest."""
        if lost := [index for index in messages if not self.at(index, Sent).gets_through]:
            return self.undelivered(lost[-1])
        slow = [delay.link for delay in self.transits(messages) if (delay.link.seconds or 0) > slower_than]
        return max(slow, key=lambda link: link.seconds or 0, default=None)

    # Why a wait ran out.

    def waiting(
        self, name: str | None, reason: WaitReason | None, since: float, now: float, messages: Sequence[int] = ()
    ) -> list[CauseLink]:
        """Say why there has been no word of a task's end. `messages` are those of the call that waits."""
        task = self.tasks[name]
        if reason in DEAD_ENDS or reason is WaitReason.ENDED or task.mistake:
            return self.standing(name, reason, now)
        own = [*self.transits(messages), *task.delays]
        below = {begun.because or 0: list(self._delays_below(begun)) for begun in task.callers}
        blamed = _longest([*own, *(delay for delays in below.values() for delay in delays)], since, now)
        links = [self._explained(delay, now) for delay in blamed if delay in own]
        for call, delays in below.items():
            if causes := [self._explained(delay, now) for delay in blamed if delay in delays]:
                links.append(self.link(WaitReason.CALLING, call, *causes))
        return sorted(links, key=_event)

    def standing(self, name: str | None, reason: WaitReason | None, now: float) -> list[CauseLink]:
        """Say how a task came to stand as it does. `now` is infinite for one that stays so for good."""
        task, hang = self.tasks[name], self.latest(EventKind.HANG, task=name)
        if task.made is None:  # its own intent's story has the rest
            return [task.mistake] if task.mistake else []
        # A server that hangs on accepting a call never answers it, whatever becomes of the task.
        is_unanswered = hang and reason is WaitReason.ENDED and not self.at(hang.event, Note).execution
        if hang and (reason is WaitReason.HUNG or is_unanswered):
            return [hang]
        if reason is WaitReason.ENDED and task.ended is not None:
            return [self._explained(Delay(self.link(reason, task.ended), self.records[task.ended].time), now)]
        if reason and reason in DEAD_ENDS:
            stop = self.latest(EventKind.KILLED, task=name) if reason is WaitReason.ORPHANED else None
            cause = stop or self.crash_since(task.made)
            return [CauseLink(reason, cause.event, (cause,), name)] if cause else []
        return [self._explained(delay, now) for delay in task.delays if delay.link.kind is reason][-1:]

    def _delays_below(self, begun: Note) -> Iterator[Delay]:
        """List what has held up one calling client, however far down."""
        history = self.hops[begun.hop]
        client = history.clients[begun.client]
        yield from history.transits(client.messages)
        yield from client.delays
        for name in client.tasks:
            task = history.tasks[name]
            yield from task.delays
            for caller in task.callers:
                yield from history._delays_below(caller)
            if task.ended is not None and client.held and client.held.task == name:
                heard = None if client.end is None else self.records[client.end].time
                yield Delay(self.link(WaitReason.ENDED, task.ended), self.records[task.ended].time, heard)

    def _explained(self, delay: Delay, now: float) -> CauseLink:
        """Complete the link of a delay with what has become known since it began."""
        link, history, length = delay.link, self.hops[self.records[delay.link.event].hop], delay.length(now)
        causes: Sequence[CauseLink | None]
        if link.kind is WaitReason.QUEUED:  # perhaps behind an execution that hangs and was never stopped
            hangs = history.noted(EventKind.HANG, actor=self.at(link.event, Note).actor)
            busy = ((hang, self.at(hang.event, Note).execution) for hang in hangs)
            causes = [hang for hang, at in busy if at and not history.latest(EventKind.KILLED, execution=at)][-1:]
        elif link.kind in (WaitReason.ASKING, WaitReason.ENDED):
            messages = [index for index in history.tasks[link.task].messages if index > link.event]
            during = [index for index in messages if delay.end is None or self.records[index].time < delay.end]
            person = history.latest(EventKind.APPROVAL, task=link.task) if link.kind is WaitReason.ASKING else None
            causes = [person, history.worst_message(during, length / 2)]
        else:
            return link
        return replace(link, causes=tuple(filter(None, causes)), seconds=length)


def _longest(delays: Iterable[Delay], since: float, now: float) -> list[Delay]:
    """Return the fewest delays that account for a wait. A delay counts in full, even if it outlasts the wait."""
    during = [delay for delay in delays if (delay.end is None or delay.end > since) and delay.length(now)]
    blamed: list[Delay] = []
    total, wait = 0.0, now - since
    for delay in sorted(during, key=lambda delay: -delay.length(now))[:_MOST_BLAMED]:
        if blamed and (total >= _ENOUGH * wait or delay.length(now) < _NEGLIGIBLE * wait):
            break
        blamed.append(delay)
        total += delay.length(now)
    return blamed


def _event(link: CauseLink) -> int:
    return link.event
