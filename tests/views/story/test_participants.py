"""Each event of a story is drawn on the party that did it.

The truth comes from the Python stack: whose code was running when the event was recorded. It does not use the names
that the model hands to the recorder.
"""

import random
import re
import sys

import pytest

from simlib import Scenario, Strategy
from simlib.errors import LabError
from simlib.model import run, trace_of
from simlib.model.agent.execution import Execution
from simlib.model.agent.keys import KeyStore
from simlib.model.agent.replica import Replica
from simlib.model.agent.server import Server
from simlib.model.client.client import Client
from simlib.model.engine.causes import EndReason
from simlib.model.engine.recorder import Recorder
from simlib.model.engine.trace import Admission, Effect, EventKind, Fired, KeyClaim, Note, Sent, TaskMove
from simlib.model.wire.call import Call, HeldCall
from simlib.views.story.mermaid import mermaid
from simlib.views.story.participants import Participants
from simlib.views.story.steps import all_steps
from simlib.views.story.timeline import GraphEdge, timeline_of
from tests.random_scenarios import draw_chain
from tests.stories import LOST_REPLY, fan, trace

# These make several replicas work on one task.
SHARED_WORK = [
    {},
    {"server.replicas": 3},
    {"server.replicas": 3, "server.lease": "2s", "server.work": "3s", "server.fencing": False, "dedup.lock": "1s"},
    {"server.replicas": 2, "client.stall_cap": "2s", "server.work": "12s", "client.on_stall": "cancel"},
    {"server.replicas": 2, "server.input_rate": 1},
]


class Witness:
    """Notes which party's code is running as each record is written, and as each message arrives."""

    def __init__(self, monkeypatch):
        self.replicas, self.doers, self.receivers, self.callers = [], {}, {}, {}
        add, build, receive = Recorder._add, Replica.__init__, Server.receive

        def adding(recorder, *fields, **named):
            index = add(recorder, *fields, **named)
            self._witness(recorder._intent, index, recorder.records[index])
            return index

        def building(replica, *arguments):
            self.replicas.append(replica)
            build(replica, *arguments)

        def receiving(server, request):
            recorder = request.call.sender.intent.trace
            message, receipt = (recorder._intent, recorder._history.arriving), receive(server, request)
            self.receivers[message] = lane(server.fleet.replicas[max(server.fleet._turn, 0)])
            return receipt

        monkeypatch.setattr(Recorder, "_add", adding)
        monkeypatch.setattr(Replica, "__init__", building)
        monkeypatch.setattr(Server, "receive", receiving)

    def _witness(self, intent, index, record):
        frames, frame = [], sys._getframe(2)
        while frame:
            frames.append(frame.f_locals)
            frame = frame.f_back
        doer = self._doer(frames, intent, record)
        if isinstance(record, Note) and record.kind is EventKind.BEGUN:
            self.callers[intent, record.hop, record.client] = doer
        self.doers[intent, index] = doer

    def _doer(self, frames, intent, record):
        if isinstance(record, TaskMove) and record.reason in (EndReason.STALLED, EndReason.LEASE_EXPIRED):
            task = next(frame["self"] for frame in frames if hasattr(frame.get("self"), "watchers"))
            return next(lane(replica) for replica in self.replicas if task in replica.tasks)  # a timer of its owner
        for frame in frames:
            match owner := frame.get("self"):
                case Execution():
                    return lane(owner._replica)
                case Replica():
                    return lane(owner)
                case Client():
                    return self._client(intent, record.hop, owner._sender.client)
                case Call():
                    return self._client(intent, record.hop, owner.sender.client)
                case HeldCall() if isinstance(record, Note):  # the client's end notices a cut
                    return self._client(intent, record.hop, owner.request.call.sender.client)
                case HeldCall():
                    return next(lane(replica) for replica in self.replicas if replica.held_calls is owner._holder)
                case KeyStore() if len(owners := [each for each in self.replicas if each.keys is owner]) == 1:
                    return lane(owners[0])
            if type(owner).__name__ == "_Delivery":
                is_receipt = getattr(record, "step", "") == "push.reply" or isinstance(record, Fired)
                return (
                    self._client(intent, record.hop, getattr(record, "client", 1))
                    if is_receipt
                    else lane(owner._sender)
                )
            if isinstance(frame.get("replica"), Replica):
                return lane(frame["replica"])
        return None

    def _client(self, intent, hop, number):
        return self.callers[intent, hop, number] if hop else ("", "client")


def lane(replica):
    return replica.world.hop, replica.name


def designs(seeds):
    for seed in seeds:
        draws = random.Random(seed)
        shared = draws.choice(SHARED_WORK)
        if "dedup.lock" in shared:
            shared = shared | {"dedup.claim": "on-accept"}
        yield draw_chain(draws, shared, agents=draws.choice([0, 0, 1, 2]), at_leaves=shared)


