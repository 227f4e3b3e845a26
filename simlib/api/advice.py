"""`advice` chooses known fixes that meet a design's requirements."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from simlib.analysis.review.advice import MOST_ALTERNATIVES, advising
from simlib.analysis.review.advised import Advised, Alternative
from simlib.analysis.review.deadlines import early_give_ups
from simlib.analysis.sampling.comparison import Measured
from simlib.analysis.sampling.sampler import parse_intents
from simlib.api.compare import design_dict
from simlib.errors import LabError, ScenarioError, parsed
from simlib.scenario import units
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.settings import find_setting, settings_of
from simlib.scenario.strategies import Strategy
from simlib.views.documents.advice import advice_blocks, how_to_confirm, tradeoff_phrases
from simlib.views.documents.comparison import why_unknown
from simlib.views.documents.document import Block
from simlib.views.documents.requirements import regression_dict, result_dict
from simlib.views.documents.shown import Shown, result_of
from simlib.words import plural


def advice(
    scenario: Scenario | str | Path,
    *,
    keep: str | Iterable[str] | None = None,
    intents: int | None = None,
    progress: bool = True,
) -> Advice:
    """Choose known fixes that meet the scenario's `[require]`, and change none of the settings in `keep`."""
    scenario = as_scenario(scenario)
    return result_of(advising(scenario, parse_intents(intents), keep=_kept(keep, scenario)), Advice, progress)


def parse_alternative(number: object) -> int:
    return parsed("alternative", units.parse_count, number, 1, MOST_ALTERNATIVES)


class Advice(Shown):
    """`changes` holds a dict for `Scenario.vary` for each alternative, with the best first, and `designs` its scenario.

    `design` is the best one, or the scenario itself if there is none. `unmet` names the requirements that it is not
    shown to meet, and `window` is its smallest safe idempotency window, in seconds.
    """

    def __init__(self, advised: Advised) -> None:
        self._advised = advised
        self.changes = [each.settings for each in advised.alternatives]
        self.designs = [advised.scenario.vary(changes) for changes in self.changes]
        self.design = self.designs[0] if self.designs else advised.scenario
        self.unmet = [result.name for result in advised.after.results if not result.met]
        self.window = advised.windows[FIRST_HOP].seconds

    def save(self, path: str | Path, alternative: int = 1) -> None:
        """Write the scenario's own text with one alternative's settings changed. They are numbered from 1."""
        designs, number = self.designs or [self.design], parse_alternative(alternative)
        if number > len(designs):
            raise LabError(
                f"alternative: the advice has {plural(len(self.designs), 'alternative', 'no')}, not {number}"
            )
        designs[number - 1].save(path)

    def to_dict(self) -> dict[str, Any]:
        """Return what `a2a-lab advice --json` prints."""
        advised = self._advised
        before, *others = advised.compared.designs
        return {
            "window": asdict(advised.windows[FIRST_HOP]),
            "agents": {hop: {"window": asdict(window)} for hop, window in advised.windows.items() if hop},
            "defaults": advised.requirements.are_defaults,
            "kept": list(advised.kept),
            "needs": [result_dict(result) for result in advised.after.results],
            "needs_before": [result_dict(result) for result in advised.before.results],
            "unmet": self.unmet,
            "before": design_dict(before, before),
            "changes": [self._change_dict(*each) for each in zip(advised.alternatives, others, strict=True)],
            "warnings": self.warnings,
        }

    def _change_dict(self, alternative: Alternative, measured: Measured) -> dict[str, Any]:
        advised, steps = self._advised, []
        for number, step in enumerate(alternative.steps, 1):
            for name, value in step.settings.items():
                setting, fix = find_setting(name), step.fix
                old, write = setting.get(advised.scenario), setting.kind.write
                steps.append(
                    {"step": number, "fix": fix.name, "builder": fix.builder, "key": name, "hop": step.hop}
                    | {"from": str(old) if isinstance(old, Strategy) else write(old), "to": write(value)}
                    | {"build": fix.build, "probes": list(fix.probes), "confirm": how_to_confirm(fix)}
                    | {"after": alternative.prerequisites(step)}
                )
        return {
            "set": alternative.settings,
            "builders": alternative.builders,
            "hops": list(dict.fromkeys(step.hop for step in alternative.steps)),
            "steps": steps,
            "price": tradeoff_phrases(advised, alternative),
            "worse": [regression_dict(each) for each in alternative.regressions],
            "needs": [result_dict(result) for result in alternative.evaluation.results],
            "unmet": [result.name for result in alternative.unmet],
            **design_dict(measured, advised.compared.designs[0]),
        }

    def _blocks(self) -> list[Block]:
        return advice_blocks(self._advised)

    def _designs(self) -> dict[str, list[Scenario]]:
        return {"": [self._advised.scenario]}

    def _caveats(self) -> list[str]:
        compared = self._advised.compared
        return [*early_give_ups(self._advised.scenario), *why_unknown(compared.designs[:1]), *compared.warnings]


def _kept(keep: str | Iterable[str] | None, scenario: Scenario) -> list[str]:
    """List the design choices that these names of settings, sections or agents stand for."""
    parts = keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [] if keep is None else [keep]
    kept: list[str] = []
    for name in filter(None, (name.strip() for part in parts for name in str(part).split(","))):
        path = _path(name)
        within = [each for each in settings_of(scenario) if _path(each)[: len(path)] == path]
        try:
            kept += within or [find_setting(name, scenario).name]
        except ScenarioError as error:
            raise LabError(f"keep: {error}") from None
    return [name for name in dict.fromkeys(kept) if find_setting(name).role == "design"]


def _path(name: str) -> list[str]:
    return [units.bare(part) for part in name.split(".")]
