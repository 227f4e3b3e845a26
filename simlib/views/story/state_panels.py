"""Three panels show what the client knows, what the server holds, and what really happened."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from markupsafe import Markup

from simlib.model.engine.states import BELIEFS, TERMINAL, ClientState, TaskState
from simlib.model.engine.trace import EventKind, KeyClaim, Note
from simlib.scenario.hops import FIRST_HOP
from simlib.scenario.schema import strategy_of
from simlib.scenario.strategies import no_key
from simlib.views.diagrams.graph_layout import PLACES
from simlib.views.story.participants import agent
from simlib.views.story.story_state import ClientSnapshot, HopState, StoryState
from simlib.views.story.wording import chunk_words, first_few
from simlib.views.svg import Child, tag
from simlib.views.theme import chip
from simlib.words import plural

_REPORTS = {
    ClientState.SUCCEEDED: "success",
    ClientState.FAILED: "failure",
    ClientState.UNKNOWN: "no result: it gave up",
}
_FAILURES = {ClientState.FAILED: "failure", ClientState.UNKNOWN: "unknown"}
_MOST_LISTED = 4


def state_panels(now: StoryState, quiet: Collection[str] = ()) -> Markup:
    """Draw the panels. For the `quiet` agents, they show only the effects."""
    hops = {name: hop for name, hop in now.hops.items() if name not in quiet}
    boxes = {
        "reports": ("The client reports", _reports(now, hops)),
        "holds": ("The agents hold" if len(now.hops) > 1 else "The server holds", _holds(now, hops)),
        "happened": ("What really happened", _happened(now)),
    }
    parts = []
    for name, (title, body) in boxes.items():
        stop = 0 if name == "holds" else None  # That box may scroll, and then the keyboard must reach it.
        parts.append(tag("div", tag("div", title, class_="a2a-muted a2a-whose"), body, data_box=name, tabindex=stop))
    return tag("div", parts, class_="a2a-state-panels")


def _reports(now: StoryState, hops: dict[str, HopState]) -> Iterator[Child]:
    user = next(iter(hops[FIRST_HOP].clients.values()), ClientSnapshot())
    yield tag("div", _report(user))
    whole, is_corrupt = now.trace.scenario.server.chunks, now.trace.corrupt_artifact
    if user.state in BELIEFS and (is_corrupt or (whole > 1 and user.state is ClientState.SUCCEEDED)):
        words = f"holds {chunk_words(user.copy.chunks if user.copy else ())}, of {whole}"
        yield tag("div", f"{words}: corrupt", class_="a2a-alarm") if is_corrupt else tag("div", words)
    # Of the callers below, only those that did not succeed are listed. The diagram shows the rest.
    ends = Counter(
        (name, "stopped" if client.is_stopped else _FAILURES[client.state])
        for name, hop in hops.items()
        for client in hop.clients.values()
        if name and (client.is_stopped or client.state in _FAILURES)
    )
    yield _few((tag("div", f"{plural(n, 'caller')} of {agent(hop)}: {end}") for (hop, end), n in ends.items()), "line")


def _report(client: ClientSnapshot) -> Child:
    if client.state in BELIEFS:
        return tag("b", _REPORTS[client.state])
    copy, words = client.copy, "nothing yet"
    if copy and copy.kind is EventKind.CLIENT_UP:
        words = f"it remembers {copy.task or 'no task'}"
    elif copy:
        words = f"{copy.task} is {copy.state}" + (f", {chunk_words(copy.chunks)}" if copy.chunks else "")
    return [words, tag("span", f" ({PLACES['client'][client.state].label})", class_="a2a-muted")]


def _holds(now: StoryState, hops: dict[str, HopState]) -> Iterator[Child]:
    is_chain = len(now.hops) > 1
    for name, hop in hops.items():
        if name and not hop.clients:
            continue
        whose = tag("b", f"{agent(name)} ", class_="a2a-holder") if is_chain else None
        yield tag("div", whose, _tasks(hop.tasks), class_="a2a-tasks")
        yield _few((_key(claim, names_task=len(hop.keys) > 1) for claim in hop.keys.values()), "key")
        working = [task for task, state in hop.tasks.items() if state is TaskState.WORKING]
        yield _few((_lease(note) for task, note in hop.leases.items() if task in working), "lease")
        if done := dict.fromkeys(agent(note.subject) for note in hop.checkpoints if note.task in hop.tasks):
            yield tag("div", f"checkpoints: {', '.join(done)}")
        if not hop.keys and not is_chain and strategy_of(now.trace.scenario).key is not no_key:
            yield tag("div", "no idempotency key yet", class_="a2a-muted")


def _tasks(tasks: dict[str, TaskState]) -> Child:
    by_state: dict[TaskState, list[str]] = defaultdict(list)
    for task, state in tasks.items():
        by_state[state].append(task)
    groups = (
        [", ".join(names) if len(names) < _MOST_LISTED else plural(len(names), "task"), ": ", tag("b", state)]
        for state, names in by_state.items()
    )
    return [["; " if index else "", group] for index, group in enumerate(groups)] or "no task"


def _happened(now: StoryState) -> Iterator[Child]:
    by_number: dict[int, list[str]] = defaultdict(list)
    for name, _ in now.trace.effects_by_hop:
        by_number[now.hops[name].effects].append(name)
    for number, names in sorted(by_number.items(), reverse=True):
        where = ", ".join(map(agent, names)) if len(names) <= _MOST_LISTED else plural(len(names), "agent")
        words = f"{plural(-number, 'undo')} too many" if number < 0 else plural(number, "effect", zero="no")
        effects = tag("b", words, class_=None if number in (0, 1) else "a2a-alarm")
        yield tag("div", effects, f"{' each' if len(names) > 1 and number else ''} at {where}" if names[0] else None)
    if troubles := [words for name in now.hops for words in _troubles(now, name)]:
        yield tag("div", first_few(troubles, _MOST_LISTED))
    if now.is_over:
        yield chip(now.trace.outcome)


def _troubles(now: StoryState, name: str) -> Iterator[str]:
    hop, replicas = now.hops[name], now.trace.scenario.hops[name].server.replicas
    where = f" at {agent(name)}" if len(now.hops) > 1 else ""
    for note in hop.halted.values():
        state = hop.tasks.get(str(note.task))
        if note.kind is EventKind.PAUSE:
            yield f"work on {note.task}{where} is paused"
        elif state and state not in TERMINAL:
            yield f"{note.task}{where} hangs"
    yield from (f"{replica if replicas > 1 else 'the server'}{where} is down" for replica in sorted(hop.down))
    yield from (plural(number, noun) + where for noun, number in hop.counts.items() if number)


def _few(entries: Iterable[Markup], noun: str) -> Child:
    earlier = len(lines := list(entries)) - _MOST_LISTED
    more = tag("div", plural(earlier, f"earlier {noun}"), class_="a2a-muted") if earlier > 0 else None
    return [more, lines[-_MOST_LISTED:]]


def _key(claim: KeyClaim, names_task: bool) -> Markup:
    name = f"{'lock' if claim.is_lock else 'key'} {claim.key}"
    return _window(name, f"→ {claim.task}" if names_task else "", claim.time, claim.expires)


def _lease(note: Note) -> Markup:
    if note.seconds is None:
        return tag("div", f"lease on {note.task}: renewed")
    return _window("lease", f"on {note.task}", note.time, note.time + note.seconds)


def _window(name: str, whose: str, start: float, end: float) -> Markup:
    """The player drains the bar as its clock runs."""
    bar = tag("span", tag("span"), class_="a2a-bar-track", role="meter", aria_label=f"Time left of {name} {whose}")
    label = tag("span", name, class_="a2a-key", title=name), whose and tag("span", whose)
    parts = label, bar, tag("span", class_="a2a-left")
    return tag("div", parts, class_="a2a-window", data_claimed=repr(start), data_expires=repr(end))
