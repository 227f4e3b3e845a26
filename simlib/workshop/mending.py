"""Exercises whose answer is a design. It is run through trials, so any design that works passes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from markupsafe import Markup

from simlib.analysis import counts, metrics
from simlib.errors import LabError
from simlib.model.ledger import Ledger
from simlib.model.run import run
from simlib.scenario.keys import KEYS, Key, differences
from simlib.scenario.schema import Scenario, strategy_of
from simlib.scenario.strategies import Message, Strategy
from simlib.scenario.units import format_duration, quoted
from simlib.views.svg import Child, tag
from simlib.views.theme import OUTCOMES
from simlib.workshop.cards import counted, fold, table, times
from simlib.workshop.judging import Exercise, Mark, guarded, literal

# Below this gap a long task is polled so often that a check would seem to hang.
_SHORTEST_GAP = 0.1
_LONGEST_FOLLOW = 3600


@dataclass(frozen=True)
class Trial:
    """A situation, as changes to the world, and what a design must achieve in it."""

    situation: str
    world: Mapping[str, Any] = field(default_factory=dict)
    accepts: tuple[str, ...] = ("exactly_once",)
    runs_once: bool = True  # a key on the effect hides a second execution, but somebody pays for it
    within: float | None = None  # seconds until the client has its answer
    most_keys: int | None = None
    most_calls: float | None = None  # for each intent

    def mark(self, design: Scenario) -> Mark:
        scenario = design.vary(self.world)
        ledger = run(scenario)
        several = scenario.workload.intents > 1
        for intent, problem in enumerate(self._problems(ledger), 1):
            if problem:
                return Mark(self.situation, f"intent {intent}: " * several + problem, scenario, intent)
        return Mark(self.situation, self._overspent(ledger))

    def _problems(self, ledger: Ledger) -> list[str]:
        stuck, waited = counts.stuck_tasks_of(ledger), metrics.seconds_to_belief(ledger)
        problems = []
        for row, place in enumerate(counts.outcomes_of(ledger)):
            outcome, executions = counts.OUTCOMES[place], ledger.executions[row + 1]
            problem = ""
            if outcome not in self.accepts:
                problem = f"{OUTCOMES[outcome].label} ({OUTCOMES[outcome].meaning})."
                problem += " Here the order can go through." * (outcome == "clean_failure")
            elif ledger.corrupt_artifacts[row + 1]:
                problem = "the client reports success, but its copy of the artifact has chunks missing or repeated."
            elif stuck[row]:
                problem = "a task stays active on the server for ever."
            elif self.runs_once and executions > 1:
                problem = f"the agent started the work {times(executions)}."
            elif self.within and waited[row] > self.within:
                problem = f"the client needed {format_duration(round(waited[row], 1))} to find out."
            problems.append(problem)
        return problems

    def _overspent(self, ledger: Ledger) -> str:
        if self.most_keys and (keys := metrics.most_keys_held(ledger)) > self.most_keys:
            return f"the server held {keys:,} keys at once."
        calls = sum(ledger.calls) / ledger.scenario.workload.intents
        return f"it takes {calls:.1f} calls for each intent." if self.most_calls and calls > self.most_calls else ""


@dataclass(frozen=True, kw_only=True)
class Mend(Exercise):
    start: Scenario
    trials: tuple[Trial, ...]
    solution: Mapping[str, Any]
    side: str | None = None  # "client" or "server", if the other side belongs to somebody else
    fixed: Mapping[str, str] = field(default_factory=dict)  # design keys that must stay, with the reason
    most_changes: int | None = None

    def mark(self, answer: Any) -> list[Mark]:
        design = self.design(answer)
        return [trial.mark(design) for trial in self.trials]

    def design(self, answer: Any) -> Scenario:
        """The starting design with an answer's changes, if they keep to the rules."""
        design = self._changed(answer)
        changes = differences(self.start, design)
        for name in changes:
            if reason := self._refusal(KEYS[name], design):
                raise LabError(f"`{name}` has to stay as it is: {reason}.")
        if self.most_changes and len(changes) > self.most_changes:
            allowed, names = counted(self.most_changes, "change"), ", ".join(f"`{name}`" for name in changes)
            raise LabError(f"The budget is {allowed}, and this makes {len(changes)}: {names}.")
        if min(design.client.poll, design.server.keepalive or 1) < _SHORTEST_GAP:
            raise LabError(f"Polls and pings must be at least {format_duration(_SHORTEST_GAP)} apart here.")
        if design.client.stall_cap > _LONGEST_FOLLOW:
            raise LabError(f"`client.stall_cap` may be at most {format_duration(_LONGEST_FOLLOW)} here.")
        return design.vary(strategy=_guard(design.strategy)) if isinstance(design.strategy, Strategy) else design

    def solved(self) -> tuple[str, str]:
        lines = "".join(f"    {literal(key)}: {literal(value)},\n" for key, value in self.solution.items())
        return "design", f"design = {{\n{lines}}}"

    def is_untouched(self, answer: Any) -> bool:
        return self._changed(answer) == self.start

    def reference(self) -> Markup:
        rows: list[list[Child]] = [
            [tag("code", name), _start(key, self.start), _values(key), key.help]
            for name, key in KEYS.items()
            if name == "strategy" or not self._refusal(key, self.start)
        ]
        return fold("Settings you may change", table(["setting", "starts as", "values", "meaning"], rows))

    def _changed(self, answer: Any) -> Scenario:
        if isinstance(answer, Scenario):
            return answer
        if not isinstance(answer, Mapping):
            raise LabError('The answer must be a dict of settings, such as `{"client.timeout": "30s"}`.')
        return self.start.vary(answer)

    def _refusal(self, key: Key, design: Scenario) -> str:
        if key.role == "world":
            return "it describes the world, and you can only change the design"
        if key.name in self.fixed:
            return self.fixed[key.name]
        if self.side and _sides(key, self.start, design) - {self.side}:
            return f"here you own only the {self.side}, and this changes the other side"
        return ""


def _guard(own: Strategy) -> Strategy:
    """A learner's strategy, whose slips come back as messages."""
    key_of = guarded(own.key, "a function")

    def key(message: Message) -> Any:
        found = key_of(message)
        try:
            hash(found)
        except TypeError:
            raise LabError(f"{quoted(found)} cannot be a key; return text, a number or a tuple of those.") from None
        return found

    return replace(own, key=key, conflicts=guarded(own.conflicts, "a function"))


def _sides(key: Key, start: Scenario, design: Scenario) -> set[str]:
    """Whose code a change touches. A strategy has a half on each side."""
    if key.name != "strategy":
        return {"client" if key.name.startswith("client.") else "server"}
    old, new = strategy_of(start), strategy_of(design)
    changed = {
        "client": old.read_first != new.read_first,
        "server": (old.key, old.conflicts) != (new.key, new.conflicts),
    }
    return {side for side, is_changed in changed.items() if is_changed}


def _start(key: Key, start: Scenario) -> str:
    value = key.get(start)
    return str(value) if isinstance(value, bool) else key.text(value)


def _values(key: Key) -> str:
    if key.name == "strategy":
        return (
            ", ".join(name for name in key.kind.choices if "+" not in name)
            + "; or two, as read-before-resend+message-id"
        )
    if key.kind.name == "flag":
        return "True, False"
    kinds = {"duration": 'a time, as "90s"', "count": "a whole number", "number": "a number"}
    return ", ".join(key.kind.choices) or kinds.get(key.kind.name, "a dict") + ', or "off"' * key.kind.can_be_off
