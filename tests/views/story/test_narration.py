import random
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

from simlib import Scenario, Strategy
from simlib.errors import LabError
from simlib.model import run, trace_of
from simlib.model.engine.causes import (
    CauseKind,
    ClientReason,
    CrashCause,
    DedupMiss,
    DeliveryStatus,
    Incident,
    KeyMatch,
    RejectionReason,
    StartReason,
    StopReason,
    WaitReason,
)
from simlib.model.engine.states import Outcome
from simlib.model.engine.trace import EventKind, Note
from simlib.views.story.narration import explain, sentences, summary
from simlib.views.story.timeline import timeline_of
from simlib.views.story.why.chain import causal_chain
from simlib.views.story.why.wording import WORDING
from tests.random_scenarios import draw_chain
from tests.stories import LOST_REPLY, signature, trace

REPORTS = {"SUCCEEDED": "success.", "FAILED": "failure.", "UNKNOWN": "does not know the result."}
STORIES = tomllib.loads((Path(__file__).parent / "stories.toml").read_text(encoding="utf-8"))["story"]


def traced(story):
    faults = [text.rpartition(": ") for text in story.get("faults", [])]
    faults = [
        dict(zip(("do", "at", "nth", "by"), rest.split(), strict=False), agent=agent) for agent, _, rest in faults
    ]
    scenario = Scenario().vary({"workload.intents": 1, "faults": faults} | story.get("keys", {}))
    return trace_of(scenario, scenario.workload.intents)


def marked(trace):
    if (index := explain(trace).wrong) is None:
        return None
    record = trace.records[index]
    what = next(
        (getattr(record, name) for name in ("kind", "entry", "target", "step") if hasattr(record, name)), "effect"
    )
    return f"{record.hop}: {what}" if record.hop else str(what)


def kinds(trace):
    return [cause.kind for cause in causal_chain(trace).causes]


@pytest.mark.parametrize("story", STORIES, ids=range(1, len(STORIES) + 1))
def test_a_run_is_explained_by_its_causes_and_marked_where_it_goes_wrong(story):
    trace = traced(story)
    causes = [f"{hop and f'{hop}: '}{step and f'{step} '}{kind}" for kind, hop, step in signature(trace)]
    assert causes == story["causes"]
    assert marked(trace) == story.get("wrong")
    assert {"effects": [count for _, count in trace.effects_by_hop], "client": trace.belief} == story["ends"]
    told = summary(trace)
    assert [fact for fact in story.get("mentions", []) if fact not in told] == []


ALL_KINDS = [kind for enum in get_args(CauseKind) for kind in enum]
# The model gives these as reasons, but no explanation has them: they are routine, or another cause says more.
NO_LINKS = {
    *(DeliveryStatus.DELIVERED, DeliveryStatus.IGNORED, StartReason.FIRST, StopReason.CRASH),
    *(
        ClientReason[name]
        for name in ["BEGUN", "NEWS", "WAITED", "NO_REPLY", "REFUSED", "ABSENT", "TASK_ENDED", "STREAM_CUT"]
    ),
    *(ClientReason[name] for name in ["RESEND_FAILED", "REPLACE_FAILED", "REPLACE_STALLED", "RESTART"]),
}


def test_each_kind_of_cause_has_a_value_and_words_of_its_own():
    assert len(set(ALL_KINDS)) == len(ALL_KINDS)
    assert set(WORDING) == set(ALL_KINDS) - NO_LINKS


def test_every_kind_of_cause_has_a_story():
    told = {cause.rpartition(": ")[2] for story in STORIES for cause in story["causes"]}
    untold = {kind for kind in WORDING if not any(re.fullmatch(rf"(\w+\.\w+ )?{kind}", cause) for cause in told)}
    assert untold == {KeyMatch.SAME_KEY, StopReason.TASK_ENDED}  # which have the next two tests


def test_an_execution_that_stops_because_another_completed_its_task_says_so():
    story = trace(server={"lease": "2s", "work": "3s", "fencing": False, "workers": 1})
    assert any(line.endswith("is stopped: task 1 had already ended.") for line in sentences(story))


def test_a_key_of_ones_own_making_is_not_blamed_on_any_part_of_the_message():
    story = trace(intent=2, strategy=Strategy("one key", lambda message: 1), server={"failure_rate": 1})
    assert kinds(story) == [KeyMatch.SAME_KEY, Incident.FOREIGN_HIT, Incident.FOREIGN_FAILURE]
    assert "task 1 of intent 1" in summary(story)


def test_a_doubt_after_still_running_is_not_told_as_a_timeout_alone():
    scenario = Scenario.load("stripe-like").vary({"workload.intents": 300})
    doubts = [each for each in run(scenario, record=range(1, 301)).traces.values() if each.outcome is Outcome.IN_DOUBT]
    told = [
        each for each in doubts if any(getattr(r, "reason", None) is ClientReason.STILL_RUNNING for r in each.records)
    ]
    assert len(told) >= 3
    assert all(RejectionReason.STILL_RUNNING in kinds(each) for each in told)


