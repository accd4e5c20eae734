"""A snapshot of MySQL or MariaDB."""

import datetime as dt
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import add
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Column, Sql
from dq.db.errors import QueryError
from dq.db.mysql.column import MariaDbColumn, MySqlColumn
from dq.db.mysql.driver import code_of, mysql_engine, translated
from dq.db.mysql.sql import SERVER_ZONE, convert, digest, double, exact_decimal
from dq.db.schema import Declared, Family
from dq.db.snapshot import Snapshot, Table
from dq.model.scales import Scale, moment_text

_KINDS = {
    Family.EXACT: "tinyint smallint mediumint int bigint decimal bit year",
    Family.FLOAT: "float",
    Family.DOUBLE: "double",
    Family.MOMENT: "date datetime timestamp",
    Family.TIME: "time",
    Family.BINARY: "binary varbinary tinyblob blob mediumblob longblob vector",
    Family.JSON: "json",
    Family.GEOMETRY: "geometry point linestring polygon multipoint multilinestring multipolygon "
    "geomcollection geometrycollection",
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names.split()}

_TIMED_OUT = {1205, 1969, 3024}
_REGEX_GAVE_UP = 1139
# MariaDB's cache gives 'USA' the answer that it kept for 'usa'.
_NO_SUBQUERY_CACHE = "optimizer_switch = 'subquery_cache=off'"

_COLUMNS = sa.text("""
    SELECT column_name, data_type, column_type, is_nullable, character_set_name, collation_name,
           character_maximum_length
    FROM information_schema.columns
    WHERE table_schema = :schema AND table_name = :name ORDER BY ordinal_position""")
_INDEXES = sa.text("""
    SELECT index_name, seq_in_index, column_name FROM information_schema.statistics
    WHERE table_schema = :schema AND table_name = :name AND index_type = 'BTREE'
    ORDER BY seq_in_index""")
_TABLES = sa.text("""
    SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = :schema""")


