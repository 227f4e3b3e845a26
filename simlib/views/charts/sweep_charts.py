"""Draw a sweep: a panel for each measure, with curves and their bands, or with a heat map."""

import math
import re
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from simlib.analysis.sampling.axes import Axis
from simlib.analysis.sampling.sweep import GridPoint, Swept
from simlib.errors import LabError
from simlib.scenario.measures import find_measure
from simlib.views.charts.plotting import figure, inline, styled
from simlib.views.documents.sweep_table import heading_of, legend_for_readings, reading, title, unit_of
from simlib.views.svg import shorten, text_width, wrap
from simlib.views.theme import OUTCOMES, PALETTES

# Colour is kept for outcomes, so lines differ by marker and dash. Where lines meet, the markers nest.
_LINES = (("o", "-", 10), ("s", "--", 8), ("^", ":", 7), ("x", "-.", 6), ("D", "-", 4), ("+", "--", 9))
_PALETTE = PALETTES["light"]
_PANEL_HEIGHT, _LINE_HEIGHT = 290, 16
# A heat map's cells keep their colours in a dark theme, so these must differ from the theme's own.
_COLD, _DARK_TEXT, _LIGHT_TEXT, _UNKNOWN = "#fbfbfb", "#000001", "#fffffe", "#dddddd"


def sweep_figure(swept: Swept, shown: Sequence[str], kind: str | None = None) -> Figure:
    as_curves = _has_curves(swept, kind)
    columns = min(len(shown), 2)
    width, rows = 900 if columns == 2 else 700, math.ceil(len(shown) / columns)
    lines = _lines_axis(swept) if as_curves else None
    legend = "" if as_curves else legend_for_readings(swept, shown)
    notes = [line for note in (f"{swept.notes[0]} {legend}", *swept.notes[1:]) for line in wrap(note, width - 16)]
    head, foot = 26 + (66 if lines else 0), 10 + _LINE_HEIGHT * len(notes)
    height = head + rows * (_PANEL_HEIGHT + (0 if columns == 2 else 70)) + foot
    with styled():
        chart = figure(width, height, "constrained")
        chart.set_layout_engine(
            "constrained", rect=(0, foot / height, 1, 1 - (head + foot) / height), w_pad=0.12, h_pad=0.12
        )
        chart.text(8 / width, 1 - 16 / height, shorten(title(swept), width - 16, 14), size=13, weight="bold")
        for index, line in enumerate(notes, 1):
            chart.text(8 / width, (foot - index * _LINE_HEIGHT) / height, line, color=_PALETTE["muted"])
        for index, name in enumerate(shown, 1):
            panel = chart.add_subplot(rows, columns, index)
            panel.set_title(heading_of(name) + unit_of(swept, name))
            if as_curves:
                _curves(panel, swept, name, width / columns)
            else:
                _heat_map(panel, swept, name, width / columns, _top_of_scale(swept, name, shown))
        if lines:
            handles, labels = panel.get_legend_handles_labels()
            below_title, across = (0.5, 1 - 22 / height), 2 if len(labels) == 4 else 3
            chart.legend(
                handles,
                labels,
                title=_name_of(lines, width),
                ncols=across,
                loc="upper center",
                bbox_to_anchor=below_title,
            )
    return chart


def sweep_drawing(swept: Swept, shown: Sequence[str]) -> Markup:
    label = f"{', '.join(heading_of(name) for name in shown)}, against {' and '.join(axis.name for axis in swept.axes)}"
    return inline(sweep_figure(swept, shown), label)


def _has_curves(swept: Swept, kind: str | None) -> bool:
    """Unless a kind is asked for, curves suit one setting, or two if one has a few choices or very few numbers."""
    lines = _lines_axis(swept)
    if lines is None:
        if kind == "heatmap":
            raise LabError("kind: a heat map needs two settings")
        return True
    if kind == "curves" and len(lines.values) > len(_LINES):
        raise LabError(f"kind: curves need a setting with at most {len(_LINES)} values, one for each line")
    return kind == "curves" if kind else len(lines.values) <= (3 if lines.is_numeric else len(_LINES))


