"""The search itself: every script of no fault, then of one, then of two, until each property is settled."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from simlib.analysis.parallel import map_lazily, progress_bar
from simlib.analysis.search.moves import KINDS, Moves, Node, Rules
from simlib.analysis.search.situations import Situation, situations_of
from simlib.analysis.search.watch import Script, Watched
from simlib.scenario.schema import Scenario
from simlib.scenario.sections import Fault

Cell = tuple[str, str]  # a step, and a kind of fault


@dataclass(frozen=True)
class Finding:
    """What became of one property. `holds` is None if the budget ran out first."""

    holds: bool | None
    faults: tuple[Fault, ...] = ()
    scenario: Scenario | None = None  # replays the break
    intent: int | None = None  # the one that shows it
    situation: str = ""


@dataclass(frozen=True)
class Search:
    scenario: Scenario
    rules: Rules
    runs: int
    searched: int  # every script of up to this many faults was tried
    findings: dict[str, Finding]
    alone: dict[Cell, dict[str, Fault]]  # for each single fault tried: what it breaks that would hold without it


class _Break(NamedTuple):
    """They sort with the plainest first."""

    faults: int
    situation: int
    kinds: list[int]
    lag: float
    script: Script


@dataclass
class _Haul:
    runs: int = 0
    breaks: dict[str, _Break] = field(default_factory=dict)
    nodes: list[tuple[int, Node]] = field(default_factory=list)  # with their situations, for the next round
    singles: list[tuple[int, Script, dict[str, int]]] = field(default_factory=list)

    def keep(self, name: str, found: _Break) -> None:
        self.breaks[name] = min(found, self.breaks.get(name, found))

    def add(self, other: "_Haul") -> None:
        self.runs += other.runs
        self.nodes += other.nodes
        self.singles += other.singles
        for name, found in other.breaks.items():
            self.keep(name, found)


def search(scenario: Scenario, rules: Rules, required: tuple[str, ...], budget: int, progress: bool) -> Search:
    situations = situations_of(scenario)
    scenarios = [situation.scenario for situation in situations]
    haul = _Haul(runs=len(scenarios), nodes=[(place, Node()) for place in range(len(scenarios))])
    unprovoked = [Watched(each, ()).broken() for each in scenarios]
    for place, broken in enumerate(unprovoked):
        for name in broken:
            haul.keep(name, _Break(0, place, [], 0.0, ()))

    searched = 0
    # Single faults are always tried, for the grid.
    while searched < rules.faults and not (searched and haul.breaks.keys() >= set(required)):
        if not _one_more_fault(haul, scenarios, rules, budget, searched + 1, progress):
            break
        searched += 1

    unbroken = Finding(holds=True if searched == rules.faults else None)
    findings = {
        name: _finding(name, haul.breaks[name], situations) if name in haul.breaks else unbroken for name in required
    }
    alone: dict[Cell, dict[str, Fault]] = {}
    for place, (strike,), broken in sorted(haul.singles, key=lambda single: single[:2]):
        cell = alone.setdefault((strike.at, strike.do), {})
        cell |= {name: strike.as_fault() for name in broken if name not in unprovoked[place] and name not in cell}
    return Search(scenario, rules, haul.runs, searched, findings, alone if searched else {})


def _one_more_fault(
    haul: _Haul, scenarios: list[Scenario], rules: Rules, budget: int, faults: int, progress: bool
) -> bool:
    """Add a fault to every node in every way. False if the budget ran out."""
    # Early faults have the most after them. Dealing them out keeps the bar, and the guess at what is left, honest.
    jobs = [job for start in range(16) for job in haul.nodes[start::16]]
    haul.nodes = []
    expand = partial(_expand, scenarios, rules, budget - haul.runs)
    label = f"{faults} fault{'s' * (faults > 1)}"
    with progress_bar(label, len(jobs), progress) as bar, closing(map_lazily(expand, jobs)) as hauls:
        for more in hauls:
            haul.add(more)
            bar.update()
            if haul.runs > budget:
                return False
    return True


def _expand(scenarios: list[Scenario], rules: Rules, budget: int, job: tuple[int, Node]) -> _Haul:
    place, parent = job
    haul = _Haul()
    for node, run in _children(scenarios[place], rules, parent):
        haul.runs += 1
        script, broken = node.script, run.broken()
        for name in broken:
            kinds, lag = [KINDS.index(strike.do) for strike in script], sum(strike.by for strike in script)
            haul.keep(name, _Break(len(script), place, kinds, lag, script))
        if len(script) == 1:
            haul.singles.append((place, script, broken))
        if len(script) < rules.faults and not (node.is_twin and scenarios[place].server.replicas == 1):
            haul.nodes.append((place, node))
        if haul.runs > budget:
            break
    return haul


def _children(scenario: Scenario, rules: Rules, parent: Node) -> Iterator[tuple[Node, Watched]]:
    """Every run with one more fault than the parent's, at every lag."""
    waiting = list(Moves(Watched(scenario, parent.script), parent, rules).strikes())
    seen = set()
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            run = Watched(scenario, node.script)
            yield node, run
            waiting += Moves(run, node, rules).releases()


def _finding(name: str, found: _Break, situations: list[Situation]) -> Finding:
    situation = situations[found.situation]
    script = _pared(situation.scenario, found.script, name)
    faults = tuple(strike.as_fault() for strike in script)
    intent = Watched(situation.scenario, script).broken()[name]
    return Finding(False, faults, situation.scenario.vary(faults=faults), intent, situation.label)


def _pared(scenario: Scenario, script: Script, name: str) -> Script:
    """The script without any fault that it can spare: one may have served only to put a lag on another's list."""
    for index in range(len(script)):
        shorter = script[:index] + script[index + 1 :]
        if name in Watched(scenario, shorter).broken():
            return _pared(scenario, shorter, name)
    return script
