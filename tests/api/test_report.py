import json
import re
import shlex
from html import unescape
from pathlib import Path

import mistune
import pytest
from playwright.sync_api import expect

from simlib import Scenario, Strategy, compare, gate, report
from simlib.analysis.progress import Unfinished
from simlib.analysis.review import reviewed
from simlib.analysis.review.fixes import FIXES
from simlib.cli import main
from simlib.views.documents.document import Items, Listing, Paragraph, Table, as_markdown, as_text, code, strong
from simlib.views.documents.report_inputs import inputs_fold
from tests.browser import access_faults

ODD_NAME = "<script>alert(1)</script> | *a* _b_ [c](d) ``` $x$ www.example.com\n# e"
DESIGN = Scenario(
    name=ODD_NAME,
    strategy="message-id",
    workload={"per_day": 50_000},
    network={"reply_loss": "30%"},
    seed=3,
    require={"holds": ["no_false_failure", "no_stuck_task"], "faults": 1},
)
AGAINST = DESIGN.vary({"client.attempts": 6}, name="more <b>attempts</b>")
CHAIN = Scenario(
    strategy="message-id",
    workload={"per_day": 7_300},
    server={"calls": ["seat", "pay"]},
    client={"timeout": "1min"},
    agents={"seat": {"network": {"reply_loss": "20%"}}, "pay": {"server": {"failure_rate": "10%"}}},
    require={"holds": ["no_duplicate"], "faults": 1, "kinds": ["drop"]},
)
SECTIONS = ["Recommended changes", "What breaks it", "Details"]
markdown = mistune.create_markdown(escape=False, plugins=["table", "url", "strikethrough", "math"])


@pytest.fixture(scope="module")
def review():
    return report(DESIGN, AGAINST, intents=400)


@pytest.fixture(scope="module")
def chain_review():
    return report(CHAIN, intents=200)


def test_the_trade_offs_name_what_the_whole_search_finds_broken_sooner(monkeypatch):
    monkeypatch.setattr("simlib.analysis.review.chooser.Chooser.broken_sooner", lambda *_: {})
    monkeypatch.setattr("simlib.analysis.review.chooser.FIXES", {"dedup": FIXES["dedup"]})
    slow = Scenario(client={"timeout": "7s"}, server={"work": "41s"}, require={"holds": "no_duplicate", "faults": 0})
    [best] = report(slow, intents=100).advice.to_dict()["changes"]
    assert best["set"] == {"strategy": "message-id"}
    assert any(each.startswith("no_doubt") and "no fault at all" in each for each in best["price"])


def flat(text):
    return " ".join(str(text).split())


def listings(text, language):
    return re.findall(rf"^`{{3,}}{language}\n(.*?)^`{{3,}}$", text, re.S | re.M)


def test_the_answer_comes_first_and_the_rest_is_folded_in_both_formats(review):
    assert re.findall("^## (.*)", review.to_markdown(), re.MULTILINE) == SECTIONS
    assert re.findall("<h2>(.*?)</h2>", review.to_html()) == SECTIONS
    assert review.to_markdown().count("<details>") == review.to_html().count("<details") > 8
    opening = flat(review).partition(SECTIONS[0])[0]
    assert re.search(r"With the recommended changes, [^.]*bad outcomes", opening)
    assert 'With "more <b>attempts</b>", bad outcomes fall' in opening
    assert "in doubt: a message was lost, and the client ran out of attempts" in opening
    assert 'class="a2a a2a-answer"' in review.to_html().partition("<h2>")[0]
    assert "proved" not in review.to_markdown()


def test_the_json_has_the_released_keys_and_the_figures_of_compare_and_gate(review):
    data = review.to_dict()
    released = {"version", "seed", "command", "compare", "check", "check_against", "advice", "sensitivity"}
    assert released <= data.keys()
    figures = compare(DESIGN, AGAINST, intents=400).to_dict()["designs"][0]["figures"]
    for own in (data["compare"]["designs"][0], data["answer"]["designs"][0], data["advice"]["before"]):
        assert own["figures"] == figures
    assert figures["in_doubt"]["value"] == pytest.approx(50_000 * 0.3**3, rel=0.3)
    assert data["advice"]["needs_before"] == gate(DESIGN, intents=400).to_dict()["needs"]


def test_a_broken_property_that_is_not_required_and_the_rate_of_a_passing_one_are_stated():
    lossy = Scenario(
        strategy="message-id",
        network={"reply_loss": "30%"},
        require={"holds": ["no_doubt"], "faults": 1, "kinds": ["drop", "crash"]},
    )
    result = report(lossy, intents=300)
    verdicts = flat(result).partition("What breaks it")[2]
    assert re.search(r"no_false_failure (and \w+ )?(is|are) broken, but not required", verdicts)
    assert "no_doubt no violation found" in verdicts
    assert "with more faults than that" in verdicts
    assert re.search(r"expect [\d,]+ .*? violations", result.to_markdown())
    assert "up to 1 fault (lost messages, server crashes)" in verdicts


