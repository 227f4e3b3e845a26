"""This part of a review lists its inputs, and says which of the assumptions matter."""

from collections.abc import Mapping
from typing import Any

from simlib.analysis.review.sensitivity import FACTOR, SMALL_RATE, SMALL_RATE_FACTOR, Sensitivity
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import AGENT_SETTINGS, SETTINGS, Setting, find_setting, hop_settings
from simlib.scenario.spread import Spread
from simlib.scenario.traits import Trait
from simlib.scenario.units import format_duration
from simlib.views.documents.amounts import change_cell, label_of, within
from simlib.views.documents.document import Block, Fold, Heading, Inline, Paragraph, Table, aside, code, joined
from simlib.words import agent_name, plural

_ROLES = {"design": "Design choices", "assumption": "Assumptions"}


def inputs_fold(given: Mapping[str, Scenario]) -> Fold:
    """Give each setting a row. If it differs between hops or designs, say who has which value."""
    owners = [
        (" ".join(filter(None, (label if len(given) > 1 else "", agent_name(hop) if each.agents else ""))), each, hop)
        for label, each in given.items()
        for hop in each.hops
    ]
    blocks: list[Block] = []
    for role, heading in _ROLES.items():
        rows: list[list[Inline]] = []
        for name, declared in (SETTINGS | AGENT_SETTINGS).items():
            found = [(who, hop_settings(hop).get(prefix_of(hop) + name), design) for who, design, hop in owners]
            settings = [(who, setting, design) for who, setting, design in found if setting]
            if declared.role == role and any(_is_worth_showing(setting, design) for _, setting, design in settings):
                values: dict[str, list[str]] = {}
                for who, setting, design in settings:
                    values.setdefault(_value_text(setting.name, setting.get(design)), []).append(who)
                each = (f"{value} ({', '.join(who)})" if len(values) > 1 else value for value, who in values.items())
                rows.append([(code(name), aside(f"({declared.label})")), "; ".join(each), declared.help])
        blocks += [Heading(heading, 3), Table(["setting", "value", "meaning"], rows)]
    return Fold("Inputs", [*blocks, Paragraph("All other settings have their defaults.", "note")])


def _is_worth_showing(setting: Setting, design: Scenario) -> bool:
    """Show all that is set, and the defaults that a reviewer would ask about."""
    if setting.is_set(design):
        return setting.name not in ("name", "seed")
    is_relevant = setting.traits & (Trait.HEADLINE | Trait.UNCERTAIN) or setting.local_name not in SETTINGS
    return bool(is_relevant and setting.get(design) and not setting.why_idle(design))


def sensitivity_fold(found: Sensitivity) -> Fold:
    """Only a trial that clearly matters gets a row. The other assumptions are named, with their bounds."""
    rows: list[list[Inline]] = [
        [
            (code(each.name), aside(f"({find_setting(each.name).label})")),
            (_value(each.name, trial.value), aside(f"(now {_value(each.name, each.value)})")),
            (change_cell(trial.change, "bad"), aside(f"mostly {label_of(trial.mostly)}")),
        ]
        for each in found.inputs
        for trial in each.variations
        if trial.mostly
    ]
    method = (
        f"Each assumption was divided and multiplied by {FACTOR}. For rates of {SMALL_RATE:.0%} or less, "
        f"the factor was {SMALL_RATE_FACTOR}. Each trial ran the current design for {plural(found.intents, 'intent')}."
    )
    if found.has_random_routing:
        method += " In the trials, each request reaches a random replica, as it does under uneven traffic."
    blocks: list[Block] = (
        [Table(["assumption", "if it were", f"change in bad outcomes {found.unit}"], rows, (2,))] if rows else []
    )
    rest: list[Inline] = []
    for each in (each for each in found.inputs if not each.largest_change):
        changes = [trial.change for trial in each.variations if trial.change]
        rest.append((code(each.name), " ", within(*changes) if len(changes) == len(each.variations) else "(unknown)"))
    if rest:
        blocks.append(Paragraph(("Changing these made no large, clear difference: ", joined(rest), ".")))
    gist = f"{found.inputs[0].name} matters most" if rows else "none made a large, clear difference"
    return Fold("If the assumptions are wrong", [*blocks, Paragraph(method, "note")], gist)


def _value(name: str, value: Any) -> str:
    """Two percentiles say enough of a distribution that is only stretched. A fitted one has a dozen."""
    if isinstance(value, Spread):
        return ", ".join(f"{part} {format_duration(float(f'{getattr(value, part):.3g}'))}" for part in ("p50", "p99"))
    return _value_text(name, value)


def _value_text(name: str, value: Any) -> str:
    """Write a setting's value for a reader, who would sooner see 0.1% than 0.001."""
    kind = find_setting(name).kind.name
    if isinstance(value, Spread):
        return ", ".join(f"{part} {time}" for part, time in value.written().items())
    if kind == "rate" and value >= 1e-5:
        return f"{value * 100:.6g}%"
    if isinstance(value, tuple) and all(isinstance(each, str) for each in value):
        return ", ".join(value) or "none"
    return f"{value:,}" if kind == "count" and value else find_setting(name).text(value)
