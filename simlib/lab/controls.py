"""The column of controls. It turns edits into scenarios, and keeps a bad one from going any further."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from simlib.errors import LabError, ScenarioError
from simlib.lab.fields import Field, Problem, Scale, SliderField
from simlib.scenario import files, units
from simlib.scenario.keys import KEYS
from simlib.scenario.schema import Scenario
from simlib.views.svg import join

SLIDERS = {
    "network.request_loss": ("Requests lost", Scale(0, 0.6)),
    "network.reply_loss": ("Replies lost", Scale(0, 0.6)),
    "dedup.window": ("Idempotency window", Scale(1, units.DAY, logarithmic=True)),
    "client.timeout": ("Client timeout", Scale(0.1, 120, logarithmic=True)),
    "server.hang_rate": ("Tasks that hang", Scale(0, 0.3)),
}
_OWN = "(your own)"


def last_resend(scenario: Scenario) -> float | None:
    """Seconds from the first send to the last, if each one times out and each backoff is as long as it can be."""
    client = scenario.client
    factor, start = (3.0, 1) if client.jitter == "decorrelated" else (client.backoff_factor, 0)
    waits = [min(client.backoff_cap, client.backoff * factor ** (start + n)) for n in range(client.attempts - 1)]
    return sum(waits) + len(waits) * client.timeout if waits else None


def _groups() -> dict[str, list[str]]:
    """Every key that has no control in view, by section."""
    groups: dict[str, list[str]] = {}
    for name in KEYS:
        if name not in (*SLIDERS, "strategy", "format"):
            groups.setdefault(name.rpartition(".")[0] or "seed, name and faults", []).append(name)
    return dict(sorted(groups.items(), key=lambda group: "," in group[0]))


class Controls:
    """`on_change` gets each new scenario; if it raises a LabError, that shows beside the control that was used."""

    def __init__(self, scenario: Scenario, on_change: Callable[[Scenario], None], download: Callable[[], None]) -> None:
        self._scenario = self._opening = scenario
        self._on_change = on_change
        self._presets = {name: Scenario.load(name) for name in files.presets()}
        self._sliders = {name: SliderField(KEYS[name], self._edit, *look) for name, look in SLIDERS.items()}
        self._fields: list[Field] = [Field(KEYS["strategy"], self._edit, "Strategy"), *self._sliders.values()]
        self._problem, self._warning = Problem(), Problem()

        self._preset = widgets.Dropdown(description="Preset", options=[_OWN, *self._presets])
        self._about = widgets.HTML(_dom_classes=["a2a-about"])
        self._preset.observe(self._choose_preset, "value")
        reset = widgets.Button(description="Reset", tooltip="Back to the scenario that this lab opened with")
        reset.on_click(lambda _: self._attempt(self._problem, lambda: self._on_change(self._opening)))
        save = widgets.Button(description="Download", tooltip="Download this scenario as TOML")
        save.on_click(lambda _: self._attempt(self._problem, download))
        self._upload = widgets.FileUpload(description="Upload", icon="", accept=".toml", tooltip="Load a TOML scenario")
        self._upload.observe(self._take_upload, "value")

        self._groups = _groups()
        self._folds = widgets.Accordion([widgets.VBox() for _ in self._groups], titles=tuple(self._groups))
        self._folds.observe(self._unfold, "selected_index")
        self.widget = widgets.VBox(
            [
                widgets.VBox([self._preset], _dom_classes=["a2a-field", "a2a-preset"]),
                *(field.widget for field in self._fields),
                widgets.HBox([reset, save, self._upload], _dom_classes=["a2a-actions"]),
                self._problem.widget,
                self._warning.widget,
                self._folds,
                self._about,  # last, so that nothing moves when a drag makes it go
            ],
            _dom_classes=["a2a-controls"],
        )
        self.show(scenario)

    def show(self, scenario: Scenario) -> None:
        self._scenario = scenario
        for field in self._fields:
            field.show(field.key.get(scenario))
        self._sliders["dedup.window"].mark(last_resend(scenario), "last resend")
        # A changed preset shows as the user's own, so that choosing it again brings it back.
        preset = next((name for name, known in self._presets.items() if known == scenario), _OWN)
        self._preset.value = preset
        self._problem.say()

    def warn(self, warnings: list[str]) -> None:
        more = f" (and {len(warnings) - 1} more)" if len(warnings) > 1 else ""
        self._warning.say(f"Warning: {warnings[0]}{more}" if warnings else "")

    def complain(self, error: LabError) -> None:
        """Show an error that came too late to be raised at its control."""
        self._problem.say(str(error))

    def _edit(self, field: Field, value: Any) -> None:
        def change() -> None:
            typed = isinstance(value, str) and field.key.kind.name != "text"
            self._on_change(self._scenario.vary({field.key.name: files.parse_value(value) if typed else value}))

        self._attempt(field.problem, change, field.key.name)

    def _choose_preset(self, change: Any) -> None:
        self._about.value = str(join(files.presets().get(change.new)))
        if self._presets.get(change.new, self._scenario) != self._scenario:
            self._attempt(self._problem, lambda: self._on_change(self._presets[change.new]))

    def _take_upload(self, change: Any) -> None:
        if change.new:
            file = change.new[0]
            self._upload.value = ()  # so that the same file can be chosen again
            self._attempt(self._problem, lambda: self._on_change(Scenario.from_toml(bytes(file.content), file.name)))

    def _unfold(self, change: Any) -> None:
        """A group's widgets are made when it is first opened: all seventy at once would slow the lab's start."""
        if change.new is None or self._folds.children[change.new].children:
            return
        fields = [Field(KEYS[name], self._edit) for name in list(self._groups.values())[change.new]]
        for field in fields:
            field.show(field.key.get(self._scenario))
        self._fields += fields
        self._folds.children[change.new].children = [field.widget for field in fields]

    @staticmethod
    def _attempt(problem: Problem, action: Callable[[], None], key: str = "") -> None:
        try:
            action()
        except LabError as error:
            about_this_key = isinstance(error, ScenarioError) and key and error.key == key
            problem.say(getattr(error, "problem", "") if about_this_key else str(error))
