"""Put advice into sentences and tables."""

from collections.abc import Collection

from simlib.analysis.review.advised import Advised, Alternative
from simlib.analysis.review.evaluation import Evaluation, RequirementResult
from simlib.analysis.review.fixes import PLATFORM, THIRD_PARTY, Fix, FixStep
from simlib.analysis.review.requirements import REQUESTS, WAIT, bad_measures
from simlib.analysis.search.compiled import spreads_of
from simlib.model import deploy_length
from simlib.scenario.measures import PROPERTIES
from simlib.scenario.settings import find_setting
from simlib.scenario.units import format_duration
from simlib.views.documents.amounts import amount_cell, amount_phrase, hop_name, is_faint, label_of
from simlib.views.documents.answer import plain_figure
from simlib.views.documents.check_result import bounds_sentence
from simlib.views.documents.document import (
    Block,
    Heading,
    Inline,
    Items,
    Paragraph,
    Table,
    aside,
    code,
    joined,
    note,
    strong,
)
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
from simlib.views.story.why.brief import brief_cause
from simlib.words import listed, plural

_BUILDERS = {
    PLATFORM: " The platform is the team that runs the agent's databases and deployments.",
    THIRD_PARTY: " A third party runs the system with the effect, such as a payment provider.",
}
_TEXT_WIDTH = 104
_SLOWEST = (
    "Where a step has to outlast the work, its value covers all but one task in a million, going by the percentiles of "
    "server.work. If no real task takes that long, set server.work.max, and the advice will give a shorter time."
)
_PARTIAL = (
    "The fault search stops early once a design has failed, except for the recommended one. To finish it, run a2a-lab "
    "gate on that design's file."
)


def advice_blocks(advised: Advised) -> list[Block]:
    return [Paragraph(headline(advised)), *guess_blocks(advised.scenario), *detail_blocks(advised)]


def detail_blocks(advised: Advised) -> list[Block]:
    return [*_alternatives(advised), Heading("Requirements", 3), *_requirements(advised), *_windows(advised)]


def headline(advised: Advised, with_outcomes: bool = True) -> Inline:
    """Say what is recommended, what it gains, and what it leaves unmet."""
    if not advised.alternatives:
        if advised.before.passed:
            return strong("The design meets every requirement as it is.")
        kept = " with the kept settings as they are" if advised.kept else ""
        lead = f"No known fix helps{kept}." if advised.is_final else "No fix has been chosen yet."
        return strong(lead), " ", unmet_sentence(advised, None), _what_remains(advised.before)
    best, (before, after, *_) = advised.alternatives[0], advised.compared.designs
    lead = f"The recommended changes take {plural(len(best.steps), 'step')}, to be built by {best.name}."
    gain = f"Bad outcomes go from {amount_phrase(before, 'bad')} to {amount_phrase(after, 'bad')}. "
    if any(each.name == WAIT for each in best.regressions):
        gain += f"The p99 client latency rises from {plain_figure(before, WAIT)} to {plain_figure(after, WAIT)}. "
    score = f"In the current design, {score_sentence(advised.before)}. "
    return (
        score,
        strong(lead),
        " ",
        gain if with_outcomes and not before.unknown else "",
        unmet_sentence(advised, best),
        _what_remains(best.evaluation),
    )


def _what_remains(found: Evaluation) -> str:
    return f" In a typical one of those cases, {brief_cause(*found.typical_miss)[0]}." if found.typical_miss else ""


def _alternatives(advised: Advised) -> list[Block]:
    """Set the alternatives side by side, and then give each one's steps. A fix is explained only once."""
    blocks: list[Block] = [_figures(advised), builders_note(advised)] if advised.alternatives else []
    explained: set[Fix] = set()
    for index, each in enumerate(advised.alternatives, 1):
        order = " Ship its steps in this order:" if len(each.steps) > 1 else ""
        blocks += [
            Heading(f"Alternative {index}{' (recommended)' if index == 1 else ''}: {each.name}", 3),
            Paragraph(unmet_sentence(advised, each) + order),
            Items(step_items(advised, each, explained), numbered=True),
            *tradeoff_blocks(advised, each),
        ]
        explained |= {step.fix for step in each.steps}
    if any(fix.outlasts_work for fix in explained) and spreads_of(advised.scenario):
        blocks.append(Paragraph(_SLOWEST, "note"))
    return blocks


