"""a2a-lab advice: the changes that remove the most bad outcomes."""

import argparse

from simlib.api.advice import advice
from simlib.cli import options
from simlib.cli.compare import add_intents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scenario(parser)
    add_intents(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    result = advice(options.load_scenario(args), intents=args.intents)
    options.show(result, args)
    return 0
