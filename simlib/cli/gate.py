"""`a2a-lab gate` passes or fails a design by its `[require]`."""

import argparse

from simlib.api.gate import gate
from simlib.cli import options
from simlib.scenario.schema import Scenario

_STATUS = {True: 0, False: 1, None: 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if all is met, 1 if not, 2 for bad input, 3 if more sampling still cannot tell."
    options.add_scenario(parser)
    parser.add_argument(
        "--against", metavar="BASE", help="also fail if FILE drops a requirement of BASE, or is clearly worse than it"
    )
    parser.add_argument("--intents", metavar="N", help="the first sample's size; it may grow to 16 times that")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    base = None if args.against is None else Scenario.load(args.against)
    result = gate(options.load_scenario(args), base, intents=args.intents)
    options.show(result, args)
    return _STATUS[result.passed]
