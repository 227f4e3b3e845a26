"""`a2a-lab estimate` gives the rate of a very rare outcome."""

import argparse

from simlib.analysis.records import OUTCOMES
from simlib.api.estimate import estimate
from simlib.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scenario(parser)
    parser.add_argument(
        "--outcome",
        default="duplicated",
        help=f"one of {', '.join(OUTCOMES)} (default: duplicated); a chain also has partial and agents.NAME.duplicated",
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    options.show(estimate(options.load_scenario(args), args.outcome), args)
