"""Users get one intent's trace in this form."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from simlib import outputs
from simlib.errors import parsed
from simlib.model import trace_of
from simlib.model.engine.trace import Sent
from simlib.scenario.schema import Scenario
from simlib.scenario.units import parse_choice
from simlib.views.story import narration
from simlib.views.story.mermaid import mermaid
from simlib.views.story.page import if_trusted
from simlib.views.story.participants import Participants, actor_of
from simlib.views.story.sequence import SHEET, diagram, diagram_file
from simlib.views.story.steps import Step, all_steps
from simlib.views.svg import tag
from simlib.views.theme import css
from simlib.words import printable

if TYPE_CHECKING:
    import pandas as pd


class IntentTrace:
    """This tells what happened to one `intent`: its `outcome`, its number of `effects`, and a `summary` of why.

    It prints as sentences, and shows itself in a notebook as a sequence diagram.
    """

    def __init__(self, scenario: Scenario, intent: int) -> None:
        self._trace = trace_of(scenario, intent)
        self.intent, self.outcome, self.effects = self._trace.intent, self._trace.outcome.value, self._trace.effects
        self.summary = narration.summary(self._trace)

    def frame(self) -> pd.DataFrame:
        """Return a row for each step, with nothing folded. Times are seconds since the intent began."""
        import pandas as pd

        steps = all_steps(participants := Participants(self._trace))
        rows = [(step.time, _actor(participants, step), step.kind, step.label, step.words.sentence) for step in steps]
        frame = pd.DataFrame(rows, columns=["time", "actor", "kind", "label", "sentence"])
        return (
            frame.assign(hop=[step.record.hop for step in steps if step.record])
            if self._trace.scenario.agents
            else frame
        )

    def to_svg(self, theme: str = "light") -> str:
        """Return the sequence diagram as the text of an SVG file, "light" or "dark"."""
        is_dark = parsed("theme", parse_choice, theme, ("light", "dark")) == "dark"
        return diagram_file(self._trace, theme="dark" if is_dark else "light")

    def to_mermaid(self) -> str:
        return mermaid(self._trace)

    def save(self, path: str | Path, theme: str = "light") -> None:
        """Write the sequence diagram to an SVG file."""
        outputs.write(outputs.writable(path, [".svg"]), self.to_svg(theme))

    def __repr__(self) -> str:
        lines = [f"Intent {self.intent}: {self.outcome}", self.summary, "", *narration.sentences(self._trace)]
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        """Unlike the SVG file, this follows the notebook's theme."""
        picture = if_trusted(diagram(self._trace), otherwise=f"Intent {self.intent}: {self.summary}")
        return tag("div", tag("style", css(SHEET)), picture, class_="tex2jax_ignore mathjax_ignore")

    def _repr_svg_(self) -> str:
        return self.to_svg()


def _actor(participants: Participants, step: Step) -> str:
    record = step.record
    assert record
    actor = record.receiver if isinstance(record, Sent) and step.kind == "arrival" else actor_of(record)
    return participants.plain(record.hop, actor)
