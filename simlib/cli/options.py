"""Several commands share these arguments and this way of giving a result."""

import argparse
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from simlib.cli import terminal
from simlib.errors import LabError, ScenarioError
from simlib.outputs import AnyPath
from simlib.scenario.files import parse_value
from simlib.scenario.schema import Scenario
from simlib.scenario.units import quoted
from simlib.words import printable


def add_scenario(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a scenario file, or a preset's name")
    add_overrides(parser)


def add_overrides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="SETTING=VALUE", help="change a setting, as in client.timeout=30s"
    )
    parser.add_argument("--seed", metavar="N", help="use another seed for the random draws")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object, for programs")


def load_scenario(args: argparse.Namespace, file: str | None = None) -> Scenario:
    """Load the command's FILE, or another one, and apply --set and --seed."""
    scenario = Scenario.load(args.file if file is None else file)
    try:
        changes = parse_changes(args.set) | ({} if args.seed is None else {"seed": args.seed})
        return scenario.vary(changes) if changes else scenario
    except ScenarioError as error:
        raise ScenarioError(error.problem, error.key, "--seed" if error.key == "seed" else "--set") from None


def parse_changes(settings: Iterable[str]) -> dict[str, Any]:
    changes = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals or not name.strip():
            raise ScenarioError(f"{quoted(setting)} is not SETTING=VALUE, as in client.timeout=30s")
        changes[name.strip()] = parse_value(value)
    return changes


def show(
    result: Any,
    args: argparse.Namespace,
    files: Mapping[AnyPath, Callable[[Any], None]] | None = None,
    text: str | None = None,
) -> None:
    """Save `files`, each with its function, and then print the result, as `text` if given or as JSON.

    The files come first, since a reader such as `head` may go away. If one fails, the rest of the work is not lost.
    """
    saved, problems = [], []
    for path, save in (files or {}).items():
        try:
            save(path)
            saved.append(path)
        except LabError as error:
            problems.append(str(error))
    is_json = getattr(args, "json", False)
    try:
        # The text has the warnings too, so where both streams meet they would stand twice.
        for warning in result.warnings if is_json or not terminal.is_one_stream() else ():
            terminal.remark(f"a2a-lab: warning: {printable(warning)}")
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if is_json else text or result, flush=True)
    finally:
        for path in saved:
            terminal.remark(f"wrote {path}")
        if problems:
            raise LabError("; ".join(problems))
