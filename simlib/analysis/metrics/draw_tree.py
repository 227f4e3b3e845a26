"""Get each intent's record, exactly as a plain run gives it, without simulating the same sequence of draws twice.

An intent that interacts with no other is decided by the results of its yes-or-no draws. So one intent is simulated for
each sequence of results, and the others only walk down the tree of those draws. The tree depends on neither the seed
nor the rates, so it serves a whole sweep.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import Lock
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from simlib.analysis.interaction import interaction_groups, interchangeable
from simlib.analysis.metrics.draws import DrawKey, DrawResults, TreeDecisions, with_placeholder_rates
from simlib.analysis.metrics.variants import swapped
from simlib.analysis.records import Columns, Ints
from simlib.model import MOST_STEPS, Ledger, run
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.schema import Scenario

# It gives a row for each intent, which must not depend on when that intent began. Each function has its own trees.
ColumnReader: TypeAlias = Callable[[Ledger], Columns]
_Branch: TypeAlias = tuple[int, Ints]  # a node, and the indices of the intents that have reached it

_ROOT = 1  # A node's number, in binary, is a 1 followed by the results that lead to it.
_UNIQUE = -1  # This stands in place of a leaf where no two intents go on alike.
_BLOCK = 8192  # This many intents walk the tree together.
_MOST_NODES, _MOST_NEW_LEAVES, _MOST_TREES = 20_000, 256, 48


def measure_each(
    scenario: Scenario, read: ColumnReader, most_steps: int = MOST_STEPS, only: NDArray[np.bool_] | None = None
) -> Columns:
    """Return `read(run(scenario))`. If `only` marks some intents, the rows of the others mean nothing."""
    is_left = np.ones(scenario.workload.intents, dtype=bool) if only is None else only.copy()
    indices, found = np.flatnonzero(is_left & interchangeable(scenario, interaction_groups(scenario))), {}
    if len(indices):
        tree = _tree_of(with_placeholder_rates(scenario), read)
        blocks = (indices[start : start + _BLOCK] + 1 for start in range(0, len(indices), _BLOCK))
        with tree.lock:  # A user's executor may have threads.
            leaves = np.concatenate(
                [tree.leaves_of(DrawResults(scenario, each.tolist()), most_steps) for each in blocks]
            )
        indices, leaves = indices[leaves != _UNIQUE], leaves[leaves != _UNIQUE]
        is_left[indices], found = False, {name: values[leaves] for name, values in tree.rows.items()}
    if is_left.any():
        columns = read(run(scenario, only=(np.flatnonzero(is_left) + 1).tolist(), most_steps=most_steps))
    else:
        columns = {name: np.zeros(len(is_left), dtype=values.dtype) for name, values in found.items()}
    for name, values in found.items():
        columns[name][indices] = values
    return columns


class _DrawTree:
    def __init__(self, design: Scenario, read: ColumnReader) -> None:
        self._design, self._read = design, read
        self._nodes: dict[int, DrawKey | int] = {}  # A leaf is an index in `rows`.
        self._keys: dict[DrawKey, DrawKey] = {}  # The nodes share equal keys, to save memory.
        self.rows: Columns = {}
        self.lock = Lock()

    def leaves_of(self, results: DrawResults, most_steps: int) -> Ints:
        leaves, waiting = np.full(results.size, _UNIQUE), [(_ROOT, np.arange(results.size))]
        while (waiting := self._walk(waiting, results, leaves)) and len(self._nodes) < _MOST_NODES:
            self._grow([int(group[0]) for _, group in waiting[:_MOST_NEW_LEAVES]], results, most_steps)
        return leaves

    def _walk(self, branches: list[_Branch], results: DrawResults, leaves: Ints) -> list[_Branch]:
        """Take groups of intents down to their leaves, and return those for which the tree ends sooner."""
        waiting = []
        for at, group in branches:
            while isinstance(node := self._nodes.get(at), tuple):
                occurs = results[node][group]
                affected = np.count_nonzero(occurs)
                at += at + bool(affected == len(group))
                if 0 < affected < len(group):
                    branches.append((at + 1, group[occurs]))
                    group = group[~occurs]
            if node is None:
                waiting.append((at, group))
            else:
                leaves[group] = node
        return waiting

    def _grow(self, indices: Sequence[int], results: DrawResults, most_steps: int) -> None:
        design = swapped(self._design, FIRST_HOP, workload={"intents": len(indices)})
        decisions = TreeDecisions(design, results, indices)
        rows = self._read(run(design, decisions, most_steps=most_steps))
        known = len(next(iter(self.rows.values()), ()))
        self.rows = {name: np.concatenate([self.rows.get(name, each[:0]), each]) for name, each in rows.items()}
        for leaf, sequence in enumerate(decisions.sequences, known):
            at = _ROOT
            for key, result in sequence.draws:
                self._nodes[at] = self._keys.setdefault(key, key)
                at += at + result
            self._nodes[at] = _UNIQUE if sequence.is_unique else leaf


_tree_of = lru_cache(maxsize=_MOST_TREES)(_DrawTree)
