"""Which rows each check reads in the audit of a load, and which of the file's lines it blames."""

from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.errors import QueryError
from dq.db.preview import Preview
from dq.db.schema import Family
from dq.db.table import Table
from dq.db.users_sql import UsersSql
from dq.engine.identity import Roll, lasting_key
from dq.engine.kinds.arguments import allows_bad_rows
from dq.engine.kinds.duplicates import is_proved_by_key, shared_by_repeats
from dq.engine.kinds.queries import QUERY
from dq.engine.kinds.references import parent_of
from dq.engine.kinds.registry import Reach
from dq.engine.scope import Batch, Finding, Scope, users_condition
from dq.engine.stream import Stream
from dq.project.suites import Suite


class Audit:
    def __init__(self, preview: Preview, suite: Suite, batch: Batch) -> None:
        """`batch` is the suite's own, on the future rows."""
        self._preview, self._suite, self._own = preview, suite, batch
        self._sharing = cache(preview.sharing)
        self._batch, self._stream = cache(self._new_batch), cache(Stream)

    def placed(self, scope: Scope) -> Scope:
        """The check, on no more rows than it needs, and on all incoming ones if it judges rows."""
        table = self._table_for(scope)
        dated = [*self._split(self._suite.where)[1], *self._split(scope.where)[1]]
        if dated and scope.gx.kind and scope.gx.kind.reach is Reach.SAME_VALUE:
            scope = replace(scope, period=self._period(table, dated))
        if query := scope.arguments.get(QUERY):
            scope = replace(scope, query=self._on_the_files_days(query))
        return self._on(scope, table, widened=self._judges_rows(scope))

    def on_incoming(self, scope: Scope) -> Scope:
        is_own = self._own.table is self._preview.whole
        return self._on(scope, self._preview.incoming if is_own else self._own.table, widened=True)

    def on_whole(self, scope: Scope) -> Scope:
        return self._on(scope, self._own.table, widened=False)

    def sees_part(self, scope: Scope) -> bool:
        return scope.batch.table is not self._own.table

    def note_lines(self, check: str, scope: Scope, finding: Finding) -> None:
        table, lines = scope.batch.table, array("I", finding.bad_lines)
        if finding.success or not table.line:
            return
        if finding.bad_rows is not None:
            line = table.sql.c[table.line]
            # The verdict stands without its lines.
            with suppress(QueryError):
                lines.extend(_unaccepted_lines(scope, finding, line))
        self._preview.stand_in.bad_lines[self._suite.id.name, check] = lines

    def _table_for(self, scope: Scope) -> Table:
        preview, reach = self._preview, _reach(scope)
        if self._own.table is not preview.whole or reach is Reach.TABLE or self._looks_back(scope):
            return self._own.table
        if scope.memory.accepted and not lasting_key(preview.live):
            # Only the whole table tells an accepted row from one more like it.
            return self._own.table
        if reach is Reach.ROW or is_proved_by_key(scope):
            return preview.incoming
        usable = shared_by_repeats(scope)
        column = max(usable, key=lambda c: preview.live.column(c.name).is_indexed, default=None)
        return self._sharing(column.name) if column else preview.whole

    def _on_the_files_days(self, query: str) -> str:
        db, preview = self._own.db, self._preview
        # GX has taken off any closing semicolon.
        written = self._suite.dates_in.items()
        dates = {date for text, some in written if text.startswith(query.strip()) for date in some}
        if not dates or self._own.table is not preview.whole:
            return query

        def values(column: str) -> str | None:
            if column.lower() not in map(str.lower, preview.live.fields):
                return None
            return f"SELECT {db.quoted(column, None)} FROM ({preview.incoming.query}) dq_file"

        table = "dq_batch" if "{batch}" in query else preview.live.name
        sql = UsersSql.on(db.connection, query.replace("{batch}", "dq_batch"))
        return sql.beyond_its_day(table, dates, values).replace("dq_batch", "{batch}")

    def _looks_back(self, scope: Scope) -> bool:
        """Whether the load can change its verdict on a row that the load leaves alone."""
        own = map(scope.arguments.get, ("condition", "to_where"))
        conditions = filter(None, (self._suite.where, scope.where, *own))
        if any(self._preview.redirected(where) != where for where in conditions):
            return True
        if "to" not in scope.arguments:
            return False
        return bool(self._preview.of(parent_of(scope.db, scope.arguments)[0]).query)

    def _judges_rows(self, scope: Scope) -> bool:
        if query := scope.arguments.get(QUERY):
            sql = UsersSql.on(scope.db.connection, query.replace("{batch}", "dq_batch"))
            return sql.takes_rows_singly("dq_batch")
        return "mostly" in scope.arguments or _reach(scope) is Reach.ROW

    def _on(self, scope: Scope, table: Table, widened: bool) -> Scope:
        batch = self._batch(table, self._where(self._suite.where, table, widened))
        where = self._where(scope.where, table, widened)
        return replace(scope, batch=batch, where=where, stream=self._stream(batch))

    def _new_batch(self, table: Table, where: str | None) -> Batch:
        return replace(self._own, table=table, where=where)

    def _where(self, where: str | None, table: Table, widened: bool) -> str | None:
        plain, dated = self._split(where)
        if dated and widened:
            if table.line and table is not self._preview.incoming:
                plain.append(f"{_all(dated)} OR {table.line} IS NOT NULL")
            where = _all(plain)
        return self._preview.redirected(where) if where else None

    def _split(self, where: str | None) -> tuple[list[str], list[str]]:
        """Its terms that hold no date placeholder, and those that do."""
        if not where or not (dates := self._suite.dates_in.get(where.strip())):
            return [], []
        terms = UsersSql.on(self._own.db.connection, where).conjuncts
        dated = [term for term in terms if any(date in term for date in dates)]
        return [term for term in terms if term not in dated], dated

    def _period(self, table: Table, dated: list[str]) -> tuple[Sql, ...]:
        """The run's rows are one period, and each other day is one."""
        named = UsersSql.on(self._own.db.connection, _all(dated)).columns or set()
        (is_the_runs,) = users_condition(self._preview.redirected(_all(dated)))
        columns = (table.column(name) for name in table.fields if name.lower() in named)
        days = (sa.func.date(c.stored) if c.family is Family.DATETIME else c.key for c in columns)
        return tuple(sa.case((is_the_runs, sa.null()), else_=day) for day in days)


def _unaccepted_lines(scope: Scope, finding: Finding, line: Sql) -> Iterator[int]:
    assert finding.bad_rows is not None
    if not finding.accepted_count:
        with scope.db.streaming(scope.select(line).where(line > 0, finding.bad_rows)) as rows:
            yield from (found for (found,) in rows)
        return
    roll = Roll(scope.batch.identity, scope.memory, scope.batch.policy.privacy.digests)
    # Of rows that are alike, the table's own are the accepted ones.
    query = scope.select(*roll.identity.parts, line).where(finding.bad_rows).order_by(line)
    with scope.db.streaming(query) as rows:
        for row in rows:
            seen = roll.see(row)
            if row[-1] and not (seen and seen.is_accepted):
                yield row[-1]


def _reach(scope: Scope) -> Reach:
    kind = scope.gx.kind
    if kind is None or allows_bad_rows(scope.arguments):
        return Reach.TABLE
    return kind.reach if kind.reads_values else Reach.ROW


def _all(terms: list[str]) -> str:
    return " AND ".join(f"({term}\n)" for term in terms)
