"""One run of the agent on a task: chunks, the effect, and all that can go wrong just before it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from simpy.resources.resource import Request

from simlib.model.chance import Intent
from simlib.model.states import COMPLETED, FAILED, INPUT_REQUIRED, SUBMITTED, TERMINAL, WORKING, TaskState
from simlib.model.task import Task
from simlib.model.trace import Happening

if TYPE_CHECKING:
    from simlib.model.replica import Replica


class Execution:
    __slots__ = ("_due", "_intent", "_replica", "_steps", "_task", "_worked", "_worker", "is_idle")

    def __init__(self, replica: "Replica", task: Task, intent: Intent, from_effect: bool = False) -> None:
        self._replica, self._task, self._intent = replica, task, intent
        self._steps: Iterator[float | None] | None = self._run(from_effect)
        self._due = self._worked = 0.0
        self._worker: Request | None = None
        self.is_idle = True  # it waits for a worker or for an answer
        task.executions += (self,)
        replica.executions[self] = None
        if replica.workers is None:
            self.proceed()
        else:
            self._worker = replica.workers.request()
            self._worker.callbacks.append(self.proceed)
            if not self._worker.triggered:
                self._note(Happening.QUEUED)

    def _run(self, from_effect: bool) -> Iterator[float | None]:
        """Yields how long to work next, or None to wait for an answer. Returning without `_end` is a hang."""
        task, intent, replica = self._task, self._intent, self._replica
        world = replica.world
        config, early_chunks = world.config.server, world.server.chunks_before_effect
        self.is_idle = False
        world.ledger.executions[intent.number] += 1
        if intent.trace:
            self._note(Happening.EXECUTION)
        if task.state is SUBMITTED:
            task.move(WORKING)
        nth, chunks = intent.passes("work"), config.chunks
        work = intent.time("work", nth, config.work)
        done, effect_at = 0.0, (work * config.effect_at + 0.5) // 1

        if not from_effect:
            for chunk in range(1, early_chunks + 1):
                yield (due := work * chunk // chunks) - done
                done = due
                task.add_chunk(chunk)
            yield effect_at - done
        done = effect_at

        if not replica.survives(intent, "before_effect", task):
            return
        if config.failure_rate and intent.happens("failure", nth, config.failure_rate):
            self._end(FAILED, "agent error")
            return
        if config.hang_rate and intent.happens("hang", nth, config.hang_rate):
            self._note(Happening.HANG)
            return
        if config.input_rate and not task.asked and intent.happens("input", nth, config.input_rate):
            if task.state in TERMINAL:  # unfenced, and with nobody left to ask
                self.stop()
                return
            task.asked = self.is_idle = True
            task.move(INPUT_REQUIRED)
            yield None
            self.is_idle = False

        world.server.perform_effect(intent, replica, task)
        if not replica.survives(intent, "after_effect", task):
            return
        for chunk in range(early_chunks + 1, chunks + 1):
            yield (due := max(work * chunk // chunks, done)) - done
            done = due
            task.add_chunk(chunk)
        if task.state not in TERMINAL and not world.ledger.useful_work[intent.number]:
            world.ledger.useful_work[intent.number] = self._worked
        self._end(COMPLETED)

    def proceed(self, _: object = None) -> None:
        delay = next(self._steps, None) if self._steps else None
        if delay is not None:
            world = self._replica.world
            self._worked += delay
            self._due = world.clock.now + delay
            world.ledger.work[self._intent.number] += delay
            world.clock.after(delay, self.proceed)

    def stop(self) -> None:
        """Killed by a crash, by fencing or by a disconnect."""
        world = self._replica.world
        world.ledger.work[self._intent.number] -= max(self._due - world.clock.now, 0)
        self._note(Happening.KILLED)
        self._release()

    def _end(self, state: TaskState, reason: str = "") -> None:
        self._release()
        if self._task.state not in TERMINAL:
            self._task.move(state, reason)

    def _release(self) -> None:
        task, worker = self._task, self._worker
        self._steps = self._worker = None
        task.executions = _without(task.executions, self)
        del self._replica.executions[self]
        if worker:
            worker.cancel()
            worker.resource.release(worker)

    def _note(self, happening: Happening) -> None:
        if self._intent.trace:
            self._intent.trace.note(self._replica.name, happening, self._task.id)


def _without(executions: tuple[Execution, ...], one: Execution) -> tuple[Execution, ...]:
    return tuple(other for other in executions if other is not one) if len(executions) > 1 else ()
