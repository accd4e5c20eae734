"""What the history and the accepted rows know of a suite, before it runs."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from dq.history.bad_rows import RowHistory
from dq.history.groups import GroupHistory, picked_by
from dq.history.readings import ReadingHistory
from dq.history.store import History, HistoryStore
from dq.history.writes import WriteHistory
from dq.model.baseline import DAYS_KEPT, NewLevel
from dq.model.errors import DqError
from dq.model.figures import GROWTH, UNGROUPED, USUAL, FigureHistory
from dq.model.results import Run, TableResult, now, on_day
from dq.model.row_ids import Acceptance, BadRows, KnownRows, RowId
from dq.privacy.digests import Digests, RowIndex
from dq.privacy.policy import Privacy
from dq.project.accepted import WHOLE, read_accepted
from dq.project.suites import Check, Suite


@dataclass(frozen=True)
class Earlier:
    """What `incremental` and `every` may build on, and what speaks against that."""

    last: TableResult | None = None
    """In the suite's order, by which its bad rows are remembered too."""
    most_recent: TableResult | None = None
    """By the clock, so it may be a backfill's. Only `every` asks for it."""
    loads: Mapping[tuple[str, str], dt.datetime] = field(default_factory=dict)
    distrusted_at: dt.datetime | None = None
    """When a full run last found bad rows that the incremental column had not announced."""


@dataclass(frozen=True)
class SuiteHistory:
    rows: Mapping[str, KnownRows] = field(default_factory=dict)
    """Each check's known and accepted rows, by its id."""
    earlier: Earlier = field(default_factory=Earlier)
    figures: Mapping[str, FigureHistory | DqError] = field(default_factory=dict)
    """Of each check that has groups or learns, by its id."""

    def rows_of(self, check: Check) -> KnownRows:
        return self.rows.get(check.id) or KnownRows()

    def figures_of(self, check: Check) -> FigureHistory | None:
        """With the new levels that were accepted."""
        if isinstance(past := self.figures.get(check.id), DqError):
            raise past
        if not (past and (levels := self.rows_of(check).levels)):
            return past
        groups = {
            group: replace(past.groups.get(group) or FigureHistory(past.at), levels=sorted(its))
            for group, its in levels.items()
        }
        whole = sorted(levels.get(UNGROUPED, []))
        return replace(past, levels=whole, groups={**past.groups, **groups})

    def wanting_faults(self) -> "SuiteHistory":
        rows = {check: replace(known, wants_faults=True) for check, known in self.rows.items()}
        return replace(self, rows=rows)

    def lacks_faults(self, check: Check) -> bool:
        return not all(each.fault for each in self.rows_of(check).accepted.values())

    def bound_to(self, found: Mapping[str, BadRows], digests: Digests) -> "SuiteHistory":
        """Each acceptance that names no fault takes the one that its row was found with."""
        rows = dict(self.rows)
        for check, bad in found.items():
            name_of = RowIndex(bad.faults, digests, rows[check].suite).find
            accepted = {
                row: each._replace(fault=each.fault or bad.faults.get(name_of(row) or row))
                for row, each in rows[check].accepted.items()
            }
            rows[check] = replace(rows[check], accepted=accepted)
        return replace(self, rows=rows)


def recall(store: HistoryStore, privacy: Privacy, suite: Suite, run: Run) -> SuiteHistory:
    """All but the figures. With no history to ask, the accepted rows are all that is known."""
    digests = privacy.digests_of(suite.id.source, suite.table)
    accepted = _accepted(privacy.project.root, digests, suite, run)
    # Recording the result will tell of a history that is down.
    with suppress(DqError):
        if store.may_exist:
            with store.open() as history:
                # First: the bad rows of a later run would still do, and of an earlier one not.
                earlier = _earlier(history, suite) if suite.builds_on_last_result else Earlier()
                rows = RowHistory(history.connection, suite.id).recall(accepted, digests)
                return SuiteHistory(rows, earlier)
    return SuiteHistory(accepted)


