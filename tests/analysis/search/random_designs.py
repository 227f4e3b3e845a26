"""Random small designs and random fault scripts, judged by the plain simulator and none of the search's own code."""

from simlib import Scenario
from simlib.analysis.counts import counts_of
from simlib.model.run import run
from simlib.model.trace import Sent, ServerStep
from simlib.scenario.sections import MESSAGE_FAULTS, SERVER_FAULTS

KINDS = (*MESSAGE_FAULTS, *SERVER_FAULTS)
STRATEGIES = ["message-id", "payload-hash", "read-before-resend", "read-before-resend+message-id"] * 2
# Each key is set in about one design of `rarity`.
KEYS = {
    "strategy": (1, [*STRATEGIES, "none", "context-id", "content-hash"]),
    "client.mode": (1, ["blocking", "polling", "polling", "streaming", "push"]),
    "client.timeout": (1, [0.7, 2, 5]),
    "client.stall_cap": (1, [3, 8, 20, 40]),
    "client.attempts": (2, [2, 4, 6]),
    "client.poll": (2, [0.4, 2.5]),
    "client.poll_factor": (8, [2]),
    "client.reads": (3, [1, 2, 3]),
    "client.backoff": (4, [0, 0.3, 3]),
    "client.jitter": (6, ["full", "decorrelated"]),
    "client.failed_read": (6, ["resend"]),
    "client.confirm_absent": (5, [2, 3]),
    "client.on_conflict": (6, ["fail"]),
    "client.on_cut": (6, ["resend", "assume-failed", "assume-done"]),
    "client.on_failed": (2, ["new-task"]),
    "client.on_stall": (2, ["cancel", "new-task", "cancel-then-new-task"]),
    "client.event_dedup": (5, [False]),
    "client.payload": (10, ["timestamped"]),
    "client.message_id": (12, ["per-attempt"]),
    "client.context": (12, ["server"]),
    "client.retry_budget": (12, [{"ratio": 0.1, "size": 3}]),
    "client.id_reuse_rate": (15, [1]),
    "workload.per_context": (15, [2]),
    "network.latency": (5, [0, 0.2]),
    "proxy.retries": (10, [1]),
    "proxy.idle_timeout": (10, [1.5, 4]),
    "server.work": (1, [0.3, 1, 3, 9, 14]),
    "server.effect_at": (4, [0, 0.9, 1]),
    "server.chunks": (5, [2]),
    "server.input_rate": (8, [1]),
    "server.workers": (10, [1]),
    "server.read_lag": (5, [0.5, 3]),
    "server.replicas": (3, [2, 3]),
    "server.store": (7, ["memory"]),
    "server.downtime": (3, [0.5, 9]),
    "server.on_restart": (2, ["resume", "resume", "ignore"]),
    "server.stall_cap": (2, [6, 16, 30]),
    "server.fencing": (6, [False]),
    "server.on_disconnect": (8, ["abort"]),
    "server.resume": (8, ["replay"]),
    "server.keepalive": (10, [1]),
    "server.effect_key": (3, [True]),
    "dedup.window": (3, [4, 12, 50]),
    "dedup.claim": (8, ["on-finish"]),
    "dedup.in_flight": (6, ["conflict"]),
    "dedup.store": (7, ["memory"]),
}


def random_design(rng):
    """One with nothing left to chance, so that a script means the same to `run` as to `check`."""
    keys = {key: rng.choice(values) for key, (rarity, values) in KEYS.items() if not rng.randrange(rarity)}
    intents = 2 if keys.keys() & {"client.id_reuse_rate", "workload.per_context"} else 1
    return Scenario(spreads="median", workload={"intents": intents}).vary(keys)


def sturdy_design(rng):
    """One that mostly takes two faults to break, where `random_design` mostly gives way to one."""
    client = {
        "mode": rng.choice(["polling", "polling", "streaming", "blocking"]),
        "on_failed": "new-task",
        "stall_cap": 20,
    }
    client |= {"attempts": rng.choice([2, 3]), "reads": rng.choice([2, 3])}
    server = {"work": rng.choice([1, 4]), "on_restart": "resume", "stall_cap": 12, "effect_key": rng.random() < 0.5}
    design = Scenario(
        strategy=rng.choice(STRATEGIES), spreads="median", workload={"intents": 1}, client=client, server=server
    )
    return design.vary({key: rng.choice(KEYS[key][1]) for key in rng.sample(sorted(KEYS), 3)})


def broken_by(scenario):
    counts = counts_of(run(scenario))
    seen = {
        "no_duplicate": counts["outcomes"]["duplicated"],
        "no_false_success": counts["outcomes"]["false_success"],
        "no_false_failure": counts["outcomes"]["false_failure"],
        "no_doubt": counts["outcomes"]["in_doubt"],
        "no_stuck_task": counts["stuck_tasks"],
        "no_corrupt_artifact": counts["corrupt_artifacts"],
    }
    return {name for name, count in seen.items() if count}


def random_script(rng, design, faults, kinds, max_delay):
    """Faults at any step that the run so far reaches, every poll and every reply included."""
    script = []
    for _ in range(faults):
        steps = [
            (intent, record, kind)
            for intent, _, record in _passes(design, script)
            for kind in (MESSAGE_FAULTS if isinstance(record, Sent) else SERVER_FAULTS)
            if kind in kinds
        ]
        if steps:
            # By step first, or the many polls would crowd out the rest.
            step = rng.choice(sorted({record.step for _, record, _ in steps}))
            intent, record, kind = rng.choice([each for each in steps if each[1].step == step])
            script.append({"do": kind, "at": step, "intent": intent, "nth": record.nth})
            if kind in ("delay", "duplicate"):
                script[-1]["by"] = max_delay
    for fault in rng.sample(script, len(script)):
        if "by" in fault:
            fault["by"] = rng.choice(_lags(rng, design, script, fault))
    return script


def _lags(rng, design, script, held):
    passes, latency = _passes(design, script), design.network.latency
    place = held["intent"], held["at"], held["nth"]
    sent = next((time for intent, time, record in passes if (intent, record.step, record.nth) == place), 0)
    calls = [time - sent for _, time, record in passes if record.step.endswith(".request") and time > sent]
    past = [design.client.timeout, design.dedup.window, *(rng.choices(calls, k=3) if calls else ())]
    just = min(0.001, latency / 10) or 0.001
    return [0, held["by"], *(min(round(lag + just, 6), held["by"]) for lag in past)]


def _passes(design, script):
    traces = run(design.vary(faults=script), record=range(1, design.workload.intents + 1)).traces
    return [
        (intent, trace.started + record.time, record)
        for intent, trace in traces.items()
        for record in trace.records
        if isinstance(record, ServerStep) or (isinstance(record, Sent) and record.step != "ping" and not record.is_copy)
    ]
