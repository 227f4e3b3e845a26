"""Present one run's outcomes and counts as blocks."""

import math
from typing import Any

from simlib.analysis.sampling.single_run import Intervals
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.schema import Scenario
from simlib.views.documents.amounts import hop_name
from simlib.views.documents.document import BREAK, Block, Fold, Heading, Inline, Paragraph, Span, Table, aside, joined
from simlib.views.theme import OUTCOMES
from simlib.words import TERMS, plural

_ALWAYS = (
    ("attempts", "tasks", "executions", "effects"),
    ("duplicate_tasks", "dedup_hits", "conflicts", "stuck_tasks"),
)
_OF_THE_USER = ("corrupt_artifacts", "repeated_events", "client_restarts")
_IF_SEEN = ("refusals", "short_circuits", *_OF_THE_USER)
_BY_HOP = (
    *("refusals", "short_circuits", "dedup_hits", "conflicts"),
    *("tasks", "executions", "effects", "reversals", "stuck_tasks"),
)
_OF_ALL_AGENTS = ("effects", "reversals", "stuck_tasks")
_RARE_BY_HOP = ("refusals", "short_circuits", "conflicts", "reversals", "stuck_tasks")


def percent(share: float) -> str:
    """Write enough digits that a share which is neither none nor all never reads as 0% or 100%."""
    nearest_end = min(share, 1 - share)
    return f"{share:.{max(1, -math.floor(math.log10(nearest_end)) - 1) if nearest_end > 0 else 0}%}"


def summary_blocks(scenario: Scenario, counts: dict[str, Any], intervals: Intervals) -> list[Block]:
    name, intents = f"{scenario.name}: " if scenario.name else "", plural(scenario.workload.intents, "intent")
    head = ["outcome", "intents", "share", *(["95% interval"] if intervals.bounds else []), "meaning"]
    rows: list[list[Inline]] = []
    for outcome, look in OUTCOMES.items():
        seen = counts["outcomes"][outcome]
        interval = [" to ".join(map(percent, intervals.bounds[outcome]))] if intervals.bounds else []
        rows.append([Span(outcome, "outcome"), f"{seen:,}", percent(seen / counts["intents"]), *interval, look.meaning])
    return [
        Heading(f"{name}{intents}, strategy {scenario.strategy}, seed {scenario.seed}", 3),
        Paragraph(TERMS, "note"),
        Table(head, rows, range(1, len(head) - 1)),
        *(_by_hop(scenario, counts) if scenario.agents else [Paragraph(joined(_totals(counts), BREAK))]),
        Fold("Method", [Paragraph(intervals.method, "note")]),
    ]


def _totals(counts: dict[str, Any]) -> list[str]:
    more = ["requests"] if counts["requests"] != counts["attempts"] else []
    more += [name for name in _IF_SEEN if counts[name]]
    groups = [{name: counts[name] for name in group} for group in (*_ALWAYS, more) if group]
    return [_listed(group) for group in groups] + [f"tasks that ended: {_listed(counts['terminal'])}"]


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())


def _by_hop(scenario: Scenario, counts: dict[str, Any]) -> list[Block]:
    below, intents = counts["agents"], counts["intents"]
    # At the top level these cover all agents.
    own = {name: counts[name] - sum(hop[name] for hop in below.values()) for name in _OF_ALL_AGENTS}
    hops = {FIRST_HOP: counts | own} | {name: below[name] for name in scenario.callers}
    shown = [name for name in _BY_HOP if name not in _RARE_BY_HOP or any(hop[name] for hop in hops.values())]

    def row(name: str, hop: dict[str, Any]) -> list[Inline]:
        lacks = ("effects", "reversals") if scenario.hops[name].server.calls else ()
        cells = ("–" if count in lacks else f"{hop[count]:,}" for count in shown)
        return [hop_name(scenario, name), f"{hop['requests'] / intents:,.2f}", *cells, f"{hop['terminal']['FAILED']:,}"]

    titles = (name.replace("_", " ") for name in shown)
    head: list[Inline] = ["hop", ("requests", aside("per intent")), *titles, "FAILED"]
    lines = [_listed(seen)] if (seen := {name: counts[name] for name in _OF_THE_USER if counts[name]}) else []
    if sum(not hop.server.calls for hop in scenario.hops.values()) > 1:
        partial = f"{plural(counts['partial'], 'intent')} ({percent(counts['partial'] / intents)})"
        lines.insert(0, f"Half done (some effects happened, and others did not): {partial}.")
    table = Table(head, [row(name, hop) for name, hop in hops.items()], range(1, len(head)))
    return [table, Paragraph(joined(lines, BREAK))] if lines else [table]
