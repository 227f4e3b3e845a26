"""The sampler against plain sampling: `python -m tests.benchmarks.sampling [PART...]`.

The parts are `plain` (precision at equal CPU) and `agreement` (rates against long plain runs).
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from simlib import Scenario, init, presets
from simlib.analysis.records import RunRecords
from simlib.analysis.sampling.intervals import Z_95, estimate_of, gamma_point
from simlib.analysis.sampling.plan import PILOT, Scheme, longest_burst, plan_for
from simlib.analysis.sampling.sampler import sample
from simlib.model import run
from simlib.scenario.measures import bad_measures_of
from tests.benchmarks.answers import SUPPORT

PER_DAY, PLAIN_RUNS, PLAIN_INTENTS, SEEDS, INTENTS = 200_000, 10, 20_000, 20, 3000
# Each is harsh enough for plain runs to see its bad outcomes.
CHANGES = {
    "deploys": {"server.deploy_every": "17min", "network.reply_loss": "0.7%"},
    "crashes": {"server.restart_every": "50min", "server.downtime": "45s", "server.work": "1s", "client.timeout": "3s"},
    "locks, leases and callers that forget": {
        "dedup": {"lock": "45s", "forget_rate": "0.4%", "outage_rate": "1%", "when_down": "proceed"},
        "client": {"reissue_rate": "0.3%", "crash_rate": "0.2%", "remembers": "nothing"},
        "server": {"late_failure_rate": "0.1%", "lease": "100s", "slow": "by-request", "deploy_every": "off"},
    },
}
CHAIN = {"dedup.store": "with-tasks", "server.deploy_every": "23min", "agents.hotel.server.failure_rate": "0.3%"}


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def plain(starter):
    """Compare how far each interval reaches above its value with how far that of a plain run would, at equal CPU.

    Both allow for one more event than was seen. With crashes or bursts, that event hits all intents that it lasts for.
    """
    designs = {"init's design": starter, "three agents": Scenario.load(SUPPORT)}
    for label, design in (designs | {name: Scenario.load(name) for name in presets()}).items():
        design = design.vary({"workload.per_day": PER_DAY, "workload.intents": PILOT})
        if plan_for(design, PILOT).scheme is not Scheme.THINNED:
            continue
        longer = design.vary({"workload.intents": 2000})
        before, (drawn, seconds), after = timed(run, longer)[1], timed(sample, design), timed(run, longer)[1]
        size = seconds / (before + after) * 4000
        downtimes = [hop.server.downtime for hop in design.hops.values() if hop.server.restart_every]
        lasts = max(downtimes, default=0) + 2 * longest_burst(design)
        how = "plain" if drawn.specs[-1].mixture.is_plain else "tuned"
        print(f"{label}: {drawn.intents:,} intents ({how}) in {seconds:.1f} CPU s; a plain run has {size:,.0f}")
        for measure in bad_measures_of(design):
            found = estimate_of(drawn, measure).times(PER_DAY)
            count, steps = found.value / PER_DAY * size, dict.fromkeys([1 + lasts / design.workload.interval, 1])
            reaches = [(gamma_point(count + step, count + step**2, Z_95) - count) / size * PER_DAY for step in steps]
            theirs = ", or if independent ".join(f"+{reach:.3g}" for reach in reaches)
            print(f"  {measure.name}: {found.value:.4g} a day, +{found.high - found.value:.3g} (plain {theirs})")


def agreement(starter):
    designs = {label: starter.vary(changes) for label, changes in CHANGES.items()}
    for label, design in (designs | {"a chain": Scenario.load("travel-booking").vary(CHAIN)}).items():
        design = design.vary({"workload.arrivals": "poisson"})
        longer = (design.vary({"seed": 900 + k, "workload.intents": PLAIN_INTENTS}) for k in range(PLAIN_RUNS))
        records = [RunRecords(run(each)).to_columns() for each in longer]
        samples = [sample(design.vary(seed=seed), INTENTS) for seed in range(SEEDS)]
        print(label)
        for measure in bad_measures_of(design):
            if truth := np.mean([measure.read(each) for each in records]):
                found = [estimate_of(each, measure) for each in samples]
                mean, held = np.mean([each.value for each in found]), sum(f.low <= truth <= f.high for f in found)
                print(f"  {measure.name}: plain {truth:.3g}, sampled {mean:.3g}; {held} of {SEEDS} intervals hold it")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        written = Scenario.load(init(Path(temporary) / "design.toml")).without_text()
        for part in sys.argv[1:] or ("plain", "agreement"):
            globals()[part](written.vary(strategy="message-id", guessed=None))
