"""The sequence diagram. Each step has a line to itself, so that no two labels can meet. Its sheet is sequence.css."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from markupsafe import Markup

from simlib.model.protocol import Fate
from simlib.model.trace import Effect, Happening, Note, Sent, Trace
from simlib.views.story.steps import Step, replicas_of
from simlib.views.story.timeline import Row, Side, Timeline, timeline_of
from simlib.views.story.wording import fault_words, seconds
from simlib.views.svg import Child, picture, shorten, tag, text, text_width, wrap
from simlib.views.theme import Theme, badge, standalone

SHEET = "story/sequence.css"
HEAD = 24
_ROW, _BANNER, _LINE = 21, 17, 16
_GUTTER, _LANE = 50, 64


def diagram(*traces: Trace, width: int = 640) -> Markup:
    """The diagram under its title and summary, for a page that has `theme.css(SHEET)`."""
    return Sequence(timeline_of(*traces), width).draw(captioned=True)


def diagram_file(*traces: Trace, width: int = 640, theme: Theme = "light") -> str:
    """The same as an SVG file, which needs no style sheet."""
    return standalone(diagram(*traces, width=width), SHEET, theme=theme)


@dataclass(frozen=True)
class Lanes:
    """Where one side's actors stand."""

    left: float
    right: float
    x: dict[str, float]
    server: float  # the first replica

    @classmethod
    def of(cls, trace: Trace, left: float, width: float) -> "Lanes":
        proxy = trace.scenario.proxy
        callers = ["client", "proxy"] if proxy.retries or proxy.idle_timeout else ["client"]
        replicas = replicas_of(trace) or ["server"]
        right = left + max(width, 200 + _LANE * (len(callers) + len(replicas) - 1))
        first = left + min(0.14 * (right - left), 62)
        last = right - 28 - max(_LANE, 0.22 * (right - left) / len(replicas))
        x = {name: first + _LANE * place for place, name in enumerate(callers)}
        x |= {name: last - _LANE * (len(replicas) - place) for place, name in enumerate(replicas, 1)}
        return cls(left, right, x | {"effect": right - 28}, x[replicas[0]])

    def fit(self, words: str, x: float, margin: float = 7) -> tuple[str, float, float]:
        """Words cut to this side's width, their centre as near to `x` as fits, and half their width with a margin."""
        words = shorten(words, self.right - self.left - 2 * margin - 18)
        half = text_width(words) / 2 + margin
        return words, min(max(x, self.left + 12 + half), self.right - 2 - half), half


