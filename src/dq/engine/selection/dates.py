"""Where the run's date stands in a suite's SQL, and what it picks there."""

from collections.abc import Callable
from dataclasses import dataclass

from dq.checks.base.scope import Batch
from dq.db.users_sql import UsersSql
from dq.project.suites import Check, Suite
from dq.project.suites.syntax import SqlPart


@dataclass(frozen=True)
class Dates:
    batch: Batch
    suite: Suite

    def split(self, where: str | None) -> tuple[list[str], list[str]]:
        """Its terms that hold no date placeholder, and those that do."""
        if not where or not (dates := self.suite.dates_in.get(where.strip())):
            return [], []
        terms = self._parsed(where).conjuncts
        dated = [term for term in terms if any(date in term for date in dates)]
        return [term for term in terms if term not in dated], dated

    def on_any_day(self, where: str | None) -> str | None:
        plain, dated = self.split(where)
        return " AND ".join(f"({term}\n)" for term in plain) if dated else where

    def terms(self, check: Check) -> list[str]:
        """The dated ones, of its own `where` and its suite's."""
        return [*self.split(self.suite.where)[1], *self.split(check.where)[1]]

    def columns(self, check: Check) -> tuple[str, ...]:
        """Those that its dated terms name."""
        fields, terms = self.batch.table.fields, map(self._parsed, self.terms(check))
        return tuple(dict.fromkeys(name for term in terms for name in term.columns_among(fields)))

    def are_told_by_rows(self, check: Check) -> bool:
        """Whether they only pick rows, by the rows' own columns, so that a row is one day's."""
        terms = map(self._parsed, self.terms(check))
        queries = check.kind.sql_in(check.arguments, SqlPart.QUERY)
        written = check.kind.sql_in(check.arguments, SqlPart.ANY_SQL)
        return (
            not check.by
            and all(t.columns and t.depends_only_on(self.batch.table.fields, []) for t in terms)
            and all(
                sql in queries and self.widened(sql, lambda column: "NULL") != sql
                for sql in written
                if sql.strip() in self.suite.dates_in
            )
        )

    def widened(self, query: str, values: Callable[[str], str]) -> str:
        """If its dates only pick a period of a column, also on the rows with `values` there."""
        # GX has taken off any closing semicolon.
        written = self.suite.dates_in.items()
        dates = {date for text, some in written if text.startswith(query.strip()) for date in some}
        if not dates:
            return query
        own = set(map(str.lower, self.batch.table.fields))
        table = "dq_batch" if "{batch}" in query else self.batch.table.name
        wider = self._parsed(query.replace("{batch}", "dq_batch")).beyond_its_day(
            table, dates, lambda column: values(column) if column.lower() in own else None
        )
        return wider.replace("dq_batch", "{batch}")

    def _parsed(self, sql: str) -> UsersSql:
        return UsersSql.on(self.batch.db.connection, sql)
