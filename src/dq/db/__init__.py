"""One adapter for each database: it connects, describes tables, spells SQL and writes."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from dq.db.adapters import ADAPTERS, adapter_for, url_of
from dq.db.connecting import released
from dq.db.errors import ConnectionLost, GaveWay, LoginRefused
from dq.db.files import Files
from dq.db.session import Session
from dq.db.shared_suites import assert_reads_own_data
from dq.db.snapshot import Snapshot
from dq.db.table_limit import TableLimit
from dq.db.watcher import interruptible, watched
from dq.db.writer import Writer
from dq.model import progress
from dq.model.errors import DqError
from dq.project.sources import Source
from dq.project.suites import Neighbour, Suite

T = TypeVar("T")

_MAX_RESTARTS = 4


def read_giving_way(
    source: Source,
    read: Callable[[Snapshot], T],
    suite: Suite | None = None,
    neighbour: Neighbour = lambda name: None,
    *,
    profiled: str | None = None,
    on_restart: Callable[[], None] = lambda: None,
) -> T:
    """Calls `read` with a snapshot, and again with a new one if that had to give way."""
    limit = TableLimit.from_now(source)

    def attempt() -> T:
        with open_snapshot(source, suite, neighbour, limit, profiled) as db:
            return read(db)

    return giving_way(attempt, on_restart)


def connection_limit(source: Source) -> int | None:
    """Of its login."""
    if source.path:
        return None
    db = _snapshot(source, None, lambda name: None)
    with released(db.connection):
        return db.connection_limit()


def giving_way(attempt: Callable[[], T], on_restart: Callable[[], None] = lambda: None) -> T:
    restarts = 0
    while True:
        try:
            return attempt()
        except GaveWay:
            if restarts == _MAX_RESTARTS:
                raise GaveWay(f" {restarts + 1} times; try again later") from None
        restarts += 1
        on_restart()
        # A migration seldom has only one statement.
        time.sleep(restarts / 2)


@contextmanager
def open_snapshot(
    source: Source,
    suite: Suite | None = None,
    neighbour: Neighbour = lambda name: None,
    limit: TableLimit | None = None,
    profiled: str | None = None,
) -> Iterator[Snapshot]:
    """The suites say how to read the files of a source that is a folder."""
    db = _snapshot(source, suite, neighbour)
    db.table_limit = limit or TableLimit.from_now(source)
    db.sign(source=source.name, suite=suite.id[1] if suite else None, profile=profiled)
    with released(db.connection):
        _wait_for_calm(db, source.max_threads_running)
        db.begin()
        with _guarded(db):
            if suite:
                assert_reads_own_data(db, source, suite)
            yield db


@contextmanager
def open_writer(source: Source, table: str, suites: Iterable[Suite]) -> Iterator[Writer]:
    """Waits for any other load of the table."""
    url = url_of(source.for_loading())
    if not (adapter := adapter_for(url)).writer:
        *some, last = (name for each in ADAPTERS if each.writer for name in each.names)
        raise DqError(f"only {', '.join(some)} and {last} can be loaded, and {source.name} is none")
    writer = adapter.open(adapter.writer, url, source.timeout)
    writer.sign(source=source.name, load=table)
    with released(writer.connection):
        for suite in suites:
            assert_reads_own_data(writer, source.for_loading(), suite)
        writer.aim_at(table)
        with writer.locked(), _guarded(writer):
            yield writer


@contextmanager
def _guarded(db: Session) -> Iterator[None]:
    lock_monitor = db.lock_monitor()
    try:
        with watched(db, lock_monitor) if lock_monitor else interruptible(db):
            yield
    finally:
        # There is nobody left to roll back with.
        if db.ended_by:
            db.connection.invalidate()


def _wait_for_calm(db: Snapshot, most: int) -> None:
    """Before it holds anything."""
    started, first = time.monotonic(), db.threads_running()
    running = first
    while running > most:
        busy = f"the server has {running:,} threads running, and `max_threads_running` is {most}"
        if time.monotonic() + 2 > db.table_limit.ends_at:
            raise ConnectionLost(f"{busy}; {db.table_limit.error()}")
        progress.tell(f"waiting, as {busy}")
        time.sleep(1)
        running = db.threads_running()
    if first > most:
        waited = time.monotonic() - started
        db.notes.append(f"it waited {waited:.0f} s, as the server had {first:,} threads running")


def _snapshot(source: Source, suite: Suite | None, neighbour: Neighbour) -> Snapshot:
    if source.path:
        return Files(source, suite, neighbour)
    url = url_of(source)
    adapter = adapter_for(url)
    try:
        return adapter.open(adapter.snapshot, url, source.timeout)
    except LoginRefused as refusal:
        refusal.source = source.name
        raise
