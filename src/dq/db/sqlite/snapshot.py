"""A snapshot of a SQLite file, and comparable values in it."""

import datetime as dt
import re
import sqlite3
import time
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Column, Sql
from dq.db.errors import ConnectionLost, QueryError
from dq.db.schema import Declared, Family
from dq.db.snapshot import Snapshot, Table
from dq.db.sqlite import functions
from dq.model.scales import Scale, moment_text

# SQLite takes any words as a type. The first that fits counts.
_KINDS = {
    "json": Family.JSON,
    "date|timestamp": Family.MOMENT,
    "time": Family.TIME,
    "char|text|clob": Family.TEXT,
    "blob|binary": Family.BINARY,
    "int|dec|numeric|bool|bit|year|real|floa|doub": Family.EXACT,
}
_QUOTING_NO_CELL = re.compile(
    "no such|near |ambiguous|incomplete input|wrong number|misuse|attempt to write|"
    "file is not a database|database disk image|disk I/O|database or disk|"
    "unable to open|You can only execute"
)


class SqliteColumn(Column):
    """A declared type proves nothing here: any column can hold any value."""

    same_operator = "IS"

    @property
    def json(self) -> Sql:
        return func.dq_json_field(self.stored, *self.path)

    @property
    def text(self) -> Sql:
        return (
            func.dq_json_text(self.json)
            if self.family is Family.JSON
            else func.dq_text(self.stored)
        )

    @property
    def length(self) -> Sql:
        return func.length(self._unquoted)

    @property
    def key(self) -> Sql:
        if self.scale is Scale.NUMBER:
            return self.stored
        return func.coalesce(self.on(self.scale), self.stored if not self.path else None)

    @property
    def shown(self) -> Sql:
        return self.value

    def matches(self, pattern: str) -> Sql:
        return func.dq_matches(self._unquoted, pattern)

    def always_on(self, scale: Scale) -> bool:
        return scale is Scale.TEXT

    def literal(self, scale: Scale, value: Any) -> Sql:
        if scale is Scale.TEXT:
            return sa.cast(sa.literal(value.decode()), sa.BLOB)
        return sa.literal(value // functions.MICROSECOND if scale is Scale.TIME else str(value))

    def read(self, scale: Scale, fetched: Any) -> Any:
        if scale is Scale.TIME and fetched is not None:
            return fetched * functions.MICROSECOND
        return super().read(scale, fetched)

    @property
    def _unquoted(self) -> Sql:
        return self.text if self.family is Family.JSON else self.stored

    def _on(self, scale: Scale) -> Sql:
        match scale:
            case Scale.NUMBER:
                return _decimal(func.dq_number(self._unquoted))
            case Scale.MOMENT:
                return func.dq_moment(self._unquoted)
            case Scale.TIME:
                return func.dq_time(self._unquoted)
            case Scale.TEXT:
                return sa.cast(self._unquoted, sa.BLOB)


class Sqlite(Snapshot):
    def __init__(self, url: sa.URL, timeout: dt.timedelta) -> None:
        path = Path(url.database or "")
        if not path.is_file():
            advice = "; write sqlite:///file, with three slashes" if url.host else ""
            raise QueryError(f"there is no SQLite file at {path.absolute()}{advice}")

        def connect() -> sqlite3.Connection:
            connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
            connection.text_factory = lambda stored: stored.decode(errors="replace")
            connection.set_progress_handler(lambda: time.monotonic() > self.deadline, 10_000)
            functions.install(connection)
            return connection

        engine = sa.create_engine(url, creator=connect, poolclass=sa.NullPool, paramstyle="named")
        super().__init__(engine, timeout)

    def begin(self) -> None:
        with self.timed():
            self.connection.exec_driver_sql("BEGIN")

    def translate(self, error: Any) -> Exception:
        message = str(error)
        if message == "interrupted":
            return self.timed_out()
        if message == "database is locked":
            return ConnectionLost("the database is locked by a writer")
        if message == "user-defined function raised exception":
            return QueryError("a value cannot be read; the column may hold text that is not UTF-8")
        return translated(error)

    def describe(self, name: str, schema: str | None) -> Table | None:
        query = sa.text('SELECT name, type, "notnull", pk FROM pragma_table_xinfo(:name)')
        columns = [] if schema else self.rows(query.bindparams(name=name))
        if not columns:
            return None
        declared = [
            Declared(column, written.lower(), _kind(written.lower()), nullable=not required)
            for column, written, required, _ in columns
        ]
        primary_key = [row[0] for row in sorted(columns, key=lambda row: row[3]) if row[3]]
        if not primary_key and name in self._names("table"):
            primary_key = ["_rowid_"]
        return Table(name, None, declared, primary_key, SqliteColumn)

    def table_names(self) -> Iterable[str]:
        return self._names("table") + self._names("view")

    def local(self, moment: dt.datetime) -> str:
        return moment_text(moment.astimezone(dt.UTC).replace(tzinfo=None))

    def in_utc(self, column: Column) -> Sql:
        return column.on(Scale.MOMENT)

    def sum(self, number: Sql) -> Sql:
        return func.dq_sum(number)

    def stdev(self, number: Sql) -> Sql:
        return func.dq_stdev(number)

    def add_up_to(self, columns: list[Column], total: Any) -> Sql:
        terms = [column.on(Scale.NUMBER) for column in columns]
        return _decimal(reduce(func.dq_add, terms)) == str(total)

    def is_among(self, child: Column, parent: Column, scale: Scale) -> Sql:
        return child.on(scale).in_(sa.select(parent.on(scale)))

    def for_pasting(self, query: str) -> str | None:
        return None if re.search(r"\bdq_\w+\(", query) else query

    def _names(self, kind: str) -> list[str]:
        query = sa.text("SELECT name FROM sqlite_master WHERE type = :kind").bindparams(kind=kind)
        return [name for (name,) in self.rows(query)]


def translated(error: Exception) -> QueryError:
    if _QUOTING_NO_CELL.match(message := str(error)):
        return QueryError(message)
    return QueryError("SQLite refused the query", message)


def _kind(declared: str) -> Family:
    return next((kind for words, kind in _KINDS.items() if re.search(words, declared)), Family.TEXT)


def _decimal(number: Sql) -> Sql:
    return number.op("COLLATE", precedence=100)(sa.literal_column("dq_decimal"))
