"""This module draws the sequence diagram. Each step has its own row, so that no two labels can meet."""

import json
from collections.abc import Iterator
from itertools import accumulate

from markupsafe import Markup

from simlib.model.engine.causes import DeliveryStatus
from simlib.model.engine.trace import Effect, EventKind, Note, Sent, Trace
from simlib.views.documents.faults import fault_words
from simlib.views.story import shapes
from simlib.views.story.lanes import EFFECT, Lanes
from simlib.views.story.participants import Lane, Participants
from simlib.views.story.shapes import BANNER, GUTTER, HEAD, RAISE, ROW
from simlib.views.story.steps import Step
from simlib.views.story.timeline import Row, Side, Timeline, timeline_of
from simlib.views.svg import Child, picture, shorten, tag, text, text_width, wrap
from simlib.views.theme import Theme, badge, standalone

SHEET = "story/sequence.css"
_LINE = 16
_BACK = {EventKind.CRASH: EventKind.RESTART, EventKind.CLIENT_DOWN: EventKind.CLIENT_UP}


def diagram(*traces: Trace, width: int = 640) -> Markup:
    """Draw the diagram under its title and summary, for a page that has `theme.css(SHEET)`."""
    return SequenceDiagram(timeline_of(*traces), width).draw(captioned=True)


def diagram_file(*traces: Trace, width: int = 640, theme: Theme = "light") -> str:
    """Draw the diagram as an SVG file, which needs no style sheet."""
    return standalone(diagram(*traces, width=width), SHEET, theme=theme)


