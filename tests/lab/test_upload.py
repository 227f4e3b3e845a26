import pytest
from playwright.sync_api import expect

from simlib import Lab, LabError, Scenario, init
from simlib.lab.upload import check_size, uploaded
from simlib.scenario.files import preset_path
from simlib.shipped import notebooks_folder
from tests.browser import access_faults, control
from tests.lab import messages
from tests.lab.visit import OPEN_SMALL, download, enter, live_scenario, upload

EXAMPLE = notebooks_folder() / "made_up_calls.csv"
GUESSED = """\
# Mine.
workload.intents = 9
client.timeout = "31s"  # Ask the gateway's team.
guessed.strategy = { guess = "none" }
guessed.client.timeout = { guess = "31s", warnings = ["<b>The tail is unknown."] }
"""


def test_an_uploaded_log_shows_its_fit_and_becomes_the_scenario(notebook):
    lab = notebook.run(OPEN_SMALL).locator(".a2a-lab")
    upload(lab, b"took\n" + b"12\n" * 60, "calls.csv")
    dialog = lab.get_by_role("dialog")
    dialog.get_by_role("radio", name="has a median of 12 ms").check()
    assert access_faults(dialog) == []
    dialog.get_by_role("button", name="Read the log").click()
    dialog.get_by_role("button", name="Close").click()
    assert "12ms" in download(lab, "Download")
    upload(lab, EXAMPLE.read_bytes(), EXAMPLE.name)
    expect(dialog.locator("svg.a2a-fit")).to_be_visible()
    assert access_faults(dialog) == []
    notebook.page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    fitted = init(None, log=EXAMPLE)
    assert download(lab, "Download") == fitted.text
    assert live_scenario(notebook) == fitted.scenario


def test_guesses_are_listed_and_marked_until_they_are_set_or_confirmed(notebook):
    lab = notebook.run(OPEN_SMALL).locator(".a2a-lab")
    notice = lab.locator(".a2a-guesses")
    upload(lab, GUESSED.encode())
    expect(notice).to_contain_text("client.timeout = 31s")
    expect(lab.locator(".a2a-warnings")).to_contain_text("<b>The tail is unknown.")
    expect(lab.locator(".a2a-guessed")).to_have_count(4)  # Each is at the top, and also in its group.
    assert access_faults(lab) == []

    enter(lab, "client.timeout", "47s")
    expect(control(lab, "client.timeout")).not_to_contain_class("a2a-guessed")
    expect(lab.locator(".a2a-warnings")).to_be_empty()
    lab.get_by_role("button", name="Confirm strategy = none").click()
    expect(notice).to_be_hidden()
    assert download(lab, "Download") == GUESSED.partition("guessed.")[0].replace("31s", "47s")


def send_file(lab, text):
    return messages.send_file(lab, text.encode())["problem"]


def test_an_upload_keeps_its_comments_and_guesses_and_an_empty_one_changes_nothing():
    lab = Lab(Scenario(workload={"intents": 3}))
    assert not send_file(lab, GUESSED)
    assert "mine.toml: this scenario is empty" in send_file(lab, "# Nothing yet.")
    assert not messages.enter(lab, "workload.intents", "7")
    shown = lab._controls._shown
    assert shown["file"]["text"] == GUESSED.replace("= 9", "= 7")
    assert (shown["guesses"], len(shown["fit_warnings"])) == ({"strategy": "none", "client.timeout": "31s"}, 1)
    assert not messages.send(lab, "confirm", "client.timeout")
    assert (lab._controls._shown["guessed"], lab._controls._shown["fit_warnings"]) == (["strategy"], [])


def test_the_download_of_a_changed_preset_keeps_its_comments():
    lab = Lab(Scenario(workload={"intents": 3}))
    messages.send(lab, "preset", "stock-sdk")
    messages.enter(lab, "seed", "17")
    assert lab._controls._shown["file"]["text"].replace("seed = 17\n", "") == preset_path("stock-sdk").read_text(
        "utf-8"
    )


def test_a_log_comes_in_parts_and_its_questions_are_answered_in_the_lab():
    lab, log = Lab(opening := Scenario(seed=3)), b"took\n" + b"12\n" * 60
    asked = messages.send_file(lab, log, "<b>.csv", part=50)
    assert (asked["problem"], lab.scenario) == ("", opening)
    assert 'name="unit" value="ms"' in asked["dialog"] and "&lt;b&gt;.csv" in asked["dialog"]
    assert "60 calls" in messages.send_file(lab, log, "calls.csv", part=50, unit="ms")["dialog"]
    assert lab.scenario == uploaded(log, "calls.csv", {"unit": "ms"})[0] != opening


def test_a_filter_is_offered_for_a_log_with_several_kinds_of_call_whatever_its_name():
    log = b"duration_ms,route\n" + b"12,/pay\n730,/refund\n" * 60
    assert 'name="only"' in uploaded(log, "calls.csv")[1]
    assert 'name="only"' not in uploaded(log, "only=pay.csv", {"only": "route=/pay"})[1]


def test_a_filter_is_offered_for_the_table_of_a_known_tool():
    rows = (f"{1767225600000 + 1370 * n},{213 + n},{('Pay', 'Refund')[n % 2]}\n" for n in range(120))
    page = uploaded(f"timeStamp,elapsed,label\n{''.join(rows)}".encode(), "load.csv")[1]
    assert "JMeter" in page
    assert 'name="only"' in page


def test_a_file_past_its_limit_is_refused_by_its_size_alone():
    check_size("big.CSV", 250_000_000)
    for name, size, limit in ("big.CSV", 250_000_001, "250 MB"), ("big.toml", 1_000_001, "1 MB"):
        with pytest.raises(LabError, match=f"{name}: larger than {limit}"):
            check_size(name, size)
    assert uploaded(b"seed = 4", "mine.txt") == (Scenario(seed=4), "")
