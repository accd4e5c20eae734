"""Reads a table's schema from SQLite. Sizes count as in MySQL, though SQLite ignores them."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from dq.load.database import Database
from dq.load.target import Field, ForeignKey, Key, Side, Target, Type
from dq.model.errors import DqError, did_you_mean

# SQLite takes any words as a type. The first that fits counts.
_TYPES = {
    "json": Type.JSON,
    "datetime|timestamp": Type.DATETIME,
    "date": Type.DATE,
    "time": Type.TIME,
    "char|text|clob": Type.TEXT,
    "blob|binary": Type.BINARY,
    "real|floa|doub": Type.FLOAT,
    "int|dec|num|bool|bit|year": Type.EXACT,
}
_REFERENCES = """
    SELECT m.name, f.id, p.name, f."from", f."to"
    FROM sqlite_master m, pragma_foreign_key_list(m.name) f
    JOIN sqlite_master p ON p.name = f."table" COLLATE NOCASE
    WHERE m.type = 'table' AND :name IN (m.name, p.name) ORDER BY m.name, f.id, f.seq"""


def read_target(db: Database, name: str) -> Target:
    query = "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')"
    kinds = {row.name: row.type for row in db.run(query)}
    found = next((each for each in kinds if each.lower() == name.lower()), None)
    if found is None:
        raise DqError(f"there is no table {name!r}{did_you_mean(name, kinds)}")
    if kinds[found] == "view":
        raise DqError(f"{name} is a view; load the table behind it")
    primary_key = _primary_key(db, found)
    keys = list(_keys(db, found))
    # An INTEGER PRIMARY KEY is the row's own number, and has no index.
    serial = primary_key if primary_key not in (key.columns for key in keys) else ()
    query = 'SELECT name, type, "notnull", dflt_value, hidden FROM pragma_table_xinfo(:name)'
    references = list(_references(db, found))
    return Target(
        schema=None,
        name=found,
        fields={row[0]: _field(row, row[0] in serial) for row in _ask(db, query, found)},
        primary_key=primary_key,
        keys=[Key("", serial)] * bool(serial) + keys,
        to_parents=[each for each in references if each.child.table == found],
        from_children=[each for each in references if each.parent.table == found],
    )


def _ask(db: Database, query: str, name: str) -> list[Any]:
    return list(db.run(sa.text(query).bindparams(name=name)))


def _primary_key(db: Database, table: str) -> tuple[str, ...]:
    query = "SELECT name FROM pragma_table_info(:name) WHERE pk ORDER BY pk"
    return tuple(name for (name,) in _ask(db, query, table))


def _keys(db: Database, table: str) -> Iterator[Key]:
    indexes = """SELECT name FROM pragma_index_list(:name) WHERE "unique" AND NOT partial
        ORDER BY origin <> 'pk', seq DESC"""
    for (index,) in _ask(db, indexes, table):
        parts = _ask(db, "SELECT name, coll FROM pragma_index_xinfo(:name) WHERE key", index)
        columns, collations = zip(*parts, strict=True)
        # An index on an expression names no column.
        if all(columns):
            yield Key(index, columns, collations)


def _references(db: Database, table: str) -> Iterator[ForeignKey]:
    for (child, _, parent), rows in groupby(_ask(db, _REFERENCES, table), lambda row: row[:3]):
        ours, theirs = zip(*(row[3:] for row in rows), strict=True)
        names = _ask(db, "SELECT name FROM pragma_table_xinfo(:name)", parent)
        spelled = {name.lower(): name for (name,) in names}
        if all(theirs):
            theirs = tuple(spelled.get(name.lower(), name) for name in theirs)
        else:
            theirs = _primary_key(db, parent)
        yield ForeignKey(Side(None, child, ours), Side(None, parent, theirs))


def _field(row: Any, is_serial: bool) -> Field:
    name, written, required, default, hidden = row
    words = written.lower()
    kind = next((kind for word, kind in _TYPES.items() if re.search(word, words)), Type.TEXT)
    size, scale, *_ = [*map(int, re.findall(r"\d+", words.partition("(")[2])), None, None]
    is_whole = kind is Type.EXACT and not re.search("dec|num", words)
    is_sized = kind is Type.EXACT and not is_whole and size is not None
    return Field(
        name=name,
        type=kind,
        definition="" if words == "any" else written,
        nullable=not required,
        has_default=default is not None and default.upper() != "NULL",
        is_generated=bool(hidden),
        is_serial=is_serial,
        digits=(size or 0) - (scale or 0) if is_sized else None,
        decimals=0 if is_whole else (scale or 0) if is_sized else None,
        limits=(0 if "unsigned" in words else -(2**63), 2**63 - 1) if is_whole else None,
        is_boolean=words.startswith(("bool", "bit", "tinyint(1)")),
        length=size if kind in {Type.TEXT, Type.BINARY} else None,
        becomes_number=not re.search("char|text|clob|blob|^(any)?$", words),
    )
