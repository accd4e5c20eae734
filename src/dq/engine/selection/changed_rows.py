"""Narrows an `incremental` suite's checks to the rows that changed or were bad, where it can."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import sqlalchemy as sa

from dq.checks import kind_of
from dq.checks.base.registry import reads_apart
from dq.checks.base.scope import Batch, Scope
from dq.db.snapshot import Snapshot
from dq.db.users_sql import UsersSql
from dq.engine.evidence import Evidenced
from dq.engine.measuring import measuring
from dq.engine.passes import measure
from dq.engine.previous_results import is_due
from dq.engine.selection.all_rows import Counts, Outcome, RowSelection, Subject
from dq.engine.selection.feed import Feed
from dq.engine.selection.keys import KeyLookup
from dq.engine.selection.time_feed import TimeFeed
from dq.model.errors import DqError, FileError
from dq.model.names import named_columns
from dq.model.results import CheckResult, Status, Watermark, now
from dq.model.row_ids import MAX_REMEMBERED
from dq.model.wording import counted, listed, span
from dq.project.suites import Check
from dq.project.suites.syntax import Incremental, SqlPart


def _feed_of(batch: Batch, incremental: Incremental) -> Feed:
    return TimeFeed(batch, batch.table.column(incremental.column), incremental.overlap)


class _InFull(Exception):
    """Says why a check must read every row."""


class ChangedRows(RowSelection):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        assert self.suite.incremental
        self._full_every = self.suite.incremental.full_every
        try:
            self._feed = _feed_of(self.batch, self.suite.incremental)
        except DqError as error:
            raise FileError(self.suite.path, None, f"incremental: {error}") from None
        self._in_full: dict[str, list[str]] = defaultdict(list)
        self._can_be_marked: set[str] = set()
        self._unlisted: set[str] = set()
        self._narrowed: dict[str, Scope] = {}
        self._missed: dict[str, int] = {}
        self._why_full = "as was asked for" if self.run.is_full else None
        self._distrust = self._why_distrusted(self.suite.incremental.trusted_after)

    def narrowed(self, scopes: dict[str, Scope]) -> dict[str, Scope]:
        checks = [check for check in self.suite.checks if check.id in scopes]
        marks: dict[str, Watermark] = {}
        lookup, keys = KeyLookup(self.batch, self._cascaded), set[str]()
        for check in sorted(checks, key=lambda check: len(scopes[check.id].memory.first_seen)):
            if reads_apart(scopes[check.id]):
                continue
            try:
                self._assert_judged_on_changes(check, scopes[check.id])
                self._can_be_marked.add(check.id)
                mark = self._watermark(check, scopes[check.id])
                keys = _with_bad_keys(keys, scopes[check.id], lookup)
                marks[check.id] = mark
            except _InFull as reason:
                self._in_full[str(reason)].append(check.title)
        if not marks:
            return scopes
        changed = self._feed.since({mark.newest for mark in marks.values()})
        only = sa.or_(changed, lookup.has_key_among(keys)) if keys else changed
        batch = replace(self.batch, only=only)
        self._narrowed = {key: replace(scopes[key], batch=batch) for key in marks}
        # One check brings the others along, so that there is one full scan and not several.
        self._why_full = self._why_full or self._distrust or self._why_due(marks, scopes)
        return scopes if self._why_full else scopes | self._narrowed

    def reviewed(self, db: Snapshot, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
        """In any other snapshot, a write would mislead."""
        lookup = KeyLookup(replace(self.batch, db=db), self._cascaded)
        bad = {
            key: o
            for key, o in outcomes.items()
            if isinstance(o, Evidenced) and o.finding.bad_count
        }
        for key in self._can_be_marked & bad.keys():
            ids = (remembered := bad[key].remembered) and remembered.ids
            with db.log.serving([key]):
                if not (ids and lookup.finds(ids)):
                    self._unlisted.add(key)
        return outcomes | dict(self._with_missed_rows(db, bad)) if self._why_full else outcomes

    def finished(self, check: Check, result: CheckResult) -> CheckResult:
        """With how far it has got."""
        result, last = super().finished(check, result), self.previous.of(check)
        if result.status is Status.ERROR:
            return replace(result, watermark=last.watermark if last else None)
        if not (check.id in self._can_be_marked and (cursor := self._feed.cursor)):
            return result
        bad = result.unexpected_count or 0
        is_listed, missed = check.id not in self._unlisted, self._missed.get(check.id, 0)
        mark = Watermark(self._feed.name, cursor, bad, now(), is_listed, missed)
        if self._why_full or check.id not in self._narrowed:
            return replace(result, watermark=mark)
        assert last
        assert last.watermark
        mark = replace(mark, full_at=last.watermark.full_at)
        return replace(
            result, watermark=mark, is_incremental=True, row_count=None, checked_count=None
        )

    def notes(self, counts: Counts) -> Iterator[str]:
        return self._notes("read", "was read", counts.partial)

    def forecast(self) -> Iterator[str]:
        return self._notes("would read", "would be read", None)

    def _notes(self, read: str, was_read: str, count: int | None) -> Iterator[str]:
        if why_full := self._why_full or self._distrust:
            yield f"this is a full run, {why_full}"
        elif self._narrowed:
            checks = counted(len(self._narrowed), "check")
            rows = "rows" if count is None else counted(count, "row")
            were = "was" if count == 1 else "were"
            yield f"{checks} {read} only the {rows} that changed or {were} bad"
        if not self.run.is_full:
            for reason, titles in self._in_full.items():
                which = "each check" if len(titles) == len(self.suite.checks) else listed(titles)
                yield f"every row {was_read}, because {reason}: {which}"
        if self._can_be_marked and self._feed.why_slow:
            yield self._feed.why_slow

    def _why_distrusted(self, trusted_after: dt.datetime | None) -> str | None:
        found = self.history.earlier.distrusted_at
        if not found or (trusted_after and found <= trusted_after):
            return None
        return (
            f"as one on {found:%Y-%m-%d at %H:%M} UTC found that {self._feed.why_rows_are_missed}; "
            "once that is mended, give the time as `trusted_after` under `incremental`"
        )

    def _why_due(self, marks: dict[str, Watermark], scopes: dict[str, Scope]) -> str | None:
        if any(is_due(mark.full_at, self._full_every) for mark in marks.values()):
            return f"as one is due every {span(self._full_every)}"
        # An accepted row that is not read would pass for mended.
        for memory in (scopes[key].memory for key in marks):
            unread = memory.accepted.keys() - memory.first_seen.keys()
            if any(not memory.day or memory.accepted[row].day == memory.day for row in unread):
                return "as rows are accepted that the last one did not find"
        return None

    def _with_missed_rows(
        self, db: Snapshot, bad: dict[str, Evidenced]
    ) -> Iterator[tuple[str, Evidenced]]:
        """After a full run, tells of the bad rows that an incremental one would not have read."""
        if not (doubted := [scope for key, scope in self._narrowed.items() if key in bad]):
            return
        batch = replace(doubted[0].batch, db=db)
        scopes = (replace(scope, batch=batch) for scope in doubted)
        rules = {scope: measuring(scope, allow_empty=True) for scope in scopes}
        for scope, seen in measure(batch, rules).items():
            found, cause = bad[scope.check_id], self._feed.why_rows_are_missed
            if (
                not isinstance(seen, DqError)
                and (missed := found.finding.bad_count - seen.bad_count) > 0
            ):
                self._missed[scope.check_id] = missed
                note = f"incremental runs missed {counted(missed, 'bad row')}, so {cause}"
                yield scope.check_id, found.noting(note)

    def _assert_judged_on_changes(self, check: Check, scope: Scope) -> None:
        table, kind, feed = self.batch.table, kind_of(scope), self._feed
        if table.is_view or not self.batch.db.tracks_changes:
            raise _InFull("only a table of MySQL, MariaDB, PostgreSQL or SQLite is read in part")
        if self.batch.policy.why(feed.name):
            raise _InFull(f"{feed.name} is sensitive, so its newest value is not kept")
        if check.by or not (kind and kind.on_changes and kind.on_changes(scope, feed.name)):
            advice = "" if check.every else " (`every` runs it less often)"
            raise _InFull(f"changes alone do not settle such a check{advice}")
        if scope.arguments.get("mostly", 1) != 1:
            raise _InFull("`mostly` counts all rows (`max_bad_rows` does not)")
        conditions = [*filter(None, (self.suite.where, scope.where)), *scope.sql(SqlPart.ANY_SQL)]
        # A column that the table lacks is for the rule to report.
        columns = []
        for name in named_columns(scope.arguments) if kind.reads_values else ():
            with suppress(DqError):
                columns.append(table.column(name).declared.name)
        parsed = [UsersSql.on(self.batch.db.connection, condition) for condition in conditions]
        in_sql = (name for sql in parsed for name in sql.columns_among(table.fields))
        if written := self._cascaded & {*columns, *in_sql}:
            raise _InFull(f"a foreign key's cascade can write {min(written)}, and not {feed.name}")
        if not all(map(self._depends_on_its_row, conditions)):
            raise _InFull("the SQL may depend on the time, or on other rows")
        if unsteady := set(columns).difference(self._steady_columns):
            raise _InFull(f"the formula of {min(unsteady)} may change its value with no write")
        if not feed.cursor:
            raise _InFull(feed.why_no_cursor)

    def _depends_on_its_row(self, sql: str, columns: list[str] | None = None) -> bool:
        parsed = UsersSql.on(self.batch.db.connection, sql)
        steady = self._steady_columns if columns is None else columns
        return parsed.depends_only_on(steady, self._stored_functions)

    @cached_property
    def _steady_columns(self) -> list[str]:
        """Those that change only with a write. MariaDB lets a generated one read the clock."""
        fields = self.batch.table.fields
        steady = [name for name, column in fields.items() if not column.formula]
        steady = [name for name in steady if name not in self._cascaded]
        for name, column in fields.items():
            if column.formula and self._depends_on_its_row(column.formula, steady):
                steady.append(name)
        return steady

    @cached_property
    def _cascaded(self) -> set[str]:
        return self.batch.db.cascaded_columns(self.batch.table)

    @cached_property
    def _stored_functions(self) -> set[str]:
        return self.batch.db.stored_functions()

    def _watermark(self, check: Check, scope: Scope) -> Watermark:
        last = self.previous.of(check)
        if not (last and last.watermark):
            other = self.previous.results.get(check.id)
            raise _InFull(
                "the check or the table has changed, or the table was loaded"
                if other and other.watermark
                else "there is no earlier result to build on"
            )
        mark = last.watermark
        if self._feed.has_gone_back(mark.newest):
            raise _InFull(f"{self._feed.name} has gone back, so the table may have been refilled")
        if mark.bad_rows > MAX_REMEMBERED:
            raise _InFull(_TOO_MANY)
        if not mark.is_listed:
            raise _InFull(_UNLISTED)
        if mark.bad_rows not in {0, len(scope.memory.first_seen)}:
            raise _InFull("another run has since found other bad rows")
        return mark


_TOO_MANY = f"there are over {MAX_REMEMBERED:,} bad rows, which are only counted"
_UNLISTED = (
    "the bad rows cannot be looked up, which takes a short and plain primary key that is neither "
    "sensitive nor written by a cascade"
)


def _with_bad_keys(keys: set[str], scope: Scope, lookup: KeyLookup) -> set[str]:
    more = set()
    for row in scope.memory.first_seen:
        if (key := lookup.key_of(row)) is None:
            raise _InFull(_UNLISTED)
        more.add(key)
    if len(more := keys | more) > MAX_REMEMBERED:
        raise _InFull(f"the table has over {MAX_REMEMBERED:,} bad rows")
    if not lookup.has_room_for(more):
        raise _InFull("the bad rows' keys are too long for one query")
    return more
