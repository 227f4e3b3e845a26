"""The client decides here when to send, retry, follow, recover, answer and give up, and what to report.

Each step is told why it is taken, and returns the next step and why. A step that has to wait is a generator.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import simpy

from simlib.model.client.client import Client, Found, Reason
from simlib.model.engine import protocol
from simlib.model.engine.causes import ClientReason, Incident
from simlib.model.engine.clock import Waits
from simlib.model.engine.protocol import CUT, Error, Refusal, Update
from simlib.model.engine.states import COMPLETED, FAILED, INPUT_REQUIRED, TERMINAL, ClientState

ClientStep: TypeAlias = Callable[[Client, Reason], Any]
Next: TypeAlias = tuple[ClientStep, Reason]
_BEGUN, _NEWS, _WAITED = (
    ClientReason.BEGUN,
    ClientReason.NEWS,
    ClientReason.WAITED,
)  # an enum's attributes are slow to look up
_FAILURES: dict[Reason, str] = {ClientReason.NO_REPLY: "timeout", ClientReason.REFUSED: "refusal"}


def run_client(client: Client, on_finish: Callable[[], None] | None = None) -> Waits[ClientState]:
    """Run the client's process, and return what it reports. An interrupt stops it."""
    step: ClientStep = send
    why: Reason = _BEGUN
    try:
        while True:
            if (state := _STATE_DURING.get(step, client.state)) is not client.state:
                client.enter(state, why)
            taken = step(client, why)
            if taken is None:
                break
            step, why = taken if isinstance(taken, tuple) else (yield from taken)
    except simpy.Interrupt as interrupt:
        if interrupt.cause is ClientReason.DEADLINE:
            client.reach_deadline()
        else:
            client.stop(interrupt.args[0])
    if on_finish:
        on_finish()
    return client.state


# Getting a task.


def send(client: Client, why: Reason) -> Waits[Next]:
    if client.breaker:  # it first counts every call that ends in this instant
        yield client.clock.end_of_instant()
    if not (call := client.send_opening()):
        return without_reply, client.classify_reply(Refusal(None))
    if client.can_crash and client.crashes_at("sent"):
        return restart, ClientReason.RESTART
    reply = yield call.ended
    if client.breaker:
        client.tell_breaker(reply)
    if not isinstance(reply, Update):
        return without_reply, client.classify_reply(reply)
    if client.learn(reply, call.inbox):
        return (crash if client.can_crash and client.crashes_at("following") else follow), _NEWS
    return (follow if _wants_another_try(client) else report_task_state), reply.state


def without_reply(client: Client, why: Reason) -> Next:
    if _is_final(client, why):
        return take_for_failure, why
    if why in _FAILURES and _FAILURES[why] not in client.config.retry_on:
        client.attempts = 0
    if client.hop.reads_first:
        # The read follows the last attempt too: that one may have got through.
        return (back_off_to_read, why) if client.messages.context_id else (stop_asking, ClientReason.NO_CONTEXT)
    return try_again, why


def try_again(client: Client, why: Reason) -> Next:
    lack = client.lack_of_attempts()
    return (run_out, lack) if lack else (back_off, why)


def back_off(client: Client, why: Reason) -> Waits[Next]:
    yield client.back_off(max(client.sends, 1))
    return resend, why


def back_off_to_read(client: Client, why: Reason) -> Waits[Next]:
    yield client.back_off(client.sends)
    return look_for_task, why


def look_for_task(client: Client, why: Reason) -> Waits[Next]:
    found = yield from client.read(protocol.LIST_TASKS, client.messages.context_id)
    if not isinstance(found, Update):
        return _without_task(found)
    if client.learn(found) and client.can_crash and client.crashes_at("following"):
        return crash, _NEWS
    return (recover if client.config.mode in ("blocking", "streaming") else follow), _NEWS


def resend(client: Client, why: Reason) -> Next:
    if lack := client.lack_of_attempts() or client.pay_for_a_send():
        return (report_task_state, FAILED) if why is ClientReason.RESEND_FAILED else (run_out, lack)
    if why is ClientReason.RESEND_FAILED:
        client.give_up_task()
    client.prepare_resend()
    return send, why


def ask_for_new_task(client: Client, why: Reason) -> Next:
    if client.lack_of_attempts() or client.pay_for_a_send():
        return report_task_state, client.held.state
    client.messages.ask_to_replace(client.held.id)
    client.give_up_task()
    return send, ClientReason.REPLACE_FAILED if why is FAILED else ClientReason.REPLACE_STALLED


