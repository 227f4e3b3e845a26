import pytest

from simlib import LabError, Scenario, presets, simulate
from simlib.analysis.metrics.what_if import second_design, what_if
from simlib.model import run, trace_of
from tests.stories import CROWDED, LOST_REPLY, fan, rough_scenario, trace


def test_what_would_have_fixed_a_lost_reply():
    *_, found = what_if(trace(LOST_REPLY))
    outcomes = {(change.setting, change.value): change.outcome for change in found.changes}
    assert found.tried == found.total
    assert outcomes["strategy", "message-id"] == outcomes["server.effect_key", True] == "exactly_once"
    assert outcomes["client.attempts", 1] == "in_doubt"
    assert not any(key == "client.timeout" for key, _ in outcomes)


def test_the_keys_of_every_hop_are_tried():
    *_, found = what_if(trace_of(fan("pay", faults=[LOST_REPLY], **{"agents.pay.strategy": "message-id"}), 1))
    cures = {(change.setting, change.value) for change in found.changes if change.outcome == "exactly_once"}
    assert {
        ("strategy", "message-id"),
        ("agents.pay.ids", "from-message"),
        ("agents.pay.server.effect_key", True),
    } <= cures


def test_a_second_design_may_have_other_agents():
    for first, second in ((fan("pay"), fan("car", "hotel")), (fan("pay"), Scenario()), (Scenario(), fan("pay"))):
        assert first.vary(second_design(first, second)) == second


def test_each_finding_holds_in_a_whole_run():
    scenario = Scenario.load("workshop").vary({"workload.intents": 150})
    intent = simulate(scenario).intents("duplicated")[0]
    *_, found = what_if(trace_of(scenario, intent))
    assert found.changes
    for change in found.changes:
        assert intent in simulate(scenario.vary({change.setting: change.value})).intents(change.outcome)


def test_a_setting_that_only_moves_the_request_to_another_replica_is_marked():
    *_, found = what_if(trace_of(Scenario(**CROWDED), 1))
    marked = {(change.setting, change.value): change.is_rerouted for change in found.changes}
    assert marked["client.mode", "polling"] and not marked["server.effect_key", True]


def test_it_stops_when_the_reruns_pass_their_limit():
    *_, found = what_if(trace_of(Scenario.load("workshop"), 1), most_reruns=200)
    assert 0 < found.tried < 5 < found.total


def test_skipping_later_intents_changes_no_trace():
    for scenario in [*map(Scenario.load, presets()), *(rough_scenario(seed, intents=150) for seed in range(15))]:
        for intent, whole in run(scenario, record=(1, 40, 75)).traces.items():
            quick = trace_of(scenario, intent)
            assert quick == whole and quick.scenario == scenario


@pytest.mark.parametrize("preset", presets())
def test_a_second_design_takes_the_seed_and_the_faults_of_the_first(preset):
    first = Scenario.load("retry-storm").vary(
        seed=7, faults=[LOST_REPLY], client={"retry_budget": {"ratio": 1, "size": 2}}
    )
    assert first.vary(second_design(first, preset)) == Scenario.load(preset).vary(seed=7, faults=[LOST_REPLY])


def test_ways_to_name_a_second_design():
    first, crashing = Scenario(faults=[LOST_REPLY]), Scenario(faults=[{"do": "crash", "at": "accepted"}])
    assert second_design(first, "Message_ID") == {"strategy": "message-id"}
    assert second_design(first, {"client": {"timeout": "1 min"}}) == {"client.timeout": 60}
    assert second_design(first, {"faults": []}) == {"faults": ()}
    assert second_design(first, crashing) == {"faults": crashing.faults}
    with pytest.raises(LabError, match='did you mean "message-id"'):
        second_design(first, "mesage-id")


def test_a_cure_that_also_holds_on_one_replica_is_not_taken_for_an_accident_of_routing():
    *_, found = what_if(trace(LOST_REPLY, LOST_REPLY | {"intent": 2}, intent=2, server={"replicas": 3}))
    assert found.changes and not any(change.is_rerouted for change in found.changes)