def recall_figures(
    store: HistoryStore, suite: Suite, run: Run
) -> dict[str, FigureHistory | DqError]:
    """A check that only remembers does without a history that is down, or not there yet."""
    asking = [c for c in suite.possible_checks if c.kind.learns or c.kind.remembers or c.by]
    needing = [check.id for check in asking if not check.kind.remembers]
    figures: dict[str, FigureHistory | DqError]
    figures = {check.id: FigureHistory(on_day(run.date, now())) for check in asking}
    if not (needing or (asking and store.may_exist)):
        return figures
    try:
        with store.open() as history:
            return {check.id: _figures(history, suite, check, run) for check in asking}
    except DqError as error:
        return figures | dict.fromkeys(needing, error)


def _earlier(history: History, suite: Suite) -> Earlier:
    writes = WriteHistory(history.connection)
    column = suite.incremental.column if suite.incremental else None
    has_every = any(check.every for check in suite.checks)
    return Earlier(
        history.last_checked(suite.id, or_refused_load=False),
        history.most_recent(suite.id, or_refused_load=False) if has_every else None,
        writes.loads(),
        writes.distrusted_at(suite.id.source, suite.table, column) if column else None,
    )


def _accepted(root: Path, digests: Digests, suite: Suite, run: Run) -> dict[str, KnownRows]:
    accepted: dict[str, dict[RowId, Acceptance]] = defaultdict(dict)
    levels: dict[str, dict[RowId, list[NewLevel]]] = defaultdict(lambda: defaultdict(list))
    unmatched, last = Counter[str](), dict[str, Acceptance]()
    # Of a row's lines, the day's own comes last, and so stands.
    for each in sorted(read_accepted(root, suite.id), key=lambda e: (e.day == run.date, e.at)):
        acceptance = Acceptance(each.at, each.fault, each.day, each.reason)
        last[each.check] = max(acceptance, last.get(each.check, acceptance), key=lambda e: e.at)
        if not all(map(digests.can_match, each.parts)):
            unmatched[each.check] += 1
        elif not each.level:
            accepted[each.check][each.row] = acceptance
        elif each.level.at.date() <= run.date:
            levels[each.check][UNGROUPED if each.row == WHOLE else each.row].append(each.level)
    titles = Counter(check.title for check in suite.possible_checks)
    return {
        check.id: KnownRows(
            suite.id.name,
            day=run.date if suite.is_dated(check) else None,
            table=suite.table if suite.table in suite.dates_in else None,
            query=None if check.is_named else check.written_query,
            accepted=accepted[check.title] if titles[check.title] == 1 else {},
            wants_faults=bool(accepted[check.title]),
            unmatched=unmatched[check.title],
            levels=levels[check.title] if titles[check.title] == 1 else {},
            last_accepted=last.get(check.title),
        )
        for check in suite.possible_checks
    }


def _figures(history: History, suite: Suite, check: Check, run: Run) -> FigureHistory:
    groups, at = GroupHistory(history.connection, suite.id), on_day(run.date, now())
    readings, past = ReadingHistory(history.connection, suite.id), FigureHistory(at)
    if check.by:
        day = run.date if suite.dates_in else now().date()
        lately = groups.lately(check.id, day, picked_by(suite.where, check.where, run.date))
        past = replace(past, lately=lately)
        if not check.kind.learns:
            return past
    totals = groups.totals(check.id, at) if check.by or check.expectation == GROWTH else {}
    if not (check.by or check.expectation == USUAL):
        return FigureHistory(at, readings.past(check.id, run, at), totals.get(UNGROUPED, []))
    days = (its[0].at.date() for its in totals.values())
    first = min(days, default=run.date - dt.timedelta(days=DAYS_KEPT))
    of_groups = readings.of_groups(check.id, first, run.date)
    pasts = {
        group: FigureHistory(at, of_groups.get(group, []), totals.get(group, []))
        for group in {*of_groups, *totals}
    }
    return replace(past, groups=pasts)
