"""This module links what a client and its proxy do: their timeouts, their resends, and what the client reports."""

from collections.abc import Sequence

from simlib.model.engine.causes import (
    CauseKind,
    ClientReason,
    DeliveryStatus,
    Incident,
    KeyMatch,
    MessageChange,
    WaitReason,
)
from simlib.model.engine.links.history import ClientHistory, History
from simlib.model.engine.states import BELIEFS, COMPLETED, TERMINAL, ClientState
from simlib.model.engine.trace import CauseLink, ClientMove, EventKind, Note, Sent
from simlib.scenario.strategies import Message

_NEW_TASK = (ClientReason.REPLACE_FAILED, ClientReason.REPLACE_STALLED)
_OUT_OF_ATTEMPTS = (
    ClientReason.NO_ATTEMPTS,
    ClientReason.NOT_RETRIED,
    ClientReason.NO_BUDGET,
    ClientReason.ALL_REFUSED,
)
_FINDINGS = {ClientState.CHECKING: Incident.FOUND, ClientState.RECOVERING: Incident.RECOVERED}
_UNANSWERED: dict[tuple[EventKind, str], CauseKind] = {
    (EventKind.DEADLINE, "client"): ClientReason.DEADLINE,
    (EventKind.TIMEOUT, "client"): Incident.TIMEOUT,
    (EventKind.BROKEN, "client"): Incident.CALL_BROKEN,
    (EventKind.BROKEN, "proxy"): Incident.IDLE_CALL,
    (EventKind.TRY_TIMEOUT, "proxy"): Incident.TRY_TIMEOUT,
    (EventKind.UNANSWERED, "proxy"): Incident.RETRY_TIMER,
}


def composed(history: History, message: Message, change: MessageChange | None, index: int) -> None:
    """Remember the change that brought about each part of a message that is seen for the first time."""
    link = history.link(change, index) if change else None
    if change is not MessageChange.TIMESTAMP:
        history.origins.setdefault(message.message_id, link)
        history.origins.setdefault(message.context_id, link)
    if change in (MessageChange.TIMESTAMP, MessageChange.REWORDED):
        history.origins.setdefault(message.payload, link)


def sent(history: History, index: int, message: Sent) -> CauseLink | None:
    call, client, task = history.calls[message.call], history.clients[message.client], history.tasks[message.task]
    is_first = not call.messages
    for messages in (call.messages, client.messages, task.messages):
        messages.append(index)
    if message.arrives is None:
        _wait_in_vain(history, index, message)
    if not message.to_server:
        history.reports[index], call.verdict = call.verdict, None
        if message.arrives is None and message.step in ("stream.event", "ping"):
            call.loss = history.link(Incident.STREAM_CUT, index, history.undelivered(index))
        return None
    link = None
    if is_first:
        call.reasons = [*client.setbacks]
    if message.sender == "proxy" and not message.is_copy:
        link = history.link(Incident.PROXY_RESEND, index, call.prompt)
        client.setbacks.append(link)
    elif is_first and message.step == "answer.request" and client.setbacks:
        link = history.link(Incident.ANSWER_AGAIN, index, *client.setbacks)
    client.resends += filter(None, [link])
    return link


def received(history: History, index: int, message: Sent) -> None:
    if message.status is DeliveryStatus.DOWN:
        _wait_in_vain(history, index, message)
    if message.status is not DeliveryStatus.DELIVERED:
        return
    if message.step == "answer.request":
        history.tasks[message.task].answer = index
    elif message.receiver == "client" and (report := history.reports[index]):
        history.clients[message.client].set_back(report, message.time)


def _wait_in_vain(history: History, index: int, message: Sent) -> None:
    """A message that goes missing holds its client up from now on, although the client cannot know that yet."""
    if message.step.partition(".")[0] not in ("push", "stream", "ping") and not history.calls[message.call].loss:
        history.clients[message.client].hold_up(history.undelivered(index), message.time)


def decided(history: History, client: int, kind: CauseKind) -> None:
    """Remember a choice of a client that has no event of its own."""
    own = history.clients[client]
    cause = None
    if kind is Incident.CHUNK_MISSING and own.held:
        chunks = [index for index in history.tasks[own.held.task].messages if history.at(index, Sent).chunks]
        cause = history.worst_message(chunks, 0)
    own.setbacks.append(history.link(kind, own.messages[-1], cause))


