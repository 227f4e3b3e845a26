"""Find counterexamples in plain runs of the file as written, with its load, its jitter and its slow messages.

Several versions of the file are run. With its faults off, any violation takes no fault. As it is, an intent's
violation takes the faults that this intent met. With its faults made common, rare faults meet the load too; a violation
there counts only if it recurs when this intent's faults are scripted and no others occur.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from simlib.analysis.interaction import contested_resource
from simlib.analysis.records import RunRecords, task_lifetimes
from simlib.analysis.search.bounds import Bounds
from simlib.analysis.search.counterexample import PropertyFinding
from simlib.analysis.search.situations import fault_settings, without_faults
from simlib.model import SECOND, Decisions, Intent, Ledger, TooManySteps, deploy_length, run, running
from simlib.scenario.hops import prefix_of
from simlib.scenario.measures import PROPERTIES
from simlib.scenario.schema import Scenario, is_random, settings_with
from simlib.scenario.script import Fault
from simlib.scenario.spread import Spread
from simlib.scenario.traits import Trait
from simlib.scenario.units import DAY

_SIZES = (200, 1000, 5000)  # intents; a run goes on to the next size while the budget lasts
_SIZES_IF_WORSENING = (25_000, 125_000)
_STEPS_IF_WORSENING, _MOST_STEPS = 20, 30_000_000  # the first is a multiple of the budget
_WORSENING = 1.1  # the rise in the median latency from the second quarter of a run to the last
_COMMON_RATE, _COMMON_RESTARTS = 0.03, 12  # the second is for one run
_RESTARTS = ("server.restart_every", "server.deploy_every")
_MOST_REPEATS, _CALM_BETWEEN = 300, 60.0  # of timed events in one run; the second is in seconds
_REPLAYED = 10  # violators of one property in one run
_LONGEST_RUN = 100 * 365 * DAY
_LATER_INTENTS = 100  # those after a violator, which can still compete with its retries


class _FaultMet(NamedTuple):
    """An intent met this fault. It is given as a row of the setting that would script it."""

    kind: str
    setting: str
    row: Any
    words: str = ""  # for one that belongs to no step


class _FaultLog(Decisions):
    """It samples plainly, and notes every fault, scripted or random, at the step where it occurs."""

    watches_every_intent = True

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self.met: defaultdict[int, list[Fault]] = defaultdict(list)
        self._last_pass = "", 0

    def faults(self, intent: Intent, step: str, nth: int) -> Sequence[Fault]:
        self._last_pass = step, nth
        if scripted := super().faults(intent, step, nth):
            self.met[intent.number] += scripted
        return scripted

    def note_random_fault(self, intent: Intent, kind: str, by: float = 0.0) -> None:
        (step, nth), number = self._last_pass, intent.number
        fault = Fault.model_construct(do=kind, at=step, agent=intent.hop, intent=number, nth=nth, by=by / SECOND)
        self.met[number].append(fault)


class WrittenSample:
    """This holds what plain runs have shown. It can be read between any two steps of `steps`."""

    def __init__(self, scenario: Scenario, bounds: Bounds, properties: Collection[str], budget: int) -> None:
        self._scenario, self._bounds, self._properties, self._budget = scenario, bounds, properties, budget
        self._calm = without_faults(scenario)
        self._interacts = scenario.vary({"workload.intents": _enough_for(scenario, 2)}).shares_fate
        self._to_beat: Mapping[str, int] = {}
        self.findings: dict[str, PropertyFinding] = {}
        self.seen: set[str] = set()  # the properties that were violated, with any number of faults
        self.intents, self.done = 0, 0.0  # the second is a share of the work
        self.why_unknown = ""

    def steps(self, to_beat: Mapping[str, int]) -> Iterator[None]:
        """Do the runs in short steps. `to_beat` has the faults of the counterexamples so far."""
        self._to_beat, has_faults = to_beat, self._calm != self._scenario
        is_loaded = contested_resource(self._calm) or _is_beyond_the_search(self._calm)
        try:
            if has_faults and is_loaded and self._open_properties(0):
                yield from self._growing(self._calm)
            self.done = 1 / 3
            ledger = yield from self._growing(self._scenario)
            self.intents, self.done = ledger.scenario.workload.intents, 2 / 3
            for version in self._stressed(ledger):
                if self._open_properties(1):
                    yield from self._judge(version, may_need_others=False)
        except TooManySteps as error:
            self.why_unknown = f"The file as written is too large to sample: {error}."

    def _stressed(self, as_written: Ledger) -> Iterator[Scenario]:
        """Yield versions of the file in which the faults that one run seldom meets are common."""
        if self._calm != self._scenario and _is_beyond_the_search(self._scenario):
            yield _with_common_faults(as_written)
        if "crash" in self._bounds.kinds:
            for version in dict.fromkeys((self._calm, self._scenario)):
                yield from _with_a_tripped_breaker(version)

    def _growing(self, scenario: Scenario) -> Generator[None, None, Ledger]:
        """Judge ever longer runs. A queue that is still growing gets much longer ones, since it must overflow."""
        sizes: tuple[int, ...] = _SIZES[:2] if self._interacts or is_random(scenario) else (1,)
        if _needs_long_runs(scenario):
            sizes = (*_SIZES, *_SIZES_IF_WORSENING)
        for size, larger in zip(sizes, (*sizes[1:], None), strict=True):
            ledger = yield from self._judge(_of_size(scenario, size), may_need_others=True)
            if not self._open_properties(0 if scenario == self._calm else min(self._bounds.faults, 1)):
                break
            worsens = _worsens(ledger)
            steps = self._budget * (_STEPS_IF_WORSENING if worsens else 1)
            if not larger or ledger.steps * larger / size > 2 * steps or (larger > _SIZES[-1] and not worsens):
                if worsens:
                    self.why_unknown = f"The load does not settle: clients wait ever longer through {size:,} intents."
                break
        return ledger

    def _open_properties(self, faults: int) -> list[str]:
        """List the properties for which a violation with this many faults would be news."""
        return [name for name in self._properties if faults <= self._most_faults(name)]

    def _most_faults(self, name: str) -> int:
        fewest = self.findings[name].fault_count if name in self.findings else self._to_beat.get(name)
        return self._bounds.faults if fewest is None else fewest - 1

    def _judge(self, scenario: Scenario, may_need_others: bool) -> Generator[None, None, Ledger]:
        has_faults = bool(fault_settings(scenario))
        log = _FaultLog(scenario)
        ledger = yield from running(scenario, log if has_faults else None, most_steps=_MOST_STEPS)
        yield
        records, timed = RunRecords(ledger), _TimedFaults(ledger)
        for name in self._open_properties(0):
            violators = (np.flatnonzero(PROPERTIES[name].read(records)) + 1).tolist()
            if violators and may_need_others:
                self.seen.add(name)
            met = {
                intent: [*(_FaultMet(each.do, "faults", each) for each in log.met[intent]), *timed.met_by(intent)]
                for intent in violators
            }
            ranked = sorted(violators, key=lambda intent: (not self._allows(met[intent]), len(met[intent]), intent))
            if ranked and self._most_faults(name) >= has_faults:
                in_order = {intent: met[intent] for intent in ranked}
                yield from self._find_counterexample(name, ledger, in_order, may_need_others)
            elif ranked and not met[ranked[0]]:
                yield from self._find_counterexample(name, ledger, {ranked[0]: []}, may_need_others=False)
        return ledger

    def _find_counterexample(
        self, name: str, ledger: Ledger, violators: dict[int, list[_FaultMet]], may_need_others: bool
    ) -> Iterator[None]:
        """The violators come with the fewest faults first. One may have met faults that its violation does not need."""
        scenario, steps = ledger.scenario, 0

        def replay(intent: int, faults: Sequence[_FaultMet]) -> Scenario | None:
            nonlocal steps
            rows = defaultdict(list)
            for fault in faults:
                rows[fault.setting].append(fault.row)
            if any(len(each) > 100 for each in rows.values()):
                return None
            size = min(intent + _LATER_INTENTS * self._interacts, scenario.workload.intents)
            scripted = self._calm.vary({**rows, "workload.intents": size})
            again = run(scripted, only=None if self._interacts else {intent}, most_steps=_MOST_STEPS)
            steps += again.steps
            return scripted if PROPERTIES[name].read(RunRecords(again))[intent - 1] else None

        for intent, faults in list(violators.items())[:_REPLAYED]:
            yield
            if scripted := replay(intent, faults):
                for fault in sorted(faults, key=lambda fault: self._allows([fault])):
                    yield
                    fewer = [each for each in faults if each is not fault]
                    if steps < self._budget and (simpler := replay(intent, fewer)):
                        faults, scripted = fewer, simpler
                self._keep(name, scripted, intent, faults)
            elif not fault_settings(scenario):
                self._keep(name, scenario, intent, [])
            elif may_need_others:
                others = [] if faults else [_FaultMet(self._bounds.kinds[0], "", None, "a fault of another intent")]
                self._keep(name, scenario, intent, [*faults, *others], "the file's faults hitting other intents too")
            if steps > self._budget or self._most_faults(name) < 1:
                return

    def _allows(self, faults: Sequence[_FaultMet]) -> bool:
        return all(fault.kind in self._bounds.kinds for fault in faults)

    def _keep(self, name: str, scenario: Scenario, intent: int, faults: Sequence[_FaultMet], also: str = "") -> None:
        if len(faults) <= self._most_faults(name) and self._allows(faults):
            at_steps = tuple(fault.row for fault in faults if not fault.words)
            events = tuple(fault.words for fault in faults if fault.words)
            self.findings[name] = PropertyFinding(
                False, at_steps, scenario, intent, also, events=events, is_sampled=True
            )


class _TimedFaults:
    """It lists a run's outages, busy periods, crashes and deploys. An intent meets those that overlap its life."""

    def __init__(self, ledger: Ledger) -> None:
        self._faults: list[_FaultMet] = []
        times: list[tuple[float, float]] = []
        self._began, self._ended = np.array(ledger.started), np.array(ledger.finished)
        for hop in ledger.hops():
            for fault, lasts in _timed_faults(hop):
                self._faults.append(fault)
                times.append((fault.row["at"], fault.row["at"] + lasts))
            made, ended = task_lifetimes(hop)
            np.maximum.at(self._ended, np.array(hop.task_owners, dtype=int), np.where(ended < np.inf, ended, made))
        self._starts, self._ends = np.array(times).reshape(-1, 2).T * SECOND

    def met_by(self, intent: int) -> list[_FaultMet]:
        overlaps = (self._starts <= self._ended[intent]) & (self._ends >= self._began[intent])
        return [self._faults[index] for index in np.flatnonzero(overlaps)]


