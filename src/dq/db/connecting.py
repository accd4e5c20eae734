"""From an address to an engine. Every connection that dq opens starts here."""

import re
from typing import Any

import sqlalchemy as sa

from dq.model.errors import DqError
from dq.project.sources import Source

_MYSQL, _POSTGRES = "mysql+pymysql", "postgresql+psycopg"
_DRIVERS = {"mysql": _MYSQL, "mariadb": _MYSQL, "postgresql": _POSTGRES, "postgres": _POSTGRES}
# An unescaped @ moves part of a password into the host, which drivers quote in their errors.
_SECOND_AT = re.compile(r"://[^:/]*:[^@]*@.*@", re.DOTALL)


def parsed_url(written: str, what: str) -> sa.URL:
    """The address, with the driver that dq uses for its database. No error quotes any of it."""
    if _SECOND_AT.search(written):
        raise DqError(f"{what} has a second @; in a password, write it as %40")
    try:
        url = sa.make_url(written)
    except (sa.exc.ArgumentError, ValueError):
        raise DqError(f"{what} cannot be read: write dialect://user@host:port/database") from None
    return url.set(drivername=_DRIVERS.get(url.get_backend_name(), url.drivername))


def url_of(source: Source) -> sa.URL:
    """The source's address, with its variables filled in and its password set."""
    if source.path:
        raise DqError(f"source {source.name} is a folder of files, not a database")
    if source.url is None:
        raise DqError(f"source {source.name} is an Airflow connection, so it needs Airflow")
    written = source.expand(source.url)
    try:
        url = parsed_url(written, f"the url of source {source.name}")
    except DqError as error:
        raise DqError(f"{error}; a password under `password` needs no escapes") from None
    password = source.expand(source.password or "")
    return url.set(password=password) if password else url


def engine_for(url: sa.URL, **options: Any) -> sa.Engine:
    if url.drivername == _POSTGRES and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": "10"})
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
