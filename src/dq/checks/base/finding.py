"""What a rule gives back: a verdict, and its bad rows in one of a few shapes."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

import sqlalchemy as sa

from dq.checks.base.collecting import Collected, Collector
from dq.checks.base.scope import Scope
from dq.checks.base.stream import Inspector
from dq.db.column import Sql
from dq.model.baseline import Change
from dq.model.figures import Figures
from dq.model.results import Origin, Samples, Unusual
from dq.model.row_ids import RowId


def none_is_bad(bad: int) -> bool:
    return not bad


@dataclass(frozen=True)
class Counted:
    """Bad rows of which only the number is known."""

    count: int
    checked: int | None = None
    passes_with: Callable[[int], bool] | None = None
    """The verdict had there been only so many, if fewer could make it pass."""


@dataclass(frozen=True, kw_only=True)
class TableRows(Counted):
    """Some of the rows that the check reads."""

    condition: Sql | None
    """It picks them. With none, only `inspector` can tell them."""
    tells_values: bool = False
    """The condition holds values of the check's columns."""
    keys: Sequence[int] | None = None
    """Where the pass that counted them could list them."""
    collected: Collector | None = None
    """Where the rule has taken them itself."""
    inspector: Inspector | None = None


class DifferenceCounts(NamedTuple):
    missing_count: int
    extra_count: int
    changed_count: int
    changed_columns: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class OtherRows(Counted):
    """Not the table's own: a query's rows, groups, or the differences from a copy."""

    collected: Collected
    as_samples: Callable[[list[Sequence[Any]]], Samples]
    """Of some that were collected."""
    query: str | None = None
    in_table: Callable[[], Sql | None] = lambda: None
    """Picks the table's rows that they stand for, if that can be told."""
    differences: DifferenceCounts | None = None


@dataclass(frozen=True)
class Observed:
    value: Any = None
    unit: str = ""
    bounds: tuple[float | None, float | None] | None = None
    origins: list[Origin] | None = None
    """What it is made of, where a user's query gave it."""
    basis: Any = None
    """What it is worked out from, where time alone would change it."""


@dataclass(frozen=True)
class Suspects:
    """Rows that show what a check found, although none of them is bad on its own."""

    count: int = 0
    condition: Sql = field(default_factory=sa.false)
    columns: Sequence[str] = ()
    among: Sql | None = None
    """Picks the rows that it judged, which include these."""
    judged: int = 0
    aged: Sequence[str] = ()
    """Columns that only tell how old a row is."""


@dataclass(frozen=True)
class Finding:
    success: bool
    bad_rows: Counted | None = None
    observed: Observed = Observed()
    note: str | None = None
    caveat: str | None = None
    row_count: int | None = None
    is_mild: bool = False
    """It only warns, whatever its severity."""
    unusual: Sequence[Unusual] = ()
    suspects: Suspects | None = None
    lost_sight: bool = False
    """It could not judge something that was broken last time."""
    saw_nothing: str | None = None
    """Why it had nothing to check, although the table has rows."""
    figures: Mapping[RowId, Figures] = field(default_factory=dict)
    """What the history is to keep of each group."""
    changes: Mapping[RowId, Change] = field(default_factory=dict)
    """What would make each group's figure usual, if the check learns."""

    @property
    def bad_count(self) -> int:
        return self.bad_rows.count if self.bad_rows else 0

    @property
    def checked_count(self) -> int | None:
        return self.bad_rows.checked if self.bad_rows else None

    def noting(self, *notes: str) -> Self:
        return replace(self, note="; ".join(filter(None, (self.note, *notes))) or None)

    def failing(self, *notes: str) -> Self:
        """For a cause that accepting rows does not take away."""
        rows = self.bad_rows and replace(self.bad_rows, passes_with=None)
        return replace(self, success=False, bad_rows=rows).noting(*notes)

    def with_rows(self, **changes: Any) -> Self:
        assert self.bad_rows
        return replace(self, bad_rows=replace(self.bad_rows, **changes))


Measuring: TypeAlias = Generator[Sequence[Sql], Sequence[Any], Finding]
"""A rule at work. It yields aggregates, and is sent their values after a pass over the table."""

Rule: TypeAlias = Callable[[Scope], Measuring]


def observing(success: bool, value: Any, note: str | None = None) -> Finding:
    return Finding(success, observed=Observed(value), note=note)
