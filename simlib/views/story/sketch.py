"""Real runs leave no trace, so this module draws a sequence diagram from a plain list of lines."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from simlib.views.story import shapes
from simlib.views.story.lanes import Head, Lanes
from simlib.views.story.participants import Lane
from simlib.views.story.shapes import BANNER, GUTTER, HEAD, ROW
from simlib.views.svg import Child, picture


@dataclass(frozen=True)
class Line:
    time: float
    sender: str
    receiver: str | None  # None for something that the sender does by itself
    words: str
    is_reply: bool = False
    is_lost: bool = False
    is_fault: bool = False
    is_wrong: bool = False


def sketch(lines: Sequence[Line], label: str, width: int = 640) -> Markup:
    """The actors get their lanes in the order in which they first appear. `label` is what a screen reader says."""
    actors = dict.fromkeys(name for line in lines for name in (line.sender, line.receiver) if name)
    heads = [Head(name, [Lane("", name)], 1 if index else 0.5) for index, name in enumerate(actors)]
    lanes, rows, bottom = Lanes(heads, GUTTER, width - GUTTER, last_share=0.5), [], HEAD + 2
    for line, before in zip(lines, [None, *lines], strict=False):
        bottom += ROW + BANNER * line.is_wrong
        y, banner = bottom - ROW / 2, shapes.banner(lanes, bottom, shapes.GOES_WRONG) if line.is_wrong else None
        class_ = "a2a-trouble" if line.is_lost or line.is_wrong else ""
        step = shapes.step(lanes, y, line.words, _draw(lanes, line, y), line.is_fault, class_)
        rows.append([shapes.clock(y, line.time, before.time if before else None), banner, step])
    return picture(width, bottom + 3, shapes.lifelines(lanes, HEAD, bottom), rows, label=label, class_="a2a-sequence")


def _draw(lanes: Lanes, line: Line, y: float) -> Child:
    start = lanes.x[Lane("", line.sender)]
    if line.receiver is None:
        return shapes.pill(lanes, start, y, line.words)
    end = lanes.x[Lane("", line.receiver)]
    way = 1 if end > start else -1
    end -= way * 22 * line.is_lost
    arrow = shapes.arrow(start, end, y + 7, line.is_reply, gets_through=not line.is_lost)
    return arrow, shapes.said(lanes, (start + end) / 2, y, line.words)
