import csv
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pytest

from simlib import LabError, Scenario, Strategy, compare
from simlib.analysis import parallel
from simlib.analysis.sampling.intervals import Estimate
from simlib.api.sweep import sweep
from simlib.views.documents.document import as_text
from simlib.views.documents.sweep_table import sweep_blocks

GRID = {"network.reply_loss": "5%,20%", "dedup.window": [1, "1h"]}
BURSTY = Scenario(strategy="message-id", network={"burst": "5s"})


def values_of(key, given, scenario=None):
    return sweep(scenario or Scenario(), {key: given}, intents=100).to_dict()["keys"][key]


def test_the_curve_follows_the_closed_form_within_its_band():
    # With no key, an intent is duplicated just when its first reply is lost.
    frame = sweep(Scenario(), {"network.reply_loss": "0..30%:4"}, intents=4000).frame()
    loss = frame["network.reply_loss"]
    assert list(loss) == [0, 0.1, 0.2, 0.3]
    assert ((frame.duplicated_low <= loss) & (loss <= frame.duplicated_high)).all()
    assert list(frame.duplicated_high > frame.duplicated_low) == [False, True, True, True]  # no loss, no chance
    assert (frame.duplicated_high - frame.duplicated_low).max() < 0.035


def test_two_keys_make_a_grid_in_which_the_window_matters():
    frame = sweep(Scenario(strategy="message-id"), GRID, intents=500).frame()
    assert frame[list(GRID)].to_numpy().tolist() == [[0.05, 1], [0.05, 3600], [0.2, 1], [0.2, 3600]]
    assert list(frame["duplicated"] > 0) == [True, False, True, False]


@pytest.mark.slow
def test_bands_cover_the_truth_where_intents_are_correlated():
    # Bursts keep the loss rate, so a fifth of the single attempts end in doubt.
    design = Scenario(network={"reply_loss": 0.2, "burst": 30}, client={"attempts": 1}, server={"workers": 1000})
    result = sweep(design, {"seed": range(30)}, intents=1500)
    frame = result.frame()
    assert ((frame.in_doubt_low <= 0.2) & (frame.in_doubt_high >= 0.2)).sum() >= 26
    assert frame.in_doubt.std() > 3 * (0.2 * 0.8 / 1500) ** 0.5  # far beyond what independent intents would give
    assert "correlated" in result.notes[0]


def test_a_point_with_too_few_restarts_is_unknown(tmp_path):
    design = Scenario(server={"workers": 50})
    result = sweep(design, {"server.restart_every": ["20s", "30d"]}, intents=2000)
    assert list(result.frame()["duplicated"].isna()) == [False, True]
    assert result.to_dict()["points"][1]["duplicated"] is None
    assert "unknown at 1 of 2 points" in repr(result)
    assert ">?<" in result._repr_html_()


@pytest.fixture(scope="module")
def alone():
    return sweep(BURSTY, GRID, intents=200).to_dict()


