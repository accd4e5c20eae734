"""One check's bad rows, read from the table as it is now."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

from dq.db import read_giving_way
from dq.db.column import Column, Sql
from dq.db.errors import ConnectionLost
from dq.db.snapshot import Snapshot
from dq.engine.gx import catalogue
from dq.engine.identity import Identity, Roll, Wanted
from dq.engine.kinds.queries import QUERY, traced_columns
from dq.engine.measuring import measuring
from dq.engine.passes import measure
from dq.engine.scope import Batch, Finding, Scope, is_not_true
from dq.engine.stream import Stream
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.model.results import Origin, Run
from dq.model.rows import MAX_REMEMBERED
from dq.privacy.redacted import RedactedRows
from dq.privacy.redaction import redact_rows
from dq.privacy.resolving import policy_of
from dq.project.sources import Source
from dq.project.suites import Check, Suite
from dq.surroundings import Surroundings

T = TypeVar("T")
Row = Sequence[Any]


_UNACCEPTED = Wanted()


@dataclass(frozen=True)
class Listing:
    check: Check
    scope: Scope
    finding: Finding
    wanted: Wanted

    @property
    def query(self) -> str | None:
        """Of a `sql` check, whose bad rows are its query's, and not the table's."""
        return self.finding.query if QUERY in self.scope.arguments else None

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
        assert self.query
        if not self.finding.collected:
            return
        is_wanted = self._filter(self.finding.collected.roll.identity)
        with self.scope.db.streaming(self.query, at_a_time=1) as rows:
            yield from ((row, not is_wanted or is_wanted(plain(list(row)))) for row in rows)

    def of_table(self, cells: Sequence[Sql], *among: Sql) -> Iterator[Row]:
        """Those that are wanted."""
        if not self.finding.unexpected_count:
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
        are_remembered = (self.finding.unexpected_count or 0) <= MAX_REMEMBERED
        skips_accepted = are_remembered and self.scope.memory.accepted and not self.wanted.accepted
        return not (skips_accepted or self.wanted.since)

    def _filter(self, identity: Identity) -> Callable[[Row], bool] | None:
        if self.are_all_wanted:
            return None
        roll = Roll(identity, self.scope.memory, self.scope.batch.policy.privacy.digests)
        return lambda row: self.wanted.includes(roll.see(row))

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
        scope, inspector = self.scope, self.finding.inspector
        if not inspector:
            assert self.finding.bad_rows is not None
            picked = self.finding.bad_rows if bad else is_not_true(self.finding.bad_rows)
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
    around: Surroundings,
    source: Source,
    suite: Suite,
    called: str,
    run: Run,
    read: Callable[[Listing], T],
    wanted: Wanted = _UNACCEPTED,
) -> T:
    """Runs the check that is so called. `read` is called again if it had to give way."""
    check = suite.check_called(called)
    memory = suite.memory_of(check)

    def measured(db: Snapshot) -> T:
        table = db.table(suite.table)
        policy = policy_of(around.privacy, db, suite).sound()
        check = suite.settled(table.fields).check_called(called)
        built = catalogue.build(check, around.project.plugins)
        batch = Batch(db, table, suite.where, policy)
        scope = Scope(batch, built, check.where, Stream(batch), memory=memory)
        finding = measure(batch, {scope: measuring(scope, allow_empty=True)})[scope]
        if isinstance(finding, DqError):
            raise finding
        found = Listing(check, scope, finding, wanted)
        is_listed = found.query or finding.inspector or finding.bad_rows is not None
        if not is_listed and finding.unexpected_count != 0:
            raise _has_no_rows(check)
        if suite.is_dated(check) and not (
            finding.row_count or finding.unexpected_count or suite.allow_empty or check.allow_empty
        ):
            raise DqError(f"{suite.id} has no rows to check on {run.date}; give the run's --date")
        wanted.assert_known(finding.unexpected_count or 0, memory)
        return read(found)

    if check.compares:
        raise DqError("the bad rows of `same_as` are in two tables; `dq rows` lists them")
    if check.learns or check.by:
        raise _has_no_rows(check)
    # Standard output is for results, and a plugin may print.
    with redirect_stdout(sys.stderr):
        try:
            return read_giving_way(source, measured, suite, around.finder(source.name).named)
        except ConnectionLost as error:
            raise DqError(str(error)) from None


def _has_no_rows(check: Check) -> DqError:
    return DqError(
        f"the check {check.title!r} judges its rows as a whole, and cannot tell which are bad; "
        "`dq check` shows what it found"
    )