def builders_note(advised: Advised) -> Paragraph:
    sides = "The caller is the client, and the agent is the server."
    if advised.scenario.agents:
        sides = (
            "On each hop, the caller is the client and the agent is the server, so an agent that calls others is both."
        )
    others = (words for who, words in _BUILDERS.items() if any(who in each.builders for each in advised.alternatives))
    return Paragraph(sides + "".join(others), "note")


def step_items(advised: Advised, alternative: Alternative, explained: Collection[Fix] = ()) -> list[Inline]:
    items: list[Inline] = []
    for index, step in enumerate(alternative.steps):
        fix, builder = step.fix, "a third party" if step.fix.builder == THIRD_PARTY else f"the {step.fix.builder}"
        where = f", on {hop_name(advised.scenario, step.hop)}" if advised.scenario.agents else ""
        changes = joined([code(_change(advised, name, value)) for name, value in step.settings.items()])
        is_new = fix not in explained and all(fix is not earlier.fix for earlier in alternative.steps[:index])
        confirm = code(how_to_confirm(fix)) if fix.probes else fix.confirm
        how = (f" {fix.build} To confirm, {'run ' if fix.probes else ''}", confirm, ".") if is_new else ""
        items.append((strong(fix.name), f" ({builder}{where}): ", changes, ".", how, _shipping(alternative, step)))
    return items


def _change(advised: Advised, name: str, value: object) -> str:
    setting = find_setting(name)
    old = "" if setting.why_idle(advised.scenario) else f"{setting.text(setting.get(advised.scenario))} → "
    return f"{name}: {old}{setting.text(value)}"


def how_to_confirm(fix: Fix) -> str:
    """Give a command, or say what to try where no probe or drill would show it."""
    if fix.probes == ["drill"]:
        return "a2a-lab drill URL -- YOUR_CLIENT"
    flags = (f"--only {name} --window WAIT" if name == "window" else f"--only {name}" for name in fix.probes)
    return fix.confirm or f"a2a-lab probe URL {' '.join(flags)}"


def tradeoff_blocks(advised: Advised, alternative: Alternative) -> list[Block]:
    phrases = tradeoff_phrases(advised, alternative)
    return [Paragraph("Trade-offs:"), Items(phrases)] if phrases else [Paragraph("Nothing gets clearly worse.")]


def tradeoff_phrases(advised: Advised, alternative: Alternative) -> list[str]:
    # Each request is also a call, or a copy of one.
    has_calls = any(each.name == "calls_per_intent" for each in alternative.regressions)
    found = [regression_phrase(each) for each in alternative.regressions if each.name != REQUESTS or not has_calls]
    for name, faults in alternative.broken_sooner.items():
        how = "with one fault" if faults else "with no fault at all"
        found.append(f"{name} ({PROPERTIES[name].promise}) can now be violated {how}")
    for hop, old in advised.scenario.hops.items():
        new, at = alternative.design.hops[hop], f" at {hop}" if hop else ""
        for what, was, now in (
            (f"a deploy{at} takes", deploy_length(old.server), deploy_length(new.server)),
            (f"keys{at} are held", old.dedup.window, new.dedup.window),
        ):
            if now > was:
                found.append(f"{what}: {format_duration(was)} → {format_duration(now)}")
    return found


