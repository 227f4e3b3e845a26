"""This module gives each record of a trace its label in a diagram, and the sentence that tells it."""

from dataclasses import fields
from typing import NamedTuple

from simlib.model.engine.causes import (
    CancelAction,
    ClientReason,
    CrashCause,
    DedupMiss,
    DeliveryStatus,
    Incident,
    MessageChange,
    RejectionReason,
    StartReason,
)
from simlib.model.engine.protocol import ANSWER, Error
from simlib.model.engine.states import ClientState, Entry, TaskState
from simlib.model.engine.trace import Admission, CauseLink, ClientMove, Effect, KeyClaim, Note, Record, Sent, TaskMove
from simlib.model.engine.trace import EventKind as Event
from simlib.views.story.participants import Participants, agent
from simlib.views.story.why.prose import reasons
from simlib.views.story.wording import chunk_words, seconds, times
from simlib.words import capital, plural, rough_duration


class Words(NamedTuple):
    label: str
    sentence: str
    is_trouble: bool = False


_NEW_TASK = Words("wants a new task", "{who} abandons its task, and asks for a new one.")
_ENDED = Words("{task} {target}{end_reason}", "{full_task} is {target}{why}.", True)
# An entry is found by the kind of a record, alone or with a detail. Whatever is not here is no step of its own.
# A blank may be any field of the record. {why} words the record's link, and {causes} words the causes of that link.
_STEPS: dict[object, Words] = {
    # A client and its proxy.
    (ClientMove, ClientState.SUCCEEDED): Words("reports success", "{who} reports success{why}."),
    (ClientMove, ClientState.FAILED): Words("reports failure", "{who} reports failure{why}."),
    (ClientMove, ClientState.UNKNOWN): Words("gives up without a result", "{who} gives up without a result{why}."),
    (ClientMove, ClientState.STALLED): Words(
        "stall cap reached", "{who} reaches its stall cap{causes}. It checks once more.", True
    ),
    (ClientState.FAILED, ClientReason.ALL_REFUSED): Words(
        "reports failure", "{who} reports failure: every attempt was refused."
    ),
    (ClientState.UNKNOWN, ClientReason.STALL_CAP): Words(
        "gives up without a result", "{who} gives up without a result: its task is still active."
    ),
    (ClientMove, ClientReason.ABSENT): Words(
        "assumes no task", "{who} assumes that there is no task, and will resend."
    ),
    (ClientMove, ClientReason.REPLACE_FAILED): _NEW_TASK,
    (ClientMove, ClientReason.REPLACE_STALLED): _NEW_TASK,
    Event.TIMEOUT: Words("timeout", "{who} times out on {subject}{causes}.", True),
    Event.BROKEN: Words("call broken", "{who} loses the connection of its {subject} call{causes}.", True),
    (Event.BROKEN, "proxy"): Words("cuts the call", "{who} cuts the silent {subject} call{causes}.", True),
    Event.TRY_TIMEOUT: Words("try times out", "{who} gives up on this copy of {subject}{causes}.", True),
    Event.REFUSAL_HIDDEN: Words("hides the refusal", "{who} hides the refusal from the client, and retries."),
    Event.CUT: Words("stream cut", "{who} notices that its stream is cut.", True),
    (Event.CUT, "proxy"): Words("cuts the stream", "{who} cuts the silent stream.", True),
    Event.WAIT: Words("waits {span}", "{who} backs off for {span}."),
    Event.NAMED_WAIT: Words("Retry-After: {span}", "{who} waits for {span}, as Retry-After asked."),
    (Event.RENAMED, MessageChange.REWORDED): Words(
        "rewords it as {subject}", "{who} rewords the request: {subject} has a new id and payload.", True
    ),
    (Event.RENAMED, MessageChange.FORGOTTEN): Words(
        "starts over as {subject}", "{who} remembers nothing, and starts over with a new id, {subject}.", True
    ),
    Event.SKIPPED: Words("skips {subject}", "{who} skips {subject}: it already has that, or something newer."),
    Event.REPEATED: Words("{subject} again", "{who} acts on {subject} a second time.", True),
    Event.DEADLINE: Words("deadline reached", "{who} reaches its deadline, and stops trying.", True),
    Event.SHORT_CIRCUIT: Words("breaker open: not sent", "{who} sends nothing: its circuit breaker is open.", True),
    Event.BREAKER_OPENED: Words("breaker opens", "{who} opens its circuit breaker for {span}.", True),
    Event.BREAKER_CLOSED: Words("breaker closes", "{who} closes its circuit breaker: the trial request got a reply."),
    Event.APPROVAL: Words("waits for approval", "{who} waits {span} for a person to approve {task}."),
    Event.CLIENT_DOWN: Words("crashes", "{who} crashes, and loses its connections and all it has not stored.", True),
    Event.CLIENT_UP: Words("back up, knows {known}", "{who} is back up, and knows of {known}."),
    CancelAction.CANCELS: Words("stopped", "{who} stops with its execution, and cancels {task}.", True),
    CancelAction.LEAVES: Words("stopped", "{who} stops with its execution, and leaves its task running.", True),
    CancelAction.NO_TIME: Words("stopped", "{who} stops in the crash, with no time to cancel its task.", True),
    CancelAction.NO_TASK: Words("stopped", "{who} stops with its execution, and knows of no task to cancel.", True),
    # A server's admissions and keys.
    Entry.FIRST_TASK: Words("new {task}", "{who} creates {task} for {message_id}."),
    Entry.UNDO_TASK: Words("new {task}, to undo", "{who} creates {task} for the undo {message_id}."),
    Entry.DUPLICATE_TASK: Words(
        "duplicate {task}", "{who} treats {message_id} as a new request, and creates {task}{why}.", True
    ),
    Entry.KEY_HIT: Words(
        "key hit: {task}", "{who} recognizes {message_id} as a repeat, and returns {task}, which is {state}."
    ),
    Entry.CONFLICT: Words("key in use: {task}", "{who} does not accept {message_id}{why}.", True),
    Entry.REFUSED: Words("refuses", "{who} refuses {message_id}{why}.", True),
    (Entry.REFUSED, RejectionReason.BUSY): Words("refuses: busy", "{who} refuses {message_id}{why}.", True),
    (Entry.REFUSED, RejectionReason.QUEUE_FULL): Words("refuses: queue full", "{who} refuses {message_id}{why}.", True),
    KeyClaim: Words("key {key}", "{who} stores the idempotency key {key} for {span}."),
    (KeyClaim, True): Words("lock {key}", "{who} locks the idempotency key {key} for {span}."),
    Event.KEY_EXPIRED: Words("key {subject} has expired", "{who} finds that key {subject} has expired.", True),
    (Event.KEY_EXPIRED, DedupMiss.LOCK_LAPSED): Words(
        "lock {subject} has expired", "{who} finds that the lock on {subject} has expired.", True
    ),
    (Event.KEY_DROPPED, DedupMiss.RELEASED): Words(
        "releases key {subject}", "{who} releases key {subject}: {task} did not complete."
    ),
    (Event.KEY_DROPPED, DedupMiss.FORGOTTEN): Words(
        "forgets key {subject}", "{who} loses key {subject} from its store.", True
    ),
    Event.STORE_DOWN: Words("key store down", "{who} cannot reach its key store.", True),
    # Tasks and their executions.
    (TaskMove, True): Words("{task} {target}", "{full_task} is {target}."),
    **{(TaskMove, state): _ENDED for state in (TaskState.FAILED, TaskState.CANCELED, TaskState.REJECTED)},
    (Effect, "first"): Words("effect", "{full_task} does the effect{finality}."),
    (Effect, "again"): Words("effect {nth}", "{full_task} does the effect again, so it has happened {times}.", True),
    Effect: Words("deduped", "{full_task} tries the effect again, but the downstream idempotency key stops it."),
    Event.QUEUED: Words("{task} queues", "No worker is free, so {full_task} waits in the queue."),
    StartReason.RESUMED: Words("runs {task} again", "{who} resumes {task}, from the beginning.", True),
    StartReason.REDELIVERED: Words(
        "{task} redelivered", "{who} gets {task} delivered again, and starts from the beginning.", True
    ),
    StartReason.ANSWER: Words("runs {task} again", "{who} starts another execution of {task}.", True),
    StartReason.RERUN: Words("reruns {task}", "{who} has the answer, and runs {task} again from the beginning."),
    Event.CALLS: Words("{task} calls {callee}", "{full_task} calls agent {subject}."),
    (Event.CALLS, Incident.UNDO_CALLED): Words(
        "{task} undoes {callee}", "{full_task} asks agent {subject} to undo its call."
    ),
    Event.SUSPENDED: Words("work on {task} ends", "The work on {full_task} ends, and the answer will start it again."),
    Event.CHECKPOINT: Words("checkpoint: {callee}", "{who} stores a checkpoint: the call to {subject} succeeded."),
    (Event.CHECKPOINT, Incident.UNDO_CALLED): Words(
        "checkpoint: {callee} undone", "{who} stores a checkpoint: the undo at {subject} succeeded."
    ),
    Event.CALL_SKIPPED: Words("has checkpoint, skips {callee}", "{full_task} skips its call to {subject}."),
    Event.UNDOING: Words("{task} compensates", "{full_task} must undo its calls{why}.", True),
    Event.REVERSED: Words("effect undone", "{full_task} undoes the effect."),
    (Event.REVERSED, Incident.BLIND_REVERSAL): Words(
        "undone blindly", "{full_task} undoes an effect that is not there.", True
    ),
    Event.NOTHING_TO_UNDO: Words("nothing to undo", "{full_task} finds nothing to undo."),
    Event.TOMBSTONE: Words(
        "leaves a tombstone",
        "{full_task} finds nothing to undo, and leaves a tombstone: a mark that blocks the call if it comes later.",
    ),
    Event.HANG: Words("{task} hangs", "The work on {full_task} hangs, with no error.", True),
    Event.PAUSE: Words("{task} pauses for {span}", "The work on {full_task} pauses for {span}.", True),
    Event.WOKEN: Words("{task} wakes", "The paused work on {full_task} goes on."),
    Event.KILLED: Words("work on {task} stops", "The work on {full_task} is stopped{why}."),
    Event.LEASE_LAPSED: Words("lease on {task} expires", "The lease on {full_task} expires{causes}.", True),
    Event.UNSEEN: Words("cannot see {task}", "{who} finds no task{why}.", True),
    Event.TASK_LOST: Words("{task} lost", "{who} loses {task}, which it kept in memory.", True),
    # A replica as a whole.
    Event.CRASH: Words("crash", "{who} crashes.", True),
    (Event.CRASH, CrashCause.DEPLOY): Words("deploy: goes down", "{who} goes down for the deploy.", True),
    Event.KEYS_LOST: Words("keys lost", "{who} loses the keys that it kept in memory.", True),
    Event.RESTART: Words("back up", "{who} is back up."),
    Event.DRAIN: Words("drains", "{who} is taken out of the rotation for a deploy, and keeps working for now."),
}
# These follow the label and the sentence of a message that came to nothing.
_UNDELIVERED = {
    DeliveryStatus.LOST: (": lost", ", but it is lost{cut}"),
    DeliveryStatus.DROPPED: (": dropped", ", but it is dropped{cut}"),
    DeliveryStatus.OUTAGE: (": lost", ", but it is lost in an outage{cut}"),
    DeliveryStatus.DOWN: (": {side} down", ", but {receiver} is out of service"),
    DeliveryStatus.IGNORED: (": ignored", ", but {receiver} no longer waits for it"),
}


