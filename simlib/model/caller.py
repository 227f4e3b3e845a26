"""How a client talks: its messages, its waits, and calls that are tried again. Its decisions are in client.py."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

import simpy

from simlib.errors import ScenarioError
from simlib.model import protocol
from simlib.model.calls import Call, Inbox
from simlib.model.chance import Intent
from simlib.model.clock import SECOND
from simlib.model.protocol import Listing, Method, Refusal, Update
from simlib.model.trace import Happening
from simlib.model.world import World
from simlib.scenario.limits import MOST_CALLS_PER_INTENT
from simlib.scenario.sections import RetryBudget
from simlib.scenario.strategies import Message
from simlib.scenario.units import format_duration

_T = TypeVar("_T")
Waits: TypeAlias = Generator[simpy.Event, Any, _T]


class Budget:
    """A caller's bucket of resends. Rounding keeps ten tenths from adding up to a little more or less than one."""

    def __init__(self, config: RetryBudget) -> None:
        self._config, self._tokens = config, config.size

    def earn(self) -> None:
        self._tokens = min(round(self._tokens + self._config.ratio, 9), self._config.size)

    def pay(self) -> bool:
        can_pay = self._tokens > 1
        self._tokens = round(self._tokens - can_pay, 9)
        return can_pay


class Caller:
    """One caller at work on one intent."""

    # Most intents never change these, so they cost nothing to set up.
    _abandoned: tuple[int, ...] = ()
    _answered: tuple[int, ...] = ()
    _earlier_ids: tuple[str, ...] = ()
    _last_wait = 0.0
    _needs_new_id = False

    def __init__(self, world: World, intent: Intent, caller: int, message: Message, budget: Budget | None) -> None:
        self.world, self.clock, self.config, self.intent = world, world.clock, world.config.client, intent
        self._caller, self._message, self._budget = caller, message, budget
        self.webhook = Inbox(world.clock) if self.config.mode == "push" else None
        self.inbox: Inbox | None = None  # the open stream, or in push mode the webhooks
        self.sends = 0

    def call(self, method: Method, body: Any) -> Call:
        self.world.ledger.calls[self.intent.number] += 1
        return Call(self.world, self.intent, self._caller, method, body, self.webhook)

    def send_opening(self) -> Call:
        self.sends += 1
        self.world.ledger.attempts[self.intent.number] += 1
        if self.sends > 1 and (self._needs_new_id or self.config.message_id == "per-attempt"):
            self._needs_new_id = False
            self._earlier_ids += (self._message.message_id,)
            fresh_id = f"m{self.intent.number}.{self.sends}"
            self._message = self._message._replace(message_id=fresh_id, reference_task_ids=self._abandoned)
        message = self._message
        if self.config.payload == "timestamped":
            message = message._replace(payload=f"{message.payload} at {self.clock.now / SECOND}s, try {self.sends}")
        return self.call(protocol.SEND, message)

    def send_answer(self, task: int) -> Call:
        if task not in self._answered:
            self._answered += (task,)
        name = f"{self.intent.number}.{self._answered.index(task) + 1}"
        return self.call(protocol.ANSWER, Message(f"a{name}", f"answer {name}", self._message.context_id, task))

    def abandon(self, task: int) -> None:
        """The next opening message asks for a new task, and refers to this one."""
        self._abandoned += (task,)
        self._needs_new_id = True

    def refusal_to_resend(self, sends: int) -> str | None:
        """Pay for one more send, or say why there can be none."""
        if sends >= self.config.attempts:
            return "no attempts left"
        return None if self._budget is None or self._budget.pay() else "no retry budget left"

    def back_off(self, n: int) -> simpy.Event:
        config = self.config
        wait = min(config.backoff_cap, config.backoff * config.backoff_factor ** min(n - 1, 100))
        if config.jitter != "none":
            luck = self.intent.quantile("jitter", self.intent.passes("jitter"))
            if config.jitter == "full":
                wait *= luck
            elif config.jitter == "equal":
                wait *= (1 + luck) / 2
            else:
                longest = 3 * max(self._last_wait if n > 1 else 0, config.backoff)
                self._last_wait = wait = min(config.backoff_cap, config.backoff + luck * (longest - config.backoff))
        wait = (wait + 0.5) // 1
        if self.intent.trace:
            self.intent.trace.note("client", Happening.WAIT, detail=format_duration(round(wait / SECOND, 3)))
        return self.clock.timeout(wait)

    def ask(self, method: Method, body: Any) -> Waits[Update | Refusal | None]:
        """Read, subscribe or cancel, again and again until there is an answer; None after `reads` failures."""
        if self.world.ledger.calls[self.intent.number] > MOST_CALLS_PER_INTENT:
            raise ScenarioError(f"one intent made over {MOST_CALLS_PER_INTENT:,} calls, the limit", "client.stall_cap")
        for failures in range(self.config.reads):
            if failures:
                yield self.back_off(failures)
            call = self.call(method, body)
            reply: Update | Refusal | Listing | None = yield call
            if call.inbox:
                self.inbox = call.inbox
            if isinstance(reply, list):
                return self._own_task(reply)
            if reply:
                return reply
            if method is protocol.LIST_TASKS and self.config.failed_read == "resend":
                return Refusal.NOT_FOUND
        return None

    def read(self, method: Method, body: Any) -> Waits[Update | Refusal | None]:
        """Like `ask`, but "not found" stands only when `confirm_absent` reads in a row say so."""
        for absences in range(self.config.confirm_absent):
            if absences:
                yield self.clock.timeout(self.config.poll)
            reply = yield from self.ask(method, body)
            if reply is not Refusal.NOT_FOUND:
                return reply
        return Refusal.NOT_FOUND

    def list_tasks(self) -> Waits[Update | Refusal | None]:
        return self.read(protocol.LIST_TASKS, self._message.context_id)

    def close_stream(self) -> None:
        if self.inbox and self.inbox is not self.webhook:
            self.inbox.close()
        self.inbox = None

    def _own_task(self, listing: Listing) -> Update | Refusal:
        own_ids = (*self._earlier_ids, self._message.message_id)
        own = (task for made_by, task in listing if made_by in own_ids and task.task not in self._abandoned)
        return next(own, Refusal.NOT_FOUND)
