"""Write the design review as a document. The answer comes first, and what it rests on is folded away below."""

from collections.abc import Sequence
from dataclasses import dataclass

from simlib import __version__
from simlib.analysis.review.advised import Advised
from simlib.analysis.review.reviewed import Reviewed
from simlib.analysis.review.sensitivity import assumed_absent
from simlib.model.left_out import LEFT_OUT
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Scenario
from simlib.views.charts.answer_chart import answer_picture
from simlib.views.diagrams.agent_map import agent_map
from simlib.views.documents import advice, answer
from simlib.views.documents.amounts import hop_name
from simlib.views.documents.comparison import comparison_blocks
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
    code,
    joined,
    strong,
    warning_blocks,
)
from simlib.views.documents.report_breaks import break_blocks, counterexample_fold, typical_fold
from simlib.views.documents.report_inputs import inputs_fold, sensitivity_fold
from simlib.views.documents.requirements import defaults_sentence, guess_blocks
from simlib.views.story import page, sequence
from simlib.views.theme import OUTCOMES
from simlib.words import TERMS, plural

SHEETS = ("diagrams/graphs.css", sequence.SHEET, "story/player.css", "documents/report.css")
_MOST_WARNINGS_IN_VIEW = 2


@dataclass(frozen=True)
class Commands:
    """These redo the review, and save its counterexamples and its recommended design."""

    redo: str
    save_breaks: str
    save_design: str | None  # It is None where advice, which takes no --faults, might find another design.
    file_names: Sequence[str]


def title_of(reviewed: Reviewed) -> str:
    return f"Design review: {reviewed.scenario.name}" if reviewed.scenario.name.strip() else "Design review"


def opening_blocks(reviewed: Reviewed, warnings: Sequence[str], file: str) -> list[Block]:
    """Return the whole answer: how often it goes wrong and why, what to change, and what breaks it."""
    found = reviewed.answer
    cut = len(warnings) if len(warnings) <= _MOST_WARNINGS_IN_VIEW else 1
    more = [Fold(plural(len(warnings) - cut, "more warning"), warning_blocks(warnings[cut:]))] if warnings[cut:] else []
    headline, *others = [answer.sentence(found, index) for index in range(1, len(found.columns)) or [0]]
    in_words = [
        Paragraph(strong(headline), "lead"),
        Paragraph(f"{answer.terms_note(found)} {answer.counts_note(found)}", "note"),
        answer.answer_table(found, by_outcome=False),
        *answer.cause_blocks(found, 3),
    ]
    return [
        Heading(title_of(reviewed), 1),
        Paragraph(
            ("This is a simulation of a client that calls an A2A agent, as set out in ", code(file), "."), "note"
        ),
        *guess_blocks(reviewed.scenario),
        *warning_blocks(warnings[:cut]),
        *more,
        Picture(lambda: answer_picture(found, headline, focus=1), in_words, has_narrow_form=True),
        *(Paragraph(each, "lead") for each in others),
        *_absent_blocks(reviewed),
        *(_advice_blocks(reviewed.advised) if reviewed.advised else ()),
        *break_blocks(reviewed),
    ]


def folds(reviewed: Reviewed, commands: Commands) -> list[Block]:
    found, advised, graph = reviewed.answer, reviewed.advised, reviewed.agent_graph
    blocks: list[Block | None] = [
        Heading("Details"),
        Fold("All figures and causes", answer.detail_blocks(found)),
        _advice_fold(advised, commands.save_design) if advised else None,
        typical_fold(reviewed),
        counterexample_fold(reviewed, commands.save_breaks),
        Fold("The agents", [Picture(lambda: agent_map(graph))], "who calls whom") if graph else None,
        _comparison_fold(reviewed),
        sensitivity_fold(reviewed.sensitivity) if reviewed.sensitivity else None,
        inputs_fold(reviewed.given),
        Fold("Terms, and what the model leaves out", _model_blocks(), "every figure comes from a simulation"),
        Fold("To redo this review", _redo_blocks(reviewed, commands), f"a2a-recovery-lab {__version__}"),
        Picture(page.start_players) if reviewed.evaluations else None,
    ]
    return [block for block in blocks if block]


def _absent_blocks(reviewed: Reviewed) -> list[Block]:
    """A design may look flawless only because it assumes that nothing fails."""
    if not (absent := [*map(code, assumed_absent(reviewed.scenario))]):
        return []
    listing = joined(absent, " and ")
    words = ("The figures leave out some faults that real systems have. To include them, set ", listing, ".")
    return [Paragraph(words, "note" if reviewed.answer.compared.designs[0].figures["bad"].value else "warning")]


def _advice_blocks(advised: Advised) -> list[Block]:
    blocks: list[Block] = [Heading("Recommended changes"), Paragraph(advice.headline(advised, with_outcomes=False))]
    if advised.requirements.are_defaults:
        blocks.append(Paragraph(defaults_sentence(advised.requirements), "note"))
    if not advised.alternatives:
        return blocks
    best, *others = advised.alternatives
    blocks += [
        Items(advice.step_items(advised, best, explained=[step.fix for step in best.steps]), numbered=True),
        advice.builders_note(advised),
        *advice.tradeoff_blocks(advised, best),
    ]
    for number, each in enumerate(others, 2):
        fixes = "; ".join(dict.fromkeys(step.fix.name for step in each.steps))
        unmet = advice.unmet_sentence(advised, each)
        blocks.append(Paragraph(f"Alternative {number} needs {each.name}: {fixes}. {unmet}"))
    return blocks


def _advice_fold(advised: Advised, saving: str | None) -> Fold:
    blocks = advice.detail_blocks(advised)
    if saving and advised.alternatives:
        blocks += [Paragraph("This command saves the recommended design:"), Listing(saving, "sh")]
    return Fold("What to build, and the requirements", blocks, "the steps and results of every alternative")


def _comparison_fold(reviewed: Reviewed) -> Fold | None:
    if not reviewed.comparison:
        return None
    blocks, scenario = comparison_blocks(reviewed.comparison.compared), reviewed.scenario
    if reviewed.against:
        return Fold(f"Comparison with {reviewed.against}", blocks)
    where = f"on the hop {hop_name(scenario, reviewed.hop)}, where most of the trouble is" if scenario.agents else ""
    return Fold("Other dedup strategies", blocks, where)


def _model_blocks() -> list[Block]:
    meanings: list[Inline] = [(Span(name, "outcome"), f": {look.meaning}") for name, look in OUTCOMES.items()]
    return [
        Paragraph(f"{TERMS} Each intent has one of these outcomes, and all but the first are bad."),
        Items(meanings),
        Paragraph("The model leaves out:"),
        Items(LEFT_OUT),
    ]


def _redo_blocks(reviewed: Reviewed, commands: Commands) -> list[Block]:
    blocks: list[Block] = [Listing(commands.redo, "sh")]
    for name, design in zip(commands.file_names, reviewed.given.values(), strict=False):
        blocks += [Paragraph((code(name), ":")), _listing(design)]
    return blocks


def _listing(scenario: Scenario) -> Listing:
    own = [f"{prefix_of(hop)}strategy" for hop, each in scenario.hops.items() if not isinstance(each.strategy, str)]
    remarks = "".join(f"# The {name} is Python code of your own: set it again after loading.\n" for name in own)
    return Listing(remarks + scenario.vary(dict.fromkeys(own, "none")).without_text().to_toml(), "toml")