def test_guesses_and_the_fits_warnings_come_before_the_figures():
    guessed = 'client.timeout = "9s"\nguessed.client.timeout = { guess = "9s", warnings = ["The log is short."] }'
    opening = flat(report(Scenario.from_toml(guessed), faults=0, intents=100)).partition("outcome")[0]
    assert "client.timeout = 9s" in opening
    assert "The log is short." in opening


def test_only_assumptions_that_matter_get_a_row(review):
    fold = review.to_markdown().partition("If the assumptions are wrong")[2].partition("</details>")[0]
    assert "network.reply_loss matters most" in fold
    assert set(re.findall(r"^\| `(.*?)`", fold, re.MULTILINE)) == {"network.reply_loss"}
    assert "`server.work`" in fold.partition("no large, clear difference")[2]


@pytest.mark.parametrize(
    "stop_at", [0.09, 0.15, *(pytest.param(at, marks=pytest.mark.slow) for at in (0.3, 0.8, 0.98))]
)
def test_ctrl_c_gives_the_report_so_far(stop_at, monkeypatch):
    reviewing = reviewed.reviewing

    def interrupted(*arguments):
        for step in reviewing(*arguments):
            yield step
            if step.done >= stop_at:
                raise KeyboardInterrupt

    monkeypatch.setattr(reviewed, "reviewing", interrupted)
    with pytest.raises(Unfinished) as stop:
        report(DESIGN.vary({"require.kinds": ["drop", "crash"]}), intents=100)
    result = stop.value.result
    assert all("Unfinished" in text for text in (str(result), result.to_html(), json.dumps(result.to_dict())))
    assert bool(result.to_dict()["sensitivity"]) == (stop_at > 0.9)
    assert result.to_dict()["answer"]["designs"][0]["figures"]["bad"]["value"] > 0


def test_more_faults_than_the_needs_name_are_searched_in_both_designs():
    needy = Scenario(require={"holds": ["no_duplicate"], "faults": 0})
    assert report(needy, intents=100).check.holds
    assert report(needy, faults=1, intents=100).check.properties["no_duplicate"].holds is False


