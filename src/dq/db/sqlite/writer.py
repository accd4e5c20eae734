"""Writing to SQLite."""

import datetime as dt
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.errors import BadRow, TryAgain
from dq.db.schema import Declared, Family, Index
from dq.db.sqlite.session import SqliteSession, file_of, sqlite_engine
from dq.db.table import table_clause
from dq.db.writer import INCOMING, LINE, Values, Writer, same_key

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|\s+|(?P<word>(?:'[^']*')+|(?:"[^"]*")+|(?:`[^`]*`)+|\[[^\]]*\]|[\w$]+|.)""",
    re.DOTALL,
)


class SqliteWriter(SqliteSession, Writer):
    drop_temporary = "DROP TABLE IF EXISTS temp.{}"
    serial_type = "INTEGER PRIMARY KEY"
    unless_repeated = "ON CONFLICT DO NOTHING"
    triggers_reach_other_rows = True

    def __init__(self, url: sa.URL, timeout: dt.timedelta) -> None:
        self._path, self.patience = file_of(url), timeout.total_seconds()

        def connect() -> sqlite3.Connection:
            connection = sqlite3.connect(self._path, self.patience, check_same_thread=False)
            connection.create_function("crc32", 1, lambda value: zlib.crc32(repr(value).encode()))
            return connection

        super().__init__(sqlite_engine(connect), timeout)

    @contextmanager
    def publishing(self) -> Iterator[None]:
        # Only now, because the staging table's foreign keys lead nowhere.
        self.run("PRAGMA foreign_keys = ON")
        try:
            with self.transaction("BEGIN IMMEDIATE"):
                yield
        finally:
            self.run("PRAGMA foreign_keys = OFF")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """SQLite has no named lock, so this is the lock on an empty database beside it."""
        path = f"{self._path.resolve()}-dq-lock"
        try:
            lock = sqlite3.connect(path, self.patience)
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            raise self.translate(error) from None
        with closing(lock):
            yield

    def translate(self, error: Any) -> Exception:
        message = str(error)
        if message == "database is locked":
            return TryAgain(f"the database was still locked after {self.patience:g} s")
        if isinstance(error, sqlite3.IntegrityError):
            return BadRow(*self._fault(error), message)
        return super().translate(error)

    def create_like_target(self, name: str) -> None:
        query = sa.text("""
            SELECT sql FROM sqlite_master WHERE tbl_name = :name AND type IN ('table', 'index')
            AND sql IS NOT NULL ORDER BY type DESC""")
        statements = self.run(query.bindparams(name=self.target.name)).scalars().all()
        for number, statement in enumerate(statements):
            self.run(_for_copy(statement, name, f"{name}_{number}"))

    def insertion(
        self, table: str, fields: Sequence[Declared], lines: Sequence[int], columns: list[Values]
    ) -> Callable[[], None]:
        names = ", ".join(self.quoted(field.name) for field in fields)
        statement = f"INSERT INTO {table} ({LINE}, {names}) VALUES (?{', ?' * len(fields)})"
        rows = list(zip(lines, *map(_parameters, fields, columns), strict=True))

        def insert() -> None:
            with self.transaction(), self._translating_errors():
                self.connection.exec_driver_sql(statement, rows)

        return insert

    def next_serial(self) -> int:
        if not self.run("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'").first():
            return 1
        query = sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        return (self.run(query.bindparams(name=self.target.name)).scalar() or 0) + 1

    def number_incoming(self, column: str, first: int) -> None:
        name = self.quoted(column)
        self.run(f"""
            UPDATE {INCOMING} SET {name} = {first - 1} + dq_new.dq_place FROM (
                SELECT {LINE}, row_number() OVER (ORDER BY {LINE}) AS dq_place
                FROM {INCOMING} WHERE {name} IS NULL
            ) dq_new WHERE dq_new.{LINE} = {INCOMING}.{LINE}""")

    def delete_rows(self, keys: sa.TableClause, key: Index, which: Sql) -> None:
        live = table_clause(self.target.name, key.columns)
        collations = key.collations or ("BINARY",)
        columns = (live.c[n].collate(c) for n, c in zip(key.columns, collations, strict=True))
        among = sa.select(*(keys.c[name] for name in key.columns)).where(which)
        self.run(live.delete().where(sa.tuple_(*columns).in_(among)))

    def update_rows(
        self,
        keys: sa.TableClause,
        key: Index,
        which: Sql,
        values: Mapping[str, Sql],
        *sources: sa.TableClause,
    ) -> int:
        live = table_clause(self.target.name, self.target.fields)
        live = keys if keys.name == live.name else live
        matches = (same_key(key, rows, keys) for rows in (live, *sources))
        return self.run(live.update().where(which, *matches).values(dict(values))).rowcount

    def _exact(self, field: Declared, value: Sql) -> Sql:
        return value.collate("BINARY")

    def may_have_triggers(self) -> bool:
        query = sa.text("""
            SELECT 1 FROM sqlite_master WHERE type = 'trigger'
            AND tbl_name = :name COLLATE NOCASE""")
        return bool(self.run(query.bindparams(name=self.target.name)).first())

    def _fault(self, error: sqlite3.IntegrityError) -> tuple[tuple[str, ...], str]:
        names = str(error).partition("failed: ")[2]
        columns = tuple(
            name
            for name in self.target.fields
            if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", names)
        )
        match error.sqlite_errorname.removeprefix("SQLITE_CONSTRAINT_"):
            case "UNIQUE" | "PRIMARYKEY":
                return (columns, "repeats the key of another row")
            case "NOTNULL":
                return (columns, "is empty, and the column needs a value")
            case "CHECK":
                return (columns, f"breaks the table's CHECK ({names})")
            case "FOREIGNKEY":
                return ((), "breaks a foreign key")
            case "TRIGGER":
                return ((), "is refused by a trigger")
        return ((), "is not a value that its column's type holds")


def _for_copy(statement: str, table: str, index: str) -> str:
    """A CREATE TABLE or CREATE INDEX, for a copy that refers to nothing and forgives no row."""
    tokens = [token for token in _TOKEN.finditer(statement) if token["word"]]
    words = ["", *(token["word"].upper() for token in tokens), ""]
    is_index = "INDEX" in words[:4]
    opening = tokens[words.index("(") - 1]
    pieces, end = [], 0
    for token, before, word, after in zip(tokens, words, words[1:], words[2:], strict=False):
        new = token[0]
        if before == ("ON" if is_index else "TABLE") or (
            after == "." and not word.isdigit() and (word[0].isalpha() or word[0] in '_"`[')
        ):
            new = table
        elif before == "INDEX":
            new = index
        elif token is opening and not is_index:
            new = f"({LINE} INTEGER,"
        elif before == "REFERENCES":
            new = "dq_nothing"
        elif before == "CONFLICT" and word in {"ROLLBACK", "FAIL", "IGNORE", "REPLACE"}:
            new = "ABORT"
        pieces += [statement[end : token.start()], new if new == token[0] else f" {new} "]
        end = token.end()
    return "".join(pieces)


def _number(text: str) -> int | float:
    return float(text) if "." in text or abs(int(text)) >= 2**63 else int(text)


_PARAMETER: dict[Family, Callable[[str], object]] = {
    Family.EXACT: _number,
    Family.DOUBLE: float,
    Family.BINARY: bytes.fromhex,
    Family.DATETIME: lambda moment: moment.removesuffix("+00:00"),
}


def _parameters(field: Declared, values: Values) -> Sequence[object]:
    if convert := _PARAMETER.get(field.family):
        return [None if value is None else convert(value) for value in values]
    return values
