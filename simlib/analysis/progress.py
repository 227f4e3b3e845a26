"""Run long jobs in short steps, behind the one progress bar that a command shows.

A job is a generator. It yields a `Progress` between short steps, and returns its answer. A command drains it behind a
progress bar, and the lab takes one step between two user events, which also works in a browser with no threads.
"""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from simlib.browser import IN_BROWSER

if TYPE_CHECKING:
    from tqdm import tqdm

_Answer = TypeVar("_Answer")
_Step = TypeVar("_Step")
_Whole = TypeVar("_Whole")

_LAYOUT = "{desc} {percentage:3.0f}% {bar} {elapsed}"
_DELAY = 1.0


@dataclass(frozen=True)
class Progress(Generic[_Answer]):
    done: float  # the share of the job, from 0 to 1
    doing: str = ""
    best: Callable[[], _Answer] | None = None  # makes the best answer so far, once there is one


Job: TypeAlias = Generator[Progress[_Answer], None, _Answer]


class Unfinished(KeyboardInterrupt):
    """Ctrl+C stopped a job that already had an answer. That answer is `result`, and the interrupt is the cause."""

    def __init__(self, result: Any) -> None:
        super().__init__("stopped early; the best answer so far is this exception's `result`")
        self.result = result


def part(
    job: Job[_Answer], start: float, end: float, whole: Callable[[_Answer], _Whole] | None = None
) -> Generator[Progress[_Whole], None, _Answer]:
    """Run a job as this part of a larger one. `whole` turns its best answer so far into that of the larger job."""
    return _mapped(
        job, lambda step: Progress(start + step.done * (end - start), step.doing, _composed(whole, step.best))
    )


def reporting(
    steps: Generator[None, None, _Answer], progress: Progress[_Whole]
) -> Generator[Progress[_Whole], None, _Answer]:
    """Run work that only pauses as a part of a job, which reports this progress at each pause."""
    return _mapped(steps, lambda _: progress)


def _mapped(
    steps: Generator[_Step, None, _Answer], report: Callable[[_Step], Progress[_Whole]]
) -> Generator[Progress[_Whole], None, _Answer]:
    with closing(steps):
        while True:
            try:
                step = next(steps)
            except StopIteration as stop:
                answer: _Answer = stop.value
                return answer
            yield report(step)


def _composed(
    whole: Callable[[_Answer], _Whole] | None, best: Callable[[], _Answer] | None
) -> Callable[[], _Whole] | None:
    return (lambda: whole(best())) if whole and best else None


def drain(steps: Generator[Any, None, _Answer]) -> _Answer:
    """Take all steps at once, and return the answer."""
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        answer: _Answer = stop.value
        return answer


def finish(job: Job[_Answer], progress: bool = False) -> _Answer:
    """Run a job to its end. On Ctrl+C, raise `Unfinished` with the best answer so far, if there is one."""
    best = None
    try:
        with _progress_bar(progress) as bar, closing(job):
            while True:
                step = next(job)
                best = step.best or best
                bar.set_description_str(step.doing, refresh=False)
                bar.update(max(min(step.done, 1) - bar.n, 0))
    except StopIteration as stop:
        answer: _Answer = stop.value
        return answer
    except KeyboardInterrupt as interrupt:
        if best is None:
            raise
        raise Unfinished(best()) from interrupt


def _progress_bar(wanted: bool) -> tqdm[Any]:
    """Make a bar that shows once a second has passed, and leaves nothing behind in a terminal or a saved notebook."""
    from tqdm import tqdm

    if IN_BROWSER:
        tqdm.monitor_interval = 0  # its monitor is a thread, and it would warn that it got none
    # With `disable=None`, tqdm shows only in a terminal.
    where: dict[str, Any] = {"disable": None if wanted else True}
    if wanted and _in_notebook():
        where = {"file": _CellLine(), "ascii": False, "ncols": 80, "position": 0}
    return tqdm(total=1, bar_format=_LAYOUT, delay=_DELAY, leave=False, miniters=0, **where)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _CellLine(io.TextIOBase):
    """Each write replaces this line of a cell's output. A widget would be saved, and reopen as an error."""

    _shown: Any = None

    def write(self, text: str) -> int:
        from IPython.display import display

        line = text.strip()
        if self._shown:
            self._shown.update({"text/plain": line} if line else {}, raw=True)
        elif line:
            self._shown = display({"text/plain": line}, raw=True, display_id=True)  # type: ignore[no-untyped-call]
        return len(text)
