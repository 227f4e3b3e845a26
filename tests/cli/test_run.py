import json

import pytest

from simlib import Scenario, presets
from simlib.cli import COMMANDS, main


@pytest.fixture
def design(tmp_path):
    (tmp_path / "design.toml").write_text('workload.intents = 200\nnetwork.reply_loss = "20%"\n')
    return str(tmp_path / "design.toml")


def run_json(capsys, *words):
    assert main(["run", *words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_table_for_people(design, capsys):
    duplicated = run_json(capsys, design)["outcomes"]["duplicated"]
    assert main(["run", design]) == 0
    row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("duplicated"))
    assert row.split()[1:3] == [str(duplicated), f"{duplicated / 200:.1%}"]
    assert " to " in row


def test_the_json_keeps_its_keys(design, capsys):
    printed = run_json(capsys, design)
    assert set(printed) >= {
        *("intents", "attempts", "tasks", "executions", "effects", "outcomes", "duplicate_tasks", "dedup_hits"),
        *("conflicts", "stuck_tasks", "corrupt_artifacts", "repeated_events", "faults_fired", "terminal"),
        *("name", "strategy", "seed", "calls", "metrics", "ledger_only_metrics", "warnings"),
    }
    assert printed["metrics"]["duplicate_rate"] == 0 < printed["metrics"]["duplicated_share"]
    assert "duplicated_share" in printed["ledger_only_metrics"]


def test_set_and_seed_override_the_file(design, capsys):
    assert run_json(capsys, design, "--set", "strategy=message-id")["outcomes"]["duplicated"] == 0
    assert run_json(capsys, design, "--seed", "5")["attempts"] != run_json(capsys, design)["attempts"]
    slow = run_json(capsys, design, "--set", 'server.work={ p50 = "1min", p99 = "2min" }')
    assert slow["outcomes"]["duplicated"] == 200


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "client.timout=3"], '--set: client.timout: unknown key; did you mean "timeout"?'),
        (["--set", "client.timeout"], "is not KEY=VALUE"),
        (["--seed", "x"], '--seed: seed: "x" is not a whole number'),
    ],
)
def test_bad_input_is_one_line_and_status_2(design, capsys, words, message):
    assert main(["run", design, *words]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_an_unfired_fault_warns_on_standard_error(design, capsys):
    assert main(["run", design, "--json", "--set", 'faults=[{ do = "drop", at = "cancel.reply" }]']) == 0
    printed = capsys.readouterr()
    assert "never fired" in printed.err
    assert json.loads(printed.out)["faults_fired"] == 0


def test_presets_are_listed_and_printed(capsys):
    assert main(["presets"]) == 0
    assert [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()] == list(
        map(list, presets().items())
    )
    assert main(["presets", "hardened"]) == 0
    assert Scenario.from_toml(capsys.readouterr().out) == Scenario.load("hardened")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"a2a-lab {command}" in capsys.readouterr().out
