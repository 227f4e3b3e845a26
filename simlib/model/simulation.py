"""Run a scenario."""

from collections.abc import Collection, Generator, Iterable
from dataclasses import replace

import simpy

from simlib.errors import parsed
from simlib.model.client.messages import Messages
from simlib.model.engine.clock import SECOND, Clock, Waits
from simlib.model.engine.decisions import Decisions, Intent
from simlib.model.engine.ledger import Ledger
from simlib.model.engine.limit import MOST_STEPS, run_out
from simlib.model.engine.recorder import Recorder
from simlib.model.engine.trace import Trace
from simlib.model.engine.world import World
from simlib.model.hop import RunningHop
from simlib.model.workload import Arrivals, BackgroundTraffic, openings, start_times
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.schema import Scenario
from simlib.scenario.units import parse_count


def run(
    scenario: Scenario,
    decisions: Decisions | None = None,
    arrivals: Arrivals | None = None,
    *,
    record: Collection[int] = (),
    only: Collection[int] | None = None,
    clock: Clock | None = None,
    most_steps: int = MOST_STEPS,
) -> Ledger:
    """Simulate every intent, or `only` some. The ledger also gets the traces of the intents in `record`."""
    return Simulation(scenario, decisions, arrivals, only, record, clock or Clock()).run(most_steps)


def running(
    scenario: Scenario,
    decisions: Decisions | None,
    arrivals: Arrivals | None = None,
    *,
    record: Collection[int] = (),
    only: Collection[int] | None = None,
    most_steps: int = MOST_STEPS,
) -> Generator[None, None, Ledger]:
    """Do as `run` does, but pause now and then, so that the caller can attend to its user."""
    return Simulation(scenario, decisions, arrivals, only, record, Clock()).running(most_steps)


class Simulation:
    def __init__(
        self,
        scenario: Scenario,
        decisions: Decisions | None,
        arrivals: Arrivals | None,
        only: Collection[int] | None,
        record: Collection[int],
        clock: Clock,
    ) -> None:
        decisions = decisions or Decisions(scenario)
        numbers = range(1, scenario.workload.intents + 1) if only is None else sorted(only)
        self._clock, self._ledger, self._decisions, self._record = clock, Ledger(scenario), decisions, record
        self._until = arrivals.until * SECOND if arrivals else 0.0
        background = {ledger.hop: decisions.skipped_requests(ledger.hop) for ledger in self._ledger.hops()}
        for hop, rate in arrivals.background.items() if arrivals else ():
            background[hop] = BackgroundTraffic(decisions.stream("others", hop), rate).requests_since_last_asked
        self._worlds = {
            ledger.hop: World(ledger.hop, clock, decisions, ledger, [], self._has_users, background[ledger.hop])
            for ledger in self._ledger.hops()
        }
        self._first_hop = RunningHop(self._worlds, FIRST_HOP)
        self._intents, self._begun, self._finished = len(numbers), 0, 0
        self._recorders: dict[int, Recorder] = {}
        clock.process(self._begin_intents(scenario, start_times(scenario, decisions, numbers, arrivals)))

    def run(self, most_steps: int) -> Ledger:
        for _ in self.running(most_steps):
            pass
        return self._ledger

    def running(self, most_steps: int) -> Generator[None, None, Ledger]:
        ledger = self._ledger
        yield from run_out(self._clock, ledger, lambda: max(self._begun, 1) / self._intents, most_steps)
        ledger.faults_fired = self._decisions.fired
        ledger.traces = {number: recorder.finish() for number, recorder in self._recorders.items()}
        self._first_hop.close()
        return ledger

    def _begin_intents(self, scenario: Scenario, starts: Iterable[tuple[float, int]]) -> Waits[None]:
        clock, opening, callers, now = self._clock, openings(scenario), scenario.workload.clients, 0.0
        for start, number in starts:
            yield simpy.Timeout(clock, start - now)
            intent, now = Intent(self._decisions, number), start
            messages = Messages(opening(intent), number)
            self._begun += 1
            if number in self._record:
                self._recorders[number] = recorder = Recorder(clock, self._ledger, number)
                intent.record(recorder)
                for name, world in self._worlds.items():
                    world.recorders.append(recorder.hops[name])
            self._first_hop.start_client(intent, 1, (number - 1) % callers, messages, self._finish)

    def _finish(self) -> None:
        self._finished += 1

    def _has_users(self) -> bool:
        return self._finished < self._intents or self._clock.now < self._until


def trace_of(scenario: Scenario, intent: int) -> Trace:
    """Run the scenario again to get one intent's trace."""
    return trace_and_cost(scenario, intent_of(scenario, intent))[0]


def trace_and_cost(scenario: Scenario, intent: int) -> tuple[Trace, int]:
    """Also count the intents that were run for it: that one alone, or all that begin early enough to matter."""
    if not scenario.shares_fate:
        return run(scenario, record={intent}, only={intent}).traces[intent], 1
    cost, later = 0, 64
    while (last := intent + later) < scenario.workload.intents:
        faults = [fault for fault in scenario.faults if fault.intent <= last]
        ledger = run(scenario.vary({"workload.intents": last, "faults": faults}), record={intent})
        trace, cost = ledger.traces[intent], cost + last
        end = max(getattr(record, "arrives", None) or record.time for record in trace.records)
        # A stuck task is never done with: a much later crash may yet fail it, or run it again.
        if not trace.stuck_tasks and trace.started + end < ledger.started[last] / SECOND:
            return replace(trace, scenario=scenario), cost
        later *= 8
    return run(scenario, record={intent}).traces[intent], cost + scenario.workload.intents


def intent_of(scenario: Scenario, intent: object) -> int:
    return parsed("intent", parse_count, intent, 1, scenario.workload.intents)
