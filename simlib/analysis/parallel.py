"""Many independent jobs, here or on every core or on a user's executor, with results in order and a progress bar."""

from __future__ import annotations

import multiprocessing
import re
import signal
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing, contextmanager
from pickle import PicklingError
from typing import TYPE_CHECKING, Any, TypeVar

from simlib.errors import LabError

if TYPE_CHECKING:
    from tqdm import tqdm

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_SECONDS_WORTH_A_POOL = 2.5  # its processes take most of a second to start
_SECONDS_TO_JUDGE_BY = 0.1
_SECONDS_A_BATCH = 0.1
_MOST_IN_FLIGHT = 4096


def map_all(
    function: Callable[[_Job], _Result],
    jobs: Sequence[_Job],
    label: str,
    executor: Executor | None = None,
    progress: bool = True,
) -> list[_Result]:
    """`[function(job) for job in jobs]`, as quickly as this machine or the executor allows."""
    results = []
    with progress_bar(label, len(jobs), progress) as bar, closing(map_lazily(function, jobs, executor)) as coming:
        for result in coming:
            results.append(result)
            bar.update()
    return results


def progress_bar(label: str, total: int, wanted: bool = True) -> tqdm[Any]:
    """It shows in a terminal or a notebook, once a second has passed, and goes when the work is done."""
    from tqdm.auto import tqdm

    layout = "{desc} {percentage:3.0f}% {bar} {elapsed}, about {remaining} to go"
    return tqdm(total=total, desc=label, bar_format=layout, delay=1, leave=False, disable=None if wanted else True)


def map_lazily(
    function: Callable[[_Job], _Result], jobs: Sequence[_Job], executor: Executor | None = None
) -> Generator[_Result, None, None]:
    """Results in the order of the jobs. Closing the generator drops the jobs that are left.

    With no executor, jobs run in this process until the rest look long enough to repay starting one for each core.
    """
    if executor is not None:
        if not isinstance(executor, Executor):
            hint = "; for Dask, pass client.get_executor()" if hasattr(executor, "get_executor") else ""
            raise LabError(f"executor: a {type(executor).__name__} is not a concurrent.futures.Executor{hint}")
        try:
            yield from _submitted(executor.submit, function, jobs, 1)
        except (PicklingError, AttributeError) as error:
            if not re.search("pickle|local object", str(error)):
                raise
            problem = "a Strategy of lambdas or local functions cannot be sent to this executor's processes"
            raise LabError(f"{problem}; leave the executor out, or define the functions in a module") from error
        return
    spent = 0.0
    for done, job in enumerate(jobs):
        left = len(jobs) - done
        if spent > _SECONDS_TO_JUDGE_BY and left > 1 and spent / done * left > _SECONDS_WORTH_A_POOL and _cores() > 1:
            yield from _on_all_cores(function, jobs[done:], batch=max(1, int(_SECONDS_A_BATCH * done / spent)))
            return
        began = time.process_time()
        result = function(job)
        spent += time.process_time() - began
        yield result


def _cores() -> int:
    """Those that this process may use, which in a container are fewer than the machine has."""
    import loky

    return 1 if multiprocessing.parent_process() else int(loky.cpu_count())


def _on_all_cores(function: Callable[[_Job], _Result], jobs: Sequence[_Job], batch: int) -> Iterator[_Result]:
    # Unlike the standard pool, loky's takes lambdas, needs no `if __name__ == "__main__"`, and can be killed.
    import loky

    pool = loky.get_reusable_executor(_cores(), initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))

    def submit(*call: Any) -> Any:
        with _deaf_to_ctrl_c():
            return pool.submit(*call)

    try:
        yield from _submitted(submit, function, jobs, batch, cancels=False)
    except BaseException as error:
        pool.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise LabError("a worker process died, most likely for want of memory; try fewer intents") from error
        raise


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A worker that starts in here holds Ctrl-C back too, so it prints no traceback while it is still loading."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _submitted(
    submit: Callable[..., Future[list[_Result]]],
    function: Callable[[_Job], _Result],
    jobs: Sequence[_Job],
    batch: int,
    cancels: bool = True,
) -> Iterator[_Result]:
    waiting: deque[Future[list[_Result]]] = deque()
    try:
        for start in range(0, len(jobs), batch):
            waiting.append(submit(_run_batch, function, jobs[start : start + batch]))
            if len(waiting) >= _MOST_IN_FLIGHT:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    finally:
        for future in waiting if cancels else ():
            future.cancel()


def _run_batch(function: Callable[[_Job], _Result], jobs: Sequence[_Job]) -> list[_Result]:
    return [function(job) for job in jobs]
