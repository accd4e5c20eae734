"""One check's bad rows, read from the table as it is now."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import sqlalchemy as sa

from dq.checks.base.collecting import tracker_of
from dq.checks.base.finding import Finding, OtherRows, TableRows, none_is_bad
from dq.checks.base.identity import Identity, Wanted
from dq.checks.base.scope import Scope, is_not_true
from dq.checks.queries import traced_columns
from dq.db.column import Column, Sql
from dq.db.errors import loss_as_error
from dq.db.snapshot import Snapshot
from dq.engine.evidence import with_rows
from dq.engine.measuring import measuring
from dq.engine.passes import measure
from dq.engine.snapshot_executor import SnapshotExecutor
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.model.results import Origin
from dq.model.row_ids import MAX_REMEMBERED, RowId
from dq.privacy.redacted import RedactedRows
from dq.privacy.redaction import redact_rows
from dq.project.suites import Check

T = TypeVar("T")
Row = Sequence[Any]


@dataclass(frozen=True)
class Listing:
    scope: Scope
    finding: Finding
    wanted: Wanted

    @property
    def query(self) -> str | None:
        """Of a `sql` check, whose bad rows are its query's, and not the table's."""
        return rows.query if isinstance(rows := self.finding.bad_rows, OtherRows) else None

    @property
    def columns(self) -> list[Column]:
        """The table's, and before them a file's line or SQLite's rowid, which stands for a key."""
        table = self.scope.batch.table
        unlisted = [key for key in table.keys if key.name not in table.fields]
        return [*unlisted, *map(table.column, table.fields)]

    def query_columns(self, verbatim: bool = False) -> list[tuple[str, list[Origin]]]:
        assert self.query
        names, _ = self.scope.db.first_rows(self.query, 0)
        return list(zip(names, traced_columns(self.scope, names, verbatim), strict=True))

    def of_query(self) -> Iterator[tuple[Row, bool]]:
        """Each of the query's rows, and whether it is wanted."""
        found = self.finding.bad_rows
        assert self.query
        assert isinstance(found, OtherRows)
        if not found.count:
            return
        is_wanted = self._filter(found.collected.tracker.identity)
        with self.scope.db.streaming(self.query, at_a_time=1) as rows:
            yield from ((row, not is_wanted or is_wanted(plain(list(row)))) for row in rows)

    def of_table(self, cells: Sequence[Sql], *among: Sql) -> Iterator[Row]:
        """Those that are wanted."""
        if not self.finding.bad_count:
            return
        identity = self.scope.batch.identity
        if not (is_wanted := self._filter(identity)):
            yield from self._judged(cells, among, bad=True)
            return
        for row in self._judged([*identity.parts, *cells], among, bad=True):
            if is_wanted(row):
                yield row[len(identity.parts) :]

    @property
    def are_all_wanted(self) -> bool:
        are_remembered = self.finding.bad_count <= MAX_REMEMBERED
        skips_accepted = are_remembered and self.scope.memory.accepted and not self.wanted.accepted
        return not (skips_accepted or self.wanted.since)

    def _filter(self, identity: Identity) -> Callable[[Row], bool] | None:
        if self.are_all_wanted:
            return None
        tracker, excused = tracker_of(self.scope, identity), self._excused
        return lambda row: self.wanted.includes(tracker.see(row), excused)

    @cached_property
    def _excused(self) -> Set[RowId]:
        if self.wanted.accepted or not self.scope.memory.accepted:
            return set()
        found = with_rows(self.scope.batch, {self.scope: self.finding})[self.scope]
        if found.accepted_count is None:
            raise DqError("the bad rows could not be listed, so it is not known which are accepted")
        return found.excused

    def others(self, cells: Sequence[Sql], *among: Sql) -> Iterator[Row]:
        """The good rows."""
        return self._judged(cells, among, bad=False)

    def export(self) -> RedactedRows:
        """Those that are wanted, with whole cells."""
        policy = self.scope.batch.policy
        rows: Iterator[Row]
        if self.query:
            columns = self.query_columns()
            rows = (row for row, is_wanted in self.of_query() if is_wanted)
        else:
            columns = [(column.name, policy.origins(column.name)) for column in self.columns]
            rows = self.of_table([column.whole for column in self.columns])
        return redact_rows(columns, (plain(list(row), whole=True) for row in rows), policy)

    def _judged(self, cells: Sequence[Sql], among: Sequence[Sql], bad: bool) -> Iterator[Row]:
        scope, rows = self.scope, self.finding.bad_rows
        assert isinstance(rows, TableRows)
        if not (inspector := rows.inspector):
            assert rows.condition is not None
            picked = rows.condition if bad else is_not_true(rows.condition)
            yield from self.streamed(scope.select(*cells).where(*among, picked))
            return
        # A malformed document is bad, and has no text.
        malformed = sa.false() if scope.column.malformed is None else scope.column.malformed
        text = sa.case((malformed, sa.null()), else_=inspector.text)
        query = scope.select(text, *cells).where(*among, malformed | scope.column.present)
        for value, *row in self.streamed(query):
            if (value is None or not inspector.is_good(value)) == bad:
                yield row

    def streamed(self, query: sa.Select[Any]) -> Iterator[Row]:
        db = self.scope.db
        with db.streaming(query, db.rows_that_fit(query)) as rows:
            yield from rows


def read_bad_rows(
    executor: SnapshotExecutor, called: str, wanted: Wanted, read: Callable[[Listing], T]
) -> T:
    """Runs the check that is so called. `read` is called again if it had to give way."""
    context, suite = executor.context, executor.suite

    def measured(db: Snapshot) -> T:
        rows = executor.select(db)
        check = rows.suite.check_called(called)
        scope = rows.scope(check, context.expectation(check))
        finding = measure(scope.batch, {scope: measuring(scope, allow_empty=True)})[scope]
        if isinstance(finding, DqError):
            raise finding
        if suspects := finding.suspects:
            scope = replace(scope, batch=replace(scope.batch, only=suspects.among))
            bad = TableRows(suspects.count, None, none_is_bad, condition=suspects.condition)
            finding = replace(finding, bad_rows=bad, row_count=suspects.judged)
        if not _can_be_listed(finding):
            raise _has_no_rows(check)
        if suite.is_dated(check) and not (
            finding.row_count or finding.bad_count or suite.allow_empty or check.allow_empty
        ):
            day = context.run.date
            raise DqError(f"{suite.id} has no rows to check on {day}; give the run's --date")
        wanted.assert_known(finding.bad_count, scope.memory)
        return read(Listing(scope, finding, wanted))

    check = suite.check_called(called)
    if check.kind.compares:
        raise DqError("the bad rows of `same_as` are in two tables; `dq rows` lists them")
    if check.kind.learns or check.by:
        raise _has_no_rows(check)
    with loss_as_error():
        return executor.in_snapshot(measured)


def _can_be_listed(finding: Finding) -> bool:
    rows = finding.bad_rows
    if isinstance(rows, TableRows) and (rows.inspector or rows.condition is not None):
        return True
    return isinstance(rows, OtherRows) or bool(rows and not rows.count)


def _has_no_rows(check: Check) -> DqError:
    return DqError(
        f"the check {check.title!r} judges its rows as a whole, and cannot tell which are bad; "
        "`dq check` shows what it found"
    )
