"""How far apart two values may be."""

import re
from decimal import Decimal
from typing import NamedTuple, Self

from dq.model.errors import DqError
from dq.model.scales import EVERY_DIGIT, NUMBER_PATTERN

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
