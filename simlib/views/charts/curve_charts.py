"""Draw duplicates against the drop rate and the window, with a line for each strategy and points to click."""

import json
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from markupsafe import Markup

from simlib.analysis.metrics.curves import WINDOWS, Curve, CurvePoint, Curves, is_probe, steps_of
from simlib.scenario.units import format_duration
from simlib.views.charts.axes import ChartAxis, from_zero, line, percent, spaced_ticks, titled_grid
from simlib.views.svg import Child, part, picture, rect, shorten, tag, text, text_width
from simlib.words import plural

WIDTH, HEIGHT = 700, 384
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 328, 88, 316  # of a plot, within its half
# Colour is kept for outcomes, so strategies differ by marker and dash. Where lines meet, the markers nest.
_LOOKS = (
    ("M-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0", None),
    ("M-4.5-4.5h9v9h-9z", "7 3"),
    ("M0-4.5l4.5 8h-9z", "2 3"),
    ("M-3.5-3.5l7 7m0-7l-7 7", "8 3 2 3"),
    ("M0-4l4 4l-4 4l-4-4z", None),
)
_SQUEEZED = 50  # pixels for a stretch of windows in which nothing happens
_APART = 13  # pixels between a line's markers


def curves_picture(curves: Curves, chosen: str, where: str = "") -> Markup:
    """`where` names the hop, in a chain."""
    worst = max((points[-1] for points in curves.loss.lines.values()), key=lambda point: point.value)
    losses = from_zero(worst.value, (_LEFT, _RIGHT), 6, is_share=True)
    windows, breaks = _window_axis(curves.window)
    by_loss = _chart(curves, curves.loss, chosen, losses, "drop rate", _loss_label(worst))
    by_window = _chart(curves, curves.window, chosen, windows, "window", "idempotency window, on a log scale", breaks)
    size = "A first estimate: " if curves.is_rough else ""
    size += f"{plural(curves.intents, 'intent')} per point, with the same seed."
    size += f" Too slow to run: {plural(len(curves.too_slow), 'point')}." if curves.too_slow else ""
    size += f" Varied: {where}." if where else ""
    parts = (
        _legend(list(curves.loss.lines), chosen),
        tag("g", by_loss, data_curve="loss"),
        tag("g", by_window, data_curve="window", transform=f"translate({WIDTH / 2:g} 0)"),
        text(2, HEIGHT - 8, shorten(size, WIDTH - 140), class_="a2a-muted"),
        text(WIDTH - 2, HEIGHT - 8, "Click a point to apply it", anchor="end", class_="a2a-muted", data_unsaved=""),
    )
    return picture(WIDTH, HEIGHT, parts, label="Curves", class_="a2a-curves")


def _legend(strategies: Sequence[str], chosen: str) -> Iterator[Markup]:
    x = 2.0
    for strategy, (marker, dashes) in zip(strategies, _LOOKS, strict=False):
        name, told = shorten(strategy, 200), f"{strategy}: chosen" if strategy == chosen else f"Choose {strategy}"
        drawn = (
            rect(x - 1, 3, width := 34 + text_width(name), 20, class_="a2a-target"),
            line([(x, 13), (x + 26, 13)], stroke_dasharray=dashes),
            tag("path", d=marker, transform=f"translate({x + 13:.1f} 13)"),
            text(x + 30, 17, name, class_="a2a-chosen" if strategy == chosen else None),
        )
        yield part(told, drawn, pick="strategy", class_=_series(strategy == chosen), data_strategy=strategy)
        x += width + (18 if len(strategies) < len(_LOOKS) else 4)


