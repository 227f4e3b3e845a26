"""The design review as a document: the verdict first, and then what it rests on."""

from simlib import __version__
from simlib.analysis.review import Reviewed
from simlib.analysis.sensitivity import FACTOR, SMALL_RATE, SMALL_RATE_FACTOR, Sensitivity, Trial
from simlib.model.scope import LEFT_OUT
from simlib.scenario.keys import KEYS, differences
from simlib.scenario.schema import Scenario, strategy_of
from simlib.scenario.strategies import no_key
from simlib.views import verdict
from simlib.views.advice import advice_blocks, settings
from simlib.views.amounts import LABELS, change_cell, count, number, value_text
from simlib.views.comparison import comparison_blocks
from simlib.views.document import (
    Block,
    Diagram,
    Heading,
    Inline,
    Items,
    Listing,
    Paragraph,
    Span,
    Table,
    aside,
    code,
    joined,
)
from simlib.views.report_verdict import verdict_blocks
from simlib.views.story import mermaid, narration, sequence
from simlib.views.theme import OUTCOMES

SHEETS = (sequence.SHEET,)
_MENDS = "Each mend was found by the same search; compare shows what it does to the rates and costs."
_ALWAYS_SHOWN = (
    *("strategy", "network.latency", "server.work"),
    *("client.mode", "client.timeout", "client.attempts", "client.backoff", "client.stall_cap", "server.on_restart"),
)


def title_of(reviewed: Reviewed) -> str:
    return f"Design review: {reviewed.scenario.name}" if reviewed.scenario.name.strip() else "Design review"


def report_blocks(reviewed: Reviewed, command: str, file_names: tuple[str, str]) -> list[Block]:
    client = reviewed.scenario.client
    subject = (
        f"Strategy {reviewed.scenario.strategy}, with a {client.mode} client that makes up to "
        f"{count(client.attempts, 'attempt')} and waits {value_text('client.timeout', client.timeout)} for a reply. "
        "All figures come from a simulation of the inputs below, and are no better than those."
    )
    meanings = joined([(Span(name, "outcome"), f" ({look.meaning})") for name, look in OUTCOMES.items()], "; ")
    words = (
        "An intent is one thing that a user wants done, once. It ends in one of six outcomes, and all but the first "
    )
    return [
        Heading(title_of(reviewed), 1),
        Paragraph(subject),
        Heading("Verdict"),
        *verdict_blocks(reviewed),
        Paragraph((words, "count as bad: ", meanings, "."), "note"),
        Heading("Inputs"),
        *_inputs(reviewed),
        Heading("Comparison"),
        *comparison_blocks(reviewed.compared),
        Heading("Counterexamples"),
        *_counterexamples(reviewed),
        Heading("Sensitivity to the guessed inputs"),
        *_sensitivity(reviewed.sensitivity),
        Heading("Advice"),
        *advice_blocks(reviewed.advised),
        Heading("What the model leaves out"),
        Items(LEFT_OUT),
        Heading("To redo this review"),
        Paragraph(f"a2a-recovery-lab {__version__}, seed {reviewed.scenario.seed}."),
        Listing(command, "sh"),
        *(
            _listing(design, name)
            for design, name in zip((reviewed.scenario, reviewed.against), file_names, strict=True)
            if design
        ),
    ]


def _inputs(reviewed: Reviewed) -> list[Block]:
    designs = [each.scenario for each in reviewed.compared.designs[: 2 if reviewed.against else 1]]
    shown = {*_ALWAYS_SHOWN, *(name for design in designs for name in differences(Scenario(), design))}
    shown |= {"dedup.window" for design in designs if strategy_of(design).key is not no_key}
    shown |= {"server.drain" for design in designs if design.server.deploy_every}
    shown -= {"name", "seed"}
    labels = [each.label for each in reviewed.compared.designs[:2]] if reviewed.against else ["value"]

    def cell(name: str, design: Scenario) -> str:
        value = KEYS[name].get(design)
        return value_text(name, value) + (" (default)" if value == KEYS[name].default else "")

    blocks: list[Block] = []
    for role, heading in (("design", "The design: what you choose"), ("world", "The world: what you measure or guess")):
        rows: list[list[Inline]] = [
            [code(name), *(cell(name, design) for design in designs), key.help]
            for name, key in KEYS.items()
            if name in shown and key.role == role
        ]
        blocks += [Heading(heading, 3), Table(["key", *labels, "meaning"], rows)]
    return [*blocks, Paragraph("All other keys have their defaults.", "note")]


