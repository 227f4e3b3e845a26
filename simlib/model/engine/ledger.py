"""The ledger watches one hop from outside and knows the truth. The model only writes to it; analysis reads it.

It is columns and packed logs, not objects, so that a large run stays small. Times are in microseconds.
"""

from array import array
from collections import Counter, defaultdict
from struct import Struct

from simlib.model.engine.states import (
    BELIEFS,
    ClientState,
    Entry,
)
from simlib.model.engine.trace import Trace
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.schema import Hop, Scenario

CHUNK = -1  # in place of a move, in the task log
MOVES_PER_INTENT = 64  # more than the client graph has edges
_TASK_EVENT = Struct("=dihh")
task_event, TASK_EVENT_SIZE = _TASK_EVENT.pack, _TASK_EVENT.size
TASK_EVENT = [("time", "f8"), ("task", "i4"), ("move", "i2"), ("chunks", "i2")]
_FIRST_TASK, _DUPLICATE_TASK, _SUCCEEDED = Entry.FIRST_TASK, Entry.DUPLICATE_TASK, ClientState.SUCCEEDED
_INDEX_OF = {belief: index for index, belief in enumerate(BELIEFS)}


class Ledger:
    """The first hop's ledger stands for the whole run, and holds those of the other hops in `agents`."""

    def __init__(self, scenario: Scenario, hop: str = FIRST_HOP) -> None:
        self.scenario, self.hop = scenario, hop
        self.settings: Hop = scenario.agents[hop] if hop else scenario
        self.agents = {} if hop or not scenario.agents else {name: Ledger(scenario, name) for name in scenario.callers}
        rows = scenario.workload.intents + 1  # intents count from 1
        zero = array("i", [0])  # An array takes half the memory of a list, but the busiest counts are quicker in lists.

        self.attempts = [0] * rows
        self.requests = [0] * rows
        self.calls = [0] * rows
        self.tasks = [0] * rows
        self.executions = [0] * rows
        self.redeliveries = zero * rows
        self.effects = zero * rows  # of this agent alone
        self.reversals = zero * rows
        self.net_effects = zero * rows  # effects less reversals
        self.short_circuits = zero * rows
        self.dedup_hits = zero * rows
        self.conflicts = zero * rows
        self.refusals = zero * rows
        self.client_restarts = zero * rows
        self.repeated_events = zero * rows
        self.corrupt_artifacts = zero * rows
        # Below the first hop an intent can have many clients, or none; these three are then of the last.
        self.belief = zero * rows  # a place in BELIEFS
        self.started = array("d", [0]) * rows
        self.finished = array("d", [0]) * rows
        self.work = array("d", [0]) * rows
        self.useful_work = array("d", [0]) * rows  # of the first execution that completed a task

        self.client_moves = array("i")  # intent × MOVES_PER_INTENT + the edge's place
        self.tallies: dict[tuple[str, str], list[int]] = {}  # the intents of each event that is no move, by its state
        self.approval_times: dict[int, float] = defaultdict(float)  # by intent: how long it waited for people
        self.task_log = bytearray()  # rows of TASK_EVENT
        self.task_owners = array("i")
        self.failure_reasons: Counter[str] = Counter()
        self.stuck_tasks: list[int] = []  # stored, and still active when the run ended
        self.orphans: set[int] = set()  # tasks that were active when their replica went down
        self.lost_tasks: dict[int, float] = {}  # of those, the ones in a memory store, and when
        self.claim_times = array("d")
        self.claim_ends = array("d")
        # Each time that a key's window decided something: its task, and the time that was left, or not above zero.
        self.looked_up = array("i")
        self.windows_left = array("d")

        self.messages = 0  # SendMessages that a replica received
        self.polls = 0  # times that a client looked at the task that it follows
        self.pings = 0
        self.duplicate_tasks = 0
        self.undo_tasks: dict[int, int] = {}  # by intent
        self.restarts = 0
        self.last_recovery = -1.0  # when the replica that crashed last was up again
        self.random_crash_times, self.random_crash_replicas = array("d"), array("b")
        self.periodic_deploy_times = array("d")
        self.reconnects = 0
        self.reconnects_ended = 0  # those after which the client saw the task terminal
        self._whole_artifact = list(range(1, self.settings.server.chunks + 1))

        # Of the whole run.
        self.steps = 0
        self.faults_fired: set[int] = set()  # places in `scenario.faults`
        self.traces: dict[int, Trace] = {}

    def task_made(self, intent: int, is_undo: bool) -> Entry:
        """Only the ledger can tell a duplicate from a first task; to the server, both are new work."""
        self.task_owners.append(intent)
        self.tasks[intent] += 1
        undos = self.undo_tasks.get(intent, 0)
        if is_undo:
            self.undo_tasks[intent] = undos + 1
        if undos if is_undo else self.tasks[intent] - undos > 1:
            self.duplicate_tasks += 1
            return _DUPLICATE_TASK
        return Entry.UNDO_TASK if is_undo else _FIRST_TASK

    def tally(self, event: str, intent: int, state: str) -> None:
        self.tallies.setdefault((event, state), []).append(intent)

    def total(self, event: str) -> int:
        return sum(len(intents) for (kind, _), intents in self.tallies.items() if kind == event)

    def task_completed(self, intent: int, work: float) -> None:
        self.useful_work[intent] = self.useful_work[intent] or work

    def key_claimed(self, now: float, expires: float) -> int:
        """Return the row to give to `key_dropped`."""
        self.claim_times.append(now)
        self.claim_ends.append(expires)
        return len(self.claim_ends) - 1

    def key_dropped(self, row: int, now: float) -> None:
        self.claim_ends[row] = min(self.claim_ends[row], now)

    def window_consulted(self, task: int, left: float) -> None:
        self.looked_up.append(task)
        self.windows_left.append(left)

    def client_finished(self, intent: int, now: float, belief: ClientState, chunks: list[int] | None) -> None:
        self.finished[intent], self.belief[intent] = now, _INDEX_OF[belief]
        if belief is _SUCCEEDED and chunks != self._whole_artifact:
            self.corrupt_artifacts[intent] = 1

    def task_events(self) -> list[tuple[float, int, int, int]]:
        """Return the rows of the task log, for a run too small to repay an array."""
        return list(_TASK_EVENT.iter_unpack(self.task_log))

    def hops(self) -> list["Ledger"]:
        """This ledger, and those below it."""
        return [self, *self.agents.values()]

    def with_effects(self) -> list["Ledger"]:
        return [ledger for ledger in self.hops() if not ledger.settings.server.calls]
