"""Comparable values in PostgreSQL."""

import re
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.dialects.postgresql import JSONB

from dq.db.column import Sql, folded
from dq.db.portable import PortableColumn
from dq.db.schema import Family
from dq.model.cells import SHOWN_LENGTH
from dq.model.errors import DqError
from dq.model.patterns import for_postgres
from dq.model.scales import MOMENT_PATTERN, NUMBER_PATTERN, TIME_PATTERN, Scale, time_text

_NOT_NUMBERS = ("NaN", "Infinity", "-Infinity")
_SPELLED: dict[Scale, tuple[str, Any]] = {
    Scale.NUMBER: (NUMBER_PATTERN, sa.Numeric()),
    Scale.MOMENT: (MOMENT_PATTERN, sa.DateTime(timezone=True)),
    Scale.TIME: (TIME_PATTERN, sa.Interval()),
}


class PostgresColumn(PortableColumn):
    @property
    def natural_scale(self) -> Scale:
        is_time = re.fullmatch(r"time(\(\d\))?( without time zone)?", self.declared.type)
        return Scale.TIME if is_time else self.scale

    @property
    def json(self) -> Sql:
        if self.declared.family is not Family.JSON:
            raise DqError(
                f"on PostgreSQL, {self.declared.name} must be json or jsonb to have fields"
            )
        document: Sql = sa.cast(self.stored, JSONB)
        if self.path:
            steps = (sa.cast(sa.literal(str(step)), sa.Text) for step in self.path)
            document = func.jsonb_extract_path(document, *steps)
        return func.nullif(document, sa.literal_column("'null'::jsonb"))

    @property
    def text(self) -> Sql:
        if self.family is Family.JSON:
            return self.json.op("#>>", return_type=sa.Text)(sa.literal_column("'{}'"))
        if self.family is Family.BINARY:
            return func.encode(self.stored, sa.literal_column("'escape'"), type_=sa.Text)
        return sa.cast(self.stored, sa.Text)

    @property
    def length(self) -> Sql:
        return func.length(self.stored if self.family is Family.BINARY else self.text)

    @property
    def shown(self) -> Sql:
        if self.family is Family.JSON:
            return func.left(sa.cast(self.json, sa.Text), SHOWN_LENGTH)
        if self.scale is Scale.TEXT:
            whole = self.stored if self.family is Family.BINARY else self.on(Scale.TEXT)
            return func.substr(whole, 1, SHOWN_LENGTH)
        as_stored = self.declared.type == "date" or self._may_be_nan
        return self.stored if as_stored else self.on(self.scale)

    @property
    def key(self) -> Sql:
        return self.stored if self._may_be_nan or self.declared.zoned else super().key

    @property
    def _folded_key(self) -> Sql:
        return _collated(folded(_collated(self.text, "default")), "C")

    @property
    def _utc(self) -> Sql:
        if self.scale is Scale.TEXT:
            moment = self._spelled(Scale.MOMENT)
        else:
            moment = self.stored if self.declared.zoned else self.on(Scale.MOMENT)
        return func.timezone("UTC", sa.cast(moment, sa.DateTime(timezone=True)))

    def bytes_literal(self, digits: str) -> Sql:
        return func.decode(digits, "hex")

    def may_hold(self, text: str) -> bool:
        if self.scale is Scale.MOMENT:
            return text in {"infinity", "-infinity"}
        return self._may_be_nan and text in _NOT_NUMBERS

    @property
    def _may_be_nan(self) -> bool:
        return self.family is Family.DOUBLE or self.declared.type.startswith("numeric")

    def always_on(self, scale: Scale) -> bool:
        return super().always_on(scale) and not self._may_be_nan

    def matches(self, pattern: str) -> Sql:
        return _collated(self.text, "default").regexp_match(for_postgres(pattern))

    def literal(self, scale: Scale, value: Any) -> Sql:
        if scale is Scale.TIME:
            return sa.cast(sa.literal(time_text(value)), sa.Interval)
        return super().literal(scale, value)

    def _on(self, scale: Scale) -> Sql:
        if scale is Scale.TEXT:
            return _collated(self.text, "C")
        if scale is not self.scale:
            spelled = self._spelled(scale)
            return sa.cast(spelled, sa.DateTime) if scale is Scale.MOMENT else spelled
        if self.declared.type == "boolean":
            return sa.cast(self.stored, sa.Integer)
        if self._may_be_nan:
            # By way of text, so that a REAL 0.1 doesn't widen to 0.10000000149.
            number = sa.cast(self.text, sa.Double) if self.family is Family.DOUBLE else self.stored
            return sa.case((self.text.not_in(_NOT_NUMBERS), number))
        return super()._on(scale)

    def _spelled(self, scale: Scale) -> Sql:
        pattern, sql_type = _SPELLED[scale]
        return sa.case((self.matches(rf"^{pattern}\Z"), sa.cast(self.text, sql_type)))


def _collated(text: Sql, collation: str) -> Sql:
    return sa.Grouping(
        sa.Grouping(text).op("COLLATE", return_type=sa.Text)(sa.literal_column(f'"{collation}"'))
    )
