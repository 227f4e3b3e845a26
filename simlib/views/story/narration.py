"""This module tells a trace in plain sentences: why it ended as it did, and where it went wrong."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from simlib.model.engine.causes import CrashCause
from simlib.model.engine.states import ClientState, Entry, Outcome
from simlib.model.engine.trace import Admission, EventKind, Note, Trace
from simlib.views.story.folds import steps_of
from simlib.views.story.participants import Participants
from simlib.views.story.why.chain import Cause, causal_chain
from simlib.views.story.why.prose import prose
from simlib.views.story.wording import first_few, seconds, times
from simlib.words import capital, listed

GOES_WRONG = " This is where it goes wrong."
_REPORTS = {
    ClientState.SUCCEEDED: "reports success",
    ClientState.FAILED: "reports failure",
    ClientState.UNKNOWN: "does not know the result",
}


class Explanation(NamedTuple):
    summary: str
    wrong: int | None  # the index of the record at which it went wrong, if it did
    first: int | None  # the index of the record that the summary begins with


def explain(trace: Trace) -> Explanation:
    causes, wrong = causal_chain(trace)
    uneventful = f"One request created one task{' on each hop' if trace.scenario.agents else ''}, which completed."
    link = "but" if trace.outcome in (Outcome.FALSE_SUCCESS, Outcome.FALSE_FAILURE) else "and"
    verdict = f"{capital(_effects(trace))}, {link} the client {_REPORTS[trace.belief]}."
    participants = Participants(trace)
    parts = (
        prose(participants, causes) or uneventful,
        _untold_deploy(participants, causes),
        _amplification(trace),
        verdict,
    )
    return Explanation(" ".join(filter(None, parts)), wrong, causes[0].event if causes else None)


def summary(trace: Trace) -> str:
    """Say what happened and why, in a few sentences."""
    return explain(trace).summary


def sentences(trace: Trace) -> list[str]:
    """Tell each step with its time. The step at which it went wrong says so."""
    wrong = causal_chain(trace).wrong
    return [
        f"{seconds(step.time)}: {step.words.sentence}{GOES_WRONG if wrong in step.indexes else ''}"
        for step in steps_of(trace)
    ]


def _untold_deploy(participants: Participants, causes: Sequence[Cause]) -> str:
    """A deploy that stopped the work belongs to the story, even if the client had already timed out by then."""
    trace = participants.trace
    stops = (trace.records[at] for at, link in trace.links.items() if link.kind is CrashCause.DEPLOY)
    tasks = [participants.task(note.hop, note.task) for note in stops if isinstance(note, Note) and note.task]
    if not tasks or any(cause.kind is CrashCause.DEPLOY for cause in causes):
        return ""
    return f"Meanwhile, a deploy stopped the work on {first_few(list(dict.fromkeys(tasks)), 1)}."


def _amplification(trace: Trace) -> str:
    """Say so if there were further repeats, or if the tasks multiplied on the way to the most repeated effect."""
    made = (Entry.FIRST_TASK, Entry.DUPLICATE_TASK)
    tasks = Counter(record.hop for record in trace.records if isinstance(record, Admission) and record.entry in made)
    way = [max(trace.effects_by_hop, key=lambda each: each[1])[0]]
    while way[0]:
        way.insert(0, trace.scenario.callers[way[0]])
    counts = [tasks[hop] for hop in way]
    growths = sum(below > above for above, below in pairwise([1, *counts]))
    if trace.outcome is not Outcome.DUPLICATED or growths < 2 or counts[-1] <= 3:
        return "More repeats followed." if max(count for _, count in trace.effects_by_hop) > 2 else ""
    return f"The retries multiplied from hop to hop: {' → '.join(map(str, counts))} tasks."


def _effects(trace: Trace) -> str:
    undone = {note.hop for note in trace.records if isinstance(note, Note) and note.kind is EventKind.REVERSED}
    by_count: dict[int, list[str]] = defaultdict(list)
    for hop, count in sorted(trace.effects_by_hop, key=lambda each: -each[1]):
        by_count[count].append(hop)
    if too_often := [hop for hop, count in trace.effects_by_hop if count < 0]:
        return f"more was undone than done at {listed(too_often)}"
    missing = by_count.pop(0, [])
    if not by_count and undone:
        return "every effect was undone"
    if not by_count:
        return "no effect happened" if missing[1:] else "the effect never happened"
    if not trace.scenario.agents:
        return f"the effect happened {times(trace.effects)}"
    where = [f"{times(count)}{' each' if hops[1:] else ''} at {listed(hops)}" for count, hops in by_count.items()]
    where += [f"{'not' if undone else 'never'} at {listed(missing, 'or')}"] if missing else []
    if undone:
        return f"after the undos the effect stands {listed(where)}"
    return f"{'the intent is only half done: ' if missing else ''}the effect happened {listed(where)}"
