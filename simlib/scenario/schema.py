"""A scenario is one immutable value that holds all that a run depends on."""

from collections.abc import Mapping
from enum import Flag, auto
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, ValidationError

from simlib import outputs
from simlib.errors import ScenarioError, outside_python
from simlib.scenario import contradictions, files, guessed, sections, units
from simlib.scenario.changes import assign
from simlib.scenario.exercise import ExerciseSettings
from simlib.scenario.explain import explain
from simlib.scenario.fields import Kind, SettingsTable, choice, count, non_defaults, table, tables, written
from simlib.scenario.guessed import FitNote
from simlib.scenario.hops import AGENTS, FIRST_HOP, Agent, Agents, StrategySetting, callers, prefix_of, strategy_setting
from simlib.scenario.requirements import Require
from simlib.scenario.script import Fault, Length
from simlib.scenario.spread import Spread
from simlib.scenario.strategies import Strategy, as_strategy
from simlib.scenario.traits import Trait, assumption

FORMAT = 1
LONGEST_NAME = 200


def _parse_format(value: Any) -> int:
    version = units.parse_count(value, 1, 10**6)
    if version > FORMAT:
        raise ValueError(f"format {version} needs a newer a2a-recovery-lab; this one reads format {FORMAT}")
    return version


def _parse_name(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{units.quoted(value)} is not text; put it in quotes")
    if len(value) > LONGEST_NAME:
        raise ValueError(f"{len(value):,} characters are past the limit of {LONGEST_NAME}")
    return value


_GUESSED = Kind("guessed", lambda notes: guessed.parse(notes, Scenario), lambda notes: guessed.write(notes, Scenario))


class Scenario(SettingsTable):
    """A scenario says what to simulate. Every setting is optional, and with the defaults nothing goes wrong.

    Sections are given as dicts, and read back as attributes, with durations in seconds:
    `Scenario(strategy="message-id", client={"timeout": "2 min"}).client.timeout == 120`.
    """

    format: Annotated[int, Kind("count", _parse_format, low=1, high=FORMAT)] = assumption(FORMAT, Trait.UNSIMULATED)
    """File format: the version of the scenario format."""
    name: Annotated[str, Kind("text", _parse_name)] = assumption("", Trait.UNSIMULATED)
    """Name: what results call this scenario."""
    seed: Annotated[int, count(0, 2**63 - 1)] = assumption(0)
    """Random seed: the same seed gives the same random draws, and so the same run."""
    strategy: StrategySetting = strategy_setting()
    """Dedup strategy: how the client and the server keep a resend from repeating the effect."""
    spreads: Annotated[str, choice("random", "median")] = assumption("random")
    """Random durations: whether latency, task duration and jitter are drawn at random, or fixed at their medians."""
    workload: sections.WorkloadSettings = Field(default_factory=sections.WorkloadSettings.model_construct)
    network: sections.NetworkSettings = Field(default_factory=sections.NetworkSettings.model_construct)
    proxy: sections.ProxySettings = Field(default_factory=sections.ProxySettings.model_construct)
    client: sections.ClientSettings = Field(default_factory=sections.ClientSettings.model_construct)
    server: sections.ServerSettings = Field(default_factory=sections.ServerSettings.model_construct)
    dedup: sections.DedupSettings = Field(default_factory=sections.DedupSettings.model_construct)
    monitor: sections.MonitorSettings = Field(default_factory=sections.MonitorSettings.model_construct)
    require: Require = Field(default_factory=Require.model_construct)
    agents: Annotated[Agents, AGENTS] = Agents()
    faults: Annotated[tuple[Fault, ...], tables("faults", Fault)] = assumption((), Trait.FAULT | Trait.ONCE)
    """Scripted faults: the faults to inject, each at one step of one intent."""
    lengths: Annotated[tuple[Length, ...], tables("lengths", Length)] = assumption((), Trait.FAULT | Trait.ONCE)
    """Scripted durations: fixed durations for single executions, in place of random draws from server.work."""
    guessed: Annotated[tuple[FitNote, ...], _GUESSED] = ()
    exercise: Annotated[ExerciseSettings | None, table("exercise", ExerciseSettings).or_off()] = None

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise explain(error, Scenario) from None
        contradictions.check(self.hops, self.workload, self.faults, self.lengths)

    def vary(self, changes: Mapping[str, Any] | None = None, /, **sections: Any) -> "Scenario":
        """Return a changed copy, as in `vary({"client.timeout": "30s"})` or `vary(client={"timeout": "30s"})`."""
        if not isinstance(changes, Mapping | None):
            raise ScenarioError(f'vary takes a dict such as {{"client.timeout": "30s"}}, not {units.quoted(changes)}')
        settings, assigned = written(self), []
        for name, value in [*(changes or {}).items(), *sections.items()]:
            assigned += assign(settings, Scenario, str(name), value)
        # A setting that is given a value is no longer a guess, even if that is the value that was guessed.
        if isinstance(notes := settings.get("guessed"), dict):
            for note in self.guessed:
                if any(_overlap(note.setting, name) for name in assigned):
                    notes.pop(note.setting, None)
        return Scenario(**settings)._with_text(self._text)

    @classmethod
    def load(cls, source: str | Path) -> "Scenario":
        """Read a TOML file, or the preset of that name where there is no such file."""
        return cls.from_toml(files.read(source), source=str(source))

    @classmethod
    def from_toml(cls, text: str | bytes, source: str = "") -> "Scenario":
        """Read TOML text, or a file's bytes. Errors name `source`."""
        try:
            text = files.text_of(text)
            with outside_python():
                scenario = cls(**(settings := files.parse(text)))
            # Version 0.1 saved a scenario of defaults as this one line.
            if files.sets_nothing(settings) and text.splitlines() != ["format = 1"]:
                raise ScenarioError('this scenario is empty; it must set something, such as strategy = "none"')
        except ScenarioError as error:
            raise ScenarioError(error.problem, error.key, source) from None
        return scenario._with_text(text)

    def to_toml(self) -> str:
        """Return the scenario as TOML.

        If it was loaded, or varied from one that was, this is that text with only the changed settings edited.
        """
        from simlib.scenario.saving import edited  # Loading a scenario need not wait for tomlkit.

        for name, hop in self.hops.items():
            if isinstance(hop.strategy, Strategy):
                problem = f"{units.quoted(hop.strategy.name)} is Python code of your own, which a file cannot hold"
                advice = 'save vary(strategy="none") and set it again after loading'
                raise ScenarioError(f"{problem}; {advice}", f"{prefix_of(name)}strategy")
        text = self._text or f"format = {FORMAT}\n"
        return edited(text, Scenario(**files.parse(text)), self)

    def save(self, path: str | Path) -> None:
        """Write `to_toml()` to a file. An existing file is replaced only if it is a scenario."""
        outputs.write(path, self.to_toml(), SCENARIO_FILE)

    def without_text(self) -> "Scenario":
        """Return an equal scenario that saves only what differs from the defaults, with no comments."""
        return self.model_copy()._with_text("")

    # The text is kept beside the fields, where `model_copy` carries it on and equality and hashing pass it over.
    @property
    def _text(self) -> str:
        return str(vars(self).get("_loaded_text", ""))

    def _with_text(self, text: str) -> Self:
        vars(self)["_loaded_text"] = text
        return self

    def __getstate__(self) -> dict[Any, Any]:
        """Leave the text out, since a scenario is pickled for every job of a worker process."""
        return super().__getstate__() | {"__dict__": vars(self) | {"_loaded_text": ""}}

    @property
    def hops(self) -> dict[str, "Hop"]:
        """Return every hop by its agent's name, with callers first. The first is the scenario itself, named ""."""
        return {FIRST_HOP: self, **{name: self.agents[name] for name in self.callers}}

    @property
    def callers(self) -> dict[str, str]:
        """Return the name of the caller of each agent below the first."""
        below = ((name, hop.server.calls) for name, hop in self.agents.items())
        return callers(((FIRST_HOP, self.server.calls), *below)).copy()

    @property
    def shares_fate(self) -> bool:
        """Say whether the intents are correlated, so that they are not independent samples."""
        return self.workload.intents > 1 and bool(interactions(self))

    def __repr__(self) -> str:
        return f"Scenario({', '.join(f'{name}={value!r}' for name, value in written(self).items())})"

    __str__ = __repr__


def _is_scenario(content: bytes) -> bool:
    """Return whether a file is meant as a scenario, even if a value in it is wrong."""
    try:
        names = {units.bare(name) for name in files.parse(files.text_of(content))}
    except ScenarioError:
        return False
    return bool(names) and names <= Scenario.model_fields.keys()


SCENARIO_FILE = outputs.FileKind("a scenario", _is_scenario)


def _overlap(one: str, other: str) -> bool:
    """Return whether two dotted names are the same, or one lies inside the other."""
    return all(units.bare(a) == units.bare(b) for a, b in zip(one.split("."), other.split("."), strict=False))


Hop: TypeAlias = Scenario | Agent  # Both have a strategy and the sections network, proxy, client, server and dedup.


def strategy_of(hop: Hop) -> Strategy:
    return as_strategy(hop.strategy)


def settings_with(scenario: Scenario, traits: Trait) -> dict[str, Any]:
    """Return the values of all hops' settings that are not at their defaults and have any of these traits."""
    hops = scenario.hops.items()
    return {prefix_of(name) + setting: value for name, hop in hops for setting, value, _ in non_defaults(hop, traits)}


class Interaction(Flag):
    """The intents of a run can be correlated in these ways."""

    PERIODS = auto()  # They meet the same bursts, outages or busy periods, which go by the clock alone.
    SERVERS = auto()  # They take turns at replicas, meet the same restarts, or compete for workers or a retry budget.
    KEYS = auto()  # Two can have one key or context. Nothing is known of a user's own key, so there they can.


def interactions(scenario: Scenario) -> Interaction:
    """Say whether and how a scenario's intents interact. Every tool asks here."""
    by_the_clock, ways = settings_with(scenario, Trait.EXOGENOUS), Interaction(0)
    if by_the_clock:
        ways |= Interaction.PERIODS
    if settings_with(scenario, Trait.SHARED).keys() - by_the_clock or any(f.do == "crash" for f in scenario.faults):
        ways |= Interaction.SERVERS
    if (
        settings_with(scenario, Trait.COLLIDING)
        or (scenario.client.message_id == "counter" and scenario.workload.clients > 1)
        or any(isinstance(hop.strategy, Strategy) for hop in scenario.hops.values())
    ):
        ways |= Interaction.KEYS
    return ways


def is_random(scenario: Scenario) -> bool:
    """Return whether the seed matters."""
    for hop in scenario.hops.values():
        for _, value, setting in non_defaults(hop, Trait.RANDOM | Trait.SPREAD):
            if Trait.SPREAD in setting.traits:
                is_drawn = isinstance(value, Spread | str) and scenario.spreads == "random"
            else:
                is_drawn = value != 1 or setting.kind.name != "rate"
            if is_drawn and all(each.is_met(hop) for each in setting.preconditions):
                return True
    return False


def as_scenario(source: Scenario | str | Path) -> Scenario:
    """Accept a scenario, a file or a preset's name, as all public functions do."""
    if isinstance(source, Scenario):
        return source
    if isinstance(source, str | Path):
        return Scenario.load(source)
    raise ScenarioError(f"{units.quoted(source)} is not a Scenario, a file or a preset's name")
