"""a2a-lab init: write a design file to start from."""

import argparse
import shlex

from simlib.api.init import init
from simlib.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="design.toml", metavar="FILE", help="default: design.toml")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    path = str(init(args.file))
    if args.json:
        options.print_json({"file": path})
    else:
        print(f"Wrote {path}. Put in your own figures, and then run: a2a-lab report {shlex.quote(path)} -o review.html")
    return 0
