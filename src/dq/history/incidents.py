"""The incidents, as they are stored. `lifecycle` decides what becomes of them."""

import datetime as dt
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import sqlalchemy as sa

from dq.history import documents, order
from dq.history.lifecycle import ended
from dq.history.schema import incidents, of_suite, results, suites, whose
from dq.model.incidents import Ending, Incident
from dq.model.names import SuiteId
from dq.model.results import Status, now, on_day

_IS_OPEN = incidents.c.ended_at.is_(None)
_OPEN_OF_SUITE = incidents.select().where(_IS_OPEN, of_suite(incidents)).order_by("title")
_ENDED = incidents.select().where(~_IS_OPEN).order_by(incidents.c.ended_at.desc(), "id")
_ENDED = _ENDED.limit(sa.bindparam("most"))
_ENDED_OF_SUITE = _ENDED.where(of_suite(incidents))
_RESULTS_SEARCHED = 1000


@dataclass(frozen=True)
class IncidentHistory:
    connection: sa.Connection

    def open(self, suite: SuiteId | None = None) -> list[Incident]:
        return self._read(_OPEN_OF_SUITE, **whose(suite)) if suite else self._where(_IS_OPEN)

    def open_with_revisions(self, of: Collection[SuiteId] | None) -> list[tuple[Incident, int]]:
        """Each with that of the last result that showed it."""
        same = (results.c[key] == incidents.c[key] for key in ("source", "suite", "number"))
        revision = sa.select(results.c.revision).where(*same).scalar_subquery().label("revision")
        query = sa.select(incidents, revision).where(_IS_OPEN)
        if of is not None:
            query = query.where(sa.tuple_(incidents.c.source, incidents.c.suite).in_(of))
        return [(_incident(row), row.revision) for row in self.connection.execute(query)]

    def ended(self, suite: SuiteId | None, limit: int) -> list[Incident]:
        """The last to end first."""
        if suite:
            return self._read(_ENDED_OF_SUITE, **whose(suite), most=limit)
        return self._read(_ENDED, most=limit)

    def named(self, ids: Collection[str]) -> dict[str, Incident]:
        return {each.id: each for each in self._where(incidents.c.id.in_(ids))} if ids else {}

    def save(self, changed: Iterable[Incident]) -> None:
        if rows := [vars(each) for each in changed]:
            stale = incidents.delete().filter_by(id=sa.bindparam("which"))
            self.connection.execute(stale, [{"which": row["id"]} for row in rows])
            self.connection.execute(incidents.insert(), rows)

    def end(self, some: Iterable[Incident], ending: Ending, reason: str | None = None) -> None:
        self.save(ended(each, ending, now(), reason) for each in some)

    def retire_all_but(self, kept: Collection[SuiteId]) -> None:
        """Each stays retired until its next result."""
        in_use = sa.select(suites.c.source, suites.c.suite).where(~suites.c.is_retired)
        for suite in {SuiteId(*row) for row in self.connection.execute(in_use)}.difference(kept):
            retiring = suites.update().filter_by(source=suite.source, suite=suite.name)
            self.connection.execute(retiring.values(is_retired=True))
            self.end(self.open(suite), Ending.NO_LONGER_CHECKED)

    def backdate(self, suite: SuiteId) -> None:
        """After a backfill: an open incident began with the first of the bad days before it."""
        self.save(self._backdated(each) for each in self.open(suite) if each.dated)

    def prune(self, before: dt.datetime) -> None:
        self.connection.execute(incidents.delete().where(incidents.c.ended_at < before))

    def _backdated(self, incident: Incident) -> Incident:
        opened = incident.opened_at
        earlier = (
            sa.select(results.c.revision, results.c.day)
            .filter_by(source=incident.source, suite=incident.suite, of_refused_load=False)
            .where(results.c.day < opened.date(), results.c.tally != "", ~results.c.is_ahead)
            .order_by(*order.NEWEST_FIRST)
        )
        newest_first = self.connection.execute(earlier.limit(_RESULTS_SEARCHED)).all()
        last_of_day = {day: revision for revision, day in reversed(newest_first)}
        points = documents.points(self.connection, last_of_day.values())[incident.check_id]
        statuses = {point.revision: point.status for point in points}
        days = [(day, statuses.get(last_of_day[day])) for day in sorted(last_of_day, reverse=True)]

        def first_of(*wanted: Status) -> dt.datetime:
            since = opened
            for day, status in days:
                if status in wanted:
                    since = on_day(day, opened)
                elif status is not Status.ERROR:
                    break
            return since

        failing_since = incident.failing_since
        if failing_since and failing_since <= opened:
            failing_since = first_of(Status.FAIL)
        since = first_of(Status.FAIL, Status.WARN)
        return replace(incident, broken_since=since, failing_since=failing_since)

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[Incident]:
        return self._read(incidents.select().where(*conditions).order_by(incidents.c.title))

    def _read(self, query: sa.Select[*tuple[Any, ...]], **values: object) -> list[Incident]:
        return [_incident(row) for row in self.connection.execute(query, values)]


def _incident(row: sa.Row[Any]) -> Incident:
    return msgspec.convert(row, Incident, from_attributes=True)
