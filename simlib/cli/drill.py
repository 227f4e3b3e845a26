"""`a2a-lab drill` runs a real client through each fault on each of its messages."""

import argparse
import sys
from contextlib import redirect_stdout

from simlib import live, outputs
from simlib.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s URL [options] -- COMMAND..."
    parser.add_argument("url", metavar="URL", help="the agent's address")
    # Any other nargs would take a second "--" out of the command.
    parser.add_argument("command", nargs=argparse.PARSER, metavar="COMMAND", help="runs your client for one request")
    parser.add_argument("--play", metavar="FILE", help="inject only the message faults that this scenario scripts")
    parser.add_argument("--timeout", default="60s", metavar="TIME", help="the time limit for each run (default: 60s)")
    parser.add_argument("--runs", default=40, metavar="N", help="how many faults to try at most (default: 40)")
    parser.add_argument("--effects", metavar="URL", help="where the agent counts its side effects, such as /counts")
    parser.add_argument(
        "--show-output", action="store_true", help="show what the command prints, including any secrets"
    )
    parser.add_argument("-o", "--output", metavar="PATH", help="write a page (.html) with each run's sequence diagram")
    parser.add_argument("--json", action="store_true", help="print the runs as JSON")
    parser.epilog = (
        "This starts real tasks. The command must take the server's address from $A2A_BASE_URL. "
        "Exit status: 0, or 1 if a run did the work twice or hung, or 2 if the run with no fault failed."
    )


def run(args: argparse.Namespace) -> int:
    command = args.command[args.command[0] == "--" :]
    if args.output:
        outputs.writable(args.output, outputs.PAGE_SUFFIXES)
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        report = live.drill(
            args.url,
            command,
            play=args.play,
            timeout=args.timeout,
            runs=args.runs,
            effects=args.effects,
            show_output=args.show_output,
        )
    options.show(report, args, {args.output: report.save} if args.output else None)
    return int(report.failed)
