"""One intent's trace, as users get it."""

from simlib.model.run import trace_of
from simlib.scenario.schema import Scenario


class IntentTrace:
    def __init__(self, scenario: Scenario, intent: int) -> None:
        self._trace = trace_of(scenario, intent)
        self.intent, self.outcome = self._trace.intent, self._trace.outcome.value

    def __repr__(self) -> str:
        return "\n".join(map(repr, self._trace.records))