def _timed_faults(ledger: Ledger) -> Iterator[tuple[_FaultMet, float]]:
    """Yield those of one hop, each with the seconds that it lasts."""
    server, prefix, of = ledger.settings.server, prefix_of(ledger.hop), f" of {ledger.hop}" if ledger.hop else ""
    for outage in ledger.settings.network.outages:
        words = f"an outage on the hop to {ledger.hop}" if ledger.hop else "an outage"
        yield _FaultMet("drop", f"{prefix}network.outages", dict(outage), words), outage.lasts
    for busy in server.busy:
        yield _FaultMet("refuse", f"{prefix}server.busy", dict(busy), f"a busy period{of}"), busy.lasts
    client = ledger.settings.client
    tripped = client.timeout + client.breaker.open_for if client.breaker else 0.0  # a crash is felt for that long
    at_random = zip(ledger.random_crash_times, ledger.random_crash_replicas, strict=True)
    for crash in [*map(dict, server.crashes), *({"at": at / SECOND, "replica": replica} for at, replica in at_random)]:
        yield _FaultMet("crash", f"{prefix}server.crashes", crash, f"a crash{of}"), server.downtime + tripped
    for deploy in [*map(dict, server.deploys), *({"at": at / SECOND} for at in ledger.periodic_deploy_times)]:
        yield _FaultMet("crash", f"{prefix}server.deploys", deploy, f"a deploy{of}"), deploy_length(server)


