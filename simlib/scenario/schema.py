"""The scenario: one immutable value that says all that a run depends on."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from simlib.errors import ScenarioError
from simlib.scenario import files, limits, units
from simlib.scenario.explain import explain
from simlib.scenario.fields import Kind, Spread, Table, choice, count, design, tables, world, written
from simlib.scenario.sections import Client, Dedup, Fault, Monitor, Network, Proxy, Server, Workload
from simlib.scenario.strategies import READ_FIRST, STRATEGIES, Strategy

FORMAT = 1
_LONGEST_NAME = 200
_PLAIN_STRATEGIES = tuple(name for name in STRATEGIES if "+" not in name)


def _parse_format(value: Any) -> int:
    version = units.parse_count(value, 1, 10**6)
    if version > FORMAT:
        raise ValueError(f"format {version} needs a newer a2a-recovery-lab; this one reads format {FORMAT}")
    return version


def _parse_name(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{units.quoted(value)} is not text; put it in quotes")
    if len(value) > _LONGEST_NAME:
        raise ValueError(f"{len(value):,} characters are past the limit of {_LONGEST_NAME}")
    return value


def _parse_strategy(value: Any) -> str | Strategy:
    if isinstance(value, Strategy):
        return value.name if STRATEGIES.get(value.name) == value else value
    if not isinstance(value, str):
        raise ValueError(f"{units.quoted(value)} is neither a strategy's name nor a Strategy")
    names = {units.parse_choice(part, _PLAIN_STRATEGIES) for part in value.split("+", 2)}
    keyed = names - {READ_FIRST, "none"}
    if len(keyed) > 1:
        raise ValueError(f"{units.quoted(value)} has two keys; only {READ_FIRST} combines with another strategy")
    return "+".join([*names & {READ_FIRST}, *keyed]) or "none"


class Scenario(Table):
    """What to simulate. Every key is optional, and the defaults describe a system in which nothing goes wrong.

    Sections are given as dicts, and read back as attributes, with durations in seconds:
    `Scenario(strategy="message-id", client={"timeout": "2 min"}).client.timeout == 120`.
    """

    format: Annotated[int, Kind("count", _parse_format, low=1, high=FORMAT)] = world(FORMAT, "The file's format")
    name: Annotated[str, Kind("text", _parse_name)] = world("", "What results call this scenario")
    seed: Annotated[int, count(0, 2**63 - 1)] = world(0, "The luck: the same seed gives the same run")
    strategy: Annotated[str | Strategy, Kind("choice", _parse_strategy, choices=tuple(STRATEGIES))] = design(
        "none",
        "How a repeat is told from new work",
        *("none", "message-id", READ_FIRST, "payload-hash", f"{READ_FIRST}+message-id"),
    )
    spreads: Annotated[str, choice("random", "median")] = world(
        "random", "With median, latency, work and jitter take their medians instead of being drawn"
    )
    workload: Workload = Field(default_factory=Workload.model_construct)
    network: Network = Field(default_factory=Network.model_construct)
    proxy: Proxy = Field(default_factory=Proxy.model_construct)
    client: Client = Field(default_factory=Client.model_construct)
    server: Server = Field(default_factory=Server.model_construct)
    dedup: Dedup = Field(default_factory=Dedup.model_construct)
    monitor: Monitor = Field(default_factory=Monitor.model_construct)
    faults: Annotated[tuple[Fault, ...], tables("faults", Fault, 1000)] = world((), "Scripted faults")

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise explain(error, Scenario) from None
        limits.check(self)

    def vary(self, changes: Mapping[str, Any] | None = None, /, **sections: Any) -> "Scenario":
        """A copy with some keys changed: `vary({"client.timeout": "30s"})` or `vary(client={"timeout": "30s"})`."""
        if not isinstance(changes, Mapping | None):
            raise ScenarioError(f'vary takes a dict such as {{"client.timeout": "30s"}}, not {units.quoted(changes)}')
        keys = written(self)
        for name, value in [*(changes or {}).items(), *sections.items()]:
            _assign(keys, Scenario, str(name).split("."), value)
        return Scenario(**keys)

    @classmethod
    def load(cls, source: str | Path) -> "Scenario":
        """Read a TOML file, or the preset of that name where there is no such file."""
        return cls.from_toml(files.read(source), source=str(source))

    @classmethod
    def from_toml(cls, text: str | bytes, source: str = "") -> "Scenario":
        """Read TOML text, or a file's bytes. Errors name `source`."""
        try:
            return cls(**files.parse(text))
        except ScenarioError as error:
            raise ScenarioError(error.problem, error.key, source) from None

    def to_toml(self) -> str:
        """The keys that differ from the defaults, as TOML."""
        if isinstance(self.strategy, Strategy):
            problem = f"{units.quoted(self.strategy.name)} is Python code of your own, which a file cannot hold"
            raise ScenarioError(f'{problem}; save vary(strategy="none") and set it again after loading', "strategy")
        return files.dump({"format": FORMAT, **written(self)})

    def save(self, path: str | Path) -> None:
        files.write(path, self.to_toml())

    @property
    def shares_fate(self) -> bool:
        """Whether what happens to one intent bears on another, so that they are no independent samples."""
        workload, network, client, server = self.workload, self.network, self.client, self.server
        return workload.intents > 1 and bool(
            network.burst
            or network.outages
            or server.restart_every
            or server.deploy_every
            or server.workers
            or server.replicas > 1
            or client.retry_budget
            or any(fault.do == "crash" for fault in self.faults)
            or can_collide(self)
        )

    def __repr__(self) -> str:
        return f"Scenario({', '.join(f'{name}={value!r}' for name, value in written(self).items())})"

    __str__ = __repr__


