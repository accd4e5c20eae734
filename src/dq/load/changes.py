"""The keys of the rows that a load changes, found by reads that lock nothing."""

from enum import IntEnum

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.table import table_clause
from dq.db.writer import CHANGES, LINE, Select, same_key
from dq.load.outcome import Mode
from dq.load.staging import Staging


class RowChange(IntEnum):
    GONE = 1
    CHANGED = 2
    NEW = 3
    DONE = 4


def every_row_differs(staging: Staging) -> bool:
    """Whether a replace would update all of the table's rows, and add none."""
    plan, live, staged = staging.plan, staging.live, staging.staged
    if plan.mode is Mode.UPSERT or not (plan.key and plan.key.is_ordered) or plan.other_keys:
        return False
    is_new = live.c[plan.key.columns[0]].is_(None)
    others = (
        sa.select(sa.literal(1))
        .select_from(staged.outerjoin(live, same_key(plan.key, live, staged)))
        .where(is_new | ~staging.db.differ(plan.incoming, live, staged))
    )
    is_whole = staging.count(live) == staging.count(staged)
    return is_whole and not staging.db.run(others.limit(1)).first()


class Changes:
    """Rows with no key, or a NULL in it, are not among them."""

    def __init__(self, staging: Staging) -> None:
        db, plan, live, staged = staging.db, staging.plan, staging.live, staging.staged
        assert plan.key
        self.staging, self.key = staging, plan.key
        names, fields = plan.key.columns, plan.target.fields
        self.table = table_clause(CHANGES, ["dq_number", "dq_kind", *names])
        self.number, self.kind = self.table.c.dq_number, self.table.c.dq_kind
        db.create_temporary(
            CHANGES, [fields[n] for n in names], f"dq_number {db.serial_type}, dq_kind SMALLINT"
        )

        def add(kind: Sql, rows: sa.TableClause, among: sa.FromClause, wanted: Sql) -> None:
            query = (
                sa.select(kind, *(rows.c[name] for name in names))
                .select_from(among)
                .where(wanted, ~plan.lacks(self.key, rows))
            )
            db.run(self.table.insert().from_select(["dq_kind", *names], query))

        # A number that we gave is a new row's, even if someone has taken it just now.
        is_new = live.c[names[0]].is_(None) | staging.is_numbered
        kind = sa.case((is_new, RowChange.NEW.value), else_=RowChange.CHANGED.value)
        is_of_file, same = staged.c[LINE].is_not(None), same_key(self.key, live, staged)
        differs = (is_new | db.differ(plan.incoming, live, staged)) & is_of_file
        add(kind, staged, staged.join(live, same, isouter=self.key.is_ordered), differs)
        if not self.key.is_ordered:
            # No index finds a live row, so an outer join would read them all for each staged one.
            own = staged.alias("dq_own")
            found = sa.select(own.c[LINE]).where(same_key(self.key, own, live))
            is_absent = staged.c[LINE].not_in(found.where(own.c[LINE].is_not(None)))
            add(sa.literal(RowChange.NEW.value), staged, staged, is_of_file & is_absent)
        if plan.mode is Mode.REPLACE:
            gone = live.outerjoin(staged, same_key(self.key, staged, live))
            add(sa.literal(RowChange.GONE.value), live, gone, staged.c[names[0]].is_(None))
        spans = sa.select(self.kind, sa.func.min(self.number), sa.func.max(self.number))
        self.spans = {
            RowChange(kind): range(first, last + 1)
            for kind, first, last in db.run(spans.group_by(self.kind).order_by(self.kind))
        }
        """Among which numbers the changes of each kind are."""

    def of(self, *kinds: RowChange) -> Sql:
        return self.kind.in_([kind.value for kind in kinds])

    def to(self, rows: sa.FromClause) -> Sql:
        return same_key(self.key, rows, self.table)

    def rows(self, rows: sa.FromClause, *kinds: RowChange) -> Select:
        """The numbers of these changes, joined to their rows in the live or the staging table."""
        joined = self.table.join(rows, self.to(rows))
        query = sa.select(self.number).select_from(joined).where(self.of(*kinds))
        return query.prefix_with(self.staging.db.join_order_hint)
