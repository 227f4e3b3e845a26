"""This module words the cause of an outcome in one short phrase, which many intents share.

The phrase has what set the trouble off and what made it stick. It has no times, task numbers or values of settings, so
the same cause has the same words under two designs.
"""

import re

from simlib.model.engine.causes import (
    CauseKind,
    ClientReason,
    DedupMiss,
    DeliveryStatus,
    EndReason,
    Incident,
    StartReason,
    WaitReason,
)
from simlib.model.engine.trace import Trace
from simlib.scenario.hops import FIRST_HOP
from simlib.views.story.participants import Participants
from simlib.views.story.why.chain import Cause, causal_chain
from simlib.views.story.why.prose import fill
from simlib.views.story.why.wording import WORDING
from simlib.words import agent_name

_MOST_CLAUSES = 3
# These only carry the story from one cause to the next, or repeat what the outcome's name says.
_CONNECTING = {
    *(Incident.TIMEOUT, Incident.CALL_BROKEN, Incident.RESEND, Incident.RESEND_AS_TOLD, Incident.CALLED_AGAIN),
    *(Incident.KEY_HIT, Incident.NEW_TASK, Incident.DOUBT_AS_FAILURE, Incident.STUCK, Incident.ONE_EFFECT),
    *(Incident.ALREADY_DONE, Incident.DONE_ANYWAY, Incident.HARMLESS),
    *(Incident.UNDO_CALLED, Incident.REVERSED),
    *(DeliveryStatus.DOWN, WaitReason.CALLING, WaitReason.ENDED, EndReason.CALL_FAILED),
}
_LIMITS: dict[CauseKind, str] = {
    Incident.TIMEOUT: "the timeout",
    Incident.STALL_CAP: "the client's stall cap",
    EndReason.STALLED: "the server's stall cap",
    ClientReason.DEADLINE: "the deadline",
    Incident.LEASE_LAPSED: "its lease",
    Incident.IDLE_CALL: "the proxy's idle timeout",
    Incident.IDLE_STREAM: "the proxy's idle timeout",
    Incident.TRY_TIMEOUT: "the proxy's timeout",
    Incident.RETRY_TIMER: "the proxy's retry timer",
}
_SHORTER: dict[CauseKind, str] = {
    Incident.APPROVAL: "the approval took time",
    StartReason.RERUN: "{task} was rerun after its approval",
    Incident.SLOW_MESSAGE: "{message} was slow",
    WaitReason.WORKING: "{task} was slow",
    EndReason.SERVER_RESTART: "that failed {task}",
}
_VALUES = re.compile(r"( after| for)? \{(\w+\.\w+|seconds)\}( of silence)?|\{(times|others|worker)\}")


def brief_cause(trace: Trace, measure: str) -> tuple[str, str]:
    """Say why an intent counts under a measure. Also name the hop where a key first missed, or else where it began."""
    causes, participants = causal_chain(trace, measure).causes, Participants(trace)
    roots: dict[str, bool] = {}
    others: dict[str, None] = {}
    said: set[Cause] = set()
    for index, cause in enumerate(causes):
        if cause.kind in _CONNECTING or cause in said:
            continue
        template = _SHORTER.get(cause.kind) or _VALUES.sub("", WORDING[cause.kind])
        if cause.kind is WaitReason.WORKING and (limit := next((c for c in causes[index:] if c.kind in _LIMITS), None)):
            template = f"{{task}} outlasted {_LIMITS[limit.kind]}"
            said.add(limit)
        elif isinstance(cause.kind, DedupMiss):  # the name of the outcome says what came of it
            template = template.partition("|")[0]
        clause = _in_general(template, participants, cause)
        if cause.follows or isinstance(cause.kind, DedupMiss) or template.startswith("but ") or "," in template:
            others[clause] = None
        else:
            roots[clause] = isinstance(cause.kind, DeliveryStatus)
    # Faults that only came in another order are one cause. Of many, lost messages tell the least.
    first = sorted(roots, key=lambda clause: (roots[clause], clause))[: _MOST_CLAUSES - 1]
    rest = [clause for clause in others if clause not in roots][len(first) - _MOST_CLAUSES :]
    *before, last = [*first, *rest] or ["no single cause stands out"]
    words = ", ".join([*before, f"and {last}" if before and not last.startswith("but ") else last])
    misses = (cause for cause in causes if isinstance(cause.kind, DedupMiss))
    return words, next((cause.hop for cause in (*misses, *causes)), FIRST_HOP)


def _in_general(template: str, participants: Participants, cause: Cause) -> str:
    at = f" at {agent_name(cause.hop, 'the ')}" if participants.is_chain else ""
    to = f" to or from {participants.name(cause.hop, 'server')}" if participants.is_chain else ""
    general = {"task": f"the task{at}", "message": f"a message{to}", "reads": "unanswered calls", "waited": "waited"}
    return fill(template, participants, cause, **general, own_task="the task")
