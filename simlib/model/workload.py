"""The workload says when each intent begins, which caller has it, and what its opening message says."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from simlib.model.engine.clock import SECOND, microseconds
from simlib.model.engine.decisions import Decisions, Intent
from simlib.model.engine.streams import RandomStream
from simlib.scenario.schema import Scenario
from simlib.scenario.strategies import Message


@dataclass(frozen=True)
class Arrivals:
    """These arrival times replace those of `[workload]`, for a run that simulates only a part of the traffic."""

    starts: Sequence[float]  # seconds, for intent 1, 2 and so on; they need not be in order
    until: float = 0.0  # periodic crashes and deploys go on at least until then, even if every client has finished
    # By hop, the requests a second that are not simulated. They only take their turns at the replicas.
    background: Mapping[str, float] = field(default_factory=dict)


class BackgroundTraffic:
    """A Poisson process stands for the requests to one agent that are not simulated.

    Without them, a resend in thin traffic would always go to the very next replica, and never to the one that is down.
    """

    def __init__(self, stream: RandomStream, per_second: float) -> None:
        self._random = np.random.default_rng(int(stream.draw("seed", 1) * 2**53))
        self._rate, self._asked_at = per_second / SECOND, 0.0

    def requests_since_last_asked(self, now: float) -> int:
        expected, self._asked_at = (now - self._asked_at) * self._rate, now
        return self._random.poisson(min(expected, 1e12))


def start_times(
    scenario: Scenario, decisions: Decisions, numbers: Iterable[int], arrivals: Arrivals | None
) -> Iterator[tuple[float, int]]:
    """Yield when each of these intents begins, with its number, in order of time, as if all the others began too."""
    if arrivals:
        yield from sorted((microseconds(arrivals.starts[number - 1]), number) for number in numbers)
        return
    interval = microseconds(scenario.workload.interval)
    gaps = decisions.stream("arrivals") if scenario.workload.arrivals == "poisson" else None
    start, last = 0.0, 1
    for number in numbers:
        if gaps:
            for each in range(last + 1, number + 1):
                start += gaps.exponential("gap", each, interval) // 1
        else:
            start += (number - last) * interval
        last = number
        yield start, number


def opening_messages(scenario: Scenario) -> list[Message]:
    """List the opening message of every intent, without simulating any."""
    decisions, opening = Decisions(scenario), openings(scenario)
    return [opening(Intent(decisions, number)) for number in range(1, scenario.workload.intents + 1)]


def openings(scenario: Scenario) -> Callable[[Intent], Message]:
    """Return a function that gives an intent's opening message. Intents may be left out."""
    workload, client = scenario.workload, scenario.client
    callers, per_context = workload.clients, workload.per_context
    counts, makes_contexts = client.message_id == "counter", client.context == "client"
    id_from = _copying(callers, "id reuse", client.id_reuse_rate)
    words_from = _copying(callers, "repeat", workload.repeat_rate)

    def opening(intent: Intent) -> Message:
        earlier, caller = divmod(intent.number - 1, callers)
        named, worded = id_from(intent), words_from(intent)
        context_id = f"c{earlier // per_context * callers + caller + 1}" if makes_contexts else None
        return Message(f"m{(named - 1) // callers + 1 if counts else named}", f"request {worded}", context_id)

    return opening


def _copying(callers: int, step: str, rate: float) -> Callable[[Intent], int]:
    """At this rate an intent copies something from its caller's previous one. Find the intent that had it first."""
    latest: dict[int, int] = {}  # for the last intent seen of each caller

    def first_to_have_it(intent: Intent) -> int:
        first = number = intent.number
        known = latest.pop(number - callers, None)
        while first > callers and intent.happens(step, 1, rate):
            if known:
                first = known
                break
            intent = Intent(intent.decisions, first := first - callers)
        latest[number] = first
        return first

    return first_to_have_it if rate else attrgetter("number")
