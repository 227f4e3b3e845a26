"""What the lessons, the guide and the cheat sheet say of a run is so. Each claim quotes the words that make it."""

import re
from functools import cache
from pathlib import Path

import pytest

from simlib import simulate
from simlib.model.run import trace_of
from simlib.model.trace import Sent
from simlib.scenario.fields import Spread
from simlib.scenario.keys import KEYS, differences
from simlib.scenario.strategies import MAIN_STRATEGIES
from simlib.workshop.judging import fault, one
from simlib.workshop.lessons import EXERCISES
from simlib.workshop.lessons.capstone import INCIDENTS, SERVICE
from simlib.workshop.lessons.trials import CRASH_AFTER, DROP_REPLY, TWO_ORDERS
from simlib.workshop.running import lesson_files, read_notebook

DOCS = Path(__file__).parents[2] / "docs"
NOTEBOOKS = {path.name[:2]: read_notebook(path) for path in lesson_files()}


@cache
def names_of(number):
    """The scenarios that a lesson defines. `sliders` is the one that its lab opens with."""
    names = {}
    stubs = dict.fromkeys(("Viewer", "replay", "predict", "exercise", "check", "check_setup"), lambda *_, **__: None)
    stubs["Lab"] = lambda scenario=None: names.update(sliders=scenario or one().load("workshop"))
    for cell in NOTEBOOKS[number].cells:
        if cell.cell_type == "code":
            imports = [line for line in cell.source.splitlines() if line.startswith("from ")]
            exec("\n".join(imports), names)
            names.update(stubs)
            exec("\n".join(line for line in cell.source.splitlines() if line not in imports), names)
    return names


def prose(number):
    return "\n".join(cell.source for cell in NOTEBOOKS[number].cells if cell.cell_type == "markdown")


def times(scenario, step="send.request"):
    return [round(sent.time) for sent in trace_of(scenario, 1).records if isinstance(sent, Sent) and sent.step == step]


def snapshots(scenario, step):
    return [sent.detail for sent in trace_of(scenario, 1).records if isinstance(sent, Sent) and sent.step == step]


def chunks(scenario):
    sent = (each for each in trace_of(scenario, 1).records if isinstance(each, Sent))
    return [(each.label, each.fate) for each in sent if each.label.startswith("chunk")]


def count(scenario, what="duplicated", **changes):
    result = simulate(scenario.vary({key.replace("__", "."): value for key, value in changes.items()}))
    return (result.counts | result.outcomes)[what]


def holds(claim, number):
    helpers = {"times": times, "snapshots": snapshots, "chunks": chunks, "count": count, "Spread": Spread}
    facts = {"EXERCISES": EXERCISES, "STRATEGIES": MAIN_STRATEGIES, "simulate": simulate, "differences": differences}
    return eval(claim, names_of(number) | helpers | facts)


