import json
import math
from statistics import NormalDist

import pytest

from simlib import LabError, estimate
from simlib.cli import main
from tests.small import small, tally


def lossy(loss, strategy="none", **keys):
    return small(strategy, network__request_loss=loss, network__reply_loss=loss, **keys)


@pytest.mark.parametrize(
    ("scenario", "outcome", "truth"),
    [
        (lossy(1e-6), "duplicated", 1e-6),  # the first reply is lost
        # That, and either half of the read.
        (lossy(1e-5, "read-before-resend", client__failed_read="resend"), "duplicated", 1e-5 * 2e-5),
        (lossy(1e-5, "message-id"), "in_doubt", 2e-5**3),
        (small(network__duplication=1e-9), "duplicated", 1e-9),
        (small(server__failure_rate=1e-4, client__on_failed="new-task"), "clean_failure", 1e-12),
        (small("message-id", server__hang_rate=1e-8), "in_doubt", 1e-8),
        (small(network__stream_cut=1e-7, client__mode="streaming", client__on_cut="resend"), "duplicated", 3e-7),
        (small(server__late_failure_rate=1e-7), "false_failure", 1e-7),
        (small(client__crash_rate=1e-7, client__remembers="nothing"), "duplicated", 2e-7),  # at either of two steps
        (small("message-id", network__reply_loss=1e-5, client__reissue_rate=1e-4), "duplicated", 1e-9),
        (small("message-id", network__reply_loss=1e-5, dedup__forget_rate=1e-4), "duplicated", 1e-9),
        (small("message-id", dedup__outage_rate=1e-4), "clean_failure", 1e-12),
    ],
)
@pytest.mark.slow
def test_against_closed_forms(scenario, outcome, truth):
    found = estimate(scenario, outcome)
    assert found.rate == pytest.approx(truth, rel=0.1)
    assert 0.9 * found.rate < found.low < found.rate < found.high < 1.1 * found.rate


@pytest.mark.slow
def test_a_slow_execution_is_found_beside_a_rarer_loss():
    scenario = lossy(1e-9, server__work={"p50": "1s", "p99": "2s"})
    slow = NormalDist().cdf(-math.log(4.9) / math.log(2) * 2.32635)
    assert estimate(scenario, "duplicated").rate == pytest.approx(slow + 1e-9, rel=0.1)


@pytest.mark.slow
def test_a_request_that_stays_slow_is_one_random_draw():
    scenario = small(server__work={"p50": "1s", "p9999": "4.9s"}, server__slow="by-request")
    assert estimate(scenario, "duplicated").rate == pytest.approx(1e-4, rel=0.15)
    keyed = scenario.vary({"server.effect_key": True})
    assert estimate(keyed, "in_doubt").rate == pytest.approx(1e-4, rel=0.15)


@pytest.mark.slow
def test_against_plain_sampling_where_both_work():
    keys = {"client__mode": "polling", "client__reads": 2, "server__work": {"p50": "1s", "p99": "4s"}}
    scenario = lossy(0.08, "message-id", workload__intents=12_000, client__attempts=2, **keys)
    plain = tally(scenario)["in_doubt"] / 12_000
    assert estimate(scenario, "in_doubt").rate == pytest.approx(plain, rel=0.15)


@pytest.mark.slow
def test_the_interval_covers_the_truth_although_sampling_stops_early():
    found = [estimate(lossy(1e-6, seed=seed), "duplicated") for seed in range(40)]
    assert sum(each.low <= 1e-6 <= each.high for each in found) >= 35
    assert all(each.low > 0 for each in found)


def test_common_faults_that_add_up_to_a_rare_outcome():
    found = estimate(small("message-id", network__request_loss=0.05, client__attempts=6), "in_doubt")
    assert found.rate == pytest.approx(0.05**6, rel=0.1)


@pytest.mark.slow
def test_what_is_never_seen_gets_a_bound_and_no_zero():
    found = estimate(lossy(1e-6, "message-id"), "duplicated")
    assert found.low == 0 < found.high
    assert "never seen" in found.note


def test_intents_that_compete_are_sampled_plainly_and_it_says_so():
    found = estimate(small(network__request_loss=0.4, server__workers=9, client__attempts=1), "in_doubt")
    assert not found.weighted
    assert "intents compete" in found.note
    assert found.low < 0.4 < found.high


@pytest.mark.slow
def test_too_few_restarts_give_no_rate():
    found = estimate(small(server__workers=4, server__deploy_every="30d"), "false_failure")
    assert found.to_dict()["rate"] is None
    assert repr(found).startswith("false_failure: unknown")


def test_what_is_not_random_is_exact_and_scripted_faults_are_left_out():
    assert estimate(small(server__work="9s")).to_dict()["low"] == 1
    found = estimate(small("none", "drop send.reply"))
    assert found.high == 0
    assert "left out" in found.note


def test_a_misspelt_outcome():
    with pytest.raises(LabError, match='did you mean "duplicated"'):
        estimate(small(), "duplicate")


def test_the_command(tmp_path, capsys):
    lossy(1e-6, workload__per_day=200_000).save(file := tmp_path / "design.toml")
    assert main(["estimate", str(file), "--outcome", "duplicated", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["low"] < printed["rate"] == pytest.approx(1e-6, rel=0.1)
    assert printed["high"] > printed["rate"]
    assert printed["runs"] > 1000
    main(["estimate", str(file)])
    assert "That is 0.197 a day (0.191 to " in capsys.readouterr().out
