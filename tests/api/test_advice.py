import json

import pytest

from simlib import LabError, Scenario, Strategy, advice, check, compare, gate, report, simulate
from simlib.analysis.review.advice import advising
from simlib.analysis.sampling.sampler import sample
from simlib.api.advice import Advice
from simlib.cli import main

NO_DUPLICATE = {"holds": ["no_duplicate"], "faults": 1, "kinds": ["drop", "duplicate"]}
LOSSY = Scenario(workload={"per_day": 7300}, network={"reply_loss": 0.03}, require=NO_DUPLICATE)


def advised(scenario, **arguments):
    return advice(scenario, intents=400, **arguments)


def with_few_bad(scenario, **limits):
    require = {"holds": "no_false_success", "faults": 0, "per_day": limits or {"bad": 20}}
    return scenario.vary({"workload.per_day": 1000}, require=require)


def flat(result):
    return " ".join(repr(result).split())


@pytest.fixture(scope="module")
def lossy():
    return advised(LOSSY.vary({"require.kinds": "drop"}))


def test_each_side_gets_an_alternative_of_its_own(lossy):
    assert lossy.changes == [{"strategy": "message-id"}, {"strategy": "read-before-resend"}]
    assert [each["builders"] for each in lossy.to_dict()["changes"]] == [["agent"], ["caller"]]
    assert "Alternative 2: the caller alone" in flat(lossy)
    assert all(gate(design) for design in lossy.designs)


def test_each_step_says_what_to_build_and_how_to_confirm_it(lossy):
    (step,) = json.loads(json.dumps(lossy.to_dict()))["changes"][0]["steps"]
    assert (step["from"], step["to"], step["fix"]) == ("none", "message-id", "Deduplicate by messageId")
    assert step["build"] in flat(lossy)
    assert "a2a-lab probe URL --only duplicate" in flat(lossy)


def test_the_verdict_states_its_bounds_and_proves_nothing(lossy):
    assert "up to 1 fault (lost messages)" in flat(lossy)
    assert "prove" not in flat(lossy)


def test_the_figures_are_those_of_compare(lossy):
    data = lossy.to_dict()
    compared = compare(LOSSY.vary({"require.kinds": "drop"}), *lossy.designs, intents=400).to_dict()["designs"]
    assert [each["figures"] for each in (data["before"], *data["changes"])] == [each["figures"] for each in compared]


@pytest.mark.slow
def test_check_gate_advice_and_report_share_each_verdict():
    # Only the file's own load breaks this: tasks queue for the one worker until their clients resend.
    busy = Scenario(workload={"interval": "1.1s", "arrivals": "poisson"}, server={"workers": 1, "work": "0.9s"})
    busy = busy.vary(require={"holds": "no_duplicate", "faults": 0})
    review = report(busy, intents=400)
    verdicts = [(review.advice.to_dict()["needs_before"], busy, False)]
    verdicts += [(review.advice.to_dict()["needs"], review.advice.design, True)]
    for said, design, is_met in verdicts:
        assert said == gate(design, intents=400).to_dict()["needs"]
        assert said[0]["met"] is check(design).holds is is_met
    assert review.check.properties["no_duplicate"].holds is False


def test_a_search_that_stops_early_passes_nothing_and_the_best_gets_the_whole_search():
    require = {"holds": "no_duplicate,no_false_success", "faults": 2, "kinds": "drop,duplicate"}
    design = with_few_bad(Scenario(network={"reply_loss": 0.03})).vary({"require.per_day.bad": 9}, require=require)
    best, caller = advised(design).to_dict()["changes"]
    assert (best["unmet"], caller["builders"]) == ([], ["caller"])
    assert [each["met"] for each in caller["needs"][:2]] == [False, None]
    only = advised(
        design.vary({"require.holds": "no_duplicate,no_false_success,no_doubt", "client.attempts": 1}),
        keep="strategy,server",
    )
    assert only.changes
    assert only.to_dict()["needs"] == gate(only.design, intents=400).to_dict()["needs"]


OUTLASTED = Scenario(
    client={"timeout": "7s"},
    server={"work": "11s"},
    require={"holds": "no_duplicate,no_stuck_task", "faults": 1, "kinds": "drop"},
)


def test_a_design_that_is_broken_with_no_fault_is_searched_no_further():
    found = advised(OUTLASTED)
    assert [each["met"] for each in found.to_dict()["needs_before"]] == [False, None]
    assert found.unmet == []
    assert "stopped early" in flat(found)


