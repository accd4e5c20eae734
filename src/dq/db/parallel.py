"""Reads on several connections at once. One watcher guards them all, and they end together."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

from dq.db.errors import ConnectionLost, QueryTimeout
from dq.db.snapshot import Snapshot
from dq.model.errors import DqError

T = TypeVar("T")

_SECONDS_BETWEEN_PINGS = 1


def in_parallel(
    db: Snapshot, connections: int, read: Callable[[Snapshot, int, int], T]
) -> tuple[list[T], str | None]:
    """Calls `read` with each snapshot, its number and how many there are.

    Number 0 is `db`, in this thread. The others are of the same server, and none is older.
    If there are fewer than were asked for, it also says why.
    """
    if not db.guard:
        return [read(db, 0, 1)], None
    others: list[Snapshot] = []
    refusal = None
    while not refusal and len(others) + 1 < connections:
        try:
            others.append(_another(db))
        except (ConnectionLost, DqError) as error:
            refusal = str(error)

    def work(other: Snapshot, number: int, future: Future[T]) -> None:
        try:
            answer = read(other, number, len(others) + 1)
            _let_go(other)
            future.set_result(answer)
        except BaseException as error:
            db.end(error)
            future.set_exception(error)
        finally:
            other.connection.invalidate()

    futures = [Future[T]() for _ in others]
    try:
        for number, (other, future) in enumerate(zip(others, futures, strict=True), 1):
            job = work, other, number, future
            # A server that hangs must not keep the process from ending.
            Thread(target=copy_context().run, args=job, name="dq reader", daemon=True).start()
        own = read(db, 0, len(others) + 1)
        while wait(futures, _SECONDS_BETWEEN_PINGS).not_done:
            # Some servers end a transaction that is idle. Past the time limit, each check errs.
            with suppress(QueryTimeout):
                db.ask("SELECT 1")
        return [own, *(future.result() for future in futures)], refusal
    except BaseException as error:
        db.end(error)
        raise


def _another(db: Snapshot) -> Snapshot:
    assert db.guard
    other = db.reconnected()
    try:
        other.begin_beside(db)
        with other.timed():
            db.guard.watch(other.connection)
    except BaseException:
        other.connection.invalidate()
        raise
    return other


def _let_go(other: Snapshot) -> None:
    """One that was ended is left to the watcher, since its query may still be running."""
    assert other.guard
    if not other.ended_by:
        other.guard.forget(other.connection)
        other.run("ROLLBACK").close()