# Following it.


def follow(client: Client, why: Reason) -> Next:
    held = client.held
    if held.state is COMPLETED and held.lacks_chunks:
        held.must_poll = True
        client.note_decision(Incident.CHUNK_MISSING)
        return read_task, why
    if held.state in TERMINAL:
        return (after_failure if _wants_another_try(client) else report_task_state), held.state
    if client.clock.now >= held.deadline:
        return stall, ClientReason.STALL_CAP
    if client.must_answer:
        return answer, why
    if held.must_poll or client.config.mode == "polling":
        return wait_to_poll, why
    return (listen if client.inbox else recover), why


def wait_to_poll(client: Client, why: Reason) -> Waits[Next]:
    gap, left = client.next_poll_gap(), client.held.deadline - client.clock.now
    yield client.clock.wait_to_poll(min(gap, left), client.intent.hop)
    return (read_task, _WAITED) if gap < left else (stall, ClientReason.STALL_CAP)


def read_task(client: Client, why: Reason) -> Waits[Next]:
    task = yield from client.get_task()
    return (follow, _NEWS) if isinstance(task, Update) else _without_task(task)


def listen(client: Client, why: Reason) -> Waits[Next]:
    assert client.inbox
    items = client.inbox.items
    if not items:
        yield client.inbox.wait(client.held.deadline)
    item = items.popleft() if items else None
    if item is CUT:
        return after_cut, ClientReason.STREAM_CUT
    if isinstance(item, Update) and item.task == client.held.id:  # a webhook may be for a task that it gave up
        client.held.take_event(item)
    return follow, _NEWS


def after_cut(client: Client, why: Reason) -> Next:
    client.close_stream()
    steps: dict[str, ClientStep] = {
        "recover": recover,
        "resend": try_again,
        "assume-done": succeed,
        "assume-failed": fail,
    }
    return steps[client.config.on_cut], why


def recover(client: Client, why: Reason) -> Waits[Next]:
    """Recover the task with GetTask, and then subscribe to it or poll."""
    held, card = client.held, client.hop.link.card
    if client.recovered_at == client.clock.now:  # the last round took no time, and so might all the next
        yield client.clock.wait(client.config.poll)
    client.recovered_at = client.clock.now
    task = yield from client.get_task()
    if not isinstance(task, Update):
        return _without_task(task)
    if task.state in TERMINAL or client.must_answer or client.config.mode in ("polling", "push"):
        return follow, _NEWS
    if not card.streams:
        held.must_poll = True
        return follow, _NEWS
    first = yield from client.read(protocol.SUBSCRIBE, held.id)
    if first is Error.ENDED:
        return (recover if client.clock.now < held.deadline else follow), ClientReason.TASK_ENDED
    if not isinstance(first, Update):
        return _without_task(first)
    (held.take_event if card.replays else held.take_snapshot)(first)
    return follow, _NEWS


def after_failure(client: Client, why: Reason) -> Next:
    if client.config.on_failed == "new-task":
        return ask_for_new_task, why
    return (report_task_state, why) if client.lack_of_attempts() else (back_off, ClientReason.RESEND_FAILED)


# Answering INPUT_REQUIRED.


def answer(client: Client, why: Reason) -> Waits[Next]:
    yield from client.wait_for_person()
    held, call = client.held, client.send_answer()
    if (yield from client.is_overtaken_before(call.ended)):
        call.abandon()
        return stop_answering, _NEWS
    reply: Any = call.ended.value
    if isinstance(reply, Update):
        # A stream or webhook is about to bring the same news, and would repeat it.
        if not client.inbox or reply.state in TERMINAL:
            held.replace(reply)
        return stop_answering, _NEWS
    if reply is Error.NOT_FOUND:
        return (resend if client.config.confirm_absent == 1 else read_task), ClientReason.ABSENT
    if reply is Error.ENDED:
        held.answered = True
        return read_task, ClientReason.TASK_ENDED
    why = client.classify_reply(reply)
    return (take_for_failure if _is_final(client, why) else answer_again), why


def answer_again(client: Client, why: Reason) -> Waits[Next]:
    held, reads_first = client.held, client.hop.reads_first
    may_go_on = reads_first or held.answers < client.config.attempts
    if may_go_on and (yield from client.is_overtaken_before(client.back_off(held.answers))):
        return stop_answering, _NEWS
    if reads_first:
        task = yield from client.get_task()
        if not isinstance(task, Update):
            return _without_task(task)
        if task.state is not INPUT_REQUIRED:
            return follow, _NEWS
    lack = client.pay_for_a_send() if held.answers < client.config.attempts else ClientReason.NO_ATTEMPTS
    return (stop_asking, lack) if lack else (answer, why)


