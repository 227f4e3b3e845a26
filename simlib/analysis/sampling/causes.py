"""Split a sample's counts by cause.

A trace costs a repeat of its whole run, so the intents to trace are picked from the last few runs, whose proposals are
the best tuned. Their weights give each cause's share of a count, and the count itself comes from the whole sample.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

import numpy as np

from simlib.analysis.progress import Job, Progress, reporting
from simlib.analysis.sampling.intervals import Estimate, gamma_interval
from simlib.analysis.sampling.plan import ZONES_OF_STRETCHES, Scheme
from simlib.analysis.sampling.sample import Sample
from simlib.model.engine.trace import Trace
from simlib.scenario.measures import BAD_OUTCOMES

Explain: TypeAlias = Callable[[Trace, str], tuple[str, str]]  # It words why an intent counts, and names the hop.

EXPLAINED = (*BAD_OUTCOMES, "stuck_tasks", "corrupt_artifacts", "extra_executions")
_REPEATED_INTENTS, _TRACED, _TOO_FEW, _TRACED_IF_FEW = 1000, 100, 8, 4


@dataclass(frozen=True)
class CauseCount:
    """This is the part of a count that has one cause. In a `Split` it is a share, and in a column it is a count."""

    measure: str
    words: str
    hop: str  # where the trouble is
    count: Estimate
    sample: Sample
    example: int  # the index of its most typical intent in that sample


@dataclass(frozen=True)
class Split:
    sample: Sample
    shares: tuple[CauseCount, ...]
    unseen: dict[str, float]  # by measure, the largest share that a cause can have if no traced intent had it


def splitting(sample: Sample, explain: Explain) -> Job[Split]:
    """Trace some of the intents behind each count."""
    picked = {name: picks for name in EXPLAINED if (picks := _picks(sample, name))}
    wanted = sorted({index for picks in picked.values() for index in picks})
    by_run = [list(indices) for _, indices in groupby(wanted, lambda index: sample.locate(index)[0])]
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    hops: dict[str, str] = {}
    for done, indices in enumerate(by_run):
        progress: Progress[Split] = Progress(done / len(by_run), "Tracing causes")
        traces = yield from reporting(sample.tracing(indices), progress)
        for index, trace in zip(indices, traces, strict=True):
            yield progress
            for name in (name for name in picked if index in picked[name]):
                words, hop = explain(trace, name)
                groups[name, words].append(index)
                hops.setdefault(words, hop)
    shares = tuple(
        CauseCount(name, words, hops[words], _share(picked[name], own), sample, max(own, key=picked[name].__getitem__))
        for (name, words), own in groups.items()
    )
    return Split(sample, shares, {name: _share(picks, []).high for name, picks in picked.items()})


def _share(picks: dict[int, float], own: list[int]) -> Estimate:
    found = gamma_interval(sum(picks[each] for each in own), sum(picks[each] ** 2 for each in own), max(picks.values()))
    return Estimate(found.value, found.low, min(found.high, 1), len(own))


def _picks(sample: Sample, measure: str) -> dict[int, float]:
    """Choose intents to trace, each with the share of the count that it stands for."""
    amounts = sample.values(measure) * sample.weights
    recent = np.flatnonzero(amounts[(start := _recent_start(sample)) :]) + start
    if start and len(recent) < _TOO_FEW:  # These may lie in any run.
        typical = sample.typical(measure, _TRACED_IF_FEW)
        return {index: typical.count(index) / len(typical) for index in typical}
    # Light intents get more than their share of the picks, so that a small cause is seen too.
    sizes = np.sqrt(amounts[recent])
    chances = np.ones(len(sizes)) if len(sizes) <= _TRACED else np.minimum(sizes * _TRACED / sizes.sum(), 1)
    is_picked = np.diff(np.floor(np.cumsum([0.5, *chances]))) > 0
    weights = (amounts[recent] / chances)[is_picked]
    return dict(zip(recent[is_picked].tolist(), (weights / weights.sum()).tolist(), strict=True))


def _recent_start(sample: Sample) -> int:
    """Return the first intent of the last runs. Stretches take their zones in turn, so they come in whole rounds."""
    runs = max(int(np.count_nonzero(sample.run_starts >= sample.intents - _REPEATED_INTENTS)), 1)
    if sample.plan.scheme is Scheme.STRETCHES:
        runs = math.ceil(runs / len(ZONES_OF_STRETCHES)) * len(ZONES_OF_STRETCHES)
    return int(sample.run_starts[max(sample.runs - runs, 0)])
