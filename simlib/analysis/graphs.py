"""The state machines with one run's counts on them, and the intents behind each state and edge."""

from __future__ import annotations

from collections.abc import Callable

import networkx as nx
import numpy as np

from simlib.analysis.counts import TASK_STATES, Ints, column, task_log, tasks_of
from simlib.model.ledger import CHUNK, MOVES_PER_INTENT, Ledger
from simlib.model.states import CLIENT, TASK, TASK_MOVES, Entry, TaskState


def task_graph(ledger: Ledger) -> nx.DiGraph[str]:
    """Nodes also have `stuck` and `lost`: tasks left there at the end, and tasks that a crash took from there."""
    log, tasks = task_log(ledger), tasks_of(ledger)
    moves = log[log["move"] != CHUNK]

    def movers(source: str, target: str) -> Ints:
        if source != Entry.MESSAGE:
            intents: Ints = tasks.owner[moves["task"][moves["move"] == TASK_MOVES[source][target]]]
            return intents
        if target in (Entry.FIRST_TASK, Entry.DUPLICATE_TASK):
            return movers(target, TaskState.SUBMITTED)
        repeats = column(ledger, "dedup_hits" if target == Entry.KEY_HIT else "conflicts")
        return np.repeat(np.arange(1, len(repeats) + 1), repeats)

    graph = _counted(TASK, movers)
    for state, node in graph.nodes.items():
        is_here = tasks.state == (TASK_STATES.index(state) if state in TASK_STATES else -1)
        stuck = tasks.owner[is_here & tasks.is_stuck]
        node.update(stuck=len(stuck), stuck_intents=_distinct(stuck), lost=int((is_here & tasks.is_lost).sum()))
    return graph


def client_graph(ledger: Ledger) -> nx.DiGraph[str]:
    intents, moves = np.divmod(np.array(ledger.client_moves, dtype=np.int64), MOVES_PER_INTENT)
    places = {edge: place for place, edge in enumerate(CLIENT.edges)}
    return _counted(CLIENT, lambda source, target: intents[moves == places[source, target]])


def _counted(machine: nx.DiGraph[str], movers: Callable[[str, str], Ints]) -> nx.DiGraph[str]:
    """Every node and edge gets `count`, the times it was passed, and `intents`, the numbers of those that did."""
    passes = {edge: movers(*edge) for edge in machine.edges}
    graph: nx.DiGraph[str] = nx.DiGraph()
    for state in machine:
        visits = np.concatenate([passes[edge] for edge in list(machine.in_edges(state)) or machine.out_edges(state)])
        graph.add_node(str(state), count=len(visits), intents=_distinct(visits))
    for (source, target), intents in passes.items():
        graph.add_edge(str(source), str(target), count=len(intents), intents=_distinct(intents))
    return graph


def _distinct(intents: Ints) -> tuple[int, ...]:
    return tuple(np.flatnonzero(np.bincount(intents)).tolist())
