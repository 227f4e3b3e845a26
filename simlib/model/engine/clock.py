"""The clock keeps simulated time.

How it works. Time is a count of whole microseconds, held in a float, so rounding never decides which of two things
comes first. Clients and executions are SimPy processes. Messages and timers are callbacks on SimPy's events, because a
process for each of them would double the cost of a run.

Events of the same instant run in three groups, by SimPy's priorities. A reply wakes its client first, so it is read as
it arrives. Ordinary events follow, in the order in which they were scheduled. Deadlines come last, in the order in
which they were set, so whatever happens exactly at a deadline is in time.

Why that is sound. The order of any two events follows from their times, their groups and the order in which they were
set, and from nothing else. The same scenario and seed therefore give the same run, on any machine.
"""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import make_dataclass
from functools import cache, lru_cache
from itertools import count
from typing import Any, Protocol, TypeAlias, TypeVar

import simpy
from simpy.events import NORMAL, URGENT, EventPriority

from simlib.scenario.fields import SettingsTable, durations
from simlib.scenario.spread import Spread

SECOND = 1_000_000.0
_UNTIDY = 16  # finished calls that may wait among the deadlines
_T = TypeVar("_T")
_Table = TypeVar("_Table", bound=SettingsTable)
Waits: TypeAlias = Generator[simpy.Event, Any, _T]


class Clock(simpy.Environment):
    """This SimPy environment has shorthands for callbacks."""

    def __init__(self) -> None:
        super().__init__(0.0)
        self.ranks = count(NORMAL + 1)  # priorities for deadlines, which keep the order in which they were set
        # When something is due that could end a long wait. The step limit and the fault search read these.
        self.expected: list[float] = []

    def wait(self, delay: float) -> simpy.Timeout:
        """Do what `timeout` does, without the cost of SimPy binding it anew at each use in a subclass."""
        return simpy.Timeout(self, delay)

    def wait_to_poll(self, delay: float, hop: str) -> simpy.Timeout:
        """This is the one wait that the fault search may lengthen, to skip idle polls."""
        return simpy.Timeout(self, delay)

    def end_of_instant(self) -> simpy.Event:
        """Return an event that follows all that is due now, deadlines included."""
        return RankedEvent(self).succeed_after(0, None, next(self.ranks))

    def after(self, delay: float, action: Callable[..., Any], *args: Any) -> None:
        simpy.Timeout(self, delay, (action, args)).callbacks.append(_act)

    def deadline(self, delay: float, action: Callable[..., Any], *args: Any) -> None:
        """Like `after`, but act last in that instant."""
        RankedEvent(self).succeed_after(delay, (action, args), next(self.ranks)).callbacks.append(_act)


class RankedEvent(simpy.Event):
    """This event chooses its place within an instant. `succeed` puts it before all ordinary events."""

    def succeed(self, value: Any = None) -> simpy.Event:
        return self.succeed_after(0, value, URGENT)

    def succeed_after(self, delay: float, value: Any = None, priority: int = NORMAL) -> simpy.Event:
        self._ok, self._value = True, value
        self.env.schedule(self, EventPriority(priority), delay)
        return self


def _act(event: Any) -> None:
    action, args = event.value
    action(*args)


class Waiter(Protocol):
    is_waiting: bool

    def time_out(self) -> None: ...


class Timeouts:
    """These deadlines have one length. Most are never reached, so only the earliest open one is scheduled."""

    def __init__(self, clock: Clock, length: float) -> None:
        self._clock, self._length = clock, length
        self._waiting: deque[tuple[float, int, Waiter]] = deque()
        self._tidy_at = _UNTIDY

    def start(self, waiter: Waiter) -> float:
        """Return the deadline."""
        time, rank = self._clock.now + self._length, next(self._clock.ranks)
        if not (waiting := self._waiting):
            RankedEvent(self._clock).succeed_after(self._length, self, rank).callbacks.append(self._expire)
        waiting.append((time, rank, waiter))
        if len(waiting) > self._tidy_at:
            self._tidy()
        return time

    @property
    def are_all_met(self) -> bool:
        """Say whether every call has ended in time, so that the scheduled deadline will find nothing to do."""
        return not any(waiter.is_waiting for _, _, waiter in self._waiting)

    def _tidy(self) -> None:
        """Drop finished calls, which a long timeout would keep in memory. The first is scheduled, and stays."""
        first, *rest = self._waiting
        self._waiting = deque([first, *(each for each in rest if each[2].is_waiting)])
        self._tidy_at = 2 * len(self._waiting) + _UNTIDY

    def _expire(self, _: simpy.Event) -> None:
        waiting = self._waiting
        waiter = waiting.popleft()[2]
        while waiting and not waiting[0][2].is_waiting:
            waiting.popleft()
        if waiting:
            time, rank, _next = waiting[0]
            RankedEvent(self._clock).succeed_after(time - self._clock.now, self, rank).callbacks.append(self._expire)
        if waiter.is_waiting:
            waiter.time_out()


def microseconds(seconds: float) -> float:
    return float(round(seconds * SECOND))


def in_microseconds(table: _Table) -> _Table:
    """Copy one table of a scenario, with its durations in the clock's unit. Runs share the copy, and only read it."""
    look_alike: _Table = _converted(table)
    return look_alike


@lru_cache(maxsize=256)
def _converted(table: SettingsTable) -> Any:
    values = table.__dict__.copy()
    for name in durations(type(table)):
        value = values[name]
        if value is not None:
            values[name] = value.mapped(microseconds) if isinstance(value, Spread) else microseconds(value)
    return _plain(tuple(values))(**values)


@cache
def _plain(names: tuple[str, ...]) -> type:
    """Make a class with slots, which are several times quicker to read than a pydantic model's fields."""
    return make_dataclass("Plain", names, slots=True, repr=False, eq=False)
