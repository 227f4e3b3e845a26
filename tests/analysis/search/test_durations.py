"""The search of the task durations, against plain sampling."""

import random

import pytest

from simlib import Scenario, check, simulate
from simlib.analysis.parallel import one_core
from simlib.analysis.search.bounds import USUAL_KINDS
from simlib.analysis.search.jobs import JobResult, SearchJobs
from tests.analysis.search.random_designs import (
    broken_by,
    random_design,
    random_script,
    random_tree,
    uneven,
    with_random_lengths,
)
from tests.campaigns import seeds

pytestmark = pytest.mark.usefixtures("search_alone")

WORK = {"p50": "8s", "p99": "90s"}
CAPPED = Scenario(
    strategy="message-id",
    client={"mode": "polling", "stall_cap": "30s", "on_stall": "cancel-then-new-task"},
    server={"work": WORK},
)


def test_a_band_between_the_p50_and_the_p99_is_found_with_its_share():
    result = check(CAPPED, 0, require="no_duplicate", budget=1)
    found = result.properties["no_duplicate"]
    (work,) = found.work
    (band,) = work.bands
    assert (found.faults, round(band.shortest, 1), round(band.longest, 1)) == ((), 30.2, 60.4)
    assert "the task takes 30.2s to 60.4s (7.5% of tasks)" in repr(result)
    assert simulate(Scenario.from_toml(found.scenario.to_toml())).outcomes["duplicated"] == 1
    sampled = simulate(CAPPED.vary(workload={"intents": 1500})).outcomes["duplicated"] / 1500
    assert sampled == pytest.approx(work.share, abs=0.02)


def test_a_coarse_description_still_has_the_exact_ends_of_a_wide_band(monkeypatch):
    monkeypatch.setattr("simlib.analysis.search.counterexample._EXACT_EFFORT", 0)
    (work,) = check(CAPPED, 0, require="no_duplicate", budget=1).properties["no_duplicate"].work
    assert [(round(band.shortest, 1), round(band.longest, 1)) for band in work.bands] == [(30.2, 60.4)]


@pytest.mark.parametrize("designs", seeds([[91, 115, 171, 200], range(20)], quick=1))
def test_a_band_ends_just_where_plain_runs_stop_breaking(designs):
    def breaks(name, scenario, work, length):
        place = {"agent": work.agent, "intent": work.intent, "nth": work.nth}
        others = [each for each in scenario.lengths if each.model_dump(include=set(place)) != place]
        return name in broken_by(scenario.vary(lengths=[*others, place | {"work": round(length, 3)}]))

    ends = []
    for rng in map(random.Random, designs):  # in the first four, a probe makes two events tie
        design = uneven(random_design(rng), rng).vary(spreads="random")
        for name, found in check(design, 0, require="all", budget=1, progress=False).properties.items():
            ends += [
                (breaks(name, found.scenario, work, end), breaks(name, found.scenario, work, end + outwards))
                for work in found.work
                for band in work.bands
                for end, outwards in zip(band, (-0.003, 0.003), strict=True)
                if end is not None
            ]
    assert set(ends) == {(True, False)}


def test_work_past_the_p99_is_no_fault():
    design = Scenario(strategy="message-id", client={"timeout": "30s"}, server={"work": WORK})
    result = check(design, require="no_doubt")
    assert result.properties["no_doubt"].faults == ()
    assert "the task takes over 92.9s (0.92% of tasks)" in repr(result)


def test_executions_of_one_run_may_differ_in_length():
    found = check(CAPPED, 0, require="no_false_failure").properties["no_false_failure"]
    assert len({each.work for each in found.scenario.lengths}) > 1
    assert "no_false_failure" in broken_by(found.scenario)


def test_executions_that_need_the_same_lengths_are_told_together():
    said = " ".join(repr(check(CAPPED, 0, require="no_false_failure")).split())
    assert "execution 1 takes 30.2s to 60.4s" in said
    assert "each of executions 2 and 3 takes over 60.4s" in said
    assert said.count("% of tasks") == 2


def test_pausing_between_runs_changes_no_verdict():
    at_once = check(CAPPED, 0, require="no_false_failure")
    with one_core():
        assert check(CAPPED, 0, require="no_false_failure").to_dict() == at_once.to_dict()


