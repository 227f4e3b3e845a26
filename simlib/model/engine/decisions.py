"""Everything that the scenario leaves open is decided here: each random draw and each scripted fault.

The model asks one `Decisions` object, and names the intent, the step and which pass of that step it is. The class as
it stands does plain sampling. Importance sampling, the fault search and worst-case runs override its methods.
"""

from collections.abc import Callable, Sequence

from simlib.model.engine.clock import SECOND, microseconds
from simlib.model.engine.recorder import Recorder
from simlib.model.engine.streams import BATCH_SIZE, FirstDraws, RandomStream, named_key, numbered_key, uniform
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.schema import Scenario
from simlib.scenario.script import Fault
from simlib.scenario.spread import Spread
from simlib.scenario.units import LONGEST_DURATION

_WORTH_A_BATCH, _MOST_BATCHES = 50, 32


class Decisions:
    """It makes the decisions of one run. Times are in microseconds."""

    # To save time, the model calls `faults` only for intents that have a script or a trace, unless this is true.
    watches_every_intent = False

    def __init__(self, scenario: Scenario) -> None:
        self.key: int = numbered_key(scenario.seed, 1)
        self.fired: set[int] = set()  # indices in `scenario.faults`
        self.scripts: dict[tuple[str, int], dict[tuple[str, int], list[tuple[int, Fault]]]] = {}
        for index, fault in enumerate(scenario.faults):
            script = self.scripts.setdefault((fault.agent, fault.intent), {})
            script.setdefault((fault.at, fault.nth), []).append((index, fault))
        self._durations = {
            (each.agent, each.intent, each.nth, each.of == "answer"): microseconds(each.work)
            for each in scenario.lengths
        }
        self.takes_medians = scenario.spreads == "median"
        self._batches: dict[int, FirstDraws] | None = {} if scenario.workload.intents >= _WORTH_A_BATCH else None

    def happens(self, intent: "Intent", step: str, nth: int, rate: float) -> bool:
        """Decide whether something that has a rate happens this time."""
        return intent.draw(step, nth) < rate

    def tail(self, intent: "Intent", step: str, nth: int) -> float:
        """Choose a latency or a task duration from its spread, as the share of the spread that is longer."""
        return intent.draw(step, nth)

    def jitter(self, intent: "Intent", nth: int) -> float:
        """Choose where a jittered wait falls in its range, from 0 to 1."""
        return 0.5 if self.takes_medians else intent.draw("jitter", nth)

    def duration(self, intent: "Intent", setting: str, nth: int, time: float | Spread) -> float:
        """Choose how long the intent's nth execution or answer takes: its "work", "undo_work" or "answer_after"."""
        if self._durations and (key := (intent.hop, intent.number, nth, setting == "answer_after")) in self._durations:
            return self._durations[key]
        return time if isinstance(time, float) else intent.time(setting, nth, time)

    def faults(self, intent: "Intent", step: str, nth: int) -> Sequence[Fault]:
        """Return the faults to inject as the intent passes a step."""
        if not self.scripts:
            return ()
        waiting = self.scripts.get((intent.hop, intent.number), {}).get((step, nth), [])
        for index, _ in waiting:
            self.fired.add(index)
            if intent.trace:
                intent.trace.fired(index)
        return [fault for _, fault in waiting]

    def note_random_fault(self, intent: "Intent", kind: str, by: float = 0.0) -> None:
        """Hear that a fault occurred by its rate, at the step that was last passed to `faults` for this intent."""

    def skipped_requests(self, hop: str) -> Callable[[float], int] | None:
        """If some requests to this agent are skipped, return what counts those since it was last asked."""
        return None

    def stream(self, name: str, hop: str = FIRST_HOP) -> RandomStream:
        """Return the random numbers of something that belongs to no intent, such as a replica."""
        return RandomStream(named_key(self.key, f"agent {hop}.{name}" if hop else name))

    def batch_of(self, number: int) -> FirstDraws | None:
        batches, start = self._batches, number - number % BATCH_SIZE
        if batches is None:
            return None
        if start not in batches:
            if len(batches) == _MOST_BATCHES:
                batches.clear()
            batches[start] = FirstDraws(self.key, start)
        return batches[start]


class Intent(RandomStream):
    """This stands for an intent on one hop. It counts its passes of each step, and asks for decisions."""

    __slots__ = (
        *("_batch", "_below", "_in_batch", "counts", "decisions"),
        *("first_undo", "first_work", "hop", "is_watched", "number", "trace"),
    )

    def __init__(self, decisions: Decisions, number: int, hop: str = FIRST_HOP) -> None:
        self._batch = batch = None if hop else decisions.batch_of(number)
        self._in_batch = index = number % BATCH_SIZE
        self._key = numbered_key(decisions.key, number) if batch is None else batch.intent_keys[index]
        self._below: dict[str, Intent] | None = None
        self.decisions, self.number, self.hop = decisions, number, hop
        self.counts: dict[str, int] = {}  # the passes so far, by step
        self.is_watched = decisions.watches_every_intent or (hop, number) in decisions.scripts
        self.trace: Recorder | None = None
        self.first_work: float | None = None
        self.first_undo: float | None = None
        if hop:
            self._key = named_key(self._key, f"agent {hop}")

    def record(self, recorder: Recorder) -> None:
        self.trace, self.is_watched = recorder, True

    def on(self, hop: str) -> "Intent":
        """Return the same intent on a hop just below this one."""
        if self._below is None:
            self._below = {}
        if hop not in self._below:
            self._below[hop] = below = Intent(self.decisions, self.number, hop)
            if self.trace:
                below.record(self.trace.hops[hop])
        return self._below[hop]

    def passes(self, step: str) -> int:
        """Count one more pass of a step, and return its number."""
        self.counts[step] = nth = self.counts.get(step, 0) + 1
        return nth

    def draw(self, step: str, nth: int) -> float:
        if nth == 1 and self._batch is not None:
            return self._batch[step][self._in_batch]
        draw: float = uniform(self._key, step, nth)
        return draw

    def happens(self, step: str, nth: int, rate: float) -> bool:
        return self.decisions.happens(self, step, nth, rate)

    def passing(self, actor: str, step: str, task: int | None = None) -> Sequence[Fault]:
        """Pass a step that is not a message, and return the faults that are injected there."""
        if not self.is_watched:
            return ()
        nth = self.passes(step)
        faults = self.decisions.faults(self, step, nth)
        if self.trace:
            self.trace.passed(actor, step, nth, task)
        return faults

    def suffers(self, kind: str, faults: Sequence[Fault], rate: float) -> bool:
        """Say whether a kind of fault occurs at the step just passed, by script or by its rate."""
        by_rate = bool(rate) and self.suffers_by_rate(kind, kind, self.passes(kind), rate)
        return by_rate or (bool(faults) and any(fault.do == kind for fault in faults))

    def suffers_by_rate(self, kind: str, draw: str, nth: int, rate: float) -> bool:
        occurs = self.decisions.happens(self, draw, nth, rate)
        if occurs:
            self.decisions.note_random_fault(self, kind)
        return occurs

    def time(self, step: str, nth: int, time: float | Spread) -> float:
        if isinstance(time, float):
            return time
        if self.decisions.takes_medians:
            return time.p50
        return min(time.exceeded_by(self.decisions.tail(self, step, nth)), LONGEST_DURATION * SECOND) // 1
