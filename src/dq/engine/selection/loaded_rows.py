"""Which rows each check reads in the audit of a load, and which of the file's lines it blames."""

from array import array
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from functools import cache

import sqlalchemy as sa

from dq.checks import kind_of
from dq.checks.base.arguments import allows_bad_rows
from dq.checks.base.collecting import tracker_of
from dq.checks.base.common import count_bad
from dq.checks.base.finding import Finding, Measuring, OtherRows, TableRows, none_is_bad
from dq.checks.base.identity import lasting_key
from dq.checks.base.registry import Reach
from dq.checks.base.scope import Batch, Expectation, Scope, is_not_true, users_condition
from dq.checks.duplicates import is_proved_by_key, shared_by_repeats
from dq.checks.queries import QUERY
from dq.checks.references import has_parent, needs_parent, parent_of, references
from dq.db.column import Sql
from dq.db.errors import QueryError
from dq.db.preview import Lens, Preview, StandIn
from dq.db.schema import Family
from dq.db.table import Table
from dq.db.users_sql import UsersSql
from dq.engine.evidence import Evidenced, with_rows
from dq.engine.measuring import measuring
from dq.engine.selection.all_rows import Counts, Outcome, RowSelection, Subject
from dq.model.results import CheckResult, Status
from dq.model.row_ids import RowId
from dq.project.suites import Check
from dq.project.suites.syntax import SqlPart


class LoadedRows(RowSelection):
    may_be_shared = False

    def __init__(self, table: str, stand_in: StandIn, subject: Subject) -> None:
        """`table` is being loaded, and need not be the suite's own."""
        # A load builds on no earlier result.
        checks = [replace(c, every=None) for c in subject.suite.checks if c.kind.audits]
        suite = replace(subject.suite, checks=checks, incremental=None)
        super().__init__(replace(subject, suite=suite))
        self._preview = preview = Preview(self.batch.db, table, stand_in)
        self._own = replace(self.batch, table=preview.of(self.batch.table), lens=preview)
        self._sharing, self._batch = cache(preview.sharing), cache(self._new_batch)
        self._of_file: set[str] = set()

    def scope(self, check: Check, expectation: Expectation) -> Scope:
        """On no more rows than it needs, and on all incoming ones if it judges rows."""
        stored = super().scope(check, expectation)
        scope = replace(stored, batch=self._own, moved_from=stored)
        table, kind = self._table_for(scope), kind_of(scope)
        if (dated := self.dates.terms(check)) and kind and kind.reach is Reach.SAME_VALUE:
            scope = replace(scope, period=self._period(table, dated, scope.dated_by))
        if query := scope.arguments.get(QUERY):
            scope = replace(scope, rewritten={QUERY: self._on_the_files_days(query)})
        if table is not self._own.table:
            self._of_file.add(check.id)
        return self._on(scope, table, widened=self._judges_rows(scope))

    def rule(self, scope: Scope, check: Check) -> Measuring:
        if check.by:
            return super().rule(scope, check)
        is_of_parent = _refers(scope) and not scope.batch.table.query
        # A few new rows need not match each `where`, nor have each JSON field.
        allow_empty = check.allow_empty or self._sees_part(scope)
        return measuring(scope, allow_empty, _new_orphans if is_of_parent else None)

    def read(
        self, has_rows: Scope, rules: Mapping[Scope, Measuring]
    ) -> tuple[dict[Scope, Outcome], Counts]:
        """It counts all of the table's rows only if some check reads them, or none come in."""
        is_own = self._own.table is self._preview.whole
        incoming = self._on(
            has_rows, self._preview.incoming if is_own else self._own.table, widened=True
        )
        whole = self._on(has_rows, self._own.table, widened=False)
        is_read = not self._sees_part(incoming) or any(s.batch is whole.batch for s in rules)
        outcomes, counts = self._measured(rules, [incoming, whole] if is_read else [incoming])
        if not (is_read or counts[incoming]):
            counts |= self._measured({}, [whole])[1]
        return outcomes, Counts(any(counts.values()), counts.get(whole))

    def finished(self, check: Check, result: CheckResult) -> CheckResult:
        result = replace(result, of_file=check.id in self._of_file)
        if result.status is Status.FAIL and check.snooze and not check.snooze.has_ended:
            notes = filter(None, [result.note, "its snooze does not hold for a load"])
            return replace(result, note="; ".join(notes))
        return super().finished(check, result)

    def _with_evidence(
        self, batch: Batch, findings: dict[Scope, Finding]
    ) -> dict[Scope, Evidenced]:
        """With lines of the file in place of a query, as the stand-in will be gone."""
        broken = with_rows(batch, {s: found for s, found in findings.items() if not found.success})
        for scope, found in broken.items():
            if scope.batch.table.line and not found.finding.success:
                whose = self.suite.id.name, scope.check_id
                self._preview.stand_in.bad_lines[whose] = _bad_lines(scope, found)
        return {scope: broken.get(scope) or Evidenced(found) for scope, found in findings.items()}

    def _sees_part(self, scope: Scope) -> bool:
        return scope.batch.table is not self._own.table

    def _table_for(self, scope: Scope) -> Table:
        preview, reach = self._preview, _reach(scope)
        if self._own.table is not preview.whole or reach is Reach.TABLE or self._looks_back(scope):
            return self._own.table
        if scope.memory.accepted and not lasting_key(preview.live):
            # Only the whole table tells an accepted row from one more like it.
            return self._own.table
        if reach is Reach.ROW or is_proved_by_key(scope):
            return preview.incoming
        usable = shared_by_repeats(scope)
        column = max(usable, key=lambda c: preview.live.column(c.name).is_indexed, default=None)
        return self._sharing(column.name) if column else preview.whole

    def _on_the_files_days(self, query: str) -> str:
        def values(column: str) -> str:
            incoming = self._preview.incoming.query
            return f"SELECT {self._own.db.quoted(column, None)} FROM ({incoming}) dq_file"

        is_loaded = self._own.table is self._preview.whole
        return self.dates.widened(query, values) if is_loaded else query

    def _looks_back(self, scope: Scope) -> bool:
        """Whether the load can change its verdict on a row that the load leaves alone."""
        own = scope.sql(SqlPart.ANY_SQL)
        conditions = filter(None, (self.suite.where, scope.where, *own))
        if any(self._preview.redirected(where) != where for where in conditions):
            return True
        if not _refers(scope):
            return False
        return bool(self._preview.of(parent_of(scope.db, scope.arguments)[0]).query)

    def _judges_rows(self, scope: Scope) -> bool:
        if query := scope.arguments.get(QUERY):
            sql = UsersSql.on(scope.db.connection, query.replace("{batch}", "dq_batch"))
            return sql.takes_rows_singly("dq_batch")
        return "mostly" in scope.arguments or _reach(scope) is Reach.ROW

    def _on(self, scope: Scope, table: Table, widened: bool) -> Scope:
        batch = self._batch(table, self._where(self.suite.where, table, widened))
        where = self._where(scope.where, table, widened)
        return replace(scope, batch=batch, where=where)

    def _new_batch(self, table: Table, where: str | None) -> Batch:
        return replace(self._own, table=table, where=where)

    def _where(self, where: str | None, table: Table, widened: bool) -> str | None:
        plain, dated = self.dates.split(where)
        if dated and widened:
            if table.line and table is not self._preview.incoming:
                plain.append(f"{_all(dated)} OR {table.line} IS NOT NULL")
            where = _all(plain)
        return self._preview.redirected(where) if where else None

    def _period(self, table: Table, dated: list[str], names: Sequence[str]) -> tuple[Sql, ...]:
        """The run's rows are one period, and each other day is one."""
        (is_the_runs,) = users_condition(self._preview.redirected(_all(dated)))
        columns = map(table.column, names)
        days = (sa.func.date(c.stored) if c.family is Family.DATETIME else c.key for c in columns)
        return tuple(sa.case((is_the_runs, sa.null()), else_=day) for day in days)


