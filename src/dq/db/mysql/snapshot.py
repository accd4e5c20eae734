"""A snapshot of MySQL or MariaDB."""

import datetime as dt
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, reduce
from operator import add, eq
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Column, Match, Sql, has_match
from dq.db.connecting import kept_engine
from dq.db.errors import GaveWay, QueryError
from dq.db.mysql.driver import code_of, has_warned, mysql_engine
from dq.db.mysql.lock_monitor import WHEN_SILENT, MySqlLockMonitor
from dq.db.mysql.pasting import self_contained
from dq.db.mysql.planning import estimate
from dq.db.mysql.row_encoding import MySqlRowEncoder
from dq.db.mysql.session import MySqlSession
from dq.db.mysql.sql import SERVER_ZONE, KeyListing, convert, digest, double, exact_decimal
from dq.db.replication import Lag, Replication, gtid_position, gtid_set
from dq.db.schema import Family
from dq.db.session import of_catalogue
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.db.users_sql import UsersSql
from dq.model.explanation import Estimate
from dq.model.scales import Scale, moment_text

_TIMED_OUT = {1205, 1969, 3024}
_REBUILT_SINCE_SNAPSHOT = 1412
_MAY_MONITOR = re.compile(r"GRANT [\w, ]*(ALL|SUPER|CLIENT|MONITOR)[\w, ]* ON \*\.\* ")
_ASSIGNED = re.compile(r"@(?:[\w.$]{1,64}|`[\w .$-]{1,64}`)(?=\s*:=)")
_REGEX_GAVE_UP = 1139
MAX_WARNINGS = 65_535
_ONE: Sql = sa.literal_column("1")
_FEW_CANDIDATES: Sql = sa.literal_column("4")
# MariaDB's cache gives 'USA' the answer that it kept for 'usa'.
_NO_SUBQUERY_CACHE = "optimizer_switch = 'subquery_cache=off'"
# With less, the servers give up the index for a long list of keys.
_ROOM_FOR_KEYS = "range_optimizer_max_mem_size = 134217728"
_MARIADB_ROOM_FOR_KEYS = "optimizer_max_sel_arg_weight = 500000"


