"""PostgreSQL tells any login who waits for whom."""

from typing import Any

import sqlalchemy as sa

from dq.db.lock_monitor import LockMonitor, Watched

_STARTED = "extract(epoch FROM backend_start)::text"


class PostgresLockMonitor(LockMonitor):
    def __init__(self, watched: sa.Connection, comment: str) -> None:
        super().__init__(watched, comment)
        self._others: list[str] = []

    def identify(self, watched: sa.Connection) -> Watched:
        query = f"SELECT pid, {_STARTED} FROM pg_stat_activity WHERE pid = pg_backend_pid()"
        pid, started = watched.exec_driver_sql(query).one()
        return Watched(pid, started, watched.connection.driver_connection)

    def prepare(self) -> None:
        """Behind a pooler, a setting would outlive the connection."""

    def sees(self, session: Watched) -> bool:
        return bool(self.run(f"SELECT 1 FROM {_listed(session)}"))

    def sees_contention(self) -> bool:
        # To a snapshot from before their commit, a table that they rewrite looks empty. So those
        # whom the session waits for count too, and all count until their transactions end.
        # CREATE INDEX CONCURRENTLY waits on a virtualxid, and nobody queues behind that.
        ours = f"ARRAY{[session.id for session in self.sessions.values()]}"
        query = f"""
            SELECT DISTINCT virtualtransaction FROM pg_locks
            WHERE virtualtransaction = ANY('{{{",".join(self._others)}}}')
               OR pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks
                          WHERE pid = ANY({ours}) AND NOT granted)
               OR CASE WHEN NOT granted AND locktype <> 'virtualxid'
                       THEN {ours} && pg_blocking_pids(pid) END"""
        self._others = [transaction for (transaction,) in self.run(query)]
        return bool(self._others)

    def keep_alive(self, driver: Any) -> None:
        # While it is taken, a query is under way.
        if driver.lock.acquire(blocking=False):
            try:
                driver.pgconn.exec_(b"")
            finally:
                driver.lock.release()

    def kill(self, session: Watched) -> None:
        self.run(f"SELECT pg_terminate_backend(pid) FROM {_listed(session)}")


def _listed(session: Watched) -> str:
    return f"pg_stat_activity WHERE pid = {session.id} AND {_STARTED} = '{session.proof}'"
