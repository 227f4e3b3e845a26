"""Which polls of a run are alike, so that a fault need be tried at only one of them."""

from bisect import bisect_right
from itertools import groupby

from simlib.analysis.counts import task_log
from simlib.analysis.search.watch import Watched
from simlib.model.clock import SECOND

_READ = ("read.request", "read.reply")


def repeated_polls(run: Watched) -> set[int]:
    """The places in `run.passes` of the polls that an earlier one stands for, and of their replies.

    Polls are alike if nothing else happens between them, nor between the retries that would follow their loss.
    The last one before something happens is never a repeat.
    """
    config = run.world.config
    polls: dict[int, list[list[int]]] = {}  # by intent: each request's place, and then its replies'
    for place, (_, step, intent, _) in enumerate(run.passes):
        if step == "read.request":
            polls.setdefault(intent, []).append([place])
        elif step == "read.reply":
            polls[intent][-1].append(place)
    if all(len(own) < 3 for own in polls.values()):
        return set()

    irregular = [run.passes[poll[0]][0] for own in polls.values() for poll in own if len(poll) != 2]
    marks = sorted([*_moments(run), *irregular, *(time + config.client.timeout for time in irregular)])
    latency = run.latency
    retry = latency + min(config.client.timeout, config.proxy.idle_timeout or config.client.timeout) + _first_wait(run)
    # Replicas with a store each answer differently in turn, and a count of absences makes each of them new.
    turns = config.server.replicas if config.server.store == "memory" else 1
    kept = turns * config.client.confirm_absent

    def stretch(poll: list[int]) -> tuple[int, int]:
        sent = run.passes[poll[0]][0]
        return bisect_right(marks, sent - 1), bisect_right(marks, sent + latency)

    repeats: set[int] = set()
    for own in polls.values():
        for _, group in groupby(own, stretch):
            for _, alike in groupby(list(group)[:-1], lambda poll: bisect_right(marks, run.passes[poll[0]][0] + retry)):
                repeats.update(place for poll in list(alike)[kept:] for place in poll)
    return repeats


def _first_wait(run: Watched) -> float:
    client = run.world.config.client
    at_the_median = {"none": 1, "full": 0.5, "equal": 0.75, "decorrelated": 2}[client.jitter]
    return min(client.backoff * at_the_median, client.backoff_cap)


def _moments(run: Watched) -> list[float]:
    """When anything but a poll happens, or would if the run went on."""
    ledger, config = run.world.ledger, run.world.config
    latency = run.latency
    changes = task_log(ledger)["time"].tolist()
    moments = [*changes, *(time + config.server.read_lag for time in changes)]
    moments += [time + config.dedup.window for time in ledger.claim_times]
    for time, step, intent, nth in run.passes:
        strikes = run.waiting.get((step, intent, nth), ())
        if strikes or step not in _READ:
            moments.append(time)
        if step == "send.reply":
            moments.append(time + latency + config.client.stall_cap)
        for strike in strikes:
            moments.append(time + (config.server.downtime if strike.do == "crash" else latency + strike.by * SECOND))
    return moments
