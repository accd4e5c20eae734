"""The last step: one transaction makes the target equal to the staging table.

The table itself stays, and with it its keys, triggers and grants. Deleting and inserting every row
is quickest. Where a trigger or another writer would notice that, only what differs is written.
"""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.errors import BadRow
from dq.db.schema import Family, ForeignKey, Index
from dq.db.table import table_clause
from dq.db.writer import Select, same_key
from dq.load.outcome import Mode, Refused
from dq.load.staging import Staging
from dq.model.errors import DqError
from dq.model.wording import counted


class Merge:
    """Its steps belong in one transaction."""

    def __init__(self, staging: Staging) -> None:
        self._staging, self._db, self._plan = staging, staging.db, staging.plan
        self._live, self._staged = staging.live, staging.staged
        self._is_upsert = self._plan.mode is Mode.UPSERT

    def run(self, audited_columns: Collection[str]) -> None:
        target = self._plan.target
        if self._is_upsert:
            self._step_past_new_serials()
        for reference in self._db.foreign_keys(target, as_parent=True):
            self._keep_children(reference)
        for reference in self._db.foreign_keys(target):
            self._need_parents(reference)
        may_have_triggers = self._db.may_have_triggers()
        try:
            if (key := self._plan.key) and (
                self._is_upsert or self._plan.kept or may_have_triggers
            ):
                self._by_key(key)
            else:
                self._db.run(self._live.delete())
                self._insert(sa.select(*self._staged_columns()))
        except BadRow as error:
            cause = f"a row {error.cause}, as it is written to the table"
            raise Refused(cause, detail=error.detail) from None
        if may_have_triggers:
            self._compare(audited_columns)

    def _of_file(self, query: Select, rows: sa.FromClause) -> Select:
        """An upsert leaves other rows alone: someone may have changed them since the copy."""
        if not (self._is_upsert and self._plan.key):
            return query
        return query.where(same_key(self._plan.key, rows, self._staging.incoming))

    def _count(self, query: Select) -> int:
        """Nobody else can change the answer before the commit."""
        return int(self._db.run(query.with_for_update(read=True)).scalar_one())

    def _step_past_new_serials(self) -> None:
        """Someone may have given other rows the numbers that were meant for the file's."""
        first, serial = self._staging.first_new_serial, self._plan.target.serial
        if first is None or serial is None:
            return
        taken = sa.select(func.coalesce(func.max(self._live.c[serial]), 0))
        if (highest := self._count(taken.where(self._live.c[serial] >= first))) < first:
            return
        ours = self._db.run(sa.select(func.max(self._staged.c[serial]))).scalar_one()
        for rows in (self._staged, self._staging.incoming):
            # Past our own numbers too, so that no two rows have one number on the way.
            moved = rows.c[serial] + (max(highest, ours) + 1 - first)
            self._db.run(rows.update().where(rows.c[serial] >= first).values({serial: moved}))

    def _keep_children(self, reference: ForeignKey) -> None:
        key, (schema, name, columns) = self._plan.key, reference.child
        if self._is_upsert and key and set(reference.parent.columns) <= set(key.columns):
            return
        own = self._staged if reference.is_to_itself else table_clause(name, columns, schema)
        children = own.alias("dq_child")
        # A row that refers to nothing already is no fault of this load.
        pairs = zip(reference.parent.columns, columns, strict=True)
        has_parent = sa.and_(*(self._live.c[theirs] == children.c[ours] for theirs, ours in pairs))
        query = self._staging.orphans(reference, children, self._staged).where(has_parent)
        if count := self._count(self._of_file(query, self._live)):
            keys = ", ".join(reference.parent.columns)
            raise Refused(
                f"the load would take away the {keys} that {counted(count, 'row')} of {name} "
                f"refer{'s' * (count == 1)} to; keep those rows in the file, or use upsert"
            )

    def _need_parents(self, reference: ForeignKey) -> None:
        query = self._of_file(self._staging.orphans(reference, self._staged), self._staged)
        if count := self._count(query):
            columns = ", ".join(reference.child.columns)
            rows, parent = counted(count, "row"), reference.parent.table
            raise Refused(f"in {rows}, {columns} would refer to no row of {parent}")

    def _by_key(self, key: Index) -> None:
        db, live, staged = self._db, self._live, self._staged
        matches = same_key(key, live, staged)
        if not self._is_upsert:
            db.run(live.delete().where(~sa.exists().where(matches)))
        for other in self._plan.target.unique_keys:
            if other != key:
                self._free(other, key)
        fields = self._plan.target.fields
        # Equal text may be in another letter case. Setting any other key would only cost time.
        settled = {name for name in key.columns if fields[name].family is not Family.TEXT}
        changes = {name: staged.c[name] for name in self._plan.written if name not in settled}
        differs = sa.or_(
            sa.false(), *(db.differ(fields[n], live.c[n], new) for n, new in changes.items())
        )
        update = live.update().where(matches, differs).values(changes)
        if self._is_upsert:
            update = update.where(same_key(key, staged, self._staging.incoming))
        if changes:
            db.run(update)
        new = sa.select(*self._staged_columns()).select_from(staged.outerjoin(live, matches))
        self._insert(self._of_file(new.where(live.c[key.columns[0]].is_(None)), staged))

    def _free(self, unique: Index, key: Index) -> None:
        """A row that hands a unique value to another leaves, and is inserted again."""
        givers, staged = self._live.alias("dq_giver"), self._staged
        handed_on = same_key(unique, givers, staged) & ~same_key(key, givers, staged)
        keys = sa.select(*(givers.c[name] for name in key.columns)).where(handed_on)
        # DISTINCT has MySQL finish reading the table before it deletes from it.
        self._db.run(
            self._db.delete_matching(self._live, key, self._of_file(keys, givers).distinct())
        )

    def _staged_columns(self) -> list[sa.ColumnClause[Any]]:
        return [self._staged.c[name] for name in self._plan.target.writable]

    def _insert(self, rows: Select) -> None:
        self._db.run(self._live.insert().from_select(self._plan.target.writable, rows))

    def _compare(self, columns: Collection[str]) -> None:
        """The staging table has no triggers, so the audit has not seen what they did."""

        def fingerprints(rows: sa.TableClause) -> Sequence[Any]:
            sums = (func.sum(func.crc32(rows.c[name])) for name in columns)
            query = sa.select(func.count(), *sums).select_from(rows)
            return self._db.run(self._of_file(query, rows).with_for_update(read=True)).one()

        names = ["the number of rows", *(f"column {name}" for name in columns)]
        for name, audited, stored in zip(
            names, fingerprints(self._staged), fingerprints(self._live), strict=True
        ):
            if audited != stored:
                raise DqError(
                    f"a trigger or another writer changed {name} after the audit, so the load was "
                    "undone; give the file the values that the table is to hold"
                )
