"""A snapshot of any other database that SQLAlchemy knows. GX writes the SQL of most checks."""

import datetime as dt
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from operator import add
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.engine.interfaces import ReflectedColumn

from dq.db.column import Column, Match, Sql, has_match
from dq.db.connecting import engine_for
from dq.db.errors import ConnectionLost, QueryError
from dq.db.schema import Declared, Family
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.model.errors import DqError
from dq.model.scales import Scale, moment_text

# Such a column is read as text.
warnings.filterwarnings("ignore", "Did not recognize type", sa.exc.SAWarning)

# The first that fits counts.
_FAMILIES: dict[Any, Family] = {
    sa.Float: Family.DOUBLE,
    (sa.Integer, sa.Numeric, sa.Boolean): Family.EXACT,
    sa.Date: Family.DATE,
    sa.DateTime: Family.DATETIME,
    sa.LargeBinary: Family.BINARY,
    sa.JSON: Family.JSON,
}


class PortableColumn(Column):
    same_operator = "IS NOT DISTINCT FROM"

    @property
    def missing(self) -> Sql:
        return self.value.is_(None)

    @property
    def json(self) -> Sql:
        raise DqError(f"JSON cannot be read on this database; check {self.name} through a view")

    @property
    def text(self) -> Sql:
        return sa.cast(self.value if self.path else self.stored, sa.Text)

    @property
    def length(self) -> Sql:
        return func.char_length(self.text)

    @property
    def key(self) -> Sql:
        return self.on(self.scale)

    @property
    def shown(self) -> Sql:
        return self.value

    def matches(self, pattern: str) -> Sql:
        return self.text.regexp_match(pattern)

    def always_on(self, scale: Scale) -> bool:
        return scale is self.scale

    def literal(self, scale: Scale, value: Any) -> Sql:
        if scale is Scale.NUMBER:
            return sa.literal_column(f"{value:f}")
        if scale is Scale.MOMENT:
            return sa.cast(sa.literal(value), sa.DateTime)
        return sa.literal(value.decode())

    def read(self, scale: Scale, fetched: Any) -> Any:
        is_text = scale is Scale.TEXT and isinstance(fetched, str)
        return fetched.encode() if is_text else super().read(scale, fetched)

    def _on(self, scale: Scale) -> Sql:
        if scale is Scale.TEXT:
            return self.text
        if scale is not self.scale:
            raise DqError(
                f"text cannot be read as {scale.value} on this database; cast it in a view"
            )
        return sa.cast(self.stored, sa.DateTime) if scale is Scale.MOMENT else self.stored


class Portable(Snapshot):
    exact = False
    tracks_changes = False
    column_class: ClassVar[type[Column]] = PortableColumn

    def __init__(self, url: sa.URL, timeout: dt.timedelta) -> None:
        super().__init__(engine_for(url), timeout)

    def begin(self) -> None:
        """There is no portable way to ask for a snapshot, a time limit or no writes."""

    def translate(self, error: Any) -> Exception:
        if not hasattr(self, "connection") or self.connection.invalidated:
            return ConnectionLost(f"no connection to the database: {str(error).splitlines()[0]}")
        self.recover()
        return QueryError("the database refused the query", str(error))

    def recover(self) -> None:
        self.connection.rollback()

    def describe(self, name: str, schema: str | None) -> Table | None:
        inspector = sa.inspect(self.connection)
        with self.timed():
            if not inspector.has_table(name, schema):
                return None
            declared = [*map(self.declared, inspector.get_columns(name, schema))]
            views = []
            with suppress(NotImplementedError):
                views += inspector.get_view_names(schema)
                views += inspector.get_materialized_view_names(schema)
        indexes = self.indexes(name, schema).get(name, [])
        return Table(name, schema, declared, indexes, self.column_class, is_view=name in views)

    def declared(self, column: ReflectedColumn) -> Declared:
        """Nullable, because a warehouse need not enforce what it declares."""
        sql_type = column["type"]
        family = next(
            (f for types, f in _FAMILIES.items() if isinstance(sql_type, types)), Family.TEXT
        )
        known = not isinstance(sql_type, sa.types.NullType)
        written = sql_type.compile(self.connection.dialect).lower() if known else "unknown"
        zoned, members = getattr(sql_type, "timezone", False), getattr(sql_type, "enums", ())
        formula = column["computed"]["sqltext"] if "computed" in column else None
        return Declared(
            column["name"],
            written,
            family,
            zoned=zoned,
            members=tuple(members),
            is_generated=bool(formula),
            formula=formula,
        )

    def table_names(self) -> Iterable[str]:
        inspector = sa.inspect(self.connection)
        with self.timed():
            return inspector.get_table_names() + inspector.get_view_names()

    def count_rows(self, query: str, width: int) -> int:
        return int(self.rows(f"SELECT COUNT(*) FROM ({query}\n) dq_bad")[0][0])

    def local(self, moment: dt.datetime) -> str:
        return moment_text(moment.astimezone(dt.UTC).replace(tzinfo=None))

    def stdev(self, number: Sql) -> Sql:
        return func.stddev_samp(number)

    def add_up_to(self, columns: list[Column], total: Any) -> Sql:
        terms = (sa.cast(column.on(Scale.NUMBER), sa.Numeric) for column in columns)
        return reduce(add, terms) == sa.literal_column(f"{total:f}")

    def is_among(self, parents: Table, *matches: Match) -> Sql:
        if len(matches) > 1:
            return has_match(matches)
        ((child, parent, scale),) = matches
        return child.on(scale).in_(sa.select(parent.on(scale)))

    def for_pasting(self, query: str) -> str:
        return query
