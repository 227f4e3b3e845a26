"""a2a-lab check: search every combination of a few faults."""

import argparse
import sys
from pathlib import Path

from simlib.analysis.search.moves import KINDS
from simlib.analysis.search.watch import PROPERTIES
from simlib.api.check import BUDGET, Check, check
from simlib.cli import options
from simlib.errors import LabError

_STATUS = {True: 0, False: 1, None: 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if all properties hold, 1 if any is broken, 3 if none is but some are unknown."
    options.add_scenario(parser)
    parser.add_argument("--faults", default=2, metavar="N", help="the most faults in one run (default: 2)")
    parser.add_argument("--kinds", action="append", metavar="A,B", help=f"of {', '.join(KINDS)} (default: all)")
    parser.add_argument("--max-delay", default="2min", metavar="TIME", help="the longest lag (default: 2min)")
    parser.add_argument("--require", action="append", metavar="A,B", help=f"of {', '.join(PROPERTIES)} (default: all)")
    parser.add_argument("--budget", default=BUDGET, metavar="RUNS", help=f"when to give up (default: {BUDGET:,})")
    parser.add_argument("--save", metavar="FOLDER", help="write each counterexample there, as PROPERTY.toml")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    result = check(
        options.load_scenario(args),
        args.faults,
        kinds=args.kinds or KINDS,
        max_delay=args.max_delay,
        require=args.require or PROPERTIES,
        budget=args.budget,
    )
    options.show(result, args)
    if args.save:
        _save(result, Path(args.save).expanduser())
    elif result.holds is False and not args.json:
        print("\nTo get each counterexample as a file for `run` or `replay`, add --save FOLDER.")
    return _STATUS[result.holds]


def _save(result: Check, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LabError(f"{folder}: cannot be made a folder: {error.strerror}") from None
    for name, finding in result.properties.items():
        if finding.scenario:
            finding.scenario.save(folder / f"{name}.toml")
            print(f"wrote {folder / f'{name}.toml'}", file=sys.stderr)
