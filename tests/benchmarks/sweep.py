"""A sweep on two cores against the same sweep on one, each as a whole process, start-up of the workers included.

Run it as `uv run python -m tests.benchmarks.sweep`, on an idle machine. The ceiling is what two one-core sweeps at
once gain over one after the other: about the most that this machine allows.
"""

import os
import subprocess
import sys
import time

ROUNDS = 2
SWEEP = [
    *(sys.executable, "-m", "simlib.cli", "sweep", "workshop", "--intents", "6000", "--json"),
    *("--vary", "network.request_loss+network.reply_loss=0..30%", "--vary", "dedup.window=1s..1min:log"),
]


def timed(cores, at_once=1):
    began, environment = time.perf_counter(), {**os.environ, "LOKY_MAX_CPU_COUNT": str(cores)}
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    sweeps = [subprocess.Popen(SWEEP, env=environment, **quiet) for _ in range(at_once)]
    outputs = {sweep.communicate()[0] for sweep in sweeps}
    assert not any(sweep.returncode for sweep in sweeps)
    return time.perf_counter() - began, outputs.pop()


def main():
    rounds = [(timed(1), timed(2), timed(1, at_once=2)) for _ in range(ROUNDS)]
    assert len({output for each in rounds for _, output in each}) == 1, "the numbers differ"
    one, two, pair = (min(seconds for seconds, _ in each) for each in zip(*rounds, strict=True))
    print(f"one core {one:.1f} s, two cores {two:.1f} s: {one / two:.2f}x (target 1.7x, ceiling {2 * one / pair:.2f}x)")


if __name__ == "__main__":
    main()
