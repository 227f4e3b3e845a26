"""For each outcome, this module chooses the links to explain it from, and the event at which it went wrong."""

from collections.abc import Iterable
from typing import TypeAlias, TypeVar

from simlib.model.engine.causes import (
    ClientReason,
    DeliveryStatus,
    EndReason,
    Incident,
    NotFoundReason,
    RejectionReason,
    StartReason,
    StopReason,
    WaitReason,
)
from simlib.model.engine.states import BELIEFS, NEW_TASKS, TERMINAL, ClientState, Entry, Outcome
from simlib.model.engine.trace import Admission, CauseLink, ClientMove, Effect, EventKind, Note, Sent, TaskMove, Trace

_R = TypeVar("_R")
# The links to follow, and the index of the record at which it went wrong.
CausesToTell: TypeAlias = tuple[list[CauseLink], int | None]

# Once one of these has happened, the intent cannot end well.
_DECISIVE = {
    *(WaitReason.HUNG, WaitReason.ORPHANED, WaitReason.LOST),
    *(EndReason.AGENT_ERROR, EndReason.DISCONNECT, Incident.REJECTED),
    *(Incident.ASSUMED_SUCCESS, Incident.ASSUMED_FAILURE, ClientReason.STILL_RUNNING),
    *(Incident.STALE_HIT, Incident.FOREIGN_HIT, Incident.FOREIGN_READ),
    *(RejectionReason.OTHER_PAYLOAD, RejectionReason.ALREADY_ENDED),
}
_WORK_LOST = {*EndReason, WaitReason.HUNG, WaitReason.ORPHANED, WaitReason.LOST}
_GIVING_UP = {*ClientReason, Incident.STALL_CAP, EndReason.STALLED, EndReason.LEASE_EXPIRED, EndReason.CLIENT}
# These two list the ways in which an intent is saved. The one that tells most comes first.
_SERVER_RESCUES = (*StartReason, Incident.FOREIGN_HIT, Incident.KEY_HIT)
_CLIENT_RESCUES = (
    *(Incident.FOUND, Incident.ASSUMED_SUCCESS, Incident.NEW_TASK_REQUEST, Incident.RESEND_AS_TOLD, Incident.RESEND),
    *(Incident.PROXY_RESEND, Incident.RECOVERED, Incident.ANSWER_AGAIN, WaitReason.PAUSED, Incident.SKIPPED),
    Incident.APPROVAL,
)
_SECOND_TRIES = (*StartReason, Incident.NEW_TASK_REQUEST, Incident.RESEND)
_LOSSES = (DeliveryStatus.LOST, DeliveryStatus.DROPPED, DeliveryStatus.OUTAGE, DeliveryStatus.DOWN)


