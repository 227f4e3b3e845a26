"""A simulator of retries, duplicates and stalls between A2A agents.

The names in `__all__` are the public ones. Each loads on first use, so that `import simlib` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simlib.api.simulate import simulate
    from simlib.errors import LabError
    from simlib.scenario.files import presets
    from simlib.scenario.schema import Scenario
    from simlib.scenario.strategies import Strategy

__version__ = "0.1.0"
__all__ = ["LabError", "Scenario", "Strategy", "presets", "simulate"]

_HOMES = {
    "Lab": "lab.app",
    "Viewer": "lab.viewer",
    "LabError": "errors",
    "Scenario": "scenario.schema",
    "Strategy": "scenario.strategies",
    "presets": "scenario.files",
    **{
        name: f"api.{name}"
        for name in ("simulate", "replay", "compare", "sweep", "check", "advice", "estimate", "report")
    },
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simlib' has no attribute {name!r}")
    return getattr(import_module(f"simlib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
