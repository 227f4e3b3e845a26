"""The search skips idle polls. That must save steps, and change nothing else."""

import random

import pytest

from simlib import Scenario
from simlib.analysis.search.compiled import Durations, PlannedFault, Situation
from simlib.analysis.search.observed import ObservedRun
from simlib.analysis.search.signature import signature_of
from tests.analysis.search.random_designs import (
    KINDS,
    random_design,
    random_script,
    random_tree,
    random_workflow,
    sturdy_design,
)
from tests.campaigns import seeds


def watched(design, faults=()):
    return ObservedRun(Situation(design).compiled, tuple(PlannedFault(**fault) for fault in faults), Durations())


def what_happened(run):
    hops = [(list(hop.finished), hop.task_events()) for hop in run.ledger.hops()]
    return sorted(run.passes), run.broken, signature_of(run), hops


def test_a_long_wait_takes_no_more_steps_than_a_short_one():
    design = Scenario(workload={"intents": 1}, client={"mode": "polling", "stall_cap": "1h"})
    short, long = (watched(design.vary({"server.work": work})) for work in (100, 3000))
    assert len(long.passes) > 25 * len(short.passes)
    assert long.ledger.steps < 1.2 * short.ledger.steps


def test_clients_that_poll_on_two_hops_at_once_are_both_skipped():
    polls = {"mode": "polling", "stall_cap": "1h"}
    design = Scenario(
        workload={"intents": 1}, client=polls, server={"calls": ["pay"]}, agents={"pay": {"client": polls}}
    )
    design = design.vary({"client.poll": 2.7})
    short, long = (watched(design.vary({"agents.pay.server.work": work})) for work in (100, 3000))
    assert long.ledger.steps < 1.5 * short.ledger.steps


def polling_tree(rng):
    design = rng.choice([random_tree, random_workflow])(rng)
    for name in design.agents:
        client = {"mode": "polling", "poll": rng.choice([0.4, 1, 1.7]), "stall_cap": rng.choice([17, 43])}
        design = design.vary({f"agents.{name}": {"client": client, "server.work": rng.choice([7, 23])}})
    return design


@pytest.mark.parametrize("make", [random_design, sturdy_design, random_tree, polling_tree])
@pytest.mark.parametrize("designs", seeds([30, 300], quick=1))
def test_a_run_that_skips_polls_is_the_run_that_does_not(make, designs, monkeypatch):
    saved = 0
    for rng in map(random.Random, range(designs)):
        waits = {"client.mode": "polling", "client.stall_cap": rng.choice([13, 47]), "server.work": rng.choice([9, 31])}
        design = make(rng).vary(waits)
        if rng.random() < 0.3:
            fleet = {
                "replicas": rng.choice([1, 2, 3]),
                "drain": rng.choice([0, 7]),
                "deploys": [{"at": rng.random() * 9}],
            }
            design = design.vary(server=fleet)
        script = random_script(rng, design, rng.randrange(3), KINDS, 30)
        skipping = watched(design, script)
        with monkeypatch.context() as patch:
            patch.setattr(ObservedRun, "idle_polls_ahead", lambda *_: 0)
            plain = watched(design, script)
        assert what_happened(skipping) == what_happened(plain), (design, script)
        saved += skipping.ledger.steps < plain.ledger.steps
    assert saved > designs / 6
