"""Scenarios for the tests of one intent's story."""

import random

from simlib import Scenario, Strategy
from simlib.model.run import run, trace_of
from tests.random_scenarios import draw_scenario

LOST_REPLY = {"do": "drop", "at": "send.reply"}
HOSTILE = '</script><img src=x onerror="window.hacked=1">$x$ %%{init}%%;\n&amp; "\x1b[31m'
HOSTILE_KEYS = Strategy(HOSTILE, key=lambda message: HOSTILE)


def trace(*faults, intent=1, **keys):
    return trace_of(Scenario(faults=list(faults), **keys).vary({"workload.intents": intent}), intent)


def rough_scenario(seed, intents=6):
    return draw_scenario(random.Random(seed), {"workload.intents": intents})


def rough_traces(scenarios):
    return [each for seed in range(scenarios) for each in run(rough_scenario(seed), range(1, 7)).traces.values()]
