"""The probes of one run share a client, the facts so far, the effects counter and a control task."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from simlib.errors import option
from simlib.live.evidence import GRACE, EffectsCounter
from simlib.live.probes.design import ServerFacts, duration
from simlib.live.probes.watcher import TaskWatcher
from simlib.live.wire.client import AgentClient
from simlib.live.wire.protocol import CallFailed, OutgoingMessage, RemoteTask, new_id


@dataclass
class Control:
    """The message of a run's first task was sent once, so the probes compare other tasks with it."""

    message: OutgoingMessage
    watch: TaskWatcher
    started: float
    state: str
    usual: RemoteTask | None  # It looked like this in the end.
    ran: float  # It is known to have been active for this many seconds.
    took: float | None  # It had settled after this many seconds, if it did.
    effects: float = 0  # It moved the counter by this much.
    listed: int = 1  # ListTasks showed this many tasks for it, its subtasks included.


@dataclass
class ProbeSession:
    client: AgentClient
    text: str | None
    answer: str
    counter: EffectsCounter | None
    facts: ServerFacts = field(default_factory=ServerFacts)
    untested: list[str] = field(default_factory=list)
    control: Control = field(init=False)
    _counted: set[str] = field(default_factory=set)  # The effects of these tasks have been counted.
    _released: dict[Any, asyncio.Event] = field(default_factory=dict)

    def new_message(self) -> OutgoingMessage:
        # The default text differs each time, so that a server which keys on it meets each probe afresh.
        return OutgoingMessage(self.text or f"This is a test of retries. Please reply briefly. [{new_id()[:8]}]")

    @property
    def wait(self) -> float:
        """A probe waits this long for a task to end. It does not wait if the control did not end."""
        return 0 if self.control.took is None else self.client.timeout

    @property
    def outlasted(self) -> str:
        return f"The task had not ended after {self.client.timeout:g} s; try a longer {option('timeout')}."

    def watch(self, message: OutgoingMessage, reply: RemoteTask) -> TaskWatcher:
        return TaskWatcher(self.client, self.facts, message.message_id, reply, self.control.usual)

    async def run_task(self, message: OutgoingMessage) -> TaskWatcher:
        """Send a message once, and wait for its task to settle."""
        watch = self.watch(message, await self.client.send(message))
        await watch.wait_until_settled(self.wait)
        return watch

    async def run_control(self, *, wait: bool) -> None:
        """Find a form of request that the server accepts, and see what a message does when it is sent once."""
        if self.counter:
            await self.counter.start()
        started = time.monotonic()
        message, reply = await self.client.negotiate(self.new_message())
        watch = TaskWatcher(self.client, self.facts, message.message_id, reply, None)
        if wait:
            await watch.wait_until_settled(self.client.timeout)
            await watch.watch_until(time.monotonic() + GRACE / 5)  # Some servers add the artifact last.
        watch.take_as_usual()
        took = None if watch.is_running else (watch.settled_at or watch.active_at) - started
        usual = None if took is None else watch.shown
        self.control = Control(message, watch, started, watch.state, usual, watch.active_at - started, took)
        if watch.state == "INPUT_REQUIRED":
            self.facts.asks = True
            self.facts.learn("server.input_rate", 1, "The first task asked a question, so all are assumed to ask one.")
        elif watch.state == "COMPLETED":
            self.facts.learn("server.work", duration(took or 0), "One task took this long from its send to COMPLETED.")
        if not wait:
            return
        with suppress(CallFailed):
            self.control.listed = len(await self.client.find(message)) or 1
        self.control.effects = await self.count_effects() or 0
        if self.counter and self.control.effects <= 0:
            if self.facts.asks:
                self.untested.append("effects before the question (the first task did not move the counter)")
            else:
                self.untested.append("the effects themselves (the first task did not move the counter)")
                self.counter = None

    async def count_effects(self, took: float = 0) -> float | None:
        """Wait for every task to settle, and return the effects since the last count. None means no counter."""
        if not self.counter:
            return None
        for task_id in self.client.task_ids - self._counted:
            watch = self.watch(self.control.message, RemoteTask(task_id, "WORKING"))
            await watch.wait_until_settled(self.wait)
            if watch.is_running and watch.shown:
                self.untested.append("the effects themselves, from the first task that did not end")
                self.counter = None
                return None
            self._counted.add(task_id)
        return await self.counter.rise(max(took, self.control.took or 0))

    async def wait_until_idle(self) -> None:
        """Keep the effects of earlier probes out of the next count."""
        if self.client.task_ids - self._counted:
            await self.count_effects()

    def released_by(self, probe: asyncio.Task[Any]) -> asyncio.Event:
        """Return an event that is set once the next probe may start."""
        event = self._released[probe] = asyncio.Event()
        probe.add_done_callback(lambda _: event.set())
        return event

    def release_next_probe(self) -> None:
        """The rest of this probe needs no idle server, unless it counts effects."""
        if not self.counter:
            self._released[asyncio.current_task()].set()

    async def wait_for_earlier_probes(self) -> None:
        """Their facts help to name the flaw that this probe finds."""
        for probe in takewhile(lambda probe: probe is not asyncio.current_task(), list(self._released)):
            await probe
