"""What is wrong with a table already, when it is profiled."""

from enum import IntEnum, auto
from typing import NamedTuple

from dq.model.wording import counted


class Harm(IntEnum):
    """The worst first."""

    OUT_OF_IDS = auto()
    BROKEN_KEY = auto()
    ORPHANS = auto()
    GARBLED = auto()
    CUT_OFF = auto()
    NO_MEMBER = auto()
    ZERO_DATES = auto()


class Wrong(NamedTuple):
    harm: Harm
    column: str
    """Or several, with commas."""
    what: str
    bad: int
    total: int
    """Rows, or for ids, those that their type can hold."""

    def __str__(self) -> str:
        return f"{self.column}: {self.words}"

    @property
    def words(self) -> str:
        if self.harm is Harm.OUT_OF_IDS:
            return f"{self.bad * 1000 // self.total / 10:g}% of its range is used, by {self.what}"
        return f"{self.what} in {self.bad:,} of {counted(self.total, 'row')}"

    @property
    def rank(self) -> tuple[Harm, float]:
        return self.harm, -self.bad / (self.total if self.harm is Harm.OUT_OF_IDS else 1)
