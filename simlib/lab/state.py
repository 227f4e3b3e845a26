"""The lab's state is one immutable value, so that Undo, a link and the browser's memory can each hold all of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from simlib.errors import LabError
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import changes_between, find_setting

MOST_PINS = 5
NO_ROOM = f"The lab keeps up to {MOST_PINS} pins. Remove one first."
_MOST_STATES = 200


@dataclass(frozen=True)
class Pin:
    design: Scenario
    name: str = ""  # Without a name, a pin is named by its changes.


@dataclass(frozen=True)
class LabState:
    design: Scenario  # This is the one in the controls.
    baseline: Scenario
    pins: tuple[Pin, ...] = ()

    @classmethod
    def opened(cls, design: Scenario) -> "LabState":
        return cls(design, design)

    @property
    def columns(self) -> list[Pin]:
        """List the baseline, the pins, and the design in the controls unless it is one of those."""
        kept = [Pin(self.baseline), *self.pins]
        return kept if self.index_of(self.design) is not None else [*kept, Pin(self.design)]

    @property
    def live_index(self) -> int:
        """Return the index of the column that shows the design in the controls."""
        index = self.index_of(self.design)
        return len(self.pins) + 1 if index is None else index

    def changed(self, design: Scenario) -> "LabState":
        return replace(self, design=design)

    def confirmed(self, name: str) -> "LabState":
        """End the guess of a setting, in every design that has the value in the controls."""
        setting = find_setting(name, self.design)
        value = setting.get(self.design)

        def confirm(design: Scenario) -> Scenario:
            is_alike = setting.hop in design.hops and setting.get(design) == value
            return design.vary({setting.name: value}) if is_alike else design

        pins = tuple(replace(pin, design=confirm(pin.design)) for pin in self.pins)
        return LabState(confirm(self.design), confirm(self.baseline), pins)

    def pinned(self) -> "LabState":
        if (index := self.index_of(self.design)) is not None:
            raise LabError("This design is pinned already." if index else "Change a control first, and pin the answer.")
        if len(self.pins) >= MOST_PINS:
            raise LabError(NO_ROOM)
        return self.with_pins([Pin(self.design)])

    def with_pins(self, pins: Iterable[Pin]) -> "LabState":
        """Add the pins that are new, as far as there is room."""
        state = self
        for pin in pins:
            if state.index_of(pin.design) is None and len(state.pins) < MOST_PINS:
                state = replace(state, pins=(*state.pins, pin))
        return state

    def without(self, index: int) -> "LabState":
        """Remove a column. If the controls show it, they go back to the baseline."""
        pins = tuple(pin for at, pin in enumerate(self.pins, 1) if at != index)
        return LabState(self.baseline if index == self.live_index else self.design, self.baseline, pins)

    def rebased(self, index: int) -> "LabState":
        """Make a column the baseline. If it was a pin, the old baseline takes its place."""
        designs = (self.baseline if at == index else pin.design for at, pin in enumerate(self.pins, 1))
        return LabState(self.design, self.columns[index].design, tuple(map(Pin, designs)))

    def index_of(self, design: Scenario) -> int | None:
        kept = (self.baseline, *(pin.design for pin in self.pins))
        alike = (at for at, each in enumerate(kept) if changes_between(each, design).keys() <= {"name", "seed"})
        return next(alike, None)


class Change(NamedTuple):
    """This is what the user asks of the lab."""

    state: LabState
    hop: str | None = None  # The lab turns to this hop.
    gesture: str = ""  # The changes of one drag share this.
    by: int = 0  # It is -1 for Undo, and 1 for Redo.
    is_opened: bool = False  # The state comes from a file, a link or an earlier visit.


class UndoHistory:
    """It holds the states that Undo and Redo move through."""

    def __init__(self, state: LabState) -> None:
        self._states, self._index, self._gesture = [state], 0, ""

    @property
    def state(self) -> LabState:
        return self._states[self._index]

    def peek(self, by: int) -> LabState | None:
        """Return the state that Undo (-1) or Redo (1) leads to, if there is one."""
        return self._states[self._index + by] if 0 <= self._index + by < len(self._states) else None

    def record(self, change: Change) -> None:
        """Make a change's state the present one. All changes of one gesture, such as a drag, are undone together."""
        if change.by:
            self._index, self._gesture = self._index + change.by, ""
        elif change.state == self.state:
            self._states[self._index] = change.state  # An equal design may come with other comments.
        else:
            kept = self._index if change.gesture and change.gesture == self._gesture else self._index + 1
            self._states = [*self._states[:kept], change.state][-_MOST_STATES:]
            self._index, self._gesture = len(self._states) - 1, change.gesture
