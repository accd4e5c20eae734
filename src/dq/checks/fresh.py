"""The rule that a column's newest value is recent."""

import datetime as dt
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import Field

from dq.checks.aggregates import NO_VALUES
from dq.checks.base.arguments import Arguments, check_time_zone
from dq.checks.base.finding import Finding, Measuring, Observed
from dq.checks.base.registry import kind
from dq.checks.base.scope import Scope
from dq.db.column import Sql
from dq.db.schema import Family
from dq.db.timeline import Timeline
from dq.model.cells import plain
from dq.model.durations import duration
from dq.model.errors import DqError
from dq.model.results import now
from dq.model.scales import HAS_OFFSET, Scale
from dq.model.wording import counted
from dq.project.suites.syntax import Options, ShortName

# A value further ahead is passed over, or one row dated 9999 would keep a table fresh for ever.
_CLOCKS_MAY_DIFFER = dt.timedelta(minutes=5)
# Several values this far ahead at most are no strays: they were written in another zone.
_ZONES_MAY_DIFFER = dt.timedelta(hours=26)
_HOUR, _DAY = dt.timedelta(hours=1), dt.timedelta(days=1)


class _Clock(NamedTuple):
    moment: Sql
    zone: dt.tzinfo


class _Fresh(Options):
    column: str
    max_age: str = Field(description="Such as 90m, 26h or 2d.")
    time_zone: str | None = Field(
        None, description="Of values that name none, such as Europe/Berlin. Default: the server's."
    )
    end_of_day: bool = Field(False, description="A DATE's age counts from the end of its day.")
    allow_future: bool = Field(False, description="A value in the future counts as fresh.")


def _check_age(arguments: Arguments) -> None:
    try:
        duration(arguments["max_age"])
    except ValueError as error:
        raise DqError(f"max_age: {error}") from None
    check_time_zone(arguments)


def _sees_the_newest(scope: Scope, feed: str) -> bool:
    is_filtered = scope.where or scope.batch.where or scope.arguments["time_zone"]
    return scope.column.name == feed and not is_filtered


@kind(
    "expect_column_to_be_fresh",
    "The newest {column}[time_zone?, read in {time_zone},] must be no older than {max_age}"
    "[end_of_day?, from the end of a day][allow_future?, or in the future]",
    "max_age",
    short=ShortName("fresh", _Fresh, "The newest value is recent."),
    check=_check_age,
    portable=True,
    takes_by=True,
    on_changes=_sees_the_newest,
)
def fresh(scope: Scope) -> Measuring:
    column, max_age, present = scope.column, duration(scope.arguments["max_age"]), now()
    times, newest, ahead, just_ahead, dates = Timeline(column), [], 0, 0, 0
    for moment, zone in _clocks(scope):
        clock = present.astimezone(zone).replace(tzinfo=None)
        latest, furthest = (
            times.literal(clock + lead) for lead in (_CLOCKS_MAY_DIFFER, _ZONES_MAY_DIFFER)
        )
        past: Sql = sa.Function("MAX", scope.only(sa.case((moment <= latest, moment))))
        counts = (
            scope.count(moment > latest),
            scope.count(moment > furthest),
            scope.count(moment.is_not(None)),
            scope.count_values(column),
        )
        fetched, later, far, read, values = yield (past, *counts)
        ahead, just_ahead, dates = ahead + later, just_ahead + later - far, dates + read
        if found := times.read(fetched):
            is_day = scope.arguments["end_of_day"] and column.family is Family.DATE
            newest.append(found.replace(tzinfo=zone) + _DAY * is_day)

    if not values:
        return Finding(False, note=NO_VALUES)
    # A number that is far ahead may count milliseconds.
    if scope.arguments["allow_future"] and (just_ahead if times.is_unix else ahead):
        return Finding(True, observed=Observed(0, "hours old", (None, max_age / _HOUR)))
    if just_ahead > 1:
        remedy = (
            "`time_zone` does not move this type, so mend the clock or zone of their writer"
            if column.declared.zoned or times.is_unix
            else "set `time_zone` to the zone that they are written in"
        )
        raise DqError(
            f"{just_ahead:,} values are up to a day ahead, so their age is unknown; {remedy}"
        )
    observed = Observed(unit="hours old")
    if newest:
        age = max(present - max(newest), dt.timedelta(0))
        hours, bounds = plain(round(age / _HOUR, 2)), (None, max_age / _HOUR)
        observed = Observed(hours, observed.unit, bounds, basis=max(newest))
        if age <= max_age:
            return Finding(True, observed=observed)
    note = f"no value is from the last {scope.arguments['max_age']}"
    if dates < values:
        note += f", and {counted(values - dates, 'row')} with no ISO date"
    if ahead:
        doubt = "be no Unix seconds" if times.is_unix else "need `time_zone`"
        note += f", and {counted(ahead, 'row')} in the future may {doubt}"
    return Finding(False, observed=observed, note=note)


def _clocks(scope: Scope) -> list[_Clock]:
    """`time_zone` is for the values that don't know their own."""
    column, zone = scope.column, scope.arguments["time_zone"]
    if (times := Timeline(column)).is_unix:
        return [_Clock(times.value, dt.UTC)]
    in_utc = column.in_utc.on(Scale.MOMENT)
    if zone is None or column.declared.zoned:
        return [_Clock(in_utc, dt.UTC)]
    as_written = column.on(Scale.MOMENT)
    if column.always_on(Scale.MOMENT):
        return [_Clock(as_written, ZoneInfo(zone))]
    has_offset = column.matches(HAS_OFFSET)
    return [
        _Clock(sa.case((has_offset, in_utc)), dt.UTC),
        _Clock(sa.case((has_offset, sa.null()), else_=as_written), ZoneInfo(zone)),
    ]
