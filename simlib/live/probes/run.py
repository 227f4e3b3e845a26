"""This module lists the probes, and runs the chosen ones in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import NamedTuple

from simlib.errors import LabError, as_typed, option
from simlib.live.probes import answers, callers, lifetime, recovery, repeats
from simlib.live.probes.report import Finding, ProbeReport
from simlib.live.probes.session import ProbeSession
from simlib.live.wire.client import DOUBTFUL_SENDS
from simlib.live.wire.http import without_secrets
from simlib.live.wire.protocol import CallFailed, Mode, NoTask


class Probe(NamedTuple):
    run: Callable[[ProbeSession], Awaitable[Finding]]
    tasks: int  # It can start at most this many.
    subject: str  # This says what it tests.


def _in_mode(mode: Mode) -> Probe:
    return Probe(partial(repeats.blocking_or_streaming_duplicate, mode=mode), 4, f"repeats of a {mode} send")


ANSWERS = "repeated_answer"
PROBES = {
    "duplicate": Probe(repeats.duplicate, repeats.REPEATS + 1, "a repeat after the task's end"),
    "concurrent_duplicate": Probe(repeats.concurrent_duplicate, repeats.CONCURRENT_TASKS, "concurrent copies"),
    "changed_payload": Probe(repeats.changed_payload, 2, "a known messageId with another payload"),
    "dropped_stream": Probe(recovery.dropped_stream, 1 + 2 * recovery.MORE_CUTS, "a cut stream"),
    "read_after_send": Probe(recovery.read_after_send, 1, "finding a task without knowing its id"),
    "without_context": Probe(repeats.without_context, 2, "a repeat with no contextId"),
    "blocking_duplicate": _in_mode("blocking"),
    "streaming_duplicate": _in_mode("streaming"),
    "lifetime": Probe(lifetime.lifetime, lifetime.MAX_TASKS, "repeats throughout a task's life"),
    ANSWERS: Probe(answers.repeated_answer, answers.MAX_TASKS, "a repeated answer to INPUT_REQUIRED"),
    "second_caller": Probe(callers.second_caller, callers.MAX_TASKS, "whether one caller gets another's task"),
    "window": Probe(partial(repeats.window, wait=0), 2, "how long an idempotency key is kept"),
}


def choose(only: str | Iterable[str] | None, window: float | None, has_second_token: bool) -> dict[str, Probe]:
    usual = [name for name in PROBES if name != "window" and (name != "second_caller" or has_second_token)]
    names = usual if only is None else [only] if isinstance(only, str) else list(only)
    for name in names:
        if name == "window" and window is None:
            raise LabError(f"the window probe needs a wait, such as {option('window', '5min')}")
        if name == "second_caller" and not has_second_token:
            raise LabError(f"the second_caller probe needs {_second_token()}")
        if name not in PROBES:
            raise LabError(f"there is no probe {name!r}; choose from {', '.join(PROBES)}")
    chosen = {name: each for name, each in PROBES.items() if name in names}
    if window is not None:
        chosen["window"] = PROBES["window"]._replace(run=partial(repeats.window, wait=window))
    if not chosen:
        raise LabError("no probe was chosen")
    return chosen


def _second_token() -> str:
    return as_typed("`second_token`", "A2A_SECOND_TOKEN")


def most_tasks(chosen: dict[str, Probe]) -> int:
    return 1 + DOUBTFUL_SENDS + sum(each.tasks for each in chosen.values())


async def run(session: ProbeSession, chosen: dict[str, Probe], *, is_named: bool) -> ProbeReport:
    """`is_named` says that the user named the probes. Raise CallFailed if the server accepts no message."""
    client, redact = session.client, session.client.transport.credentials.redact
    if not session.counter:
        session.untested.append(f"the effects themselves (give {option('effects')})")
    try:
        await session.run_control(wait=list(chosen) != ["read_after_send"])
    except NoTask as failure:
        findings = dict.fromkeys(chosen, _nothing_to_judge(failure))
    else:
        findings = await _in_turn(session, chosen)
    if not is_named and not session.facts.asks:
        del findings[ANSWERS]
    notes = [client.endpoint.note] if client.endpoint.note else []
    if required := client.endpoint.required_extensions:
        notes.append(f"The card requires extensions, which were named in each call: {', '.join(required)}.")
    if not client.sends_context:
        reason = "The server refused a contextId that the client chose, so none was sent."
        notes.append(session.facts.learn("client.context", "server", reason))
    return ProbeReport(
        redact(without_secrets(client.endpoint.url)),
        client.dialect.version,
        {name: Finding(found.verdict, redact(found.evidence)) for name, found in findings.items()},
        tuple(map(redact, notes)),
        session.facts,
        client.dialect.binding,
        tuple(map(redact, _untested(session, findings))),
        {name: each.subject for name, each in chosen.items()},
    )


async def _in_turn(session: ProbeSession, chosen: dict[str, Probe]) -> dict[str, Finding]:
    """Each probe starts when the one before has ended, or has only waiting and watching left."""
    running: dict[str, asyncio.Task[Finding]] = {}
    async with asyncio.TaskGroup() as group:
        for name, each in chosen.items():
            running[name] = group.create_task(_finding(session, each))
            await session.released_by(running[name]).wait()
    return {name: task.result() for name, task in running.items()}


async def _finding(session: ProbeSession, probe: Probe) -> Finding:
    try:
        await session.wait_until_idle()
        return await probe.run(session)
    except CallFailed as failure:
        return _nothing_to_judge(failure)


def _nothing_to_judge(failure: CallFailed) -> Finding:
    return Finding("inconclusive", f"The probe could not finish: {failure}.")


def _untested(session: ProbeSession, findings: dict[str, Finding]) -> list[str]:
    hints = {"second_caller": f"give {_second_token()}", "window": f"give {option('window')}"}
    if not session.facts.asks:
        hints[ANSWERS] = "the agent asked no question"
    hints |= {name: f"{name} was inconclusive" for name, found in findings.items() if found.verdict == "inconclusive"}
    untested = [
        f"{each.subject} ({hints.get(name, f'{name} was not run')})"
        for name, each in PROBES.items()
        if name not in findings or findings[name].verdict == "inconclusive"
    ]
    untested += dict.fromkeys(session.untested)
    if other := session.client.endpoint.other_binding:
        untested.append(f"the server's {other} binding (give {option('binding', other.lower())})")
    return [*untested, "a crash or a restart, an outage of the idempotency key store, and load"]
