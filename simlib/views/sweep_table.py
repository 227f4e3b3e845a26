"""A sweep as rows, as CSV and as text."""

import csv
import io
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from simlib.analysis.bounds import COSTS
from simlib.analysis.sweep import MEASURES, Point, Swept
from simlib.views.theme import OUTCOMES

LABELS = {
    **{name: look.label for name, look in OUTCOMES.items()},
    "stuck_tasks": "stuck tasks",
    "corrupt_artifacts": "corrupt artifacts",
    "bad": "anything but exactly once",
    "calls_per_intent": "calls per intent",
    "work_wasted_per_intent": "work wasted per intent (s)",
    "time_to_belief_p50": "time to a belief, p50 (s)",
    "time_to_belief_p99": "time to a belief, p99 (s)",
}
HARMS = tuple(name for name in MEASURES if name not in ("exactly_once", "bad", *COSTS))
_UNSEEN = "unseen"  # "none" would read as the strategy
_PARTS = {"": "value", "_low": "low", "_high": "high"}


def harms_seen(swept: Swept) -> tuple[str, ...]:
    """What is shown unless the user chooses."""
    seen = (name for name in HARMS if any(point.figures and point.figures[name].seen for point in swept.points))
    return tuple(seen) or ("bad",)


def title(swept: Swept) -> str:
    scenario, varied = swept.scenario, [key.name for axis in swept.axes for key in axis.keys]
    strategy = "" if "strategy" in varied else f"strategy {scenario.strategy}"
    seed = "" if "seed" in varied else f"seed {scenario.seed}"
    return _printable(", ".join(filter(None, (scenario.name, strategy, seed))))


def rows(swept: Swept) -> list[dict[str, Any]]:
    return [
        {
            **{axis.name: axis.plain(value) for axis, value in zip(swept.axes, point.values, strict=True)},
            "intents": point.intents,
            **{
                name + suffix: float(f"{getattr(point.figures[name], part):.12g}") if point.figures else None
                for name in MEASURES
                for suffix, part in _PARTS.items()
            },
            "unknown": point.unknown,
        }
        for point in swept.points
    ]


def sweep_csv(swept: Swept) -> str:
    table, buffer = rows(swept), io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([table[0], *(map(_no_formula, row.values()) for row in table)])
    return buffer.getvalue()


def amount(value: float, name: str) -> str:
    """Two or three digits, and never 100% for a share that is not all."""
    if name in COSTS:
        return f"{value:,.{_decimals(value, 3)}f}"
    percent = round(value * 100, 9)
    return f"{percent:,.{_decimals(100 - percent if 90 < percent < 100 else percent, 2)}f}%"


def reading(point: Point, name: str) -> str:
    """A figure in a few characters; `key_to_readings` explains them."""
    if not point.figures:
        return "?"
    figure = point.figures[name]
    return _UNSEEN if figure.high and not figure.value else amount(figure.value, name)


def key_to_readings(swept: Swept, shown: Sequence[str]) -> str:
    unseen = [point.figures[name].high for point in swept.points for name in shown if reading(point, name) == _UNSEEN]
    none = f"Where none was seen, the rate is below {amount(max(unseen), 'bad')}, not 0." if unseen else ""
    unknown = '"?" is unknown.' if any(point.unknown for point in swept.points) else ""
    return " ".join(filter(None, ("The frame and the CSV give each interval.", none, unknown)))


def sweep_text(swept: Swept, shown: Sequence[str]) -> str:
    first, *others = swept.axes
    if not others:
        head = [first.name, *(LABELS[name] for name in shown)]
        body = ([first.text(*point.values), *(_with_interval(point, name) for name in shown)] for point in swept.points)
        blocks = [_aligned([head, *body])]
    else:
        (second,), at = others, {point.values: point for point in swept.points}
        blocks = [
            f"{LABELS[name]}, by {first.name} (down) and {second.name} (across)\n"
            + _aligned(
                [["", *map(second.text, second.values)]]
                + [[first.text(a), *(reading(at[a, b], name) for b in second.values)] for a in first.values]
            )
            for name in shown
        ]
    key = key_to_readings(swept, shown) if others else ""
    notes = "\n".join(textwrap.fill(_printable(note), 100) for note in (*swept.notes, key) if note)
    return "\n\n".join([title(swept), *blocks, notes]).lstrip()


def _with_interval(point: Point, name: str) -> str:
    figure = point.figures.get(name)
    if not figure or figure.low == figure.high:
        return reading(point, name) if figure else "unknown"
    if not figure.value:
        return f"below {amount(figure.high, name)}"
    return f"{reading(point, name)} ({amount(figure.low, name)} to {amount(figure.high, name)})"


def _decimals(number: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(float(f"{number:.{digits}g}"))), 0) if number > 0 else 0


def _aligned(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(_printable("   ".join(map(str.rjust, row, widths))) for row in table)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _no_formula(cell: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
