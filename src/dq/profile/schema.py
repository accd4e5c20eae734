"""What a database's schema states of its tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from dq.db.schema import Declared
from dq.db.snapshot import Snapshot


@dataclass(frozen=True)
class ForeignKey:
    columns: list[str]
    parent: str
    parent_columns: list[str]
    parent_schema: str | None = None


@dataclass
class Stated:
    not_null: set[str] = field(default_factory=set)
    keys: list[list[str]] = field(default_factory=list)
    """The primary key, if there is one, and then the unique keys."""
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    enums: dict[str, list[str]] = field(default_factory=dict)
    """Where the members are not part of the type's name, as they are in MySQL."""

    def add_key(self, columns: list[str]) -> None:
        if set(columns) not in map(set, self.keys):
            self.keys.append(columns)


Schema = defaultdict[str, Stated]


@dataclass(frozen=True)
class Catalogue:
    tables: list[str]
    """Those that another may refer to."""
    schema: Schema
    daily: list[str]
    """Those that stand for a series with a table for each day."""


# SQLAlchemy reads MySQL's schema by parsing its DDL, and trips over odd names and types.
# Each query gives the parts of one table's key in order, after the table's name and the key's.
_MYSQL = (
    """SELECT table_name, column_name FROM information_schema.columns
       WHERE table_schema = COALESCE(:schema, DATABASE()) AND is_nullable = 'NO'""",
    """SELECT table_name, index_name, column_name FROM information_schema.statistics
       WHERE table_schema = COALESCE(:schema, DATABASE()) AND non_unique = 0
       ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index""",
    """SELECT table_name, constraint_name, column_name, referenced_table_name,
              referenced_column_name, NULLIF(referenced_table_schema, DATABASE())
       FROM information_schema.key_column_usage
       WHERE table_schema = COALESCE(:schema, DATABASE()) AND referenced_table_name IS NOT NULL
       ORDER BY constraint_name, ordinal_position""",
)
_MYSQL_VIEWS = """SELECT table_name FROM information_schema.tables
    WHERE table_schema = COALESCE(:schema, DATABASE()) AND table_type = 'VIEW'"""
_SQLITE_TABLES = """WITH t AS MATERIALIZED (
    SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0)"""
_SQLITE = (
    f"""{_SQLITE_TABLES} SELECT t.name, c.name FROM t, pragma_table_xinfo(t.name) c
        WHERE c."notnull" OR c.pk""",
    f"""{_SQLITE_TABLES} SELECT * FROM (
        SELECT t.name, '' AS key, c.name, c.pk AS place FROM t, pragma_table_xinfo(t.name) c
        WHERE c.pk UNION ALL
        SELECT t.name, i.name, c.name, c.seqno
        FROM t, pragma_index_list(t.name) i, pragma_index_info(i.name) c
        WHERE i."unique" AND NOT i.partial) ORDER BY key, place""",
    f"""{_SQLITE_TABLES} SELECT t.name, k.id, k."from", k."table", COALESCE(
            k."to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1), ''), NULL
        FROM t, pragma_foreign_key_list(t.name) k ORDER BY k.id, k.seq""",
)


def read_schema(db: Snapshot, name: str | None) -> Schema:
    def rows(query: str) -> list[Sequence[Any]]:
        return db.rows(sa.text(query).params(schema=name))

    if db.connection.dialect.name == "postgresql":
        return _reflected(db, name)
    is_sqlite = db.connection.dialect.name == "sqlite"
    not_null, keys, foreign_keys = map(rows, _SQLITE if is_sqlite else _MYSQL)
    schema: Schema = defaultdict(Stated)
    for table, column in not_null:
        schema[table].not_null.add(column)
    for table, (columns, *_) in _by_key(keys):
        # A key on an expression has a part with no name.
        if all(columns):
            schema[table].add_key(columns)
    for table, (columns, parents, parent_columns, schemas) in _by_key(foreign_keys):
        key = ForeignKey(columns, parents[0], parent_columns, schemas[0])
        if key not in schema[table].foreign_keys:
            schema[table].foreign_keys.append(key)
    # A view's NOT NULL is only the server's guess.
    for (view,) in [] if is_sqlite else rows(_MYSQL_VIEWS):
        schema.pop(view, None)
    return schema


def enum_members(declared: Declared) -> list[str]:
    if not declared.type.startswith("enum("):
        return []
    escapes = {"''": "'", "\\\\": "\\", "\\n": "\n", "\\r": "\r", "\\0": "\0"}
    return [
        re.sub(r"''|\\.", lambda found: escapes.get(found[0], found[0]), member)
        for member in re.findall(r"'((?:[^']|'')*)'", declared.type)
    ]


def _reflected(db: Snapshot, name: str | None) -> Schema:
    schema: Schema = defaultdict(Stated)
    with db.timed():
        inspector = sa.inspect(db.connection)
        for (_, table), columns in inspector.get_multi_columns(name).items():
            schema[table].not_null = {each["name"] for each in columns if not each["nullable"]}
            types = {each["name"]: each["type"] for each in columns}
            schema[table].enums = {c: t.enums for c, t in types.items() if isinstance(t, sa.Enum)}
        for (_, table), primary in inspector.get_multi_pk_constraint(name).items():
            schema[table].keys += filter(None, [primary["constrained_columns"]])
        for (_, table), indexes in inspector.get_multi_indexes(name).items():
            for index in indexes:
                is_partial = "postgresql_where" in index.get("dialect_options", {})
                if index["unique"] and all(index["column_names"]) and not is_partial:
                    schema[table].add_key([*map(str, index["column_names"])])
        for (_, table), references in inspector.get_multi_foreign_keys(name).items():
            schema[table].foreign_keys = [
                ForeignKey(
                    key["constrained_columns"],
                    key["referred_table"],
                    key["referred_columns"],
                    key["referred_schema"],
                )
                for key in references
            ]
    return schema


def _by_key(rows: Iterable[Sequence[Any]]) -> list[tuple[str, list[list[Any]]]]:
    keys = defaultdict(list)
    for table, key, *part in rows:
        keys[table, key].append(part)
    return [(table, [*map(list, zip(*parts, strict=True))]) for (table, _), parts in keys.items()]
