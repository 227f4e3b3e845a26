"""`a2a-lab check` searches every combination of a few faults."""

import argparse

from simlib import outputs
from simlib.analysis.search.bounds import BUDGET, KINDS
from simlib.api.check import check
from simlib.cli import options
from simlib.scenario.measures import PROPERTIES
from simlib.scenario.schema import SCENARIO_FILE

_STATUS = {True: 0, False: 1, None: 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The file's [require] comes before these defaults. "
        "Exit status: 0 if no violation is found, 1 if one is, 3 if none is but some properties are unknown."
    )
    options.add_scenario(parser)
    parser.add_argument("--faults", metavar="N", help="the most faults in one run, 0 to 10 (default: 2)")
    parser.add_argument(
        "--kinds",
        action="append",
        metavar="A,B",
        help=f"the faults to try: all, or some of {', '.join(KINDS)} (default: the first five, and any "
        "that the file refers to)",
    )
    parser.add_argument("--max-delay", metavar="TIME", help="the longest delay of a message (default: 2min)")
    parser.add_argument(
        "--require",
        action="append",
        metavar="A,B",
        help=f"the properties to judge: all, or some of {', '.join(PROPERTIES)} (default: all but no_clean_failure)",
    )
    parser.add_argument(
        "--budget",
        default=BUDGET,
        metavar="RUNS",
        help=f"stop after about this many runs; a run of a chain counts as several (default: {BUDGET:,})",
    )
    parser.add_argument("--save", metavar="FOLDER", help="write each counterexample there, as PROPERTY.toml")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    scenario = options.load_scenario(args)
    folder = (
        outputs.folder_for(args.save, [f"{name}.toml" for name in PROPERTIES], SCENARIO_FILE) if args.save else None
    )
    result = check(
        scenario,
        args.faults,
        kinds=args.kinds,
        max_delay=args.max_delay,
        require=args.require,
        budget=args.budget,
    )
    broken = {name: finding.scenario for name, finding in result.properties.items() if finding.scenario}
    options.show(
        result,
        args,
        {folder / f"{name}.toml": each.without_text().save for name, each in broken.items()} if folder else {},
    )
    if broken and not folder and not args.json:
        print("\nTo get each counterexample as a file for `run` or `replay`, add --save FOLDER.")
    return _STATUS[result.holds]
