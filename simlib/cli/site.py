"""`a2a-lab site DIR` writes the notebooks as a static site, on which Python runs in the browser."""

import argparse
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from simlib import outputs, shipped
from simlib.cli import terminal
from simlib.errors import LabError
from simlib.site.placing import RECORD, place
from simlib.site.serving import server_for

_PORT = 8000
_EXTRA = ("jupyterlite_core", "pip", "platformdirs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where the site goes; other files in it are kept")
    parser.add_argument("--notebooks", metavar="FOLDER", help="publish the notebooks and .toml files of this folder")
    parser.add_argument("--serve", action="store_true", help="also serve the site on this computer, until Ctrl+C")
    parser.add_argument("--port", type=int, help=f"port to serve it on ({_PORT})")


def run(args: argparse.Namespace) -> None:
    if args.port is not None and not args.serve:
        raise LabError("--port needs --serve")
    if not all(map(find_spec, _EXTRA)):
        raise LabError(
            "this needs the `site` extra. The project is not on PyPI, so install it from its folder with\n"
            '  pip install ".[site]"\n'
            "or from its repository with\n"
            '  pip install "a2a-recovery-lab[site] @ git+REPOSITORY_URL"'
        )
    notebooks = shipped.chosen_folder(args.notebooks)
    if outputs.expanded(args.folder).resolve().is_relative_to(notebooks.resolve()):
        raise LabError(
            f"{args.folder} is inside the notebooks' folder, so the site would contain itself; choose another"
        )
    folder = outputs.folder_for(args.folder, [RECORD], outputs.ANY_FILE)
    if not args.serve:
        _write(folder, notebooks)
        print("Put that folder on any web host, or try it here with --serve.")
        return
    with server_for(folder, _PORT if args.port is None else args.port) as server:
        _write(folder, notebooks)
        print(f"Open http://127.0.0.1:{server.server_port}/ (Ctrl+C stops the server)", flush=True)
        server.serve_forever()


def _write(folder: Path, notebooks: Path) -> None:
    from simlib.site.build import build
    from simlib.site.downloads import fetch, pins

    downloads = fetch(pins(), terminal.remark)
    terminal.remark("Building the site…")
    with TemporaryDirectory() as scratch:
        site = build(Path(scratch), downloads, notebooks)
        place(site, folder)
        size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
    print(f"Wrote the site to {folder} ({size / 1e6:.0f} MB).")
