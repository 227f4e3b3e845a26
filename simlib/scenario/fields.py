"""The parts that the schema is made of: a table, the kinds of value, and the two roles of a key."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, ValidationError, model_validator
from pydantic_core import CoreSchema, core_schema

from simlib.scenario import units

Z_99 = 2.3263478740408408  # the standard normal's 99th percentile


class Table(BaseModel):
    """An immutable TOML table whose keys may be typed in any case, with hyphens or underscores."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _respell_keys(cls, table: Any) -> Any:
        if not isinstance(table, Mapping) or table.keys() <= cls.model_fields.keys():
            return table
        names = {units.bare(name): name for name in cls.model_fields}
        respelt: dict[str, Any] = {}
        for key, value in table.items():
            name = names.get(units.bare(str(key)), str(key))
            if name in respelt:
                raise ValueError(f"{name} is given twice, once as {units.quoted(key)}")
            respelt[name] = value
        return respelt


@cache
def durations(model: type[Table]) -> tuple[str, ...]:
    """The keys of a table that can hold seconds."""
    kinds = {name: kind_of(model, name) for name in model.model_fields}
    return tuple(name for name, kind in kinds.items() if kind and kind.name in ("duration", "time"))


@dataclass(frozen=True)
class Kind:
    """A kind of value: how it is read and written, and what a control or a reference page needs to know."""

    name: str
    parse: Callable[[Any], Any]
    write: Callable[[Any], Any] = lambda value: value
    choices: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    can_be_off: bool = False

    def or_off(self) -> "Kind":
        return Kind(
            self.name,
            lambda value: None if units.is_off(value) else self.parse(value),
            lambda value: "off" if value is None else self.write(value),
            self.choices,
            self.low,
            self.high,
            can_be_off=True,
        )

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.parse)


def count(low: int, high: int) -> Kind:
    return Kind("count", partial(units.parse_count, low=low, high=high), low=low, high=high)


def number(low: float, high: float) -> Kind:
    return Kind("number", partial(units.parse_number, low=low, high=high), low=low, high=high)


def choice(*choices: str) -> Kind:
    return Kind("choice", partial(units.parse_choice, choices=choices), choices=choices)


def duration(*, positive: bool = False, longest: float = units.LONGEST_DURATION) -> Kind:
    parse = partial(units.parse_duration, positive=positive, longest=longest)
    return Kind("duration", parse, units.format_duration, low=1e-6 if positive else 0, high=longest)


def table(name: str, model: type[Table]) -> Kind:
    return Kind(name, model.model_validate, written)


def tables(name: str, model: type[Table], most: int, header: str = "") -> Kind:
    def parse(rows: Any) -> tuple[Table, ...]:
        if units.is_off(rows):
            return ()
        if not isinstance(rows, list | tuple):
            raise ValueError(f"must be a list of tables; in a file, write [[{header or name}]] with two brackets")
        if len(rows) > most:
            raise ValueError(f"{len(rows):,} {name} are past the limit of {most:,}")
        return tuple(_numbered(model, row, place) for place, row in enumerate(rows, 1))

    return Kind(name, parse, lambda rows: [written(row) for row in rows], high=most)


def _numbered(model: type[Table], row: Any, place: int) -> Table:
    try:
        return model.model_validate(row)
    except ValidationError as error:
        raise RowError(place, error) from None


class RowError(ValueError):
    """A bad table in a list of them."""

    def __init__(self, place: int, error: ValidationError) -> None:
        super().__init__(place, error)
        self.place, self.error = place, error


def kind_of(model: type[Table], name: str) -> Kind | None:
    """None for a key that is a section."""
    return next((item for item in model.model_fields[name].metadata if isinstance(item, Kind)), None)


def written(values: Table) -> dict[str, Any]:
    """A table as a file holds it: only what differs from the defaults."""
    result = {}
    for name, field in type(values).model_fields.items():
        value, kind = getattr(values, name), kind_of(type(values), name)
        if kind is None:
            if section := written(value):
                result[name] = section
        elif value != field.default:
            result[name] = kind.write(value)
    return result


def world(default: Any, help: str) -> Any:
    """A key for what happens to a system, which its designer cannot choose."""
    return Field(default, description=help, json_schema_extra={"role": "world"})


def design(default: Any, help: str, *tries: Any) -> Any:
    """A key that a designer chooses, with values worth trying; a choice or a flag needs no list."""
    return Field(default, description=help, json_schema_extra={"role": "design", "tries": list(tries)})


Rate = Annotated[float, Kind("rate", units.parse_rate, low=0, high=1)]
Flag = Annotated[bool, Kind("flag", units.parse_flag)]
Duration = Annotated[float, duration()]
Period = Annotated[float, duration(positive=True)]
DurationOrOff = Annotated[float | None, duration().or_off()]
PeriodOrOff = Annotated[float | None, duration(positive=True).or_off()]


class Spread(Table):
    """A lognormal time, by its median and its 99th percentile."""

    p50: Period
    p99: Period

    @model_validator(mode="after")
    def _ordered(self) -> "Spread":
        if self.p99 < self.p50:
            raise ValueError("p99 must be at least p50")
        return self

    @property
    def sigma(self) -> float:
        return math.log(self.p99 / self.p50) / Z_99


def _parse_time(value: Any) -> float | Spread:
    return Spread.model_validate(value) if isinstance(value, Mapping | Spread) else units.parse_duration(value)


def _write_time(value: float | Spread) -> Any:
    return written(value) if isinstance(value, Spread) else units.format_duration(value)


Time = Annotated[float | Spread, Kind("time", _parse_time, _write_time, low=0, high=units.LONGEST_DURATION)]


def p50(time: float | Spread) -> float:
    return time.p50 if isinstance(time, Spread) else time


def p99(time: float | Spread) -> float:
    return time.p99 if isinstance(time, Spread) else time
