"""The task's and the client's state machines, with a run's counts on them. Their style sheet is graphs.css.

They are drawn from networkx graphs whose edges and nodes have a `count`, and whose task states may have `stuck`.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING

from markupsafe import Markup

from simlib.views.graph_layout import HEIGHTS, NODE_HEIGHT, PLACES, WIDTH, Place, line_of
from simlib.views.routing import Box, Point, arrowhead, place_labels, spell
from simlib.views.svg import picture, tag, text, text_width

if TYPE_CHECKING:
    import networkx as nx

Edge = tuple[str, str]

HEIGHT = sum(HEIGHTS.values())
_HEADINGS = {"task": "On the server: tasks", "client": "In the client: intents"}
_ENDS = {"COMPLETED", "FAILED", "CANCELED", "REJECTED", "SUCCEEDED", "UNKNOWN"}
_LABEL = 34 + 15j
_STUCK_WIDTH = 78


def machines(task: nx.DiGraph[str], client: nx.DiGraph[str], note: str = "", hint: str = "") -> Markup:
    """Both machines, one above the other. `note` follows the first heading, and `hint` stands in the corner."""
    rule = HEIGHTS["task"] + 0.5
    return picture(
        WIDTH,
        HEIGHT,
        machine("task", task),
        text(142, 14, note, class_="a2a-muted"),
        text(WIDTH - 2, 14, hint, anchor="end", class_="a2a-muted", data_unsaved=""),
        tag("line", x1=0, x2=WIDTH, y1=rule, y2=rule, stroke="var(--a2a-rule)"),
        tag("g", machine("client", client), transform=f"translate(0 {HEIGHTS['task']})"),
        label="State machines",
        class_="a2a-machines",
    )


def machine(name: str, graph: nx.DiGraph[str]) -> Markup:
    """The "task" or the "client" machine as an SVG group. Edges that nothing took are left out."""
    counts = {(str(a), str(b)): data["count"] for a, b, data in graph.edges(data=True) if data.get("count")}
    stuck = {str(state): data["stuck"] for state, data in graph.nodes.items() if data.get("stuck")}
    spots = _label_spots(name, tuple(counts), tuple(stuck))
    busiest = max(counts.values(), default=1)
    visited = {state for edge in counts for state in edge}
    arrivals = {state: sum(count for (_, target), count in counts.items() if target == state) for state in visited}
    return tag(
        "g",
        text(2, 14 if name == "task" else 17, _HEADINGS[name], class_="a2a-heading"),
        (_edge(name, edge, count, count / busiest) for edge, count in counts.items()),
        (_label(name, edge, count, spots[edge]) for edge, count in counts.items()),
        (_node(name, state, place, arrivals.get(state)) for state, place in PLACES[name].items()),
        (_stuck(state, count) for state, count in stuck.items()),
        data_machine=name,
    )


def _compact(count: int) -> str:
    """At most five characters, which is the room that a label has."""
    return f"{count:,}" if count < 10_000 else f"{count / 1000:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"


@lru_cache(maxsize=256)
def _label_spots(name: str, edges: tuple[Edge, ...], stuck: tuple[str, ...]) -> dict[Edge, Point]:
    taken = [place.box for place in PLACES[name].values()] + [_stuck_box(state) for state in stuck]
    return place_labels({edge: line_of(name, *edge) for edge in edges}, taken, _LABEL)


def _edge(name: str, edge: Edge, count: int, share: float) -> Markup:
    # The square root keeps a rare edge visible beside a busy one.
    width = round(1 + 5 * math.sqrt(share), 1)
    line, head = _shapes(name, edge, width)
    return tag(
        "g",
        tag("polyline", points=line, stroke_width=width),
        tag("polyline", _tooltip(name, edge, count), points=line, class_="a2a-reach"),
        tag("polygon", points=head),
        class_="a2a-edge",
        **_edge_data(name, edge, count),
    )


@lru_cache(maxsize=2048)
def _shapes(name: str, edge: Edge, width: float) -> tuple[Markup, Markup]:
    points, head = line_of(name, *edge), 6 + width
    shaft = points[: -round(head - 2)]
    return Markup(spell([*shaft[::8], shaft[-1]])), Markup(spell(arrowhead(points, head, 5 + 1.6 * width)))


def _label(name: str, edge: Edge, count: int, spot: Point) -> Markup:
    words = _compact(count)
    width = text_width(words) + 4
    return tag(
        "g",
        _tooltip(name, edge, count),
        tag("rect", x=spot.real - width / 2, y=spot.imag - 7, width=width, height=14, rx=5),
        text(spot.real, spot.imag + 4.3, words, anchor="middle"),
        class_="a2a-count",
        role="button",
        tabindex=0,
        **_edge_data(name, edge, count),
    )


def _edge_data(name: str, edge: Edge, count: int) -> dict[str, object]:
    return {"data_pick": "edge", "data_graph": name, "data_from": edge[0], "data_to": edge[1], "data_count": count}


def _tooltip(name: str, edge: Edge, count: int) -> Markup:
    source, target = (PLACES[name][state].label for state in edge)
    return tag("title", f"{source} → {target}: {count:,} time{'s' * (count != 1)}")


def _node(name: str, state: str, place: Place, arrivals: int | None) -> Markup:
    total = tag("tspan", f" {_compact(arrivals)}", class_="a2a-strong") if arrivals and state in _ENDS else None
    left, top = place.x - place.width / 2, place.y - NODE_HEIGHT / 2
    return tag(
        "g",
        tag("title", place.meaning + ("" if arrivals is not None else ". Not reached in this run.")),
        tag("rect", x=left, y=top, width=place.width, height=NODE_HEIGHT, rx=3 if state in _ENDS else 11),
        text(place.x, place.y + 4.3, place.label, total, anchor="middle"),
        class_="a2a-node" + " a2a-end" * (state in _ENDS) + " a2a-unused" * (arrivals is None),
        data_graph=name,
        data_state=state,
        **({} if arrivals is None else {"data_pick": "state", "role": "button", "tabindex": 0}),
    )


def _stuck_box(state: str) -> Box:
    away_from_edges = 20j if state == "INPUT_REQUIRED" else -20j
    return Box(PLACES["task"][state].box.centre + away_from_edges, _STUCK_WIDTH, 16)


def _stuck(state: str, count: int) -> Markup:
    centre = _stuck_box(state).centre
    return tag(
        "g",
        tag("title", f"{count:,} still {state} when the run ended: nothing will ever finish them"),
        tag("rect", x=centre.real - _STUCK_WIDTH / 2, y=centre.imag - 8, width=_STUCK_WIDTH, height=16, rx=3),
        text(centre.real, centre.imag + 4.3, f"{_compact(count)} stuck", anchor="middle"),
        class_="a2a-stuck",
        data_pick="stuck",
        data_state=state,
        data_count=count,
        role="button",
        tabindex=0,
    )
