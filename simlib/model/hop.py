"""A hop has its clients' settings, a wire and an agent. A run is a tree of them."""

from collections.abc import Callable

import simpy

from simlib.model.agent.server import Server
from simlib.model.agent.task import Task
from simlib.model.agent.workflow import Callee
from simlib.model.client.client import Client, ClientContext
from simlib.model.client.messages import Messages
from simlib.model.client.pacing import Budget
from simlib.model.client.recovery import run_client
from simlib.model.engine.causes import MessageChange
from simlib.model.engine.clock import in_microseconds
from simlib.model.engine.decisions import Intent
from simlib.model.engine.limit import TooManySteps
from simlib.model.engine.trace import EventKind
from simlib.model.engine.world import World
from simlib.model.wire.call import Link
from simlib.model.wire.network import Network
from simlib.scenario.hops import Agent
from simlib.scenario.strategies import Message, ready_to_run

MOST_CALLS_FOR_AN_INTENT = 1000  # to one agent


class RunningHop:
    def __init__(self, worlds: dict[str, World], name: str) -> None:
        """Build this hop, and those below it."""
        self.world = world = worlds[name]
        self._settings = settings = world.ledger.settings
        self.below = {callee: RunningHop(worlds, callee) for callee in settings.server.calls}
        strategy = ready_to_run(settings.strategy)
        agents = world.ledger.scenario.agents
        callees = {callee: Callee(hop.call, agents[callee].undo) for callee, hop in self.below.items()}
        self.server = Server(
            world, in_microseconds(settings.server), in_microseconds(settings.dedup), strategy, callees
        )
        network = Network(world, in_microseconds(settings.network))
        client, proxy = in_microseconds(settings.client), in_microseconds(settings.proxy)
        link = Link(network, proxy, client.timeout, world.ledger, self.server.card, self.server.receive)
        cancels = isinstance(settings, Agent) and settings.on_abandon == "cancel"
        self._calling = ClientContext(world, client, strategy.read_first, cancels, link)
        self._budgets: dict[int, Budget] = {}  # by caller; they outlive any crash

    def close(self) -> None:
        self.server.close()
        for hop in self.below.values():
            hop.close()

    def start_client(
        self, intent: Intent, number: int, caller: int, messages: Messages, on_finish: Callable[[], None] | None = None
    ) -> simpy.Process:
        clock, config, budget = self.world.clock, self._calling.config, None
        if config.retry_budget:
            budget = self._budgets.get(caller) or self._budgets.setdefault(caller, Budget(config.retry_budget))
            budget.earn()
        self.world.ledger.started[intent.number] = clock.now
        client = Client(self._calling, intent, number, caller, messages, budget)
        process = simpy.Process(clock, run_client(client, on_finish))
        if config.deadline:
            client.start_deadline(config.deadline, process)
        return process

    def call(
        self, above: Intent, task: Task, because: int | None, undone: Message | None
    ) -> tuple[simpy.Process, Message]:
        """Call this hop's agent for an execution of the agent above, which is one caller however many users it has."""
        settings, name = self._settings, self.world.hop
        assert isinstance(settings, Agent)
        intent = above.on(name)
        number = intent.passes("client")
        if number > MOST_CALLS_FOR_AN_INTENT:
            problem = f"retries multiply from hop to hop, and one intent called this agent {number:,} times"
            limit = f"past the step limit of {MOST_CALLS_FOR_AN_INTENT:,} calls"
            raise TooManySteps(
                f"{problem}, {limit}; lower its callers' attempts, or give them idempotency keys", f"agents.{name}"
            )
        if intent.trace:
            intent.trace.note("client", EventKind.BEGUN, client=number, because=because)

        task.nth = task.nth or above.passes("calling task")
        label = f"{intent.number}-{name}-{number}"
        message_id, origin = {
            "per-execution": (f"m{label}", MessageChange.PER_EXECUTION),
            "from-task": (f"m{intent.number}-{name}-t{task.nth}", MessageChange.PER_TASK),
            "from-message": (task.message_id, None),
        }[settings.ids]
        context_id = f"c of {message_id}" if settings.client.context == "client" else None
        message = Message(message_id, f"request {intent.number} for {name}", context_id)
        if undone:
            own_id = message_id if settings.ids == "per-execution" else f"undo-{undone.message_id}"
            message = undone._replace(message_id=own_id, payload=f"undo {undone.payload}", is_undo=True)
        elif settings.undo != "never":
            message = message._replace(call_id=message_id)
        return self.start_client(intent, number, 0, Messages(message, label, origin)), message
