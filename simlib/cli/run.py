"""`a2a-lab run` simulates a scenario."""

import argparse

from simlib.api.simulate import Result
from simlib.cli import options
from simlib.model import run as run_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scenario(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    options.show(Result(run_model(options.load_scenario(args))), args)
