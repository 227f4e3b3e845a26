"""A recorder writes down what happens to one intent on one hop. It only listens, and an untraced run has none."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from simlib.model.engine import trace
from simlib.model.engine.aliases import Aliases
from simlib.model.engine.causes import (
    ClientReason,
    DedupMiss,
    DeliveryStatus,
    EndReason,
    Incident,
    KeyMatch,
    MessageChange,
    RejectionReason,
    StartReason,
    WaitReason,
)
from simlib.model.engine.clock import SECOND, Clock
from simlib.model.engine.ledger import Ledger
from simlib.model.engine.links import client as client_links
from simlib.model.engine.links import server as server_links
from simlib.model.engine.links.history import History
from simlib.model.engine.states import BELIEFS, OUTCOME_TABLE, TERMINAL, ClientState, Entry, TaskState, effects_row
from simlib.model.engine.trace import EventKind
from simlib.scenario.strategies import Message

_R = TypeVar("_R")
Receipt: TypeAlias = tuple[str, DeliveryStatus]  # who a message came to, and what became of it
_LINKERS: dict[object, Callable[[History, int, Any], trace.CauseLink | None]] = {
    trace.Sent: client_links.sent,
    trace.ClientMove: client_links.moved,
    trace.Admission: server_links.admitted,
    trace.TaskMove: server_links.task_moved,
    trace.Effect: server_links.effect_done,
    trace.Note: server_links.noted,
}


class MessageSummary(NamedTuple):
    label: str
    message_id: str = ""
    task: int | None = None
    state: TaskState | None = None
    chunks: tuple[int, ...] = ()


class ObservedTask(Protocol):
    """This is all that a recorder needs to know of a task."""

    id: int
    state: TaskState

    def wait_reason(self) -> WaitReason: ...


class Recorder:
    def __init__(self, clock: Clock, ledger: Ledger, intent: int, first: "Recorder | None" = None) -> None:
        self._clock, self._ledger, self._intent = clock, ledger, intent
        self._started = clock.now
        # All hops of an intent write one list.
        self.records: list[trace.Record] = first.records if first else []
        self.hops: dict[str, Recorder] = first.hops if first else {}
        self.hops[ledger.hop] = self
        self.aliases: Aliases = first.aliases if first else Aliases()
        self._history: History = History(ledger.hop, self.records, first._history if first else None)
        for below in ledger.agents.values():
            Recorder(clock, below, intent, self)
        self.tasks: dict[int, ObservedTask] = {}  # those that its messages made or met
        self.made: list[tuple[int, Any, Any]] = []  # for each task made: the admission's index, the task, its claim
        self._names: dict[int, str] = {}
        self._clients = [0]  # by call
        self._delivered: dict[int, tuple[object, int]] = {}  # by the identity of a body, which is kept alive

    def call_opened(self, client: int) -> int:
        self._clients.append(client)
        return len(self._clients) - 1

    def composed(self, client: int, message: Message, change: MessageChange | None, is_stamped: bool) -> None:
        """Record what is new in the opening message that a client is about to send."""
        if change is MessageChange.PER_TASK:
            caller = self._history.at(self._history.clients[client].calls_note, trace.Note)
            alias = f"{'undo' if message.is_undo else 'from'} {caller.task}"
            self.aliases.add(message.message_id, alias.replace(" ", "-"))
        elif change:
            self.aliases.add_random(message.message_id)
        if change is MessageChange.FORGOTTEN and message.context_id:
            self.aliases.add_random(message.context_id)
        shown = self.aliases.shorten(message.message_id)
        for cause in (change, MessageChange.TIMESTAMP) if is_stamped else (change,):
            index = self.note("client", EventKind.RENAMED, client=client, subject=shown, cause=cause) if cause else 0
            client_links.composed(self._history, message, cause, index)

    def sent(
        self,
        step: str,
        nth: int,
        sender: str,
        call: int,
        summary: MessageSummary,
        lag: float | None,
        status: DeliveryStatus,
        is_copy: bool,
    ) -> int:
        to_server = sender in ("client", "proxy")
        route = sender, "server" if to_server else "client", to_server, self._clients[call], call
        label, message_id, task, state, chunks = summary
        says = label, self.aliases.shorten(message_id), self.name(task), state, chunks
        arrives = None if lag is None else self._time(lag)
        return self._add(trace.Sent, step, nth, *route, *says, arrives, status, is_copy)

    def received(self, index: int, deliver: Callable[[Any], Receipt], body: Any) -> None:
        """Deliver a message, and complete its record with who got it."""
        self._history.arriving, next_index = index, len(self.records)
        receiver, status = deliver(body)
        sent = self._history.at(index, trace.Sent)
        self.records[index] = message = replace(sent, receiver=receiver, status=status, arrives_before=next_index)
        client_links.received(self._history, index, message)
        if receiver == "client" and status is DeliveryStatus.DELIVERED and message.step != "ping":
            for part in [task for _, task in body] if isinstance(body, list) else [body]:
                self._delivered[id(part)] = part, index

    def carrier_of(self, body: object) -> int | None:
        """Return the index of the latest message that brought this to a client."""
        return self._delivered.get(id(body), (None, None))[1]

    def passed(self, actor: str, step: str, nth: int, task: int | None) -> None:
        self._add(trace.Passed, actor, step, nth, self.name(task))

    def admitted(
        self,
        actor: str,
        entry: Entry,
        message_id: str,
        call: int,
        task: ObservedTask | None,
        cause: DedupMiss | RejectionReason | None = None,
        earlier: int | None = None,
        key_match: KeyMatch | None = None,
        new_parts: Sequence[Sequence[str]] = (),
    ) -> int:
        name, state, is_foreign = None, None, False
        if task:
            self.tasks[task.id] = task
            name, state, is_foreign = self.name(task.id), task.state, self._ledger.task_owners[task.id] != self._intent
        wait_reason = task.wait_reason() if task and key_match else None
        message = self.aliases.shorten(message_id), name, state, call, self._history.arriving
        why = cause, earlier, is_foreign, key_match, wait_reason, new_parts
        return self._add(trace.Admission, actor, entry, *message, *why)

    def claimed(self, actor: str, key: object, task: int, expires: float, is_lock: bool) -> None:
        until = self._time(expires - self._clock.now)
        self._add(trace.KeyClaim, actor, self.aliases.shorten(key), self.name(task), until, is_lock)

    def task_moved(
        self, actor: str, task: int, source: Entry | TaskState, target: TaskState, reason: EndReason | None
    ) -> None:
        wait_reason = self.tasks[task].wait_reason() if reason else None
        self._add(trace.TaskMove, actor, self.name(task), source, target, reason, wait_reason)

    def client_moved(
        self, client: int, source: ClientState, target: ClientState, reason: ClientReason | TaskState, task: int | None
    ) -> None:
        is_stalled = target is ClientState.STALLED and task in self.tasks
        wait_reason = self.tasks[task].wait_reason() if is_stalled and task is not None else None
        self._add(trace.ClientMove, client, source, target, reason, self.name(task), wait_reason)

    def effect(self, actor: str, task: int, execution: int, applied: bool) -> int:
        return self._add(trace.Effect, actor, self.name(task), execution, applied)

    def note(
        self, actor: str, kind: EventKind, task: int | None = None, lasts: float | None = None, **fields: Any
    ) -> int:
        """Record an event, and return its index. `lasts` is in the clock's unit."""
        if "call" in fields:
            fields["client"] = self._clients[fields["call"]]
        seconds = None if lasts is None else lasts / SECOND
        self._history.notes[kind].append(len(self.records))
        return self._add(trace.Note, actor, kind, self.name(task), seconds=seconds, **fields)

    # These four name the cause of an event that is yet to be recorded.

    def execution_requested(self, actor: str, task: int, why: StartReason) -> int:
        """Return the number of the execution."""
        number = len(self._history.starts) + 1
        server_links.starting(self._history, self.name(task), number, actor, why)
        return number

    def call_failed(self, task: int, execution: int, callee: str) -> None:
        server_links.call_failed(self._history, self.name(task), execution, callee)

    def disconnected(self, task: int, call: int) -> None:
        server_links.disconnected(self._history, self.name(task), call, self._clients[call])

    def decided(self, client: int, kind: Incident) -> None:
        client_links.decided(self._history, client, kind)

    def fired(self, index: int) -> None:
        self._add(trace.Fired, self._ledger.scenario.faults[index])

    def latest(self, kind: type[_R], since: int = 0) -> Iterator[tuple[int, _R]]:
        """Yield this hop's records of one kind with their indexes, the newest first."""
        for index in range(len(self.records) - 1, since - 1, -1):
            record = self.records[index]
            if record.hop == self._ledger.hop and isinstance(record, kind):
                yield index, record

    def name(self, task: int | None) -> str | None:
        if task is not None and task not in self._names:
            owners = self._ledger.task_owners
            name = f"task {owners[: task + 1].count(owners[task])}"
            self._names[task] = name if owners[task] == self._intent else f"{name} of intent {owners[task]}"
        return None if task is None else self._names[task]

    def finish(self) -> trace.Trace:
        ledger, intent = self._ledger, self._intent
        # Every recorder hears of every crash; those after the intent's last own record are no part of its story.
        end = max(_last_moment(record) for record in self.records if not _is_about_a_replica(record))
        effects = tuple((each.hop, each.net_effects[intent]) for each in ledger.with_effects())
        counts = [count for _, count in effects]
        stuck = {name: why for recorder in self.hops.values() for name, why in recorder._stuck()}
        return trace.Trace(
            intent=intent,
            started=self._started / SECOND,
            records=tuple(record for record in self.records if record.time <= end),
            outcome=OUTCOME_TABLE[effects_row(min(counts), max(counts))][ledger.belief[intent]],
            belief=BELIEFS[ledger.belief[intent]],
            effects=sum(each.effects[intent] for each in ledger.hops()),
            effects_by_hop=effects,
            corrupt_artifact=bool(ledger.corrupt_artifacts[intent]),
            stuck_tasks=tuple(stuck),
            scenario=ledger.scenario,
            links={index: link for index, link in self._history.links.items() if self.records[index].time <= end},
            stuck_links=tuple(stuck.values()),
        )

    def _stuck(self) -> Iterator[tuple[tuple[str, str], trace.CauseLink]]:
        for index, task, _ in self.made:
            if task.state not in TERMINAL and task.id not in self._ledger.lost_tasks:
                name = self._names[task.id]
                causes = self._history.standing(name, task.wait_reason(), math.inf)
                last_move = next(at for at, move in self.latest(trace.TaskMove, index) if move.task == name)
                yield (self._ledger.hop, name), self._history.link(Incident.STUCK, last_move, *causes)

    def _add(self, kind: Callable[..., trace.Record], /, *fields: Any, **named: Any) -> int:
        """Write a record, link it to its causes, and return its index."""
        index, record = len(self.records), kind(self._time(), *fields, hop=self._ledger.hop, **named)
        self.records.append(record)
        linker = _LINKERS.get(kind)
        if isinstance(record, trace.Note) and record.actor in ("client", "proxy"):
            linker = client_links.noted
        if linker and (link := linker(self._history, index, record)):
            self._history.links[index] = link
        return index

    def _time(self, later: float = 0) -> float:
        return (self._clock.now + later - self._started) / SECOND


def _is_about_a_replica(record: trace.Record) -> bool:
    return isinstance(record, trace.Note) and record.kind in trace.OF_A_REPLICA


def _last_moment(record: trace.Record) -> float:
    return record.arrives if isinstance(record, trace.Sent) and record.arrives else record.time
