"""Which checks each query serves, and how long it takes."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeAlias

import sqlalchemy as sa

from dq.model import progress
from dq.model.results import QueryTimes

if TYPE_CHECKING:
    from dq.db.snapshot import Snapshot

Query: TypeAlias = sa.Executable | str
Served: TypeAlias = tuple[str, ...]
"""The ids of some checks."""

_serving: "ContextVar[tuple[Ledger, Served] | None]" = ContextVar("serving", default=None)


class Withheld(BaseException):
    """The query was only shown. It is no error, so nothing that handles those may swallow it."""


class Ledger:
    """Of one table's checks. Any thread may add to it, from within `serving`."""

    withholds = False

    def __init__(self) -> None:
        self.open({})

    def open(self, titles: Mapping[str, str]) -> None:
        """Starts anew, for the checks that have these titles, by id."""
        self._titles = dict(titles)
        self._times: list[tuple[Served, int]] = []

    @contextmanager
    def serving(self, checks: Iterable[str]) -> Iterator[None]:
        """This thread's queries are on behalf of these checks, or with none, of the table."""
        before = _serving.set((self, tuple(filter(None, checks))))
        try:
            yield
        finally:
            _serving.reset(before)

    @contextmanager
    def running(self, db: "Snapshot", query: Query, served: Served) -> Iterator[None]:
        progress.tell(f"query {len(self._times) + 1}, for {self._named(served)}")
        started = time.monotonic()
        try:
            yield
        finally:
            self._times.append((served, round((time.monotonic() - started) * 1000)))

    def times(self, checks: list[str]) -> list[QueryTimes]:
        """For a result that has the checks of these ids."""
        places = {check: place for place, check in enumerate(checks)}
        grouped: dict[tuple[int, ...], list[int]] = {}
        for served, ms in self._times:
            grouped.setdefault(tuple(sorted(places[check] for check in served)), []).append(ms)
        return [QueryTimes(list(served), ms) for served, ms in grouped.items()]

    def _named(self, served: Served) -> str:
        if len(served) == 1:
            place = list(self._titles).index(served[0]) + 1
            return f"check {place} of {len(self._titles)}, {self._titles[served[0]]}"
        return f"{len(served)} of {len(self._titles)} checks" if served else "the table"


def entered(db: "Snapshot", query: Query) -> AbstractContextManager[None]:
    """Around a query: it goes into the ledger, if one is being kept and it reads a table."""
    serving = _serving.get()
    if isinstance(query, str):
        of_catalogue = query.startswith("SHOW ")
    else:
        of_catalogue = query.get_execution_options().get("of_catalogue", False)
    return (
        nullcontext() if of_catalogue or not serving else serving[0].running(db, query, serving[1])
    )


def is_rehearsal() -> bool:
    serving = _serving.get()
    return bool(serving and serving[0].withholds)
