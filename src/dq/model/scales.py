"""The scales on which values are compared, and what counts as a value on each.

A value on a scale is plain Python that orders as the scale does: a `Decimal`, a moment as ISO text
(which has room for MySQL's zero dates), a `timedelta`, or text as UTF-8 `bytes`.
"""

import datetime as dt
import re
from decimal import Context, Decimal
from enum import Enum
from typing import Any

from dq.model.errors import DqError

# Written in the syntax that Python, ICU and PCRE share, so that the servers can use them too.
NUMBER_PATTERN = r"[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,3})?"
_CLOCK = r":[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?"
OFFSET_PATTERN = r"(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)"
HAS_OFFSET = rf":.*{OFFSET_PATTERN}$"
# It knows the calendar, because MariaDB's CAST lets the 30th of February through.
_LEAP_YEAR = r"([1-9][0-9](0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)"
_DAY = r"((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_DATE = rf"([1-9][0-9]{{3}}-{_DAY}|{_LEAP_YEAR}-02-29)"
MOMENT_PATTERN = rf"{_DATE}([ T]([01][0-9]|2[0-3]){_CLOCK}{OFFSET_PATTERN}?)?"
# What MySQL can store in a date, though no calendar has it.
LAX_MOMENT_PATTERN = (
    r"[0-9]{4}-(0[0-9]|1[0-2])-([0-2][0-9]|3[01])"
    r"( ([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6})?)?)?"
)
ZERO_MOMENT = "0000-00-00 00:00:00.000000"
TIME_PATTERN = rf"-?([0-7]?[0-9]{{1,2}}|8[0-2][0-9]|83[0-8]){_CLOCK}"

EVERY_DIGIT = Context(prec=2200)


class Scale(Enum):
    NUMBER = "a number"
    MOMENT = "a date"
    TIME = "a time"
    TEXT = "text"


def as_number(value: object) -> Decimal | None:
    if isinstance(value, int):
        return Decimal(int(value))
    text = str(value)
    return Decimal(text) if re.fullmatch(NUMBER_PATTERN, text) else None


def as_datetime(value: object) -> dt.datetime | None:
    text = str(value)
    return dt.datetime.fromisoformat(text) if re.fullmatch(MOMENT_PATTERN, text) else None


def as_time(value: object) -> dt.timedelta | None:
    text = str(value)
    if not re.fullmatch(TIME_PATTERN, text):
        return None
    hours, minutes, seconds, *_ = *map(float, text.lstrip("-").split(":")), 0
    length = dt.timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return -length if text.startswith("-") else length


def moment_text(moment: object) -> str:
    """The shortest ISO spelling, so that a date equals its midnight."""
    return str(moment).removesuffix(".000000").removesuffix(" 00:00:00")


def in_full(moment: str) -> str:
    """The longest ISO spelling, which orders as the moments do."""
    return moment.replace("T", " ") + ZERO_MOMENT[len(moment) :]


def is_off_calendar(typed: object) -> bool:
    """Whether it is a date such as 0000-00-00, 2026-05-00 or 2026-02-30."""
    if not re.fullmatch(LAX_MOMENT_PATTERN, text := str(typed).replace("T", " ")):
        return False
    try:
        dt.datetime.fromisoformat(text)
    except ValueError:
        return True
    return False


def in_utc(typed: object) -> str | None:
    """The instant that it names, if it is a date with an offset."""
    moment = typed_as(Scale.MOMENT, typed)
    if not isinstance(moment, dt.datetime) or not moment.tzinfo:
        return None
    return moment_text(moment.astimezone(dt.UTC).replace(tzinfo=None))


def time_text(time: dt.timedelta) -> str:
    hours, rest = divmod(abs(time), dt.timedelta(hours=1))
    return f"{'-' if time.days < 0 else ''}{hours:02}{str(rest)[1:]}"


def typed_as(scale: Scale, typed: object) -> Any:
    """What a user typed in a suite, on `scale`, or None if it isn't on it."""
    match scale:
        case Scale.NUMBER:
            return as_number(typed)
        case Scale.MOMENT:
            return as_datetime(typed) or _zero_date(str(typed)) or _spelled_date(str(typed))
        case Scale.TIME:
            return as_time(typed)
        case Scale.TEXT:
            return str(typed).encode()


def scale_of(bounds: list[Any]) -> Scale:
    for scale in (Scale.NUMBER, Scale.TIME, Scale.MOMENT):
        if all(typed_as(scale, bound) is not None for bound in bounds):
            return scale
    written = " and ".join(repr(str(bound)) for bound in bounds)
    raise DqError(f"bounds must be all numbers, all dates or all times, and these are {written}")


def _zero_date(text: str) -> str | None:
    """One whose year, month or day is zero. It stays text, as no `datetime` holds it."""
    is_zero = is_off_calendar(text) and re.match("0000|.{4}-00|.{7}-00", text)
    return moment_text(in_full(text)) if is_zero else None


def _spelled_date(text: str) -> dt.datetime | None:
    from dateutil.parser import parse

    if as_number(text) is not None or not re.search(r"\d{4}", text):
        return None
    year_first = text[:4].isdigit()
    try:
        # The two defaults differ in every part, so a date that leaves one out reads two ways.
        one = parse(text, default=dt.datetime(2000, 1, 1))
        other = parse(text, default=dt.datetime(2004, 3, 3), dayfirst=not year_first)
    except (ValueError, OverflowError):
        return None
    if one != other:
        raise DqError(f"the date {text!r} can be read in two ways; write it as YYYY-MM-DD")
    return one