IN_LESSONS = [
    ("01", "waits 5 s for the reply", "order.client.timeout == 5"),
    ("01", "up to 3 attempts in all. The server needs 1 s", "(order.client.attempts, order.server.work) == (3, 1)"),
    ("01", "this work takes 8 s", "slow.server.work == 8"),
    ("01", "all 3 attempts charge the card", "count(slow, 'effects') == 3"),
    ("01", "never hears of any of them", "simulate(slow).frame().belief[1] == 'unknown'"),
    ("01", "lost request within 30 s", "EXERCISES['slow-work'].trials[-1].within == 30"),
    ("01", "about 2 s and one time in a hundred 20 s", "sliders.server.work == Spread(p50=2, p99=20)"),
    ("02", "for 10 s, twice the client's timeout", "short.dedup.window == 10 == 2 * short.client.timeout"),
    (
        "02",
        "go out at 0, 6 and 13 s. The second finds",
        "(times(short), count(short, 'dedup_hits')) == ([0, 6, 13], 1)",
    ),
    ("02", "up to 6 attempts", "EXERCISES['size-the-window'].start.client.attempts == 6"),
    ("02", "room for 120 keys", "EXERCISES['size-the-window'].trials[-1].most_keys == 120"),
    ("02", "The resend arrives at 6 s", "times(late)[1] == 6 and late.server.work == 9"),
    ("02", "sends at 0, 6, 13 and 22 s", "times(sliders.vary({'network.reply_loss': 1})) == [0, 6, 13, 22]"),
    ("03", "The client reads at 6 s", "times(lagging, 'read.request')[0] == 6 and lagging.server.read_lag == 10"),
    ("03", '"absent" 8 times in a row', "EXERCISES['overtake'].target.client.confirm_absent == 8"),
    ("03", "no reply for 2 s", "careful.proxy.retry_after == 2"),
    ("04", "not charged either way", "count(reused, 'effects') == count(reused, 'effects', strategy='payload-hash')"),
    ("04", "has become a clean failure", "count(reused, 'clean_failure', strategy='payload-hash') == 1"),
    ("05", "at the third chunk", "chunks(gives_up)[2] == ('chunk 3', 'dropped')"),
    ("05", "holds 2 of the 6 chunks", "[fate for _, fate in chunks(gives_up)].count('delivered') == 2"),
    ("05", "GetTask gave the client 3 chunks", "snapshots(appends, 'read.reply') == ['3 chunks']"),
    ("05", "the snapshot brought the same 3", "snapshots(appends, 'subscribe.reply') == ['3 chunks']"),
    (
        "05",
        "skips what it has seen",
        "count(replayed, 'repeated_events') > 0 == count(replayed, 'repeated_events', client__event_dedup=True)",
    ),
    (
        "05",
        "gets over all three drops",
        "(three := [{'do': 'drop', 'at': at} for at in ('stream.event', 'read.reply', 'subscribe.reply')])"
        " and [count(stream, what, faults=three) for what in ('faults_fired', 'exactly_once')] == [3, 1]",
    ),
    ("05", "If the first reply is lost", "count(stream, 'effects', faults=[{'do': 'drop', 'at': 'send.reply'}]) == 2"),
    ("06", "the client is left in doubt", "count(hung, 'in_doubt') == 1"),
    ("06", "takes 10 s, with the charge half way", "(order.server.work, order.server.effect_at) == (10, 0.5)"),
    (
        "06",
        "rate is zero, and cards were charged twice",
        "simulate(bad_day).metrics.duplicate_rate == 0 < count(bad_day)",
    ),
    ("06", "the rate goes *up*", "simulate(bad_day.vary(strategy='message-id')).metrics.duplicate_rate > 0"),
    ("08", "**5 changes**", "EXERCISES['harden'].most_changes == 5"),
    ("08", "**6 calls an order**", "EXERCISES['harden'].trials[0].most_calls == 6"),
    ("08", "8 s at the median, and 90 s", "checkout.server.work == Spread(p50=8, p99=90)"),
    ("08", "on your design", "list(differences(checkout, EXERCISES['harden'].start)) == ['workload.intents']"),
]

OF_SLIDERS = [
    (
        "00",
        "hurt `none` most",
        "max(STRATEGIES, key=lambda name: count(sliders, strategy=name, network__reply_loss=0.4)) == 'none'",
    ),
    (
        "00",
        "the two keyed strategies, and no others",
        "[count(sliders, strategy=name, dedup__window='1h') > 0 for name in STRATEGIES] == [True, False, True, False]",
    ),
    (
        "01",
        "Lost requests bring none",
        "count(sliders) > 0 == count(sliders, client__timeout=120, network__request_loss=0.3)",
    ),
    ("01", "Lost replies do", "count(sliders, client__timeout=600, network__reply_loss=0.1) > 0"),
    (
        "02",
        "The steps are at 6, 13 and 22 s",
        "(n := [count(sliders, dedup__window=each) for each in (1, 5.9, 6.1, 12.9, 13.1, 21.9, 22.1)])"
        " and n[0] == n[1] > n[2] == n[3] > n[4] == n[5] > n[6] == 0",
    ),
    ("02", "out of the window", "count(sliders, dedup__window=23, client__timeout=10) > 0"),
    (
        "03",
        "removes most duplicates, and a key removes all",
        "count(sliders, strategy='none') / 2 > count(sliders) > 0 == count(sliders, strategy='message-id')",
    ),
    (
        "04",
        "false successes into clean failures",
        "count(sliders, 'false_success') == 0 < count(sliders, 'false_success', strategy='message-id')"
        " == count(sliders, 'clean_failure')",
    ),
    ("04", "no more orders", "count(sliders, 'effects') == count(sliders, 'effects', strategy='message-id')"),
    ("04", "duplicates return", "count(sliders) == 0 < count(sliders, dedup__window=0)"),
    ("05", "Cuts cause no duplicates", "count(sliders) == 0 < count(sliders, network__reply_loss=0.1)"),
    (
        "06",
        "under every strategy",
        "all(count(sliders, bad, strategy=name) for name in STRATEGIES for bad in ('false_failure', 'clean_failure'))",
    ),
    (
        "06",
        "removes both",
        "count(sliders, 'exactly_once', server__on_restart='resume', server__effect_key=True) == 300",
    ),
    (
        "08",
        "in doubt, and still charges none twice",
        "(lossy := sliders.vary(EXERCISES['harden'].solution, network={'reply_loss': 0.4}))"
        " and count(lossy) == 0 < count(lossy, 'in_doubt')",
    ),
]

