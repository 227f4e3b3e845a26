"""Measure how much the bad outcomes move when an assumption is wrong."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from simlib.analysis.progress import Job, Progress, part
from simlib.analysis.sampling.caveats import why_unknown
from simlib.analysis.sampling.intervals import Estimate, difference
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.sampling.sampler import sampling, trial_of, trial_size
from simlib.errors import LabError
from simlib.scenario.measures import BAD_OUTCOMES
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import Setting, find_setting, settings_of, settings_set
from simlib.scenario.spread import Spread
from simlib.scenario.traits import Trait

# A rate that is too small to have been measured well may be wrong by more than anything else.
SMALL_RATE, SMALL_RATE_FACTOR, FACTOR = 0.01, 10, 2
_LEAST_SHARE = 0.02  # A change that is a smaller share of all bad outcomes does not matter.


@dataclass(frozen=True)
class Variation:
    value: Any
    change: Estimate | None  # in bad outcomes; it is None where it is unknown
    mostly: str | None  # the outcome that moved most, if the change is clear and matters


@dataclass(frozen=True)
class VariedInput:
    name: str
    value: Any
    variations: tuple[Variation, ...]  # lower, and then higher

    @property
    def largest_change(self) -> float:
        return max((abs(each.change.value) for each in self.variations if each.change and each.mostly), default=0)


@dataclass(frozen=True)
class Sensitivity:
    inputs: tuple[VariedInput, ...]  # The one that matters most comes first.
    unit: str
    intents: int
    has_random_routing: bool  # Unlike in the main sample, requests do not take exact turns at the replicas.


def varying(sample: Sample, intents: int | None) -> Job[Sensitivity]:
    """Vary one assumption at a time. The trials are small, so all of them use the sample's best tuned proposals."""
    scenario = sample.scenario
    start = trial_of(scenario)
    varied = dict(_varied(scenario, bool(start.plan.margin)))
    size = trial_size(sample, 2 * len(varied) + 1, intents)
    found, share = Sensitivity((), sample.unit[0], size, start.plan.scheme != sample.plan.scheme), 1 / (len(varied) + 1)
    [base] = yield from part(sampling([start], size, like=sample), 0, share)
    least = _LEAST_SHARE * sample.mean("bad") * sample.unit[1]
    for done, (name, designs) in enumerate(varied.items(), 1):
        yield Progress(done * share, "Varying the assumptions", partial(replace, found))
        job = sampling([*map(trial_of, designs)], size, like=sample)
        samples = yield from part(job, done * share, (done + 1) * share)
        variations = tuple(_variation(name, base, each, least) for each in samples)
        inputs = [*found.inputs, VariedInput(name, find_setting(name).get(scenario), variations)]
        found = replace(found, inputs=tuple(sorted(inputs, key=lambda each: -each.largest_change)))
    return found


def assumed_absent(scenario: Scenario) -> list[str]:
    """Name the settings of troubles that every real system has, and that this design has on no hop."""
    settings = settings_of(scenario, Trait.INEVITABLE).values()
    present = {each.local_name for each in settings_set(scenario, Trait.INEVITABLE)}
    return list(dict.fromkeys(each.local_name for each in settings if each.local_name not in present))


def _varied(scenario: Scenario, has_real_load: bool) -> Iterator[tuple[str, list[Scenario]]]:
    """Yield each assumption with a design in which it is lower, and one in which it is higher."""
    load = settings_of(scenario, Trait.TIMING) if has_real_load else {}
    for name, setting in (settings_of(scenario, Trait.UNCERTAIN) | load).items():
        if (value := setting.get(scenario)) and not setting.why_idle(scenario):
            factor = SMALL_RATE_FACTOR if setting.kind.name == "rate" and value <= SMALL_RATE else FACTOR
            with suppress(LabError):  # It is at the edge of its range already.
                yield name, [scenario.vary({name: _scaled(setting, value, by)}) for by in (1 / factor, factor)]


def _scaled(setting: Setting, value: Any, factor: float) -> Any:
    if isinstance(value, Spread):
        return value.mapped(lambda time: time * factor)
    return min(float(f"{value * factor:.6g}"), 1.0) if setting.kind.name == "rate" else value * factor


def _variation(name: str, base: Sample, sample: Sample, least: float) -> Variation:
    value = find_setting(name).get(sample.scenario)
    if why_unknown(base) or why_unknown(sample):
        return Variation(value, None, None)
    change = difference(base, sample, "bad").times(base.unit[1])
    mostly = max(BAD_OUTCOMES, key=lambda outcome: change.value * (sample.mean(outcome) - base.mean(outcome)))
    return Variation(value, change, mostly if change.excludes_zero and abs(change.value) >= least else None)
