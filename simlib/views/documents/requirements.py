"""Put requirements, their results and regressions into words."""

from dataclasses import asdict
from typing import Any

from simlib.analysis.review.evaluation import Evaluation, RequirementResult
from simlib.analysis.review.requirements import USUAL_SHARE, Requirements
from simlib.analysis.review.tradeoffs import GIVEN_UP, LONG_WAITS, STOPPED, Regression
from simlib.scenario.measures import PROPERTIES, find_measure
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import guesses_of
from simlib.scenario.units import format_duration
from simlib.views.documents import check_result
from simlib.views.documents.amounts import count, counted, is_rare, label_of, number, spelt, suffix_of
from simlib.views.documents.document import Block, Paragraph, Span, strong, warning_blocks
from simlib.words import plural

_MARKS = {True: Span("met", "good"), False: Span("not met", "bad"), None: Span("cannot tell", "strong")}
_SCORES = {False: "not met", None: "undecided", True: "met"}


def mark(result: RequirementResult) -> Span:
    return _MARKS[result.met]


def defaults_sentence(requirements: Requirements) -> str:
    return (
        "The file has no [require] section, so the default requirements apply: there must be no duplicate and no false "
        f"success with up to {plural(requirements.bounds.faults, 'injected fault')}, and each kind of bad outcome "
        f"must stay within {USUAL_SHARE:.1%} of intents."
    )


def guess_blocks(scenario: Scenario) -> list[Block]:
    """Show the settings that are still guesses, with their values, and what the fit to a log warned of."""
    guesses = guesses_of(scenario)
    values = ", ".join(f"{name} = {value}" for name, value in guesses.values.items())
    how = 'Correct each one in the design file, or confirm it by deleting its "guessed" line there.'
    lead = Paragraph((strong("These settings are guesses:"), f" {values}. {how}"), "warning")
    return [*([lead] if values else []), *warning_blocks(guesses.warnings)]


def score_sentence(evaluation: Evaluation) -> str:
    """Say how many requirements are missed, as in "4 of 9 requirements are not met"."""
    answers = [result.met for result in evaluation.results]
    met, words = next(each for each in _SCORES.items() if each[0] in answers or each[0])
    verb = "is" if answers.count(met) == 1 else "are"
    return f"{answers.count(met)} of {plural(len(answers), 'requirement')} {verb} {words}"


def requirement_phrase(result: RequirementResult) -> str:
    """Word it as in "no_duplicate (no effect happens twice)" or "at most 50 intents in doubt a day"."""
    if result.name in PROPERTIES:
        return f"{result.name} ({PROPERTIES[result.name].promise})"
    digits = 2 if result.is_default else 6
    limit = format_duration(result.limit) if suffix_of(result.name) else number(result.limit, digits)
    if find_measure(result.name).is_cost:
        return f"{label_of(result.name)} at most {limit}"
    share = f" ({USUAL_SHARE:.1%} of intents)" if result.is_default else ""
    return f"at most {counted(result.name, limit)} {result.unit}{share}"


def finding_phrase(result: RequirementResult) -> str:
    """Say what the search or the sample showed."""
    if result.verdict:
        verdict = check_result.verdict_phrase(result.verdict, result.name)
        return f"{verdict}; {beyond_bounds(result)}" if result.estimate else verdict
    if result.unknown or not (found := result.estimate):
        return "unknown"
    return " ".join(count(found, result.unit) if result.unit else spelt(found, suffix=suffix_of(result.name))).strip()


def beyond_bounds(result: RequirementResult) -> str:
    """For a property that passes, say how often the file's own rates violate it."""
    if not result.estimate:
        return ""
    amount = " ".join(count(result.estimate, result.unit)).strip()
    if is_rare(result.estimate, result.unit):
        return f"with more faults than that, expect a violation {amount}"
    return f"with more faults than that, expect {amount} violations {result.unit}"


def why_undecided(result: RequirementResult) -> str:
    if result.verdict:
        return result.verdict.why_unknown or "Ask for fewer faults, or fewer kinds of fault."
    if result.unknown:
        return result.unknown
    if not result.limit:
        return "No sample can show that something never happens. Set a limit above 0, or name a property in holds."
    return "A limit lies within the 95% interval of its figure. A larger sample (--intents) may settle it."


def regression_phrase(regression: Regression) -> str:
    digits = 2 if regression.unit else 3
    before, after = number(regression.before, digits), number(regression.after, digits)
    change = f"{before} → {after}"
    if regression.name == LONG_WAITS:
        phrase = f"unusually long waits (over {_time(regression.beyond)}): {change} {regression.unit}"
        if (longest := regression.longest or 0) > 1.5 * (regression.beyond or 0):
            phrase += f", of which {number(regression.at_longest or 0)} wait {format_duration(longest)} or more"
        return phrase
    if regression.name in (STOPPED, GIVEN_UP):
        tasks = f"healthy tasks at {regression.hop}" if regression.hop else "healthy tasks"
        end = "stopped" if regression.name == STOPPED else "given up"
        return f"{tasks} that are {end} for taking over {_time(regression.beyond)}: {change} {regression.unit}"
    label = "calls per intent, polls included" if regression.name == "calls_per_intent" else counted(regression.name)
    return f"{label}: {change}{suffix_of(regression.name)} {regression.unit}".strip()


def result_dict(result: RequirementResult) -> dict[str, Any]:
    said = {"name": result.name, "met": result.met, "need": requirement_phrase(result), "found": finding_phrase(result)}
    estimate = None if result.unknown else result.estimate
    amounts = {"unit": result.unit or None} | {part: getattr(estimate, part, None) for part in ("value", "low", "high")}
    if result.verdict:
        faults = [check_result.fault_table(fault) for fault in result.verdict.findings[result.name].faults]
        return {**said, "max_faults": result.verdict.bounds.faults, "faults": faults, **amounts}
    return {**said, "limit": result.limit, **amounts}


def regression_dict(regression: Regression) -> dict[str, Any]:
    told = {name: value for name, value in asdict(regression).items() if name != "change"}
    return told | {"unit": regression.unit or None, "text": regression_phrase(regression)}


def _time(seconds: float | None) -> str:
    seconds = seconds or 0
    return format_duration(round(seconds / 60) * 60 if seconds > 570 else float(f"{seconds:.2g}"))
