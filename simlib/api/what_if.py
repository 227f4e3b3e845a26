"""The lab, `compare` and `report` all answer a what-if with this job."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from simlib.analysis.progress import Job, part
from simlib.analysis.sampling.answer import Answer, Column, answer_job, explaining
from simlib.analysis.sampling.sample import Sample
from simlib.errors import LabError
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import changes_between, find_setting
from simlib.views.story.why.brief import brief_cause
from simlib.words import listed

Changes: TypeAlias = Mapping[str, Any]

_SAMPLING = 0.9  # of the job
_MOST_NAMED = 3
_UNSAID = ("name", "description", "seed", "guessed", "require")


def answering(
    designs: Sequence[Scenario | Sample | Column],
    intents: int | None = None,
    *,
    labels: Sequence[str] | None = None,
    is_watched: bool = True,
) -> Job[Answer]:
    """Compare alternatives with the first design. The columns of an earlier answer keep their samples and causes.

    If the job `is_watched`, its first figures get their causes too. Otherwise only the last ones do.
    """
    baseline, *others = (each if isinstance(each, Scenario) else each.scenario for each in designs)
    labels = distinct(labels or ["baseline", *(name_of_changes(baseline, each) for each in others)])
    job = answer_job(designs, labels, intents, brief_cause if is_watched else None)
    answer = yield from part(job, 0, _SAMPLING, lambda so_far: so_far)
    return (yield from part(explaining(answer, brief_cause), _SAMPLING, 1, lambda so_far: so_far))


def alternatives(baseline: Scenario, what_if: Sequence[object]) -> list[Scenario]:
    """Apply each set of changes to the baseline."""
    designs = []
    for changes in what_if or [None]:
        if not isinstance(changes, Mapping) or not changes:
            raise LabError('what_if: give each alternative as a dict of changes, such as {"client.timeout": "60s"}')
        if "seed" in changes:
            raise LabError("a what-if cannot change the seed, since all designs get the same random draws")
        designs.append(baseline.vary(changes))
    return designs


def name_of_changes(baseline: Scenario, design: Scenario) -> str:
    """Name an alternative by its changes, as in "strategy = message-id and dedup.window = 1h"."""
    changes = {
        name: value
        for name, value in changes_between(baseline, design).items()
        if name.partition(".")[0] not in _UNSAID
    }
    agents = [name for name in changes if name.startswith("agents.") and name.count(".") == 1]
    parts = [f"{'no' if changes[name] is None else 'a new'} agent {name.partition('.')[2]}" for name in agents]
    for name, value in changes.items():
        if not any(f"{name}.".startswith(f"{agent}.") for agent in agents):
            parts.append("other faults" if name == "faults" else f"{name} = {find_setting(name).display(value)}")
    if len(parts) > _MOST_NAMED + 1:
        parts[_MOST_NAMED:] = [f"{len(parts) - _MOST_NAMED} more changes"]
    return listed(parts) if parts else "no change"


def distinct(labels: Sequence[str]) -> list[str]:
    """Number a label that is already taken."""
    taken: list[str] = []
    for index, label in enumerate(labels, 1):
        while label in taken:
            label = f"{label} ({index})"
        taken.append(label)
    return taken
