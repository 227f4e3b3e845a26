"""Arguments of the public functions, read as forgivingly as the values in a scenario file."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from simlib.errors import LabError
from simlib.scenario.units import parse_choice

_T = TypeVar("_T")


def read(name: str, parse: Callable[..., _T], value: Any, *limits: Any) -> _T:
    """A parser's result, or its complaint as an error that names the argument."""
    try:
        return parse(value, *limits)
    except ValueError as error:
        raise LabError(f"{name}: {error}") from None


def some_of(given: Any, choices: Sequence[str]) -> tuple[str, ...]:
    """One or more choices, from a list or from text with commas, in the order of `choices`."""
    parts = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    chosen = {parse_choice(name, choices) for part in parts for name in str(part).split(",") if name.strip()}
    if not chosen:
        raise ValueError(f"name at least one of {', '.join(choices)}")
    return tuple(choice for choice in choices if choice in chosen)
