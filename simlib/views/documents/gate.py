"""Write a gate's verdict in a few lines, which read as well in a pull request as in a terminal."""

from simlib.analysis.review.evaluation import Evaluation, RequirementResult
from simlib.analysis.review.gate import GateResult
from simlib.views.documents.amounts import terms_for
from simlib.views.documents.check_result import bounds_sentence, what_breaks_it
from simlib.views.documents.document import Block, Inline, Items, Paragraph, Span, note, strong
from simlib.views.documents.requirements import (
    defaults_sentence,
    finding_phrase,
    guess_blocks,
    mark,
    regression_phrase,
    requirement_phrase,
    score_sentence,
    why_undecided,
)
from simlib.views.story import narration
from simlib.words import listed, plural

_VERDICTS = {True: Span("Passed:", "good"), False: Span("Failed:", "bad"), None: strong("Cannot tell:")}


def gate_blocks(gate: GateResult) -> list[Block]:
    found = gate.evaluation
    worst_first = sorted(found.results, key=lambda result: (False, None, True).index(result.met))
    lines: list[Inline] = [
        *((Span("dropped", "bad"), f": {words}") for words in gate.dropped),
        *((Span("worse", "bad"), f": {regression_phrase(each)}") for each in gate.worse),
        *(_line(result, found) for result in worst_first),
    ]
    notes = [
        *(why_undecided(result) for result in found.results if result.met is None and gate.passed is None),
        f"Outcomes cannot be compared with the base's. {gate.uncompared}" if gate.uncompared else "",
        terms_for([result.name for result in found.results]) if not gate.passed else "",
    ]
    if found.sample:
        size, seed = plural(found.sample.intents, "intent"), found.scenario.seed
        notes.append(f"Counts are estimated from a sample of {size} with seed {seed}, and brackets hold 95% intervals.")
    name = f'"{found.scenario.name}"' if found.scenario.name else "the design"
    defaults = defaults_sentence(found.requirements) if found.requirements.are_defaults else ""
    return [
        Paragraph((_VERDICTS[gate.passed], f" {_summary(gate)}.")),
        Paragraph(f"These results come from a simulation of {name}. {defaults}".strip()),
        Items(lines),
        Paragraph(bounds_of_gate(gate)),
        *guess_blocks(found.scenario),
        *note(*notes),
        *([Paragraph("For fixes, run a2a-lab advice on the design file.")] if found.passed is False else []),
    ]


def bounds_of_gate(gate: GateResult) -> str:
    if verdict := gate.evaluation.verdict:
        return bounds_sentence(verdict)
    return "No faults were injected, so this verdict covers only the faults for which the file gives a rate."


def _summary(gate: GateResult) -> str:
    parts = [score_sentence(gate.evaluation)]
    if gate.dropped:
        parts.append(f"the design drops or weakens {len(gate.dropped)} of the base's requirements")
    if gate.base:
        parts.append(f"the design is clearly worse than the base in {plural(len(gate.worse), 'figure', zero='no')}")
    return listed(parts)


def _line(result: RequirementResult, found: Evaluation) -> Inline:
    said = f"Result: {finding_phrase(result)}."
    if result.verdict and result.met is False:
        traces = (trace for names, trace in found.counterexamples.items() if result.name in names)
        stories = [f"Example: {narration.summary(trace)}" for trace in traces]
        said = " ".join([what_breaks_it(result.verdict.findings[result.name]), *stories])
    return mark(result), f": {requirement_phrase(result)}. {said}"
