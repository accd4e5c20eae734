"""Gathers one check's bad rows as they go by: the ids of all, and the values of a few."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import sqlalchemy as sa

from dq.checks.base.identity import Identity, RowTracker
from dq.checks.base.scope import Scope
from dq.db.column import Sql
from dq.db.errors import QueryError
from dq.model.results import MAX_SAMPLES, Standing
from dq.model.row_ids import KIND, MAX_REMEMBERED, QUERY, BadRows, Judged, RowFault, RowId, fault_of

_KEYS_PER_QUERY = 10_000


class Sample(NamedTuple):
    standing: Standing
    cells: Sequence[Any]
    first_seen: dt.datetime | None = None
    reason: str | None = None


class Collected:
    def __init__(self, tracker: RowTracker) -> None:
        self.tracker = tracker
        self.ids: list[RowId] = []
        self.error: QueryError | None = None
        """Why some are missing, if it is known."""
        self.first_seen = Counter[dt.datetime | None]()
        """Of the rows that are not accepted. None stands for this run."""
        self.reasons = Counter[str]()
        self._faults: dict[RowId, RowFault] = {}
        self._excused: set[RowId] = set()
        self._samples: dict[Standing, dict[object, list[Sample]]] = {each: {} for each in Standing}

    def add(self, identifying: Sequence[Any], cells: Sequence[Any], judged: Judged) -> Standing:
        standing, first_seen, reason = Standing.NEW, None, None
        if seen := self.tracker.see(identifying):
            self.ids.append(seen.id)
            first_seen = seen.first_seen
            if self.tracker.memory.wants_faults and self._excuses(seen.id, judged):
                self._excused.add(seen.id)
                standing, reason = Standing.ACCEPTED, self.tracker.memory.accepted[seen.id].reason
                self.reasons[reason] += 1
            else:
                standing = Standing.KNOWN if first_seen else Standing.NEW
                self.first_seen[first_seen] += 1
        if len(alike := self._samples[standing].setdefault(judged.get(KIND), [])) < MAX_SAMPLES:
            alike.append(Sample(standing, cells, first_seen, reason))
        return standing

    @property
    def bad_rows(self) -> BadRows:
        found = self.tracker.memory.found(self.ids)
        return replace(found, faults=self._faults, excused=self._excused)

    @property
    def samples(self) -> list[Sample]:
        """New rows first, and accepted ones last. The kinds of fault take turns."""
        turns = (zip_longest(*kinds.values()) for kinds in self._samples.values())
        return [*filter(None, chain(*chain(*turns)))][:MAX_SAMPLES]

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        """Most verdicts stand without their rows."""
        try:
            yield
        except QueryError as error:
            self.error = error

    def _excuses(self, row: RowId, judged: Judged) -> bool:
        """For checks, groups, comparisons and loads alike."""
        memory, first = self.tracker.memory, self.tracker.digests.first
        query = memory.query and first.queries.get(memory.query, memory.query)
        fault = self._faults[row] = fault_of({**judged, QUERY: query})
        if not (accepted := memory.acceptance_of(row)):
            return False
        return self.tracker.digests.are_same(row, accepted.fault or fault, fault)


def tracker_of(scope: Scope, identity: Identity) -> RowTracker:
    return RowTracker(identity, scope.memory, scope.batch.policy.digests)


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
        query, found = self._with_keys(self.cells, (each.cells[0] for each in self.samples)), {}
        with self.noting_errors(), self._scope.batch.serving([self._scope]):
            found = {row[0]: row for row in self._scope.db.rows(query)}
        for kept in (kept for kinds in self._samples.values() for kept in kinds.values()):
            kept[:] = [e._replace(cells=found[e.cells[0]]) for e in kept if e.cells[0] in found]

    def _with_keys(self, parts: Sequence[Sql], keys: Iterable[int]) -> sa.Select[Any]:
        key = self._scope.shown[0].stored
        return self._scope.select(*parts).where(key.in_(list(keys))).order_by(key)
