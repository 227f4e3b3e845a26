"""This module links what a server does: its admissions, its tasks and their executions."""

from collections.abc import Sequence

from simlib.model.engine.causes import (
    CancelAction,
    DedupMiss,
    EndReason,
    Incident,
    NotFoundReason,
    RejectionReason,
    StartReason,
    StopReason,
    WaitReason,
)
from simlib.model.engine.links.history import DEAD_ENDS, Delay, History
from simlib.model.engine.states import COMPLETED, INPUT_REQUIRED, NEW_TASKS, TERMINAL, ClientState
from simlib.model.engine.trace import Admission, CauseLink, ClientMove, Effect, EventKind, Note, Sent, TaskMove

_ANSWERED = (StartReason.ANSWER, StartReason.RERUN)
# An execution that is not the first or resumed begins because of the task's latest event of this kind.
_STARTS = {
    StartReason.REDELIVERED: EventKind.LEASE_LAPSED,
    StartReason.ANSWER: EventKind.KILLED,
    StartReason.RERUN: EventKind.APPROVAL,
}


def admitted(history: History, index: int, admission: Admission) -> CauseLink | None:
    request, task = history.at(admission.request, Sent), history.tasks[admission.task]
    client, cause = history.clients[request.client], admission.cause
    changes = [next(filter(None, map(history.origins.get, values)), None) for values in admission.new_parts]
    if admission.task and not isinstance(cause, RejectionReason):
        client.tasks[admission.task] = None

    if admission.entry in NEW_TASKS:
        earlier, client.made_by, task.made = client.made_by, admission.request, index
        if cause is None:
            return None
        resends = history.resends_between(earlier, admission.request)
        is_wanted = any(each.kind is Incident.NEW_TASK_REQUEST and each.event < admission.request for each in resends)
        if is_wanted:  # no key is meant to catch a request for a new task
            return history.link(Incident.NEW_TASK, index, *resends)
        crash = history.crash_since(admission.earlier) if cause is DedupMiss.LOST_IN_CRASH else None
        return history.link(cause, index, *resends, *changes, crash)

    causes: list[CauseLink | None] = []
    if admission.is_foreign and admission.key_match:
        causes = [history.link(admission.key_match, index)]
    elif task.made is not None:
        original = task.answer if request.step == "answer.request" else history.at(task.made, Admission).request
        # If it is turned away again and again, the client's own setbacks tell the later resends.
        causes = [*history.resends_between(original, admission.request)[: 1 if cause else None], *changes]
        if cause and admission.wait_reason in DEAD_ENDS:
            causes += history.standing(admission.task, admission.wait_reason, admission.time)
    if cause:
        history.calls[admission.call].verdict = link = history.link(cause, index, *causes)
        return link
    if admission.is_foreign:
        task.mistake = history.link(Incident.FOREIGN_HIT, index, *causes)
        return task.mistake
    if task.ending and not task.has_effect:
        client.stale_hit = index
    return history.link(Incident.KEY_HIT, index, *causes)


def task_moved(history: History, index: int, move: TaskMove) -> CauseLink | None:
    task = history.tasks[move.task]
    if move.target in TERMINAL and move.target is not COMPLETED and task.made is not None:
        task.ending = _ending(history, index, move)
    for delay in task.delays:
        if move.target in TERMINAL or delay.link.kind is WaitReason.ASKING:
            delay.close(move.time)
    if move.target is INPUT_REQUIRED:
        task.delays.append(Delay(history.link(WaitReason.ASKING, index), move.time))
    elif move.target in TERMINAL:
        task.ended = index
    return task.ending


def _ending(history: History, index: int, move: TaskMove) -> CauseLink:
    task, kind = history.tasks[move.task], move.reason or Incident.REJECTED
    causes: Sequence[CauseLink | None] = ()
    match move.reason:
        case EndReason.STALLED:
            causes = history.waiting(move.task, move.wait_reason, history.at(task.made, Admission).time, move.time)
        case EndReason.SERVER_RESTART:
            causes = history.latest(EventKind.HANG, task=move.task), history.latest(EventKind.CRASH, actor=move.actor)
        case EndReason.LEASE_EXPIRED:
            causes = [history.latest(EventKind.LEASE_LAPSED, task=move.task)]
        case EndReason.CLIENT:
            causes = history.calls[history.at(history.arriving, Sent).call].reasons
        case EndReason.DISCONNECT | EndReason.CALL_FAILED:
            causes = [task.pending]
        case EndReason.AGENT_ERROR if error := history.latest(EventKind.UNDOING, task=move.task, cause=kind):
            return error  # it came before the undos, although the task fails only after them
    return history.link(kind, index, *causes)


def call_failed(history: History, name: str | None, execution: int, callee: str) -> None:
    """Remember which of its calls an execution is about to fail its task for."""
    task, clients = history.tasks[name], history.hops[callee].clients.values()
    belief = next(each.end for each in clients if history.at(each.calls_note, Note).execution == execution)
    assert belief is not None
    task.pending = history.links.get(belief)
    if history.at(belief, ClientMove).target is ClientState.UNKNOWN:
        task.pending = history.link(Incident.DOUBT_AS_FAILURE, belief, task.pending)


def disconnected(history: History, task: str | None, call: int, client: int) -> None:
    """Remember why the call was lost for which a server is about to stop a task's work."""
    losses = filter(None, (history.calls[call].loss, history.clients[client].gone))
    history.tasks[task].pending = max(losses, key=lambda link: link.event, default=None)


