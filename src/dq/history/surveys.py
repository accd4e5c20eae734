"""The tables that each source had when it was last surveyed."""

import datetime as dt
from collections.abc import Collection, Sequence
from typing import NamedTuple

from dq.history.schema import surveyed_tables
from dq.history.store import History
from dq.model.results import now

NEW_FOR = dt.timedelta(days=7)


class SurveyedTable(NamedTuple):
    source: str
    name: str
    has_suite: bool
    column_count: int
    checked_count: int
    appeared_at: dt.datetime | None = None

    @property
    def is_news(self) -> bool:
        return not self.has_suite and bool(self.appeared_at and now() - self.appeared_at < NEW_FOR)


def surveyed(history: History, sources: Collection[str]) -> list[SurveyedTable]:
    query = surveyed_tables.select().where(surveyed_tables.c.source.in_(list(sources)))
    return sorted(SurveyedTable(*row) for row in history.connection.execute(query))


def record_survey(
    history: History, source: str, tables: Sequence[SurveyedTable]
) -> list[SurveyedTable]:
    """Returns the tables as recorded."""
    with history.locked():
        before = {table.name: table.appeared_at for table in surveyed(history, [source])}
        appeared = now() if before else None
        dated = [table._replace(appeared_at=before.get(table.name, appeared)) for table in tables]
        history.connection.execute(surveyed_tables.delete().filter_by(source=source))
        if dated:
            history.connection.execute(surveyed_tables.insert(), [t._asdict() for t in dated])
    return dated
