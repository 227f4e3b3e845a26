"""What the client believes, what the server holds and what really happened, after each row of a timeline."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from markupsafe import Markup

from simlib.model.states import BELIEFS, TERMINAL, ClientState, Entry, TaskState
from simlib.model.trace import Admission, ClientMove, Effect, Happening, KeyClaim, Note, Record, TaskMove, Trace
from simlib.scenario.schema import strategy_of
from simlib.scenario.strategies import no_key
from simlib.views.graph_layout import PLACES
from simlib.views.story.steps import Step
from simlib.views.story.wording import count
from simlib.views.svg import Child, tag
from simlib.views.theme import chip

_BELIEFS = {
    ClientState.SUCCEEDED: "it succeeded",
    ClientState.FAILED: "it failed",
    ClientState.UNKNOWN: "nothing: it stopped without knowing",
}
_MOST_LISTED = 4


@dataclass
class Moment:
    """The state of one side. `take` moves it on by a step."""

    trace: Trace
    client: ClientState = ClientState.START
    held: str = ""
    tasks: dict[str, TaskState] = field(default_factory=dict)
    homes: dict[str, str] = field(default_factory=dict)  # the replica that made each task
    keys: dict[tuple[str, str], KeyClaim] = field(default_factory=dict)
    hung: set[str] = field(default_factory=set)
    down: set[str] = field(default_factory=set)
    effects: int = 0
    is_over: bool = False
    moves: list[tuple[str, str, str]] = field(default_factory=list)  # the graphs' edges that the last step took

    def take(self, step: Step | None) -> None:
        self.moves = []
        if step:
            self.is_over = step.kind == "outcome"
            for place in sorted(step.places):
                self._apply(self.trace.records[place])

    def lit(self) -> list[str]:
        """The nodes and edges to light, as "graph state" and "graph source target"."""
        entries = [("task", target) for _, source, target in self.moves if source == Entry.MESSAGE]
        nodes = [("client", self.client), *(("task", state) for state in self.tasks.values()), *entries]
        return list(dict.fromkeys(" ".join(names) for names in (*nodes, *self.moves)))

    def panel(self) -> Markup:
        boxes = {
            "believes": ("The client believes", self._believes()),
            "holds": ("The server holds", self._holds()),
            "happened": ("Really happened", self._happened()),
        }
        parts = (
            tag("div", tag("div", title, class_="a2a-muted a2a-whose"), body, data_box=name)
            for name, (title, body) in boxes.items()
        )
        return tag("div", parts, class_="a2a-truths")

    def _apply(self, record: Record) -> None:
        match record:
            case ClientMove():
                self.client = record.target
                self.moves.append(("client", record.source, record.target))
                if record.target is ClientState.SENDING:
                    self.held = ""
            case Admission():
                self.moves.append(("task", Entry.MESSAGE, record.entry))
                # After a refusal this trace hears no more of another intent's task, so its state would go stale.
                if record.entry is not Entry.CONFLICT:
                    self.tasks[record.task] = record.state
                    self.homes.setdefault(record.task, record.actor)
            case TaskMove():
                self.tasks[record.task] = record.target
                self.moves.append(("task", record.source, record.target))
            case KeyClaim():
                self.keys[record.actor, record.key] = record
            case Effect():
                self.effects += record.applied
            case Note():
                self._note(record)

    def _note(self, note: Note) -> None:
        match note.kind:
            case Happening.HOLDS:
                self.held = f"{note.task} is {note.detail}"
            case Happening.HANG:
                self.hung.add(str(note.task))
            case Happening.EXECUTION:
                self.hung.discard(str(note.task))
            case Happening.KEYS_LOST:
                self.keys = {at: claim for at, claim in self.keys.items() if claim.actor != note.actor}
            case Happening.RESTART:
                self.down.discard(note.actor)
            case Happening.CRASH:
                if note.actor in self.homes.values():
                    self.down.add(note.actor)
                if self.trace.scenario.server.store == "memory":
                    self.tasks = {task: at for task, at in self.tasks.items() if self.homes.get(task) != note.actor}

    def _believes(self) -> Child:
        if self.client in BELIEFS:
            return [tag("b", _BELIEFS[self.client]), self._artifact()]
        doing = tag("span", f" ({PLACES['client'][self.client].label})", class_="a2a-muted")
        return [self.held or "nothing yet", doing]

    def _artifact(self) -> Child:
        """The client's copy, where there is more to it than one chunk."""
        whole, is_corrupt = self.trace.scenario.server.chunks, self.trace.corrupt_artifact
        if not (is_corrupt or (whole > 1 and self.client is ClientState.SUCCEEDED)):
            return None
        chunks = self.held.partition(", ")[2] or "no chunks"
        return tag("div", f"holds {chunks}, of {whole}" + ": corrupt" * is_corrupt, class_="a2a-alarm" * is_corrupt)

    def _holds(self) -> Iterator[Child]:
        tasks = [[f"{task}: ", tag("b", state)] for task, state in self.tasks.items()]
        yield _few(tasks or [["no task"]], "task")
        yield _few([_window(claim) for claim in self.keys.values()], "key")
        if not self.keys and strategy_of(self.trace.scenario).key is not no_key:
            yield tag("div", "no key stored by this intent", class_="a2a-muted")

    def _happened(self) -> Iterator[Child]:
        yield tag("b", count(self.effects, "effect"), class_="a2a-alarm" if self.effects > 1 else None)
        active = [task for task, state in self.tasks.items() if state not in TERMINAL]
        yield [f", {task} hangs" for task in active if task in self.hung][:_MOST_LISTED]
        yield [f", {replica} is down" for replica in sorted(self.down)][:_MOST_LISTED]
        if self.is_over:
            yield [" ", chip(self.trace.outcome)]


def _few(lines: list[list[str]], noun: str) -> Child:
    earlier = len(lines) - _MOST_LISTED
    more = tag("div", count(earlier, f"earlier {noun}"), class_="a2a-muted") if earlier > 0 else None
    return [more, [tag("div", line) for line in lines[-_MOST_LISTED:]]]


def _window(claim: KeyClaim) -> list[str]:
    """The player drains the bar as its clock runs."""
    bar = tag("span", tag("span"), class_="a2a-bar-track", role="meter", aria_label=f"Window of key {claim.key}")
    parts = tag("span", f"key {claim.key}", class_="a2a-key"), bar, tag("span", class_="a2a-left")
    return [tag("div", parts, class_="a2a-window", data_claimed=repr(claim.time), data_expires=repr(claim.expires))]
