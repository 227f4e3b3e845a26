"""The intents: when each begins, which caller has it, and what its opening message says."""

from collections.abc import Collection, Iterator

import simpy

from simlib.model.caller import Budget
from simlib.model.client import Client
from simlib.model.recorder import Recorder
from simlib.model.world import World
from simlib.scenario.strategies import Message


def start_intents(world: World, record: Collection[int], only_those: bool) -> Iterator[float]:
    """Yields how long to wait for each intent, and then starts its client."""
    clock, workload, client = world.clock, world.config.workload, world.config.client
    interval, callers, per_context = workload.interval, workload.clients, workload.per_context
    arrivals = world.chance.of("arrivals") if workload.arrivals == "poisson" else None
    remembers = workload.repeat_rate or client.id_reuse_rate
    previous: dict[int, Message] = {}
    budgets: dict[int, Budget] = {}
    start = 0.0

    for number in range(1, (max(record) if only_those else workload.intents) + 1):
        if number > 1:
            start += arrivals.exponential("gap", number, interval) // 1 if arrivals else interval
        if only_those and number not in record:
            continue
        yield start - clock.now
        intent = world.chance.intent(number)
        if number in record:
            intent.trace = world.recorders[number] = Recorder(clock, world.ledger, number)
        world.ledger.started[number] = start

        earlier, caller = divmod(number - 1, callers)
        message_id = f"m{earlier + 1 if client.message_id == 'counter' else number}"
        payload = f"request {number}"
        if remembers and earlier:
            if intent.happens("id reuse", 1, client.id_reuse_rate):
                message_id = previous[caller].message_id
            if intent.happens("repeat", 1, workload.repeat_rate):
                payload = previous[caller].payload
        context_id = f"c{earlier // per_context * callers + caller + 1}" if client.context == "client" else None
        message = Message(message_id, payload, context_id)
        if remembers:
            previous[caller] = message

        budget = None
        if client.retry_budget:
            budget = budgets.get(caller) or budgets.setdefault(caller, Budget(client.retry_budget))
            budget.earn()
        simpy.Process(clock, Client(world, intent, caller, message, budget).run())
