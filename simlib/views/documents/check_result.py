"""Put a verdict on a design's properties into words and blocks."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

from simlib.analysis.search.compiled import searched_range, spreads_of
from simlib.analysis.search.counterexample import Band, PropertyFinding, ViolatingDurations
from simlib.analysis.search.situations import fault_settings, jitter_ends, pairs, questions
from simlib.analysis.search.verdict import DesignVerdict
from simlib.scenario.fields import written
from simlib.scenario.measures import PROPERTIES
from simlib.scenario.script import TIMED_FAULTS, Fault
from simlib.scenario.units import format_duration
from simlib.views.documents.amounts import number
from simlib.views.documents.check_grid import grid
from simlib.views.documents.document import (
    Block,
    Fold,
    Heading,
    Inline,
    Items,
    Paragraph,
    Picture,
    Span,
    Table,
    aside,
    code,
)
from simlib.views.documents.faults import fault_words
from simlib.words import capital, listed, plural, rough_duration

SHEET = "documents/check_result.css"

_KINDS = {
    "drop": "lost messages",
    "delay": "delayed messages",
    "duplicate": "duplicated messages",
    "crash": "server crashes",
    "hang": "hung tasks",
    "fail": "failed tasks",
    "pause": "server pauses",
    "refuse": "refused requests",
    "outage": "key store outages",
    "forget": "lost idempotency keys",
    "reissue": "retries with changed content",
    "restart": "client restarts",
    "reject": "rejected tasks",
}
_USUAL = 0.9  # An upper limit that this share of durations meets is hardly a condition.
_TIMED = {"work": "task", "undo_work": "undo", "answer_after": "answer"}


def verdict_phrase(verdict: DesignVerdict, name: str) -> str:
    """Word one property's verdict, such as "broken by 1 fault" or "no violation found with up to 2 faults"."""
    finding = verdict.findings[name]
    if finding.holds is False:
        return f"broken by {cause_of(finding)}" if finding.fault_count else "broken with no fault at all"
    searched = f"no violation found {f'with {_up_to(verdict.searched)}' if verdict.searched else 'without faults'}"
    if finding.holds:
        return searched
    if verdict.searched == verdict.bounds.faults:
        return "unknown, because the sample of the file did not settle it"
    so_far = f"; {searched}" if verdict.searched >= 0 else ""
    return f"unknown, because the search with {plural(verdict.searched + 1, 'fault', 'no')} did not finish{so_far}"


def cause_of(finding: PropertyFinding) -> str:
    """Count the faults. Outages, crashes and deploys are named, since they do not look like faults."""
    events = f" ({'with ' if finding.faults else ''}{listed(finding.events)})" if finding.events else ""
    return plural(finding.fault_count, "fault") + events if finding.fault_count else "no fault"


def what_breaks_it(finding: PropertyFinding) -> str:
    """Say in sentences what a counterexample takes."""
    lead = f"It is broken by {cause_of(finding)}." if finding.fault_count else "It is broken with no fault at all."
    how = how_it_breaks(finding, False)
    if len(how) <= 2:
        return f"{lead} That happens when {', and '.join(how)}." if how else lead
    openers = chain(("First", "Second", "Third"), repeat("Also"))
    conditions = " ".join(f"{next(openers)}, {each}." for each in how)
    return f"{lead} That happens when {len(how)} things come together. {conditions}"


def how_it_breaks(finding: PropertyFinding, with_names: bool = True) -> list[str]:
    """List the faults of a counterexample, and whatever else it takes. Their names are those of a scenario file."""
    alike: dict[tuple[object, ...], list[ViolatingDurations]] = {}
    for each in finding.work:
        alike.setdefault((each.agent, each.setting, each.intent, _limits_in_words(each)), []).append(each)
    conditions = [_fault_in_words(fault, finding, with_names) for fault in finding.faults]
    conditions += [f"the run has {finding.situation}"] if finding.situation else []
    if finding.is_sampled:
        conditions.append(f"intent {finding.intent:,} runs under the file's own load and timing")
    return [*conditions, *(_durations_in_words(executions, finding) for executions in alike.values())]


def bounds_sentence(verdict: DesignVerdict) -> str:
    """State how far the verdict reaches, with the kinds of fault that were left out."""
    bounds = verdict.bounds
    searched = "no faults"
    if bounds.faults:
        lags = f", with delays up to {format_duration(bounds.max_delay)}" if {*TIMED_FAULTS} & {*bounds.kinds} else ""
        searched = f"{_up_to(bounds.faults)} ({', '.join(_KINDS[kind] for kind in bounds.kinds)}){lags}"
    sentences = [f"Limits of the fault search: it injected {searched}."]
    if bounds.faults and bounds.kinds_left_out:
        sentences.append(f"It did not try {listed([_KINDS[kind] for kind in bounds.kinds_left_out], 'or')}.")
    if (drawn := verdict.durations_drawn_from) is not None:
        more = " or more" if drawn < verdict.searched else ""
        where = f"In runs with {plural(drawn, 'fault')}{more}, it" if drawn else "It"
        sentences.append(f"{where} tried only a random sample of task durations, so it could miss a violation.")
    intents = plural(verdict.sampled_intents, "intent")
    sampled = f"It also looked for violations in a separate run of {intents}, with faults as often as the file says."
    return " ".join([*sentences, sampled])


def fault_table(fault: Fault) -> dict[str, Any]:
    """Write it as in a scenario file, with the defaults spelt out."""
    lag = {"by": format_duration(fault.by)} if fault.do in TIMED_FAULTS else {}
    return {**written(fault), "intent": fault.intent, "nth": fault.nth, **lag}


