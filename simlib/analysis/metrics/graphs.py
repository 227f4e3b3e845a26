"""Put one run's counts on the state machines, with the intents behind each state and edge."""

from __future__ import annotations

from typing import Any

import networkx as nx
import numpy as np

from simlib.analysis.metrics.counts import TASK_STATES, final_states, task_log
from simlib.analysis.records import Ints, column
from simlib.model.engine.ledger import CHUNK, MOVES_PER_INTENT, Ledger
from simlib.model.engine.states import CLIENT, NEW_TASKS, TASK, Entry, TaskState

_Passes = dict[tuple[str, str], Ints]  # It has the intents that took each edge, once for each time.
_COLUMNS: dict[str, str] = {Entry.KEY_HIT: "dedup_hits", Entry.CONFLICT: "conflicts", Entry.REFUSED: "refusals"}


def task_graph(ledger: Ledger) -> nx.DiGraph[str]:
    """Nodes also count tasks: `stuck` there at the end, `lost` from there in a crash, and `redelivered` by a lease."""
    log, owners, states = task_log(ledger), np.array(ledger.task_owners, dtype=np.int64), final_states(ledger)
    moves = log[log["move"] != CHUNK]
    passes = {edge: owners[moves["task"][moves["move"] == index]] for index, edge in enumerate(TASK.edges)}
    for entry in NEW_TASKS:
        passes[Entry.MESSAGE, entry] = passes[entry, TaskState.SUBMITTED]
    passes |= {(Entry.MESSAGE, entry): _each_time(ledger, name) for entry, name in _COLUMNS.items()}
    graph = _counted(TASK, passes, ledger, "reruns", "skipped")
    for state, node in graph.nodes.items():
        for name, tasks in ("stuck", ledger.stuck_tasks), ("lost", ledger.lost_tasks):
            _note(node, name, [owners[task] for task in tasks if TASK_STATES[states[task]] == state])
        for name, counted in ("redelivered", "redeliveries"), ("undone", "reversals"):
            _note(node, name, _each_time(ledger, counted) if state == TaskState.WORKING else [])
    return graph


def client_graph(ledger: Ledger) -> nx.DiGraph[str]:
    """Nodes also have `stopped`: clients below the first hop that ended there, with the execution that called."""
    intents, moves = np.divmod(np.array(ledger.client_moves, dtype=np.int64), MOVES_PER_INTENT)
    passes = {edge: intents[moves == index] for index, edge in enumerate(CLIENT.edges)}
    return _counted(CLIENT, passes, ledger, "stopped", "deadlines", "blocked", "approvals")


def _each_time(ledger: Ledger, name: str) -> Ints:
    """Repeat each intent's number as often as one of the ledger's counts says."""
    times = column(ledger, name)
    return np.repeat(np.arange(1, len(times) + 1), times)


def _note(node: dict[str, Any], name: str, intents: Ints | list[int]) -> None:
    node.update({name: len(intents), f"{name}_intents": _distinct(np.asarray(intents, dtype=np.int64))})


def _counted(machine: nx.DiGraph[str], passes: _Passes, ledger: Ledger, *tallies: str) -> nx.DiGraph[str]:
    """Every node and edge gets `count`, the times it was passed, and `intents`, the numbers of those that did."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    for state in machine:
        visits = np.concatenate([passes[edge] for edge in list(machine.in_edges(state)) or machine.out_edges(state)])
        graph.add_node(str(state), count=len(visits), intents=_distinct(visits))
        for name in tallies:
            _note(graph.nodes[state], name, ledger.tallies.get((name, state), []))
    for (source, target), intents in passes.items():
        graph.add_edge(str(source), str(target), count=len(intents), intents=_distinct(intents))
    return graph


def _distinct(intents: Ints) -> tuple[int, ...]:
    return tuple(np.flatnonzero(np.bincount(intents)).tolist())
