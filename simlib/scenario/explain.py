"""Turn a scenario's validation errors into one clear message."""

import re
from collections.abc import Iterable

from pydantic import ValidationError

from simlib.errors import ScenarioError, as_typed
from simlib.scenario import units
from simlib.scenario.fields import PartError, SettingsTable, section_of, settings_in
from simlib.scenario.hops import Agent
from simlib.scenario.requirements import PerDay, Require
from simlib.scenario.script import Fault, Length
from simlib.scenario.sections import ProxySettings

# Other tools have other names for our settings.
_SYNONYMS = {
    "client.attempts, which counts the first send too": "retries max_retries max_attempts num_retries retry_count",
    "client.deadline": "total_timeout overall_timeout max_elapsed_time stop_after_delay time_limit total_time",
    "client.retry_on": "retry_if retry_for retryable retryable_errors retry_on_status",
    "client.breaker, with failures and open_for": "circuit_breaker circuit fail_max failure_threshold",
    "client.answer_after for a person's time, and server.input_rate for how often the agent asks": (
        "approval approvals approval_time approval_delay human_in_the_loop think_time"
    ),
    "server.ask_before": "interrupt interrupt_before approve_before",
    "server.on_answer": "rerun on_resume",
    "server.checkpoints": "checkpoint checkpointer checkpointing durable_execution",
    'undo, set to "succeeded" or "attempted" on each agent whose effect is undone': (
        "compensate compensation compensations saga rollback refund on_rollback"
    ),
    "agents.NAME.server.reversal": "tombstone tombstones",
}
_MEANT = {units.bare(name): meant for meant, names in _SYNONYMS.items() for name in names.split()}


def synonyms_of(setting: str) -> list[str]:
    """List the other names of a setting, which is given by its name within a hop."""
    return [names for meant, names in _SYNONYMS.items() if re.search(rf"\b{re.escape(setting)}\b", meant)]


def explain(error: ValidationError, model: type[SettingsTable], within: str = "") -> ScenarioError:
    # A misspelt setting also leaves its true name missing, and the misspelling is the cause.
    details = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
    path = [str(part) for part in details["loc"]]
    setting = ".".join([within, *path] if within else path)
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, PartError):
        return explain(cause.error, _table_at(model, path), setting + cause.suffix)
    if cause:
        if setting.endswith("client.stall_cap") and units.is_off(details["input"]):
            return ScenarioError("cannot be off, or a run might never end; give a long duration", setting)
        return ScenarioError(str(cause), setting)
    if details["type"] == "extra_forbidden":
        return ScenarioError(
            _unknown(path[-1], _table_at(model, path[:-1]), model), setting if setting.isprintable() else ""
        )
    if details["type"] == "list_type":
        in_a_file = f"must be a list of tables; in a file, write [[{setting}]] with two brackets"
        return ScenarioError(as_typed("must be a list of dicts, as in [{...}]", in_a_file), setting)
    if details["type"] == "missing":
        return ScenarioError(f"is missing; the settings here are {_names(_table_at(model, path[:-1]))}", setting)
    expected = f"a {as_typed('dict', 'table')} with any of {_names(_table_at(model, path))}"
    return ScenarioError(f"{units.quoted(details['input'])} is not {expected}", setting)


def other_name(name: str, dotted: Iterable[str]) -> str:
    """Return the end of a message for a name that other tools use, or that lacks its section. It may be empty."""
    if meant := _MEANT.get(units.bare(name.rpartition(".")[2])):
        return f"; use {meant}"
    homes = [f'"{known}"' for known in dotted if units.bare(known.rpartition(".")[2]) == units.bare(name)]
    return f"; did you mean {' or '.join(homes)}?" if homes else ""


def _names(table: type[SettingsTable]) -> str:
    return ", ".join(table.model_fields)


def _table_at(model: type[SettingsTable], path: list[str]) -> type[SettingsTable]:
    for name in path:
        model = section_of(model, name) or model
    return model


def _unknown(name: str, table: type[SettingsTable], root: type[SettingsTable]) -> str:
    """Say where a name belongs, or what may have been meant by it."""
    dotted = [] if table in (Fault, Length) else [known for known in settings_in(root) if "." in known]
    dotted += [f"require.{known}" for known in Require.model_fields] if dotted and root is not Agent else []
    agent = as_typed('agents["NAME"]', "[agents.NAME]")
    if table is Require and (meant := units.closest(name, PerDay.model_fields)):
        example = as_typed(f'"per_day": {{"{meant}": 1}}', f"per_day = {{ {meant} = 1 }}")
        return f"unknown setting here; a limit on an outcome is written {example}"
    if dotted and (hint := other_name(name, dotted)) and not (table is ProxySettings and hint.startswith("; use")):
        return f"unknown setting{hint}"
    if table is root and (spelt := units.known_as(name, dotted)) in dotted:
        section, _, inner = spelt.partition(".")
        return f"unknown setting; did you mean {inner} inside the section {section}?"
    if name in ("ids", "on_abandon", "undo") or (root is Agent and name == "strategy"):
        return f"unknown setting here; {name} is about the call to another agent, so it goes under {agent}"
    if root is Agent and name in ("workload", "monitor", "require", "faults", "lengths", "guessed", "exercise"):
        return f"unknown setting here; {name} is for the whole scenario, and goes at its top level"
    if name in ("format", "name", "seed", "strategy", "spreads"):
        return f"unknown setting here; {name} goes {as_typed('at the top level', 'above the first [section]')}"
    hint = units.suggestion(name, table.model_fields) or units.suggestion(name, dotted)
    return f"unknown setting{hint or f'; the settings here are {_names(table)}'}"
