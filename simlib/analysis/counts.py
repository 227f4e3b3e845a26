"""What a ledger adds up to: each intent's outcome, each task's end, and the counts of a run."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from simlib.errors import LabError
from simlib.model.ledger import CHUNK, TASK_EVENT, Ledger
from simlib.model.states import OUTCOME_TABLE, TASK, TERMINAL, Outcome, TaskState
from simlib.scenario.units import parse_choice

Ints: TypeAlias = NDArray[np.int64]

OUTCOMES = tuple(outcome.value for outcome in Outcome)
TASK_STATES = tuple(state.value for state in TaskState)
TERMINAL_STATES = tuple(state for state in TASK_STATES if state in TERMINAL)
PER_INTENT = (
    *("attempts", "calls", "tasks", "executions", "effects"),
    *("dedup_hits", "conflicts", "repeated_events", "corrupt_artifacts"),
)
_OUTCOME_PLACES = np.array([[OUTCOMES.index(outcome) for outcome in row] for row in OUTCOME_TABLE])
# By a move's place in the task graph: the state that it leads to.
STATE_AFTER = np.array([TASK_STATES.index(target) if target in TASK_STATES else -1 for _, target in TASK.edges])


def parse_outcome(outcome: str) -> str:
    try:
        return parse_choice(outcome, OUTCOMES)
    except ValueError as error:
        raise LabError(f"outcome: {error}") from None


def column(ledger: Ledger, name: str) -> Ints:
    """One of the ledger's counts; intent n is at n − 1, here as in all of analysis."""
    return np.array(getattr(ledger, name), dtype=np.int64)[1:]


def outcomes_of(ledger: Ledger) -> Ints:
    """Each intent's outcome, as a place in OUTCOMES."""
    places: Ints = _OUTCOME_PLACES[np.minimum(column(ledger, "effects"), 2), column(ledger, "belief")]
    return places


def task_log(ledger: Ledger) -> NDArray[Any]:
    return np.frombuffer(ledger.task_log, dtype=TASK_EVENT)


@dataclass(frozen=True)
class Tasks:
    """How each task ended, by task id."""

    owner: Ints
    state: Ints  # a place in TASK_STATES
    is_lost: NDArray[np.bool_]
    is_stuck: NDArray[np.bool_]


def tasks_of(ledger: Ledger) -> Tasks:
    log, owner = task_log(ledger), np.array(ledger.task_owners, dtype=np.int64)
    last_move = np.zeros(len(owner), dtype=np.int64)
    moves = np.flatnonzero(log["move"] != CHUNK)
    np.maximum.at(last_move, log["task"][moves], moves)
    state = STATE_AFTER[log["move"][last_move]]
    is_lost = np.zeros(len(owner), dtype=bool)
    is_lost[list(ledger.lost_tasks)] = True
    return Tasks(owner, state, is_lost, (state < TASK_STATES.index(TERMINAL_STATES[0])) & ~is_lost)


def stuck_tasks_of(ledger: Ledger) -> Ints:
    """How many of each intent's tasks are stuck."""
    tasks = tasks_of(ledger)
    return np.bincount(tasks.owner[tasks.is_stuck], minlength=len(ledger.tasks))[1:]


def counts_of(ledger: Ledger) -> dict[str, Any]:
    tasks, intents = tasks_of(ledger), ledger.scenario.workload.intents
    ended = np.bincount(tasks.state, minlength=len(TASK_STATES)).tolist()
    return {
        "intents": intents,
        "outcomes": dict(zip(OUTCOMES, np.bincount(outcomes_of(ledger), minlength=6).tolist(), strict=True)),
        **{name: sum(getattr(ledger, name)) for name in PER_INTENT},
        "duplicate_tasks": len(tasks.owner) - (len(ledger.tasks) - ledger.tasks.count(0)),
        "stuck_tasks": int(tasks.is_stuck.sum()),
        "faults_fired": len(ledger.faults_fired),
        "terminal": {state: ended[TASK_STATES.index(state)] for state in TERMINAL_STATES},
    }


def unfired_faults(ledger: Ledger) -> list[str]:
    faults = enumerate(ledger.scenario.faults)
    return [
        f"faults[{place + 1}] ({fault}) never fired: the run did not reach that step"
        for place, fault in faults
        if place not in ledger.faults_fired
    ]
