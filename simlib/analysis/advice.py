"""The changes to one or two design keys that remove the most bad outcomes.

Candidates are screened on a few runs. The best are then measured on other luck, so that the luck which picked them
cannot flatter them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

from simlib.analysis.bounds import Figure, mean_difference
from simlib.analysis.comparison import Measured, draw, tabulate
from simlib.analysis.edits import PARTNERS, Edit, describe, edited, singles
from simlib.analysis.plan import Method, Plan, plan_for, rivalry, usual_intents
from simlib.analysis.sampling import Sample
from simlib.analysis.traffic import Floats
from simlib.analysis.window import Window, smallest_window
from simlib.scenario.keys import KEYS
from simlib.scenario.schema import Scenario, strategy_of
from simlib.scenario.strategies import MAIN_STRATEGIES

_BEST_SINGLES, _BEST_PAIRS, _PAIRED_UP = 3, 2, 5
_ENOUGH_SEEN, _MOST_SCREENED = 15, 0.1  # the second is a share of the usual sample
_HARSH_RATE, _MUCH_LEFT = 0.05, 0.05
_FAULT_RATES = (
    *("network.request_loss", "network.reply_loss", "network.duplication", "network.stream_cut"),
    *("server.hang_rate", "server.failure_rate"),
)


@dataclass(frozen=True)
class Change:
    keys: dict[str, Any]
    measured: Measured
    longer_wait: Figure  # in the mean time to a belief, which shows rare long waits that a p99 does not


@dataclass(frozen=True)
class Advised:
    scenario: Scenario
    window: Window
    before: Measured
    changes: tuple[Change, ...]
    tried: int
    is_harsher: bool  # whether the figures are for a world with more faults than the design's
    warnings: tuple[str, ...]


def advise(scenario: Scenario, intents: int | None, progress: bool) -> Advised:
    window, total = smallest_window(scenario), intents or usual_intents([scenario])
    world, warnings = scenario, []
    plan = plan_for(world, total, beside=[world.vary(strategy=name) for name in MAIN_STRATEGIES])
    [before] = draw([(world, plan)], "Measuring the design", progress)
    if before.column("trouble").sum() < _ENOUGH_SEEN and (harsher := _harsher(scenario)):
        world = scenario.vary({**harsher, "workload.per_day": None})
        [before] = draw([(world, plan)], "Measuring the design", progress)
        raised = ", ".join(f"{name} = {rate:.2g}" for name, rate in harsher.items())
        warnings.append(
            f"Bad outcomes are too rare to rank changes by, so the changes were run with {raised}. "
            "These figures are for that harsher world; compare gives those for yours."
        )

    finalists, tried = [], 0
    if before.column("trouble").any():
        screen = _Screen(world, replace(plan, runs=_screening_runs(before)), progress)
        finalists, tried = screen.finalists(window), len(screen.samples) - 1
    samples = draw([(world.vary(dict(edit)), plan) for edit in finalists], "Measuring the best changes", progress)
    compared = tabulate({"as it is": before, **dict(zip(map(describe, finalists), samples, strict=True))})
    found = dict(zip(finalists, samples, strict=True)) | {(): before}
    measured = dict(zip(finalists, compared.designs[1:], strict=True))
    best = sorted((edit for edit in finalists if _beats_its_parts(edit, found, 2)), key=partial(_rank, found))
    changes = tuple(
        Change(dict(edit), measured[edit], mean_difference(before, found[edit], "time_to_belief")) for edit in best
    )
    is_harsher = world is not scenario
    return Advised(scenario, window, compared.designs[0], changes, tried, is_harsher, (*warnings, *compared.warnings))


def _screening_runs(sample: Sample) -> int:
    """Enough to meet the trouble that weighs most a good few times, if that can be afforded."""
    shares, plan = sample.column("trouble") * sample.weights, sample.plan
    seen = shares.sum() ** 2 / (shares**2).sum()  # as if all weighed the same
    affordable = int(_MOST_SCREENED * usual_intents([sample.scenario]) / plan.intents)
    return max(min(math.ceil(_ENOUGH_SEEN / seen * plan.runs), affordable, plan.runs // 2), 1)


class _Screen:
    """Edits tried in a few runs, on luck of their own."""

    def __init__(self, scenario: Scenario, plan: Plan, progress: bool) -> None:
        self._scenario, self._plan, self._progress = scenario.vary(seed=scenario.seed ^ 1 << 62), plan, progress
        self.samples: dict[Edit, Sample] = {}

    def finalists(self, window: Window) -> list[Edit]:
        options = singles(self._scenario)
        if window.covered is False:
            options.append((("dedup.window", window.seconds),))
        alone = self._helpful([(), *options], "Trying single changes")
        pairs = [a + b for a, b in combinations(alone[:_PAIRED_UP], 2)]
        if alone and self._harm_left(alone[0]) > _MUCH_LEFT * self._harm_left(()):
            # What the best change leaves may yield to keys that did nothing before it.
            pairs += [alone[0] + option for option in options]
        pairs = self._helpful([*pairs, *PARTNERS], "Trying pairs of changes")
        return [*alone[:_BEST_SINGLES], *pairs[:_BEST_PAIRS]]

    def _helpful(self, edits: Sequence[Edit], label: str) -> list[Edit]:
        """Best first, and only the best for each set of keys; of the strategies, the client's and the server's."""
        designs = {tuple(sorted(edit, key=_place)): design for edit in edits if (design := self._apply(edit))}
        samples = draw([(design, self._plan) for design in designs.values()], label, self._progress)
        self.samples |= zip(designs, samples, strict=True)
        best: dict[object, Edit] = {}
        for edit in sorted(filter(None, designs), key=partial(_rank, self.samples)):
            if _beats_its_parts(edit, self.samples, 1.5):
                reads_first = "strategy" in dict(edit) and strategy_of(designs[edit]).read_first
                best.setdefault((reads_first, *dict(edit)), edit)
        return list(best.values())

    def _harm_left(self, edit: Edit) -> float:
        return _rank(self.samples, edit)[0]

    def _apply(self, edit: Edit) -> Scenario | None:
        """An edit that makes intents compete cannot be judged on thinned traffic."""
        design = edited(self._scenario, edit)
        is_thinned = self._plan.method in (Method.INDEPENDENT, Method.THINNED)
        return None if design and is_thinned and rivalry(design) else design


def _place(part: tuple[str, Any]) -> int:
    return list(KEYS).index(part[0])


def _rank(samples: Mapping[Edit, Sample], edit: Edit) -> tuple[float, int, float]:
    """The least harm first, then the fewest keys, then the lowest price."""
    sample = samples[edit]
    harm = float((_harm(sample) * sample.weights).sum(axis=1).mean())
    return (
        round(harm, 12),
        len(edit),
        sample.mean("calls") * (sample.mean("time_to_belief") + sample.mean("work_wasted")),
    )


def _beats_its_parts(edit: Edit, samples: Mapping[Edit, Sample], sigmas: float) -> bool:
    """Whether it mends more intents than it breaks, by more than chance would, next to no change and to each half."""
    parts = [(), *((part,) for part in edit if len(edit) > 1)]
    for other in (samples[part] for part in parts if part in samples):
        gains = (_harm(other) - _harm(samples[edit])) * other.weights
        is_flawless = gains.any() and gains.min() >= 0
        if not is_flawless and gains.sum() <= sigmas * math.sqrt((gains**2).sum()):
            return False
    return True


def _harm(sample: Sample) -> Floats:
    return sample.column("bad") + sample.column("stuck_tasks") + sample.column("corrupt_artifacts")


def _harsher(scenario: Scenario) -> dict[str, float]:
    """The design's fault rates, all raised by one factor, so that they keep their proportions."""
    rates = {name: rate for name in _FAULT_RATES if (rate := KEYS[name].get(scenario))}
    factor = _HARSH_RATE / max(rates.values(), default=1)
    return {name: rate * factor for name, rate in rates.items()} if factor > 1.5 else {}
