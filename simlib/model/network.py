"""The network: what becomes of each message, by chance, by an outage or by a scripted fault."""

from collections.abc import Callable
from typing import Any

from simlib.model.chance import Bursts, Chance, Intent
from simlib.model.clock import SECOND, Clock, in_microseconds
from simlib.model.protocol import Fate, Receipt
from simlib.scenario import sections


class Channel:
    """Carries the messages of one step, such as "send.request"."""

    def __init__(
        self,
        clock: Clock,
        config: sections.Network,
        step: str,
        loss: float = 0.0,
        bursts: Bursts | None = None,
        duplication: float = 0.0,
    ) -> None:
        self._clock, self._step, self._latency = clock, step, config.latency
        self._loss, self._bursts, self._duplication = loss, bursts, duplication
        self._outages = [(each.at, each.at + each.lasts) for each in map(in_microseconds, config.outages)]
        self._latency_step, self._copy_step = f"{step} latency", f"{step} copy"

    def carry(
        self, intent: Intent, sender: str, body: Any, deliver: Callable[[Any], Receipt], at_least: float = 0.0
    ) -> float | None:
        """Send a message on its way, and return how long it takes, or None if it is lost.

        `at_least` keeps it behind the messages before it in a stream.
        """
        step, latency = self._step, self._latency
        nth = intent.passes(step)
        lag = latency if isinstance(latency, float) else intent.time(self._latency_step, nth, latency)
        lost, copies = None, []
        if self._outages and any(start <= self._clock.now < end for start, end in self._outages):
            lost = Fate.OUTAGE
        elif self._loss and (
            self._bursts.is_bad(self._clock.now) if self._bursts else intent.happens(step, nth, self._loss)
        ):
            lost = Fate.LOST
        if intent.script:
            for fault in intent.faults(step, nth):
                if fault.do == "drop":
                    lost = Fate.DROPPED
                elif fault.do == "delay":
                    lag += round(fault.by * SECOND)
                else:
                    copies.append(round(fault.by * SECOND))
        if lost:
            if intent.trace:
                intent.trace.sent(step, nth, sender, body, None, lost)
            return None

        if lag < at_least:
            lag = at_least
        if intent.trace:
            self._deliver(intent, nth, sender, body, deliver, lag, False)
        else:
            self._clock.after(lag, deliver, body)
        for later in copies:
            self._deliver(intent, nth, sender, body, deliver, lag + later, True)
        if self._duplication and intent.happens(self._copy_step, nth, self._duplication):
            own_lag = intent.time(f"{self._copy_step} latency", nth, latency)
            self._deliver(intent, nth, sender, body, deliver, own_lag, True)
        return lag

    def _deliver(
        self,
        intent: Intent,
        nth: int,
        sender: str,
        body: Any,
        deliver: Callable[[Any], Receipt],
        lag: float,
        copy: bool,
    ) -> None:
        if intent.trace:
            place = intent.trace.sent(self._step, nth, sender, body, lag, Fate.DELIVERED, copy)
            self._clock.after(lag, intent.trace.received, place, deliver, body)
        else:
            self._clock.after(lag, deliver, body)


class Network:
    def __init__(self, clock: Clock, chance: Chance, config: sections.Network) -> None:
        def channels(half: str, loss: float, duplication: float) -> dict[str, Channel]:
            bursts = Bursts(chance.of(half), loss, config.burst) if config.burst and loss else None
            return {
                call: Channel(clock, config, f"{call}.{half}", loss, bursts, duplication) for call in sections.CALLS
            }

        self.requests = channels("request", config.request_loss, config.duplication)
        self.replies = channels("reply", config.reply_loss, 0.0)
        self.stream_events = Channel(clock, config, "stream.event", config.stream_cut)
        self.pings = Channel(clock, config, "ping")
        self._latency = config.latency

    def notice(self, intent: Intent) -> float:
        """How long one end of a broken connection takes to notice."""
        return intent.time("notice", intent.passes("notice"), self._latency)
