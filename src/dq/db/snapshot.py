"""What checking and profiling need of a database."""

import datetime as dt
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import islice
from typing import Any, ClassVar, Self

import sqlalchemy as sa

from dq.db.column import Column, Match, Sql
from dq.db.query_log import QueryLog
from dq.db.replication import Lag, Replication
from dq.db.row_encoding import RowEncoder
from dq.db.session import Session
from dq.db.table import Table, numbered
from dq.model import matching
from dq.model.cells import plain
from dq.model.explanation import Estimate


class Snapshot(Session):
    """One connection, in one read-only transaction, whose every query has a time limit."""

    grouping_hint: ClassVar[str] = ""
    lists: ClassVar[bool] = False
    """Whether it has `listing` and `listed`."""
    exact: ClassVar[bool] = True
    """Whether its columns give every check the meaning that the docs state."""
    tracks_changes: ClassVar[bool] = True
    """Whether a table is the same one from run to run, and its rows can be looked up."""
    joins_only_in_where: ClassVar[bool] = False
    """Whether, anywhere else, `is_among` may read all of the parents again for each row."""
    quotes_stored_functions: ClassVar[bool] = False
    """Whether a view's definition quotes their names, and not those of the server's own."""
    row_encoder: ClassVar[type[RowEncoder] | None] = None
    """Without one, its tables cannot be compared."""

    def __init__(self, engine: sa.Engine, timeout: dt.timedelta) -> None:
        self.timeout = timeout
        self.first: Snapshot = self
        """Of those that read a table together."""
        self.log = QueryLog({})
        self.notes: list[str] = []
        """On how it came to be taken."""
        # A snapshot's tables stay as they are.
        self.describe = cache(self.describe)  # type: ignore[method-assign]
        self.connect(engine)

    @property
    def ended_by(self) -> BaseException | None:
        return self.first._ended_by

    def end(self, cause: BaseException) -> None:
        self.first._ended_by = self.ended_by or cause

    def reconnected(self) -> Self:
        """One more connection like it, which shares its time limit and its end."""
        other = object.__new__(type(self))
        Snapshot.__init__(other, self.connection.engine, self.timeout)
        other.first, other.guard, other.table_limit = self, self.guard, self.table_limit
        other.log, other.comment = self.log, self.comment
        return other

    def rows(self, query: sa.Executable | str) -> list[Sequence[Any]]:
        with self.streaming(query) as result:
            return list(result)

    def streaming(
        self, query: sa.Executable | str, at_a_time: int = 1000
    ) -> AbstractContextManager[sa.CursorResult[Any]]:
        """The query's rows, of which only so many are in memory."""
        return self.log.around(query, lambda: self._sent(query, at_a_time))

    @contextmanager
    def _sent(self, query: sa.Executable | str, at_a_time: int) -> Iterator[sa.CursorResult[Any]]:
        options: dict[str, Any] = {"stream_results": True, "max_row_buffer": at_a_time}
        if isinstance(query, sa.Select):
            # It is made for one table, so remembering its SQL would only cost time.
            options["compiled_cache"] = None
        with self.timed(), self.run(query, **options) as result:
            yield result

    def probe(self, query: str) -> None:
        """Raises if the server refuses this SELECT."""
        self.log.probe(f"SELECT EXISTS ({query}\n) LIMIT 0", self.rows)

    def estimate(self, query: str) -> Estimate:
        """What the query would read. It reads no row, and raises if the query is refused."""
        return Estimate(note="this database gives none")

    @contextmanager
    def timed(self) -> Iterator[None]:
        self.raise_if_ended()
        allowed = time.monotonic() + self.timeout.total_seconds()
        self.deadline = min(allowed, self.table_limit.ends_at)
        before = matching.deadline.set(self.deadline)
        try:
            with self._translating_errors():
                yield
        finally:
            matching.deadline.reset(before)
        # MySQL answers some queries that it cut short, such as a lone SLEEP, as if they had ended.
        self.raise_if_ended()
        if time.monotonic() > self.deadline:
            raise self.timed_out()

    def assert_patterns_ran(self) -> None:
        """Raises if the last query may have taken a pattern that it gave up on for a mismatch."""

    def recover(self) -> None:
        """Makes the transaction usable again after a query has failed."""

    def table_like(self, name: str, other: Table) -> Table:
        """The table. If it has no schema of its own, `other` helps to read it."""
        return self.table(name)

    def incarnation(self, table: Table) -> str:
        """It changes when the table is made anew, or another takes its name."""
        return ""

    def whereabouts(self, table: Table) -> object:
        """The same for one table, by whatever address it is reached."""
        url = self.connection.engine.url
        return url.host, url.port, table.schema or url.database, table.name

    @property
    def longest_query(self) -> int:
        """In bytes."""
        return 2**28

    def replication(self) -> Replication:
        return Replication()

    def lag(self) -> Lag | None:
        """None unless it is a replica, or may be one."""
        return None

    def judge_lag(self, most: dt.timedelta | None) -> list[str]:
        """Raises if it is further behind. Returns a note if this login cannot tell."""
        note = most and (lag := self.lag()) and lag.judged(most)
        return [note] if note else []

    def connection_limit(self) -> int | None:
        return None

    def threads_running(self) -> int:
        """How many statements its server is at work on."""
        return 0

    def view_names(self) -> list[str]:
        with self._translating_errors():
            return sa.inspect(self.connection).get_view_names()

    def stored_functions(self) -> set[str]:
        """In lower case, those that this login may call."""
        return set()

    def first_rows(self, query: str, limit: int) -> tuple[list[str], list[Sequence[Any]]]:
        """The column names and first rows of a SELECT that the user wrote, with long cells cut."""
        with self.streaming(query, at_a_time=1) as result:
            return list(result.keys()), [plain(list(row)) for row in islice(result, limit)]

    def rows_that_fit(self, query: sa.Select[Any]) -> int:
        """How many to fetch at a time, where cells may be huge. Most drivers stream by the row."""
        return 1

    def count_rows(self, query: str, width: int) -> int:
        """Of a SELECT that the user wrote. Naming its columns anew allows a repeated name."""
        return int(self.rows(numbered(query, width, "COUNT(*)"))[0][0])

    @abstractmethod
    def begin(self) -> None: ...

    def begin_beside(self, first: Self) -> None:
        """In the same snapshot, if the database can share one."""
        self.begin()

    @abstractmethod
    def local(self, moment: dt.datetime) -> str:
        """A moment that has a time zone, as the database's own clock shows it."""

    def listing(self, key: Sql, conditions: Sequence[Sql]) -> Sql:
        """One aggregate, of bounded size, of the integer `key` where each condition is not true."""
        raise NotImplementedError

    def listed(self, fetched: Any, conditions: int) -> list[list[int]] | None:
        """What `listing` gave, for each condition, unless it ran out of room."""
        raise NotImplementedError

    def through_index(self, query: sa.Select[Any], table: Table, column: str) -> sa.Select[Any]:
        """For a range of this column, on a server that would rather scan for a tenth of a table."""
        return query

    def by_chance(self, share: float | Sql) -> Sql:
        """True of about this share of the rows."""
        return sa.func.random() < share

    def sum(self, number: Sql) -> Sql:
        return sa.Function("SUM", number)

    @abstractmethod
    def stdev(self, number: Sql) -> Sql: ...

    @abstractmethod
    def add_up_to(self, columns: list[Column], total: Any) -> Sql: ...

    @abstractmethod
    def is_among(self, parents: Table, *matches: Match) -> Sql:
        """Whether some row of `parents` has all of the child's values."""

    @abstractmethod
    def for_pasting(self, query: str) -> str | None:
        """The query as the database's own client can run it, if it can."""
