"""From an address to an engine. Every connection that dq opens starts here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import sqlalchemy as sa

from dq.model.errors import DqError

_kept: ContextVar[dict[object, sa.Engine] | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_connections() -> Iterator[None]:
    """One table's connections serve the next, for a job of many."""
    engines: dict[object, sa.Engine] = {}
    before = _kept.set(engines)
    try:
        yield
    finally:
        _kept.reset(before)
        for engine in engines.values():
            engine.dispose()


def reading_engine(make: Callable[..., sa.Engine], url: sa.URL, **options: Any) -> sa.Engine:
    """For sessions that set all that they rely on, and leave nothing behind."""
    if (engines := _kept.get()) is None:
        return make(url, **options)
    if (key := (url, *options.items())) not in engines:
        # The server ends a connection that has been idle for a few seconds.
        pool = {
            "poolclass": sa.QueuePool,
            "pool_size": 2,
            "max_overflow": -1,
            "pool_pre_ping": True,
        }
        engines[key] = make(url, **options, pool=pool)
    return engines[key]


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
