"""What a load needs of a database."""

import hashlib
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar, TypeAlias

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.errors import ConnectionLost
from dq.db.schema import Declared, ForeignKey, Index
from dq.db.session import Session
from dq.db.table import Table
from dq.model.errors import DqError

Values = Sequence[str | None]
"""Plain spellings: -1234.5, 2026-03-04 05:06:07 (with +00:00 if the file gave a zone), hex."""
Select: TypeAlias = "sa.Select[*tuple[Any, ...]]"

INCOMING = "dq_incoming"
LINE = "dq_line"


def is_ours(table: str) -> bool:
    """Whether a load made the table for its own use."""
    return re.fullmatch("dq_[a-z]+_[0-9a-f]{16}", table) is not None


def same_key(key: Index, a: sa.FromClause, b: sa.FromClause) -> Sql:
    """As the key's index compares."""
    ours: list[Sql] = [a.c[name] for name in key.columns]
    if key.collations:
        ours = [column.collate(name) for column, name in zip(ours, key.collations, strict=True)]
    return sa.and_(*(column == b.c[name] for column, name in zip(ours, key.columns, strict=True)))


class Writer(Session):
    """One connection that may write, and one table. It commits each statement on its own."""

    begin_statement: ClassVar[str]
    database: str | None = None

    def __init__(self, engine: sa.Engine) -> None:
        self.connect(engine)
        self.connection.execution_options(isolation_level="AUTOCOMMIT")

    def aim_at(self, name: str) -> None:
        self.target = self.table(name)
        if self.target.is_view:
            raise DqError(f"{name} is a view; load the table behind it")

    def name_for(self, purpose: str) -> str:
        """The same for each load of the table, so that one finds what a killed one left."""
        place = f"{self.target.schema or self.database}.{self.target.name}"
        return f"dq_{purpose}_{hashlib.sha256(place.encode()).hexdigest()[:16]}"

    def drop(self, name: str) -> None:
        self.run(f"DROP TABLE IF EXISTS {self.quoted(name, self.target.schema)}")

    def create_incoming(self, fields: Iterable[Declared]) -> None:
        """A table of the session's own, with the target's types and none of its rules."""
        columns = ""
        for each in fields:
            collation = f"COLLATE {each.collation}" if each.collation else ""
            columns += f", {self.quoted(each.name)} {each.type} {collation} NULL"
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
    def foreign_keys(self, table: Table, *, as_parent: bool = False) -> list[ForeignKey]: ...

    @abstractmethod
    def locked(self) -> AbstractContextManager[None]:
        """Waits for any other load of the table. The lock ends with the process."""

    @abstractmethod
    def create_like_target(self, name: str) -> None:
        """With its defaults, keys and CHECK constraints, but no foreign key and no trigger."""

    @abstractmethod
    def insertion(
        self, fields: Sequence[Declared], lines: Sequence[int], columns: list[Values]
    ) -> Callable[[], None]:
        """Prepares a call that adds all of the rows to the incoming table, or none."""

    @abstractmethod
    def next_serial(self) -> int:
        """The number that the table's own counter would give next."""

    @abstractmethod
    def number_incoming(self, column: str, first: int) -> None:
        """Numbers the rows in which the column is NULL, in the order of their lines."""

    @abstractmethod
    def delete_matching(self, rows: sa.TableClause, key: Index, among: Select) -> sa.Delete:
        """Deletes the rows whose key is among the selected ones."""

    @abstractmethod
    def differ(self, field: Declared, a: Sql, b: Sql) -> Sql:
        """Exactly, whatever the collation. NULL equals NULL."""

    @abstractmethod
    def may_have_triggers(self) -> bool: ...
