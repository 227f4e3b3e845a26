"""Advice is asked about each run that a lesson's design fails, and the exercise then grades what it recommends."""

from functools import partial

import pytest

from simlib import LabError, advice
from simlib.analysis.records import violations
from simlib.analysis.review.evaluation import evaluate
from simlib.model import run
from simlib.scenario.measures import PROPERTIES
from simlib.scenario.settings import settings_of
from simlib.workshop.cases import run_case
from simlib.workshop.design_exercise import DesignExercise
from simlib.workshop.lessons import EXERCISES

DESIGNS = {name: exercise for name, exercise in EXERCISES.items() if isinstance(exercise, DesignExercise)}


def is_allowed(exercise, answer):
    try:
        return bool(exercise.rules.apply(answer))
    except LabError:
        return False


def closed_settings(exercise):
    """A strategy has a half on each side, so it is left open, and the rules judge each alternative."""
    return [
        name
        for name, setting in settings_of(exercise.start).items()
        if setting.role == "design" and name != "strategy"
        if not all(is_allowed(exercise, {name: value}) for value in setting.tries if is_valid(exercise, name, value))
    ]


def is_valid(exercise, name, value):
    try:
        return bool(exercise.start.vary({name: value}))
    except LabError:
        return False


def answer_to(exercise):
    answer, start, keep = {}, exercise.start, closed_settings(exercise)
    keep += [] if any(is_allowed(exercise, {"strategy": each}) for each in other_strategies(start)) else ["strategy"]

    def passed(answer):
        return sum(not run_case(case, start.vary(answer)).problem for case in exercise.settings.cases)

    def improved(design):
        changes = advice(design, keep=keep, intents=100).changes
        return max(
            (answer | each for each in changes if is_allowed(exercise, answer | each)), key=passed, default=answer
        )

    if exercise.requirements:
        answer = next(each for each in advice(start, keep=keep, intents=100).changes if is_allowed(exercise, each))
    for case in exercise.settings.cases * 2:
        if run_case(case, start.vary(answer)).problem:
            failing = start.vary(answer).vary(case.changes)
            expected = {name for name, measure in PROPERTIES.items() if measure.name in case.expect.outcomes}
            if holds := [name for name in violations(run(failing)) if name not in expected]:
                kinds = faults_in(failing)
                answer = improved(
                    failing.vary(require={"holds": holds, "faults": len(kinds), "kinds": kinds or "drop"})
                )
    return answer


def faults_in(scenario):
    """Name the kind of each fault that a case is sure to meet."""
    outages = ["drop" for hop in scenario.hops.values() for _ in hop.network.outages]
    return [*(fault.do for fault in scenario.faults), *outages, *["reissue"] * (scenario.client.reissue_rate == 1)]


def other_strategies(start):
    return set(settings_of(start)["strategy"].tries) - {start.strategy}


def problems_left(name, monkeypatch):
    monkeypatch.setattr("simlib.analysis.review.advice.evaluate", partial(evaluate, budget=10_000))
    return [result.problem for result in DESIGNS[name].mark(answer_to(DESIGNS[name])) if result.problem]


# These two also limit the client's calls or how often the work starts, which no requirement can ask of advice.
STRICTER = ("harden", "mend-the-trip")
QUICK = ("careful-reader", "still-running")


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in DESIGNS if name not in STRICTER],
)
def test_a_lessons_design_gets_a_fix_that_its_exercise_accepts(name, monkeypatch):
    assert problems_left(name, monkeypatch) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", STRICTER)
def test_a_stricter_exercise_gets_a_fix_with_the_right_outcomes(name, monkeypatch):
    assert all("calls for each" in each or "started the work" in each for each in problems_left(name, monkeypatch))
