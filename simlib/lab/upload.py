"""Upload takes a scenario, or a log to fit one to. What a log leaves open is asked in a form."""

from collections.abc import Iterator, Mapping, Sequence

from markupsafe import Markup

from simlib.analysis.logs.choices import LARGEST_LOG, AmbiguousLog, LogQuestion
from simlib.api.init import fitted_to
from simlib.errors import LabError
from simlib.scenario.files import LARGEST_FILE
from simlib.scenario.schema import Scenario
from simlib.views.svg import join, tag

LOG_ENDINGS = (".csv", ".tsv", ".jtl", ".log", ".json", ".jsonl", ".ndjson")


def check_size(name: str, size: int) -> None:
    limit, kind = (LARGEST_LOG, "a log") if _is_log(name) else (LARGEST_FILE, "a scenario")
    if size > limit:
        raise LabError(f"{name}: larger than {limit // 10**6} MB, the limit for {kind}")


def uploaded(content: bytes, name: str, choices: Mapping[str, str] | None = None) -> tuple[Scenario | None, str]:
    """Return the scenario, and the HTML of a log's fit. While a log leaves questions open, return only their form."""
    if not _is_log(name):
        return Scenario.from_toml(content, name), ""
    try:
        fitted = fitted_to(content, name, **choices or {})
    except AmbiguousLog as error:
        return None, _questions(name, error.questions)
    except LabError as error:
        raise LabError(f"{name}: {error}") from None
    fit = Markup(fitted._repr_html_())
    lead = _bar("The lab now runs this design. Download saves it, with the origin of each figure.", "Close")
    return fitted.scenario, join([lead, _filter() if fitted.has_several_kinds else None, fit])


def _is_log(name: str) -> bool:
    return name.lower().endswith(LOG_ENDINGS)


def _bar(words: str, closes: str) -> Markup:
    close = tag("button", closes, type="button", class_="a2a-button", autofocus="", data_closes="")
    return tag("div", words, close, class_="a2a-dialog-bar")


def _questions(name: str, questions: Sequence[LogQuestion]) -> Markup:
    def options(question: LogQuestion) -> Iterator[Markup]:
        kind = "checkbox" if question.keyword == "success" else "radio"
        for value, effect in question.options.items():
            choice = tag("input", type=kind, name=question.keyword, value=value)
            yield tag("label", choice, " ", tag("b", value), f": {effect}")

    fields = (tag("fieldset", tag("legend", question.text), options(question)) for question in questions)
    lead = _bar(f"{name} can be read in several ways. Answer each question that applies.", "Cancel")
    return lead + tag("form", fields, tag("button", "Read the log", class_="a2a-button a2a-primary"))


def _filter() -> Markup:
    box = tag("input", type="text", name="only", placeholder="NAME=VALUE", required="")
    label = tag("label", "This log has several kinds of call. Keep only those with ", box)
    return tag("form", label, tag("button", "Fit again", class_="a2a-button"))
