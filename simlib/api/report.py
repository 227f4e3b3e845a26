"""`report`, and the review that it writes."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simlib import __version__
from simlib.analysis.plan import parse_intents
from simlib.analysis.review import Reviewed, review
from simlib.analysis.search.moves import KINDS, Rules
from simlib.api.advice import Advice
from simlib.api.arguments import read
from simlib.api.check import MOST_FAULTS, Check
from simlib.api.compare import Comparison, Source, contenders, figure_dict
from simlib.errors import LabError
from simlib.scenario import files, units
from simlib.scenario.keys import KEYS
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views import document
from simlib.views.report import SHEETS, report_blocks, title_of
from simlib.views.report_verdict import verdict_blocks

FAULTS, _MAX_DELAY = 2, 120.0
_MARKDOWN, _HTML = (".md", ".markdown"), (".html", ".htm")


def report(
    scenario: Source,
    against: Source | None = None,
    *,
    faults: int = FAULTS,
    intents: int | None = None,
    progress: bool = True,
) -> Report:
    """Review a design: compare it with `against` or with other strategies, search it for faults, and advise."""
    sources = [scenario] if against is None else [scenario, against]
    return reviewing(sources, list(map(as_scenario, sources)), (), faults, intents, progress)


def reviewing(
    sources: Sequence[Source],
    designs: Sequence[Scenario],
    settings: Sequence[str],
    faults: Any,
    intents: Any,
    progress: bool,
) -> Report:
    """`designs` are what `sources` and the --set `settings` came to."""
    rules = Rules(read("faults", units.parse_count, faults, 0, MOST_FAULTS), KINDS, _MAX_DELAY)
    intents = parse_intents(intents)
    names = ["design.toml", "against.toml"]
    for place, source in enumerate(sources):
        names[place] = names[place] if isinstance(source, Scenario) else str(source)
    options = {
        "--against": names[1] if len(designs) > 1 else None,
        "--faults": rules.faults if rules.faults != FAULTS else None,
        "--intents": intents,
        "--seed": designs[0].seed,
    }
    words = ["a2a-lab", "report", names[0], *(word for setting in settings for word in ("--set", setting))]
    words += [word for flag, value in options.items() if value is not None for word in (flag, str(value))]
    against = designs[1] if len(designs) > 1 else None
    reviewed = review(contenders(designs, files=sources), against, rules, intents, progress)
    return Report(reviewed, shlex.join(words), (names[0], names[1]))


def check_path(path: str | Path) -> None:
    """So that a bad name is refused before the work, and not after it."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in (*_MARKDOWN, *_HTML):
        raise LabError(f"{path}: a report is Markdown or HTML, so its name must end in .md or .html")
    if not target.parent.is_dir():
        raise LabError(f"{path}: cannot be written: there is no folder {target.parent}")


class Report:
    """A design review. It shows itself whole in a notebook, and prints as its verdict."""

    def __init__(self, reviewed: Reviewed, command: str, file_names: tuple[str, str]) -> None:
        self._reviewed, self._command, self._file_names = reviewed, command, file_names
        self.comparison = Comparison(reviewed.compared)
        self.check = Check(reviewed.search)
        self.advice = Advice(reviewed.advised)

    def to_markdown(self) -> str:
        return document.as_markdown(self._blocks(".md"))

    def to_html(self) -> str:
        """One page that loads nothing."""
        return document.as_page(title_of(self._reviewed), self._blocks(".html"), *SHEETS)

    def save(self, path: str | Path) -> None:
        """Markdown or HTML, by the end of the name."""
        check_path(path)
        files.write(path, self.to_html() if Path(path).suffix.lower() in _HTML else self.to_markdown())

    def to_dict(self) -> dict[str, Any]:
        """What `a2a-lab report --json` prints."""
        reviewed = self._reviewed
        return {
            "version": __version__,
            "seed": reviewed.scenario.seed,
            "command": self._command,
            "compare": self.comparison.to_dict(),
            "check": self.check.to_dict(),
            "check_against": reviewed.search_against and Check(reviewed.search_against).to_dict(),
            "mends": {
                name: {"set": {key: KEYS[key].kind.write(value) for key, value in mend.edit}, "faults": mend.faults}
                for name, mend in reviewed.mends.items()
            },
            "sensitivity": {
                guess.key: [
                    {"value": KEYS[guess.key].kind.write(trial.value), "difference": figure_dict(trial.change)}
                    for trial in (guess.lower, guess.higher)
                ]
                for guess in reviewed.sensitivity.guesses
            },
            "advice": self.advice.to_dict(),
        }

    def _blocks(self, suffix: str) -> list[document.Block]:
        return report_blocks(self._reviewed, f"{self._command} -o review{suffix}", self._file_names)

    def __repr__(self) -> str:
        return document.as_text(
            [document.Heading(title_of(self._reviewed)), *verdict_blocks(self._reviewed, brief=True)]
        )

    def _repr_html_(self) -> str:
        return document.as_html(self._blocks(".html"), *SHEETS)
