"""The What-if view without a browser."""

import re
from dataclasses import replace
from html import unescape

import pytest

from simlib import Lab, Scenario, Strategy, compare, init, simulate
from simlib.analysis.progress import Progress, drain
from simlib.analysis.review.advice import advising
from simlib.analysis.sampling import sampler
from simlib.lab import comparing
from simlib.lab.tabs import MACHINES, WHAT_IF
from tests.lab.messages import bars, enter, send, send_file, settle

SHOP = Scenario(
    name="shop <i>",
    workload={"per_day": 23_000, "intents": 30},
    network={"reply_loss": "0.7%"},
    require={"holds": ["no_duplicate"], "faults": 1, "per_day": {"duplicated": 20}},
)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(sampler, "_CAP_IN_INTENTS", 2000)


def text(lab):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", lab._what_if.markup.replace("<wbr>", ""))).split())


def click(lab, act, nth=0):
    """Click the nth button that does this, and return the kernel's reply."""
    view, replies = lab._what_if, []
    targets = re.findall(rf'data-target="({act} [^"]*)"', view.markup)
    view.send = replies.append
    view._receive(None, {"id": "1", "act": act, "target": targets[nth] if targets else ""}, [])
    return replies[0]


def step_until(lab, is_there):
    while not is_there():
        lab._step(lab._toolbar.pending["turn"])


def first_figures(lab):
    step_until(lab, lambda: lab._what_if._work.answer)
    return lab._what_if._work.answer


def test_a_change_is_answered_as_compare_answers_it_with_causes_requirements_and_a_link():
    lab = Lab(SHOP)
    assert (lab._tabs.selected, lab._bars.markup) == (WHAT_IF, "")
    enter(lab, "strategy", "message-id")
    settle(lab)
    expected = compare(SHOP, what_if={"strategy": "message-id"}, progress=False)
    assert expected.sentence in text(lab) and "bad outcomes fall" in expected.sentence
    assert "✗ broken by 1 fault ✓ no violation found with up to 1 fault" in text(lab)
    assert "at most 20 duplicates a day ✗ not met ✓ met" in text(lab)
    assert re.search(r"Gone, \d+ duplicates", text(lab))

    def outcomes(story):
        return re.findall(r'class="a2a-gist">.*?data-outcome="(\w+)"', story)

    assert outcomes(click(lab, "cause")["story"]) == ["duplicated", "exactly_once"]
    assert outcomes(click(lab, "violation")["story"]) == ["duplicated"]

    click(lab, "pin")
    settle(lab)
    shared, other = click(lab, "share")["share"], Lab(Scenario())
    assert (shared["markdown"], shared["page"]) == (expected.to_markdown(), expected.to_html())
    assert shared["svg"] == lab._toolbar.still["image/svg+xml"] == expected.to_svg()
    assert send(other, "link", shared["fragment"]) == ""
    settle(other)
    assert (other._tabs.selected, text(other)) == (WHAT_IF, text(lab))


def test_a_change_dims_the_old_figures_drops_their_work_and_reuses_the_baseline(monkeypatch):
    lab, run_batch, sampled = Lab(SHOP), sampler.run_batch, []
    first_figures(lab)
    enter(lab, "client.attempts", "5")
    lab._step(lab._toolbar.pending["turn"])
    monkeypatch.setattr(sampler, "run_batch", lambda spec: sampled.append(spec) or run_batch(spec))
    enter(lab, "client.attempts", "2")
    assert lab._what_if.is_stale and not sampled and "story" not in click(lab, "cause")
    answer = first_figures(lab)
    assert not lab._what_if.is_stale and lab._toolbar.pending
    assert sum(spec.intents for spec in sampled) == answer.columns[1].sample.intents == 1000
    assert list(lab._what_if._work.searches) == [SHOP, lab.scenario]


def test_columns_are_reopened_rebased_and_removed_and_the_other_tabs_follow():
    lab = Lab(SHOP)
    click(lab, "pin")
    assert "Change a control first" in lab._what_if.notice
    for setting, value in ("client.attempts", "1"), ("strategy", "message-id"):
        send(lab, "reset")
        enter(lab, setting, value)
        click(lab, "pin")
    first_figures(lab)
    click(lab, "open", 1)
    assert lab.scenario == SHOP.vary({"client.attempts": 1})
    click(lab, "baseline", 0)
    labels = [column.label for column in first_figures(lab).columns]
    assert labels == ["baseline", "client.attempts = 3", "strategy = message-id and client.attempts = 3"]
    click(lab, "remove", 0)
    assert len(first_figures(lab).columns) == 2
    send(lab, "undo")
    assert len(lab._history.state.pins) == 2

    enter(lab, "network.reply_loss", "40")
    lab._tabs.select(MACHINES)
    settle(lab)
    assert bars(lab)["none"] == simulate(lab.scenario).outcomes
    assert "shop &lt;i&gt;, with network.reply_loss = 40%" in lab._toolbar.still["image/svg+xml"]


