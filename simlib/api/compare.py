"""`compare` answers what-ifs, and sets designs side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from markupsafe import Markup

from simlib import outputs
from simlib.analysis.progress import finish
from simlib.analysis.review.deadlines import early_give_ups_of
from simlib.analysis.sampling.answer import Answer, Column, answer_job, explaining
from simlib.analysis.sampling.comparison import Measured
from simlib.analysis.sampling.intervals import Estimate
from simlib.analysis.sampling.sampler import parse_intents
from simlib.api.what_if import Changes, alternatives, answering, distinct
from simlib.errors import LabError
from simlib.outputs import PAGE_SUFFIXES
from simlib.scenario.measures import find_measure
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.settings import differences, find_setting
from simlib.scenario.strategies import MAIN_STRATEGIES, Strategy
from simlib.views.charts.answer_chart import answer_picture, answer_png
from simlib.views.documents import answer as words
from simlib.views.documents.amounts import amount_phrase, change_of, is_unseen
from simlib.views.documents.comparison import comparison_blocks, why_unknown
from simlib.views.documents.document import (
    Block,
    Heading,
    Paragraph,
    Picture,
    as_markdown,
    as_page,
    strong,
    warning_blocks,
)
from simlib.views.documents.requirements import guess_blocks
from simlib.views.documents.shown import Shown, by_design, result_of
from simlib.views.story.why.brief import brief_cause
from simlib.views.theme import standalone

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = Scenario | str | Path
Designs: TypeAlias = Source | Sequence[Source] | Mapping[str, Source]

MOST_DESIGNS = 20
SUFFIXES = (".md", ".markdown", *PAGE_SUFFIXES, ".svg", ".png")


def compare(
    *designs: Designs,
    what_if: Changes | Sequence[Changes] | None = None,
    strategies: str | Strategy | Iterable[str | Strategy] | None = None,
    intents: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Set designs side by side, with the same seed. Differences are from the first.

    A design is a scenario, a file or a preset; a dict of them gives their labels. Each is run under each of
    `strategies`, and a lone design under its own and the main ones. `what_if` instead lists alternatives to one design,
    each as a dict of changes, such as `{"client.timeout": "60s"}`. `intents` is the size of each design's sample; by
    default each is sampled until its figures are precise enough.
    """
    named = labelled(designs)
    if what_if is None:
        named = named if strategies is None and len(named) > 1 else _under_each(named, strategies)
        job = answer_job(list(named.values()), list(named), parse_intents(intents), None)
        return result_of(job, partial(Comparison, in_full=True), progress)
    baseline, *others = named.values()
    if others or strategies is not None:
        raise LabError("a what-if changes one design; leave out the other designs and the strategies")
    changes = what_if if isinstance(what_if, Sequence) and not isinstance(what_if, str) else [what_if]
    _check_count(len(changes) + 1)
    job = answering([baseline, *alternatives(baseline, changes)], parse_intents(intents), is_watched=False)
    return result_of(job, Comparison, progress)


class Comparison(Shown):
    """It holds the figures of each design. It shows itself as the answer to a what-if, or `in_full` as tables."""

    def __init__(self, answer: Answer, in_full: bool = False, *, retraces: bool = True) -> None:
        """Unless it `retraces`, its documents use the causes at hand, though these may be from a smaller sample."""
        self._retraces = retraces
        self._answer, self._compared, self._in_full = answer, answer.compared, in_full
        self.scenarios = {column.label: column.scenario for column in answer.columns}
        self.is_finished = answer.is_final

    @property
    def sentence(self) -> str:
        """Give the answer in one sentence."""
        return words.sentence(self._answer)

    def to_markdown(self) -> str:
        return as_markdown(self._document([Paragraph(strong(self.sentence))]))

    def to_html(self) -> str:
        """Write one page that loads nothing."""
        lead = Paragraph(self.sentence, "lead")
        return as_page(self._title, self._document([Picture(self._picture, [lead], has_narrow_form=True)]))

    def to_svg(self) -> str:
        """Draw one 16:9 picture for a slide."""
        return standalone(self._picture())

    def to_png(self) -> bytes:
        return answer_png(self._explained, self.sentence, " ".join(self.warnings))

    def save(self, path: str | Path) -> None:
        """Write Markdown, a page or a picture, as the name's suffix says."""
        suffix = outputs.writable(path, SUFFIXES).suffix.lower()
        writers: dict[str, Callable[[], str | bytes]] = {".svg": self.to_svg, ".png": self.to_png}
        outputs.write(path, writers.get(suffix, self.to_html if suffix in PAGE_SUFFIXES else self.to_markdown)())

    def to_dict(self) -> dict[str, Any]:
        """Return what `a2a-lab compare --json` prints."""
        first = self._compared.designs[0]
        return {
            "seed": first.scenario.seed,
            "sentence": self.sentence,
            "designs": [
                design_dict(column.measured, first) | ({"causes": _cause_dicts(column)} if column.split else {})
                for column in self._answer.columns
            ],
            "warnings": self.warnings,
        }

    def frame(self) -> pd.DataFrame:
        """Return a row for each design and measure. Unknown figures and unseen values are missing."""
        import pandas as pd

        rows = {
            (design["label"], name): {
                **{part: figure[part] for part in ("value", "low", "high", "seen")},
                **{
                    f"difference{suffix}": design["differences"].get(name, {}).get(part)
                    for part, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
                },
            }
            for design in self.to_dict()["designs"]
            for name, figure in design["figures"].items()
        }
        index = pd.MultiIndex.from_tuples(list(rows), names=["design", "figure"])
        return pd.DataFrame(list(rows.values()), index=index, dtype=float).astype({"seen": int})

    @cached_property
    def _explained(self) -> Answer:
        return finish(explaining(self._answer, brief_cause)) if self._retraces else self._answer

    @property
    def _title(self) -> str:
        name = self._answer.columns[0].scenario.name
        return f"What if: {name}" if name else "What if"

    def _picture(self) -> Markup:
        return answer_picture(self._explained, self.sentence, " ".join(self.warnings))

    def _document(self, lead: list[Block]) -> list[Block]:
        guesses = guess_blocks(self._answer.columns[0].scenario)
        details = words.detail_blocks(self._explained)
        return [Heading(self._title), *lead, *warning_blocks(self.warnings), *details, *guesses]

    def _blocks(self) -> list[Block]:
        if self._in_full:
            return [*comparison_blocks(self._compared), Paragraph(self.sentence, "lead")]
        return words.screen_blocks(self._answer)

    def _designs(self) -> dict[str, list[Scenario]]:
        return by_design(self.scenarios)

    def _caveats(self) -> list[str]:
        too_soon = early_give_ups_of({label: self.scenarios[label] for label in self._designs()})
        return [*too_soon, *why_unknown(self._compared.designs), *self._compared.warnings]


