"""Find violations that take one message from the far tail of the latency, which is too rare for a sample to meet.

A slow message is not a fault. It is searched as a delay, up to the latency that one message in a million exceeds.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from simlib.analysis.search.bounds import Bounds
from simlib.analysis.search.compiled import searched_range
from simlib.analysis.search.counterexample import PropertyFinding
from simlib.analysis.search.explore import Exploration
from simlib.scenario.schema import Scenario
from simlib.scenario.spread import Spread
from simlib.scenario.units import LONGEST_DURATION, format_duration

_SHARE_OF_THE_BUDGET = 0.05


def with_a_slow_message(
    scenario: Scenario, properties: Collection[str], budget: int, found: dict[str, PropertyFinding]
) -> Iterator[float]:
    """Add what it finds to `found`, and yield between short steps."""
    for hop, settings in scenario.hops.items():
        latency = settings.network.latency
        if not properties or not isinstance(latency, Spread) or scenario.spreads != "random":
            continue
        longest = round(min(searched_range(latency)[1], LONGEST_DURATION) - latency.p50, 3)
        search = Exploration(scenario, Bounds(1, ("delay",), longest, hop), int(budget * _SHARE_OF_THE_BUDGET))
        for _ in range(2 if longest > 0 else 0):  # first with no delay, and then with one
            yield from search.round()
        for name, finding in search.findings(set(properties) - found.keys()).items():
            slow = [
                f"a slow message, which takes {format_duration(round(each.by + latency.p50, 2))}"
                for each in finding.faults
            ]
            found[name] = replace(finding, faults=(), situation=", ".join(filter(None, [finding.situation, *slow])))
