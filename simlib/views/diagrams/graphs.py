"""Draw the task's and the client's state machines, with a run's counts. Their style sheet is graphs.css.

They are drawn from networkx graphs whose edges have a `count`, and whose states may have counts named as in TAGS.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import networkx as nx
from markupsafe import Markup

from simlib.views.diagrams.graph_layout import CALL, HEIGHTS, PLACES, WIDTH, Place, line_of
from simlib.views.diagrams.routing import Box, Point, arrowhead, place_labels, svg_points
from simlib.views.svg import part, picture, rect, tag, text, text_width
from simlib.words import plural

Edge = tuple[str, str]

HEIGHT = sum(HEIGHTS.values())
_HEADINGS = {"task": "On the server: tasks", "client": "In the client: intents"}
_ENDS = {"COMPLETED", "FAILED", "CANCELED", "REJECTED", "SUCCEEDED", "UNKNOWN"}
_LABEL = 34 + 15j
# A tag counts what happened to tasks or clients in a state, without a move. Each has its label and its meaning.
TAGS = {
    "stuck": ("stuck", "still {} when the run ended: nothing will ever finish them"),
    "lost": ("lost", "lost while {}: a restart took the memory store that held them"),
    "redelivered": ("redelivered", "times a lease expired and the work began again, while the task stayed {}"),
    "stopped": ("stopped", "stopped while {}, along with the execution that made the call"),
    "undone": ("undone", "effects that an undo took back while its task was {}"),
    "reruns": ("rerun", "times an answer ran a task again from the start, after it was {}"),
    "skipped": ("skipped by checkpoint", "calls that a checkpoint let an execution skip while {}"),
    "deadlines": ("hit deadline", "reached their deadline while {}"),
    "blocked": ("blocked by breaker", "attempts that an open circuit breaker stopped while {}"),
    "approvals": ("awaited approval", "waited for a person's approval while {}"),
}
ROUTINE = ("undone", "reruns", "skipped", "approvals")  # These are no trouble.
_NOTE_ENDS, _HINT_BEGINS = 398, 540


def machines(
    task: nx.DiGraph[str], client: nx.DiGraph[str], note: str = "", hint: str = "", is_below: bool = False
) -> Markup:
    """Draw one machine above the other. `note` follows the first heading, and `hint` stands in the corner.

    Below the first hop, a client is one call of an execution, and an intent can have many.
    """
    has_room = all(box.left + box.width < _HINT_BEGINS for box in _tag_boxes("task", task).values())
    parts = (
        machine("task", task),
        text(142, 14, note, class_="a2a-muted"),
        text(WIDTH - 2, 14, hint, anchor="end", class_="a2a-muted", data_unsaved="") if has_room else None,
        rect(0, HEIGHTS["task"], WIDTH, 1, fill="var(--a2a-rule)"),
        tag("g", machine("client", client, is_below), transform=f"translate(0 {HEIGHTS['task']})"),
    )
    return picture(WIDTH, HEIGHT, parts, label="State machines", class_="a2a-machines")


def machine(name: str, graph: nx.DiGraph[str], is_below: bool = False) -> Markup:
    """Draw the "task" or the "client" machine as an SVG group. Edges that nothing took are left out."""
    counts = {(str(a), str(b)): data["count"] for a, b, data in graph.edges(data=True) if data.get("count")}
    boxes = _tag_boxes(name, graph)
    places = PLACES[name] | {"START": CALL} if is_below else PLACES[name]
    spots = _label_spots(name, tuple(counts), tuple(boxes.values()))
    busiest = max(counts.values(), default=1)
    arrivals = {state: sum(counts[each] for each in counts if each[1] == state) for edge in counts for state in edge}
    shown = {state: place for state, place in places.items() if state in arrivals or not place.is_rare}
    heading = "In the caller: calls" if is_below else _HEADINGS[name]
    return tag(
        "g",
        text(2, 14 if name == "task" else 17, heading, class_="a2a-heading"),
        (_edge(name, edge, count, count / busiest) for edge, count in counts.items()),
        (_label(name, edge, count, spots[edge]) for edge, count in counts.items()),
        (_node(name, state, place, arrivals.get(state)) for state, place in shown.items()),
        (_tag(name, state, kind, graph.nodes[state][kind], box) for (state, kind), box in boxes.items()),
        data_machine=name,
    )


def compact(count: int) -> str:
    """Write a count in at most five characters, which is the room that a label has."""
    return f"{count:,}" if count < 10_000 else f"{count / 1000:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"


@lru_cache(maxsize=256)
def _label_spots(name: str, edges: tuple[Edge, ...], tags: tuple[Box, ...]) -> dict[Edge, Point]:
    taken = [*(place.box for place in PLACES[name].values()), *tags]
    return place_labels({edge: line_of(name, *edge) for edge in edges}, taken, _LABEL)


def _edge(name: str, edge: Edge, count: int, share: float) -> Markup:
    # The square root keeps a rare edge visible beside a busy one.
    width = round(1 + 5 * math.sqrt(share), 1)
    line, head = _shapes(name, edge, width)
    reach = tag("polyline", tag("title", _told(name, edge, count)), points=line, class_="a2a-reach")
    drawn = tag("polyline", points=line, stroke_width=width), reach, tag("polygon", points=head)
    return tag("g", drawn, class_="a2a-edge", data_pick="edge", **_edge_data(name, edge, count))


@lru_cache(maxsize=2048)
def _shapes(name: str, edge: Edge, width: float) -> tuple[Markup, Markup]:
    points, head = line_of(name, *edge), 6 + width
    shaft = points[: -round(head - 2)]
    return Markup(svg_points([*shaft[::8], shaft[-1]])), Markup(svg_points(arrowhead(points, head, 5 + 1.6 * width)))


def _label(name: str, edge: Edge, count: int, spot: Point) -> Markup:
    drawn = Box(spot, text_width(compact(count)) + 4, 14).labelled(compact(count), rx=5)
    return part(_told(name, edge, count), drawn, pick="edge", class_="a2a-count", **_edge_data(name, edge, count))


def _edge_data(name: str, edge: Edge, count: int) -> dict[str, Any]:
    return {"data_graph": name, "data_from": edge[0], "data_to": edge[1], "data_count": count}


def _told(name: str, edge: Edge, count: int) -> str:
    return f"{PLACES[name][edge[0]].label} → {PLACES[name][edge[1]].label}: {plural(count, 'time')}"


def _node(name: str, state: str, place: Place, arrivals: int | None) -> Markup:
    total = tag("tspan", f" {compact(arrivals)}", class_="a2a-strong") if arrivals and state in _ENDS else None
    drawn = place.box.labelled([place.label, total], rx=3 if state in _ENDS else 11)
    told, look = f"{place.label}: {place.meaning}", "a2a-node a2a-end" if state in _ENDS else "a2a-node"
    data: dict[str, Any] = {"data_graph": name, "data_state": state}
    if arrivals is None:
        return part(f"{told}. Not reached in this run.", drawn, class_=f"{look} a2a-unused", **data)
    return part(told, drawn, pick="state", class_=look, **data)


def _tag_boxes(name: str, graph: nx.DiGraph[str]) -> dict[tuple[str, str], Box]:
    """Place each state's tags in a row, above or below it, whichever is away from the edges."""
    boxes: dict[tuple[str, str], Box] = {}
    for state, data in sorted(graph.nodes.items(), key=lambda node: PLACES[name][node[0]].x):
        widths = {kind: text_width(tag_words(kind, data[kind])) + 12 for kind in TAGS if data.get(kind)}
        place, total = PLACES[name][state], sum(widths.values())
        x, y = place.x - total / 2, place.y + (20 if place.y > 100 else -20)
        if state == "WORKING":
            x = min(max(x, _NOTE_ENDS), WIDTH - total)
        elif state == "SENDING":
            x -= 30  # or the edge to "succeeded" would seem to leave the tag
        x = max(x, 0)
        if any(box.centre.imag == y and box.left + box.width > x for box in boxes.values()):
            y += 17 if place.y > 100 else -17  # its neighbour's tags are in the way
        for kind, width in widths.items():
            boxes[str(state), kind] = Box(complex(x + width / 2, y), width - 2, 16)
            x += width
    return boxes


def tag_words(kind: str, count: int) -> str:
    return f"{compact(count)} {TAGS[kind][0]}"


def _tag(name: str, state: str, kind: str, count: int, box: Box) -> Markup:
    told, drawn = f"{count:,} {TAGS[kind][1].format(PLACES[name][state].label)}", box.labelled(tag_words(kind, count))
    look = "a2a-stuck" if kind == "stuck" else "a2a-tally a2a-routine" if kind in ROUTINE else "a2a-tally"
    return part(told, drawn, pick=kind, class_=look, data_graph=name, data_state=state, data_count=count)
