from xml.etree import ElementTree

import pytest

from simlib import Scenario, simulate
from simlib.model.states import CLIENT, TASK
from simlib.views import graphs, theme
from simlib.views.graph_layout import PLACES, line_of
from tests.browser import text_faults

MACHINES = {"task": TASK, "client": CLIENT}


@pytest.mark.parametrize("name", MACHINES)
def test_every_state_has_a_place_and_no_edge_runs_through_one(name):
    assert set(PLACES[name]) == set(MACHINES[name])
    crossings = {
        (*edge, state)
        for edge in MACHINES[name].edges
        for state, place in PLACES[name].items()
        if any(place.box.holds(point) for point in line_of(name, *edge))
    }
    assert crossings == set()


def test_labels_are_the_runs_counts():
    lost_reply = Scenario(strategy="message-id", workload={"intents": 3}, faults=[{"do": "drop", "at": "send.reply"}])
    result = simulate(lost_reply)
    drawing = ElementTree.fromstring(graphs.machines(result.task_graph, result.client_graph))
    labels = {
        (label.get("data-from"), label.get("data-to")): label[-1].text
        for label in drawing.iterfind(".//*[@class='a2a-count']")
    }
    assert labels["MESSAGE", "FIRST_TASK"] == labels["WORKING", "COMPLETED"] == "3"
    assert labels["MESSAGE", "KEY_HIT"] == labels["BACKING_OFF", "SENDING"] == "1"
    assert ("MESSAGE", "DUPLICATE_TASK") not in labels


@pytest.mark.parametrize("count", [8_888, 88_888, 8_888_888])
def test_labels_stay_apart_with_every_edge_in_use(page, count):
    task, client = TASK.copy(), CLIENT.copy()
    for graph in task, client:
        for data in graph.edges.values():
            data["count"] = count
    for state in "SUBMITTED", "WORKING", "INPUT_REQUIRED":
        task.nodes[state]["stuck"] = count
    page.set_content(f"<style>{theme.css('graphs.css')}</style>{graphs.machines(task, client)}")
    assert text_faults(page.locator("body")) == []
