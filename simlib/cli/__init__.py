"""The `a2a-lab` command. Each subcommand is a module with `add_arguments(parser)` and `run(args) -> exit status`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from simlib.errors import LabError

# Only the module of the chosen command is imported, which keeps start-up quick.
COMMANDS = {
    "lab": "open the notebooks in JupyterLab (the default)",
    "run": "simulate a scenario and print its outcomes",
    "presets": "list the ready-made scenarios",
    "init": "write a commented design file to start from",
    "replay": "write one intent's run as a self-contained page",
    "compare": "set designs or strategies side by side, on the same luck",
    "sweep": "vary one or two keys over ranges",
    "check": "search every combination of a few faults",
    "advice": "find the changes that remove the most bad outcomes",
    "estimate": "estimate an outcome that is too rare to sample",
    "report": "write a design review",
    "probe": "find out how a real A2A server treats retries",
    "serve": "run a demo agent on the official SDK",
    "export": "write the lessons, already run, as HTML",
}
BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "lab")
    args = _parser(words[0]).parse_args(words)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except LabError as error:
        print(f"a2a-lab: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("a2a-lab: stopped", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return status


def _parser(chosen: str) -> argparse.ArgumentParser:
    from simlib import __version__

    parser = argparse.ArgumentParser(prog="a2a-lab", description="Learn and review retry safety between A2A agents.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".", allow_abbrev=False)
        if name == chosen:
            module = import_module(f"simlib.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
