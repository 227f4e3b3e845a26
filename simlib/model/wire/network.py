"""The network decides what becomes of each message: at random, by an outage or by a scripted fault."""

from collections.abc import Callable, Sequence
from typing import Any

import simpy

from simlib.model.engine.causes import DeliveryStatus
from simlib.model.engine.clock import Clock, in_microseconds, microseconds
from simlib.model.engine.decisions import Intent
from simlib.model.engine.protocol import summarize
from simlib.model.engine.recorder import MessageSummary, Receipt
from simlib.model.engine.streams import Bursts
from simlib.model.engine.world import World
from simlib.scenario import sections
from simlib.scenario.script import CALLS, Fault

_LOST = DeliveryStatus.LOST
_NEVER = 1e-12  # a chance that no run would meet
_EVENT_STEPS = ("stream.event", "push.request")


class Periods:
    """It says whether a time lies in one of the periods that a scenario lists."""

    def __init__(self, periods: tuple[sections.TimeRange, ...]) -> None:
        self._periods = [(each.at, each.at + each.lasts) for each in map(in_microseconds, periods)]

    def __contains__(self, time: float) -> bool:
        return any(start <= time < end for start, end in self._periods)


class Channel:
    """A channel carries the messages of one step, such as "send.request"."""

    def __init__(
        self,
        clock: Clock,
        config: sections.NetworkSettings,
        step: str,
        loss: float = 0.0,
        bursts: Bursts | None = None,
        duplication: float = 0.0,
    ) -> None:
        self._clock, self._step, self._latency = clock, step, config.latency
        self._fixed_latency = config.latency if isinstance(config.latency, float) else None
        self._latency_step = f"{step} latency"
        self._loss, self._bursts, self._duplication = loss, bursts, duplication
        self._outages = Periods(config.outages) if config.outages else None

    def carry(
        self,
        intent: Intent,
        sender: str,
        call: int,
        body: Any,
        deliver: Callable[[Any], Any],
        at_least: float = 0.0,
    ) -> float | None:
        """Send a message on its way, and return how long it takes, or None if it is lost.

        `at_least` keeps it behind something that is on its way already, such as the messages before it in a stream.
        """
        nth, lag, lost = self.draw(intent)
        if intent.is_watched or self._duplication:
            faults = intent.decisions.faults(intent, self._step, nth) if intent.is_watched else ()
            if faults or lost or intent.trace or self._duplication:
                return self._carry_with_faults(
                    faults, intent, nth, (sender, call), body, deliver, (lag, at_least), lost
                )
        if lost:
            return None
        if lag < at_least:
            lag = at_least
        simpy.Timeout(self._clock, lag).callbacks.append(lambda _: deliver(body))
        return lag

    def draw(self, intent: Intent) -> tuple[int, float, DeliveryStatus | None]:
        """Draw for an intent's next message. Return its number, its latency, and how it is lost if it is."""
        step, lag = self._step, self._fixed_latency
        nth = intent.passes(step)
        if lag is None:
            lag = intent.time(self._latency_step, nth, self._latency)
        if self._outages and self._clock.now in self._outages:
            return nth, lag, DeliveryStatus.OUTAGE
        if not self._loss:
            return nth, lag, None
        if self._bursts:
            return nth, lag, _LOST if self._bursts.is_bad(self._clock.now) else None
        return nth, lag, _LOST if intent.decisions.happens(intent, step, nth, self._loss) else None

    def _carry_with_faults(
        self,
        faults: Sequence[Fault],
        intent: Intent,
        nth: int,
        origin: tuple[str, int],
        body: Any,
        deliver: Callable[[Any], Receipt],
        lags: tuple[float, float],
        lost: DeliveryStatus | None,
    ) -> float | None:
        """Do the rest of `carry`, for a message that may be scripted, copied or recorded."""
        step, trace, (lag, at_least), copies = self._step, intent.trace, lags, []
        for fault in faults:
            if fault.do == "drop":
                lost = DeliveryStatus.DROPPED
            elif fault.do == "delay":
                lag += microseconds(fault.by)
            elif fault.do == "refuse":
                body.is_refused = True
            else:
                copies.append(microseconds(fault.by))
        if lost:
            if lost is _LOST:
                intent.decisions.note_random_fault(intent, "drop")
            if trace:
                trace.sent(step, nth, *origin, self._summarize(body), None, lost, False)
            return None
        arrivals = [max(lag, at_least) + later for later in (0, *copies)]
        if self._duplication and intent.happens(f"{step} copy", nth, self._duplication):
            arrivals.append(intent.time(f"{step} copy latency", nth, self._latency))
            intent.decisions.note_random_fault(intent, "duplicate", max(arrivals[-1] - arrivals[0], 0))
        for copy, after in enumerate(arrivals):
            if trace:
                index = trace.sent(step, nth, *origin, self._summarize(body), after, DeliveryStatus.DELIVERED, copy > 0)
                self._clock.after(after, trace.received, index, deliver, body)
            else:
                self._clock.after(after, deliver, body)
        return arrivals[0]

    def _summarize(self, body: Any) -> MessageSummary:
        is_a_request = self._step.endswith(".request") and self._step not in _EVENT_STEPS
        return body.summary() if is_a_request else summarize(body, self._step in _EVENT_STEPS)


class Network:
    def __init__(self, world: World, config: sections.NetworkSettings) -> None:
        clock = world.clock

        def channels(half: str, loss: float, duplication: float) -> dict[str, Channel]:
            bursts = (
                Bursts(world.decisions.stream(half, world.hop), loss, config.burst) if config.burst and loss else None
            )
            return {call: Channel(clock, config, f"{call}.{half}", loss, bursts, duplication) for call in CALLS}

        self.clock, self.makes_copies = clock, bool(config.duplication)
        self.requests = channels("request", config.request_loss, config.duplication)
        self.replies = channels("reply", config.reply_loss, 0.0)
        self.stream_events = Channel(clock, config, "stream.event", config.stream_cut)
        self.pings = Channel(clock, config, "ping")
        self._latency, self._has_outages = config.latency, bool(config.outages)

    def keeps_alive(self, gap: float, idle_timeout: float | None) -> bool:
        """Say whether pings this far apart all arrive, and each before the proxy's idle timeout."""
        slowest = self._latency if isinstance(self._latency, float) else self._latency.exceeded_by(_NEVER)
        return not self._has_outages and (idle_timeout is None or gap + slowest <= idle_timeout)

    def notice(self, intent: Intent) -> float:
        """Return how long one end of a broken connection takes to notice."""
        return intent.time("notice", intent.passes("notice"), self._latency)
