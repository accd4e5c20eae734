"""Write, second half: a real table of the file's rows, complete as they will be stored."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Sql
from dq.db.errors import BadRow, TryAgain
from dq.db.preview import StandIn
from dq.db.schema import ForeignKey, Index
from dq.db.table import table_clause
from dq.db.writer import INCOMING, LINE, Select, Writer, same_key
from dq.load.incoming import find_bad
from dq.load.outcome import Mode, Refused, TooManyRejects
from dq.load.plan import Plan
from dq.load.rejects import Fault, Rejects
from dq.model.wording import counted

AT_A_TIME = 10_000
"""How many values one statement lists."""

_LINES_AT_A_TIME = 50_000
_MAX_ROUNDS = 10
_REPEATS = "repeats the key of another row"
_USUAL_SHRINK, _FEW_ROWS = Decimal("0.2"), Decimal(10)


def refers(reference: ForeignKey, child: sa.FromClause, parent: sa.FromClause) -> Sql:
    pairs = zip(reference.parent.columns, reference.child.columns, strict=True)
    return sa.and_(*(parent.c[theirs] == child.c[ours] for theirs, ours in pairs))


class Staging:
    def __init__(self, db: Writer, plan: Plan) -> None:
        target = plan.target
        self.db, self.plan = db, plan
        name = db.name_for("staging")
        self.stand_in = StandIn(
            ".".join(filter(None, [target.schema, name])),
            plan.key if plan.mode is Mode.UPSERT else None,
        )
        self.live = table_clause(target.name, target.fields, target.schema)
        self.staged = table_clause(name, [LINE, *target.fields], target.schema)
        self.incoming = table_clause(INCOMING, [LINE, *plan.incoming])
        self.first_new_serial: int | None = None
        """Rows that had no number have this one and those after it."""
        db.drop(name)
        db.create_like_target(name)

    @property
    def is_numbered(self) -> Sql:
        """Whether a staged row has a number that the load gave it."""
        serial, first = self.plan.target.serial, self.first_new_serial
        return self.staged.c[serial] >= first if serial and first is not None else sa.false()

    def is_left_alone(self, rows: sa.FromClause) -> Sql:
        """Whether a live row stays though the file lacks it."""
        if not (key := self.stand_in.key):
            return sa.false()
        own = self.staged.alias("dq_own")
        return ~sa.exists().where(same_key(key, own, rows)).correlate_except(own)

    def live_by(self, key: Index, rows: sa.TableClause, *more: str) -> sa.TableClause:
        """Where to look `rows` up. If the key's index cannot serve, their matches are copied."""
        if key.is_ordered:
            return self.live
        target, names = self.plan.target, list(dict.fromkeys([*key.columns, *more]))
        copy = table_clause(f"dq_live{target.unique_keys.index(key)}", names)
        fields = [target.fields[name] for name in names]
        self.db.create_temporary(copy.name, fields, f"dq_number {self.db.serial_type}")
        matches = sa.exists().where(same_key(key, rows, self.live))
        self.db.run(
            copy.insert().from_select(names, sa.select(*self.live.c[*names]).where(matches))
        )
        return copy

    def complete(self, rejects: Rejects, progress: Callable[[float], None]) -> None:
        """Adds the rows that lack something, and takes out those that other rows rule out."""
        if self.plan.mode is Mode.REPLACE:
            self._refuse_to_reset()
        self._identify()
        self._copy(rejects, progress)
        rules = list(self._rules())
        # A rejected row may be another's parent, or leave in place the holder of a unique value.
        for _ in range(_MAX_ROUNDS):
            bad = {line: fault for query, fault in rules for line in self.db.run(query).scalars()}
            lines = sorted(bad)
            for line in lines:
                rejects.add(line, bad[line])
            if not lines:
                return rejects.refuse_if_too_many()
            for start in range(0, len(lines), AT_A_TIME):
                some = self.staged.c[LINE].in_(lines[start : start + AT_A_TIME])
                self.db.run(self.staged.delete().where(some))
        raise TooManyRejects(f"too many rows depend on rejected ones; {rejects.describe()}")

    def refuse_to_shrink(self, rows: int, max_shrink: Decimal | None) -> None:
        if self.plan.mode is Mode.UPSERT:
            return
        before = self.count(self.live)
        usual = max(_USUAL_SHRINK * before, _FEW_ROWS)
        if before - rows > (usual if max_shrink is None else max_shrink * before):
            percent = math.ceil(Decimal(100) * (before - rows) / before)
            raise Refused(
                f"the table would shrink from {counted(before, 'row')} to {rows:,}, as if the file "
                f"were cut off; if it is whole, set `max_shrink: {percent}%` under `file` in the "
                "suite"
            )

    def step_past_taken_serials(self) -> None:
        """Someone may have given other rows the numbers that were meant for the file's."""
        first, serial = self.first_new_serial, self.plan.target.serial
        if first is None or serial is None or (taken := self._highest(self.live)) < first:
            return
        # This leaves the others as many numbers again, for the rows that they are adding now.
        start = max(self._highest(self.staged) + 1, taken + 2 * (taken + 1 - first))
        moved = {serial: self.staged.c[serial] + (start - first)}
        self.db.run(self.staged.update().where(self.is_numbered).values(moved))
        self.first_new_serial = start

    def count(self, rows: sa.TableClause) -> int:
        return int(self.db.run(sa.select(func.count()).select_from(rows)).scalar_one())

    def _highest(self, rows: sa.TableClause) -> int:
        serial = rows.c[self.plan.target.serial or ""]
        return int(self.db.run(sa.select(func.max(serial))).scalar() or 0)

    def _has(self, column: Sql, *conditions: Sql) -> bool:
        """Whether a row that meets the conditions has a value in the column."""
        query = sa.select(sa.literal(1)).where(column.is_not(None), *conditions)
        return bool(self.db.run(query.limit(1)).first())

    def _refuse_to_reset(self) -> None:
        plan, serial = self.plan, self.plan.target.serial
        keys, lacking = plan.keys_in_file, plan.lacking
        if serial and not any(self._has(rows.c[serial]) for rows in (self.staged, self.incoming)):
            keys, lacking = self._natural_keys(), list(dict.fromkeys([serial, *lacking]))
        unknown = plan.lacks(keys[0] if keys else None, self.live)
        if lost := [name for name in lacking if self._has(self.live.c[name], unknown)]:
            which = f"rows with no {', '.join(keys[0].columns)}" if keys else "the table's rows"
            raise Refused(
                f"no key in the file tells which of its rows are {which}, so a replace would "
                f"reset their {', '.join(lost)}; add a key or those columns to the file, or give "
                "the table a unique key that the file has"
            )

    def _identify(self) -> None:
        """A row with no number takes that of the row with its unique key, or else a new one."""
        db, serial = self.db, self.plan.target.serial
        if serial is None:
            return
        ours = self.incoming.c[serial]
        if not self._has(self.incoming.c[LINE], ours.is_(None)):
            return
        keys = self._natural_keys()
        for n, key in enumerate(keys):
            earlier_keys = (name for each in keys[:n] for name in each.columns)
            live = self.live_by(key, self.incoming, serial, *earlier_keys)
            # A later key tells only those rows that the earlier ones cannot.
            unknown = (self.plan.lacks(earlier, live) for earlier in keys[:n])
            # A join would lock the live rows, where a subquery does not.
            theirs = sa.select(live.c[serial]).where(same_key(key, live, self.incoming), *unknown)
            db.run(
                self.incoming.update()
                .where(ours.is_(None))
                .values({ours: theirs.scalar_subquery()})
            )
        highest = max(map(self._highest, (self.incoming, self.staged, self.live)))
        self.first_new_serial = max(db.next_serial(), highest + 1)
        try:
            db.number_incoming(serial, self.first_new_serial)
        except BadRow:
            raise Refused(f"column {serial} has run out of numbers for new rows") from None

    def _natural_keys(self) -> list[Index]:
        return [key for key in self.plan.keys_in_file if self.plan.target.serial not in key.columns]

    def _rules(self) -> Iterator[tuple[Select, Fault]]:
        """Queries for the lines that break a key which reaches beyond the staging table."""
        staged, other = self.staged, self.live.alias("dq_other")
        lines = sa.select(staged.c[LINE])
        for reference in self.db.foreign_keys(self.plan.target):
            ours, (schema, name, theirs) = reference.child.columns, reference.parent
            if set(ours) <= set(self.plan.lacking):
                continue
            parent = staged if reference.is_to_itself else table_clause(name, theirs, schema)
            found: Sql = sa.exists().where(refers(reference, staged, parent.alias("dq_parent")))
            if reference.is_to_itself:
                found |= sa.exists().where(
                    refers(reference, staged, other), self.is_left_alone(other)
                )
            orphans = lines.where(*(staged.c[each].is_not(None) for each in ours), ~found)
            yield orphans, Fault(ours, f"refers to no row of {name}")
        for key in self.plan.other_keys if self.stand_in.key else []:
            taken = lines.where(same_key(key, other, staged), self.is_left_alone(other))
            yield taken, Fault(key.columns, _REPEATS)

    def _copy(self, rejects: Rejects, progress: Callable[[float], None]) -> None:
        line = self.incoming.c[LINE]
        first, last = self.db.run(sa.select(func.min(line), func.max(line))).one()
        if first is None:
            return
        selects = self._selects()

        def copy(lines: range, suffix: str = "") -> None:
            def insert(rows: Select, lines: range) -> None:
                some = rows.where(line.between(lines[0], lines[-1])).order_by(line)
                names = list(rows.selected_columns.keys())
                try:
                    self.db.run(self.staged.insert().from_select(names, some.suffix_with(suffix)))
                except BadRow as error:
                    if not self._reject_all_alike(error, some, rejects):
                        raise
                    insert(rows, lines)

            for rows in selects:
                find_bad(lines, partial(insert, rows), rejects.add)

        # Repeats may be half of a file, too many to find by halving.
        for start in range(first, last + 1, _LINES_AT_A_TIME):
            lines = range(start, min(start + _LINES_AT_A_TIME, last + 1))
            copy(lines, self.db.unless_repeated.format(self.staged.name))
            progress(lines.stop / (last + 1))
        if self.count(self.staged) != rejects.rows_read - len(rejects):
            for key in self.plan.keys_in_file:
                earlier = same_key(key, self.staged, self.incoming), self.staged.c[LINE] < line
                for number in self.db.run(sa.select(line).where(*earlier)).scalars():
                    rejects.add(number, Fault(key.columns, _REPEATS))
        if self.count(self.staged) != rejects.rows_read - len(rejects):
            # Of a key that the file lacks, as on a generated column, only the server can tell.
            passed_over = sa.select(line).where(line.not_in(sa.select(self.staged.c[LINE])))
            for number in self.db.run(passed_over).scalars().all():
                if number not in rejects.faults:
                    copy(range(number, number + 1))
        if self.count(self.staged) != rejects.rows_read - len(rejects):
            raise TryAgain("the table's keys changed while the file was being staged")

    def _reject_all_alike(self, error: BadRow, rows: Select, rejects: Rejects) -> bool:
        """Those that break a CHECK may be all of a file, too many to find by halving."""
        if not (error.check and set(error.columns) <= set(rows.selected_columns.keys())):
            return False
        given = rows.order_by(None).subquery("dq_given")
        breaks = sa.text(f"NOT {error.check}".replace(":", "\\:"))
        lines = self.db.run(sa.select(given.c[LINE]).where(breaks)).scalars().all()
        for line in lines:
            rejects.add(line, Fault(error.columns, error.cause))
        for start in range(0, len(lines), AT_A_TIME):
            some = self.incoming.c[LINE].in_(lines[start : start + AT_A_TIME])
            self.db.run(self.incoming.delete().where(some))
        return bool(lines)

    def _selects(self) -> list[Select]:
        """The file's rows, with the columns that they keep. Any other column takes its default."""
        plan, fields = self.plan, self.plan.target.fields
        rows = sa.select(self.incoming)
        if not (plan.kept and plan.key):
            return [rows]
        live = self.live_by(plan.key, self.incoming, *plan.kept, *plan.from_file)
        matches = same_key(plan.key, live, self.incoming)
        old = rows.add_columns(*(self._kept(live, name).label(name) for name in plan.kept))
        # The NULL makes a fault of each new row, where the column's absence would fail them all.
        needed = (sa.null().label(name) for name in plan.kept if fields[name].is_required)
        new = rows.add_columns(*needed).where(live.c[plan.key.columns[0]].is_(None))
        return [
            old.select_from(self.incoming.join(live, matches)),
            new.select_from(self.incoming.outerjoin(live, matches)),
        ]

    def _kept(self, live: sa.TableClause, name: str) -> Sql:
        fields = self.plan.target.fields
        if not (on_update := fields[name].on_update):
            return live.c[name]
        changes = self.db.differ(self.plan.from_file, live, self.incoming)
        return sa.case((changes, sa.literal_column(on_update)), else_=live.c[name])
