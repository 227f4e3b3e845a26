"""Run a whole design review as one job. Each part builds on the samples and searches of those before it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import networkx as nx

from simlib.analysis.metrics.agents import agent_graph
from simlib.analysis.progress import Job, Progress, part
from simlib.analysis.review.advice import advising
from simlib.analysis.review.advised import Advised
from simlib.analysis.review.evaluation import Evaluation, evaluate
from simlib.analysis.review.requirements import Requirements, requirements_of
from simlib.analysis.review.sensitivity import Sensitivity, varying
from simlib.analysis.sampling.answer import Answer, answer_job, answer_of, explaining
from simlib.analysis.sampling.causes import Explain
from simlib.analysis.sampling.comparison import with_common_seed
from simlib.analysis.sampling.plan import one_offs
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.sampling.sampler import sampling
from simlib.analysis.search.bounds import KINDS, kinds_for, usual_properties
from simlib.model import run
from simlib.model.engine.trace import Trace
from simlib.scenario.hops import FIRST_HOP, prefix_of
from simlib.scenario.measures import BAD_OUTCOMES
from simlib.scenario.schema import Scenario
from simlib.scenario.strategies import MAIN_STRATEGIES

AS_IT_IS, RECOMMENDED = "the current design", "the recommended changes"
_INTENTS_ON_THE_MAP = 1000
_EFFORT_FOR_STRATEGIES = 1 / 8  # They are a side note, so their samples stop early.


@dataclass(frozen=True)
class Reviewed:
    """Until the review is finished, the parts that it has not come to are empty."""

    given: Mapping[str, Scenario]  # by label: the design under review, and any that it is compared against
    answer: Answer  # the design as it is, the recommended changes if there are any, and the other design
    own: Evaluation | None = None  # of the design as it is
    other: Evaluation | None = None  # of the design that it is compared against
    advised: Advised | None = None
    comparison: Answer | None = None  # with the other design, or else with other strategies on `hop`
    hop: str = FIRST_HOP
    typical: tuple[Trace, ...] = ()  # an intent with the largest cause, as it is and as recommended
    sensitivity: Sensitivity | None = None
    agent_graph: nx.DiGraph[str] | None = None  # of one plain run

    @property
    def scenario(self) -> Scenario:
        return next(iter(self.given.values()))

    @property
    def against(self) -> str | None:
        """Return the other design's label as the answer has it. It is in quotes, so it cannot pass for one of ours."""
        return next((f'"{label}"' for label in list(self.given)[1:]), None)

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        """Return the designs that have been searched, by the labels of the answer's columns."""
        best = self.advised.after if self.advised and self.advised.alternatives else None
        found = {AS_IT_IS: self.own, RECOMMENDED: best, self.against or "": self.other}
        return {label: each for label, each in found.items() if each and each.verdict}

    def with_advice(self, advised: Advised) -> Reviewed:
        base, *others = self.answer.columns
        best = {RECOMMENDED: advised.alternatives[0].sample} if advised.alternatives else {}
        samples = {AS_IT_IS: base.sample, **best, **{each.label: each.sample for each in others}}
        return replace(self, advised=advised, answer=answer_of(samples, [base.split, *[None] * (len(samples) - 1)]))


