"""A connection to MySQL or MariaDB, and what its catalogue says.

SQLAlchemy would read the schema by parsing DDL, which trips over odd names and types.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from dq.db.errors import QueryError
from dq.db.mysql.column import MariaDbColumn, MySqlColumn, OlderMariaDbColumn
from dq.db.mysql.driver import translated
from dq.db.mysql.lock_monitor import MySqlLockMonitor
from dq.db.schema import Declared, Family, ForeignKey, Index, KeyEnd
from dq.db.session import Session
from dq.db.table import Table
from dq.model.errors import DqError
from dq.model.marks import overlap
from dq.model.names import has_word

# The first that have CAST(... AS DOUBLE), and indexes that are ignored.
OLDEST = {"MySQL": (8, 0, 17), "MariaDB": (10, 6)}
FIRST_TO_NORMALIZE_JSON = (10, 7)

_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_TYPES = {
    Family.EXACT: "tinyint smallint mediumint int bigint decimal bit year",
    Family.FLOAT: "float",
    Family.DOUBLE: "double",
    Family.DATE: "date",
    Family.DATETIME: "datetime timestamp",
    Family.TIME: "time",
    Family.BINARY: "binary varbinary tinyblob blob mediumblob longblob vector",
    Family.JSON: "json",
    Family.GEOMETRY: "geometry point linestring polygon multipoint multilinestring multipolygon "
    "geomcollection geometrycollection",
}
_FAMILY_OF = {name: family for family, names in _TYPES.items() for name in names.split()}
# The others, such as MERGE and FEDERATED, only gather rows that are kept elsewhere.
_ENFORCING_KEYS = {"innodb", "myisam", "aria", "memory", "rocksdb", "ndbcluster"}
_ESCAPES = {"''": "'", "\\\\": "\\", "\\n": "\n", "\\r": "\r", "\\0": "\0"}
_ON_EVERY_TABLE = re.compile(r"GRANT [\w, ]*\b(ALL|SELECT|REFERENCES)\b[\w, ]* ON \*\.\* ")

_WRITING_KEY = re.compile(
    r"FOREIGN KEY \((.*)\) REFERENCES .* ON (?:UPDATE CASCADE|\w+ SET (?:NULL|DEFAULT))"
)

# On MariaDB, one that stands in its column's line has the column's name.
_CHECK = re.compile(r'  (?:CONSTRAINT )?([`"]?)(.+?)\1 (?:.* )?CHECK \(')
_OF_JSON_TYPE = re.compile(r"  (?!CONSTRAINT ).* CHECK \(json_valid\([^()]*\)\),?")
_TEXT = re.compile(r"'(?:[^']|'')*'")

_OF_COLUMN = """
    column_name, data_type, column_type, is_nullable, column_default, extra, generation_expression,
    character_set_name, collation_name, character_maximum_length,
    numeric_precision, numeric_scale, datetime_precision, `privileges`"""
_OF_INDEX = "table_name, index_name, column_name, non_unique, index_type, sub_part, comment"
_IN_SCHEMA = "table_schema = :schema"
_HERE = f"{_IN_SCHEMA} AND table_name = :name"


class MySqlSession(Session):
    def connect(self, engine: sa.Engine) -> None:
        super().connect(engine)
        dialect: Any = engine.dialect
        self.database, self.is_mariadb = engine.url.database, bool(dialect.is_mariadb)
        self._as_typed._backslash_escapes = dialect._backslash_escapes
        self._pads = "PAD_CHAR_TO_FULL_LENGTH" in (dialect._sql_mode or "")
        is_older = dialect.server_version_info < FIRST_TO_NORMALIZE_JSON
        of_mariadb = OlderMariaDbColumn if is_older else MariaDbColumn
        self._column_class = of_mariadb if self.is_mariadb else MySqlColumn
        product = "MariaDB" if self.is_mariadb else "MySQL"
        if dialect.server_version_info < OLDEST[product]:
            self.connection.close()
            found, oldest = (
                ".".join(map(str, v)) for v in (dialect.server_version_info, OLDEST[product])
            )
            raise DqError(f"the server is {product} {found}, and dq needs {oldest} or later")

    def lock_monitor(self) -> MySqlLockMonitor:
        with self._translating_errors():
            return MySqlLockMonitor(self.connection, self.comment, self.is_mariadb)

    def translate(self, error: Any) -> Exception:
        return translated(error, is_connecting=not hasattr(self, "connection"))

    def table_names(self) -> Iterable[str]:
        query = f"SELECT table_name FROM information_schema.tables WHERE {_IN_SCHEMA}"
        return [name for (name,) in self.ask(query, schema=self.database)]

    def column_names(self) -> dict[str, list[str]]:
        query = f"""
            SELECT table_name, column_name FROM information_schema.columns
            WHERE {_IN_SCHEMA} AND privileges LIKE '%select%' ORDER BY ordinal_position"""
        found = defaultdict(list)
        for table, column in self.ask(query, schema=self.database):
            found[table].append(column)
        return found

    def tables_with(self, column: str) -> Iterable[str]:
        query = f"SELECT table_name, column_name FROM information_schema.columns WHERE {_IN_SCHEMA}"
        found = self.ask(query, schema=self.database)
        return [table for table, name in found if overlap(name, column)]

    def describe(self, name: str, schema: str | None) -> Table | None:
        if not (schema or self.database):
            raise QueryError("the source's url names no database; end it with /<database>")
        if (schema or "").lower() == "information_schema":
            # It takes its own tables in any letter case, and lists them in one.
            schema, name = "information_schema", name.upper()
        place = {"schema": schema or self.database, "name": name}
        query = f"""
            SELECT table_name, table_type, engine, create_options
            FROM information_schema.tables WHERE {_HERE}"""
        if not (found := self.ask(query, **place)):
            return None
        name, table_type, engine, options = found[0]
        is_view = table_type.endswith("VIEW")
        # EXCHANGE PARTITION ... WITHOUT VALIDATION takes rows past every key.
        is_partitioned = "partitioned" in (options or "")
        query = f"""
            SELECT {_OF_COLUMN}{"" if self.is_mariadb else ", srs_id"}
            FROM information_schema.columns WHERE {_HERE} ORDER BY ordinal_position"""
        columns = self._records(query, **place)
        readable = [column for column in columns if "select" in column["privileges"]] or columns
        # Only a login that may read the whole table sees its DDL.
        ddl = "" if is_view else self.ddl(name, schema)
        declared = [_declared(column, ddl or "", is_view, self._pads) for column in readable]
        names = {column.name for column in declared}
        indexes = [
            index._replace(is_enforced=not is_partitioned and self._enforces(engine, index))
            for index in self.indexes(name, schema).get(name, [])
            if names.issuperset(index.columns)
        ]
        return Table(
            name,
            schema,
            declared,
            indexes,
            self._column_class,
            is_view=is_view,
            is_partitioned=is_partitioned,
            engine=engine,
            is_partly_granted=ddl is None or readable != columns,
        )

    def view_query(self, view: Table) -> str | None:
        query = f"SELECT view_definition FROM information_schema.views WHERE {_HERE}"
        found = self.ask(query, schema=view.schema or self.database, name=view.name)
        return found[0][0] if found else None

    def indexes(self, name: str | None = None, schema: str | None = None) -> dict[str, list[Index]]:
        query = f"""
            SELECT {_OF_INDEX}, {"ignored" if self.is_mariadb else "is_visible"}
            FROM information_schema.statistics WHERE {_HERE if name else _IN_SCHEMA}
            ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index"""
        parts = defaultdict(list)
        for part in self._records(query, schema=schema or self.database, name=name):
            parts[part["table_name"], part["index_name"]].append(part)
        found = defaultdict(list)
        for (table, _), each in parts.items():
            # An index on an expression names no column.
            if all(columns := tuple(part["column_name"] for part in each)):
                found[table].append(_index(each, columns))
        return found

    def foreign_keys(self, table: Table) -> list[ForeignKey]:
        return self._foreign_keys(table, as_parent=False)

    def last_serial(self, table: Table, column: str) -> int:
        if not self.is_mariadb:
            # Or else the catalogue answers with what it saw up to a day ago.
            self.run("SET information_schema_stats_expiry = 0")
        query = f"SELECT auto_increment FROM information_schema.tables WHERE {_HERE}"
        ((coming,),) = self.ask(query, schema=table.schema or self.database, name=table.name)
        return int(coming) - 1 if coming else 0

    def check_constraints(self, table: Table) -> list[str]:
        """MariaDB's catalogue lists them to no login that may only SELECT."""
        if (ddl := self.ddl(table.name, table.schema)) is None:
            raise DqError(
                f"this login sees no constraints of {table.name}; grant it SELECT on the table"
            )
        lines = (line for line in ddl.splitlines() if not _OF_JSON_TYPE.fullmatch(line))
        enforced = (line for line in lines if "80016 NOT ENFORCED" not in line)
        return [found[2] for line in enforced if (found := _CHECK.match(_TEXT.sub("", line)))]

    def cascaded_columns(self, table: Table) -> set[str]:
        """MariaDB's catalogue tells a key's rules to no login that may only SELECT."""
        keyed = super().cascaded_columns(table)
        if not keyed or (ddl := self.ddl(table.name, table.schema)) is None:
            return keyed
        written = " ".join(_WRITING_KEY.findall(ddl))
        return {name for name in keyed if has_word(written, name)}

    def keys_to(self, parent: Table) -> tuple[list[ForeignKey], bool]:
        """The server lists a key only to a login with some right on its child."""
        # Unlike the catalogue, this gives the rights of the session's roles too.
        grants = [grant for (grant,) in self.ask("SHOW GRANTS")]
        is_partly_revoked = any(grant.startswith("REVOKE") for grant in grants)
        sees_all = any(map(_ON_EVERY_TABLE.match, grants)) and not is_partly_revoked
        return self._foreign_keys(parent, as_parent=True), sees_all

    def _foreign_keys(self, table: Table, *, as_parent: bool) -> list[ForeignKey]:
        side = "referenced_" if as_parent else ""
        query = f"""
            SELECT constraint_name, NULLIF(table_schema, DATABASE()), table_name,
                   NULLIF(referenced_table_schema, DATABASE()), referenced_table_name,
                   column_name, referenced_column_name
            FROM information_schema.key_column_usage
            WHERE {side}table_schema = :schema AND {side}table_name = :name
              AND referenced_table_name IS NOT NULL
            ORDER BY constraint_name, ordinal_position"""
        pairs = defaultdict(list)
        for *tables, ours, theirs in self.ask(
            query, schema=table.schema or self.database, name=table.name
        ):
            # A foreign key keeps the letter case in which it was typed.
            is_own = tables[4] == table.name and (tables[3] or self.database) == (
                table.schema or self.database
            )
            pairs[tuple(tables)].append((ours, table.column(theirs).name if is_own else theirs))
        keys = []
        for (_, child_schema, child, parent_schema, parent), names in pairs.items():
            ours, theirs = zip(*names, strict=True)
            keys.append(
                ForeignKey(KeyEnd(child_schema, child, ours), KeyEnd(parent_schema, parent, theirs))
            )
        return list(dict.fromkeys(keys))

    def _records(self, query: str, **values: object) -> list[dict[str, Any]]:
        rows = self.ask(query, **values)
        names = [name.lower() for name in rows[0]._fields] if rows else []
        return [dict(zip(names, row, strict=True)) for row in rows]

    def _enforces(self, engine: str | None, index: Index) -> bool:
        if not index.is_enforced:
            return False
        if engine == "InnoDB" and index.is_unique and not index.is_primary:
            return not self.lately(self._buffers_inserts)
        return str(engine).lower() in _ENFORCING_KEYS

    def _buffers_inserts(self) -> bool:
        """Then a session with `unique_checks = 0`, as a dump's is, can write duplicates."""
        found = self.ask("SHOW GLOBAL VARIABLES LIKE 'innodb_change_buffering'")
        return any(value in {"all", "changes", "inserts"} for _, value in found)

    def ddl(self, name: str, schema: str | None) -> str | None:
        # MariaDB writes a binary column's default as it is, which may be no UTF-8.
        driver: Any = self.connection.connection.driver_connection
        driver.use_unicode = False
        try:
            ddl: bytes = self.rows(f"SHOW CREATE TABLE {self.quoted(name, schema)}")[0][1]
            return ddl.decode(errors="ignore")
        except QueryError as error:
            if "(error 1142)" not in str(error):
                raise
            return None
        finally:
            driver.use_unicode = True


