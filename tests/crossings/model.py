"""What dq promises, in plain Python. It imports nothing of dq's.

Where the manual leaves dq a choice, as after a run that was killed, the model allows either.
"""

import datetime as dt
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

DAY = dt.timedelta(days=1)
GONE = "gone"


class Row(NamedTuple):
    id: int
    day: dt.date
    store: str
    total: int
    email: str
    updated_at: dt.datetime


class Fault(NamedTuple):
    row: int | str
    values: tuple
    day: dt.date | None


@dataclass
class Check:
    kind: str
    limit: int = 0
    left_out: str | None = None
    """A store that its `where` leaves out."""
    is_critical: bool = True
    has_every: bool = False
    is_of_rule: bool = False
    snoozed_until: dt.date | None = None

    accepted: set[Fault] = field(default_factory=set)
    maybe_accepted: set[Fault] = field(default_factory=set)
    unannounced: set[int] = field(default_factory=set)
    """Rows that changed with no new `updated_at`, since it last read every row."""
    read_all_at: dt.datetime | None = None
    verdicts: dict[dt.date | None, tuple] = field(default_factory=dict)
    """By day: when it last ran, and how many bad rows it found, while `every` may rest on that."""
    groups: dict[dt.date, set[str]] = field(default_factory=dict)
    missed: dict[str, dt.date] = field(default_factory=dict)
    """The last day on which each group was surely missed."""
    blamed: tuple["Check", set[Fault]] | None = None
    """How it stood when it last ran for the present, and the faults that it must have seen."""

    def faults(self, rows, copy, day):
        """`day` is that of a dated suite's run."""

        def picked(rows):
            return [r for r in rows if r.store != self.left_out and day in {None, r.day}]

        rows = picked(rows)
        if self.kind == "row_count":
            sizes = Counter(row.store for row in rows)
            return {Fault(store, (n,), day) for store, n in sizes.items() if n > self.limit}
        if self.kind == "same_as":
            return _differences(rows, picked(copy), day)
        judged = ((row, self._judged(row, rows)) for row in rows)
        return {Fault(row.id, values, day) for row, values in judged if values}

    def _judged(self, row, rows):
        """The values that make the row bad, if it is."""
        match self.kind:
            case "between" if row.total < self.limit:
                return (row.total,)
            case "sql" if row.total > self.limit:
                return row.total, self.limit
            case "matches" if "@" not in row.email:
                return (row.email,)
            case "in_set" if row.store.isupper():
                return (row.store,)
            case "unique" if sum(other.email == row.email for other in rows) > 1:
                return (row.email,)
        return None

    def gone(self, rows, day, today):
        """The groups that it must miss, and those that it may."""
        here = {row.store for row in rows if day in {None, row.day}} | {self.left_out}
        days = sorted(each for each in self.groups if each <= (day or today))
        lately = set().union(*(self.groups[each] for each in days[-7:]))
        lately |= {store for store, last in self.missed.items() if last <= (day or today)}
        lately -= {
            fault.row
            for fault in self.accepted | self.maybe_accepted
            if fault.values == (GONE,) and fault.day != day
        }
        return [
            {Fault(store, (GONE,), day) for store in stores - here if self.kind == "row_count"}
            for stores in (lately, {"north", "south", "west", "NORTH", "SOUTH", "WEST"})
        ]

    def doubt_all_but(self, faults):
        self.maybe_accepted |= self.accepted - faults
        self.accepted &= faults


def _differences(rows, copy, day):
    ours, theirs = ({row.id: row for row in side} for side in (rows, copy))
    found = {Fault(key, ("missing",), day) for key in ours.keys() - theirs.keys()}
    found |= {Fault(key, ("extra",), day) for key in theirs.keys() - ours.keys()}
    for key in ours.keys() & theirs.keys():
        cells = zip(Row._fields[:-1], ours[key], theirs[key], strict=False)
        if changed := tuple(cell for cell in cells if cell[1] != cell[2]):
            found.add(Fault(key, changed, day))
    return found


@dataclass
class Suite:
    name: str
    checks: list[Check]
    is_dated: bool
    is_incremental: bool


