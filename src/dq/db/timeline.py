"""A column that tells when: by dates and times, by text, or by a number of Unix seconds."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from dq.db.column import Column, Sql
from dq.model.scales import Scale, as_datetime, moment_text

_EPOCH, _SECOND = dt.datetime(1970, 1, 1), dt.timedelta(seconds=1)
_LARGEST_INT = 2**31 - 1


@dataclass(frozen=True)
class Timeline:
    """Its moments name no zone. They are by the column's own clock, which for seconds is UTC."""

    column: Column

    @property
    def is_unix(self) -> bool:
        declared = self.column.declared
        has_room = not declared.whole_range or declared.whole_range[1] >= _LARGEST_INT
        return self.column.scale is Scale.NUMBER and has_room and not declared.is_serial

    @property
    def scale(self) -> Scale:
        return Scale.NUMBER if self.is_unix else Scale.MOMENT

    @property
    def value(self) -> Sql:
        return self.column.on(self.scale)

    def stored(self, moment: dt.datetime) -> Decimal | str:
        return Decimal((moment - _EPOCH) // _SECOND) if self.is_unix else moment_text(moment)

    def literal(self, moment: dt.datetime) -> Sql:
        """Fit to compare with `value`, and with the column's index."""
        return self.column.literal(self.scale, self.stored(moment))

    def read(self, fetched: object) -> dt.datetime | None:
        found = self.column.read(self.scale, fetched)
        if found is None or not self.is_unix:
            return as_datetime(found)
        with suppress(OverflowError):
            return _EPOCH + float(found) * _SECOND
        return None
