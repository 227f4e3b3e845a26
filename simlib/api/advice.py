"""`advice`, and its result."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from simlib.analysis.advice import Advised, advise
from simlib.analysis.plan import parse_intents
from simlib.api.compare import design_dict
from simlib.scenario.keys import KEYS
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views.advice import advice_blocks, prices
from simlib.views.comparison import why_unknown
from simlib.views.document import as_html, as_text


def advice(scenario: Scenario | str | Path, *, intents: int | None = None, progress: bool = True) -> Advice:
    """Find the smallest window that covers the retries, and the changes that remove the most bad outcomes."""
    return Advice(advise(as_scenario(scenario), parse_intents(intents), progress))


class Advice:
    """`changes` are dicts for `Scenario.vary`, the best first; `window` is seconds. It shows itself as a table."""

    def __init__(self, advised: Advised) -> None:
        self._advised = advised
        self.window = advised.window.seconds
        self.changes = [
            {name: KEYS[name].kind.write(value) for name, value in change.keys.items()} for change in advised.changes
        ]
        self.warnings = [*why_unknown((advised.before,)), *advised.warnings]

    def to_dict(self) -> dict[str, Any]:
        """What `a2a-lab advice --json` prints."""
        advised = self._advised
        return {
            "window": asdict(advised.window),
            "tried": advised.tried,
            "before": design_dict(advised.before, advised.before),
            "changes": [
                {
                    "set": keys,
                    "price": prices(advised, change),
                    **design_dict(change.measured, advised.before),
                }
                for keys, change in zip(self.changes, advised.changes, strict=True)
            ],
            "warnings": self.warnings,
        }

    def __repr__(self) -> str:
        return as_text(advice_blocks(self._advised))

    def _repr_html_(self) -> str:
        return as_html(advice_blocks(self._advised))
