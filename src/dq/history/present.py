"""How a table stands now. Pages and alerts all ask here."""

import datetime as dt
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import sqlalchemy as sa

from dq.history import documents
from dq.history.documents import Summary
from dq.history.order import NEWEST_FIRST, days_of
from dq.history.schema import results, suites
from dq.history.store import History
from dq.model.names import SuiteId
from dq.privacy.redacted import RedactedResult

RECENT = 20


@dataclass(frozen=True)
class Present:
    newest: RedactedResult
    """The last in the suite's order, which may be of a refused file."""
    own: RedactedResult | None
    """The last that is about the table itself."""
    checked: RedactedResult | None
    """The last of those in which checks ran."""
    recent: list[Summary]
    """The last few, the newest first."""

    @classmethod
    def of(cls, history: History, suite: SuiteId) -> Self | None:
        return cls._read(history, 1, source=suite.source, suite=suite.name).get(suite)

    @classmethod
    def of_all(cls, history: History) -> dict[SuiteId, Self]:
        return cls._read(history, RECENT)

    @classmethod
    def _read(cls, history: History, recent: int, **which: str) -> dict[SuiteId, Self]:
        """Three queries, which read as much of a long history as of a short one."""
        is_own = ~results.c.of_refused_load
        lists = _last(recent), _last(1, is_own), _last(1, is_own, results.c.tally != "")
        query = sa.select(*lists).select_from(suites).filter_by(**which)
        tables = [
            [[int(each) for each in listed.split(",")] if listed else [] for listed in row]
            for row in history.connection.execute(query)
        ]
        wanted = documents.among({*chain(*chain(*tables))})
        summaries = {s.revision: s for s in documents.summaries(history.connection, wanted)}
        bare = {revision: each.result for revision, each in summaries.items()}
        # The list of the recent ones comes in no order.
        for revisions, _, _ in tables:
            revisions[:] = sorted(
                (each for each in revisions if each in bare),
                key=lambda each: (days_of(bare[each]), bare[each].checked_at, each),
                reverse=True,
            )
        firsts = {revisions[0] for revisions in chain(*tables) if revisions} & bare.keys()
        checks = documents.checks(history.connection, firsts)

        def whole(revisions: list[int]) -> RedactedResult | None:
            # A retry may have replaced it since the first query.
            if not revisions or revisions[0] not in checks:
                return None
            return replace(bare[revisions[0]], checks=checks[revisions[0]])

        return {
            newest.id: cls(newest, whole(own), whole(checked), [summaries[each] for each in last])
            for last, own, checked in tables
            if (newest := whole(last))
        }

    @property
    def refused(self) -> RedactedResult | None:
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

    def is_later_than(self, result: RedactedResult) -> bool:
        """Whether `result` is of an earlier day's data, and so says nothing of the present."""
        if not (self.own and self.own.dated):
            return False
        return days_of(replace(result, dated=True)) < days_of(self.own)


def _last(count: int, *where: sa.ColumnElement[bool]) -> sa.ScalarSelect[str]:
    """The revisions of a suite's last results, with commas between them."""
    of_suite = results.c.source == suites.c.source, results.c.suite == suites.c.suite
    query = sa.select(results.c.revision).where(*of_suite, *where).order_by(*NEWEST_FIRST)
    last = query.limit(count).correlate(suites).subquery()
    return sa.select(
        sa.func.aggregate_strings(last.c.revision.cast(sa.Text), ",")
    ).scalar_subquery()
