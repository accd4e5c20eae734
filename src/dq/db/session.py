"""What reading a database and loading one have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from dq.db.errors import ConnectionLost


class Connected(ABC):
    """One connection, whose driver's errors become ours."""

    def __init__(self, engine: sa.Engine) -> None:
        with self._translating_errors():
            self.connection = engine.connect()
        # The same SQL, but with no doubled percent signs.
        self._as_typed = type(engine.dialect)(paramstyle="named")  # type: ignore[call-arg]

    def quoted(self, name: str | None, schema: str | None = None) -> str:
        quote = self._as_typed.identifier_preparer.quote_identifier
        return ".".join(quote(part) for part in (schema, name) if part)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            raise self.translate(error.orig) from None
        except sa.exc.PendingRollbackError:
            raise ConnectionLost("the connection to the database was lost") from None

    @abstractmethod
    def translate(self, error: Any) -> Exception:
        """Our error for the driver's."""
