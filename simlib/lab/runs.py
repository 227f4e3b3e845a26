"""The runs behind the lab's pictures: a quick draft while a slider moves, and the whole of it after."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from simlib.analysis.samples import first_intents, intents_within, rivals, row_name
from simlib.api.simulate import Result
from simlib.errors import LabError
from simlib.model.run import run
from simlib.scenario.schema import Scenario

MOST_INTENTS = 10_000
# Draft sizes, each with the seconds that it may take. The smallest is so rough that it is kept for slow scenarios.
_DRAFTS = {200: 0.04, 100: 0.15, 50: math.inf}
_KEPT = 20
# The kernel answers nothing during a run, so a scenario that polls without end gets fewer intents.
_MOST_STEPS, _MOST_DRAFT_STEPS, _FEWEST_INTENTS = 200_000, 10_000, 10


@dataclass(frozen=True)
class Frame:
    """What is on screen: `asked` as far as it was run (`sample`), under each strategy. It runs on first use."""

    asked: Scenario
    sample: Scenario
    run: Callable[[Scenario], Result]

    @property
    def chosen(self) -> str:
        return row_name(self.asked)

    @cached_property
    def result(self) -> Result:
        return self.run(rivals(self.sample)[self.chosen])

    @cached_property
    def results(self) -> dict[str, Result]:
        return {name: self.run(variant) for name, variant in rivals(self.sample).items()}

    @property
    def is_draft(self) -> bool:
        return self.sample.workload.intents < whole_size(self.asked)


def whole_size(scenario: Scenario) -> int:
    """How many of its intents the lab runs."""
    intents, affordable = scenario.workload.intents, intents_within(scenario, _MOST_STEPS)
    if affordable < min(intents, _FEWEST_INTENTS):
        raise LabError("too slow for the lab: each intent would take thousands of polls or events; use simulate()")
    return min(intents, affordable, MOST_INTENTS)


class Runs:
    def __init__(self) -> None:
        self._kept: dict[Scenario, Result] = {}
        self._draft_size = max(_DRAFTS)

    def quickly(self, scenario: Scenario) -> Frame:
        """A draft, unless the whole of it is at hand."""
        whole = whole_size(scenario)
        if all(variant in self._kept for variant in rivals(first_intents(scenario, whole)).values()):
            return self._frame(scenario, whole)
        return self._frame(scenario, min(whole, self._draft_size, intents_within(scenario, _MOST_DRAFT_STEPS) or 1))

    def wholly(self, scenario: Scenario) -> Frame:
        for _ in self.prepare(scenario):
            pass
        return self._frame(scenario, whole_size(scenario))

    def prepare(self, scenario: Scenario) -> Iterator[None]:
        """Do the runs that `wholly` needs, pausing after each."""
        variants = rivals(first_intents(scenario, whole_size(scenario))).values()
        for variant in variants:
            if variant not in self._kept:
                started = time.process_time()
                self._result(variant)
                # Set here, between drags: a size that changed during one would make the counts jump.
                each = len(variants) * (time.process_time() - started) / variant.workload.intents
                self._draft_size = next(size for size, seconds in _DRAFTS.items() if size * each <= seconds)
                yield

    def _frame(self, scenario: Scenario, most: int) -> Frame:
        return Frame(scenario, first_intents(scenario, most), self._result)

    def _result(self, scenario: Scenario) -> Result:
        result = self._kept.pop(scenario) if scenario in self._kept else Result(run(scenario))
        self._kept[scenario] = result  # last in the order, so last to go
        if len(self._kept) > _KEPT:
            del self._kept[next(iter(self._kept))]
        return result