def _is_beyond_the_search(scenario: Scenario) -> bool:
    return _needs_long_runs(scenario) or any(Trait.SHARED in setting.traits for setting in fault_settings(scenario))


def _needs_long_runs(scenario: Scenario) -> bool:
    """Say whether it has load, slow messages, bursts or timed events. Recurring restarts are made common instead."""
    has_slow_messages = any(isinstance(hop.network.latency, Spread) for hop in scenario.hops.values())
    is_timed = any(
        Trait.SHARED in each.traits and each.local_name not in _RESTARTS for each in fault_settings(scenario)
    )
    return has_slow_messages or is_timed or bool(settings_with(scenario, Trait.CONTESTED))


def _enough_for(scenario: Scenario, intents: int) -> int:
    return max([intents, *(row.intent for rows in (scenario.faults, scenario.lengths) for row in rows)])


def _timed_rows(scenario: Scenario) -> list[tuple[str, dict[str, Any]]]:
    """List the events that the file puts at given times, in order, each with the name of its setting."""
    timed = (setting for setting in fault_settings(scenario) if Trait.ONCE | Trait.SHARED in setting.traits)
    return sorted(
        ((each.name, dict(row)) for each in timed for row in each.get(scenario)), key=lambda row: row[1]["at"]
    )


def _repeated(scenario: Scenario) -> dict[str, list[dict[str, Any]]]:
    """Repeat the timed events through the run, since a short outage meets too few intents to show what it can do."""
    rows, interval, repeated = _timed_rows(scenario), scenario.workload.interval, defaultdict(list)
    if rows and interval:
        first, span = rows[0][1]["at"], scenario.workload.intents * interval
        lasts = max(row["at"] + row.get("lasts", 0) for _, row in rows) - first
        # A whole number of intervals apart, each repeat meets even arrivals just as the first does.
        period = math.ceil(max(2 * lasts + _CALM_BETWEEN, span * len(rows) / _MOST_REPEATS) / interval) * interval
        for repeat in range(max(int((span - first) / period), 1)):
            for name, row in rows:
                repeated[name].append(row | {"at": round(row["at"] + repeat * period, 6)})
    return repeated