@pytest.mark.slow
def test_each_counterexample_has_a_diagram_and_the_command_writes_its_file(review, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = review.to_markdown()
    design, other = listings(text, "toml")
    assert (Scenario.from_toml(design), Scenario.from_toml(other)) == (DESIGN, AGAINST)
    Path("design.toml").write_text(design, "utf-8")
    assert main(shlex.split(re.search("^a2a-lab (check .*)", text, re.MULTILINE)[1])) == 1
    saved = {path.stem: Scenario.load(path) for path in Path("counterexamples").iterdir()}
    assert saved == {name: each.scenario for name, each in review.check.properties.items() if each.scenario}
    typical_run = 1
    assert (
        text.count("```mermaid")
        == review.to_html().count('class="a2a-replay"')
        == len(set(saved.values())) + typical_run
    )


@pytest.mark.slow
def test_a_chain_compares_strategies_on_the_hop_where_the_trouble_is(chain_review):
    data = chain_review.to_dict()
    assert data["compare_hop"] == "seat"
    for label, design in chain_review.comparison.scenarios.items():
        assert (design.strategy, design.agents["seat"].strategy) == ("message-id", label)
    figures, screen = data["answer"]["designs"][0]["figures"], flat(chain_review)
    for label, name in (("duplicated at seat", "agents.seat.duplicated"), ("half done", "partial")):
        if shown := re.search(f"{label} ([\\d,]+)", screen):
            assert float(shown[1].replace(",", "")) == pytest.approx(figures[name]["value"], rel=0.05)
    assert "half done" in screen
    assert "agent seat keeps no idempotency keys" in screen
    assert 'aria-label="Agents"' in chain_review.to_html()


def test_an_input_says_who_has_which_value_only_where_they_differ():
    text = flat(as_text(inputs_fold({"mine": CHAIN}).blocks))
    assert re.search(r"client.timeout 60s \(first agent\); \w+ \(seat, pay\)", text)
    assert "client.mode blocking " in text


def test_a_design_that_assumes_no_trouble_is_told_so():
    screen = flat(report(Scenario(strategy="message-id"), faults=0, intents=100))
    assert "No intent has a bad outcome." in screen
    assert "Warning: The figures leave out some faults that real systems have. To include them, set network.r" in screen


@pytest.mark.slow
def test_counts_for_one_run_never_stand_beside_rates():
    lossy = Scenario(network={"reply_loss": "7%"}, workload={"intents": 20})
    scripted = lossy.vary(name="scripted", faults=[{"do": "drop", "at": "send.reply"}])
    result = report(lossy, scripted, faults=0, intents=200)
    picture = flat(result).partition("per million")[2].partition("Recommended changes")[0]
    assert "duplicates" in picture
    assert "scripted" not in picture
    assert [each["unit"] for each in result.to_dict()["compare"]["designs"]] == ["a run", "a run"]


@pytest.mark.slow
def test_a_lock_that_lapses_is_named_as_the_smallest_break():
    locked = Scenario.load("redis-lock").vary({"server.work": "40s"}, require={"holds": ["no_duplicate"], "faults": 0})
    smallest = flat(report(locked, intents=100)).partition("What breaks it")[2]
    assert "no_duplicate (no effect happens twice). It is broken with no fault at all" in smallest
    assert "lock on the key had expired" in smallest


def test_a_name_stays_text_in_markdown(review):
    html = markdown(review.to_markdown())
    assert not {"script", "b", "a", "em"} & set(re.findall(r"<(\w+)", html))
    assert unescape(re.search("<h1>(.*?)</h1>", html)[1]) == "Design review: " + ODD_NAME.replace("\n", " ")
    assert html.count("<table>") == review.to_html().count("<table")


@pytest.mark.parametrize(
    "text", ["- a", "1. a", "# a", "> a", "a | b", "`a``", "a\\", "&amp;", "---", "__a__", "~~a~~"]
)
def test_any_text_reads_back_from_markdown(text):
    for block in (Paragraph(text), Paragraph(strong(text)), Paragraph(code(text)), Items([text]), Listing(text, "")):
        assert unescape(re.sub("<.*?>", "", markdown(as_markdown([block])))).strip() == text
    cells = re.findall("<td>(.*?)</td>", markdown(as_markdown([Table(["a", "b"], [[text, "end"]])])))
    assert list(map(unescape, cells)) == [text, "end"]


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("which", ["review", "chain_review"])
def test_the_page_loads_nothing_and_its_counterexamples_play(which, theme, page, tmp_path, request):
    request.getfixturevalue(which).save(tmp_path / "review.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.emulate_media(color_scheme=theme)
    page.goto((tmp_path / "review.html").as_uri())
    assert len(requests) == 1
    assert (page.locator("script").count(), page.locator("h1 b, details[open]").count()) == (1, 0)
    assert page.locator(".a2a-answer").evaluate("picture => picture.getBoundingClientRect().bottom <= innerHeight")
    assert access_faults(page.locator("main")) == []
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    player = page.locator(".a2a-player").last
    player.locator("[data-act=start]").click()
    player.locator("[data-act=play]").click()
    expect(player).to_have_attribute("data-at", "1")


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("print", 700)])
@pytest.mark.parametrize("which", ["review", "chain_review"])
def test_nothing_is_cut_off_on_a_phone_or_in_print(which, media, width, page, request):
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(media=media)
    page.set_content(request.getfixturevalue(which).to_html())
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    cut_off = page.locator("html, .a2a-scrolls, .a2a-stage, pre").evaluate_all(
        "all => all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.innerText)"
    )
    assert cut_off == []
    assert page.locator(".a2a-stage").evaluate_all(
        "all => all.every((each) => each.scrollHeight <= each.clientHeight + 1)"
    )
    assert page.locator(".a2a-answer").is_visible() == (media == "print")


@pytest.mark.slow
def test_the_command_in_a_report_redoes_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Scenario(server={"replicas": 2}).save("my design.toml")
    words = ["my design.toml", "--set", "network.reply_loss=20%", "--seed", "7", "--faults", "1", "--intents", "200"]
    assert main(["report", *words, "-o", "first.md", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["seed"] == 7
    first = (tmp_path / "first.md").read_text("utf-8")
    assert main(shlex.split(re.search("^a2a-lab (report .*)", first, re.MULTILINE)[1])) == 0
    assert (tmp_path / "review.md").read_text("utf-8") == first


def test_a_strategy_of_your_own_can_be_reviewed():
    mine = Scenario(strategy=Strategy("mine", key=lambda message: message.message_id))
    assert "Python code of your own" in report(mine, faults=1, intents=100).to_markdown()


@pytest.mark.parametrize(("path", "cause"), [("review.pdf", "must end in .md, "), ("nowhere/review.md", "no folder")])
def test_a_bad_output_name_is_refused(path, cause, capsys):
    assert main(["report", "workshop", "-o", path]) == 2
    assert cause in capsys.readouterr().err
