"""Ends a session on its server when it is in someone's way, out of time, or no longer wanted."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

import sqlalchemy as sa

from dq.db.errors import ConnectionLost, GaveWay
from dq.db.lock_monitor import LockMonitor, unguarded
from dq.db.session import Session
from dq.model.errors import DqError
from dq.model.stopping import TERMINATING, handling

_SECONDS_BETWEEN_LOOKS = 0.4
_LOOKS_BETWEEN_SIGNS = 2
_SECONDS_TO_END = 5


@contextmanager
def watched(db: Session, lock_monitor: LockMonitor) -> Iterator[None]:
    """A thread keeps watch, so it does not matter what the block is busy with."""
    done = threading.Event()

    def watch() -> None:
        looks = 0
        while not db.ended_by and not done.wait(_SECONDS_BETWEEN_LOOKS):
            _look(db, lock_monitor)
            if not (looks := looks + 1) % _LOOKS_BETWEEN_SIGNS:
                lock_monitor.keep_all_alive()
        if db.ended_by:
            lock_monitor.end_session()

    def finish() -> None:
        done.set()
        thread.join(_SECONDS_TO_END)

    def stop() -> None:
        db.end(ConnectionLost("dq was told to stop"))
        finish()

    thread = threading.Thread(target=watch, name="dq watcher", daemon=True)
    try:
        lock_monitor.open()
        db.guard = lock_monitor
        thread.start()
        try:
            with _when_stopped(stop):
                yield
        finally:
            finish()
    except GaveWay:
        _wait_for_turn(db, lock_monitor)
        raise
    finally:
        if not thread.is_alive():
            lock_monitor.close()


@contextmanager
def _when_stopped(stop: Callable[[], None]) -> Iterator[None]:
    """Calls `stop` if the block is cut short, or before a signal ends the process.

    A server goes on with a query after its client has gone.
    """
    usual = {int(each): signal.getsignal(each) for each in TERMINATING if _is_main_thread()}

    def on_signal(number: int, _: object) -> None:
        # A worker gets one from whoever stops its group, and one from its parent.
        for each in usual:
            signal.signal(each, signal.SIG_IGN)
        stop()
        signal.signal(number, usual[number])
        signal.raise_signal(number)

    with handling(usual, on_signal):
        try:
            yield
        except DqError:
            raise  # The server has answered, so nothing is running.
        except BaseException:
            stop()
            raise


@contextmanager
def interruptible(db: Session) -> Iterator[None]:
    """SQLite swallows what its callbacks raise, even for Ctrl-C or Airflow's time limit."""

    def remembering(number: int, frame: FrameType | None) -> None:
        try:
            handlers[number](number, frame)
        except BaseException as error:
            db.end(error)
            raise

    handlers: dict[int, Callable[[int, FrameType | None], object]] = {
        number: handler
        for number in (signal.SIGINT, signal.SIGALRM, *TERMINATING)
        if _is_main_thread() and callable(handler := signal.getsignal(number))
    }
    with handling(handlers, remembering):
        yield


def _is_main_thread() -> bool:
    """No other may handle signals."""
    return threading.current_thread() is threading.main_thread()


def _look(db: Session, lock_monitor: LockMonitor) -> None:
    try:
        if late := db.overrun():
            db.end(late)
        elif db.may_be_in_the_way and lock_monitor.sees_contention():
            db.give_way()
    except sa.exc.DBAPIError as error:
        db.end(unguarded(str(error.orig).partition("\n")[0]))
    except sa.exc.PendingRollbackError:
        db.end(unguarded("it was lost"))


def _wait_for_turn(db: Session, lock_monitor: LockMonitor) -> None:
    """The session holds nothing by now. Another try before the other is done would be wasted."""
    until = min(time.monotonic() + db.timeout.total_seconds(), db.table_limit.ends_at)
    with suppress(sa.exc.SQLAlchemyError):
        while lock_monitor.sees_contention():
            if time.monotonic() > until:
                raise ConnectionLost(f"{GaveWay()}, which outlasted the time limit")
            time.sleep(_SECONDS_BETWEEN_LOOKS)
