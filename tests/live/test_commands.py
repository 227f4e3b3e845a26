"""`a2a-lab probe` and `a2a-lab serve`."""

import json
import subprocess
import sys
import tomllib

import pytest

from simlib.cli import main
from simlib.live import DemoAgent, probe, send
from simlib.live.probes.design import ServerFacts
from simlib.scenario.schema import Scenario
from tests.live.fake import Fake
from tests.live.probes import test_verdicts as servers


def saved(report, path):
    report.save(path)
    Scenario.load(path)
    return tomllib.loads(path.read_text(encoding="utf-8"))


def test_json_with_the_address_and_token_from_the_environment(monkeypatch, capsys):
    with Fake() as fake:
        monkeypatch.setenv("A2A_BASE_URL", fake.url)
        monkeypatch.setenv("A2A_VALID_TOKEN", "s3cret")
        assert main(["probe", "--json", "--text", "count me"]) == 0
    out, err = capsys.readouterr()
    probes = json.loads(out)["probes"]
    assert list(probes)[:5] == [
        "duplicate",
        "concurrent_duplicate",
        "changed_payload",
        "dropped_stream",
        "read_after_send",
    ]
    assert all(found["verdict"] == "pass" and found["evidence"] for found in probes.values())
    assert "up to 66 real tasks" in err
    assert fake.requests[-1][1]["Authorization"] == "Bearer s3cret"
    assert fake.tasks["task-1"]["history"][0]["parts"] == [{"text": "count me"}]


def test_a_fail_is_status_1_and_no_breach(capsys):
    with servers.Forgets() as fake:
        assert main(["probe", fake.url, "--only", "duplicate"]) == 1
    out = " ".join(capsys.readouterr().out.split())
    assert out.startswith("This will start up to 9 real tasks")
    assert "duplicate: fail" in out
    assert "optional in A2A" in out


def test_there_is_no_default_address(capsys):
    assert main(["probe"]) == 2
    assert "A2A_BASE_URL" in capsys.readouterr().err


def test_save_keeps_an_existing_file_and_says_so_before_probing(tmp_path, capsys):
    design = tmp_path / "design.toml"
    design.write_text("seed = 7")
    with Fake() as fake:
        command = ["probe", fake.url, "--only", "duplicate", "--save"]
        assert main([*command, str(design)]) == main([*command, str(tmp_path / "no" / "d.toml")]) == 2
        assert (fake.requests, design.read_text()) == ([], "seed = 7")
        assert main([*command, str(design), "--force"]) == 0
    assert "--force" in capsys.readouterr().err
    assert str(Scenario.load(design).strategy) == "message-id"


def test_the_design_of_a_server_with_a_very_long_address_loads():
    text = ServerFacts().to_toml(f"http://127.0.0.1/{'agents/' * 40}", ["everything"])
    assert Scenario.from_toml(text).name.startswith("Probed: http://127.0.0.1/agents/")


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["none", "message-id", "payload-hash", "context-id", "content-hash"])
def test_the_saved_design_names_the_servers_strategy(strategy, tmp_path):
    with DemoAgent(strategy, work=0) as agent:
        report = probe(agent.url, only=["duplicate", "changed_payload"])
    assert saved(report, tmp_path / "design.toml")["strategy"] == strategy


@pytest.mark.parametrize(
    ("server", "only", "table", "key", "value"),
    [
        (servers.RefusesRepeats, ["duplicate", "concurrent_duplicate"], "dedup", "in_flight", "conflict"),
        (servers.CannotStream, ["dropped_stream"], "server", "streaming", False),
        (servers.Aborts, ["dropped_stream"], "server", "on_disconnect", "abort"),
        (servers.RefusesTheContext, ["duplicate"], "client", "context", "server"),
        (Fake, ["duplicate", "window"], "dedup", "window", "100ms"),
    ],
)
def test_the_saved_design_has_what_was_learnt(server, only, table, key, value, tmp_path):
    with server() as fake:
        report = probe(fake.url, only=only, window=0.1 if "window" in only else None)
    assert saved(report, tmp_path / "design.toml")[table][key] == value


def test_serve_until_terminated():
    command = [sys.executable, "-m", "simlib.cli", "serve", "--strategy", "message-id", "--port", "0", "--work", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert send(url, "one", message_id="m1") == send(url, "one", message_id="m1")
        finally:
            server.terminate()
        assert "effects 1" in server.stdout.read()
        assert (server.stderr.read(), server.wait()) == ("", 0)


@pytest.mark.parametrize("command", ["serve", "probe"])
def test_without_the_extra_it_says_how_to_install_it(command):
    hide = "import sys; sys.modules.update(httpx=None, a2a=None, uvicorn=None)"
    script = f"{hide}; from simlib.cli import main; sys.exit(main(sys.argv[1:]))"
    with Fake() as fake:
        words = [command, fake.url] if command == "probe" else [command, "--port", "0"]
        done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert 'pip install ".[live]"' in done.stderr
    assert "Traceback" not in done.stderr
