"""Which checks each of a snapshot's queries serves, and how long it takes."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias, TypeVar

import sqlalchemy as sa

from dq.model import progress

T = TypeVar("T")
Query: TypeAlias = sa.Executable | str
Served: TypeAlias = tuple[str, ...]
"""The ids of some checks."""

_served: ContextVar[Served | None] = ContextVar("served", default=None)


class Hints(NamedTuple):
    """What a query's execution options may say of it."""

    of_catalogue: bool = False
    is_lookup: bool = False
    """It reads one entry of an index."""
    is_trial: bool = False
    """It reads no row, and only shows whether the server takes it."""
    typical: Sequence[Sequence[Any]] | None = None
    """Rows with which its caller can go on, should it not be sent."""


def hints_of(query: Query) -> Hints:
    if isinstance(query, str):
        return Hints(of_catalogue=query.startswith("SHOW "))
    options = query.get_execution_options()
    return Hints(**{name: options[name] for name in Hints._fields if name in options})


class QueryLog:
    """Of one table's checks. Any thread may add to it, from within `serving`."""

    def __init__(self, titles: Mapping[str, str]) -> None:
        """`titles` are the checks', by id."""
        self._titles = dict(titles)
        self.times: list[tuple[Served, int]] = []

    def serving(self, checks: Iterable[str]) -> AbstractContextManager[None]:
        """This thread's queries are on behalf of these checks, or with none, of the table."""
        return _setting(tuple(filter(None, checks)))

    def around(
        self, query: Query, send: Callable[[], AbstractContextManager[T]]
    ) -> AbstractContextManager[T]:
        """The query is logged if it reads a table for some check."""
        served = _served.get()
        if served is None or not self._titles or hints_of(query).of_catalogue:
            return send()
        return self.running(query, served, send)

    def probe(self, query: str, send: Callable[[str], object]) -> None:
        """The query only shows whether the server takes it."""
        send(query)

    @contextmanager
    def running(
        self, query: Query, served: Served, send: Callable[[], AbstractContextManager[T]]
    ) -> Iterator[T]:
        with self.timing(served), send() as rows:
            yield rows

    @contextmanager
    def timing(self, served: Served) -> Iterator[None]:
        progress.tell(f"query {len(self.times) + 1}, for {self._named(served)}")
        started = time.monotonic()
        try:
            yield
        finally:
            self.times.append((served, round((time.monotonic() - started) * 1000)))

    def _named(self, served: Served) -> str:
        if len(served) == 1:
            place = list(self._titles).index(served[0]) + 1
            return f"check {place} of {len(self._titles)}, {self._titles[served[0]]}"
        return f"{len(served)} of {len(self._titles)} checks" if served else "the table"


@contextmanager
def _setting(served: Served) -> Iterator[None]:
    before = _served.set(served)
    try:
        yield
    finally:
        _served.reset(before)
