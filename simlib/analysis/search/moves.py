"""What can happen next to a run: one more fault, or the arrival of a message that an earlier fault holds back.

Choices are made in the order of simulated time, so none changes the part of the run that came before it. A delay or a
copy begins by being held for the longest lag. Letting it arrive sooner is a later choice, which costs no fault; so
its lags are measured against the calls of the very run that it is in, those that later faults open included.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from simlib.analysis.search.polls import repeated_polls
from simlib.analysis.search.watch import Script, Strike, Watched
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
    place: int = 0  # of the last fault, among the run's passes
    time: float = 0.0  # of the last choice
    is_twin: bool = False  # another script does the same, unless a later crash makes it matter whose turn it is


class Moves:
    def __init__(self, run: Watched, node: Node, rules: Rules) -> None:
        self._run, self._node, self._rules, self._config = run, node, rules, run.world.config
        self._latency = run.latency

    def strikes(self) -> Iterator[Node]:
        """The script with one more fault."""
        node, passes = self._node, self._run.passes
        for place in range(node.place, len(passes)):
            time, step, intent, nth = passes[place]
            if time < node.time or place in self._repeats:
                continue
            earlier = self._run.waiting.get((step, intent, nth), [])
            for kind in KINDS_AT.get(step, ()):
                if kind in self._rules.kinds and _adds_to(earlier, kind):
                    strike = Strike(kind, step, intent, nth, self._rules.max_delay if kind in _LAGGING else 0.0)
                    is_twin = (node.is_twin and kind != "crash") or (not earlier and self._has_twin(strike, time))
                    if not is_twin or not node.script or self._crash_may_follow(len(node.script) + 1):
                        yield Node((*node.script, strike), place, time, is_twin)

    def releases(self) -> Iterator[Node]:
        """The script with one of its held messages arriving sooner."""
        node = self._node
        for index, strike in enumerate(node.script):
            if strike.do not in _LAGGING or strike.by != self._rules.max_delay:
                continue
            sent = self._sent[strike[1:4]]
            due = self._arrival(strike[1:4], but=index)
            for lag in self._lags(strike, due):
                is_twin = node.is_twin
                if due + lag > sent + self._config.client.timeout:
                    if self._is_plain_reply(strike.at):
                        break
                    is_twin |= strike.at == "read.request" and self._replicas_are_alike(sent)
                if due + lag >= node.time and (not is_twin or self._crash_may_follow(len(node.script))):
                    script = (*node.script[:index], strike._replace(by=lag / SECOND), *node.script[index + 1 :])
                    yield Node(script, node.place, due + lag, is_twin)

    def _lags(self, strike: Strike, due: float) -> list[float]:
        config, ledger = self._config, self._run.world.ledger
        lags = [config.client.timeout, config.dedup.window]
        lags += [time - due for call, time in self._calls if time >= due and call != strike[1:4]]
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
        # ... and losing its reply is losing it. So is delaying either, if no lag on the list would still be in time.
        if "drop" not in kinds or self._config.workload.intents > 1 or self._has_lagging_request:
            return False
        if strike.do == "drop":
            return strike.at == "read.reply"
        return client.mode != "push" and min(self._rules.max_delay * SECOND, self._config.dedup.window) > client.timeout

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

    def _arrival(self, message: tuple[str, int, int], but: int = -1) -> float:
        """When a message arrives, without the delay at `but` in the script."""
        own = (strike for index, strike in enumerate(self._node.script) if strike[1:4] == message and index != but)
        delay = sum(round(strike.by * SECOND) for strike in own if strike.do == "delay")
        return self._sent[message] + self._latency + delay

    @cached_property
    def _has_lagging_request(self) -> bool:
        return any(strike.do in _LAGGING and strike.at.endswith(".request") for strike in self._node.script)

    @cached_property
    def _repeats(self) -> set[int]:
        return repeated_polls(self._run)

    @cached_property
    def _sent(self) -> dict[tuple[str, int, int], float]:
        return {each[1:]: each[0] for each in self._run.passes}

    @cached_property
    def _calls(self) -> list[tuple[tuple[str, int, int], float]]:
        """Each request, and each copy of one, with when it arrives or would have."""
        calls = []
        for place, each in enumerate(self._run.passes):
            if each[1].endswith(".request") and place not in self._repeats:
                strikes = self._run.waiting.get(each[1:], ())
                arrives = self._arrival(each[1:]) if strikes else each[0] + self._latency
                copies = (round(strike.by * SECOND) for strike in strikes if strike.do == "duplicate")
                calls += [(each[1:], arrives + lag) for lag in (0, *copies)]
        return calls


def _adds_to(earlier: list[Strike], kind: str) -> bool:
    """Whether a fault does anything at a pass that has these already. A drop, a crash or a hang is the end of it."""
    return not earlier or (kind in _LAGGING and earlier[-1].do in _LAGGING and kind >= earlier[-1].do)
