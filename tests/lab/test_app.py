"""The lab without a browser: widgets are set as the page would set them."""

from xml.etree import ElementTree

import nbclient
import nbformat
import pytest

from simlib import Lab, LabError, Scenario, Strategy, simulate
from simlib.lab import runs
from simlib.lab.controls import SLIDERS, last_resend
from simlib.scenario.keys import KEYS
from simlib.scenario.strategies import MAIN_STRATEGIES

SVG = "{http://www.w3.org/2000/svg}"
SMALL = Scenario.load("workshop").vary({"workload.intents": 300})


def bars(lab):
    counts = {}
    for cell in ElementTree.fromstring(lab._bars.markup).iterfind(f".//{SVG}g[@class='a2a-bar']"):
        counts.setdefault(cell.get("data-strategy"), {})[cell.get("data-outcome")] = int(cell.get("data-count"))
    return counts


def settle(lab):
    while lab._toolbar.pending:
        lab._step(lab._toolbar.pending["turn"])


def field(lab, name):
    for group in range(len(lab._controls._groups)):
        lab._controls._folds.selected_index = group
    return next(field for field in lab._controls._fields if field.key.name == name)


def test_it_opens_where_all_four_strategies_differ_with_a_409_and_a_stall():
    lab = Lab()
    assert list(bars(lab)) == list(MAIN_STRATEGIES)
    assert len({tuple(row.values()) for row in bars(lab).values()}) == 4
    assert 'data-to="CONFLICT"' in lab._machines.markup
    assert 'data-to="STALLED"' in lab._machines.markup
    assert 'data-pick="stuck"' in lab._machines.markup


@pytest.mark.parametrize("name", SLIDERS)
def test_each_slider_changes_the_bars_and_the_graphs(name):
    lab = Lab()
    before, graphs, slider = bars(lab), lab._machines.markup, lab._controls._sliders[name]._slider
    slider.value *= 2
    settle(lab)
    assert KEYS[name].get(lab.scenario) == 2 * KEYS[name].get(Scenario.load("workshop"))
    assert bars(lab) != before
    assert lab._machines.markup != graphs


def test_a_draft_says_its_size_and_is_refined_to_what_simulate_gives():
    lab = Lab(SMALL)
    lab._controls._sliders["dedup.window"]._slider.value = 3
    assert f"Draft: {sum(bars(lab)['none'].values())} intents" in lab._bars.markup
    settle(lab)
    assert "Draft" not in lab._bars.markup
    assert bars(lab) == {name: simulate(lab.scenario.vary(strategy=name)).outcomes for name in MAIN_STRATEGIES}


def test_work_for_an_old_slider_position_is_dropped():
    lab = Lab(SMALL)
    slider = lab._controls._sliders["network.reply_loss"]._slider
    slider.value = 0.3
    old_turn = lab._toolbar.pending["turn"]
    slider.value = 0.4
    waiting = lab._toolbar.pending
    lab._step(old_turn)
    assert lab._toolbar.pending == waiting
    settle(lab)
    assert bars(lab)["payload-hash"] == simulate(SMALL.vary({"network.reply_loss": 0.4})).outcomes


def test_every_key_has_a_control_that_takes_back_what_it_shows():
    lab = Lab(
        Scenario(
            name='a "name"',
            workload={"intents": 5},
            network={"reply_loss": 0.007, "outages": [{"at": 1, "lasts": 2}]},
            client={"retry_budget": {"ratio": 0.1, "size": 5}},
            server={"work": {"p50": 1, "p99": 9}},
            faults=[{"do": "drop", "at": "send.reply"}],
        )
    )
    opening = lab.scenario
    for name in KEYS.keys() - {"format"}:
        control = field(lab, name)
        control._report(control._input.value)
        assert (lab.scenario, control.problem.widget.value) == (opening, ""), name