def reviewing(
    given: Mapping[str, Scenario], faults: int | None, intents: int | None, explain: Explain
) -> Job[Reviewed]:
    """Review the first design. `faults` can raise the number that its `[require]` names, but not lower it."""
    given = dict(zip(given, with_common_seed(list(given.values())), strict=True))
    scenario, *others = given.values()
    required = requirements_of(scenario, faults)
    required = replace(required, bounds=replace(required.bounds, faults=max(required.bounds.faults, faults or 0)))
    job = answer_job([scenario], [AS_IT_IS], intents, None)
    found = Reviewed(given, (yield from part(job, 0, 0.08, partial(Reviewed, given))))

    def step(job: Job[Any], start: float, end: float, into: str | Callable[..., Reviewed]) -> Iterator[Progress[Any]]:
        """Run a job, and put its answer into one field of the review, or hand it to a function."""
        nonlocal found

        def whole(best: Any) -> Reviewed:
            return replace(found, **{into: best}) if isinstance(into, str) else into(best)

        yield Progress(start, "Reviewing", lambda: found)
        found = whole((yield from part(job, start, end, whole)))

    yield from step(explaining(found.answer, explain), 0.08, 0.1, "answer")
    [base] = found.answer.columns
    yield from step(evaluate(scenario, required, sample=base.sample, also=usual_properties(scenario)), 0.1, 0.25, "own")
    if against := found.against:
        yield from step(answer_job([base, *others], list(given), intents, None), 0.25, 0.3, "comparison")
        assert found.comparison
        # Counts for one run cannot stand beside counts a day.
        other = found.comparison.columns[1].sample if bool(one_offs(scenario)) == bool(one_offs(*others)) else None
        if other:
            found = replace(found, answer=answer_of({AS_IT_IS: base.sample, against: other}, [base.split, None]))
        yield from step(_searching_other(others[0], other, required), 0.3, 0.4, "other")

    yield from step(advising(scenario, intents, before=found.own), 0.4 if against else 0.25, 0.8, found.with_advice)
    yield from step(explaining(found.answer, explain), 0.8, 0.82, "answer")
    alternatives = found.advised.alternatives if found.advised else ()
    if cause := next((each for each in base.causes if each.measure in BAD_OUTCOMES), None):
        found = replace(
            found, typical=found.answer.example(cause, 1 if alternatives else 0)[: 2 if alternatives else 1]
        )

    if not against:
        found = replace(found, hop=_troubled_hop(found))
        known = [base.sample, *(each.sample for each in alternatives)]
        yield from step(_strategies(known, found.hop, intents), 0.82, 0.9, "comparison")
    yield from step(varying(base.sample, intents), 0.9, 1, "sensitivity")
    if scenario.agents:
        size = scenario.workload.intents if one_offs(scenario) else min(intents or 10**9, _INTENTS_ON_THE_MAP)
        found = replace(found, agent_graph=agent_graph(run(scenario.vary({"workload.intents": size}))))
    return found


def _searching_other(design: Scenario, sample: Sample | None, required: Requirements) -> Job[Evaluation]:
    kinds = tuple(kind for kind in KINDS if kind in (*required.bounds.kinds, *kinds_for(design)))
    alike = Requirements(required.holds, replace(required.bounds, kinds=kinds), {})
    return evaluate(design, alike, sample=sample, also=usual_properties(design))


def _troubled_hop(found: Reviewed) -> str:
    """Find the hop with the most bad outcomes, or else that of the first fault of the smallest counterexample."""
    counts: dict[str, float] = defaultdict(float)
    for cause in found.answer.columns[0].causes:
        if cause.measure in BAD_OUTCOMES:
            counts[cause.hop] += cause.count.value
    traces = found.own.counterexamples.values() if found.own else ()
    faults = (fault.agent for trace in traces for fault in trace.scenario.faults)
    return max(counts, key=counts.__getitem__) if counts else next(faults, FIRST_HOP)


def _strategies(known: list[Sample], hop: str, intents: int | None) -> Job[Answer]:
    """Compare the design, whose sample comes first, with the main strategies on one hop."""
    scenario, samples = known[0].scenario, {each.scenario: each for each in known}
    own = scenario.hops[hop].strategy
    others = {name: scenario.vary({f"{prefix_of(hop)}strategy": name}) for name in MAIN_STRATEGIES if name != own}
    labels = [f"{own} (now)" if str(own) in others else str(own), *others]

    def compared(drawn: list[Sample]) -> Answer:
        return answer_of(dict(zip(labels, [known[0], *drawn], strict=True)))

    job = sampling([samples.get(each, each) for each in others.values()], intents, effort=_EFFORT_FOR_STRATEGIES)
    return compared((yield from part(job, 0, 1, compared)))
