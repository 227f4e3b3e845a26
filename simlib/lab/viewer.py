"""The viewer shows one intent's story, to move through and to break by hand."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from simlib.analysis.metrics.what_if import Against, WhatIf, second_design, what_if
from simlib.errors import LabError, ScenarioError
from simlib.lab.placeholder import show_with_placeholder
from simlib.lab.widgets import assets
from simlib.model import intent_of, trace_of
from simlib.model.engine.trace import Trace
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.script import Fault
from simlib.scenario.settings import settings_of
from simlib.scenario.strategies import STRATEGIES
from simlib.views.story import player
from simlib.views.story.menu import menus
from simlib.views.story.sequence import diagram_file
from simlib.views.story.timeline import GraphEdge, strategies, timeline_of
from simlib.views.svg import Child, tag
from simlib.views.theme import OUTCOMES

_SLICE = 0.15  # After this many seconds of trying settings, the kernel is free for the next click.
_GOALS = ("marked", "differs", "wrong")


class Viewer(anywidget.AnyWidget):
    """Show one intent of a scenario, a file or a preset. A click on a message or a step adds a scripted fault.

    `against` sets a second design beside it with the same seed: a strategy, a dict of changes or a scenario.
    """

    _esm = f"{player.script()}\n{assets('viewer.js')}"
    _css = str(player.styles()) + assets("viewer.css")
    # It has the "markup" of an "intent", a new "turn" for each drawing, and the "menus" of faults on offer.
    # The page scrolls to the first of the "goals" that has a banner.
    _drawing = traitlets.Dict().tag(sync=True)
    # It has "markup", "turn" and "is_final". The page asks for more of this work for as long as it shows it.
    _findings = traitlets.Dict().tag(sync=True)

    def __init__(self, scenario: Scenario | str | Path, intent: int = 1, against: Against | None = None) -> None:
        scenario = as_scenario(scenario)
        intent = intent_of(scenario, intent)
        second = None if against is None else second_design(scenario, against)
        super().__init__()
        self._listeners: list[Callable[[Scenario], None]] = []
        self._intents: Sequence[int] = range(1, scenario.workload.intents + 1)
        self._caption, self._folds, self._turn = "", True, 0
        self._captioned = scenario  # The caption is true of this one.
        self._mark: GraphEdge | None = None
        self._traces: list[Trace] = []
        self._draw(scenario, intent, second)
        self.on_msg(self._receive)

    @property
    def scenario(self) -> Scenario:
        """Return the scenario on show, with the faults that were added by hand."""
        return self._traces[0].scenario

    @property
    def intent(self) -> int:
        return self._traces[0].intent

    def show(
        self,
        scenario: Scenario | str | Path,
        intents: Sequence[int],
        caption: str = "",
        intent: int | None = None,
        *,
        mark: GraphEdge | None = None,
        against: Against | None = None,
    ) -> None:
        """Open `intent`, or else the first of `intents`, which are what previous and next go through.

        `mark` is the lab's way to point out the edge of a graph that was clicked. `against` replaces the second design.
        """
        scenario = as_scenario(scenario)
        if not len(intents):
            raise LabError("intents: there are none to show")
        intent = intent_of(scenario, intents[0] if intent is None else intent)
        self._intents, self._caption = intents if isinstance(intents, range) else list(intents), caption
        self._captioned, self._mark = scenario, mark
        second = self._second if against is None else second_design(scenario, against)
        try:
            self._draw(scenario, intent, second)
        except LabError:
            if second is None:
                raise
            self._draw(scenario, intent, None)  # The second design contradicts the new scenario.

    def on_edit(self, callback: Callable[[Scenario], None]) -> None:
        """Call `callback` with the new scenario whenever a fault is added or undone in the page."""
        self._listeners.append(callback)

    def _draw(
        self, scenario: Scenario, intent: int, second: dict[str, Any] | None, goals: Sequence[str] = _GOALS
    ) -> None:
        """Run both designs and draw them. Nothing changes unless both runs succeed."""
        scenarios = [scenario] if second is None else [scenario, scenario.vary(second)]
        is_new = not self._traces or (scenario, intent) != (self.scenario, self.intent)
        self._traces = [trace_of(each, intent) for each in scenarios]
        self._second, self._turn = second, self._turn + 1
        if is_new:
            self._search: Iterator[WhatIf] = what_if(self._traces[0])
            self._found: WhatIf | None = None
        timeline = timeline_of(*self._traces, fold=self._folds, mark=self._mark)
        hint = tag("div", "Click a message or a step to inject a fault there.", class_="a2a-muted")
        faults = [tag("div", class_="a2a-alarm", role="alert"), player.fault_list(timeline, undo=True) or hint]
        markup = player.player(timeline, heading=self._heading(), faults=faults, what_if=None)
        drawing = {"markup": str(markup), "turn": self._turn, "intent": intent, "goals": goals}
        self._drawing = drawing | {"menus": menus(scenario)}

    def _heading(self) -> Child:
        intents = self._intents
        index = intents.index(self.intent) if self.intent in intents else None
        among = "" if index is None or len(intents) == 1 else f"{index + 1:,} of {len(intents):,}"
        caption = f"{among} {self._caption or f'with strategy {strategies(self.scenario)}'}".strip()
        if self._caption and self._is_changed():
            caption = f"now {OUTCOMES[self._traces[0].outcome].label}; was {caption}"
        options = _options(_second_designs(self.scenario), self._second)
        return [
            player.button("←", "move", data_by=-1, aria_label="Previous intent", disabled=_flag(not index)),
            tag("b", f"Intent {self.intent}", class_="a2a-intent"),
            player.button("→", "move", data_by=1, aria_label="Next intent", disabled=_flag(index == len(intents) - 1)),
            tag("span", caption, class_="a2a-caption a2a-muted", title=caption),
            None if self._folds else player.button("Fold again", "fold"),
            tag("select", options, aria_label="Second design", class_="a2a-button a2a-second"),
        ]

    def _is_changed(self) -> bool:
        """Say whether faults that were added or undone by hand have changed this intent's story."""
        return self.scenario != self._captioned and self._traces[0] != trace_of(self._captioned, self.intent)

    def _receive(self, _: Any, message: dict[str, Any], __: Any) -> None:
        # A click on a drawing that has been replaced since might mean another step now.
        if message["turn"] != self._turn and message["act"] != "move":
            return
        try:
            self._act(message)
        except LabError as error:
            self.send({"problem": error.problem if isinstance(error, ScenarioError) else str(error)})

    def _act(self, message: dict[str, Any]) -> None:
        scenario, intent, intents = self.scenario, self.intent, self._intents
        match message["act"]:
            case "move":
                index = intents.index(intent) + int(message["by"]) if intent in intents else 0
                self._draw(scenario, intents[max(0, min(index, len(intents) - 1))], self._second)
            case "break":
                fault = {"intent": intent, **message["fault"]}
                self._edit(lambda faults: [*faults, fault])
            case "undo":
                undone = scenario.faults[int(message["index"])]
                self._edit(lambda faults: _without(faults, undone))
            case "second":
                self._draw(scenario, intent, _second_designs(scenario).get(message["name"]), ["differs"])
            case "against" if self._found:
                change = self._found.changes[int(message["change"])]
                self._draw(scenario, intent, {change.setting: change.value}, ["differs"])
            case "fold":
                self._folds = not self._folds
                self._draw(scenario, intent, self._second, goals=[])
            case "search":
                self._search_on()

    def _edit(self, change: Callable[[Sequence[Fault]], Sequence[object]]) -> None:
        second = self._second
        if second and "faults" in second:
            second = second | {"faults": change(second["faults"])}
        self._draw(self.scenario.vary(faults=change(self.scenario.faults)), self.intent, second, goals=[])
        for listener in self._listeners:
            listener(self.scenario)

    def _search_on(self) -> None:
        deadline, is_final = time.monotonic() + _SLICE, True
        for found in self._search:
            self._found = found
            if time.monotonic() > deadline:
                is_final = False
                break
        assert self._found
        markup = player.findings(self._found, is_final=is_final, clickable=True)
        self._findings = {"markup": str(markup), "turn": self._turn, "is_final": is_final}

    def __repr__(self) -> str:
        return f"Viewer(intent={self.intent}, outcome={self._traces[0].outcome.value!r})"

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        return data | {"image/svg+xml": diagram_file(*self._traces)}, metadata

    def _ipython_display_(self) -> None:
        show_with_placeholder(self._repr_mimebundle_()[0])


