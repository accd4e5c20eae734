"""Checks that have no SQL form share one stream of values, in bounded memory."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from dq.checks.base.collecting import Collector
from dq.checks.base.scope import ONE, Batch, Scope
from dq.db.column import Sql
from dq.db.errors import QueryError, QueryTimeout, crashed
from dq.model.errors import DqError
from dq.model.results import Standing

MAX_LISTED = 1000
_MAX_REMEMBERED_LENGTH = 200


@dataclass(eq=False)
class Inspector:
    """Judges the values of one check as they go by."""

    scope: Scope
    text: Sql
    is_good: Callable[[str], bool]
    checked: int = 0
    bad: int = 0
    bad_values: set[str] | None = field(default_factory=set)
    """None once they are too many, or too long, to list in a query."""
    bad_lines: "array[int]" = field(default_factory=lambda: array("I"))
    error: DqError | None = None

    def __post_init__(self) -> None:
        self._remembering = lru_cache(maxsize=4096)(self.is_good)
        self.collected = Collector(self.scope)

    def add(self, text: str | None, row: Sequence[Any], sample: slice) -> None:
        """`row` starts with what identifies it, and ends with its line."""
        self.checked += 1
        short = text is not None and len(text) <= _MAX_REMEMBERED_LENGTH
        if text is not None and (self._remembering if short else self.is_good)(text):
            return
        self.bad += 1
        if self.collected.add_row(row, row[sample]) is not Standing.ACCEPTED and row[-1]:
            self.bad_lines.append(row[-1])
        if self.bad_values is not None and text is not None and short:
            self.bad_values.add(text)
        if not short or len(self.bad_values or ()) > MAX_LISTED:
            self.bad_values = None


class Stream:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._waiting: list[Inspector] = []

    def join(self, inspector: Inspector) -> None:
        self._waiting.append(inspector)

    def finish(self) -> None:
        """Reads the table for all who have joined, unless that is done."""
        inspectors, self._waiting = self._waiting, []
        try:
            self._read(inspectors)
        except QueryError as error:
            if len(inspectors) == 1:
                inspectors[0].error = error
            self._read_apart([each for each in inspectors if not each.error])

    def _read_apart(self, inspectors: list[Inspector]) -> None:
        """Spares those who are not to blame, until the table itself proves too slow."""
        too_slow = None
        for inspector in sorted(inspectors, key=lambda each: bool(each.scope.where)):
            inspector.checked = inspector.bad = 0
            inspector.collected = Collector(inspector.scope)
            del inspector.bad_lines[:]
            inspector.error = too_slow
            try:
                self._read([] if too_slow else [inspector])
            except QueryError as error:
                if isinstance(error, QueryTimeout) and not (
                    inspector.error or inspector.scope.where
                ):
                    too_slow = error
                inspector.error = error

    def _read(self, inspectors: list[Inspector]) -> None:
        if not inspectors:
            return
        wanted = list(self._batch.identity.parts)
        places = []
        for inspector in inspectors:
            scope = inspector.scope
            checked = sa.case((scope.within(scope.column.present), ONE))
            parts = [checked, scope.only(inspector.text), *inspector.collected.cells]
            places.append((inspector, len(wanted), len(wanted) + len(parts)))
            wanted += parts
        table = self._batch.table
        line = table.sql.c[table.line] if table.line else sa.literal_column("0")
        db, query = self._batch.db, self._batch.select(*wanted, line)
        serving = self._batch.serving(inspector.scope for inspector in inspectors)
        with serving, db.streaming(query, db.rows_that_fit(query)) as rows:
            for row in rows:
                for inspector, start, end in places:
                    try:
                        if row[start] and not inspector.error:
                            inspector.add(row[start + 1], row, slice(start + 2, end))
                    except TimeoutError:
                        inspector.error = db.timed_out()
                    except Exception as error:
                        inspector.error = error if isinstance(error, DqError) else crashed(error)