def test_a_default_limit_gets_a_row_of_its_own_only_if_a_design_misses_it():
    lab = Lab(Scenario(workload=SHOP.workload, network={"reply_loss": "7%"}))
    first_figures(lab)
    assert "at most 23 duplicates a day (0.1% of intents) ✗ not met limits on the other counts ✓ met" in text(lab)
    assert text(lab).count("at most 23") == 1


def test_a_column_that_builds_on_its_neighbour_names_only_what_it_adds():
    lab = Lab(SHOP)
    for setting, value in (
        ("strategy", "message-id"),
        ("client.attempts", "4"),
        ("client.breaker", '{failures=2, open_for="31s"}'),
    ):
        enter(lab, setting, value)
        click(lab, "pin")
    first_figures(lab)
    assert "client.attempts = 4 as on the left, and client.breaker = { failures = 2, open_for" in text(lab)


@pytest.mark.parametrize("per_day", ["off", "9100"])
def test_the_design_that_init_writes_is_answered_and_keeps_its_guesses(tmp_path, per_day):
    design = Scenario.load(init(tmp_path / "design.toml"))
    lab = Lab(design)
    enter(lab, "client.timeout", "47s")
    enter(lab, "workload.per_day", per_day)
    assert first_figures(lab).columns[0].scenario == design
    assert "client.timeout = 47s" in text(lab) and "no effect happens twice" in text(lab)


def test_only_a_file_with_a_days_traffic_turns_the_lab_to_what_if():
    lab = Lab(Scenario())
    send_file(lab, b"seed = 3")
    assert lab._tabs.selected == MACHINES
    send_file(lab, SHOP.to_toml().encode())
    assert (lab._tabs.selected, lab._history.state.baseline) == (WHAT_IF, SHOP)


def test_a_design_that_cannot_be_sampled_says_why_and_its_column_can_still_be_left():
    def key(message):
        return {}[message.message_id] if faults else message.message_id

    faults = []
    lab = Lab(SHOP)
    lab.scenario = SHOP.vary(strategy=Strategy("mine", key))
    faults.append(True)
    settle(lab)
    assert "raised KeyError" in text(lab)
    assert "Python code of your own" in click(lab, "share")["share"]["problem"]
    click(lab, "open")
    assert lab.scenario == SHOP and first_figures(lab)


def test_a_design_with_endless_polls_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(comparing, "affordable_intents", lambda _: 199)
    settle(lab := Lab(SHOP))
    assert "too slow for the lab" in text(lab)


@pytest.mark.slow
def test_an_alternative_whose_search_stopped_early_is_searched_again_as_a_column():
    lab = Lab(SHOP.vary(require={"holds": ["no_duplicate", "no_false_success"]}))
    click(lab, "suggest")
    settle(lab)
    verdicts = [lab._what_if._work.searches[pin.design].result for pin in lab._history.state.pins]
    assert {each.findings["no_duplicate"].holds for each in verdicts} == {True, False}
    assert all(each.findings["no_false_success"].holds for each in verdicts)


def test_a_suggestion_that_a_later_one_outdoes_is_unpinned(monkeypatch):
    advised = drain(advising(SHOP, 400))
    first, second, *_ = advised.alternatives

    def changing_its_mind(*_, **__):
        yield Progress(0.5, "", lambda: replace(advised, alternatives=(second,)))
        return replace(advised, alternatives=(first,))

    monkeypatch.setattr(comparing, "advising", changing_its_mind)
    lab = Lab(SHOP)
    click(lab, "suggest")
    step_until(lab, lambda: lab._history.state.pins)
    assert [pin.design for pin in lab._history.state.pins] == [second.design]
    step_until(lab, lambda: not lab._what_if.is_advising)
    assert [pin.design for pin in lab._history.state.pins] == [first.design]


@pytest.mark.slow
def test_suggested_fixes_become_columns_that_meet_the_requirements():
    lab = Lab(SHOP)
    click(lab, "suggest")
    step_until(lab, lambda: lab._history.state.pins)
    assert lab._what_if.is_advising
    settle(lab)
    pins = lab._history.state.pins
    assert pins and not lab._what_if.is_advising
    assert all(pin.name in text(lab) for pin in pins)
    assert "✓ no violation found with up to 1 fault" in text(lab) and "What to build" in text(lab)
    send(lab, "undo")
    assert not lab._history.state.pins
