"""The simulator's speed, growth, memory and start-up, each as a ratio within this run.

python -m tests.benchmarks.simulator [--profile]
"""

import argparse
import cProfile
import pstats
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import simpy

from simlib import Scenario, simulate

JOB = Scenario(
    strategy="message-id",
    workload={"interval": "10ms"},
    network={"request_loss": 0.1, "reply_loss": 0.1},
    client={"timeout": "500ms", "attempts": 4, "backoff": 0},
    server={"work": "100ms"},
)
LATENCY, LOSS, WORK = JOB.network.latency, JOB.network.reply_loss, JOB.server.work
ATTEMPTS, TIMEOUT, GAP = JOB.client.attempts, JOB.client.timeout, JOB.workload.interval
SIZED_RUN = """
import resource, sys, time
from simlib import Scenario, simulate
scenario = Scenario.load(sys.argv[1]).vary({"workload.intents": sys.argv[2]})
start = time.process_time()
simulate(scenario).to_dict()
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.process_time() - start, peak / 1e6)
"""


def least_model(intents):
    """JOB as plainly as SimPy allows: a process for each message, and no tasks, ledger or trace."""
    env, luck, keys = simpy.Environment(), random.Random(1), set()

    def travel(then):
        yield env.timeout(LATENCY)
        if luck.random() >= LOSS:
            then()

    def handle(key, answered):
        if key not in keys:
            keys.add(key)
            yield env.timeout(WORK)
        env.process(travel(answered.succeed))

    def call(key):
        for _ in range(ATTEMPTS):
            answered = env.event()
            env.process(travel(lambda answered=answered: env.process(handle(key, answered))))
            if answered in (yield answered | env.timeout(TIMEOUT)):
                break

    def arrive():
        for key in range(intents):
            env.process(call(key))
            yield env.timeout(GAP)

    env.process(arrive())
    env.run()


def best_seconds(jobs, repeats, clock):
    """Takes turns, so that a busy moment of the machine hits all jobs alike."""

    def seconds(job):
        start = clock()
        job()
        return clock() - start

    return [min(times) for times in zip(*([seconds(job) for job in jobs] for _ in range(repeats)), strict=True)]


def throughput(intents=100_000):
    scenario = JOB.vary({"workload.intents": intents})
    least, full = best_seconds([lambda: least_model(intents), lambda: simulate(scenario).counts], 3, time.process_time)
    print(f"intents per CPU second: {intents / full:,.0f} against {intents / least:,.0f} = {least / full:.2f}×")


def growth(file):
    def run(intents):
        done = subprocess.run([sys.executable, "-c", SIZED_RUN, file, str(intents)], capture_output=True, check=True)
        return tuple(map(float, done.stdout.split()))

    (small, _), (large, megabytes) = min(run(20_000) for _ in range(3)), run(200_000)
    print(f"{Path(file).stem}, 200,000 intents against 20,000: {large / small:.1f}× the time, {megabytes:.0f} MB")


def start_up(file):
    ours = [str(Path(sys.executable).with_name("a2a-lab")), "run", file, "--set", "workload.intents=1"]
    bare = [sys.executable, "-c", "import simpy, pydantic, networkx, numpy"]
    jobs = [lambda words=words: subprocess.run(words, capture_output=True, check=True) for words in (ours, bare)]
    run, imports = best_seconds(jobs, 9, time.perf_counter)
    print(f"one intent, whole process: {run:.2f} s against {imports:.2f} s of imports = {run / imports:.2f}×")


def profile(intents=20_000):
    with cProfile.Profile() as profiler:
        simulate(JOB.vary({"workload.intents": intents}))
    stats, by_file = pstats.Stats(profiler), Counter()
    for (file, _, _), (_, _, own_seconds, _, _) in stats.stats.items():
        by_file["SimPy" if "simpy" in file else "built-ins" if file == "~" else Path(file).name] += own_seconds
    print(f"{stats.total_calls / intents:.0f} calls an intent")
    print(f"costliest function: {max(row[2] for row in stats.stats.values()) / stats.total_tt:.0%}")
    print(", ".join(f"{file} {seconds / stats.total_tt:.0%}" for file, seconds in by_file.most_common(14)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", action="store_true", help="show where the time goes instead")
    if parser.parse_args().profile:
        profile()
    else:
        with tempfile.TemporaryDirectory() as folder:
            JOB.save(job := f"{folder}/job.toml")
            start_up(job)
            growth(job)
            growth("workshop")
        throughput()
