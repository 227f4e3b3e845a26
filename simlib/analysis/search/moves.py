"""What can happen next to a run: one more fault, or the arrival of a message that an earlier fault holds back.

Choices are made in the order of simulated time, so none changes the part of the run that came before it. A delay or a
copy begins by being held for the longest lag. Letting it arrive sooner is a later choice, which costs no fault; so
its lags are measured against the calls of the very run that it is in, those that later faults open included.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from simlib.analysis.search.polls import Polls
from simlib.analysis.search.watch import Place, Script, Strike, Watched
from simlib.model.clock import SECOND
from simlib.scenario.sections import MESSAGE_FAULTS, MESSAGE_STEPS, SERVER_FAULTS, SERVER_STEPS

KINDS = (*MESSAGE_FAULTS, *SERVER_FAULTS)
# A copy of a reply is left out: a call takes one reply, and the copy never comes before the original.
KINDS_AT: dict[str, tuple[str, ...]] = {
    **{step: ("drop", "delay") if step.endswith(".reply") else MESSAGE_FAULTS for step in MESSAGE_STEPS},
    **dict.fromkeys(SERVER_STEPS, SERVER_FAULTS),
}
_LAGGING = ("delay", "duplicate")
_JUST_PAST = 1000.0  # microseconds


@dataclass(frozen=True)
class Rules:
    faults: int
    kinds: tuple[str, ...]
    max_delay: float


class Node(NamedTuple):
    script: Script = ()
    passed: int = 0  # how many of the run's passes came before the last fault
    time: float = 0.0  # of the last choice
    is_twin: bool = False  # another script does the same, unless a later crash makes it matter whose turn it is


class Moves:
    def __init__(self, run: Watched, node: Node, rules: Rules) -> None:
        self._run, self._node, self._rules, self._config = run, node, rules, run.world.config
        self._latency = run.latency

    def strikes(self) -> Iterator[Node]:
        """The script with one more fault."""
        node, passes = self._node, self._run.passes
        for place in range(node.passed, len(passes)):
            time, step, intent, nth = passes[place]
            if time < node.time:
                continue
            earlier = self._run.waiting.get((step, intent, nth), [])
            for kind in self._kinds_at(place, step):
                if _adds_to(earlier, kind):
                    strike = Strike(kind, step, intent, nth, self._rules.max_delay if kind in _LAGGING else 0.0)
                    is_twin = (node.is_twin and kind != "crash") or (not earlier and self._has_twin(strike, time))
                    if not is_twin or not node.script or self._crash_may_follow(len(node.script) + 1):
                        yield Node((*node.script, strike), place, time, is_twin)

    def releases(self) -> Iterator[Node]:
        """The script with one of its held messages arriving sooner."""
        node = self._node
        for index, strike in enumerate(node.script):
            if strike.do not in _LAGGING or strike.by != self._rules.max_delay or strike in node.script[:index]:
                continue
            sent = self._sent[strike.place]
            due = self._arrival(strike.place, with_held=strike.do == "duplicate")
            for lag in self._lags(strike, due):
                is_twin = node.is_twin
                if due + lag > sent + self._config.client.timeout:
                    if self._is_plain_reply(strike.at):
                        break
                    is_twin |= strike.at == "read.request" and self._replicas_are_alike(sent)
                if due + lag >= node.time and (not is_twin or self._crash_may_follow(len(node.script))):
                    script = (*node.script[:index], strike._replace(by=lag / SECOND), *node.script[index + 1 :])
                    yield Node(script, node.passed, due + lag, is_twin)

    def _kinds_at(self, place: int, step: str) -> list[str]:
        kinds = [kind for kind in KINDS_AT.get(step, ()) if kind in self._rules.kinds]
        if place not in self._polls.repeats:
            return kinds
        # All that sets a racing poll apart is when the client tries again, and one way to lose it shows that.
        return [kind for kind in kinds[:1] if kind != "duplicate" and place in self._polls.racing]

    def _lags(self, strike: Strike, due: float) -> list[float]:
        config, ledger = self._config, self._run.world.ledger
        lags = [config.client.timeout, config.dedup.window]
        lags += [time - due for call, time in self._calls if time >= due and call != strike.place]
        if strike.at in ("send.request", "answer.request"):
            lags += [time + config.dedup.window - due for time in ledger.claim_times]
        just_past = min(_JUST_PAST, self._latency // 10) or _JUST_PAST
        tried = {lag + just_past for lag in lags if lag >= 0} | ({0.0} if strike.do == "duplicate" else set())
        return sorted(lag for lag in tried if lag < round(self._rules.max_delay * SECOND))

    def _has_twin(self, strike: Strike, time: float) -> bool:
        """Whether a script that is tried anyway, with no more faults, does all that this one could."""
        kinds, client = self._rules.kinds, self._config.client
        if not strike.at.startswith("read.") or not self._replicas_are_alike(time):
            return False
        # A read changes nothing on the server. So its copy can only stand in for it, as if it had been delayed...
        if strike.do == "duplicate":
            return "delay" in kinds
        if "drop" not in kinds:
            return False
        # ... losing its only reply is losing it...
        script = self._node.script
        if strike.do == "drop":
            return strike.at == "read.reply" and all(each[:2] != ("duplicate", "read.request") for each in script)
        # ... and so is delaying either, unless some lag on the list would still be in time.
        lagging = (each.place for each in script if each.do in _LAGGING and each.at.endswith(".request"))
        is_on_its_way = any(max(self._arrivals(message)) >= time for message in lagging)
        others_may_call = is_on_its_way or client.mode == "push" or self._config.workload.intents > 1
        return not others_may_call and min(self._rules.max_delay * SECOND, self._config.dedup.window) > client.timeout

    def _is_plain_reply(self, step: str) -> bool:
        """Whether a client ignores this message after its timeout, whenever it comes."""
        opens_stream = step == "subscribe.reply" or (step == "send.reply" and self._config.client.mode == "streaming")
        return step.endswith(".reply") and step != "push.reply" and not opens_stream

    def _replicas_are_alike(self, since: float) -> bool:
        """Whether, with no further crash, it makes no difference from then on which replica has a request."""
        server = self._config.server
        has_own_state = "memory" in (server.store, self._config.dedup.store) or server.workers
        all_up = all(replica.back_at < since or not replica.life for replica in self._run.world.server.replicas)
        return server.replicas == 1 or (all_up and not has_own_state)

    def _crash_may_follow(self, faults: int) -> bool:
        return self._config.server.replicas > 1 and "crash" in self._rules.kinds and faults < self._rules.faults

    def _arrival(self, message: Place, with_held: bool = True) -> float:
        """When a message arrives; or would, but for the delays whose lag is still to be chosen."""
        lags = (strike.by for strike in self._run.waiting.get(message, ()) if strike.do == "delay")
        delay = sum(round(lag * SECOND) for lag in lags if with_held or lag != self._rules.max_delay)
        return self._sent[message] + self._latency + delay

    def _arrivals(self, message: Place) -> list[float]:
        """Of a message and of each copy."""
        copies = (strike.by for strike in self._run.waiting.get(message, ()) if strike.do == "duplicate")
        return [self._arrival(message) + round(lag * SECOND) for lag in (0, *copies)]

    @cached_property
    def _polls(self) -> Polls:
        return Polls(self._run, self._rules.faults, self._rules.faults - len(self._node.script))

    @cached_property
    def _sent(self) -> dict[Place, float]:
        return {each[1:]: each[0] for each in self._run.passes}

    @cached_property
    def _calls(self) -> list[tuple[Place, float]]:
        """Each request, and each copy of one, with when it arrives or would have."""
        requests = (
            each[1:]
            for place, each in enumerate(self._run.passes)
            if each[1].endswith(".request") and place not in self._polls.repeats
        )
        return [(request, time) for request in requests for time in self._arrivals(request)]


def _adds_to(earlier: list[Strike], kind: str) -> bool:
    """Whether a fault does anything at a pass that has these already. A drop, a crash or a hang is the end of it."""
    return not earlier or (kind in _LAGGING and earlier[-1].do in _LAGGING and kind >= earlier[-1].do)
