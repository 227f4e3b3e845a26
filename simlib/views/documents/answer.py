"""Put the answer to a what-if into words: one sentence, a short table, and the causes."""

import textwrap
from collections.abc import Iterator, Sequence

from simlib.analysis.sampling.answer import Answer, Column, Shift
from simlib.analysis.sampling.causes import CauseCount
from simlib.analysis.sampling.comparison import Measured
from simlib.analysis.sampling.intervals import Estimate, difference
from simlib.scenario.measures import BAD_OUTCOMES, find_measure
from simlib.scenario.settings import guesses_of
from simlib.views.documents.amounts import (
    amount,
    amount_cell,
    change_cell,
    change_of,
    count,
    count_in_words,
    counted,
    is_faint,
    is_rare,
    is_same,
    label_cell,
    number,
    side_by_side,
    suffix_of,
    terms_for,
    within,
)
from simlib.views.documents.comparison import rows_of, sample_notes, unit_phrase
from simlib.views.documents.document import BREAK, Block, Heading, Inline, Items, Paragraph, Table, joined, note, strong
from simlib.words import listed, plural

EXTRA = "extra_executions"
COSTS = {
    "time_to_belief_p99": "p99 client latency",
    "requests_per_intent": "requests per intent",
    EXTRA: "extra executions",
}
_COST_TERMS = (
    '"Requests" counts only SendMessage, and "calls" also counts polls. An extra execution is the agent running a task '
    "again. That is a cost, and a bad outcome only if the effect is repeated too."
)
_LABEL_WIDTH = 30
_LEAST_RISE = 1.05  # A smaller rise of a cost is left to the table.
_MOST_RISES, _LEAST_SHARE = 2, 0.005
_ROUGH = 3  # A count is rough if the ends of its interval differ by this factor.
_LATENCIES = {"time_to_belief_p50": "the median client latency", "time_to_belief_p99": "the p99 client latency"}


def sentence(answer: Answer, index: int | None = None) -> str:
    """Answer in one sentence for this column, or else for the best alternative."""
    base = answer.columns[0].measured
    if len(answer.columns) == 1 or index == 0:
        return _expectation(base)
    chosen = index or best_alternative(answer)
    design = answer.columns[chosen].measured
    places, _ = side_by_side(answer.compared.designs, "bad")
    raw, lead = change_of(base, design, "bad"), f"With {design.label},"
    if not raw:
        return f"{lead} the change in bad outcomes is unknown, because a long-run rate could not be measured."
    if raw.excludes_zero:
        main = f"bad outcomes {'fall' if raw.value < 0 else 'rise'} {_from_to(base, design, 'bad', places)}"
        if index is None and raw.value < 0 and _is_clearly_best(answer, chosen):
            lead = f"The largest drop comes with {design.label}:"  # Requirements may still rule it out.
    elif raw.low == raw.high:
        main = f"bad outcomes stay at {_count(base, 'bad', places, base.unit)}"
    elif not raw.seen and design.paired and answer.is_final:
        main = "no simulated intent changes between good and bad, so bad outcomes stay at "
        main += f"{_count(base, 'bad', places, base.unit)} {within(raw)}"
    else:
        reach = f"from {number(-raw.low, outwards=1)} fewer to {number(raw.high, outwards=1)} more"
        state = "there is no clear difference" if answer.is_final else "the difference is not clear yet"
        before = f"the baseline's {_count(base, 'bad', places)} bad outcomes {base.unit}"
        main = f"{state}: {before} could change by anything {reach}"
    rises, joiner = list(_rises(base, design))[:_MOST_RISES], "and" if raw.low > 0 else "but"
    return f"{lead} {main}, {joiner} {listed(rises)}." if rises else f"{lead} {main}."


def _expectation(design: Measured) -> str:
    bad = design.figures["bad"]
    if design.unknown:
        return "The long-run rate of bad outcomes is unknown for this design."
    if not bad.high:
        return "No intent has a bad outcome."
    about = "" if is_faint(bad) else "about "
    if is_rare(bad, design.unit):
        return f"Expect a bad outcome {about}{_count(design, 'bad', unit=design.unit)}."
    return f"Expect {about}{_count(design, 'bad')} bad outcomes {design.unit}."


