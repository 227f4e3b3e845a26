from itertools import pairwise

import pytest

from simlib import simulate
from tests.small import assert_counts, sent, small

HANG = "hang before_effect"
POLLING = {"client__mode": "polling", "client__stall_cap": "20s"}
DEAF = {"network__request_loss": 1, "client__attempts": 5}


def test_backoff_doubles_up_to_its_cap():
    assert sent(small(client__backoff_cap="3s", **DEAF), "send.request") == [0, 6, 13, 21, 29]


@pytest.mark.parametrize(
    ("jitter", "medians"),
    [("full", [0.5, 1, 2, 4]), ("equal", [0.75, 1.5, 3, 6]), ("decorrelated", [2, 3.5, 5.75, 9.125])],
)
def test_median_waits_of_each_jitter(jitter, medians):
    times = sent(small(client__jitter=jitter, spreads="median", **DEAF), "send.request")
    assert [later - earlier - 5 for earlier, later in pairwise(times)] == medians


def test_a_reply_just_at_the_timeout_is_in_time():
    assert_counts(small(server__work="4.9s"), attempts=1, exactly_once=1)
    assert_counts(small(server__work="4.900001s"), attempts=3, duplicated=1)


def test_a_budget_resends_only_while_it_holds_more_than_one():
    scenario = small(
        workload__intents=3, workload__interval="1h", client__retry_budget={"ratio": 0.5, "size": 3}, **DEAF
    )
    assert list(simulate(scenario).frame()["attempts"]) == [3, 2, 1]


def test_an_outage_loses_only_what_is_sent_in_it():
    assert_counts(small(network__outages=[{"at": 0, "lasts": "14s"}]), attempts=3, tasks=0, in_doubt=1)
    assert_counts(small(network__outages=[{"at": 0, "lasts": "13s"}]), attempts=3, exactly_once=1)


def test_polls_stretch_up_to_the_cap():
    scenario = small(network__latency=0, server__work="15s", client__poll_factor=2, client__backoff_cap=5, **POLLING)
    assert sent(scenario, "read.request") == [1, 3, 7, 12, 17]


def test_a_lagging_read_duplicates_with_no_fault():
    assert_counts(small(server__read_lag="10s", **POLLING), attempts=3, duplicated=1)


def test_a_hang_is_stuck_unless_the_server_caps_it():
    assert_counts(small("none", HANG, **POLLING), stuck_tasks=1, in_doubt=1)
    assert_counts(small("none", HANG, server__stall_cap="10s", **POLLING), stuck_tasks=0, FAILED=1, clean_failure=1)


@pytest.mark.parametrize(
    ("on_stall", "expected"),
    [
        ("cancel", {"tasks": 1, "CANCELED": 1, "clean_failure": 1}),
        ("new-task", {"tasks": 2, "stuck_tasks": 1, "exactly_once": 1}),
        ("cancel-then-new-task", {"tasks": 2, "CANCELED": 1, "stuck_tasks": 0, "exactly_once": 1}),
    ],
)
def test_what_a_stall_leads_to(on_stall, expected):
    assert_counts(small("message-id", HANG, client__on_stall=on_stall, **POLLING), **expected)


def test_with_no_attempt_left_the_last_task_is_believed():
    stalls = {"server__hang_rate": 1, "client__attempts": 2, **POLLING}
    assert_counts(small(client__on_stall="new-task", **stalls), tasks=2, in_doubt=1)
    assert_counts(small(client__on_stall="cancel-then-new-task", **stalls), CANCELED=2, clean_failure=1)


def test_a_new_task_duplicates_work_that_was_only_slow():
    assert_counts(small("message-id", server__work="30s", client__on_stall="new-task", **POLLING), duplicated=1)


def test_a_refused_cancel_is_followed_by_a_read():
    scenario = small("none", "delay cancel.request by 3s", server__work="22s", client__on_stall="cancel", **POLLING)
    assert_counts(scenario, CANCELED=0, exactly_once=1)


def test_only_failed_leads_to_a_new_task():
    assert_counts(small("message-id", server__failure_rate=1, client__on_failed="new-task"), tasks=3, clean_failure=1)
    assert_counts(small("message-id", server__reject_rate=1, client__on_failed="new-task"), REJECTED=1, executions=0)


def test_later_reads_ignore_an_abandoned_task():
    scenario = small("read-before-resend", HANG, "drop send.request #2", client__on_stall="new-task", **POLLING)
    assert_counts(scenario, attempts=3, tasks=2, exactly_once=1)


@pytest.mark.parametrize("mode", ["blocking", "polling", "streaming", "push"])
def test_an_answer_lets_the_one_execution_go_on(mode):
    assert_counts(small(client__mode=mode, server__input_rate=1), attempts=1, executions=1, exactly_once=1)


@pytest.mark.parametrize("mode", ["polling", "streaming", "push"])
@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("none", {"tasks": 1, "executions": 2, "duplicated": 1}),
        ("context-id", {"executions": 2, "duplicated": 1}),
        ("message-id", {"executions": 1, "dedup_hits": 1, "exactly_once": 1}),
        ("read-before-resend", {"executions": 1, "exactly_once": 1}),
    ],
)
def test_a_repeated_answer(mode, strategy, expected):
    scenario = small(strategy, "drop answer.reply", client__mode=mode, server__input_rate=1, server__work="30s")
    assert_counts(scenario, **expected)


def test_an_answer_to_a_finished_task_is_refused_and_the_task_is_read():
    scenario = small("none", "drop answer.reply", server__input_rate=1)
    assert_counts(scenario, executions=1, exactly_once=1)
    assert len(sent(scenario, "answer.request")) == 2
    assert len(sent(scenario, "read.request")) == 1


ASKS = {"server__input_rate": 1}


def test_a_replayed_question_is_skipped_after_a_lagging_read():
    keys = {"server__resume": "replay", "server__work": 10, "server__chunks": 2, "server__effect_at": 0.4, **ASKS}
    scenario = small("none", "drop stream.event #4", client__mode="streaming", server__read_lag=2, **keys)
    assert_counts(scenario, executions=1, exactly_once=1)


def test_a_lost_answer_is_sent_again_when_the_question_shows_again():
    scenario = small("read-before-resend", "drop answer.request", server__work=8, server__read_lag=7, **ASKS)
    assert_counts(scenario, stuck_tasks=0, exactly_once=1)


def test_the_stall_cap_holds_during_an_answer():
    keys = {"client__stall_cap": 10, "client__timeout": 120, "server__work": 100, "server__effect_at": 0.01, **ASKS}
    assert sent(small(client__on_stall="cancel", **keys), "cancel.request") == [11.2]


def test_the_stream_is_read_during_an_answer():
    scenario = small("none", "drop answer.reply", client__mode="streaming", client__timeout=60, **ASKS)
    assert simulate(scenario).metrics.time_to_belief_p50 == 1.2


def test_recovery_answers_before_it_subscribes():
    scenario = small("none", "drop stream.event #2", client__mode="streaming", **ASKS)
    assert sent(scenario, "answer.request")[0] < sent(scenario, "subscribe.request")[0]


def test_an_answer_that_finds_no_task_is_confirmed_by_reads():
    scenario = small(server__store="memory", server__replicas=2, client__confirm_absent=3, **ASKS)
    assert_counts(scenario, tasks=1)
