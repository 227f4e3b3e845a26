"""`a2a-lab presets` lists the ready-made scenarios, or prints one."""

import argparse

from simlib.errors import parsed
from simlib.scenario.files import preset_path, presets
from simlib.scenario.units import parse_choice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="print this preset's TOML, to save and edit")


def run(args: argparse.Namespace) -> None:
    listed = presets()
    if args.name is None:
        width = max(map(len, listed))
        print("\n".join(f"{name:{width}}  {line}" for name, line in listed.items()))
    else:
        print(preset_path(parsed("NAME", parse_choice, args.name, list(listed))).read_text("utf-8"), end="")
