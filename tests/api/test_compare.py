import json
from dataclasses import replace

import pytest

from simlib import LabError, Scenario, Strategy, compare
from simlib.analysis.review.evaluation import RequirementResult
from simlib.analysis.sampling.intervals import Estimate, subtract
from simlib.cli import main
from simlib.views.documents.amounts import (
    amount,
    amount_cell,
    amount_phrase,
    change_cell,
    counted,
    number,
    side_by_side,
    spelt,
)
from simlib.views.documents.document import plain
from simlib.views.documents.requirements import finding_phrase

LOSSY = Scenario(workload={"per_day": 100_000}, network={"reply_loss": "10%"})


def designs_of(*designs, **options):
    result = compare(*designs, **{"intents": 1000, **options})
    return {design["label"]: design for design in result.to_dict()["designs"]}


@pytest.fixture(scope="module")
def lossy():
    return compare(LOSSY, strategies="none, message-id", intents=2000)


def test_rates_are_scaled_to_a_day_and_differences_are_paired(lossy):
    none, keyed = lossy.to_dict()["designs"]
    duplicated = none["figures"]["duplicated"]
    assert duplicated["low"] < 10_000 < duplicated["high"] < 13_000
    assert keyed["paired"]
    assert keyed["differences"]["duplicated"]["value"] == pytest.approx(-duplicated["value"])
    assert keyed["differences"]["work_wasted_per_intent"]["high"] < 0


def test_none_seen_is_never_shown_as_zero(lossy):
    duplicated = lossy.to_dict()["designs"][1]["figures"]["duplicated"]
    bound = f"under {number(duplicated['high'], outwards=1)}"
    assert (duplicated["value"], duplicated["text"]) == (None, f"none seen ({bound} a day)")
    assert 0 < duplicated["high"] < 3.69 / 2000 * 100_000  # what a plain sample could say
    assert bound in repr(lossy)
    assert bound in lossy._repr_html_()
    assert lossy.frame().loc["message-id", "duplicated"].isna()["value"]


def test_an_outcome_too_rare_to_see_is_estimated():
    rare = LOSSY.vary({"network.reply_loss": 1e-6})
    duplicated = designs_of(rare, strategies="none")["none"]["figures"]["duplicated"]
    assert duplicated["estimated"]
    assert 0.07 < duplicated["low"] < 0.1 < duplicated["high"] < 0.13


def test_with_too_few_restarts_rates_are_unknown_but_costs_are_not():
    result = compare(LOSSY.vary(server={"workers": 9, "deploy_every": "6h"}), strategies="none,message-id", intents=500)
    keyed = result.to_dict()["designs"][1]
    assert (keyed["restarts"], keyed["figures"]["duplicated"]["text"]) == (0, "unknown")
    assert keyed["figures"]["duplicated"]["high"] is keyed["differences"]["duplicated"]["value"] is None
    assert keyed["figures"]["calls_per_intent"]["value"] > 1
    assert "under " not in repr(result)


def test_what_happens_once_is_counted_for_a_run_and_not_scaled():
    quiet = Scenario(workload={"intents": 10, "per_day": 100_000})
    result = compare(quiet.vary(faults=[{"do": "drop", "at": "send.reply"}]), strategies="none")
    [design] = result.to_dict()["designs"]
    assert design["figures"]["duplicated"]["text"] == "1 a run"
    assert "happen once" in result.warnings[0]


def test_designs_get_one_seed_and_other_assumptions_are_pointed_out():
    same = compare({"a": LOSSY, "b": LOSSY.vary(seed=5, workload={"per_day": "off"})}, intents=500)
    first, second = same.to_dict()["designs"]
    assert first["figures"] == second["figures"]
    assert same.warnings == []
    [warning] = compare(LOSSY, LOSSY.vary({"server.work": "2s"}), intents=500).warnings
    assert "other assumptions" in warning
    assert "server.work" in warning


def test_labels_tell_designs_apart():
    busy = LOSSY.vary({"network.reply_loss": 0, "server.replicas": 2})
    assert list(designs_of(busy, busy.vary({"client.timeout": 9}), busy, intents=100)) == [
        *("design 1", "client.timeout = 9s", "design 3")
    ]
    assert list(designs_of(busy.vary(strategy="payload-hash"), intents=100)) == [
        *("payload-hash", "none", "message-id", "read-before-resend")
    ]


def test_a_strategy_of_your_own_can_be_compared():
    mine = Strategy("mine", key=lambda message: message.message_id)
    designs = designs_of(LOSSY, strategies=["message-id", mine])
    assert designs["mine"]["differences"]["calls_per_intent"]["low"] < 0
    assert designs["mine"]["differences"]["calls_per_intent"]["high"] > 0
    assert designs["mine"]["figures"]["duplicated"]["seen"] == 0


@pytest.mark.parametrize(
    ("designs", "options", "cause"),
    [
        ((), {}, "needs a design"),
        ((LOSSY,), {"strategies": "mesage-id"}, 'did you mean "message-id"'),
        ((LOSSY,), {"strategies": []}, "at least one"),
        ((LOSSY,), {"intents": 5}, "intents"),
        ((LOSSY,) * 21, {}, "limit of 20"),
        ((3,), {}, "not a Scenario"),
    ],
)
def test_bad_input_names_its_cause(designs, options, cause):
    with pytest.raises(LabError, match=cause):
        compare(*designs, **options)


