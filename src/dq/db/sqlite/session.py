"""A connection to a SQLite file, and what its catalogue says."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from dq.db.connecting import engine_for
from dq.db.errors import QueryError
from dq.db.schema import Declared, Family, ForeignKey, Index, KeyEnd
from dq.db.session import Session
from dq.db.sqlite import functions
from dq.db.sqlite.column import SqliteColumn
from dq.db.table import Table

ROW_ID = "_rowid_"

# SQLite takes any words as a type. The first that fits counts.
_FAMILIES = {
    "json": Family.JSON,
    "datetime|timestamp": Family.DATETIME,
    "date": Family.DATE,
    "time": Family.TIME,
    "char|text|clob": Family.TEXT,
    "blob|binary": Family.BINARY,
    "real|floa|doub": Family.DOUBLE,
    "int|dec|num|bool|bit|year": Family.EXACT,
}
_QUOTING_NO_CELL = re.compile(
    "no such|near |ambiguous|incomplete input|wrong number|misuse|attempt to write|"
    "file is not a database|database disk image|disk I/O|database or disk|"
    "unable to open|You can only execute"
)
_TABLES = "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')"


def file_of(url: sa.URL) -> Path:
    path = Path(url.database or "")
    if not path.is_file():
        advice = "; write sqlite:///file, with three slashes" if url.host else ""
        raise QueryError(f"there is no SQLite file at {path}{advice}")
    return path.absolute()


def sqlite_engine(connect: Callable[[], sqlite3.Connection], **options: Any) -> sa.Engine:
    def with_functions() -> sqlite3.Connection:
        functions.install(connection := connect())
        return connection

    return engine_for(sa.URL.create("sqlite"), creator=with_functions, **options)


class SqliteSession(Session):
    def translate(self, error: Any) -> Exception:
        if _QUOTING_NO_CELL.match(message := str(error)):
            return QueryError(message)
        return QueryError("SQLite refused the query", message)

    def table_names(self) -> Iterable[str]:
        return [name for name, _ in self.ask(_TABLES) if not name.startswith("sqlite_")]

    def describe(self, name: str, schema: str | None) -> Table | None:
        found = self.ask(f"{_TABLES} AND name = :name COLLATE NOCASE", name=name)
        if not found or (schema or "main").lower() != "main":
            return None
        name, is_view = found[0][0], found[0][1] == "view"
        indexes = list(self._indexes_of(name))
        # An INTEGER PRIMARY KEY is the row's own number, and its index has no name.
        serial = [index.columns[0] for index in indexes if not index.name]
        query = 'SELECT name, type, "notnull", dflt_value, hidden FROM pragma_table_xinfo(:name)'
        declared = [_declared(row, row[0] in serial) for row in self.ask(query, name=name)]
        row_id = None if is_view else ROW_ID
        return Table(name, None, declared, indexes, SqliteColumn, is_view, row_id)

    def indexes(self, name: str | None = None, schema: str | None = None) -> dict[str, list[Index]]:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
        names = [name] if name else [each for (each,) in self.ask(query)]
        return {each: list(self._indexes_of(each)) for each in names}

    def foreign_keys(self, table: Table) -> list[ForeignKey]:
        return self._foreign_keys(table, as_parent=False)

    def cascaded_columns(self, table: Table) -> set[str]:
        query = """SELECT "from" FROM pragma_foreign_key_list(:name)
            WHERE on_update = 'CASCADE' OR on_update LIKE 'SET %' OR on_delete LIKE 'SET %'"""
        return {name for (name,) in self.ask(query, name=table.name)}

    def keys_to(self, parent: Table) -> tuple[list[ForeignKey], bool]:
        return self._foreign_keys(parent, as_parent=True), True

    def _foreign_keys(self, table: Table, *, as_parent: bool) -> list[ForeignKey]:
        query = f"""
            SELECT m.name, f.id, COALESCE(p.name, f."table"), f."from", COALESCE((
                SELECT name FROM pragma_table_xinfo(p.name)
                WHERE name = f."to" COLLATE NOCASE OR f."to" IS NULL AND pk = f.seq + 1
            ), f."to", '')
            FROM sqlite_master m, pragma_foreign_key_list(m.name) f
            LEFT JOIN sqlite_master p ON p.name = f."table" COLLATE NOCASE AND p.type = 'table'
            WHERE m.type = 'table' AND {"p" if as_parent else "m"}.name = :name
            ORDER BY m.name, f.id, f.seq"""
        keys = []
        for (child, _, parent), rows in groupby(
            self.ask(query, name=table.name), lambda row: row[:3]
        ):
            ours, theirs = zip(*(row[3:] for row in rows), strict=True)
            keys.append(ForeignKey(KeyEnd(None, child, ours), KeyEnd(None, parent, theirs)))
        return list(dict.fromkeys(keys))

    def _indexes_of(self, table: str) -> Iterator[Index]:
        query = """SELECT name, "unique", origin = 'pk' FROM pragma_index_list(:name)
            WHERE NOT partial ORDER BY origin <> 'pk', seq DESC"""
        listed = self.ask(query, name=table)
        if not any(is_primary for *_, is_primary in listed):
            for (column,) in self.ask(
                "SELECT name FROM pragma_table_info(:name) WHERE pk", name=table
            ):
                yield Index("", (column,), is_primary=True)
        for index, is_unique, is_primary in listed:
            parts = self.ask(
                "SELECT name, coll FROM pragma_index_xinfo(:name) WHERE key", name=index
            )
            columns, collations = zip(*parts, strict=True)
            # An index on an expression names no column.
            if all(columns):
                yield Index(index, columns, bool(is_unique), bool(is_primary), collations)


def _declared(row: Any, is_serial: bool) -> Declared:
    """Sizes count as in MySQL, though SQLite ignores them."""
    name, written, required, default, hidden = row
    words = written.lower()
    family = next((f for word, f in _FAMILIES.items() if re.search(word, words)), Family.TEXT)
    size, scale, *_ = [*map(int, re.findall(r"\d+", words.partition("(")[2])), None, None]
    is_whole = family is Family.EXACT and not re.search("dec|num", words)
    is_sized = family is Family.EXACT and not is_whole and size is not None
    return Declared(
        name,
        words,
        family,
        nullable=not required,
        max_length=size if family in {Family.TEXT, Family.BINARY} else None,
        digits=(size or 0) - (scale or 0) if is_sized else None,
        decimals=0 if is_whole else (scale or 0) if is_sized else None,
        limits=(0 if "unsigned" in words else -(2**63), 2**63 - 1) if is_whole else None,
        has_default=default is not None and default.upper() != "NULL",
        is_generated=bool(hidden),
        is_serial=is_serial,
        becomes_number=not re.search("char|text|clob|blob|^(any)?$", words),
    )
