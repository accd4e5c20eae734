"""A snapshot of a SQLite file."""

import datetime as dt
import re
import sqlite3
import time
from functools import reduce
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Column, Match, Sql
from dq.db.errors import ConnectionLost, QueryError
from dq.db.row_encoding import RowEncoder
from dq.db.snapshot import Snapshot
from dq.db.sqlite.column import decimal
from dq.db.sqlite.row_encoding import SqliteRowEncoder
from dq.db.sqlite.session import SqliteSession, file_of, sqlite_engine
from dq.db.table import Table
from dq.model.explanation import Estimate, Read
from dq.model.scales import Scale, moment_text


class SqliteSnapshot(SqliteSession, Snapshot):
    row_encoder: ClassVar[type[RowEncoder]] = SqliteRowEncoder

    def __init__(self, url: sa.URL, timeout: dt.timedelta) -> None:
        self._open(sqlite3.connect(f"{file_of(url).as_uri()}?mode=ro", uri=True), timeout)

    def _open(self, store: sqlite3.Connection, timeout: dt.timedelta) -> None:
        self.deadline = float("inf")
        store.text_factory = lambda stored: stored.decode(errors="replace")
        store.set_progress_handler(lambda: time.monotonic() > self.deadline, 10_000)
        super().__init__(sqlite_engine(lambda: store, paramstyle="named"), timeout)

    def begin(self) -> None:
        with self.timed():
            self.connection.exec_driver_sql("BEGIN")

    def translate(self, error: Any) -> Exception:
        message = str(error)
        if message == "interrupted" or time.monotonic() > self.deadline:
            return self.timed_out()
        if message == "database is locked":
            return ConnectionLost("the database is locked by a writer")
        if message == "user-defined function raised exception":
            return QueryError("a value cannot be read; the column may hold text that is not UTF-8")
        return super().translate(error)

    def estimate(self, query: str) -> Estimate:
        with self.timed():
            steps = [step.detail for step in self.run(f"EXPLAIN QUERY PLAN {query}")]
        found = (
            re.match(r"(SCAN|SEARCH) (?!dq_(?!parent)|\(|CONSTANT ROW)(.+?)( USING .*)?$", s)
            for s in steps
        )
        reads = [Read(f[2], f"by a {f[1].lower()}{f[3] or ''}") for f in found if f]
        return Estimate(reads, "SQLite estimates no rows")

    def local(self, moment: dt.datetime) -> str:
        return moment_text(moment.astimezone(dt.UTC).replace(tzinfo=None))

    def incarnation(self, table: Table) -> str:
        return str(self.ask("PRAGMA schema_version")[0][0])

    def whereabouts(self, table: Table) -> object:
        ((path,),) = self.ask("SELECT file FROM pragma_database_list WHERE name = 'main'")
        return path, table.name

    def by_chance(self, share: float | Sql) -> Sql:
        return func.random() < (2 * share - 1) * 2.0**63

    def sum(self, number: Sql) -> Sql:
        return func.dq_sum(number)

    def stdev(self, number: Sql) -> Sql:
        return func.dq_stdev(number)

    def add_up_to(self, columns: list[Column], total: Any) -> Sql:
        terms = [column.on(Scale.NUMBER) for column in columns]
        return decimal(reduce(func.dq_add, terms)) == str(total)

    def is_among(self, parents: Table, *matches: Match) -> Sql:
        ours = sa.tuple_(*(child.on(scale) for child, _, scale in matches))
        return ours.in_(sa.select(*(parent.on(scale) for _, parent, scale in matches)))

    def for_pasting(self, query: str) -> str | None:
        return None if re.search(r"\bdq_\w+\(", query) else query
