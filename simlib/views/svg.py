"""Write SVG and HTML as text. A plain `str` is always escaped, and only `Markup` passes as it is."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from markupsafe import Markup, escape

Child = str | None | Iterable["Child"]

FONT_SIZE = 12
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PLAIN = re.compile(r"[\w .,:;()#%-]*")
# Upper bounds of character widths in Arial and its look-alikes, in ems.
_WIDTHS = {"ijl'|": 0.23, " .,:;!ftI/[]·": 0.28, 'r-()"': 0.36, "cksvxyzJ": 0.5, "w": 0.73, "mM%": 0.89, "W@…—→←": 1.02}
_WIDTH_OF = {character: width for characters, width in _WIDTHS.items() for character in characters}


def tag(name: str, /, *children: Child, **attributes: object) -> Markup:
    """Write an element. `class_="a"` and `data_state="b"` become `class` and `data-state`; None is left out."""
    written = "".join(
        [f' {_name(key)}="{_attribute(value)}"' for key, value in attributes.items() if value is not None]
    )
    return Markup(f"<{name}{written}>{_joined(children)}</{name}>")


def join(children: Child) -> Markup:
    return Markup(_joined(children))


def whole_page(title: str, body: Child, class_: str = "a2a", style: str | None = None) -> str:
    head = Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">')
    icon = Markup('<link rel="icon" href="data:,">')  # or the browser asks the server for one
    parts = tag("head", head, icon, tag("title", title)), tag("body", body, class_=class_, style=style)
    return f"<!doctype html>\n{tag('html', parts, lang='en')}\n"


@cache
def sources(*names: str) -> str:
    """Return the text of these style sheets or scripts, by their paths in this folder."""
    return "\n".join(files("simlib.views").joinpath(name).read_text("utf-8") for name in names)


def text(x: float, y: float, *words: Child, anchor: str | None = None, **attributes: object) -> Markup:
    """Write text with its baseline at `y`. `anchor` is "middle" or "end" to centre or right-align it on `x`."""
    return tag("text", *words, x=x, y=y, text_anchor=anchor, **attributes)


def rect(x: float, y: float, width: float, height: float, **attributes: object) -> Markup:
    return tag("rect", x=x, y=y, width=width, height=height, **attributes)


def part(tooltip: str, *children: Child, pick: str | None = None, **attributes: object) -> Markup:
    """Group a part of a drawing. With `pick` it is a button, and the lab is sent its `data_` attributes on a click."""
    button = {"data_pick": pick, "role": "button", "tabindex": 0} if pick else {}
    return tag("g", tag("title", tooltip), *children, **button | attributes)


def picture(
    width: float, height: float, *children: Child, label: str, class_: str = "", **attributes: object
) -> Markup:
    """Write a whole drawing, with one unit to the pixel. `label` is what a screen reader says."""
    size = {"width": width, "height": height, "viewBox": f"0 0 {width:g} {height:g}"}
    meaning = {"xmlns": "http://www.w3.org/2000/svg", "role": "group", "aria_label": label}
    return tag("svg", *children, class_=f"a2a {class_}".strip(), **size, **meaning, **attributes)


def text_width(words: str, size: float = FONT_SIZE, *, bold: bool = False) -> float:
    """Estimate how many pixels the theme's font needs for `words`, erring on the wide side."""
    return sum(_WIDTH_OF.get(character) or _usual_width(character) for character in words) * size * (1.1 if bold else 1)


def shorten(words: str, width: float, size: float = FONT_SIZE) -> str:
    """Cut `words` with an ellipsis if they would not fit in `width` pixels."""
    if text_width(words, size) <= width:
        return words
    room = width - text_width("…", size)
    for end, character in enumerate(words):
        room -= text_width(character, size)
        if room < 0:
            return words[:end].rstrip() + "…"
    return words


def wrap(words: str, width: float, size: float = FONT_SIZE) -> list[str]:
    """Break `words` into lines of at most `width` pixels."""
    lines: list[str] = []
    for word in words.split():
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(shorten(word, width, size))
    return lines


def _usual_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.25
    return 0.76 if character.isupper() or ord(character) > 0x2000 else 0.57


def _joined(children: Child) -> str:
    if isinstance(children, str):
        return children if isinstance(children, Markup) else escape(_NOT_XML.sub("\ufffd", children))
    return "" if children is None else "".join(map(_joined, children))


@cache
def _name(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


def _attribute(value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 2):.10g}"
    written = str(value)
    # Most values are numbers and names, and a slider waits for hundreds of them.
    return written if _PLAIN.fullmatch(written) else join(written)
