"""Present a sweep as rows, as CSV and as tables."""

import csv
import io
import math
from collections.abc import Sequence
from typing import Any

from simlib.analysis.sampling.intervals import Estimate
from simlib.analysis.sampling.sweep import GridPoint, Swept
from simlib.scenario.measures import find_measure
from simlib.views.documents.amounts import count, is_faint, label_of, number, rounded, suffix_of, terms_for
from simlib.views.documents.document import BREAK, Block, Heading, Inline, Paragraph, Table, aside, joined
from simlib.words import printable

_UNSEEN = "unseen"  # "none" would read as the strategy.
_PARTS = {"": "value", "_low": "low", "_high": "high"}


def heading_of(measure: str) -> str:
    return f"{label_of(measure)} (s)" if suffix_of(measure) else label_of(measure)


def unit_of(swept: Swept, measure: str) -> str:
    return "" if find_measure(measure).is_cost else ", a day" if swept.per_day else ", as a share of intents"


def default_measures(swept: Swept) -> tuple[str, ...]:
    """Choose each bad outcome that was seen and, with agents, the requests at the hop where they grow the most."""
    known = [point.figures for point in swept.points if point.figures]
    bad = (name for name in swept.measures if find_measure(name).is_bad)
    seen = [name for name in bad if any(each[name].value and not _is_faint(swept, each[name]) for each in known)]
    loads = [name for name in swept.measures if name.endswith(".requests_per_intent") and known]
    busiest = sorted(loads, key=lambda name: max(each[name].value for each in known))[-1:]
    return *(seen or ["bad"]), *busiest


def title(swept: Swept) -> str:
    scenario, varied = swept.scenario, [setting.name for axis in swept.axes for setting in axis.settings]
    strategy = "" if "strategy" in varied else f"strategy {scenario.strategy}"
    seed = "" if "seed" in varied else f"seed {scenario.seed}"
    traffic = f"{swept.per_day:,} intents a day" if swept.per_day else ""
    return printable(", ".join(filter(None, (scenario.name, strategy, traffic, seed))))


def rows(swept: Swept) -> list[dict[str, Any]]:
    columns = [(name, name, 1) for name in swept.measures]
    if swept.per_day:
        columns += [
            (f"{name}_per_day", name, swept.per_day) for name in swept.measures if not find_measure(name).is_cost
        ]
    return [
        {
            **{axis.name: axis.plain(value) for axis, value in zip(swept.axes, point.values, strict=True)},
            "intents": point.intents,
            **{
                column + suffix: float(f"{getattr(point.figures[name], part) * scale:.12g}") if point.figures else None
                for column, name, scale in columns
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


def amount(swept: Swept, value: float, name: str) -> str:
    """Write two or three digits, and never 100%, or a whole day's traffic, for a share that is not all."""
    if find_measure(name).is_cost:
        return f"{value:,.{_decimals(value, 3)}f}"
    if swept.per_day:
        return number(value * swept.per_day, 2 - math.floor(math.log10(1 - value)) if 0.9 < value < 1 - 1e-9 else 2)
    percent = round(value * 100, 9)
    return f"{percent:,.{_decimals(100 - percent if 90 < percent < 100 else percent, 2)}f}%"


def reading(swept: Swept, point: GridPoint, name: str) -> str:
    """Write a figure in a few characters, which `legend_for_readings` explains."""
    if not point.figures:
        return "?"
    figure = point.figures[name]
    if not find_measure(name).is_cost and _is_faint(swept, figure):
        return f"<{_bound(swept, figure.high)}" if figure.value else _UNSEEN
    return amount(swept, figure.value, name)


def _is_faint(swept: Swept, share: Estimate) -> bool:
    return is_faint(share.times(swept.per_day or 1_000_000))


def _bound(swept: Swept, share: float) -> str:
    per = swept.per_day or 1
    return amount(swept, rounded(share * per, 2, 1) / per, "bad")


def legend_for_readings(swept: Swept, shown: Sequence[str]) -> str:
    figures = (
        point.figures[name]
        for point in swept.points
        if point.figures
        for name in shown
        if not find_measure(name).is_cost
    )
    bound = max((figure.high for figure in figures if not figure.value), default=0)
    none = f'"{_UNSEEN}" means under {_bound(swept, bound)}{" a day" if swept.per_day else ""}, not 0.' if bound else ""
    unknown = '"?" means that the rate is unknown.' if any(point.unknown for point in swept.points) else ""
    return " ".join(filter(None, ("The data frame and the CSV have each point's interval.", none, unknown)))


def sweep_blocks(swept: Swept, shown: Sequence[str]) -> list[Block]:
    first, *others = swept.axes
    blocks: list[Block] = [Heading(title(swept), 3), Paragraph(terms_for(shown), "note")]
    if not others:
        head = [first.name, *(_headed(swept, name) for name in shown)]
        body = [
            [first.text(*point.values), *(_with_interval(swept, point, name) for name in shown)]
            for point in swept.points
        ]
        blocks.append(Table(head, body, range(len(head))))
    else:
        (second,), at = others, {point.values: point for point in swept.points}
        head = ["", *map(second.text, second.values)]
        for name in shown:
            body = [[first.text(a), *(reading(swept, at[a, b], name) for b in second.values)] for a in first.values]
            blocks.append(Heading(f"{_headed(swept, name)}, by {first.name} (down) and {second.name} (across)", 3))
            blocks.append(Table(head, body, range(len(head))))
    legend = legend_for_readings(swept, shown) if others else ""
    return [*blocks, Paragraph(joined([note for note in (*swept.notes, legend) if note], BREAK), "note")]


def _headed(swept: Swept, name: str) -> str:
    """A share needs no unit, as its cells have one."""
    return heading_of(name) + (unit_of(swept, name) if swept.per_day else "")


def _with_interval(swept: Swept, point: GridPoint, name: str) -> Inline:
    figure = point.figures[name] if point.figures else None
    if not figure or figure.low == figure.high:
        return reading(swept, point, name) if figure else "unknown"
    is_count = not find_measure(name).is_cost
    if is_count and swept.per_day:
        value, beside = count(figure.times(swept.per_day), "a day")
        return value, aside(beside) if beside else ""
    if is_count and _is_faint(swept, figure):
        bound = f"under {_bound(swept, figure.high)}"
        return bound if figure.value else (_UNSEEN, aside(f"({bound})"))
    value, low, high = (amount(swept, each, name) for each in (figure.value, figure.low, figure.high))
    return value, aside(f"({low} to {high})")


def _decimals(number: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(float(f"{number:.{digits}g}"))), 0) if number > 0 else 0


def _no_formula(cell: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
