import numpy as np
import pytest

from simlib import Scenario, estimate, init
from simlib.analysis.progress import finish
from simlib.analysis.sampling.batch import EXTREME_WORK, set_up
from simlib.analysis.sampling.intervals import difference, estimate_of, gamma_point, student
from simlib.analysis.sampling.plan import PILOT
from simlib.analysis.sampling.proposals import Skew
from simlib.analysis.sampling.sampler import sample, sampling
from simlib.model import run
from simlib.scenario.measures import Measure

PER_DAY = 200_000
SLOW = {"p50": "8s", "p99": "90s"}


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    return Scenario.load(init(tmp_path_factory.mktemp("starter") / "design.toml")).vary(strategy="message-id")


@pytest.fixture(scope="module")
def false_failures(starter):
    """A day: tasks that a deploy kills after their effect, while the client's three tries still last."""
    outlasts, ages = starter.server.work.share_above, np.arange(30, 93, 0.02)
    # The replicas are killed 30, 62 and 94 s into a deploy, and each gets half the traffic while another is out.
    shares = 1 / 3 + np.where(ages < 62, 1 / 2, 1 / 3) + 1 / 2
    killed = np.array([outlasts(age) - outlasts(2 * age) for age in ages])
    return 4 / 0.432 * 0.02 * float(shares @ killed)


def holds(found, truth):
    return found.low <= truth <= found.high


@pytest.mark.slow
def test_the_starter_design_gets_sharp_figures(starter, false_failures):
    drawn = sample(starter, 100_000)
    found = {name: estimate_of(drawn, name).times(PER_DAY) for name in ("false_failure", "in_doubt", "duplicated")}
    assert holds(found["false_failure"], false_failures)
    for name in ("false_failure", "in_doubt"):
        assert 0.8 * found[name].value < found[name].low < found[name].high < 1.2 * found[name].value
    assert found["duplicated"].seen == 0 < found["duplicated"].high < 3


@pytest.mark.slow
def test_the_effect_of_deploys_is_told_and_covered(starter, false_failures):
    changes = []
    for seed in range(20):  # One figure varies by 40%.
        designs = [starter.vary({"server.deploy_every": every, "seed": seed}) for every in ("off", "6h")]
        changes.append(difference(*finish(sampling(designs, 2000)), "false_failure").times(PER_DAY))
    assert sum(holds(change, false_failures) for change in changes) >= 18
    assert np.mean([change.value for change in changes]) == pytest.approx(false_failures, rel=0.2)


@pytest.mark.slow
def test_estimate_works_with_replicas_and_deploys(starter, false_failures):
    found = estimate(starter, "false_failure")
    assert found.weighted
    assert 0.7 * false_failures < found.low * PER_DAY < false_failures < found.high * PER_DAY < 1.3 * false_failures


@pytest.mark.parametrize(("begins", "width"), [(30, 0.1), (61, 1), (180, 5)])
@pytest.mark.slow
def test_a_narrow_window_of_trouble_is_covered_whether_it_is_seen_or_not(begins, width):
    client = {"timeout": 30, "backoff": 0, "attempts": 9}
    design = Scenario(strategy="message-id", network={"latency": 0}, client=client, server={"work": SLOW})
    truth = design.server.work.share_above(begins) - design.server.work.share_above(begins + width)
    inside = Measure("inside", "", lambda records: abs(records["time_to_belief"] - begins - width / 2) < width / 2)
    found = []
    for seed in range(40):
        found.append(estimate_of(sample(design.vary(seed=seed), 400), inside))
    assert sum(holds(each, truth) for each in found) >= 36
    assert any(not each.seen for each in found)


@pytest.mark.slow
def test_rare_outcomes_of_faults_and_slow_work_together_are_covered():
    # The work outlasts the first try, and the key is then forgotten.
    design = Scenario(
        strategy="message-id",
        network={"latency": 0},
        client={"timeout": "70s", "attempts": 2, "backoff": 0},
        server={"work": SLOW},
        dedup={"forget_rate": 0.003},
    )
    truth = design.server.work.share_above(70) * 0.003
    found = [estimate_of(sample(design.vary(seed=seed), 1500), "duplicated") for seed in range(20)]
    assert sum(holds(each, truth) for each in found) >= 18
    assert np.mean([each.value for each in found]) == pytest.approx(truth, rel=0.3)
    assert np.mean([each.seen for each in found]) > 5  # a plain sample would show one in 12 tries


def test_a_retry_meets_a_replica_that_is_down_as_often_as_under_real_traffic():
    design = Scenario(
        workload={"interval": "50ms", "arrivals": "poisson"},
        client={"timeout": "1s", "attempts": 2, "backoff": 0},
        server={"replicas": 2, "restart_every": "5h", "downtime": "100s", "work": 0},
    )
    # One of the two is down for 200 s in 5 hours, and then each try meets it half the time. Strict turns never would.
    assert estimate_of(sample(design, 2000), "in_doubt").value == pytest.approx(200 / 18_100 / 4, rel=0.25)


def test_borrowed_proposals_pair_a_design_more_closely(starter):
    base, varied = sample(starter, 2000), starter.vary({"server.deploy_every": "3h"})
    own, borrowing = (finish(sampling([starter, varied], 2000, like=like)) for like in (None, base))
    assert difference(*borrowing, "bad").seen < difference(*own, "bad").seen


