"""A database as it will be after a load: whatever would read the table reads its future rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.schema import Family, Index
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select, table_clause
from dq.db.users_sql import TableName, UsersSql
from dq.db.writer import LINE, Select, same_key
from dq.model.errors import DqError


@dataclass(frozen=True)
class StandIn:
    """The rows of a load, which checks read as if they were in their table already."""

    name: str
    """Of the staging table, with its schema if it needs one. It may have a column for the line."""
    key: Index | None = None
    """By which its rows replace live ones. With none, they are all that the table will hold."""
    bad_lines: dict[tuple[str, str], Sequence[int]] = field(default_factory=dict, compare=False)
    """The audit fills this in, by suite and check."""


class Opaque(DqError):
    def __init__(self, cause: str, view: str | None = None) -> None:
        super().__init__(f"{cause}, so it cannot be made to read the rows that are being loaded")
        self.view = view
        """The one whose definition this login may not read."""


class Lens:
    """How tables and users' SQL are read: here, as they are."""

    def of(self, table: Table) -> Table:
        return table

    def redirected(self, text: str) -> str:
        return text


class Preview(Lens):
    def __init__(self, db: Snapshot, table: str, stand_in: StandIn) -> None:
        self._db, self.stand_in = db, stand_in
        self.live, staging = db.table(table), db.table(stand_in.name)
        self._line: Sql = sa.literal_column(LINE if LINE in staging.fields else "0")
        names = self.live.sql.c.keys()
        # With its schema, no CTE of the user's can take the name.
        schema = self.live.schema or db.database or db.connection.dialect.default_schema_name
        self._old = table_clause(self.live.name, names, schema).alias("dq_old")
        self._new = table_clause(staging.name, names, staging.schema).alias("dq_new")
        self._query_for = cache(self._find_query)
        self._functions = cache(db.stored_functions)
        self.incoming = self._reading(self._staged(names, with_line=True))
        self.whole = self._overlay() if stand_in.key else self.incoming

    def of(self, table: Table) -> Table:
        """The very same table, unless the load changes its rows."""
        if self._is_live(table):
            return self.whole
        query = self._view_query(table) if table.is_view else None
        return replace(table, query=query) if query else table

    def sharing(self, column: str) -> Table:
        """The incoming rows, and at least those others that have one of their values here."""
        declared = self.live.fields[column]
        is_plain = declared.type and declared.family not in {Family.JSON, Family.GEOMETRY}
        if not (self.stand_in.key and is_plain):
            return self.whole
        return self._overlay(self._old.c[column].in_(sa.select(self._new.c[column])))

    def may_remove(self, column: str) -> bool:
        """Whether a value may leave the column or JSON field."""
        if not self.stand_in.key:
            return True
        old, new = self.live.aliased("dq_old"), self.incoming.aliased("dq_incoming")
        before, after = old.column(column), new.column(column)
        changed = select(sa.literal_column("1")).where(
            same_key(self.stand_in.key, old.sql, new.sql), ~before.same(before.key, after.key)
        )
        return bool(self._db.rows(changed.limit(1)))

    def redirected(self, text: str, what: str = "its SQL") -> str:
        """A user's query or condition. It is the same text, unless it reads the table."""
        sql = UsersSql.on(self._db.connection, text)
        if sql.tree is None:
            raise Opaque(f"{what} cannot be parsed")
        if called := sql.stored_functions(self._functions()):
            raise Opaque(f"{what} calls the stored function {min(called)}")
        return sql.reading(self._query_for)

    def _find_query(self, name: TableName) -> str | None:
        table = self._db.describe(name.name, name.schema)
        if table and self._is_live(table):
            names = list(self.live.fields)
            kept = [self._kept(names, with_line=False)] if self.stand_in.key else []
            return self._db.as_typed(sa.union_all(self._staged(names, with_line=False), *kept))
        return self._view_query(table) if table and table.is_view else None

    def _view_query(self, view: Table) -> str | None:
        if not (definition := self._db.view_query(view)):
            raise Opaque(
                f"this login needs SHOW VIEW to see what the view {view.name} reads", view.name
            )
        query = UsersSql.on(self._db.connection, definition).without_create
        redirected = self.redirected(query, f"the view {view.name}")
        if redirected == query:
            return None
        columns = ", ".join(map(self._db.quoted, view.fields))
        return f"WITH dq_view ({columns}) AS ({redirected}\n) SELECT * FROM dq_view"

    def _is_live(self, table: Table) -> bool:
        ours, theirs = ((t.schema or self._db.database or "").lower() for t in (self.live, table))
        return (ours, self.live.name) == (theirs, table.name)

    def _staged(self, names: Sequence[str], with_line: bool) -> Select:
        rows = sa.select(*(self._new.c[name].label(name) for name in names))
        return rows.add_columns(self._line.label(LINE)) if with_line else rows

    def _kept(self, names: Sequence[str], with_line: bool) -> Select:
        assert self.stand_in.key
        replaced = sa.exists().where(same_key(self.stand_in.key, self._new, self._old))
        rows = sa.select(*(self._old.c[name].label(name) for name in names)).where(~replaced)
        return rows.add_columns(sa.null().label(LINE)) if with_line else rows

    def _overlay(self, *conditions: Sql) -> Table:
        names = self.live.sql.c.keys()
        kept = self._kept(names, with_line=True).where(*conditions)
        table = self._reading(sa.union_all(self._staged(names, with_line=True), kept))
        return replace(table, indexes=[i._replace(is_ordered=False) for i in table.indexes])

    def _reading(self, rows: sa.ClauseElement) -> Table:
        # The future rows are under no index yet. They are only told apart by their primary key.
        indexes = [
            i._replace(is_enforced=i.is_enforced and i.is_primary) for i in self.live.indexes
        ]
        return replace(self.live, indexes=indexes, query=self._db.as_typed(rows), line=LINE)
