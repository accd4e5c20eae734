"""One read-only snapshot of a database, and how each database spells what a check means."""

from collections.abc import Iterator
from contextlib import contextmanager

from dq.engine.databases.mysql import MySql
from dq.engine.databases.snapshot import Snapshot
from dq.engine.databases.sqlite import Sqlite
from dq.errors import DqError
from dq.sources import Source

_DATABASES: dict[str, type[MySql | Sqlite]] = {
    "mysql+pymysql": MySql,
    "mariadb+pymysql": MySql,
    "sqlite": Sqlite,
}


@contextmanager
def open_snapshot(source: Source) -> Iterator[Snapshot]:
    url = source.connection_url()
    if url.drivername not in _DATABASES:
        raise DqError(f"the url of source {source.name} must start with mysql:// or sqlite://")
    snapshot = _DATABASES[url.drivername](url, source.timeout)
    with snapshot.connection:
        snapshot.begin()
        yield snapshot
