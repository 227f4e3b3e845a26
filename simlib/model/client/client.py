"""A client works on one intent. This module has its state and its calls, and recovery.py has its decisions."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import simpy

from simlib.model.client import pacing
from simlib.model.client.held import HeldTask
from simlib.model.client.messages import Messages
from simlib.model.engine import protocol
from simlib.model.engine.causes import CancelAction, ClientReason, Incident, StopReason
from simlib.model.engine.clock import Waits
from simlib.model.engine.decisions import Intent
from simlib.model.engine.ledger import MOVES_PER_INTENT
from simlib.model.engine.protocol import Error, Method, Refusal, Reply, TaskList, Update
from simlib.model.engine.states import CLIENT_MOVES, INPUT_REQUIRED, TERMINAL, ClientState, TaskState
from simlib.model.engine.trace import EventKind
from simlib.model.engine.world import World
from simlib.model.wire.call import Call, Link, Sender
from simlib.model.wire.inbox import Inbox
from simlib.model.wire.proxy import ProxiedCall
from simlib.scenario import sections

Reason: TypeAlias = ClientReason | TaskState
Found: TypeAlias = Update | Error | None  # what a read comes to; None if nothing answered
_START, _STREAM_CUT = ClientState.START, ClientReason.STREAM_CUT


@dataclass(frozen=True, slots=True)
class ClientContext:
    """All clients of a hop share this."""

    world: World
    config: sections.ClientSettings
    reads_first: bool
    cancels_when_stopped: bool
    link: Link
    breakers: dict[int, pacing.Breaker] = field(default_factory=dict)  # by caller; they outlive any crash
    answers_due: dict[int, float] = field(default_factory=dict)  # by task: when the person has decided


class Client:
    __slots__ = (
        *("_budget", "_call", "_has_restarted", "_held_id", "_ignored", "_last_wait", "_ledger", "_named_wait"),
        *("_sender", "can_crash", "clock", "config", "held", "hop", "inbox", "intent", "messages", "recovered_at"),
        *("sends", "state", "task_id", "was_always_refused", "webhook"),
        *("_deadline", "_ticket", "attempts", "breaker"),
    )
    held: HeldTask

    def __init__(
        self,
        calling: ClientContext,
        intent: Intent,
        number: int,
        caller: int,
        messages: Messages,
        budget: pacing.Budget | None,
    ) -> None:
        config, world = calling.config, calling.world
        self.hop, self.config = calling, config
        self.clock, self._ledger = world.clock, world.ledger
        self.intent, self.messages, self._budget = intent, messages, budget
        self.webhook = Inbox(self.clock) if config.mode == "push" else None
        self._sender = Sender(intent, number, caller, config.mode, self.webhook)
        self.can_crash = (intent.is_watched or config.crash_rate) and not intent.hop
        self.state, self.sends = _START, 0  # sends since it last started
        self.task_id: int | None = None  # of the active task that it follows; it is stored, and `held` is not
        self.inbox: Inbox | None = None  # the open stream, or in push mode the webhooks
        self.recovered_at: float | None = None
        self.was_always_refused, self._has_restarted, self._last_wait = True, False, 0.0
        self._call: Call | None = None
        self._held_id: int | None = None
        self._ignored: tuple[int, ...] = ()
        self._named_wait: float | None = None
        self.attempts = config.attempts  # none are left after a failure that it does not retry
        self._deadline: float | None = None
        self._ticket: int | None = None  # the breaker's, for the opening call that is under way
        self.breaker = config.breaker and calling.breakers.setdefault(caller, pacing.Breaker(config.breaker))

    # Calls.

    def send_opening(self) -> Call | None:
        """Make an attempt. Return None if an open circuit breaker stops it."""
        message, change = self.messages.opening(self.config, self.clock)
        if self.intent.trace:
            self.intent.trace.composed(self._sender.client, message, change, self.config.payload != "stable")
        self.sends += 1
        self._ledger.attempts[self.intent.number] += 1
        if self.breaker:
            self._ticket = self.breaker.admit(self.clock.now)
            if not self._ticket:
                self._ledger.short_circuits[self.intent.number] += 1
                self._ledger.tally("blocked", self.intent.number, self.state)
                self._note(EventKind.SHORT_CIRCUIT)
                return None
        return self._open(protocol.SEND, message)

    def tell_breaker(self, reply: Reply | None) -> None:
        """Let the breaker count the opening call that has just ended."""
        breaker, ticket, self._ticket = self.breaker, self._ticket, None
        if breaker and ticket and breaker.count(ticket, reply is None or isinstance(reply, Refusal), self.clock.now):
            if breaker.open_until is None:
                self._note(EventKind.BREAKER_CLOSED)
            else:
                self.clock.expected.append(breaker.open_until)
                self._note(EventKind.BREAKER_OPENED, lasts=breaker.open_for)

    def send_answer(self) -> Call:
        self._stop_at_deadline()
        self.held.answers += 1
        message = self.messages.answer(self.held.id)
        if self.intent.trace:
            self.intent.trace.aliases.add_random(message.message_id)
        return self._open(protocol.ANSWER, message)

    def classify_reply(self, reply: Reply | None) -> ClientReason:
        """Say what a reply to a SendMessage means, if it brings no task."""
        if isinstance(reply, Refusal):
            if self.config.obeys_retry_after:
                self._named_wait = reply.retry_after
            elif reply.retry_after:
                self.note_decision(Incident.IGNORED_RETRY_AFTER)
            return ClientReason.REFUSED
        self.was_always_refused = False
        return (
            ClientReason.NO_REPLY
            if reply is None
            else ClientReason.CONFLICT
            if reply is Error.CONFLICT
            else ClientReason.STILL_RUNNING
        )

    def ask(self, method: Method, body: Any) -> Waits[Found]:
        """Read, subscribe or cancel until there is an answer. Return None after `reads` failures."""
        for failures in range(self.config.reads):
            if failures:
                yield self.back_off(failures)
            if self._deadline:
                self._stop_at_deadline()
            call = self._open(method, body)
            reply: Found | TaskList = yield call.ended
            if call.inbox:
                self.inbox = call.inbox
            if (
                method is protocol.LIST_TASKS
                and self.config.failed_read == "resend"
                and reply in (None, Error.UNSUPPORTED)
            ):
                self.note_decision(Incident.ASSUMED_ABSENT)
                return Error.NOT_FOUND
            if isinstance(reply, list):
                return self._own_task(reply)
            if reply:
                return reply
        return None

    def read(self, method: Method, body: Any) -> Waits[Found]:
        """Do as `ask` does, but accept "not found" only when `confirm_absent` reads in a row say so."""
        return self.ask(method, body) if self.config.confirm_absent == 1 else self._confirm(method, body)

    def _confirm(self, method: Method, body: Any) -> Waits[Found]:
        for absences in range(self.config.confirm_absent):
            if absences:
                yield self.clock.wait(self.config.poll)
            reply = yield from self.ask(method, body)
            if reply is not Error.NOT_FOUND:
                return reply
        return Error.NOT_FOUND

    def get_task(self) -> Waits[Found]:
        self._ledger.polls += 1
        task = yield from self.read(protocol.GET_TASK, self.held.id)
        if isinstance(task, Update):
            self.held.replace(task)
        return task

    def close_stream(self, is_lost: bool = False) -> None:
        if self.inbox and self.inbox is not self.webhook:
            self.inbox.close(is_lost)
        self.inbox = None

    def _open(self, method: Method, body: Any) -> Call:
        link = self.hop.link
        is_proxied = link.repeats and method.label == "SendMessage"
        self._call = call = (ProxiedCall if is_proxied else Call)(link, self._sender, method, body)
        return call

    def _own_task(self, listing: TaskList) -> Update | Error:
        own = (task for made_by, task in listing if self.messages.is_own(made_by) and task.task not in self._ignored)
        return next(own, Error.NOT_FOUND)

    # Trying again.

    def lack_of_attempts(self) -> ClientReason | None:
        if self.sends < self.attempts:
            return None
        return ClientReason.NOT_RETRIED if self.sends < self.config.attempts else ClientReason.NO_ATTEMPTS

    def pay_for_a_send(self) -> ClientReason | None:
        """Pay for one more, or say why it cannot."""
        self._stop_at_deadline()
        return None if self._budget is None or self._budget.pay() else ClientReason.NO_BUDGET

    def prepare_resend(self) -> None:
        """Let go of the task that it followed. A language model may also put the request in other words."""
        self.close_stream()
        self.task_id = None
        if self.intent.suffers("reissue", self.intent.passing("client", "resend"), self.config.reissue_rate):
            self.messages.reword()

    def back_off(self, n: int) -> simpy.Event:
        self._last_wait = pacing.backoff(self.config, self.intent, n, self._last_wait)
        wait, named, self._named_wait = (self._last_wait + 0.5) // 1, self._named_wait or 0.0, None
        if self.intent.trace:
            self._note(EventKind.WAIT if wait >= named else EventKind.NAMED_WAIT, lasts=max(wait, named))
        return self.clock.wait(max(wait, named))

    def next_poll_gap(self) -> float:
        self.held.polls += 1
        return pacing.poll_gap(self.config, self.held.polls - 1)

    # The task that it follows.

    def learn(self, task: Update, stream: Inbox | None = None) -> bool:
        """Follow a task, and say whether there is now an id to store: only an active task's is."""
        self.was_always_refused = False
        if task.task != self._held_id:  # or else its copy and its stall cap carry on
            self._hold(task.task)
        self.inbox = stream or self.webhook
        if stream:
            self.held.take_snapshot(task)
        else:
            self.held.replace(task)
        self.task_id = None if task.state in TERMINAL else task.task
        if self.task_id is None:
            return False
        self.clock.expected.append(self.held.deadline)
        return True

    def give_up_task(self) -> None:
        """Drop the task that it follows, and ignore it in later reads."""
        if self.held.state in TERMINAL:
            self._ledger.reconnects_ended += self.held.reconnects
        self._ignored += (self.held.id,)
        self._held_id = self.task_id = None
        self.close_stream()

    @property
    def must_answer(self) -> bool:
        held = self.held
        return held.state is INPUT_REQUIRED and not held.answered and held.answers < self.config.attempts

    def wait_for_person(self) -> Waits[None]:
        """Wait until a person has decided on the task's question. The stall cap is paused meanwhile."""
        intent, due, now = self.intent, self.hop.answers_due, self.clock.now
        if self.held.id not in due:
            nth = intent.passes("approval")
            due[self.held.id] = now + intent.decisions.duration(intent, "answer_after", nth, self.config.answer_after)
        if (left := due[self.held.id] - now) > 0:
            self.held.deadline += left
            self.clock.expected.append(now + left)
            self.clock.expected.append(self.held.deadline)
            if self.inbox:
                self.inbox.unread_until = now + left
            self._ledger.tally("approvals", intent.number, self.state)
            self._note(EventKind.APPROVAL, task=self.held.id, lasts=left)
            try:
                yield self.clock.wait(left)
            finally:
                self._ledger.approval_times[intent.number] += self.clock.now - now

    def is_overtaken_before(self, event: simpy.Event) -> Waits[bool]:
        """Wait for an event, unless the stall cap or word of the task's end comes first."""
        held, inbox = self.held, self.inbox
        while not event.processed:
            left = held.deadline - self.clock.now
            if left <= 0 or (inbox and inbox.holds_end_of(held.id)):
                return True
            yield event | (inbox.wait(held.deadline) if inbox else self.clock.wait(left))
        return False

    def _hold(self, task: int) -> None:
        deadline = self.clock.now + self.config.stall_cap
        self._held_id, self.held = task, HeldTask(task, deadline, self.config.event_dedup, self._sender, self._ledger)

    # Its own life.

    def start_deadline(self, length: float, process: simpy.Process) -> None:
        self._deadline = self.clock.now + length
        self.clock.expected.append(self._deadline)
        self.clock.deadline(length, lambda: process.interrupt(ClientReason.DEADLINE) if process.is_alive else None)

    def reach_deadline(self) -> None:
        """Stop wherever it is, and report failure only if every attempt was refused."""
        self._ledger.tally("deadlines", self.intent.number, self.state)
        if self.state is ClientState.SENDING and self._call:
            self.was_always_refused = False
            self._call.note_timeout("client", EventKind.DEADLINE)
            self.tell_breaker(None)
        elif trace := self.intent.trace:
            task = None if self.task_id is None else trace.tasks.get(self.task_id)
            self._note(EventKind.DEADLINE, task=self.task_id, cause=task and task.wait_reason())
        self._lose_connections()
        self.enter(ClientState.FAILED if self.was_always_refused else ClientState.UNKNOWN, ClientReason.DEADLINE)
        self.finish(ClientReason.DEADLINE)

    @property
    def _is_out_of_time(self) -> bool:
        return self._deadline is not None and self.clock.now >= self._deadline

    def _stop_at_deadline(self) -> None:
        """A deadline comes last in its instant, so that a reply is still in time. Yet nothing is sent then."""
        if self._is_out_of_time:
            raise simpy.Interrupt(ClientReason.DEADLINE)

    def crashes_at(self, step: str) -> bool:
        """Say whether a client that `can_crash` does so at this step."""
        intent, rate = self.intent, 0.0 if self._has_restarted else self.config.crash_rate
        if not intent.suffers("restart", intent.passing("client", step, self._held_id), rate):
            return False
        self._note(EventKind.CLIENT_DOWN, subject=step)
        return True

    def restart(self) -> Waits[None]:
        """Lose all that was not stored, and come back with all attempts and a new stall cap."""
        self._ledger.client_restarts[self.intent.number] += 1
        self.was_always_refused = False
        self._lose_connections()
        if self.webhook:
            self.webhook.is_down = True
            self.webhook.items.clear()
        yield self.clock.wait(self.config.downtime)
        self._stop_at_deadline()
        self.attempts = self.config.attempts
        if self.webhook:
            self.webhook.is_down = False
        remembers = self.config.remembers
        self.messages.forget(everything=remembers == "nothing")
        self._has_restarted, self.was_always_refused = True, remembers == "nothing"
        self.sends, self._ignored, self._held_id, self.recovered_at = 0, (), None, None
        if remembers != "task-id":
            self.task_id = None
        elif self.task_id is not None:
            self._hold(self.task_id)
            self.inbox = self.webhook
            self.clock.expected.append(self.held.deadline)
        self._note(EventKind.CLIENT_UP, task=self.task_id)

    def stop(self, why: StopReason) -> None:
        """Stop with its execution. A crash leaves it no time to send anything."""
        self._lose_connections()
        if self.webhook:
            self.webhook.close()
        self._ledger.tally("stopped", self.intent.number, self.state)
        cancel_action = self._cancel_action(why)
        self._note(EventKind.CLIENT_STOPPED, task=self.task_id, cause=why, cancel_action=cancel_action)
        if cancel_action is CancelAction.CANCELS:
            self._open(protocol.CANCEL, self.task_id).abandon()

    def finish(self, why: Reason) -> None:
        if why in TERMINAL:
            self._ledger.reconnects_ended += self.held.reconnects
        if self.inbox:
            self.close_stream()
        if self.webhook:
            self.webhook.close()
        chunks = None if self._held_id is None else self.held.chunks
        self._ledger.client_finished(self.intent.number, self.clock.now, self.state, chunks)

    def _cancel_action(self, why: StopReason) -> CancelAction:
        if why is StopReason.CRASH:
            return CancelAction.NO_TIME
        if not self.hop.cancels_when_stopped or self._is_out_of_time:
            return CancelAction.LEAVES
        return CancelAction.NO_TASK if self.task_id is None or self.held.state in TERMINAL else CancelAction.CANCELS

    def _lose_connections(self) -> None:
        if self.breaker and self._ticket:
            self.breaker.release(self._ticket)
            self._ticket = None
        if self._call and self._call.is_waiting:
            self._call.lose()
        self.close_stream(is_lost=True)

    # For the ledger and the trace.

    def enter(self, state: ClientState, why: Reason) -> None:
        """Move to a state. A move that is no edge of the client's graph raises KeyError."""
        if why is _STREAM_CUT and state is ClientState.RECOVERING:
            self._ledger.reconnects += 1
            self.held.reconnects += 1
        intent = self.intent
        self._ledger.client_moves.append(intent.number * MOVES_PER_INTENT + CLIENT_MOVES[self.state][state])
        if intent.trace:
            intent.trace.client_moved(self._sender.client, self.state, state, why, self._held_id)
        self.state = state

    def note_decision(self, kind: Incident) -> None:
        if self.intent.trace:
            self.intent.trace.decided(self._sender.client, kind)

    def _note(self, kind: EventKind, **fields: Any) -> None:
        if self.intent.trace:
            self.intent.trace.note("client", kind, client=self._sender.client, **fields)
