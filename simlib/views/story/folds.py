"""A fold stands for many steps: for polls that bring no news, or for agents at which all goes well."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import groupby

from simlib.model.engine.causes import DeliveryStatus
from simlib.model.engine.protocol import GET_TASK, SUBSCRIBE, Signal
from simlib.model.engine.states import TERMINAL
from simlib.model.engine.trace import Effect, EventKind, Note, Sent, Trace
from simlib.views.story.participants import Participants, agent
from simlib.views.story.step_words import Words
from simlib.views.story.steps import Step, all_steps
from simlib.views.theme import OUTCOMES
from simlib.words import plural, rough_duration

MOST_STEPS = 400
_ROUNDS = {GET_TASK.label: "poll", SUBSCRIBE.label: "subscribe", Signal.PING.value: "ping"}


def steps_of(trace: Trace, fold: bool = True, quiet: Collection[str] = ()) -> list[Step]:
    """Return as many steps as a diagram can hold, and then the outcome. Those of the `quiet` agents are folded."""
    steps = all_steps(participants := Participants(trace))
    if fold:
        steps = [*_fold_polls([*_fold_agents(steps, quiet)], participants)]
    if len(steps) > MOST_STEPS:
        middle, more = slice(MOST_STEPS // 2, -MOST_STEPS // 2), f"{len(steps) - MOST_STEPS:,} more steps"
        steps[middle] = [_fold(steps[middle], more, f"{more} are left out here.")]
    end, look = max(step.end for step in steps), OUTCOMES[trace.outcome]
    words = Words(f"{look.label}, {_tally(trace)}", f"The outcome is {look.label}: {look.meaning}.")
    return [*steps, Step("outcome", end, end, None, words)]


def _tally(trace: Trace) -> str:
    effects = dict(trace.effects_by_hop)
    most, fewest = max(effects, key=effects.__getitem__), min(effects, key=effects.__getitem__)
    if effects[most] > 1:
        return f"{effects[most]} effects" + (f" at {agent(most)}" if most else "")
    if effects[fewest] < 0:
        return f"undone too often at {agent(fewest)}"
    if not effects[most]:
        return "all undone" if trace.effects else "no effects"
    if not effects[fewest]:
        return f"{sum(effects.values())} of {len(effects)} effects"
    return "1 effect each" if len(effects) > 1 else "1 effect"


def _fold_agents(steps: list[Step], quiet: Collection[str]) -> Iterator[Step]:
    for is_quiet, group in groupby(steps, lambda step: _agent_of(step) in quiet):
        if not is_quiet:
            yield from group
            continue
        run = list(group)
        names = list(dict.fromkeys(str(_agent_of(step)) for step in run))
        effects = sum(isinstance(step.record, Effect) and step.record.applied for step in run)
        what = plural(len(run), "step") + (f", {plural(effects, 'effect')}" if effects else "")
        who = ", ".join(map(agent, names)) if len(names) <= 2 else plural(len(names), "agent")
        yield _fold(run, f"{who}: {what}", f"All goes well at {', '.join(names)}: {what}.")


def _agent_of(step: Step) -> str | None:
    """The call to an agent counts as that agent's, unless its caller can be broken there."""
    record = step.record
    if isinstance(record, Note) and record.kind is EventKind.CALLS and not step.fault_sites:
        return record.subject
    return record.hop if record else None


def _fold_polls(steps: list[Step], participants: Participants) -> Iterator[Step]:
    for is_old_news, group in groupby(steps, set(_without_news(steps)).__contains__):
        run = list(group)
        # A fold holds whole rounds only, so that the losses which end a client's patience stay in view.
        messages = [(at, step.kind, step.record) for at, step in enumerate(run) if isinstance(step.record, Sent)]
        starts = [at for at, kind, message in messages if kind != "arrival" and message.label in _ROUNDS]
        ends = [at + 1 for at, kind, message in messages if kind != "departure" and _is_heard(message)]
        if is_old_news and starts and len(ends) >= 2 and ends[-1] - starts[0] >= 4:
            run[starts[0] : ends[-1]] = [_rounds(run[starts[0] : ends[-1]], participants)]
        yield from run


def _is_heard(message: Sent) -> bool:
    return not message.to_server and message.status is DeliveryStatus.DELIVERED


def _without_news(steps: list[Step]) -> Iterator[Step]:
    """Yield the steps that bring no news of a task. A recovery counts only once a proxy has made it routine."""
    known: dict[tuple[str, int], object] = {}  # by client
    idle_cuts: Counter[tuple[str, int]] = Counter()
    for step in steps:
        record, is_old_news = step.record, False
        if isinstance(record, Sent):
            client, method = (record.hop, record.client), record.step.partition(".")[0]
            state = (record.task, record.state) if record.state and record.state not in TERMINAL else None
            is_routine = method == GET_TASK.step or (method == SUBSCRIBE.step and idle_cuts[client] > 1)
            is_news = record.label not in _ROUNDS and (state is None or state != known.get(client))
            is_old_news = record.step == "ping" or (is_routine and not is_news)
            if state and record.status is DeliveryStatus.DELIVERED and step.kind != "departure":
                known[client] = state
        elif isinstance(record, Note) and record.kind is EventKind.CUT:
            client = record.hop, record.client
            idle_cuts[client] = idle_cuts[client] + 1 if record.actor == "proxy" else 0
            is_old_news = idle_cuts[client] > 1
        elif isinstance(record, Note):
            is_old_news = record.kind in (EventKind.TIMEOUT, EventKind.BROKEN) and record.subject == GET_TASK.label
        if is_old_news and not step.faults:
            yield step


def _rounds(steps: list[Step], participants: Participants) -> Step:
    sent = [s.record for s in steps if isinstance(s.record, Sent) and s.kind != "arrival" and not s.record.is_copy]
    numbers = Counter(message.label for message in sent)
    what = ", ".join(plural(numbers[label], noun) for label, noun in _ROUNDS.items() if numbers[label])
    span, lost = rough_duration(steps[-1].end - steps[0].time), sum(message.arrives is None for message in sent)
    hops = dict.fromkeys(message.hop for message in sent)
    to = f" to {', '.join(map(agent, hops))}" if participants.is_chain else ""
    sentence = (
        f"The task's state stays the same for {what}{' and'.join(map(participants.on_hop, hops))}, which take {span}."
    )
    losses = f" The network loses {plural(lost, 'message')}." if lost else ""
    return _fold(steps, f"{what}{to} in {span}: no change", sentence + losses)


def _fold(steps: list[Step], label: str, sentence: str) -> Step:
    indexes = [index for step in steps for index in step.indexes]
    return Step("fold", steps[0].time, max(step.end for step in steps), None, Words(label, sentence), indexes=indexes)
