"""An execution is one run of the agent on a task: it works, does the effect or calls other agents, and may fail."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import simpy
from simpy.resources.resource import Request

from simlib.model.agent.effects import Effects, Failure
from simlib.model.agent.lease import Lease
from simlib.model.agent.replica import Replica
from simlib.model.agent.task import ActiveExecution, Task
from simlib.model.agent.workflow import Callee, Workflow
from simlib.model.engine.causes import CrashCause, EndReason, StartReason, StopReason, WaitReason
from simlib.model.engine.clock import RankedEvent, Waits, microseconds
from simlib.model.engine.decisions import Intent
from simlib.model.engine.states import COMPLETED, FAILED, INPUT_REQUIRED, SUBMITTED, TERMINAL, WORKING, TaskState
from simlib.model.engine.trace import EventKind

_QUEUED, _AT_WORK = WaitReason.QUEUED, WaitReason.WORKING
_FOR_AN_ANSWER, _RERUN = StartReason.ANSWER, StartReason.RERUN


class _Halt(Exception):
    """An execution goes no further, and leaves its task as it is."""


@dataclass(frozen=True, slots=True)
class ExecutionContext:
    """All executions of an agent share this."""

    chunks: tuple[range, range]  # those before the effect, and those after it
    callees: dict[str, Callee]
    effects: Effects
    redeliver: Callable[[Task], None]


class Execution:
    __slots__ = (
        *("_answer", "_clients", "_clock", "_done", "_due", "_duties", "_intent", "_lease", "_ledger", "_nth"),
        *("_process", "_replica", "_task", "_worked", "_worker", "doing", "is_over", "number"),
    )

    def __init__(
        self, duties: ExecutionContext, replica: Replica, task: Task, intent: Intent, start: StartReason
    ) -> None:
        self._duties, self._replica, self._task, self._intent = duties, replica, task, intent
        self._clock, self._ledger = replica.world.clock, replica.world.ledger
        self.doing, self.is_over = _QUEUED, False
        self._done = self._worked = self._due = 0.0  # how far it is; how much of that it did itself; its next stop
        self._worker: Request | None = None
        self._lease: Lease | None = None
        self._answer: simpy.Event | None = None
        self._clients: Sequence[simpy.Process] = ()
        self.number = intent.trace.execution_requested(replica.name, task.id, start) if intent.trace else 0
        task.executions += (self,)
        task.newest = self
        replica.executions[self] = None
        if replica.workers:
            self._worker = replica.workers.request()
            if not self._worker.triggered:
                self.note(EventKind.QUEUED, cause=start)
        self._process = simpy.Process(self._clock, self._live(start))

    def _live(self, start: StartReason) -> Waits[None]:
        task, intent, config, duties = self._task, self._intent, self._replica.config, self._duties
        (early_chunks, late_chunks), chunks = duties.chunks, config.chunks
        workflow = Workflow(self, duties.callees, task, intent) if duties.callees else None
        # Whatever stops an execution has tidied up already, since the rest of a crash cannot wait for its turn.
        try:
            if self._worker:
                yield self._worker
            if self.is_over:
                return
            work = self._begin(start)
            effect_at = (work * config.effect_at + 0.5) // 1
            if start is _FOR_AN_ANSWER:
                self._done = effect_at
            else:
                for chunk in early_chunks:
                    yield self._work_until(work * chunk // chunks)
                    task.add_chunk(chunk, self._replica)
                yield self._work_until(effect_at)

            if workflow:
                workflow.resume_undoing_if_decided()
            begins_at_question = start is _FOR_AN_ANSWER and config.ask_before is not None
            if not begins_at_question and (intent.is_watched or config.failure_rate or config.hang_rate):
                yield from self._before_effect()
            if config.input_rate and not config.ask_before:
                yield from self.ask_if_due()
            if workflow:
                yield from workflow.make_calls(begins_at_question)
            elif task.is_undo:
                duties.effects.reverse(intent, task, self._replica.name, self.number)
            else:
                duties.effects.apply(intent, task, self._replica.name, self.number)

            if intent.is_watched:
                yield from self.pass_step("after_effect")
            if (rate := config.late_failure_rate) and intent.suffers_by_rate("fail", "late failure", self._nth, rate):
                raise Failure(EndReason.AGENT_ERROR)
            for chunk in late_chunks:
                yield self._work_until(max(work * chunk // chunks, self._done))
                task.add_chunk(chunk, self._replica)
            return self._end(COMPLETED)
        except Failure as failure:
            reason = failure.reason
        except (simpy.Interrupt, _Halt):
            return
        with suppress(simpy.Interrupt, _Halt):
            if workflow:
                yield from workflow.undo_calls(reason)
            self._end(FAILED, reason)

    def stop(self, why: StopReason) -> None:
        self._ledger.work[self._intent.number] -= max(self._due - self._clock.now, 0)
        self.note(EventKind.KILLED, cause=why)
        self._release()
        if self._lease and self._task.is_active:
            self._lease.stop_renewing()
        for process in (self._process, *self._clients):
            if process.is_alive and process is not self._clock.active_process:
                process.interrupt(why)

    def hear_answer(self) -> bool:
        """Start the lease afresh, now that the question is answered. Say whether this execution asked it."""
        if self._lease and self._lease.is_held:
            self._lease.start()
        if self.is_over or not self._answer:
            return False
        self.doing = _AT_WORK
        self._answer.succeed()
        return True

    def pass_step(self, step: str) -> Waits[None]:
        """Pass a step at which scripted faults can be injected."""
        if not (faults := self._intent.passing(self._replica.name, step, self._task.id)):
            return
        kinds = {fault.do for fault in faults}
        if "hang" in kinds:
            self._hang()
        if "crash" in kinds:
            self._replica.crash(CrashCause.SCRIPTED)
        elif "fail" in kinds:
            raise Failure(EndReason.AGENT_ERROR)
        if kinds - {"pause"}:
            raise _Halt
        yield from self._pause(sum(microseconds(fault.by) for fault in faults))

    def ask_if_due(self) -> Waits[None]:
        """Ask the task's one question, if it has one, and wait for the answer or leave the rest to a rerun."""
        task, config = self._task, self._replica.config
        if task.has_asked or task.is_undo or not config.input_rate:
            return
        if not self._intent.happens("input", self._nth, config.input_rate):
            return
        if task.state in TERMINAL:  # it is unfenced, and there is nobody left to ask
            self.stop(StopReason.TASK_ENDED)
            raise _Halt
        self.doing, task.has_asked, self._answer = WaitReason.ASKING, True, RankedEvent(self._clock)
        task.move(INPUT_REQUIRED, None, self._replica)
        if config.on_answer == "rerun":
            self.note(EventKind.SUSPENDED)
            self._release()
            if self._lease:
                self._lease.give_up()
            raise _Halt
        yield self._answer

    def wait_for(self, clients: Sequence[simpy.Process]) -> Waits[None]:
        self.doing, self._clients = WaitReason.CALLING, clients
        yield self._clock.all_of(clients)
        self.doing = _AT_WORK

    def _begin(self, start: StartReason) -> float:
        """Return the duration of this execution."""
        intent, config = self._intent, self._replica.config
        self.doing = _AT_WORK
        self._ledger.executions[intent.number] += 1
        self._nth = nth = intent.passes("work")
        if self._task.is_undo:
            if config.slow == "by-chance" or intent.first_undo is None:
                intent.first_undo = intent.decisions.duration(intent, "undo_work", nth, config.undo_work)
            work = intent.first_undo
        else:
            if config.slow == "by-chance" or intent.first_work is None:
                intent.first_work = intent.decisions.duration(intent, "work", nth, config.work)
            work = intent.first_work
        if start is _RERUN:
            self._ledger.tally("reruns", intent.number, INPUT_REQUIRED)
        if intent.trace:
            self.note(EventKind.EXECUTION, cause=start, lasts=work)
        if self._task.state is SUBMITTED:
            self._task.move(WORKING, None, self._replica)
        if config.lease:
            self._lease = Lease(self._clock, config.lease, config.renew, self._note_lease, self._lose_lease)
            self._lease.start()
        return work

    def _work_until(self, done: float) -> simpy.Event:
        clock, stretch = self._clock, done - self._done
        self._done, self._due = done, clock.now + stretch
        self._worked += stretch
        self._ledger.work[self._intent.number] += stretch
        clock.expected.append(self._due)
        return simpy.Timeout(clock, stretch)

    def _before_effect(self) -> Waits[None]:
        intent, config = self._intent, self._replica.config
        if intent.is_watched:
            yield from self.pass_step("before_effect")
        if config.failure_rate and intent.suffers_by_rate("fail", "failure", self._nth, config.failure_rate):
            raise Failure(EndReason.AGENT_ERROR)
        if config.hang_rate and intent.suffers_by_rate("hang", "hang", self._nth, config.hang_rate):
            self._hang()
            raise _Halt

    def _pause(self, length: float) -> Waits[None]:
        self.doing = WaitReason.PAUSED
        self.note(EventKind.PAUSE, lasts=length)
        if self._lease:
            self._lease.stop_renewing()
        self._clock.expected.append(self._clock.now + length)
        yield self._clock.timeout(length)
        self.doing = _AT_WORK
        self.note(EventKind.WOKEN)
        if self._lease:
            self._lease.renew_again()

    def _hang(self) -> None:
        """Its process ends, but it keeps its worker, and renews its lease."""
        self.doing = WaitReason.HUNG
        self.note(EventKind.HANG)

    def _lose_lease(self) -> None:
        task, lease = self._task, self._lease
        assert lease
        if task.state is INPUT_REQUIRED:  # the lease rests
            return
        lease.give_up()
        is_due_again = task.newest is self and task.is_active
        if is_due_again or not self.is_over:
            self.note(EventKind.LEASE_LAPSED, cause=WaitReason.ORPHANED if self.is_over else self.doing)
        if self._replica.config.fencing and not self.is_over:
            self.stop(StopReason.LEASE)
        if is_due_again:
            self._duties.redeliver(task)

    def _end(self, state: TaskState, reason: EndReason | None = None) -> None:
        task = self._task
        self._release()
        if self._lease:
            self._lease.give_up()
        if task.state in TERMINAL:
            return
        if state is COMPLETED:
            self._ledger.task_completed(self._intent.number, 0.0 if task.is_undo else self._worked)
            if task.state is INPUT_REQUIRED:  # another execution asked, and this one had no need to
                task.move(WORKING, None, self._replica)
        task.move(state, reason, self._replica)

    def _release(self) -> None:
        task, worker = self._task, self._worker
        self.is_over, self._worker = True, None
        task.executions = _without(task.executions, self) if len(task.executions) > 1 else ()
        del self._replica.executions[self]
        if worker:
            worker.cancel()
            worker.resource.release(worker)

    def _note_lease(self, left: float | None) -> None:
        self.note(EventKind.LEASED, lasts=left)

    def note(self, kind: EventKind, **fields: Any) -> int | None:
        trace = self._intent.trace
        return trace.note(self._replica.name, kind, self._task.id, execution=self.number, **fields) if trace else None


def _without(executions: tuple[ActiveExecution, ...], one: ActiveExecution) -> tuple[ActiveExecution, ...]:
    return tuple(each for each in executions if each is not one)
