"""Dates and times as people write them."""

import datetime as dt
import re
from contextlib import suppress
from functools import cached_property, lru_cache

from dq.files.errors import Ambiguous, BadValue
from dq.files.table import FileTable

_MAX_LENGTH = 80
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_CLOCK = (
    r"(?P<hours>[0-9]{1,3}):(?P<minutes>[0-5][0-9])"
    r"(?::(?P<seconds>[0-5][0-9])(?:[.,](?P<fraction>[0-9]+))?)?\s*(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r"(?P<zone>z|utc|gmt|(?:utc|gmt)?(?P<offset>[+-](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?))"
_TIME = re.compile(rf"(?P<minus>-)?{_CLOCK}")
_MOMENT = re.compile(rf"(?P<day>.*?[0-9])(?:(?:t|,?\s+){_CLOCK}\s*{_ZONE}?)?")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _YEAR = r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th)?", r"(?P<y>[0-9]{4}|[0-9]{2})"
_SPELLINGS = [
    re.compile(spelling)
    for spelling in (
        r"(?P<y>[0-9]{4})[-/.](?P<m>[0-9]{1,2}|[a-z]+)[-/.](?P<d>[0-9]{1,2})",
        r"(?P<y>[12][0-9]{3})(?P<m>[0-9]{2})(?P<d>[0-9]{2})",
        rf"{_WEEKDAY}{_DAY}\.?[-/ ]?(?P<m>[a-z]+)\.?,?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}(?P<m>[a-z]+)\.?[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"(?P<either>)(?P<d>[0-9]{{1,2}})[-/.] ?(?P<m>[0-9]{{1,2}})[-/.] ?{_YEAR}",
    )
]
_ZERO_DATE = re.compile(r"0000-00-00( 00:00:00(\.0+)?)?")
_ANY_ORDER = "any"


def read_time(cell: str) -> dt.timedelta:
    found = _TIME.fullmatch(cell.strip().lower())
    if not found:
        raise BadValue("is not a time")
    return -_clock(found) if found["minus"] else _clock(found)


def _clock(found: re.Match[str]) -> dt.timedelta:
    hours, fraction = int(found["hours"]), (found["fraction"] or "").rstrip("0")
    if found["half"]:
        if hours > 12:
            raise BadValue("has an hour past 12 before AM or PM")
        hours = hours % 12 + 12 * (found["half"] == "p")
    if len(fraction) > 6:
        raise BadValue("has more than 6 decimals of a second")
    seconds = hours * 3600 + int(found["minutes"]) * 60 + int(found["seconds"] or 0)
    return dt.timedelta(0, seconds, int(fraction.ljust(6, "0")))


def _parts(cell: str) -> re.Match[str]:
    found = len(cell) < _MAX_LENGTH and _MOMENT.fullmatch(cell.strip().lower())
    if not found:
        raise BadValue("is not a date")
    return found


@lru_cache(maxsize=2**16)
def _days(text: str) -> dict[str, dt.datetime]:
    """The day that the text spells, for each order of day and month in which it spells one."""
    text = " ".join(text.split())
    found = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    if not found or not (found["m"].isdigit() or found["m"] in _MONTHS):
        if re.fullmatch(r"[0-9]{5}([.,][0-9]+)?", text):
            raise BadValue("is a number, not a date; in the spreadsheet, format it as a date")
        raise BadValue("is not a date")
    if len(found["y"]) == 2:
        raise BadValue("has a year of two digits; set `date_format` under `file` in the suite")
    year, month, day = int(found["y"]), _MONTHS.get(found["m"]) or int(found["m"]), int(found["d"])
    orders = {_ANY_ORDER: (month, day)}
    if "either" in found.groupdict() and day != month:
        orders = {"day_first": (month, day), "month_first": (day, month)}
    days = {}
    for order, parts in orders.items():
        with suppress(ValueError):
            days[order] = dt.datetime(year, *parts)
    if not days:
        raise BadValue("is not a day in the calendar")
    return days


class Dates:
    """The dates of one column."""

    def __init__(self, table: FileTable, position: int) -> None:
        self._table, self._position = table, position

    def is_date(self, cell: str) -> bool:
        try:
            return bool(self._formatted(cell) or _days(_parts(cell)["day"]))
        except BadValue:
            return False

    def read(self, cell: str) -> dt.datetime:
        if moment := self._formatted(cell):
            return moment
        if _ZERO_DATE.fullmatch(cell):
            raise BadValue(
                "is MySQL's zero date; for NULL in its place, list it in `nulls` under `file` in "
                "the suite"
            )
        found = _parts(cell)
        moment = self._day(_days(found["day"]))
        if found["hours"]:
            if (time := _clock(found)).days:
                raise BadValue("has an hour past 23")
            moment += time
        if found["zone"]:
            zone = dt.time.fromisoformat(f"00:00{found['offset'] or 'Z'}").tzinfo
            return moment.replace(tzinfo=zone)
        return moment

    def _formatted(self, cell: str) -> dt.datetime | None:
        if pattern := self._table.options.date_format:
            with suppress(ValueError):
                return dt.datetime.strptime(cell.strip(), pattern)
        return None

    def _day(self, days: dict[str, dt.datetime]) -> dt.datetime:
        if _ANY_ORDER in days:
            return days[_ANY_ORDER]
        if told := self._table.options.date_order:
            if told not in days:
                raise BadValue(f"is not a date in the order {told}")
            return days[told]
        if len(self._orders_in_use) != 1:
            doubt = "some dates have the day first and some the month"
            raise Ambiguous(
                f"{doubt if self._orders_in_use else 'the day or the month may come first'}; "
                "set `date_order` to day_first or month_first under `file` in the suite"
            )
        (order,) = self._orders_in_use
        return days[order]

    @cached_property
    def _orders_in_use(self) -> set[str]:
        """The orders of the column's dates that can be read in only one way."""
        orders: set[str] = set()
        for cells in self._table.distinct(self._position):
            for cell in cells:
                with suppress(BadValue):
                    if len(days := _days(_parts(cell)["day"])) == 1:
                        orders.update(days)
        return orders - {_ANY_ORDER}
