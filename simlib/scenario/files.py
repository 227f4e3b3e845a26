"""Scenario files as people save them, and the presets, which are such files."""

import codecs
import re
import tomllib
from pathlib import Path
from typing import Any

from simlib.errors import LabError, ScenarioError
from simlib.scenario import units

LARGEST_FILE = 1_000_000
_PRESETS = Path(__file__).with_name("presets")


def presets() -> dict[str, str]:
    """Each preset's name, and a line on what it shows."""
    files = sorted(_PRESETS.glob("*.toml"))
    return {file.stem: file.read_text("utf-8").partition("\n")[0].removeprefix("# ") for file in files}


def preset_path(name: str) -> Path:
    return _PRESETS / f"{name}.toml"


def read(source: str | Path) -> bytes:
    try:
        path = Path(source).expanduser()
        if not path.exists() or path.is_dir():
            path = next((preset_path(p) for p in presets() if units.bare(p) == units.bare(str(source))), path)
        with path.open("rb") as file:
            return file.read(LARGEST_FILE + 1)
    except FileNotFoundError:
        nearby = [str(file) for file in path.parent.glob("*.toml")]
        hint = units.suggestion(str(source), [*presets(), *nearby]) or f"; the presets are {', '.join(presets())}"
        raise ScenarioError(f"no such file or preset{hint}", source=str(source)) from None
    except (OSError, RuntimeError, ValueError) as error:
        raise ScenarioError(f"cannot be read: {getattr(error, 'strerror', error)}", source=str(source)) from None


def write(path: str | Path, text: str) -> None:
    """Write a text file for the user, as UTF-8."""
    try:
        Path(path).expanduser().write_bytes(text.encode("utf-8", "replace"))
    except OSError as error:
        raise LabError(f"{path}: cannot be written: {error.strerror}") from None


def parse(content: str | bytes) -> dict[str, Any]:
    if len(content) > LARGEST_FILE:
        raise ScenarioError(f"larger than {LARGEST_FILE:,} bytes, the limit for a scenario")
    text = content if isinstance(content, str) else _decode(bytes(content))
    text = re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ScenarioError(f"not valid TOML: {error}{_hint(text, str(error))}") from None
    except (RecursionError, ValueError):
        raise ScenarioError("not a scenario: a value is nested too deeply or has too many digits") from None


def parse_value(text: str) -> Any:
    """A value typed on a command line or into a control: a TOML table or list, or else the text itself."""
    if not text.lstrip().startswith(("{", "[", '"', "'")):
        return text
    try:
        return parse(f"value = {text}")["value"]
    except ScenarioError:
        advice = 'put text and durations in quotes, as in { p50 = "8s", p99 = "90s" }'
        raise ScenarioError(f"{units.quoted(text)} is not valid TOML; {advice}") from None


def dump(keys: dict[str, Any]) -> str:
    """TOML in the style of the docs: inline tables within a section, and a [[faults]] table for each fault."""
    top = {name: value for name, value in keys.items() if not isinstance(value, dict | list)}
    blocks = [_lines(top)]
    for name, value in keys.items():
        if isinstance(value, dict):
            blocks.append(f"[{name}]\n{_lines(value)}")
        elif isinstance(value, list):
            blocks += [f"[[{name}]]\n{_lines(row)}" for row in value]
    return "\n".join(blocks)


def dump_value(value: Any) -> str:
    import tomli_w

    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {dump_value(item)}" for name, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(dump_value, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").removesuffix("\n")


def _lines(table: dict[str, Any]) -> str:
    return "".join(f"{name} = {dump_value(value)}\n" for name, value in table.items())


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encodings = ["utf-32"]
    elif content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in content[:2]:
        encodings = ["utf-16-be" if content[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8", "cp1252"]
    for encoding in encodings:
        try:
            return content.decode(encoding)
        except UnicodeDecodeError:
            continue
    raise ScenarioError("not a text file; save it as UTF-8")


def _hint(text: str, error: str) -> str:
    place = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    if re.search("[\u2018-\u201f]", line):
        return "; use straight quotes"
    if re.search("[\u00a0\u202f\u200b]", line):
        return "; this line has a non-breaking or invisible space, so type it again"
    if match := re.fullmatch(r"\s*([\w.-]+)\s*[=:]\s*([^\s\"'\[{#][^\"'#]{0,60}?)\s*(#.*)?", line[:200]):
        value = match[2].lower() if match[2].lower() in ("true", "false") else f'"{match[2]}"'
        if "overwrite" not in error:
            return f"; write {match[1]} = {value}"
    return f"; the line is {units.quoted(line.strip())}"
