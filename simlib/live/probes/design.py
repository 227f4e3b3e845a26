"""The probes collect facts about a server, which are saved as a scenario that says where each value came from."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from simlib.live.wire.protocol import Mode
from simlib.scenario.files import dump_value
from simlib.scenario.schema import LONGEST_NAME

HELD_MODES: tuple[Mode, ...] = ("blocking", "streaming")
SHORT_RACE = 0.05  # A race that was not measured is assumed to last this many seconds.


def duration(seconds: float) -> str:
    return f"{max(round(seconds * 1000), 1)}ms" if seconds < 1 else f"{round(seconds, 2):g}s"


@dataclass
class ServerFacts:
    """A probe that can tell a setting by itself calls `learn`. The other settings follow from the facts together.

    A fact that is None, or has no entry, is not known.
    """

    learnt: dict[str, tuple[object, str]] = field(default_factory=dict)
    # These say whether the server recognized a repeat.
    after_end: dict[Mode, bool] = field(default_factory=dict)
    while_running: dict[Mode, bool] = field(default_factory=dict)
    at_once: dict[Mode, bool] = field(default_factory=dict)
    across_modes: bool | None = None
    knows_answers: bool | None = None
    ever_known: bool = False  # At least one repeat was recognized.
    hides_repeats: bool = False  # The replies named one task, and the work was done again.
    suspects_rerun: bool = False  # There was a doubt, which no counter settled.
    has_extra_tasks: bool = False  # Repeats made new tasks, and the counter showed no second effect.

    first_known_at: float | None = None  # Repeats were recognized from this many seconds after the first send.
    lapses: bool = False  # The key expired while its task ran.
    has_replicas: bool = False  # Each of them has its own keys.
    keyed_by_message_id: bool | None = None
    changed_payload: str | None = None  # It was "refused", "replayed" or "forked"
    asks: bool = False
    streams: bool | None = None
    loses_tasks: bool = False  # GetTask denied a task that it had shown.

    def learn(self, setting: str, value: object, reason: str) -> str:
        """Record a setting's value, and return the reason so that the probe's evidence can give it too."""
        self.learnt[setting] = value, reason
        return reason

    def to_toml(self, url: str, untested: Sequence[str]) -> str:
        text = _comment(
            "Written by a2a-lab probe. A setting that is not here has the simulator's default, which was not measured. "
            "A probe cannot see your client, your network, or what the server does in a crash: fill those in."
        )
        text += _comment(f"Not tested: {'; '.join(untested)}.")
        text += f"name = {dump_value(f'Probed: {url}'[:LONGEST_NAME])}\n"
        settings = sorted((name.rpartition(".")[::2], *found) for name, found in self._settings().items())
        for table, rows in groupby(settings, key=lambda row: row[0][0]):
            text += f"\n[{table}]\n" if table else ""
            text += "".join(f"{_comment(reason)}{name} = {dump_value(value)}\n" for (_, name), value, reason in rows)
        return text

    def _settings(self) -> dict[str, tuple[object, str]]:
        settings, mode = dict(self.learnt), self._weak_mode()
        if mode != "polling":
            settings["client.mode"] = mode, f"The flaw shows in {mode} sends. Non-blocking ones did not have it."
        if self.streams is not None:
            settings["server.streaming"] = self.streams, f"The server {'can' if self.streams else 'cannot'} stream."
        if self.has_replicas and self.loses_tasks:
            settings["server.store"] = "memory", "GetTask sometimes did not find a task that it had shown before."
        if reason := self._why_no_dedup():
            settings = {name: found for name, found in settings.items() if not name.startswith("dedup.")}
            return settings | {"strategy": ("none", reason)}
        return settings | {"strategy": self._strategy()} | ({} if self.has_replicas else self._claim(mode))

    def _why_no_dedup(self) -> str | None:
        """Say why the design must assume that a repeat is done again, if it must."""
        ended = self.after_end.get("polling")
        if self.has_extra_tasks:
            return "Repeats made new tasks but no second effect. If a downstream key stopped it, set server.effect_key."
        if ended is False and self.hides_repeats and not self.has_replicas:
            return "The replies name the first task, but a repeat makes the server do the work again."
        if self.knows_answers is False:
            return "A repeated answer to INPUT_REQUIRED makes the server do the work again."
        if self.suspects_rerun and ended is not False:
            return "Assumed: a repeat left signs of a second execution, which only --effects can confirm or rule out."
        if self.asks and self.knows_answers is None and self.ever_known:
            return 'Assumed: answers may be run twice. If --effects shows that they are not, write "message-id".'
        if not self.ever_known:
            missed = False in (*self.after_end.values(), *self.at_once.values(), *self.while_running.values())
            return "The server recognized no repeat." if missed else "Assumed: no probe of repeats gave a verdict."
        for mode in HELD_MODES:
            if ended is not False and self.after_end.get(mode) is False:
                return f'A repeat of a {mode} send is done again. If your client only polls, write "message-id".'
        if ended and self.across_modes is False:
            return 'Each kind of send has keys of its own. If your client never changes kind, write "message-id".'
        return None

    def _weak_mode(self) -> Mode:
        """Find a kind of send that has a flaw which non-blocking sends do not have. Otherwise it is polling."""
        for known in (self.after_end, self.while_running, self.at_once):
            if known.get("polling") is False or self.lapses:
                break
            if weak := [mode for mode in HELD_MODES if known.get(mode) is False]:
                return weak[0]
        return "polling"

    def _strategy(self) -> tuple[str, str]:
        if self.keyed_by_message_id is False:
            if self.changed_payload == "forked":
                return "content-hash", "A new messageId got the old task, and a new payload got a new one."
            return "context-id", "A new messageId in the same context got the old task."
        if "dedup.ended" in self.learnt:
            return "message-id", "The server refuses every repeat, so a probe cannot tell whether it compares payloads."
        if self.changed_payload == "refused":
            return "payload-hash", "A repeat made no second task, and a changed payload was refused."
        if self.changed_payload == "forked" and self.after_end.get("polling"):
            return (
                "message-id",
                'A changed payload makes a new task, so this is optimistic if payloads are "timestamped".',
            )
        return "message-id", "The server recognized a repeated messageId."

    def _claim(self, mode: Mode) -> dict[str, tuple[object, str]]:
        """Describe a key that is written late, unless the lifetime probe has measured the delay."""
        if self.while_running.get(mode) is False and not self.lapses:
            reason = "A repeat was recognized once the task had ended, but while it ran the work was done again."
            doubt = " A probe cannot tell this from a very short lock." if self.at_once.get(mode) else ""
            return {"dedup.claim": ("on-finish", reason + doubt)}
        if self.at_once.get(mode) is not False or "dedup.claim_delay" in self.learnt:
            return {}
        bound = "A repeat this much later made none, so the real delay is SHORTER."
        assumed = 'The delay is assumed, and a probe cannot tell it from claim = "on-finish".'
        reason = f"Concurrent copies all made tasks. {bound if self.first_known_at else assumed}"
        return {"dedup.claim_delay": (duration(self.first_known_at or SHORT_RACE), reason)}


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(text, 110, break_on_hyphens=False))
