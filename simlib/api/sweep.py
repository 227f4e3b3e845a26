"""`sweep` runs a design over ranges of one or two settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simlib import outputs
from simlib.analysis.review.deadlines import early_give_ups
from simlib.analysis.sampling.axes import axis_of
from simlib.analysis.sampling.sampler import parse_intents
from simlib.analysis.sampling.sweep import Swept, share_of, sweeping
from simlib.errors import LabError, parsed
from simlib.scenario import units
from simlib.scenario.measures import measures_of
from simlib.scenario.requirements import some_of
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views.documents import sweep_table
from simlib.views.documents.document import Block, Picture
from simlib.views.documents.shown import Shown, result_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SUFFIXES = (".csv", ".png", ".svg", ".pdf")
PICTURES = ("curves", "heatmap")


def sweep(
    scenario: Scenario | str | Path,
    over: Mapping[str, Any],
    *,
    show: str | Iterable[str] | None = None,
    intents: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Sweep:
    """Run a design at every value of one or two settings: `sweep("workshop", {"dedup.window": "1s..1min"})`.

    Values are a list, or text: "a,b,c" or "FROM..TO[:COUNT][:log]". `show` names the measures to draw; by default,
    every bad outcome that was seen. `intents` is the size of the sample at each point. `executor` may be any
    `concurrent.futures.Executor`, and by default all cores are used.
    """
    if not isinstance(over, Mapping):
        raise LabError('say what to vary with a dict, as in {"network.reply_loss": "0..30%"}')
    scenario = as_scenario(scenario)
    axes, shown = tuple(axis_of(name, values, scenario) for name, values in over.items()), _measures(show, scenario)
    job = sweeping(scenario, axes, parse_intents(intents), executor)
    return result_of(job, lambda swept: Sweep(swept, shown), progress)


class Sweep(Shown):
    """This holds the rates and costs of `scenario` at each point. `notes` says how they were sampled."""

    def __init__(self, swept: Swept, shown: tuple[str, ...] = ()) -> None:
        self._swept, self._shown = swept, shown or sweep_table.default_measures(swept)
        self.scenario = swept.scenario
        self.notes = list(swept.notes)

    def frame(self) -> pd.DataFrame:
        """Return a row for each point: the settings, then each measure, with `_low` and `_high`."""
        import pandas as pd

        frame = pd.DataFrame(sweep_table.rows(self._swept))
        return frame.astype(dict.fromkeys(frame.columns[len(self._swept.axes) + 1 : -1], float))

    def plot(self, show: str | Iterable[str] | None = None, kind: str | None = None) -> Figure:
        """Return a matplotlib figure. `kind` is "curves" or "heatmap"; by default, whichever suits the axes."""
        from simlib.views.charts.sweep_charts import sweep_figure

        kind = kind and parsed("kind", units.parse_choice, kind, PICTURES)
        return sweep_figure(self._swept, _measures(show, self.scenario) or self._shown, kind)

    def save(self, path: str | Path) -> None:
        """Write the frame as .csv, or the picture as .png, .svg or .pdf."""
        kind = outputs.writable(path, SUFFIXES).suffix.lower().removeprefix(".")
        if kind == "csv":
            outputs.write(path, sweep_table.sweep_csv(self._swept))
        else:
            from simlib.views.charts.plotting import saved

            outputs.write(path, saved(self.plot(), kind))

    def to_dict(self) -> dict[str, Any]:
        """Return what `a2a-lab sweep --json` prints."""
        return {
            "name": self.scenario.name,
            "seed": self.scenario.seed,
            "per_day": self._swept.per_day,
            "keys": {axis.name: list(map(axis.plain, axis.values)) for axis in self._swept.axes},
            "points": sweep_table.rows(self._swept),
            "notes": self.notes,
            "warnings": self.warnings,
        }

    def _blocks(self) -> list[Block]:
        return [Picture(self._drawing, instead=sweep_table.sweep_blocks(self._swept, self._shown))]

    def _drawing(self) -> str:
        from simlib.views.charts.sweep_charts import sweep_drawing

        return sweep_drawing(self._swept, self._shown)

    def _designs(self) -> dict[str, Iterable[Scenario]]:
        return {"": (point.design for point in self._swept.points)}

    def _caveats(self) -> list[str]:
        points = self._swept.points
        found = [early_give_ups(point.design) for point in points]
        everywhere = [each for each in found[0] if all(each in own for own in found)]
        rest = [[each for each in own if each not in everywhere] for own in found]
        if some := list(compress(points, rest)):
            return [*everywhere, f"At {share_of(some, points)}: {next(filter(None, rest))[0]}"]
        return everywhere


def _measures(show: str | Iterable[str] | None, scenario: Scenario) -> tuple[str, ...]:
    return () if show is None else parsed("show", some_of, show, tuple(measures_of(scenario)))
