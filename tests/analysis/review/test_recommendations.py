from pathlib import Path

import pytest

from simlib import Scenario, advice, init
from simlib.analysis.sampling.intervals import estimate_of
from simlib.analysis.sampling.sampler import sample
from tests.analysis.review.recommendations import faults_of


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 5, 7))])
def test_each_alternative_passes_its_gate_with_another_seed_or_names_what_is_unmet(seed):
    advised, wrong = faults_of(seed)
    assert advised.changes
    assert wrong == []


@pytest.mark.slow
def test_advice_on_a_chain_is_as_good_as_an_engineers_design():
    design = Scenario.load(Path(__file__).with_name("support.toml"))
    retried = {"strategy": "message-id", "ids": "from-task", "client.on_failed": "new-task"}
    refund = retried | {"client.mode": "polling", "dedup.in_flight": "attach"}
    engineers = design.vary(agents={"refund": refund, "email": retried})
    advised = advice(design)
    expected, found = (estimate_of(sample(each, 8000), "bad") for each in (engineers, advised.design))
    assert advised.unmet == []
    assert found.value <= expected.high
    assert all(hop.client.timeout <= 60 for each in advised.designs for hop in each.hops.values())
    assert any("third party" not in each["builders"] for each in advised.to_dict()["changes"])


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_the_starting_design_polls_and_follows_its_slowest_tasks(seed, tmp_path):
    advised = advice(Scenario.load(init(tmp_path / "design.toml")).vary(seed=seed))
    client = advised.design.client
    assert (advised.design.strategy, client.mode, client.timeout) == ("message-id", "polling", 30)
    assert client.stall_cap > 300  # With the default, about 52 clients a day give up on a healthy task.
    assert advised.to_dict()["changes"][0]["figures"]["bad"]["value"] < 23


@pytest.mark.slow
def test_no_undo_is_asked_for_where_the_usual_fixes_are_enough():
    advised = advice("travel-booking")
    assert advised.unmet == []
    assert not [name for changes in advised.changes for name in changes if name.endswith(".undo")]
