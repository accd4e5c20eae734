"""A table or a view, as every part of dq sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.sql.visitors import iterate

from dq.db.column import Column, Sql, json_path
from dq.db.schema import Declared, Family, Index
from dq.model.errors import DqError, did_you_mean


def select(*expressions: Sql) -> sa.Select[Any]:
    """A SELECT whose result columns are c0, c1 and so on, whatever they hold."""
    return sa.select(*(part.label(f"c{n}") for n, part in enumerate(expressions)))


def table_clause(name: str, columns: Iterable[str], schema: str | None = None) -> sa.TableClause:
    return sa.table(
        sa.quoted_name(name, True),
        *(sa.column(sa.quoted_name(column, True)) for column in columns),
        schema=schema and sa.quoted_name(schema, True),
    )


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    schema: str | None
    declared: list[Declared]
    indexes: list[Index]
    """The primary key first."""
    column_class: type[Column]
    is_view: bool = False
    row_id: str | None = None
    """A hidden column that tells rows apart where there is no primary key."""
    is_partly_granted: bool = False
    """It has more columns, which this login may not read."""
    is_partitioned: bool = False
    """A row may lie in a partition where no key and no lookup reaches it."""
    engine: str | None = None
    alias: str | None = None
    query: str | None = None
    """Gives its rows, in place of the stored ones."""
    line: str | None = None
    """A hidden column of `query`: the line of a row that is being loaded, and otherwise NULL."""

    @cached_property
    def fields(self) -> dict[str, Declared]:
        return {column.name: column for column in self.declared}

    @property
    def types(self) -> dict[str, str]:
        return {column.name: column.type for column in self.declared}

    @property
    def primary_key(self) -> list[str]:
        declared = (list(index.columns) for index in self.indexes if index.is_primary)
        return next(declared, [self.row_id] if self.row_id else [])

    @property
    def unique_keys(self) -> list[Index]:
        return [index for index in self.indexes if index.is_unique]

    def cannot_repeat(self, columns: Iterable[Column], *, nulls_count: bool) -> bool:
        """Whether a key proves that no two rows are alike in all of these.

        What a collation tells apart also differs exactly, but to a key no NULL repeats another.
        """
        names = {
            c.name for c in columns if c.repeats_as_stored and (c.never_null or not nulls_count)
        }
        return any(key.is_enforced and names.issuperset(key.columns) for key in self.unique_keys)

    @property
    def writable(self) -> list[str]:
        return [column.name for column in self.declared if not column.is_generated]

    @property
    def serial(self) -> str | None:
        return next((column.name for column in self.declared if column.is_serial), None)

    @cached_property
    def sql(self) -> sa.FromClause:
        names = dict.fromkeys([*self.fields, *self.primary_key, *filter(None, [self.line])])
        if self.query:
            columns: list[Sql] = [sa.column(sa.quoted_name(name, True)) for name in names]
            rows = sa.text(self.query.replace(":", "\\:")).columns(*columns)
            return rows.subquery(sa.quoted_name(self.alias or self.name, True))
        table = table_clause(self.name, names, self.schema)
        return table.alias(self.alias) if self.alias else table

    @property
    def star(self) -> list[Sql]:
        """All of the columns that this login may read."""
        if self.is_partly_granted or self.line:
            return [self.sql.c[name] for name in self.fields]
        return [sa.literal_column("*")]

    @cached_property
    def keys(self) -> list[Column]:
        return [self.column(name) for name in self.primary_key]

    def for_sorting(self, rows: sa.Select[Any]) -> sa.Subquery:
        """A query on this table, as rows to sort or group, whatever the size of its documents."""
        bulky = self.column_class.sorted_whole
        if any(column.family in bulky for column in self.declared):
            # A generated column brings along the document that it is made from.
            names = [c.name.lower() for c in self.declared if c.family in bulky or c.is_generated]
            # Users' conditions are among these, as text.
            read = [p.name.lower() for p in iterate(rows) if isinstance(p, sa.ColumnClause)]
            if any(name in part for name in names for part in read):
                # A limit makes the server work these rows out before it sorts them.
                rows = rows.limit(2**63 - 1)
        return rows.correlate(None).subquery("dq_unsorted")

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
            is_indexed = any(i.is_ordered and i.columns[0] == declared.name for i in self.indexes)
            return self.column_class(declared.name + name[end:], stored, declared, path, is_indexed)
        hint = did_you_mean(name, self.fields)
        granted = " that this login may read" if self.is_partly_granted else ""
        raise DqError(f"{self.name} has no column {name!r}{granted}{hint}")

    @cached_property
    def _by_name(self) -> dict[str, Declared]:
        hidden = (
            {self.row_id: Declared(self.row_id, "integer", Family.EXACT)} if self.row_id else {}
        )
        return hidden | {column.name.lower(): column for column in self.declared} | self.fields


def numbered(query: str, width: int, selected: str) -> str:
    """Selects from a user's query, with its columns named c0, c1 and so on."""
    every = ", ".join(f"c{n}" for n in range(width))
    return f"WITH dq_bad ({every}) AS ({query}\n) SELECT {selected} FROM dq_bad"
