import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median

import pytest

from simlib import LabError, init
from simlib.scenario.spread import p50
from tests.analysis.logs.made_up import as_jaeger, as_otlp, as_zipkin, counted, fitted, span, warned

TRACES = range(60)


def call(trace, parent, caller, callee, start, length, **more):
    """Return a client's span and, beneath it, the server's, which is 0.1 s shorter."""
    id = f"{parent}-{callee}-{start}"
    return [
        span(trace, f"to {id}", parent, caller, start, length, "client", name=f"POST {callee}", **more),
        span(trace, id, f"to {id}", callee, start + 0.05, length - 0.1, **more),
    ]


def trip(trace, hotel_at=5, hotel_fails=False):
    """The planner works for 3 s of its own, part of it in a database. Flight works for 1.9 s, and waits 2 s to pay."""
    return [
        span(
            trace,
            "top",
            "",
            "planner",
            0,
            hotel_at + 2 if hotel_fails else max(5, hotel_at + 2) + 2,
            failed=hotel_fails,
        ),
        span(trace, "query", "top", "planner", 0.2, 0.5, "client", name="SELECT"),
        span(trace, "plan", "top", "planner", 0.9, 6, "internal"),
        *call(trace, "plan", "planner", "flight", 1, 4),
        *call(trace, "plan-flight-1", "flight", "pay.example", 2, 2),
        *call(trace, "plan", "planner", "hotel", hotel_at, 2, failed=hotel_fails),
    ]


def works(design):
    return {name: round(p50(hop.server.work), 2) for name, hop in design.hops.items()}


