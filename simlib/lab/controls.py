"""The column of controls turns edits into states of the lab, and keeps a bad one from going any further.

Values go one way only, from the state to the page. What comes back is a message for each thing that the user did,
so nothing that a browser does to show a value can be taken for an edit.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any

import anywidget
import traitlets

from simlib.analysis.metrics.variants import row_name
from simlib.analysis.review.window import STEPS_FOR_A_SLIDER, smallest_window
from simlib.errors import LabError, ScenarioError
from simlib.lab import agents, links
from simlib.lab.form import OWN_SCENARIO, form, ids_note, settings_in_view
from simlib.lab.sliders import Slider
from simlib.lab.state import Change, LabState, UndoHistory
from simlib.lab.upload import LOG_ENDINGS, check_size, uploaded
from simlib.lab.widgets import assets
from simlib.scenario import files, units
from simlib.scenario.hops import FIRST_HOP, prefix_of
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import SETTINGS, Setting, guesses_of
from simlib.scenario.strategies import STRATEGIES, Strategy


class Controls(anywidget.AnyWidget):
    """`on_change` gets each change. A LabError from it shows beside the control that was used."""

    _esm = assets("../views/jupyter.js", "../views/save.js", "dialog.js", "memory.js", "controls.js")
    _css = assets("controls.css")
    _endings = traitlets.Unicode(",".join((".toml", *LOG_ENDINGS))).tag(sync=True)
    _memory_key = traitlets.Unicode().tag(sync=True)  # Labs that open on the same scenario share their last state.
    _form = traitlets.Unicode().tag(sync=True)
    _shown = traitlets.Dict().tag(sync=True)  # `show` derives this from the state.
    # The answer has the "id" of the page's last message, the "problem" if it was refused, and a "dialog" for a log.
    # The page sends no other message until it comes.
    _answer = traitlets.Dict().tag(sync=True)
    warnings = traitlets.List(traitlets.Unicode()).tag(sync=True)

    def __init__(self, history: UndoHistory, on_change: Callable[[Change], None]) -> None:
        super().__init__()
        self._history, self._on_change = history, on_change
        self._memory_key = hashlib.sha256(repr(history.state.design).encode()).hexdigest()[:16]
        self._abouts = files.presets()
        self._presets = {name: Scenario.load(name) for name in self._abouts}
        self._sliders = {name: Slider(setting) for name, setting in SETTINGS.items() if setting.slider}
        self._strategies: dict[str, str | Strategy] = {name: name for name in STRATEGIES}
        self._parts: list[bytes] = []  # These are the parts of a file that have come so far.
        self._dialog = ""
        self.on_msg(self._receive)
        self.show(FIRST_HOP)

    def show(self, hop: str) -> None:
        """Show the present state of the history, at one of its hops."""
        state, scenario = self._history.state, self._history.state.design
        strategy = row_name(scenario.hops[hop])
        self._strategies[strategy] = scenario.hops[hop].strategy  # A user's own strategy joins the menu.
        settings = settings_in_view(hop)
        values = {name: setting.get(scenario) for name, setting in settings.items()}
        # A changed preset shows as the user's own, so that choosing it again brings it back.
        preset = next((name for name, known in self._presets.items() if known == scenario), OWN_SCENARIO)
        guesses = guesses_of(scenario)
        with self.hold_sync():
            self._form = str(form(hop, tuple(scenario.hops), tuple(self._strategies), tuple(self._presets)))
            self._shown = {
                "texts": {name: settings[name].display(value) for name, value in values.items()}
                | {"strategy": strategy},
                "changed": [name for name, setting in settings.items() if setting.is_set(scenario)],
                "idle": {name: why for name, setting in settings.items() if (why := setting.why_idle(scenario))},
                "sliders": {name: self._slider(name, values[name], hop) for name in self._sliders},
                "preset": preset,
                "hop": hop,
                "about": self._abouts.get(preset, ""),
                "ids_note": ids_note(scenario, hop),
                "guesses": guesses.values,
                "guessed": [name for name, setting in settings.items() if setting.name in guesses.values],
                "fit_warnings": list(guesses.warnings),
                "can": {"undo": bool(self._history.peek(-1)), "redo": bool(self._history.peek(1))},
                "file": _file(scenario),
                "saved": _saved(state),
            }

    def _slider(self, name: str, value: float, hop: str) -> dict[str, Any]:
        slider, scenario = self._sliders[name], self._history.state.design
        shown = {"index": slider.index(value), "stops": [SETTINGS[name].display(stop) for stop in slider.stops]}
        if name == "dedup.window" and (seconds := smallest_window(scenario, hop, STEPS_FOR_A_SLIDER).seconds):
            shown["mark"] = {
                "share": slider.share(seconds),
                "words": f"{units.format_duration(seconds)} covers all resends",
            }
        return shown

    def _receive(self, _: Any, message: dict[str, Any], buffers: Sequence[bytes]) -> None:
        problem, self._dialog = "", ""
        try:
            change = self._upload(message, buffers) if message["act"] == "upload" else self._asked_for(message)
            if change:
                self._on_change(change)
        except LabError as error:
            problem, self._dialog = str(error), ""
            if isinstance(error, ScenarioError) and error.key == prefix_of(message["hop"]) + message.get("key", "?"):
                problem = error.problem  # Its control names the setting already.
        finally:
            self._answer = {"id": message["id"], "problem": problem, "dialog": str(self._dialog)}

    def _upload(self, message: dict[str, Any], buffers: Sequence[bytes]) -> Change | None:
        """A file comes in parts, because Jupyter drops the connection at a message of 10 MiB."""
        check_size(message["name"], message["size"])
        self._parts = [*(self._parts if message["start"] else ()), *buffers]
        if sum(map(len, self._parts)) < message["size"]:
            return None
        content, self._parts = b"".join(self._parts), []
        scenario, self._dialog = uploaded(content, message["name"], message.get("choices"))
        return Change(LabState.opened(scenario), is_opened=True) if scenario else None

    def _asked_for(self, message: dict[str, Any]) -> Change:
        """A message names the hop that the user saw, which the lab may have left since."""
        state, hop, text = self._history.state, message["hop"], message.get("text", "")
        scenario = state.design
        match message["act"]:
            case "preset":
                return Change(LabState.opened(self._presets[text]) if text in self._presets else state)
            case "undo" | "redo":
                by = -1 if message["act"] == "undo" else 1
                return Change(other, by=by) if (other := self._history.peek(by)) else Change(state)
            case "reset":
                return Change(state.changed(state.baseline))
            case "link":
                return Change(links.read_link(text), is_opened=True)
            case "restore":
                return Change(links.read_state(text, "your last edits"), is_opened=True)
            case "confirm":
                return Change(state.confirmed(text))
            case "hop":
                return Change(state, text)
            case "edit" if hop in scenario.hops:
                setting = settings_in_view(hop)[message["key"]]
                edited = scenario.vary({setting.name: self._value(setting, text)})
                return Change(state.changed(edited), gesture=message.get("gesture", ""))
            case "add" if hop in scenario.hops:
                name = agents.new_name(scenario, text)
                return Change(state.changed(agents.with_agent(scenario, name, caller=hop)), name)
            case "remove" if hop in scenario.agents:
                return Change(state.changed(agents.without_agent(scenario, hop)), scenario.callers[hop])
        raise LabError(f"the agent {units.quoted(hop)} is gone")

    def _value(self, setting: Setting, text: str) -> Any:
        if setting.local_name == "strategy":
            return self._strategies[text]
        if setting.kind.name == "rate" and text.strip()[-1:].isdigit():
            return f"{text}%"  # Its box shows a percentage, so that is what a bare number means.
        return text if setting.kind.name == "text" else files.parse_value(text)


def _file(scenario: Scenario) -> dict[str, str]:
    """Return the file for Download. The page holds it, so that it can be saved even when the kernel is gone."""
    name = re.sub(r"\W+", "-", scenario.name).strip("-")[:60] or "scenario"
    try:
        return {"name": f"{name}.toml", "text": links.toml_of(scenario)}
    except LabError as error:
        return {"problem": str(error)}


def _saved(state: LabState) -> str:
    try:
        return links.state_text(state)
    except LabError:  # No file can hold a strategy of the user's own.
        return ""
