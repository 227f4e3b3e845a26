"""The schema as a flat list of dotted keys, for controls, sweeps, advice and the reference page."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, cast

from simlib.errors import ScenarioError
from simlib.scenario import files, units
from simlib.scenario.fields import Kind, Table, kind_of
from simlib.scenario.schema import Scenario


@dataclass(frozen=True)
class Key:
    name: str
    kind: Kind
    default: Any
    help: str
    role: str  # "world" or "design"
    tries: tuple[Any, ...]  # a design key's values worth trying, parsed

    def get(self, scenario: Scenario) -> Any:
        return attrgetter(self.name)(scenario)

    def text(self, value: Any) -> str:
        """A value as people read it, and as `files.parse_value` and `Scenario.vary` take it back."""
        written = self.kind.write(value)
        if isinstance(written, float):
            return repr(written).removesuffix(".0")
        return files.dump_value(written) if isinstance(written, bool | dict | list) else str(written)


def _walk(model: type[Table], prefix: str = "") -> Iterator[Key]:
    for name, field in model.model_fields.items():
        kind = kind_of(model, name)
        if kind is None:
            yield from _walk(cast(type[Table], field.annotation), f"{name}.")
            continue
        extra = cast(dict[str, Any], field.json_schema_extra)
        tries = (extra["tries"] or kind.choices or (False, True)) if extra["role"] == "design" else ()
        parsed = tuple(map(kind.parse, tries))
        yield Key(prefix + name, kind, field.default, field.description or "", extra["role"], parsed)


KEYS: dict[str, Key] = {key.name: key for key in _walk(Scenario)}


def find_key(name: str) -> Key:
    """The key that a user means by a dotted name."""
    for key in KEYS.values():
        if units.bare(key.name) == units.bare(name):
            return key
    homes = [known for known in KEYS if units.bare(known.rpartition(".")[2]) == units.bare(name)]
    hint = "; did you mean " + " or ".join(f'"{home}"' for home in homes) + "?" if homes else ""
    raise ScenarioError(f"unknown key{hint or units.suggestion(name, KEYS)}", name)


def differences(before: Scenario, after: Scenario) -> dict[str, Any]:
    """The keys that differ, with their values in `after`."""
    return {name: key.get(after) for name, key in KEYS.items() if key.get(before) != key.get(after)}
