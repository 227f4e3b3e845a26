"""Protect critical sections from Ctrl+C, and from other signals that raise an exception."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# A command raises on these as it does on Ctrl+C.
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Defer signals to the end. An exception in the middle of an executor's code can leave a lock held for good."""
    held: list[int] = []
    numbers = [signal.SIGINT, *ENDING_SIGNALS] if threading.current_thread() is threading.main_thread() else []
    handlers = {number: handler for number in numbers if callable(handler := signal.getsignal(number))}
    try:
        for number in handlers:
            signal.signal(number, lambda arrived, _: held.append(arrived))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for arrived in held:
            signal.raise_signal(arrived)


@contextmanager
def sigint_blocked() -> Iterator[None]:
    """Block SIGINT. A worker that starts meanwhile inherits that, so Ctrl+C gives no traceback while it loads."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