def test_a_change_that_does_nothing_shows_no_difference(starter):
    pair = finish(sampling([starter, starter.vary({"dedup.window": "12h"})], 1500))
    for name in ("bad", "calls_per_intent", "time_to_belief_p99"):
        change = difference(*pair, name)
        assert (change.value, change.seen) == (0, 0)
        assert name == "bad" or change.low == change.high == 0


def test_where_no_proposal_reaches_an_uneventful_sample_proves_nothing():
    design = Scenario(network={"reply_loss": 1e-7, "burst": "1s"}, server={"work": 0})
    assert estimate_of(sample(design, 400), "false_success").high > 3.6 / 400


def test_an_intent_can_be_traced_under_another_design(starter):
    drawn = sample(starter, 1500)
    intents = drawn.typical("in_doubt", 3)
    before, after = drawn.traces(intents), drawn.traces(intents, starter.vary({"client.timeout": "1h"}))
    assert [each.outcome for each in (*before, *after)] == ["in_doubt"] * 3 + ["exactly_once"] * 3
    assert [each.started for each in before] == [each.started for each in after]


def test_runs_deal_their_proposals_independently(starter):
    specs = sample(starter, 1000).specs
    dealt = [[proposal.name for proposal in set_up(spec).proposals] for spec in specs]
    assert len({tuple(names[start : start + 30]) for names in dealt for start in range(70)}) == 700


def test_where_most_intents_are_eventful_the_tuner_chooses_plain_sampling(starter):
    assert sample(Scenario.load("hardened"), 1100).specs[-1].mixture.is_plain
    assert not sample(starter, 1100).specs[-1].mixture.is_plain


@pytest.mark.parametrize("name", ["approval", pytest.param("trip-saga", marks=pytest.mark.slow)])
def test_a_common_event_leaves_the_bound_narrower_than_a_plain_run_of_as_many_steps(name):
    design = Scenario.load(name).vary({"workload.intents": 500})
    drawn = sample(design, 4000)
    plain_intents = 500 * sum(batch.steps for batch in drawn.batches) / run(design).steps
    assert drawn.unseen_share < 1 / plain_intents


def test_the_extreme_durations_of_each_agent_weigh_less_than_in_a_plain_run():
    agents = {name: {"server": {"work": {"p50": "1s", "p99": "4s"}}} for name in ("stock", "email", "refund")}
    calling = {"calls": [*agents], "work": {"p50": "2s", "p99": "7s"}, "failure_rate": "3%"}
    drawn = sample(Scenario(server=calling, agents=agents, client={"timeout": "9min"}), 3000)
    is_extreme = np.concatenate([batch.draws.had_extreme_work(EXTREME_WORK) for batch in drawn.batches])
    assert drawn.weights[PILOT:][is_extreme[PILOT:]].max() < 0.5 / drawn.intents


def test_a_bound_does_not_widen_as_a_sample_of_well_known_faults_grows():
    design = Scenario(strategy="message-id", network={"reply_loss": 0.004})
    small = sample(design, 1000)
    assert estimate_of(sample(small, 4300), "duplicated").high <= estimate_of(small, "duplicated").high < 1e-5


@pytest.mark.parametrize("skew", [Skew(1, 0.1), Skew(0.4, 1, 4, floor=0.005), Skew(0.8, 0.002, 1.5, is_fast=True)])
def test_a_skew_draws_with_the_density_that_it_claims(skew):
    tails = np.array([skew.tail(draw) for draw in (np.arange(100_000) + 0.5) / 100_000])
    for low, high in ((0.001, 0.05), (0.9985, 0.9999) if skew.is_fast else (0.05, 0.09)):
        weights = ((low < tails) & (tails < high)) / skew.density(tails)
        assert weights.mean() == pytest.approx(high - low, rel=0.01)


def test_the_points_of_distributions_are_those_of_the_tables():
    for freedom, point in ((4, 2.7764), (9, 2.2622), (19, 2.0930), (99, 1.9842)):
        assert student(freedom) == pytest.approx(point, rel=0.001)
    for shape, low, high in ((1, 0.0253, 3.6889), (2.5, 0.4156, 6.4163), (40, 28.577, 53.314)):
        assert gamma_point(shape, shape, 1.96) == pytest.approx(high, rel=0.01)
        assert gamma_point(shape, shape, -1.96) == pytest.approx(low, abs=0.03)


def test_estimate_warns_where_a_caller_gives_up_too_soon():
    assert any("too short for the calls below" in warning for warning in estimate("three-layers").warnings)


def test_under_another_design_an_intent_repeats_its_own_faults_and_meets_no_others():
    failing = Scenario(workload={"per_day": 9000}, server={"failure_rate": "0.01%"})
    drawn = sample(failing, 2000)
    picked = sorted(set(drawn.typical("clean_failure", 40)))
    assert len(picked) > 20
    assert {trace.outcome for trace in drawn.traces(picked, failing.vary(name="the same"))} == {"clean_failure"}
    retrying = failing.vary({"client.on_failed": "new-task", "client.attempts": 2})
    assert {trace.outcome for trace in drawn.traces(picked, retrying)} == {"exactly_once"}
