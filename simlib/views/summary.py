"""One run's outcomes and counts, as text and as HTML."""

import math
from typing import Any

from simlib.analysis.intervals import Intervals
from simlib.scenario.schema import Scenario
from simlib.views.svg import tag
from simlib.views.theme import OUTCOMES, chip, css

_COUNTS = (
    ("attempts", "tasks", "executions", "effects"),
    ("duplicate_tasks", "dedup_hits", "conflicts", "stuck_tasks"),
    ("corrupt_artifacts", "repeated_events"),
)


def percent(share: float) -> str:
    """With enough digits that a share which is neither none nor all never reads as 0% or 100%."""
    nearest_end = min(share, 1 - share)
    return f"{share:.{max(1, -math.floor(math.log10(nearest_end)) - 1) if nearest_end > 0 else 0}%}"


def summary_text(scenario: Scenario, counts: dict[str, Any], intervals: Intervals) -> str:
    rows = [_header(intervals), *([name, *_cells(name, counts, intervals)] for name in OUTCOMES)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:-1]), row[-1]]).rstrip() for row in rows
    ]
    title = "".join(character if character.isprintable() else " " for character in _title(scenario))
    return "\n".join([title, "", *table, "", *_totals(counts), intervals.method])


def summary_html(scenario: Scenario, counts: dict[str, Any], intervals: Intervals) -> str:
    head = tag("tr", (tag("th", cell) for cell in _header(intervals)))
    rows = (
        tag("tr", tag("td", chip(name)), (tag("td", cell) for cell in _cells(name, counts, intervals)))
        for name in OUTCOMES
    )
    return tag(
        "div",
        tag("style", css("summary.css")),
        tag("strong", _title(scenario)),
        tag("table", tag("thead", head), tag("tbody", rows)),
        (tag("div", line) for line in _totals(counts)),
        tag("div", intervals.method, class_="a2a-muted"),
        class_="a2a a2a-summary tex2jax_ignore mathjax_ignore",
    )


def _title(scenario: Scenario) -> str:
    intents = scenario.workload.intents
    name = f"{scenario.name}: " if scenario.name else ""
    return f"{name}{intents:,} intent{'s' * (intents > 1)}, strategy {scenario.strategy}, seed {scenario.seed}"


def _header(intervals: Intervals) -> list[str]:
    return ["outcome", "intents", "share", *(["95% interval"] if intervals.bounds else []), "meaning"]


def _cells(outcome: str, counts: dict[str, Any], intervals: Intervals) -> list[str]:
    seen = counts["outcomes"][outcome]
    interval = [" to ".join(map(percent, intervals.bounds[outcome]))] if intervals.bounds else []
    return [f"{seen:,}", percent(seen / counts["intents"]), *interval, OUTCOMES[outcome].meaning]


def _totals(counts: dict[str, Any]) -> list[str]:
    groups = [[(name.replace("_", " "), counts[name]) for name in group] for group in _COUNTS]
    shown = [*groups[:2], *(group for group in groups[2:] if any(count for _, count in group))]
    return [", ".join(f"{name} {count:,}" for name, count in group) for group in (*shown, counts["terminal"].items())]
