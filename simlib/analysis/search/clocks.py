"""The clocks of an observed run. They remember what the model expects, and one of them skips idle polls."""

from collections.abc import Callable
from math import ceil, inf
from typing import NamedTuple

import simpy

from simlib.model.engine.clock import Clock, Timeouts


class PollRound(NamedTuple):
    """This measures the time from one of a client's waits between polls to its next."""

    period: float
    call_took: float
    like_it_before: int  # undisturbed ones in a row
    like_it_ahead: int  # until something else is due


Skip = Callable[[PollRound], int]  # how many rounds to skip


class ObservedClock(Clock):
    def __init__(self) -> None:
        super().__init__()
        self.due_times: list[tuple[float, float]] = []  # when something was due, and how far ahead that was known
        self.expected = _Expected(self)


class _Expected(list[float]):
    def __init__(self, clock: ObservedClock) -> None:
        self._clock = clock

    def append(self, time: float) -> None:
        self._clock.due_times.append((time.real, time.real - self._clock.now.real))
        super().append(time)


class SkippingClock(ObservedClock):
    """While one client polls and nothing else is due, each round is the last one over again."""

    def __init__(self, last_poll: Callable[[], Skip | None]) -> None:
        """`last_poll` answers only if the one thing to pass a step since it was last asked was a plain poll."""
        self._last_poll = last_poll
        self._wait: tuple[simpy.Process | None, float] = None, 0.0
        self._began = self._next_due = 0.0  # when the current round began, and when the next other event was then due
        self._rounds = 0
        super().__init__()

    def wait_to_poll(self, delay: float) -> simpy.Timeout:
        now, skip, wait = self.now.real, self._last_poll(), (self.active_process, delay)
        self._rounds = self._rounds + 1 if skip and wait == self._wait and now < self._next_due else 0
        period, self._began, self._wait = now - self._began, now, wait
        self._next_due = min([time.real for time, _, _, event in self._queue if not _is_idle(event)], default=inf)
        if skip and self._rounds:
            horizon = min([self._next_due, *(time.real for time in self.expected if time.real >= now)])
            if horizon < inf:
                fitting = ceil((horizon - now) / period) - 2  # the round that is then simulated ends before the horizon
                ahead = period * skip(PollRound(period, period - delay, self._rounds, fitting))
                self._began += ahead
                delay += ahead
        return self.wait(delay)


def _is_idle(event: simpy.Event) -> bool:
    return isinstance(event.value, Timeouts) and event.value.are_all_met