def _chart(
    curves: Curves, curve: Curve, chosen: str, across: ChartAxis, name: str, label: str, breaks: Sequence[float] = ()
) -> Iterator[Child]:
    """`breaks` are the pixels at which the axis is squeezed."""
    lines, intents, x = curve.lines, curves.intents, across.place(curve.present)
    highest = max(point.duplicated for points in lines.values() for point in points)
    up = from_zero(max(highest / intents, 0.005), (_BOTTOM, _TOP), 5, is_share=True)
    now = next(point for point in lines[chosen] if point.value == curve.present)

    def spot(point: CurvePoint) -> tuple[float, float]:
        return across.place(point.value), up.place(point.duplicated / intents)

    def marker(point: CurvePoint, strategy: str, shape: str) -> Markup:
        return part(
            f"{strategy}, {_described(point)}: {point.duplicated:,} of {intents:,} duplicated",
            (tag("circle", r=8, class_="a2a-target"), tag("path", d=shape)),
            pick="point",
            transform="translate({:.1f} {:.1f})".format(*spot(point)),
            class_="a2a-point",
            data_strategy=strategy,
            data_changes=json.dumps(point.changes),
            data_count=point.duplicated,
            aria_current="true" if point is now else None,
            tabindex=0 if point is now else -1,  # the arrow keys reach the others
        )

    yield titled_grid(f"Duplicates against {name}", f"Share of intents. Now: {_described(now)}", 43, across, up, label)
    yield (tag("path", d=f"M{gap - 5:g} {_BOTTOM + 5}l5-10m5 0l-5 10", class_="a2a-axis") for gap in breaks)
    words = f"now: {now.duplicated:,} of {intents:,}"
    half = text_width(words, bold=True) / 2
    yield tag("path", d=f"M{x:.1f} {_TOP - 8}V{_BOTTOM}", class_="a2a-present", data_value=repr(curve.present))
    yield text(min(max(x, _LEFT + half - 4), _RIGHT - half + 16), _TOP - 11, words, anchor="middle", class_="a2a-now")
    # The chosen line comes last, so that it is the one to get a click where lines meet.
    for strategy, (shape, dashes) in sorted(zip(lines, _LOOKS, strict=False), key=lambda each: each[0] == chosen):
        markers = [
            marker(point, strategy, shape)
            for point in _spaced(lines[strategy], curve.present, spot)
            if point.value == curve.present or all(abs(spot(point)[0] - gap) > 22 for gap in breaks)
        ]
        path = line(map(spot, lines[strategy]), stroke_dasharray=dashes)
        yield tag("g", path, markers, class_=_series(strategy == chosen), data_row=strategy)
    yield _step_labels(lines[chosen] if steps_of(lines[chosen]) else max(lines.values(), key=len), spot)


def _series(is_chosen: bool) -> str:
    return "a2a-series a2a-foremost" if is_chosen else "a2a-series"


def _spaced(
    points: Sequence[CurvePoint], present: float, spot: Callable[[CurvePoint], tuple[float, float]]
) -> list[CurvePoint]:
    """Choose points for markers while there is room: the present one, then the ends of steps, then round values."""
    kept: list[CurvePoint] = []
    corners = [before.value for before, _ in steps_of(list(points))]
    for point in sorted(points, key=lambda p: (p.value != present, p.value not in corners, p.value not in WINDOWS)):
        if not kept or (not is_probe(point) and all(math.dist(spot(point), spot(other)) >= _APART for other in kept)):
            kept.append(point)
    return sorted(kept, key=lambda point: point.value)


def _step_labels(points: list[CurvePoint], spot: Callable[[CurvePoint], tuple[float, float]]) -> Iterator[Markup]:
    """Label each step with its window, above and right of its foot. The tallest steps choose first."""
    taken: list[tuple[float, float]] = []
    for before, after in sorted(steps_of(points), key=lambda step: step[1].duplicated - step[0].duplicated):
        (x, top), (_, foot), words = spot(before), spot(after), format_duration(before.value)
        y, width = min((top + foot) / 2 + 4, foot - 9), text_width(words, bold=True) + 8
        if all(abs(x - other_x) > width or abs(y - other_y) > 14 for other_x, other_y in taken):
            taken.append((x, y))
            yield text(x + 8, y, words, class_="a2a-step-at")


def _window_axis(curve: Curve) -> tuple[ChartAxis, list[float]]:
    """Give most room to the windows in which a line moves. Also return the pixels where the scale changes."""
    moving = [p.value for points in curve.lines.values() for p in points if p.duplicated != points[-1].duplicated]
    low, high = min(curve.present, WINDOWS[0]), max(curve.present, WINDOWS[-1])
    knee = next((value for value in (30.0, 60.0, 600.0, 3600.0) if value > max(moving, default=0)), high)
    start, end = _LEFT + _SQUEEZED * (low < WINDOWS[0]), _RIGHT - _SQUEEZED * (knee < high)
    knots = {low: _LEFT, WINDOWS[0]: start, knee: end, high: _RIGHT}

    def place(seconds: float) -> float:
        return float(np.interp(math.log(seconds + 1e-6), np.log(np.array([*knots]) + 1e-6), [*knots.values()]))

    ticks = spaced_ticks(place, [*knots], (each for each in (10.0, 60.0, 600.0, 3600.0, 3.0, 30.0) if each < knee), 38)
    words = {each: format_duration(each) if each <= WINDOWS[-1] else f"{each / WINDOWS[-1]:.3g}d" for each in ticks}
    return ChartAxis(place, words), [(a + b) / 2 for a, b in ((_LEFT, start), (end, _RIGHT)) if a < b]


def _described(point: CurvePoint) -> str:
    if len(point.changes) == 1:
        return f"a window of {format_duration(point.value)}"
    requests, replies = map(percent, point.changes.values())
    return f"{replies} lost each way" if requests == replies else f"{requests} of requests, {replies} of replies lost"


def _loss_label(point: CurvePoint) -> str:
    requests, replies = point.changes.values()
    if requests == replies:
        return "share of requests and of replies lost"
    more, fewer = ("requests", "replies") if requests > replies else ("replies", "requests")
    share = min(requests, replies) / max(requests, replies)
    return f"{more} lost ({fewer}: {f'{share:.2g} times that' if share else 'none'})"
