"""Under which login each part of an audit reads: the usual one, wherever that sees enough."""

from contextlib import suppress

from dq.db import read_giving_way
from dq.db.errors import ConnectionLost
from dq.db.preview import StandIn
from dq.db.snapshot import Snapshot
from dq.load.job import Job
from dq.model.errors import DqError
from dq.model.marks import bare_name
from dq.project.sources import Source
from dq.project.suites import Suite


class Logins:
    def __init__(self, job: Job, stand_in: StandIn | None) -> None:
        self._job, self._loader = job, job.source.for_loading()
        self._tables = {job.table, *([stand_in.name] if stand_in else [])}
        self._lent: set[str] = set()
        """The tables that only the loader sees, and the views that only it sees through."""
        self.seen_by_one: set[str] = set()
        """Those that just one of the two logins sees."""
        # The audit tells of a login that is refused.
        with suppress(DqError, ConnectionLost):
            if job.source.loader and (unseen := read_giving_way(job.source, self._unseen)):
                its_own = read_giving_way(self._loader, self._unseen)
                self._lent, self.seen_by_one = unseen - its_own, unseen ^ its_own

    @property
    def each(self) -> list[Source]:
        """Those that may find a suite which the load bears on."""
        if self._lent & self._tables:
            return [self._loader]
        return [self._job.source, self._loader] if self._lent else [self._job.source]

    def of(self, suite: Suite) -> Source:
        parents = (part for c in suite.checks for parent in c.parents for part in parent.split("."))
        named = set(map(bare_name, [suite.table, *parents]))
        reads_one = any(bare_name(n) in named or suite.names_in_sql(n) for n in self._lent)
        return self._loader if reads_one else self.each[0]

    def _unseen(self, db: Snapshot) -> set[str]:
        views = filter(None, map(db.find, filter(self._job.finder.mentions, db.view_names())))
        opaque = {view.name for view in views if not db.view_query(view)}
        return opaque | {table for table in self._tables if not db.find(table)}
