"""Sampled rates against theory, each within 4 standard errors."""

import math
from itertools import product
from statistics import NormalDist

import pytest

from tests.small import small, tally

N = 8000


def assert_share(scenario, outcome, expected):
    share = tally(scenario.vary({"workload.intents": N}))[outcome] / N
    assert share == pytest.approx(expected, abs=4 * math.sqrt(expected * (1 - expected) / N))


def chance_of(wanted, request_loss, reply_loss):
    """The chance that three attempts go in a way that `wanted` accepts; it gets the attempts up to the first answer."""
    fates = {"lost": request_loss, "unanswered": (1 - request_loss) * reply_loss}
    fates["answered"] = 1 - sum(fates.values())
    return sum(
        math.prod(fates[fate] for fate in path)
        for path in product(fates, repeat=3)
        if wanted(path[: path.index("answered") + 1] if "answered" in path else path)
    )


LOSSY = {"network__request_loss": 0.25, "network__reply_loss": 0.35}


def test_blind_retries():
    assert_share(small(**LOSSY), "duplicated", chance_of(lambda path: len(path) - path.count("lost") > 1, 0.25, 0.35))


def test_keyed_retries():
    assert_share(small("message-id", **LOSSY), "in_doubt", (1 - 0.75 * 0.65) ** 3)


def test_a_window_that_misses_the_third_attempt():
    expected = chance_of(lambda path: len(path) == 3 and "lost" not in (path[0], path[2]), 0.25, 0.35)
    assert_share(small("message-id", dedup__window="9s", **LOSSY), "duplicated", expected)


def test_the_tail_of_the_work():
    scenario = small(client__timeout="10s", network__latency=0, server__work={"p50": "4s", "p99": "40s"})
    assert_share(scenario, "duplicated", 1 - NormalDist().cdf(math.log(10 / 4) / math.log(10) * 2.32635))


def test_network_duplication():
    assert_share(small(network__duplication=0.1), "duplicated", 0.1)


@pytest.mark.parametrize("gap", [1, 20])
def test_bursts_keep_the_rate_and_correlate_attempts(gap):
    keys = {"workload__interval": "1h", "client__backoff": 0, "client__timeout": gap, "server__work": 0}
    scenario = small(network__request_loss=0.3, network__burst="20s", **keys)
    assert_share(scenario.vary({"client.attempts": 1}), "in_doubt", 0.3)
    assert_share(scenario.vary({"client.attempts": 2}), "in_doubt", 0.3 * (0.3 + 0.7 * math.exp(-gap / (20 * 0.7))))


def test_a_drained_budget_allows_its_ratio_of_resends():
    keys = {"workload__intents": N, "workload__interval": "1min", "client__retry_budget": {"ratio": 0.2, "size": 4}}
    assert tally(small(network__request_loss=0.6, **keys))["attempts"] / N == pytest.approx(1.2, abs=0.002)


def test_rejections_failures_and_hangs():
    scenario = small("message-id", server__reject_rate=0.1, server__failure_rate=0.2, server__hang_rate=0.3)
    assert_share(scenario, "clean_failure", 0.1 + 0.9 * 0.2)
    assert_share(scenario, "stuck_tasks", 0.9 * 0.8 * 0.3)


def test_streams_are_cut_at_each_event():
    keys = {"client__mode": "streaming", "client__on_cut": "assume-failed", "server__chunks": 2}
    assert_share(small(network__stream_cut=0.1, **keys), "false_failure", 1 - 0.9**4)
