"""Play the traffic of a scenario, in a notebook or on a page that needs no kernel."""

from pathlib import Path

from markupsafe import Markup

from simlib import outputs
from simlib.analysis.metrics.what_if import Against, second_design
from simlib.analysis.traffic import record_traffic
from simlib.errors import parsed
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.units import parse_choice
from simlib.views.story.page import if_trusted
from simlib.views.svg import tag, whole_page
from simlib.views.traffic import player

# In the opening story a shop asks for a card to be charged, and nothing goes wrong but that some replies are lost.
SHOP = Scenario(
    name="shop",
    strategy="none",
    workload={"intents": 120, "interval": "1.5s"},
    network={"reply_loss": "25%", "latency": "300ms"},
    client={"timeout": "5s", "attempts": 4, "context": "client"},
    server={"work": "2.5s"},
)
SHOP_EFFECT = "order {} charged"
# Each snippet brings this script, and it starts whichever players on the page are still idle.
_START = """for (const root of document.querySelectorAll(".a2a-playback .a2a-traffic"))
  root.player ??= trafficPlayer(root, { autoplay: true });"""


def play(
    scenario: Scenario | str | Path | None = None, against: Against | None = None, agent: str = FIRST_HOP
) -> "Playback":
    """Play a scenario, a file or a preset as moving dots. With none, play the shop of the first lesson.

    `against` plays a second design beside it with the same seed: a strategy, a dict of changes or a scenario.
    In a chain, `agent` says whose state machines to show.
    """
    first = SHOP if scenario is None else as_scenario(scenario)
    designs = [first] if against is None else [first, first.vary(second_design(first, against))]
    for design in designs if agent else ():
        agent = parsed("agent", parse_choice, agent, list(design.agents))
    return Playback(designs, agent, SHOP_EFFECT if scenario is None else player.EFFECT)


class Playback:
    """This is recorded traffic. It plays by itself, unless the reader prefers reduced motion."""

    def __init__(self, designs: list[Scenario], hop: str, effect: str) -> None:
        self._title = f"The traffic of {designs[0].name or 'a scenario'}"
        self._stages = player.stages(record_traffic(*designs), hop, effect)

    def to_html(self) -> str:
        """Return one element with its own style, data and script."""
        script = tag("script", Markup(f"(() => {{\n{player.script()}\n{_START}\n}})();"))
        body = if_trusted(player.player(self._stages), otherwise=tag("b", self._title))
        return str(tag("div", tag("style", player.styles()), body, script, class_="a2a-playback"))

    def to_page(self) -> str:
        """Return a whole page of HTML."""
        return whole_page(self._title, Markup(self.to_html()), style="background:var(--a2a-paper)")

    def save(self, path: str | Path) -> None:
        """Write a page of HTML that needs no kernel and no network."""
        outputs.write(outputs.writable(path, outputs.PAGE_SUFFIXES), self.to_page())

    _repr_html_ = to_html

    def __repr__(self) -> str:
        return f"<{self._title}: show it in a notebook, or save() it as a page>"
