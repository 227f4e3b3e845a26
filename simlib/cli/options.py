"""Arguments and output that several commands share."""

import argparse
import json
from typing import Any

from simlib.errors import ScenarioError
from simlib.scenario.files import parse_value
from simlib.scenario.schema import Scenario
from simlib.scenario.units import quoted


def add_scenario(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a scenario file, or a preset's name")
    add_overrides(parser)


def add_overrides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a key, as in client.timeout=30s"
    )
    parser.add_argument("--seed", metavar="N", help="change the luck")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object, for programs")


def load_scenario(args: argparse.Namespace, file: str | None = None) -> Scenario:
    """The command's FILE, or another one, with --set and --seed applied."""
    scenario = Scenario.load(args.file if file is None else file)
    changes = {}
    try:
        for setting in args.set:
            key, equals, value = setting.partition("=")
            if not equals or not key.strip():
                raise ScenarioError(f"{quoted(setting)} is not KEY=VALUE, as in client.timeout=30s")
            changes[key.strip()] = parse_value(value)
        if args.seed is not None:
            changes["seed"] = args.seed
        return scenario.vary(changes) if changes else scenario
    except ScenarioError as error:
        raise ScenarioError(error.problem, error.key, "--seed" if error.key == "seed" else "--set") from None


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def show(result: Any, args: argparse.Namespace) -> None:
    """Print a result for people or, with --json, for programs."""
    if args.json:
        print_json(result.to_dict())
    else:
        print(result)