def _lines_axis(swept: Swept) -> Axis | None:
    """Choose the axis that gets a line for each value: the one with choices, or else with fewer values."""
    if len(swept.axes) == 1:
        return None
    return min(reversed(swept.axes), key=lambda axis: (axis.is_numeric, len(axis.values)))


def _curves(panel: Axes, swept: Swept, name: str, width: float) -> None:
    lines = _lines_axis(swept)
    along = next(axis for axis in swept.axes if axis is not lines)
    positions = np.array(along.values if along.is_numeric else range(len(along.values)), dtype=float)
    groups = [("", list(swept.points))] if lines is None else _by_value(swept, lines)
    for number, (label, points) in enumerate(groups):
        value, low, high = (_numbers(swept, points, name, part) for part in ("value", "low", "high"))
        marker, dashes, size = _LINES[number] if lines else ("o", "-", 5)
        shift = 0 if along.is_numeric else (number - (len(groups) - 1) / 2) * 0.12
        if along.is_numeric:
            panel.fill_between(positions, low, high, color=_colour(name), alpha=0.2 if lines else 0.35, linewidth=0)
        # A band needs two points in a row.
        if not along.is_numeric or len(positions) == 1 or np.isnan(value).any():
            panel.vlines(positions + shift, low, high, color=_colour(name), linewidth=5, alpha=0.7)
        panel.plot(
            positions + shift,
            value,
            label=label,
            color=_PALETTE["ink"],
            linewidth=1.3,
            linestyle=dashes if along.is_numeric else "none",
            marker=marker,
            markersize=size if len(positions) <= 20 else size / 2,
            markerfacecolor="none",
            clip_on=False,
        )
        for position in positions[np.isnan(value)]:
            panel.text(position + shift, 0.5, "?", transform=panel.get_xaxis_transform(), ha="center", weight="bold")
    panel.update_datalim([(positions[0], 0), (positions[-1], 0)])
    if along.is_numeric and _is_geometric(positions):
        panel.set_xscale("log")
        panel.xaxis.set_minor_locator(NullLocator())
    panel.autoscale_view()
    if not along.is_numeric:
        panel.set_xlim(-0.5, len(positions) - 0.5)
    panel.set_ylim(0, None)
    panel.yaxis.set_major_formatter(_formatter(swept, name))
    panel.locator_params(axis="y", steps=[1, 2, 5, 10], nbins=5)
    panel.grid(axis="y")
    _label_across(panel, along, positions, width - 90)


def _top_of_scale(swept: Swept, name: str, shown: Sequence[str]) -> float:
    """Bad outcomes share a scale, so that a rare one does not look as hot as a common one."""
    alike = [each for each in shown if find_measure(each).is_bad] if find_measure(name).is_bad else [name]
    return max(float(np.nan_to_num(_numbers(swept, swept.points, each, "value")).max()) for each in alike) or 1


