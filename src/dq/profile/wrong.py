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
    total: int | None
    """Rows. With none, `bad` only orders it among its like."""

    def __str__(self) -> str:
        return f"{self.column}: {self.words}"

    @property
    def words(self) -> str:
        if self.total is None:
            return self.what
        return f"{self.what} in {self.bad:,} of {counted(self.total, 'row')}"

    @property
    def rank(self) -> tuple[Harm, int]:
        return self.harm, -self.bad
