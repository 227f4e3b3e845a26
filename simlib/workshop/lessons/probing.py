"""Lesson 07: probes of one's own, run against real servers."""

from dataclasses import dataclass
from typing import Any

from simlib import live
from simlib.errors import LabError
from simlib.scenario.units import quoted
from simlib.workshop.judging import CodeExercise, Exercise, Mark, guarded

# By a server's strategy: what a probe must say of it, and what that server does.
_SERVERS = {
    "none": (False, "the stock SDK", "does the work again for every repeat"),
    "message-id": (True, "a server keyed on messageId", "merges retries and nothing else"),
    "content-hash": (False, "a server keyed on the text", "also merges a new order that has the same text"),
    "context-id": (False, "a server keyed on contextId", "merges all orders of a conversation"),
}


@dataclass(frozen=True, kw_only=True)
class OwnProbe(CodeExercise):
    strategies: tuple[str, ...]

    def mark(self, answer: Any) -> list[Mark]:
        probe = guarded(answer, "a function of a server's `url`")
        marks = []
        for strategy in self.strategies:
            deserved, server, habit = _SERVERS[strategy]
            with live.DemoAgent(strategy, work="10ms") as agent:
                said, effects = probe(agent.url), agent.effects
            if not isinstance(said, bool):
                raise LabError(f"Your probe returned {quoted(said)}. It must return True or False.")
            problem = f"your probe returned {said}, but that server {habit}." * (said != deserved)
            marks.append(Mark(f"{deserved} for {server}", problem if effects else "your probe sent it no message."))
        return marks


EXERCISES: dict[str, Exercise] = {
    "honest-probe": OwnProbe(
        strategies=("none", "message-id"),
        defines="dedups",
        hints=(
            "Two runs of the same work give results that look alike. What differs between two tasks, always?",
            "`send` returns a task, and a task has an `id`.",
        ),
        solution="""
def dedups(url):
    first = send(url, "charge the card", message_id="order-1")
    second = send(url, "charge the card", message_id="order-1")
    return first.id == second.id
""",
    ),
    "catch-the-wrong-key": OwnProbe(
        strategies=tuple(_SERVERS),
        defines="keys_on_message_id",
        hints=(
            "So far you test that a retry is merged. Also test that a new request is not.",
            "After the retry, send a message that differs from the first in its messageId and in nothing else.",
            "Keep the text and the `context_id` the same. The third message must get a task of its own.",
        ),
        solution="""
def keys_on_message_id(url):
    first = send(url, "charge the card", message_id="order-1", context_id="chat-1")
    retry = send(url, "charge the card", message_id="order-1", context_id="chat-1")
    another = send(url, "charge the card", message_id="order-2", context_id="chat-1")
    return first.id == retry.id and first.id != another.id
""",
    ),
}
