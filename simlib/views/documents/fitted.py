"""Show a design that was fitted to a log over the log's data."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from simlib.analysis.logs.calls import some_of
from simlib.analysis.logs.settings import FittedHop
from simlib.scenario import files
from simlib.scenario.hops import FIRST_HOP, prefix_of
from simlib.scenario.schema import Scenario
from simlib.scenario.units import format_duration
from simlib.views.charts.fit_chart import fit_picture, fit_text
from simlib.views.documents.document import Block, Heading, Items, Listing, Paragraph, Picture, Table, aside, code
from simlib.views.documents.shown import Shown
from simlib.views.documents.starter import fitted_file, guesses_for


class Fitted(Shown):
    """`text` is the design file, `scenario` is what it says, and `path` is where it was written, if it was."""

    _sheets = ("charts/charts.css",)
    path: Path | None = None

    def __init__(self, hops: Mapping[str, FittedHop], source: str) -> None:
        self._hops = hops
        self.has_several_kinds = hops[FIRST_HOP].calls.has_several_kinds
        self._title = f"From {source}, read as {hops[FIRST_HOP].calls.format}"
        self.text = fitted_file(hops, self._title)
        self.scenario = Scenario.from_toml(self.text)

    def to_dict(self) -> dict[str, Any]:
        hops = self._hops.items()
        guesses = {
            prefix_of(name) + setting: value
            for name, hop in hops
            for setting, (value, _) in guesses_for(name, hop).items()
        }
        return {
            "file": self.path and str(self.path),
            "measured": {
                prefix_of(name) + setting: {"value": value, "origin": origin}
                for name, hop in hops
                for setting, (value, origin) in hop.measured.items()
            },
            "guessed": list(guesses),
            "guessed_values": guesses,
            "statuses": [
                {"agent": name, "status": status, "counted_as": result, "calls": count}
                for name, hop in hops
                for result, counts in hop.statuses.items()
                for status, count in counts.items()
            ],
            "warnings": self.warnings,
        }

    def _caveats(self) -> Iterable[str]:
        return (warning for hop in self._hops.values() for _, warning in hop.warnings)

    def _blocks(self) -> list[Block]:
        return [Heading(self._title), *(block for name, hop in self._hops.items() for block in self._hop(name, hop))]

    def _hop(self, name: str, hop: FittedHop) -> Iterator[Block]:
        if len(self._hops) > 1:
            yield Heading(f"Agent {name}" if name else f"The first agent, {hop.calls.name}", 3)
        yield Picture(partial(fit_picture, hop.fit), [Listing(fit_text(hop.fit), "text")])
        marks = [mark for mark in ("p10", "p50", "p90", "p99", "p999") if mark in hop.fit.measured]
        times = {"the log": hop.fit.measured.__getitem__, "the fit": hop.fit.at}
        rows = [[row, *(format_duration(float(f"{time(mark):.3g}")) for mark in marks)] for row, time in times.items()]
        yield Table(["task duration", *marks], rows, range(1, len(marks) + 1))
        if hop.statuses:
            rows = [[result, f"{counts.total():,}", some_of(counts)] for result, counts in hop.statuses.items()]
            yield Table(["counted as", "calls", "statuses"], rows, [1])
        yield Paragraph("The log gives these settings:")
        yield _settings(hop.measured)
        yield Paragraph("These settings are guesses, and are marked as guesses until you set them:")
        yield _settings(guesses_for(name, hop))


def _settings(settings: Mapping[str, tuple[Any, str]]) -> Items:
    return Items(
        [(code(f"{name} = {files.dump_value(value)}"), aside(f"({why})")) for name, (value, why) in settings.items()]
    )
