"""The clocks of an observed run remember what the model expects, and one of them skips idle polls."""

from dataclasses import dataclass
from math import ceil, inf
from typing import Protocol

import simpy

from simlib.model.engine.clock import Clock, Timeouts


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


class PollWatcher(Protocol):
    def has_only_polled(self, hop: str) -> bool: ...
    def idle_polls_ahead(self, hop: str, period: float, delay: float, rounds: int) -> float: ...
    def skip(self, hop: str, period: float, polls: int) -> None: ...


@dataclass(slots=True)
class _PollWait:
    """A client waits for its next poll. A round is the time from one such wait to the next."""

    hop: str
    pattern: object  # the client, how long it waits, and the clients on other hops that wait too
    asked_at: float
    next_due: float  # when the next event is due that is no poll on another hop
    quiet_since: float  # From then until it was asked for, nothing but polls happened.
    rounds: int = 0  # in that time
    skipped: float = 0.0  # the time that was added to it
    is_idle: bool = False  # Until something else happens, all of this client's polls will bring nothing.
    process: simpy.Process | None = None


class SkippingClock(ObservedClock):
    """While clients only poll and nothing else is due, each one's next round is its last one over again."""

    def __init__(self, watcher: PollWatcher) -> None:
        self._watcher = watcher
        self._last_waits: dict[str, _PollWait] = {}
        super().__init__()

    def wait_to_poll(self, delay: float, hop: str) -> simpy.Timeout:
        now, others, next_due = self.now.real, [], inf
        for time, _, _, event in self._queue:
            if isinstance(value := event.value, _PollWait) and value.hop != hop:
                others.append((time.real, value))
            elif not (isinstance(value, Timeouts) and value.are_all_met):
                next_due = min(next_due, time.real)
        pattern = self.active_process, delay, {other.process for _, other in others}
        wait, last = _PollWait(hop, pattern, now, next_due, now, process=self.active_process), self._last_waits.get(hop)
        self._last_waits[hop] = wait
        if self._watcher.has_only_polled(hop) and last and last.pattern == pattern and now < last.next_due:
            wait.quiet_since, wait.rounds = last.quiet_since, last.rounds + 1
            self._skip(wait, now - last.asked_at - last.skipped, delay, others)
        return simpy.Timeout(self, delay + wait.skipped, wait)

    def _skip(self, wait: _PollWait, period: float, delay: float, others: list[tuple[float, _PollWait]]) -> None:
        """Skip to just before the next event. The next poll of another client is one, unless that is idle too."""
        now, idle_polls = wait.asked_at, self._watcher.idle_polls_ahead(wait.hop, period, delay, wait.rounds)
        wait.is_idle = idle_polls == inf
        polls_due = (time for time, other in others if not (other.is_idle and other.asked_at >= wait.quiet_since))
        horizon = min(wait.next_due, inf, *polls_due, *(time.real for time in self.expected if time.real >= now))
        # The round that is simulated after the skipped ones ends before the horizon.
        if horizon < inf and (polls := int(min(ceil((horizon - now) / period) - 2, idle_polls))) > 0:
            self._watcher.skip(wait.hop, period, polls)
            wait.skipped = period * polls