@dataclass
class Model:
    now: dt.datetime
    suites: list[Suite]
    rows: list[Row] = field(default_factory=list)
    copy: list[Row] = field(default_factory=list)
    is_distrusted: bool = False
    latest_day: dt.date = dt.date.min

    def each(self, day=None):
        """Every check, with its suite and the day whose rows it reads, if not all days'."""
        for suite in self.suites:
            for check in suite.checks:
                yield suite, check, day if suite.is_dated else None

    def written_unannounced(self, key):
        for _, check, _ in self.each():
            check.unannounced.add(key)

    def start_afresh(self):
        """No earlier result may be built on."""
        for _, check, _ in self.each():
            check.verdicts, check.read_all_at = {}, None

    def lose_track(self):
        """Of the incidents, since a load or a killed run may have ended some."""
        for _, check, _ in self.each():
            check.blamed = None

    def judge_recovery(self, suite, result, day):
        """Before the run is judged. Each fault that was blamed is gone, by the check as it was."""
        (check,) = (each for each in suite.checks if _is_result_of(each, result))
        if check.blamed:
            then, faults = check.blamed
            day = day if suite.is_dated else None
            still = (
                then.faults(self.rows, self.copy, day)
                | then.gone(self.rows, day, self.now.date())[0]
            )
            assert not faults & still, f"{check} recovered, and {faults & still} are as they were"

    def accept(self, suite, checks, day):
        day = day if suite.is_dated else None
        for check in suite.checks:
            faults = check.faults(self.rows, self.copy, day)
            must, may = check.gone(self.rows, day, self.now.date())
            check.doubt_all_but(faults | must | {f for f in check.accepted if f.day != day})
            if check in checks:
                if (faults | must) - check.accepted - check.maybe_accepted:
                    check.verdicts.pop(day, None)
                # A row has one line, for its newest fault.
                rows = {fault.row for fault in faults if check.kind != "row_count"}
                check.doubt_all_but({f for f in check.accepted if f.row not in rows})
                check.accepted |= faults | must
                check.maybe_accepted |= may

    def may_have_run(self, day):
        """Anything of it may have been recorded."""
        for _, check, its_day in self.each(day):
            check.doubt_all_but(check.faults(self.rows, self.copy, its_day))
            check.verdicts[its_day], check.read_all_at = (self.now, None), self.now

    def judge_run(self, tables, day):
        """`tables` are those of `dq check --format json`, by suite. Returns the right exit code."""
        self.latest_day = max(day, self.latest_day)
        for suite, check, its_day in self.each(day):
            results = tables[suite.name]["checks"]
            found = [each for each in results if _is_result_of(check, each)]
            assert len(found) == 1, f"{check} did not run once"
            self._judge(check, found[0], its_day, is_present=its_day in {None, self.latest_day})
        results = [check for table in tables.values() for check in table["checks"]]
        self.is_distrusted |= any("cannot be trusted" in (r["note"] or "") for r in results)
        return int(any(result["status"] == "fail" for result in results))

    def _judge(self, check, result, day, is_present):
        assert not result["error"], result["error"]
        count = (result["unexpected_count"] or 0) - (result["accepted_count"] or 0)
        is_snoozed = check.snoozed_until and self.now.date() <= check.snoozed_until
        broken = "fail" if check.is_critical and not is_snoozed else "warn"
        assert result["status"] == (broken if count else "pass"), f"{check} has the wrong status"
        if result["carried"]:
            at, found = check.verdicts.get(day, (None, None))
            assert at, f"{check} stands on a result that no longer holds"
            assert check.has_every
            assert self.now - at < DAY
            assert found in {count, None}
            return
        faults = check.faults(self.rows, self.copy, day)
        must, may = check.gone(self.rows, day, self.now.date())
        unexcused = (faults | must) - check.accepted - check.maybe_accepted
        if result["is_incremental"]:
            assert not self.is_distrusted, f"{check} trusts a column that has failed it"
            assert check.read_all_at, f"{check} builds on a result that no longer holds"
            assert self.now - check.read_all_at < DAY
            hidden = {row.email for row in self.rows if row.id in check.unannounced}
            unexcused = {
                f for f in unexcused if f.row not in check.unannounced and f.values[0] not in hidden
            }
        else:
            check.unannounced &= {row.id for row in self.rows if day not in {None, row.day}}
            check.read_all_at = self.now
        assert count >= len(unexcused), f"{check} passed over some of {unexcused}"
        assert count <= len((faults | may) - check.accepted), f"{check} blames good rows"
        check.verdicts[day] = self.now, count
        if is_present:
            check.blamed = replace(check), unexcused
            check.missed = {f.row: day or self.now.date() for f in unexcused & must}
        self._remember(check, faults | may, day)

    def _remember(self, check, faults, day):
        stores = {row.store for row in self.rows if day in {None, row.day}} - {check.left_out}
        if stores:
            check.groups.setdefault(day or self.now.date(), set()).update(stores)
        bad = {fault.row for fault in faults}
        mended = {f for f in check.accepted | check.maybe_accepted if f.row not in bad}
        if stores and not day and not check.unannounced:
            check.accepted -= mended
            check.maybe_accepted -= mended
        # Another day's run must leave a day's own acceptances alone.
        check.doubt_all_but({f for f in check.accepted if f not in mended or f.day != day})

    def judge_load(self, incoming, after, is_loaded):
        """`after` is the table as the file would leave it."""
        keys, causes = {row.id for row in incoming}, []
        for suite, check, _ in self.each():
            if not check.is_critical or check.kind == "same_as":
                continue
            for day in {row.day for row in after} if suite.is_dated else [None]:
                faults = check.faults(after, [], day)
                causes += (faults | check.gone(after, day, self.now.date())[1]) - check.accepted
                new = {f for f in faults if f.row in keys} - check.accepted - check.maybe_accepted
                assert not (is_loaded and new), f"a load brought {new} past {check}"
        assert is_loaded or causes, "a good file was refused"


_EXPECTATIONS = {
    "between": "expect_column_values_to_be_between",
    "sql": "unexpected_rows_expectation",
    "matches": "expect_column_values_to_match_regex",
    "in_set": "expect_column_values_to_be_in_set",
    "unique": "expect_column_values_to_be_unique",
    "row_count": "expect_table_row_count_to_be_between",
    "same_as": "expect_table_rows_to_match_copy",
}


def _is_result_of(check, result):
    is_alike = result["expectation"] == _EXPECTATIONS[check.kind]
    return is_alike and bool(result["rule"]) == check.is_of_rule
