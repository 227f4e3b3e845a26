"""`a2a-lab serve` runs the demo agent until it is interrupted."""

import argparse
import time
from contextlib import suppress

from simlib import live


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--strategy",
        default="none",
        help="none (the SDK's stock handler; the default), message-id, payload-hash, context-id or content-hash",
    )
    parser.add_argument("--port", type=int, default=8000, help="the port on 127.0.0.1; 0 picks one (default: 8000)")
    parser.add_argument("--db", metavar="FILE", help="keep tasks and idempotency keys in this SQLite file")
    parser.add_argument("--work", default="1s", metavar="TIME", help="how long a task takes (default: 1s)")
    parser.add_argument("--window", default="24h", metavar="TIME", help="how long a key is kept (default: 24h)")
    parser.add_argument("--ask", action="store_true", help="each task asks a question, and works once it is answered")


def run(args: argparse.Namespace) -> None:
    agent = live.DemoAgent(args.strategy, port=args.port, db=args.db, work=args.work, window=args.window, ask=args.ask)
    with suppress(KeyboardInterrupt), agent:
        print(f"Serving a word-count agent, strategy {args.strategy}, at {agent.url}")
        print(f"Its counters are at {agent.url}/counts. Ctrl+C stops it.", flush=True)
        while True:
            time.sleep(1)
    print(agent)
