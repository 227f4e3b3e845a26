"""Present a comparison as tables."""

from collections.abc import Sequence

from simlib.analysis.sampling.comparison import Compared, Measured
from simlib.scenario.measures import BAD_OUTCOMES, find_measure
from simlib.views.documents.amounts import (
    amount_cell,
    change_cell,
    is_faint,
    is_same,
    label_cell,
    label_of,
    number,
    side_by_side,
)
from simlib.views.documents.document import Block, Heading, Inline, Paragraph, Table, note
from simlib.words import listed, plural

_UNDER = (
    '"Under N" means that the true count is below N, with 95% confidence. "None seen" means that it never happened in '
    "the sample. Such a bound depends on the sample, so do not rank designs by it."
)
_CHAINS = (
    "An intent can be duplicated at several agents, and one that is half done also counts as a bad outcome. "
    "Requests and calls are those to the first agent, unless the row names another."
)
_UNPAIRED = "Designs that had to be sampled in different ways cannot be paired, so their differences are wider."


def comparison_blocks(compared: Compared) -> list[Block]:
    columns = _unlike(compared.designs)
    designs, labels = [alike[0] for alike in columns], [" or ".join(each.label for each in alike) for alike in columns]
    first, others = designs[0], designs[1:]
    names, unseen = rows_of(designs)
    amounts: list[list[Inline]] = []
    changes: list[list[Inline]] = []
    for name in ("exactly_once", *names):
        places, changed = side_by_side(designs, name) if name != "exactly_once" else (None, [])
        amounts.append([label_cell(name), *(amount_cell(each, name, places) for each in designs)])
        if name == "bad" or any(change and not is_same(change) for change in changed):
            pairs = zip(others, changed, strict=True)
            cells = (change_cell(change, name) if name in each.changes else "–" for each, change in pairs)
            changes.append([label_cell(name), *cells])
    blocks: list[Block] = [
        Heading("Outcomes and costs", 3),
        Table([f"counts {first.unit}", *labels], amounts, range(1, len(designs) + 1)),
    ]
    if left_out := " ".join(filter(None, (_never_seen(designs, unseen), *map(_alike, columns)))):
        blocks.append(Paragraph(left_out))
    if others:
        blocks += [
            Heading(f'Difference from "{first.label}"', 3),
            Table([f"counts {first.unit}", *labels[1:]], changes, range(1, len(designs))),
        ]
    return [*blocks, *note(*sample_notes(compared.designs))]


def _unlike(designs: Sequence[Measured]) -> list[list[Measured]]:
    """Designs whose figures are all the same share a column."""
    columns: dict[object, list[Measured]] = {}
    for design in designs:
        columns.setdefault((design.unknown, design.per, *design.figures.items()), []).append(design)
    return list(columns.values())


def _alike(designs: Sequence[Measured]) -> str:
    labels = " and ".join(f'"{design.label}"' for design in designs)
    return f"{labels} came out the same in every figure." if len(designs) > 1 else ""


def rows_of(designs: Sequence[Measured]) -> tuple[list[str], list[str]]:
    """List the counts and then the costs that some design has, and apart from them the counts that none has."""
    names = list(dict.fromkeys(name for each in designs for name in each.figures if name != "exactly_once"))
    order = list(dict.fromkeys(name.rpartition(".")[2] for name in ("bad", *BAD_OUTCOMES, "partial", *names)))
    names.sort(key=lambda name: (find_measure(name).is_cost, order.index(name.rpartition(".")[2])))
    figures = (pair for design in designs for pair in design.figures.items())
    seen = {"bad", *(name for name, figure in figures if figure.value and not is_faint(figure))}
    if all(design.figures["calls_per_intent"] == design.figures["requests_per_intent"] for design in designs):
        seen.discard("calls_per_intent")
    unseen = [name for name in names if name not in seen and not find_measure(name).is_cost]
    return [name for name in names if name in seen], unseen


def _never_seen(designs: Sequence[Measured], names: Sequence[str]) -> str:
    if not names:
        return ""
    labels = ", ".join(map(label_of, names))
    figures = [design.figures[name] for design in designs for name in names if name in design.figures]
    bound = max(each.high for each in figures)
    if any(design.unknown for design in designs):
        return f"None so far: {labels}."
    if not bound:
        return f"None: {labels}."
    lead = "Too rare to count" if any(each.value for each in figures) else "None seen"
    each = "each " if len(names) > 1 else ""
    return f"{lead}: {labels} ({each}under {number(bound, outwards=1)} {designs[0].unit})."


def unit_phrase(designs: tuple[Measured, ...]) -> str:
    """Finish the sentence "Counts are …"."""
    first = designs[0]
    if any(design.per != first.per for design in designs):
        return f"{first.unit}, each at its own traffic"
    units = {"a day": f"for a day of {first.per:,} intents", "a run": f"for a run of {plural(first.per, 'intent')}"}
    return units.get(first.unit, "per million intents")


def why_unknown(designs: tuple[Measured, ...]) -> list[str]:
    sentences = []
    for reason in dict.fromkeys(design.unknown for design in designs if design.unknown):
        labels = [f'"{design.label}"' for design in designs if design.unknown == reason]
        whose = "" if len(labels) == len(designs) else f" for {', '.join(labels)}"
        sentences.append(f"Rates are unknown{whose}. {reason}")
    return sentences


def sample_notes(designs: tuple[Measured, ...]) -> list[str]:
    first = designs[0]
    sizes = list(dict.fromkeys(f"{each.intents:,}" for each in designs if each.how_sampled != first.how_sampled))
    is_sampled = any(each.low < each.high for design in designs for each in design.figures.values())
    whose = f'The sample of "{first.label}"' if sizes else "Each design's sample"
    return [
        f"Counts are {unit_phrase(designs)}.",
        "Brackets hold 95% intervals, which a larger sample makes narrower." if is_sampled else "",
        _UNDER if any(is_faint(each.figures["bad"]) for each in designs) else "",
        f"{whose} has {first.how_sampled}",
        f"The other designs have samples of {listed(sizes)} intents." if sizes else "",
        _CHAINS if any(design.scenario.agents for design in designs) else "",
        '"So far" is the rate in the time that was simulated.' if any(design.unknown for design in designs) else "",
        "" if all(design.paired for design in designs[1:]) else _UNPAIRED,
        "Set workload.per_day to get counts a day." if first.unit == "per million" else "",
        f"Seed {first.scenario.seed}.",
    ]
