"""The lab has its controls on the left, and on the right the outcomes above its tabs."""

import threading
from collections.abc import Iterator
from pathlib import Path

import ipywidgets as widgets

from simlib.analysis.metrics.variants import under_each_strategy
from simlib.api.what_if import name_of_changes
from simlib.errors import LabError
from simlib.lab import panels
from simlib.lab.controls import Controls
from simlib.lab.placeholder import runs_unattended, show_with_still
from simlib.lab.runs import Frame, Runs, whole_size
from simlib.lab.state import Change, LabState, UndoHistory
from simlib.lab.tabs import ONE_INTENT, WHAT_IF, Tabs
from simlib.lab.what_if import WhatIfView
from simlib.lab.widgets import Pick, PictureWidget, Toolbar
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.idle import idle_settings
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views.charts.bars import outcome_line
from simlib.views.diagrams.agent_map import agent_map

OPENING_PRESET = "workshop"
_PAUSE_MS = 300  # A draft is refined once the slider has been still for this long.
_WORKING = "Working…"


class Lab:
    """Open the interactive lab on a scenario, a scenario file or a preset. Show it as the last line of a cell."""

    def __init__(self, scenario: Scenario | str | Path | None = None) -> None:
        state = LabState.opened(as_scenario(OPENING_PRESET if scenario is None else scenario))
        self._history, self._hop, self._runs = UndoHistory(state), FIRST_HOP, Runs()
        # While What-if is open, the frame is not kept up to date.
        self._frame = (self._runs.quickly if _opens_on_what_if(state) else self._runs.wholly)(state.design)
        # JupyterLab runs cells and widget messages on separate threads.
        self._lock = threading.RLock()
        self._work: Iterator[str] = iter(())
        self._turn = 0

        self._map, self._bars = PictureWidget(self._pick), PictureWidget(self._pick)
        self._map.add_class("a2a-map")
        self._toolbar = Toolbar(self._step)
        self._what_if = WhatIfView(state, self._apply, self._keep_still, self._lock)
        self._tabs = Tabs(self._frame, self._what_if, self._pick, self._change, self._open_tab)
        self._controls = Controls(self._history, self._apply)
        main = widgets.VBox([self._map, self._bars, self._toolbar, self._tabs.widget], _dom_classes=["a2a-main"])
        self._widget = widgets.HBox([self._controls, main], _dom_classes=["a2a", "a2a-lab"])
        self._draw(self._frame)
        if _opens_on_what_if(state):
            self._tabs.select(WHAT_IF)

    @property
    def scenario(self) -> Scenario:
        """This is what the controls say now. Assign a scenario, a file or a preset's name to change it.

        A scenario is compared with the baseline, as an edit is. A file or a preset becomes the baseline.
        """
        return self._history.state.design

    @scenario.setter
    def scenario(self, scenario: Scenario | str | Path) -> None:
        with self._lock:
            wanted = as_scenario(scenario)
            if self._tabs.selected != WHAT_IF:
                self._runs.wholly(wanted, self._hop_in(wanted))
            self._apply(Change(self._history.state.changed(wanted) if wanted is scenario else LabState.opened(wanted)))

    def __repr__(self) -> str:
        return f"Lab({self.scenario!r})"

    def _ipython_display_(self) -> None:
        with self._lock:
            if runs_unattended():  # No page will ask for the slow work.
                self._frame = self._runs.wholly(self.scenario, self._hop)
            show_with_still(self._widget, self._toolbar.model_id, self._still())

    def _still(self) -> dict[str, str]:
        """Return what stands for the lab where widgets cannot run: its present design, as a picture and as text."""
        state, still = self._history.state, {"text/plain": repr(self)}
        if self._tabs.selected == WHAT_IF and (comparison := self._what_if.comparison):
            still["image/svg+xml"] = comparison.to_svg()
        elif self._frame.asked == state.design:
            changes = f", with {name_of_changes(state.baseline, state.design)}" if state.live_index else ""
            still["image/svg+xml"] = panels.still(self._frame, f"{state.baseline.name or 'The scenario'}{changes}")
        return still

    def _keep_still(self) -> None:
        self._toolbar.still = self._still()

    def _change(self, scenario: Scenario, hop: str | None = None) -> None:
        """Put a scenario into the controls, as one step for Undo."""
        with self._lock:
            self._apply(Change(self._history.state.changed(scenario), hop))

    def _apply(self, change: Change) -> None:
        """Nothing is recorded unless the lab can run the new design."""
        with self._lock:
            scenario = change.state.design
            hop = self._hop_in(scenario, change.hop)
            is_what_if = self._tabs.selected == WHAT_IF or (change.is_opened and _opens_on_what_if(change.state))
            if is_what_if:
                whole_size(scenario)
            else:
                self._draw(self._runs.quickly(scenario, hop))
            self._history.record(change)
            self._hop = hop
            self._what_if.follow(change.state)
            self._controls.show(hop)
            if is_what_if:
                self._tabs.select(WHAT_IF)
            self._schedule(wait=_PAUSE_MS if self._frame.is_draft and not is_what_if else 0)

    def _hop_in(self, scenario: Scenario, wanted: str | None = None) -> str:
        """The lab stays turned to its hop, unless another is wanted or that agent is gone."""
        hop = self._hop if wanted is None else wanted
        return hop if hop in scenario.hops else FIRST_HOP

    def _draw(self, frame: Frame) -> None:
        # The graphs need only one run, so the browser paints them while the other strategies run.
        self._tabs.show(frame)
        self._draw_bars(frame)
        self._frame = frame

    def _draw_bars(self, frame: Frame) -> None:
        """A story needs the room, so for it the bars shrink to a line and the map goes. What-if has neither."""
        tab = self._tabs.selected
        self._toolbar.has_story = is_tall = tab in (ONE_INTENT, WHAT_IF)
        self._map.markup = (
            str(agent_map(frame.result.agent_graph, frame.hop)) if frame.asked.agents and not is_tall else ""
        )
        if tab == WHAT_IF:
            self._bars.markup, self._controls.warnings = "", []
            return
        self._bars.markup = str(
            outcome_line(frame.chosen, frame.result.outcomes) if is_tall else panels.outcomes(frame)
        )
        if not frame.is_draft:  # A draft lacks the intents that some warnings are about.
            self._controls.warnings = _warnings(frame)

    def _open_tab(self) -> None:
        with self._lock:
            if self._tabs.selected == WHAT_IF or (self._frame.asked, self._frame.hop) == (self.scenario, self._hop):
                self._draw_bars(self._frame)
            else:
                self._draw(self._runs.quickly(self.scenario, self._hop))
            self._schedule(wait=0)

    def _schedule(self, wait: int) -> None:
        """Drop whatever slow work was under way, and start on what the screen lacks now."""
        self._work = self._slow_work()
        self._ask_for_step(_WORKING, wait)

    def _ask_for_step(self, words: str | None, wait: int = 0) -> None:
        self._turn += 1
        self._toolbar.pending = {} if words is None else {"turn": self._turn, "wait": wait, "words": words}

    def _step(self, turn: int) -> None:
        with self._lock:
            if turn != self._turn:
                return
            words = None
            try:
                words = next(self._work, None)
            except LabError as error:
                self._controls.warnings = [str(error)]
            finally:
                self._ask_for_step(words)

    def _slow_work(self) -> Iterator[str]:
        if self._tabs.selected == WHAT_IF:
            self._keep_still()
            yield from self._what_if.work()
            return
        if self._frame.is_draft:
            yield from (_WORKING for _ in self._runs.prepare(self.scenario, self._hop))
            self._draw(self._runs.wholly(self.scenario, self._hop))
        self._keep_still()
        yield from self._tabs.catch_up()

    def _pick(self, pick: Pick) -> None:
        """Follow a click on a picture to its hop, or to its scenario and an intent that went that way."""
        with self._lock:
            if pick["pick"] == "hop":
                self._change(self.scenario, pick["hop"])
            elif pick["pick"] in ("strategy", "point"):
                self._change(self._tabs.scenario_behind(pick))
            else:
                self.scenario = self._tabs.scenario_behind(pick)
                self._tabs.open_story(pick)


def _opens_on_what_if(state: LabState) -> bool:
    return bool(state.design.workload.per_day or state.pins)


def _warnings(frame: Frame) -> list[str]:
    """As in a comparison, a setting is not idle while the strategy of any bar puts it to use."""
    idle = idle_settings(frame.asked, *under_each_strategy(frame.asked, frame.hop).values())
    idle_in_one_run = idle_settings(frame.result.scenario)
    return idle + [warning for warning in frame.result.warnings if warning not in idle_in_one_run]
