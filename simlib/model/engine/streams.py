"""These random numbers depend only on the seed and on a key, never on the draws that came before.

Two designs therefore get common random numbers, and a message that is lost at one rate is lost at any higher one.
"""

import math
from array import array
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

BATCH_SIZE = 512
_MASK = 2**64 - 1
_STRIDE = 0x9E3779B97F4A7C15


def _mix(x: Any) -> Any:
    """Apply the finalizer of SplitMix64 (Steele, Lea and Flood, 2014) to a number or to an array."""
    x = x & _MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & _MASK
    return x ^ x >> 31


class _Salts(dict[str, int]):
    def __missing__(self, name: str) -> int:
        self[name] = salt = int.from_bytes(blake2b(name.encode(), digest_size=8).digest())
        return salt


_SALTS = _Salts()


def numbered_key(key: int, number: Any) -> Any:
    """Derive the key of one intent, or of an array of intents, from the key of the run."""
    return _mix(key + number * _STRIDE)


def named_key(key: Any, name: str) -> Any:
    return _mix(key + _SALTS[name])


def uniform(key: Any, step: str, nth: Any) -> Any:
    """Return the number for the nth pass of a step. It lies strictly between 0 and 1."""
    return (_mix(key + (_SALTS[step] + nth * _STRIDE & _MASK)) >> 11 | 1) * 2.0**-53


class RandomStream:
    """These are the random numbers of one intent, one replica or one direction of the network."""

    __slots__ = ("_key",)

    def __init__(self, key: int) -> None:
        self._key = key

    def draw(self, step: str, nth: int) -> float:
        draw: float = uniform(self._key, step, nth)
        return draw

    def exponential(self, step: str, nth: int, mean: float) -> float:
        return -mean * math.log(self.draw(step, nth))


class FirstDraws(dict[str, "array[float]"]):
    """It holds the keys of a batch of consecutive intents, and their first draws at each step.

    These are the same numbers that `uniform` gives one by one, but numpy computes them sooner. They are packed, since
    one intent that hangs keeps its whole batch in memory.
    """

    def __init__(self, key: int, start: int) -> None:
        self._keys = numbered_key(key, np.arange(start, start + BATCH_SIZE, dtype=np.uint64))
        self.intent_keys = array("Q", self._keys.tobytes())

    def __missing__(self, step: str) -> "array[float]":
        self[step] = draws = array("d", uniform(self._keys, step, 1).tobytes())
        return draws


class Draws:
    """It gives the draws of many intents on one hop, as arrays."""

    def __init__(self, seed: int, numbers: Sequence[int], hop: str) -> None:
        keys = numbered_key(numbered_key(seed, 1), np.array(numbers, dtype=np.uint64))
        self._keys = named_key(keys, f"agent {hop}") if hop else keys

    def at(self, step: str, nth: int | NDArray[np.uint64]) -> NDArray[np.float64]:
        draws: NDArray[np.float64] = uniform(self._keys, step, nth)
        return draws


class Bursts:
    """Bursts of loss follow a two-state process, which can be asked about any moment, in any order.

    Bursts end at the marks of a Poisson process. After each mark the link is good for an exponential time, and then
    bad until the next mark. Only that time depends on the rate, so a higher rate only lengthens the bursts.
    """

    def __init__(self, stream: RandomStream, rate: float, burst: float) -> None:
        self._stream, self._burst = stream, burst
        self._mean_good = burst * (1 - rate) / rate
        self._marks = lru_cache(maxsize=64)(self._marks_in)

    def is_bad(self, now: float) -> bool:
        cell = int(now // self._burst)
        while True:
            for time, good in self._marks(cell):
                if time <= now:
                    return now - time >= good
            cell -= 1

    def _marks_in(self, cell: int) -> list[tuple[float, float]]:
        """List the marks in one cell of time, a mean burst long, the latest first, each with its good time."""
        offset, nth, marks = 0.0, cell * 64, []
        while (offset := offset + self._stream.exponential("mark", nth, self._burst)) < self._burst:
            marks.append((cell * self._burst + offset, self._stream.exponential("good", nth, self._mean_good)))
            nth += 1
        return marks[::-1]
