"""Takes a newly marked column's values out of the results that are already stored."""

from dataclasses import replace

import sqlalchemy as sa

from dq.history import database
from dq.history.groups import GroupHistory
from dq.history.readings import ReadingHistory
from dq.history.rows import RowHistory
from dq.history.schema import marks
from dq.history.store import History
from dq.model.results import TableResult
from dq.model.sensitive import Mark, Sensitive


def erase(history: History, source: str, sensitive: Sensitive, are_all: bool) -> None:
    """Costs one query unless the marks have changed. Only a check finds those behind views."""
    query = sa.select(marks.c.table_name, marks.c.column_name).filter_by(source=source)
    erased = {Mark(*row) for row in history.connection.execute(query)}
    known = sensitive.marks if are_all else sensitive.marks | erased
    if erased == known:
        return
    if sensitive.marks - erased:
        _rewrite(history, source, sensitive)
        database.compact(history.connection)
    # Last, so that a run which is cut short leaves the work to the next.
    with history.locked():
        history.connection.execute(marks.delete().filter_by(source=source))
        for table, column in known:
            row = marks.insert().values(source=source, table_name=table, column_name=column)
            history.connection.execute(row)


def _rewrite(history: History, source: str, sensitive: Sensitive) -> None:
    for suite in history.suites():
        if suite.source != source:
            continue
        with history.locked():
            latest = history.last_checked(suite)
            if latest:
                table = sensitive.of_result(latest)
                RowHistory(history.connection, suite).hide(table)
                harmless = [check.id for check in latest.checks if not table.why_observed(check)]
                GroupHistory(history.connection, suite).hide(table, harmless)
            shown: set[str] = set()
            erased: set[str] = set()
            for summary in reversed(history.recent(suite, None)):
                stored = history.whole(summary)
                # The first release did not record what a view's columns are made of.
                if latest and not stored.origins and stored.table == latest.table:
                    stored = replace(stored, origins=latest.origins)
                if (hidden := sensitive.hide(stored)) != stored:
                    history.rewrite(summary, hidden)
                shown |= _with_values(hidden)
                erased |= _with_values(stored) - _with_values(hidden)
            # Readings outlive their results, so only those that are known to be harmless stay.
            ReadingHistory(history.connection, suite).keep_only(shown - erased)


def _with_values(result: TableResult) -> set[str]:
    return {check.id for check in result.checks if check.observed_value is not None}
