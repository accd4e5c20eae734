"""Sees a waiting ALTER with only the SELECT right: whoever opens its table now must wait too.

So the monitor sends the session's own queries again, under a LIMIT 0. The server opens every table
that they read, through views and stored functions as well, and reads no row.
"""

import re
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from dq.db.connecting import lately
from dq.db.lock_monitor import SILENCE, LockMonitor, Watched
from dq.db.mysql.driver import code_of
from dq.db.mysql.sql import EXPLAIN

WHEN_SILENT = f"wait_timeout = {SILENCE}, net_write_timeout = {SILENCE}"

# The upper bits of UUID_SHORT are the server's id, and the second at which it started.
_SERVER = "MD5(CONCAT_WS(' ', @@hostname, @@port, UUID_SHORT() >> 24))"
_PROOF = f"CONCAT({_SERVER}, host) FROM information_schema.processlist"
_LOCK_WAIT_TIMEOUT = 1205
_A_DAY = 86_400
_MAX_PROBE_LENGTH = 500_000
_HOLDS_NO_LOCK = re.compile(r"(SET|SHOW|START|ROLLBACK|PREPARE|DEALLOCATE)\b")


class MySqlLockMonitor(LockMonitor):
    def __init__(self, watched: sa.Connection, comment: str, is_mariadb: bool) -> None:
        super().__init__(watched, comment)
        self._is_mariadb = is_mariadb
        self._queries: dict[str, None] = {}
        self._refused: set[str] = set()

    def identify(self, watched: sa.Connection) -> Watched:
        """The process list is slow to ask, and behind a proxy the session may be another now."""
        query = f"SELECT id, {_PROOF} WHERE id = CONNECTION_ID() LIMIT 1"
        session = tuple(watched.exec_driver_sql(f"SELECT CONNECTION_ID(), {_SERVER}").one())
        number, proof = lately(watched, session, lambda: watched.exec_driver_sql(query).one())
        return Watched(number, proof, watched.connection.driver_connection)

    def watch(self, other: sa.Connection) -> None:
        super().watch(other)
        self.follow(other)

    def follow(self, watched: sa.Connection) -> None:
        """From now on, notes each query before it is sent."""

        @sa.event.listens_for(watched, "before_cursor_execute")
        def note(_: Any, cursor: Any, statement: str, given: Any, context: Any, __: bool) -> None:
            query = statement.removeprefix(self._comment).removeprefix(EXPLAIN)
            if not (_HOLDS_NO_LOCK.match(query) or context.execution_options.get("of_catalogue")):
                values = None if context.no_parameters else given
                self._queries[cursor.mogrify(query, values)] = None

    def prepare(self) -> None:
        # The shortest wait that each allows.
        limits = (
            "lock_wait_timeout = 0, max_statement_time = 5"
            if self._is_mariadb
            else "lock_wait_timeout = 1, max_execution_time = 5000"
        )
        self.run(f"SET {limits}, wait_timeout = {_A_DAY}")
        self.run("SET SESSION TRANSACTION READ ONLY")

    def sees(self, session: Watched) -> bool:
        query = f"SELECT {_PROOF} WHERE id = {session.id} LIMIT 1"
        return self.run(query) == [(session.proof,)]

    def sees_contention(self) -> bool:
        return any(map(self._must_wait, self._batches()))

    def kill(self, session: Watched) -> None:
        """A proxy would take a bare number for a session of its own, and may pick any server."""
        if self.sees(session):
            self.run(f"KILL IF({_SERVER} = '{session.proof[:32]}', {session.id}, 0)")

    def keep_alive(self, driver: Any) -> None:
        driver.wire.keep_alive()

    def follow_table(self, quoted: str) -> None:
        self._queries[f"SELECT 1 FROM {quoted}"] = None

    def _batches(self) -> Iterator[list[str]]:
        batch: list[str] = []
        length = 0
        for query in self._queries.copy():
            # A query that the server refused has locked its tables all the same.
            if query in self._refused:
                yield [query]
                continue
            if batch and length + len(query) > _MAX_PROBE_LENGTH:
                yield batch
                batch, length = [], 0
            batch.append(query)
            length += len(query)
        if batch:
            yield batch

    def _must_wait(self, queries: list[str]) -> bool:
        opening = " OR ".join(f"EXISTS ({query}\n)" for query in queries)
        probe = f"SELECT {opening} AS dq_lock_probe LIMIT 0"
        try:
            # MariaDB runs some subqueries as it plans, but plans no CTE that goes unused.
            self.run(f"WITH dq_unused AS ({probe}) SELECT 1" if self._is_mariadb else probe)
        except sa.exc.DBAPIError as error:
            if error.connection_invalidated:
                raise
            if isinstance(error.orig, Exception) and code_of(error.orig) == _LOCK_WAIT_TIMEOUT:
                return True
            if half := len(queries) // 2:
                return self._must_wait(queries[:half]) or self._must_wait(queries[half:])
            self._refused.update(queries)
        return False
