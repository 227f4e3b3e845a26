"""A trace as the steps that people follow: one line of a diagram each, with the dull stretches folded."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from simlib.model.protocol import Fate
from simlib.model.states import BELIEFS, TaskState
from simlib.model.trace import ClientMove, Effect, Fired, Happening, KeyClaim, Note, Record, Sent, ServerStep, Trace
from simlib.scenario.schema import strategy_of
from simlib.scenario.sections import Fault
from simlib.scenario.strategies import no_key
from simlib.views.story import wording
from simlib.views.story.wording import Words, count, seconds
from simlib.views.theme import OUTCOMES

LONG_WAIT = 3.0
_FEW_REPLICAS = 3
MOST_STEPS = 400
# A message is one step, or a departure and an arrival if something happened while it was on its way.
Kind = Literal["message", "departure", "arrival", "note", "effect", "belief", "fold", "outcome"]
_ACTIVE = (TaskState.SUBMITTED, TaskState.WORKING, TaskState.INPUT_REQUIRED)


@dataclass(eq=False)
class Step:
    kind: Kind
    time: float
    end: float
    actor: str
    words: Words
    record: Record | None = None
    places: list[int] = field(default_factory=list)  # of all the records that it stands for
    faults: list[Fault] = field(default_factory=list)  # the scripted ones that struck here
    handles: list[tuple[str, int]] = field(default_factory=list)  # the step and nth by which a fault can strike here
    aside: str = ""  # follows the label, and does not count as a difference between two designs

    @property
    def label(self) -> str:
        return self.words.label + self.aside

    def add(self, label: str, sentence: str) -> None:
        self.words = self.words._replace(label=self.words.label + label, sentence=f"{self.words.sentence} {sentence}")


def all_steps(trace: Trace) -> list[Step]:
    return _Builder(trace).build()


def steps_of(trace: Trace, fold: bool = True) -> list[Step]:
    """As many steps as a diagram can hold, and then the outcome."""
    steps = all_steps(trace)
    if fold:
        steps = list(_fold_polls(steps))
    if len(steps) > MOST_STEPS:
        half = MOST_STEPS // 2
        more = f"{len(steps) - 2 * half:,} more steps"
        steps[half:-half] = [_fold(steps[half:-half], Words(more, f"{more} are left out here."))]
    look, end = OUTCOMES[trace.outcome], max(step.end for step in steps)
    label = f"{look.label}, {count(trace.effects, 'effect')}"
    return [*steps, Step("outcome", end, end, "", Words(label, f"The outcome is {look.label}: {look.meaning}."))]


def replicas_of(trace: Trace) -> list[str]:
    """All the replicas if they are few, or else those that had a hand in this intent."""
    if (replicas := trace.scenario.server.replicas) <= _FEW_REPLICAS:
        return [f"replica {number}" for number in range(1, replicas + 1)]
    names = {record.receiver for record in trace.records if isinstance(record, Sent)}
    names |= {_actor(record) for record in trace.records if not isinstance(record, Note) or record.task}
    return sorted((name for name in names if name.startswith("replica")), key=lambda name: int(name.split()[1]))


class _Builder:
    def __init__(self, trace: Trace) -> None:
        self._records = trace.records
        self._words = list(_words_of(trace))
        self._steps: list[Step] = []
        self._latest: dict[str, Step] = {}  # by side
        self._waiting: list[int] = []  # wordless records that belong to the next step
        self._on_the_way: dict[int | None, list[Step]] = defaultdict(list)
        self._effects = 0

    def build(self) -> list[Step]:
        for place, (record, words) in enumerate(zip(self._records, self._words, strict=True)):
            self._land(self._on_the_way.pop(place, []))
            latest = self._latest.get(_side(_actor(record)))
            follows_on = latest if latest and latest.end == record.time else None
            if not words:
                leads_on = isinstance(record, Fired) or (isinstance(record, ServerStep) and "before" in record.step)
                if follows_on and not leads_on:
                    self._attach(follows_on, place)
                else:
                    self._waiting.append(place)
            elif (
                _is(record, Happening.WAIT)
                and follows_on
                and follows_on.kind == "note"
                and follows_on.actor == "client"
            ):
                follows_on.add(f", {words.label}", words.sentence)
                follows_on.places.append(place)
            else:
                self._begin(place, record, words)
        for steps in self._on_the_way.values():
            self._land(steps)
        for place in self._waiting:
            self._attach(self._steps[-1], place)
        return self._steps

    def _begin(self, place: int, record: Record, words: Words) -> None:
        step = Step("note", record.time, record.time, _actor(record), words, record)
        if isinstance(record, Sent):
            step.kind = "message"
            if record.arrives is not None:
                if record.step != "ping" and not record.is_copy:
                    step.handles.append((record.step, record.nth))
                self._on_the_way[record.arrives_before].append(step)
                if self._is_overtaken(place, record):
                    step.kind, step.words = "departure", wording.departure(record)
                else:
                    step.end = record.arrives
        elif isinstance(record, Effect):
            step.kind = "effect"
            self._effects += record.applied
            if record.applied and self._effects > 1:
                sentence = f"{wording.capital(record.task)} does the effect again: that makes {self._effects}."
                step.words = Words(f"effect {self._effects}", sentence, True)
        elif isinstance(record, ClientMove) and record.target in BELIEFS:
            step.kind = "belief"
        for earlier in self._waiting:
            self._attach(step, earlier)
        self._waiting.clear()
        step.places.append(place)
        self._steps.append(step)
        if step.end == step.time:
            self._latest[_side(step.actor)] = step

    def _land(self, steps: list[Step]) -> None:
        for step in sorted(steps, key=lambda step: getattr(step.record, "arrives", 0)):
            message = step.record
            assert isinstance(message, Sent) and message.arrives is not None
            if step.kind == "departure":
                words, time = wording.arrival(message), message.arrives
                step = Step("arrival", time, time, message.receiver, words, message, handles=list(step.handles))
                self._steps.append(step)
            self._latest[_side(message.receiver)] = step

    def _attach(self, step: Step, place: int) -> None:
        step.places.append(place)
        match self._records[place]:
            case Fired(fault=fault):
                step.faults.append(fault)
            case ServerStep(step=name, nth=nth):
                step.handles.append((name, nth))
            case KeyClaim(time=time, key=key, expires=expires):
                step.aside = f", key {key}"
                step.add("", f"Key {key} is stored for {seconds(expires - time)}.")

    def _is_overtaken(self, place: int, message: Sent) -> bool:
        """Whether one level arrow would show things in the wrong order."""
        assert message.arrives is not None and message.arrives_before is not None
        side = _side(message.receiver)
        for between in range(place + 1, min(message.arrives_before, len(self._records))):
            other = self._records[between]
            if not self._words[between]:
                continue
            if message.time < other.time < message.arrives:
                return True
            if _is(other, Happening.SKIPPED) or _is(other, Happening.REPEATED):
                continue  # about an earlier event of the same burst, as in a replay
            if not isinstance(other, Sent):
                if _side(_actor(other)) == side:
                    return True
            elif _side(other.receiver) == side and other.arrives is not None and other.arrives < message.arrives:
                return True
        return message.arrives - message.time >= LONG_WAIT


def _words_of(trace: Trace) -> Iterator[Words | None]:
    """Each record's words, less those that say nothing of this intent."""
    actors = {"client", "proxy", *replicas_of(trace)}
    has_keys = strategy_of(trace.scenario).key is not no_key
    executed = set()
    for record in trace.records:
        words = wording.words_for(record)
        if isinstance(record, Note):
            is_first_run = record.kind is Happening.EXECUTION and record.task not in executed
            if is_first_run:
                executed.add(record.task)
            if is_first_run or record.actor not in actors or (record.kind is Happening.KEYS_LOST and not has_keys):
                words = None
        yield words


