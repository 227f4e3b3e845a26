"""Put estimates into words, with no more digits than they deserve."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from simlib.scenario.measures import find_measure
from simlib.scenario.schema import Scenario
from simlib.views.documents.document import Inline, Span, aside
from simlib.views.theme import OUTCOMES
from simlib.words import TERMS, agent_name, capital

if TYPE_CHECKING:  # `check` uses this module too, and has no need to load the sampler.
    from simlib.analysis.sampling.comparison import Measured
    from simlib.analysis.sampling.intervals import Estimate

_MOST_DIGITS = 7
_FAINT, _ROUGH = 20, 4
_RARE = 0.1  # A rate under this many a day reads better as the time between two cases.
_PLURAL_ENDING = r"((?<=ss)e)?s\b"
_PLURALS = {
    "duplicated": "duplicates",
    "false_success": "false successes",
    "false_failure": "false failures",
    "clean_failure": "clean failures",
    "in_doubt": "intents in doubt",
    "partial": "half-done intents",
}


def label_of(measure: str) -> str:
    return find_measure(measure).label


def counted(measure: str, how_many: str = "") -> str:
    """Name what a measure counts, after its count if there is one: "30 clean failures", or "duplicates at hotel"."""
    found = find_measure(measure)
    several = f"duplicates at {found.hop}" if found.hop and not found.is_cost else _PLURALS.get(measure, found.label)
    return f"{how_many} {re.sub(_PLURAL_ENDING, '', several, count=1) if how_many == '1' else several}".strip()


def terms_for(measures: Collection[str]) -> str:
    """Explain intent and effect, and those of these measures that are outcomes."""
    meanings = (f'"{capital(look.label)}" means {look.meaning}.' for name, look in OUTCOMES.items() if name in measures)
    bad = ["The only good outcome is that the effect happens once and the client reports success."]
    return " ".join([TERMS, *(bad if "bad" in measures else ()), *meanings])


def hop_name(scenario: Scenario, hop: str) -> str:
    return f"{agent_name(scenario.callers[hop]) if hop else 'user'} → {agent_name(hop)}"


def number(value: float, digits: int = 2, outwards: int = 0) -> str:
    """Round to significant digits. `outwards` is 1 to round up and −1 to round down, as a bound must be."""
    if not value:
        return "0"
    shown, places = rounded(value, digits, outwards), _places(value, digits)
    text = f"{shown:.{digits - 1}e}" if abs(value) < 1e-4 else f"{shown:,.{max(places, 0)}f}"
    return (text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text).replace("-", "−")


def how_often(a_day: float, is_bound: bool = False) -> str:
    """Write a rate under one a day as a person would: "once a year". A bound is rounded towards more often."""
    for unit, days in (("year", 365), ("month", 365 / 12), ("day", 1)):
        gap = 1 / (a_day * days)
        if 0.9 < gap < 1.1 and not is_bound:
            return f"once a {unit}"
        if gap >= 2 or unit == "day":
            break
    return f"once every {number(gap, 1 if 2 <= gap < 10 else 2, -1 if is_bound else 0)} {unit}s"


def spelt(figure: Estimate, signed: bool = False, suffix: str = "", places: int | None = None) -> tuple[str, str]:
    """Write a value and its interval. A narrower interval gives both more digits; the value gets at least `places`."""
    digits, shown = _digits(figure), _as_shown(figure, places)
    value, low, high = (
        ("+" if signed and each > 0 else "") + number(each, *how)
        for each, *how in (
            (shown, _MOST_DIGITS if abs(shown) >= 1e-4 else digits),
            (min(figure.low, shown), digits, -1),
            (max(figure.high, shown), digits, 1),
        )
    )
    return value + suffix, "" if _is_exact(figure) else f"({low} to {high})"


def is_faint(figure: Estimate) -> bool:
    """Say whether a count is so uncertain that its bound comes first: "under 0.6", not "0.003 (0.001 to 0.6)"."""
    is_small = _FAINT * figure.value < figure.high
    return figure.is_negligible or (is_small and (figure.value < 1 or _is_rough(figure)))


def _is_rough(figure: Estimate) -> bool:
    """Such a count rests on an intent or two, and may be far too low."""
    return _ROUGH * figure.low < figure.value


def is_unseen(figure: Estimate) -> bool:
    return not figure.value and figure.high > 0


def is_rare(figure: Estimate, unit: str) -> bool:
    return unit == "a day" and 0 < figure.high < _RARE


def count(figure: Estimate, unit: str = "", places: int | None = None, names_unit: bool = False) -> tuple[str, str]:
    """Write a count, and what stands beside it. If it is rare for its `unit`, write the time between two cases."""
    rare, suffix = is_rare(figure, unit), f" {unit}" if names_unit else ""
    if is_faint(figure):
        top = number(figure.high, outwards=1)
        bound = f"less than {how_often(figure.high, is_bound=True)}" if rare else f"under {top}{suffix}"
        if not figure.value:  # A bare bound would look like a count.
            return "none seen", f"({bound})"
        if figure.is_negligible or _is_rough(figure):
            return bound, ""
        return bound, f"(best estimate {how_often(figure.value) if rare else number(figure.value, 1)})"
    value, interval = spelt(figure, suffix=suffix, places=places)
    return (how_often(figure.value), interval.replace(")", " a day)")) if rare else (value, interval)


def count_in_words(figure: Estimate, unit: str = "", places: int | None = None) -> str:
    """Write a count for a sentence, without its interval. One that was never seen is given as its bound."""
    value, beside = count(figure, unit, places, names_unit=bool(unit))
    return beside.strip("()") if is_unseen(figure) else value


def amount(
    design: Measured, name: str, places: int | None = None, unit: str = "", names_unit: bool = False
) -> tuple[str, str]:
    """Write any figure of a design, and what stands beside it. The last three arguments are those of `count`."""
    figure = design.figures[name]
    if find_measure(name).is_cost:
        return spelt(figure, suffix=suffix_of(name), places=places) if figure.value else ("none seen", "")
    if design.unknown:
        return "unknown", "" if names_unit else f"({spelt(figure)[0] if figure.value else 'none'} so far)"
    if name == "exactly_once" and is_faint(bad := design.figures["bad"]):
        least = f"over {math.floor(design.per - rounded(bad.high, 2, 1)):,}" + (f" {unit}" if names_unit else "")
        return (least, "") if bad.value else ("all seen", f"({least})")
    return count(figure, unit, places, names_unit) if figure.high else ("none", "")


def amount_cell(design: Measured, name: str, places: int | None = None) -> Inline:
    if name not in design.figures:
        return "–"
    value, beside = amount(design, name, places, design.unit)
    return value, aside(beside) if beside else ""


def amount_phrase(design: Measured, name: str) -> str:
    """Write a phrase such as "1,900 a day (1,400 to 2,400)" or "none seen (under 2 a day)"."""
    return " ".join(amount(design, name, unit=design.unit, names_unit=True)).strip()


def side_by_side(designs: Sequence[Measured], name: str) -> tuple[int | None, list[Estimate | None]]:
    """Choose the decimal places of designs' figures, and round each clear change from the first so that they add up.

    Such a change is that between the figures as they are shown, which get the digits that the finest one needs.
    """
    first, *others = designs
    changes = [change_of(first, design, name) for design in others]
    places = max((_places_of(change) for change in changes if change and change.excludes_zero), default=None)

    def between(design: Measured, change: Estimate) -> Estimate:
        if is_same(change) or not change.excludes_zero:
            return change
        before, after = (each.figures[name] for each in (first, design))
        shown = [0.0 if is_faint(each) and each.value < 1 else _as_shown(each, places) for each in (before, after)]
        value = round(shown[1] - shown[0], _places_of(change))
        return replace(change, value=value, low=min(change.low, value), high=max(change.high, value))

    return places, [change and between(design, change) for design, change in zip(others, changes, strict=True)]


def change_of(first: Measured, design: Measured, name: str) -> Estimate | None:
    """Return None where the change is unknown."""
    return None if not find_measure(name).is_cost and (first.unknown or design.unknown) else design.changes.get(name)


def is_same(change: Estimate) -> bool:
    return abs(change.value) <= max(change.high, -change.low) / 50


def within(*changes: Estimate) -> str:
    return f"(within ±{number(max((max(each.high, -each.low) for each in changes), default=0), outwards=1)})"


def change_cell(change: Estimate | None, name: str) -> Inline:
    """Give a change a figure, marked as good or bad, only where the interval leaves no doubt about the sign."""
    if change is None:
        return "unknown"
    if is_same(change):
        return ("same", aside(within(change))) if change.high or change.low else "same"
    value, interval = spelt(change, signed=True, suffix=suffix_of(name))
    is_good = (change.value > 0) == (name == "exactly_once")
    shown = Span(value, "good" if is_good else "bad") if change.excludes_zero else "unclear"
    return (shown, aside(interval)) if interval else shown


def label_cell(name: str) -> Inline:
    return Span(name, "outcome") if name in OUTCOMES else Span(label_of(name), "strong" if name == "bad" else "")


def _is_exact(figure: Estimate) -> bool:
    return figure.high - figure.low <= 1e-9 * abs(figure.value)


def _digits(figure: Estimate) -> int:
    """Give two digits or more, and none whose step is under a thirtieth of the interval: 75 (70 to 81), not 75.2."""
    if _is_exact(figure):
        return 4
    width = figure.high - figure.low
    size = max(abs(figure.value), width)
    by_ratio = 2 + math.floor(math.log10(size / width) + 0.5)
    return max(2, min(by_ratio, 1 + _places(width / 3, 1) - _places(size, 1), 6 if size >= 1e4 else 4))


def _places_of(figure: Estimate) -> int:
    """Count the decimal places that a value deserves. One that may as well be 0 gets no more than its interval."""
    size = max(figure.high, -figure.low) if figure.low < 0 < figure.high else figure.value
    return _places(size, _digits(figure))


def _as_shown(figure: Estimate, places: int | None) -> float:
    if not figure.value:
        return 0.0
    own = _places_of(figure)
    return round(figure.value, min(own if places is None else max(own, places), _places(figure.value, _MOST_DIGITS)))


def rounded(value: float, digits: int, outwards: int) -> float:
    places = _places(value, digits)
    scaled = round(value * 10.0**places, 6)
    return round((outwards * math.ceil(outwards * scaled) if outwards else round(scaled)) / 10.0**places, places)


def _places(value: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(abs(value)))


def suffix_of(name: str) -> str:
    return " s" if find_measure(name).unit == "seconds" else ""
