"""Plays each pair of script and strategy twice: in the simulator, and on real sockets and processes."""

import asyncio
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from a2a import types as a2a
from a2a.utils.constants import TERMINAL_TASK_STATES

from simlib import Scenario, simulate
from tests.live.calibration.client import RetryingClient, connect
from tests.live.calibration.network import FaultyProxy
from tests.live.calibration.scripts import PAIRS, Pair
from tests.live.calibration.server import Server

AT_ONCE = 10
# A busy machine can miss a real timeout that the script did not mean. Slowing every time down cures that, and
# cannot cure a wrong model, whose counts do not depend on the scale.
SLOWDOWNS = (1, 4)
OUTCOMES = {
    (0, "succeeded"): "false_success",
    (0, "failed"): "clean_failure",
    (1, "succeeded"): "exactly_once",
    (1, "failed"): "false_failure",
}


class Counts(NamedTuple):
    tasks: int
    executions: int
    effects: int
    stuck_tasks: int
    faults_fired: int
    outcome: str


class Row(NamedTuple):
    pair: Pair
    simulated: Counts
    real: Counts
    slowdown: int


def simulated(settings):
    counts = simulate(Scenario(**settings)).counts
    (outcome,) = (name for name, count in counts["outcomes"].items() if count)
    return Counts(*(counts[name] for name in Counts._fields[:-1]), outcome)


async def real(settings):
    with tempfile.TemporaryDirectory() as folder:
        server = Server(settings, Path(folder))
        try:
            await server.port()
            async with FaultyProxy(server, settings["faults"]) as proxy, connect(proxy.url) as transport:
                belief = await RetryingClient(transport, settings).run()
                await proxy.drained()
                stuck = await _still_active(transport, settings["server"]["work"])
        finally:
            server.stop()
        counts = server.counts
        fired = sum(fault["do"] != "crash" for fault in settings["faults"]) - len(proxy.waiting) + server.crashed
    outcome = "duplicated" if counts["effects"] > 1 else OUTCOMES.get((counts["effects"], belief), "in_doubt")
    return Counts(counts["tasks"], counts["executions"], counts["effects"], stuck, fired, outcome)


async def _still_active(transport, work):
    """How many stored tasks have not ended, once any that is running has had twice the time that it needs."""
    deadline = time.monotonic() + 2 * work
    while True:
        await asyncio.sleep(min(work / 2, 0.3))
        page = await transport.list_tasks(a2a.ListTasksRequest())
        active = sum(task.status.state not in TERMINAL_TASK_STATES for task in page.tasks)
        if not active or time.monotonic() > deadline:
            return active


def play(pair):
    expected = simulated(pair.settings())
    for slowdown in SLOWDOWNS:
        seen = asyncio.run(asyncio.wait_for(real(pair.settings(slowdown)), 120))
        if seen == expected:
            break
    return Row(pair, expected, seen, slowdown)


def calibrate():
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(play, PAIRS))


def table(rows):
    def cell(counts):
        return f"{counts.tasks} / {counts.executions} / {counts.effects} / {counts.stuck_tasks}, {counts.outcome}"

    lines = ["| script | strategy | simulator | SDK | agree |", "| --- | --- | --- | --- | --- |"]
    for pair, expected, seen, _ in rows:
        agree = "yes" if expected == seen else "NO"
        lines.append(f"| {pair.script} | `{pair.strategy}` | {cell(expected)} | {cell(seen)} | {agree} |")
    return "\n".join(lines)
