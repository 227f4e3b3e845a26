import json
import re
import struct
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from simlib import LabError, Scenario, compare
from simlib.analysis.progress import finish
from simlib.analysis.sampling import sampler
from simlib.analysis.sampling.answer import Shift
from simlib.analysis.sampling.intervals import Estimate
from simlib.api.compare import Comparison
from simlib.api.what_if import answering, name_of_changes
from simlib.cli import main
from simlib.model import trace_of
from simlib.scenario.files import presets
from simlib.views.documents.answer import cause_words, sentence, shift_words
from simlib.views.documents.document import plain
from simlib.views.story.why.brief import brief_cause

PER_DAY = 73_000
# Every duplicate comes from a lost reply or from a task that outlasts the timeout, so both counts have closed forms.
DESIGN = Scenario(
    name="<b>mine</b> | *now*",
    strategy="none",
    workload={"per_day": PER_DAY},
    network={"reply_loss": "3%", "latency": 0},
    client={"timeout": 23, "attempts": 2},
    server={"work": {"p50": 6, "p99": 61}},
)
SLOW = DESIGN.server.work.share_above(23)
TRUTHS = {"the task outlasted": SLOW * PER_DAY, "a message was lost": (1 - SLOW) * 0.03 * PER_DAY}
DEDUP = {"strategy": "message-id", "dedup.window": "1h"}
LOCKED = Scenario(
    strategy="message-id",
    client={"timeout": 17},
    server={"work": {"p50": 2.3, "p95": 11, "p99": 34}, "effect_key": True},
    dedup={"in_flight": "conflict", "lock": 30},
)


@pytest.fixture(scope="module")
def answer():
    return finish(answering([DESIGN, DESIGN.vary(DEDUP)], 1000))


def flat(text):
    return " ".join(str(text).split())


def count_of(column, opening):
    [cause] = (each for each in column.causes if each.measure == "duplicated" and each.words.startswith(opening))
    return cause.count


def test_the_sentence_is_about_the_first_alternative_that_is_not_clearly_worse_than_another():
    design = Scenario(workload={"per_day": PER_DAY}, network={"reply_loss": "13%"}, client={"attempts": 2})
    first, second = ({"strategy": "message-id", "network.reply_loss": loss} for loss in ("13%", "12.9%"))
    found = finish(answering([design, *map(design.vary, [{"client.timeout": 31}, first, second])], 1000))
    counts = [each.figures["bad"].value for each in found.compared.designs]
    assert counts[3] < counts[2] < counts[1]
    assert sentence(found) == sentence(found, 2)


def test_each_count_splits_into_causes_that_add_up_and_match_closed_forms(answer):
    base = answer.columns[0]
    for opening, truth in TRUTHS.items():
        assert count_of(base, opening).low < truth < count_of(base, opening).high
    for column in answer.columns:
        for name in ("duplicated", "in_doubt", "extra_executions"):
            parts = sum(each.count.value for each in column.causes if each.measure == name)
            assert parts == pytest.approx(column.measured.figures[name].value)


@pytest.mark.slow
def test_the_intervals_of_causes_and_differences_cover_the_truth_although_sampling_stops_early():
    patient = DESIGN.vary({"client.timeout": 41})
    answers = [finish(answering([DESIGN.vary(seed=seed), patient], is_watched=False)) for seed in range(20)]
    assert max(column.sample.size for each in answers for column in each.columns) < 32_000
    changes = [each.columns[1].measured.changes["duplicated"] for each in answers]
    cases = [(changes, (DESIGN.server.work.share_above(41) - SLOW) * 0.97 * PER_DAY)]
    cases += [([count_of(each.columns[0], opening) for each in answers], truth) for opening, truth in TRUTHS.items()]
    for found, truth in cases:
        assert sum(each.low <= truth <= each.high for each in found) >= 17
        assert np.mean([each.value for each in found]) == pytest.approx(truth, rel=0.1)


def test_a_difference_says_which_causes_went_and_came_and_opens_an_example_under_both_designs(answer):
    shifts = {(each.measure, each.words.partition(",")[0]): each for each in answer.shifts(1)}
    gone, new = (shifts[name, "the task outlasted the timeout"] for name in ("duplicated", "in_doubt"))
    assert gone.after.value == 0 < gone.before.value
    assert new.after.value > 5 * new.before.value
    before, after = answer.example(gone.cause, 1)
    assert (before.outcome, before.scenario.strategy, after.scenario.strategy) == ("duplicated", "none", "message-id")
    assert after.effects == 1
    assert [trace.outcome for trace in answer.example(new.cause, 1)] == ["duplicated", "in_doubt"]


