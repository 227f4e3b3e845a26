"""The client's decisions: send, retry, follow, recover, answer, stall, and what to believe in the end.

Each step returns the next one, or None when the client has finished.
"""

from collections.abc import Callable
from typing import Any, Optional, TypeAlias

import simpy

from simlib.model import protocol
from simlib.model.caller import Caller, Waits
from simlib.model.held import HeldTask
from simlib.model.ledger import MOVES_PER_INTENT
from simlib.model.protocol import Refusal, Update
from simlib.model.states import (
    BELIEFS,
    CLIENT_MOVES,
    COMPLETED,
    FAILED,
    INPUT_REQUIRED,
    TERMINAL,
    ClientState,
)

Next: TypeAlias = Optional[Callable[[], Waits["Next"]]]  # noqa: UP045 (a recursive alias needs Optional)

_START, _SENDING, _FOLLOWING = ClientState.START, ClientState.SENDING, ClientState.FOLLOWING
_SUCCEEDED, _FAILED, _UNKNOWN = BELIEFS


class Client(Caller):
    state: ClientState
    held: HeldTask
    _follows: int | None  # the id of the held task
    _recovered_at: float | None = None

    def run(self) -> Waits[None]:
        self.state, self._follows = _START, None
        self.enter(_SENDING)
        step: Next = self.send
        while step:
            step = yield from step()

    def send(self) -> Waits[Next]:
        call = self.send_opening()
        reply = yield call
        if isinstance(reply, Update):
            self.learn(reply)
            if call.inbox:
                self.inbox = call.inbox
                self.held.take_snapshot(reply)
            else:
                self.held.replace(reply)
            return self.follow()
        if self.is_final(reply):
            return self.finish(_FAILED, reply)
        return (yield from self.retry(reply or "no reply", self.world.strategy.read_first))

    def retry(self, reason: str, read_first: bool) -> Waits[Next]:
        if read_first and self.config.context == "server":
            return self.finish(_UNKNOWN, "nothing to look up")
        if not read_first and self.sends == self.config.attempts:
            return self.finish(_UNKNOWN, "no attempts left")
        self.enter(ClientState.BACKING_OFF, reason)
        yield self.back_off(self.sends)
        return self.look_for_task if read_first else self.resend(reason)

    def look_for_task(self) -> Waits[Next]:
        self.enter(ClientState.CHECKING)
        found = yield from self.list_tasks()
        if not isinstance(found, Update):
            return self.without_task(found)
        self.learn(found)
        self.held.replace(found)
        return self.recover if self.config.mode in ("blocking", "streaming") else self.follow()

    def follow(self) -> Next:
        """Choose the next step from what the client holds."""
        held = self.held
        if held.state in TERMINAL and not (held.state is COMPLETED and held.lacks_chunks):
            return self.conclude()
        self.enter(_FOLLOWING)
        if held.state in TERMINAL:
            held.must_poll = True
            return self.check
        if self.clock.now >= held.deadline:
            return self.stall
        if self.must_answer():
            return self.answer
        if held.must_poll or self.config.mode == "polling":
            return self.poll
        return self.listen if self.inbox else self.recover

    def poll(self) -> Waits[Next]:
        config, held = self.config, self.held
        gap = config.poll
        if config.poll_factor > 1:
            gap = max(gap, min(config.backoff_cap, gap * config.poll_factor ** min(held.polls, 100)) // 1)
            held.polls += 1
        left = held.deadline - self.clock.now
        yield self.clock.timeout(min(gap, left))
        return self.check if gap < left else self.stall

    def check(self) -> Waits[Next]:
        task = yield from self.get_task()
        return self.follow() if isinstance(task, Update) else self.without_task(task)

    def listen(self) -> Waits[Next]:
        assert self.inbox
        items = self.inbox.items
        if not items:
            yield self.inbox.wait(self.held.deadline)
        item = items.popleft() if items else None
        if item is protocol.Signal.CUT:
            return self.after_cut
        if isinstance(item, Update) and item.task == self.held.id:
            self.held.take_event(item)
        return self.follow()

    def after_cut(self) -> Waits[Next]:
        self.close_stream()
        match self.config.on_cut:
            case "assume-done":
                return self.finish(_SUCCEEDED, "stream cut")
            case "assume-failed":
                return self.finish(_FAILED, "stream cut")
            case "resend":
                return (yield from self.retry("stream cut", read_first=False))
        self.world.ledger.reconnects += 1
        self.held.reconnects += 1
        return self.recover

    def recover(self) -> Waits[Next]:
        """The recovery tree: GetTask, then SubscribeToTask or polling."""
        self.enter(ClientState.RECOVERING)
        if self._recovered_at == self.clock.now:  # the last round took no time, and so might all the next
            yield self.clock.timeout(self.config.poll)
        self._recovered_at = self.clock.now
        task = yield from self.get_task()
        if not isinstance(task, Update):
            return self.without_task(task)
        if task.state in TERMINAL or self.must_answer():
            return self.follow()
        if not self.world.config.server.streaming:
            self.held.must_poll = True
            return self.follow()
        first = yield from self.read(protocol.SUBSCRIBE, self.held.id)
        if first is Refusal.ENDED:
            return self.recover if self.clock.now < self.held.deadline else self.follow()
        if not isinstance(first, Update):
            return self.without_task(first)
        if self.world.config.server.resume == "replay":
            self.held.take_event(first)
        else:
            self.held.take_snapshot(first)
        return self.follow()

    def answer(self) -> Waits[Next]:
        self.enter(ClientState.ANSWERING)
        held = self.held
        held.answers += 1
        call = self.send_answer(held.id)
        if (yield from self.is_overtaken_before(call)):
            call.abandon()
            return self.stop_answering()
        reply: Any = call.value
        if isinstance(reply, Update):
            held.answered = True
            # A stream or webhook is about to bring the same news, and would repeat it.
            if not self.inbox or reply.state in TERMINAL:
                held.replace(reply)
            return self.follow()
        if reply is Refusal.NOT_FOUND and self.config.confirm_absent == 1:
            return self.without_task(reply)
        if reply in (Refusal.ENDED, Refusal.NOT_FOUND):
            held.answered = reply is Refusal.ENDED
            self.enter(_FOLLOWING, reply)
            return self.check
        return self.finish(_FAILED, reply) if self.is_final(reply) else self.retry_answer

    def retry_answer(self) -> Waits[Next]:
        held, read_first = self.held, self.world.strategy.read_first
        may_go_on = read_first or held.answers < self.config.attempts
        if may_go_on and (yield from self.is_overtaken_before(self.back_off(held.answers))):
            return self.stop_answering()
        if read_first:
            task = yield from self.get_task()
            if not isinstance(task, Update):
                return self.without_task(task)
            if task.state is not INPUT_REQUIRED:
                return self.follow()
        refusal = self.refusal_to_resend(held.answers)
        return self.finish(_UNKNOWN, refusal) if refusal else self.answer

    def stop_answering(self) -> Next:
        self.held.answered = True
        return self.follow()

    def stall(self) -> Waits[Next]:
        self.enter(ClientState.STALLED)
        task = yield from self.get_task()
        if not isinstance(task, Update):
            return self.without_task(task)
        if task.state in TERMINAL:
            return self.follow()
        if self.config.on_stall == "give-up":
            return self.finish(_UNKNOWN, "stall cap")
        return self.ask_for_new_task("stall cap") if self.config.on_stall == "new-task" else self.cancel

    def cancel(self) -> Waits[Next]:
        reply = yield from self.ask(protocol.CANCEL, self.held.id)
        if isinstance(reply, Update):
            self.held.replace(reply)
            self.count_reconnects()
            return self.believe() if self.config.on_stall == "cancel" else self.ask_for_new_task("canceled")
        task = (yield from self.get_task()) if reply else None
        if not isinstance(task, Update):
            return self.without_task(task)
        return self.follow() if task.state in TERMINAL else self.believe()

    def conclude(self) -> Next:
        """The held task is terminal."""
        self.count_reconnects()
        if self.held.state is FAILED and self.config.on_failed == "new-task":
            self.enter(_FOLLOWING)
            return self.ask_for_new_task("FAILED")
        if self.state is not _SENDING:
            self.enter(_FOLLOWING)
        return self.believe()

    def without_task(self, reply: Refusal | None) -> Next:
        """A read showed the task absent, or no read was answered."""
        return self.resend("absent") if reply else self.finish(_UNKNOWN, "no reads left")

    def resend(self, reason: str) -> Next:
        refusal = self.refusal_to_resend(self.sends)
        if refusal:
            return self.finish(_UNKNOWN, refusal)
        self.close_stream()
        self.enter(_SENDING, reason)
        return self.send

    def ask_for_new_task(self, reason: str) -> Next:
        if self.refusal_to_resend(self.sends):
            return self.believe()
        self.abandon(self.held.id)
        self._follows = None
        self.close_stream()
        self.enter(_SENDING, f"new task after {reason}")
        return self.send

    def believe(self) -> Next:
        state = self.held.state
        belief = _SUCCEEDED if state is COMPLETED else _FAILED if state in TERMINAL else _UNKNOWN
        return self.finish(belief, state)

    def finish(self, belief: ClientState, reason: str) -> Next:
        self.enter(belief, reason)
        self.close_stream()
        if self.webhook:
            self.webhook.close()
        world, ledger, row = self.world, self.world.ledger, self.intent.number
        world.unfinished -= 1
        ledger.finished[row], ledger.belief[row] = self.clock.now, BELIEFS.index(belief)
        if belief is _SUCCEEDED and self.held.chunks != world.whole_artifact:
            ledger.corrupt_artifacts[row] = 1
        return None

    def get_task(self) -> Waits[Update | Refusal | None]:
        task = yield from self.read(protocol.GET_TASK, self.held.id)
        if isinstance(task, Update):
            self.held.replace(task)
        return task

    def learn(self, task: Update) -> None:
        """Follow a task. If the client has followed it before, its copy and its stall cap carry on."""
        self.inbox = self.webhook
        if task.task != self._follows:
            self._follows = task.task
            deadline = self.clock.now + self.config.stall_cap
            self.held = HeldTask(task.task, deadline, self.config.event_dedup, self.intent, self.world.ledger)

    def must_answer(self) -> bool:
        held = self.held
        return held.state is INPUT_REQUIRED and not held.answered and held.answers < self.config.attempts

    def is_overtaken_before(self, event: simpy.Event) -> Waits[bool]:
        """Wait for an event, unless the stall cap or word of the task's end comes first."""
        held, inbox = self.held, self.inbox
        happened: list[simpy.Event] = []
        event.callbacks.append(happened.append)
        while not happened:
            left = held.deadline - self.clock.now
            if left <= 0 or (inbox and inbox.holds_end_of(held.id)):
                return True
            yield event | (inbox.wait(held.deadline) if inbox else self.clock.timeout(left))
        return False

    def is_final(self, reply: Refusal | None) -> bool:
        return reply is Refusal.CONFLICT or (reply is Refusal.STILL_RUNNING and self.config.on_conflict == "fail")

    def count_reconnects(self) -> None:
        self.world.ledger.reconnects_ended += self.held.reconnects
        self.held.reconnects = 0

    def enter(self, state: ClientState, reason: str = "") -> None:
        if state is not self.state:
            move = CLIENT_MOVES[self.state][state]
            self.world.ledger.client_moves.append(self.intent.number * MOVES_PER_INTENT + move)
            if self.intent.trace:
                self.intent.trace.client_moved(self.state, state, str(reason))
            self.state = state
