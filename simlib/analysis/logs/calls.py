"""Every reader gives this table of calls, whatever the format of the log."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlib.errors import LabError, option
from simlib.scenario.units import quoted
from simlib.words import plural

Seconds: TypeAlias = NDArray[np.float64]  # NaN stands for a time that is not known.
Mask: TypeAlias = NDArray[np.bool_]

FEWEST_CALLS = 50
MOST_UNREAD = 0.05  # If more of a column is unreadable, the rest may not be like the whole.
MOST_LISTED = 8
WORK, TRAFFIC, FAILURES = "server.work", "workload.per_day", "server.failure_rate"


@dataclass
class AgentCalls:
    """These are the calls to one agent. The origins tell the user where in the log each figure came from.

    `table` has a row for each call, with its `start`, its `duration`, its `status` as the log has it, the `result`
    that this status means, and its `weight`, which is the number of real intents that the row stands for. Traces
    also give `waited`, the time for which the caller waited.
    """

    name: str
    table: pd.DataFrame
    start_origin: str
    duration_origin: str
    status_origin: str = ""
    hides_failures: str = ""  # This says why the statuses cannot show every failed task, if they cannot.
    mode: str = ""
    below: list["AgentCalls"] = field(default_factory=list)
    at_once: bool = False
    format: str = ""
    warnings: list[tuple[str, str]] = field(default_factory=list)  # Each names the setting that it is about.
    has_several_kinds: bool = False

    def warn_of_several_kinds(self, finding: str, example: str) -> None:
        self.has_several_kinds = True
        self.warnings.append((WORK, f"{finding} To keep one kind, use {option('only', example)}."))


def some_of(names: Iterable[object]) -> str:
    words = [quoted(name) for name in names]
    more = f" and {len(words) - MOST_LISTED:,} more" if len(words) > MOST_LISTED else ""
    return ", ".join(words[:MOST_LISTED]) + more


def percent(share: float) -> str:
    return f"{np.format_float_positional(100 * share, 3, fractional=False, trim='-')}%"


def rounded_time(seconds: float) -> str:
    sizes = {"days": 86_400, "hours": 3600, "minutes": 60, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
    unit = next((unit for unit, size in sizes.items() if seconds >= (2 * size if size > 1 else size)), "ns")
    return f"{float(f'{seconds / sizes[unit]:.3g}'):,g} {unit}"


def require_enough(count: int, noun: str, among: str = "") -> None:
    if count < FEWEST_CALLS:
        found = plural(count, noun, zero="no")
        raise LabError(f"too few to fit: {found}{among}. A fit needs {FEWEST_CALLS}, and a p99 needs 500")


def unknown_format(what: str) -> LabError:
    return LabError(
        f"is not a log with a row or a span for each call: {what}. These formats are read: OTLP, Jaeger and Zipkin v2 "
        "as JSON; JMeter and hey as CSV; k6 as CSV or JSON; and CSV or JSON records with a row for each call, "
        "under names such as time, duration_ms and status"
    )
