"""A trace as a Mermaid sequence diagram, for Markdown."""

import re

from simlib.model.protocol import Fate
from simlib.model.trace import Effect, Sent, Trace
from simlib.views.story.sequence import Lanes
from simlib.views.story.steps import Step
from simlib.views.story.timeline import timeline_of
from simlib.views.story.wording import seconds


def mermaid(trace: Trace) -> str:
    """The text that goes inside a ```mermaid fence."""
    timeline = timeline_of(trace)
    ids = {name: name.replace(" ", "") for name in Lanes.of(trace, 0, 0).x}
    lines = [f"participant {id_} as {name}" for name, id_ in ids.items()]
    ids.setdefault("server", next(id_ for id_ in ids.values() if id_.startswith(("replica", "server"))))
    for row in timeline.rows:
        (step,) = row.steps
        if step is None:
            lines.append(f"Note over client,effect: {row.wait_words}")
        else:
            mark = " (here it goes wrong)" * (step is timeline.sides[0].wrong)
            time = "" if step.kind == "outcome" else f"{seconds(step.time)} "
            lines.append(f"{_shape(step, ids)}: {_plain(time + step.label + mark)}")
    return "\n    ".join(["sequenceDiagram", *lines])


def _shape(step: Step, ids: dict[str, str]) -> str:
    record = step.record
    if isinstance(record, Sent) and step.kind != "arrival":
        line = "--" if record.step.endswith(".reply") else "-"
        tip = ")" if step.kind == "departure" else ">>" if record.fate in (Fate.DELIVERED, Fate.IGNORED) else "x"
        return f"{ids[record.sender]}{line}{tip}{ids[record.receiver]}"
    if isinstance(record, Effect):
        return f"{ids[step.actor]}-{'>>' if record.applied else 'x'}effect"
    return f"Note over {ids.get(step.actor, 'client,effect')}"


def _plain(words: str) -> str:
    """Everything but letters, digits and mild punctuation as Mermaid's character codes."""
    return re.sub(r"[^\w .,:()]", lambda found: f"#{ord(found[0])};", words)
