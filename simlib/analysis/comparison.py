"""Designs side by side: each one's figures, and how it differs from the first on the same luck."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from simlib.analysis import caveats
from simlib.analysis.bounds import COSTS, Figure, are_paired, difference, figure, subtract
from simlib.analysis.counts import OUTCOMES, outcomes_of
from simlib.analysis.parallel import map_all
from simlib.analysis.plan import Method, Plan, plan_for
from simlib.analysis.rare import Estimate, estimate_rate
from simlib.analysis.sampling import BAD_OUTCOMES, COUNTS, Sample, sample_all
from simlib.analysis.tilt import Mixture, TiltedChance
from simlib.model.run import run
from simlib.scenario.keys import KEYS, differences
from simlib.scenario.schema import Scenario, is_random

NAMES = ("bad", *COUNTS, *COSTS)
_MILLION = 1_000_000
_TOO_FEW_SEEN = 10
_RARE_RUNS, _SCOUTS = 16_000, 1_500
_NO_PART_OF_THE_WORLD = ("format", "name", "seed", "monitor.stall_after")


@dataclass(frozen=True)
class Measured:
    """One design's figures. Counts are for `per` intents, which is what `unit` says; costs are for one intent."""

    label: str
    scenario: Scenario
    unit: str
    per: int
    figures: dict[str, Figure]
    changes: dict[str, Figure]  # from the first design; empty for that one
    paired: bool
    estimated: frozenset[str]  # too rare to see, so weighed by importance sampling
    unknown: str | None  # why the counts are not those of the long run
    intents: int
    runs: int
    restarts: int | None  # None where nothing restarts
    method: str


@dataclass(frozen=True)
class Compared:
    designs: tuple[Measured, ...]
    warnings: tuple[str, ...]
    first: Sample


def compare_designs(designs: Mapping[str, Scenario], intents: int | None, progress: bool) -> Compared:
    scenarios = on_same_luck(list(designs.values()))
    planned = [(scenario, plan_for(scenario, intents, beside=scenarios)) for scenario in scenarios]
    samples = draw(planned, "Comparing", progress)
    estimates = _estimates(samples, progress)
    return tabulate(dict(zip(designs, samples, strict=True)), estimates)


def on_same_luck(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """All get the first one's seed, and those that name no daily traffic get that of one that does."""
    per_day = next(filter(None, (scenario.workload.per_day for scenario in scenarios)), None)
    seed = scenarios[0].seed
    return [each.vary({"seed": seed, "workload.per_day": each.workload.per_day or per_day}) for each in scenarios]


def draw(planned: Sequence[tuple[Scenario, Plan]], label: str, progress: bool) -> list[Sample]:
    return sample_all(planned, partial(map_all, label=label, progress=progress))


def tabulate(samples: Mapping[str, Sample], estimates: Sequence[Mapping[str, Estimate]] = ()) -> Compared:
    first = next(iter(samples.values()))
    measured: list[Measured] = []
    warnings: list[str] = []
    for place, (label, sample) in enumerate(samples.items()):
        rare = estimates[place] if estimates else {}
        measured.append(_measure(label, sample, rare, (first, measured[0]) if place else None))
        warnings += caveats.warnings_for(sample)
        if keys := _world_differences(first.scenario, sample.scenario):
            warnings.append(
                f'"{label}" lives in another world than "{measured[0].label}": it differs in {", ".join(keys)}. '
                "So the differences are not those of the designs alone."
            )
    return Compared(tuple(measured), tuple(dict.fromkeys(warnings)), first)


def unit_of(sample: Sample) -> tuple[str, int]:
    if sample.plan.method is Method.EPISODE:
        return "a run", sample.plan.intents
    per_day = sample.scenario.workload.per_day
    return ("a day", per_day) if per_day else ("per million", _MILLION)


def _measure(
    label: str, sample: Sample, estimates: Mapping[str, Estimate], base: tuple[Sample, Measured] | None
) -> Measured:
    unit, per = unit_of(sample)
    figures = {name: figure(sample, name) for name in NAMES}
    rare = {name: Figure(each.rate, each.low, each.high, figures[name].seen) for name, each in estimates.items()}
    if rare and figures["bad"].seen < _TOO_FEW_SEEN:
        parts, bad = [(figures | rare)[name] for name in BAD_OUTCOMES], figures["bad"]
        value, low = sum(part.value for part in parts), sum(part.low for part in parts)
        # Outcomes that were never seen at all keep the plain bound up.
        high = max(bad.high, sum(each.high for each in rare.values()), value)
        rare |= {"bad": Figure(value, low, high, bad.seen)}
        figures["exactly_once"] = Figure(1 - value, 1 - high, 1 - low, figures["exactly_once"].seen)
    figures = {name: each.times(1 if name in COSTS else per) for name, each in (figures | rare).items()}

    changes, paired = {}, False
    if base:
        first, before = base
        paired = per == before.per and are_paired(first, sample)
        for name in NAMES:
            if paired and name not in rare and name not in before.estimated:
                changes[name] = difference(first, sample, name).times(1 if name in COSTS else per)
            else:
                changes[name] = subtract(figures[name], before.figures[name])
    return Measured(
        label,
        sample.scenario,
        unit,
        per,
        figures,
        changes,
        paired,
        frozenset(rare),
        caveats.why_unknown(sample),
        sample.weights.size,
        sample.plan.runs,
        sum(sample.restarts.values()) if sample.restarts else None,
        caveats.how_sampled(sample),
    )


def _estimates(samples: Sequence[Sample], progress: bool) -> list[dict[str, Estimate]]:
    """Outcomes too rare to be seen, for each design whose intents are independent."""
    jobs = []
    for sample in samples:
        scenario = sample.scenario.vary({"workload.intents": 2}) if not sample.scenario.faults else None
        if scenario and sample.plan.method is not Method.EPISODE and is_random(scenario) and not scenario.shares_fate:
            jobs.append((scenario, [name for name in BAD_OUTCOMES if sample.column(name).sum() < _TOO_FEW_SEEN]))
        else:
            jobs.append((sample.scenario, []))
    return map_all(_estimate, jobs, "Weighing rare outcomes", progress=progress)


def _estimate(job: tuple[Scenario, list[str]]) -> dict[str, Estimate]:
    scenario, rare = job
    if not rare:
        return {}
    # Most of these cannot happen at all, which one run with faults made likely shows far sooner than the estimator.
    scouting = scenario.vary(workload={"intents": _SCOUTS, "interval": 1})
    reached = {
        OUTCOMES[place] for place in np.unique(outcomes_of(run(scouting, chance=TiltedChance(scouting, Mixture()))))
    }
    estimates = {name: estimate_rate(scenario, name, _RARE_RUNS) for name in rare if name in reached}
    return {name: estimate for name, estimate in estimates.items() if estimate.low > 0}


def _world_differences(first: Scenario, other: Scenario) -> list[str]:
    changed = differences(first, other)
    return [name for name in changed if KEYS[name].role == "world" and name not in _NO_PART_OF_THE_WORLD]
