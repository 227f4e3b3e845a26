"""`init` writes a design file to start from, with example figures or with those of a log."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, overload

from simlib import outputs
from simlib.analysis.logs.choices import KEYWORDS, AmbiguousLog, Choices
from simlib.errors import LabError, as_typed, option
from simlib.scenario.units import quoted, suggestion
from simlib.views.documents.starter import starter_file

if TYPE_CHECKING:
    from simlib.views.documents.fitted import Fitted


@overload
def init(path: str | Path = ...) -> Path: ...
@overload
def init(path: str | Path | None = ..., *, log: str | Path, **choices: str | int | None) -> Fitted: ...
def init(
    path: str | Path | None = "design.toml", *, log: str | Path | None = None, **choices: str | int | None
) -> Path | Fitted:
    """Write a commented design file, and return its path. A file that exists is never overwritten.

    With `log`, a file of calls or traces, the figures are fitted to it, and the result shows the fit over the data. It
    has the `scenario` and the `path`, which may be None to write nothing. If a log is ambiguous, the error's
    `questions` list the options for each keyword that is needed: `duration`, `unit`, `time`, `status`, `success`,
    `only`, `decimal` or `dates`.
    """
    given = _choices(choices)
    if log is not None:
        return _from_log(path, log, given)
    for name in given:
        raise LabError(f"{option(name)} says how to read a log; give the log with {as_typed('`log`', '--from')}")
    if path is None:
        raise LabError("name the file to write, such as design.toml")
    return _write_new(path, starter_file())


def fitted_to(content: bytes, source: str, **choices: str | int | None) -> Fitted:
    # These are imported here so that a plain `init` does not wait for pandas.
    from simlib.analysis.logs.read import read
    from simlib.analysis.logs.settings import fitted_hops
    from simlib.views.documents.fitted import Fitted

    return Fitted(fitted_hops(read(content, Choices(_choices(choices)))), Path(source).name)


def _choices(keywords: Mapping[str, object]) -> dict[str, str]:
    for name, value in keywords.items():
        if name not in KEYWORDS:
            raise LabError(f"init has no keyword {quoted(name)}{suggestion(name, ['log', *KEYWORDS])}")
        if not isinstance(value, str | int | None):
            raise LabError(f"{name} takes text, not {quoted(value)}")
    return {name: str(value) for name, value in keywords.items() if value is not None}


def _from_log(path: str | Path | None, log: str | Path, choices: Mapping[str, str]) -> Fitted:
    from simlib.analysis.logs.read import content_of

    if not isinstance(log, str | os.PathLike):
        raise LabError("log is the name of a file; save a data frame with to_csv first")
    target = None if path is None else outputs.writable(path, kind=outputs.ANY_FILE)
    try:
        fitted = fitted_to(content_of(log), str(log), **choices)
    except AmbiguousLog as error:
        raise AmbiguousLog(f"{log}: {error}", error.questions) from None
    except LabError as error:
        raise LabError(f"{log}: {error}") from None
    # A notebook that is run again finds the very file that it would write.
    if target and not (target.is_file() and target.read_bytes() == fitted.text.encode()):
        _write_new(target, fitted.text)
    fitted.path = target
    return fitted


def _write_new(path: str | Path, text: str) -> Path:
    target = outputs.expanded(path)
    if os.path.lexists(target):
        if target.is_dir():
            raise LabError(f"{path}: is a folder; name a file, such as {target / 'design.toml'}")
        raise LabError(f"{path}: exists already, so it was not changed; give another name")
    outputs.write(path, text)
    return target
