"""One adapter for each database: it connects, describes tables, spells SQL and writes."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from typing import TypeVar

from dq.db.connecting import url_of
from dq.db.errors import GaveWay
from dq.db.mysql.snapshot import MySqlSnapshot
from dq.db.mysql.writer import MySqlWriter
from dq.db.portable import Portable
from dq.db.postgres import Postgres
from dq.db.shared_suites import assert_reads_own_data
from dq.db.snapshot import Snapshot
from dq.db.sqlite.snapshot import SqliteSnapshot
from dq.db.sqlite.writer import SqliteWriter
from dq.db.table_limit import TableLimit
from dq.db.watcher import interruptible, watched, when_stopped
from dq.db.writer import Writer
from dq.model.errors import DqError
from dq.project.sources import Source
from dq.project.suites import Neighbour, Suite

T = TypeVar("T")

_MAX_RESTARTS = 4


def read_giving_way(
    source: Source,
    read: Callable[[Snapshot], T],
    suite: Suite | None = None,
    neighbour: Neighbour = lambda name: None,
    *,
    profiled: str | None = None,
    on_restart: Callable[[], None] = lambda: None,
) -> T:
    """Calls `read` with a snapshot, and again with a new one if that had to give way."""
    limit = TableLimit.from_now(source)

    def attempt() -> T:
        with open_snapshot(source, suite, neighbour, limit, profiled) as db:
            return read(db)

    return giving_way(attempt, on_restart)


def giving_way(attempt: Callable[[], T], on_restart: Callable[[], None]) -> T:
    restarts = 0
    while True:
        try:
            return attempt()
        except GaveWay:
            if restarts == _MAX_RESTARTS:
                raise GaveWay(f" {restarts + 1} times; try again later") from None
        restarts += 1
        on_restart()
        # A migration seldom has only one statement.
        time.sleep(restarts / 2)


@contextmanager
def open_snapshot(
    source: Source,
    suite: Suite | None = None,
    neighbour: Neighbour = lambda name: None,
    limit: TableLimit | None = None,
    profiled: str | None = None,
) -> Iterator[Snapshot]:
    """The suites say how to read the files of a source that is a folder."""
    db = _snapshot(source, suite, neighbour)
    db.table_limit = limit or TableLimit.from_now(source)
    db.sign(source=source.name, suite=suite.id[1] if suite else None, profile=profiled)
    with db.connection:
        db.begin()
        lookout = db.lookout()
        try:
            with watched(db, lookout) if lookout else interruptible(db):
                if suite:
                    assert_reads_own_data(db, source, suite)
                yield db
        finally:
            # There is nobody left to roll back with.
            if db.ended_by:
                db.connection.invalidate()


@contextmanager
def open_writer(source: Source, table: str, suites: Iterable[Suite]) -> Iterator[Writer]:
    """Waits for any other load of the table."""
    url = url_of(source.for_loading())
    match url.get_backend_name():
        case "mysql":
            writer: Writer = MySqlWriter(url, source.timeout)
        case "sqlite":
            writer = SqliteWriter(url, source.timeout)
        case _:
            raise DqError(
                f"only MySQL, MariaDB and SQLite can be loaded, and {source.name} is none"
            )
    writer.sign(source=source.name, load=table)
    with writer.connection, ExitStack() as stack:
        if lookout := writer.lookout():
            stack.enter_context(closing(lookout))
            stack.callback(writer.connection.invalidate)
            stack.enter_context(when_stopped(lookout.end_session))
        for suite in suites:
            assert_reads_own_data(writer, source.for_loading(), suite)
        writer.aim_at(table)
        with writer.locked():
            yield writer


def _snapshot(source: Source, suite: Suite | None, neighbour: Neighbour) -> Snapshot:
    if source.path:
        from dq.db.folder import Files

        return Files(source, suite, neighbour)
    url = url_of(source)
    match url.get_backend_name():
        case "mysql":
            return MySqlSnapshot(url, source.timeout)
        case "sqlite":
            return SqliteSnapshot(url, source.timeout)
        case "postgresql":
            return Postgres(url, source.timeout)
        case "bigquery" if find_spec("sqlalchemy_bigquery"):
            from dq.db.bigquery import BigQuery

            return BigQuery(url, source.timeout)
    return Portable(url, source.timeout)
