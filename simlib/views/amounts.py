"""Sampled figures in words, with no more digits than they deserve."""

import math
from typing import Any

from simlib.analysis.bounds import COSTS, Figure
from simlib.analysis.comparison import Measured
from simlib.scenario.fields import Spread
from simlib.scenario.keys import KEYS
from simlib.scenario.units import format_duration
from simlib.views.document import Inline, Span, aside
from simlib.views.theme import OUTCOMES

LABELS = {
    "bad": "any bad outcome",
    **{name: look.label for name, look in OUTCOMES.items()},
    "stuck_tasks": "stuck tasks",
    "corrupt_artifacts": "corrupt artifacts",
    "calls_per_intent": "calls per intent",
    "work_wasted_per_intent": "work wasted per intent",
    "time_to_belief_p50": "time to a belief, p50",
    "time_to_belief_p99": "time to a belief, p99",
}


def number(value: float, digits: int = 2, outwards: int = 0) -> str:
    """To significant digits. `outwards` is 1 to round up and −1 to round down, as a bound must be."""
    if not value:
        return "0"
    rounded, places = _rounded(value, digits, outwards), _places(value, digits)
    text = f"{rounded:.{digits - 1}e}" if abs(value) < 1e-4 else f"{rounded:,.{max(places, 0)}f}"
    return (text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text).replace("-", "−")


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'s' * (how_many != 1)}"


def spelt(figure: Figure, signed: bool = False, suffix: str = "") -> tuple[str, str]:
    """The value and its interval. The narrower that is, the more digits both get."""
    width = figure.high - figure.low
    ratio = abs(figure.value) / width if width > 1e-9 * abs(figure.value) else 100
    digits = min(2 + math.floor(math.log10(max(ratio, 1)) + 0.5), 6)
    value, low, high = (
        ("+" if signed and each > 0 else "") + number(each, digits, outwards)
        for each, outwards in ((figure.value, 0), (figure.low, -1), (figure.high, 1))
    )
    return value + suffix, f"({low} to {high})" if width > 1e-9 * abs(figure.value) else ""


def is_unseen(figure: Figure) -> bool:
    return not figure.value and figure.high > 0


def amount(design: Measured, name: str) -> tuple[str, str]:
    """A design's figure, and what stands beside it."""
    figure = design.figures[name]
    if name in COSTS:
        return spelt(figure, suffix=_suffix(name)) if figure.value else ("none seen", "")
    if design.unknown:
        return "unknown", f"({spelt(figure)[0]} so far)" if figure.value else "(none so far)"
    if is_unseen(figure):
        return f"fewer than {number(figure.high, outwards=1)}", ""
    if name == "exactly_once" and figure.high > figure.low and not design.figures["bad"].seen:
        return f"more than {math.floor(design.per - _rounded(design.per - figure.low, 2, 1)):,}", ""
    value, interval = spelt(figure)
    return value + "*" * (name in design.estimated) if figure.value else "none", interval


def amount_cell(design: Measured, name: str) -> Inline:
    value, beside = amount(design, name)
    return (value, aside(beside)) if beside else value


def amount_phrase(design: Measured, name: str) -> str:
    """As in "1,900 a day (1,400 to 2,400)" or "fewer than 74 a day"."""
    value, beside = amount(design, name)
    if design.unknown and name not in COSTS:
        return value
    unit = "" if name in COSTS or value == "none" else design.unit
    return " ".join(filter(None, (value.removesuffix("*"), unit, beside)))


def change_cell(change: Figure | None, name: str) -> Inline:
    """Marked as good or bad only where the interval leaves no doubt about the sign."""
    if change is None:
        return "unknown"
    bound = max(change.high, -change.low)
    if not change.value or (change.seen and abs(change.value) < bound / 200):
        return ("same", aside(f"(within ±{number(bound, outwards=1)})")) if bound else "same"
    value, interval = spelt(change, signed=True, suffix=_suffix(name))
    is_good = (change.value > 0) == (name == "exactly_once")
    shown = Span(value, "good" if is_good else "bad") if change.excludes_zero else value
    return (shown, aside(interval)) if interval else shown


def value_text(name: str, value: Any) -> str:
    """A key's value for a reader, who would sooner see 0.1% than 0.001."""
    kind = KEYS[name].kind.name
    if isinstance(value, Spread):
        return f"p50 {format_duration(value.p50)}, p99 {format_duration(value.p99)}"
    if kind == "rate" and value >= 1e-5:
        return f"{value * 100:.6g}%"
    return f"{value:,}" if kind == "count" and value else KEYS[name].text(value)


def label_cell(name: str) -> Inline:
    return Span(name, "outcome") if name in OUTCOMES else Span(LABELS[name], "strong" if name == "bad" else "")


def _rounded(value: float, digits: int, outwards: int) -> float:
    scale = 10.0 ** _places(value, digits)
    scaled = round(value * scale, 6)
    return round(
        (outwards * math.ceil(outwards * scaled) if outwards else round(scaled)) / scale, _places(value, digits)
    )


def _places(value: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(abs(value)))


def _suffix(name: str) -> str:
    return " s" if name in COSTS and name != "calls_per_intent" else ""
