"""Each check's bad rows, stored as changes: when a row was first seen, and when it was fixed."""

import datetime as dt
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from dq.history import database, schema
from dq.history.distinct import highest
from dq.history.schema import bad_rows, first_faults, lapsed_rows, row_lists
from dq.model import results
from dq.model.names import SuiteId
from dq.model.results import CheckResult
from dq.model.row_ids import (
    MAX_REMEMBERED,
    SECRET,
    Acceptance,
    BadRows,
    KnownRows,
    RowId,
    secret_of,
)
from dq.privacy.digests import Digests, RowIndex
from dq.privacy.redaction import IdHider

_LISTED = highest(row_lists.c.check_id, schema.of_suite(row_lists)).select()
_LAST_LIST = (
    row_lists.select()
    .where(schema.of_suite(row_lists), row_lists.c.check_id == sa.bindparam("check"))
    .order_by(row_lists.c.day.desc())
    .limit(1)
)
_LAST_LIST_BY_DAY = _LAST_LIST.where(row_lists.c.day <= sa.bindparam("day"))
_UNDATED_LIST = _LAST_LIST.where(row_lists.c.day.is_(None))
_STILL_BAD = bad_rows.select().filter_by(list_id=sa.bindparam("list"), fixed_at=None)
_ADD_LIST = row_lists.insert().returning(row_lists.c.id)
_RENEW_LIST = row_lists.update().filter_by(id=sa.bindparam("which"))
_FIX = bad_rows.update().filter_by(id=sa.bindparam("which"))


