"""`a2a-lab report` writes a design review."""

import argparse

from simlib import outputs
from simlib.api.report import SUFFIXES, reviewing
from simlib.cli import options
from simlib.cli.compare import add_intents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scenario(parser)
    parser.add_argument("--against", metavar="OTHER", help="a design to compare it with, instead of other strategies")
    parser.add_argument("-o", "--output", metavar="PATH", help="review.md or review.html; without it, print Markdown")
    parser.add_argument(
        "--faults",
        metavar="N",
        help="the most faults to search (default: 2, or 1 on a chain; at least as [require] says)",
    )
    add_intents(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    if args.output is not None:
        outputs.writable(args.output, SUFFIXES)
    sources = [args.file] if args.against is None else [args.file, args.against]
    designs = [options.load_scenario(args, source) for source in sources]
    result = reviewing(sources, designs, args.set, args.faults, args.intents, progress=True)
    text = None if args.output or args.json else result.to_markdown().rstrip()
    options.show(result, args, {args.output: result.save} if args.output else None, text)
