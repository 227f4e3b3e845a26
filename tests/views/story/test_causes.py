"""Stories against counterfactual runs: what they blame must be what mattered."""

import random
from functools import cache

import pytest

from simlib.errors import LabError
from simlib.model import run
from simlib.model.engine.causes import ClientReason, DedupMiss, EndReason, Incident, RejectionReason, StartReason
from simlib.model.engine.states import TaskState
from simlib.model.engine.trace import Admission, ClientMove, Effect, EventKind, Fired, Note, Passed, Sent, TaskMove
from simlib.scenario.hops import prefix_of
from simlib.scenario.script import STEPS_OF, TIMED_FAULTS
from simlib.scenario.settings import settings_of
from simlib.views.story.narration import explain
from simlib.views.story.why.chain import causal_chain
from tests.random_scenarios import draw_chain
from tests.stories import signature

SIZES = pytest.mark.parametrize("designs", [60, pytest.param(300, marks=pytest.mark.slow)])
KEY_LOSSES = (DedupMiss.NEVER_STORED, DedupMiss.FORGOTTEN)
NO_FAULT = {"faults": []}
PATIENCE = {"client.timeout": "1h", "client.attempts": 9, "client.retry_budget": "off", "proxy.idle_timeout": "off"}
# What takes each cause away, on its hop.
FIXES = {
    DedupMiss.NO_KEYS: {"strategy": "message-id"},
    DedupMiss.NO_SCOPE: {"dedup.scope": "caller"},
    DedupMiss.NEW_ID: {"strategy": "content-hash"},
    DedupMiss.NEW_CONTEXT: {"strategy": "content-hash", "dedup.scope": "caller"},
    DedupMiss.NEW_KEY: {"strategy": "content-hash", "dedup.scope": "caller"},
    DedupMiss.NEW_PAYLOAD: {"strategy": "message-id"},
    DedupMiss.STORE_DOWN: {"dedup.when_down": "refuse"},
    DedupMiss.NEVER_STORED: {"dedup.when_down": "refuse"},
    DedupMiss.OTHER_REPLICA: {"server.replicas": 1},
    DedupMiss.LOST_IN_CRASH: {"server.store": "durable", "dedup.store": "with-tasks"},
    DedupMiss.NOT_YET_CLAIMED: {"dedup.claim": "on-accept"},
    DedupMiss.NOT_YET_WRITTEN: {"dedup.claim_delay": 0},
    DedupMiss.EXPIRED: {"dedup.window": "24h"},
    DedupMiss.LOCK_LAPSED: {"dedup.lock": "24h"},
    DedupMiss.RELEASED: {"dedup.on_failure": "keep"},
    RejectionReason.OTHER_PAYLOAD: {"strategy": "message-id"},
    RejectionReason.ALREADY_ENDED: {"dedup.ended": "replay"},
    StartReason.RESUMED: {"server.on_restart": "fail"},
    StartReason.REDELIVERED: {"server.lease": "off"},
    StartReason.ANSWER: {"server.input_rate": 0},
    EndReason.STALLED: {"server.stall_cap": "off"},
    EndReason.LEASE_EXPIRED: {"server.lease": "off"},
    EndReason.DISCONNECT: {"server.on_disconnect": "continue"},
    EndReason.CLIENT: {"on_abandon": "leave"},
    ClientReason.STALL_CAP: {"client.stall_cap": "10min"},
    ClientReason.NO_ATTEMPTS: PATIENCE,
    ClientReason.ALL_REFUSED: PATIENCE | {"client.retry_on": ["timeout", "refusal"], "client.breaker": "off"},
    ClientReason.NO_READS: {"client.reads": 20, "client.backoff": "5s"},
    ClientReason.NO_BUDGET: {"client.retry_budget": "off"},
    ClientReason.NO_CONTEXT: {"client.context": "client"},
    ClientReason.NO_LISTING: {"server.list_tasks": True},
    ClientReason.STILL_RUNNING: {"dedup.in_flight": "attach"},
    ClientReason.STREAM_CUT: {"client.on_cut": "recover"},
    EventKind.DEADLINE: {"client.deadline": "off"},
    EventKind.APPROVAL: {"client.answer_after": 0},
    EventKind.REVERSED: {"undo": "never"},
    EventKind.NOTHING_TO_UNDO: {"server.reversal": "tombstone"},
    ClientReason.NOT_RETRIED: {"client.retry_on": ["timeout", "refusal"]},
    StartReason.RERUN: {"server.on_answer": "continue"},
    EventKind.HOLDS: {"client.event_dedup": True},
    EventKind.KILLED: {"server.on_disconnect": "continue"},
}


def calm(scenario):
    """The design alone, for one intent: nothing is left to chance."""
    changes = {"faults": [], "workload.intents": 1, "spreads": "median"}
    for name, key in settings_of(scenario).items():
        if key.kind.name == "rate" and not name.endswith("effect_at"):
            changes[name] = int(name.endswith("input_rate") and key.get(scenario) == 1)
        elif name.endswith(("restart_every", "deploy_every")):
            changes[name] = "off"
        elif name.endswith(("outages", "busy", "crashes", "deploys")):
            changes[name] = []
    return scenario.vary(changes)


