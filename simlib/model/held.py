"""A client's own copy of the task that it follows, pieced together from replies, snapshots and events."""

from simlib.model.chance import Intent
from simlib.model.ledger import Ledger
from simlib.model.protocol import Update
from simlib.model.states import INPUT_REQUIRED, SUBMITTED
from simlib.model.trace import Happening


class HeldTask:
    __slots__ = (
        *("_dedup", "_expected", "_intent", "_ledger", "_number", "_read_up_to", "_seen"),
        *("answered", "answers", "chunks", "deadline", "id", "must_poll", "polls", "reconnects", "state"),
    )

    def __init__(self, task: int, deadline: float, dedup: bool, intent: Intent, ledger: Ledger) -> None:
        self._dedup, self._intent, self._ledger = dedup, intent, ledger
        self.id, self.deadline = task, deadline
        self.state = SUBMITTED
        self.chunks: list[int] = []
        self.answered = self.must_poll = False
        self.answers = self.polls = self.reconnects = 0
        self._number = self._read_up_to = self._expected = 0
        self._seen: set[int] = set()

    @property
    def lacks_chunks(self) -> bool:
        return len(set(self.chunks)) < self._expected

    def replace(self, task: Update) -> None:
        """Take a whole task, as a read or a plain reply returns it."""
        self.chunks = list(range(1, task.chunks + 1))
        self._read_up_to = task.number
        self._take(task)

    def take_snapshot(self, task: Update) -> None:
        """Take a stream's first item. Without dedup it is one more event, and its chunks are appended."""
        if self._dedup:
            self.replace(task)
            return
        for chunk in range(1, task.chunks + 1):
            self._append(chunk)
        self._read_up_to = max(self._read_up_to, task.number)
        self._take(task)

    def take_event(self, event: Update) -> None:
        # A lagging read can set the copy back, so being newer than the copy does not make an event new.
        was_seen = event.number in self._seen
        self._seen.add(event.number)
        if self._dedup and (was_seen or event.number <= self._number):
            self._note(Happening.SKIPPED, f"chunk {event.chunks}" if event.is_chunk else event.state)
            return
        if event.is_chunk:
            self._append(event.chunks)
            self._take(event._replace(state=self.state))
            return
        if not self._dedup:
            if event.number and (was_seen or event.number <= self._read_up_to):
                self._repeated(event.state)
            if event.state is INPUT_REQUIRED:
                self.answered = False
        self._take(event)

    def _append(self, chunk: int) -> None:
        if not self._dedup and chunk in self.chunks:
            self._repeated(f"chunk {chunk}")
        self.chunks.append(chunk)

    def _take(self, update: Update) -> None:
        _, self._number, self.state, self._expected, _ = update
        if self._intent.trace:
            chunks = f", chunks {' '.join(map(str, self.chunks))}" if self.chunks else ""
            self._note(Happening.HOLDS, f"{self.state}{chunks}")

    def _repeated(self, what: str) -> None:
        self._ledger.repeated_events[self._intent.number] += 1
        self._note(Happening.REPEATED, what)

    def _note(self, happening: Happening, detail: str) -> None:
        if self._intent.trace:
            self._intent.trace.note("client", happening, self.id, str(detail))
