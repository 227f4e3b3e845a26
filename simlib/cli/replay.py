"""`a2a-lab replay` writes one intent's run as a self-contained page."""

import argparse

from simlib import outputs
from simlib.api.replay import SUFFIXES, replay
from simlib.api.simulate import Result
from simlib.cli import options
from simlib.errors import LabError, parsed
from simlib.model import intent_of
from simlib.model import run as run_model
from simlib.model.engine.states import Outcome
from simlib.scenario.schema import Scenario
from simlib.scenario.units import parse_choice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_scenario(parser)
    parser.add_argument(
        "-o",
        "--output",
        default="run.html",
        metavar="PATH",
        help="a page (.html, default run.html) or a diagram (.svg)",
    )
    parser.add_argument(
        "--intent",
        metavar="N",
        help="which intent (a user's request) to show: its number, or an outcome to look for "
        "(default: the intent of the first scripted fault, or else 1)",
    )
    parser.add_argument("--against", metavar="DESIGN", help="a strategy, file or preset to show beside it")


def run(args: argparse.Namespace) -> None:
    outputs.writable(args.output, SUFFIXES)
    scenario = options.load_scenario(args)
    story = replay(scenario, _intent(scenario, args.intent), args.against)
    options.show(story, args, {args.output: story.save})


def _intent(scenario: Scenario, wanted: str | None) -> int:
    if wanted is None:
        return scenario.faults[0].intent if scenario.faults else 1
    if not wanted.strip()[:1].isalpha():
        return intent_of(scenario, wanted)
    outcome = parsed("--intent", parse_choice, wanted, list(Outcome))
    intents = Result(run_model(scenario)).intents(outcome)
    if not intents:
        raise LabError(f"--intent: no intent of this run ends as {outcome}")
    return intents[0]
