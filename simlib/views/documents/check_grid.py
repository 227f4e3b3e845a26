"""Draw a grid of steps against faults for each hop, with what each fault does alone or in a counterexample."""

from markupsafe import Markup

from simlib.analysis.search.explore import Cell
from simlib.analysis.search.verdict import DesignVerdict
from simlib.scenario.measures import PROPERTIES
from simlib.scenario.script import SERVER_STEPS, STEPS, STEPS_OF, USER_ONLY_FAULTS
from simlib.views.story.participants import hop_name
from simlib.views.svg import tag
from simlib.views.theme import OUTCOMES, chip

_FIRST_STEPS = ("send.request", "sent", "keys", *SERVER_STEPS, "send.reply", "resend")
_STEPS = tuple(dict.fromkeys((*_FIRST_STEPS, *STEPS)))
_SIGNS = {"stuck_tasks": "∞", "corrupt_artifacts": "≠", "partial": "½"}


def grid(verdict: DesignVerdict) -> Markup:
    if not verdict.single_faults:
        return Markup()
    in_company: dict[Cell, dict[str, int]] = {}
    for name, finding in verdict.findings.items():
        for fault in finding.faults if finding.fault_count > 1 else ():
            in_company.setdefault((fault.agent, fault.at, fault.do), {})[name] = finding.fault_count
    legend = tag(
        "p",
        tag("span", class_="a2a-impossible a2a-swatch-cell"),
        "This fault cannot happen at this step. ",
        tag("span", class_="a2a-swatch-cell"),
        "Only another fault leads to this step. ",
        class_="a2a-grid-legend a2a-muted",
    )
    return Markup().join([*(_table(verdict, hop, in_company) for hop in verdict.scenario.hops), legend])


def _table(verdict: DesignVerdict, hop: str, in_company: dict[Cell, dict[str, int]]) -> Markup:
    kinds = [kind for kind in verdict.bounds.kinds if not (hop and kind in USER_ONLY_FAULTS)]
    reached = {step for of, step, _ in verdict.single_faults if of == hop}
    shown = reached | {step for of, step, _ in in_company if of == hop}
    shown |= {STEPS_OF[kind][0] for kind in kinds if shown.isdisjoint(STEPS_OF[kind])}

    def cell(step: str, kind: str) -> Markup:
        where = {"data_hop": hop, "data_step": step, "data_kind": kind}
        if step not in STEPS_OF[kind]:
            return tag("td", class_="a2a-impossible", title=f'"{kind}" cannot happen here', **where)
        alone = verdict.single_faults.get((hop, step, kind), {})
        violations = [tag("div", _violation(name), title=alone[name]) for name in verdict.findings if name in alone]
        for name, faults in in_company.get((hop, step, kind), {}).items():
            remark = tag("div", f"as one of {faults} faults", class_="a2a-muted")
            violations.append(tag("div", _violation(name), remark, class_="a2a-partly"))
        return tag("td", violations or tag("span", "nothing" if step in reached else "", class_="a2a-muted"), **where)

    head = tag("tr", tag("th", "step"), (tag("th", kind, scope="col") for kind in kinds))
    rows = (
        tag("tr", tag("th", tag("code", step), scope="row"), (cell(step, kind) for kind in kinds))
        for step in _STEPS
        if step in shown
    )
    parts = tag("caption", _caption(verdict, hop)), tag("thead", head), tag("tbody", rows)
    return tag("div", tag("table", parts, class_="a2a-grid"), class_="a2a-grid-frame", tabindex="0")


def _caption(verdict: DesignVerdict, hop: str) -> str:
    where = f" on {hop_name(hop)}" if verdict.scenario.agents else ""
    some_break_anyway = any(finding.holds is False and not finding.fault_count for finding in verdict.findings.values())
    besides = ", besides those that break without it" if some_break_anyway else ""
    return f"Which of these properties one fault breaks{where}{besides}"


def _violation(name: str) -> Markup:
    measure = PROPERTIES[name]
    if measure.name in OUTCOMES:
        return chip(measure.name)
    sign = tag("span", _SIGNS.get(measure.name, "!"), class_="a2a-sign a2a-plain-sign")
    return tag("span", sign, measure.label, class_="a2a-chip")
