import pytest

from simlib.views.story.narration import sentences, summary
from simlib.views.story.timeline import timeline_of
from tests.stories import LOST_REPLY, rough_traces, trace

KEYED, READ_FIRST = {"strategy": "message-id"}, {"strategy": "read-before-resend"}
HANG, CRASH = {"do": "hang", "at": "before_effect"}, {"do": "crash", "at": "after_effect"}
CUT = {"do": "drop", "at": "stream.event"}
DUPLICATE = "duplicate task 2"
# What is done to the run; words that its summary must have; the step at which it goes wrong.
CASES = [
    ([], {}, "One request made one task", None),
    (
        [LOST_REPLY],
        {},
        "The reply was dropped, so the client sent again, and the server, which keeps no keys",
        DUPLICATE,
    ),
    ([LOST_REPLY], KEYED, "the server knew the key", None),
    ([LOST_REPLY], READ_FIRST, "looked for its task, and found it", None),
    ([LOST_REPLY], {"server": {"effect_key": True}}, "the business key held the repeat back", None),
    ([LOST_REPLY], KEYED | {"dedup": {"window": 2}}, "whose 2s window had closed", DUPLICATE),
    ([LOST_REPLY], KEYED | {"client": {"message_id": "per-attempt"}}, "seeing a new messageId", DUPLICATE),
    ([LOST_REPLY], KEYED | {"dedup": {"store": "memory"}, "server": {"replicas": 2}}, "share no keys", DUPLICATE),
    ([CRASH], KEYED | {"dedup": {"store": "memory"}, "client": {"backoff": 3}}, "had lost its keys", DUPLICATE),
    ([], KEYED | {"dedup": {"claim": "on-finish"}, "server": {"work": 8}}, "not yet stored the key", DUPLICATE),
    ([], {"server": {"work": 8}}, "The work outlasted the 5s timeout", DUPLICATE),
    ([{"do": "delay", "at": "send.reply", "by": 9}], {}, "No reply came within the 5s timeout", DUPLICATE),
    ([], {"server": {"work": 3}, "proxy": {"retries": 1}}, "The proxy repeated", DUPLICATE),
    ([{"do": "duplicate", "at": "send.request"}], {}, "The network delivered the request twice", DUPLICATE),
    ([{"do": "delay", "at": "send.request", "by": 9}], {}, "still on its way at the timeout", DUPLICATE),
    ([LOST_REPLY], READ_FIRST | {"server": {"read_lag": 20}}, "a lagging read showed no task", DUPLICATE),
    ([], {"client": {"mode": "polling"}, "server": {"replicas": 2, "store": "memory"}}, "in its memory", DUPLICATE),
    (
        [LOST_REPLY, {"do": "drop", "at": "read.request"}],
        READ_FIRST | {"client": {"failed_read": "resend"}},
        "an unanswered read was taken for absence",
        DUPLICATE,
    ),
    ([LOST_REPLY, {"do": "drop", "at": "send.request", "nth": 2}], {}, "The reply was dropped", DUPLICATE),
    ([CRASH], KEYED | {"server": {"on_restart": "resume"}}, "ran task 1 again from the start", "runs task 1 again"),
    (
        [CRASH],
        KEYED | {"client": {"on_failed": "new-task", "attempts": 5}},
        "asked for a new task: the effect",
        DUPLICATE,
    ),
    ([CRASH], KEYED, "A restart of the server failed task 1", "crash"),
    ([LOST_REPLY], {"strategy": "payload-hash", "client": {"payload": "timestamped"}}, "got a 409", "key in use"),
    ([], KEYED | {"intent": 2, "client": {"id_reuse_rate": 1}}, "answered with task 1 of intent 1", "key hit"),
    ([], {"server": {"failure_rate": 1}}, "The agent failed on task 1: the effect never happened", "task 1 FAILED"),
    ([HANG], {"client": {"mode": "polling"}}, "hung, and the client gave up at its stall cap", "task 1 hangs"),
    ([], {"client": {"mode": "polling", "stall_cap": 3}, "server": {"work": 9}}, "took too long", "stall cap is up"),
    ([], {"network": {"request_loss": 1}}, "On the last of 3 attempts the request was lost", "stops, not knowing"),
    ([CUT], {"client": {"mode": "streaming"}}, "the client recovered its task", None),
    ([CUT, HANG], {"client": {"mode": "streaming", "on_cut": "assume-done"}}, "assumed success", "believes it succ"),
    (
        [],
        {"client": {"mode": "polling"}, "server": {"work": 9, "stall_cap": 2, "fencing": False}},
        "stall cap failed task 1, but its execution ran on",
        "effect",
    ),
]


@pytest.mark.parametrize(("faults", "keys", "words", "wrong"), CASES, ids=[case[2] for case in CASES])
def test_the_summary_names_the_cause_and_the_step(faults, keys, words, wrong):
    (side,) = timeline_of(trace(*faults, **keys)).sides
    assert words in side.summary
    assert (side.wrong and side.wrong.label[: len(wrong or "")]) == wrong


def test_sentences_have_times_and_mark_one_step():
    told = sentences(trace(LOST_REPLY))
    assert told[0] == "0s: The client sends SendMessage m1."
    assert [line for line in told if "goes wrong" in line] == [
        "6.05s: Replica 1 takes m1 for new work, and makes task 2. This is where it goes wrong."
    ]


def test_any_run_is_told_with_its_true_effects_and_a_wrong_step_if_it_ends_badly():
    stories = rough_traces(300)
    assert len({story.outcome for story in stories}) == 6
    for story in stories:
        effects = {0: "never happened", 1: "happened once", 2: "happened twice"}.get(story.effects, " times")
        assert effects in summary(story)
        assert (timeline_of(story).sides[0].wrong is None) == (story.outcome == "exactly_once")
