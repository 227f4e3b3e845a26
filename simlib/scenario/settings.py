"""List the schema's settings by their dotted names, for controls, sweeps, advice and the reference page."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from simlib.errors import ScenarioError
from simlib.scenario import explain, units
from simlib.scenario.fields import Setting as Setting
from simlib.scenario.fields import settings_in
from simlib.scenario.hops import Agent, no_agent, prefix_of
from simlib.scenario.schema import Scenario
from simlib.scenario.traits import Trait

# The top level of a file holds the first hop and all that belongs to no hop. Each further hop takes the second list.
SETTINGS = settings_in(Scenario)
AGENT_SETTINGS = {name: each for name, each in settings_in(Agent).items() if Trait.USER_ONLY not in each.traits}


@lru_cache(maxsize=256)
def hop_settings(hop: str) -> dict[str, Setting]:
    named = (replace(setting, name=prefix_of(hop) + name, hop=hop) for name, setting in AGENT_SETTINGS.items())
    return {setting.name: setting for setting in named} if hop else SETTINGS


def settings_of(scenario: Scenario, traits: Trait = Trait.NONE) -> dict[str, Setting]:
    """Return the settings of every hop, set or not, that have all of these traits."""
    return _settings_of(tuple(scenario.hops), traits).copy()


def settings_set(scenario: Scenario, traits: Trait) -> list[Setting]:
    """List the settings that have all of these traits, and are not at their defaults."""
    return [setting for setting in settings_of(scenario, traits).values() if setting.is_set(scenario)]


def defaults_of(settings: Iterable[Setting]) -> dict[str, Any]:
    """Return the changes that put these settings back to their defaults."""
    return {setting.name: setting.default for setting in settings}


@lru_cache(maxsize=256)
def _settings_of(hops: tuple[str, ...], traits: Trait) -> dict[str, Setting]:
    every = (setting for hop in hops for setting in hop_settings(hop).values())
    return {setting.name: setting for setting in every if traits in setting.traits}


def find_setting(name: str, scenario: Scenario | None = None) -> Setting:
    """Return the setting that a user means by a dotted name. If a scenario is given, it must have that agent."""
    if name in SETTINGS:
        return SETTINGS[name]
    settings, (first, hop, *_) = SETTINGS, [*name.split("."), ""]
    if units.bare(first) == "agents" and hop:
        if scenario and (hop := units.known_as(hop, list(scenario.agents))) not in scenario.agents:
            raise ScenarioError(no_agent(hop, scenario.agents), name)
        settings = hop_settings(hop)
    if setting := settings.get(units.known_as(name, list(settings))):
        return setting
    hint = explain.other_name(name, settings) if "proxy." not in name else ""
    raise ScenarioError(f"unknown setting{hint or units.suggestion(name, settings)}", name)


@dataclass(frozen=True)
class Guesses:
    """These are the guesses and the fit's warnings that still stand. The object is false if there are none."""

    values: dict[str, str]  # These map full names to text such as "30s" or "0.1%".
    warnings: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.values or self.warnings)


def guesses_of(scenario: Scenario) -> Guesses:
    """Return the entries of `[guessed]` whose settings still have the recorded values, in the order of the schema."""
    notes = {units.bare(note.setting): note for note in scenario.guessed}
    standing = [
        (setting, note)
        for setting in (settings_of(scenario).values() if notes else ())
        if (note := notes.get(units.bare(setting.name))) and note.value == setting.get(scenario)
    ]
    values = {setting.name: setting.display(note.value) for setting, note in standing if note.is_guess}
    return Guesses(values, tuple(dict.fromkeys(warning for _, note in standing for warning in note.warnings)))


def differences(before: Scenario, after: Scenario) -> dict[str, Any]:
    """Return the values in `after` that differ. An agent that only one of them has differs in all that it sets."""
    settings = settings_of(before) | settings_of(after)
    return {name: setting.get(after) for name, setting in settings.items() if setting.get(before) != setting.get(after)}


def changes_between(before: Scenario, after: Scenario) -> dict[str, Any]:
    """Return what `before.vary` takes to give `after`, which is the differences and the agents that come or go."""
    come: dict[str, Any] = {f"agents.{name}": {} for name in after.agents if name not in before.agents}
    gone = {f"agents.{name}": None for name in before.agents if name not in after.agents}
    return {**come, **differences(before, after), **gone}
