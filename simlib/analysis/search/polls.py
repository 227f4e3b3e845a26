"""Which polls of a run are alike, so that a fault need be tried at only one of them.

Losing a poll silences the client for a while and shifts its later polls, by the same amount whichever poll it was. So
two polls in a row differ only if something happens between them, or while the client would be silent.
"""

from bisect import bisect_right
from collections import Counter
from functools import cached_property
from itertools import groupby

from simlib.analysis.counts import task_log
from simlib.analysis.search.watch import Watched
from simlib.model.clock import SECOND
from simlib.scenario.fields import p50
from simlib.scenario.strategies import by_message_id, no_key

_Poll = list[int]  # a request's place in `run.passes`, and then its replies'


class Polls:
    def __init__(self, run: Watched, most_faults: int, faults_left: int) -> None:
        self._run, self._config = run, run.world.config
        self._most_faults, self._faults_left = most_faults, faults_left
        self._by_intent: dict[int, list[_Poll]] = {}
        for place, (_, step, intent, _) in enumerate(run.passes):
            if step == "read.request":
                self._by_intent.setdefault(intent, []).append([place])
            elif step == "read.reply":
                self._by_intent[intent][-1].append(place)

    @cached_property
    def repeats(self) -> set[int]:
        """The places of polls that an earlier one stands for: nothing happens between them, or between their retries.

        The last poll before something happens is never a repeat.
        """
        client, server = self._config.client, self._config.server
        # Replicas with a store each answer differently in turn, and a count of absences makes each of them new.
        kept = (server.replicas if server.store == "memory" else 1) * client.confirm_absent
        latency, retry = self._run.latency, self._silence(1)

        def stretch(poll: _Poll) -> tuple[int, int]:
            sent = self._sent(poll)
            return bisect_right(self._moments, sent - 1), bisect_right(self._moments, sent + latency)

        repeats: set[int] = set()
        for polls in self._by_intent.values():
            for _, quiet in groupby(polls if len(polls) > 2 else (), stretch):
                retries = groupby(list(quiet)[:-1], lambda poll: bisect_right(self._moments, self._sent(poll) + retry))
                repeats.update(place for _, alike in retries for poll in list(alike)[kept:] for place in poll)
        return repeats

    @cached_property
    def racing(self) -> set[int]:
        """The places of polls whose loss decides just when the client acts, in a design where that can matter."""
        acts_at_deadline = self._config.client.on_stall != "give-up"
        moments = self._moments if self._can_race() else self._deadlines if acts_at_deadline else []
        if not moments:
            return set()
        silence = self._silence(self._faults_left * self._failures_by_a_fault) + self._run.latency
        return {
            place
            for polls in self._by_intent.values()
            for poll in polls
            if bisect_right(moments, self._sent(poll)) < bisect_right(moments, self._sent(poll) + silence)
            for place in poll
        }

    def _can_race(self) -> bool:
        """Whether seeing something a little later can make the client do something else, or to other effect."""
        client, server, faults = self._config.client, self._config.server, self._most_faults
        may_find_nothing = server.store == "memory" or server.read_lag > client.poll
        may_run_out_of_reads = faults * self._failures_by_a_fault >= client.reads
        slowest = faults * (p50(server.work) + server.downtime + self._silence(self._failures_by_a_fault))
        may_answer_too_late = server.input_rate and slowest > min(client.stall_cap, server.stall_cap or slowest)
        new_task_may_clash = client.on_failed == "new-task" and (
            self._run.world.strategy.key not in (no_key, by_message_id)
            or not server.fencing
            or server.workers
            or (server.replicas > 1 and (faults - 1) * self._failures_by_a_fault >= client.attempts - 1)
        )
        return bool(may_find_nothing or may_run_out_of_reads or may_answer_too_late or new_task_may_clash)

    @cached_property
    def _failures_by_a_fault(self) -> int:
        """The most calls in a row that one fault can leave unanswered: a crash does so until the replica is back."""
        return 1 + int(self._config.server.downtime // self._silence(1))

    def _silence(self, failures: int) -> float:
        """From a poll that fails to the arrival of the one that gets through; exact for one failure, else a bound."""
        client = self._config.client
        waited = min(client.timeout, self._config.proxy.idle_timeout or client.timeout)
        first = client.backoff * {"none": 1, "full": 0.5, "equal": 0.75, "decorrelated": 2}[client.jitter]
        waits = (first * max(client.backoff_factor, 2) ** min(n, 100) for n in range(min(failures, client.reads)))
        return sum(waited + min(wait, client.backoff_cap) for wait in waits) + self._run.latency

    def _sent(self, poll: _Poll) -> float:
        return self._run.passes[poll[0]][0]

    @cached_property
    def _deadlines(self) -> list[float]:
        """When a stall cap would be up, for each reply from which the client may have learnt of its task."""
        run, client = self._run, self._config.client
        most_listings = client.confirm_absent + self._most_faults if run.world.strategy.read_first else 0
        reads_since_sending: Counter[int] = Counter()
        deadlines = []
        for time, step, intent, nth in run.passes:
            if step == "send.request":
                reads_since_sending[intent] = 0
            reads_since_sending[intent] += step == "read.reply"
            if step == "send.reply" or (step == "read.reply" and reads_since_sending[intent] <= most_listings):
                delays = (strike.by for strike in run.waiting.get((step, intent, nth), ()) if strike.do == "delay")
                deadlines.append(time + run.latency + sum(delays) * SECOND + client.stall_cap)
        return sorted(deadlines)

    @cached_property
    def _moments(self) -> list[float]:
        """When anything but a plain poll happens, or would if the run went on."""
        run, config = self._run, self._config
        changes = task_log(run.world.ledger)["time"].tolist()
        moments = [*changes, *(time + config.server.read_lag for time in changes), *self._deadlines]
        moments += [time + config.dedup.window for time in run.world.ledger.claim_times]
        odd = [self._sent(poll) for polls in self._by_intent.values() for poll in polls if len(poll) != 2]
        moments += [*odd, *(time + config.client.timeout for time in odd)]
        for time, step, intent, nth in run.passes:
            strikes = run.waiting.get((step, intent, nth), ())
            if strikes or not step.startswith("read."):
                moments.append(time)
            for strike in strikes:
                lasts = config.server.downtime if strike.do == "crash" else run.latency + strike.by * SECOND
                moments.append(time + lasts)
        return sorted(moments)
