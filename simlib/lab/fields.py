"""One control for one key of the schema, made of stock widgets."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets

from simlib.scenario import units
from simlib.scenario.keys import Key
from simlib.views.svg import tag

OnEdit = Callable[["Field", Any], None]


class Problem:
    """A place for an error message, which takes no room while there is none."""

    def __init__(self) -> None:
        self.widget = widgets.HTML(_dom_classes=["a2a-problem"])

    def say(self, message: str = "") -> None:
        self.widget.value = str(tag("div", message, role="alert")) if message else ""


class Field:
    """A labelled menu, tick box or text box, whichever suits the key. It reports the user's edits, not `show`'s."""

    def __init__(self, key: Key, on_edit: OnEdit, label: str = "") -> None:
        self.key, self.problem = key, Problem()
        self._on_edit, self._showing = on_edit, False
        described = {"description": label or key.name.rpartition(".")[2], "tooltip": f"{key.name}: {key.help}"}
        if key.kind.choices:
            self._input = widgets.Dropdown(options=key.kind.choices, **described)
        elif key.kind.name == "flag":
            self._input = widgets.Checkbox(indent=False, **described)
        else:
            self._input = widgets.Text(continuous_update=False, **described)
        self._input.observe(lambda change: self._report(change.new), "value")
        classes = ["a2a-field", f"a2a-kind-{key.kind.name}", f"a2a-key-{key.name.replace('.', '-')}"]
        self.widget = widgets.VBox([self._input, self.problem.widget], _dom_classes=classes)

    def show(self, value: Any) -> None:
        self._showing = True
        try:
            self._display(value)
        finally:
            self._showing = False
        self.problem.say()

    def _display(self, value: Any) -> None:
        if self.key.kind.choices:
            # A strategy of the user's own joins the menu.
            if value not in self._input.options:
                self._input.options = (*self._input.options, value)
            self._input.value = value
        elif self.key.kind.name == "flag":
            self._input.value = value
        elif self.key.kind.name == "rate":
            self._input.value = f"{value * 100:.10g}%"
        else:
            self._input.value = self.key.text(value)

    def _report(self, value: Any) -> None:
        if not self._showing:
            self._on_edit(self, value)


@dataclass(frozen=True)
class Scale:
    """The stretch of values that a slider covers. Any other value can still be typed."""

    low: float
    high: float
    logarithmic: bool = False

    def slider(self, **traits: Any) -> Any:
        if self.logarithmic:
            return widgets.FloatLogSlider(min=math.log10(self.low), max=math.log10(self.high), step=0.02, **traits)
        return widgets.FloatSlider(min=self.low, max=self.high, step=0.01, **traits)

    def clamp(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def share(self, value: float) -> float:
        """How far along a logarithmic slider a value lies."""
        return math.log(self.clamp(value) / self.low) / math.log(self.high / self.low)

    def tidy(self, value: float) -> float:
        """The round number that a slider's position stands for."""
        if not self.logarithmic:
            return round(value, 2)
        unit = 3600 if value >= 3 * 3600 else 60 if value >= 3 * 60 else 1
        return round(value / unit) * unit if value >= 10 else float(f"{value:.2g}")


class SliderField(Field):
    """A text box for the exact value, over a slider."""

    def __init__(self, key: Key, on_edit: OnEdit, label: str, scale: Scale) -> None:
        super().__init__(key, on_edit, label)
        self._scale = scale
        self._slider = scale.slider(description=label, readout=False, tooltip=self._input.tooltip)
        self._slider.observe(lambda change: self._report(scale.tidy(change.new)), "value")
        self._mark = widgets.HTML(_dom_classes=["a2a-mark"])
        self.widget.children = [self._input, self._slider, self._mark, self.problem.widget]
        self.widget.add_class("a2a-sliding")

    def mark(self, seconds: float | None, what: str) -> None:
        """Point at a duration on the slider, or at nothing."""
        if seconds is None:
            self._mark.value = ""
            return
        share, words = self._scale.share(seconds), f"{what} ≈ {units.format_duration(self._scale.tidy(seconds))}"
        if share < 0.35:
            pointer = tag("div", f"▲ {words}", style=f"padding-left:{share:.1%};margin-left:-6px")
        else:
            # The words go wherever there is room; the tip stays on the spot.
            tip = tag("span", "▲", style=f"position:absolute;left:{share:.1%};margin-left:-6px")
            pointer = tag("div", tip, tag("div", words, style="padding-top:13px;text-align:center"))
        self._mark.value = str(pointer)

    def _display(self, value: Any) -> None:
        super()._display(value)
        # Left alone when it stands for this value already, or it would jump under the user's hand.
        if self._scale.tidy(self._slider.value) != value:
            self._slider.value = self._scale.clamp(value)
