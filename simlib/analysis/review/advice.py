"""Find up to three alternative sets of known fixes for a design, and judge each as the gate would.

The fixes that need no third party are chosen first, and a third party's are only added on top of them. Then each side
is tried alone. All of that takes only small trials. The sets that are worth offering then get the gate's judgement, and
if that finds what the trials missed, the choice is made again.

A design that is broken with no fault at all is searched no further, unless the choice turns on what that leaves open.
"""

from collections.abc import Collection
from dataclasses import replace

from simlib.analysis.progress import Job, Progress, part
from simlib.analysis.review.advised import Advised, Alternative
from simlib.analysis.review.chooser import LEAST_GAIN, Chooser, FixSet, Steps, Trial
from simlib.analysis.review.evaluation import Evaluation, evaluate
from simlib.analysis.review.fixes import AGENT, BUILDERS, CALLER, PLATFORM, THIRD_PARTY, rank
from simlib.analysis.review.requirements import USUAL_SHARE, requirements_of
from simlib.analysis.review.window import smallest_window
from simlib.analysis.sampling.caveats import warnings_for, why_unknown
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.sampling.sampler import sampling
from simlib.scenario.schema import Scenario

MOST_ALTERNATIVES = 3
_TEAMS = ((CALLER, AGENT, PLATFORM), BUILDERS, (CALLER,), (AGENT, PLATFORM))
_LEAST_SHARE = 0.25  # One side alone is a real alternative if it gains this share of what the best one gains.
_MOST_SURPRISES = 6  # The choice is made again this often at most.
_SURPRISE = 1.0  # A shortfall that is this much larger than a trial showed calls for another choice.
_LITTLE_EFFORT = 0.25  # An alternative that misses a requirement anyway needs no precise figures.


def advising(
    scenario: Scenario,
    intents: int | None = None,
    *,
    sample: Sample | None = None,
    keep: Collection[str] = (),
    before: Evaluation | None = None,
) -> Job[Advised]:
    """A `sample` of the design that is at hand is reused, and so is its evaluation, `before`."""
    required = before.requirements if before else requirements_of(scenario)

    def unadvised(drawn: list[Sample]) -> Advised:
        return Advised(before or Evaluation(scenario, required, None, drawn[0]), drawn[0], tuple(keep))

    start = (before and before.sample) or sample or scenario
    [sample] = yield from part(sampling([start], intents), 0, 0.08, unadvised)
    advised = unadvised([sample])
    if not before:
        job = evaluate(scenario, required, sample=sample, stop_at_faults=0)
        before = yield from part(job, 0.08, 0.2, lambda found: replace(advised, before=found))
    advised = replace(advised, before=replace(before, scenario=scenario, sample=before.sample or sample))
    if not before.passed:
        advised = yield from part(_Adviser(advised, intents).alternatives(), 0.2, 0.99, lambda best: best)
    for hop in scenario.hops:
        yield Progress(0.99, "Finding the smallest window", lambda: advised)
        smallest_window(advised.design, hop)  # It is cached, so that showing the result takes no long step.
    return replace(advised, is_final=True)


