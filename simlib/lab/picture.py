"""The lab's two widgets of its own: a picture that reports clicks, and the toolbar."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from simlib.views import theme

SHEETS = ("graphs.css", "metrics.css")


def _source(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")


class Picture(anywidget.AnyWidget):
    """Shows markup. A click on an element with `data-pick` hands its data attributes to `on_pick`."""

    _esm = _source("picture.js")
    markup = traitlets.Unicode().tag(sync=True)

    def __init__(self, on_pick: Callable[[dict[str, str]], None]) -> None:
        super().__init__()
        self.on_msg(lambda _, content, __: on_pick(content))


class Toolbar(anywidget.AnyWidget):
    """Saves pictures and files in the browser, and paces the lab's slow work.

    While `pending` is not empty the page asks for one more step of work at a time, once the user has paused. So each
    step is an ordinary widget message, and a drag never waits for more than one of them.
    """

    _esm = _source("../views/save.js") + _source("toolbar.js")
    _css = str(theme.css(*SHEETS)) + _source("lab.css")
    # {"turn": a new number for each request, "wait": milliseconds of quiet before the next step, "words": for people}
    pending = traitlets.Dict().tag(sync=True)

    def __init__(self, on_step: Callable[[int], None]) -> None:
        super().__init__()
        self._on_step = on_step
        self.on_msg(self._receive)

    def download(self, name: str, text: str) -> None:
        self.send({"name": name, "text": text})

    def _receive(self, _: Any, content: dict[str, Any], __: Any) -> None:
        self._on_step(content["turn"])