def traced(scenario):
    return run(scenario, record=[1], most_steps=20_000).traces[1]


def damage(trace):
    found = trace.outcome, trace.effects_by_hop, trace.stuck_tasks, trace.corrupt_artifact
    return found if trace.outcome != "exactly_once" or any(found[2:]) else None


@cache
def broken_by_one_fault(designs):
    """Runs of random designs that go smoothly, until one fault is added."""
    traces = []
    for seed in range(designs):
        draws = random.Random(seed)
        design = calm(draw_chain(draws, agents=draws.choice([0, 0, 1, 2])))
        try:
            smooth = traced(design)
        except LabError:  # too many steps
            continue
        if causal_chain(smooth).causes:
            continue
        steps = [record for record in smooth.records if isinstance(record, Sent | Passed)]
        choices = [(do, step) for step in steps for do in STEPS_OF if step.step in STEPS_OF[do]]
        for do, step in draws.sample(choices, 8):
            by = draws.choice([3, 9, 50]) * (do in TIMED_FAULTS)
            traces.append(
                traced(
                    design.vary({"faults": [{"do": do, "at": step.step, "agent": step.hop, "nth": step.nth, "by": by}]})
                )
            )
    return [trace for trace in traces if damage(trace)]


def struck(trace):
    """The message that the fault struck, or what came at once of the step."""
    index = next(index for index, record in enumerate(trace.records) if isinstance(record, Fired))
    first, *rest = trace.records[index + 1 : index + 4]
    if isinstance(first, Sent):
        return [first, *(each for each in rest[:1] if isinstance(each, Sent) and each.is_copy)]
    return [each for each in rest if each.time == first.time]


def fix_for(trace, record):
    """The changes that take away the cause of this record, and as little else as they can."""
    if any(record is each for each in struck(trace)):
        return NO_FAULT
    asked_anew = (Incident.NEW_TASK, record.hop, "") in signature(trace)
    kinds = {cause.kind for cause in causal_chain(trace).causes}
    match record:
        case Admission(cause=DedupMiss()) if asked_anew:
            changes = {"client.on_stall": "give-up", "client.on_failed": "stop"}
        case Admission(cause=None) if {Incident.UNDO_DEDUPED, Incident.UNDONE_REPLAYED} & kinds:
            changes = {"strategy": "none"}
        case Admission(cause=None):  # a key gave back a failed task
            changes = {"dedup.on_failure": "release"}
        case TaskMove(target=TaskState.INPUT_REQUIRED):
            changes = {"server.input_rate": 0}
        case Admission(cause=cause) | Note(kind=EventKind.EXECUTION, cause=cause) | TaskMove(reason=cause):
            changes = FIXES.get(cause)
        case ClientMove() if Incident.DOUBT_NOT_UNDONE in kinds:
            changes = {"undo": "attempted", "server.reversal": "tombstone"}
        case ClientMove(reason=cause):
            changes = FIXES.get(cause)
        case Effect() | Note(kind=EventKind.CALLS):
            changes = {"server.fencing": True}
        case Note(kind=EventKind.CLIENT_STOPPED):
            changes = {"on_abandon": "cancel", "client.mode": "polling"}
        case Note(kind=cause):
            changes = FIXES.get(cause)
        case _:
            changes = None
    return changes and {prefix_of(record.hop) + name: value for name, value in changes.items()}


def names_the_fault(trace):
    causes = causal_chain(trace).causes
    if trace.scenario.faults[0].do in ("outage", "forget"):  # these show in what the server makes of the message
        return any("key store" in cause.kind or cause.kind in KEY_LOSSES for cause in causes)
    if trace.scenario.faults[0].do == "refuse":
        return any(cause.kind is RejectionReason.SCRIPTED for cause in causes)
    return any(trace.records[cause.event] is record for cause in causes for record in struck(trace))


@SIZES
def test_the_story_names_the_one_fault_that_broke_a_design(designs):
    traces = broken_by_one_fault(designs)
    rare = {"forget", "reissue"} if designs > 100 else {"forget", "reissue", "refuse", "outage", "pause"}
    assert {trace.scenario.faults[0].do for trace in traces} >= set(STEPS_OF) - rare
    untold = [trace for trace in traces if not names_the_fault(trace)]
    # A fault can also do damage by no more than shifting the times or the turns of what follows.
    assert len(untold) <= 1 + len(traces) // 100, [(str(t.scenario.faults[0]), explain(t).summary) for t in untold]


@SIZES
def test_without_the_cause_of_the_marked_step_the_bad_outcome_goes_or_changes(designs):
    traces, unchanged = broken_by_one_fault(designs), 0
    for trace in traces:
        fix = fix_for(trace, trace.records[explain(trace).wrong])
        assert fix, explain(trace).summary
        fixed = traced(trace.scenario.vary(fix))
        if damage(fixed) == damage(trace):
            # Then the design has a second flaw behind the first, and the story must now be of that.
            unchanged += 1
            assert explain(fixed).summary != explain(trace).summary
    assert unchanged < len(traces) / (8 if designs > 100 else 5)  # a small sample is noisier
