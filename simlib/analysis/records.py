"""A run has one record for each intent, held as columns. In all of analysis, intent n is at index n − 1."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from simlib.model import SECOND, Ledger
from simlib.model.engine.ledger import TASK_EVENT
from simlib.model.engine.states import INPUT_REQUIRED, OUTCOME_TABLE, Outcome, effects_row
from simlib.scenario.hops import prefix_of
from simlib.scenario.measures import PROPERTIES

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Columns: TypeAlias = dict[str, NDArray[Any]]

OUTCOMES = tuple(outcome.value for outcome in Outcome)
_OUTCOME_INDICES = np.array([[OUTCOMES.index(outcome) for outcome in row] for row in OUTCOME_TABLE], dtype=np.int8)


class RunRecords(dict[str, NDArray[Any]]):
    """These are the records of one run. A column is read from the ledger when it is first asked for.

    A task is stuck if it is active when the run ends. A sample that spans days also passes `stuck_after`, in seconds:
    a task that stayed active for that long is stuck too, even though a much later restart ended it. The time
    that its intent waited for a person does not count.
    """

    def __init__(self, ledger: Ledger, stuck_after: float = math.inf) -> None:
        self.ledger, self.stuck_after = ledger, stuck_after

    def __missing__(self, name: str) -> NDArray[Any]:
        if name in _COLUMNS:
            self[name] = _COLUMNS[name](self)
        else:  # one of the ledger's own counts, such as "calls" or "agents.pay.requests"
            *path, count = name.split(".")
            self[name] = column(self.ledger.agents[path[-1]] if path else self.ledger, count)
        return self[name]

    def to_columns(self) -> Columns:
        """Return every column that a measure can read, as plain data that no longer holds the ledger."""
        counts = (prefix_of(hop.hop) + name for hop in self.ledger.hops() for name in _COUNTS_OF_EACH_HOP)
        columns = {name: self[name] for name in (*_COLUMNS, "calls", "corrupt_artifacts", *counts)}
        narrow = {np.dtype(np.int64): np.int32, np.dtype(np.float64): np.float32}  # a sample keeps them all
        return {name: values.astype(narrow.get(values.dtype, values.dtype)) for name, values in columns.items()}


def violations(ledger: Ledger) -> dict[str, int]:
    """Return the properties that a run violates, each with the first intent that does."""
    records = RunRecords(ledger)
    violators = {name: measure.read(records).nonzero()[0] for name, measure in PROPERTIES.items()}
    return {name: int(indices[0]) + 1 for name, indices in violators.items() if len(indices)}


def column(ledger: Ledger, name: str) -> Ints:
    return np.array(getattr(ledger, name), dtype=np.int64)[1:]


def task_lifetimes(ledger: Ledger) -> tuple[Floats, Floats]:
    """Return when each task was made, and when it ended or was lost, which a stuck one never does."""
    log = np.frombuffer(ledger.task_log, dtype=TASK_EVENT)
    made, ended = np.full(len(ledger.task_owners), np.inf), np.zeros(len(ledger.task_owners))
    np.minimum.at(made, log["task"], log["time"])
    np.maximum.at(ended, log["task"], log["time"])
    ended[list(ledger.lost_tasks)] = list(ledger.lost_tasks.values())
    ended[ledger.stuck_tasks] = np.inf
    return made, ended


def _stuck_tasks(records: RunRecords) -> Ints:
    owners: list[int] = []
    for hop in records.ledger.hops():
        stuck = hop.stuck_tasks
        if records.stuck_after < math.inf:
            made, ended = task_lifetimes(hop)
            ended -= _approval_times(records.ledger)[np.asarray(hop.task_owners, dtype=np.int64)]
            stuck = np.flatnonzero(ended - made > records.stuck_after * SECOND).tolist()
        owners += [hop.task_owners[task] for task in stuck]
    return np.bincount(np.array(owners, dtype=np.int64), minlength=len(records.ledger.tasks))[1:]


def _approval_times(ledger: Ledger) -> Floats:
    times = np.zeros(len(ledger.tasks))
    for hop in ledger.hops():
        times[list(hop.approval_times)] += list(hop.approval_times.values())
    return times


def _extra_executions(ledger: Ledger) -> Ints:
    """Count an agent's executions beyond the first, and beyond the one that an undo or a rerun takes by design."""
    extra = column(ledger, "executions") - 1
    for intents in (ledger.undo_tasks, set(ledger.tallies.get(("reruns", INPUT_REQUIRED), ()))):
        extra[[intent - 1 for intent in intents]] -= 1
    return extra.clip(0)


def _effects(records: RunRecords, pick: np.ufunc) -> Ints:
    first, *others = (records[f"{prefix_of(hop.hop)}net_effects"] for hop in records.ledger.with_effects())
    return pick.reduce([first, *others]) if others else first


def _outcome(records: RunRecords) -> NDArray[np.int8]:
    row = effects_row(records["fewest_effects"], records["most_effects"])
    indices: NDArray[np.int8] = _OUTCOME_INDICES[row, records["belief"]]
    return indices


def _has_outcome(index: int) -> Callable[[RunRecords], NDArray[Any]]:
    return lambda records: records["outcome"] == index


def _seconds(later: Any, earlier: Any) -> Floats:
    seconds: Floats = np.subtract(later, earlier)[1:] / SECOND
    return seconds


def work_wasted(ledger: Ledger) -> Floats:
    """Return each intent's work at one agent, less that of the first execution which completed one of its tasks."""
    return _seconds(ledger.work, ledger.useful_work)


_COUNTS_OF_EACH_HOP = ("requests", "refusals", "executions", "effects", "net_effects")
_COLUMNS: dict[str, Callable[[RunRecords], NDArray[Any]]] = {
    "fewest_effects": lambda records: _effects(records, np.minimum),  # net of undos, over the agents that have one
    "most_effects": lambda records: _effects(records, np.maximum),
    "outcome": _outcome,  # an index in OUTCOMES
    **{name: _has_outcome(index) for index, name in enumerate(OUTCOMES)},
    "stuck_tasks": _stuck_tasks,  # at all agents
    "extra_executions": lambda records: np.sum([_extra_executions(hop) for hop in records.ledger.hops()], axis=0),
    "time_to_belief": lambda records: _seconds(records.ledger.finished, records.ledger.started),
    "work_wasted": lambda records: np.sum([work_wasted(hop) for hop in records.ledger.hops()], axis=0),
}
