"""`a2a-lab` opens the first notebook in JupyterLab."""

import argparse
import os
import socket
import sys
from pathlib import Path
from typing import Any

from simlib import outputs, shipped
from simlib.errors import LabError

WORKING_FOLDER = "a2a-lab-notebooks"
_LAST_PORT = 65535
_NEWS = "@jupyterlab/apputils-extension:announcements"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dir",
        type=Path,
        help=f"folder for your copies of the notebooks (./{WORKING_FOLDER}; a checkout uses its own)",
    )
    parser.add_argument("--port", type=int, help="port to listen on (8888, or the next free one)")
    parser.add_argument("--ip", default="127.0.0.1", help="address to listen on (%(default)s)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: argparse.Namespace) -> None:
    _check_address(args.ip, args.port or 0)
    flags = [
        f"--ServerApp.root_dir={_working_folder(args.dir)}",
        f"--ServerApp.ip={args.ip}",
        f"--LabApp.default_url=/lab/tree/{shipped.FIRST_NOTEBOOK}",
        f"--LabApp.extra_labextensions_path={shipped.LAB_EXTENSION.parent}",
        "--allow-root",
    ]
    if args.port is not None:
        flags += [f"--ServerApp.port={args.port}", "--ServerApp.port_retries=0"]
    if args.no_browser or not _has_desktop():
        flags.append("--no-browser")
    # A "python3" kernel of the user's own would lack this package.
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")

    from jupyterlab.labapp import LabApp

    settings = {"page_config_hook": _without_news}
    LabApp.initialize_server(flags, tornado_settings=settings).start()  # type: ignore[no-untyped-call]


def _working_folder(chosen: Path | None) -> Path:
    if chosen is None and shipped.in_checkout():
        return shipped.notebooks_folder()
    here = Path.cwd()
    usual = here if here.name == WORKING_FOLDER else here / WORKING_FOLDER
    folder = outputs.expanded(chosen or usual).resolve()
    copied = shipped.copy_notebooks(folder)
    print(
        f"Your notebooks are in {folder} ({len(copied)} copied; those already there are kept as they are).", flush=True
    )
    return folder


def _check_address(ip: str, port: int) -> None:
    if not 0 <= port <= _LAST_PORT:
        raise LabError(f"--port: {port} is not a port from 0 to {_LAST_PORT}")
    try:
        socket.create_server((ip, port), family=socket.AF_INET6 if ":" in ip else socket.AF_INET).close()
    except OSError as error:
        place = f"{ip}, port {port}" if port else ip
        raise LabError(f"cannot listen on {place}: {str(error.strerror).partition(' (while')[0]}") from None


def _without_news(_: object, page: dict[str, Any]) -> dict[str, Any]:
    """Jupyter's offer of its news would pop up over the lab."""
    return page | {"disabledExtensions": [*page.get("disabledExtensions", ()), _NEWS]}


def _has_desktop() -> bool:
    """Without a desktop, Python would start a text browser in the terminal, on top of the address."""
    return sys.platform != "linux" or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
