"""Each subcommand of `a2a-lab` is a module with `add_arguments(parser)` and `run(args)`, which may return a status."""

import argparse
import errno
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from simlib.analysis.progress import Unfinished
from simlib.cli import terminal
from simlib.errors import LabError, outside_python
from simlib.words import capital

# Only the module of the chosen command is imported, which keeps start-up quick.
_GROUPS = {
    "learn": {
        "lab": "open the notebooks in JupyterLab (the default)",
        "run": "simulate a scenario and print its outcomes",
        "presets": "list the ready-made scenarios",
        "replay": "write a page that replays one request, step by step",
        "export": "write the lessons and their results as HTML pages",
        "site": "write the notebooks as a static site that runs in the browser",
    },
    "review a design": {
        "init": "write a commented design file to start from",
        "compare": "answer a what-if, or compare designs or strategies",
        "check": "find the fewest faults that break a design",
        "advice": "choose known fixes that meet your requirements",
        "gate": "pass or fail a design against its requirements, for CI",
        "report": "write a design review",
        "sweep": "show how the outcomes change as one or two settings vary",
        "estimate": "estimate the rate of a very rare outcome",
    },
    "test real code": {
        "probe": "find out how a real A2A server treats retries",
        "drill": "test a real A2A client by dropping and repeating its messages",
        "serve": "run a demo agent that is built on the official SDK",
    },
}
COMMANDS = {name: summary for group in _GROUPS.values() for name, summary in group.items()}
BAD_INPUT, SIGNALLED, INTERRUPTED, PIPE_CLOSED = 2, 128, 130, 141
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "lab")
    terminal.prepare_streams()
    try:
        with terminal.signals_as_interrupts(), outside_python():
            return _run(words)
    except LabError as error:
        terminal.remark(f"a2a-lab: {error}")
        return BAD_INPUT
    except KeyboardInterrupt as stop:
        terminal.remark("a2a-lab: stopped")
        interrupt = stop.__cause__ or stop
        return SIGNALLED + interrupt.number if isinstance(interrupt, terminal.Terminated) else INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        cause = f"the output cannot be written: {error.strerror}" if error.errno in _NO_ROOM else error
        terminal.remark(f"a2a-lab: {cause}")
        return BAD_INPUT
    finally:
        terminal.drop_what_cannot_be_written()


def _run(words: list[str]) -> int:
    try:
        args = _parser(words[0]).parse_args(words)
    except SystemExit:
        sys.stdout.flush()  # The help may still be in the buffer.
        raise
    gc.freeze()  # A simulation sets off many collections, and each would otherwise go through all that is imported.
    try:
        status: int = args.run(args) or 0
    except Unfinished as stop:
        from simlib.cli.options import show

        show(stop.result, args)
        raise
    finally:
        gc.unfreeze()
    sys.stdout.flush()
    return status


def _parser(chosen: str) -> argparse.ArgumentParser:
    from simlib import __version__

    groups = (
        "\n".join([f"{title}:", *(f"  {name:10}{summary}" for name, summary in group.items())])
        for title, group in _GROUPS.items()
    )
    parser = argparse.ArgumentParser(
        prog="a2a-lab",
        description="\n\n".join(["Learn and review retry safety between A2A agents.", *groups]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", help="one of the above; each has its own --help")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, description=capital(summary) + ".", allow_abbrev=False)
        if name == chosen:
            module = import_module(f"simlib.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
