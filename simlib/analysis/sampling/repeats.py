"""Repeat a sampled intent under another design.

Its proposal made faults and slow tasks common. If that applied to the other design's further draws too, each retry that
a fix adds would most likely fail again. So only the draws that the intent made are repeated, and all others are plain.
"""

from collections.abc import Sequence
from typing import TypeAlias

from simlib.analysis.sampling.draws import ProposedDecisions
from simlib.analysis.sampling.proposals import Proposal
from simlib.model import Decisions, Intent
from simlib.scenario.schema import Scenario

FixedDraws: TypeAlias = dict[tuple[int, str, str, int], float]  # by intent, hop, step, and which pass of that step


class RecordingDecisions(ProposedDecisions):
    def __init__(self, scenario: Scenario, proposals: Sequence[Proposal]) -> None:
        super().__init__(scenario, proposals)
        self.draws: FixedDraws = {}

    def happens(self, intent: Intent, step: str, nth: int, rate: float) -> bool:
        if occurs := super().happens(intent, step, nth, rate):
            self.draws[intent.number, intent.hop, step, nth] = 0.0
        return occurs

    def tail(self, intent: Intent, step: str, nth: int) -> float:
        self.draws[intent.number, intent.hop, step, nth] = tail = super().tail(intent, step, nth)
        return tail


class RepeatedDecisions(Decisions):
    def __init__(self, scenario: Scenario, draws: FixedDraws) -> None:
        super().__init__(scenario)
        self._draws = draws

    def happens(self, intent: Intent, step: str, nth: int, rate: float) -> bool:
        return self._draw(intent, step, nth) < rate

    def tail(self, intent: Intent, step: str, nth: int) -> float:
        return self._draw(intent, step, nth)

    def _draw(self, intent: Intent, step: str, nth: int) -> float:
        return self._draws.get((intent.number, intent.hop, step, nth), intent.draw(step, nth))