def _heat_map(panel: Axes, swept: Swept, name: str, width: float, most: float) -> None:
    across, up = swept.axes
    values = _numbers(swept, swept.points, name, "value").reshape(len(across.values), -1).T
    red, green, blue = (0.55 * part for part in to_rgb(_colour(name)))
    colours = LinearSegmentedColormap.from_list(
        "", [(0, _COLD), (0.65, _colour(name)), (1, to_hex((red, green, blue)))]
    )
    mesh = panel.pcolormesh(
        *(np.arange(len(axis.values) + 1) - 0.5 for axis in swept.axes),
        values,
        cmap=colours.with_extremes(bad=_UNKNOWN),
        edgecolors="face",
        linewidth=0.6,
        vmin=0,
        vmax=most,
    )
    names = [shorten(up.text(value), 130) for value in up.values]
    every = math.ceil(len(names) / 11)
    panel.set_yticks(range(0, len(names), every), names[::every])
    panel.set_ylabel(_name_of(up, _PANEL_HEIGHT - 80))
    room = width - 60 - max(map(text_width, names))
    readings = [reading(swept, point, name) for point in swept.points]
    if every == 1 and max(map(text_width, readings)) + 3 <= room / len(across.values):
        for index, words in enumerate(readings):
            x, y = divmod(index, len(names))
            is_dark = np.dot(colours(np.nan_to_num(values[y, x]) / most)[:3], (0.3, 0.59, 0.11)) < 0.45
            panel.text(x, y, words, ha="center", va="center", color=_LIGHT_TEXT if is_dark else _DARK_TEXT)
    else:
        panel.figure.colorbar(mesh, ax=panel, format=_formatter(swept, name))
        room -= 70
        for y, x in np.argwhere(np.isnan(values)):
            panel.text(x, y, "?", ha="center", va="center", color=_DARK_TEXT)
    _label_across(panel, across, np.arange(len(across.values), dtype=float), room)


def _label_across(panel: Axes, axis: Axis, positions: np.ndarray, room: float) -> None:
    """Give a tick to each value that has room for its label. Choices all get one, upright if need be."""
    labels = [shorten(axis.text(value), 190) for value in axis.values]
    panel.set_xlabel(_name_of(axis, room))
    if not axis.is_numeric:
        folded = ["\n".join(_fold(label, room / len(labels) - 6)) for label in labels]
        is_tight = any("…" in label for label in folded)
        panel.set_xticks(
            positions, [shorten(label, 110) for label in labels] if is_tight else folded, rotation=90 * is_tight
        )
        return
    shares = (panel.transScale + panel.transLimits).transform([(position, 0) for position in positions])[:, 0]
    ticks, free_from = {}, -math.inf
    for position, label, share in zip(positions, labels, shares, strict=True):
        if share * room - text_width(label) / 2 >= free_from:
            ticks[position], free_from = label, share * room + text_width(label) / 2 + 6
    panel.set_xticks(list(ticks), list(ticks.values()))


def _fold(label: str, width: float) -> list[str]:
    """Wrap text into lines, which may also break after the hyphens and plus signs of a name."""
    return [re.sub(r"(?<=[-+]) ", "", line) for line in wrap(re.sub(r"(?<=[-+])", " ", label), width)]


def _name_of(axis: Axis, room: float) -> str:
    return "\n".join(wrap(" and ".join(f"{each.label} ({each.name})" for each in axis.settings), room))


def _by_value(swept: Swept, axis: Axis) -> list[tuple[str, list[GridPoint]]]:
    which = swept.axes.index(axis)
    # The space keeps matplotlib from hiding a label that begins with an underscore.
    return [
        (f" {shorten(axis.text(value), 190)}", [point for point in swept.points if point.values[which] == value])
        for value in axis.values
    ]


def _numbers(swept: Swept, points: Sequence[GridPoint], name: str, part: str) -> np.ndarray:
    scale = 1 if find_measure(name).is_cost else swept.per_day or 1
    return np.array([getattr(point.figures[name], part) * scale if point.figures else math.nan for point in points])


def _is_geometric(positions: np.ndarray) -> bool:
    """Say whether the values lie more evenly on a log scale."""
    if len(positions) < 3 or positions[0] <= 0 or positions[-1] < 20 * positions[0]:
        return False
    straight, logged = (np.diff(each).max() / np.ptp(each) for each in (positions, np.log(positions)))
    return bool(logged < straight)


def _colour(name: str) -> str:
    outcome = name.rpartition(".")[2]
    return OUTCOMES[outcome].colour if outcome in OUTCOMES else "#7e6bb5"


def _formatter(swept: Swept, name: str) -> FuncFormatter:
    is_share = not find_measure(name).is_cost and not swept.per_day
    return FuncFormatter(lambda value, _: f"{value * 100:.6g}%" if is_share else f"{value:,.10g}")
