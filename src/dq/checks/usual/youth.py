"""Young rows differ from old ones, since much has yet to happen to them. That is no change."""

from itertools import pairwise
from typing import Any

import numpy as np

from dq.checks.usual.window import Flags, Floats, Rows, Values, seconds_after
from dq.model.names import words
from dq.model.scales import Scale

_STAGES = {"status", "state", "stage", "step", "phase"}
_LATE_SHARE, _FEWEST_ROWS, _FEWEST_OF_AN_AGE = 0.02, 5, 15
_APART = 0.9
# In periods. A fault begins at once, and so moves a figure across at most two of these spans.
_AGES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 8, 14)
_MOST_AT_ONCE = 0.75


class Youth:
    def __init__(self, rows: Rows) -> None:
        self.rows, self.late = rows, dict[str, Flags]()
        """Of each time that is often set after a row's period has ended, the rows where it was."""
        self._pending: list[Flags] = []
        ends = -rows.periods * rows.window.step.total_seconds()
        present = (rows.window.now - rows.window.end).total_seconds()
        for values in rows.columns:
            if values.column.scale is Scale.MOMENT:
                seconds = seconds_after(rows.window.end, values.cells)
                is_late, is_set = seconds > ends, ~np.isnan(seconds)
                # A time that is still to come is a plan, and was set from the start.
                is_plan = (seconds > present).sum() > _LATE_SHARE * (rows.periods == 0).sum()
                if is_late.sum() > _LATE_SHARE * is_set.sum() and not is_plan:
                    self.late[values.name] = is_late
                    self._pending.append(~is_set)
            elif is_stage(values):
                old = {
                    c for c, period in zip(values.cells, rows.periods, strict=True) if period > 7
                }
                self._pending.append(np.array([cell not in old for cell in values.cells]))

    @property
    def aged(self) -> list[str]:
        """The columns that go with a row's age."""
        columns = self.rows.columns
        return [v.name for v in columns if v.column.scale is Scale.MOMENT or self.is_unsettled(v)]

    def as_null_then(self, values: Values) -> Flags | None:
        """Of a late time, at the end of each row's own period. None if it is set at each edit."""
        is_null = np.array([cell is None for cell in values.cells])
        return is_null | self.late[values.name] if is_null.any() else None

    def is_unsettled(self, values: Values) -> bool:
        """Whether it is a row's stage, or follows that in each period with rows of both kinds."""
        return is_stage(values) or any(self._follows(values, each) for each in self._pending)

    def explains(self, of_rows: Floats, usual: float) -> bool:
        """Whether the figure comes to its usual level by degrees, as rows grow older."""
        ages = self.rows.ages / self.rows.window.step.total_seconds()
        spans = (of_rows[(young < ages) & (ages <= old)] for young, old in pairwise(_AGES))
        known = (each[~np.isnan(each)] for each in spans)
        off = np.array([*(e.mean() - usual for e in known if len(e) >= _FEWEST_OF_AN_AGE), 0, 0])
        if len(off) < 5 or not off[0]:
            return False
        off /= off[0]
        return bool(
            (off[:-2] - off[2:]).max() < _MOST_AT_ONCE and (off[1:] - off[:-1]).max() < 0.25
        )

    def _follows(self, values: Values, pending: Flags) -> bool:
        periods, has_both = self.rows.periods, False
        for period in np.unique(periods[pending]):
            sides = [np.flatnonzero((periods == period) & each) for each in (pending, ~pending)]
            if min(map(len, sides)) < _FEWEST_ROWS:
                continue
            waiting, done = ([values.cells[row] for row in side.tolist()] for side in sides)
            if not _are_apart(waiting, done):
                return False
            has_both = True
        return has_both


def is_stage(values: Values) -> bool:
    """Few values, under a name such as `status`. A `state` with many is a place."""
    return not _STAGES.isdisjoint(words(values.name)[-1:]) and len(set(values.cells)) <= 15


def _are_apart(waiting: list[Any], done: list[Any]) -> bool:
    """Whether the rows that wait have a few values, such as NULL, which the others lack."""
    own = (
        {cell for cell in set(waiting) if waiting.count(cell) > 1}
        if len(set(waiting)) <= 10
        else ()
    )
    shares = [sum(cell in own for cell in side) / len(side) for side in (waiting, done)]
    return shares[0] - shares[1] >= _APART
