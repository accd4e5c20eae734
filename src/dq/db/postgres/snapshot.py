"""A snapshot of PostgreSQL."""

import datetime as dt
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.dialects.postgresql import DOMAIN
from sqlalchemy.engine.interfaces import ReflectedColumn

from dq.db.column import Match, Sql, has_match
from dq.db.errors import ConnectionLost, LoginRefused, QueryError
from dq.db.lock_monitor import SILENCE
from dq.db.portable import Portable
from dq.db.postgres.column import PostgresColumn
from dq.db.postgres.lock_monitor import PostgresLockMonitor
from dq.db.postgres.row_encoding import PostgresRowEncoder
from dq.db.replication import Lag
from dq.db.schema import Declared, Family, ForeignKey, Index, KeyEnd
from dq.db.table import Table
from dq.model.explanation import Estimate, Read
from dq.model.scales import moment_text

_LOST = ("08", "53300", "57P")
_TIMED_OUT = "57014"
_BYTES_AT_A_TIME = 2**24
# Names, syntax, rights and writes. Any other message may quote a cell.
_QUOTING_NO_CELL = ("42", "25006", "2201B", "3F000")

_ALIKE = {"varchar": "text", "smallint": "numeric", "integer": "numeric", "bigint": "numeric"}


class PostgresSnapshot(Portable):
    exact = True
    tracks_changes = True
    joins_only_in_where = True
    column_class = PostgresColumn
    row_encoder = PostgresRowEncoder

    def begin(self, *importing: str) -> None:
        milliseconds = math.ceil(self.timeout.total_seconds() * 1000)
        for statement in (
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            *importing,
            f"SET LOCAL statement_timeout = {milliseconds}",
            f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE}s'",
            # So that a value's text is whole, and in ISO's order.
            "SET LOCAL extra_float_digits = 1; SET LOCAL DateStyle = ISO",
            "SET LOCAL IntervalStyle = postgres",
            # A cursor is otherwise planned for its first rows.
            "SET LOCAL cursor_tuple_fraction = 1",
            # A cursor's query is listed as a FETCH with no comment. This takes the snapshot too.
            self.as_typed(
                sa.select(func.set_config("application_name", self.comment.strip("/* "), True))
            ),
            "SAVEPOINT dq",
        ):
            with self.timed():
                self.connection.exec_driver_sql(statement).close()

    def begin_beside(self, first: Self) -> None:
        # No snapshot can be exported from within a savepoint, and a failure outside one is final.
        if not first.ask("SELECT has_function_privilege('pg_export_snapshot()', 'execute')")[0][0]:
            raise QueryError("this login may not call pg_export_snapshot")
        first.run("RELEASE dq").close()
        name = first.run("SELECT pg_export_snapshot()").scalar_one()
        first.run("SAVEPOINT dq").close()
        try:
            self.begin(f"SET TRANSACTION SNAPSHOT '{name}'")
        except sa.exc.DBAPIError:
            raise ConnectionLost("it does not reach the server of the first") from None

    @contextmanager
    def _sent(self, query: sa.Executable | str, at_a_time: int) -> Iterator[sa.CursorResult[Any]]:
        with super()._sent(query, at_a_time) as result:
            yield result
        # Or else a later query's failure would give up the locks that keep the snapshot whole.
        self.run("RELEASE dq; SAVEPOINT dq").close()

    def estimate(self, query: str) -> Estimate:
        run_by_planner = """
            SELECT lower(proname) FROM pg_proc p JOIN pg_language l ON l.oid = prolang
            WHERE provolatile <> 'v' AND (lanispl OR lanname = 'sql')
              AND pronamespace <> 'pg_catalog'::regnamespace"""
        calls = (re.escape(name) + r'"?\s*\(' for (name,) in self.ask(run_by_planner))
        is_hazard = any(re.search(rf"(?<!\w){call}", query, re.I) for call in calls)
        with self.timed():
            if is_hazard:
                self.run(f"PREPARE dq AS {query}\n; DEALLOCATE dq").close()
                return Estimate.unplanned("a stored function")
            # A parallel plan gives each worker's share of the rows.
            self.run("SET LOCAL max_parallel_workers_per_gather = 0").close()
            (plan,) = self.run(f"EXPLAIN (VERBOSE, FORMAT JSON) {query}").scalar_one()
        return Estimate(list(self._reads(plan["Plan"])))

    def _reads(self, step: dict[str, Any]) -> Iterator[Read]:
        if table := step.get("Relation Name"):
            rows, how = step["Plan Rows"], f"by {step['Node Type']}"
            if step["Node Type"] == "Seq Scan":
                # The plan counts only the rows that pass the scan's filter.
                size = "SELECT reltuples FROM pg_class WHERE oid = to_regclass(:name)"
                rows = max(rows, self.ask(size, name=self.quoted(table, step["Schema"]))[0][0])
            index = step.get("Index Name")
            yield Read(table, f"{how} of {index}" if index else how, int(rows))
        for inner in step.get("Plans", ()):
            yield from self._reads(inner)

    def lock_monitor(self) -> PostgresLockMonitor:
        with self.timed():
            return PostgresLockMonitor(self.connection, self.comment)

    def translate(self, error: Any) -> Exception:
        state, message = error.sqlstate or "", str(error).partition("\n")[0]
        # libpq gives no code for an error in connecting.
        if not hasattr(self, "connection") and "authentication failed" in message:
            return LoginRefused(message)
        if (
            state.startswith(_LOST)
            or not hasattr(self, "connection")
            or self.connection.invalidated
        ):
            return ConnectionLost(f"no connection to the database: {message}")
        self.recover()
        if state == _TIMED_OUT:
            return self.timed_out()
        if state.startswith(_QUOTING_NO_CELL):
            return QueryError(message)
        return QueryError(
            f"the server refused the query with error {state}"
            if state
            else "a value cannot be read",
            message,
        )

    def recover(self) -> None:
        self.connection.exec_driver_sql("ROLLBACK TO SAVEPOINT dq").close()

    def declared(self, column: ReflectedColumn) -> Declared:
        sql_type = column["type"]
        if isinstance(sql_type, DOMAIN):
            return self.declared(column | {"type": sql_type.data_type})
        declared = super().declared(column)
        decimals = 0 if isinstance(sql_type, sa.Integer) else getattr(sql_type, "scale", None)
        if isinstance(sql_type, sa.DateTime | sa.Time):
            decimals = 6 if (given := getattr(sql_type, "precision", None)) is None else given
        length = sql_type.length if isinstance(sql_type, sa.String) else None
        bits = {"SMALLINT": 15, "INTEGER": 31, "BIGINT": 63}.get(type(sql_type).__name__)
        return replace(
            declared,
            nullable=column["nullable"],
            decimals=decimals,
            max_length=length,
            limits=(-(2**bits), 2**bits - 1) if bits else None,
            is_serial=column.get("autoincrement") is True,
        )

    def last_serial(self, table: Table, column: str) -> int | None:
        query = """
            SELECT CASE WHEN has_sequence_privilege(name, 'SELECT, USAGE')
                THEN coalesce(pg_sequence_last_value(name::regclass), 0) END
            FROM pg_get_serial_sequence(:name, :column) AS name"""
        ((last,),) = self.ask(query, name=self.quoted(table.name, table.schema), column=column)
        return None if last is None else int(last)

    def describe(self, name: str, schema: str | None) -> Table | None:
        if (table := super().describe(name, schema)) is None:
            return None
        query = "SELECT relkind = 'f' FROM pg_class WHERE oid = to_regclass(:name)"
        ((is_foreign,),) = self.ask(query, name=self.quoted(name, schema))
        if is_foreign:  # It enforces nothing.
            return replace(table, declared=[replace(c, nullable=True) for c in table.declared])
        return table

    def indexes(self, name: str | None = None, schema: str | None = None) -> dict[str, list[Index]]:
        which = "t.oid = to_regclass(:name)" if name else "pg_table_is_visible(t.oid)"
        # A deferred key is a trigger, which a session can turn off. And no key reaches the tables
        # that inherit from its own.
        query = f"""
            SELECT t.relname, i.relname, indisunique, indisprimary,
                   indisvalid AND amname = 'btree',
                   indisvalid AND indimmediate AND (t.relkind = 'p' OR NOT t.relhassubclass),
                   ARRAY(
                       SELECT attname::text FROM generate_series(0, indnkeyatts - 1) place
                       LEFT JOIN pg_attribute ON attrelid = t.oid AND attnum = indkey[place]
                       ORDER BY place)
            FROM pg_index JOIN pg_class t ON t.oid = indrelid
            JOIN pg_class i ON i.oid = indexrelid JOIN pg_am ON pg_am.oid = i.relam
            WHERE indpred IS NULL AND {which} ORDER BY NOT indisprimary, i.relname"""
        found = defaultdict(list)
        for table, index, is_unique, is_primary, is_ordered, is_enforced, columns in self.ask(
            query, name=self.quoted(name, schema)
        ):
            # An index on an expression names no column.
            if all(columns):
                traits = {"is_ordered": is_ordered, "is_enforced": is_enforced}
                found[table].append(Index(index, tuple(columns), is_unique, is_primary, **traits))
        return found

    def foreign_keys(self, table: Table) -> list[ForeignKey]:
        with self.timed():
            keys = sa.inspect(self.connection).get_foreign_keys(table.name, table.schema)
        return [
            ForeignKey(
                KeyEnd(table.schema, table.name, tuple(key["constrained_columns"])),
                KeyEnd(
                    key["referred_schema"], key["referred_table"], tuple(key["referred_columns"])
                ),
            )
            for key in keys
        ]

    def cascaded_columns(self, table: Table) -> set[str]:
        query = """
            SELECT attname FROM pg_constraint
            JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
            WHERE conrelid = to_regclass(:name) AND contype = 'f'
                AND (confupdtype IN ('c', 'n', 'd') OR confdeltype IN ('n', 'd'))"""
        return {name for (name,) in self.ask(query, name=self.quoted(table.name, table.schema))}

    def inheritance(self, table: Table) -> tuple[list[str], list[str]]:
        query = """
            SELECT inhrelid = it,
                translate(CAST(CAST(CASE it WHEN inhrelid THEN inhparent ELSE inhrelid END
                    AS regclass) AS text), '"', '')
            FROM pg_inherits, to_regclass(:name) AS it WHERE it IN (inhrelid, inhparent)"""
        found = self.ask(query, name=self.quoted(table.name, table.schema))
        return [name for is_whole, name in found if is_whole], [
            n for whole, n in found if not whole
        ]

    def incarnation(self, table: Table) -> str:
        query = """
            SELECT SUM(oid::bigint), SUM(relfilenode::bigint)
            FROM pg_class, to_regclass(:name) AS it
            WHERE oid = it OR oid IN (SELECT relid FROM pg_partition_tree(it))"""
        return str(tuple(self.ask(query, name=self.quoted(table.name, table.schema))[0]))

    def whereabouts(self, table: Table) -> object:
        query = "SELECT pg_postmaster_start_time(), current_database(), to_regclass(:name)::oid"
        return tuple(self.ask(query, name=self.quoted(table.name, table.schema))[0])

    def connection_limit(self) -> int | None:
        query = "SELECT NULLIF(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user"
        limit: int | None = self.run(query).scalar()
        return limit

    def lag(self) -> Lag | None:
        """One that has replayed all that it is being sent is not behind, however old that is."""
        query = """
            SELECT pg_is_in_recovery(), EXISTS (SELECT FROM pg_stat_wal_receiver)
                AND pg_last_wal_receive_lsn() <= pg_last_wal_replay_lsn(),
                now() - pg_last_xact_replay_timestamp()"""
        ((is_replica, is_level, behind),) = self.ask(query)
        return Lag(dt.timedelta() if is_level else behind) if is_replica else None

    def stored_functions(self) -> set[str]:
        """Not those that are declared to depend on their arguments alone."""
        query = """
            SELECT proname FROM pg_proc
            WHERE provolatile <> 'i' AND pronamespace <> 'pg_catalog'::regnamespace
                AND pg_function_is_visible(oid)"""
        return {name.lower() for (name,) in self.ask(query)}

    def rows_that_fit(self, query: sa.Select[Any]) -> int:
        """Each fetch is a round trip, so it pays to ask how wide the rows are."""
        width = func.octet_length(sa.cast(sa.literal_column("dq_row"), sa.Text))
        query = sa.select(func.max(width)).select_from(query.subquery("dq_row"))
        ((widest,),) = self.rows(query.execution_options(typical=[[None]]))
        return min(max(_BYTES_AT_A_TIME // int(widest or 1), 1), 1000)

    def local(self, moment: dt.datetime) -> str:
        zoned = sa.cast(sa.literal(moment.isoformat()), sa.DateTime(timezone=True))
        query = sa.select(sa.cast(zoned, sa.DateTime)).execution_options(of_catalogue=True)
        return moment_text(self.rows(query)[0][0])

    def is_among(self, parents: Table, *matches: Match) -> Sql:
        # These comparisons can use the parent's index, and the others are exact.
        indexed = [
            parent.stored == child.stored
            for child, parent, _ in matches
            if Family.JSON not in {child.family, parent.family}
            and _compared_as(child.declared) == _compared_as(parent.declared)
        ]
        return has_match(matches, *indexed)


def _compared_as(declared: Declared) -> str:
    """The same for types whose values are equal as stored if they are equal to a check."""
    name = re.sub(r"\(.*?\)", "", declared.type)
    return _ALIKE.get(name, name)
