"""The result of advice is a design's judgement, and its alternatives with their steps and trade-offs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from simlib.analysis.review.evaluation import Evaluation, RequirementResult
from simlib.analysis.review.fixes import BUILDERS, FIXES, THIRD_PARTY, FixStep
from simlib.analysis.review.requirements import Requirements
from simlib.analysis.review.tradeoffs import Regression, new_bad_outcomes, regressions
from simlib.analysis.review.window import Window, smallest_window
from simlib.analysis.sampling.comparison import Compared, tabulate
from simlib.analysis.sampling.sample import Sample
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import differences, find_setting
from simlib.words import listed

_KEY = FIXES["downstream-key"]


@dataclass(frozen=True)
class Alternative:
    steps: tuple[FixStep, ...]  # in the order in which to ship them
    evaluation: Evaluation
    baseline: Sample
    broken_sooner: dict[str, int]  # properties that are not required, and the faults that now violate them

    @property
    def design(self) -> Scenario:
        return self.evaluation.scenario

    @property
    def sample(self) -> Sample:
        """Return the evaluation's sample, which may have grown to decide a limit."""
        assert self.evaluation.sample
        return self.evaluation.sample

    @property
    def builders(self) -> list[str]:
        return [each for each in BUILDERS if any(step.fix.builder == each for step in self.steps)]

    @property
    def name(self) -> str:
        """Say who has to act, as in "the caller alone"."""
        who = [f"a {each}" if each == THIRD_PARTY else f"the {each}" for each in self.builders]
        return listed(who) if len(who) > 1 else f"{who[0]} alone"

    @property
    def settings(self) -> dict[str, Any]:
        """Return the changes as a file has them, for `Scenario.vary`."""
        changes = differences(self.baseline.scenario, self.design)
        return {name: find_setting(name).kind.write(value) for name, value in changes.items()}

    @property
    def unmet(self) -> tuple[RequirementResult, ...]:
        return tuple(result for result in self.evaluation.results if not result.met)

    @cached_property
    def regressions(self) -> list[Regression]:
        found = regressions(self.baseline, self.sample)
        return [*found, *new_bad_outcomes(self.baseline, self.sample, found)]

    def prerequisites(self, step: FixStep) -> list[int]:
        """Return the numbers of the earlier steps that this one must not ship without."""
        needed = step.placed.companions(self.design) if step.fix.otherwise else []
        return [number for number, each in enumerate(self.steps[: self.steps.index(step)], 1) if each.placed in needed]

    def downstream_keys(self, step: FixStep) -> list[bool]:
        """For each effect that a step can repeat, say whether it has a downstream key."""
        servers = (self.design.hops[hop].server for fix, hop in step.placed.companions(self.design) if fix is _KEY)
        return [server.effect_key for server in servers if not server.calls]


@dataclass(frozen=True)
class Advised:
    before: Evaluation
    sample: Sample  # of the design as it is
    kept: tuple[str, ...]
    alternatives: tuple[Alternative, ...] = ()  # with the best first
    is_final: bool = False

    @property
    def scenario(self) -> Scenario:
        return self.before.scenario

    @property
    def requirements(self) -> Requirements:
        return self.before.requirements

    @property
    def after(self) -> Evaluation:
        """Return the judgement of the recommended design, which may be the design as it is."""
        return self.alternatives[0].evaluation if self.alternatives else self.before

    @property
    def design(self) -> Scenario:
        return self.after.scenario

    @cached_property
    def compared(self) -> Compared:
        return tabulate({"as it is": self.sample} | {each.name: each.sample for each in self.alternatives})

    @cached_property
    def windows(self) -> dict[str, Window]:
        return {hop: smallest_window(self.design, hop) for hop in self.design.hops}