@pytest.mark.parametrize(("low", "high", "shown"), [(33, 480, "100 duplicates"), (120, 170, "140 duplicates")])
def test_a_cause_has_one_figure_in_the_baseline_and_where_it_is_gone(answer, low, high, shown):
    base = answer.columns[0]
    cause = replace(base.causes[0], measure="duplicated", count=Estimate(143, low, high, 5))
    gone = Shift(cause.measure, cause.words, cause.count, Estimate(0, 0, 9, 0), cause)
    assert plain(cause_words(cause, base)).startswith(shown)
    assert plain(shift_words(gone)).startswith(f"Gone, {shown}")


def test_a_gain_from_a_lapsing_lock_shows_its_cause_and_its_extra_executions():
    result = compare(LOCKED, what_if=[{"dedup.lock": "7s"}], intents=1000)
    assert re.match("With dedup.lock = 7s, bad outcomes fall .*, but extra executions rise", result.sentence)
    for text in (flat(result), result.to_markdown(), flat(re.sub("<.*?>", " ", result.to_svg()))):
        assert re.search(r"New, [\d,]+ extra executions[^:]*:[^:]* the lock on the key had expired", text)


def test_the_first_figures_take_1000_intents_and_the_last_do_not_depend_on_the_cache(answer, monkeypatch):
    changed, simulated, run_batch = DESIGN.vary({"client.timeout": 37}), [], sampler.run_batch
    monkeypatch.setattr(sampler, "run_batch", lambda spec: simulated.append(spec.intents) or run_batch(spec))
    job = answering([answer.columns[0], changed], 1200)
    first = next(step.best() for step in job if step.best)
    assert sum(simulated) == 1000
    assert [bool(column.causes) for column in first.columns] == [True, False]
    assert not first.is_final
    cached, fresh = finish(job), finish(answering([DESIGN, changed], 1200, is_watched=False))
    assert Comparison(cached).to_dict() == Comparison(fresh).to_dict()


def test_the_sentence_says_when_a_difference_is_not_clear(answer):
    assert re.match(r"With strategy = message-id and dedup.window = 1h, bad outcomes fall from", sentence(answer))
    steps = answering([answer.columns[0], DESIGN.vary({"client.timeout": 23.01})], 2000)
    assert "not clear yet" in sentence(next(step.best() for step in steps if step.best))
    assert "no clear difference" in compare(DESIGN, what_if={"client.timeout": 24.5}, intents=300).sentence
    assert "no simulated intent changes" in compare(DESIGN, what_if={"dedup.window": 77}, intents=200).sentence


def test_a_chain_names_the_agent_of_each_cause():
    chain = Scenario(
        strategy="message-id",
        server={"calls": ["seat", "pay"]},
        client={"timeout": "5min"},
        agents={"seat": {}, "pay": {"strategy": "none", "network": {"reply_loss": "20%"}}},
    )
    found = finish(answering([chain, chain.vary({"agents.pay.strategy": "message-id"})], 400))
    cause = next(each for each in found.columns[0].causes if each.measure == "duplicated")
    assert ("agent pay keeps no idempotency keys" in cause.words, cause.hop) == (True, "pay")
    assert found.shifts(1)[0].after.value == 0


@pytest.mark.parametrize("name", [pytest.param(name, marks=pytest.mark.slow) for name in presets()])
def test_every_presets_causes_are_phrases_without_numbers_of_tasks_or_seconds(name):
    design = Scenario.load(name).vary({"network.reply_loss": "9%"})
    [column] = finish(answering([design], 300)).columns
    assert column.causes or not column.measured.figures["bad"].value
    for cause in column.causes:
        assert not re.search(r"[{}]|  |\bt\d|\d ?s\b|no single cause", cause.words)


def test_a_stuck_task_has_a_cause_of_its_own():
    faults = [{"do": "hang", "at": "after_effect"}]
    trace = trace_of(Scenario(strategy="none", faults=faults), 1)
    assert "keeps no idempotency keys" in brief_cause(trace, "duplicated")[0]
    assert brief_cause(trace, "stuck_tasks") == ("the task hung", "")


def test_an_alternative_is_named_by_its_changes():
    assert name_of_changes(DESIGN, DESIGN.vary({"network.reply_loss": 0.007}, name="x")) == "network.reply_loss = 0.7%"
    assert name_of_changes(DESIGN, DESIGN) == "no change"
    many = {"client.timeout": 1, "client.attempts": 9, "server.replicas": 2, **DEDUP}
    assert name_of_changes(DESIGN, DESIGN.vary(many)).endswith(" and 2 more changes")


