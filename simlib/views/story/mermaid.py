"""This module writes a trace as a Mermaid sequence diagram, for Markdown."""

import re

from simlib.model.engine.trace import Effect, Sent, Trace
from simlib.views.story.lanes import EFFECT, Lanes
from simlib.views.story.participants import Lane, Participants
from simlib.views.story.steps import Step
from simlib.views.story.timeline import timeline_of
from simlib.views.story.wording import seconds


def mermaid(trace: Trace) -> str:
    """Return the text that goes inside a ```mermaid fence."""
    timeline = timeline_of(trace)
    (side,) = timeline.sides
    participants, hops = side.participants, list(side.participants.hops)
    # An agent's name is its user's text, so an id has the agent's number instead.
    lanes = Lanes.of(participants, 0, 0, timeline.quiet).x
    ids = {
        lane: participants.plain(*lane).replace(" ", "") + (f"_{hops.index(lane.hop)}" if lane.hop else "")
        for lane in lanes
    }
    names = {lane: "effect" if lane == EFFECT else participants.name(*lane).removeprefix("the ") for lane in lanes}
    lines = [f"participant {ids[lane]} as {_plain(names[lane])}" for lane in lanes]
    across = f"Note over client,{[*ids.values()][-1]}"
    for row in timeline.rows:
        (step,) = row.steps
        if step is None:
            lines.append(f"{across}: {row.wait_words}")
        else:
            mark = " (here it goes wrong)" if step is side.wrong else ""
            time = "" if step.kind == "outcome" else f"{seconds(step.time)} "
            lines.append(f"{_shape(step, participants, ids) or across}: {_plain(time + step.label + mark)}")
    return "\n    ".join(["sequenceDiagram", *lines])


def _shape(step: Step, participants: Participants, ids: dict[Lane, str]) -> str | None:
    record = step.record
    if step.lane is None:
        return None
    if isinstance(record, Sent) and step.kind != "arrival":
        line = "--" if record.step.endswith(".reply") else "-"
        tip = ")" if step.kind == "departure" else ">>" if record.gets_through else "x"
        return f"{ids[step.lane]}{line}{tip}{ids[participants.ends(record)[1]]}"
    if isinstance(record, Effect) and EFFECT in ids:
        return f"{ids[step.lane]}-{'>>' if record.applied else 'x'}effect"
    return f"Note over {ids[step.lane]}"


def _plain(words: str) -> str:
    """Replace everything but letters, digits and mild punctuation with Mermaid's character codes."""
    return re.sub(r"[^\w .,:()]", lambda found: f"#{ord(found[0])};", words)
