"""Real A2A over HTTP: probes for any server, and a demo agent on the official SDK. Needs the `live` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from simlib.errors import LabError

if TYPE_CHECKING:
    from simlib.live.api import probe, send
    from simlib.live.protocol import Task
    from simlib.live.report import Finding, ProbeReport
    from simlib.live.server import DemoAgent

__all__ = ["DemoAgent", "Finding", "ProbeReport", "Task", "probe", "send"]

_HOMES = {
    "DemoAgent": "server",
    "Finding": "report",
    "ProbeReport": "report",
    "Task": "protocol",
    "probe": "api",
    "send": "api",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use: the SDK is slow to import, the probes do not need it, and it may not be installed.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ImportError as error:
        if (error.name or "").startswith("simlib"):
            raise
        raise LabError(
            f"this needs the `live` extra ({error}). The project is not on PyPI, so install it from its folder with\n"
            '  pip install ".[live]"\n'
            "or from its repository with\n"
            '  pip install "a2a-recovery-lab[live] @ git+REPOSITORY_URL"'
        ) from None


def __dir__() -> list[str]:
    return __all__
