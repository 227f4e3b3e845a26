"""The runs behind the lab's pictures: a quick draft while a slider moves, and the whole of it after."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from simlib.analysis.samples import first_intents, rivals, row_name
from simlib.api.simulate import Result
from simlib.model.run import run
from simlib.scenario.schema import Scenario

MOST_INTENTS = 10_000
# Draft sizes, each with the seconds that it may take. The smallest is so rough that it is kept for slow scenarios.
_DRAFTS = {200: 0.04, 100: 0.15, 50: math.inf}
_KEPT = 20


@dataclass(frozen=True)
class Frame:
    """What is on screen: `asked` as far as it was run (`sample`), under each strategy."""

    asked: Scenario
    sample: Scenario
    results: dict[str, Result]

    @property
    def chosen(self) -> str:
        return row_name(self.asked)

    @property
    def result(self) -> Result:
        return self.results[self.chosen]

    @property
    def is_draft(self) -> bool:
        return self.sample.workload.intents < min(self.asked.workload.intents, MOST_INTENTS)


class Runs:
    def __init__(self) -> None:
        self._kept: dict[Scenario, Result] = {}
        self._draft_size = max(_DRAFTS)

    def quickly(self, scenario: Scenario) -> Frame:
        """A draft, unless the whole of it is at hand."""
        at_hand = all(variant in self._kept for variant in rivals(first_intents(scenario, MOST_INTENTS)).values())
        return self._frame(scenario, MOST_INTENTS if at_hand else self._draft_size)

    def wholly(self, scenario: Scenario) -> Frame:
        for _ in self.prepare(scenario):
            pass
        return self._frame(scenario, MOST_INTENTS)

    def prepare(self, scenario: Scenario) -> Iterator[None]:
        """Do the runs that `wholly` needs, pausing after each."""
        variants = rivals(first_intents(scenario, MOST_INTENTS)).values()
        for variant in variants:
            if variant not in self._kept:
                started = time.process_time()
                self._result(variant)
                # Set here, between drags: a size that changed during one would make the counts jump.
                each = len(variants) * (time.process_time() - started) / variant.workload.intents
                self._draft_size = next(size for size, seconds in _DRAFTS.items() if size * each <= seconds)
                yield

    def _frame(self, scenario: Scenario, most: int) -> Frame:
        sample = first_intents(scenario, most)
        return Frame(scenario, sample, {name: self._result(variant) for name, variant in rivals(sample).items()})

    def _result(self, scenario: Scenario) -> Result:
        result = self._kept.pop(scenario) if scenario in self._kept else Result(run(scenario))
        self._kept[scenario] = result  # last in the order, so last to go
        if len(self._kept) > _KEPT:
            del self._kept[next(iter(self._kept))]
        return result
