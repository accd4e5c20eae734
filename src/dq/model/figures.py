"""What a check's earlier results tell it, and what it leaves for its later ones."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dq.model.baseline import Change, NewLevel, Reading
from dq.model.row_ids import BadRows, RowId

GROWTH = "expect_table_growth_to_be_steady"
USUAL = "expect_table_rows_to_be_usual"
UNGROUPED: RowId = "{}"
"""The id of the one group that a check with no `by` has."""
DAYS_MISSED = 7
"""A group is expected if it had rows, or was missed, on one of so many days of runs."""


class Figures(NamedTuple):
    """Of one group in one result: its rows if they are to be remembered, and its reading."""

    total: int | None
    figure: float | None = None
    low: float | None = None
    high: float | None = None


class Expected(NamedTuple):
    """Of a group."""

    last_day: dt.date
    is_picked_alike: bool
    """Whether it was seen under the `where` that the check has now."""


@dataclass(frozen=True)
class FigureHistory:
    """Of a check, or of one of its groups, as seen from `at`. The oldest come first."""

    at: dt.datetime
    readings: list[Reading] = field(default_factory=list)
    totals: list[Reading] = field(default_factory=list)
    """Its row counts."""
    levels: list[NewLevel] = field(default_factory=list)
    groups: Mapping[RowId, "FigureHistory"] = field(default_factory=dict)
    lately: Mapping[RowId, Expected] = field(default_factory=dict)

    def of(self, names: Sequence[RowId]) -> "FigureHistory":
        """Of the group that has been stored under these ids."""
        parts = [self.groups[name] for name in names if name in self.groups]
        return FigureHistory(
            self.at,
            sorted((each for part in parts for each in part.readings), key=lambda each: each.at),
            sorted((each for part in parts for each in part.totals), key=lambda each: each.at),
            sorted(each for part in parts for each in part.levels),
        )


@dataclass(frozen=True)
class Remembered:
    """What the history keeps beside a result, and no output shows. By each check's id."""

    bad_rows: Mapping[str, BadRows] = field(default_factory=dict)
    figures: Mapping[str, Mapping[RowId, Figures]] = field(default_factory=dict)
    """Of each group."""
    learning: frozenset[str] = frozenset()
    """The checks that are judged against their own history."""
    changes: Mapping[str, Mapping[RowId, Change]] = field(default_factory=dict)
    """For `dq accept`: what would make the figure of each of their broken groups usual."""