def _refers(scope: Scope) -> bool:
    return bool(scope.gx.kind and scope.gx.kind.refers)


def _new_orphans(scope: Scope) -> Measuring:
    """The load of a parent does not answer for the rows that were orphans before it."""
    finding = yield from references(scope)
    if finding.success:
        return finding
    good, present = has_parent(scope), replace(scope, batch=replace(scope.batch, lens=Lens()))
    had_parent = needs_parent(scope) & has_parent(present)
    (count,) = yield (count_bad(scope, good, had_parent),)
    orphaned = had_parent & is_not_true(good)
    return Finding(
        not count, TableRows(count, finding.checked_count, none_is_bad, condition=orphaned)
    )


def _bad_lines(scope: Scope, found: Evidenced) -> "array[int]":
    rows, lines, condition = found.finding.bad_rows, array("I"), None
    if isinstance(rows, TableRows):
        condition = rows.condition
        if rows.inspector and not rows.inspector.bad_values:
            lines = rows.inspector.bad_lines
    elif isinstance(rows, OtherRows):
        condition = rows.in_table()
    if condition is not None:
        # The verdict stands without its lines.
        with suppress(QueryError):
            lines.extend(_unaccepted_lines(scope, condition, found.excused))
    return lines


def _unaccepted_lines(scope: Scope, is_bad: Sql, excused: Set[RowId]) -> Iterator[int]:
    table = scope.batch.table
    assert table.line
    line = table.sql.c[table.line]
    if not excused:
        with scope.db.streaming(scope.select(line).where(line > 0, is_bad)) as rows:
            yield from (found for (found,) in rows)
        return
    tracker = tracker_of(scope, scope.batch.identity)
    # Of rows that are alike, the table's own are the accepted ones.
    query = scope.select(*tracker.identity.parts, line).where(is_bad).order_by(line)
    with scope.db.streaming(query) as rows:
        for row in rows:
            seen = tracker.see(row)
            if row[-1] and not (seen and seen.id in excused):
                yield row[-1]


def _reach(scope: Scope) -> Reach:
    kind = kind_of(scope)
    if kind is None or allows_bad_rows(scope.arguments):
        return Reach.TABLE
    return kind.reach if kind.reads_values else Reach.ROW


def _all(terms: list[str]) -> str:
    return " AND ".join(f"({term}\n)" for term in terms)
