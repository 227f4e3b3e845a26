"""The ledger watches from outside and knows the truth. The model only writes to it; analysis reads it.

It is columns and packed logs, not objects, so that a large run stays small. Times are in microseconds.
"""

from array import array
from collections import Counter
from struct import Struct
from typing import TYPE_CHECKING

from simlib.scenario.schema import Scenario

if TYPE_CHECKING:
    from simlib.model.trace import Trace

CHUNK = -1  # in place of a move, in the task log
MOVES_PER_INTENT = 64  # more than the client graph has edges
task_event = Struct("=dihh").pack
TASK_EVENT = [("time", "f8"), ("task", "i4"), ("move", "i2"), ("chunks", "i2")]


class Ledger:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        rows = scenario.workload.intents + 1  # intents count from 1

        self.attempts = [0] * rows
        self.calls = [0] * rows
        self.tasks = [0] * rows
        self.executions = [0] * rows
        self.effects = [0] * rows
        self.dedup_hits = [0] * rows
        self.conflicts = [0] * rows
        self.repeated_events = [0] * rows
        self.corrupt_artifacts = [0] * rows
        self.belief = [0] * rows  # a place in BELIEFS
        self.started = array("d", [0]) * rows
        self.finished = array("d", [0]) * rows
        self.work = array("d", [0]) * rows
        self.useful_work = array("d", [0]) * rows  # of the first execution that completed a task

        self.client_moves = array("i")  # intent × MOVES_PER_INTENT + the edge's place
        self.task_log = bytearray()  # rows of TASK_EVENT
        self.task_owners = array("i")
        self.failure_reasons: Counter[str] = Counter()
        self.orphans: set[int] = set()  # tasks that were active when their replica went down
        self.lost_tasks: dict[int, float] = {}  # of those, the ones in a memory store, and when

        self.claim_times = array("d")
        self.claim_tables = array("i")
        self.key_tables_lost: list[float] = []  # by table: when it was lost, or infinity

        self.messages = 0  # SendMessages that a replica received
        self.restarts = 0
        self.reconnects = 0
        self.reconnects_ended = 0  # those after which the client saw the task terminal
        self.faults_fired: set[int] = set()  # places in `scenario.faults`
        self.traces: dict[int, Trace] = {}
