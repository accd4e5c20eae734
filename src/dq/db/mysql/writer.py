"""Writing to MySQL and MariaDB."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from pymysql.constants import CLIENT
from sqlalchemy import func

from dq.db.column import Sql
from dq.db.errors import BadRow, TryAgain
from dq.db.mysql import rows as sending
from dq.db.mysql.driver import code_of, message_of, mysql_engine
from dq.db.mysql.session import MySqlSession
from dq.db.mysql.sql import cast
from dq.db.schema import Declared, Family, Index
from dq.db.writer import INCOMING, LINE, Select, Values, Writer, same_key
from dq.model.errors import DqError

_BLOCKED = {1205, 1213}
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
    "is refused by a trigger": {1644},
}
_CAUSE_OF = {code: cause for cause, codes in _CAUSES.items() for code in codes}
# An id of 0 stays 0. Dates are checked before they are sent, and old rows may have zero dates.
_SQL_MODE = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION"


class MySqlWriter(MySqlSession, Writer):
    begin_statement = "START TRANSACTION"

    def __init__(self, url: sa.URL, timeout: dt.timedelta) -> None:
        flags = CLIENT.FOUND_ROWS | CLIENT.LOCAL_FILES
        # The mode is set as it connects, because SQLAlchemy then reads it to choose its quotes.
        super().__init__(mysql_engine(url, client_flag=flags, sql_mode=_SQL_MODE))
        self._patience = math.ceil(timeout.total_seconds())
        own = (
            "max_statement_time = 0, optimizer_switch = 'subquery_cache=off'"
            if self.is_mariadb
            else "max_execution_time = 0, information_schema_stats_expiry = 0"
        )
        # The staging table needs no foreign keys. The load checks the target's, and with the
        # server's own checks off, nothing that it does can cascade to another table.
        self.run(
            f"SET {own}, foreign_key_checks = 0, unique_checks = 1, sql_quote_show_create = 1, "
            f"lock_wait_timeout = {self._patience}, innodb_lock_wait_timeout = {self._patience}, "
            "wait_timeout = 86400, sql_safe_updates = 0, sql_auto_is_null = 0, "
            "sql_select_limit = 18446744073709551615"
        )
        # Copying the target to the staging table then locks none of its rows.
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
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

    @property
    def _place(self) -> dict[str, str | None]:
        return {"schema": self.target.schema or self.database, "name": self.target.name}

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not self.run(sa.select(func.get_lock(self.name_for("load"), self._patience))).scalar():
            raise TryAgain(f"another load of the table did not end within {self._patience} s")
        yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # What a locking read has found then stays true until the commit.
        self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        with super().transaction():
            yield

    def translate(self, error: Any) -> Exception:
        code, message = code_of(error), message_of(error)
        if code in _BLOCKED:
            return TryAgain(f"another transaction holds the table (error {code})")
        fault = self._fault(code, message)
        return BadRow(*fault, message) if fault else super().translate(error)

    def create_like_target(self, name: str) -> None:
        schema, model = self.target.schema, self.target.name
        self.run(f"CREATE TABLE {self.quoted(name, schema)} LIKE {self.quoted(model, schema)}")

    def insertion(
        self, fields: Sequence[Declared], lines: Sequence[int], columns: list[Values]
    ) -> Callable[[], None]:
        """LOAD DATA is thrice as fast, but only INSERT refuses a bad value rather than cut it."""
        data = sending.for_load_data(fields, lines, columns) if self._takes_local_data else None

        def insert() -> None:
            if data:
                driver = self.connection.connection.driver_connection
                if sending.load_data(driver, data) == (len(lines), 0):
                    return
                self.run(f"DELETE FROM {INCOMING} WHERE {LINE} >= {lines[0]}")
            self.run(sending.insert(fields, lines, columns))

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

    def delete_matching(self, rows: sa.TableClause, key: Index, among: Select) -> sa.Delete:
        return rows.delete().where(same_key(key, rows, among.subquery("dq_among")))

    def differ(self, field: Declared, a: Sql, b: Sql) -> Sql:
        if field.family in {Family.TEXT, Family.JSON, Family.GEOMETRY}:
            a, b = cast(a, "BINARY"), cast(b, "BINARY")
        return a.is_distinct_from(b)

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
        if code in _CHECK_FAILED:
            return self._check_named_in(message)
        if code not in _CAUSE_OF:
            return None
        named = re.search(
            r"(?i:.*(?:column|field) )(?:`[^`]*`\.)*['`](.*?)['`](?: |\.?$)", message, re.DOTALL
        )
        column = named[1].removeprefix(f"{INCOMING}.") if named else ""
        return (column,) if column in self.target.fields else (), _CAUSE_OF[code]

    def _check_named_in(self, message: str) -> tuple[tuple[str, ...], str]:
        """The staging table's constraints have names of their own, so this gives the condition."""
        staging = self.quoted(self.name_for("staging"), self.target.schema)
        ddl = self.run(f"SHOW CREATE TABLE {staging}").one()[1]
        name = re.findall(r"['`](?:dq_staging_\w+\.)?(.*?)['`]", message)[0]
        found = re.search(
            rf"^ *(?:CONSTRAINT )?`{re.escape(name)}`.* (CHECK \(.*\))", ddl, re.MULTILINE
        )
        check = found[1] if found else "CHECK constraint"
        columns = tuple(each for each in self.target.fields if self.quoted(each) in check)
        return columns, f"breaks the table's {check}"
