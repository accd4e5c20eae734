"""Which columns the tables have, and had."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from dq.db import read_giving_way
from dq.db.errors import ConnectionLost
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.model.errors import DqError
from dq.model.renames import Rename
from dq.privacy.renames import later_names
from dq.project.rules import is_among
from dq.runner import Runner


@dataclass
class Catalogue:
    runner: Runner
    db: Snapshot
    rename: Rename
    table: Table
    """As it is now."""
    _found: dict[tuple[str, str], list[str] | None] = field(default_factory=dict)

    def tables_with(self, source: str, column: str) -> list[str] | None:
        """By the names that the suites know. None if the source cannot be asked."""
        if (source, column) not in self._found:
            self._found[source, column] = self._asked(source, column)
        return self._found[source, column]

    def _asked(self, source: str, column: str) -> list[str] | None:
        rename = self.rename

        def read(db: Snapshot) -> list[str]:
            tables = _described(db, list(db.tables_with(column)))
            return [name for name, table in tables if is_among(column, table.fields)]

        if source not in rename.sources:
            with suppress(DqError, ConnectionLost):
                return read_giving_way(self.runner.source(source), read, profiled="rename")
            return None
        # The sources that share the suites are to have the same tables.
        if is_among(column, [rename.column or ""]):
            return [rename.table, *read(self.db), *self._renamed_otherwise(source, column)]
        return read(self.db) + [rename.table] * is_among(column, self.table.fields)

    def _renamed_otherwise(self, source: str, column: str) -> Iterator[str]:
        """The tables that may have given it another new name, and are still to follow that."""
        done = [each for each in self.runner.project.renames if is_among(column, [each.old_name])]
        shapes = [each for each in self.runner.privacy.shapes(source) if each.columns]
        had = dict.fromkeys(each.table for each in shapes if is_among(column, each.columns))
        for name, table in _described(self.db, list(had)):
            if not any(each.is_of(source, name) for each in done):
                its = [each.columns for each in shapes if each.table == name]
                later = later_names(column, [*its, table.types])
                yield from [name] if later and not is_among(self.rename.to, later) else []


def _described(db: Snapshot, names: list[str]) -> Iterator[tuple[str, Table]]:
    for name in names:
        try:
            yield name, db.table(name)
        except DqError:  # Such as a view of the old name.
            db.recover()
