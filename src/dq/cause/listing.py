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
from dq.db.lineage import behind_marked_views, derived_columns
from dq.db.snapshot import Snapshot
from dq.engine.gx import catalogue
from dq.engine.identity import Identity, Roll, Wanted
from dq.engine.kinds import KINDS
from dq.engine.kinds.queries import QUERY, traced_columns
from dq.engine.marks import assert_marks_fit
from dq.engine.measuring import measuring
from dq.engine.passes import measure
from dq.engine.scope import Batch, Finding, Scope, is_not_true
from dq.engine.stream import Stream
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.model.results import Origin, Run
from dq.model.rows import MAX_REMEMBERED
from dq.project.folder import PLUGINS, Project, SuiteFile
from dq.project.sensitive import sensitive_in
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.project.suites import Check, Suite, read_suite
from dq.project.suites.finding import SuiteFinder
from dq.run import memories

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
        roll = Roll(identity, self.scope.memory, self.scope.batch.sensitive)
        return lambda row: self.wanted.includes(roll.see(row))

    def others(self, cells: Sequence[Sql], *among: Sql) -> Iterator[Row]:
        """The good rows."""
        return self._judged(cells, among, bad=False)

    def why_hidden(self, column: str) -> str | None:
        sensitive = self.scope.batch.sensitive
        checked = (c for c in self.scope.columns if column in (c.name, c.declared.name))
        akin = [origin for c in checked for origin in self.finding.akin_to.get(c.name, [])]
        return sensitive.why(column) or sensitive.source.why(akin)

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
    settings: Settings,
    source: Source,
    file: SuiteFile,
    called: str,
    run: Run,
    read: Callable[[Listing], T],
    wanted: Wanted = _UNACCEPTED,
) -> T:
    """Runs the check that is so called. `read` is called again if it had to give way."""
    suite = read_suite(file, run.date, KINDS)
    check = suite.check_called(called)
    memory = memories(settings, suite, run)[check.id]
    sensitive = sensitive_in(settings.root, source.name).adding(suite.table, suite.sensitive)

    def neighbour(name: str) -> Suite | None:
        return SuiteFinder(Project.read(settings.root), source.name, run.date, KINDS).named(name)

    def measured(db: Snapshot) -> T:
        table = db.table(suite.table)
        assert_marks_fit(suite, table)
        check = suite.settled(table.fields).check_called(called)
        built = catalogue.build(check, settings.root / PLUGINS)
        whole = sensitive.with_stored(behind_marked_views(db, sensitive))
        marked = whole.of(suite.table, derived_columns(db, table), suite.checks)
        batch = Batch(db, table, suite.where, marked)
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
        wanted.assert_known(finding.unexpected_count or 0)
        return read(found)

    if check.compares:
        raise DqError("the bad rows of `same_as` are in two tables; `dq rows` lists them")
    if check.learns or check.by:
        raise _has_no_rows(check)
    # Standard output is for results, and a plugin may print.
    with redirect_stdout(sys.stderr):
        try:
            return read_giving_way(source, measured, suite, neighbour)
        except ConnectionLost as error:
            raise DqError(str(error)) from None


def _has_no_rows(check: Check) -> DqError:
    return DqError(
        f"the check {check.title!r} judges its rows as a whole, and cannot tell which are bad; "
        "`dq check` shows what it found"
    )
