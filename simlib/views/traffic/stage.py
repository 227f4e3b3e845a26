"""Draw what the dots move on: the two state machines with the network between them, and a chain's map above."""

from __future__ import annotations

import json
from collections.abc import Iterable

import networkx as nx
import numpy as np
from markupsafe import Markup

from simlib.analysis.metrics.agents import USER
from simlib.analysis.traffic import Recording
from simlib.model.engine.states import CLIENT, TASK, ClientState, Entry, TaskState
from simlib.scenario.hops import FIRST_HOP
from simlib.views.diagrams.agent_map import agent_box, arrow, arrow_line, captions, map_height, map_layout
from simlib.views.diagrams.graph_layout import HEIGHTS, NODE_HEIGHT, PLACES, WIDTH, line_of
from simlib.views.diagrams.graphs import TAGS, machine
from simlib.views.diagrams.routing import Box, Point, route, svg_points
from simlib.views.svg import Child, picture, rect, shorten, tag, text
from simlib.views.traffic.motion import Motion, Route, downtimes
from simlib.words import agent_name

_GRAPHS = {"task": TASK, "client": CLIENT}
_NETWORK_TOP, _NETWORK_HEIGHT = HEIGHTS["task"], 40
_CLIENT_TOP = _NETWORK_TOP + _NETWORK_HEIGHT
_MIDDLE = (_NETWORK_TOP + _NETWORK_HEIGHT / 2) * 1j
_POLLS_AT = {"other request": 668, "other reply": 684}
_EFFECTS_AT = {"effect": 696 + 22j, "extra effect": 696 + 76j}  # The words end here.
_PITCH = 15  # The dots of a pile are this far apart.
_PILE_GAP = NODE_HEIGHT / 2 + 6  # A pile begins this far from the middle of its state.
_STRIDE = 10  # The points of a path are this far apart.


