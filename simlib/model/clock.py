"""Simulated time, in whole microseconds, so that rounding never decides which of two things comes first."""

from collections.abc import Callable, Iterator
from dataclasses import make_dataclass
from functools import cache
from heapq import heappop, heappush
from typing import Any, TypeVar

import simpy
from simpy.events import NORMAL

from simlib.scenario.fields import Spread, Table, durations

SECOND = 1_000_000.0
_LAST = NORMAL + 1
_T = TypeVar("_T", bound=Table)


class Clock(simpy.Environment):
    """A SimPy environment whose queue also takes plain function calls, which cost a fraction of an event.

    What people read, such as the client, is a SimPy process. The plumbing around it uses `after`.
    """

    __slots__ = ("now",)  # in place of SimPy's property, because the model reads it at every turn
    _queue: list[Any]

    def __init__(self) -> None:
        super().__init__(0.0)
        self.now: float = 0.0

    def after(self, delay: float, action: Callable[..., object], *args: Any) -> None:
        heappush(self._queue, (self.now + delay, NORMAL, next(self._eid), action, args))

    def deadline(self, delay: float, action: Callable[..., object], *args: Any) -> None:
        """Like `after`, but last in its instant: what happens just at a deadline is in time."""
        heappush(self._queue, (self.now + delay, _LAST, next(self._eid), action, args))

    def pace(self, waits: Iterator[float]) -> None:
        """Step through a generator that yields how long to wait."""
        wait = next(waits, None)
        if wait is not None:
            self.after(wait, self.pace, waits)

    def run_out(self) -> None:
        """Run until nothing is left to happen."""
        queue = self._queue
        while queue:
            if len(queue[0]) == 4:  # one of SimPy's own events
                self.now = queue[0][0]
                self.step()
            else:
                now, _, _, action, args = heappop(queue)
                self.now = self._now = now
                action(*args)


def in_microseconds(table: _T) -> _T:
    """A look-alike of one table of a scenario, with its durations in the clock's unit."""
    values = table.__dict__.copy()
    for name in durations(type(table)):
        value = values[name]
        if value is not None:
            values[name] = float(round(value * SECOND)) if isinstance(value, float) else in_microseconds(value)
    if isinstance(table, Spread):
        values["sigma"] = table.sigma
    look_alike: _T = _plain(tuple(values))(**values)
    return look_alike


@cache
def _plain(names: tuple[str, ...]) -> type:
    """A class with slots, which are several times quicker to read than a pydantic model's fields."""
    return make_dataclass("Plain", names, slots=True, repr=False, eq=False)
