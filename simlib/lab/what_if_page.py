"""Draw the What-if view: the sentence, a column for each design, their requirements, and the causes of their counts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

from markupsafe import Markup

from simlib.analysis.review.evaluation import Evaluation, RequirementResult
from simlib.analysis.sampling.answer import Answer
from simlib.analysis.sampling.causes import CauseCount
from simlib.api.compare import Comparison
from simlib.lab.comparing import Comparing
from simlib.lab.state import LabState
from simlib.model import trace_of
from simlib.model.engine.trace import Trace
from simlib.scenario.measures import PROPERTIES
from simlib.scenario.schema import Scenario
from simlib.scenario.settings import differences, find_setting
from simlib.views.documents import answer as words
from simlib.views.documents.check_result import bounds_sentence, verdict_phrase
from simlib.views.documents.document import Inline, inline_html, plain
from simlib.views.documents.requirements import defaults_sentence, finding_phrase, requirement_phrase
from simlib.views.documents.shown import UNFINISHED
from simlib.views.story import player
from simlib.views.story.timeline import timeline_of
from simlib.views.svg import Child, join, tag
from simlib.views.theme import OUTCOMES
from simlib.words import capital, listed, plural

# A button takes the state at the time of the click, and leads to another state or to a story.
Action: TypeAlias = Callable[[LabState], LabState | Markup]

_MOST_CAUSES, _MOST_SHIFTS = 6, 4
_OTHER_LIMITS = "limits on the other counts"
_LIMIT_MARKS = {True: "✓ met", False: tag("span", "✗ not met", class_="a2a-alarm"), None: "cannot tell"}


class WhatIfPage:
    """`actions` are named by their content, so that a click on an older drawing cannot mean something else now."""

    def __init__(self, state: LabState, work: Comparing, steps: dict[Scenario, list[Inline]]) -> None:
        self._state, self._work, self._steps, self._live = state, work, steps, state.live_index
        self.actions: dict[str, Action] = {}
        self.markup = join(self._whole(work.answer) if work.answer else self._waiting())

    def _waiting(self) -> Iterator[Child]:
        yield tag("p", self._work.sampling.problem or "Simulating the first intents…", class_="a2a-sentence")
        yield self._table("", []) if self._work.labels[1:] else None

    def _whole(self, answer: Answer) -> Iterator[Child]:
        evaluations = [self._work.evaluation(column) for column in answer.columns]
        yield tag("p", words.sentence(answer, self._live or None), class_="a2a-sentence", data_final=answer.is_final)
        chosen = self._live or (words.best_alternative(answer) if answer.columns[1:] else 0)
        yield tag("div", self._main_causes(answer, chosen), class_="a2a-leading")
        guessed = " Some of the baseline's settings are guesses." if words.guess_note(answer) else ""
        yield tag("p", self._hint(), guessed, class_="a2a-muted")
        table = words.answer_table(answer)
        figures = [
            self._row(inline_html(name), [tag("span", inline_html(cell), title=plain(cell)) for cell in row])
            for name, *row in table.rows
        ]
        yield self._table(plain(table.head[0]), [*figures, *self._requirements(evaluations)])
        problems = [self._work.sampling.problem, *(search.problem for search in self._work.searches.values())]
        for warning in dict.fromkeys([*problems, *Comparison(answer).warnings]):
            if warning not in ("", UNFINISHED):
                yield tag("p", f"Warning: {warning}", class_="a2a-warning")
        yield (self._about_column(answer, index) for index in dict.fromkeys([chosen, *range(len(answer.columns))]))
        yield self._notes(answer, evaluations[self._live])

    def _hint(self) -> str:
        if not self._live:
            return "Move any control to compare that change with the baseline."
        if self._live > len(self._state.pins):
            return "Pin keeps this answer as a column."
        return "Move a control to build on this pin, or press Reset to start afresh."

    def _table(self, unit: str, rows: Sequence[Markup]) -> Markup:
        labels = list(_column_titles(self._work.labels))
        buttons = self._row("", [self._column_buttons(index) for index in range(len(labels))]) if labels[1:] else None
        head = tag("thead", self._row(unit, labels, cell="th"), buttons)
        return tag("div", tag("table", head, tag("tbody", rows)), class_="a2a-columns")

    def _row(self, name: Child, cells: Sequence[Child], cell: str = "td") -> Markup:
        live = self._live if cells[1:] else None
        tags = (tag(cell, each, class_="a2a-live" if index == live else None) for index, each in enumerate(cells))
        return tag("tr", tag("th", name, scope="row") if name else tag("td"), tags)

    def _column_buttons(self, index: int) -> Iterator[Child]:
        is_pin = 0 < index <= len(self._state.pins)

        def button(text: str, act: str, action: Action) -> Markup:
            return self._button(text, act, index, action, aria_label=f"{text}: {self._work.labels[index]}")

        if index == self._live:
            yield tag("span", "in the controls" if is_pin or not index else "not pinned", class_="a2a-muted")
        else:
            yield button("Open", "open", lambda state: state.changed(state.columns[index].design))
        yield button("Remove", "remove", lambda state: state.without(index)) if is_pin else None
        yield button("Make baseline", "baseline", lambda state: state.rebased(index)) if index else None

    def _button(self, content: Child, act: str, index: int, action: Action, about: str = "", **more: object) -> Markup:
        name = f"{act} {hash((self._work.designs[index], about))}"
        self.actions[name] = action
        return tag("button", content, type="button", class_="a2a-link", data_act=act, data_target=name, **more)

    def _requirements(self, evaluations: Sequence[Evaluation | None]) -> Iterator[Markup]:
        """The default limits that no design misses share one row, which shows one that is undecided if there is any."""
        found = {index: each for index, each in enumerate(evaluations) if each}
        are_defaults = all(each.requirements.are_defaults for each in found.values())
        results = [(index, result) for index, each in found.items() for result in each.results]
        missed = {result.name for _, result in results if result.met is False}
        rows: dict[str, dict[int, RequirementResult]] = defaultdict(dict)
        for index, result in results:
            if result.name in PROPERTIES:
                rows[PROPERTIES[result.name].promise][index] = result
            elif result.name in missed or not are_defaults:
                rows[requirement_phrase(result)][index] = result
            elif result.met is None or index not in rows[_OTHER_LIMITS]:
                rows[_OTHER_LIMITS][index] = result
        title = "Default requirements" if are_defaults else "Requirements"
        if rows:
            yield tag("tr", tag("th", title, colspan=len(evaluations) + 1, scope="rowgroup"), class_="a2a-subhead")
        for name, row in sorted(rows.items(), key=lambda item: item[0] == _OTHER_LIMITS):
            yield self._row(name, [self._verdict(at, row[at]) if at in row else "–" for at in range(len(evaluations))])

    def _verdict(self, index: int, result: RequirementResult) -> Child:
        if result.name not in PROPERTIES:
            return tag(
                "span", _LIMIT_MARKS[result.met], title=f"{requirement_phrase(result)}: {finding_phrase(result)}"
            )
        verdict, search = result.verdict, self._work.searches[self._work.designs[index]]
        if verdict and (finding := verdict.findings[result.name]).scenario and result.met is False:
            design, phrase = finding.scenario, verdict_phrase(verdict, result.name)
            caption = f"Requirement: {PROPERTIES[result.name].promise}. It is {phrase}."

            def watch(_: LabState) -> Markup:
                return _story([trace_of(design, finding.intent or 1)], [self._work.labels[index]], caption)

            return self._button(f"✗ {phrase}", "violation", index, watch, result.name)
        if search.is_running:
            faults = min(verdict.searched + 1, verdict.bounds.faults) if verdict else 0
            return tag("span", f"trying {plural(faults, 'fault')}…" if faults else "searching…", class_="a2a-muted")
        said = f"✓ {verdict_phrase(verdict, result.name)}" if verdict and result.met else _LIMIT_MARKS[result.met]
        return tag("span", said, title=finding_phrase(result) if verdict else search.problem)

    def _main_causes(self, answer: Answer, index: int) -> Markup:
        """Give what a change mainly removes and brings. Until that is clear, give the main cause before and after."""
        base, column = answer.columns[0], answer.columns[index]
        if not index:
            lines = [(cause, words.cause_words(cause, base)) for cause in words.leading_causes(base, 2)[:2]]
        elif shifts := words.leading_shifts(answer, index, 2):
            lines = [(shift.cause, words.shift_words(shift)) for shift in shifts]
        else:
            sides = (base, "Before, "), (column, "After, ")
            lines = [
                (cause, words.cause_words(cause, side, lead))
                for side, lead in sides
                for cause in words.leading_causes(side, 1)[:1]
            ]
        if lines:
            return tag("ul", (self._cause(answer, index, *line, f"main {at}") for at, line in enumerate(lines)))
        return tag("p", "No bad outcome was seen." if column.split else "Tracing the causes…", class_="a2a-muted")

    def _about_column(self, answer: Answer, index: int) -> Iterator[Child]:
        """List the causes that went and came with a column, and then those that are left."""
        column, lines = answer.columns[index], words.cause_lines(answer, index, _MOST_SHIFTS, _MOST_CAUSES)
        changes = _unnamed_changes(answer.columns[0].scenario, column.scenario, column.label)
        if lines or changes:
            unit = tag("span", f" ({column.measured.unit})", class_="a2a-muted")
            yield tag("h3", f"Causes with {column.label}" if index else "Causes in the baseline", unit)
        yield tag("p", f"It sets {listed(changes)}.", class_="a2a-muted") if changes else None
        if steps := self._steps.get(column.scenario):
            items = tag("ol", (tag("li", inline_html(step)) for step in steps))
            yield tag("details", tag("summary", f"What to build for {column.label}"), items)
        yield tag("ul", (self._cause(answer, index, *line) for line in lines)) if lines else None

    def _cause(self, answer: Answer, index: int, cause: CauseCount, line: Inline, place: str = "") -> Markup:
        shown = index or self._live

        def watch(_: LabState) -> Markup:
            before, after = answer.example(cause, shown)
            if not shown:
                return _story([before], ["baseline"], plain(line))
            return _story([before, after], ["before", "after"], f"With {answer.columns[shown].label}. {plain(line)}")

        about = f"{place} {cause.measure} {cause.words}"
        colour = f"var(--a2a-{cause.measure if cause.measure in OUTCOMES else 'line'})"
        return tag("li", self._button(inline_html(line), "cause", index, watch, about), style=f"border-color:{colour}")

    def _notes(self, answer: Answer, evaluation: Evaluation | None) -> Markup:
        notes = [
            words.terms_note(answer),
            f"Counts are {words.unit_words(answer)}, and brackets hold 95% intervals. All designs get the same random "
            "draws. Causes are estimated from traced intents.",
        ]
        if not self._state.design.workload.per_day:
            notes.append("Set workload.per_day to get counts a day.")
        if evaluation and evaluation.requirements.are_defaults:
            notes.append(defaults_sentence(evaluation.requirements))
        if evaluation and evaluation.verdict and not self._work.searches[evaluation.scenario].is_running:
            notes.append(bounds_sentence(evaluation.verdict))
        return tag("details", tag("summary", "Terms, limits and method"), (tag("p", capital(note)) for note in notes))


def _story(traces: Sequence[Trace], titles: Sequence[str], caption: str) -> Markup:
    """Draw the viewer for one intent, or for the same intent before and after a change."""
    timeline = timeline_of(*traces)
    sides = [replace(side, title=title) for side, title in zip(timeline.sides, titles, strict=True)]
    timeline = replace(timeline, sides=sides)
    heading = [player.button("← Back", "back"), tag("span", caption, class_="a2a-caption", title=caption)]
    return player.player(timeline, heading=heading, faults=player.fault_list(timeline), what_if=None)


def _column_titles(labels: Sequence[str]) -> Iterator[Markup]:
    """Give each change a line of its own. A column that builds on its neighbour names only what it adds."""
    lines = [re.split(r"(?:,| and) (?=\S+ = )(?![^{]*})", re.sub(r"(?<!\S)agents\.", "", label)) for label in labels]
    for left, own in pairwise([[], *lines]):
        is_more = len(left) > 1 and set(left) < set(own)
        shown = ["as on the left, and", *(each for each in own if each not in left)] if is_more else own
        yield join(tag("div", Markup(".<wbr>").join(re.split(r"\.(?!\d)", line))) for line in shown)


def _unnamed_changes(baseline: Scenario, design: Scenario, label: str) -> list[str]:
    """List all changes, unless the label names them all."""
    changed = {
        name: value for name, value in differences(baseline, design).items() if name not in ("name", "seed", "faults")
    }
    phrases = [f"{name} = {find_setting(name).display(value)}" for name, value in changed.items()]
    return [] if all(name in label for name in changed) else phrases