def check_blocks(verdict: DesignVerdict, rates: dict[str, str]) -> list[Block]:
    """`rates` say how often the properties that pass are violated with more faults."""
    rows: list[list[Inline]] = []
    for name, finding in verdict.findings.items():
        details = filter(None, [*how_it_breaks(finding), rates[name]])
        phrase = Span(verdict_phrase(verdict, name), "bad" if finding.holds is False else "")
        rows.append([(code(name), aside(f"({PROPERTIES[name].promise})")), (phrase, *map(aside, details))])
    return [
        Heading(_title(verdict), 3),
        Table(["property", "verdict"], rows, wraps_at=54),
        Paragraph(bounds_sentence(verdict)),
        Picture(lambda: grid(verdict)),
        Fold("How it was searched", [Items(list(method(verdict)))]),
    ]


def _up_to(faults: int) -> str:
    return f"up to {plural(faults, 'fault')}" if faults else "no faults"


def _fault_in_words(fault: Fault, finding: PropertyFinding, with_name: bool) -> str:
    assert finding.scenario
    is_one_of_two = finding.scenario.workload.intents > 1 and not finding.is_sampled
    name = f"{fault.do} at {fault.at} #{fault.nth}{f' of intent {fault.intent}' if is_one_of_two else ''}"
    words = fault_words(fault, finding.scenario)
    return f"{words} ({name})" if with_name or is_one_of_two or fault.nth > 1 else words


def _durations_in_words(executions: list[ViolatingDurations], finding: PropertyFinding) -> str:
    first, nths = executions[0], listed([str(each.nth) for each in executions])
    subject = f"each of executions {nths}" if executions[1:] else f"execution {nths}"
    if first.setting == "answer_after":
        subject = "a person's answer" + ("" if nths == "1" else f" (number {nths})")
    elif first.setting == "undo_work":
        subject = f"the undo ({subject})"
    elif first.nth == 1 and len(finding.work) == 1:
        subject = "the task"
    if finding.scenario and finding.scenario.workload.intents > 1:
        subject += f" of intent {first.intent}"
    if first.agent:
        subject += f" at {first.agent}"
    return f"{subject} takes {_limits_in_words(first)}"


def _limits_in_words(durations: ViolatingDurations) -> str:
    bands, noun = [_band_in_words(band) for band in durations.bands], _TIMED[durations.setting]
    limits = (
        " or ".join(bands) if len(bands) <= 3 else f"{bands[0]}, {bands[1]}, or one of {len(bands) - 2} more ranges"
    )
    share = f"{number(100 * durations.share)}% of {noun}s"
    if durations.share >= _USUAL and [band.shortest for band in durations.bands] == [None]:
        return f"a usual time ({limits}, as {share} do; a slower one ends differently)"
    return f"{limits} ({share if durations.share >= 1e-6 else f'under one {noun} in a million'})"


def _band_in_words(band: Band) -> str:
    if band.shortest is None or band.longest is None:
        return f"over {_about(band.shortest)}" if band.shortest else f"under {_about(band.longest or 0)}"
    digits = next((each for each in (3, 4, 5) if _about(band.shortest, each) != _about(band.longest, each)), 6)
    return f"{_about(band.shortest, digits)} to {_about(band.longest, digits)}"


def _about(seconds: float, digits: int = 3) -> str:
    if seconds >= 600 and digits == 3:
        return rough_duration(seconds)
    return format_duration(float(f"{seconds:.{digits}g}"))


def method(verdict: DesignVerdict) -> Iterator[str]:
    scenario, bounds = verdict.scenario, verdict.bounds
    company = pairs(scenario)
    yield f"The search made {plural(verdict.runs, 'run')}, each of one intent{' or two' if company else ''}."
    if bounds.faults:
        yield "It injects each kind of fault at every step that a run reaches. Identical polls count as one step."
    if bounds.faults and bounds.kinds_left_out:
        kinds = ", ".join(f"{kind} ({_KINDS[kind]})" for kind in bounds.kinds_left_out)
        yield f'To try more kinds of fault, set require.kinds to "all", or add: {kinds}.'
    if bounds.faults and {*TIMED_FAULTS} & {*bounds.kinds}:
        yield "It delays a message until just after a timeout, a key's expiry or the next call, or as long as allowed."
    if verdict.has_deploys:
        yield "It tries one deploy, which stops a replica after its drain and counts as a fault."
    for (name, setting), spread in spreads_of(scenario).items():
        (shortest, longest), noun = map(_about, searched_range(spread)), _TIMED[setting]
        end = "their max" if spread.max else f"which only one {noun} in a million exceeds"
        yield f"{capital(noun)} durations{f' at {name}' if name else ''} are tried from {shortest} to {longest}, {end}."
    if verdict.durations_drawn_from is not None:
        yield "There were too many task durations to try them all. To try more, raise --budget of a2a-lab check."
    if len(jitter_ends(scenario)) > 1:
        yield "Jittered waits are tried at their median and at both ends of their range."
    if len(questions(scenario)) > 1:
        yield "An agent that may ask for input is tried both asking and not asking."
    if company:
        yield f"Intents can collide here, so it also runs {'; '.join(company)}."
    if settings := fault_settings(scenario):
        yield f"The search injects its own faults, in place of those from {listed([each.name for each in settings])}."
    yield "Normal variation in load, latency and task duration is not a fault. An outage or a deploy is one fault."


def _title(verdict: DesignVerdict) -> str:
    scenario = verdict.scenario
    name = f'"{scenario.name}"' if scenario.name else "the design"
    return f"What breaks {name}, with strategy {scenario.strategy} and {_up_to(verdict.bounds.faults)}"
