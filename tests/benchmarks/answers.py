"""What-ifs, reports and advice against the release, in CPU time: `python -m tests.benchmarks.answers [PART...]`.

The two versions run at the same time, each on one core. Ours is repeated for as long as the release's command runs, so
that a busy machine slows both alike.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from simlib import Scenario, init

ROOT, RELEASE = Path(__file__).parents[2], "64f416e"
SUPPORT = ROOT / "tests/analysis/review/support.toml"


def start(tree, words):
    settings = {"PYTHONPATH": str(tree), "LOKY_MAX_CPU_COUNT": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "simlib.cli", *words]
    return subprocess.Popen(command, cwd=tree, env=os.environ | settings, stdout=subprocess.DEVNULL)


def race(name, target, our_words, release, their_words):
    theirs, our_times, their_time = start(release, their_words), [], None
    ours = start(ROOT, our_words)
    while not (our_times and their_time):
        pid, status, usage = os.wait4(-1, 0)
        assert status == 0, (ours if pid == ours.pid else theirs).args
        if pid == theirs.pid:
            their_time = usage.ru_utime + usage.ru_stime
        else:
            our_times.append(usage.ru_utime + usage.ru_stime)
            ours = start(ROOT, our_words)
    ours.kill()
    ours.wait()
    ratio = f"{their_time / fmean(our_times):.1f}× sooner (target {target}×)"
    print(f"{name}: {fmean(our_times):.1f} CPU s against the release's {their_time:.1f}, so {ratio}", flush=True)


def main(parts):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        subprocess.run(["git", "archive", "-o", folder / "code.tar", RELEASE, "simlib"], cwd=ROOT, check=True)
        shutil.unpack_archive(folder / "code.tar", release := folder / "release")
        subprocess.run(["uv", "pip", "install", "--quiet", "--target", release, "tomli-w"], check=True)
        design = Scenario.load(init(folder / "init.toml")).without_text().vary(guessed=None)
        design.save(now := folder / "now.toml")
        design.vary({"client.timeout": "60s"}).save(patient := folder / "patient.toml")
        commands = {
            "what-if": (5, ["compare", now, "--what-if", "client.timeout=60s"], ["compare", now, patient]),
            "report": (3, ["report", now], None),
            "report-travel": (3, ["report", "travel-booking"], None),
            "advice": (3, ["advice", SUPPORT], None),
            "advice-travel": (3, ["advice", "travel-booking"], None),
        }
        for part in parts or commands:
            target, ours, theirs = commands[part]
            race(part, target, ours, release, theirs or ours)


if __name__ == "__main__":
    main(sys.argv[1:])
