"""Streams and webhooks: cuts, recovery, and the three places where an event comes twice."""

import pytest

from tests.small import assert_counts, sent, small

STREAM = {"client__mode": "streaming", "server__work": "8s", "server__chunks": 4}
PUSH = {"client__mode": "push", "server__work": "30s", "server__chunks": 3}
CUT_AT_CHUNK_2 = "drop stream.event #3"


@pytest.mark.parametrize(
    ("on_cut", "expected"),
    [
        ("recover", {"attempts": 1, "corrupt_artifacts": 0, "exactly_once": 1}),
        ("resend", {"tasks": 2, "duplicated": 1}),
        ("assume-failed", {"COMPLETED": 1, "false_failure": 1}),
        ("assume-done", {"corrupt_artifacts": 1, "exactly_once": 1}),
    ],
)
def test_what_a_cut_leads_to(on_cut, expected):
    assert_counts(small("none", CUT_AT_CHUNK_2, client__on_cut=on_cut, **STREAM), **expected)


def test_a_lost_terminal_event_needs_no_subscription():
    scenario = small("none", "drop stream.event #6", **STREAM)
    assert_counts(scenario, corrupt_artifacts=0, exactly_once=1)
    assert sent(scenario, "read.request") == [8.1]
    assert sent(scenario, "subscribe.request") == []


def test_a_refused_subscription_starts_over():
    scenario = small("none", CUT_AT_CHUNK_2, "delay subscribe.request by 4s", **STREAM)
    assert_counts(scenario, corrupt_artifacts=0, exactly_once=1)
    assert len(sent(scenario, "read.request")) == 2


def test_recovery_polls_a_server_that_cannot_stream():
    scenario = small("read-before-resend", server__work="9s", server__streaming=False)
    assert_counts(scenario, attempts=1, exactly_once=1)
    assert sent(scenario, "subscribe.request") == []
    assert sent(scenario, "read.request") == [6, 6.1, 7.2, 8.3, 9.4]


def test_a_round_of_recovery_that_took_no_time_waits():
    scenario = small(
        "none", "drop stream.event", network__latency=0, network__stream_cut=1, server__resume="replay", **STREAM
    )
    assert sent(scenario, "read.request") == [0, 1, 2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize(("resume", "repeats"), [("snapshot", 2), ("replay", 3)])
def test_a_reconnect_repeats_events(resume, repeats):
    scenario = small("none", CUT_AT_CHUNK_2, server__resume=resume, **STREAM)
    assert_counts(scenario, repeated_events=0, corrupt_artifacts=0, exactly_once=1)
    assert_counts(scenario.vary({"client.event_dedup": False}), repeated_events=repeats, corrupt_artifacts=1)


@pytest.mark.parametrize(
    ("fault", "keys"), [("duplicate stream.event #2", STREAM), ("drop push.reply #2", PUSH)], ids=["chunk", "webhook"]
)
def test_a_chunk_that_comes_twice(fault, keys):
    scenario = small("none", fault, **keys)
    assert_counts(scenario, repeated_events=0, corrupt_artifacts=0, exactly_once=1)
    assert_counts(scenario.vary({"client.event_dedup": False}), repeated_events=1, corrupt_artifacts=1)


def test_an_overtaken_webhook():
    scenario = small("none", "delay push.request #2 by 12s", server__push_attempts=1, **PUSH)
    assert_counts(scenario, corrupt_artifacts=0, exactly_once=1)
    assert len(sent(scenario, "read.request")) == 1
    assert_counts(scenario.vary({"client.event_dedup": False}), repeated_events=0, corrupt_artifacts=1)


def test_a_lost_webhook_is_tried_again_and_a_crash_forgets_it():
    assert sent(small("none", "drop push.request", **PUSH), "push.request")[:2] == [0.05, 5.05]
    crash = small("none", "drop push.request", "crash before_effect", server__effect_at=0.1, **PUSH)
    assert sent(crash, "push.request") == [0.05, 5.05]  # WORKING, and FAILED after the restart


def test_webhooks_that_come_before_the_reply_are_kept():
    scenario = small("none", "delay send.reply by 3s", client__mode="push")
    assert_counts(scenario, calls=1, exactly_once=1)


def test_a_delayed_event_holds_back_the_rest_of_its_stream():
    scenario = small("none", "delay stream.event #2 by 5s", client__event_dedup=False, **STREAM)
    assert_counts(scenario, calls=1, corrupt_artifacts=0, exactly_once=1)


def test_reply_loss_spares_events_and_an_outage_does_not():
    assert_counts(
        small(network__outages=[{"at": "2s", "lasts": "1s"}], client__on_cut="assume-failed", **STREAM), false_failure=1
    )
    assert sent(small(network__reply_loss=1, **STREAM), "stream.event") == []


def test_an_idle_proxy_cuts_a_silent_stream_unless_it_is_kept_alive():
    scenario = small(
        client__mode="streaming", client__on_cut="assume-failed", server__work="50s", proxy__idle_timeout="20s"
    )
    assert_counts(scenario, false_failure=1)
    assert_counts(scenario.vary({"server.keepalive": "15s"}), exactly_once=1)


def test_an_idle_proxy_cuts_a_blocking_call():
    assert sent(small(server__work="4s", proxy__idle_timeout="2s"), "send.request") == [0, 3, 7]


def test_a_server_that_aborts_on_disconnect():
    abort = {"server__on_disconnect": "abort"}
    assert_counts(small("none", "drop stream.event #2", **abort, **STREAM), CANCELED=1, effects=0, clean_failure=1)
    assert_counts(small("message-id", server__work="8s", **abort), CANCELED=1, effects=1, false_failure=1)
    assert_counts(
        small("message-id", "drop send.reply", server__work="8s", client__mode="polling", **abort), exactly_once=1
    )