class _Adviser:
    def __init__(self, advised: Advised, intents: int | None) -> None:
        self._advised, self._intents = advised, intents
        self._chooser = Chooser(advised.before, advised.kept)
        self._proposed: list[Trial] = []
        self._samples: dict[Scenario, Sample] = {}
        self._judged: dict[Scenario, Alternative] = {}
        self._whole: set[Scenario] = set()  # These got all that their gate would do.

    def alternatives(self) -> Job[Advised]:
        """The number of steps is unknown, so the bar only comes ever closer to its end."""
        for taken, step in enumerate(self._steps()):
            yield Progress(taken / (taken + 2000), step.doing or "Choosing fixes", self._so_far)
        return self._so_far()

    def _steps(self) -> Steps[None]:
        chooser, surprises = self._chooser, 0
        first = yield from self._propose((yield from chooser.start()))
        if self._advised.before.is_partial and not self._offered():
            yield from self._search_the_current_design()
            first = yield from self._propose(first)
        while due := self._due():
            expected, is_best = chooser.missed(due), due is self._offered()[0]
            found = yield from self._judge(due, is_best)
            if self._may_have_lost_a_property(found):
                yield from self._search_the_current_design()
            chooser.learn(due, found.sample, found.evaluation.verdict)
            if chooser.missed(due) >= expected + _SURPRISE and (surprises := surprises + 1) <= _MOST_SURPRISES:
                earlier = [each for each in self._proposed if each.design in self._judged]
                self._proposed.remove(due)  # It is not shown while there may be a better one.
                if is_best:
                    first = yield from self._propose(first)
                else:  # The better ones stand, so only its own builders choose again.
                    self._proposed.append((yield from chooser.choose(due.plan, _builders(due), settled=due.plan)))
                self._proposed += [each for each in earlier if each not in self._proposed]

    def _may_have_lost_a_property(self, found: Alternative) -> bool:
        before = self._advised.before
        violated = (result.name for result in found.unmet if result.verdict and result.met is False)
        return before.is_partial and any(before.of_property(name).met is None for name in violated)

    def _search_the_current_design(self) -> Steps[None]:
        before = self._advised.before
        before = yield from evaluate(before.scenario, before.requirements, sample=before.sample)
        self._advised = replace(self._advised, before=before)
        self._chooser.learn(self._chooser.baseline, before.sample, before.verdict)

    def _propose(self, first: Trial) -> Steps[Trial]:
        """Choose fixes for each team of builders, from the plan of `first`. Return the first team's trial."""
        first = yield from self._choose_first(first.plan | self._chooser.repairs)
        found = [first] if self._gain(first) >= LEAST_GAIN else []
        for team in _TEAMS[1:]:
            is_covered = THIRD_PARTY not in team and any(_builders(each) <= {*team} for each in found)
            if is_covered or len(found) == MOST_ALTERNATIVES:
                continue
            # A third party has to add a real gain, and one side alone has to come near enough to the best.
            least = self._gain(first) * (1 if THIRD_PARTY in team else _LEAST_SHARE)
            trial = yield from self._chooser.choose(first.plan, team, settled=first.plan)
            if self._gain(trial) >= max(least, 0) + LEAST_GAIN and _builders(trial) not in map(_builders, found):
                found.append(trial)
        self._proposed = found
        return first

    def _choose_first(self, plan: FixSet) -> Steps[Trial]:
        """The other teams build on this choice, so a larger sample first looks for what its trial was too small for."""
        chooser = self._chooser
        while True:
            first = yield from chooser.choose(plan, _TEAMS[0])
            if first.design in self._samples or first is chooser.baseline:
                return first
            expected, plan = chooser.shortfall(first), first.plan
            chooser.learn(first, (yield from self._sample(first.design, _LITTLE_EFFORT)))
            if chooser.shortfall(first) < expected + _SURPRISE:
                return first

    def _sample(self, design: Scenario, effort: float) -> Steps[Sample]:
        [self._samples[design]] = yield from sampling([self._samples.get(design, design)], self._intents, effort=effort)
        return self._samples[design]

    def _due(self) -> Trial | None:
        """Return the next one to judge. The recommendation gets the whole judgement, whatever it misses."""
        offered = self._offered()
        unjudged = [each for each in offered if each.design not in self._judged]
        return next(iter(unjudged or [each for each in offered[:1] if each.design not in self._whole]), None)

    def _judge(self, trial: Trial, is_best: bool) -> Steps[Alternative]:
        """Judge a design as its gate would. The first time, stop at the first violation."""
        design, chooser, verdict = trial.design, self._chooser, self._advised.before.verdict
        earlier = self._judged.get(design)
        is_brief = not is_best and chooser.missed(trial) > 0
        sample = yield from self._sample(design, _LITTLE_EFFORT if is_brief else 1)
        required, also = chooser.requirements_for(design), [*verdict.findings] if verdict else []
        found = Evaluation(design, required, quick := trial.search.verdict(required.holds), sample)
        if is_best or quick.holds is not False:  # Otherwise the quick search has its first violation already.
            stop_at = None if earlier else required.bounds.faults
            found = yield from evaluate(design, required, sample=sample, also=also, stop_at_faults=stop_at)
        if not is_brief and not found.is_partial:
            self._whole.add(design)
        self._samples[design] = found.sample or sample
        steps = tuple(sorted(trial.fixed.steps, key=lambda step: rank(step.fix)))
        self._judged[design] = Alternative(steps, found, self._advised.sample, self._broken_sooner(trial, found))
        return self._judged[design]

    def _broken_sooner(self, trial: Trial, after: Evaluation) -> dict[str, int]:
        """Where a property was fully searched in both designs, as in a report, that overrules the quick searches."""
        found, old, new = self._chooser.broken_sooner(trial), self._advised.before.verdict, after.verdict
        if not old or not new or old.is_partial or new.is_partial:
            return found
        searched = [name for name, each in old.findings.items() if each.holds is not None and name in new.findings]
        searched = [name for name in searched if name not in after.requirements.holds]
        was, now = ({name: each.fewest_faults(name) for name in searched} for each in (old, new))
        others = {name: faults for name, faults in found.items() if name not in searched}
        return others | {name: int(now[name]) for name in searched if now[name] < min(was[name], 2)}

    def _offered(self) -> list[Trial]:
        """Rank the proposals. Until one is judged, its trial stands in."""
        best: dict[object, Trial] = {}  # of each set of builders, and of all that need a third party
        for each in sorted(filter(self._is_sound, self._proposed), key=self._order):
            best.setdefault(THIRD_PARTY in _builders(each) or _builders(each), each)
        ranked = list(best.values())
        return [each for each in ranked if not any(self._replaces(other, each) for other in ranked)][:MOST_ALTERNATIVES]

    def _is_sound(self, trial: Trial) -> bool:
        """It must be a gain, and must not lose a requirement, double the bad outcomes or bring a new warning."""
        before, judged = self._advised.before, self._judged.get(trial.design)
        old, new = self._advised.sample, trial.sample
        after = judged.evaluation if judged else Evaluation(trial.design, before.requirements, None, new)
        is_lost = any(was.met and now.met is False for was, now in zip(before.results, after.results, strict=True))
        is_worse = new.mean("bad") > 2 * old.mean("bad") + USUAL_SHARE
        is_warned = judged and (
            (why_unknown(new) and not why_unknown(old)) or len(warnings_for(new)) > len(warnings_for(old))
        )
        return self._gain(trial) >= LEAST_GAIN and not (is_warned or is_lost or is_worse)

    def _gain(self, trial: Trial) -> float:
        return self._chooser.shortfall(self._chooser.baseline) - self._chooser.shortfall(trial)

    def _misses(self, trial: Trial) -> tuple[int, bool]:
        """Count the requirements that it seems to miss, and say whether its gate is known not to pass."""
        unmet = self._judged[trial.design].unmet if trial.design in self._judged else ()
        missed = max(self._chooser.count_missed(trial), sum(result.met is False for result in unmet))
        return missed, bool(missed or unmet)

    def _order(self, trial: Trial) -> tuple[tuple[int, bool], float]:
        return self._misses(trial), 0.02 * len(trial.fixed.steps) - self._gain(trial)

    def _replaces(self, one: Trial, other: Trial) -> bool:
        """It is no real alternative to involve more builders for the same result.

        Two designs that both miss a requirement may miss it in different ways, so then only a third party is too much.
        """
        is_comparable = THIRD_PARTY in _builders(other) or not any(self._misses(one))
        is_as_good = self._misses(one) <= self._misses(other) and self._gain(one) > self._gain(other) - LEAST_GAIN
        return is_comparable and is_as_good and _builders(one) < _builders(other)

    def _so_far(self) -> Advised:
        judged = (self._judged[each.design] for each in self._offered() if each.design in self._judged)
        return replace(self._advised, alternatives=tuple(judged))


def _builders(trial: Trial) -> frozenset[str]:
    return frozenset(step.fix.builder for step in trial.fixed.steps)
