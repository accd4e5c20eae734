"""PostgreSQL tells any login who waits for whom."""

import sqlalchemy as sa

from dq.db.lookout import Lookout

_STARTED = "extract(epoch FROM backend_start)::text"


class PostgresLookout(Lookout):
    def __init__(self, watched: sa.Connection, comment: str) -> None:
        super().__init__(watched, comment)
        self._pid, started = watched.exec_driver_sql(
            f"SELECT pid, {_STARTED} FROM pg_stat_activity WHERE pid = pg_backend_pid()"
        ).one()
        # The pid alone may be someone else's, on another server or after a restart.
        self._session = f"pg_stat_activity WHERE pid = {self._pid} AND {_STARTED} = '{started}'"

    def prepare(self) -> None:
        """Behind a pooler, a setting would outlive the connection."""

    def sees_session(self) -> bool:
        return bool(self.run(f"SELECT 1 FROM {self._session}"))

    def sees_contention(self) -> bool:
        # CREATE INDEX CONCURRENTLY waits for a transaction's end, and nobody queues behind that.
        waiting = "pg_locks WHERE NOT granted AND locktype <> 'virtualxid'"
        return bool(
            self.run(f"SELECT 1 FROM {waiting} AND {self._pid} = ANY(pg_blocking_pids(pid))")
        )

    def kill(self) -> None:
        self.run(f"SELECT pg_terminate_backend(pid) FROM {self._session}")
