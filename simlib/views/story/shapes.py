"""Sequence diagrams are made of these shapes, which know nothing of traces. Their sheet is sequence.css."""

from collections.abc import Iterator

from markupsafe import Markup

from simlib.views.story.lanes import Lanes
from simlib.views.story.wording import seconds
from simlib.views.svg import Child, rect, shorten, tag, text, text_width

HEAD, RAISE, ROW, BANNER = 24, 13, 21, 17  # heights
GUTTER = 50  # the width of the times on the left
GOES_WRONG = {"a2a-wrong": "here it goes wrong"}


def lifelines(lanes: Lanes, top: float, end: float) -> Iterator[Markup]:
    """Draw the lifelines, with their names above `top`."""
    for x in lanes.x.values():
        yield line(x, top, x, end, class_="a2a-lifeline")
    for head, centre in lanes.heads:
        height = 20 + (RAISE if head.pitch else 0)
        yield rect(centre - head.width / 2, top - 1 - height, head.width, height, rx=4, class_="a2a-actor")
    for name, x, is_raised in lanes.names():
        yield text(x, top - 7 - RAISE * is_raised, name, anchor="middle", class_="a2a-strong")


def clock(y: float, time: float, before: float | None) -> Markup | None:
    """Write a row's time, unless it reads as that of the row before."""
    is_new = before is None or seconds(before) != seconds(time)
    return text(GUTTER - 5, y + 4, seconds(time), anchor="end", class_="a2a-muted") if is_new else None


def step(lanes: Lanes, y: float, told: str, drawn: Child, is_fault: bool, class_: str, **data: object) -> Markup:
    """Wrap the drawing of a step, with its sentence as a tooltip and a bolt if a scripted fault was injected there."""
    area = rect(lanes.left, y - ROW / 2, lanes.right - lanes.left, ROW, class_="a2a-hit")
    bolt = tag("path", d=f"M{lanes.left + 9:.1f} {y - 8}l-7 9h4l-2 7l7 -9h-4z", class_="a2a-bolt") if is_fault else None
    return tag("g", tag("title", told), area, drawn, bolt, class_=f"a2a-step {class_}", **data)


def wire(path: str, is_reply: bool) -> Markup:
    return tag("path", d=path, class_="a2a-wire" + (" a2a-reply" if is_reply else ""))


def arrow(start: float, end: float, y: float, is_reply: bool = False, gets_through: bool = True) -> Child:
    """Draw a level arrow. It ends in a cross if its message never got through."""
    way = 1 if end > start else -1
    tip = tag("path", d=f"M{end:.1f} {y}l{-8 * way} -3.5v7z", class_="a2a-tip")
    cross = tag("path", d=f"M{end - way * 5 - 4:.1f} {y - 4}l8 8m0 -8l-8 8", class_="a2a-cross")
    return wire(f"M{start:.1f} {y}H{end - way * 6:.1f}", is_reply), tip if gets_through else cross


def said(lanes: Lanes, x: float, y: float, label: str, is_muted: bool = False) -> Markup:
    """Write the words on an arrow."""
    words, x, _ = lanes.fit(label, x, margin=0)
    return text(x, y + 3, words, anchor="middle", class_="a2a-said" + (" a2a-muted" if is_muted else ""))


def pill(lanes: Lanes, x: float, y: float, label: str, class_: str = "", tab: str = "") -> Markup:
    """Draw a label in a rounded box. `tab` stands apart, before the label."""
    room = text_width(tab, bold=True) + 8 if tab else 0
    words, x, half = lanes.fit(label, x, margin=7 + room / 2)
    parts = [rect(x - half, y - 8.5, 2 * half, 17, rx=5)]
    if tab:
        parts.append(line(x - half + room, y - 8.5, x - half + room, y + 8.5))
        parts.append(text(x - half + room / 2 + 0.5, y + 4.2, tab, anchor="middle", class_="a2a-strong"))
    return tag("g", parts, text(x + room / 2, y + 4.2, words, anchor="middle"), class_=f"a2a-pill {class_}".strip())


def fold(lanes: Lanes, y: float, label: str, class_: str) -> Markup:
    """Draw a break across the lifelines."""
    words, x, half = lanes.fit(label, (lanes.left + lanes.right) / 2)
    return tag(
        "g",
        rect(lanes.left + 8, y - 3, lanes.right - lanes.left - 12, 6, class_="a2a-gap"),
        (line(lanes.left + 8, y + side, lanes.right - 4, y + side) for side in (-3, 3)),
        rect(x - half, y - 8, 2 * half, 16, rx=8, class_="a2a-gap"),
        text(x, y + 4.2, words, anchor="middle", class_="a2a-muted"),
        class_=f"a2a-fold {class_}",
    )


def banner(lanes: Lanes, bottom: int, notes: dict[str, str]) -> Markup:
    """Frame the row that ends at `bottom`, and write above it the notes, which are given by their CSS class."""
    top = bottom - ROW - BANNER + 2
    words = shorten("; ".join(notes.values()), (lanes.right - lanes.left - 14) / 1.1)
    box = rect(lanes.left + 2, top, text_width(words, bold=True) + 10, 15, rx=4)
    label = box, text(lanes.left + 7, top + 11.5, words)
    return tag("g", frame(lanes, top, bottom - top), label, class_=" ".join(["a2a-banner", *notes]))


def frame(lanes: Lanes, top: float, height: float) -> Markup:
    return rect(lanes.left + 2, top, lanes.right - lanes.left - 3, height, rx=4, class_="a2a-frame")


def line(x1: float, y1: float, x2: float, y2: float, class_: str | None = None) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, class_=class_)
