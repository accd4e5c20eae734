"""One read-only snapshot of a database, and how each database spells what a check means."""

from collections.abc import Iterator
from contextlib import contextmanager

from dq.engine.databases.mysql import MySql
from dq.engine.databases.snapshot import Snapshot
from dq.engine.databases.sqlite import Sqlite
from dq.errors import DqError
from dq.sources import Source
from dq.suite import Suite

_DATABASES: dict[str, type[MySql | Sqlite]] = {
    "mysql+pymysql": MySql,
    "mariadb+pymysql": MySql,
    "sqlite": Sqlite,
}


@contextmanager
def open_snapshot(source: Source, suite: Suite | None = None) -> Iterator[Snapshot]:
    """`suite` says how to read the files of a source that is a folder."""
    snapshot = _connect(source, suite)
    with snapshot.connection:
        snapshot.begin()
        yield snapshot


def _connect(source: Source, suite: Suite | None) -> Snapshot:
    if source.path:
        from dq.engine.databases.files import Files

        return Files(source, suite)
    url = source.connection_url()
    if url.drivername not in _DATABASES:
        raise DqError(f"the url of source {source.name} must start with mysql:// or sqlite://")
    return _DATABASES[url.drivername](url, source.timeout)
