"""Gathers one check's bad rows as they go by: the ids of all, and the values of a few."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from dq.checks.base.identity import Identity, RowTracker
from dq.checks.base.scope import Scope
from dq.db.column import Sql
from dq.db.errors import QueryError
from dq.model.results import MAX_SAMPLES, Standing
from dq.model.row_ids import MAX_REMEMBERED, RowId


class Collected:
    def __init__(self, tracker: RowTracker) -> None:
        self.tracker = tracker
        self.ids: list[RowId] = []
        self.accepted = 0
        self._samples: dict[Standing, list[Sequence[Any]]] = {each: [] for each in Standing}

    def add(self, identifying: Sequence[Any], sample: Sequence[Any]) -> Standing:
        standing = Standing.NEW
        if seen := self.tracker.see(identifying):
            self.ids.append(seen.id)
            if seen.is_accepted:
                self.accepted += 1
                standing = Standing.ACCEPTED
            elif seen.first_seen:
                standing = Standing.KNOWN
        if len(self._samples[standing]) < MAX_SAMPLES:
            self._samples[standing].append(sample)
        return standing

    @property
    def samples(self) -> list[tuple[Standing, Sequence[Any]]]:
        """New rows first, and accepted ones last."""
        return [(each, row) for each in Standing for row in self._samples[each]][:MAX_SAMPLES]


class Collector(Collected):
    """A rule that has the bad rows in hand fills one. For the others, `evidence` does."""

    def __init__(self, scope: Scope, identity: Identity | None = None) -> None:
        super().__init__(
            RowTracker(
                identity or scope.batch.identity, scope.memory, scope.batch.policy.privacy.digests
            )
        )
        self._scope = scope

    @property
    def parts(self) -> list[Sql]:
        """What `read` needs of each row."""
        return [*self.tracker.identity.parts, *(column.shown for column in self._scope.shown)]

    def read(self, query: sa.Select[Any], count: int) -> None:
        """From a query of `count` rows of `parts`. The verdict stands if it fails."""
        db, width = self._scope.db, len(self.tracker.identity.parts)
        query = query.limit(MAX_SAMPLES) if count > MAX_REMEMBERED else query
        serving = self._scope.batch.serving([self._scope])
        with suppress(QueryError), serving, db.streaming(query, db.rows_that_fit(query)) as rows:
            for row in rows:
                self.add(row, row[width:])

    def read_keys(self, keys: Iterable[int]) -> None:
        """From the table's one integer key, by which the samples are then looked up."""
        for key in keys:
            self.add((key,), (key,))
        scope, wanted = self._scope, [key for _, (key,) in self.samples]
        query = scope.select(*(column.shown for column in scope.shown))
        found = {}
        with suppress(QueryError), scope.batch.serving([scope]):
            rows = scope.db.rows(query.where(scope.shown[0].stored.in_(wanted)))
            found = {row[0]: row for row in rows}
        for kept in self._samples.values():
            kept[:] = [found[key] for (key,) in kept if key in found]
