"""Clients and servers say these things to each other."""

from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import NamedTuple, TypeAlias

from simlib.model.engine.causes import DeliveryStatus
from simlib.model.engine.recorder import MessageSummary, Receipt
from simlib.model.engine.states import TaskState
from simlib.words import plural


class Card(NamedTuple):
    """A client knows only this of a server in advance."""

    streams: bool
    replays: bool


@dataclass(slots=True)
class Update:
    """This is a task just after its `number`th event. It serves as that event, and as a snapshot of the task."""

    task: int
    number: int
    state: TaskState
    chunks: int  # how many the task holds; a chunk event announces the last of them
    is_chunk: bool


class Error(StrEnum):
    NOT_FOUND = "not found"
    ENDED = "task has ended"
    UNSUPPORTED = "not supported"
    CONFLICT = "409"
    STILL_RUNNING = "still running"


class Refusal(NamedTuple):
    """This stands for HTTP 429 or 503."""

    retry_after: float | None


@dataclass(frozen=True, slots=True, eq=False)
class Method:
    label: str
    step: str  # the call's name in a scripted fault


SEND = Method("SendMessage", "send")
ANSWER = Method("SendMessage", "answer")
GET_TASK = Method("GetTask", "read")
LIST_TASKS = Method("ListTasks", "read")
SUBSCRIBE = Method("SubscribeToTask", "subscribe")
CANCEL = Method("CancelTask", "cancel")

# ListTasks returns each task of a context, with the messageId that made it.
TaskList: TypeAlias = list[tuple[str, Update]]
Reply: TypeAlias = Update | Error | Refusal | TaskList


class Signal(Enum):
    """A connection carries these besides events."""

    PING = "ping"
    ACK = "acknowledged"
    CUT = "cut"


PING, CUT = Signal.PING, Signal.CUT  # an enum's attributes are slow to look up
TAKEN: Receipt = ("client", DeliveryStatus.DELIVERED)
IGNORED: Receipt = ("client", DeliveryStatus.IGNORED)


def summarize(body: Reply | Signal, is_event: bool) -> MessageSummary:
    """An event brings one chunk or none, and a snapshot all that its task holds."""
    match body:
        case Update(task, _, state, chunks, True) if is_event:
            return MessageSummary(f"chunk {chunks}", task=task, state=state, chunks=(chunks,))
        case Update(task, _, state, chunks):
            return MessageSummary(
                str(state), task=task, state=state, chunks=() if is_event else tuple(range(1, chunks + 1))
            )
        case Refusal():
            return MessageSummary("refused")
        case list():
            return MessageSummary(plural(len(body), "task") if body else "no task")
    return MessageSummary(body.value)
