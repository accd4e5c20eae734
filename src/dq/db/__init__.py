"""One read-only snapshot of a database, and how each database spells what a check means."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from dq.db.mysql.snapshot import MySql
from dq.db.portable import Portable
from dq.db.postgres import Postgres
from dq.db.snapshot import Snapshot
from dq.db.sqlite.snapshot import Sqlite
from dq.project.sources import Source
from dq.project.suites import Suite


@contextmanager
def open_snapshot(source: Source, suite: Suite | None = None) -> Iterator[Snapshot]:
    """`suite` says how to read the files of a source that is a folder."""
    snapshot = _connect(source, suite)
    with snapshot.connection:
        snapshot.begin()
        yield snapshot


def _connect(source: Source, suite: Suite | None) -> Snapshot:
    if source.path:
        from dq.db.folder import Files

        return Files(source, suite)
    url = source.connection_url()
    match url.get_backend_name():
        case "mysql" | "mariadb":
            return MySql(url.set(drivername="mysql+pymysql"), source.timeout)
        case "sqlite":
            return Sqlite(url, source.timeout)
        case "postgresql" | "postgres":
            return Postgres(url, source.timeout)
        case "bigquery" if find_spec("sqlalchemy_bigquery"):
            from dq.db.bigquery import BigQuery

            return BigQuery(url, source.timeout)
    return Portable(url, source.timeout)