class Sequence:
    def __init__(self, timeline: Timeline, width: int) -> None:
        self._timeline = timeline
        self.lanes: list[Lanes] = []
        for side in timeline.sides:
            left = self.lanes[-1].right if self.lanes else _GUTTER
            self.lanes.append(Lanes.of(side.trace, left, (width - _GUTTER) / len(timeline.sides)))
        self.width = round(self.lanes[-1].right)
        self.head = HEAD + _LINE * (len(timeline.sides) > 1)
        heights = [_ROW + _BANNER * any(self._banners(row)) for row in timeline.rows]
        self._bottoms = list(accumulate(heights, initial=self.head + 2))[1:]
        self._y = {step: y - _ROW / 2 for row, y in self._placed() for step in row.steps if step}

    def draw(self, captioned: bool = False) -> Markup:
        sides = self._timeline.sides
        caption, top = self._caption() if captioned else (None, 0)
        drawing = tag(
            "g",
            (self._band(number, row, bottom) for number, (row, bottom) in enumerate(self._placed())),
            map(self._lifelines, sides, self.lanes),
            (self._row(number, row, bottom) for number, (row, bottom) in enumerate(self._placed())),
            transform=f"translate(0 {top})",
        )
        label = f"Sequence diagram of intent {sides[0].trace.intent}"
        return picture(self.width, top + self._bottoms[-1] + 3, caption, drawing, label=label, class_="a2a-sequence")

    def _placed(self) -> Iterator[tuple[Row, int]]:
        return zip(self._timeline.rows, self._bottoms, strict=True)

    def _caption(self) -> tuple[Child, int]:
        sides = self._timeline.sides
        name = sides[0].trace.scenario.name
        title = f"Intent {sides[0].trace.intent}" + f" of {name}" * bool(name)
        title += f", under {sides[0].title}" * (len(sides) == 1)
        texts, most = [text(4, 14, shorten(title, self.width / 1.1 - 8), class_="a2a-strong")], 0
        for side, lanes in zip(sides, self.lanes, strict=True):
            left = lanes.left + 6 if len(sides) > 1 else 4
            lines = wrap(side.summary, lanes.right - left - 8)
            texts += [text(left, 32 + _LINE * place, line) for place, line in enumerate(lines)]
            most = max(most, len(lines))
        return texts, 26 + _LINE * most

    def _banners(self, row: Row) -> list[str]:
        """What is pointed out above a row, on each side."""
        differs = ["first difference"] * (row is self._timeline.first_difference)
        return [
            "; ".join(differs + ["here it goes wrong"] * (step is not None and step is side.wrong))
            for side, step in zip(self._timeline.sides, row.steps, strict=True)
        ]

    def _band(self, number: int, row: Row, bottom: int) -> Markup:
        return tag("rect", y=bottom - _ROW, width=self.width, height=_ROW, rx=4, class_="a2a-band", data_row=number)

    def _lifelines(self, side: Side, lanes: Lanes) -> Iterator[Markup]:
        end = self._bottoms[-1] - _ROW
        if len(self.lanes) > 1:
            title = shorten(side.title, (lanes.right - lanes.left - 12) / 1.1)
            yield text((lanes.left + lanes.right) / 2, 13, title, anchor="middle", class_="a2a-strong")
            yield _line(lanes.left, 0, lanes.left, end + _ROW, class_="a2a-divider")
        for name, x in lanes.x.items():
            yield _line(x, self.head, x, end, class_="a2a-lifeline")
            half = text_width(name, bold=True) / 2 + 4
            yield tag("rect", x=x - half, y=self.head - 21, width=2 * half, height=20, rx=4, class_="a2a-actor")
            yield text(x, self.head - 7, name, anchor="middle", class_="a2a-strong")

    def _row(self, number: int, row: Row, bottom: int) -> Markup:
        y = bottom - _ROW / 2
        is_new_time = not row.wait and (
            number == 0 or seconds(self._timeline.rows[number - 1].time) != seconds(row.time)
        )
        parts: list[Child] = [
            text(_GUTTER - 5, y + 4, seconds(row.time), anchor="end", class_="a2a-muted") if is_new_time else None
        ]
        for side, lanes, step, banner in zip(
            self._timeline.sides, self.lanes, row.steps, self._banners(row), strict=True
        ):
            if banner:
                parts.append(_banner(lanes, bottom, banner))
            if step:
                parts.append(self._step(side, lanes, step, y))
            elif row.wait:
                parts.append(_fold(lanes, y, row.wait_words, "a2a-wait"))
        return tag("g", parts, class_="a2a-row", data_row=number)

    def _step(self, side: Side, lanes: Lanes, step: Step, y: float) -> Markup:
        record = step.record
        if isinstance(record, Sent):
            partner = next((other for other in side.steps if other.record is record and other is not step), None)
            shapes: Child = _message(lanes, step, record, y, self._y[partner] if partner else None)
        elif isinstance(record, Effect):
            shapes = _effect(lanes, step, record, y)
        elif step.kind == "fold":
            shapes = _fold(lanes, y, step.label, "a2a-polls")
        elif step.kind == "outcome":
            words, x, half = lanes.fit(step.label, (lanes.left + lanes.right) / 2, margin=22)
            label = text(x - half + 26, y + 5, words, class_="a2a-strong")
            shapes = [badge(side.trace.outcome, x - half, y - 7.5), label]
        else:
            shapes = [self._downtime(side, lanes, step, y), _pill(lanes, lanes.x[step.actor], y, step.label)]
        return tag(
            "g",
            tag("title", step.words.sentence, (f" Scripted: {fault_words(fault)}." for fault in step.faults)),
            tag("rect", x=lanes.left, y=y - _ROW / 2, width=lanes.right - lanes.left, height=_ROW, class_="a2a-hit"),
            shapes,
            _bolt(lanes.left + 2, y) if step.faults else None,
            class_=f"a2a-step a2a-is-{step.kind}" + " a2a-trouble" * step.words.is_trouble,
            data_handles=" ".join(f"{name}:{nth}" for name, nth in step.handles) or None,
            data_label=step.label,
        )

    def _downtime(self, side: Side, lanes: Lanes, step: Step, y: float) -> Markup | None:
        if not (isinstance(step.record, Note) and step.record.kind is Happening.CRASH):
            return None
        later = side.steps[side.steps.index(step) :]
        backs = (s for s in later if s.actor == step.actor and getattr(s.record, "kind", None) is Happening.RESTART)
        x = lanes.x[step.actor]
        return _line(x, y, x, self._y[next(backs, later[-1])] - _ROW / 2, class_="a2a-down")


