"""Choose known fixes for a design, by a greedy add and prune.

A fix is a candidate if it removes a cause in one of the design's examples, which are its counterexamples and some of
its typical bad intents. Candidates are ranked by how much of the examples they cure. The best get a trial, which is a
small sample and a quick search, and they stay if that lowers the shortfall. When no candidate does, each fix that the
others have made needless is taken out again.
"""

import math
from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from typing import Any, TypeAlias, TypeVar

from simlib.analysis.progress import Progress
from simlib.analysis.review.deadlines import early_give_up
from simlib.analysis.review.evaluation import Evaluation
from simlib.analysis.review.fix_values import nested_deadline, window_is_short
from simlib.analysis.review.fixes import BUILDERS, FIXES, THIRD_PARTY, Fixed, Placed
from simlib.analysis.review.requirements import Requirements
from simlib.analysis.review.trial import Example, QuickSearch, counterexamples, over_limit, trouble, typical_examples
from simlib.analysis.sampling.intervals import estimate_of
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.sampling.sampler import TRIAL, sampling, trial_of
from simlib.analysis.search.bounds import KINDS, kinds_for, usual_properties
from simlib.analysis.search.verdict import DesignVerdict
from simlib.scenario.idle import idle_settings
from simlib.scenario.measures import find_measure
from simlib.scenario.schema import Scenario

_Answer = TypeVar("_Answer")
Steps: TypeAlias = Generator[Progress[Any], None, _Answer]
FixSet: TypeAlias = frozenset[Placed]

LEAST_GAIN = 0.15  # A shortfall is a sum of logarithms, so this is about 15% fewer bad outcomes.
_MOST_REJECTED = 4
_LEAST_PROMISE = 0.08
_SMALL_PART, _FEW_EXAMPLES = 0.25, 3
_NEGLIGIBLE = 1e-4  # of all intents
_MARGIN = 0.7  # A count that is only just within its limit would leave the gate undecided.


@dataclass(eq=False)
class Trial:
    plan: FixSet
    fixed: Fixed  # It also has the fixes that follow from the plan.
    sample: Sample
    search: QuickSearch
    examples: list[Example] | None = None

    @property
    def design(self) -> Scenario:
        return self.fixed.design