READS, KEYED = {"strategy": "read-before-resend"}, {"strategy": "message-id"}
IN_CHEAT_SHEET = [
    ("a lost reply;", one({}, DROP_REPLY)),
    ("outlasts the timeout", one({"server.work": 8})),
    ("a read that lags", one(READS | {"server.read_lag": 10}, DROP_REPLY)),
    ("is overtaken", one(READS, fault("delay", "send.request", by=20))),
    ('counts as "absent"', one(READS | {"client.failed_read": "resend"}, DROP_REPLY, fault("drop", "read.reply"))),
    ("a proxy's retry", one(READS | {"proxy.retries": 1, "server.work": 3})),
    ("no contextId", one(READS | {"client.context": "server"}, DROP_REPLY)),
    ("a new id for each attempt", one(KEYED | {"client.message_id": "per-attempt"}, DROP_REPLY)),
    ("a short window", one(KEYED | {"dedup.window": 3}, DROP_REPLY)),
    ("a key stored late", one(KEYED | {"dedup.claim": "on-finish", "server.work": 9})),
    ("by each replica", one(KEYED | {"dedup.store": "memory", "server.replicas": 2}, DROP_REPLY)),
    ("a reused id", one(KEYED | TWO_ORDERS | {"client.id_reuse_rate": 1})),
    ("one scope for all", INCIDENTS["incident-4"]),
    ("what gives `message-id`", one({"strategy": "payload-hash", "dedup.window": 3}, DROP_REPLY)),
    ("a timestamp", one({"strategy": "payload-hash", "client.payload": "timestamped"}, DROP_REPLY)),
    ("a second request in it", one(TWO_ORDERS | {"strategy": "context-id"})),
    ("again, on purpose", one(TWO_ORDERS | {"strategy": "content-hash", "workload.repeat_rate": 1})),
    ("is then failed", one(KEYED, CRASH_AFTER)),
    ("if it is resumed", one(KEYED | {"server.on_restart": "resume"}, CRASH_AFTER)),
]


@pytest.mark.parametrize(("number", "words", "claim"), IN_LESSONS, ids=[row[1] for row in IN_LESSONS])
def test_a_lesson_says_what_is_so(number, words, claim):
    assert words in prose(number)
    assert holds(claim, number)


@pytest.mark.parametrize(("number", "words", "claim"), OF_SLIDERS, ids=[row[1] for row in OF_SLIDERS])
def test_the_guide_says_what_the_sliders_show(number, words, claim):
    assert re.search(rf"^\| {number} \|.*{re.escape(words)}", (DOCS / "facilitator.md").read_text("utf-8"), re.M)
    assert holds(claim, number)


@pytest.mark.parametrize(("words", "scenario"), IN_CHEAT_SHEET, ids=[row[0] for row in IN_CHEAT_SHEET])
def test_the_cheat_sheet_names_the_right_outcome(words, scenario):
    row = next(line for line in (DOCS / "cheat-sheet.md").read_text("utf-8").splitlines() if words in line)
    assert count(scenario, row.split("|")[-2].strip().replace(" ", "_")) > 0


def test_the_capstone_lists_the_settings_that_its_service_has():
    rows = re.findall(r"^\| `([\w.]+)` \| `(.+?)` \|", prose("08"), re.MULTILINE)
    assert len(rows) == 10
    assert all(KEYS[key].text(KEYS[key].get(SERVICE)) == value.lower() for key, value in rows)


def test_the_hint_on_the_window_does_its_sum_right():
    exercise = EXERCISES["size-the-window"]
    assert f"That makes {times(exercise.start.vary({'network.reply_loss': 1}))[-1]} s." in exercise.hints[-1]
