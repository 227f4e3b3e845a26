"""Route curves between boxes that have fixed places, and find free spots for their labels."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from simlib.views.svg import Child, rect, text

Point = complex  # x + y·j, which makes curves plain arithmetic
Name = TypeVar("Name", bound=Hashable)

_ARROW = 8  # pixels at a line's end that its arrowhead needs


@dataclass(frozen=True)
class Box:
    centre: Point
    width: float
    height: float

    @property
    def left(self) -> float:
        return self.centre.real - self.width / 2

    @property
    def top(self) -> float:
        return self.centre.imag - self.height / 2

    def frame(self, **attributes: object) -> Child:
        return rect(self.left, self.top, self.width, self.height, **attributes)

    def labelled(self, words: Child, rx: int = 3) -> Child:
        return self.frame(rx=rx), text(self.centre.real, self.centre.imag + 4.3, words, anchor="middle")

    def holds(self, point: Point, margin: float = 0) -> bool:
        offset = point - self.centre
        return abs(offset.real) < self.width / 2 + margin and abs(offset.imag) < self.height / 2 + margin


def route(source: Box, target: Box, via: Sequence[Point] = ()) -> list[Point]:
    """Return a smooth line through `via`, from the edge of one box to the other's, as points a pixel apart."""
    knots = [source.centre, *via, target.centre]
    padded = [knots[0], *knots, knots[-1]]
    points = []
    for before, start, end, after in zip(padded, padded[1:], padded[2:], padded[3:], strict=False):
        length = abs(end - start)
        leaving, arriving = _unit(end - before) * length / 3, _unit(after - start) * length / 3
        for step in range(math.ceil(length)):
            t, s = step / length, 1 - step / length
            points.append(
                s**3 * start + 3 * s * s * t * (start + leaving) + 3 * s * t * t * (end - arriving) + t**3 * end
            )
    return [point for point in points if not source.holds(point) and not target.holds(point, 1)]


def arrowhead(points: Sequence[Point], length: float, width: float) -> list[Point]:
    tip = points[-1]
    heading = _unit(tip - points[-min(len(points), round(length))])
    base = tip - heading * length
    return [tip, base + heading * 0.5j * width, base - heading * 0.5j * width]


def svg_points(points: Iterable[Point]) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)


def place_labels(lines: Mapping[Name, Sequence[Point]], taken: Iterable[Box], size: Point) -> dict[Name, Point]:
    """Find a spot near each line's middle, clear of `taken`, of other labels and if possible of other lines."""
    boxes, spots = list(taken), {}
    dots = {name: np.array(line[::4]) for name, line in lines.items()}
    # Short lines have the least choice, so they choose first.
    for name in sorted(lines, key=lambda name: len(lines[name])):
        line = np.array(lines[name][:-_ARROW:2])
        others = np.concatenate([np.array([], complex), *(dots[other] for other in lines if other != name)])
        centres = np.array([box.centre for box in boxes])
        reaches = np.array([complex(box.width, box.height) + size for box in boxes]) / 2
        crowding = 1000 * _within(line, centres, reaches) + _within(line, others, size / 2 + 2 + 2j)
        cost = crowding + abs(np.linspace(-1, 1, len(line)))
        spots[name] = complex(line[cost.argmin()])
        boxes.append(Box(spots[name], size.real, size.imag))
    return spots


def _within(spots: Any, centres: Any, reach: Any) -> Any:
    """Count for each spot the centres that lie within reach of it, both across and down."""
    offsets = spots[:, None] - centres
    return ((abs(offsets.real) < reach.real) & (abs(offsets.imag) < reach.imag)).sum(axis=1)


def _unit(vector: Point) -> Point:
    return vector / abs(vector)
