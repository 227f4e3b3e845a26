"""Simulated time, in whole microseconds, so that rounding never decides which of two things comes first."""

from collections.abc import Callable
from typing import Any, TypeVar

import simpy
from simpy.events import NORMAL, EventPriority

from simlib.scenario.fields import Table, durations

SECOND = 1_000_000.0
LAST = EventPriority(NORMAL + 1)
_T = TypeVar("_T", bound=Table)


class Clock(simpy.Environment):
    """A SimPy environment that can also call a function later, which costs a fraction of a process."""

    def after(self, delay: float, action: Callable[..., object], *args: Any) -> None:
        self.schedule(_Action(action, args), NORMAL, delay)

    def deadline(self, delay: float, action: Callable[..., object], *args: Any) -> None:
        """Like `after`, but last in its instant: what happens just at a deadline is in time."""
        self.schedule(_Action(action, args), LAST, delay)


def _perform(event: Any) -> None:
    event.action(*event.args)


class _Action(simpy.Event):
    _ok = True
    _value = None

    def __init__(self, action: Callable[..., object], args: tuple[Any, ...]) -> None:
        self.callbacks = [_perform]
        self.action = action
        self.args = args


def in_microseconds(table: _T) -> _T:
    """A copy of a scenario, or of a part of one, with every duration in the clock's unit."""
    values = dict(table.__dict__)
    for name in durations(type(table)):
        if type(values[name]) is float:
            values[name] = float(round(values[name] * SECOND))
    for name, value in values.items():
        if isinstance(value, Table):
            values[name] = in_microseconds(value)
        elif isinstance(value, tuple):
            values[name] = tuple(map(in_microseconds, value))
    return table.model_copy(update=values)
