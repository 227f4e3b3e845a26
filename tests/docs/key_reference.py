"""Writes docs/keys.md from the schema: `uv run python -m tests.docs.key_reference`."""

from itertools import groupby
from pathlib import Path

from simlib.scenario.keys import KEYS

PAGE = Path(__file__).parents[2] / "docs" / "keys.md"
INTRO = """# Scenario keys

Every key is optional. A *world* key says what happens to a system; a *design* key is its designer's choice, and only
those are changed by advice and exercises. [Scenario files](scenarios.md) explains the kinds of value, and
[the model](model.md) the rules behind the keys.

<!-- Made from the schema by `uv run python -m tests.docs.key_reference`. -->
"""


def allowed(kind):
    if kind.choices:
        text = ", ".join(f"`{choice}`" for choice in kind.choices)
    elif kind.name in ("count", "number"):
        text = f"{kind.low:,} to {kind.high:,}" if kind.low != kind.high else str(kind.low)
    elif kind.name == "duration":
        text = f"duration{' above 0' if kind.low else ''}, up to {kind.write(kind.high)}"
    else:
        lists = f"up to {kind.high or 0:,} tables"
        text = {"flag": "`true`, `false`", "budget": "table", "outages": lists, "faults": lists}.get(
            kind.name, kind.name
        )
    return f"{text}, or `off`" if kind.can_be_off else text


def page():
    lines = [INTRO]
    by_section = sorted(KEYS.values(), key=lambda key: "." in key.name)
    for section, keys in groupby(by_section, lambda key: key.name.rpartition(".")[0]):
        lines += [f"## `[{section}]`" if section else "## Top level", ""]
        lines += ["| key | default | allowed | role | meaning |", "| --- | --- | --- | --- | --- |"]
        for key in keys:
            default = key.text(key.default) or '""'
            lines.append(
                f"| `{key.name.rpartition('.')[2]}` | `{default}` | {allowed(key.kind)} | {key.role} | {key.help} |"
            )
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