class MySqlSnapshot(MySqlSession, Snapshot):
    # Sorting finds the duplicates among a million rows ten times as fast as a temporary table.
    grouping_hint = "SQL_BIG_RESULT"
    lists = True
    quotes_stored_functions = True
    row_encoder = MySqlRowEncoder

    def __init__(self, url: sa.URL, timeout: dt.timedelta) -> None:
        # The server stops a long query itself; this only gives up on a server that hangs.
        limit: dict[str, Any] = {"read_timeout": timeout.total_seconds() + 30}
        engine = kept_engine(mysql_engine, url, **limit) or mysql_engine(url, **limit)
        super().__init__(engine, timeout)

    def begin(self) -> None:
        """Each time, since a proxy may have reset the session after the last table."""
        seconds = self.timeout.total_seconds()
        limit = (
            f"max_statement_time = {seconds:f}, {_NO_SUBQUERY_CACHE}, "
            f"max_error_count = {MAX_WARNINGS}, sql_notes = 0, {_MARIADB_ROOM_FOR_KEYS}"
            if self.is_mariadb
            else f"max_execution_time = {math.ceil(seconds * 1000)}, {_ROOM_FOR_KEYS}"
        )
        self.run(
            f"SET {limit}, lock_wait_timeout = {math.ceil(seconds)}, sql_auto_is_null = 0, "
            "sql_select_limit = 18446744073709551615, "
            f"group_concat_max_len = 1048576, {WHEN_SILENT}, "
            "max_sort_length = CAST(GREATEST(@@max_sort_length, 1024) AS UNSIGNED)"
        )
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        self.run("START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT")

    def ask(self, query: str, **values: object) -> list[Any]:
        """The catalogue's answers need no streaming, no log and no search of their warnings."""
        with self.timed():
            return list(self.connection.execute(of_catalogue(query), values).all())

    def _before_sending(self, statement: str) -> str:
        # Or else `@previous := n` would start from where an earlier query left it.
        if variables := _ASSIGNED.findall(statement):
            self.connection.exec_driver_sql(f"SET {', '.join(f'{v} = NULL' for v in variables)}")
        return super()._before_sending(statement)

    @contextmanager
    def _sent(self, query: sa.Executable | str, at_a_time: int) -> Iterator[sa.CursorResult[Any]]:
        with super()._sent(query, at_a_time) as result:
            try:
                yield result
            except BaseException as error:
                # Closing the result would first read the rest of it, even after Ctrl-C.
                if not isinstance(error, Exception) or self.ended_by or self.table_limit.is_over:
                    self.connection.invalidate()
                raise
        if has_warned(self.connection):
            statement = result.context.statement
            self.assert_patterns_ran(bool(re.search("REGEXP|RLIKE", statement, re.I)))

    def assert_patterns_ran(self, may_have_any: bool = True) -> None:
        """Where MySQL raises an error, MariaDB only warns and answers "no match"."""
        warnings = self.run("SHOW WARNINGS").all() if self.is_mariadb else []
        if not warnings:
            return
        self.run("SELECT 1 FROM information_schema.engines LIMIT 0").close()  # clears them
        if any(warning.Code == _REGEX_GAVE_UP for warning in warnings):
            raise QueryError("the server gave up matching a pattern; make it simpler")
        if len(warnings) == MAX_WARNINGS and may_have_any:
            raise QueryError(
                f"the SQL gives so many warnings (number {warnings[0].Code}) that a pattern on "
                "which the server gave up would go unseen; mend their cause",
                warnings[0].Message,
            )

    def estimate(self, query: str) -> Estimate:
        return estimate(self, query)

    def lock_monitor(self) -> MySqlLockMonitor:
        lock_monitor = super().lock_monitor()
        lock_monitor.follow(self.connection)
        return lock_monitor

    def translate(self, error: Any) -> Exception:
        if code_of(error) == _REBUILT_SINCE_SNAPSHOT:
            return GaveWay()
        return self.timed_out() if code_of(error) in _TIMED_OUT else super().translate(error)

    def first_rows(self, query: str, limit: int) -> tuple[list[str], list[Sequence[Any]]]:
        self.run(f"SET sql_select_limit = {limit}")
        try:
            return super().first_rows(query, limit)
        finally:
            if not self.connection.invalidated:
                self.run("SET sql_select_limit = 18446744073709551615")

    def incarnation(self, table: Table) -> str:
        query = """
            SELECT create_time FROM information_schema.tables
            WHERE table_schema = :schema AND table_name = :name"""
        schema = table.schema or self.database
        ((created,),) = self.ask(query, schema=schema, name=table.name)
        # TRUNCATE and EXCHANGE PARTITION change only InnoDB's ids, which take PROCESS to read.
        of_innodb = f"""
            SELECT SUM(table_id)
            FROM information_schema.{"innodb_sys_tables" if self.is_mariadb else "innodb_tables"}
            WHERE name LIKE :name OR name LIKE CONCAT(:name, '#%')"""
        # It spells other characters in a code of its own.
        like = "/".join(re.sub(r"\W", "%", str(n), flags=re.A) for n in (schema, table.name))
        with suppress(QueryError):
            return f"{created} {self.ask(of_innodb, name=like)[0][0]}"
        return str(created)

    def whereabouts(self, table: Table) -> object:
        # The upper bits of UUID_SHORT are the server's id, and the second at which it started.
        query = "SELECT @@hostname, @@port, @@datadir, UUID_SHORT() >> 24"
        with suppress(QueryError):
            return *self.ask(query)[0], table.schema or self.database, table.name
        return super().whereabouts(table)

    @cached_property
    def longest_query(self) -> int:
        return int(self.ask("SELECT @@max_allowed_packet")[0][0])

    def replication(self) -> Replication:
        # A MariaDB is known only by a number, which unrelated servers often share.
        names = ("current_pos", "slave_pos") if self.is_mariadb else ("executed", "executed")
        read = gtid_position if self.is_mariadb else gtid_set
        with suppress(QueryError):
            (both,) = self.ask("SELECT @@GLOBAL.gtid_{}, @@GLOBAL.gtid_{}".format(*names))
            return Replication(*(read(gtids or "") for gtids in both))
        return Replication()

    def lag(self) -> Lag | None:
        return self.lately(self._lag)

    def _lag(self) -> Lag | None:
        is_old = (self.connection.dialect.server_version_info or ()) < (8, 0, 22)
        what = "ALL SLAVES" if self.is_mariadb else "SLAVE" if is_old else "REPLICA"
        channels = None
        # A refusal would show in the server's audit log.
        if any(_MAY_MONITOR.match(grant) for (grant,) in self.ask("SHOW GRANTS")):
            with suppress(QueryError):
                channels = [row._mapping for row in self.ask(f"SHOW {what} STATUS")]
        if channels is None:
            right = "REPLICA MONITOR" if self.is_mariadb else "REPLICATION CLIENT"
            return Lag(grant=f"{right} ON *.*") if self._may_be_replica() else None
        seconds = [c.get("Seconds_Behind_Source", c.get("Seconds_Behind_Master")) for c in channels]
        if None in seconds:
            return Lag()
        return Lag(dt.timedelta(seconds=max(seconds))) if seconds else None

    def _may_be_replica(self) -> bool:
        """By what any login may see. A server that has taken others' transactions may be one."""
        of_others = (
            "@@GLOBAL.gtid_slave_pos <> ''"
            if self.is_mariadb
            else "REPLACE(@@GLOBAL.gtid_executed, @@server_uuid, '') REGEXP '-[0-9a-f]{4}-'"
        )
        return bool(self.ask(f"SELECT @@read_only OR {of_others}")[0][0])

    def connection_limit(self) -> int | None:
        return int(self.ask("SELECT @@max_user_connections")[0][0]) or None

    def threads_running(self) -> int:
        return self.lately(self._threads_running)

    def _threads_running(self) -> int:
        found = self.ask("SHOW GLOBAL STATUS LIKE 'Threads_running'")
        return int(found[0][1]) if found else 0

    def view_names(self) -> list[str]:
        """SQLAlchemy would fetch the name of every table."""
        query = """
            SELECT table_name FROM information_schema.tables
            WHERE table_schema = :schema AND table_type LIKE '%VIEW'"""
        return [name for (name,) in self.ask(query, schema=self.database)]

    def stored_functions(self) -> set[str]:
        query = """
            SELECT routine_name FROM information_schema.routines
            WHERE routine_type = 'FUNCTION' AND routine_schema = DATABASE()"""
        return {name.lower() for (name,) in self.ask(query)}

    def local(self, moment: dt.datetime) -> str:
        utc = moment.astimezone(dt.UTC).replace(tzinfo=None)
        converted = func.convert_tz(utc, "+00:00", SERVER_ZONE)
        return moment_text(
            self.rows(sa.select(converted).execution_options(of_catalogue=True))[0][0]
        )

    def listing(self, key: Sql, conditions: Sequence[Sql]) -> Sql:
        # Each GROUP_CONCAT is slow even on the rows that it skips, so all conditions share one.
        return KeyListing(key, conditions)

    def listed(self, fetched: Any, conditions: int) -> list[list[int]] | None:
        text = fetched.decode() if isinstance(fetched, bytes) else fetched or ""
        if text and len(text) >= self.lately(self._room_to_list):
            return None
        keys: list[list[int]] = [[] for _ in range(conditions)]
        for key, *unmet in map(str.split, filter(None, text.split(","))):
            for n in unmet:
                keys[int(n)].append(int(key))
        return [sorted(each) for each in keys]

    def _room_to_list(self) -> int:
        """With a margin, in case the server cuts a little short of it."""
        return (
            int(self.ask("SELECT LEAST(@@group_concat_max_len, @@max_allowed_packet)")[0][0]) - 32
        )

    def through_index(self, query: sa.Select[Any], table: Table, column: str) -> sa.Select[Any]:
        usable = (each for each in table.indexes if each.is_ordered and each.columns[0] == column)
        if table.query or not (index := next(usable, None)):
            return query
        # SQLAlchemy takes a hint for a format.
        hint = f"FORCE INDEX ({self.quoted(index.name)})"
        return query if "%" in hint else query.with_hint(table.sql, hint)

    def stdev(self, number: Sql) -> Sql:
        # MariaDB rounds the deviation of a DECIMAL to four more places than the column has.
        return func.stddev_samp(double(number))

    def add_up_to(self, columns: list[Column], total: Any) -> Sql:
        # As decimals, 0.1 and 0.2 make 0.3, and unsigned integers cannot overflow.
        terms = (exact_decimal(column.on(Scale.NUMBER)) for column in columns)
        return reduce(add, terms) == sa.literal_column(f"{total:f}")

    def is_among(self, parents: Table, *matches: Match) -> Sql:
        """An index may offer most of the table for each value: the rows that share its prefix,
        its first column or its letters in another case, or that a filter then rules out.
        """
        probes = {
            parent.name: parent.stored == probe
            for child, parent, scale in matches
            if parent.declared is parents.fields.get(parent.name)
            and (probe := _index_probe(child, parent, scale)) is not None
        }
        usable = [index for index in parents.indexes if index.is_ordered]
        for index in usable:
            if index.is_unique and probes.keys() >= set(index.columns):
                return has_match(matches, *(probes[name] for name in index.columns))
        starts = (set(index.columns[: len(matches)]) for index in usable if not index.has_prefix)
        if parents.query or len(probes) < len(matches) or set(probes) not in starts:
            return _is_among_all(matches)
        looked_up = has_match(matches, *probes.values())
        if all(child.declared.limits and parent.declared.limits for child, parent, _ in matches):
            return looked_up  # Among integers, the first candidate is a match.
        candidates = sa.select(_ONE).where(*probes.values()).correlate_except(parents.sql)
        one_too_many = candidates.limit(_ONE).offset(_FEW_CANDIDATES).scalar_subquery()
        return sa.case((one_too_many.is_(None), looked_up), else_=_is_among_all(matches)) == _ONE

    def for_pasting(self, query: str) -> str:
        correlated = self.is_mariadb and "EXISTS (" in query
        database = self.quoted(self.database) if self.database else None
        *setup, query = self_contained(
            UsersSql.on(self.connection, query), database, self._functions
        )
        if correlated:
            setup.append(f"SET STATEMENT {_NO_SUBQUERY_CACHE} FOR")
        return "\n".join([*setup, query])

    @cached_property
    def _functions(self) -> list[str]:
        query = "SELECT routine_name FROM information_schema.routines WHERE routine_schema = :name"
        return [name.lower() for (name,) in self.ask(query, name=self.database)]


