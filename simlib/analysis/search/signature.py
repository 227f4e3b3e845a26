"""A run's signature says what happened, and in what order wherever one thing can affect another, but not when.

Polls are left out, and so is the order among the events of different tasks. Runs with one signature count as the same.
"""

from bisect import bisect_left
from collections import Counter

from simlib.analysis.search.compiled import Schedule
from simlib.analysis.search.observed import POLL_STEPS, ObservedRun
from simlib.scenario.schema import strategy_of
from simlib.scenario.strategies import no_key

Shape = Schedule
_REQUESTS = ("send.request", "answer.request", "subscribe.request", "cancel.request")


def shape_of(schedule: Schedule) -> Shape:
    """Return what schedules have in common that differ only in their lags, and in which polls they hit."""
    return tuple(fault._replace(by=0.0, nth=0 if fault.at in POLL_STEPS else fault.nth) for fault in schedule)


def signature_of(run: ObservedRun) -> int:
    if run.has_unused_fault:  # it is a run of a shorter schedule, which has a search of its own
        return hash(frozenset(run.broken))
    passes = [(time, step_pass) for time, step_pass in run.simulated if step_pass[1] not in POLL_STEPS]
    signature: list[object] = [
        frozenset(run.broken),
        frozenset(Counter(step_pass[:3] for _, step_pass in passes).items()),
    ]
    for ledger in run.ledger.hops():
        sent = [
            (time, step_pass) for time, step_pass in passes if step_pass[0] == ledger.hop and step_pass[1] in _REQUESTS
        ]
        arrivals = sorted(
            (arrival, step_pass[1]) for time, step_pass in sent for arrival in run.arrivals(time, step_pass)
        )
        requests = [time for time, _ in arrivals]
        # Without a key or a queue, an opening message has nothing to do with the tasks that are there.
        are_apart = strategy_of(ledger.settings).key is no_key and not ledger.settings.server.workers
        bearing = [time for time, step in arrivals if step != "send.request"] if are_apart else requests
        events = ledger.task_events()
        changes = [time for time, *_ in events]
        faults = (
            moment
            for step_pass, time in run.injected.items()
            if step_pass[0] == ledger.hop
            for moment in (
                time,
                *(run.arrivals(time, step_pass) if any(each.by for each in run.waiting[step_pass]) else ()),
            )
        )
        signature += [
            tuple(sorted((task, move, chunks, bisect_left(bearing, time)) for time, task, move, chunks in events)),
            tuple(bisect_left(requests, time) for time in ledger.claim_ends),
            tuple((bisect_left(requests, time), bisect_left(changes, time)) for time in faults),
            ledger.client_moves.tobytes(),
            (*ledger.effects, *ledger.executions, *ledger.dedup_hits, *ledger.conflicts, *ledger.refusals),
            (*ledger.reversals, *ledger.short_circuits),
            ledger.messages,
        ]
    return hash(tuple(signature))
