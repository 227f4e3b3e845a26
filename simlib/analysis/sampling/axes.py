"""Read the axes of a sweep: their settings, and their values from a list or from a range as people type it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from pydantic import ValidationError

from simlib.errors import ScenarioError
from simlib.scenario import units
from simlib.scenario.fields import duration
from simlib.scenario.files import parse_value
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import Setting, find_setting
from simlib.scenario.traits import Trait

MOST_VALUES = 100
_USUAL_VALUES = 7
_RANGE = re.compile(r"([^:]+?)(?:\.{2,3}|…)([^:]+)(?::\s*(\d+)\s*)?(:\s*log\s*)?", re.IGNORECASE)
_PART_OF_A_TIME = re.compile(r"p\d+|max", re.IGNORECASE)


@dataclass(frozen=True)
class Axis:
    settings: tuple[Setting, ...]  # They all take each value together.
    values: tuple[Any, ...]

    @property
    def name(self) -> str:
        return "+".join(setting.name for setting in self.settings)

    @property
    def is_numeric(self) -> bool:
        return all(type(value) in (int, float) for value in self.values)

    def text(self, value: Any) -> str:
        if self.settings[0].kind.name == "rate":
            return f"{value * 100:.10g}%"
        return self.settings[0].text(value)

    def plain(self, value: Any) -> Any:
        """Return a value for JSON or a frame: a number (seconds, for a duration), a flag, or else text."""
        return value if isinstance(value, int | float) else self.text(value)


def axis_of(name: str, given: Any, scenario: Scenario) -> Axis:
    """`name` is one setting, or several joined by "+". `given` is values, "a,b,c" or "FROM..TO[:COUNT][:log]"."""
    settings = tuple(_setting(part.strip(), scenario) for part in str(name).split("+"))
    if len({setting.kind.name for setting in settings}) > 1:
        raise ScenarioError("settings that move together must take the same kind of value", name)
    try:
        values = _range(settings[0], given) if isinstance(given, str) and _is_range(given) else _listed(given)
        parsed = [settings[0].kind.parse(value) for value in values]
    except ValidationError as error:
        first = error.errors()[0]
        raise ScenarioError(
            ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")]), name
        ) from None
    except ValueError as error:
        raise ScenarioError(str(error), name) from None
    if not 0 < len(parsed) <= MOST_VALUES:
        raise ScenarioError(f"give from 1 to {MOST_VALUES} values", name)
    axis = Axis(settings, tuple(dict.fromkeys(parsed)))
    return replace(axis, values=tuple(sorted(axis.values))) if axis.is_numeric else axis


def _setting(name: str, scenario: Scenario) -> Setting:
    whole, _, part = name.rpartition(".")
    if _PART_OF_A_TIME.fullmatch(part) and (setting := find_setting(whole, scenario)).kind.name == "time":
        return replace(setting, name=f"{setting.name}.{part.lower()}", kind=duration(positive=True))
    setting = find_setting(name, scenario)
    load = "; for more load, sweep workload.interval" if setting.name.startswith("workload.") else ""
    if setting.name == "workload.intents":
        why = f"is only the size of the sample{load}"
    elif Trait.ONCE in setting.traits and Trait.SHARED not in setting.traits:
        why = f"is a script; compare scenarios with different {setting.name} instead"
    elif Trait.UNSIMULATED in setting.traits:
        why = f"changes nothing in a run{load}"
    else:
        return setting
    raise ScenarioError(f"cannot be swept, as it {why}", setting.name)


def _is_range(text: str) -> bool:
    return (".." in text or "…" in text) and not text.lstrip().startswith(("[", "{"))


def _listed(given: Any) -> list[Any]:
    if isinstance(given, str):
        text = given.strip()
        if not text.startswith(("[", "{")):
            return [part.strip() for part in text.split(",") if part.strip()]
        given = parse_value(text if text.startswith("[") else f"[{text}]")
    is_many = isinstance(given, Iterable) and not isinstance(given, Mapping)
    values = islice(given, MOST_VALUES + 1) if is_many else [given]
    # Rounding to twelve digits takes the noise off what numpy's ranges give.
    return [float(f"{value:.12g}") if isinstance(value, float) else value for value in values]


def _range(setting: Setting, text: str) -> list[float]:
    found = _RANGE.fullmatch(text.strip()) if len(text) < 200 else None
    if not found:
        raise ValueError(f"{units.quoted(text)} is not FROM..TO[:COUNT][:log], as in 0..30%:7 or 1s..1h:log")
    first, last = (setting.kind.parse(end.strip()) for end in found.group(1, 2))
    count = int(found[3] or _USUAL_VALUES)
    if not all(type(end) in (int, float) for end in (first, last)):
        raise ValueError("a range runs between two numbers; list other values with commas")
    if not 2 <= count <= MOST_VALUES:
        raise ValueError(f"a range has from 2 to {MOST_VALUES} values")
    if found[4] and not (first and last):
        raise ValueError("a log range cannot reach 0")
    if setting.kind.name == "count" and not (found[3] or found[4]) and abs(last - first) < 2 * _USUAL_VALUES:
        count = abs(last - first) + 1
    inner = (np.geomspace if found[4] else np.linspace)(float(first), float(last), count)[1:-1].tolist()
    if setting.kind.name == "count":
        return [first, *map(round, inner), last]
    # Round figures read better on an axis, as long as no two become one.
    enough = (2 if found[4] and count <= 20 else 3, 6)
    rounded = ([first, *(float(f"{value:.{digits}g}") for value in inner), last] for digits in enough)
    return next((values for values in rounded if len(set(values)) == count), [first, *inner, last])
