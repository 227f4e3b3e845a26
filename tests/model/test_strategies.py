import pytest

from simlib import LabError, Strategy
from tests.small import assert_counts, small

READ = "read-before-resend"
LOST_REPLY = "drop send.reply"


def test_a_quiet_system_does_everything_once():
    assert_counts(small(workload__intents=7), attempts=7, tasks=7, executions=7, effects=7, exactly_once=7, COMPLETED=7)


def test_a_lost_request_is_harmless_to_resend():
    assert_counts(small("none", "drop send.request"), attempts=2, tasks=1, exactly_once=1)


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("none", {"attempts": 2, "effects": 2, "duplicate_tasks": 1, "duplicated": 1}),
        ("message-id", {"attempts": 2, "dedup_hits": 1, "exactly_once": 1}),
        ("payload-hash", {"attempts": 2, "dedup_hits": 1, "conflicts": 0, "exactly_once": 1}),
        ("context-id", {"dedup_hits": 1, "exactly_once": 1}),
        ("content-hash", {"dedup_hits": 1, "exactly_once": 1}),
        (READ, {"attempts": 1, "dedup_hits": 0, "exactly_once": 1}),
    ],
)
def test_a_lost_reply(strategy, expected):
    assert_counts(small(strategy, LOST_REPLY), **expected)


@pytest.mark.parametrize(
    "flaw",
    [
        {"client__message_id": "per-attempt"},
        {"dedup__window": "5s"},
        {"dedup__window": "6s"},  # it closes just as the resend comes
        {"dedup__scope": "context", "client__context": "server"},
        {"dedup__store": "memory", "server__replicas": 2},
        {"server__store": "memory", "server__replicas": 2},
    ],
)
def test_what_defeats_a_message_id(flaw):
    assert_counts(small("message-id", LOST_REPLY, **flaw), tasks=2, dedup_hits=0, duplicated=1)


def test_a_hit_does_not_extend_the_window():
    scenario = small("message-id", LOST_REPLY, "drop send.reply #2", dedup__window="10s")
    assert_counts(scenario, attempts=3, dedup_hits=1, tasks=2)


def test_a_late_claim_misses_only_resends_during_the_work():
    assert_counts(small("message-id", server__work="8s", dedup__claim="on-finish"), tasks=2, duplicated=1)
    assert_counts(small("message-id", LOST_REPLY, dedup__claim="on-finish"), tasks=1, exactly_once=1)


def test_a_key_replays_a_failure():
    assert_counts(small("message-id", LOST_REPLY, server__failure_rate=1), executions=1, dedup_hits=1, clean_failure=1)


def test_slow_work_duplicates_with_no_loss_unless_the_resend_attaches():
    assert_counts(small("none", server__work="30s"), effects=3, duplicated=1)
    assert_counts(small("message-id", server__work="8s"), attempts=2, tasks=1, exactly_once=1)


def test_still_running_is_retried_or_taken_for_failure():
    scenario = small("message-id", server__work="7s", dedup__in_flight="conflict")
    assert_counts(scenario, attempts=3, conflicts=1, dedup_hits=1, exactly_once=1)
    assert_counts(scenario.vary({"client.on_conflict": "fail"}), conflicts=1, false_failure=1)


def test_a_reused_id_is_silent_or_loud():
    reuse = {"workload__intents": 3, "workload__interval": "5s", "client__id_reuse_rate": 1}
    assert_counts(small("message-id", **reuse), tasks=1, false_success=2)
    assert_counts(small("payload-hash", **reuse), tasks=1, conflicts=2, clean_failure=2)


def test_counted_ids_collide_only_in_a_global_scope():
    scenario = small("message-id", workload__intents=4, workload__clients=2, client__message_id="counter")
    assert_counts(scenario, exactly_once=4)
    assert_counts(scenario.vary({"dedup.scope": "global"}), exactly_once=2, false_success=2)


def test_a_timestamp_turns_an_honest_resend_into_a_409():
    assert_counts(small("payload-hash", LOST_REPLY, client__payload="timestamped"), conflicts=1, false_failure=1)


def test_wrong_keys_swallow_distinct_intents():
    assert_counts(small("context-id", workload__intents=4, workload__per_context=2), tasks=2, false_success=2)
    assert_counts(small("content-hash", workload__intents=3, workload__repeat_rate=1), tasks=1, false_success=2)


@pytest.mark.parametrize(
    ("faults", "keys", "expected"),
    [
        ([LOST_REPLY, "drop read.reply"], {}, {"attempts": 1, "exactly_once": 1}),
        ([LOST_REPLY, "drop read.reply"], {"client__failed_read": "resend"}, {"attempts": 2, "duplicated": 1}),
        ([LOST_REPLY, "drop read.reply"], {"client__reads": 1}, {"attempts": 1, "in_doubt": 1}),
        ([LOST_REPLY], {"server__read_lag": "7s"}, {"duplicated": 1}),
        ([LOST_REPLY], {"server__read_lag": "7s", "client__confirm_absent": 2}, {"attempts": 1, "exactly_once": 1}),
        ([LOST_REPLY], {"client__context": "server"}, {"attempts": 1, "effects": 1, "in_doubt": 1}),
        ([LOST_REPLY], {"client__attempts": 1}, {"exactly_once": 1}),
        (["delay send.request by 15s"], {}, {"attempts": 2, "duplicated": 1}),
        (["duplicate send.request by 1s"], {}, {"attempts": 1, "duplicated": 1}),
        ([], {"proxy__retries": 1, "server__work": "4s"}, {"attempts": 1, "duplicated": 1}),
    ],
)
def test_read_before_resend(faults, keys, expected):
    assert_counts(small(READ, *faults, **keys), **expected)


def test_a_key_behind_the_read_catches_the_overtaken_send():
    assert_counts(small(f"{READ}+message-id", "delay send.request by 15s"), attempts=2, dedup_hits=1, exactly_once=1)


def test_a_strategy_of_ones_own(tmp_path):
    strict = Strategy("strict", key=lambda message: message.message_id, conflicts=lambda first, repeat: True)
    scenario = small(strict, LOST_REPLY)
    assert_counts(scenario, tasks=1, conflicts=1, false_failure=1)
    with pytest.raises(LabError, match='"strict" is Python code of your own'):
        scenario.save(tmp_path / "mine.toml")
    assert not list(tmp_path.iterdir())
