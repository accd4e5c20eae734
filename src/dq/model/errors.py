"""Errors that are shown to the user as one message, with no traceback."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

# A name with one of these means something else than the name without it.
_QUALIFIERS = {
    *("not", "to", "min", "max", "strict", "bad", "yesterday", "nodash", "unsigned"),
    *("increasing", "decreasing", "mean", "median", "ignore", "allow"),
}


class DqError(Exception):
    """Something could not be checked or done. The message holds no cell value and no secret."""


class FileError(DqError):
    """A fault in one of the user's files."""

    def __init__(self, path: Path, line: int | None, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}" if line else f"{path}: {cause}")
        self.path, self.line = path, line
        self.others: list[FileError] = []
        """The file's further faults, which `dq lint` tells too."""

    @property
    def each(self) -> list["FileError"]:
        return sorted([self, *self.others], key=lambda fault: (fault.path, fault.line or 0))


class Mistakes(list[FileError]):
    """Lets a reader go on past a fault, to find the others."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except FileError as error:
            self.extend([error, *error.others])
            error.others = []

    def raise_any(self) -> None:
        if self:
            first, *first.others = {str(fault): fault for fault in self}.values()
            raise first


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest name, or else those that exist."""
    names = {name.casefold(): name for name in known}
    for near in get_close_matches(typed.casefold(), names, n=5):
        if _means_the_same(_words(typed), _words(names[near])):
            return f"; did you mean {names[near]!r}?"
    return f"; choose from {', '.join(names.values())}" if 0 < len(names) <= 30 else ""


def _means_the_same(typed: list[str], name: list[str]) -> bool:
    """Whether the name mends a slip, and neither drops a word nor adds one that qualifies it."""

    def is_in(word: str, words: list[str]) -> bool:
        if word in "".join(words) or sorted(word) in map(sorted, words):
            return True
        if word in _QUALIFIERS:
            # It may be mistyped, but no other stands in for it.
            return len(word) > 3 and bool(get_close_matches(word, {*words} - _QUALIFIERS, 1, 0.8))
        parts = [other for other in words if word.startswith(other) and len(other) > 2]
        return bool(parts or get_close_matches(word, words))

    if "".join(typed) == "".join(name):
        return True
    qualifiers = _QUALIFIERS.intersection(name)
    return all(is_in(word, name) for word in typed) and all(is_in(q, typed) for q in qualifiers)


def _words(name: str) -> list[str]:
    spaced = re.sub(r"^(no[nt])(?=[a-z]{4})", r"\1 ", name.casefold())
    words = re.findall(r"[^\W_]+", spaced)
    return ["not" if word in {"no", "non", "never"} else word for word in words]