def words_for(participants: Participants, index: int) -> Words | None:
    """Return None for a record that is no step of its own."""
    record = participants.trace.records[index]
    if isinstance(record, Sent):
        return message_words(participants, record, "message")
    nth = _effects_so_far(participants, index) if isinstance(record, Effect) and record.applied else None
    words = next((_STEPS[key] for key in _keys(record, nth) if key in _STEPS), None)
    if not words:
        return None
    blanks = _blanks(participants, index) | {"nth": nth, "times": times(nth or 0)}
    is_trouble = words.is_trouble or getattr(record, "is_foreign", False)
    return Words(words.label.format_map(blanks), capital(words.sentence.format_map(blanks)), is_trouble)


def _keys(record: Record, nth: int | None) -> tuple[object, ...]:
    """List the keys under which a record may be in the table, the most specific first."""
    match record:
        case Note(kind=Event.EXECUTION | Event.CLIENT_STOPPED):
            return (record.cancel_action or record.cause,)
        case Note():
            return (record.kind, record.actor), (record.kind, record.cause), record.kind
        case Admission():
            return (record.entry, record.cause), record.entry
        case KeyClaim():
            return (KeyClaim, record.is_lock), KeyClaim
        case ClientMove():
            reason = record.reason if isinstance(record.reason, ClientReason) else None
            return (record.target, reason), (ClientMove, record.target), (ClientMove, reason)
        case TaskMove():
            return (TaskMove, record.target), (TaskMove, isinstance(record.source, TaskState))
        case Effect():
            return (Effect if nth is None else (Effect, "again" if nth > 1 else "first"),)
    return ()


