"""Keys that contradict each other, and runs that are too large to start."""

from typing import TYPE_CHECKING

from simlib.errors import ScenarioError
from simlib.scenario.fields import p50
from simlib.scenario.units import DAY

if TYPE_CHECKING:
    from simlib.scenario.schema import Scenario

MOST_STEPS = 50_000_000
MOST_CALLS_PER_INTENT = 1_000_000
MOST_YEARS = 250  # the clock counts microseconds in a float, which is exact for 285 years


def check(scenario: "Scenario") -> None:
    if scenario.client.mode == "streaming" and not scenario.server.streaming:
        raise ScenarioError('"streaming" contradicts server.streaming = false; change one of them', "client.mode")
    for place, fault in enumerate(scenario.faults, 1):
        if fault.intent > scenario.workload.intents:
            problem = f"there is no intent {fault.intent}, as workload.intents is {scenario.workload.intents}"
            raise ScenarioError(problem, f"faults[{place}].intent")
    if scenario.workload.intents * scenario.workload.interval > MOST_YEARS * 365 * DAY:
        raise ScenarioError(f"the intents would span more than {MOST_YEARS} years, the limit", "workload.interval")
    polls = scenario.client.mode == "polling" or not scenario.server.streaming
    if polls and scenario.client.stall_cap / scenario.client.poll > MOST_CALLS_PER_INTENT:
        problem = f"client.stall_cap has room for more than {MOST_CALLS_PER_INTENT:,} polls of one task, the limit"
        raise ScenarioError(f"{problem}; poll less often or lower the cap", "client.poll")
    for key, (what, steps) in expected_steps(scenario).items():
        if steps > MOST_STEPS:
            problem = f"this run would take about {steps:,.0f} {what}, past the limit of {MOST_STEPS:,}"
            raise ScenarioError(f"{problem}; change this key or lower workload.intents", key)


def expected_steps(scenario: "Scenario") -> dict[str, tuple[str, float]]:
    intents, client, server = scenario.workload.intents, scenario.client, scenario.server
    followed = min(client.stall_cap, p50(server.work) + server.hang_rate * client.stall_cap)
    longest_wait = min(client.backoff_cap, client.backoff * client.backoff_factor ** (client.attempts - 1))
    span = intents * scenario.workload.interval + client.attempts * (client.timeout + longest_wait) + followed
    steps = {"server.chunks": ("chunks", float(intents * server.chunks))}
    if client.mode == "polling" and client.poll_factor == 1:
        steps["client.poll"] = "polls", intents * followed / client.poll
    if client.mode == "streaming" and server.keepalive:
        steps["server.keepalive"] = "pings", intents * followed / server.keepalive
    if client.mode == "streaming" and (idle := scenario.proxy.idle_timeout):
        steps["proxy.idle_timeout"] = "reconnects", intents * followed / (idle + 4 * p50(scenario.network.latency))
    if server.restart_every:
        steps["server.restart_every"] = "crashes", server.replicas * span / (server.restart_every + server.downtime)
    if server.deploy_every:
        period = max(server.deploy_every, server.replicas * (server.drain + server.downtime))
        steps["server.deploy_every"] = "restarts", server.replicas * span / period
    return steps
