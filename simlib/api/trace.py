"""One intent's trace, as users get it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from simlib.errors import LabError
from simlib.model.run import trace_of
from simlib.scenario import files
from simlib.scenario.schema import Scenario
from simlib.scenario.units import parse_choice
from simlib.views.story import narration
from simlib.views.story.mermaid import mermaid
from simlib.views.story.sequence import SHEET, diagram, diagram_file
from simlib.views.story.steps import all_steps
from simlib.views.story.wording import printable
from simlib.views.svg import tag
from simlib.views.theme import css

if TYPE_CHECKING:
    import pandas as pd


class IntentTrace:
    """What happened to one intent. It prints as sentences, and shows itself as a sequence diagram."""

    def __init__(self, scenario: Scenario, intent: int) -> None:
        self._trace = trace_of(scenario, intent)
        self.intent, self.outcome, self.effects = self._trace.intent, self._trace.outcome.value, self._trace.effects
        self.summary = narration.summary(self._trace)

    def frame(self) -> pd.DataFrame:
        """A row for each step, with nothing folded. Times are seconds since the intent began."""
        import pandas as pd

        rows = [(step.time, step.actor, step.kind, step.label, step.words.sentence) for step in all_steps(self._trace)]
        return pd.DataFrame(rows, columns=["time", "actor", "kind", "label", "sentence"])

    def to_svg(self, theme: str = "light") -> str:
        """The sequence diagram as the text of an SVG file, "light" or "dark"."""
        try:
            is_dark = parse_choice(theme, ("light", "dark")) == "dark"
        except ValueError as error:
            raise LabError(f"theme: {error}") from None
        return diagram_file(self._trace, theme="dark" if is_dark else "light")

    def to_mermaid(self) -> str:
        return mermaid(self._trace)

    def save(self, path: str | Path, theme: str = "light") -> None:
        """Write the sequence diagram to an SVG file."""
        if Path(path).suffix.lower() != ".svg":
            raise LabError(f"{path}: a diagram is saved as SVG, so the name must end in .svg")
        files.write(path, self.to_svg(theme))

    def __repr__(self) -> str:
        lines = [f"Intent {self.intent}: {self.outcome}", self.summary, "", *narration.sentences(self._trace)]
        return printable(lines)

    def _repr_html_(self) -> str:
        """Unlike the SVG file, this follows the notebook's theme."""
        return tag("div", tag("style", css(SHEET)), diagram(self._trace), class_="tex2jax_ignore mathjax_ignore")

    def _repr_svg_(self) -> str:
        return self.to_svg()