def strategy_of(scenario: Scenario) -> Strategy:
    return scenario.strategy if isinstance(scenario.strategy, Strategy) else STRATEGIES[scenario.strategy]


def can_collide(scenario: Scenario) -> bool:
    """Whether two intents can meet on one key or context. Nothing is known of a user's own key, so it can."""
    workload, client = scenario.workload, scenario.client
    return bool(
        workload.per_context > 1
        or workload.repeat_rate
        or client.id_reuse_rate
        or (client.message_id == "counter" and workload.clients > 1)
        or isinstance(scenario.strategy, Strategy)
    )


def is_random(scenario: Scenario) -> bool:
    """Whether the seed matters."""
    workload, network, client, server = scenario.workload, scenario.network, scenario.client, scenario.server
    rates = (
        *(workload.repeat_rate, client.id_reuse_rate),
        *(network.request_loss, network.reply_loss, network.duplication, network.stream_cut),
        *(server.reject_rate, server.failure_rate, server.hang_rate, server.input_rate),
    )
    spread = client.jitter != "none" or isinstance(network.latency, Spread) or isinstance(server.work, Spread)
    return bool(
        any(0 < rate < 1 for rate in rates)
        or (spread and scenario.spreads == "random")
        or server.restart_every
        or (workload.arrivals == "poisson" and workload.intents > 1)
    )


def as_scenario(source: Scenario | str | Path) -> Scenario:
    """What the public functions accept: a scenario, a file, or a preset's name."""
    if isinstance(source, Scenario):
        return source
    if isinstance(source, str | Path):
        return Scenario.load(source)
    raise ScenarioError(f"{units.quoted(source)} is not a Scenario, a file or a preset's name")


def _assign(keys: dict[str, Any], model: type[Table] | None, path: list[str], value: Any) -> None:
    """Set one key in nested dicts. A dict given for a section changes only the keys that it names."""
    fields = model.model_fields if model else {}
    name = next((known for known in (*fields, *keys) if units.bare(known) == units.bare(path[0])), path[0])
    annotation = fields[name].annotation if name in fields else None
    section = annotation if isinstance(annotation, type) and issubclass(annotation, Table) else None
    if len(path) > 1:
        if not isinstance(keys.get(name), dict):
            keys[name] = {}
        _assign(keys[name], section, path[1:], value)
    elif section and isinstance(value, Mapping):
        for key, item in value.items():
            _assign(keys, model, [name, *str(key).split(".")], item)
    else:
        keys[name] = written(value) if isinstance(value, Table) else dict(value) if isinstance(value, dict) else value
