"""What a load needs of a database."""

import datetime as dt
import hashlib
import re
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from threading import RLock
from typing import Any, ClassVar, TypeAlias

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.errors import ConnectionLost, QueryError, QueryTimeout
from dq.db.schema import Declared, ForeignKey, Index, KeyEnd
from dq.db.session import Session
from dq.db.table import table_clause
from dq.model.errors import DqError

Values = Sequence[str | None]
"""Plain spellings: -1234.5, 2026-03-04 05:06:07 (with +00:00 if the file gave a zone), hex."""
Select: TypeAlias = "sa.Select[*tuple[Any, ...]]"

INCOMING = "dq_incoming"
CHANGES = "dq_changes"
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

    drop_temporary: ClassVar[str]
    serial_type: ClassVar[str]
    join_order_hint: ClassVar[str] = ""
    """Makes a SELECT read its tables in the order in which it names them."""
    unless_repeated: ClassVar[str]
    """Ends an INSERT into the staging table, which then passes over rows whose key is taken."""
    triggers_reach_other_rows: ClassVar[bool]
    """Of their own table."""
    database: str | None = None
    patience: float
    """For how many seconds to put up with someone who is in the way."""
    waits_for_rows = False
    """A write to a row that someone holds cannot be made to fail at once."""

    def __init__(self, engine: sa.Engine, timeout: dt.timedelta) -> None:
        self.timeout = timeout
        self._deadline: float | None = None
        self._is_in_transaction, self._committing = False, RLock()
        self.connect(engine)
        self.connection.execution_options(isolation_level="AUTOCOMMIT")

    def run(
        self, statement: sa.Executable | str, **options: Any
    ) -> "sa.CursorResult[*tuple[Any, ...]]":
        self.raise_if_ended()
        self._deadline = time.monotonic() + self.timeout.total_seconds()
        try:
            return super().run(statement, **options)
        finally:
            self._deadline = None

    def overrun(self) -> QueryTimeout | None:
        deadline = self._deadline
        return self.timed_out() if self.guard and deadline and time.monotonic() > deadline else None

    @property
    def may_be_in_the_way(self) -> bool:
        return self._is_in_transaction or self._deadline is not None

    def give_way(self) -> None:
        with self._committing:
            if self.may_be_in_the_way:
                super().give_way()

    def end(self, cause: BaseException) -> None:
        """Not during a commit, or nobody would know whether the rows were written."""
        with self._committing:
            super().end(cause)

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

    def create_temporary(self, name: str, fields: Iterable[Declared], columns: str) -> None:
        """A table of the session's own. The fields have the target's types, but not its rules."""
        for each in fields:
            collation = f"COLLATE {each.collation}" if each.collation else ""
            columns += f", {self.quoted(each.name)} {each.type} {collation} NULL"
        self.run(self.drop_temporary.format(name))
        self.run(f"CREATE TEMPORARY TABLE {name} ({columns})")

    def differ(self, names: Iterable[str], a: sa.FromClause, b: sa.FromClause) -> Sql:
        """Whether two rows do, exactly, in any of these columns. NULL equals NULL."""
        pairs = ([self._exact(self.target.fields[n], t.c[n]) for t in (a, b)] for n in names)
        return sa.or_(sa.false(), *(ours.is_distinct_from(theirs) for ours, theirs in pairs))

    def claim(
        self, query: Select, rows: sa.FromClause, key: Index | None = None, *, shared: bool = False
    ) -> None:
        """Locks the rows that the query finds, by the key if any, or raises `TryAgain` at once."""

    @contextmanager
    def transaction(self, begin: str = "BEGIN") -> Iterator[None]:
        self.run(begin)
        self._is_in_transaction = True
        try:
            yield
            with self._committing:
                self.run("COMMIT")
        except BaseException:
            # The database may have rolled back already.
            with suppress(DqError, ConnectionLost):
                self.run("ROLLBACK")
            raise
        finally:
            self._is_in_transaction = False

    @abstractmethod
    def publishing(self) -> AbstractContextManager[None]:
        """A transaction under the database's foreign-key checks, which keeps nobody waiting."""

    def can_read(self, side: KeyEnd) -> bool:
        schema, name, columns = side
        try:
            self.run(sa.select(table_clause(name, columns, schema)).limit(0))
        except QueryError:
            return False
        return True

    def may_cascade(self, key: ForeignKey) -> bool:
        """Whether the database might change the child, rather than refuse to orphan it."""
        return True

    @abstractmethod
    def locked(self) -> AbstractContextManager[None]:
        """Waits for any other load of the table. The lock ends with the process."""

    @abstractmethod
    def create_like_target(self, name: str) -> None:
        """With its defaults, keys and CHECKs, and the line, but no foreign key and no trigger."""

    @abstractmethod
    def insertion(
        self, table: str, fields: Sequence[Declared], lines: Sequence[int], columns: list[Values]
    ) -> Callable[[], None]:
        """Prepares a call that adds all of the rows to the table, or none."""

    @abstractmethod
    def next_serial(self) -> int:
        """The number that the table's own counter would give next."""

    @abstractmethod
    def number_incoming(self, column: str, first: int) -> None:
        """Numbers the rows in which the column is NULL, in the order of their lines."""

    @abstractmethod
    def delete_rows(self, keys: sa.TableClause, key: Index, which: Sql) -> None:
        """Deletes the target's rows that have some of the keys, and touches no other."""

    @abstractmethod
    def update_rows(
        self,
        keys: sa.TableClause,
        key: Index,
        which: Sql,
        values: Mapping[str, Sql],
        *sources: sa.TableClause,
    ) -> int:
        """The values may come from rows of other tables that have the same key.

        `keys` may be the target itself. Returns how many rows were found.
        """

    @abstractmethod
    def _exact(self, field: Declared, value: Sql) -> Sql:
        """The value, such that no collation makes it equal to another."""

    @abstractmethod
    def may_have_triggers(self) -> bool: ...
