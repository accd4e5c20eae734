"""Errors that are shown to the user as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class DqError(Exception):
    """Something could not be checked or done. The message holds no cell value and no secret."""


class FileError(DqError):
    """A fault in one of the user's files."""

    def __init__(self, path: Path, line: int | None, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}" if line else f"{path}: {cause}")
        self.path = path


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest name, or else those that exist."""
    names = {name.casefold(): name for name in known}
    if nearest := get_close_matches(typed.casefold(), names, n=1):
        return f"; did you mean {names[nearest[0]]!r}?"
    return f"; choose from {', '.join(names.values())}" if 0 < len(names) <= 30 else ""
