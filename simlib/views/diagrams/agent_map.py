"""Draw the user on the left, a box for each agent and an arrow for each hop. The style sheet is graphs.css."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import networkx as nx
from markupsafe import Markup

from simlib.analysis.metrics.agents import USER
from simlib.scenario.hops import FIRST_HOP
from simlib.views.diagrams.graphs import ROUTINE, compact, tag_words
from simlib.views.diagrams.routing import Box, Point, arrowhead, svg_points
from simlib.views.svg import Child, part, picture, rect, shorten, tag, text, text_width
from simlib.words import agent_name, plural

WIDTH = 700
_COLUMNS = 4  # a deeper chain goes on in a band below
_TOP, _HEIGHT, _LINE, _GAP = 20, 47, 14, 7
_USER_WIDTH, _WIDEST = 36, 176


def agent_map(graph: nx.DiGraph[str], chosen: str | None = None) -> Markup:
    """With a `chosen` hop, that one stands out and the others can be picked."""
    links, bands = map_layout(graph)
    legend = f"Arrows: requests per intent. Boxes: totals for {plural(graph.graph['intents'], 'intent')}."
    return picture(
        WIDTH,
        map_height(graph),
        captions(legend, bands),
        _half_done(len(graph.graph["partial_intents"]), can_pick=chosen is not None),
        text(16, links[FIRST_HOP][0].imag - 5.5, "user", anchor="middle"),
        text(16, links[FIRST_HOP][0].imag + 10.5, "1", anchor="middle", class_="a2a-figure"),
        (_hop(graph, name, *link, chosen) for name, link in links.items()),
        label="Agents",
        class_="a2a-map",
    )


def captions(legend: str, bands: Mapping[str, float]) -> Child:
    callers = (text(2, top - 5, f"{shorten(name, 600)} calls:", class_="a2a-strong") for name, top in bands.items())
    return text(2, 13, "Agents", class_="a2a-heading"), text(54, 13, legend, class_="a2a-muted"), callers


def agent_box(name: str, box: Box, taken: float = 0) -> Child:
    """Draw an agent's box with its name. Something else has `taken` this much of the name's line."""
    title = shorten(agent_name(name), (box.width - 10 - taken) / 1.1)
    return box.frame(rx=5, class_="a2a-agent"), text(box.left + 5, box.top + 14, title, class_="a2a-strong")


def map_height(graph: nx.DiGraph[str]) -> float:
    return max(box.top + box.height for _, box in map_layout(graph)[0].values()) + 4


def map_layout(graph: nx.DiGraph[str]) -> tuple[dict[str, tuple[Point, Box]], dict[str, float]]:
    """Return each agent's box and the start of its arrow, and the top of each further band, by its caller.

    An agent's first callee stands to its right, and each further one in a row of its own.
    """
    columns = min(nx.dag_longest_path_length(graph), _COLUMNS)
    link = 46 if columns == _COLUMNS else 60
    width = min(_WIDEST, (WIDTH - 2 - _USER_WIDTH) / columns - link)
    height = _HEIGHT + _LINE * max(len(graph.nodes[name].get("workflow", ())) for name in graph)
    links, bands, callers = {}, {}, [USER]

    def place_callees(caller: str, column: int, top: float) -> float:
        """Return the top of the next free row."""
        start = complex(_USER_WIDTH + column * (link + width), top + height / 2)
        for name in graph[caller]:
            links[name] = start, Box(complex(start.real + link + width / 2, top + height / 2), width, height)
            if graph[name] and column + 1 < columns:
                top = place_callees(name, column + 1, top)
            else:
                callers.extend([name] if graph[name] else [])
                top += height + _GAP
        return top

    top = place_callees(callers.pop(), 0, _TOP)
    while callers:
        bands[callers[0]] = top + 18
        top = place_callees(callers.pop(0), 0, top + 18)
    return links, bands


def _hop(graph: nx.DiGraph[str], name: str, start: Point, box: Box, chosen: str | None) -> Markup:
    (caller,) = graph.pred[name]
    agent, rate = graph.nodes[name], graph.edges[caller, name]["requests_per_intent"]
    lines, stuck = list(_lines(agent, len(graph[name]))), tag_words("stuck", agent["stuck_tasks"])
    told = ", ".join([f"{_rate(rate)} requests per intent", *(wordings[0] for wordings, _ in lines), stuck])
    x, tag_width = box.left + 5, text_width(stuck, bold=True) + 4 if agent["stuck_tasks"] else 0
    thickness = min(1.5 + 1.5 * math.log2(max(rate, 1)), 8)
    drawn = [arrow(start, box, thickness, _rate(rate)), agent_box(name, box, tag_width)]
    for row, (wordings, look) in enumerate(lines):
        words = next((each for each in wordings if text_width(each) <= box.width - 8), wordings[-1])
        drawn.append(text(x, box.top + 28 + _LINE * row, words, class_=look))
    if tag_width:
        corner = Box(complex(box.left + box.width - 3 - tag_width / 2, box.top + 10), tag_width, 14)
        drawn.append(tag("g", corner.labelled(stuck), class_="a2a-stuck"))
    return part(
        f"{'user' if caller == USER else agent_name(caller)} → {agent_name(name)}: {told}",
        drawn,
        pick=None if chosen is None else "hop",
        class_="a2a-hop a2a-twice" if agent["duplicate_effects"] else "a2a-hop",
        data_hop=name,
        aria_pressed=None if chosen is None else str(name == chosen).lower(),
    )


def _lines(agent: Mapping[str, Any], callees: int) -> Iterator[tuple[tuple[str, ...], str | None]]:
    """Give each line of a box as its wordings, longest first, and its class."""
    tasks, effects, extra = agent["duplicate_tasks"], agent["effects"], agent["duplicate_effects"]
    yield (plural(tasks, "duplicate task"), f"{compact(tasks)} duplicates"), "a2a-alarm" if tasks else "a2a-muted"
    if callees:
        yield (f"calls {plural(callees, 'agent')}",), "a2a-muted"
    elif extra:
        done, more = f"{compact(effects)} effects", compact(extra)
        in_full = f"{effects:,} effects, {extra:,} too many"
        yield (in_full, f"{done}, {more} extra", f"{done} (+{more})", done), "a2a-alarm"
    else:
        yield (plural(effects, "effect"),), None
    for kind, count in agent["workflow"].items():
        words = tag_words(kind, count)
        yield (words, words.partition(" by ")[0]), None if kind in ROUTINE else "a2a-alarm"


def arrow_line(start: Point, target: Box) -> list[Point]:
    tip, fork = target.centre - target.width / 2 - 1, start + 4
    return [start, tip] if start.imag == tip.imag else [start, fork, complex(fork.real, tip.imag), tip]


def arrow(start: Point, target: Box, width: float, label: Child) -> Markup:
    *corners, tip = arrow_line(start, target)
    return tag(
        "g",
        tag("polyline", points=svg_points([*corners, tip - 8]), stroke_width=1.5),
        tag("polyline", points=svg_points([corners[-1], tip - 8]), stroke_width=width),
        tag("polygon", points=svg_points(arrowhead([tip - 9, tip], 9, 7 + 1.3 * width))),
        # The arrow is too thin to click, so the whole gap before the box stands in for it.
        rect(start.real, target.top, tip.real - start.real, target.height, fill_opacity=0),
        text((start.real + 4 + tip.real) / 2, tip.imag - 9, label, anchor="middle", class_="a2a-figure"),
        class_="a2a-link",
    )


def _rate(requests: float) -> str:
    """Never round to a whole number: 1.004 requests are more than 1."""
    if requests >= 100:
        return compact(round(requests))
    words = f"{requests:.3g}" if requests >= 0.1 else f"{requests:.1g}"
    return words if float(words) == requests or "." in words else f"{requests:.{2 if requests < 10 else 1}f}"


def _half_done(count: int, can_pick: bool) -> Markup | None:
    if not count:
        return None
    words = f"{plural(count, 'intent')} left half done"
    drawn = text(WIDTH - 2, 13, words, anchor="end", class_="a2a-alarm a2a-strong")
    return part("Some of their effects stand, and others do not", drawn, pick="partial" if can_pick else None)
