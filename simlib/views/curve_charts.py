"""Duplicates against the drop rate and against the window, a line for each strategy."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from simlib.analysis.curves import Curves, Point
from simlib.scenario.units import format_duration
from simlib.views.figures import figure, styled
from simlib.views.svg import shorten
from simlib.views.theme import PALETTES

_PALETTE = PALETTES["light"]
# Colour is kept for outcomes, so strategies differ by marker and dash. Where lines meet, the markers nest.
_LINES = (("o", "-", 10), ("s", "--", 8), ("^", ":", 7), ("x", "-.", 6), ("D", "-", 5))
_WINDOW_TICKS = (1, 10, 60, 600, 3600, 86_400)


def curves_figure(curves: Curves, chosen: str) -> Figure:
    with styled():
        chart = figure(700, 384)
        by_loss, by_window = chart.subplots(1, 2)
        chart.subplots_adjust(left=0.085, right=0.975, top=0.84, bottom=0.18, wspace=0.2)
        _plot(by_loss, [point for point in curves.points if point.curve == "loss"], chosen)
        by_loss.set(title="Duplicates against drop rate", xlabel="requests and replies lost, each")
        by_loss.set_ylabel("intents duplicated")
        by_loss.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        _plot(by_window, [point for point in curves.points if point.curve == "window"], chosen)
        by_window.set(title="Duplicates against window", xlabel="idempotency window", xscale="log")
        by_window.set_xticks(_WINDOW_TICKS, [format_duration(tick) for tick in _WINDOW_TICKS])
        by_window.xaxis.set_minor_locator(NullLocator())
        chart.legend(
            *by_loss.get_legend_handles_labels(), loc="upper center", ncols=5, columnspacing=1.2, handletextpad=0.5
        )
        note = f"{curves.intents:,} intents a point, on the same luck. An upright line marks this very scenario."
        chart.text(0.5, 0.015, note, ha="center", color=_PALETTE["muted"])
    return chart


def _plot(axes: Axes, points: Sequence[Point], chosen: str) -> None:
    strategies = dict.fromkeys(point.strategy for point in points)
    for strategy, (marker, dashes, size) in zip(strategies, _LINES, strict=False):
        line = [point for point in points if point.strategy == strategy]
        axes.plot(
            [point.value for point in line],
            [point.duplicated for point in line],
            label=shorten(strategy.replace("read-before-resend+", "read+"), 110),
            color=_PALETTE["accent" if strategy == chosen else "muted"],
            linewidth=2.5 if strategy == chosen else 1.2,
            linestyle=dashes,
            marker=marker,
            markersize=size,
            markerfacecolor="none",
            clip_on=False,
            zorder=4 if strategy == chosen else 3,
        )
    for now in {point.value for point in points if point.is_current}:
        axes.axvline(now, color=_PALETTE["line"], linewidth=1)
    highest = max(point.duplicated for point in points)
    axes.set_ylim(0, min(1, max(0.05, highest * 1.08)))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params(axis="y", steps=[1, 2, 5, 10], nbins=5)
    axes.grid(axis="y")