def test_the_documents_have_the_sentence_and_keep_a_name_as_text(answer, tmp_path):
    result = Comparison(answer)
    for suffix in ("md", "html", "svg", "png"):
        result.save(tmp_path / f"answer.{suffix}")
    assert result.sentence in (tmp_path / "answer.md").read_text("utf-8")
    assert "<b>" not in (tmp_path / "answer.html").read_text("utf-8")
    assert "\\<b\\>mine" in result.to_markdown()
    picture = ElementTree.parse(tmp_path / "answer.svg").getroot()
    assert int(picture.get("width")) * 9 == int(picture.get("height")) * 16
    assert result.sentence in flat(" ".join(picture.itertext()))
    assert struct.unpack(">II", (tmp_path / "answer.png").read_bytes()[16:24]) == (1920, 1080)


def test_no_words_of_the_picture_overlap_or_leave_it(page):
    changes = [{"client.timeout": wait, "client.attempts": 4, **DEDUP} for wait in (7, 11, 13, 29, 31, 47)]
    page.set_content(compare(DESIGN.vary({"workload.per_day": 90_000_000}), what_if=changes, intents=300).to_svg())
    boxes = page.locator("text").evaluate_all(
        "all => all.map(t => t.getBBox()).map(b => [b.x, b.y, b.width, b.height])"
    )
    boxes = [(x, y + 2, x + width, y + height - 2) for x, y, width, height in boxes if width]
    assert all(min(box) >= 0 and box[2] <= 960 and box[3] <= 540 for box in boxes)
    for index, (left, top, right, bottom) in enumerate(boxes):
        assert not [
            each for each in boxes[:index] if each[0] < right > left < each[2] and each[1] < bottom > top < each[3]
        ]
    assert "The best 5 of 6 alternatives are shown" in flat(page.locator("svg").text_content())


def test_only_a_png_needs_matplotlib():
    script = (
        "import sys, threading, simlib\n"
        "result = simlib.compare('workshop', what_if=[{'client.attempts': 5}], intents=100, progress=False)\n"
        "str(result), result.to_markdown(), result.to_html(), result.to_svg()\n"
        "assert not {'pandas', 'matplotlib', 'scipy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_the_command_prints_one_screen_saves_the_answer_and_keeps_the_json(tmp_path, capsys):
    DESIGN.save(file := tmp_path / "design.toml")
    flags = [
        "--what-if",
        "client.timeout=47s",
        "--what-if",
        "strategy=message-id",
        "dedup.window=1h",
        "--intents",
        "500",
    ]
    assert main(["compare", str(file), *flags, "-o", str(tmp_path / "answer.md")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 32
    assert max(map(len, lines)) <= 110
    assert "causes 1 and 2 are gone" in flat(" ".join(lines))
    assert "Causes in baseline" in (tmp_path / "answer.md").read_text("utf-8")
    assert main(["compare", str(file), *flags[:2], "--intents", "500", "--json"]) == 0
    ours = json.loads(capsys.readouterr().out)["designs"][1]
    plain = compare(DESIGN, DESIGN.vary({"client.timeout": 47}), intents=500).to_dict()["designs"][1]
    assert ours.pop("causes")
    assert ours | {"label": ""} == plain | {"label": ""}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--what-if", "client.timeot=3s"], "did you mean"),
        (["--what-if", "client.timeout"], "--what-if"),
        (["--what-if", "seed=4"], "cannot change the seed"),
        (["hardened", "--what-if", "client.timeout=3s"], "one design"),
        (["--what-if", "client.timeout=3s", "-o", "answer.pdf"], "must end in"),
    ],
)
def test_a_bad_what_if_is_refused_with_its_cause(words, cause, capsys):
    assert main(["compare", "workshop", *words]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("what_if", [[], [{}], "client.timeout=3s", ["client.timeout=3s"], 3])
def test_in_python_each_alternative_must_be_a_dict(what_if):
    with pytest.raises(LabError, match="dict of changes"):
        compare(DESIGN, what_if=what_if)


def test_an_undo_is_no_extra_execution_unless_it_is_repeated():
    saga = Scenario(
        strategy="message-id",
        server={"calls": ["seat", "pay"]},
        client={"timeout": "9min"},
        agents={"seat": {"undo": "succeeded"}, "pay": {"server": {"failure_rate": 1}}},
    )
    lossy = saga.vary({"agents.seat.strategy": "none", "agents.seat.network.reply_loss": "20%"})
    calm, repeated = finish(answering([saga, lossy], 200)).columns
    assert calm.sample.records["agents.seat.executions"].min() == 2
    assert calm.sample.mean("extra_executions") == 0
    assert all("keeps no" in each.words for each in repeated.causes if each.measure == "extra_executions")
    assert repeated.sample.mean("extra_executions") > 0.2


def test_a_rare_count_is_given_as_the_time_between_two_cases():
    design = Scenario(workload={"per_day": 7350}, network={"reply_loss": "0.73%"})
    text = " ".join(repr(compare(design, what_if={"strategy": "message-id"})).split())
    assert re.search(r"fall from \d+ a day to once (a year|every \d+ months)", text)  # 7,350 × 0.0073³ is 0.003 a day
