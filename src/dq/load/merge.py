"""The last step: one short transaction writes the rows that differ, and locks no others.

The server's foreign-key checks stay on, and a row that stays is never deleted, so nothing cascades
from it. Where someone holds a row, the transaction ends at once, and is tried again.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from time import monotonic, sleep
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Sql
from dq.db.errors import BadRow, TryAgain
from dq.db.schema import Family, ForeignKey, Index
from dq.db.table import table_clause
from dq.db.writer import Select, same_key
from dq.load.changes import Changes, RowChange
from dq.load.children import Children, UnseenChild, children_of
from dq.load.order import Step, first_steps
from dq.load.outcome import Mode, Refused
from dq.load.staging import AT_A_TIME, Staging, refers
from dq.model.errors import DqError
from dq.model.wording import counted
from dq.project.sources import Source

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


def merge(
    staging: Staging,
    source: Source,
    all_differ: bool,
    audited: Collection[str],
    before_commit: Callable[[], None],
) -> None:
    """`all_differ` may be out of date: it only chooses what to try first."""
    patience = staging.db.patience
    deadline, pause, was_refused = monotonic() + patience, _FIRST_PAUSE, False
    while True:
        try:
            staging.step_past_taken_serials()
            children = children_of(staging.db, source)
            return _Merge(staging, children, all_differ).run(audited, before_commit)
        except BadRow as error:
            # The first time, someone may just have taken a key since we compared the rows.
            if was_refused:
                cause = f"a row {error.cause}, as it is written to the table"
                raise Refused(cause, detail=error.detail) from None
            was_refused = True
        except TryAgain as error:
            if monotonic() + pause > deadline:
                raise TryAgain(f"gave way for {patience:g} s: {error}") from None
            sleep(pause)
            pause, all_differ = min(2 * pause, _LONGEST_PAUSE), False


class _Merge:
    def __init__(self, staging: Staging, children: Children, all_differ: bool) -> None:
        self._staging, self._db, self._plan = staging, staging.db, staging.plan
        self._live, self._staged = staging.live, staging.staged
        db, plan, key = self._db, self._plan, self._plan.key
        self._parents = db.foreign_keys(plan.target)
        self._referrers, self._unseen = children
        # Where no row stays as it is, a list of the changes would only cost time.
        self._all_change = all_differ and not (self._parents or self._referrers or self._unseen)
        self._key = key if key and (self._all_change or self._needs(key)) else None
        """Where it fails to tell which row is which, a replace deletes and inserts."""
        self._changes = Changes(staging) if self._key and not self._all_change else None
        fields = plan.target.fields
        self._has_keyless = plan.mode is Mode.REPLACE and (
            not self._key
            or any(fields[n].nullable and not fields[n].is_serial for n in self._key.columns)
        )

    def _needs(self, key: Index) -> bool:
        if self._plan.mode is Mode.UPSERT or any(each.is_to_itself for each in self._parents):
            return True
        shared = sa.select(sa.literal(1)).where(same_key(key, self._live, self._staged))
        return bool(self._db.run(shared.limit(1)).first())

    def run(self, audited: Collection[str], before_commit: Callable[[], None]) -> None:
        db, plan, changes = self._db, self._plan, self._changes
        steps = first_steps(changes, self._parents) if changes else []
        may_have_triggers = db.may_have_triggers()
        with db.publishing():
            if self._referrers or db.waits_for_rows:
                self._claim()
            for child in self._unseen:
                self._keep_possible_parents(child)
            for reference in self._referrers:
                self._keep_children(reference)
            if self._has_keyless:
                db.run(self._live.delete().where(plan.lacks(self._key, self._live)))
            if changes:
                self._write(changes, steps)
            if self._all_change:
                counts = map(self._staging.count, (self._live, self._staged))
                if len({self._update(self._live, sa.true()), *counts}) > 1:
                    raise TryAgain("rows came or went during the audit")
            if self._has_keyless:
                self._insert(sa.select(self._staged).where(plan.lacks(self._key, self._staged)))
            if may_have_triggers:
                self._compare(audited)
            before_commit()

    def _claim(self) -> None:
        """Who never waits is in no deadlock. And a row that we hold can gain no child."""
        db, live, staged, changes = self._db, self._live, self._staged, self._changes
        arriving = sa.select(staged).select_from(staged)
        if self._has_keyless or self._all_change:
            which = sa.true() if self._all_change else self._plan.lacks(self._key, live)
            db.claim(sa.select(live).select_from(live).where(which), live)
        if changes:
            db.claim(changes.rows(live, RowChange.GONE, RowChange.CHANGED), live, changes.key)
            arriving = changes.rows(staged, RowChange.CHANGED, RowChange.NEW).outerjoin(
                live, changes.to(live)
            )
        for reference in self._parents if db.waits_for_rows else []:
            schema, name, columns = reference.parent
            parent = table_clause(name, columns, schema).alias("dq_parent")
            rows = arriving.join(parent, refers(reference, staged, parent))
            if changes:
                rows = rows.where(db.differ(reference.child.columns, live, staged))
            db.claim(rows, parent, shared=True)

    def _keep_possible_parents(self, child: UnseenChild) -> None:
        filled = [self._live.c[name].is_not(None) for name in child.columns[:1]]
        count = sum(
            self._db.run(leaving.where(*filled).with_only_columns(func.count())).scalar_one()
            for leaving in self._leaving(child.columns)
        )
        if count:
            what = f"the {', '.join(child.columns)} of " if child.columns else ""
            raise DqError(
                f"the load would take away {what}{counted(count, 'row')}, and {child.doubt}"
            )

    def _keep_children(self, reference: ForeignKey) -> None:
        _, name, _ = reference.child
        count = sum(
            self._db.run(
                leaving.join(child, refers(reference, child, self._live))
                .where(stays)
                .with_only_columns(func.count())
            ).scalar_one()
            for leaving in self._leaving(reference.parent.columns)
            for child, stays in self._children(reference)
        )
        if count:
            keys = ", ".join(reference.parent.columns)
            raise Refused(
                f"the load would take away the {keys} that {counted(count, 'row')} of {name} "
                f"refer{'s' * (count == 1)} to; keep those rows in the file, or use upsert"
            )

    def _leaving(self, columns: Sequence[str]) -> Iterator[Select]:
        """The live rows that lose what they have in these columns."""
        live, staged = self._live, self._staged
        if self._has_keyless:
            yield sa.select(live).select_from(live).where(self._plan.lacks(self._key, live))
        if changes := self._changes:
            yield changes.rows(live, RowChange.GONE)
            written = [name for name in columns if name not in self._plan.kept]
            changed = changes.rows(live, RowChange.CHANGED).join(staged, changes.to(staged))
            yield changed.where(self._db.differ(written, live, staged))

    def _children(self, reference: ForeignKey) -> Iterator[tuple[sa.FromClause, Sql]]:
        """The tables that hold them after the load, and which of their rows are there then."""
        if not reference.is_to_itself:
            schema, name, columns = reference.child
            yield table_clause(name, columns, schema).alias("dq_child"), sa.true()
        elif self._key:
            yield self._staged.alias("dq_child"), sa.true()
            child = self._live.alias("dq_child")
            yield child, self._staging.is_left_alone(child)

    def _write(self, changes: Changes, steps: list[Step]) -> None:
        for action, numbers in steps:
            for start in range(0, len(numbers), AT_A_TIME):
                some = changes.number.in_(numbers[start : start + AT_A_TIME])
                if isinstance(action, Index):
                    self._set_aside(changes, action, some)
                else:
                    self._apply(changes, action, some)
                    self._db.run(
                        changes.table.update().where(some).values(dq_kind=RowChange.DONE.value)
                    )
        for kind, span in changes.spans.items():
            # The server gathers an update's rows before it writes them, on disk if they are many.
            size = AT_A_TIME if kind is RowChange.CHANGED else len(span)
            for start in span[::size]:
                some = changes.number.between(start, start + size - 1)
                self._apply(changes, kind, some & changes.of(kind))

    def _apply(self, changes: Changes, kind: RowChange, which: Sql) -> None:
        if kind is RowChange.GONE:
            self._db.delete_rows(changes.table, changes.key, which)
        elif kind is RowChange.CHANGED:
            self._update(changes.table, which)
        else:
            self._insert(changes.rows(self._staged, kind).where(which))

    def _update(self, keys: sa.TableClause, which: Sql) -> int:
        plan, staged = self._plan, self._staged
        assert plan.key
        # Equal text may be in another letter case. Setting any other key would only cost time.
        same = {n for n in plan.key.columns if plan.target.fields[n].family is not Family.TEXT}
        values = {name: staged.c[name] for name in plan.incoming if name not in same}
        return self._db.update_rows(keys, plan.key, which, values, staged)

    def _insert(self, rows: Select) -> None:
        plan, fields = self._plan, self._plan.target.fields
        left_out = [name for name in plan.lacking if fields[name].has_literal_default]
        names = [name for name in plan.target.writable if name not in left_out]
        if self._staging.first_new_serial is not None and self._changes:
            # The highest comes first, and moves the table's counter past all the others.
            rows = rows.order_by(self._staged.c[plan.target.serial or ""].desc())
        rows = rows.with_only_columns(*(self._staged.c[name] for name in names))
        self._db.run(self._live.insert().from_select(names, rows))

    def _set_aside(self, changes: Changes, unique: Index, which: Sql) -> None:
        """Gives the rows a value that no row has, for others to take theirs."""
        fields, names = self._plan.target.fields, ", ".join(unique.columns)
        cause = f"rows swap their {names}, and no spare value fits in between; swap in two loads"
        free = [
            n for n in unique.columns if n in self._plan.incoming and n not in changes.key.columns
        ]
        if not free:
            raise Refused(cause)
        field = fields[free[-1]]
        spare: Sql = sa.null()
        if field.family is Family.EXACT:
            tops = (sa.select(func.max(t.c[field.name])) for t in (self._live, self._staged))
            spare = changes.number + int(max(self._db.run(top).scalar() or 0 for top in tops)) + 1
        elif field.family in {Family.TEXT, Family.BINARY} and not field.members:
            spare = sa.literal("~").concat(changes.number)
        try:
            self._db.update_rows(changes.table, changes.key, which, {field.name: spare})
        except BadRow:
            raise Refused(cause) from None

    def _compare(self, audited: Collection[str]) -> None:
        """The staging table has no triggers, so the audit has not seen what they did."""
        plan, changes = self._plan, self._changes
        columns = [n for n in audited if n in plan.incoming or not plan.target.fields[n].on_update]

        def fingerprints(rows: sa.TableClause) -> Sequence[Any]:
            query = sa.select(rows).select_from(rows)
            if changes and not (self._has_keyless or self._db.triggers_reach_other_rows):
                query = changes.rows(rows, *RowChange)
            elif plan.mode is Mode.UPSERT:
                query = query.where(~self._staging.is_left_alone(rows))
            sums = (func.sum(func.crc32(rows.c[name])) for name in columns)
            return self._db.run(query.with_only_columns(func.count(), *sums)).one()

        names = ["the number of rows", *(f"column {name}" for name in columns)]
        for name, expected, stored in zip(
            names, fingerprints(self._staged), fingerprints(self._live), strict=True
        ):
            if expected != stored:
                raise DqError(
                    f"a trigger or another writer changed {name} after the audit, so the load was "
                    "undone; give the file the values that the table is to hold"
                )