def test_the_command_prints_what_the_function_returns(tmp_path, capsys, lossy):
    LOSSY.save(tmp_path / "a.toml")
    assert main(["compare", str(tmp_path / "a.toml"), "--strategies=none,message-id", "--intents=2,000", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == lossy.to_dict()


def showing(lossy, *figures, change=None):
    """Designs with these figures for what is bad."""
    first, second = lossy._compared.designs
    changes = {"bad": change or subtract(figures[1], figures[0])}
    return replace(first, figures={"bad": figures[0]}), replace(second, figures={"bad": figures[1]}, changes=changes)


@pytest.mark.parametrize(
    ("before", "after", "change", "shown"),
    [
        (Estimate(1170, 880, 1530, 60), Estimate(29, 21, 96, 70), None, ("1,200", "29", "−1,200")),
        (
            Estimate(1651, 1400, 1900, 9),
            Estimate(1628, 1380, 1880, 9),
            Estimate(-23, -31, -16, 9),
            ("1,651", "1,628", "−23"),
        ),
        (Estimate(1849, 1460, 2300, 9), Estimate(0, 0, 74, 0), None, ("1,800", "none seen", "−1,800")),
        (Estimate(14.6, 9, 22, 9), Estimate(160.4, 110, 220, 9), None, ("15", "160", "+140")),
    ],
)
def test_a_difference_is_that_of_the_figures_as_they_are_shown(lossy, before, after, change, shown):
    designs = showing(lossy, before, after, change=change)
    places, [changed] = side_by_side(designs, "bad")
    assert (*(amount(each, "bad", places)[0] for each in designs), spelt(changed, signed=True)[0]) == shown


def test_an_unclear_difference_has_no_figure_to_which_rounding_could_give_the_wrong_sign(lossy):
    before, after = Estimate(1283.6, 1141.6, 1446.3, 9), Estimate(1291.9, 1150.2, 1449.8, 9)
    designs = showing(lossy, before, after, change=Estimate(8.3, -37.6, 54.9, 9))
    places, [changed] = side_by_side(designs, "bad")
    assert [amount(each, "bad", places)[0] for each in designs] == ["1,300", "1,290"]
    assert plain(change_cell(changed, "bad")) == "unclear (−38 to +55)"


def test_a_bound_never_stands_where_a_count_would(lossy):
    unseen, faint = showing(lossy, Estimate(0, 0, 73.8, 0), Estimate(0.2, 0.1, 73.8, 30))
    assert amount(unseen, "bad") == ("none seen", "(under 74)")
    assert amount(faint, "bad") == ("under 74", "(best estimate 0.2)")


def test_a_count_that_rests_on_one_intent_does_not_look_better_than_a_well_known_one(lossy):
    known, freak = showing(lossy, Estimate(14, 8.1, 30, 40), Estimate(1.7, 0.053, 176, 1))
    assert (amount(known, "bad")[0], amount(freak, "bad")) == ("14", ("under 180", ""))


def test_a_rare_count_reads_the_same_in_a_table_a_phrase_and_the_gate(lossy):
    rare = Estimate(0.0036, 0.002, 0.006, 9)
    design = replace(showing(lossy, rare, rare)[0], unit="a day")
    result = RequirementResult("bad", True, limit=0.01, estimate=rare, unit="a day")
    words = {plain(amount_cell(design, "bad")), amount_phrase(design, "bad"), finding_phrase(result)}
    assert words == {"once every 9 months (0.002 to 0.006 a day)"}


def test_a_count_far_under_one_is_shown_as_its_bound_but_a_larger_one_never_is(lossy):
    faint, seen = showing(lossy, Estimate(0.0029, 0.0012, 0.615, 9), Estimate(23, 15, 510, 9))
    assert (amount(faint, "bad")[0], amount(seen, "bad")[0]) == ("under 0.62", "23")
    assert [counted(name, "1") for name in ("false_success", "in_doubt")] == ["1 false success", "1 intent in doubt"]


def test_columns_that_are_alike_and_rows_that_say_nothing_are_folded():
    shown = repr(compare(LOSSY, strategies="none, message-id, payload-hash", intents=300))
    assert "message-id or payload-hash" in shown
    assert "None seen: false success, false failure" in shown
    assert "\nfalse success  " not in shown


def test_a_design_with_no_chance_in_it_is_exact():
    figures = designs_of(Scenario(server={"work": "9s"}), strategies="none", intents=100)["none"]["figures"]
    assert (figures["duplicated"]["text"], figures["in_doubt"]["text"]) == ("1,000,000 per million", "none")


def test_bounds_are_rounded_outwards_and_digits_follow_the_interval():
    assert [number(73.2, outwards=1), number(12.96, outwards=-1), number(0.00214)] == ["74", "12", "0.0021"]
    assert spelt(Estimate(1850.2, 1464, 2307, 9)) == ("1,900", "(1,400 to 2,400)")
    assert spelt(Estimate(198_127, 197_670, 198_520, 9)) == ("198,100", "(197,600 to 198,600)")
    assert spelt(Estimate(-17, -85.2, 57.1, 9), signed=True) == ("−17", "(−86 to +58)")
