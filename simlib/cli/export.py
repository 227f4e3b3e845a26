"""`a2a-lab export DIR` writes the lessons, already run, for a room where Binder is blocked."""

import argparse
from pathlib import Path

from simlib import outputs, shipped
from simlib.cli import terminal
from simlib.errors import LabError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the folder for the pages; it is created if it is missing")
    parser.add_argument("--notebooks", metavar="FOLDER", help="take the lessons, named like 12_ours.ipynb, from here")


def run(args: argparse.Namespace) -> None:
    from simlib.workshop import notebook_runner, pages
    from simlib.workshop.readiness import has_sdk
    from simlib.workshop.solved_lessons import run_solved

    source, notebooks = shipped.chosen_folder(args.notebooks), {}
    if not (lessons := notebook_runner.lesson_files(source)):
        raise LabError(f"{source} has no lessons; a lesson's name starts with two digits, as in 12_ours.ipynb")
    for path in lessons:
        notebook = notebook_runner.read_notebook(path)
        if has_sdk() or not notebook_runner.starts_real_servers(notebook):
            notebooks[f"{path.stem}.html"] = notebook
        else:
            print(f"Left out {path.name}: it needs the `live` extra.")
    folder = _prepared(args.folder, [*notebooks, pages.INDEX], pages.STAMP)

    titles = {name: pages.title_of(notebook) for name, notebook in notebooks.items()}
    for name, notebook in notebooks.items():
        solved = run_solved(notebook, name.replace(".html", ".ipynb"), source)
        outputs.write(folder / name, pages.lesson_page(solved, titles))
        terminal.remark(f"wrote {folder / name}")
    outputs.write(folder / pages.INDEX, pages.index_page(titles))
    print(f"Open {folder / pages.INDEX}")


def _prepared(name: str, pages: list[str], stamp: str) -> Path:
    """Make the folder. Only the pages of an earlier export may be replaced."""
    folder = outputs.folder_for(name, pages)
    for path in (folder / page for page in pages):
        if path.exists() and stamp.encode() not in path.read_bytes():
            raise LabError(f"{path} exists and is not an exported page; move it, or choose another DIR")
    return folder
