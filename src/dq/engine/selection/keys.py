"""Finds bad rows again, by the keys that their ids tell."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import sqlalchemy as sa

from dq.checks.base.identity import lasting_key
from dq.checks.base.scope import Batch
from dq.db.column import Column, Sql
from dq.db.errors import QueryError
from dq.db.schema import Family
from dq.db.table import select
from dq.model.row_ids import RowId, fields_of
from dq.model.scales import Scale, as_datetime, as_number

_INTEGERS = re.compile(r"[-\d, ()]+")
_LOOKED_UP = {Family.EXACT, Family.TEXT, Family.BINARY, Family.DATE, Family.DATETIME}


class KeyList(sa.ColumnClause[Any]):
    inherit_cache = True

    def __init__(self, keys: Collection[str]) -> None:
        super().__init__(f"({', '.join(sorted(keys))})", is_literal=True)
        self.size = len(keys)


@dataclass(frozen=True)
class KeyLookup:
    batch: Batch
    cascaded: Collection[str]
    """The columns that may change unannounced."""

    def key_of(self, row: RowId) -> str | None:
        """In SQL, enough of the row's key to find it again, unless its id does not tell that."""
        fields = fields_of(row)
        values = [self._literal(column, fields.get(column.name)) for column in self._key]
        if not values or None in values:
            return None
        return f"({', '.join(map(str, values))})" if values[1:] else values[0]

    def has_key_among(self, keys: Collection[str]) -> Sql:
        key = sa.tuple_(*(column.stored for column in self._key))
        return key.op("IN", is_comparison=True)(KeyList(keys))

    def has_room_for(self, keys: Collection[str]) -> bool:
        """A query may hold them more than once."""
        return sum(len(key.encode()) + 2 for key in keys) <= self.batch.db.longest_query / 4

    def finds(self, rows: Collection[RowId]) -> bool:
        """Whether the keys of these rows, which are there now, lead back to them.

        One that doesn't would pass for deleted. An id may not tell a key's type or its bytes.
        """
        spelled = list(map(self.key_of, rows))
        keys = set(filter(None, spelled))
        if None in spelled or not self.has_room_for(keys):
            return False
        is_integer = all("int" in column.declared.type for column in self._key)
        if (
            is_integer
            and all(map(_INTEGERS.fullmatch, keys))
            and not self.batch.table.is_partitioned
        ):
            return True
        found = select(*(column.stored for column in self._key)).where(self.has_key_among(keys))
        counting = select(sa.func.count()).select_from(found.distinct().subquery("dq_found"))
        try:
            return bool(self.batch.db.rows(counting)[0][0] == len(keys))
        except QueryError:
            return False

    @cached_property
    def _key(self) -> list[Column]:
        """Its first columns whose values are spelled in an id as they are stored."""

        def is_usable(column: Column) -> bool:
            is_plain = column.family in _LOOKED_UP and not column.declared.zoned
            return is_plain and column.name not in self.cascaded

        return list(takewhile(is_usable, lasting_key(self.batch.table)))

    def _literal(self, column: Column, value: object) -> str | None:
        if value is None or (column.scale is Scale.MOMENT and not as_datetime(value)):
            return None
        text = str(value)
        if isinstance(value, int) or (
            column.family is Family.EXACT and as_number(text) is not None
        ):
            return text
        if text.startswith("0x") and column.family is Family.BINARY:
            return self.batch.db.as_typed(column.bytes_literal(text[2:]))
        return self.batch.db.as_typed(sa.literal(text))
