"""List the lessons' exercises by name. Most are scenario files in this folder, as a facilitator would write them."""

from pathlib import Path

from simlib.scenario.schema import Scenario
from simlib.workshop.design_exercise import DesignExercise
from simlib.workshop.grading import Exercise
from simlib.workshop.lessons import breaking, capstone, probing, stalls, streams

# A later cell of the lesson uses each of these answers, so its name differs from that of every other answer.
_VARIABLES = {"harden": "hardened", "mend-the-trip": "trip_design"}

EXERCISES: dict[str, Exercise] = {
    path.stem: DesignExercise.of(
        Scenario.from_toml(path.read_text("utf-8")), variable=_VARIABLES.get(path.stem, "design")
    )
    for path in sorted(Path(__file__).parent.glob("*.toml"))
}
for _module in (breaking, capstone, probing, stalls, streams):
    EXERCISES |= _module.EXERCISES
