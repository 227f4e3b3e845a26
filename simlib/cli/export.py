"""`a2a-lab export DIR`: the lessons, already run, for a room where Binder is blocked."""

import argparse
from pathlib import Path

from simlib.errors import LabError
from simlib.scenario.files import write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where the pages go; it is made if need be")


def run(args: argparse.Namespace) -> int:
    from simlib.workshop import pages, running
    from simlib.workshop.readiness import has_sdk

    if not args.folder.strip():
        raise LabError("DIR is empty; name a folder")
    folder = Path(args.folder).expanduser()
    notebooks = {}
    for path in running.lesson_files():
        notebook = running.read_notebook(path)
        if has_sdk() or not any("simlib.live" in cell.source for cell in notebook.cells if cell.cell_type == "code"):
            notebooks[f"{path.stem}.html"] = notebook
        else:
            print(f"Left out {path.name}: it needs the `live` extra.")
    _prepare(folder, [*notebooks, pages.INDEX], pages.STAMP)

    titles = {name: pages.title_of(notebook) for name, notebook in notebooks.items()}
    for name, notebook in notebooks.items():
        running.run_notebook(notebook, name.replace(".html", ".ipynb"))
        write(folder / name, pages.lesson_page(notebook, titles))
        print(folder / name, flush=True)
    write(folder / pages.INDEX, pages.index_page(titles))
    print(f"Open {folder / pages.INDEX}")
    return 0


def _prepare(folder: Path, names: list[str], stamp: str) -> None:
    """Make the folder. Only the pages of an earlier export may be replaced."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in (folder / name for name in names):
            if path.exists() and stamp.encode() not in path.read_bytes():
                raise LabError(f"{path} is there already, and is no exported page; move it, or choose another DIR")
    except OSError as error:
        raise LabError(f"{error.filename or folder}: cannot hold the pages ({error.strerror})") from None
