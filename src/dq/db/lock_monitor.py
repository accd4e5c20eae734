"""A second connection to a session's server, for what a busy session cannot do itself."""

from abc import ABC, abstractmethod
from contextlib import suppress
from threading import RLock
from typing import Any, NamedTuple

import sqlalchemy as sa

from dq.db.connecting import discard, lately, put_aside, take_spare
from dq.db.errors import ConnectionLost

SILENCE = 10
"""After so many seconds with no sign of life, a server is to end our session."""

_CONNECTION_TRIES = 8


class Watched(NamedTuple):
    """A session. Its id alone may be someone else's, on another server or after a restart."""

    id: int
    proof: str
    driver: Any


class LockMonitor(ABC):
    """It needs no right but the session's own, and watches any others that read beside that."""

    def __init__(self, watched: sa.Connection, comment: str) -> None:
        self._engine, self._comment = watched.engine, comment
        self._connection: sa.Connection | None = None
        self._lock = RLock()
        self.sessions = {watched: self.identify(watched)}

    def watch(self, other: sa.Connection) -> None:
        session = self.identify(other)
        with self._lock:
            if not self.sees(session):
                raise ConnectionLost("it does not reach the server of the first")
            self.sessions = self.sessions | {other: session}

    def forget(self, other: sa.Connection) -> None:
        """Behind a pooler, its session will be someone else's."""
        with self._lock:
            self.sessions = {each: s for each, s in self.sessions.items() if each is not other}

    def open(self) -> None:
        self._connection = self._connection or take_spare(self._engine)
        sessions = tuple((each.id, each.proof) for each in self.sessions.values())
        with suppress(sa.exc.SQLAlchemyError):
            if self._connection:
                self.run("SELECT 1")
                if lately(self._connection, sessions, self._sees_any):
                    return
        # A load balancer may send it to another server than the session's.
        for _ in range(_CONNECTION_TRIES):
            self._drop()
            try:
                self._connection = self._engine.connect()
                self._connection.execution_options(isolation_level="AUTOCOMMIT", no_parameters=True)
                self.prepare()
                if self._sees_any():
                    return
            # SQLAlchemy does not wrap what the driver raises as an isolation level is set.
            except (sa.exc.DBAPIError, self._engine.dialect.loaded_dbapi.Error) as error:
                self._drop()
                raise unguarded(str(getattr(error, "orig", error)).partition("\n")[0]) from None
        self._drop()
        raise unguarded("it does not reach the server of the first; give the url of one server")

    def close(self) -> None:
        if self._connection:
            put_aside(self._connection)
            self._connection = None

    def _drop(self) -> None:
        """A pool would hand out the same connection again."""
        if self._connection:
            discard(self._connection)
            self._connection = None

    def _sees_any(self) -> bool:
        return any(map(self.sees, self.sessions.values()))

    def end_session(self) -> None:
        """Stops each session's query and frees its locks, if the server can be reached at all."""
        with self._lock:
            for session in self.sessions.values():
                with suppress(sa.exc.SQLAlchemyError):
                    if self._connection:
                        self.kill(session)
                        continue
                with suppress(sa.exc.SQLAlchemyError, ConnectionLost):
                    self.open()
                    self.kill(session)

    def keep_all_alive(self) -> None:
        with self._lock:
            for session in self.sessions.values():
                # One that is lost says so itself, at its next query.
                with suppress(Exception):
                    self.keep_alive(session.driver)

    def run(self, statement: str) -> list[Any]:
        with self._lock:
            if not self._connection:
                raise unguarded("it was closed")
            result = self._connection.exec_driver_sql(self._comment + statement)
            return list(result) if result.returns_rows else []

    @abstractmethod
    def identify(self, watched: sa.Connection) -> Watched: ...

    @abstractmethod
    def prepare(self) -> None:
        """Sets up its own connection."""

    @abstractmethod
    def sees(self, session: Watched) -> bool: ...

    @abstractmethod
    def sees_contention(self) -> bool:
        """Whether someone wants, to themselves, a table that a session reads."""

    @abstractmethod
    def keep_alive(self, driver: Any) -> None:
        """Gives the server a sign of life on a session that another thread may be using."""

    @abstractmethod
    def kill(self, session: Watched) -> None: ...


def unguarded(cause: str) -> ConnectionLost:
    return ConnectionLost(
        "dq reads only while a second connection watches that it holds nobody up, so its login "
        f"needs two connections for each table. The second failed: {cause}"
    )
