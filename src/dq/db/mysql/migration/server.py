"""The server as a migration will have left it so far. It is only ever read."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import sqlalchemy as sa

from dq.db.errors import QueryError
from dq.db.mysql.migration.definitions import (
    PRIMARY,
    Check,
    Column,
    ForeignKey,
    Key,
    TableName,
    is_constraint,
    read_column,
    read_constraint,
)
from dq.db.mysql.migration.probes import Probe, Probes
from dq.db.mysql.migration.script import Dialect, Refused, Tokens, Unjudged, quoted, statements
from dq.db.mysql.migration.table import ROW, Table
from dq.db.mysql.migration.types import Sort, Type
from dq.db.mysql.snapshot import MySqlSnapshot
from dq.db.users_sql import UsersSql
from dq.model.preflight import Loss, Outcome, Step
from dq.model.results import Origin

_STRICT = {"STRICT_TRANS_TABLES", "STRICT_ALL_TABLES"}
_OF_SYNTAX = {1059, 1064, 1067, 1074, 1103, 1166, 1253, 1294, 1425, 1426, 1427, 1439, 4161}
_OPTIONS = (
    *("COMMENT", "KEY_BLOCK_SIZE", "MAX_ROWS", "MIN_ROWS", "AVG_ROW_LENGTH"),
    *("PACK_KEYS", "CHECKSUM", "DELAY_KEY_WRITE", "PAGE_CHECKSUM", "TRANSACTIONAL", "COMPRESSION"),
    *("STATS_PERSISTENT", "STATS_AUTO_RECALC", "STATS_SAMPLE_PAGES", "ENCRYPTION", "TABLESPACE"),
)


class Server:
    def __init__(self, db: MySqlSnapshot) -> None:
        self.db, self.is_mariadb, self.probes = db, db.is_mariadb, Probes(db)
        self.tables: dict[TableName, Table | None] = {}
        """Those that the statements have named. None for one that is not there."""
        self.doubt: str | None = None
        """Why nothing more can be known."""
        self.step = Step("", 0, "")
        self.read_settings()
        major, minor, patch = map(int, (db.connection.dialect.server_version_info or ())[:3])
        self.dialect = Dialect(
            major * 10_000 + minor * 100 + patch,
            db.is_mariadb,
            "ANSI_QUOTES" in self.modes,
            "NO_BACKSLASH_ESCAPES" not in self.modes,
        )

    def read_settings(self) -> None:
        query = "SELECT @@sql_mode, @@foreign_key_checks, @@collation_database"
        ((self.sql_mode, self.checks_foreign_keys, self.collation),) = self.db.ask(query)
        self.modes = set(self.sql_mode.split(","))

    @property
    def is_strict(self) -> bool:
        return not _STRICT.isdisjoint(self.modes)

    def takes(self, tokens: Tokens, phrase: str) -> bool:
        """One that only MariaDB knows."""
        if (said := tokens.take(phrase)) and not self.is_mariadb:
            raise Refused(f"MySQL takes no {phrase} here")
        return bool(said)

    def find(self, name: TableName) -> Table | None:
        if self.doubt:
            raise Unjudged(self.doubt)
        if name not in self.tables:
            self.tables[name] = self._stored(name)
        if (table := self.tables[name]) and table.doubt:
            raise Unjudged(table.doubt)
        return table

    def table(self, name: TableName) -> Table:
        if found := self.find(name):
            return found
        raise Refused(f"there is no table {name} that this login can see")

    def children(self, parent: Table) -> Iterator[tuple[Table, ForeignKey]]:
        """The foreign keys that refer to it."""
        for name in self._stored_children.get(parent.stored_as or TableName(None, ""), ()):
            if name not in self.tables:
                self.find(name)
        for table in filter(None, list(self.tables.values())):
            for key in (key for key in table.all(ForeignKey) if key.parent == parent.name):
                yield self.table(table.name), key

    def probe(
        self, outcome: Outcome, words: str, table: Table, condition: str | None, *shown: Column
    ) -> None:
        if condition:
            cells = [replace(each) for each in (*table.row_keys, *shown)]
            cells = list({each.name: each for each in cells}.values())
            cells = [] if outcome is Outcome.WARNS else cells
            self.probes.add(Probe(self.step, outcome, words, table.source, condition, cells))

    def evaluate(self, table: Table, expression: str, may_warn: bool = False) -> None:
        self.probes.evaluate(self.step, table.source, expression, self.is_strict and not may_warn)

    def assert_parses(self, sql: str) -> None:
        """The server prepares it, and never runs it."""
        try:
            self.db.run(f"PREPARE dq_preflight FROM {self.db.as_typed(sa.literal(sql))}")
        except QueryError as error:
            # Any other is about rights, or about tables that earlier statements would make.
            if (code := re.search(r"error (\d+)", str(error))) and int(code[1]) in _OF_SYNTAX:
                raise Refused(f"the server cannot read it: {error.detail or error}") from None

    def has_constraint(self, name: str, kind: type[ForeignKey | Check], but_in: Table) -> bool:
        """Another table of its schema has one of this name, which is then taken."""
        others = (t for t in self.tables.values() if t and t is not but_in)
        if any(t.name.schema == but_in.name.schema and t.named(name, kind) for t in others):
            return True
        # MariaDB lists its table_constraints to no login that may only SELECT.
        query = "key_column_usage WHERE referenced_table_name IS NOT NULL"
        query = "table_constraints WHERE constraint_type = 'CHECK'" if kind is Check else query
        query += " AND table_schema = :schema AND constraint_name = :name"
        schema = but_in.name.schema
        query = f"SELECT table_name FROM information_schema.{query}"
        found = self.db.ask(query, schema=schema or self.db.database, name=name)
        return any(TableName(schema, table) not in self.tables for (table,) in found)

    def assert_not(self, condition: str, refusal: str) -> None:
        """Of a condition that reads no row."""
        if self.db.rows(f"SELECT {condition}")[0][0]:
            raise Refused(refusal)

    def lose(self, table: Table, columns: Iterable[Column | None], *arguments: str) -> None:
        """None stands for the table itself."""
        for column in columns:
            if table.stored_as and (column is None or column.stored_as):
                loss = Loss(str(table.stored_as), column.stored_as if column else None, arguments)
                self.step.losses.append(loss)

    def redirected(self, expression: str) -> str:
        """With the future rows of each table that its subqueries read."""
        if ":=" in expression:
            raise Unjudged("dq does not follow a variable that changes from row to row")
        if "select" not in expression.lower():
            return expression
        sql = UsersSql.on(self.db.connection, f"SELECT {expression}")
        if sql.tree is None:
            raise Unjudged("dq cannot parse its subquery")

        def rows_of(name: tuple[str | None, str]) -> str | None:
            if (name[0] or name[1]).lower() in {"information_schema", "dual"}:
                return None
            table = self.table(TableName(None if name[0] == self.db.database else name[0], name[1]))
            return table.rows(with_keys=False)[1:-1]

        return sql.reading(rows_of).removeprefix("SELECT ")

    def origins_of(self, tokens: Tokens, own: Table) -> list[Origin]:
        """Of each column that it may name, and of all where it has a star."""
        names, has_star = tokens.names, any(token.text == "*" for token in tokens.all)
        others = (t for t in self.tables.values() if t and t.name.name.lower() in names)
        columns = [column for column in own.columns if column.name.lower() in names]
        columns += (c for t in others for c in t.columns if has_star or c.name.lower() in names)
        return [origin for column in columns for origin in column.origins]

    def collate(self, charset: str | None, collation: str | None) -> str | None:
        if charset == "binary" or collation == "binary":
            raise Unjudged("dq does not follow the character set binary")
        if collation:
            collation = collation.replace("utf8_", "utf8mb3_")
            if collation not in self._collations:
                raise Refused(f"the server has no collation {collation}")
            if charset and not collation.startswith(
                f"{'utf8mb3' if charset == 'utf8' else charset}_"
            ):
                raise Unjudged(f"{collation} is no collation of {charset}")
            return collation
        if charset and (charset := charset.replace("utf8", "utf8mb3", charset == "utf8")):
            if charset not in self.charsets:
                raise Refused(f"the server has no character set {charset}")
            return self.charsets[charset][0]
        return None

    @cached_property
    def charsets(self) -> dict[str, tuple[str, int]]:
        """Each one's collation, and the most bytes that it takes for a character."""
        found = self.db.ask("SHOW CHARACTER SET")
        return {name: (collation, most) for name, _, collation, most in found}

    @cached_property
    def _collations(self) -> set[str]:
        """Among other names, as MariaDB has a column of its own for the full ones."""
        query = "SELECT * FROM information_schema.collation_character_set_applicability"
        return {str(cell) for row in self.db.ask(query) for cell in row}

    def define(self, name: TableName, tokens: Tokens) -> Table:
        """From the bracket of a CREATE TABLE on."""
        body, table = tokens.group(), Table(name, self.collation)
        while tokens and not tokens.sees("PARTITION BY", "WITH SYSTEM VERSIONING"):
            if not (tokens.take(",") or self.read_option(tokens, table)):
                raise tokens.puzzled()
        constraints = []
        for part in body.parts():
            if is_constraint(part):
                constraints.append(read_constraint(part, self.db.database))
            else:
                column, own = read_column(part, self.collate, table.collation, self.db.database)
                if table.find(column.name):
                    raise Refused(f"it has two columns {column.name}")
                table.columns.append(column)
                constraints += (c for c in own if self.is_mariadb or not isinstance(c, ForeignKey))
            part.end()
        keys = (key for key in constraints if isinstance(key, Key) and key.kind == PRIMARY)
        defaults = [table.column(name).default for key in keys for name in key.columns]
        if "NULL" in defaults and not self.is_mariadb:
            raise Refused("a column of its primary key has DEFAULT NULL")
        for constraint in sorted(constraints, key=lambda each: isinstance(each, ForeignKey)):
            given = constraint.name
            table.add(constraint, self.is_mariadb)
            if isinstance(constraint, ForeignKey):
                table.index_foreign_key(constraint, given, self.is_mariadb)
        return table

    def read_option(self, tokens: Tokens, table: Table) -> bool:
        if tokens.take("ENGINE"):
            table.engine = tokens.setting()
        elif tokens.take("AUTO_INCREMENT"):
            table.next_serial = max(int(tokens.setting()), table.next_serial)
        elif tokens.take("DEFAULT CHARACTER SET", "DEFAULT CHARSET", "CHARACTER SET", "CHARSET"):
            table.collation = self.collate(tokens.setting(), None) or table.collation
        elif tokens.take("DEFAULT COLLATE", "COLLATE"):
            table.collation = self.collate(None, tokens.setting()) or table.collation
        elif tokens.take("ROW_FORMAT"):
            table.row_format = tokens.setting()
        elif tokens.take(*_OPTIONS):
            tokens.setting()
        else:
            return False
        return True

    def _stored(self, name: TableName) -> Table | None:
        # Other modes leave parts of a definition out.
        self.db.run("SET sql_mode = ''")
        try:
            found = self.db.describe(name.name, name.schema)
            ddl = self.db.ddl(name.name, name.schema) if found and not found.is_view else None
        finally:
            self.db.run(f"SET sql_mode = '{self.sql_mode}'")
        if not found:
            return None
        if not ddl:
            raise Unjudged(f"{name} is a view, or this login may not read all of it")
        (tokens,) = statements(
            ddl, self.dialect._replace(ansi_quotes=False, backslash_escapes=True)
        )
        tokens.until("(")
        table = self.define(name, tokens)
        table.source, table.stored_as = ".".join(map(quoted, filter(None, name))), name
        for column in table.columns:
            column.value, column.stored_as = f"{ROW}.{quoted(column.name)}", column.name
            column.origins = [Origin(str(name), column.name)]
            # To MariaDB, JSON is text with a check.
            if found.fields[column.name].type == "json" and column.type.sort is not Sort.JSON:
                column.type = Type("json")
                own = [each for each in table.all(Check) if each.column == column.name]
                table.constraints = [each for each in table.constraints if each not in own]
        for reference in table.all(ForeignKey):
            if isinstance(index := table.named(reference.name or "", Key), Key):
                index.is_implied = index.columns == reference.columns and not index.is_unique
        primary = table.named(PRIMARY, Key)
        keys = primary.columns if isinstance(primary, Key) else []
        table.row_keys = [replace(table.column(each)) for each in keys]
        return table

    @cached_property
    def _stored_children(self) -> dict[TableName, set[TableName]]:
        query = """
            SELECT NULLIF(referenced_table_schema, DATABASE()), referenced_table_name,
                   NULLIF(table_schema, DATABASE()), table_name
            FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL"""
        found: dict[TableName, set[TableName]] = {}
        for row in self.db.ask(query):
            found.setdefault(TableName(*row[:2]), set()).add(TableName(*row[2:]))
        return found