def _second_designs(scenario: Scenario) -> dict[str, dict[str, Any]]:
    """List the menu's designs by name: each hop's strategies, and below the first hop its ways to get ids."""
    first = "first hop: " if scenario.agents else ""
    designs: dict[str, dict[str, Any]] = {first + name: {"strategy": name} for name in STRATEGIES}
    for setting in settings_of(scenario).values():
        if setting.hop and setting.local_name in ("strategy", "ids"):
            label = f"{setting.hop}: ids " if setting.local_name == "ids" else f"{setting.hop}: "
            designs |= {
                f"{label}{value}": {setting.name: value}
                for value in setting.kind.choices
                if value != setting.get(scenario)
            }
    return designs


def _options(designs: dict[str, dict[str, Any]], second: dict[str, Any] | None) -> Iterator[Child]:
    yield tag("option", "no second design", value="")
    for name, changes in designs.items():
        yield tag("option", f"beside {name}", value=name, selected=_flag(changes == second))
    if second is not None and second not in designs.values():
        yield tag("option", "beside another design", value="other", selected="")


def _flag(is_set: bool) -> str | None:
    return "" if is_set else None


def _without(faults: Sequence[Fault], undone: Fault) -> list[Fault]:
    rest = list(faults)
    if undone in rest:
        rest.remove(undone)
    return rest
