"""The schema is built from these parts: tables of settings, kinds of value, and what is known of each setting."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, cached_property, partial
from operator import attrgetter
from typing import Annotated, Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, ValidationError, model_validator
from pydantic_core import CoreSchema, PydanticKnownError, core_schema

from simlib.errors import subscript
from simlib.scenario import files, units
from simlib.scenario.spread import Spread
from simlib.scenario.traits import Precondition, Trait
from simlib.words import capital

_LONGEST_AGENT_NAME = 40
_MOST_ROWS = 1000


class SettingsTable(BaseModel):
    """A table of settings is immutable. Their names may be typed in any case, with hyphens or underscores."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, use_attribute_docstrings=True)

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


_T = TypeVar("_T", bound=SettingsTable)


@cache
def durations(model: type[SettingsTable]) -> tuple[str, ...]:
    """Return the names of a table's settings that can hold seconds."""
    kinds = {name: kind_of(model, name) for name in model.model_fields}
    return tuple(name for name, kind in kinds.items() if kind and kind.name in ("duration", "time"))


@dataclass(frozen=True)
class Kind:
    """A kind of value says how it is read and written, and what a control or the reference needs to know."""

    name: str
    parse: Callable[[Any], Any]
    write: Callable[[Any], Any] = lambda value: value
    choices: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    can_be_off: bool = False
    inner: type[SettingsTable] | None = None  # This is the class of its tables, if it has any.

    def or_off(self) -> "Kind":
        return replace(
            self,
            parse=lambda value: None if units.is_off(value) else self.parse(value),
            write=lambda value: "off" if value is None else self.write(value),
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


def subset(*choices: str) -> Kind:
    """Declare a list of some of these choices, which may be empty."""

    def parse(given: Any) -> tuple[str, ...]:
        parts = [] if units.is_off(given) else given.split(",") if isinstance(given, str) else given
        if not isinstance(parts, list | tuple):
            raise ValueError(f'{units.quoted(given)} is not a list, such as ["{choices[0]}"]')
        chosen = {units.parse_choice(part, choices) for part in parts if part != ""}
        return tuple(each for each in choices if each in chosen)

    return Kind("names", parse, list)


def duration(*, positive: bool = False, longest: float = units.LONGEST_DURATION) -> Kind:
    parse = partial(units.parse_duration, positive=positive, longest=longest)
    return Kind("duration", parse, units.format_duration, low=1e-6 if positive else 0, high=longest)


def table(name: str, model: type[SettingsTable]) -> Kind:
    return Kind(name, model.model_validate, written, inner=model)


def tables(name: str, model: type[SettingsTable]) -> Kind:
    def parse(rows: Any) -> tuple[SettingsTable, ...]:
        if units.is_off(rows):
            return ()
        if not isinstance(rows, list | tuple):
            raise PydanticKnownError("list_type")  # Only `explain` knows the full name, which the message needs.
        if len(rows) > _MOST_ROWS:
            raise ValueError(f"{len(rows):,} {name} are past the limit of {_MOST_ROWS:,}")
        return tuple(part_of(model, row, subscript(index)) for index, row in enumerate(rows))

    return Kind(name, parse, lambda rows: [written(row) for row in rows], high=_MOST_ROWS, inner=model)


def part_of(model: type[_T], table: Any, suffix: str) -> _T:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise PartError(suffix, error) from None


class PartError(ValueError):
    """One table among several is bad. `suffix` follows the name that holds them, as "[2]" or ".flight"."""

    def __init__(self, suffix: str, error: ValidationError) -> None:
        super().__init__(suffix, error)
        self.suffix, self.error = suffix, error


@cache
def kind_of(model: type[SettingsTable], name: str) -> Kind | None:
    """Return a setting's kind, or None for a section."""
    return next((item for item in model.model_fields[name].metadata if isinstance(item, Kind)), None)


def written(values: SettingsTable) -> dict[str, Any]:
    """Return what differs from the defaults, in the form that a file holds."""
    result = {}
    for name, field in type(values).model_fields.items():
        value, kind = getattr(values, name), kind_of(type(values), name)
        if kind is None:
            if section := written(value):
                result[name] = section
        elif value != field.default:
            result[name] = kind.write(value)
    return result


@dataclass(frozen=True)
class Setting:
    """This describes one setting. Its docstring in the schema gives its label, a colon, and its help."""

    name: str  # It is given in full, as in "agents.flight.client.timeout".
    label: str
    help: str
    kind: Kind
    default: Any
    tries: tuple[Any, ...]  # These values of a design choice are worth trying. A choice or a flag need not list them.
    role: str  # It is "assumption", or "design" for a design choice.
    traits: Trait
    preconditions: tuple[Precondition, ...]
    speaks_of: str | Mapping[Any, str]  # Setting it, or one value of it, implies this kind of fault.
    example: tuple[Any, str] | None  # This is a value for the file that `init` writes, with a remark on its line.
    hop: str = ""

    @cached_property
    def local_name(self) -> str:
        """Return its name within its hop, such as "client.timeout"."""
        return self.name.split(".", 2)[2] if self.hop else self.name

    @cached_property
    def _read(self) -> Callable[[Any], Any]:
        return attrgetter(self.local_name)

    @property
    def slider(self) -> str:
        """Return the label of its slider in the lab, if it has one."""
        return self.label if Trait.SLIDER in self.traits else ""

    def get(self, scenario: Any) -> Any:
        """Return its value, or the default if the scenario has no such agent."""
        table = scenario.agents.get(self.hop) if self.hop else scenario
        return self.default if table is None else self._read(table)

    def is_set(self, scenario: Any) -> bool:
        return bool(self.get(scenario) != self.default)

    def why_idle(self, scenario: Any) -> str | None:
        """Return a clause that says why no value of it could act in this scenario, or None if one can."""
        hop = scenario.agents[self.hop] if self.hop else scenario
        return next((each.otherwise for each in self.preconditions if not each.is_met(hop)), None)

    def fault_in_mind(self, scenario: Any) -> str | None:
        """Return the kind of fault that its value in this scenario implies."""
        kind = self.speaks_of if isinstance(self.speaks_of, str) else self.speaks_of.get(self.get(scenario))
        return kind if kind and self.is_set(scenario) else None

    def text(self, value: Any) -> str:
        """Format a value for people, in a form that `files.parse_value` and `Scenario.vary` take back."""
        written = self.kind.write(value)
        if isinstance(written, float):
            return repr(written).removesuffix(".0")
        return files.dump_value(written) if isinstance(written, bool | dict | list) else str(written)

    def display(self, value: Any) -> str:
        """Return the same as `text`, but with a rate as a percentage."""
        return f"{(Decimal(repr(value)) * 100).normalize():f}%" if self.kind.name == "rate" else self.text(value)


@cache
def settings_in(model: type[SettingsTable], having: Trait = Trait.NONE, prefix: str = "") -> dict[str, Setting]:
    """Return the settings of a table and its sections by dotted name, or only those with any of these traits."""
    found: dict[str, Setting] = {}
    for name, field in model.model_fields.items():
        kind, said = kind_of(model, name), cast(Any, field.json_schema_extra)
        if kind is None:
            found |= settings_in(cast(type[SettingsTable], field.annotation), having, f"{prefix}{name}.")
        elif said:
            label, _, help = (field.description or "").removesuffix(".").partition(": ")
            tries = (said["tries"] or kind.choices or (False, True)) if said["role"] == "design" else ()
            said = said | {"tries": tuple(map(kind.parse, tries))}
            found[prefix + name] = Setting(prefix + name, label, capital(help), kind, field.default, **said)
    return {name: setting for name, setting in found.items() if not having or setting.traits & having}


def non_defaults(hop: SettingsTable, traits: Trait) -> Iterator[tuple[str, Any, Setting]]:
    """Yield the settings of one hop that have any of these traits and are not at their defaults."""
    for name, setting in settings_in(type(hop), traits).items():
        if (value := attrgetter(name)(hop)) != setting.default:
            yield name, value, setting


def section_of(model: type[SettingsTable], name: str) -> type[SettingsTable] | None:
    """Return the class of the table that a name holds, alone or as one of several."""
    kind = kind_of(model, name)
    return kind.inner if kind else cast(type[SettingsTable], model.model_fields[name].annotation)


Probability = Annotated[float, Kind("rate", units.parse_rate, low=0, high=1)]
Flag = Annotated[bool, Kind("flag", units.parse_flag)]
Duration = Annotated[float, duration()]
Period = Annotated[float, duration(positive=True)]
DurationOrOff = Annotated[float | None, duration().or_off()]
PeriodOrOff = Annotated[float | None, duration(positive=True).or_off()]


def _parse_time(value: Any) -> float | Spread:
    if isinstance(value, Spread):
        value = dict(value.percentiles) | ({"max": value.max} if value.max else {})
    return Spread.parse(value) if isinstance(value, Mapping) else units.parse_duration(value)


def _write_time(value: float | Spread) -> Any:
    return value.written() if isinstance(value, Spread) else units.format_duration(value)


Time = Annotated[float | Spread, Kind("time", _parse_time, _write_time, low=0, high=units.LONGEST_DURATION)]


def parse_agent_name(name: Any) -> str:
    if not isinstance(name, str) or not name.isprintable():
        raise ValueError(f"{units.quoted(name)} is not an agent's name, which is one line of text")
    if len(name) > _LONGEST_AGENT_NAME:
        raise ValueError(f"{units.quoted(name)} is past the limit of {_LONGEST_AGENT_NAME} characters for a name")
    if "." in name:
        raise ValueError(f"{units.quoted(name)} has a dot, which would make settings such as agents.NAME.ids ambiguous")
    return name.strip()


def _parse_agent_names(names: Any) -> tuple[str, ...]:
    if units.is_off(names):
        return ()
    if isinstance(names, str):
        names = [name for name in names.split(",") if name.strip()]
    if not isinstance(names, list | tuple):
        raise ValueError(f'{units.quoted(names)} is not a list of agents, such as ["flight", "hotel"]')
    parsed = tuple(map(parse_agent_name, names))
    if not all(parsed):
        raise ValueError("an agent's name cannot be empty")
    for name in parsed[:100]:
        if parsed.count(name) > 1:
            raise ValueError(f"names {units.quoted(name)} twice; an execution calls each agent once")
    return parsed


AgentName = Annotated[str, Kind("text", parse_agent_name)]
AgentNameOrOff = Annotated[str | None, Kind("text", lambda name: parse_agent_name(name) or None).or_off()]
AgentNames = Annotated[tuple[str, ...], Kind("names", _parse_agent_names, list)]
