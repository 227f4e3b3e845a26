"""What the probes found, as text, HTML and JSON."""

import os
import textwrap
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Literal

from simlib.live.design import Facts, design_text
from simlib.scenario.files import write

Verdict = Literal["pass", "fail", "inconclusive"]
COLOURS = {"pass": "#1a7f37", "fail": "#cf222e", "inconclusive": "#6e7781"}
OPTIONAL = "Dedup is optional in A2A, so a fail is a fact about this server and no breach of the specification."


@dataclass(frozen=True)
class Finding:
    """One probe's verdict ("pass", "fail" or "inconclusive"), and what it saw."""

    verdict: Verdict
    evidence: str


@dataclass(frozen=True, repr=False)
class ProbeReport:
    """`probes` maps each probe's name to its `Finding`. `url` is the endpoint, and `protocol` the A2A version."""

    url: str
    protocol: str
    probes: Mapping[str, Finding]
    notes: tuple[str, ...]
    _facts: Facts = field(default_factory=Facts)

    @property
    def failed(self) -> bool:
        """Did any probe fail?"""
        return any(finding.verdict == "fail" for finding in self.probes.values())

    def to_dict(self) -> dict[str, Any]:
        """What `a2a-lab probe --json` prints."""
        probes = {name: {"verdict": found.verdict, "evidence": found.evidence} for name, found in self.probes.items()}
        notes = list(self.notes)
        return {"url": self.url, "protocol": self.protocol, "probes": probes, "notes": notes, "summary": self._summary}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what was learnt as a scenario file, for `a2a-lab check` and `report`."""
        write(Path(path), design_text(self.url, self._facts))

    @property
    def _summary(self) -> str:
        counts = Counter(finding.verdict for finding in self.probes.values())
        return f"{counts['pass']} passed, {counts['fail']} failed, {counts['inconclusive']} inconclusive. {OPTIONAL}"

    def __repr__(self) -> str:
        lines = [f"{self.url} speaks A2A {self.protocol}", *self.notes, ""]
        for name, finding in self.probes.items():
            lines.append(f"{name}: {finding.verdict}")
            lines += (f"    {line}" for line in textwrap.wrap(finding.evidence, 96, break_on_hyphens=False))
        return "\n".join([*lines, "", textwrap.fill(self._summary, 100)])

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left;vertical-align:top;padding:6px 10px"'
        badge = "color:white;border-radius:4px;padding:2px 8px;font-weight:600"
        rows = "".join(
            f'<tr><td {cell}><code style="white-space:nowrap">{name}</code></td>'
            f'<td {cell}><span style="background:{COLOURS[finding.verdict]};{badge}">{finding.verdict}</span></td>'
            f"<td {cell}>{escape(finding.evidence)}</td></tr>"
            for name, finding in self.probes.items()
        )
        head = "".join(f"<th {cell}>{title}</th>" for title in ("probe", "verdict", "evidence"))
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        # The classes keep MathJax away from a server's dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">'
            f"<p><b>{escape(self.url)}</b> speaks A2A {self.protocol}</p>{notes}"
            f'<table style="margin-left:0;table-layout:auto">'
            f"<thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
            f"<p>{self._summary}</p></div>"
        )
