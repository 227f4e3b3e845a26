"""Turns what the probes measured into a scenario file that says where each value came from."""

from collections.abc import Iterator
from dataclasses import dataclass

import tomli_w


@dataclass
class Facts:
    """What the probes learnt. None: not learnt."""

    dedups: bool | None = None
    keyed_by_message_id: bool | None = None
    dedups_concurrently: bool | None = None
    refuses_running_repeat: bool | None = None
    changed_payload: str | None = None  # "refused", "replayed" or "forked"
    window_at_least: float | None = None
    window_below: float | None = None
    streams: bool | None = None
    aborts_on_disconnect: bool | None = None
    takes_context: bool | None = None
    read_lag: float | None = None
    work: float | None = None


Setting = tuple[str, object, str]  # a dotted key, its value, and why


def design_text(url: str, facts: Facts) -> str:
    tables: dict[str, list[str]] = {"": [tomli_w.dumps({"name": f"Probed: {url}"})]}
    for path, value, reason in _settings(facts):
        table, _, key = path.rpartition(".")
        tables.setdefault(table, [f"\n[{table}]\n"]).append(f"# {reason}\n{tomli_w.dumps({key: value})}")
    header = (
        "# Written by a2a-lab probe. A key that is not here has the simulator's default, which was not measured.\n"
        "# A probe cannot see your client, your network, or what the server does in a crash: fill those in.\n"
    )
    return header + "".join(line for lines in tables.values() for line in lines)


def _settings(facts: Facts) -> Iterator[Setting]:
    yield "strategy", *_strategy(facts)
    if facts.takes_context is False:
        yield "client.context", "server", "The server does not keep a contextId that the client chose."
    if facts.work is not None:
        yield "server.work", _duration(facts.work), "One task, from sending it to seeing it COMPLETED."
    if facts.streams is not None:
        yield "server.streaming", facts.streams, f"The server {'streams' if facts.streams else 'does not stream'}."
    if facts.aborts_on_disconnect:
        yield "server.on_disconnect", "abort", "The task was CANCELED when its stream was cut."
    if facts.read_lag is not None:
        yield "server.read_lag", _duration(facts.read_lag), "ListTasks showed an accepted task only this much later."
    if facts.dedups:
        yield from _dedup_settings(facts)


def _strategy(facts: Facts) -> tuple[str, str]:
    if facts.dedups is None:
        return "none", "Assumed: the duplicate probe gave no verdict."
    if not facts.dedups:
        return "none", "One messageId, sent twice, made two tasks."
    if facts.keyed_by_message_id is False:
        if facts.changed_payload == "forked":
            return "content-hash", "A new messageId got the old task, and a new payload got a new one."
        return "context-id", "A new messageId in the same context got the old task."
    if facts.changed_payload == "refused":
        return "payload-hash", "A repeat made no second task, and a changed payload was refused."
    if facts.changed_payload == "forked":
        return "message-id", 'The nearest strategy, but too kind if client.payload is "timestamped": this server forks.'
    return "message-id", "A repeat made no second task."


def _dedup_settings(facts: Facts) -> Iterator[Setting]:
    if facts.dedups_concurrently is False:
        yield "dedup.claim", "on-finish", "The cautious reading: copies sent at once made several tasks."
    if facts.refuses_running_repeat:
        yield "dedup.in_flight", "conflict", "Copies sent at once were refused, not attached to the first."
    if facts.window_at_least is not None:
        yield (
            "dedup.window",
            _duration(facts.window_at_least),
            "The key was still known then; the window may be longer.",
        )
    if facts.window_below is not None:
        yield "dedup.window", _duration(facts.window_below), "The key was gone by then; the real window is SHORTER."


def _duration(seconds: float) -> str:
    return f"{round(seconds * 1000)}ms" if seconds < 1 else f"{round(seconds, 2):g}s"
