import pytest

from simlib.model.run import trace_of
from simlib.model.states import TERMINAL
from simlib.model.trace import Effect, Fired
from simlib.views.story.moments import Moment
from simlib.views.story.steps import MOST_STEPS, steps_of
from simlib.views.story.timeline import timeline_of
from simlib.views.story.wording import seconds
from tests.small import small
from tests.stories import LOST_REPLY, rough_traces, trace

HANG = {"do": "hang", "at": "before_effect"}


def labels(story, **options):
    return [step.label for step in steps_of(story, **options)]


def last_moment(story):
    moment = Moment(story)
    for step in steps_of(story):
        moment.take(step)
    return moment


@pytest.fixture(scope="module")
def rough():
    return rough_traces(120)


def test_a_lost_reply_step_by_step():
    assert labels(trace(LOST_REPLY, strategy="message-id")) == [
        *("SendMessage m1", "new task 1, key m1", "task 1 WORKING", "effect", "task 1 COMPLETED"),
        *("COMPLETED: dropped", "timeout, waits 1s", "SendMessage m1", "key hit: task 1", "COMPLETED"),
        *("believes it succeeded", "exactly once, 1 effect"),
    ]


def test_repeated_polls_fold_and_are_all_counted():
    story = trace(HANG, client={"mode": "polling"})
    folded, whole = labels(story), labels(story, fold=False)
    (fold,) = [label for label in folded if "polls in" in label]
    polls = sum(getattr(record, "label", "") == "GetTask" for record in story.records)
    assert int(fold.split()[0]) + folded.count("GetTask") == polls > 250
    assert len(folded) < 15
    assert len(whole) == MOST_STEPS + 2 and sum("more steps" in label for label in whole) == 1


def test_a_scripted_fault_is_never_folded_away():
    story = trace(HANG, {"do": "drop", "at": "read.reply", "nth": 50}, client={"mode": "polling"})
    assert "WORKING: dropped" in labels(story)


def test_the_losses_that_end_a_clients_patience_stay_in_view():
    story = trace(HANG, client={"mode": "polling"}, network={"outages": [{"at": 20, "lasts": 500}]})
    assert labels(story).count("GetTask: lost") == 5


def test_a_recovery_is_folded_only_once_it_is_routine():
    streaming = {"client": {"mode": "streaming"}, "server": {"work": 100, "chunks": 1, "effect_at": 1}}
    assert "SubscribeToTask" in labels(trace({"do": "drop", "at": "stream.event"}, **streaming))
    idle = labels(trace(proxy={"idle_timeout": 10}, **streaming))
    assert idle.count("SubscribeToTask") == 1 and any("8 subscribes" in label for label in idle)


def test_the_panel_shows_a_corrupt_artifact():
    cut = {"do": "drop", "at": "stream.event", "nth": 4}
    for on_cut, words in (
        ("assume-done", "holds chunks 1 2, of 4: corrupt"),
        ("recover", "holds chunks 1 2 3 4, of 4<"),
    ):
        story = trace(cut, client={"mode": "streaming", "on_cut": on_cut}, server={"chunks": 4})
        assert words in last_moment(story).panel()


def test_a_message_that_is_overtaken_arrives_on_a_later_line():
    story = labels(trace({"do": "delay", "at": "send.request", "by": 7}))
    assert story.index("SendMessage m1 arrives") > story.index("new task 1")
    assert story[story.index("SendMessage m1 arrives") + 1] == "duplicate task 2"


def test_a_long_wait_is_one_row():
    rows = timeline_of(trace(LOST_REPLY, client={"timeout": "1h"})).rows
    assert [row.wait for row in rows if row.wait] == [pytest.approx(3600 - 1.05)]


def test_the_first_difference_is_one_of_behaviour():
    timeline = timeline_of(trace(LOST_REPLY), trace(LOST_REPLY, strategy="message-id"))
    assert [step.label for step in timeline.first_difference.steps] == ["duplicate task 2", "key hit: task 1"]
    assert timeline_of(trace(), trace(strategy="message-id")).first_difference is None


def test_a_crash_takes_even_finished_tasks_and_their_keys_from_a_memory_store():
    crash = {"do": "crash", "at": "accepted", "intent": 3}
    for store, held in (("memory", 0), ("durable", 1)):
        scenario = trace(intent=3, strategy="message-id", server={"store": store}, client={"attempts": 1}).scenario
        moment = last_moment(trace_of(scenario.vary(faults=[LOST_REPLY, crash]), 1))
        assert (len(moment.tasks), len(moment.keys), moment.effects) == (held, held, 1)


def test_every_record_belongs_to_one_step_and_time_never_goes_back(rough):
    for story in rough:
        steps = steps_of(story)
        assert sorted(place for step in steps for place in step.places) == list(range(len(story.records)))
        times = [row.time for row in timeline_of(story).rows]
        assert times == sorted(times)


def test_the_panel_ends_where_the_ledger_does(rough):
    for story in rough:
        moment = last_moment(story)
        active = {task for task, state in moment.tasks.items() if state not in TERMINAL and "intent" not in task}
        assert (moment.client, moment.effects, active) == (story.belief, story.effects, set(story.stuck_tasks))
        assert sum(step.kind == "effect" for step in steps_of(story)) == sum(
            isinstance(record, Effect) for record in story.records
        )


def test_a_fault_at_any_handle_fires_at_that_moment(rough):
    for story in rough[::23]:
        for step in steps_of(story):
            for at, nth in step.handles if step.kind != "arrival" else ():
                fault = {"do": "drop" if "." in at else "hang", "at": at, "nth": nth, "intent": story.intent}
                broken = trace_of(story.scenario.vary(faults=[*story.scenario.faults, fault]), story.intent)
                fired = next(
                    r for r in broken.records if isinstance(r, Fired) and r.fault == broken.scenario.faults[-1]
                )
                assert step.time <= fired.time
                assert fired.time <= step.end or at == "before_effect"


@pytest.mark.parametrize(
    ("time", "words"),
    [
        (0, "0s"),
        (0.05, "0.05s"),
        (13.05, "13.05s"),
        (300.2, "300.2s"),
        (1800, "30min"),
        (86400, "24h"),
        (1e9, "11574d"),
    ],
)
def test_times_are_short(time, words):
    assert seconds(time) == words


def test_replayed_events_are_level_arrows():
    keys = {"client__mode": "streaming", "server__chunks": 6, "server__work": 6, "server__resume": "replay"}
    steps = steps_of(trace_of(small("none", "drop stream.event #4", **keys), 1))
    assert "skips chunk 3" in [step.label for step in steps]
    assert "departure" not in [step.kind for step in steps]
