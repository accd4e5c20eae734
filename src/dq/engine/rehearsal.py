"""Runs the real rules with their queries withheld, to see what they would ask."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.sql.visitors import iterate

from dq.db.ledger import Ledger, Query, Served, Withheld
from dq.db.snapshot import Snapshot
from dq.engine.changed_rows import KeyList
from dq.model.explanation import Estimate, ExplainedQuery
from dq.model.wording import counted

_LOOKUP = Estimate(note="one lookup in an index, which was run, as the other queries depend on it")


class Rehearsal(Ledger):
    withholds = True

    def __init__(self) -> None:
        super().__init__()
        self.open({})

    def open(self, titles: Mapping[str, str]) -> None:
        super().open(titles)
        self.queries: list[ExplainedQuery] = []
        self._answered: set[str] = set()

    @contextmanager
    def running(self, db: Snapshot, query: Query, served: Served) -> Iterator[None]:
        """A query that the server refuses raises the error that it would in a run."""
        options = {} if isinstance(query, str) else query.get_execution_options()
        sql = db.as_typed(query) if isinstance(query, sa.ClauseElement) else str(query)
        is_lookup = options.get("is_lookup")
        with super().running(db, query, served):
            estimate = _LOOKUP if is_lookup else db.estimate(sql)
        if not options.get("is_trial"):
            titles = [self._titles[check] for check in served]
            is_later = not self._answered.isdisjoint(served)
            self.queries.append(ExplainedQuery(_shown(query, sql), titles, estimate, is_later))
            self._answered.update(served)
        if not is_lookup:
            raise Withheld
        yield


def _shown(query: Query, sql: str) -> str:
    """Remembered keys are many, and their column may have been marked as sensitive since."""
    for part in iterate(query) if isinstance(query, sa.ClauseElement) else ():
        if isinstance(part, KeyList):
            sql = sql.replace(f"IN {part.name}", f"IN (/* {counted(part.size, 'key')} */)")
    return "\n".join(line.removesuffix(" ") for line in sql.split("\n"))
