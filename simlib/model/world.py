"""What all parts of one run have in common."""

from typing import TYPE_CHECKING

from simlib.model.chance import Chance
from simlib.model.clock import Clock, in_microseconds
from simlib.model.ledger import Ledger
from simlib.model.network import Network
from simlib.scenario.schema import Scenario, strategy_of

if TYPE_CHECKING:
    from simlib.model.recorder import Recorder
    from simlib.model.server import Server


class Config:
    """The sections of a scenario, with durations in microseconds."""

    def __init__(self, scenario: Scenario) -> None:
        self.workload = in_microseconds(scenario.workload)
        self.proxy = in_microseconds(scenario.proxy)
        self.client = in_microseconds(scenario.client)
        self.server = in_microseconds(scenario.server)
        self.dedup = in_microseconds(scenario.dedup)


class World:
    server: "Server"

    def __init__(self, scenario: Scenario, chance: Chance) -> None:
        self.config = Config(scenario)
        self.strategy = strategy_of(scenario)
        self.chance = chance
        self.clock = Clock()
        self.ledger = Ledger(scenario)
        self.network = Network(self.clock, chance, in_microseconds(scenario.network))
        self.recorders: dict[int, Recorder] = {}
        self.unfinished = scenario.workload.intents
        self.whole_artifact = list(range(1, scenario.server.chunks + 1))