class Outcomes:
    """All records are named by their index. An *act* is an effect, or a call to another agent."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._links, self._net = trace, trace.links, dict(trace.effects_by_hop)
        self._notes, self._reversals = self._all(Note), self._all(Note, kind=EventKind.REVERSED)
        self._made = {(r.hop, r.task): at for at, r in self._all(Admission).items() if r.entry in NEW_TASKS}
        self._ended: dict[tuple[str, str | None], int] = {
            (r.hop, r.task): at for at, r in self._all(TaskMove).items() if r.target in TERMINAL
        }
        self._reports = {(r.hop, r.client): at for at, r in self._all(ClientMove).items() if r.target in BELIEFS}
        self._callers = {(r.hop, r.client): r.because for r in self._all(Note, kind=EventKind.BEGUN).values()}
        undone, done = {note.because for note in self._reversals.values()}, self._all(Effect, applied=True)
        self._effects = {at: each for at, each in done.items() if at not in undone and self._net[each.hop] > 0}

    def explain(self, measure: str = "") -> CausesToTell:
        """Explain all that went wrong, or only what counts under one measure."""
        trace, report = self._trace, self._reports["", 1]
        if measure == "extra_executions" and (repeat := self._second_execution()):
            return repeat
        is_false_success = trace.outcome is Outcome.FALSE_SUCCESS  # which explains a corrupt artifact too
        is_aside = measure in ("stuck_tasks", "corrupt_artifacts") and not is_false_success
        links, wrong = ([], None) if is_aside else self._outcome(report)
        if not measure and trace.outcome is Outcome.DUPLICATED:  # say why the resends stopped
            links += [CauseLink(ClientReason.DEADLINE, at) for at in self._all(Note, kind=EventKind.DEADLINE, hop="")]
        if measure in ("", "corrupt_artifacts") and trace.corrupt_artifact and not is_false_success:
            copy = max(self._all(Note, kind=EventKind.HOLDS, hop=""))
            links.append(self._links.get(copy) or CauseLink(Incident.INCOMPLETE, report))
            wrong = wrong or links[-1].event
        if measure in ("", "stuck_tasks") and trace.stuck_links:
            # A task that only queues is stuck behind another.
            links.append(min(trace.stuck_links, key=lambda link: any(c.kind is WaitReason.QUEUED for c in link.causes)))
            wrong = wrong or _turning_point(links[-1])
        return links or self._harmless(), wrong

    def _outcome(self, report: int) -> CausesToTell:
        match self._trace.outcome:
            case Outcome.EXACTLY_ONCE:
                return self._rescue(), None
            case Outcome.DUPLICATED if min(self._net.values()) < 0:
                return self._undone_too_often()
            case Outcome.DUPLICATED:
                return self._first_repeat({at: each for at, each in self._effects.items() if self._net[each.hop] > 1})
            case Outcome.FALSE_SUCCESS:
                return self._false_success(report)
            case Outcome.FALSE_FAILURE:
                return self._false_failure(self._links[report])
        return [self._links[report], *self._compensation()], _turning_point(self._links[report])

    # Work that was done twice.

    def _second_execution(self) -> CausesToTell | None:
        """Explain the first execution that repeats one at the same agent."""
        first: dict[tuple[str, bool, bool], int] = {}  # An undo, and a rerun after an answer, are each due once.
        for at, note in self._all(Note, kind=EventKind.EXECUTION).items():
            role = note.hop, self._is_undo(self._admission(at)), note.cause is StartReason.RERUN
            if (earlier := first.setdefault(role, at)) != at:
                return self._repeat(earlier, at)
        return None

    def _first_repeat(self, effects: dict[int, Effect]) -> CausesToTell:
        """Explain the first of these effects that repeats one at the same agent."""
        first = {effect.hop: at for at, effect in reversed(effects.items())}
        return next(self._repeat(first[each.hop], at) for at, each in effects.items() if at != first[each.hop])

    def _repeat(self, one: int, other: int) -> CausesToTell:
        """Explain why two executions on one hop both came to act."""
        old, new = sorted((one, other), key=lambda act: (self._admission(act), self._act(act).execution))
        earlier, later = self._act(old), self._act(new)
        if earlier.execution == later.execution:  # a call and its undo
            return [], new
        if earlier.task != later.task:
            start = self._admission(new)
            links = self._second_task(self._admission(old), start)
            lost = {(self._hop(link), link.task) for link in _ancestry(links) if link.kind in _WORK_LOST}
            was_given_up = links[-1].kind is Incident.NEW_TASK or (earlier.hop, earlier.task) in lost
        else:
            executions = self._all(Note, kind=EventKind.EXECUTION, hop=later.hop, task=later.task)
            reruns = [at for at, note in executions.items() if earlier.execution < note.execution <= later.execution]
            start, links = reruns[-1], [self._links[reruns[0]], self._links[reruns[-1]]]
            was_given_up = links[0].kind not in (StartReason.ANSWER, StartReason.RERUN)
        if was_given_up and old > start:
            unfenced = old in self._links and self._links[old].kind is Incident.UNFENCED
            links.append(self._links[old] if unfenced else self._link(Incident.NOT_STOPPED, old))
        elif was_given_up and isinstance(earlier, Effect):
            links.append(self._link(Incident.ALREADY_DONE, old))
        return links, start

    def _second_task(self, first: int, second: int) -> list[CauseLink]:
        """Explain why a server that had made a task was asked again, and what it made of that."""
        one, other = self._caller(first), self._caller(second)
        if one and other and one != other:
            (call, again), links = sorted((one, other)), self._repeat(one, other)[0]
            has_checkpoints = self._trace.scenario.hops[self._notes[call].hop].server.checkpoints
            if has_checkpoints and self._notes[call].task == self._notes[again].task:
                links.append(self._link(Incident.NOT_CHECKPOINTED, call))
            return [*links, self._links.get(again) or self._link(Incident.CALLED_AGAIN, again), self._links[second]]
        # If there were tasks in between, the one that broke away from the first matters too.
        breakaway = second
        while (earlier := self._at(breakaway, Admission).earlier) is not None and earlier > first:
            breakaway = earlier
        return [self._links[breakaway], self._links[second]]

    # Reports that are wrong.

    def _false_success(self, report: int) -> CausesToTell:
        """Go down the calls towards an agent whose effect is missing, to the client that was mistaken."""
        trace, move = self._trace, self._at(report, ClientMove)
        ended = self._ended.get((move.hop, move.task))
        if (move.hop, move.task) not in self._made or ended is None or ended in self._links:  # it did not complete
            links = [self._links[at] for at in (report, ended) if at is not None and at in self._links]
            return links, _turning_point(links[0])
        callee = next(hop for hop, count in trace.effects_by_hop if not count)
        if move.hop == callee:
            return self._undone_but_reported(report)
        while trace.scenario.callers[callee] != move.hop:
            callee = trace.scenario.callers[callee]
        calls = self._all(Note, kind=EventKind.CALLS, subject=callee, task=move.task, cause=None)
        successes = self._all(ClientMove, hop=callee, target=ClientState.SUCCEEDED)
        return self._false_success(next(at for at, r in successes.items() if self._callers[callee, r.client] in calls))

    def _false_failure(self, failure: CauseLink) -> CausesToTell:
        """Of several effects, tell the one that the failure should have prevented, or else the nearest to it."""
        ancestry = _ancestry([failure])
        hops = set(map(self._hop, ancestry))
        at = max(self._effects, key=lambda at: (at in self._links, self._effects[at].hop in hops, at))
        if at in self._links:
            return [failure, self._links[at]], self._links[at].event
        effect, made, second_task = self._effects[at], self._admission(at), []
        for link in ancestry:
            other = self._made.get((effect.hop, link.task), made)
            if other != made and link.event == self._ended.get((effect.hop, link.task)):
                second_task = self._second_task(*sorted((made, other)))  # one task failed, and another did the work
        if found := self._why_not_undone(at):
            return [*second_task, failure, *found], _turning_point(found[-1]) if found[-1].causes else found[0].event
        kind = Incident.DONE_ANYWAY if effect.hop in hops else Incident.NOT_UNDONE
        if self._ended.get((effect.hop, effect.task)) in self._links:
            kind = Incident.ALREADY_DONE
        return [*second_task, failure, self._link(kind, at)], _turning_point(failure)

    # Compensation.

    def _compensation(self) -> list[CauseLink]:
        """List the undos that took an effect back, and the tombstones that stopped one."""
        stopped = [link for link in self._links.values() if link.kind is EndReason.UNDONE]
        return [*map(self._reversal, self._reversals), *stopped]

    def _reversal(self, at: int) -> CauseLink:
        note = self._reversals[at]
        call = self._caller(self._admission(at)) if note.execution else None  # or else another intent asked for it
        kind = Incident.BLIND_REVERSAL if self._net[note.hop] < 0 and note.cause else Incident.REVERSED
        return CauseLink(kind, at, (self._links[call],) if call else (), note.task)

    def _undone_too_often(self) -> CausesToTell:
        hop = min(self._net, key=self._net.__getitem__)
        *earlier, last = (at for at, note in self._reversals.items() if note.hop == hop)
        if not earlier:
            return [self._reversal(last)], last
        again = self._repeat(earlier[-1], last)[0]
        return [self._reversal(earlier[-1]), *again, self._link(Incident.BLIND_REVERSAL, last)], last

    def _undone_but_reported(self, report: int) -> CausesToTell:
        """Explain why a call is reported as done, at an agent where no effect stands."""
        hop = self._trace.records[report].hop
        reversals = [self._reversal(at) for at, note in self._reversals.items() if note.hop == hop]
        links, since = reversals[:1], reversals[0].event if reversals else len(self._trace.records)
        replays = [
            at for at in self._all(Admission, hop=hop, entry=Entry.KEY_HIT, is_foreign=False) if not self._is_undo(at)
        ]
        at = min((each for each in (*replays, *self._all(Effect, hop=hop, applied=False)) if each > since), default=0)
        if at in replays:
            return [*links, *self._second_task(self._admission(at), at), CauseLink(Incident.UNDONE_REPLAYED, at)], at
        if at:
            again = self._first_repeat(self._all(Effect, hop=hop))[0]
            return [*links, *again, self._link(Incident.UNDONE_KEY_USED, at)], at
        if len(reversals) > 1:  # one undo took back the effect of its own call, and another that of this one
            last = reversals[-1].event
            why = self._repeat(since, last)[0] if self._notes[since].execution and self._notes[last].execution else []
            links, since = [*links, *why, self._link(Incident.UNDONE_AGAIN, last)], last
        return [*links, CauseLink(Incident.UNDONE_UNNOTICED, report)], since if links else report

    def _why_not_undone(self, at: int) -> list[CauseLink]:
        """Say what became of the undo for an effect that stands, if its call was meant to have one."""
        effect, call = self._effects[at], self._caller(self._admission(at))
        policy = getattr(self._trace.scenario.hops[effect.hop], "undo", "never")
        if policy == "never" or call is None:
            return []
        done, hop, task = self._link(Incident.DONE_ANYWAY, at), effect.hop, self._notes[call].task
        undos = self._all(Note, kind=EventKind.CALLS, subject=hop, task=task, cause=Incident.UNDO_CALLED)
        if undos and (early := [i for i in self._all(Note, kind=EventKind.NOTHING_TO_UNDO, hop=hop) if i < at]):
            return [self._link(Incident.NOTHING_TO_UNDO, early[0]), done]
        for hit in self._all(Admission, hop=hop, entry=Entry.KEY_HIT, task=effect.task):
            if self._caller(hit) in undos:
                return [CauseLink(Incident.UNDO_DEDUPED, hit, task=effect.task)]
        last = max(undos, default=call)
        report = next((i for client, i in self._reports.items() if self._callers.get(client) == last), None)
        if not report or self._at(report, ClientMove).target is ClientState.SUCCEEDED:
            return []
        if undos:
            return [self._links[last], CauseLink(Incident.UNDO_FAILED, report, (self._links[report],))]
        return [CauseLink(Incident.DOUBT_NOT_UNDONE, report), done] if policy == "succeeded" else []

    # Intents that ended well.

    def _rescue(self) -> list[CauseLink]:
        """Say what saved the intent. A repeat that was caught far down tells of the hops above it too."""
        if undone := self._compensation():
            again = (link for link in self._links.values() if link.kind in _SECOND_TRIES)
            return [*undone, *[link for link in again if link.event > undone[0].event][:1]]
        if held_back := self._all(Effect, applied=False):
            return [*self._first_repeat(self._all(Effect))[0], self._link(Incident.HELD_BACK, min(held_back))]
        for hop in reversed(self._trace.scenario.hops):
            made = [at for (where, _), at in self._made.items() if where == hop and not self._is_undo(at)]
            effects = [at for at, effect in self._effects.items() if effect.hop == hop]
            if len(made) > 1:
                worker = max([made[1], *map(self._admission, effects)])
                return [*self._second_task(made[0], worker), *(self._link(Incident.ONE_EFFECT, at) for at in effects)]
            links = [link for link in self._links.values() if self._hop(link) == hop]
            for link in (link for kind in _SERVER_RESCUES for link in links if link.kind is kind):
                if link.kind is Incident.KEY_HIT:
                    return self._second_task(self._admission(link.event), link.event)
                return [link, *(each for each in links if each.kind in (StopReason.LEASE, Incident.CALL_SKIPPED))]
        return [link for kind in _CLIENT_RESCUES for link in self._links.values() if link.kind is kind][:1]

    def _harmless(self) -> list[CauseLink]:
        lost = [CauseLink(message.status, at) for at, message in self._all(Sent).items() if message.status in _LOSSES]
        return [CauseLink(Incident.HARMLESS, lost[0].event, tuple(lost))] if lost else []

    # Records.

    def _all(self, type_: type[_R], **fields: object) -> dict[int, _R]:
        found = ((index, record) for index, record in enumerate(self._trace.records) if isinstance(record, type_))
        return {index: each for index, each in found if all(getattr(each, name) == fields[name] for name in fields)}

    def _hop(self, link: CauseLink) -> str:
        return self._trace.records[link.event].hop

    def _at(self, index: int | None, kind: type[_R]) -> _R:
        assert index is not None
        record = self._trace.records[index]
        assert isinstance(record, kind)
        return record

    def _act(self, index: int) -> Effect | Note:
        return self._notes.get(index) or self._at(index, Effect)

    def _link(self, kind: Incident, act: int) -> CauseLink:
        return CauseLink(kind, act, task=self._act(act).task)

    def _admission(self, index: int) -> int:
        """Find the admission that made the task which a record is about."""
        record = self._trace.records[index]
        return self._made[record.hop, getattr(record, "task", None)]

    def _caller(self, admission: int) -> int | None:
        """Find the call, on the hop above, that sent the request of an admission."""
        request = self._at(self._at(admission, Admission).request, Sent)
        return self._callers.get((request.hop, request.client))

    def _is_undo(self, admission: int) -> bool:
        call = self._caller(admission)
        return call is not None and self._notes[call].cause is Incident.UNDO_CALLED


def _ancestry(links: Iterable[CauseLink]) -> list[CauseLink]:
    return [each for link in links for each in (link, *_ancestry(link.causes))]


def _turning_point(link: CauseLink, giving_up: int | None = None) -> int:
    """Go back along the latest causes, to the first that was decisive, or else to where someone first gave up."""
    if link.kind in _DECISIVE:
        return link.event
    if link.kind in (EndReason.SERVER_RESTART, NotFoundReason.LOST, WaitReason.ASKING) and link.causes:
        return link.causes[-1].event  # the crash, or the message that went missing
    giving_up = link.event if giving_up is None or link.kind in _GIVING_UP else giving_up
    return _turning_point(link.causes[-1], giving_up) if link.causes else giving_up