def noted(history: History, index: int, note: Note) -> CauseLink | None:
    client, call, link = history.clients[note.client], history.calls[note.call], None
    match note.kind:
        case EventKind.TIMEOUT | EventKind.BROKEN | EventKind.TRY_TIMEOUT | EventKind.UNANSWERED:
            link = _unanswered(history, index, note)
        case EventKind.DEADLINE:
            client.gone = link = _deadline(history, index, note)
        case EventKind.SHORT_CIRCUIT:
            client.set_back(link := history.link(Incident.SHORT_CIRCUIT, index), note.time)
        case EventKind.APPROVAL:
            link = history.latest(note.kind, task=note.task)  # a person thinks only once, even if the client restarts
            link = link or history.link(Incident.APPROVAL, index, seconds=note.seconds)
        case EventKind.REFUSAL_HIDDEN:
            call.prompt = history.reports[history.arriving]
        case EventKind.CUT if isinstance(note.cause, WaitReason):
            waits = history.waiting(note.task, note.cause, note.time - (note.seconds or 0), note.time, call.messages)
            call.loss = link = history.link(Incident.IDLE_STREAM, index, *waits)
        case EventKind.CUT:
            crash = history.latest(EventKind.CRASH, actor=note.subject)
            call.loss = link = call.loss or history.link(Incident.STREAM_CUT, index, crash)
        case EventKind.NAMED_WAIT:
            client.named_wait = note.seconds
        case EventKind.HOLDS:
            link = _holds(history, index, note)
        case EventKind.SKIPPED:
            link = history.link(Incident.SKIPPED, index)
        case EventKind.CLIENT_DOWN:
            client.gone = link = history.link(Incident.CLIENT_RESTART, index)
        case EventKind.BEGUN:
            calls, client.calls_note = history.at(note.because, Note), note.because
            history.hops[calls.hop].tasks[calls.task].callers.append(note)
        case EventKind.CLIENT_STOPPED:
            calls = history.at(client.calls_note, Note)
            client.gone = link = history.hops[calls.hop].latest(EventKind.KILLED, execution=calls.execution)
            client.setbacks, client.end = [link] if link else [], index
            client.carry_on(note.time)
    return link


def _unanswered(history: History, index: int, note: Note) -> CauseLink:
    call, kind = history.calls[note.call], _UNANSWERED[note.kind, note.actor]
    requests = [each for each in (history.at(at, Sent) for at in call.messages) if each.to_server and not each.is_copy]
    since = requests[-1 if kind in (Incident.TRY_TIMEOUT, Incident.RETRY_TIMER) else 0].time
    obstacle = history.records[note.because or 0]
    causes: Sequence[CauseLink | None]
    if kind is Incident.CALL_BROKEN:  # its stream was cut before it had opened, or else its replica crashed
        causes = call.loss.causes if call.loss else [history.latest(EventKind.CRASH)]
    elif isinstance(note.cause, WaitReason):
        causes = history.waiting(note.task, note.cause, since, note.time, call.messages)
    elif not isinstance(obstacle, Sent):  # a crash
        causes = [history.links[note.because or 0]]
    elif obstacle.gets_through:  # but too late. The reply to a SendMessage may have waited for its task.
        task = obstacle.task if obstacle.step == "send.reply" else None
        causes = history.waiting(task, None, since, note.time, call.messages)
    else:
        causes = [history.undelivered(note.because or 0)]
    call.prompt = link = history.link(kind, index, *causes)
    if kind is not Incident.RETRY_TIMER:  # that one leaves the call open
        call.loss = link
        history.clients[note.client].set_back(link, since)
    return link


def _deadline(history: History, index: int, note: Note) -> CauseLink:
    """Link a deadline to the attempts that used the time up, and to what the client was waiting for at the end."""
    client = history.clients[note.client]
    causes = [*client.earlier_setbacks, *client.setbacks]
    if note.call:
        causes += _unanswered(history, index, note).causes
    elif isinstance(note.cause, WaitReason):
        since = history.records[client.messages[0]].time
        causes += history.waiting(note.task, note.cause, since, note.time)
    return history.link(ClientReason.DEADLINE, index, *causes)