@pytest.mark.parametrize(
    ("name", "typed", "complaint"),
    [
        ("network.reply_loss", "5", "did you mean &#34;5%&#34;"),
        ("client.timeout", "<b>soon", "&lt;b&gt;soon"),
        ("server.work", "{ p50 = ", "not valid TOML"),
        ("workload.intents", "1e9", "from 1 to 1,000,000"),
        ("client.poll", "0.05ms", "too slow for the lab"),
    ],
)
def test_a_bad_value_shows_beside_its_control_and_the_picture_stays(name, typed, complaint):
    lab = Lab(SMALL)
    picture, control = lab._bars.markup, field(lab, name)
    good, control._input.value = control._input.value, typed
    assert complaint in control.problem.widget.value
    assert (lab.scenario, lab._bars.markup) == (SMALL, picture)
    control._input.value = good
    assert control.problem.widget.value == ""


def test_a_contradiction_shows_at_the_control_that_made_it():
    lab = Lab(Scenario(workload={"intents": 3}, client={"mode": "streaming"}))
    field(lab, "server.streaming")._input.value = False
    assert "client.mode" in field(lab, "server.streaming").problem.widget.value
    assert lab.scenario.server.streaming


def test_assigning_a_scenario_moves_the_controls_and_a_bad_one_raises():
    lab = Lab(SMALL)
    lab.scenario = "stripe-like"
    assert (lab._controls._preset.value, field(lab, "dedup.window")._input.value) == ("stripe-like", "24h")
    with pytest.raises(LabError, match="stripe-like"):
        lab.scenario = "stripe-lik"
    assert lab.scenario == Scenario.load("stripe-like")


def test_a_value_beyond_a_sliders_end_is_kept():
    lab = Lab(SMALL.vary({"network.reply_loss": 0.9, "dedup.window": 0}))
    field(lab, "server.hang_rate")._input.value = "1%"
    assert (lab.scenario.network.reply_loss, lab.scenario.dedup.window) == (0.9, 0)


@pytest.mark.parametrize("name", ["mine <i>", "none"])
def test_a_strategy_of_ones_own_gets_a_fifth_row_and_cannot_be_downloaded(name):
    lab = Lab(SMALL.vary(strategy=Strategy(name, key=lambda message: message.message_id)))
    *main, own = bars(lab).values()
    assert len(main) == 4
    assert own == bars(lab)["message-id"] != bars(lab)["none"]
    with pytest.raises(LabError, match="Python code of your own"):
        lab._download()


def test_a_large_workload_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(runs, "MOST_INTENTS", 250)
    lab = Lab(SMALL.vary(faults=[{"do": "drop", "at": "send.reply", "intent": 300}]))
    assert sum(bars(lab)["none"].values()) == 250
    assert "of 300:" in lab._bars.markup
    assert lab.scenario.workload.intents == 300


def test_a_scenario_that_polls_without_end_gets_fewer_intents():
    assert runs.whole_size(SMALL) == 300
    assert 50 < runs.whole_size(SMALL.vary({"client.stall_cap": "24h"})) < 100


def test_a_fault_that_never_fires_is_a_warning():
    lab = Lab(Scenario(workload={"intents": 1}, faults=[{"do": "drop", "at": "cancel.reply"}]))
    assert "never fired" in lab._controls._warning.widget.value


def test_the_mark_is_where_the_last_resend_arrives():
    lost = Scenario(strategy="message-id", workload={"intents": 1}, client={"attempts": 4}, network={"reply_loss": 1})
    assert last_resend(lost) == 22
    assert simulate(lost.vary({"dedup.window": 22.1})).counts["tasks"] == 1
    assert simulate(lost.vary({"dedup.window": 21.9})).counts["tasks"] == 2
    assert last_resend(lost.vary({"client.attempts": 1})) is None


def test_without_a_page_for_widgets_a_still_picture_shows():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("from simlib import Lab\nLab()")])
    (output,) = nbclient.execute(notebook, timeout=60).cells[0].outputs
    assert set(output.data) == {"image/svg+xml", "text/plain"}
    words = list(ElementTree.fromstring(output.data["image/svg+xml"]).itertext())
    assert {"duplicated", "WORKING"} <= set(words)