def _is_among_all(matches: Sequence[Match]) -> Sql:
    """The server builds an index of its own on this derived table, once, if a row needs it."""

    def key(column: Column, scale: Scale) -> Sql:
        return digest(column.on(scale)) if scale is Scale.TEXT else column.on(scale)

    theirs = (key(p, scale).label(f"dq_key{n}") for n, (_, p, scale) in enumerate(matches))
    keys = sa.select(*theirs).distinct().subquery("dq_parents")
    ours = (key(child, scale) for child, _, scale in matches)
    return sa.exists().where(*map(eq, keys.c, ours)).correlate_except(keys)


def _index_probe(child: Column, parent: Column, scale: Scale) -> Sql | None:
    """The child's value as the parent's index holds it. It finds candidates, not exact matches."""
    declared = parent.declared
    if parent.scale is not scale or parent.family in {Family.JSON, Family.FLOAT}:
        return None
    if parent.family is not Family.TEXT:
        return child.on(scale)
    if not (declared.charset and declared.collation):
        # MariaDB's UUID and INET6 read text as their spelling, and bytes as their stored form.
        return child.text
    if child.family is Family.TEXT and child.declared.collation == declared.collation:
        return child.stored
    return convert(child.text, declared.charset).op("COLLATE")(
        sa.literal_column(declared.collation)
    )
