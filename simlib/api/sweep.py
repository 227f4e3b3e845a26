"""`sweep`, and its result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simlib.analysis.axes import axis_of
from simlib.analysis.plan import parse_intents
from simlib.analysis.sweep import MEASURES, Swept, sweep_over
from simlib.api.arguments import read, some_of
from simlib.errors import LabError
from simlib.scenario import files, units
from simlib.scenario.schema import Scenario, as_scenario
from simlib.views import sweep_table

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
    """Run a design at every value of one or two keys: `sweep("workshop", {"dedup.window": "1s..1min"})`.

    Values are a list, or text: "a,b,c" or "FROM..TO[:COUNT][:log]". `show` names the measures to draw; by default,
    every harm that was seen. `intents` is the sample at each point. Any executor gives the same numbers.
    """
    if not isinstance(over, Mapping):
        raise LabError('say what to vary with a dict, as in {"network.reply_loss": "0..30%"}')
    axes, shown = tuple(axis_of(name, values) for name, values in over.items()), _measures(show)
    return Sweep(sweep_over(as_scenario(scenario), axes, parse_intents(intents), executor, progress), shown)


class Sweep:
    """Rates and costs at each point, with 95% intervals. It shows itself as curves with bands, or as a heat map."""

    def __init__(self, swept: Swept, shown: tuple[str, ...] = ()) -> None:
        self._swept, self._shown = swept, shown or sweep_table.harms_seen(swept)
        self.scenario = swept.scenario
        self.notes = list(swept.notes)

    def frame(self) -> pd.DataFrame:
        """A row for each point: the keys, then each measure per intent, with `_low` and `_high`."""
        import pandas as pd

        frame = pd.DataFrame(sweep_table.rows(self._swept))
        return frame.astype({name + end: float for name in MEASURES for end in ("", "_low", "_high")})

    def plot(self, show: str | Iterable[str] | None = None, kind: str | None = None) -> Figure:
        """A matplotlib figure. `kind` is "curves" or "heatmap"; by default, whichever suits the keys."""
        from simlib.views import sweep_charts

        swept = self._swept
        kind = kind and read("kind", units.parse_choice, kind, PICTURES)
        if kind == "heatmap" and len(swept.axes) < 2:
            raise LabError("kind: a heat map needs two keys")
        if kind == "curves" and not sweep_charts.has_room_for_curves(swept):
            raise LabError(f"kind: curves need a key with at most {len(sweep_charts.LINES)} values, one for each line")
        as_curves = kind == "curves" if kind else sweep_charts.suits_curves(swept)
        return sweep_charts.sweep_figure(swept, _measures(show) or self._shown, as_curves)

    def save(self, path: str | Path) -> None:
        """Write the frame as .csv, or the picture as .png, .svg or .pdf."""
        target = target_of(path)
        if target.suffix.lower() == ".csv":
            files.write(target, sweep_table.sweep_csv(self._swept))
            return
        from simlib.views.figures import styled

        try:
            with styled():
                self.plot().savefig(target, dpi=144)
        except OSError as error:
            raise LabError(f"{path}: cannot be written: {error.strerror}") from None

    def to_dict(self) -> dict[str, Any]:
        """What `a2a-lab sweep --json` prints."""
        return {
            "name": self.scenario.name,
            "seed": self.scenario.seed,
            "keys": {axis.name: list(map(axis.plain, axis.values)) for axis in self._swept.axes},
            "points": sweep_table.rows(self._swept),
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        return sweep_table.sweep_text(self._swept, self._shown)

    def _repr_html_(self) -> str:
        from simlib.views.sweep_charts import suits_curves, sweep_html

        return sweep_html(self._swept, self._shown, suits_curves(self._swept))


def target_of(path: str | Path) -> Path:
    """A file that `save` could write. The command asks before a long sweep, and not only after it."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in SUFFIXES:
        raise LabError(f"{path}: the name must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}")
    if not target.parent.is_dir() or target.is_dir():
        raise LabError(f"{path}: cannot be written: {'it is a folder' if target.is_dir() else 'no such folder'}")
    return target


def _measures(show: str | Iterable[str] | None) -> tuple[str, ...]:
    return () if show is None else read("show", some_of, show, MEASURES)
