"""What is known of the writes that an earlier result cannot have allowed for."""

import datetime as dt
from dataclasses import dataclass

import sqlalchemy as sa

from dq.history.schema import distrusted_columns, loads
from dq.model.marks import table_key
from dq.model.results import TableResult, now


@dataclass(frozen=True)
class WriteHistory:
    connection: sa.Connection

    def loads(self) -> dict[tuple[str, str], dt.datetime]:
        """The last of each source's table."""
        stored = self.connection.execute(loads.select())
        return {(source, table): at for source, table, at in stored}

    def note_load(self, source: str, table: str) -> None:
        place = {"source": source, "table_name": table_key(table)}
        self.connection.execute(loads.delete().filter_by(**place))
        self.connection.execute(loads.insert().values(**place, loaded_at=now()))

    def distrusted_at(self, source: str, table: str, column: str) -> dt.datetime | None:
        query = sa.select(distrusted_columns.c.found_at).filter_by(**_column(source, table, column))
        found: dt.datetime | None = self.connection.scalar(query)
        return found

    def record(self, result: TableResult) -> None:
        marks = (check.watermark for check in result.checks)
        for mark in (mark for mark in marks if mark and mark.missed_rows):
            names = result.source, result.table, mark.column
            at = max(self.distrusted_at(*names) or mark.full_at, mark.full_at)
            place = _column(*names)
            self.connection.execute(distrusted_columns.delete().filter_by(**place))
            self.connection.execute(distrusted_columns.insert().values(**place, found_at=at))


def _column(source: str, table: str, column: str) -> dict[str, str]:
    return {"source": source, "table_name": table_key(table), "column_name": column.lower()}