def test_a_timeout_is_blamed_on_the_work_alone_only_if_the_work_took_nearly_that_long():
    scenario = Scenario.load("stock-sdk").vary(
        {"workload.intents": 300, "server.workers": 6, "server.hang_rate": "1%", "server.restart_every": 60}
    )
    traces = run(scenario, record=range(1, 301)).traces.values()
    blamed = [each for each in traces if kinds(each)[:2] == [WaitReason.WORKING, Incident.TIMEOUT]]
    assert len(blamed) >= 10 and any(WaitReason.QUEUED in kinds(each) for each in traces)
    for each in blamed:
        lengths = [r.seconds for r in each.records if isinstance(r, Note) and r.kind is EventKind.EXECUTION]
        assert max(lengths) >= 0.9 * scenario.client.timeout


def test_intents_with_the_same_story_have_the_same_signature():
    traces = run(Scenario.load("stock-sdk").vary({"workload.intents": 400}), record=range(1, 401)).traces.values()
    doubts = [each for each in traces if each.outcome is Outcome.IN_DOUBT]
    counts = Counter(signature(each)[0] for each in doubts)
    assert set(counts) == {("working", "", ""), ("lost", "", "send.request"), ("lost", "", "send.reply")}
    assert counts["lost", "", "send.request"] == sum(each.effects == 0 for each in doubts)


def test_a_repeat_that_falls_through_eleven_hops_alike_is_told_for_the_first_and_the_last():
    agents = {f"a{n}": {"server": {"calls": [f"a{n + 1}"] * (n < 11)}, "client": {"timeout": 60}} for n in range(1, 12)}
    deep = trace(LOST_REPLY, server={"calls": ["a1"]}, client={"timeout": 60}, agents=agents)
    assert kinds(deep).count(DedupMiss.NO_KEYS) == 12
    assert "a11" in summary(deep) and "a5" not in summary(deep) and "each agent in between" in summary(deep)
    assert marked(deep) == "a11: DUPLICATE_TASK"


def test_a_deploy_that_stopped_the_work_is_told_even_if_the_client_had_timed_out_before():
    server = {"work": 45, "replicas": 3, "drain": 30, "deploys": [{"at": 0.051}]}
    story = trace(server=server, client={"timeout": 30, "attempts": 1})
    assert CrashCause.DEPLOY not in kinds(story) and "a deploy stopped the work on task 1" in summary(story)


def test_an_agents_name_is_told_as_it_is():
    name = "{0} <b>x"
    keys = {
        "server": {"calls": [name]},
        "agents": {name: {"server": {"work": 9, "stall_cap": 2}}},
        "client": {"timeout": 60},
    }
    assert f"agent {name} failed" in summary(trace(**keys))


def test_clauses_are_joined_into_sentences():
    assert summary(trace(LOST_REPLY)) == (
        "The reply was dropped, so the client timed out after 5s and sent the request again. "
        "The server keeps no idempotency keys, so it created task 2. "
        "The effect happened twice, and the client reports success."
    )


def test_sentences_have_times_and_mark_one_step():
    told = sentences(trace(LOST_REPLY))
    assert told[0] == "0s: The client sends SendMessage m1."
    (wrong,) = [line for line in told if line.endswith(" This is where it goes wrong.")]
    assert wrong.startswith("6.05s: The server treats m1 as a new request, and creates task 2")


@pytest.mark.parametrize("designs", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_any_run_is_told_briefly_with_its_true_effects_and_a_marked_step_if_it_ends_badly(designs):
    outcomes, lengths = set(), []
    for seed in range(designs):
        scenario = draw_chain(random.Random(seed), agents=None if seed % 2 else 0)
        try:
            traces = run(scenario, record=range(1, scenario.workload.intents + 1), most_steps=20_000).traces.values()
        except LabError:  # too many steps
            continue
        for each in traces:
            told, wrong, _ = explain(each)
            counts = {count for _, count in each.effects_by_hop} - {0}
            if min(counts, default=0) < 0:
                assert "More was undone than done" in told
                counts = set()
            assert all({1: "once", 2: "twice"}.get(count, f"{count} times") in told for count in counts)
            assert (wrong is not None) == bool(
                each.outcome != "exactly_once" or each.stuck_tasks or each.corrupt_artifact
            )
            assert (Incident.STUCK in kinds(each)) == bool(each.stuck_tasks)
            assert told.endswith(REPORTS[each.belief]) and "None" not in told
            if wrong is not None and seed < designs / 3:
                assert timeline_of(each).sides[0].wrong
            outcomes.add(each.outcome)
            lengths.append(len(told.split()))
    assert outcomes == set(Outcome)
    assert sorted(lengths)[len(lengths) * 9 // 10] <= 70
