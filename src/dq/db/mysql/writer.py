"""Writing to MySQL and MariaDB."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa
from pymysql.constants import CLIENT
from sqlalchemy import func

from dq.db.column import Sql
from dq.db.errors import BadRow, ConnectionLost, QueryError, QueryTimeout, TryAgain
from dq.db.mysql.bulk_insert import Rows, load_data
from dq.db.mysql.driver import code_of, message_of, mysql_engine
from dq.db.mysql.lock_monitor import WHEN_SILENT, MySqlLockMonitor
from dq.db.mysql.session import MySqlSession
from dq.db.mysql.sql import cast
from dq.db.schema import Declared, Family, ForeignKey, Index, KeyEnd
from dq.db.table import table_clause
from dq.db.writer import INCOMING, LINE, Select, Values, Writer, same_key
from dq.model.errors import DqError

_BLOCKED = {1205, 1213, 3572}
_LOGS_STATEMENTS, _TIMED_OUT = 1665, 1969
_NAME = "(?:`[^`]*`)+"
_PARTS, _PREFIX = 4, 191
_REPEATED = {1062, 1586}
_CHECK_FAILED = {3819, 4025}
_CAUSES = {
    "is empty, and the column needs a value": {1048, 1364},
    "is out of range": {1264, 1367, 1690, 3616, 3617},
    "is too long": {1406},
    "is not a value that the column's type or character set holds": {1265, 1292, 1366, 1411, 3988},
    "is not JSON that the server takes": {3140, 3141, 3157},
    "is not a geometry of the column's type, in WKT": {1416, 3037, 3643, 4079},
    "makes a generated column divide by zero": {1365},
    "belongs in none of the table's partitions": {1526},
    "refers to no row of another table": {1216, 1452},
    "that would go or change is one that another table refers to": {1217, 1451},
    "is refused by a trigger": {1644},
}
_CAUSE_OF = {code: cause for cause, codes in _CAUSES.items() for code in codes}
# An id of 0 stays 0. Dates are checked before they are sent, and old rows may have zero dates.
_SQL_MODE = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION"


class MySqlWriter(MySqlSession, Writer):
    drop_temporary = "DROP TEMPORARY TABLE IF EXISTS {}"
    serial_type = "INT AUTO_INCREMENT PRIMARY KEY"
    unless_repeated = f"ON DUPLICATE KEY UPDATE {{0}}.{LINE} = {{0}}.{LINE}"
    join_order_hint = "STRAIGHT_JOIN"
    triggers_reach_other_rows = False

    def __init__(self, url: sa.URL, timeout: dt.timedelta) -> None:
        flags = CLIENT.FOUND_ROWS | CLIENT.LOCAL_FILES
        # The mode is set as it connects, because SQLAlchemy then reads it to choose its quotes.
        super().__init__(mysql_engine(url, client_flag=flags, sql_mode=_SQL_MODE), timeout)
        self._monitor: MySqlLockMonitor | None = None
        self.patience = math.ceil(timeout.total_seconds())
        own = (
            "max_statement_time = 0, optimizer_switch = 'subquery_cache=off'"
            if self.is_mariadb
            else "max_execution_time = 0, information_schema_stats_expiry = 0, "
            "optimizer_switch = 'use_invisible_indexes=on'"
        )
        # MySQL waits for a second at least.
        self.waits_for_rows = not self.is_mariadb
        self.run(
            f"SET {own}, foreign_key_checks = 1, unique_checks = 1, sql_quote_show_create = 1, "
            f"innodb_lock_wait_timeout = {int(self.waits_for_rows)}, "
            f"lock_wait_timeout = {self.patience}, @dq_zone = @@time_zone, "
            "wait_timeout = 86400, sql_safe_updates = 0, sql_auto_is_null = 0, "
            "sql_select_limit = 18446744073709551615"
        )
        # Reading the target into our own tables then locks none of its rows.
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        self._zone = "@dq_zone"
        self._takes_local_data = bool(self.run("SELECT @@local_infile").scalar())

    def aim_at(self, name: str) -> None:
        super().aim_at(name)
        query = """
            SELECT engine
            FROM information_schema.tables JOIN information_schema.engines USING (engine)
            WHERE table_schema = :schema AND table_name = :name AND transactions <> 'YES'"""
        if found := self.ask(query, **self._place):
            raise DqError(
                f"{name} is a {found[0][0]} table, which has no transactions, so a load could "
                "leave it half written; "
                f"run ALTER TABLE {self.quoted(self.target.name)} ENGINE = InnoDB"
            )
        if self.is_mariadb and self._unusable_keys:
            # It then joins by a hash of its own, as MySQL does unasked.
            self.run("SET join_cache_level = 4")
        fields = self.target.fields
        if any(fields[name].zoned for key in self.target.unique_keys for name in key.columns):
            self._keep_instants()

    def lock_monitor(self) -> MySqlLockMonitor:
        """From here on, the server too keeps the time limit, and ends it if it falls silent."""
        limit = f"max_statement_time = {self.patience}, " * self.is_mariadb
        self.run(f"SET {limit}{WHEN_SILENT}")
        self._monitor = super().lock_monitor()
        self._watch(self.target.schema, self.target.name)
        for key in self.foreign_keys(self.target):
            self._watch(key.parent.schema, key.parent.table)
        return self._monitor

    def can_read(self, side: KeyEnd) -> bool:
        self._watch(side.schema, side.table)
        return super().can_read(side)

    def _watch(self, schema: str | None, table: str) -> None:
        if self._monitor:
            self._monitor.follow_table(self.quoted(table, schema))

    def _keep_instants(self) -> None:
        """MySQL copies and compares a TIMESTAMP by the clock, which shows an hour a year twice.

        At the zone's present offset it shows none twice, and NOW() is still the server's.
        """
        if self.is_mariadb or self._zone != "@dq_zone":
            return
        minutes = self.run("SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW())").scalar_one()
        self._zone = "'{}{:02}:{:02}'".format(
            "-" if minutes < 0 else "+", *divmod(abs(minutes), 60)
        )
        self.run(f"SET time_zone = {self._zone}")

    @property
    def _place(self) -> dict[str, str | None]:
        return {"schema": self.target.schema or self.database, "name": self.target.name}

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            is_ours = self.run(sa.select(func.get_lock(self.name_for("load"), self.patience)))
        except QueryError as error:
            raise QueryError(
                "loads take turns through GET_LOCK, which this server refuses, as a Galera cluster "
                f"may; load on a server that has it ({error})",
                error.detail,
            ) from None
        if not is_ours.scalar():
            raise TryAgain(f"another load of the table did not end within {self.patience} s")
        yield

    @contextmanager
    def publishing(self) -> Iterator[None]:
        with self._setting("lock_wait_timeout", "1", str(self.patience)), self.transaction():
            yield

    @contextmanager
    def _setting(self, name: str, value: str, usual: str) -> Iterator[None]:
        self.run(f"SET {name} = {value}")
        try:
            yield
        finally:
            with suppress(ConnectionLost, QueryTimeout):
                self.run(f"SET {name} = {usual}")

    def translate(self, error: Any) -> Exception:
        code, message = code_of(error), message_of(error)
        if code == _TIMED_OUT:
            return self.timed_out()
        if code in _BLOCKED:
            return TryAgain(f"another transaction holds the table or its rows (error {code})")
        if code == _LOGS_STATEMENTS:
            return QueryError(
                "the server has binlog_format=STATEMENT, under which a load would have to lock "
                f"every row that it reads; set it to ROW or MIXED (error {code})"
            )
        if code in _CHECK_FAILED:
            return self._check_named_in(message)
        fault = self._fault(code, message)
        return BadRow(*fault, message) if fault else super().translate(error)

    def create_like_target(self, name: str) -> None:
        """LIKE cannot add a column, and the login need not have the right to ALTER."""
        schema = self.target.schema
        ddl = self.ddl(self.target.name, schema) or ""
        body = re.sub(rf",\n  CONSTRAINT {_NAME} FOREIGN KEY .*[^,\n]", "", ddl.partition("\n")[2])
        # MySQL lets no two CHECKs of a database have one name.
        body = re.sub(rf"\n  CONSTRAINT {_NAME} CHECK", "\n  CHECK", body)
        line = f"{LINE} INT /*!80023 INVISIBLE */ /*M! INVISIBLE */"
        if not self.target.primary_key and self._needs_primary_keys():
            line += ", dq_id BINARY(16) DEFAULT (UUID_TO_BIN(UUID())) INVISIBLE PRIMARY KEY"
        line += "".join(map(self._index_like, self._unusable_keys))
        self.run(f"CREATE TABLE {self.quoted(name, schema)} ({line},\n{body}")

    def _needs_primary_keys(self) -> bool:
        return not self.is_mariadb and bool(self.run("SELECT @@sql_require_primary_key").scalar())

    def create_temporary(self, name: str, fields: Iterable[Declared], columns: str) -> None:
        fields = list(fields)
        names = {field.name for field in fields}
        indexes = (self._index_like(k) for k in self._unusable_keys if names >= set(k.columns))
        super().create_temporary(name, fields, columns + "".join(indexes))

    @property
    def _unusable_keys(self) -> list[Index]:
        """By a join, as they are kept as a hash, or ignored."""
        return [key for key in self.target.unique_keys if not key.is_ordered]

    def _index_like(self, key: Index) -> str:
        def start_of(column: str) -> str:
            is_long = (self.target.fields[column].max_length or 0) > _PREFIX
            return self.quoted(column) + f"({_PREFIX})" * is_long

        parts = ", ".join(map(start_of, key.columns[:_PARTS]))
        return f", KEY dq_key{self._unusable_keys.index(key)} ({parts})"

    def insertion(
        self, table: str, fields: Sequence[Declared], lines: Sequence[int], columns: list[Values]
    ) -> Callable[[], None]:
        """LOAD DATA is thrice as fast, but only INSERT refuses a bad value rather than cut it."""
        rows = Rows(fields, lines, columns)
        data = rows.for_load_data() if self._takes_local_data else None
        names = f"({LINE}, {', '.join(self.quoted(field.name) for field in fields)})"
        load = f"LOAD DATA LOCAL INFILE 'rows' INTO TABLE {table} CHARACTER SET utf8mb4 {names}"

        def insert() -> None:
            if rows.in_utc:
                self._keep_instants()
            zone = "'+00:00'" if rows.in_utc else "@dq_zone"
            with self._setting("time_zone", zone, self._zone), self.transaction():
                if data:
                    driver = self.connection.connection.driver_connection
                    if load_data(driver, self.comment + load, data) == (len(lines), 0):
                        return
                    self.run("ROLLBACK")
                self.run(f"INSERT INTO {table} {names} VALUES {rows.for_insert()}")

        return insert

    def next_serial(self) -> int:
        query = """
            SELECT auto_increment FROM information_schema.tables
            WHERE table_schema = :schema AND table_name = :name"""
        return self.ask(query, **self._place)[0][0] or 1

    def number_incoming(self, column: str, first: int) -> None:
        name = self.quoted(column)
        self.run(f"SET @dq_serial = {first - 1}")
        self.run(
            f"UPDATE {INCOMING} SET {name} = (@dq_serial := @dq_serial + 1) "
            f"WHERE {name} IS NULL ORDER BY {LINE}"
        )

    def claim(
        self, query: Select, rows: sa.FromClause, key: Index | None = None, *, shared: bool = False
    ) -> None:
        # In COUNT(*) of a whole table, MySQL may stop at a locked row and raise no error.
        query = query.with_only_columns(func.sum(sa.literal_column("1")))
        if key:
            # SQLAlchemy formats a hint, and then the driver does.
            query = query.with_hint(rows, self._through(key).replace("%", "%%%%"))
        self.run(query.with_for_update(nowait=True, read=shared, of=rows))

    def delete_rows(self, keys: sa.TableClause, key: Index, which: Sql) -> None:
        live = self.quoted(self.target.name, self.target.schema)
        self.run(f"DELETE {live} FROM {self._joined(keys, key)} WHERE {self.as_typed(which)}")

    def update_rows(
        self,
        keys: sa.TableClause,
        key: Index,
        which: Sql,
        values: Mapping[str, Sql],
        *sources: sa.TableClause,
    ) -> int:
        live = self.quoted(self.target.name, self.target.schema)
        new = ", ".join(f"{live}.{self.quoted(n)} = {self.as_typed(v)}" for n, v in values.items())
        joined = self._joined(keys, key, *sources)
        return self.run(f"UPDATE {joined} SET {new} WHERE {self.as_typed(which)}").rowcount

    def _joined(self, keys: sa.TableClause, key: Index, *sources: sa.TableClause) -> str:
        """Left to itself, the server might scan the target, and lock each row on its way."""
        live = table_clause(self.target.name, key.columns, self.target.schema)
        # With no index to lead to its rows, it is scanned once, and not once for each key.
        both = [keys, live] if key.is_ordered else [live, keys]
        first, *others = [keys, *sources] if keys.name == live.name else [*both, *sources]
        joined = self.quoted(first.name, first.schema)
        for rows in others:
            joined += f" STRAIGHT_JOIN {self.quoted(rows.name, rows.schema)} {self._through(key)}"
            joined += f" ON {self.as_typed(same_key(key, rows, first if rows is keys else keys))}"
        return joined

    def _through(self, key: Index) -> str:
        return f"FORCE INDEX ({self.quoted(key.name)})" if key.is_ordered else ""

    def _exact(self, field: Declared, value: Sql) -> Sql:
        if field.family in {Family.TEXT, Family.JSON, Family.GEOMETRY}:
            return cast(value, "BINARY")
        return value

    def may_cascade(self, key: ForeignKey) -> bool:
        query = """
            SELECT delete_rule, update_rule FROM information_schema.referential_constraints
            WHERE constraint_schema = :schema AND table_name = :child
              AND referenced_table_name = :parent"""
        schema, child, _ = key.child
        found = self.ask(
            query, schema=schema or self.database, child=child, parent=self.target.name
        )
        rules = {rule for each in found for rule in each}
        return not (rules and rules <= {"RESTRICT", "NO ACTION"})

    def may_have_triggers(self) -> bool:
        # Other servers list a table's triggers only to those who may change them.
        if not self.is_mariadb or (self.connection.dialect.server_version_info or ()) < (10, 11):
            return True
        query = """
            SELECT 1 FROM information_schema.triggers
            WHERE event_object_schema = :schema AND event_object_table = :name"""
        return bool(self.ask(query, **self._place))

    def _fault(self, code: int, message: str) -> tuple[tuple[str, ...], str] | None:
        """Takes from the message only the names that the schema has."""
        if code in _REPEATED:
            ends = ((key, (f" '{key.name}'", f".{key.name}'")) for key in self.target.unique_keys)
            columns = next((key.columns for key, end in ends if message.endswith(end)), ())
            return columns, "repeats the key of another row"
        if code not in _CAUSE_OF:
            return None
        named = re.search(
            r"(?i:.*(?:column|field) )(?:`[^`]*`\.)*['`](.*?)['`](?: |\.?$)", message, re.DOTALL
        )
        column = re.sub(r"^dq_\w+\.", "", named[1]) if named else ""
        return (column,) if column in self.target.fields else (), _CAUSE_OF[code]

    def _check_named_in(self, message: str) -> BadRow:
        """The staging table's constraints have names of their own, so this gives the condition."""
        ddl = self.ddl(self.name_for("staging"), self.target.schema) or ""
        name = re.findall(r"['`](?:dq_staging_\w+\.)?(.*?)['`]", message)[0]
        found = re.search(
            rf"^ *(?:CONSTRAINT )?`{re.escape(name)}`.* (CHECK \(.*\))", ddl, re.MULTILINE
        )
        check = found[1] if found else "CHECK constraint"
        columns = tuple(each for each in self.target.fields if self.quoted(each) in check)
        condition = check.removeprefix("CHECK ") if found else ""
        return BadRow(columns, f"breaks the table's {check}", message, condition)
