import codecs
import pickle
from pathlib import Path

import pytest
from hypothesis import given, settings

from simlib import LabError, Scenario, presets
from simlib.scenario.files import parse_value
from simlib.scenario.settings import AGENT_SETTINGS, SETTINGS
from tests.random_scenarios import scenarios

CLEAN = """name = "café"
strategy = "message-id"

[network]
reply_loss = 0.05

[client]
timeout = 120
"""


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-32"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        codecs.BOM_UTF32_BE + CLEAN.encode("utf-32-be"),
        *(CLEAN.replace("0.05", text).encode() for text in ('"5 %"', '"5\u00a0%"', '"0,05"', '"5.0%"')),
        *(CLEAN.replace("120", text).encode() for text in ('"2 Minutes"', '"1m 60s"', '"120"', '"2MIN"')),
        *(CLEAN.replace("message-id", text).encode() for text in ("Message_ID", "messageId", " message id ")),
        CLEAN.replace("[network]", "[Network]").replace("reply_loss", "Reply-Loss").encode(),
    ],
)
def test_a_file_as_people_save_it_loads_the_same(content, tmp_path):
    (tmp_path / "design.toml").write_bytes(content)
    assert Scenario.load(tmp_path / "design.toml") == Scenario.from_toml(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "network.request_loss = 5",
            'network.request_loss: 5 is not a rate from 0 to 1, or a percentage such as "5%"; did you mean "5%"?',
        ),
        ("network.request_loss = nan", "network.request_loss: nan is not a rate"),
        ("client.timeout = inf", "client.timeout: inf is not a duration"),
        ("client.timeout = true", "client.timeout: true is not a duration"),
        ("client.timeout = 0", "client.timeout: must be above 0"),
        ('client.timeout = "-2s"', "is negative"),
        ('client.timeout = "1,500s"', "is ambiguous; write 1500 or 1.500"),
        ('client.timeout = "2 minuts"', 'did you mean "minutes"?'),
        ('client.timeout = "2 months"', "has no known unit"),
        ("client.timeout = 30s", 'write client.timeout = "30s"'),
        ("client.timeout = “30s”", "use straight quotes"),
        ('client.stall_cap = "off"', "client.stall_cap: cannot be off"),
        ("client.attempts = 2.5", "is not a whole number from 1 to 100"),
        ("client.timout = 3", 'client.timout: unknown setting; did you mean "timeout"?'),
        ("client.window = 3", 'did you mean "dedup.window"?'),
        ('client.strategy = "none"', "strategy goes above the first [section]"),
        ("client = { timeout = 1, Timeout = 2 }", "timeout is given twice"),
        ('client.mode = "pooling"', 'is not one of blocking, polling, streaming, push; did you mean "polling"?'),
        ('strategy = "message-id+payload-hash"', "two kinds of idempotency key"),
        ("server.work = { p50 = 9, p99 = 1 }", "server.work: p99 must be at least p50"),
        ("server.work = { p50 = 1, p100 = 9 }", 'server.work: "p100" is not a percentile'),
        ('client.mode = "streaming"\nserver.streaming = false', "contradicts server.streaming"),
        ("workload.intents = 1e9", "is not a whole number from 1 to 1,000,000"),
        ('workload.intents = "10⁴"', "is not a whole number"),
        ('client.timeout = "10²s"', "has no known unit"),
        ('"client.timeout" = 3', "did you mean timeout inside the section client?"),
        ("network.outages = { at = 1, lasts = 2 }", "write [[network.outages]]"),
        ("[agents.hotel]\nserver.busy = { at = 1, lasts = 2 }", "write [[agents.hotel.server.busy]]"),
        ('[faults]\ndo = "drop"', "write [[faults]] with two brackets"),
        ('[[faults]]\ndo = "drop"', "faults[1].at: is missing"),
        ('[[faults]]\ndo = "crash"\nat = "send.reply"', 'faults[1]: "crash" cannot happen at "send.reply"'),
        ('[[faults]]\ndo = "drop"\nat = "send.reply"\nby = 1', 'by goes with "delay", "duplicate" and "pause"'),
        ('[[faults]]\ndo = "drop"\nat = "send.reply"\nintent = 1001', "there is no intent 1001"),
        ("workload.per_day = 200.000", "per_day: 200.000 is ambiguous; write it without the point, as 200000 or 200"),
        ('workload.intents = "1.500"', "1.500 is ambiguous; write it without the point, as 1500"),
        ("server.work = { p50 = 8s, p99 = 1 min }", 'in quotes: write server.work = { p50 = "8s", p99 = "1 min" }'),
        ('server.work = { p50: "8s", p99: 9 }', 'write server.work = { p50 = "8s", p99 = 9 }'),
        ("network.outages = [\n{ at = 10s, lasts = 3 },\n]", 'write { at = "10s", lasts = 3 },'),
        ("server.calls = [flight, hotel]", 'write server.calls = ["flight", "hotel"]'),
        ("[client]\ntimeout: 5s", 'write timeout = "5s"'),
        ("# mine\nclient:\n  timeout: 5s", "this looks like YAML, but a scenario is TOML"),
        ("```toml\nseed = 1\n```", "take out the ``` lines"),
        ("client.poll = 1\n[client]\nreads = 2", "the section client appears a second time at line 2"),
        ("---\nseed: 1", "this looks like YAML"),
        ('{\n  "client": {"timeout": 5}\n}', "this is JSON, but a scenario is TOML"),
        (b"\x89PNG\r\n\x1a\n\0\0\x90", "not a text file"),
        ("format = 2", "needs a newer a2a-recovery-lab"),
        pytest.param("#" * 1_000_001, "the limit for a scenario", id="large"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_cause(text, message):
    with pytest.raises(LabError) as raised:
        Scenario.from_toml(text, "design.toml")
    assert str(raised.value).startswith("design.toml: ")
    assert message in str(raised.value)


@pytest.mark.parametrize("name", ["ÅÄÖ", "“quoted” €5", "é", "Zürich – Größe"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be"])
def test_a_short_file_keeps_its_letters(name, encoding):
    assert Scenario.from_toml(f'name = "{name}"'.encode(encoding)).name == name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        *("", " \n\n", "# seed = 3\n", "[client]\n[require.per_day]\n", "client = {}", "format = 1\n# seed = 3\n"),
        *("format = 1\n[client]\n", 'guessed.strategy = { guess = "none" }'),
    ],
)
def test_a_file_that_sets_nothing_is_refused(text, encoding):
    with pytest.raises(LabError, match=r"mine\.toml: this scenario is empty"):
        Scenario.from_toml(text.encode(encoding), "mine.toml")


@pytest.mark.parametrize("text", [f"# mine\n{Scenario().to_toml()}", "format = 1\n", "format = 1\r\n", "seed = 0"])
def test_a_saved_scenario_of_defaults_opens_even_from_version_0_1(text):
    assert Scenario.from_toml(text) == Scenario()


@pytest.mark.parametrize("changes", [{"agents.hotle": "off"}, {"agents": {"hotle": None}}, {"Agents.hotle": False}])
def test_an_agent_that_is_not_there_cannot_be_taken_out(changes):
    with pytest.raises(LabError, match='there is no agent "hotle"; did you mean "hotel"'):
        Scenario.load("travel-booking").vary(changes)


def test_a_file_cannot_turn_off_a_misspelt_agent():
    with pytest.raises(LabError, match='did you mean "hotel"'):
        Scenario.from_toml('server.calls = ["hotel"]\nagents.hotle = "off"\n[agents.hotel]')


def test_a_point_is_ambiguous_only_where_both_readings_are_allowed():
    read = Scenario.from_toml('workload.per_day = "1.200.000"\nclient = { attempts = 4.000, timeout = 1.500 }')
    assert (read.workload.per_day, read.client.attempts, read.client.timeout) == (1_200_000, 4, 1.5)
    assert type(read.client.timeout) is float


def test_a_value_whose_quotes_the_shell_took_is_shown_mended():
    with pytest.raises(LabError, match=r'in quotes: {p50 = "8s",p99 = "90s"}'):
        parse_value("{p50=8s,p99=90s}")


def test_a_missing_file_suggests_a_preset():
    with pytest.raises(LabError, match='no such file or preset; did you mean "hardened"'):
        Scenario.load("hardend")


def test_a_missing_file_suggests_only_a_file_that_is_like_it(tmp_path):
    (tmp_path / "design.toml").touch()
    with pytest.raises(LabError, match=r'did you mean ".*design\.toml"'):
        Scenario.load(tmp_path / "desing.toml")
    with pytest.raises(LabError, match="lists the presets"):
        Scenario.load(tmp_path / "x.toml")


def test_a_misspelt_agent_is_told_its_name():
    with pytest.raises(LabError, match='did you mean "flight"'):
        Scenario.load("travel-booking").vary({"agents.flite.client.timeout": 3})


def test_an_agent_is_not_lost_to_another_whose_name_differs_by_a_space():
    with pytest.raises(LabError, match="too similar to another agent's name"):
        Scenario(server={"calls": ["pay"]}, agents={"pay": {"ids": "from-task"}, "pay ": {}})


def test_a_file_comes_before_a_preset_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hardened").write_text("seed = 7")
    assert Scenario.load("hardened").seed == 7


def test_a_scenario_is_an_immutable_value():
    scenario = Scenario(network={"reply_loss": "20%"})
    varied = scenario.vary({"server.work.p50": 1, "server.work.p99": 5}, network={"request_loss": 0.1})
    assert (varied.network.reply_loss, varied.network.request_loss, varied.server.work.p99) == (0.2, 0.1, 5)
    assert scenario == Scenario(network={"reply_loss": 0.2}) != varied
    assert len({varied, pickle.loads(pickle.dumps(varied)), eval(repr(varied))}) == 1
    with pytest.raises(ValueError, match="frozen"):
        scenario.network.reply_loss = 0


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(scenarios(name='a "name"\n\\ with\x00\x1b\x7f ☃'))
def test_any_scenario_saves_and_loads_whole(scenario):
    assert Scenario.from_toml(scenario.to_toml()) == scenario
    typed = {name: parse_value(key.text(key.get(scenario))) for name, key in SETTINGS.items()}
    assert Scenario().vary(typed) == scenario


def test_every_setting_has_a_short_label_of_its_own_and_help():
    settings = list((AGENT_SETTINGS | SETTINGS).values())
    assert [each.name for each in settings if not (each.help and 0 < len(each.label) <= 26)] == []
    assert len({each.label for each in settings}) == len(settings)


def test_the_defaults_are_valid_values():
    assert Scenario().vary({name: key.default for name, key in SETTINGS.items()}) == Scenario()


def test_a_format_1_file_opens_whole():
    """The file sets every key of format 1, and must never be edited."""
    text = Path(__file__).with_name("format-1.toml").read_text("utf-8")
    assert Scenario.from_toml(text).without_text().to_toml() == text


def test_presets_are_named_after_their_files():
    assert [Scenario.load(name).name for name in presets()] == list(presets())


def test_vary_takes_keys_in_any_case_and_only_a_dict():
    assert Scenario.load("hardened").vary({"Server.Work.P50": "3s"}).server.work.p50 == 3
    with pytest.raises(LabError, match="vary takes a dict"):
        Scenario().vary("client.timeout=3")


def test_a_client_that_never_polls_may_follow_for_long():
    assert Scenario(client={"stall_cap": "30d"}).client.stall_cap == 30 * 86_400
