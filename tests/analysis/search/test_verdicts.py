"""A pass must never be contradicted by a plain run of the same file."""

import random

import pytest

from simlib import Scenario, check, gate, simulate
from simlib.analysis.progress import Unfinished
from simlib.analysis.search import explore
from simlib.analysis.search.as_written import WrittenSample
from simlib.analysis.search.bounds import Bounds
from simlib.analysis.search.explore import Exploration
from simlib.model import run
from simlib.model.engine.causes import DeliveryStatus
from simlib.model.engine.trace import Sent
from simlib.scenario.hops import prefix_of
from tests.analysis.search.random_designs import WORKS, broken_by, random_design, random_tree, sturdy_design
from tests.campaigns import seeds

DEDUP = Scenario(strategy="message-id")
JITTER = DEDUP.vary(
    network={"reply_loss": "10%"},
    client={"attempts": 2, "backoff": "10min", "backoff_cap": "10min", "jitter": "full"},
    dedup={"window": "8min"},
    require={"holds": ["no_duplicate"]},
)
OVERLOAD = DEDUP.vary(
    server={"work": "3s", "workers": 2, "stall_cap": "60s", "on_restart": "resume", "effect_key": True},
    client={"mode": "polling", "poll": "10s", "on_failed": "new-task", "attempts": 6},
    require={"holds": ["no_false_failure"]},
)
MANY_CLIENTS = Scenario(
    strategy="content-hash",
    workload={"per_day": 86400, "clients": 1000, "repeat_rate": "5%"},
    require={"holds": ["no_false_success"]},
)
_CALLEE = {"client": {"timeout": "10s"}, "server": {"effect_key": True}}
FAILING_HOTEL = DEDUP.vary(
    {"agents.flight": _CALLEE, "agents.hotel": _CALLEE, "agents.hotel.server.failure_rate": "10%"},
    client={"mode": "polling", "poll": "5s", "stall_cap": "2min", "on_stall": "new-task"},
    server={"on_restart": "resume", "calls": ["flight", "hotel"]},
    require={"holds": ["no_partial"], "faults": 1},
)
ALL_KINDS = DEDUP.vary(client={"mode": "polling", "poll": "30s"}, require={"holds": ["no_duplicate"], "kinds": "all"})


def only_finding(design, *faults, **options):
    (finding,) = check(design, *faults, **options).properties.values()
    return finding


def replayed(finding):
    return simulate(Scenario.from_toml(finding.scenario.to_toml())).trace(finding.intent).outcome


@pytest.mark.parametrize(
    ("design", "faults", "outcome"),
    [
        (JITTER, [("drop", "")], "duplicated"),
        (OVERLOAD, [], "false_failure"),
        (MANY_CLIENTS, [], "false_success"),
        (FAILING_HOTEL, [("fail", "hotel")], "false_failure"),
        (ALL_KINDS, [("drop", ""), ("forget", "")], "duplicated"),
    ],
    ids=["jitter", "overload", "many clients", "failure rate", "kinds from require"],
)
def test_check_and_gate_fail_a_design_that_its_own_runs_break(design, faults, outcome):
    finding = only_finding(design)
    assert (finding.holds, finding.fault_count) == (False, len(faults))
    assert [(fault.do, fault.agent) for fault in finding.faults] == faults
    assert replayed(finding) == outcome
    assert gate(design).passed is False


@pytest.mark.parametrize("design", seeds([MANY_CLIENTS, OVERLOAD], quick=1))
def test_no_verdict_depends_on_the_number_of_intents(design):
    assert only_finding(design.vary(workload={"intents": 1})) == only_finding(design.vary(workload={"intents": 5000}))


def test_the_shortest_jittered_waits_are_searched():
    client = {"attempts": 2, "timeout": 1, "backoff": 8, "jitter": "full"}
    design = DEDUP.vary(client=client, dedup={"claim_delay": "1100ms"}, server={"work": 0.1})
    assert "shortest" in only_finding(design, 1, kinds="drop", require="no_duplicate").situation


