"""The What-if view compares the design in the controls, and its pins, with the baseline."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from threading import RLock
from typing import Any

import anywidget
import traitlets

from simlib.analysis.review.advised import Advised
from simlib.api.compare import Comparison
from simlib.errors import LabError
from simlib.lab import links
from simlib.lab.comparing import Comparing, SteppedJob
from simlib.lab.state import MOST_PINS, NO_ROOM, Change, LabState, Pin
from simlib.lab.what_if_page import Action, WhatIfPage
from simlib.lab.widgets import assets, reason
from simlib.scenario.schema import Scenario
from simlib.views.documents.advice import headline, step_items
from simlib.views.documents.document import Inline, plain
from simlib.views.story import player
from simlib.words import plural


class WhatIfView(anywidget.AnyWidget):
    """`on_change` gets each change that the user asks for here. It must call `follow`, and have `work` done.

    `on_figures` hears of each new set of figures.
    """

    _esm = f"{player.script()}\n{assets('dialog.js', 'what_if.js')}"
    _css = str(player.styles()) + assets("what_if.css")
    markup = traitlets.Unicode().tag(sync=True)
    is_stale = traitlets.Bool().tag(sync=True)  # The markup is that of other designs, so it is dimmed.
    is_advising = traitlets.Bool().tag(sync=True)
    notice = traitlets.Unicode().tag(sync=True)

    def __init__(
        self, state: LabState, on_change: Callable[[Change], None], on_figures: Callable[[], None], lock: RLock
    ) -> None:
        super().__init__()
        self._on_change, self._on_figures, self._lock = on_change, on_figures, lock
        self._work = Comparing()
        self._actions: dict[str, Action] = {}
        self._steps: dict[Scenario, list[Inline]] = {}  # These say what to build for each suggested design.
        self._suggested: dict[Scenario, Pin] = {}  # by the advice that is under way
        self.follow(state)
        self.on_msg(self._receive)

    @property
    def comparison(self) -> Comparison | None:
        return Comparison(answer, retraces=False) if (answer := self._work.explained) else None

    def follow(self, state: LabState) -> None:
        """Drop the work that this state makes needless. Nothing is run until `work` is."""
        self._state = state
        with self.hold_sync():
            if self._work.follow(state):
                self.is_stale, self._actions, self.notice = bool(self.markup), {}, ""
            self.is_advising = bool(self._work.advice)

    def work(self) -> Iterator[str]:
        """Bring the view up to date in short steps. Each yields what is under way."""
        work = self._work
        if not self.is_stale:
            self._draw()
        while doing := work.doing:
            figures = work.answer
            if work.step():
                self._draw()
            if work.answer is not figures:
                self._on_figures()
            if advice := work.advice:
                self._take_advice(advice)
            yield work.doing or doing

    def _draw(self) -> None:
        page = WhatIfPage(self._state, self._work, self._steps)
        with self.hold_sync():
            self.markup, self.is_stale, self._actions = str(page.markup), False, page.actions

    def _take_advice(self, advice: SteppedJob[Advised]) -> None:
        """Pin each alternative as soon as it is found, and unpin one that is outdone. One Undo takes them all back."""
        if advised := advice.result:
            offered = {each.design: each for each in advised.alternatives}
            pins = {design: Pin(design, f"fixes by {each.name}") for design, each in offered.items()}
            if pins != self._suggested:
                for design in offered.keys() - self._suggested.keys():
                    self._work.keep(offered[design])
                    self._steps[design] = step_items(advised, offered[design])
                outdone = [pin for design, pin in self._suggested.items() if design not in pins]
                state = replace(self._state, pins=tuple(pin for pin in self._state.pins if pin not in outdone))
                new = [pin for design, pin in pins.items() if design not in self._suggested]
                self._suggested = pins
                self._on_change(Change(state.with_pins(new), gesture="advice"))
        if not advice.is_running:
            self._work.advice, self.is_advising = None, False
            self.notice = self._summary(advised) if advised and not advice.problem else advice.problem

    def _summary(self, advised: Advised) -> str:
        left_out = sum(self._state.index_of(each.design) is None for each in advised.alternatives)
        unpinned = f" To see {plural(left_out, 'more alternative')}, remove a pin and ask again." if left_out else ""
        return plain(headline(advised, with_outcomes=False)).strip() + unpinned

    def _receive(self, _: Any, message: dict[str, Any], __: Any) -> None:
        reply: dict[str, Any] = {}
        try:
            with self._lock:
                self.notice = ""
                reply = self._act(message["act"], self._actions.get(message.get("target", "")))
        except Exception as error:
            self.notice = reason(error)
        finally:
            self.send({"id": message["id"], **reply})

    def _act(self, act: str, action: Action | None) -> dict[str, Any]:
        """`act` names a button of the bar, unless the button is in the drawing and so has an `action`."""
        state = self._state
        if act == "share":
            return {"share": self._shared()}
        if act == "pin":
            state = state.pinned()
        elif act == "suggest":
            if len(state.pins) >= MOST_PINS:
                raise LabError(NO_ROOM)
            self._work.advise()
            self._suggested = {}
        elif act == "stop":
            self._work.advice = None
        elif action:
            result = action(state)
            if not isinstance(result, LabState):
                return {"story": str(result)}
            state = result
        self._on_change(Change(state))
        return {}

    def _shared(self) -> dict[str, Any]:
        shared: dict[str, Any] = {}
        if found := self.comparison:
            shared = {"markdown": found.to_markdown(), "page": found.to_html(), "svg": found.to_svg()}
            shared["is_final"] = found.is_finished
        try:
            return shared | {"fragment": links.fragment_of(self._state)}
        except LabError as error:
            return shared | {"problem": str(error)}
