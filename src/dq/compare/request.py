"""What is to be compared."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, Self

from dq.db.column import Sql
from dq.model.errors import DqError
from dq.model.scales import EVERY_DIGIT, NUMBER_PATTERN
from dq.privacy.policy import Privacy
from dq.project.sources import Source
from dq.project.suites import Neighbour, Suite

_SECONDS: dict[str, Decimal | int] = {
    "ms": Decimal("0.001"),
    "s": 1,
    "m": 60,
    "h": 3600,
    "d": 86400,
}


class Tolerance(NamedTuple):
    amount: Decimal
    unit: str

    @classmethod
    def read(cls, written: object) -> Self:
        found = re.fullmatch(rf"(?P<amount>{NUMBER_PATTERN}) *(?P<unit>%|ms|[smhd]|)", str(written))
        if not found or Decimal(found["amount"]) < 0:
            raise DqError(f"a tolerance is written as 0.01, 0.001% or 1s, and not as {written}")
        return cls(Decimal(found["amount"]), found["unit"])

    @property
    def is_time(self) -> bool:
        return self.unit in _SECONDS

    def allows(self, one: Decimal, other: Decimal) -> bool:
        """Times are given in seconds."""
        scale = max(abs(one), abs(other)) / 100 if self.unit == "%" else _SECONDS.get(self.unit, 1)
        return EVERY_DIGIT.subtract(one, other).copy_abs() <= self.amount * scale


@dataclass(frozen=True)
class Operand:
    source: Source
    table: str
    neighbour: Neighbour
    suite: Suite
    where: Sequence[Sql]

    def __str__(self) -> str:
        return f"{self.source.name}.{self.table}"


@dataclass(frozen=True)
class DiffOptions:
    key: Sequence[str]
    columns: Sequence[str]
    ignore: Sequence[str]
    tolerance: Mapping[str, Tolerance]
    lag: dt.timedelta
    map: Mapping[str, str]
    """The copy's names, by the original's, of the columns that have two."""


@dataclass(frozen=True)
class Request:
    original: Operand
    copy: Operand
    options: DiffOptions
    privacy: Privacy
