"""Refuse settings that contradict each other. The model itself limits the size of a run, as the run goes."""

from collections.abc import Mapping, Sequence
from typing import Any

from simlib.errors import ScenarioError, subscript
from simlib.scenario import units
from simlib.scenario.fields import non_defaults
from simlib.scenario.hops import no_agent, prefix_of
from simlib.scenario.script import Fault, Length
from simlib.scenario.sections import WorkloadSettings
from simlib.scenario.traits import Trait

MOST_YEARS = 250  # The clock counts microseconds in a float, which is exact for 285 years.
_USER_ONLY = "is only for the user's client; an agent's client starts and stops with its execution"


def check(
    hops: Mapping[str, Any], workload: WorkloadSettings, faults: Sequence[Fault], lengths: Sequence[Length]
) -> None:
    for name, hop in hops.items():
        try:
            _check_hop(hop, is_first=not name)
        except ScenarioError as error:
            raise ScenarioError(error.problem, prefix_of(name) + error.key) from None
    scripts: dict[str, Sequence[Fault | Length]] = {"faults": faults, "lengths": lengths}
    for setting, rows in scripts.items():
        for index, row in enumerate(rows):
            if row.agent not in hops:
                raise ScenarioError(no_agent(row.agent, hops), f"{setting}{subscript(index)}.agent")
    for index, fault in enumerate(faults):
        if fault.intent > workload.intents:
            problem = f"there is no intent {fault.intent}, as workload.intents is {workload.intents}"
            raise ScenarioError(problem, f"faults{subscript(index)}.intent")
    if workload.intents * workload.interval > MOST_YEARS * 365 * units.DAY:
        raise ScenarioError(f"the intents would span more than {MOST_YEARS} years, the limit", "workload.interval")


def _check_hop(hop: Any, is_first: bool) -> None:
    client, server, dedup = hop.client, hop.server, hop.dedup
    if client.mode == "streaming" and not server.streaming:
        problem = f'"streaming" contradicts server.streaming = {units.quoted(False)}; change one of them'
        raise ScenarioError(problem, "client.mode")
    if server.queue is not None and not server.workers:
        raise ScenarioError("needs server.workers; with no limit on workers, nothing ever waits", "server.queue")
    if dedup.lock is not None and dedup.claim != "on-accept":
        raise ScenarioError('needs dedup.claim = "on-accept"; a key stored at the end locks nothing', "dedup.lock")
    for index, crash in enumerate(server.crashes):
        if crash.replica > server.replicas:
            problem = f"there is no replica {crash.replica}, as server.replicas is {server.replicas}"
            raise ScenarioError(problem, f"server.crashes{subscript(index)}.replica")
    if server.effect_key and server.calls:
        problem = "an agent that calls others has no effect of its own; set it on the agents that have one"
        raise ScenarioError(problem, "server.effect_key")
    _check_workflow(server)
    if not is_first:
        if hop.undo != "never" and server.calls:
            raise ScenarioError("this agent calls others and has no effect to undo; set it on those that have", "undo")
        if client.message_id == "counter":
            raise ScenarioError(f'"counter" {_USER_ONLY}', "client.message_id")
        for setting, _, _ in non_defaults(hop, Trait.USER_ONLY):
            raise ScenarioError(_USER_ONLY, setting)


def _check_workflow(server: Any) -> None:
    if server.checkpoints and not server.calls:
        raise ScenarioError("needs server.calls; a checkpoint records a call to another agent", "server.checkpoints")
    if server.ask_before and server.ask_before not in server.calls:
        hint = units.suggestion(server.ask_before, server.calls)
        raise ScenarioError(f"{units.quoted(server.ask_before)} is not in server.calls{hint}", "server.ask_before")
    if server.ask_before and server.call_order == "at-once":
        problem = 'needs server.call_order = "in-turn"; calls that are made at once have no question between them'
        raise ScenarioError(problem, "server.ask_before")
