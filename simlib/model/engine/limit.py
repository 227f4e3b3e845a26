"""Run the clock out, count SimPy's steps, and stop a run as soon as it shows that it would pass the limit."""

from collections.abc import Callable, Iterator

from simpy.core import EmptySchedule

from simlib.errors import ScenarioError
from simlib.model.engine.clock import Clock
from simlib.model.engine.ledger import TASK_EVENT_SIZE, Ledger
from simlib.scenario.hops import prefix_of

MOST_STEPS = 100_000_000
_LOOK_EVERY = 2_500
_ENOUGH_TO_JUDGE = 500_000  # a run's first intents may be unlike the rest
_STEPS_OF_A_POLL, _STEPS_OF_A_PING = 3, 2


class TooManySteps(ScenarioError):
    """A run was stopped for its size."""


def run_out(clock: Clock, ledger: Ledger, share_begun: Callable[[], float], most: int) -> Iterator[None]:
    """Pause after each stride of steps. `share_begun` tells how many of the intents have begun."""
    step, stride, waited = clock.step, min(_LOOK_EVERY, max(most // 10, 1)), 0
    while True:
        since, taken = clock.now, 0
        try:
            for taken in range(stride):  # noqa: B007 (it is read once the schedule is empty)
                step()
        except EmptySchedule:
            ledger.steps += taken
            return
        ledger.steps += stride
        earlier, waited = (
            waited,
            sum(hop.polls * _STEPS_OF_A_POLL + hop.pings * _STEPS_OF_A_PING for hop in ledger.hops()),
        )
        at_least = ledger.steps + (waited - earlier) * _more_of_the_same(clock, since)
        by_intents = ledger.steps / share_begun() if ledger.steps >= _ENOUGH_TO_JUDGE else 0
        if (steps := max(at_least, by_intents)) > most:
            raise _too_many(ledger, steps, most)
        yield


def _more_of_the_same(clock: Clock, since: float) -> float:
    """If nothing has moved since then, clients that wait must go on waiting: for how many times that long."""
    now = clock.now
    next_change = min((time for time in clock.expected if time >= since), default=now)
    clock.expected[:] = [time for time in clock.expected if time >= now]
    return (next_change - now) / (now - since) if next_change > now > since else 0


def _too_many(ledger: Ledger, steps: float, most: int) -> TooManySteps:
    """The error names whatever the run did most."""
    done = []
    for hop in ledger.hops():
        restarts = "server.restart_every" if hop.settings.server.restart_every else "server.deploy_every"
        multiplied = ", as retries multiply from hop to hop" if hop.hop else ""
        counts = {
            restarts: (hop.restarts, "restarts"),
            "client.poll": (hop.polls - hop.reconnects, "polls of unfinished tasks, until client.stall_cap"),
            "proxy.idle_timeout": (hop.reconnects, "reconnects"),
            "server.keepalive": (hop.pings, "pings"),
            "server.chunks": (len(hop.task_log) // TASK_EVENT_SIZE - 3 * len(hop.task_owners), "chunks"),
            "client.attempts": (sum(hop.requests), f"requests{multiplied}"),
        }
        done += [(count, prefix_of(hop.hop) + name, what) for name, (count, what) in counts.items()]
    _, setting, what = max(done)
    size = f"{float(f'{steps:.2g}'):,.0f} steps or more, past" if steps > 1.1 * most else "more steps than"
    problem = f"at its pace this run would take {size} the limit of {most:,}. Most are {what}"
    return TooManySteps(f"{problem}; change this setting, or lower workload.intents", setting)
