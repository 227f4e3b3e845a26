import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings

from simlib import Scenario
from simlib.analysis.counts import OUTCOMES, counts_of, outcomes_of, stuck_tasks_of
from simlib.api.simulate import Result
from simlib.model.run import run, trace_of
from simlib.model.states import TERMINAL
from simlib.model.trace import Effect, TaskMove
from simlib.scenario.schema import is_random
from tests.random_scenarios import scenarios
from tests.small import small

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def everyone(scenario):
    return range(1, scenario.workload.intents + 1)


@seeded
@given(scenarios())
def test_every_run_ends_and_adds_up(scenario):
    result = Result(ledger := run(scenario))
    counts, intents = result.counts, scenario.workload.intents
    assert sum(counts["outcomes"].values()) == intents
    assert sum(result.client_graph.nodes[end]["count"] for end in ("SUCCEEDED", "FAILED", "UNKNOWN")) == intents
    assert sum(counts["terminal"].values()) + counts["stuck_tasks"] + len(ledger.lost_tasks) == counts["tasks"]
    assert counts["effects"] <= counts["executions"]
    assert 0 <= result.metrics.work_wasted <= result.metrics.work_done + 1e-6


@seeded
@given(scenarios())
def test_traces_agree_with_the_counts_and_no_terminal_state_changes(scenario):
    ledger = run(scenario, record=everyone(scenario))
    assert counts_of(ledger) == counts_of(run(scenario))
    for intent, trace in ledger.traces.items():
        assert trace.outcome == OUTCOMES[outcomes_of(ledger)[intent - 1]]
        assert trace.effects == sum(record.applied for record in trace.records if isinstance(record, Effect))
        assert len(trace.stuck_tasks) == stuck_tasks_of(ledger)[intent - 1]
        moves = [record for record in trace.records if isinstance(record, TaskMove)]
        assert not any(move.source in TERMINAL for move in moves)
        assert set(Counter(move.task for move in moves if move.target in TERMINAL).values()) <= {1}


@settings(seeded, max_examples=400)
@given(scenarios())
def test_an_intent_that_shares_no_fate_runs_the_same_alone(scenario):
    last = scenario.workload.intents
    assert trace_of(scenario, last) == run(scenario, record={last}).traces[last]


@seeded
@given(scenarios())
def test_the_seed_matters_only_where_the_scenario_says_so(scenario):
    other = scenario if is_random(scenario) else scenario.vary(seed=scenario.seed + 1)
    assert run(other, record={1}).traces == run(scenario, record={1}).traces


@seeded
@given(scenarios())
def test_message_id_never_duplicates_whatever_the_network_does(wild):
    network_faults = [fault for fault in wild.faults if fault.do != "crash"]
    scenario = Scenario(strategy="message-id", seed=wild.seed, faults=network_faults, workload=wild.workload).vary(
        network=wild.network, proxy=wild.proxy, client={"mode": wild.client.mode}, server={"work": wild.server.work}
    )
    counts = counts_of(run(scenario))
    assert counts["duplicate_tasks"] == counts["outcomes"]["duplicated"] == 0


@seeded
@given(scenarios(server__effect_key=True))
def test_an_effect_key_never_gives_a_duplicate(scenario):
    assert counts_of(run(scenario))["outcomes"]["duplicated"] == 0


@seeded
@given(scenarios(server__stall_cap="20s", server__store="durable"))
def test_a_server_cap_leaves_no_stuck_task(scenario):
    assert counts_of(run(scenario))["stuck_tasks"] == 0


@seeded
@given(scenarios(client__event_dedup=True, client__on_cut="recover", server__chunks=3))
def test_a_recovering_client_with_event_dedup_holds_no_corrupt_artifact(scenario):
    counts = counts_of(run(scenario))
    assert counts["corrupt_artifacts"] == counts["repeated_events"] == 0


@pytest.mark.parametrize("burst", ["off", "10s"])
def test_what_is_lost_at_one_rate_is_lost_at_any_higher_one(burst):
    scenario = small(workload__intents=500, client__attempts=1, network__burst=burst)
    lost = [
        set(Result(run(scenario.vary({"network.request_loss": rate}))).intents("in_doubt")) for rate in (0.1, 0.2, 0.5)
    ]
    assert set() < lost[0] < lost[1] < lost[2]


def test_any_process_gives_the_same_result():
    def output(hash_seed):
        command = [sys.executable, "-m", "simlib.cli", "run", "hardened", "--json", "--set", "server.replicas=2"]
        return subprocess.run(command, env={"PYTHONHASHSEED": hash_seed}, capture_output=True, check=True).stdout

    assert output("1") == output("2")
