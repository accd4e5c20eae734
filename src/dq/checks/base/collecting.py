"""Gathers one check's bad rows as they go by: the ids of all, and the values of a few."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from dq.checks.base.identity import Identity, RowTracker
from dq.checks.base.scope import Scope
from dq.db.column import Sql
from dq.db.errors import QueryError
from dq.model.results import MAX_SAMPLES, Standing
from dq.model.row_ids import MAX_REMEMBERED, QUERY, BadRows, Judged, RowFault, RowId, fault_of

_KEYS_PER_QUERY = 10_000


class Collected:
    def __init__(self, tracker: RowTracker) -> None:
        self.tracker = tracker
        self.ids: list[RowId] = []
        self.error: QueryError | None = None
        """Why some are missing, if it is known."""
        self._faults: dict[RowId, RowFault] = {}
        self._excused: set[RowId] = set()
        self._samples: dict[Standing, list[Sequence[Any]]] = {each: [] for each in Standing}

    def add(self, identifying: Sequence[Any], sample: Sequence[Any], judged: Judged) -> Standing:
        standing = Standing.NEW
        if seen := self.tracker.see(identifying):
            self.ids.append(seen.id)
            if self.tracker.memory.wants_faults and self._excuses(seen.id, judged):
                self._excused.add(seen.id)
                standing = Standing.ACCEPTED
            elif seen.first_seen:
                standing = Standing.KNOWN
        if len(self._samples[standing]) < MAX_SAMPLES:
            self._samples[standing].append(sample)
        return standing

    @property
    def bad_rows(self) -> BadRows:
        found = self.tracker.memory.found(self.ids)
        return replace(found, faults=self._faults, excused=self._excused)

    @property
    def samples(self) -> list[tuple[Standing, Sequence[Any]]]:
        """New rows first, and accepted ones last."""
        return [(each, row) for each in Standing for row in self._samples[each]][:MAX_SAMPLES]

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        """Most verdicts stand without their rows."""
        try:
            yield
        except QueryError as error:
            self.error = error

    def _excuses(self, row: RowId, judged: Judged) -> bool:
        """For checks, groups, comparisons and loads alike."""
        memory = self.tracker.memory
        fault = self._faults[row] = fault_of({**judged, QUERY: memory.query})
        if not (accepted := memory.acceptance_of(row)):
            return False
        return self.tracker.digests.are_same(row, accepted.fault or fault, fault)


def tracker_of(scope: Scope, identity: Identity) -> RowTracker:
    return RowTracker(identity, scope.memory, scope.batch.policy.privacy.digests)


class Collector(Collected):
    """Of a table's own rows. A rule that has them in hand fills one, and otherwise `evidence`."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(tracker_of(scope, scope.batch.identity))
        self._scope = scope

    @property
    def cells(self) -> list[Sql]:
        """What `add_row` needs of a row, beside what identifies it."""
        return [*(column.shown for column in self._scope.shown), *self._scope.judged.parts]

    @property
    def parts(self) -> list[Sql]:
        """What `read` needs of each row."""
        return [*self.tracker.identity.parts, *self.cells]

    def add_row(self, identifying: Sequence[Any], cells: Sequence[Any]) -> Standing:
        width = len(self._scope.shown)
        return self.add(identifying, cells[:width], self._scope.judged.read(cells[width:]))

    def read(self, query: sa.Select[Any], count: int) -> None:
        """From a query of `count` rows of `parts`."""
        db, width = self._scope.db, len(self.tracker.identity.parts)
        query = query.limit(MAX_SAMPLES) if count > MAX_REMEMBERED else query
        serving = self._scope.batch.serving([self._scope])
        with self.noting_errors(), serving, db.streaming(query, db.rows_that_fit(query)) as rows:
            for row in rows:
                self.add_row(row, row[width:])

    def read_keys(self, keys: Sequence[int]) -> None:
        """From the table's one integer key, by which the values are then looked up."""
        if self.tracker.memory.wants_faults:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                if not self.error:
                    self.read(self._with_keys(self.parts, some), len(some))
            return
        for key in keys:
            self.add((key,), (key,), {})
        query, found = self._with_keys(self.cells, (key for _, (key,) in self.samples)), {}
        with self.noting_errors(), self._scope.batch.serving([self._scope]):
            found = {row[0]: row for row in self._scope.db.rows(query)}
        for kept in self._samples.values():
            kept[:] = [found[key] for (key,) in kept if key in found]

    def _with_keys(self, parts: Sequence[Sql], keys: Iterable[int]) -> sa.Select[Any]:
        key = self._scope.shown[0].stored
        return self._scope.select(*parts).where(key.in_(list(keys))).order_by(key)
