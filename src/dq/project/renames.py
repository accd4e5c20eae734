"""renames.jsonl: a line for each `dq rename`, by which every history follows the suites."""

from pathlib import Path

import msgspec

from dq.model.errors import FileError
from dq.model.renames import Rename
from dq.project.saving import save_whole

NAME = "renames.jsonl"


def read_renames(root: Path) -> list[Rename]:
    """The oldest first."""
    path, renames = root / NAME, []
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, UnicodeError) as error:
        raise FileError(path, None, f"cannot be read; restore it from git: {error}") from None
    for number, line in enumerate(lines, 1):
        try:
            renames += [msgspec.json.decode(line, type=Rename)] if line.strip() else []
        except msgspec.DecodeError as error:
            raise FileError(path, number, f"is not as `dq rename` writes it: {error}") from None
    return renames


def add_rename(root: Path, rename: Rename) -> None:
    lines = [msgspec.json.encode(each) + b"\n" for each in (*read_renames(root), rename)]
    save_whole(root / NAME, b"".join(lines).decode())
