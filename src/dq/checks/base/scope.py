"""What a rule is given: a check, and the rows that it checks."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Protocol, TypeVar, cast

import sqlalchemy as sa
from sqlalchemy.sql.operators import custom_op

from dq.checks.base.identity import Identity, JudgedColumns
from dq.db.column import Column, Sql
from dq.db.preview import Lens
from dq.db.schema import Family
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select
from dq.db.users_sql import UsersSql
from dq.model.errors import DqError
from dq.model.figures import FigureHistory
from dq.model.names import named_columns
from dq.model.results import Samples
from dq.model.row_ids import KnownRows
from dq.model.scales import Scale, moment_text, typed_as
from dq.privacy.policy import Policy
from dq.project.suites.syntax import SqlPart, Syntax

T = TypeVar("T")

ONE: Sql = sa.literal_column("1")
_TRUE: Sql = sa.literal_column("TRUE")
_ALL_ROWS: Sql = sa.func.count()
_IS_NOT = custom_op[bool]("IS NOT", is_comparison=True)


class KeysUnless(sa.Grouping[Any]):
    """Asked like an aggregate. It gives the other rows' `listable_key`s, or None if too many."""

    inherit_cache = True


def users_condition(where: str | None) -> list[Sql]:
    if not where:
        return []
    # The line break ends a trailing comment.
    end = "\n" if "--" in where or "#" in where else ""
    return [sa.literal_column(f"({where.strip()}{end})")]


def is_not_true(condition: Sql) -> Sql:
    return sa.BinaryExpression(sa.Grouping(condition), _TRUE, _IS_NOT, type_=sa.Boolean())


@dataclass(frozen=True, eq=False)
class Batch:
    """The rows that a suite checks."""

    db: Snapshot
    table: Table
    where: str | None
    policy: Policy
    lens: Lens = field(default_factory=Lens)
    """Other tables and the user's SQL are read through it."""
    only: Sql | None = None
    """Picks the rows that are read. All others were good, and are unchanged."""
    _shared: dict[object, object] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_partial(self) -> bool:
        return self.only is not None

    def serving(self, scopes: Iterable["Scope"]) -> AbstractContextManager[None]:
        """Puts this thread's queries down to these checks."""
        return self.db.log.serving(scope.check_id for scope in scopes)

    def shared(self, make: Callable[["Batch"], T]) -> T:
        """One for all of its checks."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return cast(T, self._shared[make])

    def select(self, *expressions: Sql) -> sa.Select[Any]:
        query = select(*expressions).select_from(self.table.sql)
        query = query.where(*users_condition(self.where))
        return query if self.only is None else query.where(self.only)

    @cached_property
    def local(self) -> Callable[[dt.datetime], str]:
        """`db.local`, which is a query, and which each group of a check would ask again."""
        return cache(self.db.local)

    @cached_property
    def identity(self) -> Identity:
        return Identity.of_table(self.table)

    @cached_property
    def listable_key(self) -> Sql | None:
        """The primary key, if it is one integer and the database can list those in an aggregate."""
        is_integer = self.numeric_key is not None and "int" in self.table.keys[0].declared.type
        is_plain = not (self.table.query or self.table.is_partitioned)
        return self.numeric_key if is_integer and is_plain and self.db.lists else None

    @cached_property
    def numeric_key(self) -> Sql | None:
        """The primary key, if it is one number: a cheap way to say where in the table a row is."""
        keys = self.table.keys
        return keys[0].stored if len(keys) == 1 and keys[0].family is Family.EXACT else None


class Expectation(Protocol):
    """A check as GX knows it. Rules reach GX only through this."""

    @property
    def arguments(self) -> dict[str, Any]:
        """With the defaults filled in."""

    @property
    def kind(self) -> Syntax | None:
        """A plugin has none, unless it only gives a built-in expectation defaults."""

    @property
    def statement(self) -> list[str]:
        """What it asks, in words."""

    def passes(self, metrics: dict[str, Any], **exact: Any) -> bool: ...

    def passes_figure(self, figure: Any, **exact: Any) -> bool: ...

    def passes_rows(self, bad: int, checked: int) -> bool: ...

    def stock(self, connection: sa.Connection, rows: sa.Select[Any]) -> Any:
        """It, on GX's own engine."""


