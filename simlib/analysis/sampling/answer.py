"""Answer a what-if with the figures of a baseline and its alternatives, and split each count by cause."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial

from simlib.analysis.progress import Job, Progress, part
from simlib.analysis.sampling.causes import CauseCount, Explain, Split, splitting
from simlib.analysis.sampling.comparison import Compared, Measured, tabulate, with_common_seed
from simlib.analysis.sampling.intervals import Estimate, subtract
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.sampling.sampler import sampling
from simlib.model.engine.trace import Trace
from simlib.scenario.schema import Scenario

_RETRACED_AT_GROWTH = 4


@dataclass(frozen=True)
class Shift:
    """This cause's count clearly differs between the baseline and an alternative. A count is 0 if none was seen."""

    measure: str
    words: str
    before: Estimate
    after: Estimate
    cause: CauseCount  # from the side that has more of it

    @property
    def change(self) -> float:
        return self.after.value - self.before.value


@dataclass(frozen=True)
class Column:
    """This holds all that is known of one design. It also serves as the cache for the next what-if."""

    measured: Measured
    sample: Sample
    split: Split | None  # Until the answer is final, it may be that of a smaller sample.

    @property
    def label(self) -> str:
        return self.measured.label

    @property
    def scenario(self) -> Scenario:
        return self.sample.scenario

    @property
    def causes(self) -> list[CauseCount]:
        """List the causes of every count, the largest first. There are none until they have been traced."""
        shares = self.split.shares if self.split else ()
        counts = (replace(each, count=self._count(each.measure, each.count)) for each in shares)
        return sorted((each for each in counts if each.count.value), key=lambda each: (-each.count.value, each.words))

    def count_of(self, measure: str, words: str) -> Estimate:
        """Return the count of a cause, or its bound if no traced intent had it."""
        unseen = self.split.unseen.get(measure, 1.0) if self.split else 1.0
        known = (each.count for each in self.causes if (each.measure, each.words) == (measure, words))
        return next(known, self._count(measure, Estimate(0, 0, unseen, 0)))

    def _count(self, measure: str, share: Estimate) -> Estimate:
        """Multiply a count by a share. The two rest on the same intents, so the wider interval stands for both."""
        total = self.measured.figures[measure]
        low = min(total.low * share.value, total.value * share.low)
        high = max(total.high * share.value, (total.value if share.value else total.high) * share.high)
        return Estimate(total.value * share.value, low, high, share.seen)


@dataclass(frozen=True)
class Answer:
    columns: tuple[Column, ...]  # The first is the baseline.
    compared: Compared
    is_final: bool

    def shifts(self, index: int) -> list[Shift]:
        """List the causes that clearly went or came with an alternative, the largest change first."""
        sides = self.columns[0], self.columns[index]
        if any(side.measured.unknown or not side.split for side in sides):
            return []
        causes = sorted((cause for side in sides for cause in side.causes), key=lambda cause: cause.count.value)
        shifts = []
        for key, cause in {(cause.measure, cause.words): cause for cause in causes}.items():
            before, after = (side.count_of(*key) for side in sides)
            if subtract(after, before).excludes_zero:
                shifts.append(Shift(*key, before, after, cause))
        return sorted(shifts, key=lambda shift: -abs(shift.change))

    def example(self, cause: CauseCount, index: int) -> tuple[Trace, Trace]:
        """Trace an intent with this cause under the baseline and under one column, with the same draws and arrivals."""
        before, after = (cause.sample.traces([cause.example], self.columns[at].scenario)[0] for at in (0, index))
        return before, after


def answer_job(
    designs: Sequence[Scenario | Sample | Column], labels: Sequence[str], intents: int | None, explain: Explain | None
) -> Job[Answer]:
    """Sample the designs. With `explain`, trace the causes of their first figures, and again as the samples grow.

    A step has a `best` only when there is something new to show. Each design is sampled by its own rule, so the final
    figures do not depend on what was cached, or on the other columns.
    """
    starts: list[Scenario | Sample] = []
    splits: list[Split | None] = []
    scenarios = [each if isinstance(each, Scenario) else each.scenario for each in designs]
    for given, scenario, seeded in zip(designs, scenarios, with_common_seed(scenarios), strict=True):
        cached = given if scenario == seeded else seeded
        starts.append(cached.sample if isinstance(cached, Column) else cached)
        splits.append(cached.split if isinstance(cached, Column) else None)
    samples: list[Sample] = []

    def snapshot() -> Callable[[], Answer]:
        return cache(partial(answer_of, dict(zip(labels, samples, strict=True)), splits.copy(), is_final=False))

    with closing(sampling(starts, intents, is_watched=bool(explain))) as job:
        for step in job:
            if not step.best or step.best() == samples:
                yield Progress(step.done, step.doing)
                continue
            samples = step.best()
            yield Progress(step.done, step.doing, snapshot())
            for index in (0, *range(len(samples) - 1, 0, -1)):  # The last alternative is usually the newest question.
                split = splits[index]
                if explain and (not split or split.sample.size * _RETRACED_AT_GROWTH <= samples[index].size):
                    splits[index] = yield from part(splitting(samples[index], explain), step.done, step.done)
                    yield Progress(step.done, step.doing, snapshot())
    return answer_of(dict(zip(labels, samples, strict=True)), splits)


def explaining(answer: Answer, explain: Explain) -> Job[Answer]:
    """Trace the causes that an answer lacks, or has only from a smaller sample."""
    columns = list(answer.columns)
    stale = [index for index, each in enumerate(columns) if not each.split or each.split.sample is not each.sample]
    yield Progress(0, "Tracing causes", lambda: replace(answer, is_final=False))
    for done, index in enumerate(stale):
        split = yield from part(splitting(columns[index].sample, explain), done / len(stale), (done + 1) / len(stale))
        columns[index] = replace(columns[index], split=split)
    return replace(answer, columns=tuple(columns))


def answer_of(samples: Mapping[str, Sample], splits: Sequence[Split | None] = (), is_final: bool = True) -> Answer:
    """Tabulate samples as they are, by their labels."""
    compared = tabulate(samples)
    columns = map(Column, compared.designs, samples.values(), splits or [None] * len(samples))
    return Answer(tuple(columns), compared, is_final)
