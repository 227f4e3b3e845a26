"""Run many independent jobs in this process, on every core or on a user's executor, and yield results in order."""

import multiprocessing
import os
import re
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from contextvars import ContextVar
from pickle import PicklingError
from queue import SimpleQueue
from typing import TypeVar

from simlib.analysis.interrupts import sigint_blocked, uninterrupted
from simlib.analysis.progress import drain
from simlib.browser import IN_BROWSER
from simlib.errors import LabError

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_SECONDS_WORTH_A_POOL = 2.5  # Its processes take most of a second to start.
_SECONDS_IDLE = 60  # Then a worker ends. A review pauses for less between its parallel parts.
_SECONDS_A_BATCH = 0.1
_HAS_ONE_CORE = ContextVar("has_one_core", default=IN_BROWSER)


@contextmanager
def one_core() -> Iterator[None]:
    """Keep all jobs in this process. Jobs that take turns cannot share the pool, since dropping one ends it."""
    token = _HAS_ONE_CORE.set(True)
    try:
        yield
    finally:
        _HAS_ONE_CORE.reset(token)


def map_in_steps(
    function: Callable[[_Job], Generator[None, None, _Result]], jobs: Sequence[_Job]
) -> Generator[_Result | None, None, None]:
    """Do as `map_lazily` does, for jobs that pause. Where they share one core with a user, yield None at each pause."""
    if _HAS_ONE_CORE.get():
        for job in jobs:
            yield (yield from function(job))
    else:
        yield from map_lazily(lambda job: drain(function(job)), jobs)


def map_lazily(
    function: Callable[[_Job], _Result], jobs: Sequence[_Job], executor: Executor | None = None
) -> Generator[_Result, None, None]:
    """Yield results in the order of the jobs. Closing the generator drops the jobs that are left.

    With no executor, jobs run in this process until the rest look long enough to be worth a pool of processes.
    """
    if executor is not None:
        yield from _on_executor(executor, function, jobs)
        return
    spent = 0.0
    for done, job in enumerate(jobs):
        left = len(jobs) - done
        if spent > _SECONDS_A_BATCH and left > 1 and spent / done * left > _SECONDS_WORTH_A_POOL and _cores() > 1:
            yield from _on_all_cores(function, jobs[done:], batch=max(1, int(_SECONDS_A_BATCH * done / spent)))
            return
        began = time.process_time()
        result = function(job)
        spent += time.process_time() - began
        yield result


def _cores() -> int:
    """Count the cores that this process may use, which in a container are fewer than the machine has."""
    if _HAS_ONE_CORE.get():
        return 1
    import loky

    return 1 if multiprocessing.parent_process() else int(loky.cpu_count())


def _on_executor(executor: Executor, function: Callable[[_Job], _Result], jobs: Sequence[_Job]) -> Iterator[_Result]:
    if not isinstance(executor, Executor):
        hint = "; for Dask, pass client.get_executor()" if hasattr(executor, "get_executor") else ""
        raise LabError(f"executor: a {type(executor).__name__} is not a concurrent.futures.Executor{hint}")
    futures: list[Future[_Result]] = []
    try:
        for job in jobs:
            with uninterrupted():
                futures.append(executor.submit(function, job))
        yield from map(_result, futures)
    except (PicklingError, AttributeError) as error:
        if not re.search("pickle|local object", str(error)):
            raise
        problem = "a Strategy of lambdas or local functions cannot be sent to this executor's processes"
        raise LabError(f"{problem}; leave the executor out, or define the functions in a module") from error
    finally:
        with uninterrupted():
            for future in futures:
                future.cancel()


def _on_all_cores(function: Callable[[_Job], _Result], jobs: Sequence[_Job], batch: int) -> Iterator[_Result]:
    # Unlike the standard pool, loky's takes lambdas, needs no `if __name__ == "__main__"`, and can be killed.
    import loky

    pool = loky.get_reusable_executor(
        _cores(), timeout=_SECONDS_IDLE, initializer=_start_worker, initargs=(os.getpid(),)
    )
    try:
        batches = (map(function, jobs[start : start + batch]) for start in range(0, len(jobs), batch))
        with uninterrupted(), sigint_blocked():
            futures = deque(pool.submit(list, each) for each in batches)
        while futures:
            yield from _result(futures.popleft())
    except BaseException as error:
        pool.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise LabError(
                "a worker process died, most likely because it ran out of memory; try fewer intents"
            ) from error
        raise


def _start_worker(parent: int) -> None:
    """Ctrl+C is the parent's to handle. A parent that is killed cannot stop its workers, so they watch for that."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=end_with_parent, daemon=True).start()


def _result(future: Future[_Result]) -> _Result:
    """Waiting in `result()` takes the future's lock. Ctrl+C could leave it held, and the executor would hang on it."""
    when_done: SimpleQueue[Future[_Result]] = SimpleQueue()
    with uninterrupted():
        future.add_done_callback(when_done.put)
    return when_done.get().result()
