"""This module turns a trace into the steps that people follow, with each cause above what it causes."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from simlib.model.engine.states import BELIEFS, ClientState
from simlib.model.engine.trace import (
    OF_A_REPLICA,
    ClientMove,
    Effect,
    EventKind,
    Fired,
    KeyClaim,
    Note,
    Passed,
    Record,
    Sent,
)
from simlib.scenario.script import Fault
from simlib.views.story.participants import Lane, Participants, actor_of, agent, caller
from simlib.views.story.step_words import Words, message_words, words_for
from simlib.words import rough_duration

LONG_WAIT = 3.0
# These steps for scripted faults belong to what comes next. The others belong to what has just happened.
_LEADING = ("before_effect", "keys", "resend", "finishing")


@dataclass(eq=False)
class Step:
    """A step is one row of a story. A message has two if something happened while it was on its way."""

    kind: Literal["message", "departure", "arrival", "note", "effect", "belief", "fold", "outcome"]
    time: float
    end: float
    lane: Lane | None  # None for a fold and for the outcome, which span them all
    words: Words
    record: Record | None = None
    indexes: list[int] = field(default_factory=list)  # of all the records that it stands for
    faults: list[Fault] = field(default_factory=list)  # the scripted ones that were injected here
    fault_sites: list[tuple[str, str, int]] = field(default_factory=list)  # as a fault's `agent`, `at` and `nth`
    aside: str = ""  # follows the label, and does not count as a difference between two designs

    @property
    def label(self) -> str:
        return self.words.label + self.aside

    def add(self, label: str, sentence: str) -> None:
        self.words = self.words._replace(label=self.words.label + label, sentence=f"{self.words.sentence} {sentence}")


def all_steps(participants: Participants) -> list[Step]:
    return _Builder(participants).build()


class _Builder:
    def __init__(self, participants: Participants) -> None:
        self._records, self._parties = participants.trace.records, participants
        self._words = [
            words_for(participants, at) if self._matters(each) else None for at, each in enumerate(self._records)
        ]
        self._steps: list[Step] = []
        self._latest: dict[str | None, Step] = {}  # by side
        self._waiting: list[int] = []  # wordless records that belong to the next step
        self._on_the_way: dict[int | None, list[tuple[Step, Sent, int]]] = defaultdict(list)  # by `arrives_before`
        self._landed: dict[int | None, Step] = {}  # by the index of the message

    def build(self) -> list[Step]:
        for index, (record, words) in enumerate(zip(self._records, self._words, strict=True)):
            self._land(index)
            host = self._host(record)
            if host and (not words or self._speaks_for(host, record)):
                self._attach(host, index)
            elif words:
                self._begin(index, record, words)
            else:
                self._waiting.append(index)
        for later in list(self._on_the_way):
            self._land(later)
        for index in self._waiting:
            self._attach(self._steps[-1], index)
        return self._steps

    def _matters(self, record: Record) -> bool:
        """Leave out a replica that took no part in this intent, and the loss of keys where it stored none."""
        if not _is(record, *OF_A_REPLICA):
            return True
        lane = self._parties.lane_of(record)
        if _is(record, EventKind.KEYS_LOST):
            claims = (each for each in self._records if isinstance(each, KeyClaim) and each.time <= record.time)
            return any(self._parties.lane_of(claim) == lane for claim in claims)
        return lane in self._parties.replicas[record.hop]

    def _host(self, record: Record) -> Step | None:
        """Find the step of this same instant that a record follows on from, if there is one."""
        carrier = None
        match record:
            case Note(kind=EventKind.HOLDS):
                carrier = self._landed.get(record.because)
            case Passed(step="sent"):
                return next(step for step in reversed(self._steps) if not getattr(step.record, "is_copy", False))
            case Fired() | ClientMove(target=ClientState.SENDING):
                return None
            case Passed() if record.step in _LEADING:
                return None
        hosts = carrier, self._latest.get(self._side(self._parties.lane_of(record)))
        return next((host for host in hosts if host and host.end == record.time), None)

    def _speaks_for(self, step: Step, record: Record) -> bool:
        """A client's backoff joins that client's step, and a key or a lease joins its replica's step about its task."""
        if _is(record, EventKind.WAIT, EventKind.NAMED_WAIT):
            same = "client" if step.kind == "note" else None
        else:
            same = "task" if isinstance(record, KeyClaim) or _is(record, EventKind.LEASED) else None
        own = step.record
        if not same or own is None or isinstance(own, Sent):
            return False
        return (own.hop, actor_of(own), getattr(own, same, 0)) == (record.hop, actor_of(record), getattr(record, same))

    def _begin(self, index: int, record: Record, words: Words) -> None:
        step = Step("note", record.time, record.time, lane := self._parties.lane_of(record), words, record)
        if isinstance(record, Sent):
            step.kind = "message"
            if record.arrives is not None:
                self._send(step, record, index)
        elif isinstance(record, Effect):
            step.kind = "effect"
        elif actor_of(record) == "client":
            step.kind = "belief" if isinstance(record, ClientMove) and record.target in BELIEFS else "note"
            if record.hop:  # such a client shares a lane with its execution, so its steps say whose they are
                whose = caller(agent(record.hop), getattr(record, "client", 0))
                step.words = words._replace(label=f"{whose}: {words.label}")
        for earlier in self._waiting:
            self._attach(step, earlier)
        self._waiting.clear()
        step.indexes.append(index)
        self._steps.append(step)
        if step.end == step.time:
            self._latest[self._side(lane)] = step

    def _send(self, step: Step, message: Sent, index: int) -> None:
        if message.step != "ping" and not message.is_copy:
            step.fault_sites.append((message.hop, message.step, message.nth))
        if self._is_overtaken(index, message):
            step.kind, step.words = "departure", message_words(self._parties, message, "departure")
        else:
            step.end = message.arrives or message.time
        self._on_the_way[message.arrives_before].append((step, message, index))

    def _land(self, before: int | None) -> None:
        for step, message, index in sorted(self._on_the_way.pop(before, []), key=lambda each: each[1].arrives or 0):
            receiver, time = self._parties.ends(message)[1], message.arrives or 0
            if step.kind == "departure":
                sites = [site for site in step.fault_sites if site[1] == message.step]
                words = message_words(self._parties, message, "arrival")
                self._steps.append(step := Step("arrival", time, time, receiver, words, message, fault_sites=sites))
            self._latest[self._side(receiver)] = self._landed[index] = step

    def _attach(self, step: Step, index: int) -> None:
        step.indexes.append(index)
        match self._records[index], self._words[index]:
            case Fired(fault=fault), _:
                step.faults.append(fault)
            case Passed() as passed, _:
                step.fault_sites.append((passed.hop, passed.step, passed.nth))
            case Note(kind=EventKind.LEASED, seconds=left) as note, _ if self._speaks_for(step, note):
                lease = "is kept renewed" if left is None else f"expires in {rough_duration(left)}"
                step.add("", f"Its lease {lease}.")
            case KeyClaim(), Words(label, sentence):
                step.aside += f", {label}"
                step.add("", sentence)
            case _, Words(label, sentence):
                step.add(f", {label}", sentence)

    def _is_overtaken(self, index: int, message: Sent) -> bool:
        """Say whether one level arrow would show things in the wrong order."""
        assert message.arrives is not None and message.arrives_before is not None
        side = self._bound_for(message)
        for step, ahead, _ in (each for flights in self._on_the_way.values() for each in flights):
            if step.kind == "departure" and self._bound_for(ahead) == side and (ahead.arrives or 0) <= message.arrives:
                return True
        for between in range(index + 1, min(message.arrives_before, len(self._records))):
            other = self._records[between]
            if not self._words[between]:
                continue
            if message.time < other.time < message.arrives:
                return True
            if _is(other, EventKind.SKIPPED, EventKind.REPEATED):
                continue  # about an earlier event of the same burst, as in a replay
            if not isinstance(other, Sent):
                if self._side(self._parties.lane_of(other)) == side:
                    return True
            elif self._bound_for(other) == side and other.arrives is not None and other.arrives < message.arrives:
                return True
        return message.transit >= LONG_WAIT

    def _bound_for(self, message: Sent) -> str | None:
        return self._side(self._parties.ends(message)[1])

    def _side(self, lane: Lane) -> str | None:
        """Name the agent at which a lane's steps happen, or None for the user. A proxy is on its client's side."""
        return self._parties.callers.get(lane.hop) if lane.actor in ("client", "proxy") else lane.hop


def _is(record: Record | None, *kinds: EventKind) -> bool:
    return isinstance(record, Note) and record.kind in kinds