def _requirements(advised: Advised) -> list[Block]:
    evaluations = [advised.before, *(each.evaluation for each in advised.alternatives)]
    results = zip(*(each.results for each in evaluations), strict=True)
    rows = [[_requirement(row[0]), *map(_result, row)] for row in results]
    notes = [
        defaults_sentence(advised.requirements) if advised.requirements.are_defaults else "",
        bounds_sentence(advised.after.verdict) if advised.after.verdict else "",
        _PARTIAL if any(each.is_partial and _is_open(each) for each in evaluations) else "",
        *(why_undecided(result) for result in advised.after.results if result.met is None),
    ]
    return [Table(["requirement", *_columns(advised)], rows, wraps_at=_TEXT_WIDTH // len(rows[0])), *note(*notes)]


def _is_open(found: Evaluation) -> bool:
    return any(result.met is None and result.verdict for result in found.results)


def _windows(advised: Advised) -> list[Block]:
    """Only a hop whose resends meet a key has a window to speak of."""
    design, items = advised.design, []
    for hop, window in advised.windows.items():
        where = f"On {hop_name(design, hop)}, the" if design.agents else "The"
        if window.seconds is None:
            items.append(f"{where} retries are too many to follow, so the smallest window is unknown.")
        elif window.seconds and window.covered is not None:
            own, verdict = format_duration(design.hops[hop].dedup.window), "enough" if window.covered else "too short"
            held = f", so it stores about {plural(window.keys_held, 'key')} at a time" if window.keys_held else ""
            needed = f"must remember each message's key for at least {format_duration(window.seconds)}{held}"
            items.append(f"{where} server {needed}. The configured dedup.window of {own} is {verdict}.")
    title = f"The smallest idempotency window{' for alternative 1' if advised.alternatives else ''}"
    margin = note("This covers the last retry. Add any time for which a network or queue can delay it.")
    return [Heading(title, 3), Items(items), *margin] if items else []


def _columns(advised: Advised) -> list[str]:
    return ["current design", *(f"alternative {index}" for index in range(1, len(advised.alternatives) + 1))]


def _requirement(result: RequirementResult) -> Inline:
    measure = PROPERTIES.get(result.name)
    return (code(result.name), aside(measure.promise)) if measure else requirement_phrase(result)


def _result(result: RequirementResult) -> Inline:
    """The note under the table gives the bounds within which a property is met."""
    if result.verdict and result.met is not False and (result.met or result.verdict.is_partial):
        return mark(result), "" if result.met else aside("the search stopped early")
    return mark(result), aside(finding_phrase(result))


def _figures(advised: Advised) -> Table:
    designs = advised.compared.designs
    figures = ((name, each.figures[name]) for name in bad_measures(advised.scenario) for each in designs)
    seen = dict.fromkeys(name for name, figure in figures if figure.value and not is_faint(figure))
    rows: list[list[Inline]] = [
        [label_of(name), *(amount_cell(each, name) for each in designs)] for name in ("bad", *seen)
    ]
    rows.append([label_of(WAIT), *(plain_figure(each, WAIT) for each in designs)])
    head = [f"counts {designs[0].unit}", *_columns(advised)]
    return Table(head, rows, range(1, len(head)))


def unmet_sentence(advised: Advised, alternative: Alternative | None) -> str:
    results = (alternative.evaluation if alternative else advised.before).results
    subject = "With these changes, the design" if alternative else "The design"
    for met, verb in ((False, "does not meet"), (None, "may or may not meet")):
        if phrases := [requirement_phrase(each) for each in results if each.met is met]:
            return f"{subject} {verb}: {'; '.join(phrases)}."
    return f"{subject} meets every {'default ' if advised.requirements.are_defaults else ''}requirement."


def _shipping(alternative: Alternative, step: FixStep) -> Inline:
    if numbers := [*map(str, alternative.prerequisites(step))]:
        steps = f"step{'s' if len(numbers) > 1 else ''} {listed(numbers)}"
        return " ", strong(f"Do not ship it before {steps},"), f" or else {step.fix.otherwise}."
    guards = alternative.downstream_keys(step)
    if not all(guards):
        return " ", strong("This step has a risk:"), f" with no downstream idempotency key, {step.fix.otherwise}."
    return " It relies on the downstream idempotency key that the design already has." if guards else ""