def stop_answering(client: Client, why: Reason) -> Next:
    """Stop answering, even if a lagging read still shows the question."""
    client.held.answered = True
    return follow, why


# The stall cap.


def stall(client: Client, why: Reason) -> Waits[Next]:
    task = yield from client.get_task()
    if not isinstance(task, Update):
        return _without_task(task)
    if task.state in TERMINAL:
        return follow, _NEWS
    steps: dict[str, ClientStep] = {"give-up": stop_asking, "new-task": ask_for_new_task}
    return steps.get(client.config.on_stall, cancel), why


def cancel(client: Client, why: Reason) -> Waits[Next]:
    reply = yield from client.ask(protocol.CANCEL, client.held.id)
    if isinstance(reply, Update):
        client.held.replace(reply)
        return (report_task_state if client.config.on_stall == "cancel" else ask_for_new_task), reply.state
    # It was turned down, so the task has ended or is gone; a read says which.
    task = (yield from client.get_task()) if reply else None
    if not isinstance(task, Update):
        return _without_task(task)
    return (follow, _NEWS) if task.state in TERMINAL else (report_task_state, task.state)


# Restarts.


def crash(client: Client, why: Reason) -> Next:
    """Crash while it has a task."""
    return restart, ClientReason.RESTART


def restart(client: Client, why: Reason) -> Waits[Next]:
    yield from client.restart()
    if client.task_id is not None:
        return recover, why
    if client.config.remembers == "nothing":  # to this client it is new work, and no resend
        return send, why
    if client.hop.reads_first:
        return (look_for_task, why) if client.messages.context_id else (stop_asking, ClientReason.NO_CONTEXT)
    return resend, why


# Reporting the result.


def report_task_state(client: Client, why: Reason) -> Next:
    """Report what it last saw of its task."""
    if why not in TERMINAL:
        return stop_asking, why
    return _unless_it_crashes(client, succeed if why is COMPLETED else fail, why)


def take_for_failure(client: Client, why: Reason) -> Next:
    # "Still running" is neither a task's end nor a 409, so it is believed without passing the step.
    return (fail, why) if why is ClientReason.STILL_RUNNING else _unless_it_crashes(client, fail, why)


def run_out(client: Client, why: Reason) -> Next:
    """Give up for lack of attempts or budget. A refusal makes no task, so refusals alone leave no doubt."""
    return (fail, ClientReason.ALL_REFUSED) if client.was_always_refused else (stop_asking, why)


def succeed(client: Client, why: Reason) -> None:
    client.finish(why)


def fail(client: Client, why: Reason) -> None:
    client.finish(why)


def stop_asking(client: Client, why: Reason) -> None:
    client.finish(why)


def _without_task(found: Found) -> Next:
    if found is None:
        return stop_asking, ClientReason.NO_READS
    return (stop_asking, ClientReason.NO_LISTING) if found is Error.UNSUPPORTED else (resend, ClientReason.ABSENT)


def _unless_it_crashes(client: Client, belief: ClientStep, why: Reason) -> Next:
    if not (client.can_crash and client.crashes_at("finishing")):
        return belief, why
    return (restart if client.state in (ClientState.SENDING, ClientState.BACKING_OFF) else crash), ClientReason.RESTART


def _is_final(client: Client, why: Reason) -> bool:
    return why is ClientReason.CONFLICT or (why is ClientReason.STILL_RUNNING and client.config.on_conflict == "fail")


def _wants_another_try(client: Client) -> bool:
    return client.held.state is FAILED and client.config.on_failed != "stop"


# These steps have a state on the client's graph. The others only choose, and leave the client where it is.
_STATE_DURING: dict[ClientStep, ClientState] = {
    send: ClientState.SENDING,
    back_off: ClientState.BACKING_OFF,
    back_off_to_read: ClientState.BACKING_OFF,
    look_for_task: ClientState.CHECKING,
    follow: ClientState.FOLLOWING,
    read_task: ClientState.FOLLOWING,
    crash: ClientState.FOLLOWING,
    recover: ClientState.RECOVERING,
    answer: ClientState.ANSWERING,
    stall: ClientState.STALLED,
    restart: ClientState.RESTARTING,
    succeed: ClientState.SUCCEEDED,
    fail: ClientState.FAILED,
    stop_asking: ClientState.UNKNOWN,
}
