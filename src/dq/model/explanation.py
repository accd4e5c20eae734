"""What a table's checks would ask of its database."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True)
class Read:
    """How a query gets at one table."""

    table: str
    how: str
    rows: int | None = None


@dataclass(frozen=True)
class Estimate:
    reads: list[Read] = field(default_factory=list)
    note: str | None = None

    @classmethod
    def unplanned(cls, hazard: str, sizes: Iterable[Read] = ()) -> Self:
        return cls(list(sizes), f"not planned, because the server might run {hazard} to do so")


@dataclass(frozen=True)
class ExplainedQuery:
    sql: str
    checks: list[str]
    """The titles of those that it serves."""
    estimate: Estimate
    depends_on_answers: bool
    """Earlier answers may spare it or fill in its figures, and its own may lead to more queries."""


@dataclass(frozen=True)
class Explanation:
    source: str
    table: str
    suite: str
    queries: list[ExplainedQuery] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why the table, or one of its checks, could not run."""