@dataclass(frozen=True, eq=False)
class Scope:
    """One check, and the rows that it checks."""

    batch: Batch
    gx: Expectation
    where: str | None
    past: FigureHistory | None = None
    memory: KnownRows = field(default_factory=KnownRows)
    skipped: Sql | None = None
    """Picks the rows that are kept from the rule, because they cannot be read."""
    period: tuple[Sql, ...] = ()
    """Rows that differ in these are never checked together, so they may share a value."""
    rewritten: Mapping[str, str] = field(default_factory=dict)
    """SQL that runs in place of these arguments."""
    moved_from: "Scope | None" = None
    """The check on its stored table, if it now reads other rows."""
    check_id: str = ""
    dated_by: tuple[str, ...] = ()
    """The columns that tell which day's a row is."""
    parents: Sequence[tuple[str, str]] = ()
    """Each column that its suite's `references` name, with its table.column."""

    @property
    def arguments(self) -> dict[str, Any]:
        return {**self.gx.arguments, **self.rewritten}

    def sql(self, part: SqlPart) -> list[str]:
        """Its arguments that hold such SQL."""
        return self.gx.kind.sql_in(self.arguments, part) if self.gx.kind else []

    def condition(self, key: str) -> Sql:
        """The argument, which the user wrote in SQL."""
        (condition,) = users_condition(self.batch.lens.redirected(self.arguments[key]))
        return condition

    @property
    def db(self) -> Snapshot:
        return self.batch.db

    @cached_property
    def columns(self) -> list[Column]:
        return [self.batch.table.column(name) for name in named_columns(self.arguments)]

    @property
    def column(self) -> Column:
        return self.columns[0]

    @cached_property
    def shown(self) -> list[Column]:
        """The columns of a sample row."""
        keys = self.batch.table.keys
        names = {key.name for key in keys}
        return keys + [c for c in self.columns or self.in_condition if c.name not in names]

    @cached_property
    def judged(self) -> JudgedColumns:
        """Where it names no column, it may read any."""
        table = self.batch.table
        return self.judging(self.columns or self.in_condition or map(table.column, table.fields))

    def judging(self, columns: Iterable[Column]) -> JudgedColumns:
        if not self.memory.wants_faults:
            return JudgedColumns([])
        return JudgedColumns([*columns, *map(self.batch.table.column, self.dated_by)])

    @property
    def in_condition(self) -> list[Column]:
        """The table's columns that its own conditions name."""
        table, conditions = self.batch.table, self.sql(SqlPart.CONDITION)
        parsed = (UsersSql.on(self.db.connection, condition) for condition in conditions)
        named = dict.fromkeys(name for sql in parsed for name in sql.columns_among(table.fields))
        return [table.column(name) for name in named]

    def samples(self, rows: Sequence[Sequence[Any]]) -> Samples | None:
        """Samples from rows that hold each `shown` column."""
        if not self.shown:
            return None
        cells = [[c.show(cell) for c, cell in zip(self.shown, row, strict=False)] for row in rows]
        return Samples([column.name for column in self.shown], cells, len(self.batch.table.keys))

    @property
    def _conditions(self) -> list[Sql]:
        return users_condition(self.where) + ([] if self.skipped is None else [~self.skipped])

    def select(self, *expressions: Sql) -> sa.Select[Any]:
        return self.batch.select(*expressions).where(*self._conditions)

    def for_sorting(self, *expressions: Sql, where: Sql) -> sa.Subquery:
        return self.batch.table.for_sorting(self.select(*expressions).where(where))

    def all_columns(self, *conditions: Sql) -> sa.Select[Any]:
        return self.select().add_columns(*self.batch.table.star).where(*conditions)

    def on_every_row(self) -> "Scope":
        return replace(self, batch=replace(self.batch, only=None))

    def has_row(self, condition: Sql) -> bool:
        """Among all of its rows, even those that are not read."""
        query = self.on_every_row().select(ONE).where(condition).limit(1)
        return bool(self.db.rows(query.execution_options(typical=[[1]])))

    def within(self, condition: Sql) -> Sql:
        return sa.and_(*self._conditions, condition)

    def excused(self, good: Sql, checked: Sql) -> Sql:
        """True of each row that is not bad. A good row needs no more than `good` worked out."""
        unchecked = [] if checked is sa.true() else [is_not_true(checked)]
        return sa.or_(*map(is_not_true, self._conditions), sa.Grouping(good), *unchecked)

    def only(self, value: Sql) -> Sql:
        """`value` in this check's rows and NULL in the others, for the pass that checks share."""
        return sa.case((self.within(sa.true()), value)) if self._conditions else value

    def count(self, condition: Sql | None = None) -> Sql:
        if condition is None or condition is sa.true():
            return sa.func.count(self.only(ONE)) if self._conditions else _ALL_ROWS
        return sa.func.count(sa.case((self.within(condition), ONE)))

    def count_values(self, column: Column) -> Sql:
        return self.count() if column.never_null else sa.func.count(self.only(column.value))

    def typed(self, scale: Scale, written: object) -> Any:
        """An argument as a value on `scale`, or None if it isn't on it."""
        value = None if written is None else typed_as(scale, written)
        if isinstance(value, dt.datetime):
            return self.batch.local(value) if value.tzinfo else moment_text(value)
        return value

    def bound(self, scale: Scale, written: object) -> Any:
        value = self.typed(scale, written)
        if value is None and written is not None:
            raise DqError(f"the check needs {scale.value} in place of {written}")
        return value
