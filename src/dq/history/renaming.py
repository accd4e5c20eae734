"""Brings the history in line with the project's renames, which may have been made elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from dq.history import schema
from dq.history.groups import picked_by
from dq.model.exact_json import from_json
from dq.model.marks import table_key
from dq.model.names import COLUMN_ARGUMENTS, SuiteId
from dq.model.renames import ColumnNames, Rename, SuiteChange
from dq.model.results import CheckResult
from dq.model.row_ids import is_digest
from dq.privacy.redacted import RedactedResult
from dq.project.suites.placeholders import with_dates

if TYPE_CHECKING:
    from dq.history.store import History

_TABLES = schema.metadata.sorted_tables
_OF_SUITES = [table for table in _TABLES if "suite" in table.c]
_OF_CHECKS = [table for table in _OF_SUITES if "check_id" in table.c]
_ASIDE = "/"
"""No suite, check or column is called so."""


def follow(history: "History") -> None:
    renames = history.renames

    def pending() -> list[Rename]:
        done = set(history.connection.scalars(sa.select(schema.renames.c.id)))
        return [each for each in renames if each.id not in done]

    if renames and pending():
        with history.locked():
            for rename in pending():
                _Renaming(history, rename).run()


def moved_since(history: "History", revision: int) -> set[SuiteId]:
    """Both names of each suite that has a new one."""
    renames = history.renames
    later = sa.select(schema.renames.c.id).where(schema.renames.c.revision > revision)
    ids = set(history.connection.scalars(later)) if renames else set()
    moved = (each for rename in renames if rename.id in ids for each in rename.suites if each.to)
    return {name for each in moved for name in (SuiteId(each.source, each.suite), each.id)}


@dataclass(frozen=True)
class _Renaming:
    history: "History"
    rename: Rename

    def run(self) -> None:
        rename = self.rename
        self._execute(schema.renames.insert().values(id=rename.id, revision=self._next_revision))
        for source in rename.sources:
            self._follow_table(source)
        for change in rename.suites:
            if change.to:
                self._move(change)
            self._follow_checks(change)
            if change.is_own and rename.column:
                self._follow_rows(change.id)
            self._follow_results(change)

    @property
    def _next_revision(self) -> int:
        return self.history.state()[1] + 1

    def _follow_table(self, source: str) -> None:
        rename, distrusted = self.rename, schema.distrusted_columns
        table = table_key(rename.table)
        if rename.column:
            names = rename.column.lower(), rename.to.lower()
            self._swap(distrusted.c.column_name, *names, source=source, table_name=table)
            return
        self._swap(schema.surveyed_tables.c.name, rename.table, rename.to, source=source)
        for each in (schema.loads, distrusted):
            self._swap(each.c.table_name, table, table_key(rename.to), source=source)

    def _move(self, change: SuiteChange) -> None:
        """Any results that have the new name already take the old one, and so are retired."""
        for table in _OF_SUITES:
            self._swap(table.c.suite, change.suite, change.id.name, source=change.source)
        self._rewrite(SuiteId(change.source, change.suite), lambda result: result)

    def _follow_checks(self, change: SuiteChange) -> None:
        whose = {"source": change.source, "suite": change.id.name}
        for old, (new, title) in change.checks.items():
            for table in _OF_CHECKS:
                self._swap(table.c.check_id, old, new, **whose)
            its = schema.incidents.update().filter_by(**whose, check_id=new)
            self._execute(its.values(title=title))

    def _follow_rows(self, suite: SuiteId) -> None:
        rename = self.rename
        # Of a change in letter case, there is only the way forward.
        names = ColumnNames({**rename.back.others, **rename.onward.others})
        whose = {"source": suite.source, "suite": suite.name}
        lists = sa.select(schema.row_lists.c.id).filter_by(**whose)
        self._undo_runs_since_migration(suite, schema.bad_rows.c.list_id.in_(lists))
        self._respell(schema.bad_rows.c.row, names.in_row, schema.bad_rows.c.list_id.in_(lists))
        for column, respelled in (
            (schema.lapsed_rows.c.row, names.in_row),
            (schema.first_faults.c.row, names.in_row),
            (schema.first_faults.c.fault, names.in_fault),
            (schema.steady_checks.c.group_id, names.in_row),
        ):
            self._respell(column, respelled, _among(column.table, **whose))
        # These have no key, and few groups in many rows.
        figures, its = schema.group_figures, _among(schema.group_figures, **whose)
        groups = self._execute(sa.select(figures.c.group_id).where(its).distinct()).scalars()
        if changed := {group: new for group in groups if (new := names.in_row(group)) != group}:
            new_id = sa.case(changed, value=figures.c.group_id, else_=figures.c.group_id)
            self._execute(figures.update().where(its).values(group_id=new_id))

    def _undo_runs_since_migration(self, suite: SuiteId, whose: sa.ColumnElement[bool]) -> None:
        """Runs since the migration took each row with the name in its id for mended, and new."""
        rename, stored, lists = self.rename, schema.bad_rows, schema.row_lists
        results = (each.result for each in self.history.recent(suite, None) if each.result.columns)
        newest_first = sorted(results, key=lambda each: each.checked_at, reverse=True)
        migrated = list(takewhile(lambda each: rename.to in each.columns, newest_first))
        if not migrated:
            return
        since = migrated[-1].checked_at
        lately = (stored.c.first_seen >= since) | (stored.c.fixed_at >= since)
        query = sa.select(stored, lists.c.check_id).join(lists).where(whose, lately)
        for each in self._execute(query).all():
            if not (is_digest(each.row) or rename.swap.in_row(each.row) != each.row):
                continue
            if each.first_seen >= since:
                self._execute(stored.delete().filter_by(id=each.id))
                continue
            self._execute(stored.update().filter_by(id=each.id).values(fixed_at=None))
            lapses = schema.lapsed_rows.delete().filter_by(source=suite.source, suite=suite.name)
            self._execute(lapses.filter_by(check_id=each.check_id, row=each.row))

    def _follow_results(self, change: SuiteChange) -> None:
        """Each check reads as it is written now. What it found keeps the names of its time."""
        rename = self.rename
        names = rename.onward if change.is_own else ColumnNames()
        displaced = {new: old for old, (new, _) in change.checks.items()}
        pickings: dict[tuple[str, str], str] = {}

        def renamed(result: RedactedResult) -> RedactedResult:
            date = result.run.date
            texts = {with_dates(a, date): with_dates(b, date) for a, b in rename.texts.items()}
            where = texts.get(result.where or "", result.where)

            def follow_check(old: CheckResult) -> CheckResult:
                if old.id in displaced:
                    return replace(old, id=displaced[old.id])
                new = _restated(old, change, names, texts)
                if old.by:
                    before = picked_by(result.where, old.where, date)
                    pickings[new.id, before] = picked_by(where, new.where, date)
                return new

            is_moved = not rename.column and rename.is_of(result.source, result.table)
            table = rename.to if is_moved else result.table
            return replace(
                result, table=table, where=where, checks=[*map(follow_check, result.checks)]
            )

        self._rewrite(change.id, renamed)
        of_suite = schema.group_figures.update().filter_by(
            source=change.source, suite=change.id.name
        )
        for (check, before), now in pickings.items():
            self._execute(
                of_suite.filter_by(check_id=check, picked_by=before).values(picked_by=now)
            )

    def _rewrite(self, suite: SuiteId, changed: Callable[[RedactedResult], RedactedResult]) -> None:
        for summary in reversed(self.history.recent(suite, None)):
            stored = self.history.whole(summary)
            if (result := replace(changed(stored), suite=suite.name)) != stored:
                self.history.rewrite(summary, result)

    def _swap(self, column: sa.Column[str], one: str, other: str, **whose: str) -> None:
        change = column.table.update().filter_by(**whose)
        steps = (one, _ASIDE), (other, one), (_ASIDE, other)
        for old, new in steps if one != other else ():
            self._execute(change.where(column == old).values({column: new}))

    def _respell(
        self, column: sa.Column[str], respelled: Callable[[str], str], whose: sa.ColumnElement[bool]
    ) -> None:
        stored = self._execute(sa.select(column.table.c.id, column).where(whose)).all()
        changed = [
            {"which": key, column.name: new}
            for key, old in stored
            if (new := respelled(old)) != old
        ]
        if changed:
            change = column.table.update().filter_by(id=sa.bindparam("which"))
            self.history.connection.execute(change, changed)

    def _execute(self, statement: sa.Executable) -> sa.Result[*tuple[Any, ...]]:
        return self.history.connection.execute(statement)


def _among(table: sa.Table, **whose: str) -> sa.ColumnElement[bool]:
    return sa.and_(*(table.c[name] == value for name, value in whose.items()))


def _restated(
    check: CheckResult, change: SuiteChange, names: ColumnNames, texts: dict[str, str]
) -> CheckResult:
    def restated(value: Any, is_name: bool) -> Any:
        if isinstance(value, list):
            return [restated(each, is_name) for each in value]
        if not isinstance(value, str):
            return value
        return names.of(value) if is_name else texts.get(value, value)

    if check.id in change.checks:
        new_id, title = change.checks[check.id]
        check = replace(check, id=new_id, title=title, name=from_json(new_id, list[Any])[2])
    return replace(
        check,
        column=restated(check.column, True),
        where=restated(check.where, False),
        arguments={k: restated(v, k in COLUMN_ARGUMENTS) for k, v in check.arguments.items()},
    )
