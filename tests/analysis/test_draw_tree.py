from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest

from simlib import Scenario, sweep
from simlib.analysis.interaction import interaction_groups
from simlib.analysis.metrics import counts, draw_tree
from simlib.analysis.metrics.draw_tree import measure_each
from simlib.analysis.metrics.window_cache import count_duplicated
from simlib.analysis.records import RunRecords, column
from simlib.model import MOST_STEPS, TooManySteps, run
from simlib.model.simulation import Simulation
from simlib.scenario.hops import prefix_of
from simlib.scenario.settings import settings_of
from simlib.scenario.traits import Trait
from tests.random_scenarios import draw_chain

LOSSY = {"network.request_loss": 0.2, "network.reply_loss": 0.3}


def seeds(count):
    """The first eight seeds run in the quick tier."""
    cases = [pytest.param(seed, marks=[pytest.mark.slow] if seed >= 8 else []) for seed in range(count)]
    return pytest.mark.parametrize("seed", cases)


def everything(ledger):
    of_hops = {f"{hop.hop} {name}": column(hop, name) for hop in ledger.hops() for name in counts.PER_INTENT}
    return RunRecords(ledger).to_columns() | of_hops


def random_design(seed):
    """Few designs would walk the tree as they are drawn, so most lose some of what keeps them from it."""
    random = Random(seed)
    design = draw_chain(random, agents=random.choice([0, 0, 0, 1, 2]))
    shared, weather = settings_of(design, Trait.SHARED), settings_of(design, Trait.EXOGENOUS)
    kinds = [(0.9, shared.keys() - weather.keys()), (0.7, weather), (0.7, settings_of(design, Trait.SPREAD))]
    plain = {
        name: settings_of(design)[name].default for odds, names in kinds if random.random() < odds for name in names
    }
    plain |= {f"{prefix_of(hop)}server.queue": None for hop in design.hops}
    faults = [fault for fault in design.faults if fault.do != "crash" or seed % 10 == 0]
    design = design.vary(plain | LOSSY | {"workload.intents": 12 if design.agents else 40, "faults": faults})
    try:
        run(design, most_steps=10_000)
    except TooManySteps:
        return random_design(seed + 100_000)
    return design


def duplicated(design):
    return counts.counts_of(run(design))["outcomes"]["duplicated"]


def assert_same(found, plain):
    assert found.keys() == plain.keys()
    for name, values in plain.items():
        assert found[name].dtype == values.dtype
        assert np.array_equal(found[name], values), name


@pytest.fixture
def simulated(monkeypatch):
    """How many intents each run simulates."""
    sizes, run_out = [], Simulation.run

    def counting(self, *limit):
        sizes.append(self._intents)
        return run_out(self, *limit)

    monkeypatch.setattr(Simulation, "run", counting)
    return sizes


@seeds(60)
def test_every_intent_has_the_intents_where_a_plain_run_on_a_new_tree_and_on_a_grown_one(seed):
    design = random_design(seed)
    for each in design, design.vary({"seed": seed + 1, "network.request_loss": 0.3, "network.reply_loss": 0.05}):
        assert_same(measure_each(each, everything), everything(run(each)))


@seeds(40)
def test_a_party_comes_out_alone_as_it_does_in_the_whole_run(seed):
    design = random_design(seed).vary(
        {"client.id_reuse_rate": 0.3 * (seed % 2), "workload.repeat_rate": 0.3 * (seed % 3)}
    )
    groups = interaction_groups(design)
    is_run = np.isin(groups, Random(seed).choices(groups, k=6))
    apart = run(design, only=counts.intents_where(is_run))
    assert_same(*({name: each[is_run] for name, each in everything(one).items()} for one in (apart, run(design))))


@seeds(40)
def test_duplicates_at_any_rates_and_window_in_any_order_are_those_of_a_plain_run(seed):
    design, random = random_design(seed), Random(seed)
    hop = random.choice(list(design.hops))
    keys = [prefix_of(hop) + name for name in (*LOSSY, "dedup.window")]
    design = design.vary({f"{prefix_of(hop)}strategy": random.choice(["message-id", "payload-hash", "content-hash"])})
    for _ in range(6):
        point = random.choice([0, 0.2, 0.2]), 0.3, random.choice([0, 6, 6.000001, 14, 3600])
        there = design.vary(dict(zip(keys, point, strict=True)))
        assert count_duplicated(there, hop, point[2], MOST_STEPS) == duplicated(there)


def test_a_sweep_has_the_intents_where_plain_runs(monkeypatch, simulated):
    design = Scenario(strategy="message-id", dedup={"window": 9}, network={"request_loss": 0.13})
    swept = lambda: sweep(design, {"network.reply_loss": "0..30%:4"}, intents=2000, progress=False).to_dict()  # noqa: E731
    quick = swept()
    assert sum(simulated) < 800
    monkeypatch.setattr(draw_tree, "interchangeable", lambda _, groups: np.zeros(len(groups), dtype=bool))
    assert swept() == quick
    assert sum(simulated) >= 6000


def test_each_sequence_of_answers_is_simulated_once_whatever_the_seed_and_the_rates(simulated):
    design = Scenario(workload={"intents": 9000}, client={"attempts": 2, "timeout": "7.7s"}).vary(LOSSY)
    measure_each(design, everything)
    assert sum(simulated) == 7  # a reply at once; or either loss, and then a reply or either loss
    measure_each(design.vary({"seed": 9, "network.reply_loss": 0.01}), everything)
    assert sum(simulated) == 7


def test_a_full_tree_changes_no_number(monkeypatch):
    monkeypatch.setattr(draw_tree, "_MOST_NODES", 25)
    design = Scenario.load("workshop").vary({"workload.intents": 150, "client.timeout": "4.3s"})
    assert_same(measure_each(design, everything), everything(run(design)))
    for window in 3, 9, 6, 20, 3:
        assert count_duplicated(design, "", window, MOST_STEPS) == duplicated(design.vary(dedup={"window": window}))


def test_threads_can_share_a_tree():
    designs = [Scenario.load("workshop").vary(seed=seed, client={"timeout": "4.1s"}) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        for design, found in zip(designs, threads.map(measure_each, designs, [everything] * 4), strict=True):
            assert_same(found, everything(run(design)))


def test_with_drawn_times_a_new_window_reruns_only_the_intents_with_a_key_of_an_age_in_between(simulated):
    work = {"p50": "0.3s", "p99": "1.7s"}
    design = Scenario(strategy="message-id", workload={"intents": 500}, server={"work": work}).vary(LOSSY)
    count_duplicated(design, "", 60, MOST_STEPS)
    simulated.clear()
    count_duplicated(design, "", 47, MOST_STEPS)
    assert simulated == []
    count_duplicated(design, "", 9, MOST_STEPS)
    assert 0 < sum(simulated) < 100


def test_reused_ids_tie_intents_together_only_where_ids_are_keys():
    design = Scenario(strategy="message-id", workload={"intents": 500}, client={"id_reuse_rate": 0.03})
    is_swallowed = column(run(design), "tasks") == 0
    assert is_swallowed.any()
    assert np.array_equal(interaction_groups(design) != np.arange(500), is_swallowed)
    assert len(set(interaction_groups(design.vary(strategy="none")))) == 500
