"""The `sql` check: a query of the user's, whose rows are the bad rows."""

import re
from functools import partial

from pydantic import Field

from dq.db.lineage import origins
from dq.db.table import Table
from dq.db.users_sql import UsersSql
from dq.engine.kinds.arguments import Arguments
from dq.engine.kinds.registry import kind
from dq.engine.scope import Finding, Measuring, Scope
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.model.results import MAX_SAMPLES, Samples
from dq.project.suites.syntax import Options, ShortName

_QUERY = "unexpected_rows_query"
_COMMENTS = r"(?:\s|--[^\n]*\n|#[^\n]*\n|/\*(?!!).*?\*/)*+"
_START = re.compile(rf"{_COMMENTS}(?:(WITH\b(?:\s+RECURSIVE\b)?)|SELECT\b|\()", re.I | re.S)


class _Sql(Options, validate_by_name=True):
    unexpected_rows_query: str = Field(
        alias="query", description="A SELECT of the bad rows. {batch} stands for the table."
    )


def _check_query(arguments: Arguments) -> None:
    if not _START.match(arguments[_QUERY]):
        raise DqError("the query must be a SELECT of the bad rows")


@kind(
    "unexpected_rows_expectation",
    "No row may be found by {unexpected_rows_query}",
    _QUERY,
    short=ShortName("sql", _Sql, "A query finds no bad rows."),
    sql=(_QUERY,),
    check=_check_query,
    portable=True,
)
def no_rows(scope: Scope) -> Measuring:
    yield ()
    db, query = scope.db, _with_batch(scope)
    # As a subquery it can be nothing but a SELECT: no INTO OUTFILE, and no WITH ... DELETE.
    db.rows(f"SELECT EXISTS ({query}\n) LIMIT 0")
    names, rows = db.first_rows(query, MAX_SAMPLES + 1)
    count = len(rows) if len(rows) <= MAX_SAMPLES else db.count_rows(query, len(names))
    metrics = {"unexpected_rows_query.table": [], "unexpected_rows_query.row_count": count}
    finding = Finding(scope.gx.passes(metrics), count, query=query)
    if rows:
        cells = [plain(list(row)) for row in rows[:MAX_SAMPLES]]
        traced = origins(db, query, names, partial(_table, scope))
        finding.samples = Samples(names, cells, origins=traced)
    return finding


def _table(scope: Scope, name: str) -> Table:
    """A load's stand-in goes by the name of its table, whose marks hold for it."""
    own = scope.batch.table
    is_own = name == ".".join(filter(None, (own.schema, own.name)))
    return own if is_own else scope.db.table(name)


def _with_batch(scope: Scope) -> str:
    """`{batch}` becomes a name, so that the query may or may not give it an alias."""
    query = UsersSql.on(scope.db.connection, scope.arguments[_QUERY]).statement
    table, quoted = scope.batch.table, scope.db.quoted
    stored = quoted(table.name, table.schema)
    named = (
        [f"{quoted(table.stands_for, None)} AS (SELECT * FROM {stored})"]
        if table.stands_for
        else []
    )
    if scope.where or scope.batch.where:
        named.append(f"dq_batch AS ({scope.db.as_typed(scope.all_columns())})")
        query = query.replace("{batch}", "dq_batch")
    else:
        query = query.replace("{batch}", quoted(table.stands_for, None) or stored)
    if not named:
        return query
    start = _START.match(query)
    if start and start[1]:
        return f"{start[0]} {', '.join(named)},{query[start.end() :]}"
    return f"WITH {', '.join(named)}\n{query}"
