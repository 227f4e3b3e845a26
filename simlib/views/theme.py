"""Define a colour, a sign and a meaning for each outcome, and the light and dark themes of every picture.

Style sheets name colours as `var(--a2a-ink)`, `var(--a2a-duplicated)` and so on, and hold inside any element of class
`a2a`. They follow JupyterLab's theme, or else the system's; `data-theme` on an `a2a` element or above it decides.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from markupsafe import Markup

from simlib.views.svg import sources, tag, text

Theme = Literal["light", "dark"]


@dataclass(frozen=True)
class Look:
    """This is how one outcome shows. `sign` carries it where colour cannot."""

    label: str
    meaning: str
    colour: str
    sign: str
    sign_colour: str


# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
OUTCOMES = {
    "exactly_once": Look("exactly once", "done once, and the client knows", "#009e73", "✓", "#000000"),
    "duplicated": Look("duplicated", "done twice or more", "#d55e00", "2+", "#000000"),
    "false_success": Look("false success", "not done, but reported done", "#cc79a7", "Ø", "#000000"),
    "false_failure": Look("false failure", "done, but reported failed", "#f0c030", "!", "#000000"),
    "clean_failure": Look("clean failure", "not done, and the client knows", "#0072b2", "–", "#ffffff"),
    "in_doubt": Look("in doubt", "the client never found out", "#b4bcc6", "?", "#000000"),
}

PALETTES: dict[Theme, dict[str, str]] = {
    "light": {
        "paper": "#ffffff",
        "panel": "#f3f5f8",
        "rule": "#d5dae1",
        "line": "#76818f",
        "muted": "#556070",
        "ink": "#1a2230",
        "accent": "#1565c0",
        "glow": "#dcebfc",
        "alarm": "#b3261e",
    },
    "dark": {
        "paper": "#111111",
        "panel": "#20252c",
        "rule": "#3b434e",
        "line": "#8b96a5",
        "muted": "#aab4c1",
        "ink": "#eef1f5",
        "accent": "#7ab8ff",
        "glow": "#1b3a5e",
        "alarm": "#ff9489",
    },
}


def colours(theme: Theme = "light") -> dict[str, str]:
    """Return every named colour of a theme, including those of the outcomes."""
    return PALETTES[theme] | {name: look.colour for name, look in OUTCOMES.items()}


@cache
def css(*sheets: str) -> Markup:
    """Return the theme's style sheet, followed by named ones from this folder: `css("diagrams/graphs.css")`."""
    light, dark = (
        "".join(f"--a2a-{name}:{colour};" for name, colour in colours(theme).items()) + f"color-scheme:{theme};"
        for theme in PALETTES
    )
    return Markup(
        f":where(.a2a){{{light}}}\n"
        f"@media (prefers-color-scheme:dark){{:where(.a2a){{{dark}}}}}\n"
        f':where([data-jp-theme-light="true"] .a2a,.vscode-light .a2a){{{light}}}\n'
        f':where([data-jp-theme-light="false"] .a2a,.vscode-dark .a2a){{{dark}}}\n'
        f'.a2a[data-theme="light"],[data-theme="light"] .a2a{{{light}}}\n'
        f'.a2a[data-theme="dark"],[data-theme="dark"] .a2a{{{dark}}}\n' + sources("theme.css", *sheets)
    )


def standalone(drawing: str, *sheets: str, theme: Theme = "light") -> str:
    """Make an SVG file of a `picture`. Colours are spelt out, because slide and drawing programs lack `var()`."""
    named = colours(theme)

    def spell_out(styled: str) -> str:
        return re.sub(r"var\(--a2a-(\w+)\)", lambda found: named[found[1]], styled)

    # Only inside tags: the same words in a user's text stay as they are.
    opening, _, rest = re.sub(r"<[^>]*>", lambda found: spell_out(found[0]), str(drawing)).partition(">")
    style = tag("style", spell_out(sources("theme.css", *sheets)))
    paper = tag("rect", width="100%", height="100%", fill=named["paper"])
    return f"{opening}>{style}{paper}{rest}"


def badge(outcome: str, x: float, y: float) -> Markup:
    """Draw an outcome's sign on its colour, in SVG: 20 by 16 pixels, with its top left corner at (x, y)."""
    look = OUTCOMES[outcome]
    return tag(
        "g",
        tag("rect", x=x, y=y, width=20, height=16, rx=4, fill=look.colour),
        text(x + 10, y + 12.5, look.sign, anchor="middle", style=f"fill:{look.sign_colour};font-weight:700"),
        aria_hidden="true",
    )


def chip(outcome: str) -> Markup:
    """Write an outcome's sign and name in HTML."""
    look = OUTCOMES[outcome]
    sign = tag("span", look.sign, class_="a2a-sign", style=f"background:{look.colour};color:{look.sign_colour}")
    return tag("span", sign, look.label, class_="a2a-chip", title=look.meaning, data_outcome=outcome)


def legend() -> Markup:
    """Explain the six outcomes in HTML."""
    entries = (
        tag("li", chip(name), " ", tag("span", look.meaning, class_="a2a-muted")) for name, look in OUTCOMES.items()
    )
    return tag("ul", entries, class_="a2a a2a-legend", aria_label="The six outcomes")
