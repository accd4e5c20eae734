"""MySQL's conversions, as SQLAlchemy expressions."""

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


class Repeated(sa.Grouping[Any]):
    """It stands in a query more than once, and is spelled only once."""

    inherit_cache = True


@compiles(Repeated)
def _compile_once(repeated: Repeated, compiler: SQLCompiler, **options: Any) -> str:
    spelled: dict[int, str] = vars(compiler).setdefault("dq_spelled", {})
    if id(repeated) not in spelled:
        spelled[id(repeated)] = compiler.process(repeated.element, **options)
    return f"({spelled[id(repeated)]})"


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
