"""The part of a review that everyone reads: how often it goes wrong, what breaks it, and what mends it."""

from collections import Counter

from simlib.analysis.comparison import Measured
from simlib.analysis.review import Reviewed
from simlib.analysis.sampling import BAD_OUTCOMES
from simlib.analysis.search.walk import Search
from simlib.analysis.search.watch import PROPERTIES
from simlib.scenario.units import format_duration
from simlib.views import verdict
from simlib.views.advice import nothing_found, prices, settings
from simlib.views.amounts import LABELS, amount_phrase, count, is_unseen, number, spelt, value_text
from simlib.views.comparison import change_of, why_unknown
from simlib.views.document import Block, Inline, Items, Paragraph, Span, Table, aside, code, strong
from simlib.views.story import narration


def verdict_blocks(reviewed: Reviewed, brief: bool = False) -> list[Block]:
    designs = reviewed.compared.designs
    shown = designs[: 2 if reviewed.against else 1]
    points = [
        _rates(designs[0]),
        _commonest(reviewed),
        _duplicates(designs[0]),
        _against(*shown) if reviewed.against else "",
        _breaks(reviewed.search),
        _best_change(reviewed),
        _window(reviewed),
        _weakest_guess(reviewed),
    ]
    return [
        *(Paragraph(warning, "warning") for warning in (*why_unknown(shown), *reviewed.compared.warnings)),
        Items([point for point in points if point]),
        _properties(reviewed, brief),
    ]


def _rates(design: Measured) -> Inline:
    bad = design.figures["bad"]
    intents = count(design.per, "intent")
    whole = {"a day": f"of {intents} a day", "a run": f"of a run's {intents}"}.get(design.unit, "in a million intents")
    if design.unknown:
        seen = f"about {spelt(bad)[0]} {whole}" if bad.value else "none"
        return strong("How often it goes wrong is unknown."), f" In the time simulated, {seen} ended badly."
    if is_unseen(bad):
        return strong(f"Fewer than {number(bad.high, outwards=1)} {whole} end badly."), " None was seen."
    if not bad.value:
        return strong(f"None {whole} ends badly.")
    value, interval = spelt(bad)
    worst = sorted(BAD_OUTCOMES, key=lambda name: -design.figures[name].value)
    parts = [
        f"{LABELS[name]} {spelt(design.figures[name])[0]}"
        for name in worst
        if design.figures[name].value > bad.value / 1e6
    ]
    stuck = f" Stuck tasks: {amount_phrase(design, 'stuck_tasks')}." if design.figures["stuck_tasks"].seen else ""
    interval = f" (95% interval: {interval[1:]}" if interval else ""
    return strong(f"{'About ' * bool(interval)}{value} {whole} end badly"), f"{interval}: {', '.join(parts)}.{stuck}"


def _commonest(reviewed: Reviewed) -> Inline:
    for story, _ in Counter(map(narration.summary, reviewed.typical)).most_common(1):
        return strong("A typical bad run:"), f" {story}"
    return ""


def _duplicates(design: Measured) -> Inline:
    if design.unknown or not design.figures["bad"].value:
        return ""
    none_seen = "; none was seen" * is_unseen(design.figures["duplicated"])
    return strong("Duplicated effects:"), f" {amount_phrase(design, 'duplicated')}{none_seen}."


def _against(design: Measured, other: Measured) -> Inline:
    change = change_of(design, other, "bad")
    if change is None:
        return strong(f'Whether "{other.label}" does better is unknown.')
    judged = "is not clearly better or worse"
    if change.excludes_zero:
        judged = "does better" if change.value < 0 else "does worse"
    by = " ".join(filter(None, spelt(change, signed=True)))
    return strong(
        f'"{other.label}" {judged}.'
    ), f" Its bad outcomes: {amount_phrase(other, 'bad')}, a difference of {by}."


def _breaks(search: Search) -> Inline:
    findings = search.findings.values()
    broken = [len(finding.faults) for finding in findings if finding.holds is False]
    unknown = sum(finding.holds is None for finding in findings)
    rest = f" For {unknown} the search ran out of its budget." if unknown else ""
    if not broken:
        return strong(f"All {len(findings)} properties hold up to {count(search.searched, 'fault')}."), rest
    fewest = f"as few as {count(min(broken), 'fault')}" if min(broken) else "no fault at all"
    return strong(f"{len(broken)} of {len(findings)} properties can be broken,"), f" with {fewest}.{rest}"


def _best_change(reviewed: Reviewed) -> Inline:
    advised = reviewed.advised
    if not advised.changes:
        return nothing_found(advised) if advised.tried else ""
    best, lead = advised.changes[0], strong("The change that removes the most:")
    if advised.before.unknown or advised.is_harsher:
        where = "a world with more faults than yours" if advised.is_harsher else "the time simulated"
        return lead, " ", settings(best.keys), f", judged by {where}."
    price = "; ".join(prices(advised, best)) or "none seen"
    return (
        lead,
        " ",
        settings(best.keys),
        f". Bad outcomes left: {amount_phrase(best.measured, 'bad')}. Its price: {price}.",
    )


def _window(reviewed: Reviewed) -> Inline:
    window = reviewed.advised.window
    if window.covered is not False:
        return ""
    own, needed = format_duration(reviewed.scenario.dedup.window), format_duration(window.seconds)
    return strong("The window is too short:"), f" it is {own}, and this client's retries need {needed}."


def _weakest_guess(reviewed: Reviewed) -> Inline:
    found = reviewed.sensitivity
    for guess in found.guesses[:1]:
        clear = [(each.change, each.value) for each in (guess.lower, guess.higher) if each.change and each.mostly]
        if clear:
            change, value = max(clear, key=lambda pair: abs(pair[0].value))
            by = f"{spelt(change, signed=True)[0]} {found.unit}"
            at = f". At {value_text(guess.key, value)}, bad outcomes change by {by}."
            return strong("The input to get right:"), " ", code(guess.key), at
    return ""


def _properties(reviewed: Reviewed, brief: bool) -> Table:
    def judged(search: Search, name: str) -> Inline:
        finding = search.findings[name]
        words = Span(verdict.verdict(search, name), "bad" if finding.holds is False else "")
        return words, *(aside(f"({line})") for line in verdict.how_it_breaks(finding))

    def mended(name: str) -> Inline:
        if mend := reviewed.mends.get(name):
            return settings(dict(mend.edit), stacked=True), aside(f"(then holds up to {count(mend.faults, 'fault')})")
        return "none found" * (reviewed.search.findings[name].holds is False)

    other = reviewed.search_against
    rows = [
        [
            (code(name), "" if brief else aside(f"({meaning})")),
            judged(reviewed.search, name),
            mended(name),
            *([judged(other, name)] if other else []),
        ]
        for name, meaning in PROPERTIES.items()
    ]
    own, *rivals = (design.label for design in reviewed.compared.designs)
    return Table(["property", own, "its mend", rivals[0]] if other else ["property", "fault search", "mend"], rows)
