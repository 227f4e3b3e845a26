"""A comparison as tables."""

from simlib.analysis.bounds import COSTS, Figure
from simlib.analysis.comparison import Compared, Measured
from simlib.analysis.sampling import BAD_OUTCOMES
from simlib.views.amounts import amount_cell, change_cell, count, label_cell
from simlib.views.document import Block, Heading, Paragraph, Table


def comparison_blocks(compared: Compared) -> list[Block]:
    designs = compared.designs
    first, others = designs[0], designs[1:]
    counts = ["bad", *BAD_OUTCOMES, "stuck_tasks"]
    counts += ["corrupt_artifacts"] * any(design.figures["corrupt_artifacts"].seen for design in designs)
    rows = [[label_cell(name), *(amount_cell(each, name) for each in designs)] for name in ("exactly_once", *counts)]
    rows += [[label_cell(name), *(amount_cell(each, name) for each in designs)] for name in COSTS]
    if any(design.restarts is not None for design in designs):
        rows.append(["restarts seen", *("–" if each.restarts is None else f"{each.restarts:,}" for each in designs)])
    blocks: list[Block] = [
        Heading(f"Outcomes {unit_phrase(designs)}, and costs", 3),
        *(Paragraph(warning, "warning") for warning in (*why_unknown(designs), *compared.warnings)),
        Table([first.unit, *(design.label for design in designs)], rows, range(1, len(designs) + 1)),
    ]
    if others:
        luck = ", on the same luck" * all(design.paired for design in others)
        rows = [
            [label_cell(name), *(change_cell(change_of(first, each, name), name) for each in others)]
            for name in (*counts, *COSTS)
        ]
        blocks += [
            Heading(f'Difference from "{first.label}"{luck}', 3),
            Table([first.unit, *(design.label for design in others)], rows, range(1, len(designs))),
        ]
    return [*blocks, Paragraph(" ".join(_notes(designs)), "note")]


def change_of(first: Measured, design: Measured, name: str) -> Figure | None:
    return None if name not in COSTS and (first.unknown or design.unknown) else design.changes[name]


def unit_phrase(designs: tuple[Measured, ...]) -> str:
    first = designs[0]
    if any(design.per != first.per for design in designs):
        return f"{first.unit}, each at its own traffic"
    return {"a day": f"a day at {first.per:,} intents", "a run": f"in a run of {count(first.per, 'intent')}"}.get(
        first.unit, "per million intents"
    )


def why_unknown(designs: tuple[Measured, ...]) -> list[str]:
    reasons = dict.fromkeys(design.unknown for design in designs if design.unknown)
    sentences = []
    for reason in reasons:
        labels = [f'"{design.label}"' for design in designs if design.unknown == reason]
        whose = "" if len(labels) == len(designs) else f" for {', '.join(labels)}"
        sentences.append(f"Rates are unknown{whose}. {reason}")
    return sentences


def _notes(designs: tuple[Measured, ...]) -> list[str]:
    methods = {design.method for design in designs}
    notes = [
        'In brackets are 95% intervals. "Fewer than" means that none was seen; more intents lower that bound.'
        if designs[0].runs > 1
        else "",
        f"Each design: {methods.pop()}"
        if len(methods) == 1
        else " ".join(f'"{design.label}": {design.method}' for design in designs),
    ]
    if any(design.estimated for design in designs):
        notes.append("* Too rare to be seen, so estimated by making faults likelier and weighting each intent.")
    if any(design.unknown for design in designs):
        notes.append('"So far" is the rate in the time that was simulated.')
    if not all(design.paired for design in designs[1:]):
        notes.append("Designs with other traffic or other restarts cannot be paired, so their differences are wider.")
    if designs[0].unit == "per million":
        notes.append("Set workload.per_day to get counts a day.")
    return [*filter(None, notes), f"Seed {designs[0].scenario.seed}."]
