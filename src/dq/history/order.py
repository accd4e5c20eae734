"""The order of a suite's results: by the data's day if it is dated, and then by time checked."""

import datetime as dt
from typing import Any

import sqlalchemy as sa

from dq.history.schema import UtcTime, results
from dq.model.results import TableResult, now

_PLACE = (results.c.day, results.c.checked_at)
OLDEST_FIRST = (*_PLACE, results.c.revision)
NEWEST_FIRST = tuple(column.desc() for column in OLDEST_FIRST)
_DAY, _TIME = sa.bindparam("of_day", type_=sa.Date), sa.bindparam("of_time", type_=UtcTime)
UP_TO = (results.c.day <= _DAY) & (sa.tuple_(*_PLACE) <= sa.tuple_(_DAY, _TIME))
AFTER = (results.c.day >= _DAY) & (sa.tuple_(*_PLACE) > sa.tuple_(_DAY, _TIME))


def day_of(result: TableResult) -> dt.date:
    """A day in the future counts as the day of the check, or one typo would hide all later runs."""
    checked = result.checked_at.astimezone(dt.UTC).date()
    return min(result.data_day or checked, checked)


def is_of_future_day(result: TableResult) -> bool:
    return day_of(result) != (result.data_day or day_of(result))


def place_of(result: TableResult) -> dict[str, Any]:
    """The parameters of `UP_TO` and `AFTER`."""
    return {"of_day": day_of(result), "of_time": result.checked_at}


def lies_ahead() -> sa.ColumnElement[bool]:
    """Of a day that had not come, or by a clock that was ahead."""
    return (results.c.data_day > results.c.day) | (results.c.checked_at > now())