@pytest.mark.parametrize("keep", ["server", "strategy,client,server,dedup"], ids=["a fix leaves it", "no fix"])
def test_that_search_is_finished_if_the_choice_turns_on_it(keep):
    found = advised(OUTLASTED.vary({"require.kinds": "drop,hang"}), keep=keep)
    assert bool(found.changes) == (keep == "server")
    assert [each["met"] for each in found.to_dict()["needs_before"]] == [False, False]


def test_save_edits_the_users_own_text_and_takes_any_alternative(tmp_path, capsys):
    before, after = tmp_path / "before.toml", tmp_path / "after.toml"
    before.write_text("# Mine.\n" + LOSSY.vary({"require.kinds": "drop"}).to_toml(), "utf-8")
    assert main(["advice", str(before), "--intents", "400", "--save", str(after), "--alternative", "2"]) == 0
    lines = after.read_text("utf-8").splitlines()
    lines.remove('strategy = "read-before-resend"')
    assert lines == before.read_text("utf-8").splitlines()
    assert (main(["gate", str(before)]), main(["gate", str(after)])) == (1, 0)
    assert main(["advice", str(before), "--alternative", "2"]) == 2
    assert "needs --save" in capsys.readouterr().err


def test_save_refuses_an_alternative_that_is_not_there_and_a_file_of_another_kind(lossy, tmp_path):
    with pytest.raises(LabError, match="has 2 alternatives, not 3"):
        lossy.save(tmp_path / "new.toml", alternative=3)
    (other := tmp_path / "pyproject.toml").write_text("[project]\n", "utf-8")
    with pytest.raises(LabError):
        lossy.save(other)
    assert other.read_text("utf-8") == "[project]\n"


def test_save_drops_no_requirement_that_is_unmet(tmp_path, capsys):
    before, after = tmp_path / "before.toml", tmp_path / "after.toml"
    before.write_text('workload.per_day = 86400\nnetwork.reply_loss = "5%"\n', "utf-8")
    main(["advice", str(before), "--intents", "400", "--keep", "strategy,server,client", "--save", str(after)])
    said = " ".join(capsys.readouterr().out.split())
    assert "No known fix helps with the kept settings" in said
    assert "default requirements apply" in said
    assert after.read_text("utf-8") == before.read_text("utf-8")
    assert main(["gate", str(after), "--intents", "400"]) == 1


def test_a_kept_setting_is_in_no_alternative():
    assert {"strategy": "message-id"} in advised(LOSSY).changes
    kept = advised(LOSSY, keep="Strategy")
    assert kept.changes == [{"server.effect_key": True}]
    with pytest.raises(LabError, match=r'keep: client.timout: unknown .*; did you mean "client.timeout"'):
        advice(LOSSY, keep="client.timout")


def test_a_design_that_meets_its_requirements_is_left_alone():
    result = advised(design := LOSSY.vary(strategy="message-id"))
    assert (result.changes, result.unmet, result.design) == ([], [], design)
    assert "meets every requirement as it is" in repr(result)


def test_it_names_the_requirement_that_is_unmet_and_meets_the_rest():
    result = advised(LOSSY.vary({"server.reject_rate": 0.2, "require.per_day.clean_failure": 100}))
    assert result.unmet == result.to_dict()["changes"][0]["unmet"] == ["clean_failure"]
    assert "does not meet: at most 100 clean failures a day." in flat(result)
    assert "In a typical one of those cases, the server rejected the task." in flat(result)
    assert gate(result.design, intents=400).needs == {"no_duplicate": True, "clean_failure": False}


def test_a_retry_ships_after_the_downstream_key_and_a_third_party_is_not_the_only_way():
    failing = {"server.failure_rate": 0.03, "server.late_failure_rate": 0.01, "network.reply_loss": 0.02}
    result = advised(with_few_bad(Scenario().vary(failing), bad=9))
    first, *others = result.to_dict()["changes"]
    assert [(step["key"], step["after"]) for step in first["steps"]] == [
        ("server.effect_key", []),
        ("strategy", []),
        ("client.on_failed", [1]),
    ]
    assert "Do not ship it before step 1, or else a task that failed after its effect repeats" in flat(result)
    assert "This step has a risk: with no downstream idempotency key" in flat(result)
    assert others
    assert not any("third party" in each["builders"] for each in others)


