"""Builds the incidents of a history that was written without them."""

import datetime as dt
import re
from dataclasses import replace
from functools import lru_cache, partial
from itertools import zip_longest

import sqlalchemy as sa

from dq.history import order
from dq.history.alerts import alerts
from dq.history.documents import figures_of
from dq.history.lifecycle import Lifecycle, Place
from dq.history.packing import pack_figures
from dq.history.schema import incidents, results
from dq.history.store import History
from dq.history.trends import KEPT_FOR, roll_up
from dq.model.incidents import Trouble
from dq.model.names import SuiteId
from dq.model.results import Status, now
from dq.privacy.redacted import RedactedResult


def replay(connection: sa.Connection) -> None:
    history = History(connection)
    for suite in history.suites():
        _replay(history, suite)
        history.incidents.backdate(suite)
    _rekey_alerts(history)


def _replay(history: History, suite: SuiteId) -> None:
    connection, whose = history.connection, {"source": suite.source, "suite": suite.name}
    recall = lru_cache(100)(partial(_as_of_today, history, suite))
    lifecycle = Lifecycle([], recall)
    columns = results.c["number", "day", "checked_at", "status", "tally", "of_refused_load"]
    query = sa.select(*columns, order.lies_ahead().label("is_ahead")).filter_by(**whose)
    rows = connection.execute(query.order_by(results.c.number)).all()
    last = last_checked = dt.date.min, rows[0].checked_at if rows else now()
    checked = None
    for row, following in zip_longest(rows, rows[1:]):
        at = row.day, row.checked_at
        place = Place(row.number, at >= last, at >= last_checked)
        is_first = checked is None
        if not (row.of_refused_load or row.is_ahead):
            last = max(last, at)
        if row.tally and not row.of_refused_load and place.is_last_checked:
            checked, last_checked = row.number, last_checked if row.is_ahead else at
        ends_day = place.is_last and not (following and following.day == row.day)
        is_charted = ends_day and not row.of_refused_load and row.checked_at > now() - KEPT_FOR
        if row.status == Status.PASS and not (lifecycle.open or is_charted):
            continue
        result, seen = recall(row.number), None if checked is None else recall(checked)
        if result.error and not result.owner and seen:
            result = replace(result, owner=seen.owner)
        lifecycle.follow(result, place)
        if is_first:
            _reach_past_pruning(lifecycle, result)
        if is_charted:
            roll_up(connection, result, seen, lifecycle.broken)
    history.incidents.save(lifecycle.changed.values())
    _restate_recent(history, suite)


def _as_of_today(history: History, suite: SuiteId, number: int) -> RedactedResult:
    """A load's result did not say which checks read only the file. Those count fewer rows."""
    result = history.result(suite, number)
    if not result.is_load:
        return result
    marked = [
        replace(c, of_file=not c.is_of_load and c.row_count != result.row_count)
        for c in result.checks
    ]
    return replace(result, checks=marked)


def _reach_past_pruning(lifecycle: Lifecycle, first: RedactedResult) -> None:
    for check in first.broken:
        incident = lifecycle.open.get((Trouble.BAD_DATA, check.id))
        if incident and (since := check.failing_since) and since < incident.since:
            failing_since = incident.failing_since and since
            lifecycle.keep(
                replace(incident, opened_at=since, broken_since=since, failing_since=failing_since)
            )


def _restate_recent(history: History, suite: SuiteId) -> None:
    """The results that pages still show counted accepted rows, and took a file for the table."""
    for summary in history.recent(suite, 40):
        result = _as_of_today(history, suite, summary.number)
        figures = pack_figures(map(figures_of, result.checks))
        change = results.update().filter_by(revision=summary.revision)
        history.connection.execute(change.values(figures=figures, is_partial=result.is_partial))


def _rekey_alerts(history: History) -> None:
    """What was told of a check by its title is told of its last incident, so none is news again."""
    connection = history.connection
    told = sa.select(*alerts.c["subject", "key", "title", "status"]).distinct()
    suites = {name: suite for suite in history.suites() for name in (str(suite), suite.task_id)}
    for subject, check_id, title, status in connection.execute(told).all():
        row = alerts.c.subject == subject, alerts.c.key == check_id, alerts.c.title == title
        # A task in a DAG of the user's own may have any id.
        suite = suites.get(subject) or suites.get(re.split(r", | \(", title)[0])
        key = subject
        if suite and not subject.startswith("@"):
            trouble = Trouble.UNCHECKED if status == Status.ERROR else Trouble.BAD_DATA
            its = {"trouble": trouble, "check_id": check_id}
            if ", load at " in title:
                its = {"trouble": Trouble.LOAD, "check_id": ""}
            query = sa.select(incidents.c.id).filter_by(
                source=suite.source, suite=suite.name, **its
            )
            key = connection.scalar(query.order_by(incidents.c.number.desc()).limit(1))
        if key is None or subject.startswith("@"):
            connection.execute(alerts.delete().where(*row))
        else:
            connection.execute(alerts.update().where(*row).values(key=key))
