"""Which of the table's columns come from where."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.schema import Index
from dq.db.table import Table
from dq.files.errors import setting
from dq.files.table import FileTable
from dq.load.outcome import Mode, Refused
from dq.model.errors import DqError
from dq.model.names import loosely

_NAMES_LISTED = 10


@dataclass(frozen=True)
class Plan:
    target: Table
    mode: Mode
    from_file: list[str]
    doubts: list[str]
    """What the user should know about columns that only the file or only the table has."""

    @classmethod
    def of(cls, target: Table, file: FileTable, mode: Mode, is_sensitive: bool) -> Self:
        ignored = {loosely(name) for name in file.options.ignore_columns}
        names = [name for name in file.names if loosely(name) not in ignored]
        from_file = [name for name in names if name in target.writable]
        if not from_file:
            raise Refused(
                f"no header names any of the table's columns: {_listed(target.writable)}; "
                f"if the file has no header, {setting('header')} to its columns' names"
            )
        extra = [name for name in names if name not in target.writable]
        lacking = [target.fields[name] for name in target.writable if name not in from_file]
        unexplained = {loosely(f.name): f.name for f in lacking if loosely(f.name) not in ignored}
        # Had a row passed for the header, its other names would be cells.
        by_position = is_sensitive or len(extra) > len(from_file)
        told = {
            name: f"column {file.names.index(name) + 1}" if by_position else name for name in extra
        }
        for name in extra:
            for near in get_close_matches(loosely(name), unexplained, n=1, cutoff=0.8):
                raise Refused(
                    f"the file has {told[name]!r}, and the table has {unexplained[near]!r}; "
                    "rename it, or list it in `ignore_columns` under `file` in the suite"
                )
        doubts = [f"not loaded from the file: {_listed([*told.values()])}"] if extra else []
        if mode is Mode.REPLACE:
            if required := [each.name for each in lacking if each.is_required]:
                raise Refused(f"the file lacks a column that the table needs: {_listed(required)}")
            unfilled = (each.name for each in lacking if not (each.has_default or each.is_serial))
            if emptied := [name for name in unfilled if name in unexplained.values()]:
                doubts.append(f"not in the file, so empty in new rows: {_listed(emptied)}")
        plan = cls(target, mode, from_file, doubts)
        if mode is Mode.UPSERT and not target.unique_keys:
            raise DqError("upsert matches rows by a primary or unique key, and the table has none")
        if mode is Mode.UPSERT and not plan.keys_in_file:
            key = _listed(list(target.unique_keys[0].columns))
            raise Refused(f"upsert matches rows by their key, and the file lacks it: {key}")
        return plan

    @property
    def incoming(self) -> list[str]:
        """The columns that are known for each row before it is staged."""
        serial = self.target.serial
        return self.from_file + ([serial] if serial and serial not in self.from_file else [])

    @property
    def keys_in_file(self) -> list[Index]:
        return [key for key in self.target.unique_keys if set(key.columns) <= set(self.from_file)]

    @property
    def key(self) -> Index | None:
        """Tells which of the table's rows a row of the file is."""
        known = set(self.incoming)
        return next((key for key in self.target.unique_keys if set(key.columns) <= known), None)

    @property
    def other_keys(self) -> list[Index]:
        return [key for key in self.target.unique_keys if key != self.key]

    @property
    def lacking(self) -> list[str]:
        return [name for name in self.target.writable if name not in self.from_file]

    @property
    def kept(self) -> list[str]:
        """The columns that the file lacks, and that a row keeps from the one that it replaces."""
        return [name for name in self.lacking if self.key and name not in self.incoming]

    @staticmethod
    def lacks(key: Index | None, rows: sa.FromClause) -> Sql:
        """Whether the key fails to tell which row this is."""
        return sa.or_(*(rows.c[name].is_(None) for name in key.columns)) if key else sa.true()


def _listed(names: list[str]) -> str:
    more = ", and more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(name[:100] for name in names[:_NAMES_LISTED]) + more