@pytest.mark.parametrize(
    "pool",
    [
        lambda: ThreadPoolExecutor(3),
        pytest.param(lambda: ProcessPoolExecutor(2, get_context("spawn")), marks=pytest.mark.slow),
    ],
    ids=["threads", "spawn"],
)
def test_any_executor_gives_the_same_numbers_and_stays_open(alone, pool):
    with pool() as executor:
        assert sweep(BURSTY, GRID, intents=200, executor=executor).to_dict() == alone
        assert executor.submit(abs, -1).result() == 1


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_numbers(alone, tmp_path):
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    settings["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        assert sweep(BURSTY, GRID, intents=200, executor=client.get_executor()).to_dict() == alone
        with pytest.raises(LabError, match=r"client\.get_executor\(\)"):
            sweep(BURSTY, GRID, executor=client)


@pytest.mark.slow
def test_all_cores_give_the_same_numbers_even_with_a_lambda(alone, monkeypatch):
    monkeypatch.setattr(parallel, "_cores", lambda: 2)
    monkeypatch.setattr(parallel, "_SECONDS_A_BATCH", 0)
    monkeypatch.setattr(parallel, "_SECONDS_WORTH_A_POOL", 0)
    assert sweep(BURSTY, GRID, intents=200).to_dict() == alone
    own = Scenario(strategy=Strategy("mine", key=lambda message: message.message_id))
    assert list(sweep(own, GRID, intents=500).frame()["duplicated"] > 0) == [True, False, True, False]


@pytest.mark.slow
def test_a_lambda_on_a_pool_that_cannot_take_it_is_explained():
    own = Scenario(strategy=Strategy("mine", key=lambda message: message.message_id))
    with ProcessPoolExecutor(1, get_context("spawn")) as executor, pytest.raises(LabError, match="cannot be sent"):
        sweep(own, {"seed": [1]}, intents=100, executor=executor)


@pytest.mark.parametrize(
    ("key", "given", "values"),
    [
        ("network.reply_loss", "0 .. 30% : 4", [0, 0.1, 0.2, 0.3]),
        ("network.reply_loss", np.linspace(0, 0.3, 4), [0, 0.1, 0.2, 0.3]),
        ("network.reply_loss", "20%, 0.1, 10%,", [0.1, 0.2]),
        ("network.request_loss+network.reply_loss", 0.5, [0.5]),
        ("dedup.window", "1s..1000s:4:log", [1, 10, 100, 1000]),
        ("dedup.window", "2 min..0.5:2", [0.5, 120]),
        ("client.attempts", "1..4", [1, 2, 3, 4]),
        ("client.attempts", np.arange(1, 3), [1, 2]),
        ("server.stall_cap", "off,60s", ["off", 60]),
        ("server.effect_key", "false,true", [False, True]),
        ("strategy", "none, Message_ID", ["none", "message-id"]),
        ("server.work", "1s", [1]),
        ("server.work", '["1s", { p50 = 1, p99 = 9 }]', [1, '{ p50 = "1s", p99 = "9s" }']),
    ],
)
def test_values_as_people_give_them(key, given, values):
    assert values_of(key, given) == values


def test_one_end_of_a_spread_can_be_swept():
    design = Scenario(server={"work": {"p50": 1, "p99": 2}})
    assert list(sweep(design, {"server.work.p99": "2s,60s"}, intents=500).frame()["duplicated"] > 0.01) == [False, True]


@pytest.mark.parametrize(
    ("over", "words"),
    [
        ({}, "one or two settings"),
        ("dedup.window", "with a dict"),
        ({"window": "1,2"}, 'did you mean "dedup.window"'),
        ({"network.reply_loss": "0..30"}, 'did you mean "30%"'),
        ({"network.reply_loss": "0..1:log"}, "cannot reach 0"),
        ({"network.reply_loss": "0..1:1000"}, "from 2 to 100"),
        ({"network.reply_loss": "0..1:x"}, "FROM..TO"),
        ({"seed": range(10**12)}, "from 1 to 100"),
        ({"seed": range(100), "dedup.window": range(100)}, "exceed the limit"),
        ({"strategy": "none..message-id"}, "between two numbers"),
        ({"workload.intents": "1,2"}, "cannot be swept"),
        ({"seed": "1", "Seed": "2"}, "varied twice"),
        ({"dedup.window+network.reply_loss": "0,1"}, "same kind"),
        ({"server.work": "{ p50 = 9, p99 = 1 }"}, "p99 must be at least p50"),
        ({"client.mode": "polling,streaming", "server.streaming": "true,false"}, "at client.mode = streaming"),
    ],
)
def test_bad_axes_are_named(over, words):
    with pytest.raises(LabError, match=words):
        sweep(Scenario(), over)


def test_what_was_never_seen_is_not_shown_as_zero():
    design = Scenario(strategy="message-id")
    assert "under 3." in repr(sweep(design, {"network.reply_loss": "10%"}, intents=100, show="duplicated"))
    grid = repr(sweep(design, GRID, intents=100, show="duplicated"))
    assert "unseen" in grid
    assert "means under" in grid


def test_a_count_that_rests_on_one_intent_shows_only_its_bound_as_in_compare():
    design = Scenario(workload={"per_day": 7300})
    swept = sweep(design, {"network.reply_loss": "1%", "seed": "1"}, intents=100)._swept
    [point] = swept.points
    rough = replace(point, figures=point.figures | {"duplicated": Estimate(1.7, 0.04, 36.2, 1).times(1 / 7300)})
    grid = replace(swept, points=(rough,))
    line = replace(swept, axes=swept.axes[:1], points=(replace(rough, values=rough.values[:1]),))
    for shown, bound in ((grid, "<37"), (line, "under 37"), (replace(line, per_day=None), "under 0.50%")):
        text = as_text(sweep_blocks(shown, ["duplicated"]))
        assert bound in text
        assert "1.7" not in text


def test_a_point_reads_as_it_does_in_compare():
    design = Scenario(workload={"per_day": 7300}, network={"reply_loss": "0.37%"})
    swept = " ".join(repr(sweep(design, {"network.reply_loss": "0.37%"}, intents=700, show="duplicated")).split())
    figures = compare(design, strategies="none", intents=700).to_dict()["designs"][0]["figures"]
    assert figures["duplicated"]["text"].replace(" a day", "") in swept


def test_with_a_days_traffic_it_speaks_in_counts_a_day_and_sees_what_is_rare():
    result = sweep(Scenario(workload={"per_day": 730_000}), {"network.reply_loss": [3e-6, 7e-4]}, intents=2000)
    frame = result.frame()
    assert list(frame["duplicated_per_day"]) == pytest.approx([2.19, 511], rel=0.15)
    assert list(frame["duplicated_per_day_high"]) == pytest.approx(list(frame["duplicated_high"] * 730_000))
    assert "duplicated, a day" in repr(result)
    [panel] = result.plot(show="duplicated").axes
    assert panel.get_title(loc="left") == "duplicated, a day"
    assert list(panel.lines[0].get_ydata()) == pytest.approx(list(frame["duplicated_per_day"]))


def test_what_happens_once_is_not_scaled_to_a_day():
    scripted = Scenario(workload={"per_day": 9000, "intents": 4}, faults=[{"do": "drop", "at": "send.reply"}])
    result = sweep(scripted, {"client.attempts": [2]})
    assert result.to_dict()["per_day"] is None
    assert "25%" in repr(result)


def test_a_chain_shows_each_effect_and_where_requests_grow():
    result = sweep(Scenario.load("three-layers"), {"agents.payment.client.attempts": [1, 2]}, intents=100)
    assert list(result.frame()["agents.payment.requests_per_intent"]) == [9, 18]
    assert "requests per intent at payment" in repr(result)
    assert "duplicated at payment" in repr(result)
    assert any("too short for the calls below" in warning for warning in result.warnings)


def test_a_users_text_stays_text(tmp_path):
    own = Strategy("=1+1<b>$x$")
    result = sweep(Scenario(name="<script>alert(1)</script>"), {"strategy": ["none", own]}, intents=100)
    result.save(tmp_path / "out.csv")
    assert [row[0] for row in csv.reader((tmp_path / "out.csv").open())] == ["strategy", "none", "'=1+1<b>$x$"]
    assert "<script>" not in result._repr_html_()
    assert "&lt;b&gt;$x$" in result._repr_html_()


def test_the_picture_suits_the_keys_unless_one_is_asked_for():
    def drawn(chart):
        return "curves" if chart.axes[0].lines else "heatmap"

    few = sweep(Scenario(), GRID, intents=100)
    many = sweep(Scenario(), {"network.reply_loss": "0..30%:4", "client.attempts": "1..4"}, intents=100)
    assert [drawn(few.plot()), drawn(few.plot(kind="heatmap")), drawn(many.plot())] == ["curves", "heatmap", "heatmap"]
    assert len(many.plot(show="duplicated,calls_per_intent", kind="curves").axes) == 2
    with pytest.raises(LabError, match="two settings"):
        sweep(Scenario(), {"seed": [1]}, intents=100).plot(kind="heatmap")
