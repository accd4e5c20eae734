"""What the engine needs of a database."""

import datetime as dt
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, Self

import sqlalchemy as sa

from dq.db.column import Column, Sql, json_path
from dq.db.errors import QueryTimeout
from dq.db.schema import Declared, Family
from dq.db.session import Connected
from dq.model.errors import DqError, did_you_mean
from dq.model.scales import Scale


def select(*expressions: Sql) -> sa.Select[Any]:
    """A SELECT whose result columns are c0, c1 and so on, whatever they hold."""
    return sa.select(*(part.label(f"c{n}") for n, part in enumerate(expressions)))


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    schema: str | None
    declared: list[Declared]
    primary_key: list[str]
    column_class: type[Column]
    alias: str | None = None
    stands_for: str | None = None

    @cached_property
    def sql(self) -> sa.FromClause:
        names = dict.fromkeys([*(column.name for column in self.declared), *self.primary_key])
        table = sa.table(
            sa.quoted_name(self.name, True),
            *(sa.column(sa.quoted_name(name, True)) for name in names),
            schema=self.schema and sa.quoted_name(self.schema, True),
        )
        return table.alias(self.alias) if self.alias else table

    @cached_property
    def _by_name(self) -> dict[str, Declared]:
        rowid = {name.lower(): Declared(name, "integer", Family.EXACT) for name in self.primary_key}
        folded = {column.name.lower(): column for column in self.declared}
        return rowid | folded | {column.name: column for column in self.declared}

    @cached_property
    def keys(self) -> list[Column]:
        return [self.column(name) for name in self.primary_key]

    def aliased(self, alias: str) -> Self:
        return replace(self, alias=alias)

    def column(self, name: str) -> Column:
        """The column of this name, in any letter case, or else the JSON field that it spells."""
        for end in range(len(name), 0, -1):
            declared = self._by_name.get(name[:end]) or self._by_name.get(name[:end].lower())
            if declared is None or name[end : end + 1] not in {"", ".", "["}:
                continue
            path = json_path(name[end:])
            if name[end:] and not path:
                continue
            if path and declared.family not in {Family.JSON, Family.TEXT}:
                raise DqError(f"{declared.name} is {declared.type}, so it has no JSON fields")
            stored = self.sql.c[declared.name]
            return self.column_class(declared.name + name[end:], stored, declared, path)
        known = (column.name for column in self.declared)
        raise DqError(
            f"{self.stands_for or self.name} has no column {name!r}{did_you_mean(name, known)}"
        )


class Snapshot(Connected):
    """One connection, in one read-only transaction, whose every query has a time limit."""

    grouping_hint: ClassVar[str] = ""
    exact: ClassVar[bool] = True
    """Whether its columns give every check the meaning that the docs state."""

    def __init__(self, engine: sa.Engine, timeout: dt.timedelta) -> None:
        self.timeout = timeout
        self.stand_ins: dict[str, str] = {}
        """The tables to read in place of others, by the name of the other."""
        super().__init__(engine)

    def rows(self, query: sa.Executable | str) -> list[Sequence[Any]]:
        with self.streaming(query) as result:
            return list(result)

    @contextmanager
    def streaming(self, query: sa.Executable | str) -> Iterator[sa.CursorResult[Any]]:
        """The query's rows, of which only a few are in memory at a time."""
        options = {"stream_results": True, "no_parameters": isinstance(query, str)}
        with self.timed():
            if isinstance(query, str):
                result = self.connection.exec_driver_sql(query, execution_options=options)
            else:
                result = self.connection.execute(query, execution_options=options)
            with result:
                yield result

    @contextmanager
    def timed(self) -> Iterator[None]:
        self.deadline = time.monotonic() + self.timeout.total_seconds()
        with self._translating_errors():
            yield
        # MySQL answers some queries that it cut short, such as a lone SLEEP, as if they had ended.
        if time.monotonic() > self.deadline:
            raise self.timed_out()

    def recover(self) -> None:
        """Makes the transaction usable again after a query has failed."""

    def timed_out(self) -> QueryTimeout:
        limit = f"{self.timeout.total_seconds():g} s"
        return QueryTimeout(
            f"stopped at the time limit of {limit}; `timeout` in sources.yml sets it"
        )

    def as_typed(self, query: sa.ClauseElement) -> str:
        """The SQL as a user would type it."""
        return str(query.compile(dialect=self._as_typed, compile_kwargs={"literal_binds": True}))

    def table(self, name: str) -> Table:
        """The table or view `name`, which may be `schema.table`."""
        if name in self.stand_ins:
            bare = name.rpartition(".")[2]
            return replace(self.table(self.stand_ins[name]), alias=bare, stands_for=bare)
        schema, _, inner = name.partition(".")
        if found := self.describe(name, None) or (inner and self.describe(inner, schema)):
            return found
        raise DqError(f"there is no table {name!r}{did_you_mean(name, self.table_names())}")

    def first_rows(self, query: str, limit: int) -> tuple[list[str], list[Sequence[Any]]]:
        """The column names and first rows of a SELECT that the user wrote."""
        with self.streaming(query) as result:
            return list(result.keys()), list(islice(result, limit))

    def count_rows(self, query: str, width: int) -> int:
        """Of a SELECT that the user wrote. Naming its columns anew allows a repeated name."""
        columns = ", ".join(f"c{n}" for n in range(width))
        counting = f"WITH dq_bad ({columns}) AS ({query}\n) SELECT COUNT(*) FROM dq_bad"
        return int(self.rows(counting)[0][0])

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def describe(self, name: str, schema: str | None) -> Table | None: ...

    @abstractmethod
    def table_names(self) -> Iterable[str]: ...

    @abstractmethod
    def local(self, moment: dt.datetime) -> str:
        """A moment that has a time zone, as the database's own clock shows it."""

    @abstractmethod
    def in_utc(self, column: Column) -> Sql:
        """The column's moments in UTC. Those that name no zone are in the server's."""

    @abstractmethod
    def sum(self, number: Sql) -> Sql: ...

    @abstractmethod
    def stdev(self, number: Sql) -> Sql: ...

    @abstractmethod
    def add_up_to(self, columns: list[Column], total: Any) -> Sql: ...

    @abstractmethod
    def is_among(self, child: Column, parent: Column, scale: Scale) -> Sql:
        """Whether some row of the parent's table has the child's value."""

    @abstractmethod
    def for_pasting(self, query: str) -> str | None:
        """The query as the database's own client can run it, if it can."""