@dataclass(frozen=True)
class RowHistory:
    """Of one suite."""

    connection: sa.Connection
    suite: SuiteId

    def recall(self, memories: Mapping[str, KnownRows], digests: Digests) -> dict[str, KnownRows]:
        """Adds to each check's memory its known rows, and what became of its acceptances."""
        recalled, listed = dict(memories), self.listed_checks()
        for check, memory in memories.items():
            if check in listed and (last := self._last_list(check, memory.day)):
                known = {row: stored.first_seen for row, stored in self._still_bad(last).items()}
                memory = replace(memory, first_seen=known)
            recalled[check] = self._as_they_stand(check, memory, digests)
        return recalled

    def listed_checks(self) -> set[str]:
        return set(self.connection.scalars(_LISTED, schema.whose(self.suite)))

    def record(
        self, check: CheckResult, found: BadRows, at: dt.datetime, had_bad_rows: bool
    ) -> CheckResult:
        """The check with its new and fixed rows counted, where the last ones are known."""
        last = self._last_list(check.id, found.day)
        own = last if last and last.day == found.day else None
        if own and at < own.checked_at <= results.now():
            return check
        list_id = self._renew(own, check.id, found, at)
        if found.ids is None:
            return check
        before, now = self._still_bad(last) if last else {}, set(found.ids)
        # Another day's rows may only have left the `where`.
        fixed = before.keys() - now if own else set()
        if not own:
            carried = [
                {"list_id": list_id, "row": row, "first_seen": before[row].first_seen}
                for row in before.keys() & now
            ]
            self._each(bad_rows.insert(), carried)
        if added := [row for row in found.ids if row not in before]:
            self._add(list_id, added)
        if fixed:
            self._each(_FIX.values(fixed_at=at), [{"which": before[row].id} for row in fixed])
            self._forget_oldest_fixed(list_id)
        self._review_acceptances(check.id, found, _seen(found, before.keys(), own) - now)
        if not last.is_whole if last else had_bad_rows:
            return check
        if len({*map(secret_of, before.keys() ^ now)} - {None}) > 1:
            # Digests of two secrets say nothing of each other.
            return check
        new = now - before.keys() - found.excused
        return replace(check, new_count=len(new), fixed_count=len(fixed))

    def hide(self, hidden: IdHider) -> None:
        """Rewrites what tells a sensitive value. It takes the lock only to write."""
        lists = sa.select(row_lists.c.id).filter_by(**self._whose)
        for column, whose in (
            (bad_rows.c.row, bad_rows.c.list_id.in_(lists)),
            (lapsed_rows.c.row, self._in(lapsed_rows)),
            (first_faults.c.row, self._in(first_faults)),
        ):
            self._rewrite(column, whose, lambda stored: hidden(stored.row))
        of_suite = self._in(first_faults)
        self._rewrite(first_faults.c.fault, of_suite, lambda its: hidden.fault(its.row, its.fault))

    def _rewrite(
        self,
        column: sa.Column[str],
        whose: sa.ColumnElement[bool],
        hidden: Callable[[sa.Row[Any]], str],
    ) -> None:
        readable = column.table.select().where(whose, ~column.contains(f'"{SECRET}":'))
        telling = [
            {"which": stored.id, column.name: text}
            for stored in self.connection.execute(readable).all()
            if (text := hidden(stored)) != getattr(stored, column.name)
        ]
        if telling:
            with database.locked(self.connection):
                self._each(column.table.update().filter_by(id=sa.bindparam("which")), telling)

    def _in(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.source == self.suite.source) & (table.c.suite == self.suite.name)

    @property
    def _whose(self) -> dict[str, str]:
        return {"source": self.suite.source, "suite": self.suite.name}

    def _last_list(self, check: str, day: dt.date | None) -> sa.Row[Any] | None:
        """That day's own, or else the nearest before it."""
        values = schema.whose(self.suite) | {"check": check, "day": day}
        return self.connection.execute(_LAST_LIST_BY_DAY if day else _UNDATED_LIST, values).first()

    def _still_bad(self, listed: sa.Row[Any]) -> dict[RowId, sa.Row[Any]]:
        return {each.row: each for each in self.connection.execute(_STILL_BAD, {"list": listed.id})}

    def _renew(self, own: sa.Row[Any] | None, check: str, found: BadRows, at: dt.datetime) -> int:
        values = {"is_whole": found.ids is not None, "checked_at": at}
        if own:
            self.connection.execute(_RENEW_LIST, values | {"which": own.id})
            return int(own.id)
        place = self._whose | {"check_id": check, "day": found.day}
        return int(self.connection.execute(_ADD_LIST, values | place).scalar_one())

    def _add(self, list_id: int, rows: list[RowId]) -> None:
        """As first seen at the list's time. Binding that for each row would take twice as long."""
        listed = sa.literal_column(str(list_id), sa.Integer)
        at = sa.select(row_lists.c.checked_at).filter_by(id=listed).scalar_subquery()
        adding = bad_rows.insert().values(list_id=listed, first_seen=at)
        self._each(adding, [{"row": row} for row in rows])

    def _forget_oldest_fixed(self, list_id: int) -> None:
        """Rows whose ids change are all new in each run, and all fixed in the next."""
        fixed = bad_rows.c.list_id == list_id, bad_rows.c.fixed_at.is_not(None)
        newest_first = (
            sa.select(bad_rows.c.fixed_at).where(*fixed).order_by(bad_rows.c.fixed_at.desc())
        )
        if last := self.connection.scalar(newest_first.offset(MAX_REMEMBERED).limit(1)):
            self.connection.execute(bad_rows.delete().where(*fixed, bad_rows.c.fixed_at <= last))

    def _review_acceptances(self, check: str, found: BadRows, mended: Set[RowId]) -> None:
        lapsed, bound = [], []
        for row, (at, fault, *_) in found.accepted.items():
            if row in mended:
                lapsed.append({"row": row, "accepted_at": at})
            elif not fault and row in found.faults:
                bound.append({"row": row, "accepted_at": at, "fault": found.faults[row]})
        for table, rows in ((lapsed_rows, lapsed), (first_faults, bound)):
            if rows:
                self._each(table.insert().values(**self._whose, check_id=check), rows)

    def _as_they_stand(self, check: str, memory: KnownRows, digests: Digests) -> KnownRows:
        if not memory.accepted:
            return memory

        def noted_in(table: sa.Table) -> dict[RowId, sa.Row[Any]]:
            query = table.select().filter_by(**self._whose, check_id=check).order_by(table.c.id)
            stored = {(each.row, each.accepted_at): each for each in self.connection.execute(query)}
            names = RowIndex({row for row, _ in stored}, digests, memory.suite).find_all
            return {
                row: stored[name, at]
                for row, (at, *_) in (memory.accepted.items() if stored else ())
                for name in names(row)
                if (name, at) in stored
            }

        lapsed, bound = noted_in(lapsed_rows), noted_in(first_faults)
        faults = {row: each.fault for row, each in bound.items() if digests.can_match(each.fault)}
        standing = {
            row: each._replace(fault=each.fault or faults.get(row))
            for row, each in memory.accepted.items()
            if row not in lapsed
        }
        return replace(memory, accepted=standing, wants_faults=bool(standing))

    def _each(self, statement: sa.Executable, values: list[dict[str, Any]]) -> None:
        if values:
            self.connection.execute(statement, values)


def _seen(found: BadRows, bad_before: Set[RowId], own: sa.Row[Any] | None) -> Set[RowId]:
    """The accepted rows that a run has surely judged."""

    def is_seen(row: RowId, acceptance: Acceptance) -> bool:
        if not found.day or acceptance.day:
            return not found.day or acceptance.day == found.day
        # A line that names no day was written for one that is past by now.
        if found.rows_tell_day:
            return bool(own) and row in bad_before
        return row in bad_before or acceptance.at.date() < found.day

    return {row for row, acceptance in found.accepted.items() if is_seen(row, acceptance)}


def prune_rows(connection: sa.Connection, before: dt.datetime) -> None:
    """Forgets the rows that were fixed by then, and the days that were last checked by then."""
    old_days = row_lists.c.day.is_not(None) & (row_lists.c.checked_at < before)
    of_old_days = bad_rows.c.list_id.in_(sa.select(row_lists.c.id).where(old_days))
    # Apart, because no index serves their OR.
    connection.execute(bad_rows.delete().where(bad_rows.c.fixed_at < before))
    connection.execute(bad_rows.delete().where(of_old_days))
    connection.execute(row_lists.delete().where(old_days))
