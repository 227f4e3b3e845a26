"""`estimate` gives the rate of an outcome that is too rare to be seen in a plain run."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from simlib.analysis.records import OUTCOMES
from simlib.analysis.review.deadlines import early_give_ups
from simlib.analysis.sampling.rate import OutcomeRate, estimating
from simlib.errors import parsed
from simlib.scenario.measures import chain_outcomes
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.units import parse_choice
from simlib.views.documents.document import Block
from simlib.views.documents.rate import rate_blocks
from simlib.views.documents.shown import Shown, result_of


@dataclass(frozen=True, repr=False)
class Rate(Shown, OutcomeRate):
    """`rate` is the share of intents that end in `outcome`, and its 95% interval runs from `low` to `high`.

    All three are None if the rate is unknown. `runs` is the size of the sample, `weighted` says whether importance
    sampling was used, and `note` says how the figure was found, or why there is none.
    """

    _scenario: Scenario = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return what `a2a-lab estimate --json` prints."""
        return {each.name: getattr(self, each.name) for each in fields(OutcomeRate)} | {"warnings": self.warnings}

    def _blocks(self) -> list[Block]:
        return rate_blocks(self, self._scenario.workload.per_day)

    def _designs(self) -> dict[str, list[Scenario]]:
        return {"": [self._scenario]}

    def _caveats(self) -> tuple[str, ...]:
        return early_give_ups(self._scenario)


def estimate(scenario: Scenario | str | Path, outcome: str = "duplicated", *, progress: bool = True) -> Rate:
    """Estimate how often an outcome happens, even at one in a billion."""
    scenario = as_scenario(scenario)
    outcome = parsed("outcome", parse_choice, outcome, (*OUTCOMES, *chain_outcomes(scenario)))
    return result_of(estimating(scenario, outcome), lambda found: Rate(**asdict(found), _scenario=scenario), progress)