class Chooser:
    def __init__(self, before: Evaluation, keep: Collection[str]) -> None:
        self._before, self._required, self._keep = before, before.requirements, keep
        self._trouble, self._original = trouble(before.scenario), Fixed(before.scenario)
        self._trials: dict[Scenario, Trial] = {}
        self._counterexamples: list[Example] = []
        self._cured = cache(Example.cured)
        self._value = cache(lambda sample, name: estimate_of(sample, name).value)

    def start(self) -> Steps[Trial]:
        self.baseline = yield from self._trial(frozenset(), self._original)
        self.learn(self.baseline, self._before.sample, self._before.verdict)
        # Stated requirements say what is good enough. Without them, a safeguard that is seen to fail gets repaired.
        examples = [each for each, _ in self._examples(self.baseline) if self._required.are_defaults]
        repairs = (Placed(fix, hop) for fix in FIXES.values() if fix.is_repair for hop in self._before.scenario.hops)
        self.repairs = frozenset(each for each in repairs if any(example.is_removed_by([each]) for example in examples))
        at_best = self._fixed(frozenset(), BUILDERS).design
        self._unavoidable = _warnings(at_best) & _warnings(self._original.design)
        return self.baseline

    def requirements_for(self, design: Scenario) -> Requirements:
        """A fix can bring in a kind of fault, which the design's own gate would then try. It never takes one away."""
        bounds = self._required.bounds
        kinds = {*bounds.kinds, *(design.require.kinds or kinds_for(design))}
        return replace(self._required, bounds=replace(bounds, kinds=tuple(kind for kind in KINDS if kind in kinds)))

    def learn(self, trial: Trial, sample: Sample | None, verdict: DesignVerdict | None = None) -> None:
        """Take in what a larger sample or the gate's search saw, which is more than a trial can."""
        trial.sample, trial.examples = sample or trial.sample, None
        if verdict:
            self._counterexamples += counterexamples(verdict, self._required.holds)

    def choose(self, start: FixSet, builders: Collection[str], settled: FixSet = frozenset()) -> Steps[Trial]:
        """Return the best design that these builders can make. The fixes in `settled` are not pruned."""
        # A retry that was chosen without a third party gets its downstream key now, if there is one to build it.
        companions = (other for each in start for other in each.companions(self._original.design))
        start |= {other for other in companions if other.fix.builder == THIRD_PARTY}
        best = yield from self._try(frozenset(each for each in start if each.fix.builder in builders), builders)
        if not best or self.shortfall(best) > self.shortfall(self.baseline):
            best = (yield from self._try(frozenset(), builders)) or self.baseline
        rejected: set[FixSet] = set()
        while self.shortfall(best) >= LEAST_GAIN and (better := (yield from self._add(best, builders, rejected))):
            best = better
        settled |= {each for each in best.plan if each.fix.is_repair and self._required.are_defaults}
        for placed in reversed([step.placed for step in best.fixed.steps if step.placed in best.plan - settled]):
            best = (yield from self._without(placed, best, builders)) or best
        return best

    def shortfall(self, trial: Trial) -> float:
        """Say how far a design is from what is wanted. It is 0 if there is nothing left to gain."""
        missed, left = self.missed(trial), trial.sample.mean(self._trouble)
        # Stated requirements say what is good enough. Once they are met, it only matters that nothing got worse.
        enough = 0 if missed or self._required.are_defaults else self.baseline.sample.mean(self._trouble)
        excess = math.log((left + _NEGLIGIBLE) / (enough + _NEGLIGIBLE))
        return missed + max(excess, 0) + 0.5 * len(self.broken_sooner(trial))

    def missed(self, trial: Trial) -> float:
        """Add up by how much the requirements are missed. Stated ones weigh more, and to lose one weighs most."""
        required, total = self._required, 0.0
        for name in required.holds:
            missing = required.bounds.faults + 1 - (now := self._fewest(trial, name))
            lost = now < self._fewest(self.baseline, name)
            total += (3 if required.are_defaults else 10) * (missing + 10 * lost)
        for name, limit in required.limits.items():
            value, is_cost = self._value(trial.sample, name), find_measure(name).is_cost
            excess = math.log(max(value, 1e-9) / max(limit * (1 if is_cost else _MARGIN), 1e-7))
            total += (1 + excess * (5 if is_cost else 1)) * (1 if required.are_defaults else 3) if excess > 0 else 0
        return total

    def broken(self, trial: Trial) -> list[str]:
        return [name for name in self._required.holds if self._fewest(trial, name) <= self._required.bounds.faults]

    def count_missed(self, trial: Trial) -> int:
        over = [name for name, most in self._required.limits.items() if self._value(trial.sample, name) > most]
        return len(self.broken(trial)) + len(over)

    def broken_sooner(self, trial: Trial) -> dict[str, int]:
        """Find the properties that are not required, and that one fault or none now violates where it took more."""
        return {
            name: faults
            for name, faults in trial.search.fewest.items()
            if name in usual_properties(trial.design) and name not in self._required.holds
            if faults < min(self.baseline.search.fewest.get(name, 2), 2)
        }

    def _fewest(self, trial: Trial, name: str) -> int:
        fewest = trial.search.fewest.get(name, self._required.bounds.faults + 1)
        for each in self._counterexamples:
            if each.measure.property == name and (each.faults or 0) < fewest and self._stands(each, trial):
                fewest = each.faults or 0
        return fewest

    def _stands(self, example: Example, trial: Trial) -> bool:
        return self._cured(example, trial.design) < 1

    def _add(self, now: Trial, builders: Collection[str], rejected: set[FixSet]) -> Steps[Trial | None]:
        examples, design = dict(self._examples(now)), now.design
        cures: dict[FixSet, dict[Example, float]] = {}
        for group in self._candidates(now, examples, builders):
            fixed = Fixed(design).with_fixes(group - now.plan, self._keep)
            if (added := frozenset(step.placed for step in fixed.steps)) and added not in (*rejected, *cures):
                cures[added] = {}
                for each in (each for each in examples if each.is_removed_by(added)):
                    yield Progress(0)
                    cures[added][each] = examples[each] * (self._cured(each, fixed.design) - self._cured(each, design))
        promise = {added: sum(cured.values()) * 0.9 ** len(added) for added, cured in cures.items()}
        promising = (added for added in promise if promise[added] > _LEAST_PROMISE)
        ranked = sorted(promising, key=lambda added: -promise[added] / len(added))
        fallbacks = [added for added in ranked if any(each.fix.is_fallback for each in added)]
        ranked = [added for added in ranked if added not in fallbacks]
        # Candidates that cure different examples are first tried together, which saves most of the trials.
        apart: list[FixSet] = []
        for added in ranked:
            if not any(
                cures[other].get(each, 0) > 0 for other in apart for each in cures[added] if cures[added][each] > 0
            ):
                apart.append(added)
        singly = [[added] for added in ranked[:_MOST_REJECTED] + fallbacks[:2]]
        for parts in [apart, *singly] if len(apart) > 1 else singly:
            rejected.add(added := frozenset(chain(*parts)))
            # A property may have several holes, so closing one need not show as a gain yet.
            closes_one = any(
                each.faults is not None and share > 0 for part in parts for each, share in cures[part].items()
            )
            trial = yield from self._try(now.plan | added, builders)
            gain = self.shortfall(now) - self.shortfall(trial) if trial and trial is not now else -math.inf
            if gain >= (-LEAST_GAIN if closes_one else LEAST_GAIN):
                return trial
        return None

    def _candidates(self, now: Trial, examples: Collection[Example], builders: Collection[str]) -> Iterator[FixSet]:
        """Give each fix that removes a cause, on one hop and on all: alone, with its companions, and with theirs."""
        design = now.design
        for fix in (fix for fix in FIXES.values() if fix.builder in builders):
            places = [Placed(fix, hop) for hop in design.hops]
            places = [placed for placed in places if any(each.is_removed_by([placed]) for each in examples)]
            for group in dict.fromkeys([*(frozenset([placed]) for placed in places), frozenset(places)]):
                for _ in range(3):
                    yield group
                    more = {
                        other for each in group for other in each.companions(design) if other.fix.builder in builders
                    }
                    if more <= group:
                        break
                    group |= more

    def _examples(self, trial: Trial) -> Iterator[tuple[Example, float]]:
        """Give the examples of what is still wrong, each with roughly what it would gain to cure it."""
        if trial.examples is None:
            # What a fix breaks with no fault at all has a rate, which a trial's sample is often too small to see.
            broken = [name for name, faults in self.broken_sooner(trial).items() if not faults]
            new = (replace(each, weight=0.5) for each in counterexamples(trial.search.verdict(broken), broken))
            trial.examples = [*self._typical_examples(trial.sample), *new]
        left = trial.sample.mean(self._trouble)
        for each in trial.examples:
            yield each, each.weight * (left / (left + _NEGLIGIBLE) if each.measure is self._trouble else 1)
        for name in self._required.holds:
            own = (each for each in reversed(self._counterexamples) if each.measure.property == name)
            standing = (each for each in sorted(own, key=lambda each: each.faults or 0) if self._stands(each, trial))
            yield from ((each, 0.5) for each in islice(standing, 2))

    def _typical_examples(self, sample: Sample) -> Iterator[Example]:
        in_all = sample.mean(self._trouble)
        for name, limit in self._required.limits.items():
            if (value := self._value(sample, name)) > _MARGIN * limit:
                if not self._required.are_defaults:
                    yield from typical_examples(sample, over_limit(name, limit))
                elif value < _SMALL_PART * in_all:  # The examples of all trouble may have none of these.
                    yield from typical_examples(sample, over_limit(name, limit), _FEW_EXAMPLES)
        if in_all > _NEGLIGIBLE:
            yield from typical_examples(sample, self._trouble)

    def _without(self, placed: Placed, now: Trial, builders: Collection[str]) -> Steps[Trial | None]:
        """Take a fix out if that loses little. No trial is needed where the examples already show that it would."""
        smaller = replace(now, fixed=self._fixed(now.plan - {placed}, builders))
        yield Progress(0)
        if any(self._fewest(smaller, name) < self._fewest(now, name) for name in self._required.holds):
            return None
        for trial in list(self._trials.values()) if self._required.are_defaults else ():
            for each in (each for each in trial.examples or () if each.is_removed_by([placed])):
                yield Progress(0)
                lost = self._cured(each, now.design) - self._cured(each, smaller.design)
                left = now.sample.mean(self._trouble) + _NEGLIGIBLE
                share = trial.sample.mean(self._trouble) / left if each.faults is None else 1
                if lost * each.weight * share > LEAST_GAIN:
                    return None
        found = yield from self._try(now.plan - {placed}, builders)
        return found if found and self.shortfall(found) - self.shortfall(now) < LEAST_GAIN else None

    def _try(self, plan: FixSet, builders: Collection[str]) -> Steps[Trial | None]:
        fixed = self._fixed(plan, builders)
        if _warnings(fixed.design) - self._unavoidable:
            return None
        return (yield from self._trial(plan, fixed))

    def _trial(self, plan: FixSet, fixed: Fixed) -> Steps[Trial]:
        if (design := fixed.design) not in self._trials:
            search, holds = QuickSearch(design, self.requirements_for(design)), self._required.holds
            yield from search.steps()
            self._counterexamples += counterexamples(search.verdict(holds), holds)
            known = self._before.sample if not fixed.steps else None
            sample = known or (yield from sampling([trial_of(design)], TRIAL))[0]
            self._trials[design] = Trial(plan, fixed, sample, search)
        self._trials[design].plan = plan
        return self._trials[design]

    def _fixed(self, plan: FixSet, builders: Collection[str]) -> Fixed:
        """Apply a plan, and what follows from it: deadlines that nest, and windows that cover the retries."""
        fixed = self._original.with_fixes(plan, self._keep)

        def plus(name: str, hop: str) -> Fixed:
            return (
                fixed.with_fixes([Placed(FIXES[name], hop)], self._keep) if FIXES[name].builder in builders else fixed
            )

        for hop in reversed(fixed.design.hops):
            while early_give_up(fixed.design, hop):
                longer = plus("nest" if nested_deadline(fixed.design, hop) else "poll", hop)
                if longer.design == fixed.design:
                    break
                fixed = longer
        for hop in fixed.design.hops:
            if window_is_short(fixed.design, hop):
                fixed = plus("window", hop)
        return fixed


def _warnings(design: Scenario) -> set[tuple[str, str]]:
    """Name what the product would warn about, without the figures that a fix may move."""
    return {
        *(("idle", sentence) for sentence in idle_settings(design)),
        *(("wait", hop) for hop in design.hops if early_give_up(design, hop)),
        *(("window", hop) for hop in design.hops if window_is_short(design, hop)),
    }
