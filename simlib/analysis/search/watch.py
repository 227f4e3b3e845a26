"""One run under a script, watched at the door for chance: which steps it passes and when, and what it breaks."""

from typing import Any, NamedTuple

from simlib.model.chance import Chance, Intent
from simlib.model.clock import SECOND
from simlib.model.server import Server
from simlib.model.states import OUTCOME_TABLE, Outcome
from simlib.model.workload import start_intents
from simlib.model.world import World
from simlib.scenario.fields import p50
from simlib.scenario.schema import Scenario
from simlib.scenario.sections import Fault

PROPERTIES = {
    "no_duplicate": "no effect happens twice",
    "no_false_success": "what is believed done was done",
    "no_false_failure": "what is believed failed was not done",
    "no_doubt": "the client always finds out",
    "no_stuck_task": "no task stays active for ever",
    "no_corrupt_artifact": "the client's artifact has each chunk once, in order",
}
PROPERTY_AGAINST = {
    Outcome.DUPLICATED: "no_duplicate",
    Outcome.FALSE_SUCCESS: "no_false_success",
    Outcome.FALSE_FAILURE: "no_false_failure",
    Outcome.IN_DOUBT: "no_doubt",
}
Place = tuple[str, int, int]  # a step, an intent, and which pass of it


class Strike(NamedTuple):
    """A `Fault` that costs nothing to make."""

    do: str
    at: str
    intent: int
    nth: int
    by: float = 0.0

    @property
    def place(self) -> Place:
        return self.at, self.intent, self.nth

    def as_fault(self) -> Fault:
        return Fault(**self._asdict())


Script = tuple[Strike, ...]
Pass = tuple[float, str, int, int]  # a time in microseconds, and a place


class Watched(Chance):
    """Runs a scenario that has no faults of its own under a script."""

    def __init__(self, scenario: Scenario, script: Script) -> None:
        super().__init__(scenario)
        self.latency = round(p50(scenario.network.latency) * SECOND)
        self.passes: list[Pass] = []
        self.waiting: dict[Place, list[Any]] = {}
        for strike in script:
            self.waiting.setdefault(strike.place, []).append(strike)
        self.world = world = World(scenario, self)
        world.server = Server(world)
        world.clock.pace(start_intents(world, (), False))
        world.clock.run_out()

    def intent(self, number: int) -> Intent:
        return _WatchedIntent(self, number)

    def broken(self) -> dict[str, int]:
        """The properties that the run broke, each with the first intent that shows it."""
        ledger, broken = self.world.ledger, {}
        for intent in range(len(ledger.effects) - 1, 0, -1):
            if name := PROPERTY_AGAINST.get(OUTCOME_TABLE[min(ledger.effects[intent], 2)][ledger.belief[intent]]):
                broken[name] = intent
            if ledger.corrupt_artifacts[intent]:
                broken["no_corrupt_artifact"] = intent
        if stuck := [owner.number for replica in self.world.server.replicas for owner in replica.tasks.values()]:
            broken["no_stuck_task"] = min(stuck)
        return broken


class _WatchedIntent(Intent):
    __slots__ = ("_run",)

    def __init__(self, run: Watched, number: int) -> None:
        super().__init__(run, number)
        self._run = run
        self.script = {("", 0): []}  # the model asks for faults only where there is a script

    def faults(self, step: str, nth: int) -> list[Fault]:
        run = self._run
        run.passes.append((run.world.clock.now, step, self.number, nth))
        return run.waiting.get((step, self.number, nth), [])
