"""The tables that refer to the one being loaded, and that the server may change along with it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dq.db import read_giving_way
from dq.db.schema import ForeignKey
from dq.db.table import Table
from dq.db.writer import Writer
from dq.project.sources import Source


class UnseenChild(NamedTuple):
    """One whose rows the load cannot count, so no row may lose what it has in `columns`."""

    columns: Sequence[str]
    doubt: str
    """Who may refer to such rows, and how to settle that."""


class Children(NamedTuple):
    readable: list[ForeignKey]
    unseen: list[UnseenChild]


def children_of(db: Writer, source: Source) -> Children:
    keys, are_all = db.keys_to(db.target)
    if not are_all and source.loader:
        more, are_all = read_giving_way(source, lambda reader: reader.keys_to(db.target))
        keys = list(dict.fromkeys([*keys, *more]))
    readable = [key for key in keys if db.can_read(key.child)]
    unseen = [_unreadable(db, key) for key in keys if key not in readable and db.may_cascade(key)]
    if not (are_all or source.no_hidden_children):
        unseen += _unlisted(db.target, source)
    return Children(readable, unseen)


def _unreadable(db: Writer, key: ForeignKey) -> UnseenChild:
    schema, name, columns = key.child
    grant = f"GRANT SELECT ({', '.join(map(db.quoted, columns))}) ON {db.quoted(name, schema)}"
    return UnseenChild(
        key.parent.columns, f"{name} may refer to such a row; give the loader {grant}"
    )


def _unlisted(table: Table, source: Source) -> Iterator[UnseenChild]:
    doubt = (
        f"a table that no login of {source.name} can see may refer to such a row, and would lose "
        "data too; give the loader GRANT REFERENCES ON *.*, which reads no data, or set "
        "`no_hidden_children: true` in sources.yml if there is no such table"
    )
    # Only a table with an index can be a parent.
    if table.indexes:
        for columns in ((), *(index.columns for index in table.indexes)):
            yield UnseenChild(columns, doubt)
