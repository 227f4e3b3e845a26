"""This module gives the causes of an intent's outcome as data, from the root cause to the result."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from simlib.model.engine.causes import CauseKind, DeliveryStatus, Incident
from simlib.model.engine.trace import CauseLink, Sent, Trace
from simlib.views.story.why.outcomes import Outcomes

_OF_A_MESSAGE = {*DeliveryStatus, Incident.SLOW_MESSAGE, Incident.COPIED}
MOST_CAUSES = 3  # of one event; of more, the first and the last two are kept


class Cause(NamedTuple):
    kind: CauseKind
    hop: str
    step: str  # if it happened to a message, such as "send.reply"; otherwise empty
    event: int  # an index into `Trace.records`
    task: str | None
    seconds: float | None  # the duration of a delay
    follows: bool = False  # whether the cause before it in the chain brought it about
    times: int = 1  # how often it happened in just this way

    @classmethod
    def of(cls, trace: Trace, link: CauseLink) -> "Cause":
        record = trace.records[link.event]
        step = record.step if isinstance(record, Sent) and link.kind in _OF_A_MESSAGE else ""
        return cls(link.kind, record.hop, step, link.event, link.task, link.seconds)


class CausalChain(NamedTuple):
    causes: tuple[Cause, ...]  # there are none if nothing went wrong on the way
    wrong: int | None  # the record at which it went wrong; None if the outcome is good and nothing is left behind


def causal_chain(trace: Trace, measure: str = "") -> CausalChain:
    """Follow the links back from the outcome, or from one measure, and list each cause once, after its own causes."""
    links, wrong = Outcomes(trace).explain(measure)
    causes: dict[Hashable, Cause] = {}
    events: dict[Hashable, set[int]] = defaultdict(set)

    def pattern(link: CauseLink) -> Hashable:
        """Links with one pattern are told once. It makes no difference why a server was down each time."""
        because = () if link.kind is DeliveryStatus.DOWN else link.causes
        return Cause.of(trace, link)[:3], frozenset(map(pattern, because))

    def visit(link: CauseLink) -> None:
        patterns = list(dict.fromkeys(map(pattern, link.causes)))
        kept = patterns if len(patterns) <= MOST_CAUSES else [patterns[0], *patterns[1 - MOST_CAUSES :]]
        for cause in link.causes:
            if pattern(cause) in kept and (pattern(cause) in causes or pattern(link) not in causes):
                visit(cause)
        causes.setdefault(pattern(link), Cause.of(trace, link)._replace(follows=next(reversed(causes), None) in kept))
        events[pattern(link)].add(link.event)

    for link in links:
        visit(link)
    return CausalChain(tuple(cause._replace(times=len(events[key])) for key, cause in causes.items()), wrong)
