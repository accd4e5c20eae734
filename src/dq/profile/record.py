"""What the profiler has seen of a source, so that it brings back nothing that people deleted."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from dq.model.errors import FileError

NAME = ".profiled.json"


@dataclass(frozen=True)
class Record:
    path: Path
    tables: dict[str, list[str]]
    """The columns of each, or none where they are not known."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / NAME
        try:
            return cls(path, msgspec.json.decode(path.read_bytes(), type=dict[str, list[str]]))
        except FileNotFoundError:
            return cls(path, {})
        except (OSError, msgspec.DecodeError) as error:
            raise FileError(path, None, f"cannot be read; restore it from git: {error}") from None

    def note(self, tables: dict[str, list[str]]) -> None:
        if all(self.tables.get(name) == columns for name, columns in tables.items()):
            return
        self.tables.update(tables)
        self._lines.update({name: _line(name, columns) for name, columns in tables.items()})
        draft = self.path.with_suffix(".new")
        try:
            draft.write_text(
                "{\n" + ",\n".join(sorted(self._lines.values())) + "\n}\n", newline="\n"
            )
            draft.replace(self.path)
        except OSError as error:
            raise FileError(self.path, None, f"cannot be written: {error.strerror}") from None

    @cached_property
    def _lines(self) -> dict[str, str]:
        return {name: _line(name, columns) for name, columns in self.tables.items()}


def _line(table: str, columns: list[str]) -> str:
    """One for each table, so that git can merge two people's changes."""
    return f"{json.dumps(table)}: {json.dumps(columns)}"
