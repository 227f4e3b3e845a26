"""Options say how to read a log, and an error asks for those that are missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from simlib.errors import LabError, option

LARGEST_LOG = 250_000_000
KEYWORDS = ("duration", "unit", "time", "status", "success", "only", "decimal", "dates")


@dataclass(frozen=True)
class LogQuestion:
    """`options` maps each value of the `keyword` to what it would make of the log."""

    keyword: str
    text: str
    options: dict[str, str]


class AmbiguousLog(LabError):
    """A log cannot be read until the user has answered the `questions`."""

    def __init__(self, message: str, questions: Sequence[LogQuestion] = ()) -> None:
        super().__init__(message)
        self.questions = list(questions)


@dataclass
class Choices:
    """This holds the user's answers by keyword. Readers add their questions here, so that one error asks them all."""

    given: dict[str, str]
    _questions: dict[str, LogQuestion] = field(default_factory=dict)

    def ask(self, keyword: str, text: str, options: dict[str, str]) -> None:
        """Note a question. If it comes up for several columns, each option tells its effect on them all."""
        known = self._questions.setdefault(keyword, LogQuestion(keyword, text, {})).options
        for value, effect in options.items():
            known[value] = f"{known[value]}; {effect}" if value in known else effect

    def require_answers(self) -> None:
        questions = [self._questions[keyword] for keyword in KEYWORDS if keyword in self._questions]
        lines = ["the log can be read in several ways. Choose one option for each question that applies."]
        for question in questions:
            typed = {option(question.keyword, value): effect for value, effect in question.options.items()}
            width = max(map(len, typed), default=0)
            lines += [question.text, *(f"  {answer:{width}}  {effect}" for answer, effect in typed.items())]
        if questions:
            raise AmbiguousLog("\n".join(lines), questions)

    def only(self) -> tuple[str, str] | None:
        if "only" not in self.given:
            return None
        name, equals, value = self.given["only"].partition("=")
        if not equals:
            raise LabError(f"{option('only')} takes a name and a value, in the form NAME=VALUE")
        return name.strip(), value.strip()
