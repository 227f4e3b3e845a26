"""`replay`: one intent's run, with time controls that need no kernel."""

from collections import deque
from functools import cached_property
from pathlib import Path

from simlib.analysis.what_if import Against, WhatIf, second_design, what_if
from simlib.errors import LabError
from simlib.model.run import trace_of
from simlib.model.trace import Fired
from simlib.scenario import files
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views.story import page
from simlib.views.story.sequence import diagram_file
from simlib.views.story.timeline import timeline_of
from simlib.views.story.wording import printable


def replay(scenario: Scenario | str | Path, intent: int = 1, against: Against | None = None) -> "Replay":
    """One intent's run, to play and scrub through.

    `against` sets a second design beside it on the same luck: a strategy, a dict of changes, or another scenario.
    """
    first = as_scenario(scenario)
    second = [] if against is None else [first.vary(second_design(first, against))]
    return Replay([first, *second], intent)


class Replay:
    """It shows itself in a notebook, and goes on working in the notebook's exported HTML."""

    def __init__(self, scenarios: list[Scenario], intent: int) -> None:
        self._traces = [trace_of(scenario, intent) for scenario in scenarios]
        self._timeline = timeline_of(*self._traces)
        fired = {record.fault for trace in self._traces for record in trace.records if isinstance(record, Fired)}
        self.warnings = [
            f"{fault} never fired: the run did not reach that step"
            for fault in scenarios[0].faults
            if fault.intent == self._traces[0].intent and fault not in fired
        ]

    def save(self, path: str | Path) -> None:
        """Write one self-contained page (.html), or the diagram alone (.svg)."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".html", ".htm", ".svg"):
            raise LabError(f"{path}: the name must end in .html for the page, or in .svg for the diagram alone")
        files.write(path, self._repr_svg_() if suffix == ".svg" else page.page(self._timeline, self._what_if))

    @cached_property
    def _what_if(self) -> WhatIf:
        return deque(what_if(self._traces[0]), maxlen=1)[0]

    def __repr__(self) -> str:
        lines = [f"{side.title}: {side.trace.outcome}. {side.summary}" for side in self._timeline.sides]
        return printable(lines)

    def _repr_html_(self) -> str:
        return str(page.fragment(self._timeline, self._what_if))

    def _repr_svg_(self) -> str:
        return diagram_file(*self._traces)