class MySql(Snapshot):
    # Sorting finds the duplicates among a million rows ten times as fast as a temporary table.
    grouping_hint = "SQL_BIG_RESULT"

    def __init__(self, url: sa.URL, timeout: dt.timedelta) -> None:
        # The server stops a long query itself; this only gives up on a server that hangs.
        super().__init__(mysql_engine(url, read_timeout=timeout.total_seconds() + 30), timeout)
        self.database = url.database
        self.is_mariadb: bool = self.connection.dialect.is_mariadb  # type: ignore[attr-defined]

    def begin(self) -> None:
        seconds = self.timeout.total_seconds()
        limit = (
            f"max_statement_time = {seconds:f}, {_NO_SUBQUERY_CACHE}"
            if self.is_mariadb
            else f"max_execution_time = {math.ceil(seconds * 1000)}"
        )
        self._run(
            f"SET {limit}, lock_wait_timeout = {math.ceil(seconds)}, sql_auto_is_null = 0, "
            "sql_select_limit = 18446744073709551615, "
            "max_sort_length = CAST(GREATEST(@@max_sort_length, 1024) AS UNSIGNED)"
        )
        self._run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        self._run("START TRANSACTION WITH CONSISTENT SNAPSHOT")

    @contextmanager
    def timed(self) -> Iterator[None]:
        with super().timed():
            yield
            # Where MySQL raises an error, MariaDB only warns and answers "no match".
            if self.is_mariadb and _REGEX_GAVE_UP in self._warnings():
                self._run("SELECT 1 FROM information_schema.engines LIMIT 0")  # clears them
                raise QueryError("the server gave up matching a pattern; make it simpler")

    def translate(self, error: Any) -> Exception:
        return self.timed_out() if code_of(error) in _TIMED_OUT else translated(error)

    def describe(self, name: str, schema: str | None) -> Table | None:
        if not (schema or self.database):
            raise QueryError("the source's url names no database; end it with /<database>")
        place = {"schema": schema or self.database, "name": name}
        columns = self.rows(_COLUMNS.bindparams(**place))
        if not columns:
            return None
        indexes = self.rows(_INDEXES.bindparams(**place))
        primary_key = [column for index, _, column in indexes if index == "PRIMARY"]
        leading = {column for _, position, column in indexes if position == 1}
        checked_as_json = self._json_constraints(name, schema, columns)
        declared = []
        for column, base, full, nullable, charset, collation, length in columns:
            if f"json_valid(`{column}`)" in checked_as_json and base == "longtext":
                base = full = "json"
            kind = _KIND_OF.get(base, Family.TEXT)
            # A view has no primary key, and its NOT NULL is only the server's guess.
            maybe_null = nullable == "YES" or not primary_key
            traits = (column in leading, charset, collation, length, base == "timestamp")
            declared.append(Declared(column, full, kind, maybe_null, *traits))
        column_class = MariaDbColumn if self.is_mariadb else MySqlColumn
        return Table(name, schema, declared, primary_key, column_class)

    def table_names(self) -> Iterable[str]:
        return [name for name, _ in self.rows(_TABLES.bindparams(schema=self.database))]

    def first_rows(self, query: str, limit: int) -> tuple[list[str], list[Sequence[Any]]]:
        self._run(f"SET sql_select_limit = {limit}")
        try:
            return super().first_rows(query, limit)
        finally:
            if not self.connection.invalidated:
                self._run("SET sql_select_limit = 18446744073709551615")

    def local(self, moment: dt.datetime) -> str:
        utc = moment.astimezone(dt.UTC).replace(tzinfo=None)
        converted = func.convert_tz(utc, "+00:00", SERVER_ZONE)
        return moment_text(self.rows(sa.select(converted))[0][0])

    def in_utc(self, column: Column) -> Sql:
        if column.declared.zoned:
            seconds = func.nullif(column.instant, 0)
            epoch = column.literal(Scale.MOMENT, "1970-01-01")
            return func.timestampadd(sa.literal_column("SECOND"), seconds, epoch)
        return func.convert_tz(column.on(Scale.MOMENT), SERVER_ZONE, "+00:00")

    def sum(self, number: Sql) -> Sql:
        return sa.Function("SUM", number)

    def stdev(self, number: Sql) -> Sql:
        # MariaDB rounds the deviation of a DECIMAL to four more places than the column has.
        return func.stddev_samp(double(number))

    def add_up_to(self, columns: list[Column], total: Any) -> Sql:
        # As decimals, 0.1 and 0.2 make 0.3, and unsigned integers cannot overflow.
        terms = (exact_decimal(column.on(Scale.NUMBER)) for column in columns)
        return reduce(add, terms) == sa.literal_column(f"{total:f}")

    def is_among(self, child: Column, parent: Column, scale: Scale) -> Sql:
        ours, theirs = child.on(scale), parent.on(scale)
        if (probe := _index_probe(child, parent, scale)) is not None:
            found = sa.exists().where(parent.stored == probe, theirs == ours)
            return found.correlate_except(parent.stored.table)
        # With no index to use, the server builds one on this derived table, once.
        if scale is Scale.TEXT:
            ours, theirs = digest(ours), digest(theirs)
        parents = sa.select(theirs.label("dq_key")).distinct().subquery("dq_parents")
        return sa.exists().where(parents.c.dq_key == ours).correlate_except(parents)

    def for_pasting(self, query: str) -> str:
        correlated = self.is_mariadb and "EXISTS (" in query
        return f"SET STATEMENT {_NO_SUBQUERY_CACHE} FOR\n{query}" if correlated else query

    def _run(self, statement: str) -> None:
        with self._translating_errors():
            self.connection.exec_driver_sql(statement).close()

    def _warnings(self) -> set[int]:
        return {warning.Code for warning in self.connection.exec_driver_sql("SHOW WARNINGS")}

    def _json_constraints(self, name: str, schema: str | None, columns: list[Any]) -> str:
        """MariaDB's JSON is LONGTEXT with a constraint, which a reader sees only in the DDL."""
        if not self.is_mariadb or all(base != "longtext" for _, base, *_ in columns):
            return ""
        if (name, "VIEW") in self.rows(_TABLES.bindparams(schema=schema or self.database)):
            return ""
        return str(self.rows(f"SHOW CREATE TABLE {self.quoted(name, schema)}")[0][1])


def _index_probe(child: Column, parent: Column, scale: Scale) -> Sql | None:
    """The child's value as the parent's index holds it. It finds candidates, not exact matches."""
    declared = parent.declared
    if (
        not declared.indexed
        or parent.scale is not scale
        or parent.family in {Family.JSON, Family.FLOAT}
    ):
        return None
    if not (declared.charset and declared.collation):
        return child.on(scale)
    if child.family is Family.TEXT and child.declared.collation == declared.collation:
        return child.stored
    return convert(child.text, declared.charset).op("COLLATE")(
        sa.literal_column(declared.collation)
    )
