"""`a2a-lab init` writes a design file to start from."""

import argparse
import json
import shlex

from simlib import outputs
from simlib.analysis.logs.choices import KEYWORDS
from simlib.api.init import init
from simlib.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="design.toml", metavar="FILE", help="default: design.toml")
    parser.add_argument(
        "--from", dest="log", metavar="LOG", help="take the figures from a log of calls, or from traces"
    )
    options.add_json(parser)
    settle = parser.add_argument_group("how to read a log, if it is ambiguous").add_argument
    settle("--duration", metavar="COLUMN", help="the column that says how long each call took")
    settle("--unit", help="the unit of that column: ns, us, ms, s, min or h")
    settle("--time", metavar="COLUMN", help="the column that says when each call was made, or off")
    settle("--status", metavar="COLUMN", help="the column that says whether each call failed, or off")
    settle("--success", metavar="VALUES", help="the statuses that mean success, separated by commas")
    settle("--only", metavar="NAME=VALUE", help="keep the rows with this value; in traces, agent=NAME or span=NAME")
    settle("--decimal", metavar="point|comma", help="how to read 1,234")
    settle("--dates", metavar="day-first|month-first", help="how to read 01/02/2026")


def run(args: argparse.Namespace) -> None:
    result = init(args.file, log=args.log, **{name: getattr(args, name) for name in KEYWORDS})
    path = str(outputs.expanded(args.file))
    then = f"and then run: a2a-lab report {shlex.quote(path)} -o review.html"
    if args.log is not None:
        options.show(result, args, text=f"{result}\n\nWrote {path}. Replace the guesses in it, {then}")
    elif args.json:
        print(json.dumps({"file": path}, indent=2))
    else:
        print(f"Wrote {path}. Put in your own figures, {then}")
