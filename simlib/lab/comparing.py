"""Do the work behind the What-if view in short steps: sample the columns, search each for violations, and advise.

First figures and their causes come before all else. Then sampling takes turns with advice, if that was asked for, or
else with the search that has got least far. Work on a design is dropped as soon as no column shows that design.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from typing import Any, Generic, TypeVar

from simlib.analysis.parallel import one_core
from simlib.analysis.progress import Job, Progress
from simlib.analysis.review.advice import advising
from simlib.analysis.review.advised import Advised, Alternative
from simlib.analysis.review.evaluation import Evaluation, reconciled
from simlib.analysis.review.requirements import requirements_of
from simlib.analysis.sampling.answer import Answer, Column
from simlib.analysis.sampling.comparison import with_common_seed
from simlib.analysis.sampling.sample import Sample
from simlib.analysis.search.verdict import DesignVerdict, judge
from simlib.api.what_if import answering, distinct, name_of_changes
from simlib.errors import LabError
from simlib.lab.runs import TOO_SLOW, affordable_intents
from simlib.lab.state import LabState
from simlib.lab.widgets import reason
from simlib.scenario.schema import Scenario

_Result = TypeVar("_Result")

_SLICE = 0.08  # After this many seconds of work, the kernel is free for the next click.
_ADVICE_LOOKS = 20  # The lab looks this often for new alternatives while advice runs.
_SPARE_SAMPLES = 2  # These are kept besides those of the columns, for Undo.
_FEWEST_AFFORDABLE = 200  # A step of the sampler is a run of about this many intents.


class SteppedJob(Generic[_Result]):
    """It runs a job a slice at a time. `result` is its best answer so far."""

    def __init__(self, job: Job[_Result], is_news: Callable[[Progress[Any], Progress[Any]], bool]) -> None:
        self._job, self._is_news = job, is_news
        self.progress: Progress[_Result] = Progress(0)
        self.result: _Result | None = None
        self.is_running, self.problem = True, ""

    def advance(self) -> bool:
        """Work for one slice, and say whether there is something new to show."""
        deadline = time.monotonic() + _SLICE
        try:
            while time.monotonic() < deadline:
                before, self.progress = self.progress, next(self._job)
                if self.progress.best and self._is_news(before, self.progress):
                    self.result = self.progress.best()
                    return True
            return False
        except StopIteration as stop:
            self.result = stop.value
        except Exception as error:
            self.problem = reason(error)
        self.is_running = False
        return True


class Comparing:
    def __init__(self) -> None:
        self.designs: list[Scenario] = []
        self.labels: list[str] = []
        self.searches: dict[Scenario, SteppedJob[DesignVerdict]] = {}
        self.advice: SteppedJob[Advised] | None = None
        self.sampling: SteppedJob[Answer]
        self._samples: dict[Scenario, Column | Sample] = {}
        self._turns = cycle((0, 1))

    def follow(self, state: LabState) -> bool:
        """Turn to the columns of a state, all with the seed in the controls, and say whether they are new."""
        seed, columns = state.design.seed, state.columns
        designs = with_common_seed([state.baseline.vary(seed=seed), *(pin.design for pin in columns[1:])])
        labels = distinct(
            ["baseline", *(pin.name or name_of_changes(state.baseline, pin.design) for pin in columns[1:])]
        )
        if (designs, labels) == (self.designs, self.labels):
            return False
        if designs[:1] != self.designs[:1]:
            self.advice = None
        self.designs, self.labels = designs, labels
        for spare in [each for each in self._samples if each not in designs][:-_SPARE_SAMPLES]:
            del self._samples[spare]
        starts = [self._samples.get(each, each) for each in designs]
        self.sampling = SteppedJob(_answering(designs, starts, labels), lambda *_: True)
        self.searches = {each: self.searches.get(each) or _search(each) for each in designs}
        return True

    @property
    def answer(self) -> Answer | None:
        return self.sampling.result

    @property
    def explained(self) -> Answer | None:
        """Return the present figures, once they have their causes."""
        return self.answer if self.answer and all(column.split for column in self.answer.columns) else None

    def advise(self) -> None:
        """Advise on the baseline. If its search is over and it fails, that search is not done again."""
        baseline, column = self.designs[0], self.answer.columns[0] if self.answer else None
        found = self.evaluation(column) if column and not self.searches[baseline].is_running else None
        before = found if found and found.verdict and found.passed is False else None
        job = advising(baseline, sample=column.sample if column else None, before=before)
        self.advice = SteppedJob(job, lambda old, new: int(_ADVICE_LOOKS * old.done) != int(_ADVICE_LOOKS * new.done))

    def keep(self, alternative: Alternative) -> None:
        """Keep the sample of an alternative that is about to become a column, and its search if that was whole."""
        design, verdict = alternative.design, alternative.evaluation.verdict
        self._samples.setdefault(design, alternative.sample)
        if verdict and verdict.bounds == requirements_of(design).bounds and not verdict.is_partial:
            self.searches[design] = search = _search(design)
            search.result, search.is_running = verdict, False

    def evaluation(self, column: Column) -> Evaluation | None:
        """Judge a column's requirements as far as its search and its sample have got, unless they are invalid."""
        design = column.scenario
        with suppress(LabError):
            return reconciled(Evaluation(design, requirements_of(design), self.searches[design].result, column.sample))
        return None

    @property
    def doing(self) -> str | None:
        """Say what is under way, or None if nothing is."""
        return f"{' and '.join(due).capitalize()}…" if (due := self._due()) else None

    def step(self) -> bool:
        """Work for one slice, and say whether there is something new to show."""
        due = list(self._due().values())
        job = due[next(self._turns) % len(due)]
        with one_core():
            is_news = job.advance()
        if is_news and job is self.sampling and self.answer:
            self._samples |= {column.scenario: column for column in self.answer.columns}
        return is_news

    def _due(self) -> dict[str, SteppedJob[Any]]:
        """Return the jobs that take turns now, each under the words that say what it does."""
        due: dict[str, SteppedJob[Any]] = {}
        if self.sampling.is_running:
            words = "tightening the figures" if self.answer else "simulating"
            due["tracing causes" if self.sampling.progress.doing == "Tracing causes" else words] = self.sampling
        searches = [job for job in reversed(self.searches.values()) if job.is_running]
        if self.advice and self.advice.is_running and (self.answer or not due):
            due[f"choosing fixes, {self.advice.progress.done:.0%}"] = self.advice
        elif searches and self.explained:
            due["trying faults"] = min(searches, key=lambda job: job.result.searched if job.result else -1)
        return due


def _answering(designs: list[Scenario], starts: list[Scenario | Sample | Column], labels: list[str]) -> Job[Answer]:
    if any(affordable_intents(design) < _FEWEST_AFFORDABLE for design in designs):
        raise LabError(TOO_SLOW)
    return (yield from answering(starts, labels=labels))


def _search(design: Scenario) -> SteppedJob[DesignVerdict]:
    def judging() -> Job[DesignVerdict]:
        required = requirements_of(design)  # An error in the requirements thus becomes the job's problem.
        return (yield from judge(design, required.bounds, required.holds))

    return SteppedJob(judging(), lambda old, new: old.doing != new.doing)
