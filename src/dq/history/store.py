import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from dq.history import database
from dq.history.changes import compared
from dq.history.readings import spare
from dq.history.schema import check_results, marks, results, state, suites
from dq.model.exact_json import from_json, to_json
from dq.model.names import SuiteId
from dq.model.results import CheckResult, Run, Status, TableResult
from dq.model.scales import as_number
from dq.model.wording import tally
from dq.project.settings import Settings

_NEWEST_FIRST = (results.c.checked_at.desc(), results.c.revision.desc())


class Summary(NamedTuple):
    """A result without its checks, which is cheap to list."""

    result: TableResult
    tally: str
    number: int
    """Counts the results of one suite from 0. A retry keeps the number."""
    revision: int
    """Counts all that was ever recorded."""


class Point(NamedTuple):
    """A check's bad rows or observed value in one run, and its bounds then."""

    revision: int
    status: Status
    figure: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class History:
    connection: sa.Connection

    @classmethod
    @contextmanager
    def open(cls, settings: Settings) -> Iterator[Self]:
        with database.connect(settings.history_url.get_secret_value()) as connection:
            yield cls(connection)

    def locked(self) -> AbstractContextManager[None]:
        """One transaction, during which nobody else records or publishes."""
        return database.locked(self.connection)

    def record(self, new: Sequence[TableResult]) -> list[TableResult]:
        """Stores each result in place of any that its run had for the same suite."""
        with self.locked():
            return [self._record(result) for result in new]

    def rewrite(self, summary: Summary, result: TableResult) -> None:
        """Its new revision makes the sites write its pages again. Call it while `locked`."""
        self._insert(result, self._delete(summary))

    def state(self) -> tuple[str, int]:
        """The history's own id, and its newest revision."""
        identity, revision = self.connection.execute(state.select()).one()
        return identity, revision

    def suites(self) -> list[SuiteId]:
        listed = self.connection.execute(sa.select(suites.c.source, suites.c.suite))
        return sorted(SuiteId(*row) for row in listed)

    def results(
        self,
        of: Sequence[SuiteId] | None = None,
        *,
        run_id: str | None = None,
        dag_id: str | None = None,
        limit: int | None = None,
    ) -> list[TableResult]:
        """Whole results, the newest first."""
        conditions = [
            *([sa.tuple_(results.c.source, results.c.suite).in_(of)] if of else []),
            *([results.c.run_id == run_id] if run_id else []),
            *([results.c.dag_id == dag_id] if dag_id else []),
        ]
        return [self.whole(summary) for summary in self._summaries(*conditions, limit=limit)]

    def whole(self, summary: Summary) -> TableResult:
        query = sa.select(check_results.c.document).filter_by(revision=summary.revision)
        documents = self.connection.scalars(query.order_by(check_results.c.position))
        return replace(summary.result, checks=[from_json(d, CheckResult) for d in documents])

    def recent(self, suite: SuiteId, limit: int | None) -> list[Summary]:
        """The newest first."""
        return self._summaries(_of(suite), limit=limit)

    def last_checked(self, suite: SuiteId, or_refused_load: bool = True) -> TableResult | None:
        """The newest result in which checks ran."""
        only = [] if or_refused_load else [~results.c.of_refused_load]
        found = self._summaries(_of(suite), results.c.tally != "", *only, limit=1)
        return self.whole(found[0]) if found else None

    def refused_login(self, source: str, run: Run) -> TableResult | None:
        """A result of this run in which the source refused the login."""
        of_run = results.c.run_id == run.id, results.c.dag_id == (run.dag_id or "")
        unchecked = self._summaries(*of_run, results.c.source == source, results.c.tally == "")
        return next((each.result for each in unchecked if each.result.login_refused), None)

    def numbered(self, suite: SuiteId, numbers: range) -> list[Summary]:
        return self._summaries(_of(suite), results.c.number.between(numbers[0], numbers[-1]))

    def number_before(self, suite: SuiteId, number: int | None = None) -> int | None:
        """The highest number that is kept, or the highest below `number`."""
        query = sa.select(sa.func.max(results.c.number)).where(_of(suite))
        below = [] if number is None else [results.c.number < number]
        found: int | None = self.connection.scalar(query.where(*below))
        return found

    def number_after(self, suite: SuiteId, number: int) -> int | None:
        query = sa.select(sa.func.min(results.c.number))
        found: int | None = self.connection.scalar(
            query.where(_of(suite), results.c.number > number)
        )
        return found

    def since(self, revision: int) -> list[Summary]:
        listed = self.connection.execute(results.select().where(results.c.revision > revision))
        return [_summary(row) for row in listed]

    def series(self, of: Sequence[Summary]) -> dict[str, list[Point]]:
        """For each check's id, its points in these results."""
        columns = (check_results.c[name] for name in ("check_id", *Point._fields))
        query = sa.select(*columns).where(check_results.c.revision.in_([s.revision for s in of]))
        points = defaultdict(list)
        for check_id, revision, status, *figures in self.connection.execute(query):
            points[check_id].append(Point(revision, Status(status), *figures))
        return points

    def prune(self, before: dt.datetime) -> list[Summary]:
        """Deletes older results, but never a suite's last. Call it while `locked`."""
        old = self._summaries(results.c.checked_at < before)
        last = {self.recent(suite, 1)[0].revision for suite in {each.result.id for each in old}}
        pruned = [summary for summary in old if summary.revision not in last]
        for summary in pruned:
            spare(self.connection, summary.result.id, summary.revision)
            self._delete(summary)
        return pruned

    def _summaries(self, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Summary]:
        query = results.select().where(*where).order_by(*_NEWEST_FIRST).limit(limit)
        return [_summary(row) for row in self.connection.execute(query)]

    def _record(self, result: TableResult) -> TableResult:
        run = {"run_id": result.run.id, "dag_id": result.run.dag_id or ""}
        same_run = (results.c[column] == value for column, value in run.items())
        earlier_try = self._summaries(_of(result.id), *same_run)
        number = self._delete(earlier_try[0]) if earlier_try else self._next_number(result.id)
        before = self.last_checked(result.id, result.of_refused_load)
        if before and result.checks and result.origins != before.origins:
            # What is now known of a view may show that its earlier results hold too much.
            self.connection.execute(marks.delete().filter_by(source=result.source))
        result = compared(result, before)
        self._insert(result, number)
        return result

    def _insert(self, result: TableResult, number: int) -> None:
        bump = state.update().values(revision=state.c.revision + 1).returning(state.c.revision)
        revision = self.connection.scalar(bump)
        self.connection.execute(
            results.insert().values(
                revision=revision,
                source=result.source,
                suite=result.suite,
                number=number,
                run_date=result.run.date,
                checked_at=result.checked_at,
                status=result.status.value,
                of_refused_load=result.of_refused_load,
                tally=tally(result),
                document=to_json(replace(result, checks=[])),
                run_id=result.run.id,
                dag_id=result.run.dag_id or "",
            )
        )
        rows = [
            {"revision": revision, "position": position, **_check_row(check)}
            for position, check in enumerate(result.checks)
        ]
        if rows:
            self.connection.execute(check_results.insert(), rows)

    def _next_number(self, suite: SuiteId) -> int:
        key = {"source": suite.source, "suite": suite.name}
        number = self.connection.scalar(sa.select(suites.c.results_so_far).filter_by(**key)) or 0
        change = suites.update().filter_by(**key) if number else suites.insert().values(**key)
        self.connection.execute(change.values(results_so_far=number + 1))
        return number

    def _delete(self, summary: Summary) -> int:
        for table in (check_results, results):
            self.connection.execute(table.delete().filter_by(revision=summary.revision))
        return summary.number


def _of(suite: SuiteId) -> sa.ColumnElement[bool]:
    return (results.c.source == suite.source) & (results.c.suite == suite.name)


def _summary(row: sa.Row[Any]) -> Summary:
    return Summary(from_json(row.document, TableResult), row.tally, row.number, row.revision)


def _check_row(check: CheckResult) -> dict[str, Any]:
    figures: dict[str, object]
    if check.counts_rows:
        figures = {"figure": check.unexpected_count, "low": None, "high": None}
    else:
        exactly = check.arguments.get("value")
        figures = {
            "figure": check.observed_value,
            "low": check.arguments.get("min_value", exactly),
            "high": check.arguments.get("max_value", exactly),
        }
    if check.bounds:
        figures["low"], figures["high"] = check.bounds
    numbers = {key: as_number(figure) for key, figure in figures.items()}
    return {
        "check_id": check.id,
        "status": check.status.value,
        "document": to_json(check),
        **{key: None if number is None else float(number) for key, number in numbers.items()},
    }
