"""Take a cheap first look at a design, and find single intents that go wrong in it, to try a fix on."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simlib.analysis.progress import Progress, drain
from simlib.analysis.records import RunRecords
from simlib.analysis.review.fixes import Placed
from simlib.analysis.review.requirements import REQUESTS, WAIT, Requirements, bad_measures
from simlib.analysis.sampling.batch import RunSetup, set_up
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.sampling.traffic import stuck_after
from simlib.analysis.search.counterexample import PropertyFinding
from simlib.analysis.search.explore import Exploration
from simlib.analysis.search.verdict import DesignVerdict
from simlib.model.engine.trace import CauseLink
from simlib.scenario.measures import PROPERTIES, Measure, find_measure
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import differences

_QUICK_BUDGET, _QUICK_ALLOWANCE, _FEW_RUNS = 600, 10_000, 50
_PICKED = 12


@dataclass(frozen=True, eq=False)
class Example:
    """These intents of one run, with their random draws and faults, add to a measure under `design`."""

    design: Scenario
    setup: RunSetup
    intents: tuple[int, ...]
    measure: Measure
    weight: float = 1.0  # its share of that measure
    is_alone: bool = False  # The other intents of the run need not be simulated.
    faults: int | None = None  # how many it takes, if it is a counterexample

    def amount(self, design: Scenario) -> float:
        if self.faults is None:
            setup = self.setup.under(design)
        else:  # A counterexample's scenario also has its scripts, and no random faults.
            setup = RunSetup(self.setup.scenario.vary(differences(self.design, design)))
        ledger = drain(setup.running(set(), only=self.intents if self.is_alone else None))
        values = self.measure.read(RunRecords(ledger, stuck_after(setup.scenario)))
        return float(np.sum(values[np.array(self.intents) - 1]))

    @cached_property
    def at_first(self) -> float:
        return self.amount(self.design)

    def cured(self, design: Scenario) -> float:
        """Return the share of it that another design removes."""
        return 1 - self.amount(design) / self.at_first

    def is_removed_by(self, fixes: Collection[Placed]) -> bool:
        """Say whether one of these fixes removes a cause that the model recorded."""
        callers = self.design.callers
        here = ((cause, hop) for fix, hop in fixes for cause in fix.causes)
        above = ((cause, callers[hop]) for fix, hop in fixes if hop for cause in fix.causes_above)
        return not self._causes.isdisjoint((*here, *above))

    @cached_property
    def _causes(self) -> set[tuple[str, str]]:
        ledger = drain(self.setup.running(set(self.intents[:_PICKED]), only=self.intents if self.is_alone else None))
        found: set[tuple[str, str]] = set()
        for trace in ledger.traces.values():
            links: dict[int, CauseLink] = {}
            waiting = [*trace.links.values(), *trace.stuck_links]
            while waiting:
                if id(link := waiting.pop()) not in links:
                    links[id(link)] = link
                    waiting += link.causes
            found |= {(link.kind.value, trace.records[link.event].hop) for link in links.values()}
        return found


def trouble(design: Scenario) -> Measure:
    """Add up all that nobody wants. A clean failure counts half, since the client knows where it stands."""
    parts = [(find_measure(name), 0.5 if name == "clean_failure" else 1.0) for name in bad_measures(design)]
    return Measure("trouble", "trouble", lambda records: sum(weight * each.read(records) for each, weight in parts))


def over_limit(name: str, limit: float) -> Measure:
    """Return what each intent adds to a measure's being over its limit."""
    if name == WAIT:
        return Measure(name, name, lambda records: records["time_to_belief"] > limit)
    if name == REQUESTS:
        return Measure(name, name, lambda records: np.maximum(records["requests"] - 1, 0))
    return find_measure(name)


def typical_examples(sample: Sample, measure: Measure, count: int = _PICKED) -> list[Example]:
    """Pick intents that each stand for an equal part of a measure. If most need company, take one whole run."""
    found, picked = [], Counter(sample.typical(measure, count))
    for index, times in picked.items():
        run, number = sample.locate(index)
        setup = drain(set_up(sample.specs[run]).repeatable({number}))
        found.append(Example(sample.scenario, setup, (number,), measure, times / count, True))
    alone = [each for each in found if each.at_first]
    if not found or sum(each.weight for each in alone) >= 0.5:
        return alone
    values = np.split(sample.values(measure) * sample.weights, sample.run_starts[1:])
    run = int(np.argmax([each.sum() for each in values]))
    numbers = np.argsort(-values[run], kind="stable") + sample.plan.margin + 1
    setup = drain(set_up(sample.specs[run]).repeatable(None))
    whole = Example(sample.scenario, setup, tuple(numbers.tolist()), measure)
    return [whole] if whole.at_first else []


def counterexamples(verdict: DesignVerdict, names: Collection[str]) -> Iterator[Example]:
    for name, found in verdict.findings.items():
        if name in names and found.scenario and found.intent:
            setup, measure = RunSetup(found.scenario), PROPERTIES[name]
            example = Example(verdict.scenario, setup, (found.intent,), measure, faults=found.fault_count)
            if example.at_first:
                yield example


class QuickSearch:
    """It searches only a few task durations, so it can find violations, but it passes nothing."""

    def __init__(self, design: Scenario, required: Requirements) -> None:
        self._design, self._required = design, required
        at_medians = design.without_text().vary(spreads="median")
        self._search = Exploration(at_medians, required.bounds, _QUICK_BUDGET, _QUICK_ALLOWANCE)

    def steps(self) -> Iterator[Progress[Any]]:
        total = self._search.total
        for faults in range(self._required.bounds.faults + 1):
            # A round takes a dozen times the runs of the one before it, or more. The gate will find what is left out.
            if faults > 1 and (total.runs > _FEW_RUNS or total.violations.keys() >= {*self._required.holds}):
                break
            for _ in self._search.round():
                yield Progress(0)

    @property
    def fewest(self) -> dict[str, int]:
        """Return the fewest faults with which it violated each property."""
        return {name: found.cost for name, found in self._search.total.violations.items()}

    def verdict(self, properties: Collection[str]) -> DesignVerdict:
        search = self._search
        findings = dict.fromkeys(properties, PropertyFinding(None)) | search.findings(properties)
        return DesignVerdict(self._design, self._required.bounds, findings, search.total.runs, search.searched)
