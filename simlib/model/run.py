"""Run a scenario."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from simlib.errors import LabError
from simlib.model.chance import Chance
from simlib.model.clock import SECOND
from simlib.model.ledger import Ledger
from simlib.model.server import Server
from simlib.model.trace import Trace
from simlib.model.workload import start_intents
from simlib.model.world import World
from simlib.scenario.schema import Scenario
from simlib.scenario.units import parse_count


def run(scenario: Scenario, record: Collection[int] = (), chance: Chance | None = None) -> Ledger:
    """Simulate every intent. The ledger also gets the traces of those in `record`."""
    return _run(scenario, record, chance or Chance(scenario), only_those=False)


def trace_of(scenario: Scenario, intent: int) -> Trace:
    """One intent's trace, by running the scenario again."""
    return trace_and_cost(scenario, intent_of(scenario, intent))[0]


def trace_and_cost(scenario: Scenario, intent: int) -> tuple[Trace, int]:
    """A trace, and how many intents were run for it: that one alone, or all that begin early enough to matter."""
    if not scenario.shares_fate:
        return _run(scenario, {intent}, Chance(scenario), only_those=True).traces[intent], 1
    cost, later = 0, 64
    while (last := intent + later) < scenario.workload.intents:
        faults = [fault for fault in scenario.faults if fault.intent <= last]
        ledger = run(scenario.vary({"workload.intents": last, "faults": faults}), {intent})
        trace, cost = ledger.traces[intent], cost + last
        end = max(getattr(record, "arrives", None) or record.time for record in trace.records)
        # A stuck task is never done with: a much later crash may yet fail it, or run it again.
        if not trace.stuck_tasks and trace.started + end < ledger.started[last] / SECOND:
            return replace(trace, scenario=scenario), cost
        later *= 8
    return run(scenario, {intent}).traces[intent], cost + scenario.workload.intents


def intent_of(scenario: Scenario, intent: object) -> int:
    try:
        return parse_count(intent, 1, scenario.workload.intents)
    except ValueError as error:
        raise LabError(f"intent: {error}") from None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A run keeps its tasks to the end and leaves no cycles as it goes, so looking for garbage only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def _run(scenario: Scenario, record: Collection[int], chance: Chance, only_those: bool) -> Ledger:
    world = World(scenario, chance)
    world.server = Server(world)
    world.clock.pace(start_intents(world, record, only_those))
    world.clock.run_out()
    ledger = world.ledger
    ledger.faults_fired = chance.fired
    ledger.traces = {number: recorder.finish() for number, recorder in world.recorders.items()}
    return ledger
