"""One adapter for each database: it connects, describes tables, spells SQL and writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from dq.db.connecting import url_of
from dq.db.mysql.snapshot import MySqlSnapshot
from dq.db.mysql.writer import MySqlWriter
from dq.db.portable import Portable
from dq.db.postgres import Postgres
from dq.db.snapshot import Snapshot
from dq.db.sqlite.snapshot import SqliteSnapshot
from dq.db.sqlite.writer import SqliteWriter
from dq.db.writer import Writer
from dq.model.errors import DqError
from dq.project.sources import Source
from dq.project.suites import Neighbour, Suite


@contextmanager
def open_snapshot(
    source: Source, suite: Suite | None = None, neighbour: Neighbour = lambda name: None
) -> Iterator[Snapshot]:
    """The suites say how to read the files of a source that is a folder."""
    snapshot = _snapshot(source, suite, neighbour)
    with snapshot.connection:
        snapshot.begin()
        yield snapshot


@contextmanager
def open_writer(source: Source, table: str) -> Iterator[Writer]:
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
    with writer.connection:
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