def best_alternative(answer: Answer) -> int:
    """Return the first alternative that is not clearly worse than the one with the fewest bad outcomes."""
    designs, indices = answer.compared.designs, range(1, len(answer.columns))
    fewest = min(indices, key=lambda at: (bool(designs[at].unknown), designs[at].figures["bad"].value))
    comparable = (at for at in indices if _are_comparable(answer, fewest, at))
    return next((at for at in comparable if not _is_clearly_better(answer, fewest, at)), fewest)


def _is_clearly_best(answer: Answer, index: int) -> bool:
    others = [at for at in range(1, len(answer.columns)) if at != index]
    return bool(others) and all(
        _are_comparable(answer, index, at) and _is_clearly_better(answer, index, at) for at in others
    )


def _are_comparable(answer: Answer, index: int, other: int) -> bool:
    designs = answer.compared.designs
    return not designs[other].unknown and designs[other].per == designs[index].per


def _is_clearly_better(answer: Answer, index: int, other: int) -> bool:
    return index != other and difference(answer.columns[index].sample, answer.columns[other].sample, "bad").low > 0


def _count(design: Measured, name: str, places: int | None = None, unit: str = "") -> str:
    return count_in_words(design.figures[name], unit, places)


def _from_to(base: Measured, design: Measured, name: str, places: int | None = None) -> str:
    """The first count needs a unit of its own if either is rare. A bound alone could make a fall look like a rise."""
    before, after = base.figures[name], design.figures[name]
    unit = base.unit if is_rare(before, base.unit) or is_rare(after, design.unit) else ""
    words = f"from {_count(base, name, places, unit)} to {_count(design, name, places, design.unit)}"
    if is_faint(after) and after.high >= before.value:
        return f"{words} {count(after, design.unit)[1] if after.value else '(none seen)'}".strip()
    return words


def rising(base: Measured, design: Measured) -> list[str]:
    """Name the measures that clearly get worse, by enough to matter."""
    return [
        name
        for name, change in design.changes.items()
        if change.low > 0 and design.figures[name].value > base.figures[name].value * _LEAST_RISE
    ]


def _rises(base: Measured, design: Measured) -> Iterator[str]:
    """Word what gets worse, outcomes before costs. If the total rises, its parts go without saying."""
    names = rising(base, design)
    outcomes = [name for name in names if find_measure(name).is_bad and not find_measure(name).hop]
    if design.changes["bad"].low > 0:
        outcomes = [name for name in outcomes if name not in BAD_OUTCOMES]
    costs = (EXTRA, "time_to_belief_p99", "time_to_belief_p50", "requests_per_intent")
    for name in (*outcomes, *(name for name in costs if name in names)):
        subject = _LATENCIES.get(name, counted(name))
        verb = "rises" if subject.startswith("the ") else "rise"
        if find_measure(name).is_cost:
            yield f"{subject} {verb} from {plain_figure(base, name)} to {plain_figure(design, name)}"
        elif is_faint(base.figures[name]):
            yield f"{subject} {verb} to {_count(design, name, unit=design.unit)}"
        else:
            yield f"{subject} {verb} {_from_to(base, design, name)}"


def unit_words(answer: Answer) -> str:
    return unit_phrase(answer.compared.designs)


def answer_table(answer: Answer, by_outcome: bool = True) -> Table:
    """Give each design a column. Unless it is `by_outcome`, the five bad outcomes only have their sum."""
    designs = answer.compared.designs
    seen, _ = rows_of(designs)
    counts = [name for name in seen if not find_measure(name).is_cost and name != EXTRA]
    counts = [name for name in counts if by_outcome or name not in BAD_OUTCOMES]
    if sum(name.endswith(".duplicated") for name in counts) == 1:  # Its row would repeat that of all duplicates.
        counts = [name for name in counts if not name.endswith(".duplicated")]
    changed = [name for name in seen if find_measure(name).is_cost and _has_changed(designs, name)]
    costs = [name for name in changed if name.endswith(("_p50", ".requests_per_intent", "calls_per_intent"))]
    rows: list[list[Inline]] = []
    for name in (*counts, *sorted([*costs, *COSTS], key=lambda name: ("time" not in name, name == EXTRA))):
        places, changes = side_by_side(designs, name)
        rows.append([label_cell(name), *(_cell(each, name, places) for each in designs)])
        if name == "bad" and changes:
            rows.append(["difference", "", *(change_cell(change, name) for change in changes)])
    return Table([f"counts {designs[0].unit}", *(each.label for each in designs)], rows, range(1, len(designs) + 1))


