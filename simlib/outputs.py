"""Write files safely.

A path is checked before the work, a write is whole or not at all, and a file is replaced only by one of its own kind.
"""

import errno
import os
import re
import secrets
import shutil
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from simlib.errors import LabError
from simlib.words import listed

AnyPath: TypeAlias = str | os.PathLike[str]
PAGE_SUFFIXES = (".html", ".htm")
_EXAMINED = 1_000_001  # So many bytes of an existing file are read, which covers the whole of any scenario.


@dataclass(frozen=True)
class FileKind:
    """A kind of file is recognised by its content, since a file's name proves nothing."""

    name: str
    matches: Callable[[bytes], object]


def _opening(pattern: bytes) -> Callable[[bytes], object]:
    """Return a test of how a file opens, after any BOM, XML declaration or markup comment."""
    return re.compile(rb"(?is)(?:\xef\xbb\xbf)?(?>\s*<\?xml.*?>|\s*<!--.*?-->)*\s*(?:%s)" % pattern).match


def _is_toml(content: bytes) -> bool:
    try:
        return bool(tomllib.loads(content.decode("utf-8-sig", "replace")))
    except (ValueError, RecursionError):
        return False


def _is_markdown(content: bytes) -> bool:
    return bool(_opening(rb"#+ ")(content)) and not _is_toml(content)


# Only a sweep writes CSV. Its header has the settings, the size of the sample, and each measure with its interval.
_SWEEP_HEADER = rb"[^\n]+,intents,(?:[^,\n]+,[^,\n]+_low,[^,\n]+_high,)+unknown\r?\n"
_KINDS = {
    **dict.fromkeys(PAGE_SUFFIXES, FileKind("an HTML page", _opening(rb"<(?:!doctype\s+)?html"))),
    **dict.fromkeys((".md", ".markdown"), FileKind("a Markdown document", _is_markdown)),
    ".csv": FileKind("a sweep's table", _opening(_SWEEP_HEADER)),
    ".pdf": FileKind("a PDF document", _opening(rb"%PDF-")),
    ".png": FileKind("a PNG image", _opening(rb"\x89PNG")),
    ".svg": FileKind("an SVG image", _opening(rb"<(?:!doctype\s+)?svg")),
}
ANY_FILE = FileKind("a file", bool)  # Use this only with another rule for which files may be replaced.


def expanded(path: AnyPath) -> Path:
    """Read `~` as the home folder. `Path.expanduser` would raise at a name such as `~design.toml`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def writable(path: AnyPath, suffixes: Sequence[str] = (), kind: FileKind | None = None) -> Path:
    """Return the file that `write` would write, or raise the reason why it could not. Nothing is changed.

    The `kind` to be written is by default the one that the name's suffix stands for.
    """
    with _explained(path):
        target = expanded(path)
        if target.is_dir():
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        if suffixes and target.suffix.lower() not in suffixes:
            raise LabError(f"{path}: the name must end in {listed(suffixes, 'or')}")
        if not target.parent.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            folder = target if target.parent.is_dir() else target.parent
            raise FileNotFoundError(errno.ENOENT, f"there is no folder {folder}")
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        if not _is_stream(target):
            if target.exists():
                _refuse_another_kind(path, kind or _KINDS.get(target.suffix.lower()))
            with _beside(target) as trial:
                trial.touch()
    return target


def write(path: AnyPath, content: str | bytes, kind: FileKind | None = None) -> None:
    """Write a file, with text as UTF-8. If that fails or is interrupted, what was there stays."""
    target = writable(path, kind=kind)
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    with _explained(path):
        if _is_stream(target):
            target.write_bytes(data)
            return
        with _beside(target) as draft:
            with draft.open("xb") as file:
                if target.exists():
                    with suppress(OSError):  # Some drives keep no permissions.
                        shutil.copymode(target, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(os.path.realpath(target))


def folder_for(path: AnyPath, names: Sequence[str], kind: FileKind | None = None) -> Path:
    """Make a folder if need be, and check that files of these names can be written in it."""
    if not os.fspath(path).strip():
        raise LabError("the folder's name is empty")
    with _explained(path, "cannot be made a folder"):
        folder = expanded(path)
        folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        writable(folder / name, kind=kind)
    return folder


def _refuse_another_kind(path: AnyPath, kind: FileKind | None) -> None:
    with expanded(path).open("rb") as file:
        content = file.read(_EXAMINED)
    if content.strip() and not (kind and kind.matches(content)):
        what = f" and is not {kind.name}" if kind else ""
        raise LabError(f"{path}: this file exists{what}, so it is left as it is; give another name, or delete it first")


def _is_stream(target: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, is written into and never replaced."""
    return target.exists() and (not target.is_file() or target.parent in (Path("/dev"), Path("/dev/fd")))


@contextmanager
def _beside(target: Path) -> Iterator[Path]:
    """Yield a free name in the folder that really holds the target, since only there is a rename a single step."""
    draft = Path(os.path.realpath(target)).with_name(f".a2a-lab-{secrets.token_hex(6)}.tmp")
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _explained(path: AnyPath, problem: str = "cannot be written") -> Iterator[None]:
    try:
        yield
    except LabError:
        raise
    except (OSError, ValueError) as error:
        raise LabError(f"{path}: {problem}: {getattr(error, 'strerror', None) or error}") from None