def starting(history: History, task: str | None, execution: int, replica: str, why: StartReason) -> None:
    """Remember why an execution is asked for. It may have to queue before it begins."""
    crash, answers = history.latest(EventKind.CRASH, actor=replica), history.tasks[task].answer
    repeats = history.resends_between(answers, history.arriving) if why in _ANSWERED else []
    history.starts[execution] = repeats or [history.latest(_STARTS[why], task=task) if why in _STARTS else crash]


def effect_done(history: History, index: int, effect: Effect) -> CauseLink | None:
    history.tasks[effect.task].has_effect = True
    return _unwanted(history, index, effect)


def _unwanted(history: History, index: int, act: Effect | Note) -> CauseLink | None:
    """Say why work has gone on as far as an effect or a call, if something should have stopped it."""
    task = history.tasks[act.task]
    if stop := task.ending or history.latest(EventKind.LEASE_LAPSED, execution=act.execution):
        return history.link(Incident.UNFENCED, max(index, stop.event), stop)
    client = history.clients[history.at(history.at(task.made, Admission).request, Sent).client]
    if client.end is None:
        if (above := client.calls_note) is None:
            return None
        return _unwanted(history.hops[history.records[above].hop], above, history.at(above, Note))
    action = getattr(history.records[client.end], "cancel_action", None)  # a client that has reported has none
    if action is not CancelAction.CANCELS:
        return action and history.link(action, client.end, client.gone)
    cancel = next(each for each in client.messages if each > client.end and history.at(each, Sent).to_server)
    return history.link(action, cancel, client.gone, history.worst_message([cancel], history.at(cancel, Sent).transit))


def noted(history: History, index: int, note: Note) -> CauseLink | None:
    task, kind, link = history.tasks[note.task], note.cause or Incident.DRAINED, None
    match note.kind:
        case EventKind.CRASH | EventKind.DRAIN:
            link = history.link(kind, index)
        case EventKind.UNSEEN | EventKind.POOR_READ:
            crash = history.crash_since(task.made) if kind is NotFoundReason.LOST else None
            history.calls[note.call].verdict = link = history.link(kind, index, crash)
        case EventKind.QUEUED:
            task.delays.append(Delay(history.link(WaitReason.QUEUED, index), note.time))
        case EventKind.EXECUTION:
            link = _execution_began(history, index, note)
        case EventKind.PAUSE:
            link = history.link(WaitReason.PAUSED, index, seconds=note.seconds)
            task.delays.append(Delay(link, note.time, note.time + (note.seconds or 0)))
        case EventKind.HANG:
            task.delays.append(Delay(link := history.link(WaitReason.HUNG, index), note.time))
        case EventKind.LEASE_LAPSED:
            link = _lease_lapsed(history, index, note)
        case EventKind.UNDOING:
            link = task.pending if kind is EndReason.CALL_FAILED else history.link(kind, index)
        case EventKind.CALLS if note.cause:
            link = history.link(kind, index, history.latest(EventKind.UNDOING, task=note.task))
        case EventKind.CALL_SKIPPED:
            link = history.link(Incident.CALL_SKIPPED, index)
        case EventKind.KILLED:
            link = _execution_stopped(history, index, note)
    return link


def _execution_began(history: History, index: int, note: Note) -> CauseLink | None:
    task = history.tasks[note.task]
    task.newest = note.execution
    for delay in task.delays:
        if delay.link.kind is not WaitReason.ASKING:
            delay.close(note.time)
    task.delays = [delay for delay in task.delays if delay.link.kind is not WaitReason.WORKING]
    task.delays.append(Delay(history.link(WaitReason.WORKING, index, seconds=note.seconds), note.time))
    if note.cause is None or note.cause is StartReason.FIRST:
        return None
    link = history.link(note.cause, index, *history.starts[note.execution])
    if note.cause not in _ANSWERED:  # the work begins again, so all the time until now was wasted
        task.delays.append(Delay(link, history.at(task.made, Admission).time, note.time))
    return link


def _lease_lapsed(history: History, index: int, note: Note) -> CauseLink:
    assert isinstance(note.cause, WaitReason)
    if note.cause is WaitReason.PAUSED:
        return history.link(Incident.LEASE_LAPSED, index, *history.standing(note.task, note.cause, note.time))
    began = max(delay.start for delay in history.tasks[note.task].delays if delay.link.kind is WaitReason.WORKING)
    return history.link(Incident.LEASE_LAPSED, index, *history.waiting(note.task, note.cause, began, note.time))


def _execution_stopped(history: History, index: int, note: Note) -> CauseLink:
    task = history.tasks[note.task]
    assert isinstance(note.cause, StopReason)
    cause = {
        StopReason.CRASH: history.latest(EventKind.CRASH, actor=note.actor),
        StopReason.TASK_ENDED: task.ending,
        StopReason.LEASE: history.latest(EventKind.LEASE_LAPSED, task=note.task),
        StopReason.DISCONNECT: task.pending,
    }[note.cause]
    # It goes without saying that a crash or the end of a task stops the work.
    is_obvious = note.cause in (StopReason.CRASH, StopReason.TASK_ENDED)
    link = cause if cause and is_obvious else history.link(note.cause, index, cause)
    if task.ended is None and note.execution >= task.newest:
        task.delays.append(Delay(history.link(WaitReason.ORPHANED, index, link), note.time))
    return link
