"""One intent's story as immutable records, in order. Times are seconds since the intent began.

An actor is "client", "proxy" or "replica N"; a request that reached no replica has the receiver "server". A task is
"task N", the intent's own Nth, or "task N of intent M".
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

from simlib.model.protocol import Fate
from simlib.model.states import ClientState, Entry, Outcome, TaskState
from simlib.scenario.schema import Scenario
from simlib.scenario.sections import Fault


@dataclass(frozen=True, slots=True)
class Sent:
    """A message. A scripted fault can name its `step` and `nth`, unless it is a "ping"."""

    time: float
    step: str
    nth: int
    sender: str
    receiver: str
    label: str  # a method, a task's state, "chunk 2", a refusal, "no task", "ping" or "acknowledged"
    detail: str  # a SendMessage's messageId, or how many chunks a snapshot holds
    task: str | None
    arrives: float | None  # None if the network lost it
    fate: Fate
    is_copy: bool  # the network's second copy of the message before it
    arrives_before: int | None = None  # the place of the first record after its arrival


@dataclass(frozen=True, slots=True)
class ServerStep:
    """A step at which a scripted fault can crash or hang a server."""

    time: float
    actor: str
    step: str
    nth: int
    task: str


@dataclass(frozen=True, slots=True)
class Admission:
    """What a server made of a message. `task` is the one that it made, or that the key holds, then in `state`."""

    time: float
    actor: str
    entry: Entry
    message_id: str
    task: str
    state: TaskState


@dataclass(frozen=True, slots=True)
class KeyClaim:
    time: float
    actor: str
    key: str
    task: str
    expires: float


@dataclass(frozen=True, slots=True)
class TaskMove:
    time: float
    actor: str
    task: str
    source: Entry | TaskState
    target: TaskState
    reason: str  # for FAILED: "agent error", "stalled", "server restart"; for CANCELED: "client", "disconnect"


@dataclass(frozen=True, slots=True)
class ClientMove:
    time: float
    source: ClientState
    target: ClientState
    reason: str


@dataclass(frozen=True, slots=True)
class Effect:
    time: float
    actor: str
    task: str
    applied: bool  # false if the business key held it back


class Happening(StrEnum):
    TIMEOUT = "timeout"  # detail: the method
    BROKEN = "call broken"  # by a crash, or by the proxy's idle timeout; detail: the method
    CUT = "stream cut"  # when the client notices
    WAIT = "wait"  # a backoff; detail: how long
    HOLDS = "holds"  # the client's copy of the task changed; detail: its state and chunks
    SKIPPED = "event skipped"
    REPEATED = "event repeated"
    QUEUED = "queued"
    EXECUTION = "execution"  # one begins
    CHUNK = "chunk"  # the task stored one; detail: its number
    HANG = "hang"
    KILLED = "execution stopped"
    KEY_EXPIRED = "key expired"  # a message came with a key whose window had closed
    CRASH = "crash"  # detail: "scripted", "random" or "deploy"
    KEYS_LOST = "keys lost"
    TASK_LOST = "task lost"
    RESTART = "restart"
    DRAIN = "drain"


@dataclass(frozen=True, slots=True)
class Note:
    time: float
    actor: str
    kind: Happening
    task: str | None
    detail: str


@dataclass(frozen=True, slots=True)
class Fired:
    """A scripted fault struck; the message or step that it struck is the next record."""

    time: float
    fault: Fault


Record: TypeAlias = Sent | ServerStep | Admission | KeyClaim | TaskMove | ClientMove | Effect | Note | Fired


@dataclass(frozen=True)
class Trace:
    intent: int
    started: float  # seconds into the run
    records: tuple[Record, ...]
    outcome: Outcome
    belief: ClientState
    effects: int
    corrupt_artifact: bool
    stuck_tasks: tuple[str, ...]
    scenario: Scenario = field(compare=False, repr=False)
