"""Exercises whose answer is a few faults that break a given design."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from simlib.api.simulate import Result
from simlib.errors import LabError
from simlib.model.run import run
from simlib.scenario.keys import differences
from simlib.scenario.schema import Scenario
from simlib.scenario.sections import MESSAGE_FAULTS
from simlib.views.svg import tag
from simlib.views.theme import OUTCOMES
from simlib.workshop.cards import counted, fold, prose, table
from simlib.workshop.judging import Exercise, Mark, literal

_PARTS = {
    "do": "`drop`, `delay` or `duplicate` a message; `crash` or `hang` the server",
    "at": "a message: `send`, `read`, `subscribe`, `cancel` or `push`, each with `.request` or `.reply`, or "
    "`stream.event`; a server step: `accepted`, `before_effect` or `after_effect`",
    "nth": "which time that step is passed; 1 if left out",
    "by": 'how much later a delayed message or a second copy arrives, as `"3s"`',
}


@dataclass(frozen=True, kw_only=True)
class Break(Exercise):
    target: Scenario
    goal: str
    solution: tuple[Mapping[str, Any], ...]
    count: str = "duplicated"  # an outcome or another count of the run, which must reach `least`
    least: int = 1
    kinds: tuple[str, ...] = MESSAGE_FAULTS

    def mark(self, answer: Any) -> list[Mark]:
        scenario = self._attacked(answer)
        result = Result(run(scenario))
        problem = ""
        if result.warnings:
            problem = f"{result.warnings[0]}."
        elif (result.counts | result.outcomes)[self.count] < self.least:
            outcome = next(OUTCOMES[name].label for name, seen in result.outcomes.items() if seen)
            problem = (
                f"not in this run, which ended as “{outcome}”, with {counted(result.counts['effects'], 'effect')}."
            )
        return [Mark(f"Goal: {self.goal}", problem, scenario)]

    def solved(self) -> tuple[str, str]:
        return "faults", "faults = [\n" + "".join(f"    {literal(fault)},\n" for fault in self.solution) + "]"

    def is_untouched(self, answer: Any) -> bool:
        return not self._attacked(answer).faults

    def reference(self) -> Markup:
        return fold(
            "How to write a fault",
            tag("pre", '{"do": "delay", "at": "send.reply", "nth": 2, "by": "3s"}', class_="a2a-code"),
            table(["key", "values"], [[tag("code", name), prose(values)] for name, values in _PARTS.items()]),
        )

    def _attacked(self, answer: Any) -> Scenario:
        if isinstance(answer, Mapping):
            answer = [answer]
        if not isinstance(answer, Scenario | list | tuple):
            raise LabError('The answer must be a list of faults, such as `[{"do": "drop", "at": "send.request"}]`.')
        scenario = answer if isinstance(answer, Scenario) else self.target.vary(faults=answer)
        if changed := sorted(differences(self.target, scenario).keys() - {"faults"}):
            raise LabError(f"`{changed[0]}` has to stay as it is: break this design with faults alone.")
        if len(scenario.faults) > len(self.solution):
            allowed = counted(len(self.solution), "fault")
            raise LabError(f"You may use {allowed}, and this has {len(scenario.faults)}.")
        for fault in scenario.faults:
            if fault.do not in self.kinds:
                raise LabError(f"`{fault.do}` is not allowed here, only {' or '.join(self.kinds)}.")
            if fault.by > 3600:
                raise LabError("A message may be held up for at most an hour here.")
        return scenario
