"""From an address to an engine. Every connection that dq opens starts here."""

from typing import Any

import sqlalchemy as sa

from dq.model.errors import DqError


def engine_for(url: sa.URL, **options: Any) -> sa.Engine:
    if url.drivername.endswith("+psycopg") and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": "10"})
    if url.drivername.endswith("+psycopg"):
        # Behind a pooler, the next transaction may find another's prepared statements, or none.
        options["connect_args"] = {**options.get("connect_args", {}), "prepare_threshold": None}
    try:
        return sa.create_engine(url, poolclass=sa.NullPool, **options)
    except (ImportError, sa.exc.NoSuchModuleError):
        raise DqError(
            f"no driver for {url.get_backend_name()}:// is installed; "
            "dq-stack[postgres] and dq-stack[bigquery] bring two"
        ) from None
    except (ValueError, TypeError):
        raise DqError(
            f"one of the url's options has a wrong value: {', '.join(url.query)}"
        ) from None
