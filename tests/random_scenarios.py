"""Random scenarios that turn every key, with random fault scripts."""

from hypothesis import strategies as st

from simlib import Scenario
from simlib.scenario.keys import KEYS
from simlib.scenario.sections import MESSAGE_FAULTS, MESSAGE_STEPS, SERVER_FAULTS, SERVER_STEPS

_SPREAD = {"p50": "300ms", "p99": "8s"}
_BY_KIND = {
    "rate": [0, 0.1, 0.4, 1],
    "flag": [False, True],
    "count": [1, 2, 3],
    "number": [1, 2],
    "duration": [0, "300ms", "2s", "7s", "30s"],
    "time": [0, "50ms", "3s", "12s", _SPREAD],
    "budget": [{"ratio": 0.5, "size": 3}],
    "outages": [[], [{"at": "1s", "lasts": "6s"}]],
}
_FIXED = ("format", "name", "seed", "faults", "workload.intents")


def values_of(key):
    values = list(key.kind.choices or _BY_KIND[key.kind.name])
    if key.kind.name == "duration" and key.kind.low:
        values.remove(0)
    return [*values, "off"] if key.kind.can_be_off else values


VALUES = {name: values_of(key) for name, key in KEYS.items() if name not in _FIXED}


def draw_scenario(random, fixed=None):
    """Hypothesis is slow to draw seventy keys one by one, so they come from one of its `Random`s."""
    busyness = random.choice([0.15, 0.4, 0.8])
    keys = {name: random.choice(values) for name, values in VALUES.items() if random.random() < busyness}
    intents = random.randint(1, 8)
    keys = {"client.stall_cap": "40s", "client.mode": random.choice(VALUES["client.mode"])} | keys | (fixed or {})
    if keys["client.mode"] == "streaming":
        keys["server.streaming"] = True
    faults = [_draw_fault(random, intents) for _ in range(random.randint(0, 5))]
    return Scenario(seed=random.randrange(1000), workload={"intents": intents}, faults=faults).vary(keys)


def _draw_fault(random, intents):
    do = random.choice(MESSAGE_FAULTS + SERVER_FAULTS)
    return {
        "do": do,
        "at": random.choice(MESSAGE_STEPS if do in MESSAGE_FAULTS else SERVER_STEPS),
        "intent": random.randint(1, min(intents, 2)),
        "nth": random.choice([1, 1, 2, 3]),
        "by": random.choice(_BY_KIND["duration"]) if do in ("delay", "duplicate") else 0,
    }


def scenarios(**fixed):
    fixed = {name.replace("__", "."): value for name, value in fixed.items()}
    return st.randoms(use_true_random=True).map(lambda random: draw_scenario(random, fixed))
