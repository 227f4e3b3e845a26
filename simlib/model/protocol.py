"""What clients and servers say to each other."""

from enum import Enum, StrEnum
from typing import NamedTuple, TypeAlias

from simlib.model.states import TaskState


class Update(NamedTuple):
    """A task just after its `number`th event. It serves as that event, and as a snapshot of the task."""

    task: int
    number: int
    state: TaskState
    chunks: int  # how many the task holds; a chunk event announces the last of them
    is_chunk: bool


class Refusal(StrEnum):
    NOT_FOUND = "not found"
    ENDED = "task has ended"
    CONFLICT = "409"
    STILL_RUNNING = "still running"


class Method(NamedTuple):
    label: str
    step: str  # the call's name in a scripted fault


SEND = Method("SendMessage", "send")
ANSWER = Method("SendMessage", "answer")
GET_TASK = Method("GetTask", "read")
LIST_TASKS = Method("ListTasks", "read")
SUBSCRIBE = Method("SubscribeToTask", "subscribe")
CANCEL = Method("CancelTask", "cancel")

# What ListTasks returns: each task of a context, with the messageId that made it.
Listing: TypeAlias = list[tuple[str, Update]]
Reply: TypeAlias = Update | Refusal | Listing


class Signal(Enum):
    """What a connection carries besides events."""

    PING = "ping"
    ACK = "acknowledged"
    CUT = "cut"


class Fate(StrEnum):
    """What became of a message."""

    DELIVERED = "delivered"
    LOST = "lost"  # by chance
    DROPPED = "dropped"  # by a scripted fault
    OUTAGE = "outage"
    DOWN = "down"  # it came to a replica that was down, or found none in the rotation
    IGNORED = "ignored"  # it came to a client that no longer waited for it


# Who a message came to, and what became of it.
Receipt: TypeAlias = tuple[str, Fate]
TAKEN: Receipt = ("client", Fate.DELIVERED)
IGNORED: Receipt = ("client", Fate.IGNORED)
