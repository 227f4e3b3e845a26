"""On the site, Python runs inside the browser. Whatever needs more than it has there is refused here, in a sentence."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any, NoReturn

from simlib.errors import LabError

IN_BROWSER = sys.platform == "emscripten"

_SOCKETS = "open sockets"
# For each module that it lacks, this says what the browser's Python cannot do.
_BEYOND = {
    "a2a": _SOCKETS,
    "httpx": _SOCKETS,
    "httpx_sse": _SOCKETS,
    "uvicorn": _SOCKETS,
    "loky": "use more than one core",
    "matplotlib": "load matplotlib",
    "pandas": "load pandas",
    "psutil": "start processes",
}


class NeedsRealPython(LabError, ModuleNotFoundError):
    """It is an ImportError too, so that a library which can do without a module still does."""

    def __init__(self, module: str) -> None:
        super().__init__(
            f"This needs a real Python, because the one in your browser cannot {_BEYOND[module]}: "
            "install A2A Recovery Lab on your computer, and start it with `a2a-lab`."
        )


class _ImportBlocker:
    """This is a finder and a loader. Their abstract classes would add a third to the time of `import simlib`."""

    def find_spec(self: Any, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _BEYOND else None

    def create_module(self, spec: ModuleSpec) -> NoReturn:
        raise NeedsRealPython(spec.name)

    def exec_module(self, _: object) -> None:
        """Python asks for this method, though no module gets so far."""


def explain_missing_modules() -> None:
    sys.meta_path.append(_ImportBlocker())


def limits() -> list[str]:
    """Say what a learner cannot do on this page. The last two sentences depend on how the site is served."""
    sentences = ["Lesson 07, logs, pandas and matplotlib need a real Python."]
    if not import_module("js").crossOriginIsolated:
        sentences.append("To stop a running cell here, restart the kernel.")
    if not Path("/drive").is_dir():
        sentences.append("Python cannot reach the files on the left: use the lab's Download and Upload.")
    return sentences
