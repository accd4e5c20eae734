"""The history's own database: connecting, locks, migrations, and all that differs there."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import sqlalchemy as sa

from dq.db.adapters import parsed_url
from dq.db.connecting import engine_for, kept_engine
from dq.model.errors import DqError
from dq.model.private import private_file

_MIGRATIONS = Path(__file__).with_name("migrations")
_VERSION = sa.table("alembic_version", sa.column("version_num"))
_LOCK_WAIT_SECONDS = 600
_ADVISORY_LOCK = int.from_bytes(b"dq-stack") >> 1
# Alembic keeps the migration that is under way in a global.
_migrating = Lock()

logging.getLogger("alembic").setLevel(logging.WARNING)


class Database:
    """It is brought to the newest schema once. Only a job of many tables keeps it connected."""

    def __init__(self, url: str) -> None:
        self._url, self._is_migrated = url, False

    @property
    def may_exist(self) -> bool:
        return not self._file or self._file.is_file()

    @cached_property
    def _file(self) -> Path | None:
        url = parsed_url(self._url, "DQ_HISTORY_URL")
        return Path(url.database or "") if url.get_backend_name() == "sqlite" else None

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """In autocommit."""
        try:
            with (kept_engine(_engine, self._url) or self._engine).connect() as connection:
                if not self._is_migrated:
                    _migrate(connection)
                    self._is_migrated = True
                yield connection
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise DqError(f"the history cannot be used (DQ_HISTORY_URL): {cause}") from None

    @cached_property
    def _engine(self) -> sa.Engine:
        return _engine(self._url)


@contextmanager
def locked(connection: sa.Connection) -> Iterator[None]:
    """A transaction that waits its turn behind every other one, on any machine."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql("BEGIN")
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_LOCK_WAIT_SECONDS}s'")
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    try:
        yield
    except BaseException:
        if not connection.invalidated:
            connection.connection.rollback()
        raise
    connection.exec_driver_sql("COMMIT")


def try_lock(connection: sa.Connection, name: str, number: int) -> bool:
    """SQLite has no such locks, so there each is free."""
    if connection.dialect.name == "sqlite":
        return True
    return bool(
        connection.scalar(sa.select(sa.func.pg_try_advisory_lock(sa.func.hashtext(name), number)))
    )


def compact(connection: sa.Connection) -> None:
    """Writes the results anew, so that nothing which was deleted stays in the files."""
    is_sqlite = connection.dialect.name == "sqlite"
    tables = "results, templates, steady_checks, readings, group_figures"
    tables += ", bad_rows, lapsed_rows, first_faults"
    connection.exec_driver_sql("VACUUM" if is_sqlite else f"VACUUM (FULL, ANALYZE) {tables}")


def _engine(written: str, pool: dict[str, Any] | None = None) -> sa.Engine:
    url, arguments = parsed_url(written, "DQ_HISTORY_URL"), {}
    if url.get_backend_name() == "sqlite":
        try:
            if url.database and url.database != ":memory:":
                # SQLite gives its journal the same rights.
                private_file(Path(url.database))
        except OSError as error:
            raise DqError(f"the history cannot be stored: {error}") from None
        arguments = {"timeout": _LOCK_WAIT_SECONDS}
        # A connection to a file is never lost.
        pool = pool and pool | {"pool_pre_ping": False}
    elif url.get_backend_name() != "postgresql":
        raise DqError("DQ_HISTORY_URL must start with postgresql:// or sqlite://")
    return engine_for(url, pool, connect_args=arguments, isolation_level="AUTOCOMMIT")


def _migrate(connection: sa.Connection) -> None:
    has_version = sa.inspect(connection).has_table(_VERSION.name)
    version = connection.scalar(_VERSION.select()) if has_version else None
    known = [path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py")]
    if version == max(known):
        return
    # This import is slow.
    from alembic import command
    from alembic.config import Config

    if version and version not in known:
        raise DqError(f"the history has format {version}, from a newer dq-stack; upgrade this one")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    if connection.dialect.name == "sqlite":
        # A usual page would take only two results. It holds for a new file, and after a VACUUM.
        connection.exec_driver_sql("PRAGMA page_size = 16384")
    with _migrating, locked(connection):
        command.upgrade(config, "head")
        for step in config.attributes.get("at_head", []):
            step(connection)
    if version:
        compact(connection)
