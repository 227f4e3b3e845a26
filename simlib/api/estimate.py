"""`estimate`, for outcomes that are too rare to be seen."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from simlib.analysis.counts import parse_outcome
from simlib.analysis.estimate import estimate_outcome
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views.rate import rate_text


@dataclass(frozen=True, repr=False)
class Rate:
    """The share of intents that end in an outcome, with its 95% interval; all three are None if it is unknown."""

    outcome: str
    rate: float | None
    low: float | None
    high: float | None
    runs: int
    weighted: bool
    note: str
    _per_day: int | None = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `a2a-lab estimate --json` prints."""
        return {name: value for name, value in asdict(self).items() if not name.startswith("_")}

    def __repr__(self) -> str:
        return rate_text(self.outcome, self.rate, self.low, self.high, self.runs, self.note, self._per_day)


def estimate(scenario: Scenario | str | Path, outcome: str = "duplicated") -> Rate:
    """How often an outcome happens, even at one in a billion."""
    scenario, outcome = as_scenario(scenario), parse_outcome(outcome)
    found, holds = estimate_outcome(scenario, outcome)
    rate, low, high = (found.rate, found.low, found.high) if holds else (None, None, None)
    return Rate(outcome, rate, low, high, found.runs, found.weighted, found.note, scenario.workload.per_day)