@pytest.mark.parametrize("seeds", [range(50), pytest.param(range(50, 500), marks=pytest.mark.slow)], ids=str)
def test_each_event_is_drawn_on_the_party_that_did_it(monkeypatch, seeds):
    witness, checked, unknown, away = Witness(monkeypatch), 0, 0, 0
    for scenario in designs(seeds):
        witness.replicas.clear()
        try:
            stories = run(scenario, record=range(1, scenario.workload.intents + 1), most_steps=5_000).traces.values()
        except LabError:  # too many steps
            continue
        for story in stories:
            participants, indexes = (
                Participants(story),
                {id(record): index for index, record in enumerate(story.records)},
            )
            makers = {(r.hop, r.task): r.actor for r in reversed(story.records) if isinstance(r, Admission)}
            for step in all_steps(participants):
                index = indexes[id(step.record)]
                if isinstance(step.record, Sent) and (receiver := witness.receivers.pop((story.intent, index), None)):
                    assert participants.ends(step.record)[1] == receiver
                if step.kind == "arrival":
                    assert step.lane == participants.ends(step.record)[1]
                    continue
                # A step also speaks for the keys that are added to its label.
                for each in {index, *(i for i in step.indexes if isinstance(story.records[i], KeyClaim))}:
                    record, doer = story.records[each], witness.doers[story.intent, each]
                    assert each == index or not isinstance(step.record, Sent), step.label
                    if step.lane.actor == "proxy":  # it stands beside the client, whose code runs it
                        assert doer == participants.lane(record.hop, "client", record.client)
                    elif doer:
                        assert step.lane == doer, (step.label, scenario.seed)
                    checked, unknown = checked + 1, unknown + (doer is None)
                    away += isinstance(record, TaskMove) and record.actor != makers[record.hop, record.task]
        witness.receivers.clear()
    assert away > 20 and unknown < checked / 200


def test_a_task_is_completed_by_the_replica_that_finished_and_not_by_the_one_that_got_the_redelivery():
    story = trace_of(Scenario.load("visibility-timeout"), 11)
    first, second = [record.actor for record in story.records if isinstance(record, Effect)][:2]
    (completed,) = [step for step in all_steps(Participants(story)) if step.label == "task 1 COMPLETED"]
    assert completed.lane.actor == first != second
    assert re.search(rf"Note over {first.replace(' ', '')}: \S+ task 1 COMPLETED", mermaid(story))


def test_a_key_that_is_stored_as_the_reply_leaves_is_not_written_on_the_reply():
    labels = [step.label for step in all_steps(Participants(trace_of(Scenario.load("redis-lock"), 1)))]
    assert labels[labels.index("COMPLETED (task 1): lost") + 1] == "key m1"


def ids_sent(story, hop=""):
    return [each.message_id for each in story.records if isinstance(each, Sent) and each.message_id and each.hop == hop]


@pytest.mark.parametrize(
    ("ids", "pattern", "different"),
    [("per-execution", "id-[0-9a-f]{4}", 2), ("from-task", "from-task-[12]", 2), ("from-message", "m1", 1)],
)
def test_an_id_looks_derived_only_from_what_it_is_derived_from(ids, pattern, different):
    settings = {"agents.pay.ids": ids, "agents.pay.strategy": "message-id"}
    story = trace_of(fan("pay", faults=[LOST_REPLY], **settings), 1)
    sent = ids_sent(story, "pay")
    assert len(set(sent)) == different and all(re.fullmatch(pattern, each) for each in sent)
    assert {each.key for each in story.records if isinstance(each, KeyClaim)} == set(sent)


def test_a_fresh_id_is_spelt_alike_in_a_message_and_in_a_key_that_is_made_of_it():
    strategy = Strategy("pair", key=lambda message: (message.context_id, message.message_id))
    story = trace(LOST_REPLY, strategy=strategy, client={"message_id": "per-attempt"})
    first, second = ids_sent(story)
    assert first == "m1" and "m1" not in second
    assert [each.key for each in story.records if isinstance(each, KeyClaim)][1] == str(("c1", second))


def test_in_a_chain_every_caption_and_sentence_names_its_hop():
    settings = {"strategy": "message-id", "dedup.window": 2, "client.mode": "polling", "server.work": 9}
    settings |= {f"agents.pay.{name}": value for name, value in settings.items()}
    faults = [
        fault | {"agent": hop}
        for hop in ("", "pay")
        for fault in (LOST_REPLY, {"do": "duplicate", "at": "send.request"})
    ]
    scenario = fan("pay", faults=faults, **settings)
    timeline = timeline_of(trace_of(scenario, 1), mark=GraphEdge("client", "SENDING", "BACKING_OFF", "pay"))
    (side,) = timeline.sides
    assert timeline.mark.endswith(" on the hop to pay") and side.title == "message-id on every hop"
    for step in side.steps[:-1]:
        assert re.search("pay|first agent|first hop|[Tt]he client", step.words.sentence)
    pair = timeline_of(side.trace, trace_of(scenario.vary(strategy="none"), 1))
    assert [side.title for side in pair.sides] == ["message-id on the first hop", "none on the first hop"]
    assert timeline_of(pair.sides[1].trace).sides[0].title == "none on the first hop and message-id on the hop to pay"