def _holds(history: History, index: int, note: Note) -> CauseLink | None:
    client, task = history.clients[note.client], history.tasks[note.task]
    client.held = note
    client.carry_on(note.time)
    if client.is_following:
        client.setbacks = []
    if task.made is None and task.mistake is None:  # no key hit gave it this task, so it found it in a listing
        task.mistake = history.link(Incident.FOREIGN_READ, index, history.link(KeyMatch.SAME_ID, index))
    if note.chunks == tuple(range(1, len(note.chunks) + 1)):
        client.corruption = None
    elif client.corruption is None:
        message, cause = history.at(note.because, Sent), client.last_setback
        if message.is_copy:
            cause = history.link(Incident.COPIED, note.because or 0)
        elif message.step == "push.request":
            cause = history.worst_message(history.calls[message.call].messages, 0)
        kind = Incident.CHUNK_REPEATED if len(set(note.chunks)) < len(note.chunks) else Incident.CHUNK_MISPLACED
        client.corruption = history.link(kind, index, cause)
    return client.corruption


def moved(history: History, index: int, move: ClientMove) -> CauseLink | None:
    client, link = history.clients[move.client], None
    client.is_following = move.target is ClientState.FOLLOWING
    is_cut = move.reason is ClientReason.STREAM_CUT and move.source is ClientState.FOLLOWING
    if is_cut and (cut := history.latest(EventKind.CUT, client=move.client)):
        client.set_back(cut, move.time)  # only now has it read all that came before the cut
    if move.target in BELIEFS:
        client.end = index
        client.carry_on(move.time)
        return _report(history, index, move)
    if move.target is ClientState.SENDING and move.reason is not ClientReason.BEGUN:
        return _resend(history, index, move)
    if move.target is ClientState.RESTARTING and client.gone:
        client.set_back(client.gone, move.time)
    elif move.target is ClientState.STALLED:
        task = history.tasks[move.task]
        waits = history.waiting(move.task, move.wait_reason, history.records[task.made or 0].time, move.time)
        client.setbacks = [link := history.link(Incident.STALL_CAP, index, *waits)]
    elif client.is_following or move.source is ClientState.CHECKING:
        if client.setbacks and move.source in _FINDINGS:
            link = history.link(_FINDINGS[move.source], index, client.setbacks[0])
        client.setbacks = []
    return link


def _resend(history: History, index: int, move: ClientMove) -> CauseLink:
    client = history.clients[move.client]
    is_about_task = move.reason in (*_NEW_TASK, ClientReason.RESEND_FAILED)
    causes = _task_seen(history, client) if is_about_task else client.setbacks
    kind = Incident.RESEND if client.named_wait is None else Incident.RESEND_AS_TOLD
    kind = Incident.NEW_TASK_REQUEST if move.reason in _NEW_TASK else kind
    link = history.link(kind, index, *causes, seconds=client.named_wait)
    client.resends.append(link)
    client.earlier_setbacks += [link] if is_about_task else causes
    client.setbacks, client.named_wait, client.stale_hit = [], None, None
    client.carry_on(move.time)
    return link


def _report(history: History, index: int, move: ClientMove) -> CauseLink | None:
    """Say why a client ended as it did. There is nothing to say if it saw its own task completed."""
    client, reason = history.clients[move.client], move.reason
    mistake = history.tasks[move.task].mistake
    if reason is COMPLETED:
        return mistake
    if reason in TERMINAL:
        return history.link(Incident.FOREIGN_FAILURE, index, mistake) if mistake else _task_seen(history, client)[0]
    if reason is ClientReason.DEADLINE:
        return client.gone
    if reason is ClientReason.STREAM_CUT:
        guess = Incident.ASSUMED_SUCCESS if move.target is ClientState.SUCCEEDED else Incident.ASSUMED_FAILURE
        return history.link(guess, index, mistake, *client.setbacks)
    kind = reason if isinstance(reason, ClientReason) else ClientReason.STALL_CAP
    is_out = kind in _OUT_OF_ATTEMPTS and move.source is not ClientState.ANSWERING
    return history.link(kind, index, *(client.earlier_setbacks if is_out else ()), *client.setbacks)


def _task_seen(history: History, client: ClientHistory) -> list[CauseLink]:
    """Say why a client has no more use for its task."""
    assert client.held
    task = history.tasks[client.held.task]
    if task.mistake:
        return [task.mistake]
    if client.held.state not in TERMINAL or not task.ending:
        return client.setbacks
    hit = client.stale_hit
    return [task.ending if hit is None else history.link(Incident.STALE_HIT, hit, task.ending)]
