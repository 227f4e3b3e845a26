"""What a replica does with each A2A method."""

from collections.abc import Callable
from typing import Any

from simlib.model import protocol
from simlib.model.calls import Call, Inbox
from simlib.model.execution import Execution
from simlib.model.lines import Line, Stream
from simlib.model.protocol import Refusal, Update
from simlib.model.replica import Replica
from simlib.model.states import CANCELED, FAILED, INPUT_REQUIRED, TERMINAL, WORKING, Entry
from simlib.model.task import Task
from simlib.model.webhooks import Webhook
from simlib.scenario.strategies import Message


def send_message(replica: Replica, call: Call, message: Message) -> None:
    replica.world.ledger.messages += 1
    key = replica.keys.key_for(call.caller, message)
    known = replica.keys.look_up(key, message, call, replica.name) if key else None
    if isinstance(known, Task):
        _attach(replica, call, known).start()
        return
    if known:
        call.reply(replica.name, known)
        return

    task = _submit(replica, call, message) if message.task_id is None else _active(replica, call, message.task_id)
    if task is None:
        return
    if key:
        replica.keys.register(key, message, task, replica)
    if message.task_id is None:
        _begin(replica, call, task)
    else:
        _continue(replica, call, task)


def get_task(replica: Replica, call: Call, task_id: int) -> None:
    task = replica.find(task_id)
    call.reply(replica.name, (task and _as_read(replica, task)) or Refusal.NOT_FOUND)


def list_tasks(replica: Replica, call: Call, context_id: str) -> None:
    tasks = replica.store.get(context_id, [])
    call.reply(replica.name, [(made_by, seen) for made_by, task in tasks if (seen := _as_read(replica, task))])


def subscribe(replica: Replica, call: Call, task_id: int) -> None:
    if task := _active(replica, call, task_id):
        Stream(call, replica, task).start(replay=replica.world.config.server.resume == "replay")


def cancel_task(replica: Replica, call: Call, task_id: int) -> None:
    if task := _active(replica, call, task_id):
        task.move(CANCELED, "client")
        call.reply(replica.name, task.snapshot())


HANDLERS: dict[protocol.Method, Callable[[Replica, Call, Any], None]] = {
    protocol.SEND: send_message,
    protocol.ANSWER: send_message,
    protocol.GET_TASK: get_task,
    protocol.LIST_TASKS: list_tasks,
    protocol.SUBSCRIBE: subscribe,
    protocol.CANCEL: cancel_task,
}


def _submit(replica: Replica, call: Call, message: Message) -> Task:
    world, intent = replica.world, call.intent
    # Only the ledger can tell these two apart; to the server, both are new work.
    entry = Entry.DUPLICATE_TASK if world.ledger.tasks[intent.number] else Entry.FIRST_TASK
    task = Task(replica, intent, entry)
    if intent.trace:
        intent.trace.admitted(replica.name, entry, message, task.snapshot())
        intent.trace.task_moved(replica.name, task.id, entry, task.state, "")
    if world.strategy.read_first:  # no other client ever lists tasks
        replica.store.setdefault(message.context_id, []).append((message.message_id, task))
    if world.config.server.stall_cap is not None:
        world.clock.deadline(world.config.server.stall_cap, _fail_if_stalled, task)
    return task


def _begin(replica: Replica, call: Call, task: Task) -> None:
    intent, reject_rate = call.intent, replica.world.config.server.reject_rate
    line = _attach(replica, call, task, made_task=True)
    if reject_rate:
        task.is_refused = intent.happens("reject", intent.passes("reject"), reject_rate)
    if replica.survives(intent, "accepted", task):
        line.start()
        replica.start(task, intent)


def _continue(replica: Replica, call: Call, task: Task) -> None:
    """An answer wakes the execution that asked. With none waiting, it starts one from that point."""
    owner, was_asking = task.replica, task.state is INPUT_REQUIRED
    if was_asking:
        task.move(WORKING)
    Line(call, replica, task).start()
    if was_asking and task.executions:
        task.executions[0].proceed()
    else:
        Execution(owner if was_asking and owner.is_up else replica, task, owner.tasks[task], from_effect=True)


def _attach(replica: Replica, call: Call, task: Task, made_task: bool = False) -> Line:
    """Connect a caller to a task in the way that its mode asks for."""
    trace, inbox = call.intent.trace, call.webhook
    if trace and trace not in task.recorders:
        task.recorders += (trace,)
    if inbox and task.state not in TERMINAL and not _has_webhook(task, inbox):
        task.watchers += (Webhook(call.intent, inbox, task),)
    streams = replica.world.config.client.mode == "streaming" and call.method is protocol.SEND
    return (Stream if streams else Line)(call, replica, task, made_task)


def _has_webhook(task: Task, inbox: Inbox) -> bool:
    return any(isinstance(watcher, Webhook) and watcher.inbox is inbox for watcher in task.watchers)


def _active(replica: Replica, call: Call, task_id: Any) -> Task | None:
    """The task, if it is there and not terminal; otherwise the call is refused."""
    task = replica.find(task_id)
    if task is None or task.state in TERMINAL:
        call.reply(replica.name, Refusal.ENDED if task else Refusal.NOT_FOUND)
        return None
    return task


def _as_read(replica: Replica, task: Task) -> Update | None:
    lag = replica.world.config.server.read_lag
    return task.as_of(replica.world.clock.now - lag) if lag else task.snapshot()


def _fail_if_stalled(task: Task) -> None:
    if task in task.replica.tasks:
        task.move(FAILED, "stalled")
