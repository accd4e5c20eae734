"""Which of a source's tables and columns no check reads. It reads only the catalogue."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dq.checks import KINDS
from dq.db import read_giving_way
from dq.db.errors import loss_as_error
from dq.db.snapshot import Snapshot
from dq.db.users_sql import UsersSql
from dq.db.writer import is_ours
from dq.engine.context import Context
from dq.history import HistoryStore
from dq.history.surveys import SurveyedTable, record_survey
from dq.model.errors import DqError
from dq.model.results import TableResult, now
from dq.project.sources import Source
from dq.project.suites import Check, Suite
from dq.project.suites.finder import SuiteFinder
from dq.project.suites.syntax import SqlPart

_DAY = re.compile(r"(?<![0-9])20[0-9]{2}(-?)[01][0-9]\1[0-3][0-9](?![0-9])")


@dataclass(frozen=True)
class TableCoverage:
    source: str
    table: str
    has_suite: bool
    checked: list[str]
    unchecked: list[str]


def coverage(context: Context, name: str) -> list[TableCoverage]:
    source, today = context.source(name), now().date()
    finder = context.finder(name)
    finder = finder if finder.date == today else SuiteFinder(context.project, name, today, KINDS)
    suites = finder.every_suite()
    with loss_as_error():
        return read_giving_way(
            source, lambda db: list(_tables(db, source, suites)), neighbour=finder.named
        )


def survey(
    context: Context, store: HistoryStore, source: str, results: Sequence[TableResult]
) -> list[str]:
    """Records the coverage of a database after a run of it, and returns the news."""
    own = [result for result in results if result.source == source]
    # A server that turned the checks away is not asked again, and a folder has no catalogue.
    if not any(r.columns for r in own) or any(r.login_refused for r in own):
        return []
    if context.project.source(source).path:
        return []
    try:
        tables = [
            SurveyedTable(
                each.source,
                _series(each.table),
                each.has_suite,
                len(each.checked) + len(each.unchecked),
                len(each.checked),
            )
            for each in coverage(context, source)
        ]
        with store.open() as history:
            tables = record_survey(history, source, tables)
    except DqError as error:
        return [f"{source} was not searched for new tables: {error}"]
    return [f"{t.source}.{t.name} is a new table, and has no suite" for t in tables if t.is_news]


def percent(tables: list[TableCoverage]) -> float:
    """Of all columns, those that a check reads."""
    checked = sum(len(table.checked) for table in tables)
    return 100 * checked / (checked + sum(len(table.unchecked) for table in tables) or 1)


def _tables(db: Snapshot, source: Source, suites: list[Suite]) -> Iterator[TableCoverage]:
    names = sorted(name for name in db.table_names() if not is_ours(name))
    if not names:
        raise DqError(f"found no table in {source.name}: may its user read the database?")
    suites_of: dict[str, list[Suite]] = defaultdict(list)
    listed = set(names)
    for suite in suites:
        found = None if suite.table in listed else db.find(suite.table)
        suites_of[_series(found.name if found and not found.schema else suite.table)].append(suite)
    days_of: dict[str, list[str]] = defaultdict(list)
    for name in names:
        if not source.ignores(name):
            days_of[_series(name)].append(name)
    every = db.column_names()
    for series, days in days_of.items():
        columns = every.get(days[-1]) or list(db.table(days[-1]).fields)
        own = (
            suites_of[series] or suites_of[_series(db.table(days[-1]).name if source.path else "")]
        )
        checks = (check for suite in own for check in suite.settled(columns).checks)
        read = {name for check in checks for name in _read_by(check, columns, db)}
        yield TableCoverage(
            source.name,
            series if days[1:] else days[0],
            bool(own),
            [name for name in columns if name in read],
            [name for name in columns if name not in read],
        )


def _series(table: str) -> str:
    """The same for each day's table."""
    return _DAY.sub("*", table)


def _read_by(check: Check, columns: list[str], db: Snapshot) -> Iterator[str]:
    if not check.kind.reads_values:
        return
    if check.kind.columns_read:
        yield from check.kind.columns_read(check.arguments, columns)
        return
    for column in (*check.columns, *check.by):
        # It may go on into a JSON field.
        typed = column.lower()
        yield from (
            n for n in columns if f"{typed}.".startswith((f"{n.lower()}.", f"{n.lower()}["))
        )
    for text in check.kind.sql_in(check.arguments, SqlPart.ON_OWN_TABLE):
        sql = UsersSql.on(db.connection, text.replace("{batch}", "dq_batch"))
        yield from sql.columns_among(columns)
