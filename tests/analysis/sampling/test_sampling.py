import math

import numpy as np
import pytest

from simlib import LabError, Scenario
from simlib.analysis.progress import finish
from simlib.analysis.sampling.batch import set_up
from simlib.analysis.sampling.caveats import warnings_for, why_unknown
from simlib.analysis.sampling.intervals import difference, estimate_of
from simlib.analysis.sampling.plan import Scheme, plan_for
from simlib.analysis.sampling.sampler import sample, sampling
from simlib.analysis.sampling.traffic import thinned_traffic
from simlib.model import run
from simlib.model.engine.clock import SECOND

# The effect comes first, and the client always learns how its task ended: a task that is killed is a false failure.
KILLABLE = Scenario(
    strategy="message-id", client={"timeout": "30s", "attempts": 6}, server={"work": "20s", "effect_at": 0}
)
DEPLOYS = KILLABLE.vary(server={"deploy_every": "6h", "drain": "5s"})
CRASHES = KILLABLE.vary(server={"restart_every": "1h"})
# Idle workers change nothing, but they forbid thinning, so each burst takes several intents with it.
BURSTS = Scenario(network={"request_loss": 0.2, "burst": "5s"}, client={"attempts": 1}, server={"workers": 99})
LOSSES = Scenario(network={"request_loss": 0.2}, client={"attempts": 1})
SEEDS, SLOW = 60, pytest.mark.slow


@pytest.mark.parametrize(
    ("scenario", "outcome", "truth"),
    [
        (LOSSES, "in_doubt", 0.2),
        pytest.param(BURSTS, "in_doubt", 0.2, marks=SLOW),
        pytest.param(DEPLOYS.vary({"server.deploy_every": "100s"}), "false_failure", 15 / 100, marks=SLOW),
        pytest.param(CRASHES.vary({"server.restart_every": "100s"}), "false_failure", 1 - math.exp(-0.2), marks=SLOW),
    ],
    ids=["independent", "bursts", "deploys", "crashes"],
)
def test_intervals_cover_the_truth_about_19_times_in_20(scenario, outcome, truth):
    figures = [estimate_of(sample(scenario.vary(seed=seed), 300), outcome) for seed in range(SEEDS)]
    assert sum(each.low <= truth <= each.high for each in figures) >= 0.9 * SEEDS
    # They are not just wide: at half their width they would miss often.
    assert sum(abs(each.value - truth) <= (each.high - each.low) / 4 for each in figures) < 0.9 * SEEDS
    assert np.mean([each.value for each in figures]) == pytest.approx(truth, rel=0.08)
    if scenario is BURSTS:  # An interval for independent intents would miss often.
        assert sum(abs(each.value - truth) < 1.96 * (0.2 * 0.8 / 300) ** 0.5 for each in figures) < 0.75 * SEEDS


@pytest.mark.slow
def test_intervals_of_percentiles_cover_the_truth():
    slow = Scenario(network={"latency": 0}, client={"timeout": "1d"}, server={"work": {"p50": "8s", "p99": "90s"}})
    samples = [sample(slow.vary(seed=seed), 1000) for seed in range(30)]
    for name, truth in (("time_to_belief_p50", 8), ("time_to_belief_p99", 90)):
        figures = [estimate_of(each, name) for each in samples]
        assert sum(each.low <= truth <= each.high for each in figures) >= 26
        assert np.median([each.high / each.low for each in figures]) < 2


def paired(first, second, intents):
    return finish(sampling([first, second], intents))


def test_paired_differences_cover_the_truth_and_are_narrower_than_unpaired_ones():
    worse = {"network.request_loss": 0.25}
    pairs = [paired(LOSSES.vary(seed=seed), LOSSES.vary(worse, seed=seed), 300) for seed in range(40)]
    changes = [difference(*pair, "in_doubt") for pair in pairs]
    assert sum(change.low <= 0.05 <= change.high for change in changes) >= 36
    unpaired = difference(pairs[0][0], pairs[1][1], "in_doubt")
    assert changes[0].high - changes[0].low < (unpaired.high - unpaired.low) / 2


@pytest.mark.parametrize(
    ("scenario", "truth"), [(DEPLOYS, 15 / 21_600), (CRASHES, 1 - math.exp(-20 / 3600))], ids=["deploys", "crashes"]
)
def test_a_small_sample_sees_a_hundred_restarts_and_what_they_do(scenario, truth):
    drawn = sample(scenario, 2000)
    found = estimate_of(drawn, "false_failure")
    assert sum(drawn.restarts.values()) >= 100
    assert found.seen > 200  # even traffic would show a handful
    assert found.value == pytest.approx(truth, rel=0.25)
    assert found.low < truth < found.high
    assert why_unknown(drawn) is None


def test_the_model_keeps_the_planned_timetable_and_has_the_planned_restarts():
    design = DEPLOYS.vary(server={"restart_every": "2h", "replicas": 3})
    traffic = thinned_traffic(design, np.arange(100) % 3)
    starts = traffic.arrivals.starts
    ledger = run(design.vary(workload={"intents": len(starts)}), arrivals=traffic.arrivals)
    assert np.array(ledger.started)[1:] / SECOND == pytest.approx(starts, abs=1e-5)
    # The run also has the time before and after the counted span.
    share = traffic.span / traffic.arrivals.until
    assert ledger.restarts * share / 2 < sum(traffic.restarts.values()) <= ledger.restarts


