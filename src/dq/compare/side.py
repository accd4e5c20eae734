"""The two tables, each in a snapshot of its own source."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from dq.compare.request import Operand, Request
from dq.db import open_snapshot
from dq.db.column import Column, Sql
from dq.db.errors import ConnectionLost, GaveWay
from dq.db.row_encoding import ServerRowEncoder
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select
from dq.db.table_limit import TableLimit
from dq.model.errors import DqError
from dq.model.scales import HAS_OFFSET, Scale

T = TypeVar("T")


@dataclass(frozen=True)
class Side:
    number: int
    """0 for the original, and 1 for the copy."""
    place: Operand
    db: Snapshot
    table: Table

    @property
    def is_on_server(self) -> bool:
        return issubclass(self.db.row_encoder or object, ServerRowEncoder)

    @property
    def primary_key(self) -> list[str]:
        return [name for name in self.table.primary_key if name != self.table.row_id]

    @property
    def unique_keys(self) -> list[list[str]]:
        """Those that tell each of its rows."""
        table = self.table
        whole = (
            k for k in table.unique_keys if not any(table.fields[n].nullable for n in k.columns)
        )
        return [list(key.columns) for key in whole]

    def select(self, *expressions: Sql) -> sa.Select[Any]:
        return select(*expressions).select_from(self.table.sql).where(*self.place.where)

    def has_clock(self, column: Column) -> bool:
        """Whether its moments are in a server's zone."""
        return self.is_on_server and column.scale is Scale.MOMENT

    def knows_zone(self, column: Column) -> bool:
        """Text does if its first value names one."""
        if self.has_clock(column):
            return column.declared.zoned
        with self.named():
            first = self.db.rows(self.select(column.text_up_to(50)).where(column.present).limit(1))
        return any(re.search(HAS_OFFSET, str(text)) for (text,) in first)

    def named(self) -> AbstractContextManager[None]:
        return _naming(self.place)


class Sides(NamedTuple):
    original: Side
    copy: Side

    @property
    def are_on_servers(self) -> bool:
        return all(side.is_on_server for side in self)

    def each(self, read: Callable[[Side], T]) -> tuple[T, T]:
        """Two servers work at once, and stop together."""
        failures: list[BaseException] = []

        def named(side: Side) -> T:
            with side.named():
                return read(side)

        def ending_both(work: Callable[[], T]) -> T:
            try:
                return work()
            except BaseException as error:
                failures.append(error)
                for side in self:
                    # Its watcher then ends its query.
                    side.db.end(ConnectionLost("it was stopped"))
                raise failures[0] from None

        if not self.are_on_servers:
            return named(self.original), named(self.copy)
        with ThreadPoolExecutor(1, "dq copy") as pool:
            of_copy = pool.submit(ending_both, lambda: named(self.copy))
            return ending_both(lambda: named(self.original)), ending_both(of_copy.result)


@contextmanager
def opened(request: Request, limits: Sequence[TableLimit]) -> Iterator[Sides]:
    places = request.original, request.copy
    with ExitStack() as stack:
        snapshots = []
        for place, limit in zip(places, limits, strict=True):
            with _naming(place):
                snapshot = open_snapshot(place.source, place.suite, place.neighbour, limit)
                db = stack.enter_context(snapshot)
                if not db.row_encoder:
                    raise DqError("only MySQL, MariaDB, PostgreSQL, SQLite and files are compared")
            snapshots.append(db)
        sides: dict[int, Side] = {}
        like = None
        for number in sorted((0, 1), key=lambda number: bool(places[number].source.path)):
            place, db = places[number], snapshots[number]
            with _naming(place):
                table = db.table_like(place.table, like) if like else db.table(place.table)
            sides[number] = Side(number, place, db, table)
            like = None if place.source.path else table
        yield Sides(sides[0], sides[1])


@contextmanager
def _naming(place: Operand) -> Iterator[None]:
    """Says which of the two tables an error is about."""
    try:
        yield
    except GaveWay:
        raise
    except (DqError, ConnectionLost) as error:
        error.args = (f"{place}: {error}",)
        raise