def design_dict(design: Measured, first: Measured) -> dict[str, Any]:
    figures = {}
    for name, figure in design.figures.items():
        figures[name] = {
            **figure_dict(None if design.unknown and not find_measure(name).is_cost else figure),
            **({"value": None} if is_unseen(figure) else {}),
            "seen": figure.seen,
            "estimated": name in design.estimated,
            "text": amount_phrase(design, name),
        }
    return {
        "label": design.label,
        "strategy": str(design.scenario.strategy),
        **{name: getattr(design, name) for name in ("unit", "per", "intents", "runs", "restarts", "unknown", "paired")},
        "figures": figures,
        "differences": {name: figure_dict(change_of(first, design, name)) for name in design.changes},
    }


def _cause_dicts(column: Column) -> list[dict[str, Any]]:
    counts = ((each, None if column.measured.unknown else each.count) for each in column.causes)
    return [{"measure": each.measure, "cause": each.words, **figure_dict(count)} for each, count in counts]


def figure_dict(figure: Estimate | None) -> dict[str, float | None]:
    return {part: getattr(figure, part) if figure else None for part in ("value", "low", "high")}


def labelled(designs: Sequence[Designs], files: Sequence[Source] = ()) -> dict[str, Scenario]:
    """Label each design as was asked, or else by its name, its file, or what sets it apart from the first.

    `files` says where designs that are already loaded came from.
    """
    given = [pair for entry in designs for pair in _with_labels(entry)]
    if not given:
        raise LabError("compare needs a design: a scenario, a file or a preset's name")
    _check_count(len(given))
    labels, sources = zip(*given, strict=True)
    scenarios = [as_scenario(source) for source in sources]
    names, chosen = [scenario.name for scenario in scenarios], []
    for index, (label, source, scenario) in enumerate(zip(labels, files or sources, scenarios, strict=True)):
        changed = {name: value for name, value in differences(scenarios[0], scenario).items() if name != "seed"}
        if not label and scenario.name and names.count(scenario.name) == 1:
            label = scenario.name
        elif not label and not isinstance(source, Scenario):
            label = Path(source).stem
        elif not label and 0 < len(changed) <= 2 and "faults" not in changed:
            label = " and ".join(f"{name} = {find_setting(name).text(value)}" for name, value in changed.items())
        chosen.append(label or scenario.name or f"design {index + 1}")
    return dict(zip(distinct(chosen), scenarios, strict=True))


def _with_labels(entry: Designs) -> list[tuple[str, Source]]:
    if isinstance(entry, Mapping):
        return [(str(label), source) for label, source in entry.items()]
    if isinstance(entry, Sequence) and not isinstance(entry, str):
        return [("", source) for source in entry]
    return [("", entry)]


def _under_each(
    named: dict[str, Scenario], strategies: str | Strategy | Iterable[str | Strategy] | None
) -> dict[str, Scenario]:
    """Vary each design by each strategy. With none given, those are its own and the main ones."""
    if strategies is None:
        own = next(iter(named.values())).strategy
        strategies = [own, *(name for name in MAIN_STRATEGIES if name != own)]
    elif isinstance(strategies, str):
        strategies = [name.strip() for name in strategies.split(",") if name.strip()]
    chosen = list(strategies) if isinstance(strategies, Iterable) else [strategies]
    if not chosen:
        raise LabError(f"strategies: name at least one, such as {', '.join(MAIN_STRATEGIES)}")
    _check_count(len(named) * len(chosen))
    varied = [(label, design.vary(strategy=strategy)) for label, design in named.items() for strategy in chosen]
    labels = [f"{label}, {each.strategy}" if len(named) > 1 else str(each.strategy) for label, each in varied]
    return dict(zip(distinct(labels), (each for _, each in varied), strict=True))


def _check_count(designs: int) -> None:
    if designs > MOST_DESIGNS:
        raise LabError(f"{designs} designs are past the limit of {MOST_DESIGNS} for one comparison; use sweep")
