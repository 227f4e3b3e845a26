"""A trace in plain sentences: why it ended as it did, and the record at which it went wrong."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from simlib.model.protocol import Fate, Refusal
from simlib.model.states import BELIEFS, TERMINAL, ClientState, Entry, Outcome, TaskState
from simlib.model.trace import Admission, ClientMove, Effect, Happening, KeyClaim, Note, Sent, TaskMove, Trace
from simlib.scenario.schema import strategy_of
from simlib.scenario.strategies import by_message_id, by_payload, no_key
from simlib.views.story.steps import steps_of
from simlib.views.story.wording import LOSSES, capital, count, seconds, times

_R = TypeVar("_R")
_NEW_TASK = "the client asked for a new task"
_FAILURES = {
    "": "the server rejected {task}",
    "agent error": "the agent failed on {task}",
    "stalled": "the server's stall cap failed {task}",
    "server restart": "a restart of the server failed {task}",
    "client": "the client canceled {task} at its stall cap",
    "disconnect": "the server canceled {task} when its connection was lost",
}
_BELIEFS = {
    ClientState.SUCCEEDED: "the client believes it succeeded",
    ClientState.FAILED: "the client believes it failed",
    ClientState.UNKNOWN: "the client does not know",
}


class Verdict(NamedTuple):
    summary: str
    wrong: int | None  # the place of the record at which it went wrong; None if it did not


def summary(trace: Trace) -> str:
    """What happened, in one sentence."""
    return verdict(trace).summary


def sentences(trace: Trace) -> list[str]:
    """A sentence or two for each step, with its time. The step at which it went wrong says so."""
    wrong = verdict(trace).wrong
    return [
        f"{seconds(step.time)}: {step.words.sentence}" + " This is where it goes wrong." * (wrong in step.places)
        for step in steps_of(trace)
    ]


def verdict(trace: Trace) -> Verdict:
    reader = _Reader(trace)
    if trace.outcome is Outcome.EXACTLY_ONCE:
        cause, wrong = reader.recovery(), None
    elif trace.outcome is Outcome.DUPLICATED:
        cause, wrong = reader.duplication()
    else:
        cause, wrong = reader.doubt() if trace.outcome is Outcome.IN_DOUBT else reader.ending()
    effects = f"the effect happened {times(trace.effects)}" if trace.effects else "the effect never happened"
    link = "but" if trace.outcome in (Outcome.FALSE_SUCCESS, Outcome.FALSE_FAILURE) else "and"
    knows = trace.outcome in (Outcome.EXACTLY_ONCE, Outcome.CLEAN_FAILURE)
    belief = "the client knows" if knows else _BELIEFS[trace.belief]
    artifact = ", though its copy of the artifact is corrupt" * trace.corrupt_artifact
    return Verdict(f"{capital(cause)}: {effects}, {link} {belief}{artifact}.", wrong)


def _is_send_reply(message: Sent) -> bool:
    return message.step == "send.reply"


class _Reader:
    """Each public method explains one kind of outcome, as a clause and the place of the decisive record."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._records = trace, trace.records
        self._end, self._belief = self._find(ClientMove, lambda move: move.target in BELIEFS)[0]
        self._sends = self._find(Sent, lambda m: m.step == "send.request" and m.sender == "client" and not m.is_copy)
        self._made = self._find(Admission, lambda made: made.entry in (Entry.FIRST_TASK, Entry.DUPLICATE_TASK))

    def recovery(self) -> str:
        hits = self._find(Admission, lambda admission: admission.entry is Entry.KEY_HIT)
        if foreign := [hit for _, hit in hits if "intent" in hit.task]:
            return f"the key of {foreign[0].message_id} matched {foreign[0].task}, and this intent had its own task too"
        if held := self._find(Effect, lambda effect: not effect.applied):
            return f"{self._second_run(held[0][0])[0]}, but the business key held the repeat back"
        if len(self._made) > 1:
            return f"{self._why_again(self._made[0][0], self._made[1][0])}, and only one of the tasks did the effect"
        if hits:
            again = self._why_again(self._made[0][0], hits[0][0])
            return f"{again}, but the server knew the key and did not start again"
        if self._find(ClientMove, lambda move: move.source is ClientState.CHECKING and move.reason != "absent"):
            return f"{self._silence(len(self._sends) - 1)}, so the client looked for its task, and found it"
        if self._belief.reason == "stream cut":
            return "the stream was cut, and the client guessed right that the work would be done"
        if len(self._sends) > 1:
            return self._why_resent(0)
        if self._notes(Happening.CUT):
            return "the stream was cut, and the client recovered its task"
        if any(self._is_resumption(place) for place, _ in self._notes(Happening.EXECUTION)[1:]):
            return "a restart stopped the work, and the server ran it again"
        if lost := self._find(Sent, lambda message: message.fate in (*LOSSES, Fate.DOWN)):
            return f"{count(len(lost), 'message')} went missing, which did no harm"
        return "one request made one task, which completed"

    def duplication(self) -> tuple[str, int]:
        return self._second_run(self._find(Effect, lambda effect: effect.applied)[1][0])

    def ending(self) -> tuple[str, int]:
        """The client came to a belief, and it is wrong or is a failure."""
        reason = self._belief.reason
        if reason == "stream cut":
            guess = "success" if self._belief.target is ClientState.SUCCEEDED else "failure"
            return f"the stream was cut, and the client assumed {guess} without asking", self._end
        if reason in (Refusal.CONFLICT, Refusal.STILL_RUNNING):
            place, refusal = self._find(Admission, lambda a: a.entry is Entry.CONFLICT, end=self._end)[-1]
            if "intent" in refusal.task:
                return f'the key of {refusal.message_id} belonged to {refusal.task}, so it got "{reason}"', place
            again = self._why_again(self._made[0][0], place)
            if reason == Refusal.CONFLICT:
                return f"{again}, and its changed payload got a 409", place
            return f'{again}, and "still running" was taken for a failure', self._end
        task = self._notes(Happening.HOLDS, end=self._end)[-1][1].task
        if "intent" in str(task):
            for place, hit in self._find(Admission, lambda admission: admission.task == task):
                return f"the server took {hit.message_id} for a repeat, and answered with {task}", place
            place = next(at for at, note in self._notes(Happening.HOLDS) if note.task == task)
            return f"the client looked for its messageId, and took {task} for its own", place
        place, move = self._find(TaskMove, lambda move: move.task == task and move.target in TERMINAL)[0]
        cause = _FAILURES[move.reason].format(task=task)
        if move.reason == "server restart":
            place = [at for at, note in self._notes(Happening.CRASH, end=place) if note.actor == move.actor][-1]
        if hangs := [at for at, note in self._notes(Happening.HANG, end=place) if note.task == task]:
            cause, place = f"the work hung, and {cause}", hangs[0]
        for at, effect in self._find(Effect, lambda effect: effect.applied):
            if effect.task != task:
                return f"{cause}, while {effect.task} did the work", place
            if at > place:
                return f"{cause}, but its execution ran on", at
            return f"{cause}, when the task had already acted", place
        return cause, place

    def doubt(self) -> tuple[str, int]:
        reason = self._belief.reason
        if reason in ("no attempts left", "no retry budget left", "nothing to look up"):
            if self._belief.source is ClientState.ANSWERING:
                return f"its answer to INPUT_REQUIRED was never confirmed, and the client had {reason}", self._end
            attempts = len(self._sends)
            which = f"on the last of {attempts} attempts " if attempts > 1 else ""
            looked = self._belief.source not in (ClientState.SENDING, ClientState.BACKING_OFF)
            cause = self._absence(self._end) if looked else self._silence(attempts - 1)
            return f"{which}{cause}, and the client had {reason}", self._end
        if reason == "no reads left":
            return "too many calls in a row about the task went unanswered, so the client stopped", self._end
        cause, place = self._why_stalled(self._end)
        return f"{cause}, and the client gave up at its stall cap", place

    def _second_run(self, place: int) -> tuple[str, int]:
        """Why the work was done again, given the place of an effect that was not the first."""
        *earlier, (_, effect) = self._find(Effect, end=place + 1)
        if any(other.task == effect.task for _, other in earlier):
            start = [at for at, note in self._notes(Happening.EXECUTION, end=place) if note.task == effect.task][-1]
            if self._is_resumption(start):
                return f"the server went down after the effect, and ran {effect.task} again from the start", start
            return f"a repeated answer to INPUT_REQUIRED started a second execution of {effect.task}", start
        first, second = [at for at, made in self._made if made.task in (earlier[0][1].task, effect.task)]
        again = self._why_again(first, second)
        if again.endswith(_NEW_TASK):  # which no key is meant to catch
            return again, second
        return f"{again}, and the server{self._why_missed(first, second)}", second

    def _is_resumption(self, execution: int) -> bool:
        """Whether an execution takes over from one that a crash stopped, and so is no repeated answer's doing."""
        task = self._notes(Happening.EXECUTION, execution)[0][1].task
        kinds = (Happening.EXECUTION, Happening.KILLED)
        earlier = self._find(Note, lambda note: note.task == task and note.kind in kinds, end=execution)
        return bool(earlier) and earlier[-1][1].kind is Happening.KILLED

    def _why_again(self, first: int, second: int) -> str:
        """Why the server got two messages, given their admissions. The one sent later is the repeat."""
        (before, original), (place, message) = sorted(map(self._carrier, (first, second)), key=lambda found: found[0])
        if (message.step, message.nth) == (original.step, original.nth):
            return "the network delivered the request twice"
        earlier, later = (sum(at <= sent for at, _ in self._sends) - 1 for sent in (before, place))
        if message.sender == "proxy" and earlier == later:
            return "the proxy repeated the unanswered request"
        if message.step == "answer.request":
            return "the answer to INPUT_REQUIRED came twice"
        causes = [self._why_resent(attempt) for attempt in range(earlier, max(later, earlier + 1))]
        return next((cause for cause in causes if cause.endswith(_NEW_TASK)), causes[0])

    def _why_resent(self, attempt: int) -> str:
        """Why an attempt, counted from 0, was not the last."""
        place = self._sends[attempt + 1][0]
        at, move = self._find(ClientMove, lambda move: move.target is ClientState.SENDING, end=place)[-1]
        if move.reason == "new task after FAILED":
            failure = self._find(TaskMove, lambda move: move.target is TaskState.FAILED, end=place)[-1:]
            cause = _FAILURES[failure[0][1].reason].format(task=failure[0][1].task) if failure else "its task failed"
            return f"{cause}, so {_NEW_TASK}"
        if move.reason.startswith("new task"):
            return f"{self._why_stalled(place)[0]}, so at its stall cap {_NEW_TASK}"
        if move.reason == "stream cut":
            return "the stream was cut, so the client sent again"
        if move.reason != "absent":
            return f"{self._silence(attempt)}, so the client sent again"
        before = f"{self._silence(attempt)} and " if move.source is ClientState.CHECKING else ""
        return f"{before}{self._absence(at)}, so the client sent again"

    def _why_missed(self, first: int, second: int) -> str:
        """Why no key caught the second of two admissions; it follows the words "the server"."""
        scenario, key = self._trace.scenario, strategy_of(self._trace.scenario).key
        one, two = (made for at, made in self._made if at in (first, second))
        claims = self._find(KeyClaim, start=first, end=second)
        own_keys = "memory" in (scenario.dedup.store, scenario.server.store)
        if key is no_key:
            why = "which keeps no keys"
        elif any(note.time == two.time for _, note in self._notes(Happening.KEY_EXPIRED, second - 1, second)):
            why = f"whose {seconds(scenario.dedup.window)} window had closed"
        elif key is by_message_id and one.message_id != two.message_id:
            why = "seeing a new messageId"
        elif key is by_payload and scenario.client.payload == "timestamped":
            why = "seeing a new payload"
        elif own_keys and one.actor != two.actor:
            why = "whose replicas share no keys"
        elif claims and any(n.actor == two.actor for _, n in self._notes(Happening.KEYS_LOST, claims[-1][0], second)):
            why = "which had lost its keys in a restart"
        elif not claims and scenario.dedup.claim == "on-finish":
            why = "which had not yet stored the key"
        else:
            why = "finding no key for it"
        return f", {why}, made another task"

    def _silence(self, attempt: int) -> str:
        """Why an attempt, counted from 0, brought the client no task."""
        start, request = self._sends[attempt]
        end, move = self._find(ClientMove, lambda move: move.source is ClientState.SENDING, start=start)[0]
        if move.reason == Refusal.STILL_RUNNING:
            return 'the server said "still running"'
        if move.target is ClientState.FOLLOWING:
            return "the stream was cut"
        repeats = self._find(Sent, lambda m: m.step == "send.request" and m.fate is Fate.DELIVERED, start, end)
        request = repeats[0][1] if repeats else request  # a copy may have got through where the first did not
        if request.fate in LOSSES:
            return f"the request was {LOSSES[request.fate]}"
        if request.fate is Fate.DOWN:
            return "the request found the server down"
        if request.arrives_before is not None and request.arrives_before >= end:
            return "the request was still on its way at the timeout"
        heard = request.arrives_before or start
        for _, reply in self._find(Sent, lambda m: _is_send_reply(m) and m.fate in LOSSES, heard, end):
            return f"the reply was {LOSSES[reply.fate]}"
        for _, note in self._notes(Happening.BROKEN, start, end):
            return "the proxy cut the silent call" if note.actor == "proxy" else "the server went down during the call"
        if self._notes(Happening.HANG, start, end):
            return "the work hung"
        timeout = seconds(self._trace.scenario.client.timeout)
        awaited = {admission.task for _, admission in self._find(Admission, start=heard, end=end)[:1]}
        replied = self._find(Sent, lambda m: _is_send_reply(m) and m.task in (*awaited, None), heard, end)
        if replied or not awaited or self._trace.scenario.client.mode != "blocking":
            return f"no reply came within the {timeout} timeout"
        queue = "queue and the " * bool(self._notes(Happening.QUEUED, start, end))
        return f"the {queue}work outlasted the {timeout} timeout"

    def _absence(self, place: int) -> str:
        """What made the client take its task for absent."""
        asked = self._find(Sent, lambda m: m.sender == "client" and m.step != "push.reply", end=place)[-1][0]
        replies = self._find(Sent, lambda m: m.step.endswith(".reply") and m.fate is Fate.DELIVERED, asked, place)
        if not replies:
            return "an unanswered read was taken for absence"
        server, sent = self._trace.scenario.server, max(at for at, _ in self._sends if at < place)
        if any(sent < at < replies[-1][0] for at, _ in self._made):
            if server.store == "memory" and not server.read_lag:
                return "the replica that was asked did not have the task in its memory"
            if server.store == "durable" and server.read_lag:
                return "a lagging read showed no task"
        return "a read showed no task"

    def _why_stalled(self, place: int) -> tuple[str, int]:
        at, _ = self._find(ClientMove, lambda move: move.target is ClientState.STALLED, end=place)[-1]
        task = self._notes(Happening.HOLDS, end=at)[-1][1].task
        causes = {
            Happening.HANG: f"the work on {task} hung",
            Happening.KILLED: f"a restart stopped the work on {task}",
            Happening.QUEUED: f"{task} was still in the queue",
            Happening.EXECUTION: "",
        }
        for last, note in self._find(Note, lambda note: note.task == task and note.kind in causes, end=at)[-1:]:
            if causes[note.kind]:
                return causes[note.kind], last
        return f"{task} took too long", at

    def _carrier(self, admission: int) -> tuple[int, Sent]:
        """The message that an admission was about: the last to arrive before it."""
        messages = self._find(Sent, lambda m: m.label == "SendMessage" and m.fate is Fate.DELIVERED, end=admission)
        arrived = [(at, m) for at, m in messages if m.arrives_before is not None and m.arrives_before <= admission]
        return max(arrived, key=lambda found: (found[1].arrives_before, found[0]))

    def _notes(self, kind: Happening, start: int = 0, end: int | None = None) -> list[tuple[int, Note]]:
        return self._find(Note, lambda note: note.kind is kind, start, end)

    def _find(
        self, kind: type[_R], fits: Callable[[_R], bool] = bool, start: int = 0, end: int | None = None
    ) -> list[tuple[int, _R]]:
        span = enumerate(self._records[start:end], start)
        return [(place, record) for place, record in span if isinstance(record, kind) and fits(record)]