def test_a_rejection_is_searched_where_it_has_a_rate():
    design = FAILING_HOTEL.vary({"agents.hotel.server": {"failure_rate": 0, "reject_rate": 1e-9}})
    assert [(fault.do, fault.agent) for fault in only_finding(design).faults] == [("reject", "hotel")]


def test_a_slow_message_is_no_fault_and_wins_over_the_search():
    design = Scenario(require={"holds": ["no_duplicate"]})
    assert only_finding(design).fault_count == 1
    finding = only_finding(design.vary(network={"latency": {"p50": "50ms", "p99": "3s"}}))
    assert (finding.fault_count, finding.is_sampled, replayed(finding)) == (0, True, "duplicated")


def test_a_slow_message_that_no_sample_would_meet_is_searched():
    design = Scenario(client={"timeout": "9s"}, network={"latency": {"p50": "50ms", "p99": "700ms"}})
    finding = only_finding(design, 0, require="no_duplicate", budget=5000)
    assert (finding.fault_count, finding.is_sampled, replayed(finding)) == (0, False, "duplicated")
    assert "a slow message" in finding.situation
    assert only_finding(design.vary({"network.latency.max": "3s"}), 0, require="no_duplicate", budget=5000).holds


@pytest.mark.parametrize("at", seeds(["9d", "20s"], quick=1))
def test_an_outage_is_one_fault_whenever_it_comes(at):
    design = DEDUP.vary(network={"outages": [{"at": at, "lasts": "47s"}]}, require={"holds": ["no_doubt"]})
    assert only_finding(design, 0).holds is True
    finding = only_finding(design, 1, kinds="drop")
    assert (finding.events, finding.faults, replayed(finding)) == (("an outage",), (), "in_doubt")


def test_an_outage_that_meets_only_one_intent_of_a_run_is_tried_against_many():
    # Only a task that ends in the outage loses its reply, and the file's own seed gives none that does.
    design = DEDUP.vary(
        workload={"interval": "31s"},
        network={"outages": [{"at": "33.1s", "lasts": "900ms"}]},
        client={"timeout": "29s", "attempts": 1},
        server={"work": {"p50": "1s", "p99": "4s", "max": "9s"}},
    )
    assert not simulate(design.vary(workload={"intents": 5})).outcomes["in_doubt"]
    sample = WrittenSample(design, Bounds(1, ("drop",), 0), ["no_doubt"], 5000)
    list(sample.steps({}))
    assert (sample.findings["no_doubt"].events, replayed(sample.findings["no_doubt"])) == (("an outage",), "in_doubt")


def test_faults_that_a_violation_does_not_need_are_not_counted():
    # Only a queue makes the resend late enough, and by then the client has lost many polls.
    design = DEDUP.vary(
        workload={"interval": "1.1s", "arrivals": "poisson"},
        network={"reply_loss": "30%"},
        client={"mode": "polling", "poll": "200ms", "reads": 100, "timeout": "300ms", "backoff": 0, "stall_cap": "9s"},
        server={"workers": 1},
    )
    assert only_finding(design, 1, require="no_doubt", kinds="drop").fault_count == 0


@pytest.mark.slow
def test_a_fault_too_rare_to_sample_still_meets_the_load():
    # One lost request uses up the first attempt, and only a queue then outlasts the second.
    design = DEDUP.vary(
        workload={"interval": "2s", "arrivals": "poisson"},
        network={"request_loss": 1e-9},
        client={"timeout": "4s", "attempts": 2, "backoff": "20s"},
        server={"workers": 1},
    )
    idle = design.vary(workload={"interval": "1h", "arrivals": "fixed"})
    assert only_finding(idle, 1, require="no_doubt", kinds="drop").holds is True
    finding = only_finding(design, 1, require="no_doubt", kinds="drop")
    assert ([fault.do for fault in finding.faults], replayed(finding)) == (["drop"], "in_doubt")


@pytest.mark.slow
def test_a_queue_that_grows_slowly_is_followed_until_it_overflows():
    design = DEDUP.vary(server={"work": "1.001s", "workers": 1}, client={"timeout": "4s", "attempts": 3})
    finding = only_finding(design, 0, require="no_doubt")
    assert (finding.holds, finding.intent > 5000) == (False, True)


