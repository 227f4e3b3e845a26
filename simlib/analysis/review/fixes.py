"""Load the catalogue of known fixes from fixes.toml, and apply a choice of them to a design."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

from simlib.analysis.review import fix_values
from simlib.analysis.review.deadlines import hops_below
from simlib.errors import ScenarioError
from simlib.scenario.hops import prefix_of
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import differences, hop_settings, settings_of

CALLER, AGENT, PLATFORM, THIRD_PARTY = BUILDERS = "caller", "agent", "platform", "third party"


@dataclass(frozen=True, eq=False)
class Fix:
    """The heading of fixes.toml explains the fields."""

    name: str
    builder: str
    causes: list[str]
    build: str
    causes_above: list[str] = field(default_factory=list)
    set: dict[str, Any] = field(default_factory=dict)
    work_out: str = ""
    confirm: str = ""
    probes: list[str] = field(default_factory=list)
    along_with: list[str] = field(default_factory=list)
    below: list[str] = field(default_factory=list)
    otherwise: str = ""
    is_repair: bool = False
    is_fallback: bool = False
    outlasts_work: bool = False


_TABLES = tomllib.loads(files(__package__).joinpath("fixes.toml").read_text("utf-8"))
FIXES = {name: Fix(**table) for name, table in _TABLES.items()}


class Placed(NamedTuple):
    """This is a fix on one hop."""

    fix: Fix
    hop: str

    def companions(self, design: Scenario) -> list["Placed"]:
        below = hops_below(design, self.hop)
        here = [Placed(FIXES[name], self.hop) for name in self.fix.along_with]
        return here + [Placed(FIXES[name], hop) for name in self.fix.below for hop in below]


class FixStep(NamedTuple):
    fix: Fix
    hop: str
    settings: dict[str, Any]  # the new values, by full name

    @property
    def placed(self) -> Placed:
        return Placed(self.fix, self.hop)


class Fixed(NamedTuple):
    design: Scenario
    steps: tuple[FixStep, ...] = ()

    def with_fixes(self, chosen: Collection[Placed], keep: Collection[str]) -> "Fixed":
        """Apply the fixes in the catalogue's order, from the last hop up. Those that change nothing are left out."""
        design, hops = self.design, list(reversed(self.design.hops))
        steps = {(fix, hop): settings for fix, hop, settings in self.steps}
        for fix, hop in sorted(chosen, key=lambda each: (rank(each.fix), hops.index(each.hop))):
            if (changed := _applied(fix, design, hop, keep)) != design:
                design, steps[fix, hop] = changed, steps.get((fix, hop), {}) | differences(design, changed)
        return Fixed(design, tuple(FixStep(*placed, settings) for placed, settings in steps.items()))


def rank(fix: Fix) -> int:
    return list(FIXES.values()).index(fix)


def _applied(fix: Fix, design: Scenario, hop: str, keep: Collection[str]) -> Scenario:
    """Return the design as it is if the fix does not suit it, cannot act in it, or needs a setting that is kept."""
    worked_out = getattr(fix_values, fix.work_out)(design, hop) if fix.work_out else {}
    known = hop_settings(hop)
    wanted = {prefix_of(hop) + name: value for name, value in (fix.set | worked_out).items()}
    changes = {
        name: value
        for name, value in wanted.items()
        if name in known and known[name].kind.parse(value) != known[name].get(design)
    }
    if not changes or next(iter(changes)) in keep:
        return design
    changes = {name: value for name, value in changes.items() if name not in keep}
    try:
        changed = design.vary(changes)
    except ScenarioError:
        return design
    # Nothing is set that cannot act, and a design choice that can no longer act goes back to its default.
    idle = {
        name: setting.get(design) if name in changes else setting.default
        for name, setting in settings_of(changed).items()
        if setting.hop == hop and setting.role == "design" and name not in keep and setting.why_idle(changed)
        if name in changes or (setting.is_set(design) and not setting.why_idle(design))
    }
    return changed.vary(idle) if idle else changed