def _counterexamples(reviewed: Reviewed) -> list[Block]:
    blocks: list[Block] = [
        Paragraph(
            "Sampling misses narrow races, so every combination of a few faults was also tried. That shows what can "
            f"happen, not how often. {_MENDS if reviewed.counterexamples else 'No counterexample was found.'}"
        )
    ]
    for example in reviewed.counterexamples:
        first, finding = example.properties[0], example.finding
        blocks += [
            Heading(f"{' and '.join(example.properties)}: {verdict.verdict(reviewed.search, first)}", 3),
            Paragraph(
                ("It takes: ", joined(list(map(code, verdict.how_it_breaks(finding))) or ["no fault"], "; "), ".")
            ),
            Diagram(
                sequence.diagram(example.trace, width=760),
                mermaid.mermaid(example.trace),
                narration.summary(example.trace),
            ),
            Items([_mend(reviewed, name) for name in example.properties]),
            _listing(example.trace.scenario, f"{first}.toml", "To replay it with a2a-lab run or replay, save this as "),
        ]
    return [*blocks, Heading("What was searched", 3), Items(verdict.notes(reviewed.search))]


def _mend(reviewed: Reviewed, name: str) -> Inline:
    mend = reviewed.mends.get(name)
    if mend is None:
        return "None of the changes tried makes ", code(name), " hold against as many faults without breaking another."
    faults = count(mend.faults, "fault")
    return (
        "With ",
        settings(dict(mend.edit)),
        ", ",
        code(name),
        f" holds up to {faults}, and no other property breaks sooner.",
    )


def _sensitivity(found: Sensitivity) -> list[Block]:
    def cells(key: str, trial: Trial) -> list[Inline]:
        change, shown = trial.change, change_cell(trial.change, "bad")
        if trial.mostly:
            shown = shown, aside(f"mostly {LABELS[trial.mostly]}")
        elif change and change.high > change.low:
            shown = "no clear change", aside(f"(within ±{number(max(change.high, -change.low), outwards=1)})")
        return [value_text(key, trial.value), shown]

    rows: list[list[Inline]] = [
        [
            (code(guess.key), aside(f"({value_text(guess.key, guess.value)})")),
            *cells(guess.key, guess.lower),
            *cells(guess.key, guess.higher),
        ]
        for guess in found.guesses
    ]
    change = f"bad, {found.unit}"
    blocks: list[Block] = [
        Paragraph(
            f"How the bad outcomes change if one input is {FACTOR} times lower or higher than given, or "
            f"{SMALL_RATE_FACTOR} times for a rate of up to {SMALL_RATE:.0%}. Each trial is "
            f"{count(found.intents, 'intent')}; in brackets are 95% intervals."
        ),
        Table(["input", "if lower", change, "if higher", change], rows, (2, 4)),
    ]
    if found.absent:
        blocks.append(Paragraph(("Taken to be nil, and not varied: ", joined(list(map(code, found.absent))), ".")))
    return blocks


def _listing(scenario: Scenario, name: str, lead: str = "") -> Listing:
    if isinstance(scenario.strategy, str):
        return Listing(scenario.to_toml(), "toml", lead + name)
    remark = "# The strategy is Python code of your own: set it again after loading.\n"
    return Listing(remark + scenario.vary(strategy="none").to_toml(), "toml", lead + name)
