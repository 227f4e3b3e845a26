"""The fault scripts. Each is a scenario, and the simulator and the real system are both set up from it alone."""

from typing import NamedTuple

from simlib.scenario.strategies import MAIN_STRATEGIES

# Times are seconds. Any two events whose order matters lie at least 0.3 s apart.
BASE = {
    "workload": {"intents": 1},
    "network": {"latency": 0.001},
    "client": {
        "mode": "blocking",
        "payload": "stable",
        "on_cut": "recover",
        "timeout": 1.0,
        "attempts": 3,
        "backoff": 0.1,
        "backoff_factor": 1,
        "poll": 1.0,
        "stall_cap": 5.0,
    },
    # The SDK does nothing about the tasks that it finds in its store when it starts.
    "server": {"work": 0.3, "store": "memory", "downtime": 0.1, "on_restart": "ignore"},
    "dedup": {"window": 3600.0},
}
TIMES = {"latency", "timeout", "backoff", "poll", "stall_cap", "work", "downtime", "window", "by"}


class Pair(NamedTuple):
    script: str
    strategy: str
    faults: list
    changes: dict

    def settings(self, slowdown=1):
        tables = {name: _slowed(table | self.changes.get(name, {}), slowdown) for name, table in BASE.items()}
        return {"strategy": self.strategy, "faults": [_slowed(fault, slowdown) for fault in self.faults], **tables}


def _slowed(table, slowdown):
    return {key: value * slowdown if key in TIMES else value for key, value in table.items()}


def script(name, *faults, strategies=MAIN_STRATEGIES, **changes):
    return [Pair(name, strategy, list(faults), changes) for strategy in strategies]


def killed(name, step, store, strategies, **client):
    client |= {"backoff": 0.5, "timeout": 1.5, "stall_cap": 1.5, "attempts": 2}
    server = {"store": store, "work": 0.8}
    return script(name, {"do": "crash", "at": step}, strategies=strategies, client=client, server=server)


LOST_REPLY = {"do": "drop", "at": "send.reply"}
CUT = {"do": "drop", "at": "stream.event"}
SERVER_SIDE = ("none", "message-id")

PAIRS = [
    *script("no fault", strategies=SERVER_SIDE),
    *script("lost request", {"do": "drop", "at": "send.request"}),
    *script("lost reply", LOST_REPLY),
    *script("timeout shorter than the work", client={"timeout": 0.6}, server={"work": 2.6}),
    *script("concurrent copies", {"do": "duplicate", "at": "send.request"}),
    *script("lost reply, changed payload", LOST_REPLY, client={"payload": "timestamped"}),
    *script("lost reply, expired window", LOST_REPLY, strategies=("message-id", "payload-hash"), dedup={"window": 0.5}),
    *script(
        "request overtaken by the read",
        {"do": "delay", "at": "send.request", "by": 2.0},
        strategies=("read-before-resend", "read-before-resend+message-id"),
    ),
    *script("cut stream, recovered", CUT, strategies=SERVER_SIDE, client={"mode": "streaming"}, server={"work": 1.0}),
    *script(
        "cut stream, resent",
        CUT,
        strategies=SERVER_SIDE,
        client={"mode": "streaming", "on_cut": "resend"},
        server={"work": 1.0},
    ),
    *killed("killed before the effect, memory", "before_effect", "memory", SERVER_SIDE),
    *killed("killed before the effect, SQLite", "before_effect", "durable", SERVER_SIDE),
    *killed("killed after the effect, memory", "after_effect", "memory", MAIN_STRATEGIES),
    *killed("killed after the effect, SQLite", "after_effect", "durable", MAIN_STRATEGIES),
    *killed("killed while polled, memory", "after_effect", "memory", ["message-id"], mode="polling"),
    *killed("killed while polled, SQLite", "after_effect", "durable", ["message-id"], mode="polling"),
]
