"""Reads a table's schema from MySQL or MariaDB."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from dq.load.database import Database, Result
from dq.load.target import Field, ForeignKey, Key, Side, Target, Type
from dq.model.errors import DqError, did_you_mean

_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_TYPES = {
    Type.EXACT: "tinyint smallint mediumint int bigint decimal bit year",
    Type.FLOAT: "float double",
    Type.DATE: "date",
    Type.DATETIME: "datetime timestamp",
    Type.TIME: "time",
    Type.ENUM: "enum",
    Type.SET: "set",
    Type.BINARY: "binary varbinary tinyblob blob mediumblob longblob vector",
    Type.JSON: "json",
    Type.GEOMETRY: "geometry point linestring polygon multipoint multilinestring multipolygon "
    "geomcollection geometrycollection",
}
_TYPE_OF = {name: kind for kind, names in _TYPES.items() for name in names.split()}

_HERE = "table_schema = :schema AND table_name = :name"
_TABLES = """
    SELECT table_name, table_type, engine, (
        SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine)
    FROM information_schema.tables t WHERE table_schema = :schema"""
_COLUMNS = f"SELECT * FROM information_schema.columns WHERE {_HERE} ORDER BY ordinal_position"
_KEYS = f"""
    SELECT index_name, column_name FROM information_schema.statistics
    WHERE {_HERE} AND non_unique = 0 ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index"""
_REFERENCES = f"""
    SELECT constraint_name, table_schema, table_name, referenced_table_schema,
           referenced_table_name, column_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE {_HERE} AND referenced_table_name IS NOT NULL
       OR referenced_table_schema = :schema AND referenced_table_name = :name
    ORDER BY ordinal_position"""


def read_target(db: Database, database: str | None, name: str) -> Target:
    if not database:
        raise DqError("the source's url names no database; end it with /<database>")
    schema, name = _find(db, database, name)

    def ask(query: str) -> Result:
        return db.run(sa.text(query).bindparams(schema=schema, name=name))

    ddl = db.run(f"SHOW CREATE TABLE {db.quoted(name, schema)}").one()[1]
    columns = ({k.lower(): v for k, v in row.items()} for row in ask(_COLUMNS).mappings())
    fields = {column["column_name"]: _field(column, ddl) for column in columns}
    indexes = defaultdict(list)
    for index, column in ask(_KEYS):
        indexes[index].append(column)
    pairs = defaultdict(list)
    for *tables, ours, theirs in ask(_REFERENCES):
        pairs[tuple(tables)].append((ours, theirs))
    references = []
    spelled = {each.lower(): each for each in fields}
    for (_, *places), names in pairs.items():
        child, parent = zip(*names, strict=True)
        if places[2:] == [schema, name]:
            parent = tuple(spelled[each.lower()] for each in parent)
        sides = Side(places[0], places[1], child), Side(places[2], places[3], parent)
        references.append(ForeignKey(*sides))
    return Target(
        schema=schema,
        name=name,
        fields=fields,
        primary_key=tuple(indexes.get("PRIMARY", ())),
        # An index on an expression names no column.
        keys=[Key(index, tuple(names)) for index, names in indexes.items() if all(names)],
        to_parents=[each for each in references if each.child[:2] == (schema, name)],
        from_children=[each for each in references if each.parent[:2] == (schema, name)],
    )


def _find(db: Database, database: str, name: str) -> tuple[str, str]:
    """The table `name`, which may be `schema.table`."""
    outer, _, inner = name.partition(".")
    for schema, table in [(database, name), *[(outer, inner)] * bool(inner)]:
        query = sa.text(f"{_TABLES} AND table_name = :name").bindparams(schema=schema, name=table)
        for found, kind, engine, has_transactions in db.run(query):
            if kind == "VIEW":
                raise DqError(f"{name} is a view; load the table behind it")
            if has_transactions != "YES":
                raise DqError(
                    f"{name} is a {engine} table, which has no transactions, so a load could "
                    f"leave it half written; run ALTER TABLE {db.quoted(found)} ENGINE = InnoDB"
                )
            return schema, found
    known = db.run(sa.text(_TABLES).bindparams(schema=database)).scalars()
    raise DqError(f"there is no table {name!r}{did_you_mean(name, known)}")


def _field(column: Mapping[str, Any], ddl: str) -> Field:
    name, base, full = column["column_name"], column["data_type"], column["column_type"]
    # MariaDB's JSON is LONGTEXT with a constraint.
    is_json = base == "longtext" and f"CHECK (json_valid(`{name}`))" in ddl
    kind = Type.JSON if is_json else _TYPE_OF.get(base, Type.TEXT)
    precision, scale = column["numeric_precision"], column["numeric_scale"]
    limits = _limits(base, full, precision)
    on_update = re.search(r"on update (\S+)", column["extra"], re.IGNORECASE)
    members = re.findall(r"'((?:[^']|'')*)'", full)
    return Field(
        name=name,
        type=kind,
        definition=f"{full} COLLATE {column['collation_name']}"
        if column["collation_name"]
        else full,
        nullable=column["is_nullable"] == "YES",
        has_default=column["column_default"] not in {None, "NULL"},
        is_generated=bool(column["generation_expression"]),
        is_serial="auto_increment" in column["extra"],
        on_update=on_update[1] if on_update else None,
        digits=None if scale is None or base in _INTEGER_BITS else precision - scale,
        decimals=0
        if base in {"bit", "year"}
        else column["datetime_precision"]
        if scale is None
        else scale,
        limits=limits,
        is_boolean=full.startswith(("tinyint(1)", "bit(1)")),
        length=column["character_maximum_length"],
        members=tuple(each.replace("''", "'").replace("\\\\", "\\") for each in members),
        srid=column.get("srs_id"),
    )


def _limits(base: str, full: str, precision: int) -> tuple[int, int] | None:
    if base == "year":
        return 1901, 2155
    if base == "bit":
        return 0, 2**precision - 1
    if bits := _INTEGER_BITS.get(base):
        return (0, 2**bits - 1) if "unsigned" in full else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    return None
