"""All that a design review runs: the comparison, the fault search and its mends, sensitivity and advice."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice

from simlib.analysis.advice import Advised, advise
from simlib.analysis.comparison import Compared, compare_designs
from simlib.analysis.counts import counts_of
from simlib.analysis.edits import PARTNERS, SINGLES, Edit, edited
from simlib.analysis.search.moves import Rules
from simlib.analysis.search.walk import Finding, Search, search
from simlib.analysis.search.watch import PROPERTIES, PROPERTY_AGAINST
from simlib.analysis.sensitivity import Sensitivity, sensitivity
from simlib.model.run import run, trace_of
from simlib.model.trace import Trace
from simlib.scenario.schema import Scenario

_BUDGET = 30_000  # runs of one search
_MENDS_TO_SEARCH = 8


@dataclass(frozen=True)
class Counterexample:
    """Properties that the same faults break in the same run share one."""

    properties: tuple[str, ...]
    finding: Finding
    trace: Trace


@dataclass(frozen=True)
class Mend:
    edit: Edit
    faults: int  # the property then holds up to this many, and so do all that held before


@dataclass(frozen=True)
class Reviewed:
    scenario: Scenario
    against: Scenario | None
    compared: Compared
    search: Search
    search_against: Search | None
    counterexamples: tuple[Counterexample, ...]
    mends: dict[str, Mend]
    sensitivity: Sensitivity
    advised: Advised


def review(
    contenders: Mapping[str, Scenario], against: Scenario | None, rules: Rules, intents: int | None, progress: bool
) -> Reviewed:
    """The design under review is the first of the contenders."""
    compared = compare_designs(contenders, intents, progress)
    scenario = compared.designs[0].scenario
    found = search(scenario, rules, tuple(PROPERTIES), _BUDGET, progress)
    # With the comparison's sample size, advice has the same figure for the design as it is.
    intents = intents or (compared.designs[0].intents if compared.designs[0].unit != "a run" else None)
    return Reviewed(
        scenario,
        against,
        compared,
        found,
        against and search(against, rules, tuple(PROPERTIES), _BUDGET, progress),
        _counterexamples(found),
        _mends(found),
        sensitivity(scenario, intents, progress),
        advise(scenario, intents, progress),
    )


def _counterexamples(found: Search) -> tuple[Counterexample, ...]:
    names: dict[tuple[Scenario, int], list[str]] = {}
    for name, finding in sorted(found.findings.items(), key=lambda item: len(item[1].faults)):
        if finding.scenario and finding.intent:
            names.setdefault((finding.scenario, finding.intent), []).append(name)
    return tuple(Counterexample(tuple(each), found.findings[each[0]], trace_of(*run)) for run, each in names.items())


def _mends(found: Search) -> dict[str, Mend]:
    """For each broken property, the change that leaves the fewest broken, of those that stop its counterexample."""

    @cache
    def not_shown_to_hold(edit: Edit, faults: int) -> set[str]:
        rules = Rules(faults, found.rules.kinds, found.rules.max_delay)
        after = search(found.scenario.vary(dict(edit)), rules, tuple(PROPERTIES), _BUDGET // 10, progress=False)
        return {name for name, finding in after.findings.items() if not finding.holds}

    mends = {}
    for name, finding in found.findings.items():
        if not finding.scenario:
            continue
        faults = max(len(finding.faults), 1)
        broken = {other for other, each in found.findings.items() if each.scenario and len(each.faults) <= faults}
        for edits in (SINGLES, PARTNERS):
            hopeful = islice((edit for edit in edits if _stops(edit, finding.scenario, name)), _MENDS_TO_SEARCH)
            left = {edit: not_shown_to_hold(edit, faults) for edit in hopeful}
            if sound := [edit for edit in left if left[edit] <= broken - {name}]:
                mends[name] = Mend(min(sound, key=lambda edit: len(left[edit])), faults)
                break
    return mends


def _stops(edit: Edit, counterexample: Scenario, name: str) -> bool:
    design = edited(counterexample, edit)
    if design is None:
        return False
    counts = counts_of(run(design))
    harms = {broken: counts["outcomes"][outcome.value] for outcome, broken in PROPERTY_AGAINST.items()}
    return not (harms | {"no_stuck_task": counts["stuck_tasks"], "no_corrupt_artifact": counts["corrupt_artifacts"]})[
        name
    ]
