"""A hop is one caller's way to one agent. The top of a file is the first; each `[agents.NAME]` is another."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from pydantic import Field

from simlib.errors import ScenarioError, as_typed
from simlib.scenario import preconditions as only_if
from simlib.scenario import units
from simlib.scenario.fields import Kind, SettingsTable, choice, parse_agent_name, part_of, written
from simlib.scenario.sections import ClientSettings, DedupSettings, NetworkSettings, ProxySettings, ServerSettings
from simlib.scenario.strategies import MAIN_STRATEGIES, READ_FIRST, STRATEGIES, Strategy
from simlib.scenario.traits import design_choice

FIRST_HOP = ""  # This is its name wherever hops go by name.
MOST_AGENTS = 12  # The first agent counts too.
_PLAIN_STRATEGIES = tuple(name for name in STRATEGIES if "+" not in name)


def _parse_strategy(value: Any) -> str | Strategy:
    if isinstance(value, Strategy):
        return value.name if STRATEGIES.get(value.name) == value else value
    if not isinstance(value, str):
        raise ValueError(f"{units.quoted(value)} is neither a strategy's name nor a Strategy")
    names = {units.parse_choice(part, _PLAIN_STRATEGIES) for part in value.split("+", 2)}
    keyed = names - {READ_FIRST, "none"}
    if len(keyed) > 1:
        raise ValueError(f"{units.quoted(value)} names two kinds of idempotency key; only {READ_FIRST} can be added")
    return "+".join([*names & {READ_FIRST}, *keyed]) or "none"


StrategySetting = Annotated[str | Strategy, Kind("choice", _parse_strategy, choices=tuple(STRATEGIES))]


def strategy_setting() -> Any:
    tries = (*MAIN_STRATEGIES, f"{READ_FIRST}+message-id")
    example = "none", "no dedup, as the SDKs ship; or message-id, read-before-resend and others"
    return design_choice("none", tries=tries, example=example)


class Agent(SettingsTable):
    """This is the hop to an agent that another agent calls. It inherits nothing from the hop above."""

    strategy: StrategySetting = strategy_setting()
    """Dedup strategy: how the client and the server keep a resend from repeating the effect."""
    ids: Annotated[str, choice("per-execution", "from-task", "from-message")] = design_choice(
        "per-execution", only_if.IDS
    )
    """Id propagation: where the caller gets the messageId and the contextId for its call to this agent."""
    on_abandon: Annotated[str, choice("leave", "cancel")] = design_choice("leave")
    """Cancel propagation: whether a caller that is stopped cancels its task at this agent, or leaves it running."""
    undo: Annotated[str, choice("never", "succeeded", "attempted")] = design_choice(
        "never", only_if.OWN_EFFECT, speaks_of="fail"
    )
    """Undo policy: whether a caller that fails undoes its call to this agent, if it succeeded or was attempted."""
    network: NetworkSettings = Field(default_factory=NetworkSettings.model_construct)
    proxy: ProxySettings = Field(default_factory=ProxySettings.model_construct)
    client: ClientSettings = Field(default_factory=ClientSettings.model_construct)
    server: ServerSettings = Field(default_factory=ServerSettings.model_construct)
    dedup: DedupSettings = Field(default_factory=DedupSettings.model_construct)


class Agents(Mapping[str, Agent]):
    """This maps names to agents. It is immutable, so that a scenario can be hashed."""

    def __init__(self, agents: Mapping[str, Agent] | None = None) -> None:
        self._agents = dict(agents or {})

    def __getitem__(self, name: str) -> Agent:
        return self._agents[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._agents)

    def __len__(self) -> int:
        return len(self._agents)

    def __hash__(self) -> int:
        return hash(frozenset(self._agents.items()))

    def __repr__(self) -> str:
        return repr(self._agents)


def _parse_agents(tables: Any) -> Agents:
    if units.is_off(tables):
        return Agents()
    if not isinstance(tables, Mapping):
        raise ValueError(as_typed('must be a dict such as {"hotel": {}}', "must be tables: write [agents.NAME]"))
    kept = [(parse_agent_name(name), table) for name, table in tables.items() if not units.is_off(table)]
    if len(kept) >= MOST_AGENTS:
        extra = units.quoted(kept[MOST_AGENTS - 1][0])
        raise ValueError(f"{len(kept) + 1:,} agents are past the limit of {MOST_AGENTS}, from {extra} on")
    for name, table in tables.items():
        if units.is_off(table) and (hint := units.suggestion(str(name), dict(kept))):
            raise ValueError(f"{units.quoted(name)} is set to off, but there is no such agent to remove{hint}")
    indexes: dict[str, int] = {}
    for index, (name, _) in enumerate(kept):
        if not name or indexes.setdefault(units.bare(name), index) != index:
            raise ValueError(f"{units.quoted(name)} is empty, or too similar to another agent's name")
    return Agents({name: part_of(Agent, table, f".{name}") for name, table in kept})


AGENTS = Kind(
    "agents", _parse_agents, lambda agents: {name: written(each) for name, each in agents.items()}, inner=Agent
)


def prefix_of(hop: str) -> str:
    """Return the prefix of the full names of a hop's settings."""
    return f"agents.{hop}." if hop else ""


def no_agent(name: str, known: Iterable[str], otherwise: str = "") -> str:
    return f"there is no agent {units.quoted(name)}{units.suggestion(name, filter(None, known)) or otherwise}"


@lru_cache(maxsize=64)
def callers(callees_of_each: tuple[tuple[str, tuple[str, ...]], ...]) -> dict[str, str]:
    """Return each agent's caller, with callers first. Calls that do not form a tree are refused."""
    calls = dict(callees_of_each)
    if len(calls) > 1:
        try:
            TopologicalSorter(calls).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            problem = f"the calls form a cycle: {' calls '.join(map(units.quoted, cycle))}"
            raise ScenarioError(problem, f"{prefix_of(cycle[-2])}server.calls") from None
    caller_of: dict[str, str] = {}
    for hop, callees in calls.items():
        for callee in callees:
            setting = f"{prefix_of(hop)}server.calls"
            if callee not in calls:
                add = as_typed(f'; add agents={{"{callee}": {{}}}}', f"; add [agents.{callee}]")
                raise ScenarioError(no_agent(callee, calls, add), setting)
            if caller_of.setdefault(callee, hop) != hop:
                both = " and by ".join(units.quoted(by) if by else "the first agent" for by in (caller_of[callee], hop))
                raise ScenarioError(f"{units.quoted(callee)} is called by {both}; an agent has one caller", setting)
    for name in filter(None, calls):
        if name not in caller_of:
            hint = units.suggestion(name, caller_of) or "; name it in one server.calls"
            raise ScenarioError(f"nobody calls this agent{hint}", f"agents.{name}")
    return {name: caller_of[name] for name in _below(FIRST_HOP, calls)}


def _below(hop: str, calls: Mapping[str, tuple[str, ...]]) -> Iterator[str]:
    for callee in calls[hop]:
        yield callee
        yield from _below(callee, calls)