def _fold_polls(steps: list[Step]) -> Iterator[Step]:
    dull = set(_dull(steps))
    for is_dull, group in groupby(steps, dull.__contains__):
        run = list(group)
        # A fold holds whole rounds only, so that the losses which end a client's patience stay in view.
        starts = [at for at, step in enumerate(run) if _opens_round(step)] if is_dull else []
        ends = [at for at, step in enumerate(run) if _closes_round(step)] if starts else []
        folded = run[starts[0] : ends[-1] + 1] if ends else []
        if len(folded) < 4 or len(ends) < 2:
            yield from run
        else:
            yield from (*run[: starts[0]], _fold(folded, _rounds(folded)), *run[ends[-1] + 1 :])


def _dull(steps: list[Step]) -> Iterator[Step]:
    """The steps of following a task that bring no news of it. A recovery is dull only once a proxy makes it routine."""
    known: object = "nothing"
    idle_cuts = 0
    for step in steps:
        record, is_dull = step.record, False
        if isinstance(record, Sent):
            state = (record.task, record.label) if record.label in _ACTIVE else None
            is_routine = record.step.startswith("read.") or (record.step.startswith("subscribe.") and idle_cuts > 1)
            is_news = record.label not in ("GetTask", "SubscribeToTask") and state != known
            is_dull = record.step == "ping" or (is_routine and not is_news)
            if state and record.fate is Fate.DELIVERED and step.kind != "departure":
                known = state
        elif isinstance(record, Note) and record.kind is Happening.CUT:
            idle_cuts = idle_cuts + 1 if record.actor == "proxy" else 0
            is_dull = idle_cuts > 1
        elif isinstance(record, Note):
            is_dull = record.kind in (Happening.TIMEOUT, Happening.BROKEN) and record.detail == "GetTask"
        if is_dull and not step.faults:
            yield step


def _opens_round(step: Step) -> bool:
    return isinstance(step.record, Sent) and step.kind != "arrival" and not step.record.step.endswith(".reply")


def _closes_round(step: Step) -> bool:
    message = step.record
    is_heard = isinstance(message, Sent) and message.receiver == "client" and message.fate is Fate.DELIVERED
    return is_heard and step.kind != "departure"


def _rounds(steps: list[Step]) -> Words:
    sent = [s.record for s in steps if isinstance(s.record, Sent) and s.kind != "arrival" and not s.record.is_copy]
    nouns = {"GetTask": "poll", "SubscribeToTask": "subscribe", "ping": "ping"}
    numbers = {noun: sum(message.label == label for message in sent) for label, noun in nouns.items()}
    what = ", ".join(count(number, noun) for noun, number in numbers.items() if number)
    lost = sum(message.arrives is None for message in sent)
    span = seconds(steps[-1].end - steps[0].time)
    losses = f"; {count(lost, 'message')} lost on the way" if lost else ""
    return Words(f"{what} in {span}: no change", f"{what} in {span}, and the task's state stays the same{losses}.")


def _fold(steps: list[Step], words: Words) -> Step:
    places = [place for step in steps for place in step.places]
    return Step("fold", steps[0].time, steps[-1].end, "", words, places=places)


def _is(record: Record, kind: Happening) -> bool:
    return isinstance(record, Note) and record.kind is kind


def _actor(record: Record) -> str:
    return record.sender if isinstance(record, Sent) else getattr(record, "actor", "client")


def _side(actor: str) -> str:
    return "client" if actor in ("client", "proxy") else "server"