@pytest.mark.parametrize("workers", [None, 50], ids=["thinned", "contended"])
def test_even_arrivals_do_not_dodge_even_deploys(workers):
    scenario = DEPLOYS.vary(workload={"interval": "100s"}, server={"deploy_every": "100s", "workers": workers})
    assert run(scenario.vary({"workload.intents": 50})).executions[1:] == [1] * 50
    assert estimate_of(sample(scenario, 1000), "false_failure").value == pytest.approx(0.15, abs=0.02)


def test_early_figures_from_stretches_change_no_final_figure():
    design = DEPLOYS.vary({"server.replicas": 2, "dedup.store": "memory"})
    watched, unwatched = (list(sampling([design], effort=0, is_watched=each)) for each in (True, False))
    first_sizes = [next(step.best()[0].size for step in steps if step.best) for steps in (watched, unwatched)]
    assert first_sizes[0] == 1000 < first_sizes[1]
    assert watched[-1].best()[0].specs == unwatched[-1].best()[0].specs


@pytest.mark.parametrize(
    ("changes", "method"),
    [
        ({}, Scheme.THINNED),
        ({"server.workers": 50}, Scheme.CONTENDED),
        ({"client.retry_budget": {"ratio": 0.1, "size": 5}}, Scheme.CONTENDED),
        ({"client.id_reuse_rate": 0.1}, Scheme.CONTENDED),
        ({"server.replicas": 2, "dedup.store": "memory"}, Scheme.STRETCHES),
        ({"workload.repeat_rate": 0.1, "strategy": "content-hash"}, Scheme.CONTENDED),
        ({"workload.repeat_rate": 0.1}, Scheme.THINNED),
        ({"network.outages": [{"at": 1, "lasts": 1}]}, Scheme.EPISODE),
        ({"server.deploy_every": "off"}, Scheme.PLAIN),
    ],
)
def test_traffic_is_thinned_only_where_intents_do_not_compete(changes, method):
    assert plan_for(DEPLOYS.vary(changes), 1000).scheme is method


def test_too_few_restarts_make_rates_unknown():
    reason = why_unknown(sample(DEPLOYS.vary({"server.workers": 50}), 500))
    assert "0 restarts by deploys" in reason
    assert "server.workers" in reason
    assert "Ask for 648,000 intents" in reason


def test_the_sample_size_that_is_asked_for_sees_enough_restarts():
    scenario = DEPLOYS.vary({"server.workers": 50, "server.deploy_every": "100s"})
    assert "Ask for 3,000 intents" in why_unknown(sample(scenario, 500))
    assert why_unknown(sample(scenario, 3000)) is None


@pytest.mark.parametrize("workers", [None, 50], ids=["thinned", "contended"])
@pytest.mark.slow
def test_rare_deploys_among_endless_crashes_are_not_waited_for(workers):
    server = {"deploy_every": "365d", "restart_every": "10s", "workers": workers}
    design = KILLABLE.vary(server=server, workload={"interval": "1d"})
    spec = sample(design, 100).specs[0]
    assert set_up(spec).traffic.arrivals.until / 10 < 30_000


def test_an_overloaded_or_leaking_server_has_no_rate():
    busy = Scenario(workload={"arrivals": "poisson"}, client={"timeout": "1h"}, server={"workers": 1, "work": "0.5s"})
    assert why_unknown(sample(busy, 2000)) is None
    assert "no steady state" in why_unknown(sample(busy.vary({"server.work": "1.3s"}), 2000))
    assert "hung task" in why_unknown(sample(busy.vary({"server.hang_rate": 1e-6}), 200))


def test_a_load_that_is_not_per_day_is_pointed_out_only_where_it_matters():
    scenario = Scenario(workload={"per_day": 200_000}, server={"workers": 9})
    assert 'workload.interval = "432ms"' in warnings_for(sample(scenario, 200))[0]
    assert warnings_for(sample(scenario.vary({"workload.interval": "432ms"}), 1000)) == []
    assert warnings_for(sample(scenario.vary({"server.workers": "off"}), 200)) == []


def test_the_first_full_budget_is_not_counted():
    scenario = Scenario(network={"request_loss": 1}, client={"retry_budget": {"ratio": 0, "size": 3}})
    assert estimate_of(sample(scenario, 500), "calls_per_intent").value == pytest.approx(1)


def test_hung_tasks_are_stuck_even_if_a_later_deploy_ends_them():
    stuck = estimate_of(sample(DEPLOYS.vary({"server.hang_rate": 0.5}), 2000), "stuck_tasks")
    assert stuck.low < 0.5 * 5 / 6 < stuck.high < 0.5  # those of the last hour before a deploy are not


def test_none_seen_is_bounded_less_tightly_where_one_burst_takes_many():
    rare = {"network.request_loss": 1e-9, "network.burst": "20s"}
    alone = estimate_of(sample(BURSTS.vary(rare, network={"burst": "off"}, server={"work": 0}), 1000), "in_doubt")
    together = estimate_of(sample(BURSTS.vary(rare), 1000), "in_doubt")
    assert (alone.seen, together.seen) == (0, 0)
    assert 3.6 / 1000 < alone.high < 2 * 3.69 / 1000
    assert together.high > 10 * alone.high


def test_typical_intents_of_an_outcome_are_traced():
    for scenario, outcome in ((DEPLOYS, "false_failure"), (BURSTS, "in_doubt"), (LOSSES, "in_doubt")):
        drawn = sample(scenario, 400)
        assert {trace.outcome for trace in drawn.traces(drawn.typical(outcome, 5))} == {outcome}


def test_competing_intents_that_all_begin_at_once_are_refused():
    with pytest.raises(LabError, match="no rate to measure"):
        plan_for(BURSTS.vary({"workload.interval": 0}), 1000)
