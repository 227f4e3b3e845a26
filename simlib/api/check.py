"""`check`, and its verdict."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from simlib.analysis.search.moves import KINDS, Rules
from simlib.analysis.search.walk import Finding, Search, search
from simlib.analysis.search.watch import PROPERTIES
from simlib.api.arguments import read, some_of
from simlib.scenario import units
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views import verdict

MOST_FAULTS = 10
BUDGET = 200_000


def check(
    scenario: Scenario | str | Path,
    faults: int = 2,
    *,
    kinds: str | Iterable[str] = KINDS,
    max_delay: str | float = "2min",
    require: str | Iterable[str] = tuple(PROPERTIES),
    budget: int = BUDGET,
    progress: bool = True,
) -> "Check":
    """Turn random faults off, and try every combination of up to `faults` faults at every step that a run reaches.

    `kinds` are the faults to try and `require` the properties to judge, each a list or text with commas. No delay or
    copy lags by more than `max_delay`. After about `budget` runs the search stops, and what is left is unknown.
    """
    rules = Rules(
        faults=read("faults", units.parse_count, faults, 0, MOST_FAULTS),
        kinds=read("kinds", some_of, kinds, KINDS),
        max_delay=read("max_delay", units.parse_duration, max_delay),
    )
    required = read("require", some_of, require, tuple(PROPERTIES))
    most_runs = read("budget", units.parse_count, budget, 1, 10**8)
    return Check(search(as_scenario(scenario), rules, required, most_runs, progress))


class Check:
    """For each property: the fewest faults that break it, or that it held. It shows itself with a grid of faults."""

    def __init__(self, found: Search) -> None:
        self._search = found
        self.scenario = found.scenario
        self.runs = found.runs
        self.properties: dict[str, Finding] = found.findings
        self.notes = verdict.notes(found)

    @property
    def holds(self) -> bool | None:
        """False if any property is broken; otherwise None if any is unknown."""
        answers = {finding.holds for finding in self.properties.values()}
        return False if False in answers else None if None in answers else True

    def to_dict(self) -> dict[str, Any]:
        """What `a2a-lab check --json` prints."""
        rules = self._search.rules
        return {
            "name": self.scenario.name,
            "strategy": str(self.scenario.strategy),
            "max_faults": rules.faults,
            "kinds": list(rules.kinds),
            "max_delay": rules.max_delay,
            "runs": self.runs,
            "holds": self.holds,
            "properties": {
                name: {
                    "holds": finding.holds,
                    "verdict": verdict.verdict(self._search, name),
                    "faults": [verdict.fault_table(fault) for fault in finding.faults],
                    "scenario": _as_toml(finding.scenario),
                    "intent": finding.intent,
                    "situation": finding.situation,
                }
                for name, finding in self.properties.items()
            },
            "notes": self.notes,
        }

    def __bool__(self) -> bool:
        """So that `assert check(design)` guards a design."""
        return self.holds is True

    def __repr__(self) -> str:
        return verdict.verdict_text(self._search)

    def _repr_html_(self) -> str:
        return verdict.verdict_html(self._search)


def _as_toml(scenario: Scenario | None) -> str | None:
    """No file can hold a user's own strategy."""
    return scenario.to_toml() if scenario and isinstance(scenario.strategy, str) else None
