"""Narrows an `incremental` suite's checks to the rows that changed or were bad, where it can."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from dq.db.snapshot import Snapshot
from dq.db.users_sql import UsersSql
from dq.engine.changed_rows import ChangedRows
from dq.engine.earlier import Earlier, is_due
from dq.engine.measuring import measuring
from dq.engine.passes import measure
from dq.engine.scope import Batch, Finding, Scope
from dq.engine.stream import Stream
from dq.model.errors import DqError, FileError
from dq.model.names import named_columns
from dq.model.results import CheckResult, Run, Status, Watermark, now
from dq.model.rows import MAX_REMEMBERED
from dq.model.wording import counted, listed, span
from dq.project.suites import Check, Suite


class _InFull(Exception):
    """Says why a check must read every row."""


class Increments:
    def __init__(self, batch: Batch, suite: Suite, run: Run, earlier: Earlier) -> None:
        self._batch, self._suite, self._run, self._earlier = batch, suite, run, earlier
        self._changes = self._changed_rows()
        self._in_full: dict[str, list[str]] = defaultdict(list)
        self._can_be_marked: set[str] = set()
        self._unlisted: set[str] = set()
        self._narrowed: dict[str, Scope] = {}
        self._is_due = False

    def placed(self, scopes: Mapping[str, Scope]) -> dict[str, Scope]:
        """Each check by its id, on no more rows than it needs."""
        if not (self._changes and self._suite.incremental):
            return dict(scopes)
        checks = [check for check in self._suite.checks if check.id in scopes]
        marks: dict[str, Watermark] = {}
        keys: set[str] = set()
        for check in sorted(checks, key=lambda check: len(scopes[check.id].memory.first_seen)):
            try:
                self._assert_judged_on_changes(check, scopes[check.id], self._changes)
                self._can_be_marked.add(check.id)
                mark = self._watermark(check, scopes[check.id])
                keys = _with_bad_keys(keys, scopes[check.id], self._changes)
                marks[check.id] = mark
            except _InFull as reason:
                self._in_full[str(reason)].append(check.title)
        if not (marks and (newest := self._changes.newest)):
            return dict(scopes)
        # The newest row may have been deleted, and `fresh` needs the one that is newest now.
        seen = min(newest, *(mark.newest for mark in marks.values()))
        start = self._changes.before(seen, self._suite.incremental.overlap)
        batch = replace(self._batch, only=self._changes.since(start, keys))
        stream = Stream(batch)
        self._narrowed = {key: replace(scopes[key], batch=batch, stream=stream) for key in marks}
        # One that is due brings the others along, so that there is one full scan and not several.
        full_every = self._suite.incremental.full_every
        self._is_due = any(is_due(mark.full_at, full_every) for mark in marks.values())
        return dict(scopes) if self._is_due or self._run.is_full else {**scopes, **self._narrowed}

    def review(self, db: Snapshot, findings: Mapping[str, Finding]) -> None:
        """`db` is the snapshot that they were found in. In any other, a write would mislead."""
        if not self._changes:
            return
        changes = replace(self._changes, batch=replace(self._batch, db=db))
        for key in self._can_be_marked & findings.keys():
            with self._batch.ledger.serving([key]):
                if not _can_be_found_again(findings[key], changes):
                    self._unlisted.add(key)
        if self._is_due or self._run.is_full:
            self._note_missed_rows(db, findings, changes.column.name)

    def _note_missed_rows(self, db: Snapshot, findings: Mapping[str, Finding], column: str) -> None:
        """After a full run, tells of the bad rows that an incremental one would not have read."""
        doubted = {
            scope: finding
            for key, scope in self._narrowed.items()
            if (finding := findings.get(key)) and finding.unexpected_count
        }
        if not doubted:
            return
        batch = replace(next(iter(doubted)).batch, db=db)
        stream = Stream(batch)
        doubted = {replace(s, batch=batch, stream=stream): f for s, f in doubted.items()}
        rules = {scope: measuring(scope, allow_empty=True) for scope in doubted}
        for scope, seen in measure(batch, rules).items():
            if isinstance(seen, DqError):
                continue
            finding = doubted[scope]
            if (missed := (finding.unexpected_count or 0) - (seen.unexpected_count or 0)) > 0:
                finding.add_note(
                    f"incremental runs missed {counted(missed, 'bad row')}, so {column} cannot be "
                    "trusted: some writes do not set it, or come later than `overlap`"
                )

    def marked(self, check: Check, result: CheckResult, scope: Scope | None) -> CheckResult:
        """The result, with how far it has got."""
        if result.carried or not self._changes:
            return result
        last = self._earlier.of(check)
        if result.status is Status.ERROR:
            return replace(result, watermark=last.watermark if last else None)
        if not (check.id in self._can_be_marked and self._changes.newest):
            return result
        column, bad = self._changes.column.name, result.unexpected_count or 0
        mark = Watermark(column, self._changes.newest, bad, now(), check.id not in self._unlisted)
        if not scope or scope.batch.only is None:
            return replace(result, watermark=mark)
        assert last
        assert last.watermark
        mark = replace(mark, full_at=last.watermark.full_at)
        return replace(
            result, watermark=mark, is_incremental=True, row_count=None, checked_count=None
        )

    def notes(self, rows_read: int | None) -> Iterator[str]:
        if not (self._changes and self._suite.incremental):
            return
        column, is_rehearsal = self._changes.column.name, self._batch.ledger.withholds
        read, was = ("would read", "would be") if is_rehearsal else ("read", "was")
        if self._run.is_full:
            yield "this is a full run, as was asked for"
        elif self._is_due:
            every = span(self._suite.incremental.full_every)
            yield f"this is a full run, as one is due every {every}"
        elif self._narrowed:
            rows = "rows" if rows_read is None or is_rehearsal else counted(rows_read, "row")
            checks = counted(len(self._narrowed), "check")
            were = "was" if rows_read == 1 and not is_rehearsal else "were"
            yield f"{checks} {read} only the {rows} that changed or {were} bad"
        if not self._run.is_full:
            for reason, titles in self._in_full.items():
                which = "each check" if len(titles) == len(self._suite.checks) else listed(titles)
                yield f"every row {was} read, because {reason}: {which}"
        if self._can_be_marked and not self._changes.has_index:
            cause = "is held as text" if self._changes.column.is_indexed else "has no index"
            yield f"{column} {cause}, so finding the changed rows scans the table"

    def _changed_rows(self) -> ChangedRows | None:
        if not (incremental := self._suite.incremental):
            return None
        try:
            return ChangedRows(self._batch, self._batch.table.column(incremental.column))
        except DqError as error:
            raise FileError(self._suite.path, None, f"incremental: {error}") from None

    def _assert_judged_on_changes(self, check: Check, scope: Scope, changes: ChangedRows) -> None:
        table, kind, column = self._batch.table, scope.gx.kind, changes.column
        if table.is_view or not self._batch.db.tracks_changes:
            raise _InFull("only a table of MySQL, MariaDB, PostgreSQL or SQLite is read in part")
        if self._batch.policy.why(column.name):
            raise _InFull(f"{column.name} is sensitive, so its newest value is not kept")
        if check.by or not (kind and kind.on_changes and kind.on_changes(scope, column)):
            advice = "" if check.every else " (`every` runs it less often)"
            raise _InFull(f"changes alone do not settle such a check{advice}")
        if scope.arguments.get("mostly", 1) != 1:
            raise _InFull("`mostly` counts all rows (`max_bad_rows` does not)")
        conditions = (self._suite.where, scope.where, *map(scope.arguments.get, kind.sql))
        if not all(map(self._depends_on_its_row, filter(None, conditions))):
            raise _InFull("the SQL may depend on the time, or on other rows")
        for name in named_columns(scope.arguments) if kind.reads_values else ():
            # A column that the table lacks is for the rule to report.
            with suppress(DqError):
                if (name := table.column(name).declared.name) not in self._steady_columns:
                    raise _InFull(f"the formula of {name} may depend on the time")
        if not changes.newest:
            raise _InFull(f"{column.name} holds no time in the past")

    def _depends_on_its_row(self, sql: str, columns: list[str] | None = None) -> bool:
        parsed = UsersSql.on(self._batch.db.connection, sql)
        steady = self._steady_columns if columns is None else columns
        return parsed.depends_only_on(steady, self._stored_functions)

    @cached_property
    def _steady_columns(self) -> list[str]:
        """Those that change only with a write. MariaDB lets a generated one read the clock."""
        fields = self._batch.table.fields
        steady = [name for name, column in fields.items() if not column.formula]
        for name, column in fields.items():
            if column.formula and self._depends_on_its_row(column.formula, steady):
                steady.append(name)
        return steady

    @cached_property
    def _stored_functions(self) -> set[str]:
        return self._batch.db.stored_functions()

    def _watermark(self, check: Check, scope: Scope) -> Watermark:
        last = self._earlier.of(check)
        if not (last and last.watermark):
            other = self._earlier.results.get(check.id)
            raise _InFull(
                "the check or the table has changed"
                if other and other.watermark
                else "there is no earlier result to build on"
            )
        mark = last.watermark
        if mark.bad_rows > MAX_REMEMBERED:
            raise _InFull(_TOO_MANY)
        if not mark.is_listed:
            raise _InFull(_UNLISTED)
        if mark.bad_rows not in {0, len(scope.memory.first_seen)}:
            raise _InFull("another run has since found other bad rows")
        return mark


_TOO_MANY = f"there are over {MAX_REMEMBERED:,} bad rows, which are only counted"
_UNLISTED = (
    "the bad rows cannot be looked up, which takes a plain primary key, and no sensitive one"
)


def _can_be_found_again(finding: Finding, changes: ChangedRows) -> bool:
    if not finding.unexpected_count:
        return True
    ids = finding.remembered and finding.remembered.ids
    return bool(ids and changes.finds(ids))


def _with_bad_keys(keys: set[str], scope: Scope, changes: ChangedRows) -> set[str]:
    more = set()
    for row in scope.memory.first_seen:
        if (key := changes.key_of(row)) is None:
            raise _InFull(_UNLISTED)
        more.add(key)
    if len(more := keys | more) > MAX_REMEMBERED:
        raise _InFull(f"the table has over {MAX_REMEMBERED:,} bad rows")
    return more