def test_every_verdict_states_its_bounds_and_calls_nothing_proved():
    design = DEDUP.vary(require={"holds": ["no_duplicate"], "faults": 1, "kinds": "drop,delay", "max_delay": "47s"})
    for result in check(design), gate(design):
        text = " ".join(repr(result).split())
        assert result
        assert "up to 1 fault (lost messages, delayed messages), with delays up to 47s" in text
        assert "did not try duplicated messages, server crashes" in text
        assert "prove" not in text


def test_ctrl_c_gives_the_verdict_so_far(monkeypatch):
    whole_round = Exploration.round

    def interrupted(self):
        if self.searched == 1:
            raise KeyboardInterrupt
        return whole_round(self)

    monkeypatch.setattr(Exploration, "round", interrupted)
    with pytest.raises(Unfinished) as stop:
        check(DEDUP)
    result = stop.value.result
    assert [result.properties[name].holds for name in ("no_duplicate", "no_false_failure")] == [None, False]
    assert result.warnings[0].startswith("Unfinished")


def under_real_conditions(seed):
    """Draw a design with some of all that the search leaves out. Its only faults are lost messages and one outage."""
    rng = random.Random(seed)
    design = [random_design, sturdy_design, sturdy_design, random_tree][seed % 4](rng)
    keys = {"spreads": "random", "seed": seed, "workload.interval": rng.choice([0.7, 3, 20])}
    keys |= {"workload.arrivals": rng.choice(["fixed", "poisson"]), "workload.clients": rng.choice([1, 7, 3000])}
    keys |= {"workload.repeat_rate": rng.choice([0, 0, 0.05])}
    for hop in design.hops:
        drawn = {
            "client.jitter": rng.choice(["full", "equal", "decorrelated"]),
            "network.latency": {"p50": 0.05, "p99": rng.choice([0.2, 1.5])},
            "network.request_loss": rng.choice([0.002, 0.05]),
            "network.reply_loss": rng.choice([0.002, 0.05]),
            "network.outages": [{"at": rng.choice([30, 400]), "lasts": rng.choice([4, 40])}],
            "server.workers": rng.choice([2, 8]),
            "server.work": rng.choice(WORKS),
        }
        keys |= {prefix_of(hop) + name: value for name, value in drawn.items() if rng.random() < 0.45}
    return design.vary(keys)


def fewest_faults_in_a_plain_run(design, intents):
    """By outcome, read from the traces and with none of the verdict's code."""
    everyone = range(1, intents + 1)
    ledger, fewest = run(design.vary(workload={"intents": intents}), record=everyone), {}
    for trace in ledger.traces.values():
        sent = [record for record in trace.records if isinstance(record, Sent)]
        outages = {each.hop for each in sent if each.status is DeliveryStatus.OUTAGE}
        faults = len(outages) + sum(each.status is DeliveryStatus.LOST for each in sent)
        fewest[trace.outcome] = min(faults, fewest.get(trace.outcome, faults))
    return fewest


@pytest.mark.parametrize("seed", seeds(range(16), quick=0))
def test_no_pass_is_contradicted_by_a_long_plain_run_with_another_seed(seed, monkeypatch):
    monkeypatch.setattr(explore, "_LATER_SHARE", 0.05)  # test_durations.py covers the search of durations
    design = under_real_conditions(seed)
    result = check(design, 1, kinds="drop", require="all")
    fewest = fewest_faults_in_a_plain_run(design.vary(seed=seed + 1000), 1500)
    forbidden = {"no_duplicate": "duplicated", "no_doubt": "in_doubt"}
    forbidden |= {f"no_{outcome}": outcome for outcome in ("false_success", "false_failure", "clean_failure")}
    for name, outcome in forbidden.items():
        finding = result.properties[name]
        assert not finding.holds or fewest.get(outcome, 2) > 1, (name, design)
        assert finding.holds is not False or name in broken_by(finding.scenario), (name, design)
