"""What earlier runs and `dq accept` have left of each figure, and what this run leaves.

A figure that is unusual has a reading with the band that it missed, and the size of its change.
Other readings have no band.
"""

import datetime as dt
from functools import cached_property
from typing import NamedTuple

from dq.checks.base.scope import Scope
from dq.model.baseline import Band, Change, NewLevel, Reading
from dq.model.exact_json import to_json
from dq.model.figures import Figures
from dq.model.row_ids import FIGURE, KIND, RowId, fields_of
from dq.privacy.digests import RowIndex

COUNT: RowId = to_json({FIGURE: "rows"})
AS_BEFORE, EXCUSED = Figures(None, 0), Figures(None, 1)
_SETTLED = dt.timedelta(days=3)


class Past(NamedTuple):
    level: NewLevel | None
    """The last that was accepted."""
    readings: list[Reading]
    """Since then."""

    @property
    def broken(self) -> Reading | None:
        return next((each for each in self.readings[-1:] if each.band), None)

    @property
    def accepted(self) -> Change | None:
        """It lapses once a run finds the figure usual without it."""
        has_lapsed = any(r.value == AS_BEFORE.figure and not r.band for r in self.readings)
        return self.level.change if self.level and not has_lapsed else None

    def was_unusual(self, at: dt.datetime) -> bool:
        return any(each.band for each in [r for r in self.readings if r.at <= at][-1:])

    def band_on(self, day: dt.datetime) -> Band | None:
        """The last that it missed on that day of the week, or else on any."""
        alike = (each for each in self.readings if each.at.weekday() == day.weekday())
        return next((each.band for each in reversed([*self.readings, *alike]) if each.band), None)


class Memory:
    def __init__(self, scope: Scope) -> None:
        assert scope.past
        self._past, self.digests = scope.past, scope.batch.policy.digests
        self.names = RowIndex(self._past.groups, self.digests, scope.memory.suite).find_all
        self.at = self._past.at

    @property
    def has_columns(self) -> bool:
        return bool(self._past.groups.keys() - {COUNT})

    def of(self, figure: RowId) -> Past:
        past = self._past.of(self.names(figure))
        level = max(past.levels, default=None)
        return Past(level, [r for r in past.readings if not level or level.at < r.at])

    @cached_property
    def broken(self) -> dict[RowId, Reading]:
        figures = filter(self.digests.can_match, self._past.groups)
        return {figure: reading for figure in figures if (reading := self.of(figure).broken)}

    def may_be_young(self, figure: RowId) -> bool:
        """Not if it is new that the young rows differ: a fault that spreads looks the same."""

        def is_old(name: RowId) -> bool:
            readings = self._past.of(self.names(name)).readings
            return any(each.at <= self.at - _SETTLED for each in readings)

        return is_old(while_young(figure)) or not is_old(COUNT)


def while_young(figure: RowId) -> RowId:
    return to_json(fields_of(figure) | {KIND: "while young"})
