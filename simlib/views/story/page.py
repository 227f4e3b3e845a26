"""This module shows the player without a kernel, in a notebook's output or as a whole page."""

from markupsafe import Markup

from simlib.analysis.metrics.what_if import WhatIf
from simlib.views.story import player
from simlib.views.story.timeline import Timeline
from simlib.views.svg import Child, tag, whole_page

# Each replay brings this script, and it starts whichever players on the page are still idle.
_START = 'document.querySelectorAll(".a2a-replay .a2a-player:not([data-at])").forEach((root) => play(root, {}));'
_UNTRUSTED = Markup(
    "<p>This picture cannot show until the notebook is trusted. Click its cell and press <b>Shift+Enter</b>, or press "
    "<b>Ctrl+Shift+C</b> (<b>⌘⇧C</b> on a Mac) and choose <b>Trust Notebook</b>.</p>"
)


def fragment(timeline: Timeline, found: WhatIf, extra: Child = None) -> Markup:
    heading = [tag("b", timeline.title, class_="a2a-caption", title=timeline.title), extra]
    body = player.player(timeline, heading=heading, faults=player.fault_list(timeline), what_if=player.findings(found))
    guarded = if_trusted(body, otherwise=[tag("b", timeline.title), player.summaries(timeline)])
    return tag("div", tag("style", player.styles()), guarded, start_players(), class_="a2a-replay")


def start_players() -> Markup:
    return tag("script", Markup(f"(() => {{\n{player.script()}\n{_START}\n}})();"))


def if_trusted(picture: Child, otherwise: Child) -> Child:
    """Show other words where JupyterLab does not trust the output. The page needs the theme's style sheet."""
    note = tag("div", otherwise, _UNTRUSTED, class_="a2a-untrusted")
    return [note, tag("div", picture, class_="a2a-trusted", style="display:none")]


def page(timeline: Timeline, found: WhatIf) -> str:
    body = fragment(timeline, found, player.button("Light or dark", "theme"))
    return whole_page(timeline.title, body, class_="a2a a2a-page")
