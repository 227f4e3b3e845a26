"""Tabulate each design's figures, and how it differs from the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simlib.analysis.sampling import caveats
from simlib.analysis.sampling.intervals import Estimate, are_paired, difference, estimate_of, subtract
from simlib.analysis.sampling.sample import Sample
from simlib.scenario.measures import measures_of
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import differences, find_setting
from simlib.scenario.traits import Trait

_TOO_FEW_SEEN = 10


@dataclass(frozen=True)
class Measured:
    """These are one design's figures. Counts are for `per` intents, as `unit` says, and costs are for one intent."""

    label: str
    scenario: Scenario
    unit: str
    per: int
    figures: dict[str, Estimate]
    changes: dict[str, Estimate]  # From the first design, for which it is empty.
    paired: bool
    estimated: frozenset[str]  # These are too rare for a plain sample of this size to show.
    unknown: str | None  # Why the counts are not those of the long run.
    intents: int
    runs: int
    restarts: int | None  # It is None where nothing restarts.
    how_sampled: str


@dataclass(frozen=True)
class Compared:
    designs: tuple[Measured, ...]
    warnings: tuple[str, ...]


def with_common_seed(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Give all designs the first one's seed. Those that name no daily traffic get that of one that does."""
    per_day, seed = next(filter(None, (each.workload.per_day for each in scenarios)), None), scenarios[0].seed
    # To set a design's own traffic again would end its guess.
    return [each.vary({} if each.workload.per_day else {"workload.per_day": per_day}, seed=seed) for each in scenarios]


def tabulate(samples: Mapping[str, Sample]) -> Compared:
    first = next(iter(samples.values()))
    measured: list[Measured] = []
    warnings: list[str] = []
    for label, sample in samples.items():
        measured.append(_measure(label, sample, (first, measured[0]) if measured else None))
        warnings += caveats.warnings_for(sample)
        if names := _other_assumptions(first.scenario, sample.scenario):
            warnings.append(
                f'"{label}" makes other assumptions than "{measured[0].label}": it differs in {", ".join(names)}. '
                "So the differences do not come from design choices alone."
            )
    return Compared(tuple(measured), tuple(dict.fromkeys(warnings)))


def _measure(label: str, sample: Sample, base: tuple[Sample, Measured] | None) -> Measured:
    (unit, per), measures = sample.unit, measures_of(sample.scenario)
    scales = {name: 1 if measures[name].is_cost else per for name in ("bad", *measures)}
    figures = {name: estimate_of(sample, name).times(scale) for name, scale in scales.items()}
    expected = {name: each.value / per * sample.intents for name, each in figures.items() if not measures[name].is_cost}
    rare = frozenset(name for name, count in expected.items() if 0 < count < _TOO_FEW_SEEN <= figures[name].seen)

    changes, paired = {}, False
    if base:
        first, before = base
        paired = per == before.per and are_paired(first, sample)
        for name in (name for name in figures if name in before.figures):
            if paired:
                changes[name] = difference(first, sample, name).times(scales[name])
            else:
                changes[name] = subtract(figures[name], before.figures[name])
    restarts = sample.restarts.total() if sample.restarts else None
    simulated = sample.intents, sample.runs, restarts, caveats.how_sampled(sample)
    unknown = caveats.why_unknown(sample)
    return Measured(label, sample.scenario, unit, per, figures, changes, paired, rare, unknown, *simulated)


def _other_assumptions(first: Scenario, other: Scenario) -> list[str]:
    """Of the settings that the model never reads, only the daily traffic shows in a figure."""
    changed = (each for each in map(find_setting, differences(first, other)) if each.role == "assumption")
    return [each.name for each in changed if Trait.UNSIMULATED not in each.traits or each.name == "workload.per_day"]
