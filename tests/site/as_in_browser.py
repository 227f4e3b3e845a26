"""Uses the lab and takes the lessons in a CPython that has only what the site has: its wheels, and one thread."""

import json
import os
import re
import shutil
import sys
import threading
from importlib.abc import MetaPathFinder
from importlib.machinery import PathFinder
from importlib.metadata import packages_distributions
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from IPython.core.interactiveshell import InteractiveShell  # on a computer it needs more than it does in the browser

ROOT = Path(__file__).parents[2]


class OnlyTheSitesWheels(MetaPathFinder):
    def __init__(self):
        wheels = set(re.findall(r"  (\w+)-", (ROOT / "simlib/site/pins.txt").read_text()))
        self.absent = {
            module
            for module, distributions in packages_distributions().items()
            if not wheels & {name.lower().replace("-", "_") for name in distributions}
        } - {"simlib", "tests"}

    def find_spec(self, name, path=None, target=None):
        return None if name in self.absent else PathFinder.find_spec(name, path, target)

    def find_distributions(self, *context):
        return PathFinder.find_distributions(*context)


def refuse(*_, **__):
    raise AssertionError("the browser has no threads and no processes")


def take(notebook, last_cell=None):
    shell.reset()
    for cell in json.loads(notebook.read_text("utf-8"))["cells"][:last_cell]:
        if cell["cell_type"] == "code":
            shell.run_cell("".join(cell["source"])).raise_error()


shell = InteractiveShell.instance()
shell.history_manager.enabled = False
shell.showtraceback = lambda *_, **__: failures.append(sys.exception())  # those of a picture are only shown
failures = []
sys.meta_path[sys.meta_path.index(PathFinder)] = OnlyTheSitesWheels()
sys.modules["js"] = SimpleNamespace(crossOriginIsolated=True)
threading.Thread.start = os.fork = refuse
with patch.object(sys, "platform", "emscripten"):
    import simlib

from simlib.analysis import parallel  # noqa: E402
from simlib.lab import runs  # noqa: E402
from simlib.lab.tabs import TABS  # noqa: E402
from simlib.lab.upload import uploaded  # noqa: E402
from simlib.shipped import notebooks_folder  # noqa: E402
from simlib.workshop.readiness import setup_card  # noqa: E402
from tests.lab.messages import settle  # noqa: E402

parallel._SECONDS_A_BATCH = parallel._SECONDS_WORTH_A_POOL = 0  # any work would be worth more cores
runs.MOST_INTENTS = 10

for notebook in sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb")):
    if notebook.name.startswith("07_"):
        with pytest.raises(simlib.LabError, match=r"^This needs a real Python"):
            take(notebook)
        failures.pop()
    else:
        take(notebook)
shutil.copy(ROOT / "notebooks/made_up_design.toml", ".")
take(ROOT / "notebooks/design_review.ipynb", last_cell=6)  # The report, which comes next, is slow.
assert shell.user_ns["lab"].scenario.name == "invoice agent"
assert failures == []

for preset in ("workshop", "travel-booking"):
    scenario = simlib.Scenario.load(preset).vary({"workload.intents": 12})
    lab = simlib.Lab(scenario)
    for place in range(len(TABS)):
        lab._tabs.widget.selected_index = place
        settle(lab)
        assert not any("real Python" in warning for warning in lab._controls.warnings)
    assert all("<svg" in picture.markup for picture in lab._tabs._pictures.values() if picture.markup)
    assert uploaded(scenario.to_toml().encode("utf-16"), "mine.toml") == (scenario, "")

result = simlib.simulate(scenario)
assert "exactly once" in result._repr_html_()
assert "broken by" in simlib.check(simlib.Scenario(), faults=1)._repr_html_()
assert "runs in your browser" in repr(setup_card())

for beyond in (
    result.plot,
    lambda: simlib.init(None, log=notebooks_folder() / "made_up_calls.csv"),
    lambda: uploaded(b"took_ms\n12\n", "calls.csv"),
):
    with pytest.raises(simlib.LabError, match="This needs a real Python"):
        beyond()
