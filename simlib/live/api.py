"""`probe` and `send`: plain calls that also work in a notebook."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import NamedTuple

import httpx

from simlib.errors import LabError
from simlib.live import recovery, repeats
from simlib.live.arguments import address, bearer, seconds
from simlib.live.card import discover
from simlib.live.client import Client
from simlib.live.design import Facts
from simlib.live.protocol import Outgoing, Task, new_id
from simlib.live.report import Finding, ProbeReport
from simlib.live.waiting import run_to_end
from simlib.live.wire import CallFailed, Wire, scrub


class Probe(NamedTuple):
    run: Callable[[Client, Outgoing, Facts], Awaitable[Finding]]
    tasks: int  # the most that it can start


PROBES = {
    "duplicate": Probe(repeats.duplicate, 3),
    "concurrent_duplicate": Probe(repeats.concurrent_duplicate, repeats.COPIES),
    "changed_payload": Probe(repeats.changed_payload, 2),
    "dropped_stream": Probe(recovery.dropped_stream, 1),
    "read_after_send": Probe(recovery.read_after_send, 1),
}


def probe(
    url: str,
    *,
    token: str | None = None,
    text: str | None = None,
    only: str | Iterable[str] | None = None,
    window: float | str | None = None,
    timeout: float | str = "20s",
) -> ProbeReport:
    """Find out how the A2A server at `url` treats retries. This starts real tasks, and first prints how many.

    `text` is the message to send, and `only` names the probes to run. `window` adds the probe that waits so long
    before it resends. `timeout` bounds each call. Raises LabError if the server cannot be probed at all.
    """
    home, secret, limit = address(url), bearer(token), seconds("timeout", timeout, positive=True)
    chosen = _choose(only, window)
    _check_text(text)
    most = sum(each.tasks for each in chosen.values())
    print(scrub(f"This will start up to {most} real task{'s' * (most > 1)} on {home}", secret), flush=True)
    return run_to_end(_probe(home, secret, limit, chosen, text))


def send(
    url: str,
    text: str,
    *,
    message_id: str | None = None,
    context_id: str | None = None,
    token: str | None = None,
    timeout: float | str = "20s",
) -> Task:
    """Send one message, with no retry, and return its task once that has ended. Raises LabError if it is refused."""
    home, secret, limit = address(url), bearer(token), seconds("timeout", timeout, positive=True)
    _check_text(text)

    async def exchange() -> Task:
        async with _connect(home, secret, limit, "got no task from") as client:
            return await client.send(Outgoing(text, message_id or new_id(), context_id), blocking=True)

    return run_to_end(exchange())


async def _probe(url: httpx.URL, token: str, timeout: float, chosen: dict[str, Probe], text: str | None) -> ProbeReport:
    findings, facts = {}, Facts()
    async with _connect(url, token, timeout, "cannot probe") as client:
        for name, each in chosen.items():
            # The default text differs each time, so that a server which keys on it meets each probe afresh.
            message = Outgoing(text or f"This is a test of retries. Please reply briefly. [{new_id()[:8]}]")
            try:
                finding = await each.run(client, message, facts)
            except CallFailed as failure:
                if not client.accepted:
                    raise
                finding = Finding("inconclusive", f"Nothing to judge: {failure}.")
            findings[name] = Finding(finding.verdict, scrub(finding.evidence, token))
    notes = [client.endpoint.note] if client.endpoint.note else []
    if not client.sends_context:
        facts.takes_context = False
        notes.append("The server refused a contextId that the client chose, so none was sent.")
    shown = tuple(scrub(note, token) for note in notes)
    return ProbeReport(scrub(str(client.endpoint.url), token), client.version, findings, shown, facts)


@asynccontextmanager
async def _connect(url: httpx.URL, token: str, timeout: float, complaint: str) -> AsyncIterator[Client]:
    note = None
    try:
        async with aclosing(Wire(url, token, timeout)) as wire:
            endpoint = await discover(wire)
            note = endpoint.note
            yield Client(wire, endpoint)
    except CallFailed as failure:
        raise LabError(scrub(f"{complaint} {url}: {failure}" + f". {note}" * bool(note), token)) from None


def _choose(only: str | Iterable[str] | None, window: float | str | None) -> dict[str, Probe]:
    names = list(PROBES) if only is None else [only] if isinstance(only, str) else list(only)
    for name in names:
        if name not in (*PROBES, "window"):
            raise LabError(f"there is no probe {name!r}; choose from {', '.join(PROBES)}, window")
    chosen = {name: each for name, each in PROBES.items() if name in names}
    if window is not None:
        chosen["window"] = Probe(partial(repeats.window, wait=seconds("window", window)), 2)
    elif "window" in names:
        raise LabError("the window probe needs a wait, such as --window 5min")
    if not chosen:
        raise LabError("no probe was chosen")
    return chosen


def _check_text(text: str | None) -> None:
    if text is not None and not text.strip():
        raise LabError("the message's text is empty")
    if text and text.encode(errors="replace").decode() != text:
        raise LabError("the message's text is not valid Unicode")
