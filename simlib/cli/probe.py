"""`a2a-lab probe` finds out how a real A2A server treats retries."""

import argparse
import os
import shlex
import sys
from contextlib import redirect_stdout

from simlib import live, outputs
from simlib.cli import options, terminal
from simlib.errors import LabError
from simlib.scenario.schema import SCENARIO_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "url", nargs="?", metavar="URL", help="the agent's base address, card or endpoint (default: $A2A_BASE_URL)"
    )
    parser.add_argument("--text", help="the message to send; choose one that starts a short, harmless task")
    parser.add_argument("--answer", default="yes", help="the reply to the agent's question, if any (default: yes)")
    parser.add_argument("--only", action="append", metavar="PROBE", help="run just this probe; may be repeated")
    parser.add_argument("--window", metavar="WAIT", help="also test a repeat after this long, as in 5min")
    parser.add_argument(
        "--timeout", default="20s", metavar="TIME", help="the longest wait for a call or a task (default: 20s)"
    )
    parser.add_argument("--effects", metavar="URL", help="where the agent counts its side effects, such as /counts")
    parser.add_argument(
        "--header", action="append", default=[], metavar='"NAME: VALUE"', help="send this header; may be repeated"
    )
    parser.add_argument("--extension", action="append", default=[], metavar="URI", help="ask for this A2A extension")
    parser.add_argument("--binding", help="json-rpc or http+json (default: as the agent card offers)")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument("--save", metavar="FILE", help="write the findings as a scenario file")
    parser.add_argument("--force", action="store_true", help="let --save replace a file")
    parser.epilog = (
        "This starts real tasks. A bearer token is read from $A2A_VALID_TOKEN, an API key from $A2A_API_KEY, and "
        "another caller's token or key from $A2A_SECOND_TOKEN. "
        "Exit status: 0, or 1 if a probe failed, or 2 if the server could not be probed."
    )


def run(args: argparse.Namespace) -> int:
    url = args.url or os.environ.get("A2A_BASE_URL")
    if not url:
        raise LabError("give the server's URL, or set A2A_BASE_URL; `a2a-lab serve` runs a demo agent to try")
    if args.save and outputs.writable(args.save, kind=SCENARIO_FILE).is_file() and not args.force:
        raise LabError(f"{args.save} exists; give --force to replace it")
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        report = live.probe(
            url,
            token=os.environ.get("A2A_VALID_TOKEN"),
            api_key=os.environ.get("A2A_API_KEY"),
            second_token=os.environ.get("A2A_SECOND_TOKEN"),
            headers=args.header,
            extensions=args.extension,
            binding=args.binding,
            effects=args.effects,
            text=args.text,
            answer=args.answer,
            only=args.only,
            window=args.window,
            timeout=args.timeout,
        )
    options.show(report, args, {args.save: report.save} if args.save else None)
    if args.save:
        terminal.remark(f"Next: a2a-lab check {shlex.quote(args.save)}")
    return int(report.failed)
