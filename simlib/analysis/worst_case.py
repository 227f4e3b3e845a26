"""Run one intent under a fault schedule, so that the model itself shows how long a client keeps trying."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

from simlib.model import Decisions, Intent, Ledger, run
from simlib.model.engine.trace import Trace
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Scenario
from simlib.scenario.script import Fault
from simlib.scenario.settings import defaults_of, settings_set
from simlib.scenario.traits import Trait

# A rule gives the fault to inject at the nth pass of a step, as its kind and its duration, or None.
FaultRule: TypeAlias = Callable[[int], tuple[str, float] | None]
FaultSchedule: TypeAlias = Mapping[tuple[str, str], FaultRule]  # by hop and step


def always(kind: str) -> FaultRule:
    return lambda _: (kind, 0.0)


def only(nth: int, kind: str) -> FaultRule:
    return lambda passed: (kind, 0.0) if passed == nth else None


def after(nth: int, kind: str) -> FaultRule:
    return lambda passed: (kind, 0.0) if passed > nth else None


def one_calm_intent(scenario: Scenario, **on_every_hop: Mapping[str, Any]) -> Scenario:
    """Keep one intent, and turn off every fault and agent error. The keywords are sections, as for `Scenario.vary`."""
    defaults = defaults_of(settings_set(scenario, Trait.FAULT) + settings_set(scenario, Trait.AGENT_ERROR))
    sections = {prefix_of(hop) + name: section for hop in scenario.hops for name, section in on_every_hop.items()}
    return scenario.vary({**defaults, **sections, "workload.intents": 1})


def worst_case_run(
    scenario: Scenario, schedule: FaultSchedule, most_steps: int, asks: bool = False, record: Collection[int] = ()
) -> Ledger:
    """Every jittered wait is its longest, every spread its median, and nothing is random.

    With `asks`, each agent that may ask for input does so.
    """
    return run(scenario, WorstCaseDecisions(scenario, schedule, asks), record=record, most_steps=most_steps)


def worst_case_trace(scenario: Scenario, schedule: FaultSchedule, most_steps: int, asks: bool = False) -> Trace:
    return worst_case_run(scenario, schedule, most_steps, asks, record={1}).traces[1]


class WorstCaseDecisions(Decisions):
    watches_every_intent = True

    def __init__(self, scenario: Scenario, schedule: FaultSchedule, asks: bool) -> None:
        super().__init__(scenario)
        self._schedule, self._asks = schedule, asks

    def happens(self, intent: Intent, step: str, nth: int, rate: float) -> bool:
        return self._asks and step == "input"

    def faults(self, intent: Intent, step: str, nth: int) -> list[Fault]:
        fault = self._schedule.get((intent.hop, step), lambda _: None)(nth)
        return [Fault.model_construct(do=fault[0], at=step, by=fault[1])] if fault else []

    def jitter(self, intent: Intent, nth: int) -> float:
        return 1.0

    def tail(self, intent: Intent, step: str, nth: int) -> float:
        return 0.5
