"""`a2a-lab sweep` varies one or two settings over ranges."""

import argparse

from simlib import outputs
from simlib.api.sweep import SUFFIXES, sweep
from simlib.cli import options
from simlib.errors import LabError
from simlib.scenario.measures import MEASURES
from simlib.scenario.units import quoted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: a2a-lab sweep workshop --vary network.reply_loss=0..30% --vary dedup.window=1s..1min:log -o map.png"
    )
    options.add_scenario(parser)
    parser.add_argument(
        "--vary",
        action="append",
        required=True,
        metavar="SETTING=VALUES",
        help="give it once or twice; VALUES is a,b,c or FROM..TO[:COUNT][:log], and A+B varies two settings together",
    )
    parser.add_argument(
        "--show",
        action="append",
        metavar="A,B",
        help=f"what to show: {', '.join(MEASURES)}, or one agent's measure, such as agents.NAME.duplicated "
        "(default: every bad outcome that is seen)",
    )
    parser.add_argument(
        "--intents",
        metavar="N",
        help="how many intents to simulate at each point (default: until precise enough)",
    )
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help=f"write a {', '.join(SUFFIXES)} file; may be repeated",
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    over: dict[str, str] = {}
    for axis in args.vary:
        name, equals, values = axis.partition("=")
        if not equals or not name.strip():
            raise LabError(f"--vary: {quoted(axis)} is not SETTING=VALUES, as in network.reply_loss=0..30%")
        if name in over:
            raise LabError(f"{name} is varied twice")
        over[name] = values
    targets = [outputs.writable(path, SUFFIXES) for path in args.output]
    result = sweep(options.load_scenario(args), over, show=args.show, intents=args.intents)
    options.show(result, args, dict.fromkeys(targets, result.save))
