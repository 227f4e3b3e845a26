"""The relay logs each message, and the faults injected on it. Steps and faults are named as in a scenario."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from simlib.live.drills.calls import RelayedCall, ReplySummary
from simlib.live.drills.connection import IncomingRequest
from simlib.live.wire.protocol import UNKNOWN, RemoteTask

MAX_SENDS = 8  # At most this many opening messages reach the server, which bounds the tasks.
MAX_REQUESTS = 2000


class RelayFault(NamedTuple):
    do: str  # It is "drop", "delay", "duplicate" or "refuse"
    at: str
    nth: int = 1
    by: float = 0.0  # This is the lag of a delay or a copy, or the Retry-After of a refusal.


# Nobody waits for an "unheard" reply. The client leaves an open call with a "hang-up", and the server with a "break".
RelayEventKind = Literal["request", "reply", "unheard", "hang-up", "break"]


@dataclass(frozen=True)
class RelayEvent:
    time: float
    kind: RelayEventKind
    call: RelayedCall
    summary: ReplySummary | None
    step: str
    nth: int
    faults: tuple[RelayFault, ...]
    is_copy: bool  # It is the relay's own copy of a request, or the reply to that copy.

    def injected(self, do: str) -> list[RelayFault]:
        return [fault for fault in self.faults if fault.do == do]

    @property
    def lag(self) -> float:
        return sum(fault.by for fault in self.injected("delay"))

    @property
    def is_stopped(self) -> bool:
        return any(fault.do in ("drop", "refuse") for fault in self.faults)


@dataclass
class RelayLog:
    faults: tuple[RelayFault, ...]
    events: list[RelayEvent] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # These went wrong without being injected.
    request_count: int = 0
    sends: int = 0
    unanswered: int = 0  # This many opening messages may have made a task whose id is not known.
    last_send: IncomingRequest | None = field(default=None, repr=False)  # It has the client's credentials.
    _passes: Counter[str] = field(default_factory=Counter)

    @property
    def is_overrun(self) -> bool:
        return self.sends > MAX_SENDS or self.request_count > MAX_REQUESTS

    @property
    def fired(self) -> list[RelayFault]:
        return [fault for entry in self.events for fault in entry.faults]

    @property
    def requests(self) -> list[RelayEvent]:
        """Return the requests that the client itself sent."""
        return [entry for entry in self.events if entry.kind == "request" and not entry.is_copy]

    @property
    def message_ids(self) -> list[str]:
        return [request.call.message_id for request in self.requests if request.call.message_id is not None]

    @property
    def tasks(self) -> dict[str, RemoteTask]:
        """Return the tasks that messages were answered with, whether or not the client heard of them."""
        replies = [entry.summary for entry in self.events if entry.summary and entry.call.message_id is not None]
        states = {reply.task_id: reply.state for reply in replies if reply.state}
        return {id_: RemoteTask(id_, states.get(id_, UNKNOWN)) for reply in replies if (id_ := reply.task_id)}

    @property
    def heard_states(self) -> list[str | None]:
        heard = (entry.summary for entry in self.events if entry.kind == "reply" and not entry.injected("drop"))
        return [summary.state for summary in heard if summary and summary.task_id]

    @property
    def accepted_answers(self) -> list[str]:
        """Return the messageId of each copy of an answer that reached the server and was not refused."""
        copies = Counter[str]()
        for entry in self.events:
            if entry.call.step == "answer":
                if entry.kind == "request" and not entry.is_stopped:
                    copies[entry.call.message_id or ""] += 1
                elif entry.summary and entry.summary.is_refusal and entry.step != "stream.event":
                    copies[entry.call.message_id or ""] -= 1
        return list(copies.elements())

    def record(
        self,
        kind: RelayEventKind,
        call: RelayedCall,
        summary: ReplySummary | None = None,
        step: str = "",
        is_copy: bool = False,
    ) -> RelayEvent:
        """Log an event. If it is a message at a `step`, count it there and hand it the faults that wait for it."""
        self._passes[step] += 1
        nth = self._passes[step]
        faults = tuple(fault for fault in self.faults if (fault.at, fault.nth) == (step, nth))
        self.events.append(RelayEvent(time.monotonic(), kind, call, summary, step, nth, faults, is_copy))
        return self.events[-1]
