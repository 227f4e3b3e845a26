"""`simulate`, and the result of one run."""

from __future__ import annotations

import warnings
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simlib.analysis import counts, graphs, metrics
from simlib.analysis.intervals import Intervals, outcome_intervals
from simlib.model.clock import SECOND
from simlib.model.ledger import Ledger
from simlib.model.run import run
from simlib.model.states import BELIEFS
from simlib.scenario.schema import Scenario, as_scenario

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.figure import Figure

    from simlib.api.trace import IntentTrace


def simulate(scenario: Scenario | str | Path) -> Result:
    """Run a scenario, a scenario file or a preset. A scripted fault that never fires is a warning."""
    result = Result(run(as_scenario(scenario)))
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=2)
    return result


class Result:
    """What one run came to. It shows itself as a table."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.scenario = ledger.scenario
        self.warnings = counts.unfired_faults(ledger)

    @cached_property
    def counts(self) -> dict[str, Any]:
        return counts.counts_of(self._ledger)

    @property
    def outcomes(self) -> dict[str, int]:
        return dict(self.counts["outcomes"])

    @cached_property
    def metrics(self) -> metrics.Metrics:
        return metrics.metrics_of(self._ledger)

    @cached_property
    def task_graph(self) -> nx.DiGraph[str]:
        return graphs.task_graph(self._ledger)

    @cached_property
    def client_graph(self) -> nx.DiGraph[str]:
        return graphs.client_graph(self._ledger)

    def intents(self, outcome: str) -> list[int]:
        """The numbers of the intents that ended in an outcome."""
        place = counts.OUTCOMES.index(counts.parse_outcome(outcome))
        return [int(row) + 1 for row in np.flatnonzero(counts.outcomes_of(self._ledger) == place)]

    def trace(self, intent: int = 1) -> IntentTrace:
        """One intent's story, step by step."""
        from simlib.api.trace import IntentTrace

        return IntentTrace(self.scenario, intent)

    def frame(self) -> pd.DataFrame:
        """A row for each intent."""
        import pandas as pd

        ledger, beliefs = self._ledger, [belief.lower() for belief in BELIEFS]
        columns = {
            "outcome": pd.Categorical.from_codes(counts.outcomes_of(ledger), pd.Index(counts.OUTCOMES)),
            "belief": pd.Categorical.from_codes(counts.column(ledger, "belief"), pd.Index(beliefs)),
            **{name: counts.column(ledger, name) for name in counts.PER_INTENT},
            "stuck_tasks": counts.stuck_tasks_of(ledger),
            "started": np.array(ledger.started)[1:] / SECOND,
            "time_to_belief": metrics.seconds_to_belief(ledger),
            "work_wasted": metrics.seconds_wasted(ledger),
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(1, self.scenario.workload.intents + 1, name="intent"))

    def plot(self) -> Figure:
        """The metrics as a matplotlib figure."""
        from simlib.views.metric_charts import metrics_figure

        return metrics_figure(self.metrics)

    def to_dict(self) -> dict[str, Any]:
        """What `a2a-lab run --json` prints."""
        return {
            "name": self.scenario.name,
            "strategy": str(self.scenario.strategy),
            "seed": self.scenario.seed,
            **self.counts,
            "metrics": asdict(self.metrics),
            "ledger_only_metrics": [name for name, about in metrics.ABOUT.items() if about["seen_by"] == "ledger"],
            "warnings": self.warnings,
        }

    @cached_property
    def _intervals(self) -> Intervals:
        return outcome_intervals(self.scenario, self.outcomes)

    def __repr__(self) -> str:
        from simlib.views.summary import summary_text

        return summary_text(self.scenario, self.counts, self._intervals)

    def _repr_html_(self) -> str:
        from simlib.views.summary import summary_html

        return summary_html(self.scenario, self.counts, self._intervals)
