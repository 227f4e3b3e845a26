import json
import re
import shlex
from html import unescape

import mistune
import pytest

from simlib import LabError, Scenario, Strategy, check, report, simulate
from simlib.api.init import init
from simlib.cli import main
from simlib.scenario.keys import KEYS
from simlib.views.document import Items, Listing, Paragraph, Table, as_markdown, code, strong

ODD_NAME = "<script>alert(1)</script> | *a* _b_ [c](d) ``` $x$ www.example.com\n# e"
DESIGN = Scenario(
    name=ODD_NAME, strategy="message-id", workload={"per_day": 50_000}, network={"reply_loss": "30%"}, seed=3
)
SECTIONS = [
    *("Verdict", "Inputs", "Comparison", "Counterexamples", "Sensitivity to the guessed inputs"),
    *("Advice", "What the model leaves out", "To redo this review"),
]
markdown = mistune.create_markdown(escape=False, plugins=["table", "url", "strikethrough", "math"])


@pytest.fixture(scope="module")
def review():
    return report(DESIGN, DESIGN.vary({"client.attempts": 6}, name="more <b>attempts</b>"), faults=1, intents=1000)


def test_the_verdict_comes_first_in_both_formats(review):
    assert re.findall("^## (.*)", review.to_markdown(), re.MULTILINE) == SECTIONS
    assert re.findall("<h2>(.*?)</h2>", review.to_html()) == SECTIONS
    verdict = " ".join(repr(review).split())
    assert "of 50,000 intents a day end badly" in verdict
    assert '"more <b>attempts</b>" does better' in verdict
    assert "The input to get right: network.reply_loss" in verdict


def test_each_counterexample_has_a_diagram_and_a_file_that_replays_it(review):
    text = review.to_markdown()
    *examples, design, _ = map(Scenario.from_toml, re.findall(r"^(?:`{3,})toml\n(.*?)^`{3,}$", text, re.S | re.M))
    assert design == DESIGN
    assert text.count("```mermaid") == review.to_html().count("<svg") == len(examples) == 2
    assert all(simulate(example).outcomes["exactly_once"] == 0 for example in examples)


def test_each_mend_holds_and_trades_no_harm(review):
    mends = review.to_dict()["mends"]
    assert {"no_false_failure", "no_stuck_task"} <= mends.keys()
    assert "client.attempts" not in mends["no_false_failure"]["set"]
    for name, mend in mends.items():
        assert check(DESIGN.vary(mend["set"]), mend["faults"], require=name)


def test_a_name_stays_text_in_markdown(review):
    html = markdown(review.to_markdown())
    assert not {"script", "b", "a", "em"} & set(re.findall(r"<(\w+)", html))
    assert unescape(re.search("<h1>(.*?)</h1>", html)[1]) == "Design review: " + ODD_NAME.replace("\n", " ")
    assert html.count("<table>") == review.to_html().count("<table>")


@pytest.mark.parametrize(
    "text", ["- a", "1. a", "# a", "> a", "a | b", "`a``", "a\\", "&amp;", "---", "__a__", "~~a~~"]
)
def test_any_text_reads_back_from_markdown(text):
    for block in (Paragraph(text), Paragraph(strong(text)), Paragraph(code(text)), Items([text]), Listing(text, "")):
        assert unescape(re.sub("<.*?>", "", markdown(as_markdown([block])))).strip() == text
    cells = re.findall("<td>(.*?)</td>", markdown(as_markdown([Table(["a", "b"], [[text, "end"]])])))
    assert list(map(unescape, cells)) == [text, "end"]


def test_the_page_loads_nothing_and_fits_a_laptop(review, page, tmp_path):
    review.save(tmp_path / "review.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "review.html").as_uri())
    assert len(requests) == 1
    assert page.locator("script, b").count() == 0
    assert "<script>alert(1)</script>" in page.locator("h1").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_command_in_a_report_redoes_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Scenario(server={"replicas": 2}).save("my design.toml")
    words = ["my design.toml", "--set", "network.reply_loss=20%", "--seed", "7", "--faults", "1", "--intents", "200"]
    assert main(["report", *words, "-o", "first.md", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["seed"] == 7
    first = (tmp_path / "first.md").read_text("utf-8")
    assert main(shlex.split(re.search("^a2a-lab (.*)", first, re.MULTILINE)[1])) == 0
    assert (tmp_path / "review.md").read_text("utf-8") == first


def test_a_strategy_of_your_own_can_be_reviewed():
    mine = Scenario(strategy=Strategy("mine", key=lambda message: message.message_id))
    assert "Python code of your own" in report(mine, faults=1, intents=100).to_markdown()


@pytest.mark.parametrize(("path", "cause"), [("review.pdf", ".md or .html"), ("nowhere/review.md", "no folder")])
def test_a_bad_output_name_is_refused(path, cause, capsys):
    assert main(["report", "workshop", "-o", path]) == 2
    assert cause in capsys.readouterr().err


def test_init_writes_the_example_and_every_key_with_its_default(tmp_path):
    text = init(tmp_path / "design.toml").read_text("utf-8")
    design = Scenario.from_toml(text)
    assert (design.workload.per_day, design.server.work.p99, design.server.deploy_every) == (200_000, 90, 6 * 3600)
    assert design.workload.per_day * design.workload.interval == 86_400
    uncommented, keys = re.subn(r"^(?:# )?(\w+ = )", r"\1", text, flags=re.MULTILINE)
    assert keys == len(KEYS) - 1  # all but faults
    assert Scenario.from_toml(uncommented) == design


def test_init_never_overwrites(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"file": "design.toml"}
    (tmp_path / "design.toml").write_text("mine")
    assert main(["init"]) == 2
    assert "exists already" in capsys.readouterr().err
    assert (tmp_path / "design.toml").read_text() == "mine"
    with pytest.raises(LabError, match="is a folder"):
        init(tmp_path)
