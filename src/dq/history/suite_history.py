"""What the history and the accepted rows know of a suite, before it runs."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dq.history.bad_rows import RowHistory
from dq.history.groups import GroupHistory
from dq.history.readings import ReadingHistory
from dq.history.store import History, HistoryStore
from dq.model.errors import DqError
from dq.model.figures import GROWTH, UNGROUPED, FigureHistory
from dq.model.results import Run, TableResult, now, on_day
from dq.model.row_ids import KnownRows, RowId
from dq.privacy.digests import Digests
from dq.privacy.policy import Privacy
from dq.project.accepted import read_accepted
from dq.project.suites import Check, Suite


@dataclass(frozen=True)
class SuiteHistory:
    rows: Mapping[str, KnownRows] = field(default_factory=dict)
    """Each check's known and accepted rows, by its id."""
    last: TableResult | None = None
    """The result that it may build on."""
    figures: Mapping[str, FigureHistory | DqError] = field(default_factory=dict)
    """Of each check that has groups or learns, by its id."""

    def rows_of(self, check: Check) -> KnownRows:
        return self.rows.get(check.id, KnownRows())


def recall(store: HistoryStore, privacy: Privacy, suite: Suite, run: Run) -> SuiteHistory:
    """All but the figures. With no history to ask, the accepted rows are all that is known."""
    accepted = _accepted(privacy.project.root, privacy.digests, suite, run)
    # Recording the result will tell of a history that is down.
    with suppress(DqError):
        if store.may_exist:
            with store.open() as history:
                # First: the bad rows of a later run would still do, and of an earlier one not.
                last = None
                if suite.builds_on_last_result:
                    last = history.last_checked(suite.id, or_refused_load=False)
                rows = RowHistory(history.connection, suite.id).recall(accepted, privacy.digests)
                return SuiteHistory(rows, last)
    return SuiteHistory(accepted)


def recall_figures(
    store: HistoryStore, suite: Suite, run: Run
) -> dict[str, FigureHistory | DqError]:
    if not (asking := [check for check in suite.checks if check.kind.learns or check.by]):
        return {}
    try:
        with store.open() as history:
            return {check.id: _figures(history, suite, check, run) for check in asking}
    except DqError as error:
        return {check.id: error for check in asking}


def _accepted(root: Path, digests: Digests, suite: Suite, run: Run) -> dict[str, KnownRows]:
    accepted: dict[str, dict[RowId, dt.datetime]] = defaultdict(dict)
    unmatched = Counter[str]()
    for each in read_accepted(root, suite.id):
        if digests.can_match(each.row):
            accepted[each.check][each.row] = each.at
        else:
            unmatched[each.check] += 1
    titles = Counter({check.id: check.title for check in suite.checks}.values())
    return {
        check.id: KnownRows(
            suite.id.name,
            day=run.date if suite.is_dated(check) else None,
            table=suite.table if suite.table in suite.dates_in else None,
            accepted=accepted[check.title] if titles[check.title] == 1 else {},
            unmatched=unmatched[check.title],
        )
        for check in suite.checks
    }


def _figures(history: History, suite: Suite, check: Check, run: Run) -> FigureHistory:
    groups, at = GroupHistory(history.connection, suite.id), on_day(run.date, now())
    if check.by:
        lately = groups.lately(check.id, run.date if suite.dates_in else now().date())
        return FigureHistory(
            at, groups=groups.pasts(check.id, at) if check.kind.learns else {}, lately=lately
        )
    if check.expectation == GROWTH:
        return groups.pasts(check.id, at).get(UNGROUPED, FigureHistory(at))
    return FigureHistory(at, ReadingHistory(history.connection, suite.id).past(check.id, run, at))