WRITERS = {
    "OTLP": as_otlp,
    "OTLP lines": partial(as_otlp, lines=True),
    "OTLP after logs": lambda spans: '{"resourceLogs": []}\n{}\n{"resourceMetrics": []}\n' * 400 + as_otlp(spans),
    "Jaeger": as_jaeger,
    "Zipkin": as_zipkin,
    "Zipkin by trace": partial(as_zipkin, nested=True),
    "Zipkin with shared ids": partial(as_zipkin, shared=True),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_traces_give_the_tree_and_each_agents_own_work_and_failures(write):
    design = fitted(write([each for n in TRACES for each in trip(n, hotel_fails=n % 10 == 0)][::-1])).scenario
    assert design.callers == {"flight": "", "pay-example": "flight", "hotel": ""}
    assert works(design) == {"": 3, "flight": 1.9, "pay-example": 1.9, "hotel": 1.9}
    assert [hop.server.failure_rate for hop in design.hops.values()] == [0, 0, 0, 0.1]
    assert (design.workload.per_day, design.server.call_order) == (1440, "in-turn")


@pytest.mark.parametrize(
    ("usual", "other"),
    [('"code": 2', '"code": "2"'), ('"kind": 3', '"kind": 3.0'), ('"spanId": "top"', '"spanId": "TOP"')],
)
def test_other_spellings_of_the_same_spans_give_the_same_design(usual, other):
    content = as_otlp([each for n in TRACES for each in trip(n, hotel_fails=n % 10 == 0)])
    assert usual in content
    assert fitted(content.replace(usual, other)).text == fitted(content).text


def with_good_hotel_calls(good):
    def spans(n):
        return [span(n, "top", "", "planner", 0, 5), *call(n, "top", "planner", "hotel", 1, 2, failed=n >= good)]

    return as_otlp([each for n in TRACES for each in spans(n)])


@pytest.mark.parametrize("good", [0, 1, 6, 9])
def test_an_agent_below_that_nearly_always_fails_is_refused_by_name(good):
    with pytest.raises(LabError, match=r'too few to fit: .* of "hotel" that ended well, among 60'):
        fitted(with_good_hotel_calls(good))


def test_ten_good_calls_give_an_agent_below_its_median():
    assert works(fitted(with_good_hotel_calls(10)).scenario)["hotel"] == 1.9


def test_calls_whose_callers_span_was_lost_are_named():
    result = fitted(as_otlp([each for n in TRACES for each in trip(n) if n > 2 or each["id"] != "to plan-hotel-5"]))
    assert warned(result, 'leaves out 3 calls to "hotel", with no caller')


def test_waits_that_overlap_are_taken_off_once():
    design = fitted(as_otlp([each for n in TRACES for each in trip(n, hotel_at=1.01)])).scenario
    assert (works(design)[""], design.server.call_order) == (3, "at-once")


def test_a_lost_call_and_the_backoff_after_it_are_no_work():
    spans = []
    for n in TRACES:
        lost, _ = call(n, "top", "a", "b", 1, 5, failed=True)
        spans += [span(n, "top", "", "a", 0, 12), *call(n, "top", "a", "b", 8, 3), *[lost] * (n < 50)]
    result = fitted(as_otlp(spans))
    assert works(result.scenario) == {"": 2, "b": 2.9}
    assert result.scenario.agents["b"].network.request_loss == pytest.approx(50 / 110, abs=0.001)


@pytest.mark.parametrize("lost_count", [20, 140])
@pytest.mark.parametrize("choices", [{}, {"only": "span=POST /"}])
def test_client_spans_with_an_error_and_no_server_span_are_lost_or_refused_calls(lost_count, choices):
    def spans(n):
        client, server = span(n, "c", "", "user", 0, 2, "client", n < lost_count), span(n, "s", "c", "a", 0, 1.7)
        return [client | {"name": "POST"}] if n < lost_count else [client | {"name": "POST"}, server]

    result = fitted(as_otlp([each for n in range(200) for each in spans(n)]), **choices)
    design = result.scenario
    assert (design.network.request_loss, design.server.failure_rate) == (lost_count / 200, 0)
    assert (design.server.work, design.workload.per_day) == (1.7, 1440)
    assert counted(result)["error"] == (lost_count, "lost or refused calls")
    assert "network.request_loss" not in result.to_dict()["guessed"]


def test_the_resend_of_a_lost_call_is_no_new_intent():
    lost = [call(n, "", "user", "a", 0, 1, failed=True)[0] for n in TRACES]
    spans = lost + [each for n in TRACES for each in call(n, "", "user", "a", 5, 2)]
    assert fitted(as_otlp(spans)).scenario.workload.per_day == 1440


@pytest.mark.parametrize("write", [as_otlp, as_jaeger, as_zipkin])
def test_http_codes_in_spans_give_no_measured_failure_rate(write):
    codes = ["200"] * 57 + ["500"] * 3 + ["503", "429", "404"]
    spans = [
        span(n, "a", "", "a", 0, 1, failed=code > "5", **{"http.status_code": code}) for n, code in enumerate(codes)
    ]
    result = fitted(write(spans))
    assert result.to_dict()["guessed_values"]["server.failure_rate"] == "5%"
    assert [counted(result)[code][1] for code in codes[-3:]] == ["refusals", "refusals", "rejected requests"]


def test_a_task_that_failed_in_an_http_200_is_a_failure():
    tags = {"a2a.method.name": "SendMessage", "http.status_code": "200"}
    states = [{"a2a.task.state": "TASK_STATE_FAILED" if n < 92 else "TASK_STATE_COMPLETED"} for n in range(396)]
    result = fitted(as_otlp([span(n, "a", "", "a", 0, 1, **tags, **state) for n, state in enumerate(states)]))
    assert result.to_dict()["measured"]["server.failure_rate"]["value"] == "23.2%"


def test_a_resend_that_joins_a_failed_task_is_no_second_failure():
    def send(n, id):
        state = "TASK_STATE_FAILED" if n < 6 else "TASK_STATE_COMPLETED"
        tags = {"a2a.method.name": "SendMessage", "a2a.task.id": f"t{n}", "a2a.message.id": f"m{n}"}
        return span(n, id, "", "a", 0, 1, **tags, **{"a2a.task.state": state})

    design = fitted(as_otlp([send(n, "first") for n in TRACES] + [send(n, "again") for n in range(9)])).scenario
    assert (design.server.failure_rate, design.workload.per_day) == (0.1, 1440)


def test_a_zipkin_span_with_no_duration_has_not_ended():
    content = as_zipkin([span(n, "a", "", "a", 0, 1.5 if n else 0) for n in TRACES])
    assert warned(fitted(content), "The end of 1 task")


@pytest.mark.parametrize(
    ("write", "tags", "per_day"),
    [
        (as_jaeger, {"sampler.type": "probabilistic", "sampler.param": 0.01}, 144_000),
        (as_jaeger, {"sampler.type": "const", "sampler.param": True}, 1440),
        (as_jaeger, {"sampler.type": "ratelimiting", "sampler.param": 2}, None),
        (as_jaeger, {"w3c.tracestate": "ot=th:8"}, 2880),
        (as_otlp, {"w3c.tracestate": "ot=th:fd70a4"}, 144_000),
        (as_otlp, {"w3c.tracestate": "other=th:f,ot=rv:9b8233f7e3a151;th:c"}, 5760),
        (as_otlp, {"w3c.tracestate": "ot=th:0"}, 1440),
    ],
)
def test_the_sampling_rate_on_the_root_span_holds_for_its_trace(write, tags, per_day):
    roots = [span(n, "root", "", "user", 0, 2, "client", **tags) for n in TRACES]
    measured = fitted(write(roots + [span(n, "top", "root", "a", 0, 1) for n in TRACES])).to_dict()["measured"]
    assert measured.get("workload.per_day", {}).get("value") == per_day


def test_an_agent_with_two_callers_stands_under_each_and_a_rare_one_is_left_out():
    spans = [each for n in TRACES for each in (*trip(n), *call(n, "plan-hotel-5", "hotel", "pay.example", 5.5, 1))]
    result = fitted(as_otlp([*spans, *call(3, "top", "planner", "visa", 8, 0.5)]))
    assert works(result.scenario) == {"": 3, "flight": 1.9, "pay-example": 1.9, "hotel": 0.9, "pay-example-2": 0.9}
    assert warned(result, 'fewer than 50 calls count as work of "planner": "visa"')


def test_agents_past_the_limit_count_as_their_callers_work():
    spans = [span(n, "top", "", "a", 0, 20) for n in TRACES]
    spans += [each for n in TRACES for k in range(13) for each in call(n, "top", "a", f"b{k}", k, 1)]
    result = fitted(as_otlp(spans))
    assert (len(result.scenario.hops), works(result.scenario)[""]) == (12, 9)
    assert warned(result, "past the limit of 12")


def test_the_first_agent_can_be_chosen_and_must_be_where_there_are_several():
    content = as_otlp([each for n in TRACES for each in (*trip(n), span(n + 100, "top", "", "billing", 0, 1))])
    with pytest.raises(LabError, match=r'(?s)only="agent=planner".*only="agent=billing"'):
        fitted(content)
    assert works(fitted(content, only="agent=flight").scenario) == {"": 1.9, "pay-example": 1.9}


def test_health_checks_are_named_and_can_be_left_out():
    content = as_otlp(
        [each for n in TRACES for each in (*trip(n), span(n + 100, "top", "", "planner", 0, 1, name="GET /up"))]
    )
    assert warned(fitted(content), '"GET /up"')
    assert fitted(content).has_several_kinds
    assert not fitted(content, only="span=POST /").has_several_kinds
    assert fitted(content, only="span=POST /").scenario.workload.per_day == 1440


def test_an_a2a_agent_that_is_not_traced_is_timed_by_its_caller():
    spans = []
    for n in TRACES:
        sent = {"a2a.method.name": "SendMessage", "a2a.task.state": "TASK_STATE_COMPLETED"}
        spans += [
            span(n, "top", "", "a", 0, 9, **sent),
            span(n, "out", "top", "a", 1, 6, "client", **sent, **{"gen_ai.agent.name": 'Their "agent"\n# x'}),
            *call(n, "top", "a", "model-gateway", 7, 1),
        ]
    assert works(fitted(as_otlp(spans)).scenario) == {"": 3, "Their-agent-x": 6}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (as_jaeger(trip(1)), "too few to fit: 1 call among 9 spans from Jaeger"),
        ('{"data": []}', "too few to fit: no calls"),
        ('{"resourceLogs": []}', "no spans from OpenTelemetry"),
        (as_otlp([span(1, "a", "b", "x", 0, 1), span(1, "b", "a", "x", 0, 1, "client")]), "too few"),
        (as_otlp(trip(1)).replace("endTime", "stopTime"), "lacks 'endTimeUnixNano'"),
        (as_jaeger(trip(1)).replace('"duration": 500000', '"duration": NaN'), "nan is not a number"),
        ('{"resourceSpans": [3]}', "not as OpenTelemetry writes it"),
    ],
    ids=["few", "none", "logs", "cycle", "lacking", "NaN", "shape"],
)
def test_traces_that_cannot_be_fitted_are_refused_with_the_cause(content, problem):
    with pytest.raises(LabError, match=problem):
        fitted(content)


