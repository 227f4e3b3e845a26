"""Add up the records of a run into its counts, for the whole run and for each hop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlib.analysis.records import OUTCOMES, Ints, RunRecords
from simlib.errors import subscript
from simlib.model import Ledger
from simlib.model.engine.ledger import CHUNK, TASK_EVENT
from simlib.model.engine.states import TASK, TERMINAL, TaskState
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.measures import MEASURES, measures_of
from simlib.scenario.schema import Scenario

TASK_STATES = tuple(state.value for state in TaskState)
PER_INTENT = (
    *("attempts", "calls", "tasks", "executions", "effects"),
    *("dedup_hits", "conflicts", "repeated_events", "corrupt_artifacts"),
    *("requests", "refusals", "client_restarts", "reversals", "short_circuits"),
)
PER_AGENT = (
    *("attempts", "requests", "refusals", "short_circuits", "tasks", "executions"),
    *("effects", "reversals", "dedup_hits", "conflicts"),
)
# This maps the index of an edge of the task graph to the index of the state that it leads to.
STATE_AFTER = np.array([TASK_STATES.index(target) if target in TASK_STATES else -1 for _, target in TASK.edges])


def counts_of(ledger: Ledger) -> dict[str, Any]:
    """Count a run. Effects, reversals, stuck tasks and faults cover all agents, and other totals the first hop."""
    records, first = RunRecords(ledger), hop_counts(ledger)
    agents = {name: hop_counts(each) for name, each in ledger.agents.items()}
    counts = {
        "intents": ledger.scenario.workload.intents,
        "outcomes": outcome_counts(records["outcome"]),
        **{name: sum(getattr(ledger, name)) for name in PER_INTENT},
        "duplicate_tasks": first["duplicate_tasks"],
        **{name: sum(hop[name] for hop in (first, *agents.values())) for name in ("effects", "reversals")},
        "stuck_tasks": int(MEASURES["stuck_tasks"].read(records).sum()),
        "faults_fired": len(ledger.faults_fired),
        "terminal": first["terminal"],
    }
    return counts | {"partial": int(MEASURES["partial"].read(records).sum()), "agents": agents} if agents else counts


def hop_counts(ledger: Ledger) -> dict[str, Any]:
    ended = np.bincount(final_states(ledger), minlength=len(TASK_STATES)).tolist()
    return {
        **{name: sum(getattr(ledger, name)) for name in PER_AGENT},
        "duplicate_tasks": ledger.duplicate_tasks,
        "stuck_tasks": len(ledger.stuck_tasks),
        "terminal": {state: count for state, count in zip(TASK_STATES, ended, strict=True) if state in TERMINAL},
    }


def outcome_counts(outcomes: Ints) -> dict[str, int]:
    return dict(zip(OUTCOMES, np.bincount(outcomes, minlength=len(OUTCOMES)).tolist(), strict=True))


def intents_where(flags: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple((np.flatnonzero(flags) + 1).tolist())


def duplicated_at(records: RunRecords, hop: str) -> Any:
    """Say for each intent whether an effect happened twice at this agent or below it."""
    scenario = records.ledger.scenario
    if hop == FIRST_HOP:
        return MEASURES["duplicated"].read(records)
    if calls := scenario.hops[hop].server.calls:
        return np.logical_or.reduce([duplicated_at(records, name) for name in calls])
    return measures_of(scenario)[f"agents.{hop}.duplicated"].read(records)


def task_log(ledger: Ledger) -> NDArray[Any]:
    return np.frombuffer(ledger.task_log, dtype=TASK_EVENT)


def final_states(ledger: Ledger) -> Ints:
    """Return the last state of each task, as an index in TASK_STATES."""
    log, last_move = task_log(ledger), np.zeros(len(ledger.task_owners), dtype=np.int64)
    moves = np.flatnonzero(log["move"] != CHUNK)
    np.maximum.at(last_move, log["task"][moves], moves)
    states: Ints = STATE_AFTER[log["move"][last_move]]
    return states


def unfired_faults(ledger: Ledger) -> list[str]:
    scenario = ledger.scenario
    return [never_fired(scenario, index) for index in range(len(scenario.faults)) if index not in ledger.faults_fired]


def never_fired(scenario: Scenario, index: int) -> str:
    fault = scenario.faults[index]
    hop = " on the first hop" if scenario.agents and not fault.agent else ""  # A fault names any other hop itself.
    return f"faults{subscript(index)} ({fault}{hop}) never fired: the run did not reach that step"
