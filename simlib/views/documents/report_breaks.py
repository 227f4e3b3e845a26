"""This part of a review says what breaks the design, with a verdict on each property and runs that play."""

from collections.abc import Sequence

from markupsafe import Markup

from simlib.analysis.review.evaluation import Evaluation
from simlib.analysis.review.reviewed import Reviewed
from simlib.model.engine.trace import Trace
from simlib.scenario.measures import BAD_OUTCOMES, PROPERTIES
from simlib.views.documents import check_result
from simlib.views.documents.document import (
    Block,
    Fold,
    Heading,
    Inline,
    Items,
    Listing,
    Paragraph,
    Picture,
    Span,
    Table,
    aside,
    code,
    joined,
    strong,
)
from simlib.views.documents.requirements import beyond_bounds
from simlib.views.story import mermaid, narration, page, player
from simlib.views.story.timeline import timeline_of
from simlib.views.svg import tag
from simlib.words import listed

_TEXT_WIDTH = 104
_METHOD = (
    "A property is a promise that the design should keep. To test each, a search injected faults, such as a lost "
    "message or a crash, at every step of an intent. This shows what can happen, but not how often."
)
_TRY_SETTINGS = "Save the counterexample and open it with a2a-lab replay, which tries each design choice on it."


def break_blocks(reviewed: Reviewed) -> list[Block]:
    if not (own := reviewed.own) or not (verdict := own.verdict):
        return []
    blocks: list[Block] = [Heading("What breaks it"), Paragraph(_METHOD, "note")]
    for (name, *_), trace in list(own.counterexamples.items())[:1]:
        lead = f"The easiest property to break is {name} ({PROPERTIES[name].promise})."
        how = check_result.what_breaks_it(verdict.findings[name])
        blocks.append(Paragraph((strong(lead), f" {how} Example: {narration.summary(trace)}")))
    evaluations, required = reviewed.evaluations.values(), own.requirements.holds
    judged = [
        name for name in PROPERTIES if any(each.verdict and name in each.verdict.findings for each in evaluations)
    ]
    passing = [name for name in judged if all(_passes_plainly(each, name) for each in evaluations)]
    rows = [
        [(code(name), aside(_promise(name, required))), *(_cell(each, name) for each in evaluations)]
        for name in sorted(judged, key=lambda name: name not in required)
        if name not in passing
    ]
    if rows:
        blocks.append(Table(["property", *reviewed.evaluations], rows, wraps_at=_TEXT_WIDTH // len(rows[0])))
    if named := [(code(name), f" ({PROPERTIES[name].promise})") for name in passing]:
        blocks.append(Paragraph(("The search found no violation of ", joined(named, " or "), ".")))
    if optional := [name for name, each in verdict.findings.items() if each.holds is False and name not in required]:
        lead = f"{listed(optional)} {'are' if optional[1:] else 'is'} broken, but not required."
        rest = " Such a property does not fail the CI check, a2a-lab gate, until you add it to require.holds."
        blocks.append(Paragraph((strong(lead), rest)))
    return [*blocks, Paragraph(check_result.bounds_sentence(verdict), "note")]


def counterexample_fold(reviewed: Reviewed, saving: str) -> Fold | None:
    """`saving` is the command that writes the counterexamples to files."""
    if not (own := reviewed.own) or not (verdict := own.verdict):
        return None
    blocks: list[Block] = [Paragraph("Each counterexample is one run of the current design that breaks a property.")]
    for names, trace in own.counterexamples.items():
        how, gist = check_result.what_breaks_it(verdict.findings[names[0]]), PROPERTIES[names[0]].promise
        blocks.append(Fold(listed(names), [Paragraph(how), _playable([trace], _TRY_SETTINGS)], gist))
    if own.counterexamples:
        blocks += [Paragraph("This command saves each one as a file for a2a-lab replay:"), Listing(saving, "sh")]
    blocks += [Heading("What was searched", 3), Items([*check_result.method(verdict)])]
    own_bounds = check_result.bounds_sentence(verdict)
    for label, other in reviewed.evaluations.items():
        if other.verdict and (bounds := check_result.bounds_sentence(other.verdict)) != own_bounds:
            blocks.append(Paragraph(bounds.replace(":", f" for {label}:", 1)))
    broken = sum(each.holds is False for each in verdict.findings.values())
    return Fold("Counterexamples", blocks, f"{broken} of {len(verdict.findings)} properties can be broken")


def typical_fold(reviewed: Reviewed) -> Fold | None:
    if not reviewed.typical:
        return None
    cause = next(each for each in reviewed.answer.columns[0].causes if each.measure in BAD_OUTCOMES)
    hint = "The right side has the recommended changes." if reviewed.typical[1:] else "No change was recommended."
    return Fold("An example of the most common cause", [_playable(reviewed.typical, hint)], cause.words)


def _playable(traces: Sequence[Trace], what_would_change_it: str) -> Picture:
    """HTML gets the player, and Markdown gets a diagram of the first trace."""

    def draw() -> Markup:
        timeline = timeline_of(*traces)
        heading = tag("b", "The current design, and the recommended one" if traces[1:] else "", class_="a2a-caption")
        body = player.player(
            timeline, heading=heading, faults=player.fault_list(timeline), what_if=what_would_change_it
        )
        return tag("div", page.if_trusted(body, otherwise=player.summaries(timeline)), class_="a2a-replay")

    return Picture(draw, [Paragraph(narration.summary(traces[0])), Listing(mermaid.mermaid(traces[0]), "mermaid")])


def _promise(name: str, required: Sequence[str]) -> str:
    return f"{PROPERTIES[name].promise} ({'required' if name in required else 'not required'})"


def _passes_plainly(evaluation: Evaluation, name: str) -> bool:
    """A property that passes still gets a row if the sample has a rate for its violations."""
    if not evaluation.verdict or name not in evaluation.verdict.findings:
        return True
    result = evaluation.of_property(name)
    return result.met is True and not result.estimate


def _cell(evaluation: Evaluation, name: str) -> Inline:
    if not evaluation.verdict or name not in evaluation.verdict.findings:
        return "–"
    result, phrase = evaluation.of_property(name), check_result.verdict_phrase(evaluation.verdict, name)
    return Span(phrase, "bad" if result.met is False else ""), aside(rate) if (rate := beyond_bounds(result)) else ""
