"""Bounds say which properties are judged, and against which faults."""

from dataclasses import dataclass

from simlib.scenario.measures import PROPERTIES
from simlib.scenario.schema import Scenario
from simlib.scenario.script import MESSAGE_FAULTS, SERVER_FAULTS, STEPS_OF
from simlib.scenario.settings import settings_of

KINDS = tuple(STEPS_OF)
USUAL_KINDS = (*MESSAGE_FAULTS, *SERVER_FAULTS)
BUDGET = 200_000  # runs
_MAX_DELAY = 120.0


@dataclass(frozen=True)
class Bounds:
    faults: int
    kinds: tuple[str, ...]
    max_delay: float
    only_hop: str | None = None

    @property
    def kinds_left_out(self) -> tuple[str, ...]:
        return tuple(kind for kind in KINDS if kind not in self.kinds)


def bounds_of(scenario: Scenario, faults: int = 2) -> Bounds:
    """Return the bounds that the file's `[require]` sets. `faults` stands in where it names no number."""
    require = scenario.require
    return Bounds(
        faults if require.faults is None else require.faults,
        require.kinds or kinds_for(scenario),
        _MAX_DELAY if require.max_delay is None else require.max_delay,
    )


def kinds_for(scenario: Scenario) -> tuple[str, ...]:
    """Return the usual kinds of fault, and each other kind that a setting or a scripted fault refers to."""
    named = {setting.fault_in_mind(scenario) for setting in settings_of(scenario).values()}
    named |= {fault.do for fault in scenario.faults}
    return tuple(kind for kind in KINDS if kind in USUAL_KINDS or kind in named)


def usual_properties(scenario: Scenario) -> tuple[str, ...]:
    """Return the properties that are judged when none is named. A clean failure is often an acceptable end."""
    applicable = (name for name, measure in PROPERTIES.items() if scenario.agents or not measure.needs_chain)
    return tuple(name for name in applicable if name != "no_clean_failure")