def _message(lanes: Lanes, step: Step, message: Sent, y: float, other_y: float | None) -> Iterator[Markup]:
    """An arrow. One that is on its way for several rows turns down beside its receiver, and comes in later."""
    start, end = lanes.x[message.sender], lanes.x.get(message.receiver, lanes.server)
    way = 1 if end > start else -1
    near = lanes.x.get("proxy", lanes.x["client"])
    level = y + 7
    turn = end - way * (14 + 4 * (message.nth % 3) + 2 * message.is_copy)
    if message.arrives is None:
        end = lanes.server - 22 if way > 0 else near + 22
    points = [(start, level), (end - way * 6, level)]
    if other_y is not None:
        is_leaving = step.kind == "departure"
        points = [(start, level), (turn, level), (turn, other_y + 7)] if is_leaving else [(turn, level), points[1]]
    is_reply = message.step.endswith(".reply")
    yield tag("polyline", points=_spell(points), class_="a2a-wire" + " a2a-reply" * is_reply)
    if step.kind != "departure":
        if message.fate in (Fate.DELIVERED, Fate.IGNORED):
            yield _head(end, level, way)
        else:
            yield tag("path", d=f"M{end - way * 5 - 4:.1f} {level - 4}l8 8m0 -8l-8 8", class_="a2a-cross")
    middle, clear = (near + lanes.server) / 2, text_width(step.label) / 2 + 12
    if step.kind == "arrival":
        middle = turn - way * (clear - 8)
    elif message.arrives is None:
        middle = min(middle, end - clear) if way > 0 else max(middle, end + clear)
    words, x, _ = lanes.fit(step.label, middle, margin=0)
    yield text(x, y + 3, words, anchor="middle", class_="a2a-said" + " a2a-muted" * (message.fate is Fate.IGNORED))


def _effect(lanes: Lanes, step: Step, effect: Effect, y: float) -> Iterator[Markup]:
    _, x, half = lanes.fit(step.label, lanes.x["effect"])
    yield _line(lanes.x[step.actor], y, x - half - 5, y, class_="a2a-wire")
    yield _head(x - half, y, 1)
    yield _pill(lanes, x, y, step.label, "a2a-done" if effect.applied else "")


def _pill(lanes: Lanes, x: float, y: float, label: str, class_: str = "") -> Markup:
    words, x, half = lanes.fit(label, x)
    box = tag("rect", x=x - half, y=y - 8.5, width=2 * half, height=17, rx=5)
    return tag("g", box, text(x, y + 4.2, words, anchor="middle"), class_=f"a2a-pill {class_}".strip())


def _fold(lanes: Lanes, y: float, label: str, class_: str) -> Markup:
    """A break across the lifelines."""
    words, x, half = lanes.fit(label, (lanes.left + lanes.right) / 2)
    return tag(
        "g",
        tag("rect", x=lanes.left + 8, y=y - 3, width=lanes.right - lanes.left - 12, height=6, class_="a2a-gap"),
        (_line(lanes.left + 8, y + side, lanes.right - 4, y + side) for side in (-3, 3)),
        tag("rect", x=x - half, y=y - 8, width=2 * half, height=16, rx=8, class_="a2a-gap"),
        text(x, y + 4.2, words, anchor="middle", class_="a2a-muted"),
        class_=f"a2a-fold {class_}",
    )


def _banner(lanes: Lanes, bottom: int, words: str) -> Markup:
    top, width = bottom - _ROW - _BANNER + 2, lanes.right - lanes.left - 3
    return tag(
        "g",
        tag("rect", x=lanes.left + 2, y=top, width=width, height=_ROW + _BANNER - 2, rx=4, class_="a2a-frame"),
        tag("rect", x=lanes.left + 2, y=top, width=text_width(words, bold=True) + 10, height=15, rx=4),
        text(lanes.left + 7, top + 11.5, words),
        class_="a2a-banner" + " a2a-wrong" * ("wrong" in words) + " a2a-differs" * ("difference" in words),
    )


def _bolt(x: float, y: float) -> Markup:
    """Marks a scripted fault."""
    return tag("path", d=f"M{x + 7:.1f} {y - 8}l-7 9h4l-2 7l7 -9h-4z", class_="a2a-bolt")


def _head(x: float, y: float, way: int) -> Markup:
    return tag("polygon", points=_spell([(x, y), (x - 8 * way, y - 3.5), (x - 8 * way, y + 3.5)]), class_="a2a-tip")


def _line(x1: float, y1: float, x2: float, y2: float, class_: str | None = None) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, class_=class_)


def _spell(points: list[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
