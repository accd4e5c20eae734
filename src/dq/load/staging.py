"""Write, second half: a real table that is what the target would be after the load."""

from collections.abc import Callable
from itertools import islice

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Sql
from dq.db.errors import BadRow, TryAgain
from dq.db.schema import ForeignKey, Index
from dq.db.table import table_clause
from dq.db.writer import INCOMING, LINE, Select, Writer, same_key
from dq.load.incoming import find_bad
from dq.load.outcome import Mode, Refused, TooManyRejects
from dq.load.plan import Plan
from dq.load.rejects import Fault, Rejects

_LINES_AT_A_TIME = 50_000
_MAX_ROUNDS = 10


class Staging:
    def __init__(self, db: Writer, plan: Plan) -> None:
        target = plan.target
        self.db, self.plan = db, plan
        self.name = db.name_for("staging")
        self.full_name = ".".join(filter(None, [target.schema, self.name]))
        self.live = table_clause(target.name, target.fields, target.schema)
        self.staged = table_clause(self.name, target.fields, target.schema)
        self.incoming = table_clause(INCOMING, [LINE, *plan.incoming])
        self.first_new_serial: int | None = None
        """Rows that had no number have this one and those after it."""

    def fill(self, last_line: int, rejects: Rejects, progress: Callable[[float], None]) -> None:
        self._identify()
        known = [
            each
            for each in self.db.foreign_keys(self.plan.target)
            if set(each.child.columns) <= set(self.plan.incoming)
        ]
        for reference in known:
            if not reference.is_to_itself:
                self._reject_orphans(reference, rejects)
        for _ in range(_MAX_ROUNDS):
            self._forget(rejects)
            before = len(rejects)
            self._copy(last_line, rejects, progress)
            # In an upsert, the row that a rejected one would have replaced must come back.
            settled = before if self.plan.mode is Mode.UPSERT else len(rejects)
            for reference in known:
                if reference.is_to_itself:
                    self._reject_orphans(reference, rejects)
            rejects.refuse_if_too_many()
            if len(rejects) == settled:
                return
        raise TooManyRejects(f"too many rows depend on rejected ones; {rejects.describe()}")

    def orphans(
        self, reference: ForeignKey, children: sa.FromClause, parents: sa.FromClause | None = None
    ) -> Select:
        """Counts the rows that would refer to no row after the load."""
        side = reference.parent
        if parents is None:
            other = table_clause(side.table, side.columns, side.schema)
            parents = self.staged if reference.is_to_itself else other
        parents = parents.alias("dq_parent")
        pairs = [
            (parents.c[theirs], children.c[ours])
            for theirs, ours in zip(side.columns, reference.child.columns, strict=True)
        ]
        return (
            sa.select(func.count())
            .select_from(children.outerjoin(parents, sa.and_(*(a == b for a, b in pairs))))
            .where(pairs[0][0].is_(None), *(ours.is_not(None) for _, ours in pairs))
        )

    def _identify(self) -> None:
        """A row with no number takes that of the row with its unique key, or else a new one."""
        db, serial = self.db, self.plan.target.serial
        if serial is None:
            return
        ours, theirs = self.incoming.c[serial], self.live.c[serial]
        if not db.run(sa.select(ours).where(ours.is_(None)).limit(1)).first():
            return
        for key in self._natural_keys()[:1]:
            matched = self.incoming.update().where(
                ours.is_(None), same_key(key, self.live, self.incoming)
            )
            db.run(matched.values({ours: theirs}))
        highest = (db.run(sa.select(func.max(column))).scalar() or 0 for column in (ours, theirs))
        self.first_new_serial = max(db.next_serial(), int(max(highest)) + 1)
        try:
            db.number_incoming(serial, self.first_new_serial)
        except BadRow:
            raise Refused(f"column {serial} has run out of numbers for new rows") from None

    def _natural_keys(self) -> list[Index]:
        return [key for key in self.plan.keys_in_file if self.plan.target.serial not in key.columns]

    def _reject_orphans(self, reference: ForeignKey, rejects: Rejects) -> None:
        fault = Fault(reference.child.columns, f"refers to no row of {reference.parent.table}")
        query = self.orphans(reference, self.incoming).with_only_columns(self.incoming.c[LINE])
        for line in sorted(self.db.run(query).scalars()):
            rejects.add(line, fault)

    def _forget(self, rejects: Rejects) -> None:
        lines = iter(rejects.faults)
        while some := list(islice(lines, 1000)):
            self.db.run(self.incoming.delete().where(self.incoming.c[LINE].in_(some)))

    def _copy(self, last_line: int, rejects: Rejects, progress: Callable[[float], None]) -> None:
        db, plan = self.db, self.plan
        db.drop(self.name)
        db.create_like_target(self.name)
        if plan.mode is Mode.UPSERT:
            self._copy_other_rows()
        inserted = 0
        for rows in self._selects():

            def insert(lines: range, rows: Select = rows) -> None:
                nonlocal inserted
                some = rows.where(self.incoming.c[LINE].between(lines[0], lines[-1]))
                names = list(rows.selected_columns.keys())
                statement = self.staged.insert().from_select(
                    names, some.order_by(self.incoming.c[LINE])
                )
                inserted += db.run(statement.execution_options(preserve_rowcount=True)).rowcount

            for start in range(0, last_line + 1, _LINES_AT_A_TIME):
                lines = range(start, min(start + _LINES_AT_A_TIME, last_line + 1))
                find_bad(lines, insert, lambda line, fault: rejects.add(line, self._in_file(fault)))
                progress(lines.stop / (last_line + 1))
        if inserted != rejects.rows_read - len(rejects):
            raise TryAgain("the table's keys changed while the file was being staged")

    def _in_file(self, fault: Fault) -> Fault:
        """A number that the file lacks repeats because the key by which it was found does."""
        serial, natural = self.plan.target.serial, self._natural_keys()
        if fault.columns == (serial,) and serial not in self.plan.from_file and natural:
            return fault._replace(columns=natural[0].columns)
        return fault

    def _copy_other_rows(self) -> None:
        key, stored = self.plan.key, self.plan.target.writable
        assert key
        rows = sa.select(*(self.live.c[name] for name in stored))
        self.db.run(self.staged.insert().from_select(stored, rows))
        replaced = sa.select(*(self.incoming.c[name] for name in key.columns))
        self.db.run(self.db.delete_matching(self.staged, key, replaced))

    def _selects(self) -> list[Select]:
        """The file's rows, with the columns that they keep. Any other column takes its default."""
        plan, fields = self.plan, self.plan.target.fields
        rows = sa.select(*(self.incoming.c[name] for name in plan.incoming))
        if not (plan.kept and plan.key):
            return [rows]
        matches = same_key(plan.key, self.live, self.incoming)
        old = rows.add_columns(*(self._kept(name).label(name) for name in plan.kept))
        # The NULL makes a fault of each new row, where the column's absence would fail them all.
        needed = (sa.null().label(name) for name in plan.kept if fields[name].is_required)
        new = rows.add_columns(*needed).where(self.live.c[plan.key.columns[0]].is_(None))
        return [
            old.select_from(self.incoming.join(self.live, matches)),
            new.select_from(self.incoming.outerjoin(self.live, matches)),
        ]

    def _kept(self, name: str) -> Sql:
        fields = self.plan.target.fields
        if not (on_update := fields[name].on_update):
            return self.live.c[name]
        changes = (
            self.db.differ(fields[n], self.live.c[n], self.incoming.c[n])
            for n in self.plan.from_file
        )
        return sa.case((sa.or_(*changes), sa.literal_column(on_update)), else_=self.live.c[name])
