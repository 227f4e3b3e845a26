"""`a2a-lab advice` chooses known fixes that meet the requirements."""

import argparse

from simlib import outputs
from simlib.api.advice import advice, parse_alternative
from simlib.cli import options
from simlib.errors import LabError
from simlib.scenario.schema import SCENARIO_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scenario(parser)
    parser.add_argument("--save", metavar="FILE", help="write the design there, with the best alternative's changes")
    parser.add_argument("--alternative", metavar="N", help="save this alternative, from 1 to 3, instead of the first")
    parser.add_argument(
        "--keep",
        action="append",
        metavar="SETTING,…",
        help="leave these alone: settings, sections such as client, or agents such as agents.hotel",
    )
    parser.add_argument("--intents", metavar="N", help="the size of each design's first sample")
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    scenario = options.load_scenario(args)
    if args.save is not None:
        outputs.writable(args.save, kind=SCENARIO_FILE)
    elif args.alternative is not None:
        raise LabError("--alternative says which design to save, so it needs --save FILE")
    number = 1 if args.alternative is None else parse_alternative(args.alternative)
    result = advice(scenario, keep=args.keep, intents=args.intents)
    options.show(result, args, {args.save: lambda path: result.save(path, number)} if args.save else {})
