"""Advice in sentences and a table."""

from collections.abc import Mapping
from typing import Any

from simlib.analysis.advice import Advised, Change
from simlib.analysis.bounds import COSTS
from simlib.analysis.edits import describe
from simlib.analysis.plan import deploy_length
from simlib.analysis.sampling import BAD_OUTCOMES
from simlib.scenario.units import format_duration
from simlib.views.amounts import LABELS, amount_cell, amount_phrase, change_cell, count, number, spelt
from simlib.views.comparison import change_of, unit_phrase, why_unknown
from simlib.views.document import BREAK, Block, Heading, Inline, Paragraph, Table, aside, code, joined, strong

_LEAST_PRICE = 0.02  # of what a cost was before


def advice_blocks(advised: Advised) -> list[Block]:
    before = advised.before
    blocks: list[Block] = [
        Heading("Changes that remove the most bad outcomes", 3),
        *(Paragraph(warning, "warning") for warning in (*why_unknown((before,)), *advised.warnings)),
    ]
    if advised.changes:
        rows: list[list[Inline]] = [["as it is", amount_cell(before, "bad"), "", ""]]
        for change in advised.changes:
            bad = change_cell(change_of(before, change.measured, "bad"), "bad")
            for name in ("stuck_tasks", "corrupt_artifacts"):
                if (fall := change_of(before, change.measured, name)) and fall.high < 0:
                    bad = bad, aside(f"and {LABELS[name]} {spelt(fall)[0]}")
            price = joined(prices(advised, change), (";", BREAK)) or "none seen"
            rows.append([settings(change.keys, stacked=True), amount_cell(change.measured, "bad"), bad, price])
        note = (
            f"Figures are {unit_phrase((before,))}; every outcome but exactly once is bad. {advised.tried} changes of "
            f"one or two design keys were screened, and the best were run again with {count(before.intents, 'intent')}."
            " The order also counts stuck tasks and corrupt artifacts. The price is whatever clearly got worse. "
            "In brackets are 95% intervals. Every change listed mended more intents than it broke, so an interval "
            "that takes in 0 is allowing for what was too rare to be seen."
        )
        blocks += [Table(["change", f"bad, {before.unit}", "difference", "price"], rows, range(1, 3))]
        blocks += [Paragraph(note, "note")]
    else:
        blocks.append(Paragraph(nothing_found(advised)))
    return [*blocks, Heading("The idempotency window", 3), Paragraph(window_sentences(advised))]


def settings(keys: Mapping[str, Any], stacked: bool = False) -> Inline:
    parts = [code(describe([part])) for part in keys.items()]
    return joined(parts, (" and", BREAK) if stacked else " and ")


def prices(advised: Advised, change: Change) -> list[str]:
    """Whatever clearly gets worse."""
    before, after, found = advised.before, change.measured, []
    for name in (*BAD_OUTCOMES, "stuck_tasks", "corrupt_artifacts"):
        rise, is_new = after.changes[name], after.figures[name].low > 0 and not before.figures[name].seen
        if rise.low > 0 or is_new:
            found.append(f"{LABELS[name]} {spelt(rise, signed=True)[0]} {after.unit}")
    for name in COSTS:
        was, now = before.figures[name].value, after.figures[name].value
        if after.changes[name].low > 0 and now > was * (1 + _LEAST_PRICE):
            unit = "" if name == "calls_per_intent" else " s"
            found.append(f"{LABELS[name]} {number(was, 3)} → {number(now, 3)}{unit}")
    wait, is_said = change.longer_wait, any(price.startswith("time to") for price in found)
    if not is_said and wait.low > 0 and wait.value > _LEAST_PRICE * before.figures["time_to_belief_p50"].value:
        found.append(f"mean time to a belief +{number(wait.value)} s")
    old, new = before.scenario, after.scenario
    if deploy_length(new) > deploy_length(old):
        found.append(f"a deploy takes {format_duration(deploy_length(old))} → {format_duration(deploy_length(new))}")
    if new.dedup.window > old.dedup.window:
        found.append(f"keys are held {format_duration(old.dedup.window)} → {format_duration(new.dedup.window)}")
    return found


def nothing_found(advised: Advised) -> str:
    if not advised.tried:
        return f"No bad outcome was seen ({amount_phrase(advised.before, 'bad')}), so there is none to remove."
    bad = amount_phrase(advised.before, "bad")
    return f"None of {advised.tried} changes of one or two design keys clearly helped. Bad outcomes stay at {bad}."


def window_sentences(advised: Advised) -> Inline:
    window, scenario = advised.window, advised.scenario
    if not window.seconds:
        return "Nothing here sends a message twice, so there are no retries for a window to cover."
    own = format_duration(scenario.dedup.window)
    verdict = {
        True: f"The design's {own} covers them.",
        False: f"The design's {own} is too short.",
        None: "The design has no key that a resend would match, so no window helps until it has.",
    }[window.covered]
    held = f" That is about {window.keys_held:,} keys at a time." if window.keys_held else ""
    return (
        "The smallest window that covers this client's retries is ",
        strong(format_duration(window.seconds)),
        f".{held} {verdict} Add the longest that the network or a queue can hold a message back.",
    )
