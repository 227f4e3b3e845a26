"""What a fault search found, as text and as HTML with a grid of steps against faults."""

import textwrap
from typing import Any

from markupsafe import Markup

from simlib.analysis.search.moves import Rules
from simlib.analysis.search.situations import choices_made
from simlib.analysis.search.walk import Finding, Search
from simlib.analysis.search.watch import PROPERTIES, PROPERTY_AGAINST
from simlib.scenario.fields import written
from simlib.scenario.sections import MESSAGE_FAULTS, MESSAGE_STEPS, SERVER_STEPS, Fault
from simlib.scenario.units import format_duration
from simlib.views.svg import tag
from simlib.views.theme import chip, css

_STEPS = (MESSAGE_STEPS[0], *SERVER_STEPS, *MESSAGE_STEPS[1:])
_OUTCOME_AGAINST = {name: outcome.value for outcome, name in PROPERTY_AGAINST.items()}
_OTHER_HARMS = {"no_stuck_task": ("∞", "stuck task"), "no_corrupt_artifact": ("≠", "corrupt artifact")}
_TEXT_WIDTH = 100


def verdict(search: Search, name: str) -> str:
    """One property's verdict, such as "broken by 1 fault" or "holds up to 2 faults in 276 runs"."""
    finding = search.findings[name]
    if finding.holds:
        return f"holds up to {_some(search.searched, 'fault')} in {_some(search.runs, 'run')}"
    if finding.holds is None:
        return (
            f"unknown: the budget ran out after {_some(search.runs, 'run')}, at {_some(search.searched + 1, 'fault')}"
        )
    return f"broken by {_some(len(finding.faults), 'fault')}" if finding.faults else "broken with no fault at all"


def how_it_breaks(finding: Finding) -> list[str]:
    """The faults, and the situation that they need."""
    is_alone = finding.scenario is not None and finding.scenario.workload.intents == 1
    faults = [str(fault).replace(" of intent 1", "") if is_alone else str(fault) for fault in finding.faults]
    return [*faults, *([f"with {finding.situation}"] if finding.situation else [])]


def notes(search: Search) -> list[str]:
    """What was tried and what was not."""
    return [*_rules_in_words(search.rules), *choices_made(search.scenario)]


def fault_table(fault: Fault) -> dict[str, Any]:
    """As in a scenario file, with the defaults spelt out."""
    lag = {"by": format_duration(fault.by)} if fault.do in ("delay", "duplicate") else {}
    return {**written(fault), "intent": fault.intent, "nth": fault.nth, **lag}


def verdict_text(search: Search) -> str:
    width = max(map(len, search.findings)) + 2
    lines = ["".join(character if character.isprintable() else " " for character in _title(search)), ""]
    for name, finding in search.findings.items():
        lines.append(name.ljust(width) + verdict(search, name))
        lines += [" " * (width + 2) + line for line in how_it_breaks(finding)]
    wrapped = (textwrap.fill(note, _TEXT_WIDTH, initial_indent="- ", subsequent_indent="  ") for note in notes(search))
    return "\n".join([*lines, "", *wrapped])


def verdict_html(search: Search) -> str:
    rows = (
        tag(
            "tr",
            tag("th", tag("code", name), tag("div", PROPERTIES[name], class_="a2a-muted"), scope="row"),
            tag("td", verdict(search, name), class_="a2a-alarm a2a-strong" if finding.holds is False else None),
            tag("td", (tag("div", line) for line in how_it_breaks(finding))),
        )
        for name, finding in search.findings.items()
    )
    return tag(
        "div",
        tag("style", css("verdict.css")),
        tag("strong", _title(search)),
        tag("table", tag("tbody", rows), class_="a2a-findings"),
        grid(search),
        tag("ul", (tag("li", note) for note in notes(search)), class_="a2a-muted"),
        class_="a2a a2a-verdict tex2jax_ignore mathjax_ignore",
    )


def grid(search: Search) -> Markup:
    """What each fault does alone at each step, and where the faults of the longer counterexamples strike."""
    if not search.alone:
        return Markup()
    in_company: dict[tuple[str, str], dict[str, int]] = {}
    for name, finding in search.findings.items():
        for fault in finding.faults if len(finding.faults) > 1 else ():
            in_company.setdefault((fault.at, fault.do), {})[name] = len(finding.faults)
    reached = {step for step, _ in search.alone}
    steps = [step for step in _STEPS if step in reached or any(step == at for at, _ in in_company)]

    def cell(step: str, kind: str) -> Markup:
        where = {"data_step": step, "data_kind": kind}
        if (kind in MESSAGE_FAULTS) != (step in MESSAGE_STEPS):
            return tag("td", class_="a2a-impossible", title=f"A {kind} cannot happen here", **where)
        alone = search.alone.get((step, kind), {})
        harms = [tag("div", _harm(name), title=str(alone[name])) for name in search.findings if name in alone]
        harms += [
            tag("div", _harm(name), tag("div", f"as one of {faults} faults", class_="a2a-muted"), class_="a2a-partly")
            for name, faults in in_company.get((step, kind), {}).items()
        ]
        return tag("td", harms or tag("span", "nothing" if step in reached else "", class_="a2a-muted"), **where)

    head = tag("tr", tag("th", "step"), (tag("th", kind, scope="col") for kind in search.rules.kinds))
    rows = (
        tag("tr", tag("th", tag("code", step), scope="row"), (cell(step, kind) for kind in search.rules.kinds))
        for step in steps
    )
    some_break_anyway = any(finding.holds is False and not finding.faults for finding in search.findings.values())
    caption = "What one fault breaks" + (", besides what breaks without it" if some_break_anyway else "")
    return tag("table", tag("caption", caption), tag("thead", head), tag("tbody", rows), class_="a2a-grid")


def _harm(name: str) -> Markup:
    if name in _OUTCOME_AGAINST:
        return chip(_OUTCOME_AGAINST[name])
    sign, label = _OTHER_HARMS[name]
    return tag("span", tag("span", sign, class_="a2a-sign a2a-plain-sign"), label, class_="a2a-chip")


def _rules_in_words(rules: Rules) -> list[str]:
    if not rules.faults:
        return ["No fault was tried."]
    sentences = [f"Faults: {', '.join(rules.kinds)}, at every step that a run reaches. Alike polls count once."]
    if {"delay", "duplicate"} & set(rules.kinds):
        sentences.append(
            "Lags of a delay or a copy: none; just past the timeout, the window and the arrival of each later call; "
            f"and {format_duration(rules.max_delay)}, which bounds the others."
        )
    return sentences


def _title(search: Search) -> str:
    name = f"{search.scenario.name}: " if search.scenario.name else ""
    return f"{name}strategy {search.scenario.strategy}, against up to {_some(search.rules.faults, 'fault')}"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
