"""Draw the answer to a what-if as one 16:9 picture: the sentence, a bar for each design, the costs and the causes.

It is laid out once, as boxes and labels. SVG needs no library, and matplotlib is loaded only for a PNG.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from simlib.analysis.sampling.answer import Answer
from simlib.analysis.sampling.comparison import Measured
from simlib.scenario.measures import BAD_OUTCOMES
from simlib.views.documents import answer as words
from simlib.views.documents.amounts import amount, change_cell, is_faint, side_by_side
from simlib.views.documents.document import Inline, plain
from simlib.views.svg import picture, shorten, tag, text, text_width, wrap
from simlib.views.theme import OUTCOMES, colours
from simlib.words import printable

WIDTH, HEIGHT = 960, 540
_MARGIN, _MOST_ROWS = 32, 6
_BAR_LEFT, _BAR_WIDTH, _FOOT = 232, 250, HEIGHT - 18
_DIFFERENCE, _COSTS = 680, (765, 845, WIDTH - _MARGIN)  # the right edges of those columns


class _Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str  # a name in the theme


class _Label(NamedTuple):
    x: float
    y: float
    words: str
    size: float = 14
    colour: str = "ink"
    is_bold: bool = False
    anchor: str = "start"


def answer_picture(answer: Answer, headline: str, note: str = "", focus: int = 0) -> Markup:
    """Draw the SVG. `note` goes into the footer. `focus` is the alternative to explain, by default the best."""
    parts = (
        tag("rect", x=each.x, y=each.y, width=each.width, height=each.height, fill=f"var(--a2a-{each.colour})")
        if isinstance(each, _Rectangle)
        else text(
            each.x,
            each.y,
            each.words,
            anchor=each.anchor,
            style=f"font-size:{each.size:g}px;fill:var(--a2a-{each.colour});font-weight:{700 if each.is_bold else 400}",
        )
        for each in _layout(answer, headline, note, focus)
    )
    return picture(WIDTH, HEIGHT, parts, label=headline, class_="a2a-answer")


def answer_png(answer: Answer, headline: str, note: str = "") -> bytes:
    """Draw the same picture at 1920 by 1080 pixels."""
    from matplotlib.patches import Rectangle

    from simlib.views.charts import plotting

    named = colours()
    with plotting.styled():
        figure = plotting.figure(WIDTH, HEIGHT)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(HEIGHT, 0))
        axes.set_axis_off()
        for each in _layout(answer, headline, note):
            if isinstance(each, _Rectangle):
                axes.add_patch(Rectangle((each.x, each.y), each.width, each.height, facecolor=named[each.colour]))
            else:
                side, weight = "right" if each.anchor == "end" else "left", "bold" if each.is_bold else "normal"
                axes.text(each.x, each.y, each.words, size=each.size, color=named[each.colour], ha=side, weight=weight)
    return plotting.saved(figure, "png")


def _layout(answer: Answer, headline: str, note: str, focus: int = 0) -> Iterator[_Rectangle | _Label]:
    room = WIDTH - 2 * _MARGIN
    size = next((size for size in (24, 21) if len(wrap(headline, room / 1.1, size)) <= 2), 18)
    y = 20.0
    for line in _lines(headline, room / 1.1, size, 3):
        y += size * 1.25
        yield _Label(_MARGIN, y, line, size, is_bold=True)
    base, *others = answer.compared.designs
    kept = sorted(others, key=lambda each: (bool(each.unknown), each.figures["bad"].value))[: _MOST_ROWS - 1]
    designs = [base, *(each for each in others if each in kept)]
    pitch = min(48, 216 // len(designs))
    yield from _bars(designs, y + 42, pitch)
    y += 52 + pitch * len(designs) + 20
    yield from _legend(designs, y)
    footer = [
        f"Simulated by A2A Recovery Lab. {words.counts_note(answer)}",
        f"The best {len(kept)} of {len(others)} alternatives are shown." if len(kept) < len(others) else "",
        words.guess_note(answer),
        note,
    ]
    lines = _lines(" ".join(footer), room, 11, 3)
    for count, line in enumerate(reversed(lines)):
        yield _Label(_MARGIN, _FOOT - 14 * count, line, 11, "muted")
    yield from _causes(answer, focus, y + 52, _FOOT - 14 * len(lines) - 8)


def _bars(designs: Sequence[Measured], top: float, pitch: float) -> Iterator[_Rectangle | _Label]:
    yield _Label(_BAR_LEFT, top, f"bad outcomes {designs[0].unit}", 12, "muted")
    titles = {"difference": _DIFFERENCE} if designs[1:] else {}
    for title, edge in (titles | dict(zip(words.COSTS.values(), _COSTS, strict=True))).items():
        for count, line in enumerate(reversed(wrap(title, 64))):
            yield _Label(edge, top - 14 * count, line, 12, "muted", anchor="end")
    longest = max((each.figures["bad"].value for each in designs if not each.unknown), default=0) or 1
    places, changes = side_by_side(designs, "bad")
    for row, design in enumerate(designs):
        y = top + 10 + pitch * row
        middle, x = y + pitch / 2, float(_BAR_LEFT)
        yield _Rectangle(_MARGIN, y, WIDTH - 2 * _MARGIN, 1, "rule")
        lines = _lines(design.label, _BAR_LEFT - _MARGIN - 10, 13, 2)
        for count, line in enumerate(lines):
            yield _Label(_MARGIN, middle + 12 - 7.5 * len(lines) + 15 * count, line, 13)
        for outcome in () if design.unknown else BAD_OUTCOMES:
            if width := _BAR_WIDTH * design.figures[outcome].value / longest:
                yield _Rectangle(x, middle - 10, width, 21, outcome)
                x += width
        yield from _figure(x + 8, middle, *amount(design, "bad", places), "start")
        if row:
            change = changes[row - 1]
            value, _, beside = plain(change_cell(change, "bad")).partition(" (")
            colour = ("accent" if change.value < 0 else "alarm") if change and change.excludes_zero else "ink"
            yield from _figure(_DIFFERENCE, middle, value, beside and f"({beside}", "end", colour)
        for name, edge in zip(words.COSTS, _COSTS, strict=True):
            is_worse = name in words.rising(designs[0], design)
            value = words.plain_figure(design, name)
            yield _Label(edge, middle + 5, value, 14, "alarm" if is_worse else "ink", is_worse, "end")


def _figure(x: float, y: float, value: str, beside: str, anchor: str, colour: str = "ink") -> Iterator[_Label]:
    yield _Label(x, y + (0 if beside else 5), value, 16, colour, True, anchor)
    yield _Label(x, y + 13, beside, 11, "muted", anchor=anchor)


def _legend(designs: Sequence[Measured], y: float) -> Iterator[_Rectangle | _Label]:
    x = float(_MARGIN)
    for outcome in BAD_OUTCOMES:
        if any(not is_faint(each.figures[outcome]) and each.figures[outcome].value for each in designs):
            label = f"{OUTCOMES[outcome].label}: {OUTCOMES[outcome].meaning}"
            if x + 16 + text_width(label) > WIDTH - _MARGIN:
                x, y = _MARGIN, y + 17
            yield _Rectangle(x, y - 10, 11, 11, outcome)
            yield _Label(x + 16, y, label, 12, "muted")
            x += 34 + text_width(label)


def _causes(answer: Answer, focus: int, top: float, bottom: float) -> Iterator[_Rectangle | _Label]:
    """List the baseline's causes, and beside them what one alternative changes, as far as there is room."""
    base = answer.columns[0]
    lists: dict[str, list[tuple[str, Inline]]] = {
        f"Causes, {base.measured.unit}": [
            (each.measure, words.cause_words(each, base)) for each in words.leading_causes(base, 4)
        ]
    }
    if len(answer.columns) > 1:
        best = focus or words.best_alternative(answer)
        lists[f"With {answer.columns[best].label}"] = words.change_lines(answer, best, 4)
    width = (WIDTH - 2 * _MARGIN + 24) / len(lists) - 24
    for side, (title, entries) in enumerate(lists.items()):
        x, y = _MARGIN + side * (width + 24), top
        if entries:
            yield _Label(x, y, shorten(printable(title), width / 1.1, 14), 14, is_bold=True)
        for measure, entry in entries:
            lines = _lines(plain(entry), width - 16, 13, 4)
            if y + 7 + 16 * len(lines) > bottom:
                break
            y += 7
            yield _Rectangle(x, y + 6, 11, 11, measure if measure in OUTCOMES else "line")
            for line in lines:
                y += 16
                yield _Label(x + 16, y, line, 13)


def _lines(sentence: str, width: float, size: float, most: int) -> list[str]:
    lines = wrap(printable(sentence), width, size)
    return lines if len(lines) <= most else [*lines[: most - 1], shorten(" ".join(lines[most - 1 :]), width, size)]
