"""Comparable values in SQLite."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Column, Sql
from dq.db.schema import Family
from dq.db.sqlite import functions
from dq.model.cells import SHOWN_LENGTH
from dq.model.scales import Scale


class SqliteColumn(Column):
    """A declared type proves nothing here: any column can hold any value."""

    same_operator = "IS"

    @property
    def json(self) -> Sql:
        return func.dq_json_field(self.stored, *self.path)

    @property
    def malformed(self) -> Sql | None:
        if self.family is not Family.JSON:
            return None
        return self.stored.is_not(None) & (func.dq_is_json(self.stored) == 0)

    @property
    def repeats_as_stored(self) -> bool:
        """To an index, a text differs from its bytes, and a date from its other spellings."""
        return self.family is Family.EXACT

    def may_hold(self, text: str) -> bool:
        return True

    @property
    def text(self) -> Sql:
        return (
            func.dq_json_text(self.json)
            if self.family is Family.JSON
            else func.dq_text(self.stored)
        )

    @property
    def length(self) -> Sql:
        return func.dq_length(self._unquoted)

    @property
    def key(self) -> Sql:
        if self.scale is Scale.NUMBER:
            return self.stored
        return func.coalesce(self.on(self.scale), self.stored if not self.path else None)

    @property
    def _folded_key(self) -> Sql:
        return func.coalesce(sa.cast(func.dq_folded(self.text), sa.BLOB), self.key)

    @property
    def shown(self) -> Sql:
        return func.dq_cut(self.value, SHOWN_LENGTH)

    @property
    def whole(self) -> Sql:
        return self.stored

    def text_up_to(self, characters: int) -> Sql:
        return func.dq_cut(self.text, characters)

    def matches(self, pattern: str) -> Sql:
        return func.dq_matches(self._unquoted, pattern)

    def always_on(self, scale: Scale) -> bool:
        return scale is Scale.TEXT

    def literal(self, scale: Scale, value: Any) -> Sql:
        if scale is Scale.TEXT:
            return sa.cast(sa.literal(value.decode()), sa.BLOB)
        return sa.literal(value // functions.MICROSECOND if scale is Scale.TIME else str(value))

    def read(self, scale: Scale, fetched: Any) -> Any:
        if scale is Scale.TIME and fetched is not None:
            return fetched * functions.MICROSECOND
        return super().read(scale, fetched)

    @property
    def _unquoted(self) -> Sql:
        return self.text if self.family is Family.JSON else self.stored

    def _on(self, scale: Scale) -> Sql:
        match scale:
            case Scale.NUMBER:
                return decimal(func.dq_number(self._unquoted))
            case Scale.MOMENT:
                return func.dq_moment(self._unquoted)
            case Scale.TIME:
                return func.dq_time(self._unquoted)
            case Scale.TEXT:
                return sa.cast(self._unquoted, sa.BLOB)


def decimal(number: Sql) -> Sql:
    return number.op("COLLATE", precedence=100)(sa.literal_column("dq_decimal"))
