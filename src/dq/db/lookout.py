"""A second connection to a session's server, for what a busy session cannot do itself."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from dq.db.errors import ConnectionLost

_CONNECTION_TRIES = 8


class Lookout(ABC):
    """It needs no right but the session's own."""

    def __init__(self, watched: sa.Connection, comment: str) -> None:
        self._engine, self._comment = watched.engine, comment
        self._connection: sa.Connection | None = None

    def open(self) -> None:
        # A load balancer may send it to another server than the session's.
        for _ in range(_CONNECTION_TRIES):
            self.close()
            try:
                self._connection = self._engine.connect()
                self._connection.execution_options(isolation_level="AUTOCOMMIT", no_parameters=True)
                self.prepare()
                if self.sees_session():
                    return
            except sa.exc.DBAPIError as error:
                raise unguarded(str(error.orig).partition("\n")[0]) from None
        raise unguarded("it does not reach the server of the first; give the url of one server")

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def end_session(self) -> None:
        """Stops the session's query and frees its locks, if the server can be reached at all."""
        with suppress(sa.exc.SQLAlchemyError):
            if self._connection:
                self.kill()
                return
        with suppress(sa.exc.SQLAlchemyError, ConnectionLost):
            self.open()
            self.kill()

    def run(self, statement: str) -> list[Any]:
        assert self._connection
        result = self._connection.exec_driver_sql(self._comment + statement)
        return list(result) if result.returns_rows else []

    @abstractmethod
    def prepare(self) -> None:
        """Sets up its own connection."""

    @abstractmethod
    def sees_session(self) -> bool: ...

    @abstractmethod
    def sees_contention(self) -> bool:
        """Whether someone wants, to themselves, a table that the session reads."""

    @abstractmethod
    def kill(self) -> None: ...


def unguarded(cause: str) -> ConnectionLost:
    return ConnectionLost(
        "dq reads only while a second connection watches that it holds nobody up, so its login "
        f"needs two connections for each table. The second failed: {cause}"
    )
