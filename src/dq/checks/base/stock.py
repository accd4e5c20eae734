"""Checks on GX's own SQL, inside our snapshot: plugins, and those on an unfamiliar database."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from dq.checks.base.common import each_row, not_ignored
from dq.checks.base.finding import Counted, Finding, Measuring, Observed
from dq.checks.base.scope import Scope
from dq.db.column import Sql
from dq.db.errors import crashed
from dq.model.cells import plain
from dq.model.errors import DqError


def in_place_of_ours(scope: Scope) -> Measuring:
    for number in _numbers(scope.arguments):
        if Decimal(repr(float(number))) != number:
            raise DqError(f"on this database GX's SQL is used, which would round {number}")
    finding = yield from by_stock_gx(scope)
    caveat = "judged by GX's own SQL, so values compare as this database compares them"
    return replace(finding, caveat=caveat)


def _numbers(written: object) -> Iterator[int | Decimal]:
    if isinstance(written, int | Decimal):
        yield written
    elif isinstance(written, dict | list):
        for item in written.values() if isinstance(written, dict) else written:
            yield from _numbers(item)


def by_stock_gx(scope: Scope) -> Measuring:
    columns: dict[str, Sql] = {
        c.name: c for c in scope.batch.table.sql.c if c.name != scope.batch.table.line
    }
    columns |= {column.name: column.text for column in scope.columns if column.path}
    rows = scope.select().add_columns(*(sql.label(name) for name, sql in columns.items()))
    queries = ExitStack()
    with _guarded(scope), queries:
        stock = scope.gx.stock(scope.db.connection, rows)
        _enter_queries(stock.engine, scope, queries)
        condition = stock.bad_rows()
    if condition is not None:
        bad = _reading(condition, columns)
        several = "ignore_row_if" in scope.arguments
        checked = not_ignored(scope) if several else scope.column.present | bad
        return (yield from each_row(scope, sa.not_(bad), checked))
    yield ()
    with _guarded(scope), queries:
        outcome = stock.outcome()
    observed = Observed(plain(outcome.result.get("observed_value")))
    count = outcome.result.get("unexpected_count")
    if most := scope.arguments.get("max_bad_rows"):
        if count is None:
            raise DqError("max_bad_rows cannot be used: this check gives no count of bad rows")
        return Finding(int(count) <= most, Counted(int(count)), observed)
    return Finding(bool(outcome.success), None if count is None else Counted(int(count)), observed)


def _enter_queries(engine: sa.Engine, scope: Scope, last: ExitStack) -> None:
    """GX's queries bypass the snapshot's `streaming`. Each is timed until the next begins."""

    @sa.event.listens_for(engine, "before_cursor_execute", named=True)
    def enter(statement: str, context: Any, **_: object) -> None:
        last.close()
        built = context.invoked_statement
        last.enter_context(scope.db.log.around(statement if built is None else built, nullcontext))


@contextmanager
def _guarded(scope: Scope) -> Iterator[None]:
    """GX and plugins can raise anything, and that must end only its own check."""
    with scope.db.timed():
        try:
            yield
        except Exception as error:
            scope.db.recover()
            raise crashed(error) from None
    scope.db.assert_patterns_ran()


def _reading(condition: Sql, columns: dict[str, Any]) -> Sql:
    """The plugin's condition, with its bare column names bound to our table."""
    by_name = {name.lower(): column for name, column in columns.items()}

    def bind(element: Any, **_: Any) -> Any:
        is_name = isinstance(element, sa.ColumnClause) and not element.is_literal
        return by_name.get(element.name.lower()) if is_name else None

    return sa.sql.visitors.replacement_traverse(condition, {}, bind)
