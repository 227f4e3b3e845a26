"""Set up the situations in which an intent meets a rolling deploy."""

from simlib.analysis.search.compiled import Situation
from simlib.model import run
from simlib.model.engine.trace import Admission, Passed, TaskMove
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Scenario
from simlib.scenario.units import format_duration

_JUST_PAST = 0.001


def deploys_of(scenario: Scenario, alone: list[Situation]) -> list[Situation]:
    """Add a deploy to each situation of one intent, for each agent that has deploys."""
    deploying = [hop for hop, each in scenario.hops.items() if each.server.deploy_every or each.server.deploys]
    return [each for hop in deploying for situation in alone for each in _with_deploys(situation, hop)]


def _with_deploys(situation: Situation, hop: str) -> list[Situation]:
    """The intent's replica leaves the rotation, or goes down, just after each step of the undisturbed run.

    The first request to an agent goes to replica 1, which is also the first that a deploy takes out.
    """
    scenario = situation.scenario
    records = [record for record in run(scenario, record={1}).traces[1].records if record.hop == hop]
    admitted = next((record.time for record in records if isinstance(record, Admission)), None)
    if admitted is None:
        return []
    drain = scenario.hops[hop].server.drain
    moments = {record.time + _JUST_PAST for record in records if isinstance(record, Passed | TaskMove)}
    starts = {max(admitted - _JUST_PAST, 0), *moments, *(time - drain for time in moments if time - drain > admitted)}
    return [
        Situation(
            scenario.vary({f"{prefix_of(hop)}server.deploys": [{"at": round(start, 6)}]}),
            ", ".join(filter(None, (situation.label, _in_words(hop, start, drain)))),
            has_deploy=True,
        )
        for start in sorted(starts, key=lambda start: (start < admitted, start))
    ]


def _in_words(hop: str, start: float, drain: float) -> str:
    leaves, stops = (format_duration(round(time, 3)) for time in (start, start + drain))
    replica = f"a replica of {hop}" if hop else "a replica"
    return f"a deploy that drains {replica} at {leaves} and stops it at {stops}"
