"""Make the model's yes-or-no draws for many intents at once, and record which draws a few intents ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from simlib.analysis.metrics.variants import swapped
from simlib.model import Decisions, Intent
from simlib.model.engine.protocol import GET_TASK
from simlib.model.engine.streams import Draws
from simlib.scenario.fields import non_defaults
from simlib.scenario.schema import Scenario
from simlib.scenario.sections import WorkloadSettings
from simlib.scenario.settings import SETTINGS
from simlib.scenario.traits import Trait

DrawKey: TypeAlias = tuple[str, str, int, str]  # the hop, the step, which pass of it, and the setting of its rate

_READ, _READ_REPLY = f"{GET_TASK.step}.request", f"{GET_TASK.step}.reply"
_MOST_DRAWS = 100  # An intent that needs more draws is unlikely to match any other.
_NO_WORKLOAD = WorkloadSettings.model_construct()
# Each rate has a placeholder value of its own, so a rate that the model passes to `happens` identifies its setting.
_PLACEHOLDERS = {name: 1 / index for index, name in enumerate(SETTINGS, 2) if SETTINGS[name].kind.name == "rate"}
_SETTINGS = {placeholder: name for name, placeholder in _PLACEHOLDERS.items()}


def with_placeholder_rates(scenario: Scenario) -> Scenario:
    """Keep only what an interchangeable intent depends on besides its draws: no seed, workload, script or rate."""
    design = scenario.model_copy(update={"seed": 0, "workload": _NO_WORKLOAD, "faults": (), "lengths": ()})
    for hop, settings in design.hops.items():
        sections: dict[str, dict[str, Any]] = {}
        for setting, _, declared in non_defaults(settings, Trait.RANDOM):
            if setting in _PLACEHOLDERS:
                section, name = setting.split(".")
                value = 0.0 if Trait.COLLIDING in declared.traits else _PLACEHOLDERS[setting]
                sections.setdefault(section, {})[name] = value
        design = swapped(design, hop, **sections)
    return design


class DrawResults(dict[DrawKey, NDArray[np.bool_]]):
    """This holds the result of each draw for a block of intents.

    A read changes nothing at the server, so it makes no difference whether the read or its reply is lost. Both count
    as a lost read, which spares the tree most of its branches, and the lab's curves a third of their time.
    """

    def __init__(self, scenario: Scenario, numbers: Sequence[int]) -> None:
        self._hops, self.size = scenario.hops, len(numbers)
        self._draws = cache(lambda hop: Draws(scenario.seed, numbers, hop))
        self._reads_arrived: dict[tuple[str, int], NDArray[np.uint64]] = {}
        networks = {hop: settings.network for hop, settings in self._hops.items()}
        self.joins_reads = {hop: bool(each.request_loss and not each.duplication) for hop, each in networks.items()}

    def __missing__(self, key: DrawKey) -> NDArray[np.bool_]:
        hop, step, nth, setting = key
        settings, draws = self._hops[hop], self._draws(hop)
        occurs = draws.at(step, nth) < SETTINGS[setting].get(cast(Scenario, settings))
        if step == _READ and self.joins_reads[hop]:
            # An intent's reads are drawn in order, so the count for the previous read is already here.
            arrived = self._reads_arrived[hop, nth] = self._reads_arrived.get((hop, nth - 1), np.uint64(0)) + ~occurs
            occurs |= draws.at(_READ_REPLY, arrived) < settings.network.reply_loss
        self[key] = occurs
        return self[key]


@dataclass(slots=True)
class DrawSequence:
    draws: list[tuple[DrawKey, bool]] = field(default_factory=list)
    is_unique: bool = False  # It went on to draw a time, or drew too often, so no other intent can use its run.


class TreeDecisions(Decisions):
    """Give the intents of a run the results at these indices, and record the sequence of each one's draws."""

    def __init__(self, design: Scenario, results: DrawResults, indices: Sequence[int]) -> None:
        super().__init__(design)
        self._results, self._indices, self.sequences = results, indices, [DrawSequence() for _ in indices]

    def happens(self, intent: Intent, step: str, nth: int, rate: float) -> bool:
        sequence = self.sequences[intent.number - 1]
        if sequence.is_unique or (step == _READ_REPLY and self._results.joins_reads[intent.hop]):
            return False
        key = intent.hop, step, nth, _SETTINGS[rate]
        result = bool(self._results[key][self._indices[intent.number - 1]])
        sequence.draws.append((key, result))
        sequence.is_unique = len(sequence.draws) > _MOST_DRAWS
        return result

    def tail(self, intent: Intent, step: str, nth: int) -> float:
        self.sequences[intent.number - 1].is_unique = True
        return 0.5

    def jitter(self, intent: Intent, nth: int) -> float:
        return 0.5 if self.takes_medians else self.tail(intent, "jitter", nth)
