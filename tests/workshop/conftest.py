from functools import cache

import pytest

from simlib.shipped import notebooks_folder
from simlib.workshop.running import read_notebook, run_notebook


@pytest.fixture(scope="session")
def untouched():
    """Gives a notebook, by its first characters, as "Run all" leaves it. Each is run once."""

    @cache
    def run(start):
        path = next(notebooks_folder().glob(f"{start}*.ipynb"))
        return run_notebook(read_notebook(path), path.name, cell_seconds=180 if start == "design_review" else 60)

    return run
