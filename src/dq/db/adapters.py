"""The table of adapters, and which of them an address asks for."""

import re

import sqlalchemy as sa

from dq.db.adapter import Adapter
from dq.db.bigquery import BIGQUERY
from dq.db.mysql import MYSQL
from dq.db.portable import Portable
from dq.db.postgres import POSTGRES
from dq.db.sqlite import SQLITE
from dq.model.errors import DqError
from dq.project.sources import Source

ADAPTERS = [MYSQL, SQLITE, POSTGRES, BIGQUERY]

# An unescaped @ moves part of a password into the host, which drivers quote in their errors.
_SECOND_AT = re.compile(r"://[^:/]*:[^@]*@.*@", re.DOTALL)


def adapter_for(url: sa.URL) -> Adapter:
    """Of a database that has none, one on which GX writes the SQL of most checks."""
    scheme = url.get_backend_name()
    known = (each for each in ADAPTERS if scheme in map(str.lower, each.names))
    dialect = "tsql" if scheme == "mssql" else scheme
    return next(known, None) or Adapter(names=(scheme,), snapshot=Portable, dialect=dialect)


def adapter_of(source: Source) -> Adapter:
    """Files are read into SQLite."""
    return SQLITE if source.path else adapter_for(url_of(source))


def parsed_url(written: str, what: str) -> sa.URL:
    """The address, with the driver that dq uses for its database. No error quotes any of it."""
    if _SECOND_AT.search(written):
        raise DqError(f"{what} has a second @; in a password, write it as %40")
    try:
        url = sa.make_url(written)
    except (sa.exc.ArgumentError, ValueError):
        raise DqError(f"{what} cannot be read: write dialect://user@host:port/database") from None
    return url.set(drivername=adapter_for(url).driver or url.drivername)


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
