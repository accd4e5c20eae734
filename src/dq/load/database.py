"""What a load needs of a database."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar, TypeAlias

import sqlalchemy as sa

from dq.db.errors import ConnectionLost
from dq.db.session import Connected
from dq.load.converter import Values
from dq.load.rejects import Fault
from dq.load.target import Field, Key, Target
from dq.model.errors import DqError

Sql: TypeAlias = sa.ColumnElement[Any]
Result: TypeAlias = "sa.CursorResult[*tuple[Any, ...]]"
Select: TypeAlias = "sa.Select[*tuple[Any, ...]]"

INCOMING = "dq_incoming"
LINE = "dq_line"


class BadRow(Exception):
    """The database refused a statement for a row's sake. `detail` may quote a cell."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(fault.cause)
        self.fault, self.detail = fault, detail


class TryAgain(DqError):
    """Someone else was in the way."""


def table(name: str, columns: Iterable[str], schema: str | None = None) -> sa.TableClause:
    return sa.table(
        sa.quoted_name(name, True),
        *(sa.column(sa.quoted_name(column, True)) for column in columns),
        schema=schema and sa.quoted_name(schema, True),
    )


def same_key(key: Key, a: sa.FromClause, b: sa.FromClause) -> Sql:
    """As the key's index compares."""
    ours: list[Sql] = [a.c[name] for name in key.columns]
    if key.collations:
        ours = [column.collate(name) for column, name in zip(ours, key.collations, strict=True)]
    return sa.and_(*(column == b.c[name] for column, name in zip(ours, key.columns, strict=True)))


class Database(Connected):
    """One connection that may write, and one table. It commits each statement on its own."""

    begin_statement: ClassVar[str]
    target: Target

    def __init__(self, engine: sa.Engine) -> None:
        super().__init__(engine)
        self.connection.execution_options(isolation_level="AUTOCOMMIT")

    def run(self, statement: sa.Executable | str) -> Result:
        with self._translating_errors():
            if isinstance(statement, str):
                options = {"no_parameters": True}
                return self.connection.exec_driver_sql(statement, execution_options=options)
            return self.connection.execute(statement)

    def name_for(self, purpose: str) -> str:
        """The same for each load of the table, so that one finds what a killed one left."""
        place = f"{self.target.schema}.{self.target.name}"
        return f"dq_{purpose}_{hashlib.sha256(place.encode()).hexdigest()[:16]}"

    def drop(self, name: str) -> None:
        self.run(f"DROP TABLE IF EXISTS {self.quoted(name, self.target.schema)}")

    def create_incoming(self, fields: Iterable[Field]) -> None:
        """A table of the session's own, with the target's types and none of its rules."""
        columns = "".join(f", {self.quoted(each.name)} {each.definition} NULL" for each in fields)
        self.run(f"CREATE TEMPORARY TABLE {INCOMING} ({LINE} INTEGER PRIMARY KEY{columns})")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.run(self.begin_statement)
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            # The database may have rolled back already.
            with suppress(DqError, ConnectionLost):
                self.run("ROLLBACK")
            raise

    @abstractmethod
    def locked(self) -> AbstractContextManager[None]:
        """Waits for any other load of the table. The lock ends with the process."""

    @abstractmethod
    def create_like_target(self, name: str) -> None:
        """With its defaults, keys and CHECK constraints, but no foreign key and no trigger."""

    @abstractmethod
    def insertion(
        self, fields: Sequence[Field], lines: Sequence[int], columns: list[Values]
    ) -> Callable[[], None]:
        """Prepares a call that adds all of the rows to the incoming table, or none."""

    @abstractmethod
    def next_serial(self) -> int:
        """The number that the table's own counter would give next."""

    @abstractmethod
    def number_incoming(self, column: str, first: int) -> None:
        """Numbers the rows in which the column is NULL, in the order of their lines."""

    @abstractmethod
    def delete_matching(self, rows: sa.TableClause, key: Key, among: Select) -> sa.Delete:
        """Deletes the rows whose key is among the selected ones."""

    @abstractmethod
    def differ(self, field: Field, a: Sql, b: Sql) -> Sql:
        """Exactly, whatever the collation. NULL equals NULL."""

    @abstractmethod
    def may_have_triggers(self) -> bool: ...
