"""The `sql` check: a query of the user's, whose rows are the bad rows."""

import re

import sqlalchemy as sa
from pydantic import Field

from dq.checks.base.arguments import Arguments, CountsRows
from dq.checks.base.collecting import Collected, tracker_of
from dq.checks.base.finding import Finding, Measuring, OtherRows
from dq.checks.base.identity import Identity
from dq.checks.base.registry import Cost, kind
from dq.checks.base.scope import Scope
from dq.checks.query_faults import judged_rows
from dq.db.column import Sql
from dq.db.lineage import origins
from dq.db.table import numbered
from dq.db.users_sql import UsersSql
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.model.results import MAX_SAMPLES, Origin, Samples
from dq.model.row_ids import MAX_REMEMBERED
from dq.project.suites.syntax import ShortName, SqlPart

QUERY = "unexpected_rows_query"
_COMMENTS = r"(?:\s|--[^\n]*\n|#[^\n]*\n|/\*(?!!).*?\*/)*+"
_START = re.compile(rf"{_COMMENTS}(?:(WITH\b(?:\s+RECURSIVE\b)?)|SELECT\b|\()", re.I | re.S)


class _Sql(CountsRows, validate_by_name=True):
    unexpected_rows_query: str = Field(
        alias="query", description="A SELECT of the bad rows. {batch} stands for the table."
    )


def is_select(query: str) -> bool:
    return bool(_START.match(query))


def _check_query(arguments: Arguments) -> None:
    if not is_select(arguments[QUERY]):
        raise DqError("the query must be a SELECT of the bad rows")


@kind(
    "unexpected_rows_expectation",
    "No row may be found by {unexpected_rows_query}",
    QUERY,
    short=ShortName("sql", _Sql, "A query finds no bad rows."),
    sql={QUERY: SqlPart.QUERY},
    check=_check_query,
    beyond_gx=("max_bad_rows",),
    portable=True,
    cost=Cost.QUERY,
)
def no_rows(scope: Scope) -> Measuring:
    yield ()
    db, query = scope.db, runnable(scope)
    names, rows = db.first_rows(query, MAX_SAMPLES + 1)
    count = len(rows) if len(rows) <= MAX_SAMPLES else db.count_rows(query, len(names))

    def passes_with(bad: int) -> bool:
        if most := scope.arguments.get("max_bad_rows"):
            return bool(bad <= most)
        return scope.gx.passes({f"{QUERY}.table": [], f"{QUERY}.row_count": bad})

    traced = traced_columns(scope, names) if rows else []
    copied = traced_columns(scope, names, verbatim=True) if rows else []
    identity = Identity.of_query(scope.batch.table, names, copied)
    collected = Collected(tracker_of(scope, identity))
    with collected.noting_errors():
        if 0 < count <= MAX_REMEMBERED and scope.memory.wants_faults:
            on_stored = _with_batch(scope.moved_from or scope)
            for cells, judged in judged_rows(scope, query, on_stored, names, identity):
                collected.add(cells, cells, judged)
        elif len(rows) < count <= MAX_REMEMBERED:
            with db.streaming(query, at_a_time=1) as every:
                for cells in (plain(list(row)) for row in every):
                    collected.add(cells, cells, {})
        else:
            for first in rows:
                collected.add(first, first, {})
    found = OtherRows(
        count,
        passes_with=passes_with,
        collected=collected,
        as_samples=lambda taken: Samples(names, [*map(list, taken)], origins=traced),
        query=query,
        in_table=lambda: _by_key(scope, query, copied),
    )
    return Finding(passes_with(count), found)


def runnable(scope: Scope) -> str:
    """The check's query, on the rows that it checks."""
    query = _with_batch(scope)
    # As a subquery it can be nothing but a SELECT: no INTO OUTFILE, and no WITH ... DELETE.
    scope.db.probe(query)
    return query


def traced_columns(scope: Scope, names: list[str], verbatim: bool = False) -> list[list[Origin]]:
    """The origins of each column that the check's query gives, which are in stored tables."""
    query = _with_batch(scope.moved_from or scope)
    return origins(scope.db, query, names, scope.db.table, verbatim)


def _by_key(scope: Scope, query: str, traced: list[list[Origin]]) -> Sql | None:
    """Picks the table's rows that the query found, if it gives one of their keys."""
    table = scope.batch.table
    for key in table.unique_keys:
        wanted = [[Origin(table.name, name)] for name in key.columns]
        if all(origin in traced for origin in wanted):
            keys = ", ".join(f"c{traced.index(origin)}" for origin in wanted)
            found = f"({numbered(query, len(traced), keys)})"
            ours = sa.tuple_(*(table.sql.c[name] for name in key.columns))
            return ours.op("IN", is_comparison=True)(sa.literal_column(found))
    return None


def _with_batch(scope: Scope) -> str:
    """`{batch}` becomes a name, so that the query may or may not give it an alias."""
    (written,) = scope.sql(SqlPart.QUERY)
    query = UsersSql.on(scope.db.connection, written).statement
    table, is_filtered = scope.batch.table, scope.where or scope.batch.where
    stored = scope.db.quoted(table.name, table.schema)
    query = query.replace("{batch}", "dq_batch" if is_filtered else stored)
    query = scope.batch.lens.redirected(query)
    if not is_filtered:
        return query
    rows = scope.db.as_typed(scope.all_columns())
    start = _START.match(query)
    if start and start[1]:
        return f"{start[0]} dq_batch AS ({rows}),{query[start.end() :]}"
    return f"WITH dq_batch AS ({rows})\n{query}"
