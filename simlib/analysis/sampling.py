"""Independent runs of a design, kept as a few weighted columns from which any rate or cost follows."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from simlib.analysis import counts, metrics
from simlib.analysis.plan import Method, Plan, plan_for, restart_periods
from simlib.analysis.traffic import Floats, Timetable, Traffic, patience, traffic_of
from simlib.model.clock import SECOND
from simlib.model.ledger import Ledger
from simlib.model.run import run
from simlib.model.trace import Trace
from simlib.scenario.schema import Scenario

BAD_OUTCOMES = tuple(outcome for outcome in counts.OUTCOMES if outcome != "exactly_once")
COUNTS = (*counts.OUTCOMES, "stuck_tasks", "corrupt_artifacts")

Job: TypeAlias = tuple[Scenario, Plan, int]
Mapper: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Run:
    columns: dict[str, NDArray[Any]]
    weights: Floats
    restarts: dict[str, int]


@dataclass(frozen=True)
class Sample:
    """Arrays have a row for each run and a column for each counted intent. A row of `weights` adds up to 1."""

    scenario: Scenario
    plan: Plan
    columns: dict[str, NDArray[Any]]
    weights: Floats
    restarts: dict[str, int]  # by cause

    def column(self, name: str) -> Floats:
        """An outcome, "bad" (any but exactly once), "trouble" (that, a stuck task or a corrupt artifact), or a cost."""
        if name == "trouble":
            return np.minimum(self.column("bad") + self.column("stuck_tasks") + self.column("corrupt_artifacts"), 1)
        if name == "bad":
            return 1 - self.column("exactly_once")
        values = (
            self.columns["outcome"] == counts.OUTCOMES.index(name) if name in counts.OUTCOMES else self.columns[name]
        )
        return np.asarray(values, dtype=np.float64)

    def mean(self, name: str) -> float:
        return float((self.column(name) * self.weights).sum(axis=1).mean())


def sample(scenario: Scenario, intents: int | None = None) -> Sample:
    """About `intents` in all, over independent runs, in this process."""
    return sample_all([(scenario, plan_for(scenario, intents))])[0]


def sample_all(planned: Sequence[tuple[Scenario, Plan]], mapper: Mapper = map) -> list[Sample]:
    """`mapper` is `map`, or something like it that spreads the runs over cores."""
    done = iter(list(mapper(run_job, [(*pair, number) for pair in planned for number in range(pair[1].runs)])))
    return [_gather(scenario, plan, [next(done) for _ in range(plan.runs)]) for scenario, plan in planned]


def run_job(job: Job) -> Run:
    design, plan, _ = job
    ledger, traffic = _simulate(job)
    if traffic is None:
        restarts = {"any": ledger.restarts} if ledger.restarts or restart_periods(design) else {}
        return Run(_columns(ledger, counts.stuck_tasks_of(ledger)), np.full(plan.intents, 1 / plan.intents), restarts)
    stuck = _long_active_tasks(ledger) if restart_periods(design) else counts.stuck_tasks_of(ledger)
    columns = {name: values[traffic.counted] for name, values in _columns(ledger, stuck).items()}
    return Run(columns, traffic.weights, traffic.restarts)


def typical_traces(sample: Sample, most: int = 9) -> tuple[Trace, ...]:
    """Some intents of one run that end in the commonest bad outcome, those that stand for the most traffic first."""
    shares = sample.column(max(BAD_OUTCOMES, key=sample.mean)) * sample.weights
    number = int(shares.sum(axis=1).argmax())
    places = [int(place) for place in np.argsort(-shares[number], kind="stable")[:most] if shares[number, place]]
    if not places:
        return ()
    return tuple(_simulate((sample.scenario, sample.plan, number), places)[0].traces.values())


def _simulate(job: Job, record: Sequence[int] = ()) -> tuple[Ledger, Traffic | None]:
    """`record` are places among the counted intents."""
    design, plan, number = job
    # Run 0 has the file's own seed. The others are far from it, so that seeds 1 and 2 share no runs.
    seed = (design.seed + number * 0x9E3779B97F4A7C15) % 2**63
    if plan.method in (Method.INDEPENDENT, Method.EPISODE):
        spacing = {"workload.interval": 1} if plan.method is Method.INDEPENDENT else {}
        scenario = design.vary({"seed": seed, "workload.intents": plan.intents, **spacing})
        return run(scenario, {place + 1 for place in record}), None
    traffic = traffic_of(design.vary(seed=seed), plan)
    scenario = design.vary(seed=seed, workload={"intents": len(traffic.starts), "arrivals": "poisson", "interval": 0})
    numbers = {traffic.counted.start + place + 1 for place in record}
    return run(scenario, numbers, Timetable(scenario, traffic.starts)), traffic


def _columns(ledger: Ledger, stuck: counts.Ints) -> dict[str, NDArray[Any]]:
    return {
        "outcome": counts.outcomes_of(ledger).astype(np.int8),
        "stuck_tasks": stuck.astype(np.int16),
        "corrupt_artifacts": counts.column(ledger, "corrupt_artifacts").astype(np.int8),
        "calls": counts.column(ledger, "calls").astype(np.int32),
        "work_wasted": metrics.seconds_wasted(ledger).astype(np.float32),
        "time_to_belief": metrics.seconds_to_belief(ledger).astype(np.float32),
    }


def _long_active_tasks(ledger: Ledger) -> counts.Ints:
    """Each intent's stuck tasks, counted so that it does not matter whether the run goes on to another restart."""
    log, tasks = counts.task_log(ledger), counts.tasks_of(ledger)
    made, ended = np.full(len(tasks.owner), np.inf), np.zeros(len(tasks.owner))
    np.minimum.at(made, log["task"], log["time"])
    np.maximum.at(ended, log["task"], log["time"])
    ended[list(ledger.lost_tasks)] = list(ledger.lost_tasks.values())
    is_stuck = tasks.is_stuck | (ended - made > patience(ledger.scenario) * SECOND)
    return np.bincount(tasks.owner[is_stuck], minlength=len(ledger.tasks))[1:]


def _gather(scenario: Scenario, plan: Plan, runs: list[Run]) -> Sample:
    restarts: Counter[str] = Counter()
    for each in runs:
        restarts.update(each.restarts)
    columns = {name: np.stack([each.columns[name] for each in runs]) for name in runs[0].columns}
    return Sample(scenario, plan, columns, np.stack([each.weights for each in runs]), dict(restarts))
