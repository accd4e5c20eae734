"""From an address to an engine. Every connection that dq opens starts here."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from math import inf
from typing import Any, TypeVar

import sqlalchemy as sa

from dq.model.errors import DqError

T = TypeVar("T")

_SECONDS_KNOWN = 0.5


@dataclass
class _Kept:
    engines: dict[object, sa.Engine] = field(default_factory=dict)
    spares: dict[sa.Engine, sa.Connection] = field(default_factory=dict)


_kept: ContextVar[_Kept | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_connections() -> Iterator[None]:
    """One table's connections serve the next, for a job of many."""
    kept = _Kept()
    before = _kept.set(kept)
    try:
        yield
    finally:
        _kept.reset(before)
        for spare in kept.spares.values():
            spare.invalidate()
        for engine in kept.engines.values():
            engine.dispose()


def kept_engine(make: Callable[..., sa.Engine], url: object, **options: Any) -> sa.Engine | None:
    """In such a job, for sessions that set all that they rely on."""
    if (kept := _kept.get()) is None:
        return None
    if (key := (make, url, *options.items())) not in kept.engines:
        # The server ends a connection that has been idle for a few seconds.
        pool = {
            "poolclass": sa.QueuePool,
            "pool_size": 1,
            "max_overflow": -1,
            "pool_pre_ping": True,
        }
        kept.engines[key] = make(url, **options, pool=pool)
    return kept.engines[key]


def put_aside(connection: sa.Connection) -> None:
    """Keeps it as it is set up, for `take_spare`, if its engine is kept. Or else closes it."""
    kept, engine = _kept.get(), connection.engine
    is_wanted = kept and engine in kept.engines.values() and engine not in kept.spares
    if kept and is_wanted and not connection.invalidated:
        kept.spares[engine] = connection
    else:
        discard(connection)


def discard(connection: sa.Connection) -> None:
    """It goes back to no pool, and does not fail if it has been lost."""
    connection.invalidate()
    connection.close()


@contextmanager
def released(connection: sa.Connection) -> Iterator[None]:
    """To be lost after its last query is no fault."""
    try:
        yield
    finally:
        with suppress(sa.exc.DBAPIError):
            connection.close()


def take_spare(engine: sa.Engine) -> sa.Connection | None:
    """It may have been lost meanwhile."""
    return kept.spares.pop(engine, None) if (kept := _kept.get()) else None


def lately(connection: sa.Connection, question: Hashable, ask: Callable[[], T]) -> T:
    """A connection that is used again need not ask again at once."""
    answers, now = connection.info, time.monotonic()
    if now - answers.get(question, (-inf, None))[0] > _SECONDS_KNOWN:
        answers[question] = now, ask()
    answer: T = answers[question][1]
    return answer


def engine_for(url: sa.URL, pool: dict[str, Any] | None = None, **options: Any) -> sa.Engine:
    if url.drivername.endswith("+psycopg") and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": "10"})
    if url.drivername.endswith("+psycopg"):
        # Behind a pooler, the next transaction may find another's prepared statements, or none.
        options["connect_args"] = {**options.get("connect_args", {}), "prepare_threshold": None}
    try:
        return sa.create_engine(url, **(pool or {"poolclass": sa.NullPool}), **options)
    except (ImportError, sa.exc.NoSuchModuleError):
        raise DqError(
            f"no driver for {url.get_backend_name()}:// is installed; "
            "dq-stack[postgres] and dq-stack[bigquery] bring two"
        ) from None
    except (ValueError, TypeError):
        raise DqError(
            f"one of the url's options has a wrong value: {', '.join(url.query)}"
        ) from None
