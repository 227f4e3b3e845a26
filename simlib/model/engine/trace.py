"""A trace is one intent's story as immutable records, in order. Times are seconds since the intent began.

Every record names its hop by the agent that it leads to, and the first hop is "". Within a hop, an actor is "client",
"proxy" or "replica N", and a request that reached no replica has the receiver "server". A task is "task N", the
intent's own Nth there, or "task N of intent M". Records refer to each other by their indexes.

The intent's clients on a hop are numbered from 1: the user's is the only one on the first, and below it each calling
execution has its own. Its calls and its executions on a hop are numbered likewise. 0 means none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

from simlib.model.engine.causes import (
    CancelAction,
    CauseKind,
    ClientReason,
    DedupMiss,
    DeliveryStatus,
    EndReason,
    KeyMatch,
    RejectionReason,
    WaitReason,
)
from simlib.model.engine.states import ClientState, Entry, Outcome, TaskState
from simlib.scenario.schema import Scenario
from simlib.scenario.script import Fault


@dataclass(frozen=True, slots=True)
class _BaseRecord:
    time: float
    hop: str = field(default="", kw_only=True)


@dataclass(frozen=True, slots=True)
class Sent(_BaseRecord):
    """A message is sent. A scripted fault can name its `step` and `nth`, unless it is a "ping"."""

    step: str
    nth: int
    sender: str
    receiver: str
    to_server: bool
    client: int
    call: int  # all copies of a request share it with their replies, streams and webhooks
    label: str  # a method, a task's state, "chunk 2", an error, "refused", "no task", "ping" or "acknowledged"
    message_id: str  # of a SendMessage
    task: str | None
    state: TaskState | None  # of the task that it tells of
    chunks: tuple[int, ...]  # those that it brings
    arrives: float | None  # None if the network lost it
    status: DeliveryStatus
    is_copy: bool  # the network's second copy of the message before it
    arrives_before: int | None = None  # the index of the first record after its arrival

    @property
    def gets_through(self) -> bool:
        return self.status in (DeliveryStatus.DELIVERED, DeliveryStatus.IGNORED)

    @property
    def transit(self) -> float:
        return 0.0 if self.arrives is None else self.arrives - self.time


@dataclass(frozen=True, slots=True)
class Passed(_BaseRecord):
    """A server, its key store or a client passes a step at which a scripted fault can be injected."""

    actor: str
    step: str
    nth: int
    task: str | None


@dataclass(frozen=True, slots=True)
class Admission(_BaseRecord):
    """A server decides on a message. `task` is the one that it made or that the key holds, then in `state`."""

    actor: str
    entry: Entry
    message_id: str
    task: str | None  # None for a refusal
    state: TaskState | None
    call: int
    request: int  # the index of the message
    cause: DedupMiss | RejectionReason | None  # for a duplicate task, a conflict or a refusal
    earlier: int | None  # for a duplicate task: the index of the admission that `cause` is about
    is_foreign: bool  # the key holds another intent's task
    key_match: KeyMatch | None = None  # for a key that is held: the part of the message that it is made of
    wait_reason: WaitReason | None = None  # of that key's task
    # Each part that set the message apart from an earlier one has its value in each of the two.
    new_parts: Sequence[Sequence[str]] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class KeyClaim(_BaseRecord):
    """A key is stored, and from now on other messages see it."""

    actor: str
    key: str
    task: str
    expires: float
    is_lock: bool


@dataclass(frozen=True, slots=True)
class TaskMove(_BaseRecord):
    actor: str
    task: str
    source: Entry | TaskState
    target: TaskState
    reason: EndReason | None
    wait_reason: WaitReason | None = None  # just before, if there is a reason


@dataclass(frozen=True, slots=True)
class ClientMove(_BaseRecord):
    client: int
    source: ClientState
    target: ClientState
    reason: ClientReason | TaskState
    task: str | None  # the one that it follows
    wait_reason: WaitReason | None  # of that task, at the stall cap


@dataclass(frozen=True, slots=True)
class Effect(_BaseRecord):
    actor: str
    task: str
    execution: int
    applied: bool  # false if the downstream idempotency key stopped it


class EventKind(StrEnum):
    """The comment on each kind lists the fields of `Note` that it fills."""

    # These happen to a client or its proxy, and all have `client`.
    BEGUN = "begun"  # below the first hop. because: the CALLS note of its execution
    TIMEOUT = "timeout"  # subject: the method; call; because: a message or a crash; or task and cause: a WaitReason
    BROKEN = "call broken"  # by a crash, or at the proxy by its idle timeout; as TIMEOUT
    TRY_TIMEOUT = "try timeout"  # the proxy gives up on one copy; as TIMEOUT
    UNANSWERED = "unanswered"  # so the proxy adds a copy, and gives up on none; as TIMEOUT
    REFUSAL_HIDDEN = "refusal hidden"  # the proxy keeps it from the client; call
    CUT = "stream cut"  # task; call; subject: the replica. If the proxy cut it, cause: a WaitReason; seconds
    WAIT = "wait"  # a backoff; seconds
    NAMED_WAIT = "named wait"  # the wait that a refusal named was the longer; seconds
    RENAMED = "renamed"  # subject: the messageId that goes out next; cause: a MessageChange
    HOLDS = "holds"  # its copy of the task changed; task, state, chunks; because: the message
    SKIPPED = "event skipped"  # task; subject: the event; because: the message
    REPEATED = "event repeated"  # as SKIPPED
    DEADLINE = "deadline"  # as TIMEOUT if it cuts an opening call; or else the task that it follows, with its cause
    SHORT_CIRCUIT = "short circuit"  # an open breaker stops an attempt
    BREAKER_OPENED = "breaker opened"  # seconds
    BREAKER_CLOSED = "breaker closed"
    APPROVAL = "approval"  # it waits for a person; task; seconds
    CLIENT_DOWN = "client down"  # subject: the step
    CLIENT_UP = "client up"  # task: the one that it remembers
    CLIENT_STOPPED = "client stopped"  # with its execution; cause: a StopReason; cancel_action; task: its current one
    # These happen to an execution, and all have `task` and `execution`.
    QUEUED = "queued"  # cause: a StartReason
    EXECUTION = "execution"  # it begins to work; cause: a StartReason; seconds: its duration
    CALLS = "calls"  # subject: the agent that it calls; cause: UNDO_CALLED for an undo
    CHECKPOINT = "checkpoint"  # as CALLS
    CALL_SKIPPED = "call skipped"  # subject: the agent
    SUSPENDED = "suspended"  # it has asked, and ends so that the answer can rerun the task
    UNDOING = "undoing"  # cause: the EndReason that its task is about to get
    REVERSED = "reversed"  # because: the effect; or cause: BLIND_REVERSAL, if it found none
    NOTHING_TO_UNDO = "nothing to undo"
    TOMBSTONE = "tombstone"  # it found nothing to undo, and left a mark
    HANG = "hang"  # with no execution, if it was injected at "accepted"
    PAUSE = "pause"  # seconds
    WOKEN = "woken"
    KILLED = "execution stopped"  # cause: a StopReason
    LEASED = "leased"  # seconds: until the lease runs out, or None while it is renewed in time
    LEASE_LAPSED = "lease lapsed"  # cause: the WaitReason of that execution
    # These happen to tasks and keys.
    CHUNK = "chunk"  # task; chunks: the one that it stored
    UNSEEN = "unseen"  # a read missed a task; task, call; cause: a NotFoundReason
    POOR_READ = "poor read"  # call; cause: STALE_READ, with its task, or NO_LIST_TASKS
    TASK_LOST = "task lost"  # task
    KEY_EXPIRED = "key expired"  # a message came with it; task; subject: the key; cause: EXPIRED or LOCK_LAPSED
    KEY_DROPPED = "key dropped"  # task; subject: the key; cause: RELEASED, FORGOTTEN or DISPLACED
    STORE_DOWN = "store down"  # for one message; call
    # These happen to a replica as a whole.
    CRASH = "crash"  # cause: a CrashCause
    KEYS_LOST = "keys lost"
    STORE_LOST = "store lost"  # with all the tasks that this replica made, the finished ones too
    RESTART = "restart"
    DRAIN = "drain"


OF_A_REPLICA = frozenset(
    (EventKind.CRASH, EventKind.KEYS_LOST, EventKind.STORE_LOST, EventKind.RESTART, EventKind.DRAIN)
)


@dataclass(frozen=True, slots=True)
class Note(_BaseRecord):
    actor: str
    kind: EventKind
    task: str | None = None
    subject: str = ""
    cause: CauseKind | None = None
    because: int | None = None
    client: int = 0
    call: int = 0
    execution: int = 0
    seconds: float | None = None
    state: TaskState | None = None
    chunks: tuple[int, ...] = ()
    cancel_action: CancelAction | None = None


@dataclass(frozen=True, slots=True)
class Fired(_BaseRecord):
    """A scripted fault is injected into the message or step that is the next record."""

    fault: Fault


Record: TypeAlias = Sent | Passed | Admission | KeyClaim | TaskMove | ClientMove | Effect | Note | Fired


@dataclass(frozen=True, slots=True)
class CauseLink:
    """A cause has a kind, the record that shows it, and its own causes in the order in which they happened."""

    kind: CauseKind
    event: int  # an index into `Trace.records`
    causes: tuple["CauseLink", ...] = ()
    task: str | None = None
    seconds: float | None = None  # the duration of a delay


@dataclass(frozen=True)
class Trace:
    intent: int
    started: float  # seconds into the run
    records: tuple[Record, ...]
    outcome: Outcome
    belief: ClientState  # of the user's client
    effects: int  # of all agents
    effects_by_hop: tuple[tuple[str, int], ...]  # for each agent that has an effect, net of reversals
    corrupt_artifact: bool
    stuck_tasks: tuple[tuple[str, str], ...]  # each with its hop first
    scenario: Scenario = field(compare=False, repr=False)
    links: Mapping[int, CauseLink] = field(compare=False, repr=False)  # why a record came about, by its index
    stuck_links: tuple[CauseLink, ...] = field(compare=False, repr=False)  # why each stuck task is stuck
