"""A column that is sensitive, and how its name and its table's are matched."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from dq.model.names import loosely

ANY = "*"
"""As a table or a column, it stands for each."""
DAILY = "{{}}"
"""In a table's name, it stands for any day."""

_FILE_SUFFIX = re.compile(r"(\.(csv|tsv|txt|json|jsonl|ndjson|gz|xlsx))+$")
_WILDCARD = re.compile(r"[*?[]")
_DAY = re.compile(r"\{\{.*?\}\}|(?<!\d)\d{4}(-?)[01]\d\1[0-3]\d(?!\d)")


class Certainty(IntEnum):
    """Any mark hides new values. What it erases of stored ones depends on this."""

    PRECAUTION = 1
    """Some mark cannot be read or found, as after a slip. It erases nothing."""
    UNTRACED = 2
    """A sensitive value comes from nobody knows where. It erases rows, and no figures."""
    SURE = 3


@dataclass(frozen=True)
class Mark:
    source: str
    table: str
    """It may hold a date's placeholder. A rule's is a pattern."""
    column: str
    """Or a JSON field."""
    certainty: Certainty = Certainty.SURE
    cause: str | None = field(default=None, compare=False)

    @property
    def reason(self) -> str:
        return self.cause or f"{self.table}.{self.column} is sensitive"

    def is_on(self, table: str) -> bool:
        is_same = table_key(table) == table_key(self.table)
        return is_same or fnmatchcase(bare_name(table), bare_name(self.table))


def is_pattern(table: str) -> bool:
    return bool(_WILDCARD.search(table))


def bare_name(table: str) -> str:
    """The same for `Orders`, `shop.orders` and `orders.csv`."""
    return _FILE_SUFFIX.sub("", table.casefold()).rpartition(".")[2]


def has_schema(table: str) -> bool:
    return "." in _FILE_SUFFIX.sub("", table.casefold())


def of_any_day(table: str) -> str:
    return _DAY.sub(DAILY, table)


def full_name(table: str) -> str:
    """The same for `Orders` and `orders.csv`, but not for `archive.orders`."""
    return _FILE_SUFFIX.sub("", table.casefold())


@lru_cache(maxsize=16_384)
def table_key(table: str) -> str:
    """Its bare name, and the same for each day's table."""
    return bare_name(_DAY.sub(DAILY, table))


@lru_cache(maxsize=65_536)
def overlap(one: str, other: str) -> bool:
    """Whether they are one column, or one is a JSON field within the other."""

    def steps(name: str) -> list[str]:
        # To MySQL, [0] of anything but a list is that thing itself.
        return [loosely(step) for step in re.split(r"[.\[]", re.sub(r"\[0+\]", "", name))]

    # In a file's header, brackets are only spelling.
    readings = ((one, other), (loosely(one), loosely(other)))
    return ANY in (one, other) or any(all(map(str.__eq__, *map(steps, r))) for r in readings)
