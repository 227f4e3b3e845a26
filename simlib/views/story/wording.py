"""What each record of a trace is called in a diagram, and the sentence that tells it."""

from typing import NamedTuple

from simlib.model.protocol import Fate, Refusal
from simlib.model.states import BELIEFS, ClientState, Entry, TaskState
from simlib.model.trace import Admission, ClientMove, Effect, Happening, Note, Record, Sent, TaskMove
from simlib.scenario.sections import Fault
from simlib.scenario.units import format_duration


class Words(NamedTuple):
    label: str
    sentence: str
    is_trouble: bool = False


LOSSES = {Fate.LOST: "lost", Fate.DROPPED: "dropped", Fate.OUTAGE: "lost in an outage"}
BELIEF_WORDS = {
    ClientState.SUCCEEDED: "believes it succeeded",
    ClientState.FAILED: "believes it failed",
    ClientState.UNKNOWN: "stops, not knowing",
}
SERVER_STEP_WORDS = {
    "accepted": "once the task is stored",
    "before_effect": "just before the effect",
    "after_effect": "just after the effect",
}
_ENDINGS = {
    "agent error": "the agent reported an error",
    "stalled": "the server's stall cap is up",
    "server restart": "it was active when the server went down",
    "client": "the client asked for that",
    "disconnect": "the call that made it was lost",
}
_GROUNDS = {
    "stall cap": "its stall cap is up, and the task is still active",
    "stream cut": "it goes by the cut stream alone",
    "no attempts left": "it has no attempts left",
    "no retry budget left": "its retry budget is spent",
    "no reads left": "too many calls in a row went unanswered",
    "nothing to look up": "it has no contextId to look up",
    Refusal.CONFLICT: "it got a 409",
    Refusal.STILL_RUNNING: 'it takes "still running" for a failure',
}
_NOTES = {
    Happening.TIMEOUT: Words("timeout", "The client's {detail} times out.", True),
    Happening.WAIT: Words("waits {detail}", "The client backs off for {detail}."),
    Happening.SKIPPED: Words("skips {detail}", "The client skips {detail}: it holds that, or something newer."),
    Happening.REPEATED: Words("{detail} again", "The client acts on {detail} a second time.", True),
    Happening.QUEUED: Words("{task} queues", "No worker is free, so {task} waits in the queue."),
    Happening.EXECUTION: Words("runs {task} again", "{actor} starts another execution of {task}.", True),
    Happening.HANG: Words("{task} hangs", "The work on {task} hangs, and nothing says so.", True),
    Happening.KILLED: Words("work on {task} stops", "The work on {task} is stopped."),
    Happening.KEY_EXPIRED: Words("key {detail} has expired", "The window of key {detail} has closed.", True),
    Happening.KEYS_LOST: Words("keys lost", "{actor} loses the keys that it kept in memory.", True),
    Happening.TASK_LOST: Words("{task} lost", "{actor} loses {task}, which it kept in memory.", True),
    Happening.RESTART: Words("back up", "{actor} is back up."),
    Happening.DRAIN: Words("drains", "A deploy takes {actor} out of the rotation; its work runs on for now."),
}


def seconds(time: float) -> str:
    """A moment or a span, in at most seven characters."""
    for unit, size, least in (("d", 86_400, 2), ("h", 3600, 2), ("min", 60, 20)):
        if time >= least * size:
            return f"{time / size:.3g}{unit}" if time < 999 * size else f"{time / size:.0f}{unit}"
    return f"{round(time, 3):.4g}s"


def count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number > 1)}"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number} times")


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def printable(lines: list[str]) -> str:
    """Lines for a terminal, which would obey control characters in a name or a key."""
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def who(actor: str) -> str:
    return actor if actor.startswith("replica") else f"the {actor}"


def grounds(move: ClientMove) -> str:
    """Why the client ends with the belief that it does."""
    return _GROUNDS.get(move.reason, f"it saw the task {move.reason}")


def fault_words(fault: Fault) -> str:
    """A scripted fault as a list of them shows it, in the names that a scenario file uses."""
    lag = f" by {format_duration(fault.by)}" if fault.do == "delay" else ""
    if fault.do == "duplicate" and fault.by:
        lag = f" after {format_duration(fault.by)}"
    return f"{fault.do}{' at' * (fault.at in SERVER_STEP_WORDS)} {fault.at} #{fault.nth}{lag}"


def words_for(record: Record) -> Words | None:
    """None for a record that is no step of its own."""
    match record:
        case Sent():
            return _message(record)
        case Admission():
            return _admission(record)
        case TaskMove(source=TaskState()):
            why = f": {_ENDINGS[record.reason]}" if record.reason else ""
            is_trouble = record.target in (TaskState.FAILED, TaskState.CANCELED, TaskState.REJECTED)
            sentence = f"{capital(record.task)} is {record.target}{why}."
            return Words(
                f"{record.task} {record.target}" + f": {record.reason}" * bool(record.reason), sentence, is_trouble
            )
        case Effect(applied=True):
            return Words("effect", f"{capital(record.task)} does the effect, which cannot be undone.")
        case Effect():
            return Words("held back", f"{capital(record.task)} asks for the effect; the business key holds it back.")
        case ClientMove():
            return _client(record)
        case Note():
            return _note(record)
    return None


