import nbformat
from nbclient import NotebookClient

from simlib import Scenario, check
from simlib.shipped import notebooks_folder


def test_the_notebook_goes_from_a_file_to_a_report(tmp_path):
    notebook = nbformat.read(notebooks_folder() / "design_review.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    [sizing] = [cell for cell in notebook.cells if cell.source.startswith("INTENTS = 5_000")]
    sizing.source = sizing.source.replace("5_000", "400")
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()

    assert "Design review: my design" in (tmp_path / "review.html").read_text("utf-8")
    assert not check(tmp_path / "design.toml", faults=1)
    assert check(Scenario.load(tmp_path / "proposal.toml"), faults=1)
