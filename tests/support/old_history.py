"""Histories as they were stored before their results were packed."""

from contextlib import contextmanager
from dataclasses import replace

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from dq.history import database
from dq.history.documents import figures_of, rows_of
from dq.model.exact_json import to_json


@contextmanager
def at_revision(url, revision):
    """A connection to a new history, within a transaction."""
    with database._engine(url).connect() as connection, database.locked(connection):
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(database._MIGRATIONS))
        command.upgrade(config, revision)
        yield connection


def store(connection, recorded):
    """At revisions 0005 to 0010. The results are the oldest first."""
    tables = sa.MetaData()
    tables.reflect(connection, only=["results", "check_results", "suites", "state"])
    results, checks, suites, state = map(
        tables.tables.get, ["results", "check_results", "suites", "state"]
    )
    so_far = {}
    for revision, result in enumerate(recorded, 1):
        so_far[result.id] = so_far.get(result.id, 0) + 1
        _, row = rows_of(result, so_far[result.id] - 1, revision)
        row["document"] = to_json(replace(result, checks=[]))
        row["checked_at"] = result.checked_at.replace(tzinfo=None)
        connection.execute(results.insert(), {c.name: row[c.name] for c in results.c})
        rows = [
            {"revision": revision, "position": position, "check_id": c.id, "document": to_json(c)}
            | dict(zip(["status", "figure", "low", "high"], figures_of(c), strict=True))
            for position, c in enumerate(result.checks)
        ]
        if rows:
            connection.execute(checks.insert(), rows)
    connection.execute(suites.insert().values([(*suite, n) for suite, n in so_far.items()]))
    connection.execute(state.update().values(revision=sum(so_far.values())))
