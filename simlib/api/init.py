"""`init`: a design file to start from."""

from pathlib import Path

from simlib.errors import LabError
from simlib.views.starter import starter_file


def init(path: str | Path = "design.toml") -> Path:
    """Write a commented design file with an example's figures. A file that exists is never overwritten."""
    target = Path(path).expanduser()
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(starter_file())
    except (OSError, ValueError) as error:
        if target.is_dir():
            raise LabError(f"{path}: is a folder; name a file, such as {target / 'design.toml'}") from None
        if isinstance(error, FileExistsError):
            raise LabError(f"{path}: exists already, and is left as it is; give another name") from None
        raise LabError(f"{path}: cannot be written: {getattr(error, 'strerror', error)}") from None
    return target
