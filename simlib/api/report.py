"""`report` writes a whole design review."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from simlib import __version__, outputs
from simlib.analysis.review import reviewed as review
from simlib.analysis.review.deadlines import early_give_ups_of
from simlib.analysis.review.reviewed import AS_IT_IS, Reviewed
from simlib.analysis.sampling.sampler import parse_intents
from simlib.api.advice import Advice
from simlib.api.check import Check
from simlib.api.compare import Comparison, Source, figure_dict, labelled
from simlib.errors import parsed
from simlib.outputs import PAGE_SUFFIXES
from simlib.scenario import units
from simlib.scenario.requirements import MOST_FAULTS
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.settings import find_setting
from simlib.views.documents import document
from simlib.views.documents.comparison import why_unknown
from simlib.views.documents.report import SHEETS, Commands, folds, opening_blocks, title_of
from simlib.views.documents.shown import Shown, result_of
from simlib.views.story.why.brief import brief_cause

SUFFIXES = (".md", ".markdown", *PAGE_SUFFIXES)
_FILES = ("design.toml", "against.toml")  # In the report's commands, these stand for designs that have no file.


def report(
    scenario: Source,
    against: Source | None = None,
    *,
    faults: int | None = None,
    intents: int | None = None,
    progress: bool = True,
) -> Report:
    """Review a design: compare it with `against` or with other strategies, search it for faults, and advise.

    `faults` is the most to search: by default 2, or 1 for a chain that requires no property. It is never fewer than
    `[require]` names.
    """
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
    """Review `designs`, which were loaded from `sources` and changed by the --set `settings`."""
    faults = None if faults is None else parsed("faults", units.parse_count, faults, 0, MOST_FAULTS)
    intents = parse_intents(intents)
    given = labelled(designs, sources) if designs[1:] else {"": designs[0]}
    names = [name if isinstance(each, Scenario) else str(each) for each, name in zip(sources, _FILES, strict=False)]

    def command(name: str, **options: object) -> str:
        flags = [*(("set", setting) for setting in settings), *options.items(), ("seed", designs[0].seed)]
        words = (word for flag, value in flags if value is not None for word in (f"--{flag}", str(value)))
        return shlex.join(["a2a-lab", name, names[0], *words])

    def present(reviewed: Reviewed) -> Report:
        # `check` takes its bounds from the file, as the report does, but a report also judges the usual properties.
        design, verdict = reviewed.scenario, reviewed.own.verdict if reviewed.own else None
        properties = ",".join(verdict.findings) if verdict and design.require.holds else None
        saving = command("check", faults=verdict and verdict.bounds.faults, require=properties, save="counterexamples")
        redo = command("report", against=names[1] if designs[1:] else None, faults=faults, intents=intents)
        advising = command("advice", intents=intents, save="recommended.toml") if faults is None else None
        return Report(reviewed, Commands(redo, saving, advising, names))

    return result_of(review.reviewing(given, faults, intents, brief_cause), present, progress)


class Report(Shown):
    """This is a design review. It shows itself whole in a notebook, and prints as its answer, without the details.

    `comparison`, `check` and `advice` are the results of those functions. Each is None if Ctrl+C came before it.
    """

    _sheets = SHEETS

    def __init__(self, reviewed: Reviewed, commands: Commands) -> None:
        self._reviewed, self._commands = reviewed, commands
        self.comparison = Comparison(reviewed.comparison, in_full=True) if reviewed.comparison else None
        self.check = self._check(AS_IT_IS)
        self.advice = Advice(reviewed.advised) if reviewed.advised else None

    def to_markdown(self) -> str:
        return document.as_markdown(self._blocks(".md"))

    def to_html(self) -> str:
        """Write one page that loads nothing."""
        return document.as_page(title_of(self._reviewed), self._blocks(), *SHEETS)

    def save(self, path: str | Path) -> None:
        """Write Markdown or HTML, as the name's suffix says."""
        is_html = outputs.writable(path, SUFFIXES).suffix.lower() in PAGE_SUFFIXES
        outputs.write(path, self.to_html() if is_html else self.to_markdown())

    def to_dict(self) -> dict[str, Any]:
        """Return what `a2a-lab report --json` prints."""
        reviewed = self._reviewed
        parts: dict[str, Comparison | Check | Advice | None] = {
            "answer": Comparison(reviewed.answer),
            "compare": self.comparison,
            "check": self.check,
            "check_against": self._check(reviewed.against),
            "advice": self.advice,
        }
        return {
            "version": __version__,
            "seed": reviewed.scenario.seed,
            "command": self._commands.redo,
            **{name: None if result is None else result.to_dict() for name, result in parts.items()},
            "compare_hop": None if reviewed.against else reviewed.hop,
            "sensitivity": {
                each.name: [
                    {"value": find_setting(each.name).kind.write(trial.value), "difference": figure_dict(trial.change)}
                    for trial in each.variations
                ]
                for each in (reviewed.sensitivity.inputs if reviewed.sensitivity else ())
            },
            "warnings": self.warnings,
        }

    def _check(self, label: str | None) -> Check | None:
        evaluations = self._reviewed.evaluations
        return Check(evaluations[label]) if label and label in evaluations else None

    def _opening(self) -> list[document.Block]:
        return opening_blocks(self._reviewed, self.warnings, self._commands.file_names[0])

    def _blocks(self, suffix: str = ".html") -> list[document.Block]:
        commands = replace(self._commands, redo=f"{self._commands.redo} -o review{suffix}")
        return [*self._opening(), *folds(self._reviewed, commands)]

    def _warned(self, blocks: list[document.Block]) -> list[document.Block]:
        """The first screen places its own warnings."""
        return blocks

    def _designs(self) -> dict[str, list[Scenario]]:
        return {label: [design] for label, design in self._reviewed.given.items()}

    def _caveats(self) -> list[str]:
        reviewed = self._reviewed
        compared = reviewed.answer.compared
        other = reviewed.comparison.compared.warnings if reviewed.against and reviewed.comparison else compared.warnings
        return [*why_unknown(compared.designs), *early_give_ups_of(reviewed.given), *other]

    def __repr__(self) -> str:
        return document.as_text(self._opening())