def _of_size(scenario: Scenario, intents: int) -> Scenario:
    """Give the scenario this many intents. What it schedules after the last of them is brought forward."""
    interval = scenario.workload.interval
    intents = _enough_for(scenario, min(intents, int(_LONGEST_RUN / interval)) if interval else intents)
    rows = _timed_rows(scenario)
    moved: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    if rows and rows[-1][1]["at"] > (span := intents * interval):
        shift = end = 0.0
        for name, row in rows:
            shift += max(row["at"] - shift - end - span / (len(rows) + 1), 0)
            moved[name].append(row | {"at": round(row["at"] - shift, 6)})
            end = max(end, row["at"] - shift + row.get("lasts", 0))
    return scenario.vary({**moved, "workload.intents": intents})


def _with_common_faults(ledger: Ledger) -> Scenario:
    """Make the faults of this run's scenario common enough to meet its load, yet rare enough to come singly."""
    scenario, changes = ledger.scenario, dict[str, Any](_repeated(ledger.scenario))
    intents = scenario.workload.intents
    for setting in fault_settings(scenario):
        hop = ledger.agents[setting.hop] if setting.hop else ledger
        if setting.kind.name == "rate" and not (
            setting.local_name == "server.hang_rate" and hop.settings.server.workers
        ):
            changes[setting.name] = _COMMON_RATE * intents / max(sum(hop.calls), intents)
        elif setting.local_name in _RESTARTS:
            changes[setting.name] = min(
                setting.get(scenario), max(intents * scenario.workload.interval / _COMMON_RESTARTS, 1)
            )
    return scenario.vary(changes)


def _with_a_tripped_breaker(scenario: Scenario) -> Iterator[Scenario]:
    """Crash each agent that is behind a breaker once. Under load that fails enough calls in a row to open it."""
    scenario = _of_size(scenario, _SIZES[0])
    middle = scenario.workload.intents * scenario.workload.interval / 2
    for name, hop in scenario.hops.items():
        if hop.client.breaker:
            yield scenario.vary({f"{prefix_of(name)}server.crashes": [{"at": round(middle, 6)}]})


def _worsens(ledger: Ledger) -> bool:
    if not any(hop.settings.server.workers for hop in ledger.hops()) or not ledger.scenario.workload.interval:
        return False
    _, early, _, late = map(np.median, np.array_split(RunRecords(ledger)["time_to_belief"], 4))
    return bool(late > _WORSENING * early)
