"""Parse and format values as people type them. A parser raises a ValueError that says what is allowed."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches
from numbers import Integral, Real

from simlib.errors import as_typed

DAY = 86_400.0
LONGEST_DURATION = 365 * DAY
_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        1e-6: "us μs microsecond microseconds",
        1e-3: "ms msec msecs millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "m min mins minute minutes",
        3600.0: "h hr hrs hour hours",
        DAY: "d day days",
        7 * DAY: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d{1,3})?"
_DURATION_PART = re.compile(rf"({_NUMBER})\s*([^\W\d]+)\s*")
_LONGEST_TEXT = 100
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class TypedFloat(float):
    """This number from a file remembers how it was typed, since 200.000 may be meant as 200,000."""

    def __init__(self, typed: str) -> None:
        self.typed = typed


def quoted(value: object) -> str:
    """Format a value for an error message, shortened and with no control characters."""
    text = as_typed(str(value), str(value).lower()) if isinstance(value, bool) else repr(value)
    if isinstance(value, str):
        text = f'"{text[1:-1]}"'
    return text if len(text) <= 60 else text[:59] + "…"


def bare(name: str) -> str:
    """Strip a name of its case and separators, so that `Message_ID` equals `message-id`."""
    return re.sub(r"[\s_.\-\u2010-\u2014]+", "", _tidy(name))


def known_as(name: str, known: Sequence[str]) -> str:
    """Return the known name that this one spells another way, or else the name itself."""
    return name if name in known else next((each for each in known if bare(each) == bare(name)), name)


def closest(name: str, names: Iterable[str]) -> str | None:
    by_bare = {bare(known): known for known in names}
    return next((by_bare[close] for close in get_close_matches(bare(name)[:_LONGEST_TEXT], by_bare, n=1)), None)


def suggestion(name: str, names: Iterable[str]) -> str:
    like = closest(name, names)
    return f'; did you mean "{like}"?' if like else ""


def is_off(value: object) -> bool:
    return value is None or value is False or (isinstance(value, str) and _tidy(value) == "off")


def parse_choice(value: object, choices: Sequence[str]) -> str:
    if isinstance(value, str) and (choice := known_as(value, choices)) in choices:
        return choice
    raise ValueError(f"{quoted(value)} is not one of {', '.join(choices)}{suggestion(str(value), choices)}")


def parse_flag(value: object) -> bool:
    flag = _FLAGS.get(_tidy(str(value)))
    if flag is None:
        raise ValueError(f"{quoted(value)} is not {quoted(True)} or {quoted(False)}")
    return flag


def parse_number(value: object, low: float, high: float) -> float:
    allowed = f"a number from {low:,.12g} to {high:,.12g}"
    number = _finite(value, allowed)
    if not low <= number <= high:
        raise ValueError(f"{quoted(value)} is not {allowed}")
    return number


def parse_count(value: object, low: int, high: int) -> int:
    allowed = f"a whole number from {low:,} to {high:,}"
    text = _tidy(value) if isinstance(value, str) else value.typed if isinstance(value, TypedFloat) else ""
    number: float
    if re.fullmatch(r"\d{1,20}|[1-9]\d{0,2}(([, _'’]\d{3}){1,6}|(\.\d{3}){2,6})", text):
        number = int(re.sub(r"\D", "", text))
    elif re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) and int(thousands := text.replace(".", "")) <= high:
        decimal = f" or {float(text):.0f}" if text.endswith("000") else ""
        raise ValueError(f"{text} is ambiguous; write it without the point, as {thousands}{decimal}")
    elif isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
    else:
        number = _finite(value, allowed)
    if number != int(number) or not low <= number <= high:
        raise ValueError(f"{quoted(value)} is not {allowed}")
    return int(number)


def parse_rate(value: object) -> float:
    allowed = 'a rate from 0 to 1, or a percentage such as "5%"'
    percent = re.fullmatch(rf"({_NUMBER})\s*(%|percent)", _tidy(value)) if isinstance(value, str) else None
    # Decimal makes "0.7%" the very same float as 0.007.
    rate = float(Decimal(repr(_finite(percent[1], allowed))) / 100) if percent else _finite(value, allowed)
    if not 0 <= rate <= 1:
        hint = f'; did you mean "{rate:g}%"?' if 1 < rate <= 100 and not percent else ""
        raise ValueError(f"{quoted(value)} is not {allowed}{hint}")
    return rate


def parse_duration(value: object, *, positive: bool = False, longest: float = LONGEST_DURATION) -> float:
    """Return seconds, to the microsecond, from a number or from text such as "250ms", "2 min" or "1h 30m"."""
    allowed = 'a duration: seconds, or text such as "250ms", "2 min" or "24h"'
    text = _tidy(value) if isinstance(value, str) and len(value) <= _LONGEST_TEXT else ""
    if text and not re.fullmatch(_NUMBER, text) and not _DURATION_PART.sub("", text):
        seconds = 0.0
        for number, unit in _DURATION_PART.findall(text):
            if unit not in _UNITS:
                raise ValueError(f"{quoted(value)} has no known unit (ms, s, min, h, d){suggestion(unit, _UNITS)}")
            if _finite(number, allowed) < 0:
                raise ValueError(f"{quoted(value)} is negative; a duration is 0 or more")
            seconds += _finite(number, allowed) * _UNITS[unit]
    else:
        seconds = _finite(value, allowed)
    if seconds < 0:
        raise ValueError(f"{quoted(value)} is negative; a duration is 0 or more")
    if seconds > longest:
        raise ValueError(f"{quoted(value)} is past the limit of {format_duration(longest)}")
    if seconds == 0 and positive:
        raise ValueError("must be above 0")
    if seconds and not round(seconds, 6):
        raise ValueError(f"{quoted(value)} is shorter than a microsecond, the simulator's finest step")
    return round(seconds, 6)


def format_duration(seconds: float) -> str:
    """Return text that `parse_duration` reads back exactly."""
    for unit, size, least in (("d", DAY, 2), ("h", 3600, 1), ("min", 60, 2)):
        if seconds >= least * size and seconds % size == 0:
            return f"{seconds / size:.0f}{unit}"
    number, unit = (f"{seconds * 1000:.3f}", "ms") if 0 < seconds < 1 else (f"{seconds:.6f}", "s")
    return number.rstrip("0").rstrip(".") + unit


def _tidy(text: str) -> str:
    if not text.isascii():
        # Superscripts and fractions are kept as they are, or "10²" would be read as 102.
        text = "".join(c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in text)
    return text.replace("−", "-").strip().lower()


def _finite(value: object, allowed: str) -> float:
    number = math.nan
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT and re.fullmatch(_NUMBER, text := _tidy(value)):
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            plain, decimal = text.replace(",", ""), text.replace(",", ".")
            raise ValueError(f"{quoted(value)} is ambiguous; write {plain} or {decimal}")
        number = float(text.replace(",", "."))
    elif isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{quoted(value)} is not {allowed}")
    return number + 0.0  # This turns a negative zero into zero.
