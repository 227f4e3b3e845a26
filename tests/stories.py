"""Scenarios for the tests of one intent's story."""

import random

from simlib import Scenario, Strategy
from simlib.model import run, trace_of
from simlib.views.story.why.chain import causal_chain
from tests.random_scenarios import draw_chain, draw_scenario

LOST_REPLY = {"do": "drop", "at": "send.reply"}
CROWDED = {
    "strategy": "message-id",
    "workload": {"intents": 20},
    "proxy": {"retries": 1, "retry_after": "3s"},
    "server": {"replicas": 3, "store": "memory", "work": "1.7s"},
    "faults": [LOST_REPLY, LOST_REPLY | {"nth": 2}],
}
HOSTILE = '</script><img src=x onerror="window.hacked=1">$x$ %%{init}%%;\n&amp; "\x1b[31m'
HOSTILE_KEYS = Strategy(HOSTILE, key=lambda message: HOSTILE)


def trace(*faults, intent=1, **keys):
    return trace_of(Scenario(faults=list(faults), **keys).vary({"workload.intents": intent}), intent)


def signature(trace):
    """Intents with equal signatures have the same story, but for its times and the numbers of its tasks."""
    return [(cause.kind, cause.hop, cause.step) for cause in causal_chain(trace).causes]


def rough_scenario(seed, intents=6):
    return draw_scenario(random.Random(seed), {"workload.intents": intents})


def rough_chains(scenarios):
    chains = (draw_chain(random.Random(seed), {"workload.intents": 2}) for seed in range(scenarios))
    return [each for chain in chains for each in run(chain, record=(1, 2)).traces.values()]


def fan(*names, **keys):
    """A first agent that calls each of these."""
    scenario = Scenario(workload={"intents": 1}, server={"calls": names}, agents={name: {} for name in names})
    return scenario.vary({"client.timeout": "1min"} | keys)


def rough_traces(scenarios):
    return [each for seed in range(scenarios) for each in run(rough_scenario(seed), record=range(1, 7)).traces.values()]