def _index(parts: list[dict[str, Any]], columns: tuple[str, ...]) -> Index:
    part = parts[0]
    is_kept_up = "disabled" not in (part["comment"] or "")
    is_hidden = part.get("is_visible") == "NO" or part.get("ignored") == "YES"
    return Index(
        part["index_name"],
        columns,
        is_unique=not int(part["non_unique"]),
        is_primary=part["index_name"] == "PRIMARY",
        is_ordered=part["index_type"] == "BTREE" and is_kept_up and not is_hidden,
        has_prefix=any(each["sub_part"] for each in parts),
        is_enforced=is_kept_up,
    )


def _declared(column: dict[str, Any], ddl: str, is_view: bool, pads: bool) -> Declared:
    name, base, full = column["column_name"], column["data_type"], column["column_type"]
    # MariaDB's JSON is LONGTEXT with a constraint, in whichever quotes the server's mode has.
    if base == "longtext" and re.search(rf'json_valid\([`"]?{re.escape(name)}[`"]?\)', ddl):
        base = full = "json"
    precision, scale, extra = (
        column["numeric_precision"],
        column["numeric_scale"],
        column["extra"] or "",
    )
    if base in {"bit", "year"}:
        scale = 0
    on_update = re.search(r"on update (\S+)", extra, re.IGNORECASE)
    return Declared(
        name,
        full,
        _FAMILY_OF.get(base, Family.TEXT),
        # A view's NOT NULL is only the server's guess.
        nullable=is_view or column["is_nullable"] == "YES",
        charset=column["character_set_name"],
        collation=column["collation_name"],
        max_length=column["character_maximum_length"],
        members=tuple(
            re.sub(r"''|\\.", lambda found: _ESCAPES.get(found[0], found[0]), member)
            for member in re.findall(r"'((?:[^']|'')*)'", full)
        ),
        digits=precision - scale
        if scale is not None and base in {"decimal", "float", "double"}
        else None,
        decimals=column["datetime_precision"] if scale is None else scale,
        limits=_limits(base, full, precision),
        zoned=base == "timestamp",
        is_padded=pads and base == "char",
        srid=column.get("srs_id"),
        has_default=column["column_default"] not in {None, "NULL"},
        has_literal_default=bool(re.fullmatch(r"'[^']*'|[-+.e\d]+", str(column["column_default"]))),
        is_generated=bool(column["generation_expression"]),
        # MySQL's catalogue puts a backslash before each quote.
        formula=(column["generation_expression"] or "").replace("\\'", "'") or None,
        is_serial="auto_increment" in extra,
        on_update=on_update[1] if on_update else None,
    )


def _limits(base: str, full: str, precision: int) -> tuple[int, int] | None:
    if base == "year":
        return 1901, 2155
    if base == "bit":
        return 0, 2**precision - 1
    if bits := _INTEGER_BITS.get(base):
        return (0, 2**bits - 1) if "unsigned" in full else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    return None