def _has_changed(designs: Sequence[Measured], name: str) -> bool:
    changes = ((each.changes[name], designs[0].figures[name]) for each in designs if name in each.changes)
    return any(
        change.excludes_zero and not is_same(change) and abs(change.value) > before.value * (_LEAST_RISE - 1)
        for change, before in changes
    )


def _cell(design: Measured, name: str, places: int | None) -> Inline:
    is_cost = name in design.figures and find_measure(name).is_cost
    return plain_figure(design, name) if is_cost else amount_cell(design, name, places)


def plain_figure(design: Measured, name: str) -> str:
    """Write a figure without its interval. A cost gets three digits at most."""
    if find_measure(name).is_cost:
        return number(design.figures[name].value, 3) + suffix_of(name)
    return amount(design, name)[0]


def leading_causes(column: Column, most: int = 5) -> list[CauseCount]:
    """Pick the causes worth a line: the largest of each count, and then the next largest. Extra executions go last."""
    causes = column.causes
    bad = [each for each in causes if each.measure != EXTRA]
    total = sum(each.count.value for each in bad)
    bad = [each for each in bad if each.count.value >= _LEAST_SHARE * total and not is_faint(each.count)] or bad[:1]
    leaders = {each.measure: each for each in reversed(bad)}.values()
    chosen = sorted(bad, key=lambda each: each not in leaders)[:most]
    # Extra executions that have the cause of the duplicates are the same intents.
    repeats = {each.words for each in bad if each.measure == "duplicated"}
    extra = [each for each in causes if each.measure == EXTRA][:1]
    return [*(each for each in bad if each in chosen), *(each for each in extra if each.words not in repeats)]


def cause_words(cause: CauseCount, column: Column, lead: str = "") -> Inline:
    """Word a cause. A count that rests on few traced intents gets its interval."""
    figure, so_far = cause.count, " so far" if column.measured.unknown else ""
    reach = f" ({number(figure.low, 1, -1)} to {number(figure.high, 1, 1)})" if _is_rough(figure) else ""
    return (strong(f"{lead}{counted(cause.measure, _cause_count(figure))}{so_far}"), f"{reach}: {cause.words}")


def _cause_count(figure: Estimate) -> str:
    return number(figure.value, 1 if _is_rough(figure) else 2)


def _is_rough(figure: Estimate) -> bool:
    return figure.high > _ROUGH * figure.low


def shift_words(shift: Shift) -> Inline:
    """Begin with Gone, Fewer, New or More. A cause is gone if no traced intent of the alternative had it."""
    before, after = _cause_count(shift.before), _cause_count(shift.after)
    if shift.after.value < _LEAST_SHARE * shift.before.value:
        lead, size = "Nearly gone" if shift.after.value else "Gone", before
    elif shift.before.value < _LEAST_SHARE * shift.after.value:
        lead, size = "New", after
    else:
        lead, size = "More" if shift.change > 0 else "Fewer", f"{before} → {after}"
    return (strong(f"{lead}, {counted(shift.measure, size)}"), f": {shift.words}")


def leading_shifts(answer: Answer, index: int, most: int) -> list[Shift]:
    """Pick the largest shifts, but never leave out the largest rise. Those of extra executions rank below the rest."""
    shifts = answer.shifts(index)
    repeats = {shift.words for shift in shifts if shift.measure == "duplicated"}
    shifts = [shift for shift in shifts if shift.measure != EXTRA or shift.words not in repeats]
    shifts.sort(key=lambda shift: shift.measure == EXTRA)
    rises = {shift.measure == EXTRA: shift for shift in reversed(shifts) if shift.change > 0}.values()
    chosen = sorted(shifts[1:], key=lambda shift: shift not in rises)[: most - 1]
    return [*shifts[:1], *(shift for shift in shifts if shift in chosen)]


def cause_lines(answer: Answer, index: int, most_shifts: int, most: int) -> list[tuple[CauseCount, Inline]]:
    """Word the causes that clearly went or came with a column, and then its other causes."""
    column, shifts = answer.columns[index], leading_shifts(answer, index, most_shifts) if index else []
    told = {(shift.measure, shift.words) for shift in shifts}
    old = {(each.measure, each.words) for each in answer.columns[0].causes}
    lines = [(shift.cause, shift_words(shift)) for shift in shifts]
    for each in leading_causes(column, most):
        if (key := (each.measure, each.words)) not in told:
            lead = "Remaining, " if key in old else "Also seen, "
            lines.append((each, cause_words(each, column, lead if index else "")))
    return lines