def _effects_so_far(participants: Participants, index: int) -> int:
    """Count the effects that stand at a record's agent, with its own."""
    own = [
        each for each in participants.trace.records[: index + 1] if each.hop == participants.trace.records[index].hop
    ]
    done = sum(isinstance(each, Effect) and each.applied for each in own)
    return done - sum(isinstance(each, Note) and each.kind is Event.REVERSED for each in own)


def _blanks(participants: Participants, index: int) -> dict[str, object]:
    record, link = participants.trace.records[index], participants.trace.links.get(index)
    own = {field.name: getattr(record, field.name) for field in fields(record)}
    subject = {ClientMove: "{client}", Admission: "{server}", TaskMove: "{task}"}.get(type(record), "")
    if isinstance(record, Admission) and record.cause:  # its link may say instead that the client wanted a new task
        link = CauseLink(record.cause, index, task=record.task)
    if isinstance(record, ClientMove) and isinstance(record.reason, TaskState):
        why = f"it saw the task {record.reason}"
    else:
        why = reasons(participants, [link] if link else [], subject)
    causes = reasons(participants, link.causes if link else [])
    return own | {
        "who": participants.who(record),
        "why": why and f": {why}",
        "causes": causes and f": {causes}",
        "full_task": participants.task(record.hop, own.get("task")),
        "known": own.get("task") or "no task",
        "callee": agent(own.get("subject", "")),
        "span": rough_duration(own.get("seconds") or own.get("expires", record.time) - record.time),
        "end_reason": f": {own['reason']}" if own.get("reason") else "",
        "finality": ""
        if getattr(participants.hops[record.hop], "undo", "never") != "never"
        else ", which cannot be undone",
    }


