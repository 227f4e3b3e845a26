"""How much the bad outcomes move when a guessed input is wrong."""

from dataclasses import dataclass
from typing import Any

from simlib.analysis.bounds import Figure, difference
from simlib.analysis.caveats import why_unknown
from simlib.analysis.comparison import draw, unit_of
from simlib.analysis.plan import FEWEST_INTENTS, Method, plan_for, usual_intents
from simlib.analysis.sampling import BAD_OUTCOMES, Sample
from simlib.errors import LabError
from simlib.scenario.fields import Spread
from simlib.scenario.keys import KEYS
from simlib.scenario.schema import Scenario

# A rate too small to have been measured well may be wrong by more than anything else.
SMALL_RATE, SMALL_RATE_FACTOR, FACTOR = 0.01, 10, 2
_RATES = (
    *("network.request_loss", "network.reply_loss", "network.duplication", "network.stream_cut"),
    *("server.failure_rate", "server.hang_rate", "server.reject_rate", "server.input_rate"),
    *("client.id_reuse_rate", "workload.repeat_rate"),
)
_TIMES = ("server.work", "network.latency", "server.read_lag", "proxy.idle_timeout")
# These move the moments at which things happen, so each value needs a plan of its own.
_TIMETABLE = ("server.deploy_every", "server.restart_every", "network.burst", "workload.interval")
_ASSUMED_ABSENT = (
    *("network.request_loss", "network.reply_loss", "network.duplication"),
    *("server.failure_rate", "server.hang_rate", "server.restart_every", "server.deploy_every"),
)


@dataclass(frozen=True)
class Trial:
    value: Any
    change: Figure | None  # in bad outcomes; None where it is unknown
    mostly: str | None  # the outcome that moved most


@dataclass(frozen=True)
class Guess:
    key: str
    value: Any
    lower: Trial
    higher: Trial


@dataclass(frozen=True)
class Sensitivity:
    guesses: tuple[Guess, ...]  # the one that matters most first
    absent: tuple[str, ...]  # troubles that the design assumes never happen
    unit: str
    intents: int


def sensitivity(scenario: Scenario, intents: int | None, progress: bool) -> Sensitivity:
    total = max((intents or usual_intents([scenario])) // 4, FEWEST_INTENTS)
    plan = plan_for(scenario, total)
    timetable = _TIMETABLE if plan.method is Method.CONTENDED else _TIMETABLE[:-1]
    planned = {}
    for name in (*_RATES, *_TIMES, *timetable):
        if value := KEYS[name].get(scenario):
            factor = SMALL_RATE_FACTOR if name in _RATES and value <= SMALL_RATE else FACTOR
            try:
                both = [scenario.vary({name: _scaled(name, value, by)}) for by in (1 / factor, factor)]
            except LabError:  # at the edge of its range already
                continue
            planned[name] = [(each, plan_for(each, total) if name in timetable else plan) for each in both]
    jobs = [(scenario, plan), *(job for both in planned.values() for job in both)]
    base, *samples = draw(jobs, "Varying the inputs", progress)
    guesses = [
        Guess(name, KEYS[name].get(scenario), _trial(name, base, lower), _trial(name, base, higher))
        for name, lower, higher in zip(planned, samples[::2], samples[1::2], strict=True)
    ]
    absent = tuple(name for name in _ASSUMED_ABSENT if not KEYS[name].get(scenario))
    return Sensitivity(tuple(sorted(guesses, key=_sway, reverse=True)), absent, unit_of(base)[0], base.weights.size)


def _scaled(name: str, value: Any, factor: float) -> Any:
    if isinstance(value, Spread):
        return {"p50": value.p50 * factor, "p99": value.p99 * factor}
    return min(float(f"{value * factor:.6g}"), 1.0) if name in _RATES else value * factor


def _trial(name: str, base: Sample, sample: Sample) -> Trial:
    value = KEYS[name].get(sample.scenario)
    if why_unknown(base) or why_unknown(sample):
        return Trial(value, None, None)
    change = difference(base, sample, "bad").times(unit_of(base)[1])
    mostly = max(BAD_OUTCOMES, key=lambda outcome: change.value * (sample.mean(outcome) - base.mean(outcome)))
    return Trial(value, change, mostly if change.excludes_zero else None)


def _sway(guess: Guess) -> float:
    changes = filter(None, (guess.lower.change, guess.higher.change))
    return max((abs(change.value) for change in changes if change.excludes_zero), default=0)
