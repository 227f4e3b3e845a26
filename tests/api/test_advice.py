import json

import pytest

from simlib import Scenario, advice, simulate
from simlib.analysis.window import smallest_window
from simlib.cli import main
from simlib.scenario.keys import KEYS

KEYED = Scenario(strategy="message-id", workload={"intents": 1}, network={"reply_loss": 1}, server={"work": 0})


def duplicates(scenario, window):
    return simulate(scenario.vary({"dedup.window": window})).outcomes["duplicated"]


@pytest.mark.parametrize(
    ("changes", "seconds"),
    [
        ({}, 14),
        ({"client.timeout": "30s"}, 64),
        ({"client.attempts": 8, "client.backoff_cap": "10s"}, 81),
        ({"proxy.retries": 2}, 18),
        ({"strategy": "read-before-resend+message-id", "client.failed_read": "resend"}, 24),
    ],
)
def test_the_window_is_the_smallest_that_covers_every_resend(changes, seconds):
    scenario = KEYED.vary(changes)
    assert smallest_window(scenario).seconds == seconds
    assert (duplicates(scenario, seconds), duplicates(scenario, seconds - 1)) == (0, 1)


@pytest.mark.parametrize(
    "changes",
    [
        {"client.jitter": "decorrelated"},
        {"client.jitter": "full"},
        {"strategy": "read-before-resend+message-id", "server.read_lag": "1h", "client.confirm_absent": 3},
        {"client.mode": "polling", "server.read_lag": "1h"},
        {"client.mode": "streaming", "client.on_cut": "resend", "network.stream_cut": 0.5, "server.work": "60s"},
    ],
)
def test_the_window_covers_other_ways_to_resend(changes):
    scenario = KEYED.vary({"workload.intents": 300, "network.reply_loss": 0.6, **changes})
    assert duplicates(scenario, smallest_window(scenario).seconds) == 0 < duplicates(scenario, 7)


def test_no_window_helps_without_a_key_that_a_resend_keeps():
    assert smallest_window(KEYED).covered is True
    assert smallest_window(KEYED.vary({"dedup.window": "13s"})).covered is False
    assert smallest_window(KEYED.vary({"client.message_id": "per-attempt"})).covered is None
    assert smallest_window(KEYED.vary({"client.attempts": 1})).seconds == 0


def test_advice_finds_a_pair_of_which_neither_half_helps():
    scenario = Scenario(server={"restart_every": "60s", "work": "4s", "effect_at": 0}, strategy="message-id")
    scenario = scenario.vary({"client.timeout": "30s", "client.attempts": 6})
    result = advice(scenario, intents=1000)
    best = result.changes[0]
    assert len(best) == 2
    assert best["server.effect_key"] is True
    assert simulate(scenario.vary(best)).outcomes["exactly_once"] == 1000
    assert simulate(scenario).outcomes["exactly_once"] < 970
    assert all(KEYS[name].role == "design" for change in result.changes for name in change)


def test_each_change_is_shown_with_its_price(capsys):
    assert main(["advice", "stock-sdk", "--intents", "1000", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    changes = found["changes"]
    assert changes[0]["differences"]["bad"]["high"] < 0
    assert [each["figures"]["bad"]["value"] for each in changes] == sorted(
        each["figures"]["bad"]["value"] for each in changes
    )
    assert any(price.startswith(("calls per intent", "time to a belief")) for price in changes[0]["price"])


def test_rare_trouble_is_ranked_in_a_harsher_world_and_says_so():
    result = advice(Scenario(workload={"per_day": 1000}, network={"reply_loss": 1e-6}), intents=1000)
    assert "network.reply_loss = 0.05" in result.warnings[0]
    assert result.changes
    assert "a day" not in repr(result).partition("The idempotency window")[0]


def test_a_quiet_system_needs_no_change():
    result = advice(Scenario(), intents=200)
    assert result.changes == []
    assert "No bad outcome was seen" in repr(result)
