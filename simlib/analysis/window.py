"""The smallest idempotency window that covers a client's retries."""

import math
from dataclasses import dataclass

from simlib.scenario.fields import Spread, p99
from simlib.scenario.schema import Scenario, strategy_of
from simlib.scenario.strategies import no_key
from simlib.scenario.units import DAY


@dataclass(frozen=True)
class Window:
    seconds: float  # 0 where nothing is ever sent twice
    covered: bool | None  # by the design's own window; None where it holds no key that a resend would carry
    keys_held: int | None  # at once, at `per_day`, with that window


def smallest_window(scenario: Scenario) -> Window:
    """From the first send's arrival to the latest at which the last can arrive, every wait being its longest."""
    client, proxy, network = scenario.client, scenario.proxy, scenario.network
    span = sum(_longest_gap(scenario, sends) for sends in range(1, client.attempts))
    if proxy.retry_after:
        span += proxy.retry_after * min(proxy.retries, client.timeout // proxy.retry_after)
    repeats = span or proxy.retries or network.duplication
    if isinstance(network.latency, Spread):
        span += p99(network.latency)
    # A key has expired at the very end of its window.
    seconds = float(math.floor(round(span, 6)) + 1) if repeats else 0.0
    has_keys = strategy_of(scenario).key is not no_key and not _key_changes(scenario)
    per_day = scenario.workload.per_day
    return Window(
        seconds,
        (scenario.dedup.window > span or not repeats) if has_keys else None,
        math.ceil(per_day * seconds / DAY) if per_day else None,
    )


def _key_changes(scenario: Scenario) -> bool:
    name, client = str(scenario.strategy), scenario.client
    if name.endswith(("message-id", "payload-hash")):
        return client.message_id == "per-attempt"
    return name.endswith("content-hash") and client.payload == "timestamped"


def _longest_gap(scenario: Scenario, sends: int) -> float:
    """Between one send and the next with the same key."""
    client, server = scenario.client, scenario.server
    waiting = _longest_wait(scenario, sends)
    if strategy_of(scenario).read_first:
        waiting += _longest_read(scenario, 1 if client.failed_read == "resend" else client.reads)
    if client.mode == "streaming" and client.on_cut == "resend":
        waiting = max(waiting, client.stall_cap + _longest_wait(scenario, sends))
    if server.read_lag and client.mode != "blocking":  # the client follows a task that its reads cannot see yet
        waiting = max(waiting, max(client.poll, server.read_lag) + _longest_read(scenario, client.reads))
    return client.timeout + waiting


def _longest_read(scenario: Scenario, tries: int) -> float:
    client = scenario.client
    one = tries * client.timeout + sum(_longest_wait(scenario, failures) for failures in range(1, tries))
    return client.confirm_absent * (one + client.poll) - client.poll


def _longest_wait(scenario: Scenario, nth: int) -> float:
    client, nth = scenario.client, min(nth, 100)
    growth = 3.0**nth if client.jitter == "decorrelated" else client.backoff_factor ** (nth - 1)
    return min(client.backoff_cap, client.backoff * growth)
