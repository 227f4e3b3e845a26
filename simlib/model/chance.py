"""The one door for chance: every random draw and every scripted fault is asked for here, by step and pass.

A draw depends only on the seed and its key, never on the draws before it. So two designs meet the same luck, and a
message that is lost at one rate is lost at any higher one.
"""

import math
from collections.abc import Iterator
from hashlib import blake2b
from statistics import NormalDist
from typing import TYPE_CHECKING

from simlib.model.clock import SECOND
from simlib.scenario.fields import Spread
from simlib.scenario.schema import Scenario
from simlib.scenario.sections import Fault
from simlib.scenario.units import LONGEST_DURATION

if TYPE_CHECKING:
    from simlib.model.recorder import Recorder

_MASK = 2**64 - 1
_STRIDE = 0x9E3779B97F4A7C15
_normal = NormalDist().inv_cdf


def _mix(x: int) -> int:
    """The finalizer of SplitMix64 (Steele, Lea and Flood, 2014)."""
    x &= _MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & _MASK
    return x ^ x >> 31


class _Salts(dict[str, int]):
    def __missing__(self, name: str) -> int:
        self[name] = salt = int.from_bytes(blake2b(name.encode(), digest_size=8).digest())
        return salt


_SALTS = _Salts()


class Luck:
    """The draws of one intent, replica or direction of the network."""

    __slots__ = ("_key",)

    def __init__(self, key: int) -> None:
        self._key = key

    def draw(self, step: str, nth: int) -> float:
        """Uniform, strictly between 0 and 1."""
        return (_mix(self._key + _SALTS[step] + nth * _STRIDE) >> 11 | 1) * 2.0**-53

    def exponential(self, step: str, nth: int, mean: float) -> float:
        return -mean * math.log(self.draw(step, nth))


class Intent(Luck):
    """An intent as the model hands it around: its number, its luck, and its recorder if anyone is watching."""

    __slots__ = ("_chance", "_passes", "number", "script", "trace")

    def __init__(self, chance: "Chance", number: int) -> None:
        self._key = _mix(chance.key + number * _STRIDE)
        self._chance = chance
        self._passes: dict[str, int] = {}
        self.number = number
        self.script = chance.scripts.get(number)
        self.trace: Recorder | None = None

    def passes(self, step: str) -> int:
        """Count one more pass of a step, and return its number."""
        self._passes[step] = nth = self._passes.get(step, 0) + 1
        return nth

    def happens(self, step: str, nth: int, rate: float) -> bool:
        return self.draw(step, nth) < rate

    def faults(self, step: str, nth: int) -> list[Fault]:
        """Fire the scripted faults that wait at this pass."""
        waiting = self.script.get((step, nth), []) if self.script else []
        for place, _ in waiting:
            self._chance.fired.add(place)
            if self.trace:
                self.trace.fired(place)
        return [fault for _, fault in waiting]

    def quantile(self, step: str, nth: int) -> float:
        """Where in its range a jittered wait falls."""
        return 0.5 if self._chance.takes_medians else self.draw(step, nth)

    def tail(self, step: str, nth: int) -> float:
        """The share of a spread that lies above the time drawn from it."""
        return self.draw(step, nth)

    def time(self, step: str, nth: int, time: float | Spread) -> float:
        if isinstance(time, float):
            return time
        if self._chance.takes_medians:
            return time.p50
        drawn = time.p50 * math.exp(-time.sigma * _normal(self.tail(step, nth)))
        return min(drawn, LONGEST_DURATION * SECOND) // 1


class Chance:
    """The luck of one run. A subclass can answer differently by handing out its own kind of `Intent`."""

    def __init__(self, scenario: Scenario) -> None:
        self.key = _mix(scenario.seed + _STRIDE)
        self.takes_medians = scenario.spreads == "median"
        self.fired: set[int] = set()  # places in `scenario.faults`
        self.scripts: dict[int, dict[tuple[str, int], list[tuple[int, Fault]]]] = {}
        for place, fault in enumerate(scenario.faults):
            self.scripts.setdefault(fault.intent, {}).setdefault((fault.at, fault.nth), []).append((place, fault))

    def intent(self, number: int) -> Intent:
        return Intent(self, number)

    def of(self, name: str) -> Luck:
        return Luck(_mix(self.key + _SALTS[name]))


class Bursts:
    """Loss that comes in spells: a two-state process that can be asked about any moment, in any order.

    Spells end at the marks of a Poisson process. After each mark the link is good for an exponential time, and then
    bad until the next mark. Only that time depends on the rate, so a higher rate only lengthens the spells.
    """

    def __init__(self, luck: Luck, rate: float, burst: float) -> None:
        self._luck, self._burst = luck, burst
        self._mean_good = burst * (1 - rate) / rate

    def is_bad(self, now: float) -> bool:
        cell = int(now // self._burst)
        while not (marks := [mark for mark in self._marks(cell) if mark[0] <= now]):
            cell -= 1
        time, nth = marks[-1]
        return now - time >= self._luck.exponential("good", nth, self._mean_good)

    def _marks(self, cell: int) -> Iterator[tuple[float, int]]:
        """The marks in one cell of time, a mean burst long, each with its own number."""
        offset, nth = 0.0, cell * 64
        while (offset := offset + self._luck.exponential("mark", nth, self._burst)) < self._burst:
            yield cell * self._burst + offset, nth
            nth += 1
