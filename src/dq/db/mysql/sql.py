"""MySQL's conversions, as SQLAlchemy expressions."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.visitors import InternalTraversal

from dq.db.column import Sql

# A server's own `explain_format` may be another.
EXPLAIN = "EXPLAIN FORMAT=TRADITIONAL "
SERVER_ZONE: Sql = sa.literal_column("@@time_zone")
# In one of MariaDB's modes, '' is NULL.
EMPTY: Sql = sa.literal_column("SPACE(0)")


class _Conversion(sa.ColumnElement[Any]):
    """SQLAlchemy's own CAST leaves out some types, and converts what the driver has read."""

    inherit_cache = True
    _traverse_internals = [  # noqa: RUF012
        ("template", InternalTraversal.dp_string),
        ("value", InternalTraversal.dp_clauseelement),
    ]

    def __init__(self, template: str, value: Sql) -> None:
        self.template, self.value = template, value

    @property
    def _from_objects(self) -> list[sa.FromClause]:
        return self.value._from_objects


@compiles(_Conversion)
def _compile(conversion: _Conversion, compiler: SQLCompiler, **options: Any) -> str:
    return conversion.template.format(compiler.process(conversion.value, **options))


class KeyListing(sa.ColumnElement[Any]):
    """For each row that misses a condition, its key and the numbers of those: `7 0 2,13 1`."""

    inherit_cache = True
    _traverse_internals = [  # noqa: RUF012
        ("row_key", InternalTraversal.dp_clauseelement),
        ("conditions", InternalTraversal.dp_clauseelement_tuple),
    ]

    def __init__(self, row_key: Sql, conditions: Iterable[Sql]) -> None:
        self.row_key, self.conditions = row_key, tuple(conditions)


@compiles(KeyListing)
def _compile_listing(listing: KeyListing, compiler: SQLCompiler, **options: Any) -> str:
    """Each condition stands in it twice, and is spelled only once."""
    key = compiler.process(listing.row_key, **options)
    met = [f"({compiler.process(each, **options)})" for each in listing.conditions]
    unmet = (f"CASE WHEN {each} THEN NULL ELSE {n} END" for n, each in enumerate(met))
    entry = f"concat_ws(' ', {key}, {', '.join(unmet)})"
    return f"group_concat(CASE WHEN {' AND '.join(met)} THEN NULL ELSE {entry} END)"


def cast(value: Sql, to: str) -> Sql:
    return _Conversion(f"CAST({{}} AS {to})", value)


def convert(value: Sql, charset: str) -> Sql:
    return _Conversion(f"CONVERT({{}} USING {charset})", value)


def exact_decimal(value: Sql) -> Sql:
    return cast(value, "DECIMAL(65, 30)")


def double(value: Sql) -> Sql:
    return cast(value, "DOUBLE")


def without_zeros(value: Sql) -> Sql:
    """Its text, which must have a point, without the zeros that end its fraction."""
    return _Conversion("TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {}))", value)


def digest(value: Sql) -> Sql:
    return func.unhex(func.sha2(value, sa.literal_column("256")))
