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
        self._others: list[str] = []

    def prepare(self) -> None:
        """Behind a pooler, a setting would outlive the connection."""

    def sees_session(self) -> bool:
        return bool(self.run(f"SELECT 1 FROM {self._session}"))

    def sees_contention(self) -> bool:
        # To a snapshot from before their commit, a table that they rewrite looks empty. So those
        # whom the session waits for count too, and all count until their transactions end.
        # CREATE INDEX CONCURRENTLY waits on a virtualxid, and nobody queues behind that.
        query = f"""
            SELECT DISTINCT virtualtransaction FROM pg_locks
            WHERE virtualtransaction = ANY('{{{",".join(self._others)}}}')
               OR pid = ANY((SELECT pg_blocking_pids(pid) FROM pg_locks
                             WHERE pid = {self._pid} AND NOT granted)::int[])
               OR CASE WHEN NOT granted AND locktype <> 'virtualxid'
                       THEN {self._pid} = ANY(pg_blocking_pids(pid)) END"""
        self._others = [transaction for (transaction,) in self.run(query)]
        return bool(self._others)

    def kill(self) -> None:
        self.run(f"SELECT pg_terminate_backend(pid) FROM {self._session}")
