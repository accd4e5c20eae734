"""How a table stands now: its last results, and its open incidents."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Self

import sqlalchemy as sa

from dq.history import documents
from dq.history.documents import Summary
from dq.history.lifecycle import check_of
from dq.history.order import NEWEST_FIRST, day_of
from dq.history.schema import results, suites
from dq.history.store import History
from dq.model.incidents import Incident
from dq.model.names import SuiteId
from dq.model.results import CheckResult
from dq.privacy.redacted import RedactedResult

RECENT = 20


class Broken(NamedTuple):
    """An open incident, and the last result that showed it."""

    incident: Incident
    result: RedactedResult
    is_stale: bool
    """A later result of the table could not tell how it stands."""

    @property
    def check(self) -> CheckResult | None:
        return check_of(self.incident, self.result) if self.incident.check_id else None

    @property
    def state(self) -> str:
        check = self.check
        return "snoozed" if check and check.snooze else self.incident.state


@dataclass(frozen=True)
class Present:
    newest: RedactedResult
    """The last in the suite's order, which may be of a refused file."""
    own: RedactedResult | None
    """The last that is about the whole table, or with none, about a part of it."""
    checked: RedactedResult | None
    """The last of those in which checks ran."""
    recent: list[Summary]
    """The last few, the newest first."""
    broken: list[Broken]
    is_retired: bool
    """The project was seen without its suite, and it has had no result since."""

    @classmethod
    def of(cls, history: History, suite: SuiteId) -> Self | None:
        return cls.of_all(history, [suite]).get(suite)

    @classmethod
    def of_all(
        cls, history: History, only: Collection[SuiteId] | None = None
    ) -> dict[SuiteId, Self]:
        """Four queries, which read as much of a long history as of a short one."""
        is_own = ~results.c.of_refused_load
        of_table = (
            sa.func.coalesce(_last(1, *its, ~results.c.is_partial), _last(1, *its))
            for its in ([is_own], [is_own, results.c.tally != ""])
        )
        lists = _last(RECENT), *of_table
        query = sa.select(suites.c.is_retired, *lists).select_from(suites)
        if only is not None:
            query = query.where(sa.tuple_(suites.c.source, suites.c.suite).in_(only))
        tables = [
            (is_retired, [[int(each) for each in text.split(",")] if text else [] for text in row])
            for is_retired, *row in history.connection.execute(query)
        ]
        shown_in = history.incidents.open_with_revisions(only)
        listed = [revisions for _, its in tables for revisions in its]
        wanted = sorted({*chain(*listed), *(revision for _, revision in shown_in)})
        found = documents.summaries(history.connection, documents.AMONG, among=wanted)
        summaries = {each.revision: each for each in found}
        bare = {revision: each.result for revision, each in summaries.items()}
        # The list of the recent ones comes in no order.
        for revisions in listed:
            revisions[:] = sorted(
                (each for each in revisions if each in bare),
                key=lambda each: (day_of(bare[each]), bare[each].checked_at, each),
                reverse=True,
            )
        firsts = {revisions[0] for revisions in listed if revisions}
        checks = documents.checks(history.connection, firsts | {r for _, r in shown_in})
        # One may have been rewritten since the first query.
        wholes = {at: replace(bare[at], checks=checks[at]) for at in bare.keys() & checks.keys()}

        def first(revisions: list[int]) -> RedactedResult | None:
            return wholes.get(revisions[0]) if revisions else None

        by_suite = defaultdict(list)
        for incident, revision in shown_in:
            result = wholes.get(revision) or history.result(incident.suite_id, incident.number)
            by_suite[incident.suite_id].append((incident, revision, result))
        return {
            newest.id: cls(
                newest,
                first(own),
                first(checked),
                [summaries[each] for each in last],
                [
                    Broken(incident, result, is_stale=revision not in [*own, *last[:1]])
                    for incident, revision, result in by_suite[newest.id]
                ],
                is_retired,
            )
            for is_retired, (last, own, checked) in tables
            if (newest := first(last))
        }

    @property
    def owner(self) -> str | None:
        return self.newest.owner

    def as_of(self, counts_any_load: bool) -> dt.datetime:
        """A day's data is checked on that day or the next. A later check makes it no fresher."""
        last = self.newest if counts_any_load else self.own or self.newest
        day, checked_at = last.data_day, last.checked_at
        if not day or day >= checked_at.date():
            return checked_at
        return min(checked_at, dt.datetime.combine(day + dt.timedelta(1), dt.time.max, dt.UTC))


def _last(count: int, *where: sa.ColumnElement[bool]) -> sa.ScalarSelect[str]:
    """The revisions of a suite's last results, with commas between them."""
    of_suite = results.c.source == suites.c.source, results.c.suite == suites.c.suite
    query = (
        sa.select(results.c.revision)
        .where(*of_suite, ~results.c.is_ahead, *where)
        .order_by(*NEWEST_FIRST)
    )
    last = query.limit(count).correlate(suites).subquery()
    return sa.select(
        sa.func.aggregate_strings(last.c.revision.cast(sa.Text), ",")
    ).scalar_subquery()
