"""All that a design review runs: the comparison, the fault search and its mends, sensitivity and advice."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice

from simlib.analysis.advice import Advised, advise
from simlib.analysis.comparison import Compared, compare_designs
from simlib.analysis.counts import counts_of
from simlib.analysis.edits import PARTNERS, Edit, edited, singles
from simlib.analysis.sampling import typical_traces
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
    faults: int  # the property then holds up to this many, and no other breaks with fewer than before


@dataclass(frozen=True)
class Reviewed:
    scenario: Scenario
    against: Scenario | None
    compared: Compared
    typical: tuple[Trace, ...]  # sampled intents with the commonest bad outcome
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
    advised = advise(scenario, intents, progress)
    return Reviewed(
        scenario,
        against,
        compared,
        typical_traces(compared.first),
        found,
        search(against, rules, tuple(PROPERTIES), _BUDGET, progress) if against else None,
        _counterexamples(found),
        _mends(found, [tuple(change.keys.items()) for change in advised.changes]),
        sensitivity(scenario, intents, progress),
        advised,
    )


def _counterexamples(found: Search) -> tuple[Counterexample, ...]:
    names: dict[tuple[Scenario, int], list[str]] = {}
    for name, finding in sorted(found.findings.items(), key=lambda item: len(item[1].faults)):
        if finding.scenario and finding.intent:
            names.setdefault((finding.scenario, finding.intent), []).append(name)
    return tuple(Counterexample(tuple(each), found.findings[each[0]], trace_of(*key)) for key, each in names.items())


def _mends(found: Search, advised: list[Edit]) -> dict[str, Mend]:
    """For each broken property, the change that leaves the fewest broken, of those that stop its counterexample."""

    @cache
    def searched(edit: Edit, faults: int) -> Search:
        rules = Rules(faults, found.rules.kinds, found.rules.max_delay)
        return search(found.scenario.vary(dict(edit)), rules, tuple(PROPERTIES), _BUDGET // 10, progress=False)

    mends = {}
    for name, finding in found.findings.items():
        if not finding.scenario:
            continue
        faults, harms = max(len(finding.faults), 1), _harms(finding.scenario) - {name}
        for edits in (singles(found.scenario), PARTNERS, advised):
            # Trading one harm for another is no mend.
            hopeful = (edit for edit in edits if (replay := edited(finding.scenario, edit)) and _harms(replay) <= harms)
            tried = {edit: searched(edit, faults) for edit in islice(hopeful, _MENDS_TO_SEARCH)}
            sound = [edit for edit, after in tried.items() if after.findings[name].holds and _no_worse(found, after)]
            if sound:
                held = {edit: sum(bool(each.holds) for each in tried[edit].findings.values()) for edit in sound}
                mends[name] = Mend(max(sound, key=held.__getitem__), faults)
                break
    return mends


def _no_worse(before: Search, after: Search) -> bool:
    """Whether all that breaks after a change broke before it too, with no more faults."""
    pairs = ((before.findings[name], finding) for name, finding in after.findings.items() if not finding.holds)
    return all(old.holds is False and len(old.faults) <= len(new.faults) for old, new in pairs)


def _harms(scenario: Scenario) -> set[str]:
    """The properties that one run breaks."""
    counts = counts_of(run(scenario))
    seen = {name: counts["outcomes"][outcome.value] for outcome, name in PROPERTY_AGAINST.items()}
    seen |= {"no_stuck_task": counts["stuck_tasks"], "no_corrupt_artifact": counts["corrupt_artifacts"]}
    return {name for name, count in seen.items() if count}
