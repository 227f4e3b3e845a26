"""`check`, `gate`, `advice` and `report` all share this verdict on a design's properties."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from simlib.analysis.progress import Job, Progress
from simlib.analysis.search.as_written import WrittenSample
from simlib.analysis.search.bounds import BUDGET, Bounds
from simlib.analysis.search.counterexample import PropertyFinding
from simlib.analysis.search.explore import Cell, Exploration
from simlib.analysis.search.slow_messages import with_a_slow_message
from simlib.scenario.schema import Scenario
from simlib.scenario.script import Fault
from simlib.words import plural

_GROWTH = 6  # how much longer a round takes than the one before it, for the progress bar


@dataclass(frozen=True)
class DesignVerdict:
    scenario: Scenario
    bounds: Bounds
    findings: dict[str, PropertyFinding]
    runs: int
    searched: int  # every schedule of up to this many faults was tried; -1 before the first
    single_faults: dict[Cell, dict[str, Fault]] = field(default_factory=dict)
    durations_drawn_from: int | None = None  # with this many faults and more, some task durations were drawn at random
    has_deploys: bool = False
    sampled_intents: int = 0
    beyond_bounds: tuple[str, ...] = ()  # the properties that pass, though the sample violates them with more faults
    why_unknown: str = ""  # why the sample cannot tell, if it cannot
    is_partial: bool = True  # It stopped early, so it passes nothing, and fewer faults may be enough for a violation.

    @property
    def holds(self) -> bool | None:
        return all_hold([finding.holds for finding in self.findings.values()])

    def fewest_faults(self, name: str) -> float:
        return self.findings[name].fault_count if self.findings[name].holds is False else math.inf


def all_hold(answers: Sequence[bool | None]) -> bool | None:
    """Return false if any answer is false, and otherwise None if any is unknown."""
    return False if False in answers else None if None in answers else True


def judge(
    scenario: Scenario,
    bounds: Bounds,
    properties: Sequence[str],
    budget: int = BUDGET,
    stop_at: Mapping[str, int] | None = None,
) -> Job[DesignVerdict]:
    """A property passes only if neither the search nor the sample has a violation within the bounds.

    The work ends as soon as a property in `stop_at` is violated with no more faults than it has there.
    """
    design = scenario.without_text()
    sample, search = WrittenSample(design, bounds, properties, budget), Exploration(design, bounds, budget)
    is_sampled, slow = False, dict[str, PropertyFinding]()

    def verdict(is_partial: bool = False) -> DesignVerdict:
        is_complete = search.searched == bounds.faults and is_sampled and not (sample.why_unknown or is_partial)
        findings = dict.fromkeys(properties, PropertyFinding(True if is_complete else None))
        for name, found in (*search.findings(properties).items(), *sample.findings.items(), *slow.items()):
            if findings[name].holds is not False or found.fault_count < findings[name].fault_count:
                findings[name] = found
        return DesignVerdict(
            scenario,
            bounds,
            findings,
            search.total.runs,
            search.searched,
            search.single_faults(),
            search.durations_drawn_from,
            any(situation.has_deploy for situation in search.situations),
            sample.intents,
            tuple(name for name in properties if findings[name].holds and name in sample.seen),
            sample.why_unknown,
            is_partial,
        )

    def fault_counts() -> dict[str, int]:
        sampled = {name: found.fault_count for name, found in (sample.findings | slow).items()}
        searched = {name: found.cost for name, found in search.total.violations.items()}
        return searched | {name: min(faults, searched.get(name, faults)) for name, faults in sampled.items()}

    def are_settled() -> bool:
        fewest = fault_counts()
        return all(name in fewest and fewest[name] <= search.searched for name in properties)

    def search_up_to(most: int, start: float, end: float) -> Iterator[Progress[DesignVerdict]]:
        for faults in range(search.searched + 1, most + 1):
            if faults > 1 and are_settled():  # single faults are always tried, for the grid
                return
            until = start + (end - start) * _GROWTH ** (faults - most)
            for done in search.round():
                yield Progress(
                    start + done * (until - start), f"Searching with {plural(faults, 'fault', 'no')}", verdict
                )
            if search.searched < faults:
                return
            start = until

    def steps() -> Generator[Progress[DesignVerdict], None, None]:
        """Single faults are quick to search, and what they violate needs less sampling. More faults take far longer."""
        nonlocal is_sampled
        first = min(bounds.faults, 1)
        middle = 0.3 if bounds.faults > first else 1.0
        yield from search_up_to(first, 0, middle / 2)
        for _ in sample.steps(fault_counts()):
            yield Progress(middle * (1 + sample.done) / 2, "Sampling the file as written", verdict)
        counts = fault_counts()
        for _ in with_a_slow_message(design, [name for name in properties if counts.get(name) != 0], budget, slow):
            yield Progress(middle, "Searching slow messages", verdict)
        is_sampled = True
        if search.searched == first:
            yield from search_up_to(bounds.faults, middle, 1)

    with closing(steps()) as work:
        for step in work:
            if stop_at and any(faults <= stop_at.get(name, -1) for name, faults in fault_counts().items()):
                return verdict(is_partial=True)
            yield step
    return verdict()
