"""Writes down what happens to one intent. Runs that need only counts have no recorder."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from simlib.model import trace
from simlib.model.clock import SECOND, Clock
from simlib.model.ledger import Ledger
from simlib.model.protocol import Fate, Method, Receipt, Signal, Update
from simlib.model.states import BELIEFS, OUTCOME_TABLE, TERMINAL, ClientState, Entry, TaskState
from simlib.model.trace import Happening
from simlib.scenario.strategies import Message


class Recorder:
    def __init__(self, clock: Clock, ledger: Ledger, intent: int) -> None:
        self._clock, self._ledger, self._intent = clock, ledger, intent
        self._started = clock.now
        self._records: list[trace.Record] = []
        self._names: dict[int, str] = {}
        self._active: dict[str, None] = {}

    def sent(
        self, step: str, nth: int, sender: str, body: Any, lag: float | None, fate: Fate, is_copy: bool = False
    ) -> int:
        """Record a message, and return its place for `received`."""
        to_server = step.endswith(".request") != step.startswith("push.") and "." in step and step != "stream.event"
        label, detail, task = self._describe(step, body)
        receiver = "server" if to_server else "client"
        arrives = None if lag is None else self._time(lag)
        record = trace.Sent(self._time(), step, nth, sender, receiver, label, detail, task, arrives, fate, is_copy)
        self._records.append(record)
        return len(self._records) - 1

    def received(self, place: int, deliver: Callable[[Any], Receipt], body: Any) -> None:
        """Deliver a message, and complete its record with who got it."""
        next_place = len(self._records)
        receiver, fate = deliver(body)
        record = self._records[place]
        assert isinstance(record, trace.Sent)
        self._records[place] = replace(record, receiver=receiver, fate=fate, arrives_before=next_place)

    def server_step(self, actor: str, step: str, nth: int, task: int) -> None:
        self._records.append(trace.ServerStep(self._time(), actor, step, nth, self._name(task)))

    def admitted(self, actor: str, entry: Entry, message: Message, task: Update) -> None:
        name = self._name(task.task)
        self._records.append(trace.Admission(self._time(), actor, entry, message.message_id, name, task.state))

    def claimed(self, actor: str, key: object, task: int, window: float) -> None:
        self._records.append(trace.KeyClaim(self._time(), actor, str(key), self._name(task), self._time(window)))

    def task_moved(self, actor: str, task: int, source: Entry | TaskState, target: TaskState, reason: str) -> None:
        name = self._name(task)
        self._records.append(trace.TaskMove(self._time(), actor, name, source, target, reason))
        if isinstance(source, Entry):
            self._active[name] = None
        elif target in TERMINAL:
            self._active.pop(name, None)

    def client_moved(self, source: ClientState, target: ClientState, reason: str) -> None:
        self._records.append(trace.ClientMove(self._time(), source, target, reason))

    def effect(self, actor: str, task: int, applied: bool) -> None:
        self._records.append(trace.Effect(self._time(), actor, self._name(task), applied))

    def note(self, actor: str, kind: Happening, task: int | None = None, detail: str = "") -> None:
        name = None if task is None else self._name(task)
        self._records.append(trace.Note(self._time(), actor, kind, name, detail))
        if name and kind is Happening.TASK_LOST:
            self._active.pop(name, None)

    def fired(self, place: int) -> None:
        self._records.append(trace.Fired(self._time(), self._ledger.scenario.faults[place]))

    def finish(self) -> trace.Trace:
        ledger, intent, records = self._ledger, self._intent, self._records
        # Every recorder hears of every crash; those after the intent's last own record are no part of its story.
        end = max(_last_moment(record) for record in records if not _is_about_a_replica(record))
        effects, belief = ledger.effects[intent], ledger.belief[intent]
        return trace.Trace(
            intent=intent,
            started=self._started / SECOND,
            records=tuple(record for record in records if record.time <= end),
            outcome=OUTCOME_TABLE[min(effects, 2)][belief],
            belief=BELIEFS[belief],
            effects=effects,
            corrupt_artifact=bool(ledger.corrupt_artifacts[intent]),
            stuck_tasks=tuple(self._active),
            scenario=ledger.scenario,
        )

    def _time(self, later: float = 0) -> float:
        return (self._clock.now + later - self._started) / SECOND

    def _name(self, task: int) -> str:
        if task not in self._names:
            owners = self._ledger.task_owners
            name = f"task {owners[: task + 1].count(owners[task])}"
            self._names[task] = name if owners[task] == self._intent else f"{name} of intent {owners[task]}"
        return self._names[task]

    def _describe(self, step: str, body: Any) -> tuple[str, str, str | None]:
        match body:
            case (Method(label), Message(message_id, task_id=task)):
                return label, message_id, self._name(task) if isinstance(task, int) else None
            case (Method(label), subject):
                return label, "", self._name(subject) if isinstance(subject, int) else None
            case Update(task, _, state, chunks, is_chunk):
                if step in ("stream.event", "push.request"):
                    return f"chunk {chunks}" if is_chunk else str(state), "", self._name(task)
                return str(state), f"{chunks} chunk{'s' * (chunks > 1)}" if chunks else "", self._name(task)
            case list():
                return f"{len(body) or 'no'} task{'s' * (len(body) > 1)}", "", None
        return body.value if isinstance(body, Signal) else str(body), "", None


def _is_about_a_replica(record: trace.Record) -> bool:
    return isinstance(record, trace.Note) and record.task is None and record.actor.startswith("replica")


def _last_moment(record: trace.Record) -> float:
    return record.arrives if isinstance(record, trace.Sent) and record.arrives else record.time