def content(message: Sent) -> str:
    """What a message says, in a word or two."""
    if message.label == "SendMessage":
        return f"{'answer' if message.step.startswith('answer') else 'SendMessage'} {message.detail}"
    return f"webhook {message.label}" if message.step == "push.request" else message.label


def arrival(message: Sent) -> Words:
    """The second step of a message that was on its way while other things happened."""
    assert message.arrives is not None
    what = f"copy of {content(message)}" if message.is_copy else content(message)
    label, fate = _fate(message)
    sentence = f"{capital(what)} reaches {who(message.receiver)} after {seconds(message.arrives - message.time)}"
    return Words(f"{what}{label or ' arrives'}", f"{sentence}{fate}.", message.fate is Fate.DOWN)


def departure(message: Sent) -> Words:
    return Words(content(message) + " (copy)" * message.is_copy, f"{_sending(message)}.")


def _message(message: Sent) -> Words:
    label, fate = _fate(message)
    is_trouble = message.fate not in (Fate.DELIVERED, Fate.IGNORED) or message.label == Refusal.CONFLICT
    return Words(departure(message).label + label, f"{_sending(message)}{fate}.", is_trouble)


def _sending(message: Sent) -> str:
    sender, what = capital(who(message.sender)), content(message)
    if message.is_copy:
        return f"The network makes a second copy of {what}"
    if message.sender == "proxy":
        return f"The proxy, with no answer yet, repeats {what}"
    match message.step:
        case "ping":
            return f"{sender} pings the stream"
        case "push.reply":
            return "The client acknowledges the webhook"
        case "stream.event":
            return f"{sender} streams {what}"
        case step if step.endswith(".request"):
            return f"{sender} sends {what}" + (f" for {message.task}" if message.task else "")
    if message.task:
        return f"{sender} replies that {message.task} is {what}" + (f", with {message.detail}" * bool(message.detail))
    return f'{sender} replies "{what}"'


def _fate(message: Sent) -> tuple[str, str]:
    if message.fate in LOSSES:
        cut = ", which cuts the stream" * (message.step in ("stream.event", "ping"))
        return f": {LOSSES[message.fate].split()[0]}", f", but it is {LOSSES[message.fate]}{cut}"
    if message.fate is Fate.DOWN:
        return ": server down", f", but {message.receiver} is out of service"
    if message.fate is Fate.IGNORED:
        return ": ignored", ", but the client no longer waits for it"
    return "", ""


def _admission(record: Admission) -> Words:
    actor, task, key = capital(record.actor), record.task, record.message_id
    match record.entry:
        case Entry.FIRST_TASK:
            return Words(f"new {task}", f"{actor} makes {task} for {key}.")
        case Entry.DUPLICATE_TASK:
            return Words(f"duplicate {task}", f"{actor} takes {key} for new work, and makes {task}.", True)
        case Entry.KEY_HIT:
            sentence = f"{actor} knows the key of {key}, and answers from {task}, which is {record.state}."
            return Words(f"key hit: {task}", sentence, "intent" in task)
    return Words(f"key in use: {task}", f"{actor} refuses {key}: its key belongs to {task}.", True)


def _client(move: ClientMove) -> Words | None:
    if move.target in BELIEFS:
        return Words(BELIEF_WORDS[move.target], f"The client {BELIEF_WORDS[move.target]}: {grounds(move)}.")
    if move.target is ClientState.STALLED:
        return Words("stall cap is up", "The client's stall cap is up, so it looks at the task once more.", True)
    if move.reason == "absent":
        return Words("takes it for absent", "The client takes the task for absent, and will resend.")
    if move.reason.startswith("new task"):
        return Words("wants a new task", "The client abandons its task, and asks for a new one.")
    return None


def _note(note: Note) -> Words | None:
    actor = capital(who(note.actor))
    match note.kind:
        case Happening.BROKEN if note.actor == "proxy":
            return Words("cuts the call", f"The proxy cuts the silent {note.detail} call.", True)
        case Happening.BROKEN:
            return Words("call broken", f"The client's {note.detail} call breaks.", True)
        case Happening.CUT if note.actor == "proxy":
            return Words("cuts the stream", "The proxy cuts the silent stream.", True)
        case Happening.CUT:
            return Words("stream cut", "The client notices that its stream is cut.", True)
        case Happening.CRASH if note.detail == "deploy":
            return Words("deploy: goes down", f"{actor} goes down for the deploy.", True)
        case Happening.CRASH:
            return Words("crash", f"{actor} crashes.", True)
    if note.kind not in _NOTES:
        return None
    label, sentence, is_trouble = _NOTES[note.kind]
    blanks = {"actor": actor, "task": note.task, "detail": note.detail}
    return Words(label.format(**blanks), sentence.format(**blanks), is_trouble)
