"""Give matplotlib charts the theme's style, and put them into a page."""

import io
import re
from contextlib import AbstractContextManager
from typing import Any, Literal

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from simlib.views.svg import picture
from simlib.views.theme import PALETTES


def styled() -> AbstractContextManager[None]:
    """Make figures inside this. Sizes are in pixels at 72 dots an inch."""
    palette = PALETTES["light"]
    style: dict[Any, Any] = {
        "font.family": "sans-serif",
        "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
        "font.size": 12,
        "text.color": palette["ink"],
        "text.parse_math": False,
        "figure.facecolor": palette["paper"],
        "axes.facecolor": palette["paper"],
        "axes.edgecolor": palette["line"],
        "axes.labelcolor": palette["muted"],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 13,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.axisbelow": True,
        "grid.color": palette["rule"],
        "xtick.color": palette["muted"],
        "ytick.color": palette["muted"],
        "legend.frameon": False,
        "svg.fonttype": "none",
    }
    return matplotlib.rc_context(style)


class _NotebookFigure(Figure):
    """This figure shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return saved(self, "png"), {"width": round(self.get_figwidth() * 72)}


def figure(width: int, height: int, layout: Literal["constrained"] | None = None) -> Figure:
    return _NotebookFigure(figsize=(width / 72, height / 72), dpi=72, layout=layout)


def saved(chart: Figure, format: str, dpi: int = 144, **options: Any) -> bytes:
    buffer = io.BytesIO()
    with styled():
        chart.savefig(buffer, format=format, dpi=dpi, **options)
    return buffer.getvalue()


def inline(chart: Figure, label: str) -> Markup:
    """Turn a light-themed figure into a `picture`, whose colours then follow the page's theme."""
    svg = saved(chart, "svg", dpi=72, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    body = svg.decode().partition("<svg")[2].partition(">")[2].rpartition("</svg>")[0]
    # Its one style rule, for `*`, would reach the whole page.
    body = re.sub(r"<style.*?</style>", "", body, flags=re.DOTALL).replace("xlink:href", "href")
    for name, colour in PALETTES["light"].items():
        body = re.sub(rf"(fill|stroke): {colour}(?=[^<>]*>)", rf"\1: var(--a2a-{name})", body)
    width, height = (round(inches * 72) for inches in chart.get_size_inches())
    return picture(width, height, Markup(body), label=label, stroke_linejoin="round")
