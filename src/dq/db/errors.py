from collections.abc import Iterator
from contextlib import contextmanager

from dq.model.errors import DqError


class QueryError(DqError):
    """The database refused a query. `detail` is its own words, where they may quote a cell."""

    def __init__(self, message: str, detail: str | None = None) -> None:
        super().__init__(message)
        self.detail = detail


class QueryTimeout(QueryError):
    """The query ran into the source's time limit."""


class LoginRefused(DqError):
    """Another try would fail too, and might lock the account."""

    source = ""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.cause = message
        """It names no table, as the message may come to."""


class TryAgain(DqError):
    """Someone else was in the way."""


class ConnectionLost(Exception):
    """Ends the table's snapshot, so it is no `DqError`, which would end only one check."""


class GaveWay(ConnectionLost):
    """The snapshot was ended, because someone else needed one of its tables."""

    def __init__(self, outcome: str = "") -> None:
        super().__init__(f"gave way to a schema change or a table lock{outcome}")


class BadRow(Exception):
    """The database refused a statement for a row's sake. `detail` may quote a cell."""

    def __init__(self, columns: tuple[str, ...], cause: str, detail: str, check: str = "") -> None:
        super().__init__(cause)
        self.columns, self.cause, self.detail = columns, cause, detail
        self.check = check
        """The condition that it breaks, if that is a CHECK."""


@contextmanager
def loss_as_error(prefix: str = "") -> Iterator[None]:
    """For a command that has no result in which to tell of a lost connection."""
    try:
        yield
    except ConnectionLost as error:
        raise DqError(f"{prefix}{error}") from None


def crashed(error: Exception) -> QueryError:
    """Ends only the check that raised it. Its words may quote a cell."""
    return QueryError(f"the expectation raised {type(error).__name__}", str(error))
