"""`replay` shows one intent's run, with time controls that need no kernel."""

from collections import deque
from functools import cached_property
from pathlib import Path

from simlib import outputs
from simlib.analysis.metrics.counts import never_fired
from simlib.analysis.metrics.what_if import Against, WhatIf, second_design, what_if
from simlib.model import trace_of
from simlib.model.engine.trace import Fired
from simlib.outputs import PAGE_SUFFIXES
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views.documents.document import Block, Paragraph, as_html
from simlib.views.documents.shown import Shown, by_design
from simlib.views.story import page
from simlib.views.story.sequence import diagram_file
from simlib.views.story.timeline import timeline_of

SUFFIXES = (*PAGE_SUFFIXES, ".svg")

_MOST_RERUNS = 100_000  # fewer than in the viewer, since a replay shows nothing until all are done


def replay(scenario: Scenario | str | Path, intent: int = 1, against: Against | None = None) -> "Replay":
    """Show one intent's run, to play and scrub through.

    `against` sets a second design beside it with the same seed: a strategy, a dict of changes or a scenario.
    """
    first = as_scenario(scenario)
    second = [] if against is None else [first.vary(second_design(first, against))]
    return Replay([first, *second], intent)


class Replay(Shown):
    """A replay needs no kernel, so it also works in a notebook's exported HTML."""

    def __init__(self, scenarios: list[Scenario], intent: int) -> None:
        self._traces = [trace_of(scenario, intent) for scenario in scenarios]
        self._timeline = timeline_of(*self._traces)

    def save(self, path: str | Path) -> None:
        """Write one self-contained page (.html), or the diagram alone (.svg)."""
        is_diagram = outputs.writable(path, SUFFIXES).suffix.lower() == ".svg"
        outputs.write(path, self._repr_svg_() if is_diagram else page.page(self._timeline, self._what_if))

    @cached_property
    def _what_if(self) -> WhatIf:
        return deque(what_if(self._traces[0], _MOST_RERUNS), maxlen=1)[0]

    def _blocks(self) -> list[Block]:
        lines = [f"{side.title}: {side.trace.outcome}. {side.summary}" for side in self._timeline.sides]
        return [Paragraph(words) for words in (*lines, *self._timeline.remarks)]

    def _designs(self) -> dict[str, list[Scenario]]:
        return by_design({side.title: side.trace.scenario for side in self._timeline.sides})

    def _caveats(self) -> list[str]:
        first = self._traces[0]
        fired = {record.fault for trace in self._traces for record in trace.records if isinstance(record, Fired)}
        return [
            never_fired(first.scenario, index)
            for index, fault in enumerate(first.scenario.faults)
            if fault.intent == first.intent and fault not in fired
        ]

    def _repr_html_(self) -> str:
        # The player has styles of its own, so it stands beside the document and not in it.
        warnings = as_html(self._warned([])) if self.warnings else ""
        return f"{warnings}{page.fragment(self._timeline, self._what_if)}"

    def _repr_svg_(self) -> str:
        return diagram_file(*self._traces)