def message_words(participants: Participants, message: Sent, kind: str) -> Words:
    """Word a whole "message", or the "departure" or "arrival" of one that was on its way while others happened."""
    label, sending = _label(participants, message), capital(_sending(participants, message))
    if kind == "departure":
        return Words(f"{label} (copy)" if message.is_copy else label, f"{sending}.")
    receiver = participants.name(message.hop, message.receiver, message.client)
    cut = ", which cuts the stream" if message.step in ("stream.event", "ping") else ""
    side = "server" if message.to_server else "client"
    remark, but = (
        each.format(receiver=receiver, cut=cut, side=side) for each in _UNDELIVERED.get(message.status, ("", ""))
    )
    if kind == "arrival":
        copy, of = "copy of " if message.is_copy else "", f" of {message.task}" if message.state else ""
        sentence = f"{copy}{_content(message)}{of} reaches {receiver} after {seconds(message.transit)}{but}."
        return Words(f"{copy}{label}{remark or ' arrives'}", capital(sentence), not message.gets_through)
    is_trouble = not message.gets_through or message.label == Error.CONFLICT
    return Words(f"{label}{' (copy)' if message.is_copy else ''}{remark}", f"{sending}{but}.", is_trouble)


def _content(message: Sent) -> str:
    """Say in a word or two what a message is."""
    if message.message_id:
        return f"{'answer' if message.step.startswith(ANSWER.step) else message.label} {message.message_id}"
    return f"webhook {message.label}" if message.step == "push.request" else message.label


def _label(participants: Participants, message: Sent) -> str:
    hop = participants.hops[message.hop]
    # A blocking client's one chunk is simply its result, and the first lessons know nothing of chunks.
    is_plain = hop.server.chunks == 1 and hop.client.mode == "blocking"
    is_snapshot = message.chunks and message.label == message.state and not is_plain
    chunks = f", {chunk_words(message.chunks)}" if is_snapshot else ""
    return _content(message) + (f" ({message.task}{chunks})" if message.task else "")


def _sending(participants: Participants, message: Sent) -> str:
    sender, what, task = participants.who(message), _content(message), message.task
    if message.is_copy:
        return f"the network makes a second copy of {what}{participants.on_hop(message.hop)}"
    if message.sender == "proxy":
        return f"{sender} repeats {what}"
    if message.step.endswith(".request"):
        return f"{sender} sends {what}" + (f" for {task}" if task else "")
    chunks = f", with {plural(len(message.chunks), 'chunk')}" if message.chunks else ""
    says = {
        "ping": "pings the stream",
        "push.reply": "acknowledges the webhook",
        "stream.event": f"streams {what} of {task}",
    }
    reply = f"replies that {task} is {what}{chunks}" if task else f'replies "{what}"'
    return f"{sender} {says.get(message.step, reply)}"
