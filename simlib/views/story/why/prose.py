"""This module fills in the table of wording, and joins its clauses into sentences."""

import math
import re
from collections.abc import Sequence
from operator import attrgetter

from simlib.model.engine.causes import DedupMiss, EndReason, Incident, MessageChange
from simlib.model.engine.trace import CauseLink
from simlib.scenario.units import format_duration
from simlib.views.story.participants import Participants
from simlib.views.story.why.chain import MOST_CAUSES, Cause
from simlib.views.story.why.wording import MESSAGES, WORDING
from simlib.views.story.wording import times
from simlib.words import capital, listed, plural, rough_duration

_PASSED_ON = {
    EndReason.CALL_FAILED,
    Incident.CALLED_AGAIN,
    MessageChange.PER_EXECUTION,
    MessageChange.PER_TASK,
    *DedupMiss,
}
_LONGEST_SENTENCE = 140  # in characters


def prose(participants: Participants, causes: Sequence[Cause]) -> str:
    """Join a clause to its cause with "and" if both have one subject, or with "so"; or else begin a new sentence."""
    sentences, subject = [""], ""
    for cause in causes:
        # What is merely passed on from hop to hop is told for the first and the last hop only.
        alike = [each for each in causes if each.kind is cause.kind and each.kind in _PASSED_ON]
        skips = len({each.hop for each in alike}) > 2
        if skips and cause in alike[1:-1]:
            continue
        template, last = WORDING[cause.kind], sentences[-1]
        clause, opening = fill(template, participants, cause), template.lstrip("|").split()[0]
        previous, subject = subject, fill(opening, participants, cause) if opening.startswith("{") else ""
        if skips and cause is alike[-1] and cause.kind in (EndReason.CALL_FAILED, *DedupMiss):
            clause += ", as did each agent in between"
        can_join = cause.follows and len(last + clause) < _LONGEST_SENTENCE and opening != "but"
        is_same_subject = subject and subject == previous
        if can_join and is_same_subject and "," not in clause and " and " not in last + clause:
            sentences[-1] += f" and{clause.removeprefix(subject)}"
        elif can_join and "," not in last + clause:
            sentences[-1] += f", so it{clause.removeprefix(subject)}" if is_same_subject else f", so {clause}"
        else:
            sentences.append(clause)
    return " ".join(f"{capital(sentence)}." for sentence in sentences[1:])


def reasons(participants: Participants, links: Sequence[CauseLink], subject: str = "") -> str:
    """Word links as the reasons for a step. A clause that begins with the blank `subject` says "it" instead."""
    clauses = []
    for link in links[-MOST_CAUSES:]:
        template = WORDING[link.kind].partition("|")[0]
        template = "it" + template.removeprefix(subject) if subject and template.startswith(subject) else template
        clauses.append(
            fill(template, participants, Cause.of(participants.trace, link)) or reasons(participants, link.causes[-1:])
        )
    told = [clause for clause in dict.fromkeys(clauses) if clause]
    return listed(told) if told else ""


def fill(template: str, participants: Participants, cause: Cause, **instead: str) -> str:
    """Fill the blanks of a clause. A blank with a dot in it is a setting that is a duration."""
    blanks, settings = _blanks(participants, cause) | instead, participants.hops[cause.hop]

    def filled(blank: re.Match[str]) -> str:
        return format_duration(attrgetter(blank[1])(settings) or 0) if "." in blank[1] else blanks[blank[1]]

    return re.sub(r"\{([\w.]+)\}", filled, template.replace("|", ""))


def _blanks(participants: Participants, cause: Cause) -> dict[str, str]:
    """No name begins with an agent's own name, which a capital letter would change."""
    hop, record, settings = cause.hop, participants.trace.records[cause.event], participants.hops[cause.hop]
    server, others = participants.name(hop, "server"), len(participants.trace.stuck_tasks) - 1
    client = participants.name(participants.callers[hop], "server") if hop else "the client"
    replica = (
        server if settings.server.replicas == 1 else f"a replica of {server}" if participants.is_chain else "a replica"
    )
    length = "" if cause.seconds == math.inf else rough_duration(cause.seconds or 0)
    message, task = MESSAGES.get(cause.step, ""), participants.task(hop, cause.task)
    to, of = (f" to {server}", f" from {server}") if participants.is_chain else ("", "")
    return {
        "client": client,
        "server": server,
        "replica": replica,
        "proxy": participants.name(hop, "proxy"),
        "receiver": client if getattr(record, "receiver", "") == "client" else replica,
        "callee": f"agent {getattr(record, 'subject', '')}",
        "to_callee": f" to {server}" if hop else "",
        "message": message.format(to=to, of=of, task=task),
        "plain_message": message.format(to="", of="", task=task),
        "task": task,
        "own_task": str(cause.task),
        "state": getattr(record, "target", ""),
        "seconds": length,
        "waited": f"waited {length}" if length else "was left waiting",
        "times": f" ({times(cause.times)})" if cause.times > 1 else "",
        "slow_too": " (later tasks were slow too)" if cause.times > 1 else "",
        "reads": plural(settings.client.reads, "unanswered call"),
        "others": f", along with {plural(others, 'other task')}" if others > 0 else "",
        "worker": " and kept its worker" if settings.server.workers else "",
        "id_source": _id_source(participants, hop),
    }


def _id_source(participants: Participants, hop: str) -> str:
    client = participants.hops[hop].client
    if hop:
        return ", which was passed down from above"
    if client.message_id != "counter":
        return ", because the client reused it"
    return "" if client.id_reuse_rate else ", because each caller counts from 1"
