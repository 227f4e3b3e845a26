"""The lab: controls on the left; on the right the outcomes, over four tabs."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets as widgets
from IPython.core.getipython import get_ipython

from simlib.analysis.curves import trace_curves
from simlib.errors import LabError
from simlib.lab import panels
from simlib.lab.controls import Controls
from simlib.lab.picture import Picture, Toolbar
from simlib.lab.runs import Frame, Runs
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views.svg import tag

if TYPE_CHECKING:
    from simlib.lab.viewer import Viewer

OPENING_PRESET = "workshop"
TABS = MACHINES, ONE_INTENT, CURVES, METRICS = "State machines", "One intent", "Curves", "Metrics"
_PAUSE_MS = 300  # without a move of a slider, before a draft is refined


class Lab:
    """The interactive lab, on a scenario, a scenario file or a preset. Show it as the last line of a cell."""

    def __init__(self, scenario: Scenario | str | Path | None = None) -> None:
        opening = as_scenario(OPENING_PRESET if scenario is None else scenario)
        self._runs = Runs()
        self._frame = self._runs.wholly(opening)
        # JupyterLab runs cells and widget messages on separate threads.
        self._lock = threading.RLock()
        self._work: Iterator[str] = iter(())
        self._turn = 0
        self._drawn: dict[str, Scenario | None] = {}  # by slow tab: what it shows, or None if that is unfinished
        self._viewer: Viewer | None = None

        self._bars, self._machines, self._curves, self._metrics = (Picture(self._pick) for _ in range(4))
        self._stage = widgets.VBox()
        self._pages = dict(zip(TABS, (self._machines, self._stage, self._curves, self._metrics), strict=True))
        self._tabs = widgets.Tab(list(self._pages.values()), titles=TABS, _dom_classes=["a2a-tabs"])
        self._tabs.observe(lambda _: self._schedule(wait=0), "selected_index")
        self._toolbar = Toolbar(self._step)
        self._controls = Controls(opening, self._change, self._download)
        main = widgets.VBox([self._bars, self._toolbar, self._tabs], _dom_classes=["a2a-main"])
        self._widget = widgets.HBox([self._controls.widget, main], _dom_classes=["a2a", "a2a-lab"])
        self._draw(self._frame)

    @property
    def scenario(self) -> Scenario:
        """What the controls say now. Assign a scenario, a file or a preset's name to change it."""
        return self._frame.asked

    @scenario.setter
    def scenario(self, scenario: Scenario | str | Path) -> None:
        with self._lock:
            self._runs.wholly(wanted := as_scenario(scenario))
            self._change(wanted)

    def __repr__(self) -> str:
        return f"Lab({self.scenario!r})"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        with self._lock:
            still = {"image/svg+xml": panels.still(self._runs.wholly(self.scenario)), "text/plain": repr(self)}
        return still if _runs_unattended() else self._widget._repr_mimebundle_() | still

    def _change(self, scenario: Scenario) -> None:
        with self._lock:
            self._draw(self._runs.quickly(scenario))
            self._controls.show(scenario)
            self._schedule(wait=_PAUSE_MS if self._frame.is_draft else 0)

    def _draw(self, frame: Frame) -> None:
        # The graphs need only one run, so the browser paints them while the other strategies run.
        self._machines.markup = str(panels.machines(frame))
        self._bars.markup = str(panels.outcomes(frame))
        self._frame = frame
        self._controls.warn([] if frame.is_draft else frame.result.warnings)
        for tab, shown in self._drawn.items():
            (self._pages[tab].remove_class if shown == frame.asked else self._pages[tab].add_class)("a2a-stale")

    def _schedule(self, wait: int) -> None:
        """Drop whatever slow work was under way, and start on what the screen lacks now."""
        with self._lock:
            self._work = self._slow_work()
            self._ask_for_step("working…" if self._frame.is_draft or self._tab_is_stale() else None, wait)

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
                self._controls.complain(error)
            finally:
                self._ask_for_step(words)

    def _slow_work(self) -> Iterator[str]:
        scenario = self.scenario
        if self._frame.is_draft:
            yield from ("working…" for _ in self._runs.prepare(scenario))
            self._draw(self._runs.wholly(scenario))
        if not self._tab_is_stale():
            return
        tab = TABS[self._tabs.selected_index]
        if tab == ONE_INTENT:
            self._follow()
        elif tab == METRICS:
            self._metrics.markup = str(panels.metrics(self._frame))
        else:
            self._curves.markup = self._curves.markup or str(tag("p", "Running each point…", class_="a2a-note"))
            for step in trace_curves(self._frame.sample):
                if isinstance(step, float):
                    yield f"curves {step:.0%}"
                else:
                    self._curves.markup = str(panels.curves(self._frame, step))
                    self._curves.remove_class("a2a-stale")
                    self._drawn[CURVES] = None
        self._mark_drawn(tab)

    def _tab_is_stale(self) -> bool:
        tab = TABS[self._tabs.selected_index or 0]
        return tab != MACHINES and self._drawn.get(tab) != self.scenario

    def _mark_drawn(self, tab: str) -> None:
        self._drawn[tab] = self.scenario
        self._pages[tab].remove_class("a2a-stale")

    def _pick(self, pick: Mapping[str, str]) -> None:
        """A click on a picture: choose that strategy, and open an intent that went that way."""
        with self._lock:
            scenario = self.scenario
            if pick.get("strategy", self._frame.chosen) != self._frame.chosen:
                scenario = scenario.vary(strategy=pick["strategy"])
            self.scenario = scenario
            if pick["pick"] == "strategy":
                return
            intents, caption = panels.behind(self._frame, pick)
            if intents:
                self._open_viewer(intents[0]).show(self._frame.sample, intents, caption)
                self._mark_drawn(ONE_INTENT)
                self._tabs.selected_index = TABS.index(ONE_INTENT)

    def _follow(self) -> None:
        """Bring the viewer up to date. It stays on its intent, so that one can watch a change take effect."""
        sample = self._frame.sample
        if self._viewer is None or self._viewer.intent > sample.workload.intents:
            intents, caption = panels.most_telling(self._frame)
            self._open_viewer(intents[0]).show(sample, intents, caption)
        else:
            self._viewer.show(sample, range(1, sample.workload.intents + 1), intent=self._viewer.intent)

    def _open_viewer(self, intent: int) -> Viewer:
        if self._viewer is None:
            from simlib.lab.viewer import Viewer

            self._viewer = Viewer(self._frame.sample, intent)
            self._viewer.on_edit(self._take_edit)
            self._stage.children = [self._viewer]
        return self._viewer

    def _take_edit(self, edited: Scenario) -> None:
        """The viewer has drawn its new faults already; the rest of the lab follows."""
        with self._lock:
            unseen = [fault for fault in self.scenario.faults if fault.intent > edited.workload.intents]
            scenario = self.scenario.vary(faults=[*edited.faults, *unseen])
            self._drawn[ONE_INTENT] = scenario if self._drawn.get(ONE_INTENT) == self.scenario else None
            self._change(scenario)

    def _download(self) -> None:
        name = re.sub(r"\W+", "-", self.scenario.name).strip("-")[:60] or "scenario"
        self._toolbar.download(f"{name}.toml", self.scenario.to_toml())


def _runs_unattended() -> bool:
    """Whether nbconvert or the like is running the notebook. Its page would show a widget as a blank."""
    kernel = getattr(get_ipython(), "kernel", None)
    if kernel is None or "VOILA_REQUEST_URL" in os.environ:
        return False
    return kernel.get_parent().get("content", {}).get("allow_stdin") is False
