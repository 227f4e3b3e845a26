"""Read a table with a row for each call."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simlib.analysis.logs import cells, columns, tools
from simlib.analysis.logs.calls import (
    MOST_LISTED,
    MOST_UNREAD,
    TRAFFIC,
    WORK,
    AgentCalls,
    Seconds,
    percent,
    require_enough,
    rounded_time,
    some_of,
    unknown_format,
)
from simlib.analysis.logs.cells import Cells
from simlib.analysis.logs.choices import Choices
from simlib.analysis.logs.rows import TextTable
from simlib.analysis.logs.statuses import IN_A_200, CallResult, are_codes, results_of
from simlib.errors import LabError, option
from simlib.scenario.units import DAY, quoted
from simlib.words import plural

_MOST_DISORDER = 3600.0  # A call is logged when it ends, so the starts may be a little out of order.


def read(text: TextTable, choices: Choices) -> AgentCalls:
    if not (writer := tools.writer_of(text.cells)):
        return _TableReader(text, choices).calls()
    own = replace(text, format=f"{writer.name}'s {text.format}", cells=writer.calls_among(text.cells))
    calls = _TableReader(own, Choices(writer.defaults | choices.given)).calls()
    return replace(calls, hides_failures=IN_A_200, warnings=[*calls.warnings, *writer.warnings])


class _TableReader:
    """Where several columns could be meant, each is read, so that all questions about them are asked at once."""

    def __init__(self, text: TextTable, choices: Choices) -> None:
        self._text, self._rows, self._choices = text, text.cells, choices
        self._names = [name for name in text.cells.columns if name]
        self._candidates = columns.candidates(self._names, choices.given)
        self._warnings: list[tuple[str, str]] = []

    def calls(self) -> AgentCalls:
        self._select_rows()
        written_starts, starts = self._starts()
        written, durations, origin = self._durations(written_starts, starts)
        # A row of units or a closing remark has no figure, and nothing else that a call has.
        is_call = np.isfinite(durations) | np.isfinite(starts)
        if self._candidates["status"] and np.isnan(starts).all():
            is_call |= self._column(self._candidates["status"][0]).to_numpy() != ""
        is_call[~is_call] = written[~is_call].str.contains(r"\d").to_numpy(bool)
        self._rows = self._rows[is_call]
        table = pd.DataFrame({"start": starts[is_call], "duration": durations[is_call], "weight": 1}, self._rows.index)
        calls = AgentCalls("", table, f"column {quoted(written_starts.name)}", origin, format=self._text.format)
        calls.warnings = self._warnings
        self._add_statuses(calls)
        self._choices.require_answers()
        self._account_for(written[table.index[table["duration"].isna()]])
        require_enough(int(table["duration"].count()), "row", " with a duration")
        if written_starts.name:
            table["start"] = self._checked_starts(written_starts[is_call], starts[is_call])
        for name in columns.matching(self._names, columns.KIND)[:1]:
            if len(kinds := self._column(name).str.strip().value_counts()) > 1:
                finding = f"All rows are taken as calls to one agent, though {quoted(name)} has {some_of(kinds.index)}."
                calls.warn_of_several_kinds(finding, f"{name}=VALUE")
        return calls

    def _warn(self, setting: str, warning: str) -> None:
        self._warnings.append((setting, warning))

    def _column(self, name: str) -> Cells:
        return self._rows[columns.named("only", name, self._names)]

    def _select_rows(self) -> None:
        """Keep the rows that the user asked for. Several rows in each trace are spans, and not calls."""
        if wanted := self._choices.only():
            values = self._column(wanted[0]).str.strip()
            self._rows = self._rows[values == wanted[1]]
            if self._rows.empty:
                present = some_of(values.value_counts().index)
                raise LabError(f"{option('only')}: no row has {quoted(wanted[1])}; there are {present}")
        elif columns.matching(self._names, r"\bparent ?(span ?)?id$"):
            for name in columns.matching(self._names, r"\btrace ?id$"):
                if self._column(name).duplicated().mean() > 0.3:
                    raise unknown_format("it has spans in a format that is not known")

    def _starts(self) -> tuple[Cells, Seconds]:
        found = [self._column(name) for name in self._candidates["time"]]
        dates, clocks = (columns.matching(self._candidates["time"], rf"\b{word}$") for word in ("date", "time"))
        if len(found) == 2 and dates and clocks:
            found = [(self._column(dates[0]) + " " + self._column(clocks[0])).rename(dates[0])]
        readings = [(each, cells.times(each, self._choices)) for each in found]
        readings = [(each, seconds) for each, seconds in readings if np.isfinite(seconds).any()] or readings[:1]
        if len(readings) > 1:
            effects = {str(each.name): f"it begins with {some_of(cells.sample(each)[:1])}" for each, _ in readings}
            self._choices.ask("time", "Which column says when a call began?", {**effects, "off": "none does"})
        return readings[0] if readings else (pd.Series(dtype=str), np.full(len(self._rows), np.nan))

    def _durations(self, written_starts: Cells, starts: Seconds) -> tuple[Cells, Seconds, str]:
        if self._candidates["end"] and written_starts.name:
            ends = self._column(self._candidates["end"][0])
            seconds = cells.times(ends, self._choices) - starts
            if cells.are_times_of_day(ends):
                seconds[seconds < -DAY / 2] += DAY
            seconds[seconds < 0] = np.nan
            return ends, seconds, f"column {quoted(ends.name)} minus {quoted(written_starts.name)}"
        taken = [*self._candidates["status"], *([written_starts.name] if np.isfinite(starts).any() else [])]
        names = self._candidates["duration"] or [
            name
            for name in self._names
            if name not in taken and cells.sample(self._column(name)).str.fullmatch(r"[\d\s.,:]+\D{0,7}").mean() > 0.5
        ]
        if not names:
            raise unknown_format(f"none of its columns ({some_of(self._names) or 'it has none'}) has durations")
        require_enough(len(self._rows), "row")
        chosen = self._choices.given.get("unit")
        if chosen is not None and not cells.unit_in(chosen):
            raise LabError(f"{quoted(chosen)} is not a unit; {option('unit')} takes {', '.join(cells.UNITS)}")
        readings, effects = [], {}
        for name in names[:MOST_LISTED]:
            written, unit = self._column(name), cells.unit_in(chosen or name)
            seconds = cells.durations(written, unit, self._text.delimiter, self._choices)
            readings.append((written, seconds, f"column {quoted(name)}" + (f", in {unit}" if unit else "")))
            is_read = np.isfinite(seconds).any()
            effects[name] = f"the median is {rounded_time(np.nanmedian(seconds))}" if is_read else "it needs a unit"
        if len(self._candidates["duration"]) != 1:
            effects |= dict.fromkeys(names[MOST_LISTED:], "it has numbers too")
            self._choices.ask("duration", "Which column, if any, is the duration of one call?", effects)
        return readings[0]

    def _add_statuses(self, calls: AgentCalls) -> None:
        found = {name: results_of(self._column(name), self._choices) for name in self._candidates["status"]}
        if len(found) != 1:
            calls.table["status"], calls.table["result"] = "", CallResult.SUCCEEDED.value
            effects = {name: f"it has {some_of(self._column(name).value_counts().index[:3])}" for name in found}
            if found:
                self._choices.ask("status", "Which column says how a call ended?", {**effects, "off": "none does"})
            return
        [(name, results)] = found.items()
        statuses = self._column(name)
        calls.status_origin = f"column {quoted(name)}"
        coded = [each for each in map(self._column, columns.matching(self._names, columns.STATUS)) if are_codes(each)]
        if are_codes(statuses):
            calls.hides_failures = IN_A_200
        elif coded:
            # The code beside a flag tells a refusal from a failure, and shows whether the flag knows any more.
            by_code = results_of(coded[0], Choices({}))
            is_good = by_code.isin([CallResult.SUCCEEDED, CallResult.UNCLEAR])
            if columns.matching([name], columns.FLAG) and not (results[is_good] == CallResult.FAILED).any():
                calls.hides_failures = IN_A_200
            statuses, results = statuses.where(is_good, coded[0]), results.where(is_good, by_code)
            calls.status_origin = f"columns {quoted(name)} and {quoted(coded[0].name)}"
        if (unclear := (results == CallResult.UNCLEAR).mean()) > MOST_UNREAD:
            calls.hides_failures = f"In {percent(unclear)} of the rows, {quoted(name)} says neither success nor failure"
        if columns.matching([name], columns.ERROR):  # An error message may hold private data, so it is not repeated.
            statuses = statuses.mask(statuses.str.contains(r"\S\s+\S"), "an error message")
        calls.table["status"], calls.table["result"] = statuses, results

    def _account_for(self, lacking: Cells) -> None:
        """Say which rows give no duration, and refuse a file that has many unreadable ones."""
        is_blank, overfull = lacking.str.strip().str.lower().isin(cells.BLANKS), self._text.overfull
        problems = {}
        if overfull:
            problems[f"more cells than the header, first in row {overfull[0]:,}; quote such text"] = len(overfull)
        if not is_blank.all():
            problems[f"no readable duration in {quoted(lacking.name)}: {_first(lacking[~is_blank])}"] = sum(~is_blank)
        for problem, count in problems.items():
            if count > MOST_UNREAD * (len(self._rows) + len(overfull)):
                raise LabError(f"has {plural(count, 'row')} with {problem}")
            self._warn(WORK, f"The fit leaves out {plural(count, 'row')} with {problem}.")
        if is_blank.any():
            self._warn(
                WORK,
                f"No duration is given for {plural(sum(is_blank), 'call')}, first in row {is_blank.idxmax():,}. "
                "If that means that no reply came, the tail is longer than the fit.",
            )

    def _checked_starts(self, written: Cells, starts: Seconds) -> Seconds:
        """Carry times of day past midnight. Drop all times if they do not show how long the log is."""
        known, problem = np.isfinite(starts), ""
        if 1 - known.mean() > MOST_UNREAD:
            problem = f"cannot be read as times: {_first(written[~known])}"
        elif cells.are_times_of_day(written):
            starts[known] = np.unwrap(starts[known], period=DAY)
            steps = np.diff(starts[known])
            if (steps * np.copysign(1, np.sign(steps).sum())).min(initial=0) < -_MOST_DISORDER:
                problem = "has no dates and is out of order, so the log could cover any number of days"
        if problem:
            self._warn(TRAFFIC, f"The traffic is a guess, because {quoted(written.name)} {problem}.")
        return starts * np.nan if problem else starts


def _first(column: Cells) -> str:
    return f"row {column.index[0]:,} has {quoted(column.iloc[0])}"
