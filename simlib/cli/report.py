"""a2a-lab report: write a design review."""

import argparse
import sys

from simlib.api.report import FAULTS, check_path, reviewing
from simlib.cli import options
from simlib.cli.compare import add_intents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scenario(parser)
    parser.add_argument("--against", metavar="OTHER", help="a design to compare it with, instead of other strategies")
    parser.add_argument("-o", "--output", metavar="PATH", help="review.md or review.html; without it, print Markdown")
    parser.add_argument("--faults", default=FAULTS, metavar="N", help=f"the most faults to search (default: {FAULTS})")
    add_intents(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.output is not None:
        check_path(args.output)
    sources = [args.file] if args.against is None else [args.file, args.against]
    designs = [options.load_scenario(args, source) for source in sources]
    result = reviewing(sources, designs, args.set, args.faults, args.intents, progress=True)
    if args.output:
        result.save(args.output)
    if args.json:
        options.print_json(result.to_dict())
    else:
        print(result if args.output else result.to_markdown().rstrip())
    if args.output:
        print(f"wrote {args.output}", file=sys.stderr)
    return 0
