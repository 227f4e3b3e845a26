"""Scenarios for the tests of one intent's story."""

import random

from simlib import LabError, Scenario, Strategy
from simlib.model.run import run, trace_of
from simlib.scenario.keys import KEYS

LOST_REPLY = {"do": "drop", "at": "send.reply"}
HOSTILE = '</script><img src=x onerror="window.hacked=1">$x$ %%{init}%%;\n&amp; "\x1b[31m'
HOSTILE_KEYS = Strategy(HOSTILE, key=lambda message: HOSTILE)
_TROUBLES = {
    "network.request_loss": [0.1, 0.3],
    "network.reply_loss": [0.1, 0.3],
    "network.duplication": [0.3],
    "network.stream_cut": [0.3],
    "network.latency": [0, {"p50": 0.3, "p99": 8}],
    "proxy.retries": [2],
    "proxy.idle_timeout": [3],
    "client.id_reuse_rate": [0.3],
    "server.work": [0, 8, {"p50": 3, "p99": 40}],
    "server.chunks": [3],
    "server.reject_rate": [0.2],
    "server.failure_rate": [0.3],
    "server.hang_rate": [0.3],
    "server.input_rate": [0.6],
    "server.workers": [2],
    "server.read_lag": [3],
    "server.replicas": [3, 7],
    "server.restart_every": [15],
    "server.deploy_every": [40],
    "server.stall_cap": [4],
    "workload.per_context": [2],
    "workload.repeat_rate": [0.3],
    "dedup.window": [3],
    "strategy": ["context-id", "content-hash"],
}


def trace(*faults, intent=1, **keys):
    return trace_of(Scenario(faults=list(faults), **keys).vary({"workload.intents": intent}), intent)


def rough_scenario(seed, intents=6):
    """A random design in a world in which much goes wrong."""
    luck = random.Random(seed)
    while True:
        keys = {
            key.name: luck.choice(key.tries)
            for key in KEYS.values()
            if key.tries and luck.random() < (0.9 if key.name in ("strategy", "client.mode") else 0.3)
        }
        keys |= {name: luck.choice(values) for name, values in _TROUBLES.items() if luck.random() < 0.25}
        keys |= {"seed": seed, "workload.intents": intents, "client.stall_cap": luck.choice([5, 20])}
        try:
            return Scenario().vary(keys)
        except LabError:
            continue


def rough_traces(scenarios):
    return [each for seed in range(scenarios) for each in run(rough_scenario(seed), range(1, 7)).traces.values()]
