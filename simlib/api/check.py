"""`check` searches for the fewest faults that break a design."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from simlib.analysis.review.evaluation import Evaluation, evaluate
from simlib.analysis.review.requirements import Requirements
from simlib.analysis.search.bounds import BUDGET, KINDS, bounds_of, usual_properties
from simlib.analysis.search.counterexample import PropertyFinding
from simlib.errors import parsed
from simlib.scenario import units
from simlib.scenario.measures import PROPERTIES
from simlib.scenario.requirements import MOST_FAULTS, all_or_some_of
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views.documents import check_result
from simlib.views.documents.document import Block
from simlib.views.documents.requirements import beyond_bounds, finding_phrase
from simlib.views.documents.shown import Shown, result_of


def check(
    scenario: Scenario | str | Path,
    faults: int | None = None,
    *,
    kinds: str | Iterable[str] | None = None,
    max_delay: str | float | None = None,
    require: str | Iterable[str] | None = None,
    budget: int = BUDGET,
    progress: bool = True,
) -> "Check":
    """Try every combination of up to `faults` faults at every step, and sample the file as written.

    `kinds` are the faults to try and `require` the properties to judge, each a list, text with commas, or "all". No
    delay lasts longer than `max_delay`. What is not given comes from the scenario's `[require]`, and otherwise is 2
    faults, 2 minutes, and the kinds and properties that the scenario calls for. After about `budget` runs the search
    stops, and what is left is unknown.
    """
    scenario = as_scenario(scenario)
    bounds, properties = bounds_of(scenario), scenario.require.holds or usual_properties(scenario)
    if faults is not None:
        bounds = replace(bounds, faults=parsed("faults", units.parse_count, faults, 0, MOST_FAULTS))
    if kinds is not None:
        bounds = replace(bounds, kinds=parsed("kinds", all_or_some_of, kinds, KINDS))
    if max_delay is not None:
        bounds = replace(bounds, max_delay=parsed("max_delay", units.parse_duration, max_delay))
    if require is not None:
        properties = parsed("require", all_or_some_of, require, (*PROPERTIES,))
    most_runs = parsed("budget", units.parse_count, budget, 1, 10**8)
    return result_of(evaluate(scenario, Requirements(properties, bounds, {}), budget=most_runs), Check, progress)


class Check(Shown):
    """`properties` maps each property of the `scenario` to its `PropertyFinding`.

    `holds` is False if any is violated, None if any other is unknown, and otherwise True. The object itself is true
    only in that last case. `runs` counts the runs of the search, and `notes` says what it tried.
    """

    _sheets = (check_result.SHEET,)

    def __init__(self, evaluation: Evaluation) -> None:
        assert evaluation.verdict
        self._verdict = verdict = evaluation.verdict
        self._results = {name: evaluation.of_property(name) for name in verdict.findings}
        self.scenario, self.runs, self.holds = verdict.scenario, verdict.runs, verdict.holds
        self.properties: dict[str, PropertyFinding] = verdict.findings
        self.notes = [check_result.bounds_sentence(verdict), *check_result.method(verdict)]

    def to_dict(self) -> dict[str, Any]:
        """Return what `a2a-lab check --json` prints."""
        verdict, bounds = self._verdict, self._verdict.bounds
        return {
            "name": self.scenario.name,
            "strategy": str(self.scenario.strategy),
            "max_faults": bounds.faults,
            "kinds": list(bounds.kinds),
            "kinds_left_out": list(bounds.kinds_left_out),
            "lengths_cut_at": verdict.durations_drawn_from,
            "max_delay": bounds.max_delay,
            "runs": self.runs,
            "sampled_intents": verdict.sampled_intents,
            "bounds": check_result.bounds_sentence(verdict),
            "holds": self.holds,
            "properties": {
                name: {
                    "holds": finding.holds,
                    "verdict": finding_phrase(self._results[name]),
                    "faults": [check_result.fault_table(fault) for fault in finding.faults],
                    "fault_count": finding.fault_count,
                    "sampled": finding.is_sampled,
                    "scenario": _as_toml(finding.scenario),
                    "intent": finding.intent,
                    "situation": finding.situation,
                    "work": [each.to_dict() for each in finding.work],
                }
                for name, finding in self.properties.items()
            },
            "notes": self.notes,
            "warnings": self.warnings,
        }

    def __bool__(self) -> bool:
        """Let `assert check(design)` guard a design."""
        return self.holds is True

    def _blocks(self) -> list[Block]:
        return check_result.check_blocks(
            self._verdict, {name: beyond_bounds(each) for name, each in self._results.items()}
        )

    def _designs(self) -> dict[str, list[Scenario]]:
        return {"": [self.scenario]}

    def _caveats(self) -> list[str]:
        return [self._verdict.why_unknown] if self._verdict.why_unknown else []


def _as_toml(scenario: Scenario | None) -> str | None:
    """No file can hold a user's own strategy."""
    is_text = scenario and all(isinstance(hop.strategy, str) for hop in scenario.hops.values())
    return scenario.without_text().to_toml() if scenario and is_text else None
