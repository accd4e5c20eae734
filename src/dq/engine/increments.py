"""Which checks can build on the last result: `every` skips some, and `incremental` narrows some."""

import datetime as dt
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from dq.db.snapshot import Snapshot
from dq.db.users_sql import UsersSql
from dq.engine.changed_rows import ChangedRows
from dq.engine.measuring import measuring
from dq.engine.passes import measure
from dq.engine.scope import Batch, Finding, Scope
from dq.engine.stream import Stream
from dq.model.errors import DqError, FileError
from dq.model.exact_json import to_json
from dq.model.results import CheckResult, Run, Status, Watermark, now
from dq.model.rows import MAX_REMEMBERED
from dq.model.wording import counted, listed, span
from dq.project.suites import Check, Suite

# A daily run comes a little early as often as late, and must not then wait another day.
_MOST_SLACK = dt.timedelta(minutes=30)


class _InFull(Exception):
    """Says why a check must read every row."""


class Increments:
    def __init__(self, batch: Batch, suite: Suite, run: Run) -> None:
        self._batch, self._suite, self._run = batch, suite, run
        self._last = {check.id: check for check in suite.last.checks} if suite.last else {}
        self._changes = self._changed_rows()
        self._in_full: dict[str, list[str]] = defaultdict(list)
        self._can_be_marked: set[str] = set()
        self._narrowed: dict[str, Scope] = {}
        self._is_due = False

    def carried(self, check: Check) -> CheckResult | None:
        """Its last result, if that stands."""
        last, table = self._same_as_before(check), self._suite.last
        if not (check.every and last and table) or last.error or self._run.is_full:
            return None
        carried = table.carry(last)
        assert carried.carried
        if _is_due(carried.carried.at, check.every):
            return None
        return replace(carried, description=check.description, owner=check.owner)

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
        start = min(newest, *(mark.newest for mark in marks.values()))
        start -= min(self._suite.incremental.overlap, start - dt.datetime.min)
        batch = replace(self._batch, only=self._changes.since(start, keys))
        stream = Stream(batch)
        self._narrowed = {key: replace(scopes[key], batch=batch, stream=stream) for key in marks}
        # One that is due brings the others along, so that there is one full scan and not several.
        full_every = self._suite.incremental.full_every
        self._is_due = any(_is_due(mark.full_at, full_every) for mark in marks.values())
        return dict(scopes) if self._is_due or self._run.is_full else {**scopes, **self._narrowed}

    def note_missed_rows(self, db: Snapshot, findings: Mapping[str, Finding]) -> None:
        """After a full run, tells of the bad rows that an incremental one would not have read."""
        if not (self._changes and (self._is_due or self._run.is_full)):
            return
        doubted = {
            scope: finding
            for key, scope in self._narrowed.items()
            if (finding := findings.get(key)) and finding.unexpected_count
        }
        if not doubted:
            return
        # In any other snapshot than the findings', a write would look like a miss.
        batch = replace(next(iter(doubted)).batch, db=db)
        stream = Stream(batch)
        doubted = {replace(s, batch=batch, stream=stream): f for s, f in doubted.items()}
        rules = {scope: measuring(scope, allow_empty=True) for scope in doubted}
        for scope, seen in measure(batch, rules).items():
            if isinstance(seen, DqError):
                continue
            finding, column = doubted[scope], self._changes.column.name
            if (missed := (finding.unexpected_count or 0) - (seen.unexpected_count or 0)) > 0:
                finding.add_note(
                    f"incremental runs missed {counted(missed, 'bad row')}, so {column} cannot be "
                    "trusted: some writes do not set it, or come later than `overlap`"
                )

    def stamped(self, check: Check, result: CheckResult, scope: Scope | None) -> CheckResult:
        """The result, with what the next run needs to build on it."""
        if result.carried or not (check.every or self._suite.incremental):
            return result
        last = self._same_as_before(check)
        result = replace(result, fingerprint=self._fingerprint(check))
        if result.status is Status.ERROR:
            return replace(result, watermark=last.watermark if last else None)
        if not (check.id in self._can_be_marked and self._changes and self._changes.newest):
            return result
        column, bad = self._changes.column.name, result.unexpected_count or 0
        if 0 < bad <= MAX_REMEMBERED and result.accepted_count is None:
            return result  # Its bad rows could not be listed.
        mark = Watermark(column, self._changes.newest, bad, now())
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
            rows = "" if rows_read is None or is_rehearsal else f" {rows_read:,}"
            checks = counted(len(self._narrowed), "check")
            yield f"{checks} {read} only the{rows} rows that changed or were bad"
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
        if self._batch.sensitive.why(column.name):
            raise _InFull(f"{column.name} is sensitive, so its newest value is not kept")
        if check.by or not (kind and kind.on_changes and kind.on_changes(scope, column)):
            raise _InFull("changes alone do not settle such a check (`every` runs it less often)")
        if scope.arguments.get("mostly", 1) != 1:
            raise _InFull("`mostly` counts all rows (`max_bad_rows` does not)")
        conditions = (self._suite.where, scope.where, *map(scope.arguments.get, kind.sql))
        for condition in filter(None, conditions):
            if not UsersSql.on(scope.db.connection, condition).depends_only_on(table.fields):
                raise _InFull("the SQL may depend on the time, or on other rows")
        if not changes.newest:
            raise _InFull(f"{column.name} holds no time in the past")

    def _watermark(self, check: Check, scope: Scope) -> Watermark:
        last = self._same_as_before(check)
        if not (last and last.watermark):
            was_marked = check.id in self._last and self._last[check.id].watermark
            raise _InFull(
                "the check or the table has changed"
                if was_marked
                else "there is no earlier result to build on"
            )
        if last.watermark.bad_rows not in {0, len(scope.memory.first_seen)}:
            raise _InFull(_TOO_MANY if last.watermark.bad_rows > MAX_REMEMBERED else _UNLISTED)
        return last.watermark

    def _same_as_before(self, check: Check) -> CheckResult | None:
        last = self._last.get(check.id)
        return last if last and last.fingerprint == self._fingerprint(check) else None

    def _fingerprint(self, check: Check) -> str:
        """Dates and variables are in it, since they have been filled in."""
        parts = [self._of_table, check.expectation, check.arguments, check.where, check.by]
        if check.every:
            accepted = self._suite.memory_of(check).accepted
            snooze = check.snooze if check.snooze and not check.snooze.has_ended else None
            allows = self._suite.allow_empty, check.allow_empty
            parts += [check.severity, snooze, allows, sorted(accepted.values())]
        return hashlib.sha256(to_json(parts).encode()).hexdigest()[:16]

    @cached_property
    def _of_table(self) -> object:
        db, table = self._batch.db, self._batch.table
        url = db.connection.engine.url
        columns = [(c.name, c.type, c.collation, c.nullable, c.formula) for c in table.declared]
        column = self._changes and self._changes.column.name
        place = url.host, url.port, url.database, table.schema, table.name, db.incarnation(table)
        return place, columns, table.primary_key, self._suite.where, column


_TOO_MANY = f"there are over {MAX_REMEMBERED:,} bad rows, which are only counted"
_UNLISTED = "the bad rows cannot be looked up, which takes a primary key that is not sensitive"


def _with_bad_keys(keys: set[str], scope: Scope, changes: ChangedRows) -> set[str]:
    more = set()
    for row in scope.memory.first_seen:
        if (key := changes.key_of(row)) is None:
            raise _InFull(_UNLISTED)
        more.add(key)
    if len(more := keys | more) > MAX_REMEMBERED:
        raise _InFull(f"the table has over {MAX_REMEMBERED:,} bad rows")
    return more


def _is_due(last: dt.datetime, every: dt.timedelta) -> bool:
    age = now() - last
    return age < dt.timedelta() or age >= every - min(every / 10, _MOST_SLACK)
