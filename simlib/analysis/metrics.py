"""The metrics of a run, each marked with whether an operator could see it in production."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlib.analysis.alerts import Alert, stall_alerts, stall_threshold
from simlib.analysis.counts import counts_of, tasks_of
from simlib.model.clock import SECOND
from simlib.model.ledger import Ledger


def _metric(label: str, unit: str = "count", seen_by: str = "operator") -> Any:
    return field(metadata={"label": label, "unit": unit, "seen_by": seen_by})


@dataclass(frozen=True)
class Metrics:
    """Durations are seconds. A share is None where there was nothing to take a share of."""

    stall_threshold: float = _metric("silence that raises a stall alert", "seconds")
    stall_alerts: tuple[Alert, ...] = _metric("stall alerts", "list")
    terminal: dict[str, int] = _metric("tasks by terminal state", "table")
    failed_by_reason: dict[str, int] = _metric("FAILED tasks by reason", "table")
    duplicate_rate: float | None = _metric("duplicate rate: messages that hit a key", "share")
    duplicated_share: float = _metric("intents whose effect happened twice or more", "share", "ledger")
    reconnects: int = _metric("reconnects after a cut stream")
    reconnect_success: float | None = _metric("reconnects that reached a terminal state", "share")
    restarts: int = _metric("restarts")
    finalized_after_restart: int = _metric("tasks finalized after a restart")
    hanging_after_restart: int = _metric("tasks left hanging after a restart")
    lost_in_restart: int = _metric("active tasks lost with a memory store", "count", "ledger")
    calls_per_intent: float = _metric("calls per intent", "number")
    work_done: float = _metric("work done", "seconds")
    work_wasted: float = _metric("work wasted", "seconds", "ledger")
    time_to_belief_p50: float = _metric("time to a belief, p50", "seconds")
    time_to_belief_p99: float = _metric("time to a belief, p99", "seconds")
    most_keys_held: int = _metric("most keys held at once")


# By metric: its label, its unit, and who can see it ("operator" or "ledger").
ABOUT = {metric.name: metric.metadata for metric in fields(Metrics)}


def seconds_to_belief(ledger: Ledger) -> NDArray[np.float64]:
    return _seconds_between(ledger.started, ledger.finished)


def seconds_wasted(ledger: Ledger) -> NDArray[np.float64]:
    """Each intent's work, less that of the first execution which completed one of its tasks."""
    return _seconds_between(ledger.useful_work, ledger.work)


def most_keys_held(ledger: Ledger) -> int:
    claimed = np.array(ledger.claim_times)
    lost = np.array(ledger.key_tables_lost)[np.array(ledger.claim_tables, dtype=np.int64)]
    released = np.sort(np.minimum(claimed + round(ledger.scenario.dedup.window * SECOND), lost))
    held = np.arange(1, len(claimed) + 1) - np.searchsorted(released, claimed, side="right")
    return int(held.max(initial=0))


def metrics_of(ledger: Ledger) -> Metrics:
    counts, tasks, orphans = counts_of(ledger), tasks_of(ledger), list(ledger.orphans)
    hanging, lost = int(tasks.is_stuck[orphans].sum()), len(ledger.lost_tasks)
    p50, p99 = np.quantile(seconds_to_belief(ledger), [0.5, 0.99], method="inverted_cdf").tolist()
    return Metrics(
        stall_threshold=stall_threshold(ledger.scenario),
        stall_alerts=stall_alerts(ledger),
        terminal=counts["terminal"],
        failed_by_reason=dict(ledger.failure_reasons.most_common()),
        duplicate_rate=_share(counts["dedup_hits"] + counts["conflicts"], ledger.messages),
        duplicated_share=counts["outcomes"]["duplicated"] / counts["intents"],
        reconnects=ledger.reconnects,
        reconnect_success=_share(ledger.reconnects_ended, ledger.reconnects),
        restarts=ledger.restarts,
        finalized_after_restart=len(orphans) - hanging - lost,
        hanging_after_restart=hanging,
        lost_in_restart=lost,
        calls_per_intent=counts["calls"] / counts["intents"],
        work_done=sum(ledger.work) / SECOND,
        work_wasted=round(float(seconds_wasted(ledger).sum()), 6),
        time_to_belief_p50=p50,
        time_to_belief_p99=p99,
        most_keys_held=most_keys_held(ledger),
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _seconds_between(less: Sequence[float], more: Sequence[float]) -> NDArray[np.float64]:
    seconds: NDArray[np.float64] = np.subtract(more, less)[1:] / SECOND
    return seconds
