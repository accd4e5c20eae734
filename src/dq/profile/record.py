"""What the profiler has seen and written of a source.

So it brings back nothing that people deleted, and deletes nothing that they wrote.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from dq.model.errors import FileError
from dq.project.saving import save_whole

NAME = ".profiled.json"


class Seen(msgspec.Struct, frozen=True):
    columns: list[str] = []
    """None where they are not known."""
    written: list[str] = []
    """A digest of each part of its suites that is the profiler's, as that left it."""


@dataclass(frozen=True)
class Record:
    path: Path
    tables: dict[str, Seen]

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / NAME
        try:
            tables = msgspec.json.decode(path.read_bytes(), type=dict[str, Seen | list[str]])
        except FileNotFoundError:
            return cls(path, {})
        except (OSError, msgspec.DecodeError) as error:
            raise FileError(path, None, f"cannot be read; restore it from git: {error}") from None
        # Version 1 held only the columns.
        return cls(path, {n: t if isinstance(t, Seen) else Seen(t) for n, t in tables.items()})

    def of(self, table: str) -> Seen:
        return self.tables.get(table, Seen())

    def note(self, tables: Mapping[str, Seen]) -> None:
        if all(self.tables.get(name) == seen for name, seen in tables.items()):
            return
        self.tables.update(tables)
        self._lines.update({name: _line(name, seen) for name, seen in tables.items()})
        self._write()

    def forget(self, table: str) -> None:
        del self._lines[table], self.tables[table]
        self._write()

    def _write(self) -> None:
        save_whole(self.path, "{\n" + ",\n".join(sorted(self._lines.values())) + "\n}\n")

    @cached_property
    def _lines(self) -> dict[str, str]:
        return {name: _line(name, seen) for name, seen in self.tables.items()}


def _line(table: str, seen: Seen) -> str:
    """One for each table, so that git can merge two people's changes."""
    return f"{json.dumps(table)}: {json.dumps(msgspec.to_builtins(seen))}"
