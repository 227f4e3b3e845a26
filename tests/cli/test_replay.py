import pytest

from simlib import Scenario, simulate
from simlib.cli import main
from tests.stories import LOST_REPLY


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Scenario(faults=[LOST_REPLY | {"intent": 4}]).save("lost.toml")
    return tmp_path


def test_it_opens_on_the_intent_of_the_first_fault(folder, capsys):
    assert main(["replay", "lost.toml", "-o", "page.html", "--against", "message-id"]) == 0
    printed = capsys.readouterr().out
    assert "none: duplicated." in printed and "message-id: exactly_once." in printed
    assert "<title>Intent 4: none against message-id</title>" in (folder / "page.html").read_text("utf-8")


def test_an_intent_by_its_outcome(folder):
    assert main(["replay", "workshop", "--intent", "In doubt", "-o", "run.svg"]) == 0
    assert f"Intent {simulate('workshop').intents('in_doubt')[0]} of" in (folder / "run.svg").read_text("utf-8")


def test_a_fault_that_never_fired_is_a_warning(folder, capsys):
    assert main(["replay", "lost.toml", "--set", "network.request_loss=1"]) == 0
    assert "warning: faults[1] (drop at send.reply #1 of intent 4) never fired" in capsys.readouterr().err
    assert "(never fired)" in (folder / "run.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--intent", "0"], "from 1 to 1,000"),
        (["--intent", "false_success"], "no intent of this run ends as false_success"),
        (["--intent", "duplicate"], 'did you mean "duplicated"'),
        (["--against", "missing.toml"], "no such file"),
        (["-o", "lost.toml"], "must end in .html"),
        (["-o", "nowhere/run.html"], "cannot be written"),
    ],
)
def test_bad_input(folder, capsys, flags, message):
    assert main(["replay", "lost.toml", *flags]) == 2
    assert message in capsys.readouterr().err
    assert [file.name for file in folder.iterdir()] == ["lost.toml"] and Scenario.load("lost.toml").faults
