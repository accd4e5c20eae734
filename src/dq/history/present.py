"""How a table stands now. Pages and alerts all ask here."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Self

from dq.history.order import days_of
from dq.history.store import History
from dq.model.names import SuiteId
from dq.model.results import TableResult


@dataclass(frozen=True)
class Present:
    newest: TableResult
    """The last in the suite's order, which may be of a refused file."""
    own: TableResult | None
    """The last that is about the table itself."""
    checked: TableResult | None
    """The last of those in which checks ran."""

    @classmethod
    def of(cls, history: History, suite: SuiteId) -> Self | None:
        if not (newest := history.last(suite)):
            return None
        own = history.last(suite, or_refused_load=False) if newest.of_refused_load else newest
        checked = own if own and own.checks else history.last_checked(suite, or_refused_load=False)
        return cls(newest, own, checked)

    @property
    def refused(self) -> TableResult | None:
        return self.newest if self.newest.of_refused_load else None

    @property
    def owner(self) -> str | None:
        """A table that could not be checked belongs to whoever owned it when it last was."""
        if self.newest.error and not self.newest.owner and self.checked:
            return self.checked.owner
        return self.newest.owner

    @property
    def as_of(self) -> dt.datetime:
        """A day's data is checked on that day or the next. A later check makes it no fresher."""
        day, checked_at = self.newest.data_day, self.newest.checked_at
        if not day or day >= checked_at.date():
            return checked_at
        return min(checked_at, dt.datetime.combine(day + dt.timedelta(1), dt.time.max, dt.UTC))

    def is_later_than(self, result: TableResult) -> bool:
        """Whether `result` is of an earlier day's data, and so says nothing of the present."""
        if not (self.own and self.own.dated):
            return False
        return days_of(replace(result, dated=True)) < days_of(self.own)
