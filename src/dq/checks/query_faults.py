"""What makes a row of a user's query bad: the values that it tests, shown or not."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import sqlalchemy as sa
from sqlglot import exp

from dq.checks.base.identity import Identity, JudgedColumns
from dq.checks.base.scope import Scope
from dq.db.column import Sql
from dq.db.errors import QueryError
from dq.db.lineage import origins
from dq.db.table import numbered, select
from dq.db.users_sql import THE_CLOCK, UsersSql, takes_a_value
from dq.model.cells import plain
from dq.model.exact_json import to_json
from dq.model.results import UNTRACED
from dq.model.row_ids import OF_QUERY, Judged, spelled
from dq.project.suites.syntax import SqlPart

_CHANGING_CALL = re.compile("time|date|now|rand|uuid", re.IGNORECASE)


def judged_rows(
    scope: Scope, query: str, on_stored: str, names: list[str], identity: Identity
) -> Iterator[tuple[list[Any], Judged]]:
    """`on_stored` is the query without a load's rows, by which its columns are traced."""
    db, table = scope.db, scope.batch.table
    (text,) = scope.sql(SqlPart.QUERY)
    written = UsersSql.on(db.connection, text.replace("{batch}", "dq_batch"))
    # They differ only in a load, and each costs a probe.
    widened = {each: _with_tested(scope, each, names) for each in dict.fromkeys((query, on_stored))}
    query, every = widened[query]
    traced = origins(db, widened[on_stored][0], every, db.table, verbatim=True)
    # A row's own values are looked up by name, so that only a mark on one of them hides its fault.
    own = {table.name} if identity.places and not _reads_twice(written, table.name) else set()
    # With no key, what it selects is in its id.
    passed_over = _changing(written, names) if identity.places else set(range(len(names)))
    others = [
        place
        for place, behind in enumerate(traced)
        if {origin.table for origin in behind} - own
        and (place not in passed_over if place < len(names) else behind != [UNTRACED])
    ]
    columns: list[Sql] = [sa.column(f"c{n}") for n in range(len(every))]
    bad = sa.text(numbered(query, len(every), "*").replace(":", "\\:")).columns(*columns).subquery()
    rows: sa.FromClause = bad
    judged = JudgedColumns([])
    if identity.places:
        named = (name for name in written.columns_among(table.fields) if name not in identity.names)
        judged = scope.judging(map(table.column, named))
        keys = zip(identity.names, identity.places, strict=True)
        rows = bad.outerjoin(table.sql, sa.and_(*(table.sql.c[k] == bad.c[n] for k, n in keys)))
    with db.streaming(select(*bad.c, *judged.parts).select_from(rows), at_a_time=1) as found:
        for row in found:
            rest = to_json([spelled(row[n]) for n in others]) if others else None
            yield plain(row[: len(names)]), {**judged.read(row[len(every) :]), OF_QUERY: rest}


def _with_tested(scope: Scope, query: str, names: list[str]) -> tuple[str, list[str]]:
    """The query that also selects what its own WHERE and joins test, and its columns' names."""
    sql = UsersSql.on(scope.db.connection, query)
    tested = {f"dq_tested{n}": column for n, column in enumerate(_tested(sql))}
    for before, token in pairwise(sql.outer_tokens() if tested else ()):
        if token.token_type.name == "FROM" and before.token_type.name != "DISTINCT":
            more = "".join(f", {column} AS {name}" for name, column in tested.items())
            wider = f"{query[: token.start]}{more} {query[token.start :]}"
            # SQLite lets a WHERE name an alias, which cannot be selected again.
            with suppress(QueryError):
                scope.db.probe(wider)
                return wider, [*names, *tested]
    return query, names


def _tested(sql: UsersSql) -> list[str]:
    """None where one more column would change its rows."""
    if not isinstance(tree := sql.tree, exp.Select) or tree.args.get("distinct"):
        return []
    summing = (node for node in tree.find_all(exp.AggFunc, exp.Group) if node.parent_select is tree)
    if any(not node.find_ancestor(exp.Window) for node in summing):
        return []
    columns = (
        sql.text[column.parts[0].meta["start"] : column.parts[-1].meta["end"] + 1]
        for clause in tree.find_all(exp.Where, exp.Join)
        for column in clause.find_all(exp.Column)
        if column.parent_select is tree
    )
    return list(dict.fromkeys(columns))


def _reads_twice(sql: UsersSql, table: str) -> bool:
    tables = sql.tree.find_all(exp.Table) if sql.tree else ()
    return sum(each.name in {table, "dq_batch"} for each in tables) > 1


def _changing(sql: UsersSql, names: Sequence[str]) -> set[int]:
    """The places of the columns that change by themselves, as an age does."""
    aliases: set[str] = set()

    def changes(expression: exp.Expr) -> bool:
        return any(
            (isinstance(node, exp.Column) and node.name.lower() in aliases) or _reads_clock(node)
            for node in expression.walk()
        )

    if sql.tree is None:
        return set()
    # Inner queries come first.
    for alias in reversed(list(sql.tree.find_all(exp.Alias))):
        if changes(alias):
            aliases.add(alias.alias.lower())
    shown = sql.tree.selects if isinstance(sql.tree, exp.Query) else []
    by_place = {n for n, each in enumerate(shown) if len(shown) == len(names) and changes(each)}
    return by_place | {n for n, name in enumerate(names) if name.lower() in aliases}


def _reads_clock(node: exp.Expr) -> bool:
    if node.is_string:
        return bool(THE_CLOCK.fullmatch(node.name))
    name = node.name if isinstance(node, exp.Anonymous) else node.key
    return (
        isinstance(node, exp.Func) and bool(_CHANGING_CALL.search(name)) and not takes_a_value(node)
    )
