from typing import get_args

import pytest

from simlib import Scenario
from simlib.analysis.review import fix_values
from simlib.analysis.review.deadlines import early_give_ups
from simlib.analysis.review.fixes import BUILDERS, FIXES, Fixed, Placed
from simlib.analysis.review.window import smallest_window
from simlib.live.probes.run import PROBES
from simlib.model.engine.causes import CauseKind
from simlib.scenario.idle import idle_settings
from simlib.scenario.settings import AGENT_SETTINGS, SETTINGS


def fixed(design, name, hop="", keep=()):
    return Fixed(design).with_fixes([Placed(FIXES[name], hop)], keep).design


@pytest.mark.parametrize("fix", FIXES.values(), ids=FIXES)
def test_each_fix_is_declared_whole(fix):
    assert fix.builder in BUILDERS
    assert {*fix.causes, *fix.causes_above} <= {each.value for kind in get_args(CauseKind) for each in kind}
    assert {*fix.along_with, *fix.below} <= FIXES.keys()
    assert bool(fix.confirm) != bool(fix.probes)
    assert set(fix.probes) <= {*PROBES, "drill"}
    assert all((SETTINGS | AGENT_SETTINGS)[name].role == "design" for name in fix.set)
    assert callable(getattr(fix_values, fix.work_out)) if fix.work_out else fix.set


@pytest.mark.parametrize("preset", ["redis-lock", "retry-storm", "visibility-timeout", "approval", "trip-saga"])
def test_a_fix_sets_no_design_choice_that_cannot_act(preset):
    design = Scenario.load(preset)
    for name in FIXES.keys() - {"window"}:
        for hop in design.hops:
            assert idle_settings(fixed(design, name, hop)) == idle_settings(design)


def test_a_window_covers_the_retries_and_the_delays_that_the_gate_tries():
    design = Scenario(strategy="message-id", client={"attempts": 6}, dedup={"window": "11s"})
    assert smallest_window(design).seconds == 57
    assert fixed(design.vary({"require.kinds": "drop"}), "window").dedup.window == 60
    assert fixed(design.vary(require={"faults": 1, "max_delay": "47s"}), "window").dedup.window == 120


def test_a_timeout_fits_short_work_and_is_never_minutes_long():
    assert fixed(Scenario(server={"work": "13s"}), "timeout").client.timeout == 15
    assert fixed(slow := Scenario(server={"work": "73s"}), "timeout") == slow


def test_the_attempts_outlast_an_outage():
    design = Scenario(network={"outages": [{"at": "1s", "lasts": "31s"}]})
    assert fixed(design, "retry").client.attempts == 5  # They are sent after 0, 6, 13, 22 and 35 s.


def test_the_attempts_outlast_refusals_which_come_sooner_than_timeouts():
    design = Scenario(server={"busy": [{"at": "1s", "lasts": "29s"}]})
    assert fixed(design, "retry").client.attempts == 6  # They are sent after 0, 1, 3, 7, 15 and 31 s.
    refusing = Scenario(strategy="message-id", dedup={"in_flight": "conflict"}, server={"work": "23s"})
    assert fixed(refusing, "retry").client.attempts == 6


@pytest.mark.parametrize(("every", "drain"), [("6h", 90), ("2min", 30)])
def test_a_drain_outlasts_the_work_as_far_as_the_next_deploy_leaves_time(every, drain):
    design = Scenario(server={"work": "67s", "replicas": 3, "drain": "7s", "downtime": "5s", "deploy_every": every})
    assert fixed(design, "drain").server.drain == drain


@pytest.mark.parametrize("limit", ["client.stall_cap", "client.deadline", "server.stall_cap"])
def test_a_nested_deadline_outlasts_the_calls_below(limit):
    agents = {"pay": {"client": {"timeout": "23s"}}}
    design = Scenario(client={"mode": "polling"}, server={"calls": ["pay"]}, agents=agents).vary({limit: "41s"})
    assert limit in early_give_ups(design)[0]
    assert fixed(design, "nest") == design.vary({limit: "90s"})
    assert not early_give_ups(fixed(design, "nest"))


def test_a_fix_is_left_out_if_its_main_setting_is_kept():
    design = Scenario(server={"work": "37s"})
    assert fixed(design, "poll", keep=["client.mode"]) == design
    assert fixed(design, "poll", keep=["client.poll"]) == design.vary({"client.mode": "polling"})
    assert fixed(design, "poll").client.poll == 19
