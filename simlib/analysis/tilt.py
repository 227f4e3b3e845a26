"""Importance sampling at the door for chance: faults are made likelier, and each intent is weighted back.

Each intent follows one tilt out of several. Its weight is the true chance of its path over the chance under the
mixture of all tilts, so a path that any one tilt finds easily can never get a huge weight. One tilt is no tilt at
all, which bounds every weight; one is learnt from the paths that led to the outcome (the cross-entropy method).
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeAlias

from simlib.model.chance import Chance, Intent
from simlib.scenario.schema import Scenario

# A step, how many faults the intent has had, and whether the last one was just now.
Situation: TypeAlias = tuple[str, int, bool]
# Each question that an intent asked: the situation, the true rate, and whether the fault happened.
Path: TypeAlias = list[tuple[Situation, float, bool]]
Tilt: TypeAlias = Callable[[Situation], float]

_JUST_NOW = 3  # questions
_TAILS = (0.01, *[0.1] * 12)


def _after_a_fault(calm: float, shaken: float) -> Tilt:
    return lambda situation: shaken if situation[2] else calm


def _deep_into_tails(situation: Situation) -> float:
    step = situation[0]
    return 0.5 if step.endswith(" tail 0") else 0.85 if " tail " in step else 0.05


_FIXED: tuple[Tilt, ...] = (
    lambda _: 0.0,
    _after_a_fault(0.4, 0.4),
    _after_a_fault(0.15, 0.15),
    _after_a_fault(0.15, 0.7),
    _after_a_fault(0.01, 0.5),  # for long paths, such as minutes of polling
    _deep_into_tails,
)


class Mixture:
    def __init__(self, learnt: dict[Situation, float] | None = None) -> None:
        self.tilts = list(_FIXED)
        self.shares = [1 / len(_FIXED)] * len(_FIXED)
        if learnt:
            self.tilts.append(lambda situation: learnt.get(situation, 0.0))
            self.shares = [share / 2 for share in self.shares] + [0.5]
        self.largest_weight = 1 / self.shares[0]

    def pick(self, draw: float) -> Tilt:
        for tilt, share in zip(self.tilts, self.shares, strict=True):
            draw -= share
            if draw < 0:
                return tilt
        return self.tilts[-1]

    def weight(self, path: Path) -> float:
        chance = 0.0
        for tilt, share in zip(self.tilts, self.shares, strict=True):
            log_ratio = 0.0
            for situation, rate, happened in path:
                tilted = tilt(situation)
                if tilted > rate:
                    log_ratio += math.log(tilted / rate if happened else (1 - tilted) / (1 - rate))
            chance += share * math.exp(min(log_ratio, 700))
        return 1 / chance


def learn(hits: Iterable[tuple[Path, float]]) -> Mixture:
    """Tilt each situation to how often its fault happened, by weight, on the paths that led to the outcome."""
    asked: dict[Situation, float] = defaultdict(float)
    struck: dict[Situation, float] = defaultdict(float)
    for path, weight in hits:
        for situation, _, happened in path:
            asked[situation] += weight
            struck[situation] += weight * happened
    return Mixture({situation: min(struck[situation] / total, 0.9) for situation, total in asked.items() if total})


class TiltedChance(Chance):
    def __init__(self, scenario: Scenario, mixture: Mixture) -> None:
        super().__init__(scenario)
        self.mixture = mixture
        self.paths: list[Path] = []

    def intent(self, number: int) -> Intent:
        intent = _TiltedIntent(self, number)
        self.paths.append(intent.path)
        return intent


class _TiltedIntent(Intent):
    __slots__ = ("_calm_for", "_faults", "_tilt", "path")

    def __init__(self, chance: TiltedChance, number: int) -> None:
        super().__init__(chance, number)
        self._tilt = chance.mixture.pick(self.draw("tilt", 1))
        self._faults, self._calm_for = 0, _JUST_NOW
        self.path: Path = []

    def happens(self, step: str, nth: int, rate: float) -> bool:
        if not 0 < rate < 1:
            return rate == 1
        situation = step, self._faults, self._calm_for < _JUST_NOW
        happened = self.draw(step, nth) < max(rate, self._tilt(situation))
        self.path.append((situation, rate, happened))
        self._faults += happened
        self._calm_for = 0 if happened else self._calm_for + 1
        return happened

    def tail(self, step: str, nth: int) -> float:
        # A very slow execution can be the likeliest cause of an outcome, so falling in the top hundredth of a
        # spread, in the top tenth of that, and so on, are faults like any other. Wider bands would hide a thin slice
        # of heavy paths at the edge of one.
        share = 1.0
        for depth, rate in enumerate(_TAILS):
            if not self.happens(f"{step} tail {depth}", nth, rate):
                return share * (rate + (1 - rate) * self.draw(step, nth))
            share *= rate
        return share * self.draw(step, nth)