def test_a_verdict_says_when_it_left_lengths_out():
    result = check(CAPPED, 0, require="no_doubt", budget=1)
    assert result.to_dict()["lengths_cut_at"] == 0
    assert "random sample of task durations" in result.to_dict()["bounds"]


def with_caps_near_the_work(make, seed):
    rng = random.Random(seed)
    return uneven(make(rng), rng).vary(spreads="random", client={"jitter": "none"}), rng


def held_by(result):
    return {name for name, found in result.properties.items() if found.holds}


@pytest.mark.parametrize("seed", seeds(range(300, 310), quick=1))
@pytest.mark.parametrize("make", [random_design, random_tree])
def test_what_holds_with_no_fault_is_never_broken_by_plain_sampling(make, seed):
    design, _ = with_caps_near_the_work(make, seed)
    held = held_by(check(design, 0, require="all", budget=20_000, progress=False))
    for seed in range(80):
        assert not held & broken_by(design.vary(seed=seed)), (design, seed)


@pytest.mark.parametrize("seed", seeds(range(400, 410), quick=0))
@pytest.mark.parametrize("make", [random_design, random_tree])
def test_what_holds_with_one_fault_is_never_broken_at_random_lengths(make, seed):
    design, rng = with_caps_near_the_work(make, seed)
    kinds = rng.sample(USUAL_KINDS, 2)
    held = held_by(check(design, 1, kinds=kinds, max_delay=30, require="all", budget=20_000, progress=False))
    for _ in range(40):
        timed = with_random_lengths(design, rng)
        scripted = timed.vary(faults=random_script(rng, timed, 1, kinds, 30))
        assert not held & broken_by(scripted), scripted


def test_random_lengths_would_catch_a_search_of_the_p50_and_the_p99_alone():
    alone = CAPPED.vary(workload={"intents": 1})
    assert not any("no_duplicate" in broken_by(alone.vary(server={"work": work})) for work in WORK.values())
    rng = random.Random(0)
    assert any("no_duplicate" in broken_by(with_random_lengths(alone, rng)) for _ in range(40))


def test_durations_are_searched_up_to_their_max():
    design = Scenario(strategy="message-id", client={"timeout": "50s"}, server={"work": {"p50": 1, "p99": 3}})
    assert check(design, 0, require="no_doubt")
    found = check(design.vary({"server.work.max": "10min"}), 0, require="no_doubt").properties["no_doubt"]
    assert found.work[0].bands[0].shortest == pytest.approx(152.9, abs=0.01)
    assert "no_doubt" in broken_by(found.scenario)


def test_durations_that_the_allowance_does_not_reach_are_drawn_at_random(monkeypatch):
    def run_out(*_):
        yield
        return JobResult(effort=10**9, is_complete=False)

    monkeypatch.setattr(SearchJobs, "vary", run_out)
    result = check(CAPPED, 0, require="no_duplicate")
    found = result.properties["no_duplicate"]
    assert (found.holds, found.is_sampled) == (False, False)
    assert "no_duplicate" in broken_by(found.scenario)


def test_a_fault_is_tried_with_every_task_at_its_longest_before_the_allowance_runs_out(monkeypatch):
    def run_out(*_):
        yield
        return JobResult(effort=10**9, is_complete=False)

    for job in ("vary", "draw"):
        monkeypatch.setattr(SearchJobs, job, run_out)
    server = {"work": {"p50": 2, "p99": 7, "max": 29}, "on_restart": "resume"}
    design = Scenario(strategy="message-id", client={"mode": "polling", "stall_cap": "37s"}, server=server)
    found = check(design, 1, require="no_doubt", kinds="crash").properties["no_doubt"]
    assert [fault.do for fault in found.faults] == ["crash"]
    assert "no_doubt" in broken_by(found.scenario)


def test_a_violation_that_needs_every_execution_in_one_narrow_band_is_found():
    """Each of nine executions has to outlast its lease, and yet reach its effect before the lease ends."""
    server = {"work": {"p50": 1.9, "p99": 7.25, "max": 29}, "lease": "2s", "effect_key": True}
    design = Scenario(strategy="message-id", client={"timeout": "34s", "on_failed": "new-task"}, server=server)
    found = check(design, 0, require="no_false_failure").properties["no_false_failure"]
    assert "no_false_failure" in broken_by(found.scenario)
