"""A verdict of "holds" must never be wrong, so these tests try to break what the search says holds."""

import random

import pytest

from simlib import Scenario
from simlib.analysis.progress import drain
from simlib.analysis.search import successors
from simlib.analysis.search.bounds import USUAL_KINDS, Bounds
from simlib.analysis.search.compiled import PlannedFault, Situation
from simlib.analysis.search.jobs import Extension, SearchJobs
from simlib.api.check import check
from simlib.model import ClientTiming
from tests.analysis.search.random_designs import (
    KINDS,
    broken_by,
    random_design,
    random_script,
    random_tree,
    random_workflow,
    sturdy_design,
    uneven,
)
from tests.campaigns import seeds

pytestmark = pytest.mark.usefixtures("search_alone")


def fewest(design, faults=2, **rules):
    """For each property, the number of faults below which the search says that nothing breaks it."""
    result = check(design, faults, require="all", progress=False, **rules)
    unbroken = result._verdict.searched + 1
    return {name: found.fault_count if found.scenario else unbroken for name, found in result.properties.items()}


def children(design, rules, parent):
    return drain(SearchJobs([Situation(design)], rules).grow(10**6, Extension(0, parent))).nodes


@pytest.mark.parametrize("seed", seeds(range(12), quick=1))
@pytest.mark.parametrize("make", [random_design, sturdy_design, random_tree, random_workflow])
def test_no_random_script_breaks_a_property_with_fewer_faults_than_check_needs(make, seed):
    rng = random.Random(seed)
    design, max_delay = make(rng), rng.choice([10, 30, 120])
    kinds = [USUAL_KINDS, ["drop", *KINDS[5:]], rng.sample(USUAL_KINDS, 2), rng.sample(KINDS, 4)][seed % 4]
    needed = fewest(design, kinds=kinds, max_delay=max_delay, budget=2500)
    for _ in range(60):
        script = random_script(rng, design, rng.choice([1, 2, 2, 2]), kinds, max_delay)
        too_easy = [name for name in broken_by(design.vary(faults=script)) if len(script) < needed[name]]
        assert not too_easy, (design, script)


def test_random_scripts_would_catch_a_search_that_missed_a_race():
    design = Scenario(strategy="read-before-resend", workload={"intents": 1})
    rng = random.Random(0)
    scripts = [random_script(rng, design, 1, USUAL_KINDS, 120) for _ in range(60)]
    assert any("no_duplicate" in broken_by(design.vary(faults=script)) for script in scripts)


class EveryPoll:
    repeats = frozenset()

    def __init__(self, *_):
        pass


def polling(client, server, strategy="message-id"):
    return Scenario(strategy=strategy, workload={"intents": 1}, client={"mode": "polling", **client}, server=server)


# In each, only a poll from the middle of a quiet stretch does the harm.
RACES = {
    "it takes two lost polls to miss a deadline": polling({"timeout": 2, "deadline": 17.1}, {"work": 12}),
    "a late cancel lands between effect and end": polling(
        {"stall_cap": 8, "on_stall": "cancel"}, {"work": 12.4, "effect_at": 0.8}
    ),
    "it takes two lost polls to be that late": polling(
        {"timeout": 2, "stall_cap": 10.2, "on_stall": "cancel"}, {"work": 12.8, "effect_at": 0.98}
    ),
    "a question is seen too late to answer": polling(
        {"timeout": 8, "stall_cap": 23.9}, {"work": 18.5, "effect_at": 0.95, "input_rate": 1, "stall_cap": 24.4}
    ),
}


@pytest.mark.parametrize("race", RACES)
def test_polls_that_race_a_deadline_do_not_count_as_alike(race, monkeypatch):
    pruned = fewest(RACES[race], kinds="drop")
    monkeypatch.setattr(successors, "Polls", EveryPoll)
    assert pruned == fewest(RACES[race], kinds="drop")
    assert min(pruned["no_false_failure"], pruned["no_doubt"]) <= 2


@pytest.mark.parametrize("seed", seeds(range(100, 112), quick=1))
def test_leaving_out_alike_polls_and_equivalent_schedules_changes_no_verdict(seed, monkeypatch):
    rng = random.Random(seed)
    short = {"client.mode": "polling", "client.poll": 1, "client.stall_cap": 5, "server.work": 3, "workload.intents": 1}
    design, kinds = random_design(rng).vary(short), ["drop", rng.choice(KINDS[1:])]
    pruned = fewest(design, kinds=kinds, max_delay=12)
    monkeypatch.setattr(successors, "Polls", EveryPoll)
    for shortcut in ("_has_equivalent", "_replicas_are_alike"):
        monkeypatch.setattr(successors.Successors, shortcut, lambda *_: False)
    monkeypatch.setattr(ClientTiming, "ignores_when_late", lambda *_: False)
    monkeypatch.setitem(successors.KINDS_AT, "send.reply", KINDS[:3])
    assert pruned == fewest(design, kinds=kinds, max_delay=12)


def test_a_lag_is_measured_against_calls_that_a_later_fault_opens():
    design, rules = polling({}, {}, "read-before-resend"), Bounds(2, ("drop", "delay"), 120.0)
    firsts = [node for node in children(design, rules, successors.Node()) if node.schedule[0].at == "send.request"]
    seconds = [node for first in firsts for node in children(design, rules, first)]
    # The client looks for its task at 6 s; only if that read is lost does it look again at 12 s.
    alone, together = ({node.schedule[0].by for node in nodes} for nodes in (firsts, seconds))
    assert 6.001 in alone
    assert 12.001 in together - alone


def test_a_lag_can_use_up_a_deadline_without_a_timeout():
    nodes = children(polling({"timeout": 10, "deadline": 30}, {}), Bounds(1, ("delay",), 120.0), successors.Node())
    assert {9.899, 29.951} <= {node.schedule[0].by for node in nodes if node.schedule[0].at == "send.request"}


def test_two_delays_of_one_message_add_up():
    design, rules = polling({}, {}), Bounds(2, ("delay",), 120.0)
    held = successors.Node((PlannedFault("delay", "send.request", 1, 1, 120.0),))
    scripts = [node.schedule for node in children(design, rules, held)]
    lags = {(first.by, second.by) for first, second in scripts if first.step_pass == second.step_pass}
    assert {(5.001, 5.001), (5.001, 120), (120, 120)} <= lags


def test_alike_polls_count_once():
    short, long = (check(polling({}, {"work": work}), 1, kinds="drop").runs for work in (30, 200))
    assert long <= short < 25


@pytest.mark.parametrize("seed", seeds(range(200, 210), quick=1))
@pytest.mark.parametrize("make", [random_design, random_tree, random_workflow])
def test_every_counterexample_replays_from_its_text_and_can_spare_no_fault(make, seed):
    rng = random.Random(seed)
    design = uneven(make(rng), rng).vary(spreads="random") if seed % 2 else make(rng)
    result = check(design, kinds=rng.sample(KINDS, 4), max_delay=30, require="all", budget=800, progress=False)
    for name, found in result.to_dict()["properties"].items():
        if found["holds"] is False:
            replayed = Scenario.from_toml(found["scenario"])
            replayed = replayed.vary(seed=seed)
            assert name in broken_by(replayed)
            assert replayed.vary(faults=found["faults"]) == replayed
            for spared in range(len(found["faults"])):
                assert name not in broken_by(
                    replayed.vary(faults=[*replayed.faults[:spared], *replayed.faults[spared + 1 :]])
                )
