"""Put a scripted fault into plain words."""

from simlib.scenario.schema import Scenario
from simlib.scenario.script import Fault
from simlib.scenario.units import format_duration

_CALLS = {
    "send": "SendMessage",
    "answer": "answer to a question",
    "read": "read",
    "subscribe": "SubscribeToTask",
    "cancel": "CancelTask",
    "push": "webhook",
}
_STEPS = {
    "accepted": "just after the request is accepted",
    "before_effect": "just before {effect}",
    "after_call": "just after a call succeeds",
    "after_effect": "just after {effect}",
    "sent": "just after sending",
    "following": "just after learning its task",
    "finishing": "just before recording the result",
}
_KINDS = {
    "drop": "{message} is lost",
    "delay": "{message} is delayed by {by}",
    "duplicate": "{message} arrives twice, {by} apart",
    "refuse": "{message} is refused",
    "crash": "{server} crashes {when}",
    "hang": "{task} hangs {when}",
    "fail": "{task} fails {when}",
    "pause": "{server} pauses for {by} {when}",
    "reject": "{server} rejects the task",
    "outage": "the key store of {server} is down",
    "forget": "the key store of {server} loses the key",
    "reissue": "the client rewords its resend to {server}",
    "restart": "the client restarts {when}",
}


def fault_words(fault: Fault, scenario: Scenario) -> str:
    """Return a clause such as "the server crashes just after the effect"."""
    call, _, half = fault.at.partition(".")
    server, request = fault.agent or "the server", _CALLS.get(call, "")
    of = f" to {fault.agent}" if fault.agent else ""
    message = {
        "request": f"a {request} from {server}" if call == "push" else f"the {request}{of}",
        "reply": f"the reply to a {request}" if call == "push" else f"the reply to the {request}{of}",
    }.get(half, f"a stream event from {server}")
    effect = "its calls" if scenario.hops[fault.agent].server.calls else "the effect"
    when = _STEPS.get(fault.at, "").format(effect=effect)
    task, by = f"the task at {fault.agent}" if fault.agent else "the task", format_duration(round(fault.by, 4))
    return _KINDS[fault.do].format(message=message, server=server, task=task, when=when, by=by)
