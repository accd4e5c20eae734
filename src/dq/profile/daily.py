"""Tables that are made anew each day, such as events_20260301, share one suite."""

import datetime as dt
import re

_DATED = re.compile(r"(.*[^0-9])20[0-9]{2}[01][0-9][0-3][0-9]", re.DOTALL)
_MIN_DAYS = 3


def prefix_of(table: str) -> str | None:
    match = _DATED.fullmatch(table)
    return match[1] if match else None


def daily_series(tables: list[str], today: dt.date) -> dict[str, str]:
    """For each series that still goes on, its prefix and yesterday's table: the last whole one."""
    prefixes = [prefix_of(table) for table in tables]
    return {
        prefix: table
        for prefix, table in zip(prefixes, tables, strict=True)
        if prefix
        and table.endswith(f"{today - dt.timedelta(1):%Y%m%d}")
        and prefixes.count(prefix) >= _MIN_DAYS
    }