def test_a_retry_that_opens_a_hole_is_recommended_with_its_downstream_key():
    design = Scenario(strategy="message-id", require={"holds": "no_false_failure", "faults": 1, "kinds": "fail"})
    assert advised(design).changes == [
        {"client.on_failed": "new-task", "server.effect_key": True},
        {"client.on_failed": "new-task"},
    ]


def test_a_retry_names_the_downstream_key_that_it_relies_on():
    design = Scenario(server={"effect_key": True}, require={"holds": "no_false_failure", "faults": 1, "kinds": "fail"})
    assert "It relies on the downstream idempotency key that the design already has." in flat(advised(design))


def test_the_window_is_that_of_the_recommended_design():
    design = LOSSY.vary({"strategy": "message-id", "dedup.window": "7s", "require.kinds": "drop", "require.faults": 2})
    result = advised(design.vary({"client.attempts": 2, "require.holds": "no_duplicate,no_doubt"}), keep="server")
    assert result.design.client.attempts > 2
    assert result.design.dedup.window >= result.window > 7
    assert all(design.dedup.window > 7 for design in result.designs)


@pytest.mark.slow
def test_a_short_lock_is_never_offered_as_a_gain():
    locked = {"strategy": "message-id", "client.timeout": "17s", "dedup": {"in_flight": "conflict", "lock": "30s"}}
    server = {"work": {"p50": "2.3s", "p95": "11s", "p99": "34s"}, "effect_key": True}
    result = advice(with_few_bad(Scenario(server=server).vary(locked), bad=2), intents=2000)
    assert result.changes
    assert all(design.dedup.lock >= 30 and design.client.timeout <= 60 for design in result.designs)


def test_keys_that_each_replica_keeps_apart_are_shared_although_another_fix_hides_the_duplicates():
    fleet = {
        "server": {"replicas": 3, "work": "7s"},
        "dedup.store": "memory",
        "proxy": {"retries": 1, "try_timeout": 4},
    }
    design = Scenario(strategy="message-id", client={"timeout": "29s"}, workload={"interval": "31s"}).vary(fleet)
    assert advice(design, keep="server.effect_key", intents=100).changes[0]["dedup.store"] == "with-tasks"


def test_guesses_are_shown():
    text = 'client.timeout = "31s"\nguessed.client.timeout = { guess = "31s" }\nrequire.faults = 0\n'
    assert "These settings are guesses: client.timeout = 31s" in flat(advised(Scenario.from_toml(text)))


def test_a_strategy_of_ones_own_can_be_replaced():
    result = advised(LOSSY.vary(strategy=Strategy("mine", lambda message: None)), keep="server")
    assert json.loads(json.dumps(result.to_dict()))["changes"][0]["steps"][0]["from"] == "mine"


@pytest.mark.slow
def test_it_shortens_waits_and_cuts_requests_when_asked():
    patient = LOSSY.vary({"strategy": "message-id", "client.timeout": "4min", "require.wait_p99": "20s"})
    assert advised(patient).design.client.timeout < 20
    hasty = Scenario(strategy="message-id", server={"work": "9s"}, require={"requests_per_intent": 1.1, "faults": 0})
    assert simulate(advised(hasty).design).counts["requests"] == 1000 < simulate(hasty).counts["requests"]


def test_the_job_reuses_a_sample_and_can_be_shown_at_any_step():
    cached, shown, done = sample(LOSSY, 400), set(), []
    for index, step in enumerate(advising(LOSSY, 400, sample=cached)):
        done.append(step.done)
        if step.best and index % 11 == 0:
            assert step.best().sample is cached
            shown.add("recommended changes take 1 step" in flat(Advice(step.best())))
    assert done == sorted(done)
    assert shown == {False, True}


@pytest.mark.slow
def test_a_chain_gets_its_fix_on_the_right_hop_and_no_warning():
    sound = {"strategy": "message-id", "network": {"reply_loss": 0.05}, "client": {"attempts": 6}}
    agents = {"flight": sound, "hotel": sound | {"strategy": "none"}}
    chain = Scenario(strategy="message-id", server={"calls": [*agents]}, agents=agents)
    result = advised(chain.vary(require=NO_DUPLICATE | {"kinds": "drop"}))
    assert "A wait is too short" in result.warnings[0]
    assert [name for name in result.changes[0] if name.endswith("strategy")] == ["agents.hotel.strategy"]
    assert gate(result.design, intents=400)
    assert "on first agent → hotel" in flat(result)
    assert not any(compare(design, design, intents=100).warnings for design in result.designs)
