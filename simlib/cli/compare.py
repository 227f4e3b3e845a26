"""`a2a-lab compare` answers what-ifs, or sets designs or strategies side by side."""

import argparse

from simlib import outputs
from simlib.api.compare import SUFFIXES, compare, labelled
from simlib.cli import options
from simlib.errors import ScenarioError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="scenario files or presets; a lone one runs under the main strategies"
    )
    parser.add_argument(
        "--what-if",
        action="append",
        nargs="+",
        metavar="SETTING=VALUE",
        help="one alternative to FILE, made of these changes; repeat the flag for more",
    )
    parser.add_argument("--strategies", metavar="A,B", help="run each design under each of these")
    parser.add_argument("-o", "--output", metavar="PATH", help="also save the answer as .md, .html, .svg or .png")
    add_intents(parser)
    options.add_overrides(parser)
    options.add_json(parser)


def add_intents(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--intents", metavar="N", help="how many to simulate for each design (default: until precise enough)"
    )


def run(args: argparse.Namespace) -> None:
    if args.output is not None:
        outputs.writable(args.output, SUFFIXES)
    designs = labelled([options.load_scenario(args, file) for file in args.files], args.files)
    try:
        what_if = [options.parse_changes(each) for each in args.what_if] if args.what_if else None
        result = compare(designs, what_if=what_if, strategies=args.strategies, intents=args.intents)
    except ScenarioError as error:
        raise ScenarioError(error.problem, error.key, "--what-if" if args.what_if else error.source) from None
    options.show(result, args, {args.output: result.save} if args.output else None)
