from simlib import Scenario, simulate
from simlib.analysis.curves import Curves, trace_curves

SCENARIO = Scenario(
    strategy="context-id",
    workload={"intents": 60},
    network={"request_loss": 0.25, "reply_loss": 0.25},
    dedup={"window": 8},
)


def last_curves(scenario):
    return [step for step in trace_curves(scenario) if isinstance(step, Curves)][-1]


def test_each_point_is_what_simulate_gives_there():
    curves = last_curves(SCENARIO)
    assert len({point.strategy for point in curves.points}) == 5
    for point in curves.points:
        keys = ["dedup.window"] if point.curve == "window" else ["network.request_loss", "network.reply_loss"]
        result = simulate(SCENARIO.vary(dict.fromkeys(keys, point.value), strategy=point.strategy))
        assert point.duplicated == result.outcomes["duplicated"] / 60


def test_only_the_scenarios_own_values_are_marked():
    def marked(scenario):
        return {(point.curve, point.value) for point in last_curves(scenario).points if point.is_current}

    assert marked(SCENARIO) == {("loss", 0.25), ("window", 8)}
    assert marked(SCENARIO.vary({"network.reply_loss": 0.1})) == {("window", 8)}