class Stage:
    def __init__(self, recording: Recording, hop: str, motion: Motion) -> None:
        self._recording, self._hop, scenario = recording, hop, recording.scenario
        callers = {FIRST_HOP: USER, **scenario.callers}
        agents: nx.DiGraph[str] = nx.DiGraph([(caller, name) for name, caller in callers.items()])
        self._links, self._bands = map_layout(agents) if scenario.agents else ({}, {})
        self._top = map_height(agents) if scenario.agents else 0
        self._has_polls = any(dot.shape == "poll" for dot in motion.dots)
        self._graphs = {name: _counted(name, motion) for name in _GRAPHS}

    def picture(self, label: str) -> Markup:
        """Draw the stage with the counts at the end of play. The page sets them to those of the present moment."""
        scenario, hop = self._recording.scenario, self._hop
        client = machine("client", self._graphs["client"], is_below=bool(hop))
        machines = (
            machine("task", self._graphs["task"]),
            text(142, 14, f"at {shorten(agent_name(hop), 200)}", class_="a2a-muted") if scenario.agents else None,
            self._network(),
            tag("g", client, transform=f"translate(0 {_CLIENT_TOP})"),
            self._downtime(),
        )
        height, below = self._top + _CLIENT_TOP + HEIGHTS["client"], f"translate(0 {self._top:g})"
        parts = self._map() if scenario.agents else None, tag("g", machines, transform=below)
        return tag(
            "div", picture(WIDTH, height, parts, label=label), class_="a2a-view", style=f"--aspect:{WIDTH / height:.3f}"
        )

    def path(self, way: Route) -> dict[str, list[float]]:
        """Give a route's points, evenly spaced. Its `pile` is where dots wait at its end: x, y, columns and rows."""
        if way.picture == "map":
            points, pile = self._across_the_map(way)
        elif way.picture == "network":
            points, pile = [point + self._top * 1j for point in _across_the_network(way)], []
        else:
            points, pile = self._along_an_edge(way)
        lengths = np.concatenate([[0], np.abs(np.diff(points)).cumsum()])
        even = np.interp(np.linspace(0, lengths[-1], int(lengths[-1] / _STRIDE) + 2), lengths, np.array(points))
        return {
            "points": [round(part, 1) for point in even.tolist() for part in (point.real, point.imag)],
            "pile": pile,
        }

    def _along_an_edge(self, way: Route) -> tuple[list[Point], list[float]]:
        name, graph = way.picture, self._graphs[way.picture]
        top = self._top + (_CLIENT_TOP if name == "client" else 0)
        source, target = PLACES[name][way.source], PLACES[name][way.target]
        points = [point + top * 1j for point in (source.box.centre, *line_of(name, way.source, way.target))]
        if not graph.out_degree(way.target):
            return points, []
        columns, y = target.width // _PITCH + 1, target.y + _PILE_GAP
        rows = min(4, max(1, (HEIGHTS[name] - y) // _PITCH))
        if target.y > HEIGHTS[name] / 2 and any(graph.nodes[way.target][kind] for kind in TAGS):
            y, rows = target.y - _PILE_GAP, 1  # The state's tags are below it.
        return [*points, target.box.centre + top * 1j], [target.x - (columns - 1) * _PITCH / 2, top + y, columns, rows]

    def _across_the_map(self, way: Route) -> tuple[list[Point], list[float]]:
        start, box = self._links[way.source]
        line = arrow_line(start, box)
        if way.target == "task":
            first = box.centre + complex(11 - box.width / 2, 14)
            return [line[-1], first], [first.real, first.imag, (box.width - 8) // _PITCH, 1]
        middle = (line[-2] + line[-1]) / 2
        if way.target == "request":
            return [*line[:-1], middle] if way.dies else line, []
        return [point + 12j for point in ([line[-1], middle] if way.dies else line[::-1])], []

    def _network(self) -> Markup:
        y = _MIDDLE.imag + 4
        band = Box(WIDTH / 2 + _MIDDLE, WIDTH, _NETWORK_HEIGHT)
        cut = text(205, y - 8, "The network is cut", class_="a2a-heading")
        wires = (Route("network", "", "request"), Route("network", TaskState.COMPLETED, "reply"))
        return tag(
            "g",
            band.frame(rx=6, class_="a2a-network"),
            self._during_outages(self._hop, band.frame(rx=6), cut),
            (tag("polyline", points=svg_points(_across_the_network(wire)[::6]), class_="a2a-lane") for wire in wires),
            text(5, y, "Network", class_="a2a-heading"),
            text(124, y - 10, "requests", class_="a2a-muted"),
            text(420, y - 10, "replies", class_="a2a-muted"),
            text(658, y + 10, "polls and events", anchor="end", class_="a2a-muted") if self._has_polls else None,
        )

    def _downtime(self) -> Markup:
        replicas = self._recording.scenario.hops[self._hop].server.replicas
        words = ["The server is down"] if replicas == 1 else [tag("tspan"), f" of {replicas} replicas down"]
        veil = tag("rect", width=WIDTH, height=_NETWORK_TOP - 2, rx=6)
        return _during(downtimes(self._recording, self._hop), veil, text(250, 116, words, class_="a2a-heading"))

    def _during_outages(self, hop: str, *children: Child) -> Markup:
        outages = self._recording.scenario.hops[hop].network.outages
        return _during([(outage.at, outage.at + outage.lasts) for outage in outages], *children)

    def _map(self) -> Markup:
        words = captions("Arrows count the SendMessage requests so far.", self._bands)
        agents = (self._agent(name, *link) for name, link in self._links.items())
        return tag("g", words, text(16, 48, "user", anchor="middle"), agents, class_="a2a-map")

    def _agent(self, name: str, start: Point, box: Box) -> Markup:
        duplicates = "duplicate tasks: ", counter("tspan", "map", name, "duplicate")
        return tag(
            "g",
            self._during_outages(name, rect(start.real + 2, box.top, box.left - start.real - 4, box.height, rx=5)),
            arrow(start, box, 1.5, counter("tspan", "map", name, "requests")),
            agent_box(name, box),
            _during(downtimes(self._recording, name), box.frame(rx=5)),
            text(box.left + 5, box.top + 27, duplicates, class_="a2a-muted"),
            class_="a2a-hop a2a-shown" if name == self._hop else "a2a-hop",
            data_hop=name,
        )


def counter(element: str, *name: str) -> Markup:
    """Write an element in which the page keeps one of the motion's counts."""
    return tag(element, "0", data_counter=" ".join(name))


def _during(periods: Iterable[tuple[float, float]], *children: Child) -> Markup:
    return tag("g", children, class_="a2a-disruption", data_during=json.dumps(list(periods)))


def _counted(name: str, motion: Motion) -> nx.DiGraph[str]:
    graph = _GRAPHS[name].copy()
    for edge, data in graph.edges.items():
        data["count"] = len(motion.counts.get((name, *edge), ()))
    for state, data in graph.nodes.items():
        data.update({kind: len(motion.counts.get((name, state, kind), ())) for kind in TAGS})
    return graph


def _across_the_network(way: Route) -> list[Point]:
    """Lead a message between the machines. One that is lost gets as far as the middle of the network."""
    tasks, sending = PLACES["task"], PLACES["client"][ClientState.SENDING].box
    client = Box(sending.centre + _CLIENT_TOP * 1j, sending.width, sending.height)
    if way.target in _EFFECTS_AT:
        return [_EFFECTS_AT[way.target], _EFFECTS_AT[way.target] - 14j]
    if way.target in _POLLS_AT:
        ends = [_POLLS_AT[way.target] + _MIDDLE + dy for dy in (18j, -18j)]
        start, end = ends if way.target == "other request" else ends[::-1]
        return [start, (start + end) / 2 if way.dies else end]
    if way.target == "request":
        line = route(client, tasks[Entry.MESSAGE].box, (140 + _MIDDLE + 20j, 90 + _MIDDLE - 4j, 66 + 130j))
        return [point for point in line if not way.dies or point.real > 104]
    server = tasks[way.source].box if way.source else Box(330 + 150j, 1, 1)
    x = min(max(server.centre.real - 70, 340), 552)
    line = route(server, client, (x + _MIDDLE - 40j, x - 40 + _MIDDLE, 225 + _MIDDLE + 2j, 178 + _MIDDLE + 36j))
    return [point for point in line if not way.dies or point.real > x / 2 + 80 or point.imag < _NETWORK_TOP]
