"""Judge whether a design meets its requirements. `check`, `gate`, `advice` and `report` all do it this way."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from simlib.analysis.progress import Job, part
from simlib.analysis.review.requirements import Requirements
from simlib.analysis.sampling.causes import EXPLAINED
from simlib.analysis.sampling.caveats import why_unknown
from simlib.analysis.sampling.intervals import Estimate, estimate_of
from simlib.analysis.sampling.plan import one_offs
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.sampling.sampler import sampling
from simlib.analysis.search.bounds import BUDGET
from simlib.analysis.search.counterexample import PropertyFinding
from simlib.analysis.search.situations import fault_settings
from simlib.analysis.search.verdict import DesignVerdict, all_hold, judge
from simlib.errors import LabError
from simlib.model import trace_of
from simlib.model.engine.trace import Trace
from simlib.scenario.measures import PROPERTIES, find_measure
from simlib.scenario.schema import Scenario

_MOST_GROWTH = 16  # of a sample that has yet to decide a limit
_ONLY_RARELY = (
    "Importance sampling shows a violation that takes no fault, such as one from very slow messages, but it is too "
    "rare for a plain run to give a counterexample."
)


@dataclass(frozen=True)
class RequirementResult:
    """This is the result for one requirement. `met` is None where the search or the sample cannot tell."""

    name: str  # a property or a measure
    met: bool | None
    verdict: DesignVerdict | None = None  # for a property
    limit: float = 0.0  # for a measure
    estimate: Estimate | None = None  # for a property that passes, how often it is violated beyond the bounds
    unit: str = ""  # of a count, such as "a day"
    unknown: str | None = None  # why no sample of this kind could tell
    is_default: bool = False  # of a limit


@dataclass(frozen=True)
class Evaluation:
    scenario: Scenario
    requirements: Requirements
    verdict: DesignVerdict | None = None
    sample: Sample | None = None

    @cached_property
    def results(self) -> tuple[RequirementResult, ...]:
        required = self.requirements
        return *map(self.of_property, required.holds), *map(self._of_limit, required.limits)

    @property
    def is_partial(self) -> bool:
        return bool(self.verdict and self.verdict.is_partial)

    @property
    def passed(self) -> bool | None:
        return all_hold([result.met for result in self.results])

    @cached_property
    def counterexamples(self) -> dict[tuple[str, ...], Trace]:
        """Trace them, with the fewest faults first. Properties that one run breaks share its trace."""
        findings = self.verdict.findings if self.verdict else {}
        names: dict[tuple[Scenario, int], list[str]] = {}
        for name in sorted(
            findings, key=lambda name: (findings[name].fault_count, name not in self.requirements.holds)
        ):
            if (finding := findings[name]).scenario and finding.intent:
                names.setdefault((finding.scenario, finding.intent), []).append(name)
        return {tuple(each): trace_of(*run) for run, each in names.items()}

    @cached_property
    def typical_miss(self) -> tuple[Trace, str] | None:
        """Trace a typical intent behind the first count that is over its limit, and name that count."""
        name = next((each.name for each in self.results if each.met is False and each.name in EXPLAINED), None)
        return (self.sample.traces(self.sample.typical(name, 1))[0], name) if name and self.sample else None

    def of_property(self, name: str) -> RequirementResult:
        if not self.verdict:
            return RequirementResult(name, None, unknown="It has not been searched yet.")
        result = RequirementResult(name, self.verdict.findings[name].holds, self.verdict)
        if not result.met or not self.sample or why_unknown(self.sample):
            return result
        (unit, per), rate = self.sample.unit, estimate_of(self.sample, PROPERTIES[name])
        return replace(result, estimate=rate.times(per), unit=unit) if rate.value else result

    def _of_limit(self, name: str) -> RequirementResult:
        """A limit is met if its whole 95% interval is within it, and missed if none of it is."""
        if not (sample := self.sample):
            return RequirementResult(name, None, unknown="It has not been sampled yet.")
        unit, per = ("", 1) if find_measure(name).is_cost else sample.unit
        found, limit = estimate_of(sample, name).times(per), float(f"{self.requirements.limits[name] * per:.12g}")
        unknown = why_unknown(sample)
        if unit and not self.requirements.are_defaults and (settings := one_offs(self.scenario)):
            unknown = f"The entries of {' and '.join(settings)} happen once, so there is no rate a day."
        met = None if unknown else True if found.high <= limit else False if found.low > limit else None
        return RequirementResult(name, met, None, limit, found, unit, unknown, self.requirements.are_defaults)

    @property
    def more_intents_may_decide(self) -> bool:
        undecided = [result for result in self.results if result.met is None and result.limit]
        happens_once = one_offs(self.scenario) and any(result.unknown for result in undecided)
        return self.passed is None and bool(undecided) and not happens_once


def evaluate(
    scenario: Scenario,
    requirements: Requirements,
    intents: int | None = None,
    *,
    sample: Sample | None = None,
    also: Sequence[str] = (),
    budget: int = BUDGET,
    stop_at_faults: int | None = None,
) -> Job[Evaluation]:
    """Sample the design, unless a `sample` is given, and search it. The properties in `also` are judged too.

    The search ends early if it violates a required property with `stop_at_faults` or fewer.
    """
    found = Evaluation(scenario, requirements, None, sample)
    properties = tuple(dict.fromkeys([*also, *requirements.holds]))

    def with_sample(samples: list[Sample]) -> Evaluation:
        return reconciled(replace(found, sample=samples[0]))

    def with_verdict(verdict: DesignVerdict) -> Evaluation:
        return reconciled(replace(found, verdict=verdict))

    searching = 0.2 if requirements.limits and not sample else 0.0
    if searching:
        found = with_sample((yield from part(sampling([scenario], intents), 0, searching, with_sample)))
    if properties:
        stop_at = None if stop_at_faults is None else dict.fromkeys(requirements.holds, stop_at_faults)
        search = judge(scenario, requirements.bounds, properties, budget, stop_at)
        found = with_verdict((yield from part(search, searching, 0.9, with_verdict)))
    if found.verdict and found.verdict.beyond_bounds and not found.sample:
        with suppress(LabError):  # some designs have no rate, such as one whose intents all begin at once
            found = with_sample((yield from part(sampling([scenario], intents), 0.9, 1, with_sample)))
    if found.sample and found.more_intents_may_decide:
        most = _MOST_GROWTH * found.sample.size

        def is_enough(grown: Sample) -> bool:
            return grown.size >= most or not with_sample([grown]).more_intents_may_decide

        job = sampling([found.sample], enough=is_enough, effort=math.inf)
        found = with_sample((yield from part(job, 0.9, 1, with_sample)))
    return found


def reconciled(found: Evaluation) -> Evaluation:
    """In a file with no faults, no property can pass while the sample has a rate for its violation."""
    verdict, sample = found.verdict, found.sample
    if not verdict or not sample or fault_settings(found.scenario):
        return found
    seen = [name for name, finding in verdict.findings.items() if finding.holds and sample.mean(PROPERTIES[name])]
    findings = verdict.findings | dict.fromkeys(seen, PropertyFinding(None))
    return replace(found, verdict=replace(verdict, findings=findings, why_unknown=_ONLY_RARELY)) if seen else found
