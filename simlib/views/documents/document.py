"""A document is a list of blocks, written out as plain text, Markdown or HTML. A `str` is always only text."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias

from markupsafe import Markup

from simlib.views.svg import Child, tag, whole_page
from simlib.views.theme import OUTCOMES, chip, css
from simlib.words import printable

_TEXT_WIDTH = 110
_MOST_NARROW_COLUMNS = 3
# An underscore inside a word means nothing. The last two would make a link of a bare address.
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~#$!@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


@dataclass(frozen=True)
class Span:
    """`style` is "strong", "code", "aside" (muted; in a cell, on a line of its own), "good", "bad" or "outcome"."""

    text: str
    style: str


BREAK = Span("", "break")  # a new line in a cell or a paragraph
Inline: TypeAlias = str | Span | tuple["Inline", ...]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    words: Inline
    style: str = ""  # or "lead", "note" or "warning"


@dataclass(frozen=True)
class Items:
    items: Sequence[Inline]
    numbered: bool = False


@dataclass(frozen=True)
class Table:
    head: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]
    figures: Sequence[int] = ()  # the columns that are set flush right
    wraps_at: int = 0  # In plain text, longer lines of a cell are wrapped, if this is set.


@dataclass(frozen=True)
class Listing:
    text: str
    language: str


@dataclass(frozen=True)
class Picture:
    """Only HTML can show a picture. Text and Markdown have `instead` in its index."""

    draw: Callable[[], Child]
    instead: Sequence["Block"] = ()
    has_narrow_form: bool = False  # If so, a screen that is too narrow to read the picture gets `instead` too.


@dataclass(frozen=True)
class Fold:
    """This section stays shut until it is wanted. `gist` stands beside its title, and says what is in it."""

    title: str
    blocks: Sequence["Block"]
    gist: str = ""


Block: TypeAlias = Heading | Paragraph | Items | Table | Listing | Picture | Fold


def strong(text: str) -> Span:
    return Span(text, "strong")


def code(text: str) -> Span:
    return Span(text, "code")


def aside(text: str) -> Span:
    return Span(text, "aside")


def joined(parts: Sequence[Inline], separator: Inline = ", ") -> Inline:
    return tuple(piece for part in parts for piece in (separator, part))[1:]


def warning_blocks(warnings: Iterable[str]) -> list[Block]:
    return [Paragraph(warning, "warning") for warning in warnings]


def note(*sentences: str) -> list[Block]:
    """Join sentences into a paragraph of small print, without repeats. There is none if all are empty."""
    words = " ".join(dict.fromkeys(filter(None, sentences)))
    return [Paragraph(words, "note")] if words else []


def as_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_block_text, blocks)))


def as_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_block_markdown, blocks))) + "\n"


def as_html(blocks: Sequence[Block], *sheets: str) -> Markup:
    style = tag("style", css("documents/document.css", *sheets))
    return tag("div", style, map(_block_html, blocks), class_="a2a a2a-document tex2jax_ignore mathjax_ignore")


def as_page(title: str, blocks: Sequence[Block], *sheets: str) -> str:
    """Write a whole HTML file that loads nothing."""
    return whole_page(title, tag("main", as_html(blocks, *sheets)), class_="a2a a2a-page")


def _spans(words: Inline) -> Iterator[Span]:
    if isinstance(words, tuple):
        for part in words:
            yield from _spans(part)
    elif words:
        span = words if isinstance(words, Span) else Span(words, "")
        yield Span(printable(span.text), span.style)


def plain(words: Inline, on_aside: str = " ", on_break: str = " ") -> str:
    before = {"aside": on_aside, "break": on_break}
    return "".join(
        OUTCOMES[span.text].label if span.style == "outcome" else before.get(span.style, "") + span.text
        for span in _spans(words)
    )


def _block_text(block: Block) -> str:
    match block:
        case Heading():
            return plain(block.text)
        case Paragraph():
            lines = ("Warning: " if block.style == "warning" else "") + plain(block.words, on_break="\n")
            return "\n".join(map(_wrap, lines.split("\n")))
        case Items():
            return "\n".join(_wrap(plain(item), mark) for mark, item in _marked(block))
        case Table():
            return _table_text(block)
        case Listing():
            return textwrap.indent(block.text.rstrip(), "    ")
        case Picture():
            return as_text(block.instead)
        case Fold():
            return as_text([Heading(block.title), *block.blocks])


def _wrap(text: str, mark: str = "") -> str:
    indent = " " * len(mark)
    return textwrap.fill(text, _TEXT_WIDTH, initial_indent=mark, subsequent_indent=indent, break_on_hyphens=False)


def _marked(block: Items) -> list[tuple[str, Inline]]:
    return [(f"{number}. " if block.numbered else "- ", item) for number, item in enumerate(block.items, 1)]


def _table_text(table: Table) -> str:
    def lines_of(cell: Inline) -> list[str]:
        lines = plain(cell, "\n", "\n").split("\n")
        if not table.wraps_at:
            return lines
        return [part for line in lines for part in textwrap.wrap(line, table.wraps_at) or [""]]

    def padded(index: int, part: str) -> str:
        return part.rjust(widths[index]) if index in table.figures else part.ljust(widths[index])

    rows = [[*map(lines_of, row)] for row in (table.head, *table.rows)]
    widths = [max(len(line) for cell in column for line in cell) for column in zip(*rows, strict=True)]
    rows.insert(1, [["-" * width] for width in widths])
    lines = (line for row in rows for line in zip_longest(*row, fillvalue=""))
    return "\n".join("  ".join(padded(*each) for each in enumerate(line)).rstrip() for line in lines)


def _block_markdown(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {_markdown(block.text)}"
        case Paragraph():
            return ("> **Warning:** " if block.style == "warning" else "") + _markdown(block.words)
        case Items():
            return "\n".join(mark + _markdown(item) for mark, item in _marked(block))
        case Table():
            rule = ["---:" if index in block.figures else "---" for index in range(len(block.head))]
            head, *rows = ([_markdown(cell, in_table=True) for cell in row] for row in (block.head, *block.rows))
            return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))
        case Listing():
            fence = _ticks(block.text, 3)
            return f"{fence}{block.language}\n{block.text.rstrip()}\n{fence}"
        case Picture():
            return as_markdown(block.instead).rstrip()
        case Fold():
            return f"<details>\n{_summary(block)}\n\n{as_markdown(block.blocks)}\n</details>"


def _markdown(words: Inline, in_table: bool = False) -> str:
    written = []
    for span in _spans(words):
        if span.style == "code":
            ticks, pad = _ticks(span.text, 1), " " if "`" in span.text else ""
            text = span.text.replace("|", r"\|") if in_table else span.text
            written.append(f"{ticks}{pad}{text}{pad}{ticks}")
            continue
        text = _MARKDOWN_SIGNS.sub(r"\\\g<0>", plain(span, "", ""))
        if span.style in ("strong", "bad") and text.strip():
            text = f"**{text.strip()}**"
        is_remark = span.style == "aside" and not text.startswith("(")  # It has no line of its own here.
        written.append(f": {text}" if is_remark else f" {text}" if span.style in ("aside", "break") else text)
    # What would begin a list or a rule.
    line = "".join(written).strip()
    return line if in_table else re.sub(r"^(\d*)([-+=]|(?<=\d)[.)](?= ))", r"\1\\\2", line)


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _block_html(block: Block) -> Markup:
    match block:
        case Heading():
            return tag(f"h{block.level}", inline_html(block.text))
        case Paragraph():
            words = (strong("Warning:"), " ", block.words) if block.style == "warning" else block.words
            return tag("p", inline_html(words), class_=f"a2a-{block.style}" if block.style else None)
        case Items():
            return tag("ol" if block.numbered else "ul", (tag("li", inline_html(item)) for item in block.items))
        case Table():
            return _table_html(block)
        case Listing():
            return tag("pre", tag("code", block.text.rstrip()))
        case Picture(has_narrow_form=True):
            narrow = tag("div", map(_block_html, block.instead), class_="a2a-if-narrow")
            return tag("div", tag("div", block.draw(), class_="a2a-if-wide"), narrow)
        case Picture():
            return tag("div", block.draw(), class_="a2a-scrolls")
        case Fold():
            return tag("details", _summary(block), tag("div", map(_block_html, block.blocks)), class_="a2a-section")


def _summary(fold: Fold) -> Markup:
    return tag("summary", inline_html((strong(fold.title), aside(f"· {fold.gist}") if fold.gist else "")))


def _table_html(table: Table) -> Markup:
    # On a phone, a table with many columns becomes a list, in which each cell is named by its column.
    is_wide = len(table.head) > _MOST_NARROW_COLUMNS - (0 if table.figures else 1)  # Words need more room.

    def cell(name: str, index: int, words: Inline) -> Markup:
        label = plain(table.head[index]) if is_wide and name == "td" else None
        return tag(name, inline_html(words), class_="a2a-figure" if index in table.figures else None, data_label=label)

    head = tag("thead", tag("tr", (cell("th", *each) for each in enumerate(table.head))))
    body = tag("tbody", (tag("tr", (cell("td", *each) for each in enumerate(row))) for row in table.rows))
    return tag("div", tag("table", head, body, class_="a2a-stacks" if is_wide else None), class_="a2a-scrolls")


def inline_html(words: Inline) -> Child:
    return map(_span_html, _spans(words))


def _span_html(span: Span) -> Child:
    if span.style in ("strong", "code"):
        return tag(span.style, span.text)
    if span.style == "break":
        return Markup("<br>")
    if span.style == "outcome":
        return chip(span.text)
    space = " " if span.style == "aside" else ""
    return tag("span", space, span.text, class_=f"a2a-{span.style}") if span.style else span.text