@pytest.mark.parametrize("tracing", ["plugin", pytest.param("legacy", marks=pytest.mark.slow)])
def test_the_spans_of_the_official_sdk(tracing, tmp_path):
    command = [sys.executable, "-m", "tests.analysis.logs.traced_agents", tmp_path, tracing]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    result = init(None, log=tmp_path / "otlp.jsonl")
    design, told = result.scenario, json.loads(done.stdout)
    assert design.server.calls == ("flight", "hotel")
    assert (design.client.mode, design.agents["flight"].client.mode) == ("streaming", "polling")
    # Compare with the agents' own clocks. A busy machine adds to the spans, but never a whole wait.
    for name, hop in design.hops.items():
        assert p50(hop.server.work) > 0.7 * median(told["work"][name or "planner"])
    assert p50(design.server.work) < median(told["whole"]) - 0.9 * median(told["waits"])
    if tracing == "plugin":
        assert [hop.server.failure_rate for hop in design.hops.values()] == [0, 0, 0.1]
        assert "agents.hotel.server.failure_rate" in result.to_dict()["measured"]
    else:
        assert "agents.hotel.server.failure_rate" in result.to_dict()["guessed"]
    assert works(init(None, log=tmp_path / "console.json").scenario) == pytest.approx(works(design), abs=0.02)
