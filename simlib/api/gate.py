"""`gate` passes or fails a design by its requirements."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from simlib.analysis.review.gate import GateResult, gating
from simlib.analysis.sampling.sampler import parse_intents
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.settings import guesses_of
from simlib.views.documents.document import Block
from simlib.views.documents.gate import bounds_of_gate, gate_blocks
from simlib.views.documents.requirements import regression_dict, result_dict
from simlib.views.documents.shown import Shown, result_of


def gate(
    scenario: Scenario | str | Path,
    against: Scenario | str | Path | None = None,
    *,
    intents: int | None = None,
    progress: bool = True,
) -> Gate:
    """Judge a design by its `[require]`. With `against`, it must also keep that base's requirements and be no worse."""
    base = None if against is None else as_scenario(against)
    return result_of(gating(as_scenario(scenario), base, parse_intents(intents)), Gate, progress)


class Gate(Shown):
    """`passed` is True, False, or None where the gate cannot tell. The object itself is true only if it passed.

    `needs` has the same answer for each requirement, by name.
    """

    def __init__(self, result: GateResult) -> None:
        self._result = result
        self.passed = result.passed
        self.needs = {each.name: each.met for each in result.evaluation.results}

    def to_dict(self) -> dict[str, Any]:
        """Return what `a2a-lab gate --json` prints."""
        result, found = self._result, self._result.evaluation
        return {
            "passed": self.passed,
            "defaults": found.requirements.are_defaults,
            "needs": [result_dict(each) for each in found.results],
            "bounds": bounds_of_gate(result),
            "dropped": list(result.dropped) if result.base else None,
            "worse": [regression_dict(each) for each in result.worse] if result.base else None,
            "guessed": asdict(guesses_of(found.scenario)),
            "intents": found.sample.intents if found.sample else 0,
            "seed": found.scenario.seed,
            "warnings": self.warnings,
        }

    def __bool__(self) -> bool:
        """Let `assert gate(design)` guard a design."""
        return self.passed is True

    def _blocks(self) -> list[Block]:
        return gate_blocks(self._result)

    def _designs(self) -> dict[str, list[Scenario]]:
        return {"": [self._result.evaluation.scenario]}

    def _caveats(self) -> tuple[str, ...]:
        return self._result.warnings
