"""A drill runs the client behind a new relay for each fault, and then looks at what the server did."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

from simlib.errors import LabError, option
from simlib.live.drills import plan
from simlib.live.drills.calls import client_like
from simlib.live.drills.command import ClientExit, ExitCheck
from simlib.live.drills.events import MAX_SENDS
from simlib.live.drills.relay import Relay
from simlib.live.drills.report import DrillReport
from simlib.live.drills.verdict import RunRecord, judge, why_unusable
from simlib.live.evidence import GRACE, EffectsCounter, poll, rerun_time
from simlib.live.wire.client import AgentClient
from simlib.live.wire.http import Transport, without_secrets
from simlib.live.wire.protocol import ACTIVE, CallFailed
from simlib.words import plural, printable


@dataclass
class Drill:
    server: Transport
    start: Callable[[str], AbstractContextManager[ExitCheck]]  # It is given the relay's address.
    counter: EffectsCounter | None
    notes: list[str]
    runs: list[RunRecord] = field(default_factory=list)

    async def run(self, max_runs: int, played: plan.FaultPlan | None) -> DrillReport:
        url = printable(without_secrets(self.server.url))
        most = 2 if played else 1 + max_runs
        limits = f"at most {most} runs of the client, each with one task if all is well and never more than {MAX_SENDS}"
        print(f"This will start up to {most * MAX_SENDS} real tasks on {url}: {limits}.", flush=True)
        try:
            if self.counter:
                await self.counter.start()
        except CallFailed as failure:
            raise LabError(f"{failure}. The drill reads it with no credentials but those in its address.") from None
        clean = await self._try(plan.FaultPlan("no fault", ()))
        if why := why_unusable(clean):
            raise LabError(f"the run with no fault failed: {why}")
        if self.counter and not clean.effects:
            self._drop_counter(clean, "that run did not move it")
        plans, left_out = ([played], 0) if played else plan.single_faults(clean.log.events, max_runs)
        if len(clean.tasks) > 1:
            self.notes.append("With no fault the client made several tasks, so no fault was tried. It must make one.")
        else:
            if left_out:
                self.notes.append(f"The drill left {plural(left_out, 'fault')} untried. Raise {option('runs')}.")
            sent = plural(len(clean.log.requests), "message")
            print(f"With no fault the client sent {sent}. Next: {plural(len(plans), 'run')} with faults.", flush=True)
            for fault_plan in plans:
                await self._try(fault_plan)
        if any(run.is_stale for run in self.runs):
            self.notes.append(
                "A run was answered with an earlier run's task, so it did no new work. The client must use a new "
                "messageId for each run; a command can take it from A2A_DRILL_RUN."
            )
        return DrillReport(url, tuple(judge(run, clean) for run in self.runs), tuple(self.notes))

    async def _try(self, fault_plan: plan.FaultPlan) -> RunRecord:
        async with Relay(self.server, fault_plan.faults) as relay:
            log, url = relay.log, relay.url.copy_with(raw_path=self.server.url.raw_path)
            with self.start(str(url).removesuffix("/")) as check:
                relay.on_request = check  # A command's children are noted before it can get a reply and exit.
                async for _ in poll(self.server.timeout):
                    if (ending := check()) or log.is_overrun:
                        break
            why = ": it went on sending" if log.is_overrun else f" after {self.server.timeout:g} s"
            ending, ended = ending or ClientExit(None, f"stopped{why}"), time.monotonic()
            is_drained = await relay.drain(self.server.timeout)
        is_stale = any(log.tasks.keys() & earlier.tasks.keys() for earlier in self.runs)
        self.runs.append(run := RunRecord(fault_plan, log, ending, ended, is_drained, log.tasks, is_stale))
        if log.last_send and (self.counter or log.accepted_answers or len(run.tasks) > 1):
            await self._follow_up(run, client_like(log.last_send, self.server))
        return run

    async def _follow_up(self, run: RunRecord, reader: AgentClient) -> None:
        """Wait for the run's tasks to settle and for a second execution to show. Then read the tasks and effects."""
        await asyncio.sleep(GRACE)  # A task that was just answered may still show its question.
        is_settled = await self._read_tasks(run, reader)
        run.duration = time.monotonic() - run.log.events[0].time
        if self.counter and not is_settled:
            self._drop_counter(run, "a task did not end in time")
        if self.counter:
            try:
                run.effects = await self.counter.rise(self.runs[0].duration)
            except CallFailed as failure:
                self._drop_counter(run, str(failure))
        elif len(run.log.accepted_answers) > 1:
            await asyncio.sleep(rerun_time(self.runs[0].duration))
        if is_settled and run.log.accepted_answers:
            await self._read_tasks(run, reader)

    async def _read_tasks(self, run: RunRecord, reader: AgentClient) -> bool:
        """Poll until no task is seen to be active, and say whether that came in time."""
        waiting = list(run.tasks)
        async for _ in poll(self.server.timeout):
            for task_id in list(waiting):
                with suppress(CallFailed):
                    run.tasks[task_id] = await reader.get(task_id)
                    if run.tasks[task_id].state in ACTIVE:
                        continue
                waiting.remove(task_id)
            if not waiting:
                return True
        return False

    def _drop_counter(self, run: RunRecord, why: str) -> None:
        self.counter = run.effects = None
        self.notes.append(f'The effects counter was not used from the run "{run.plan.title}" on, because {why}.')