class SequenceDiagram:
    def __init__(self, timeline: Timeline, width: int) -> None:
        self._timeline = timeline
        self.lanes: list[Lanes] = []
        for side in timeline.sides:
            left = self.lanes[-1].right if self.lanes else GUTTER
            self.lanes.append(Lanes.of(side.participants, left, (width - GUTTER) / len(timeline.sides), timeline.quiet))
        self.width = round(self.lanes[-1].right)
        self.titles = _LINE * (len(timeline.sides) > 1)
        self.raised = RAISE * any(lanes.numbers for lanes in self.lanes)
        self.head = self.titles + self.raised + HEAD
        heights = [ROW + BANNER * any(self._banners(row)) for row in timeline.rows]
        self._bottoms = list(accumulate(heights, initial=self.head + 2))[1:]
        rows = zip(timeline.rows, self._bottoms, strict=True)
        self._y = {step: bottom - ROW / 2 for row, bottom in rows for step in row.steps if step}

    def draw(self, captioned: bool = False) -> Markup:
        sides = self._timeline.sides
        caption, top = self._caption() if captioned else (None, 0)
        bands = (
            tag("rect", y=bottom - ROW, width=self.width, height=ROW, rx=4, class_="a2a-band", data_row=number)
            for number, bottom in enumerate(self._bottoms)
        )
        lifelines, rows = map(self._lifelines, sides, self.lanes), map(self._row, range(len(self._bottoms)))
        drawing = tag("g", bands, lifelines, rows, transform=f"translate(0 {top})")
        label = f"Sequence diagram of intent {sides[0].trace.intent}"
        return picture(self.width, top + self._bottoms[-1] + 3, caption, drawing, label=label, class_="a2a-sequence")

    def _caption(self) -> tuple[Child, int]:
        sides = self._timeline.sides
        texts, most = [text(4, 14, shorten(self._timeline.title, self.width / 1.1 - 8), class_="a2a-strong")], 0
        for side, lanes in zip(sides, self.lanes, strict=True):
            left = lanes.left + 6 if len(sides) > 1 else 4
            lines = wrap(side.summary, lanes.right - left - 8)
            texts += [text(left, 32 + _LINE * index, line) for index, line in enumerate(lines)]
            most = max(most, len(lines))
        remarks = [line for remark in self._timeline.remarks for line in wrap(remark, self.width - 12)]
        texts += [text(4, 32 + _LINE * index, line, class_="a2a-muted") for index, line in enumerate(remarks, most)]
        return texts, 26 + _LINE * (most + len(remarks))

    def _banners(self, row: Row) -> Iterator[dict[str, str]]:
        """For each side, yield the words that stand above a row, by their CSS class."""
        timeline = self._timeline
        for side, step in zip(timeline.sides, row.steps, strict=True):
            banner = {"a2a-differs": "first difference"} if row is timeline.first_difference else {}
            if step and step in side.marked[:1]:
                banner["a2a-marked"] = timeline.mark
            if step and step is side.wrong:
                banner |= shapes.GOES_WRONG
            yield banner

    def _lifelines(self, side: Side, lanes: Lanes) -> Iterator[Markup]:
        end = self._bottoms[-1] - ROW
        if len(self.lanes) > 1:
            title = shorten(side.title, (lanes.right - lanes.left - 12) / 1.1)
            yield text((lanes.left + lanes.right) / 2, 13, title, anchor="middle", class_="a2a-strong")
            yield shapes.line(lanes.left, 0, lanes.left, end + ROW, class_="a2a-divider")
        yield from shapes.lifelines(lanes, self.head, end)

    def _row(self, number: int) -> Markup:
        timeline, bottom = self._timeline, self._bottoms[number]
        row, y = timeline.rows[number], bottom - ROW / 2
        parts = [None if row.wait else shapes.clock(y, row.time, timeline.rows[number - 1].time if number else None)]
        for side, lanes, step, banner in zip(timeline.sides, self.lanes, row.steps, self._banners(row), strict=True):
            if banner:
                parts.append(shapes.banner(lanes, bottom, banner))
            elif step in side.marked:
                parts.append(tag("g", shapes.frame(lanes, bottom - ROW, ROW), class_="a2a-banner"))
            if step:
                parts.append(self._step(side, lanes, step, y))
            elif row.wait:
                parts.append(shapes.fold(lanes, y, row.wait_words, "a2a-wait"))
        is_cause = row.steps[0] is not None and row.steps[0] is timeline.sides[0].first_cause
        return tag("g", parts, class_="a2a-row", data_row=number, data_first_cause="" if is_cause else None)

    def _step(self, side: Side, lanes: Lanes, step: Step, y: float) -> Markup:
        record = step.record
        look = "a2a-done" if isinstance(record, Effect) and record.applied else ""
        if isinstance(record, Sent):
            partner = next((other for other in side.steps if other.record is record and other is not step), None)
            drawn: Child = _message(lanes, side.participants, step, record, y, self._y[partner] if partner else None)
        elif isinstance(record, Effect) and EFFECT in lanes.x:
            _, x, half = lanes.fit(step.label, lanes.x[EFFECT])
            arrow = shapes.arrow(lanes.x[side.participants.lane_of(record)], x - half, y)
            drawn = [arrow, shapes.pill(lanes, x, y, step.label, look)]
        elif step.kind == "fold":
            drawn = shapes.fold(lanes, y, step.label, "a2a-polls")
        elif step.kind == "outcome":
            words, x, half = lanes.fit(step.label, (lanes.left + lanes.right) / 2, margin=22)
            label = text(x - half + 26, y + 5, words, class_="a2a-strong")
            drawn = [badge(side.trace.outcome, x - half, y - 7.5), label]
        else:
            assert step.lane
            pill = shapes.pill(lanes, lanes.x[step.lane], y, step.label, look, lanes.tab(step.lane, step.label))
            drawn = [self._downtime(side, lanes, step, y), pill]
        faults = "".join(f" Scripted fault: {fault_words(fault, side.trace.scenario)}." for fault in step.faults)
        data = {"data_handles": json.dumps(step.fault_sites) if step.fault_sites else None, "data_label": step.label}
        class_ = f"a2a-is-{step.kind}" + (" a2a-trouble" if step.words.is_trouble else "")
        return shapes.step(lanes, y, step.words.sentence + faults, drawn, bool(faults), class_, **data)

    def _downtime(self, side: Side, lanes: Lanes, step: Step, y: float) -> Markup | None:
        if not (step.lane and isinstance(step.record, Note) and (back := _BACK.get(step.record.kind))):
            return None
        later = side.steps[side.steps.index(step) :]
        backs = (s for s in later if s.lane == step.lane and getattr(s.record, "kind", None) is back)
        x = lanes.x[step.lane]
        return shapes.line(x, y, x, self._y[next(backs, later[-1])] - ROW / 2, class_="a2a-down")


def _message(
    lanes: Lanes, participants: Participants, step: Step, message: Sent, y: float, other_y: float | None
) -> Iterator[Child]:
    """Draw an arrow. One that is on its way for several rows turns down beside its receiver, and comes in later."""
    start, end = (lanes.x[lane] for lane in participants.ends(message))
    way = 1 if message.to_server else -1
    # All of a hop's messages cross the space between these two.
    near = lanes.x.get(Lane(message.hop, "proxy"), lanes.x[participants.lane(message.hop, "client", message.client)])
    far = lanes.x[participants.replicas[message.hop][0]]
    turn, is_reply = end - way * (14 + 4 * (message.nth % 3) + 2 * message.is_copy), message.step.endswith(".reply")
    if message.arrives is None:
        end = far - 22 if way > 0 else near + 22
    if step.kind == "departure" and other_y:
        yield shapes.wire(f"M{start:.1f} {y + 7}H{turn:.1f}V{other_y + 7}", is_reply)
    else:
        yield shapes.arrow(turn if other_y else start, end, y + 7, is_reply, message.gets_through)
    middle, clear = (near + far) / 2, text_width(step.label) / 2 + 12
    if step.kind == "arrival":
        middle = turn - way * (clear - 8)
    elif message.arrives is None:
        middle = min(middle, end - clear) if way > 0 else max(middle, end + clear)
    yield shapes.said(lanes, middle, y, step.label, is_muted=message.status is DeliveryStatus.IGNORED)