def change_lines(answer: Answer, index: int, most: int) -> list[tuple[str, Inline]]:
    """Give the first of those lines, each with its measure. Extra executions get one only if they changed."""
    lines, shifts = cause_lines(answer, index, most, most), len(leading_shifts(answer, index, most))
    return [(each.measure, line) for at, (each, line) in enumerate(lines) if at < shifts or each.measure != EXTRA][
        :most
    ]


def cause_blocks(answer: Answer, most: int = 5) -> list[Block]:
    base, blocks = answer.columns[0], list[Block]()
    if causes := leading_causes(base, most):
        whose = f" in {base.label}" if len(answer.columns) > 1 else ""
        blocks += [
            Heading(f"Causes{whose} (approximate counts {base.measured.unit})", 3),
            Items([cause_words(each, base) for each in causes]),
        ]
    for index, column in enumerate(answer.columns[1:], 1):
        if lines := change_lines(answer, index, most):
            blocks += [Heading(f"How the causes change with {column.label}", 3), Items([line for _, line in lines])]
    return blocks


def guess_note(answer: Answer) -> str:
    guesses = list(guesses_of(answer.columns[0].scenario).values)
    return f"The figures rest on {plural(len(guesses), 'guessed setting')}." if guesses else ""


def counts_note(answer: Answer) -> str:
    return f"Counts are {unit_words(answer)}, with 95% intervals in brackets."


def terms_note(answer: Answer) -> str:
    return f"{terms_for(rows_of(answer.compared.designs)[0])} {_COST_TERMS}"


def screen_blocks(answer: Answer) -> list[Block]:
    """Fit the answer on one screen of a terminal. Each design has a row, and the baseline's causes have numbers."""
    designs, base = answer.compared.designs, answer.columns[0]
    places, changes = side_by_side(designs, "bad")
    rows: list[list[Inline]] = [
        [
            joined(textwrap.wrap(design.label, _LABEL_WIDTH), BREAK),
            _cell(design, "bad", places),
            change_cell(changes[index - 1], "bad") if index else "",
            *(plain_figure(design, name) for name in COSTS),
        ]
        for index, design in enumerate(designs)
    ]
    heads = (joined(textwrap.wrap(title, 12), BREAK) for title in ("bad outcomes", "difference", *COSTS.values()))
    blocks: list[Block] = [Paragraph(sentence(answer), "lead"), Table([base.measured.unit, *heads], rows, range(1, 6))]
    if causes := leading_causes(base, 3):
        blocks.append(Items([(f"Cause {nth}, ", cause_words(cause, base)) for nth, cause in enumerate(causes, 1)]))
    numbers = {(cause.measure, cause.words): nth for nth, cause in enumerate(causes, 1)}
    blocks += [_shifts_in_short(answer, index, numbers) for index in range(1, len(designs))]
    return [*blocks, *note(counts_note(answer), guess_note(answer))]


def _shifts_in_short(answer: Answer, index: int, numbers: dict[tuple[str, str], int]) -> Paragraph:
    column, gone, known, others = answer.columns[index], [], [], []
    for shift in leading_shifts(answer, index, 3):
        if (nth := numbers.get((shift.measure, shift.words))) and not shift.after.value:
            gone.append(str(nth))
        elif nth:
            known.append(f"cause {nth} {'rises' if shift.change > 0 else 'falls'} to {_cause_count(shift.after)}")
        elif shift.change > 0 or not numbers:
            others.append(("- ", shift_words(shift)))
    if gone:
        known.insert(0, f"causes {listed(sorted(gone))} are gone" if gone[1:] else f"cause {gone[0]} is gone")
    said = f", {listed(known)}." if known else ":" if others else ", no cause has clearly changed."
    return Paragraph(joined([f"With {column.label}{said}", *others], BREAK))


def detail_blocks(answer: Answer) -> list[Block]:
    """Return what follows the sentence in a document."""
    rough = "Causes are estimated from a part of the sample, so they are rougher than the totals."
    return [
        answer_table(answer),
        *cause_blocks(answer),
        Paragraph(terms_note(answer), "note"),
        *note(guess_note(answer), rough, *sample_notes(answer.compared.designs)),
    ]
