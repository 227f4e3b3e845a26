"""`probe`, `drill` and `send` are blocking calls that also work in a notebook."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

import httpx
from anyio.from_thread import start_blocking_portal

from simlib.errors import LabError, parsed
from simlib.live import arguments
from simlib.live.drills import plan
from simlib.live.drills.command import started_command, started_function
from simlib.live.drills.report import DrillReport, DrillRun
from simlib.live.drills.run import Drill
from simlib.live.evidence import EffectsCounter
from simlib.live.probes import run
from simlib.live.probes.report import Finding, ProbeReport
from simlib.live.probes.session import ProbeSession
from simlib.live.wire.card import discover
from simlib.live.wire.client import AgentClient
from simlib.live.wire.credentials import Credentials
from simlib.live.wire.http import Transport, http_client, without_secrets
from simlib.live.wire.protocol import CallFailed, OutgoingMessage, RemoteTask, new_id
from simlib.scenario.schema import Scenario, as_scenario
from simlib.scenario.units import parse_count

__all__ = ["DrillReport", "DrillRun", "Finding", "ProbeReport", "Task", "drill", "probe", "send"]

Task = RemoteTask
ClientUnderTest: TypeAlias = str | Sequence[str | os.PathLike[str]] | Callable[[str], object]
_T = TypeVar("_T")


def probe(
    url: str,
    *,
    token: str | None = None,
    text: str | None = None,
    answer: str = "yes",
    only: str | Iterable[str] | None = None,
    window: float | str | None = None,
    timeout: float | str = "20s",
    effects: str | None = None,
    second_token: str | None = None,
    api_key: str | None = None,
    headers: arguments.Headers = (),
    extensions: str | Iterable[str] = (),
    binding: str | None = None,
) -> ProbeReport:
    """Find out how the A2A server at `url` treats retries. This starts real tasks, and first prints how many.

    `text` is the message to send, and `answer` the reply to the agent's question, if it asks one. `only` names the
    probes to run. `window` adds the probe that waits so long before it resends, and `second_token` the one with
    another caller. `effects` is the address of a counter of the agent's effects. `timeout` bounds each call and task.
    Raises LabError if the server cannot be probed at all.
    """
    home, limit = arguments.address(url), arguments.seconds("timeout", timeout, positive=True)
    credentials = arguments.credentials(token, api_key, headers, extensions, second_token)
    binding, counter_url = arguments.binding(binding), arguments.counter_address(home, effects)
    wait = None if window is None else arguments.seconds("window", window)
    chosen = run.choose(only, wait, bool(credentials.second_token))
    if text is not None:
        arguments.message_text(text)
    arguments.message_text(answer, "answer")
    notice = f"This will start up to {run.most_tasks(chosen)} real tasks on {without_secrets(home)}"
    if run.ANSWERS in chosen:
        notice += f' (if the agent asks a question, two of them get the answer "{answer}")'
    print(credentials.redact(notice), flush=True)

    async def probing() -> ProbeReport:
        async with _connect(home, credentials, limit, binding, "cannot probe") as client:
            counter = EffectsCounter(client.transport, counter_url) if counter_url else None
            return await run.run(ProbeSession(client, text, answer, counter), chosen, is_named=only is not None)

    return _run(probing)


def drill(
    url: str,
    client: ClientUnderTest,
    *,
    play: Scenario | str | Path | None = None,
    timeout: float | str = "60s",
    runs: int | str = 40,
    effects: str | None = None,
    show_output: bool = False,
) -> DrillReport:
    """Run `client` against the server at `url`: with no fault, and then once for each fault on each of its messages.

    `client` is a command that takes the address from A2A_BASE_URL, or a function of the address. It must carry out one
    intent. `play` plays a scenario's message faults instead. `timeout` bounds each run, and `runs` their number.
    `effects` is the address of a counter of the agent's effects.
    This starts real tasks, and first prints how many. Raises LabError if the run with no fault fails.
    """
    if callable(client):
        start = partial(started_function, client, show_output)
    else:
        start = partial(started_command, arguments.command(client), show_output)
    home, limit = arguments.address(url), arguments.seconds("timeout", timeout, positive=True)
    max_runs, counter_url = parsed("runs", parse_count, runs, 1, 1000), arguments.counter_address(home, effects)
    played, notes = (None, []) if play is None else plan.scripted(as_scenario(play))

    async def drilling() -> DrillReport:
        async with http_client(home) as http:
            server = Transport(http, home, limit)
            counter = EffectsCounter(server, counter_url) if counter_url else None
            return await Drill(server, start, counter, notes).run(max_runs, played)

    return _run(drilling)


def send(
    url: str,
    text: str,
    *,
    message_id: str | None = None,
    context_id: str | None = None,
    token: str | None = None,
    timeout: float | str = "20s",
    api_key: str | None = None,
    headers: arguments.Headers = (),
    extensions: str | Iterable[str] = (),
    binding: str | None = None,
) -> RemoteTask:
    """Send one message, with no retry, and return its task once that has ended. Raises LabError if it is refused."""
    home, limit = arguments.address(url), arguments.seconds("timeout", timeout, positive=True)
    credentials, binding = arguments.credentials(token, api_key, headers, extensions), arguments.binding(binding)
    arguments.message_text(text)
    message_id, context_id = arguments.id_text("message_id", message_id), arguments.id_text("context_id", context_id)

    async def exchange() -> RemoteTask:
        async with _connect(home, credentials, limit, binding, "got no task from") as client:
            return await client.open(OutgoingMessage(text, message_id or new_id(), context_id), "blocking")

    return _run(exchange)


@asynccontextmanager
async def _connect(
    url: httpx.URL, credentials: Credentials, timeout: float, binding: str | None, complaint: str
) -> AsyncIterator[AgentClient]:
    note = ""
    try:
        async with http_client(url) as http:
            transport = Transport(http, url, timeout, credentials)
            endpoint = await discover(transport, binding)
            note = f". {endpoint.note}" if endpoint.note else ""
            transport.credentials = credentials.for_card(endpoint.key_location, endpoint.required_extensions)
            yield AgentClient(transport, endpoint)
    except CallFailed as failure:
        raise LabError(credentials.redact(f"{complaint} {without_secrets(url)}: {failure}{note}")) from None


def _run(work: Callable[[], Awaitable[_T]]) -> _T:
    """Use another thread, since a notebook's own thread already runs an event loop. Ctrl+C cancels the work."""
    with start_blocking_portal() as portal:
        return portal.call(work)
