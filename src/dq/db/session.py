"""One connection: what reading a database and writing to it have in common."""

import datetime as dt
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeVar

import sqlalchemy as sa

from dq.db.connecting import lately
from dq.db.errors import ConnectionLost, GaveWay, QueryTimeout
from dq.db.lock_monitor import LockMonitor
from dq.db.schema import ForeignKey, Index
from dq.db.table import Table
from dq.db.table_limit import TableLimit
from dq.model.errors import DqError, did_you_mean
from dq.model.results import NO_TABLE

T = TypeVar("T")

_NOT_PLAIN = re.compile(r"[^\w.-]")


class Session(ABC):
    """Its driver's errors become ours."""

    comment = ""
    database: str | None = None
    timeout: dt.timedelta
    """Of one statement."""
    table_limit = TableLimit()
    guard: LockMonitor | None = None
    _ended_by: BaseException | None = None

    @property
    def ended_by(self) -> BaseException | None:
        """Why it was ended early. Every query raises this from then on."""
        return self._ended_by

    def end(self, cause: BaseException) -> None:
        """The first cause stands. The watcher then ends the queries on the server."""
        self._ended_by = self._ended_by or cause

    def raise_if_ended(self) -> None:
        if late := self.overrun():
            self.end(late)
        if self.ended_by:
            raise self.ended_by from None

    def overrun(self) -> QueryTimeout | None:
        """Of a time limit that the server does not keep by itself."""
        return self.table_limit.error() if self.table_limit.is_over else None

    def timed_out(self) -> QueryTimeout:
        if self.table_limit.is_over:
            return self.table_limit.error()
        limit = f"{self.timeout.total_seconds():g} s"
        return QueryTimeout(
            f"stopped at the time limit of {limit}; `timeout` in sources.yml sets it"
        )

    @property
    def may_be_in_the_way(self) -> bool:
        return True

    def give_way(self) -> None:
        self.end(GaveWay())

    def connect(self, engine: sa.Engine) -> None:
        with self._translating_errors():
            self.connection = engine.connect()
        self._as_typed = _as_typed(engine.dialect)

        @sa.event.listens_for(self.connection, "before_cursor_execute", retval=True)
        def sending(_: Any, __: Any, statement: str, values: Any, *___: Any) -> tuple[str, Any]:
            return self._before_sending(statement), values

    def sign(self, **names: str | None) -> None:
        """Starts each statement with a comment, for the process list and the slow log."""
        words = (f"{key}={_NOT_PLAIN.sub('_', name)}" for key, name in names.items() if name)
        self.comment = f"/* dq {' '.join(words)} */ "

    def _before_sending(self, statement: str) -> str:
        """Returns it as it is to be sent."""
        return self.comment + statement

    def lock_monitor(self) -> LockMonitor | None:
        """None where there is no server, or no known way to watch it."""
        return None

    def run(
        self, statement: sa.Executable | str, **options: Any
    ) -> "sa.CursorResult[*tuple[Any, ...]]":
        with self._translating_errors():
            if isinstance(statement, str):
                options["no_parameters"] = True
                return self.connection.exec_driver_sql(statement, execution_options=options)
            return self.connection.execute(statement, execution_options=options)

    def rows(self, query: sa.Executable | str) -> list[Sequence[Any]]:
        return list(self.run(query))

    def lately(self, ask: Callable[[], T]) -> T:
        """Of the server, and so the same for each table."""
        return lately(self.connection, ask.__name__, ask)

    def ask(self, query: str, **values: object) -> list[Any]:
        """Asks the catalogue. The query names its values, as in `WHERE name = :name`."""
        return self.rows(of_catalogue(query).params(**values))

    def quoted(self, name: str | None, schema: str | None = None) -> str:
        quote = self._as_typed.identifier_preparer.quote_identifier
        return ".".join(quote(part) for part in (schema, name) if part)

    def as_typed(self, query: sa.ClauseElement) -> str:
        """The SQL as a user would type it."""
        return str(query.compile(dialect=self._as_typed, compile_kwargs={"literal_binds": True}))

    def find(self, name: str) -> Table | None:
        """The table or view `name`, which may be `schema.table`."""
        schema, _, inner = name.partition(".")
        return self.describe(name, None) or (self.describe(inner, schema) if inner else None)

    def split_column(self, name: str) -> tuple[str, str]:
        """table.column or schema.table.column, and either may go on into a JSON field."""
        parts = name.split(".")
        end = 2 if len(parts) > 2 and not self.describe(parts[0], None) else 1
        return ".".join(parts[:end]), ".".join(parts[end:])

    def table(self, name: str) -> Table:
        if found := self.find(name):
            return found
        raise DqError(f"{NO_TABLE} {name!r}{did_you_mean(name, self.table_names())}")

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.SQLAlchemyError as error:
            self.raise_if_ended()
            if isinstance(error, sa.exc.DBAPIError):
                raise self.translate(error.orig) from None
            if isinstance(error, sa.exc.PendingRollbackError):
                raise ConnectionLost("the connection to the database was lost") from None
            raise

    @abstractmethod
    def translate(self, error: Any) -> Exception:
        """Our error for the driver's."""

    @abstractmethod
    def table_names(self) -> Iterable[str]: ...

    def column_names(self) -> dict[str, list[str]]:
        """Of each table, where one question gives them all."""
        return {}

    def tables_with(self, column: str) -> Iterable[str]:
        """Those that may have a column of this name, however it is spelled."""
        return self.table_names()

    @abstractmethod
    def describe(self, name: str, schema: str | None) -> Table | None: ...

    def view_query(self, view: Table) -> str | None:
        """The view's definition, if this login may read it."""
        with self._translating_errors(), suppress(NotImplementedError, sa.exc.NoSuchTableError):
            return sa.inspect(self.connection).get_view_definition(view.name, view.schema)
        return None

    def indexes(self, name: str | None = None, schema: str | None = None) -> dict[str, list[Index]]:
        """By table, of one or of all. By default none: warehouses do not enforce their keys."""
        return {}

    def foreign_keys(self, table: Table) -> list[ForeignKey]:
        return []

    def last_serial(self, table: Table, column: str) -> int | None:
        """The highest number that its counter has given out. None if this login may not know."""
        return 0

    def check_constraints(self, table: Table) -> list[str]:
        """The names of those that are enforced."""
        with self._translating_errors():
            found = sa.inspect(self.connection).get_check_constraints(table.name, table.schema)
        return [name for each in found if (name := each["name"])]

    def cascaded_columns(self, table: Table) -> set[str]:
        """Those that a change to a parent may write."""
        return {name for key in self.foreign_keys(table) for name in key.child.columns}

    def inheritance(self, table: Table) -> tuple[list[str], list[str]]:
        """The tables that its rows are part of, and those that hold a part of its own."""
        return [], []

    def keys_to(self, parent: Table) -> tuple[list[ForeignKey], bool]:
        """The foreign keys that refer to the table, and whether the login is sure to see all."""
        return [], False


@lru_cache
def _as_typed(dialect: sa.Dialect) -> Any:
    """The same SQL, but with no doubled percent signs. Each engine has its own."""
    return type(dialect)(paramstyle="named")  # type: ignore[call-arg]


@lru_cache
def of_catalogue(query: str) -> sa.TextClause:
    return sa.text(query).execution_options(of_catalogue=True)
