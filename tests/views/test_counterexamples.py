from simlib import Scenario
from simlib.analysis.search.counterexample import Band, PropertyFinding, ViolatingDurations
from simlib.views.documents.check_result import what_breaks_it


def told(*durations, **fields):
    work = tuple(ViolatingDurations("", 1, nth, (band,), share) for nth, (band, share) in enumerate(durations, 1))
    return what_breaks_it(
        PropertyFinding(False, (), Scenario(workload={"intents": 1}), 1, _find_work=lambda: work, **fields)
    )


def test_each_of_many_conditions_gets_a_sentence():
    words = told((Band(30, None), 0.1), (Band(62, None), 0.02), situation="a deploy", events=("a deploy",))
    assert words.split(". ")[2:] == [
        "First, the run has a deploy",
        "Second, execution 1 takes over 30s (10% of tasks)",
        "Third, execution 2 takes over 62s (2% of tasks).",
    ]


def test_only_a_limit_that_nearly_every_task_meets_is_called_usual():
    assert "takes a usual time (under 59.8s, as 98% of tasks do" in told((Band(None, 59.8), 0.98))
    assert "takes under 2s (20% of tasks)" in told((Band(None, 2), 0.2))
