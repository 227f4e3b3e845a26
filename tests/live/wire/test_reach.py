"""Credentials, bindings and event streams, in the forms that servers really have."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from simlib.cli import main
from simlib.errors import LabError
from simlib.live import DemoAgent, probe, send
from tests.live.fake import Fake, Raw, error, status

KEY = "k3y/with+signs"
PLACES = {
    "header": lambda path, headers: headers["X-Key"],
    "query": lambda path, headers: parse_qs(urlsplit(path).query).get("X-Key", [None])[0],
    "cookie": lambda path, headers: (headers["Cookie"] or "").removeprefix("X-Key="),
}


class WantsKey(Fake):
    def __init__(self, where="header", old=False):
        super().__init__()
        self.where, self.old = where, old

    def card(self):
        new = {"apiKeySecurityScheme": {"location": self.where, "name": "X-Key"}}
        old = {"type": "apiKey", "in": self.where, "name": "X-Key"}
        return super().card() | {"securitySchemes": {"key": old if self.old else new}}

    def post(self, path, *call):
        return super().post(path, *call) if PLACES[self.where](path, self.caller.headers) == KEY else Raw(status=401)


@pytest.mark.parametrize("where", PLACES)
@pytest.mark.parametrize(("old", "argument"), [(False, "api_key"), (True, "token")])
def test_an_api_key_goes_where_the_card_says(where, old, argument):
    with WantsKey(where, old) as fake:
        assert send(fake.url, "hello", **{argument: KEY}).state == "COMPLETED"
    assert fake.requests[-1][1]["Authorization"] is None


def test_a_missing_or_wrong_key_is_called_a_key():
    with WantsKey() as fake:
        with pytest.raises(LabError, match="wants an API key in the header X-Key") as raised:
            probe(fake.url)
        with pytest.raises(LabError, match="refused the API key"):
            probe(fake.url, api_key="another")
    assert "bearer" not in str(raised.value)


def test_no_secret_is_printed_or_saved(monkeypatch, capsys, tmp_path):
    class Echoes(WantsKey):
        def repeat(self, task, message):
            headers = self.caller.headers
            return error(-32602, f"{self.caller.path} {KEY} {headers['X-Sign'].split()[1]} {headers['Authorization']}")

    secrets = {"A2A_API_KEY": KEY, "A2A_VALID_TOKEN": "first-token", "A2A_SECOND_TOKEN": "second-token"}
    for name, secret in secrets.items():
        monkeypatch.setenv(name, secret)
    with Echoes("query") as fake:
        words = ["--header", "X-Sign: Basic c2lnbg==", "--only", "duplicate", "--only", "second_caller"]
        assert main(["probe", fake.url, *words, "--save", str(tmp_path / "d.toml")]) == 0
    shown = " ".join("".join(capsys.readouterr()).split()) + (tmp_path / "d.toml").read_text()
    assert "/?X-Key=[token] [token] [header] Bearer [token]" in shown
    assert not any(secret in shown for secret in ("k3y", "c2lnbg", "first-token", "second-token"))


def test_a_key_in_the_address_is_sent_but_not_printed_or_saved(capsys, tmp_path):
    with Fake() as fake:
        command = ["probe", f"{fake.url}/rpc?key=hunter2", "--only", "read_after_send", "--json"]
        assert main([*command, "--save", str(tmp_path / "d.toml")]) == 0
        fake.post = lambda *request: Raw(status=401)
        assert main(command) == 2
    assert {path for path, _, body in fake.requests if body} == {"/rpc?key=hunter2"}
    assert "hunter2" not in "".join(capsys.readouterr()) + (tmp_path / "d.toml").read_text()


def test_headers_extensions_history_and_the_cards_version():
    class Extended(Fake):
        def card(self):
            extensions = [{"uri": "urn:needed", "required": True}, {"uri": "urn:optional"}]
            return super().card() | {"capabilities": {"extensions": extensions}}

    with Extended() as fake:
        report = probe(fake.url, only="read_after_send", headers={"X-Team": "pay"}, extensions="urn:mine")
    (_, for_card, _), *calls = fake.requests
    assert (for_card["A2A-Version"], for_card["X-Team"]) == ("1.0", "pay")
    assert {(each["A2A-Extensions"], each["X-Team"]) for _, each, _ in calls} == {("urn:mine, urn:needed", "pay")}
    assert all("historyLength" in json.dumps(body) for _, _, body in calls)
    assert "urn:needed" in report.notes[0]


@pytest.mark.parametrize("refusal", [error(-32603, "no such session"), Raw(status=500), Raw(status=403), error(7, "?")])
def test_it_goes_on_without_a_context_whatever_refuses_it(refusal):
    class Refuses(Fake):
        def SendMessage(self, params):
            return refusal if "contextId" in params["message"] else super().SendMessage(params)

    with Refuses() as fake:
        report = probe(fake.url, only="duplicate")
    assert report.probes["duplicate"].verdict == "pass"
    assert "refused a contextId" in report.notes[0]


def test_a_passing_error_is_not_taken_for_a_refused_context():
    class Stumbles(Fake):
        def SendMessage(self, params):
            return Raw(status=503) if len(self.methods) == 1 else super().SendMessage(params)

    with Stumbles() as fake:
        assert probe(fake.url, only="read_after_send").notes == ()


@pytest.mark.parametrize(("start", "end"), [("\ufeff", "\n"), ("", "\r"), ("", "\r\n"), (": hello\n\n", "\n")])
def test_event_streams_with_a_bom_or_any_line_end(start, end):
    class Odd(Fake):
        def SendStreamingMessage(self, params):
            task = self.new_task(params["message"])
            task["status"] = {"state": "TASK_STATE_WORKING"}
            return self.stream({"task": task})

        def SubscribeToTask(self, params):
            task = self.tasks[params["id"]]
            return self.stream({"task": task | {"note": "a\u2028b"}}, status(task, "COMPLETED"))

        def stream(self, *results):
            texts = (json.dumps({"jsonrpc": "2.0", "id": 1, "result": each}, ensure_ascii=False) for each in results)
            yield (start + "".join(f"data: {text}{end}{end}" for text in texts)).encode()
            self.stopped.wait()

    with Odd() as fake:
        found = probe(fake.url, only="dropped_stream").probes["dropped_stream"]
    assert found.verdict == "pass"
    assert "snapshot WORKING; status COMPLETED" in found.evidence


def test_the_address_of_an_http_json_endpoint_chooses_that_binding():
    with DemoAgent(work=0) as agent:
        report = probe(f"{agent.url}/rest", only="read_after_send")
    assert (report.binding, report.protocol, report.failed) == ("HTTP+JSON", "1.0", False)
