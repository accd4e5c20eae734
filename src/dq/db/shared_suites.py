"""Keeps a source that uses another's suites away from that one's data."""

import re
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa

from dq.db.adapters import url_of
from dq.db.session import Session
from dq.db.users_sql import UsersSql
from dq.model.errors import DqError
from dq.project.sources import Source
from dq.project.suites import Suite

_CATALOGUES = {"information_schema", "performance_schema", "mysql", "sys", "pg_catalog"}


def assert_reads_own_data(db: Session, source: Source, suite: Suite) -> None:
    """In staging, `shop.orders` would be production's table.

    Two addresses may be one server, so the names alone decide.
    """
    if not source.lender or source.path:
        return
    url, theirs = url_of(source), _url_if_known(source.lender)
    home = db.connection.dialect.default_schema_name or ""
    is_database = home == url.database
    if not (is_database or (theirs and _database(theirs) == _database(url))):
        return
    lenders = (theirs.database or "").lower() if theirs and is_database else ""
    table = db.find(suite.table)
    own = table.schema if table else None
    for schema in filter(None, [own, *sorted(set(_schemas_read(db, suite)))]):
        # A third database may hold what both look up. The table itself is never both's.
        is_doubtful = (schema == own or not lenders) and _is_written_out(schema, suite)
        is_theirs = schema.lower() == lenders or (is_doubtful and schema.lower() not in _CATALOGUES)
        if is_theirs and schema != home:
            raise DqError(
                f"{source.name} uses the suites of {source.suites}, and {suite.id.name} would "
                f"reach into {schema}, which is not its own. Leave `{schema}.` out, or write "
                "`{{ vars.database }}.` and give each source its own under `vars`"
            )


def _url_if_known(source: Source) -> sa.URL | None:
    with suppress(DqError):
        return url_of(source)
    return None


def _database(url: sa.URL) -> object:
    return url.host, url.port, url.database


def _is_written_out(schema: str, suite: Suite) -> bool:
    """Not as `vars` give it, which each source has for itself."""
    written = f"{suite.id.name} {suite.written}"
    return bool(re.search(rf"(?<![\w$}}]){re.escape(schema)}\W?\s*\.", written, re.I))


def _schemas_read(db: Session, suite: Suite) -> Iterator[str]:
    for check in suite.checks:
        for parent in check.parents:
            yield db.split_column(parent)[0].rpartition(".")[0]
        if key := check.kind.other_table:
            yield str(check.arguments.get(key, "")).rpartition(".")[0]
    for sql in suite.sql:
        tables = UsersSql.on(db.connection, sql).tables
        if tables is None:
            yield from re.findall(r"([\w$]+)\W?\s*\.", sql)
        else:
            yield from (table.schema or "" for table in tables)
