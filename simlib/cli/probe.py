"""`a2a-lab probe`: find out how a real A2A server treats retries."""

import argparse
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from simlib import live
from simlib.errors import LabError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", metavar="URL", help="the agent's address (default: $A2A_BASE_URL)")
    parser.add_argument("--text", help="the message to send; choose one that starts a short, harmless task")
    parser.add_argument("--only", action="append", metavar="PROBE", help="run just this probe; may be repeated")
    parser.add_argument("--window", metavar="WAIT", help="also ask whether a key is still known after WAIT, as in 5min")
    parser.add_argument("--timeout", default="20s", metavar="TIME", help="the longest wait for a call (default: 20s)")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write what was learnt as a scenario file")
    parser.add_argument("--force", action="store_true", help="let --save replace a file")
    parser.epilog = (
        "This starts real tasks. A bearer token is read from $A2A_VALID_TOKEN. "
        "Exit status: 0, or 1 if a probe failed, or 2 if the server could not be probed."
    )


def run(args: argparse.Namespace) -> int:
    url = args.url or os.environ.get("A2A_BASE_URL")
    if not url:
        raise LabError("give the server's URL, or set A2A_BASE_URL; `a2a-lab serve` runs a demo agent to try")
    if args.save:
        _check_target(args.save.expanduser(), args.force)
    remarks = sys.stderr if args.json else sys.stdout
    with redirect_stdout(remarks):
        report = live.probe(
            url,
            token=os.environ.get("A2A_VALID_TOKEN"),
            text=args.text,
            only=args.only,
            window=args.window,
            timeout=args.timeout,
        )
    print(json.dumps(report.to_dict(), indent=2) if args.json else report)
    if args.save:
        report.save(args.save)
        print(f"Wrote {args.save}. Next: a2a-lab check {args.save}", file=remarks)
    return int(report.failed)


def _check_target(path: Path, force: bool) -> None:
    """Refuse before any task is started."""
    if path.is_dir():
        raise LabError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise LabError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not force:
        raise LabError(f"{path} exists; give --force to replace it")
