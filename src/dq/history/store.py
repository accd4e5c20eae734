import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from dq.history import database, documents, order, renaming
from dq.history.bad_rows import RowHistory, prune_rows
from dq.history.changes import with_schema_changes
from dq.history.documents import Point, Summary, figures_of
from dq.history.groups import GroupHistory
from dq.history.incidents import IncidentHistory
from dq.history.lifecycle import Lifecycle, Place
from dq.history.readings import ReadingHistory
from dq.history.schema import DOUBTED, FOUND, marks, of_suite, results, state, suites, whose
from dq.history.trends import KEPT_FOR, has_day, roll_up
from dq.history.writes import WriteHistory
from dq.model.baseline import DAYS_KEPT
from dq.model.errors import DqError
from dq.model.figures import Remembered
from dq.model.incidents import Ending, Incident, Trouble
from dq.model.marks import Certainty, Mark
from dq.model.names import SuiteId
from dq.model.renames import Rename
from dq.model.results import CheckResult, Run, Shape, Status, now
from dq.privacy.redacted import Checked, RedactedResult
from dq.project.renames import read_renames
from dq.project.settings import Settings

T = TypeVar("T")

_CHECKS_RAN = results.c.tally != ""
_IN_TIME = ~results.c.is_ahead
_TRIES_AT_ONCE = 200
_OF_SUITE = of_suite(results)
_OF_TABLE = _OF_SUITE & ~results.c.of_refused_load
_OF_RUN = (results.c.run_id == sa.bindparam("run")) & (results.c.dag_id == sa.bindparam("dag"))
_NUMBERED = results.c.number.between(sa.bindparam("low"), sa.bindparam("high"))
_BY_THE_CLOCK, _LAST_TRY_FIRST = [results.c.checked_at.desc()], [results.c.attempt.desc()]
_HIGHEST = sa.select(sa.func.max(results.c.number)).where(_OF_SUITE)
_HIGHEST_BELOW = _HIGHEST.where(results.c.number < sa.bindparam("number"))
_LOWEST_ABOVE = sa.select(sa.func.min(results.c.number)).where(
    _OF_SUITE, results.c.number > sa.bindparam("number")
)
_NEXT_REVISION = state.update().values(revision=state.c.revision + 1).returning(state.c.revision)
_ONE_MORE = suites.update().where(of_suite(suites)).returning(suites.c.results_so_far)
_ONE_MORE = _ONE_MORE.values(results_so_far=suites.c.results_so_far + 1, is_retired=False)


class Changed(NamedTuple):
    suite: SuiteId
    first: int
    revision: int
    has_first: bool
    """Whether the result of that number is among those that changed."""


@dataclass(frozen=True)
class History:
    connection: sa.Connection
    renames: Sequence[Rename] = ()

    @property
    def incidents(self) -> IncidentHistory:
        return IncidentHistory(self.connection)

    def locked(self) -> AbstractContextManager[None]:
        """One transaction, during which nobody else records or publishes."""
        return database.locked(self.connection)

    def try_slot(self, name: str, slot: int) -> bool:
        """Takes one of the numbered locks of this name, if it is free, until the history closes."""
        return database.try_lock(self.connection, name, slot)

    def record(self, new: Sequence[Checked]) -> list[RedactedResult]:
        """Stores the results, and what they do to their tables' incidents."""
        with self.locked():
            return [self._record(each.result, each.remembered) for each in new]

    def rewrite(self, summary: Summary, result: RedactedResult) -> None:
        """Its new revision makes the sites write its pages again. Call it while `locked`."""
        documents.delete(self.connection, summary.revision)
        self._insert(result, summary.number, summary.is_ahead)

    def accept_last_file(self, suite: SuiteId, reason: str) -> Incident:
        """Ends the incident of a load, for which no better file is coming."""
        with self.locked():
            loads = [each for each in self.incidents.open(suite) if each.trouble is Trouble.LOAD]
            if not loads:
                raise DqError(f"nothing is wrong with the last load of {suite}")
            self.incidents.end(loads, Ending.ACCEPTED, reason)
            (summary,) = self.recent(suite, 1)
            self.rewrite(summary, self.whole(summary))
        return loads[0]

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
    ) -> list[RedactedResult]:
        """Whole results, the newest first."""
        conditions = [
            *([sa.tuple_(results.c.source, results.c.suite).in_(of)] if of else []),
            *([results.c.run_id == run_id] if run_id else []),
            *([results.c.dag_id == dag_id] if dag_id else []),
        ]
        return [self.whole(summary) for summary in self._summaries(*conditions, limit=limit)]

    def whole(self, summary: Summary) -> RedactedResult:
        return self.wholes([summary])[0]

    def wholes(self, summaries: Sequence[Summary]) -> list[RedactedResult]:
        checks = documents.checks(self.connection, [each.revision for each in summaries])
        return [replace(each.result, checks=checks.get(each.revision, [])) for each in summaries]

    def result(self, suite: SuiteId, number: int) -> RedactedResult:
        (summary,) = self.numbered(suite, range(number, number + 1))
        return self.whole(summary)

    def recent(self, suite: SuiteId, limit: int | None) -> list[Summary]:
        """The newest first."""
        return self._summaries(_OF_SUITE, limit=limit, **whose(suite))

    def last(self, suite: SuiteId, or_refused_load: bool = True) -> RedactedResult | None:
        return self._first(_of(or_refused_load), **whose(suite))

    def last_checked(self, suite: SuiteId, or_refused_load: bool = True) -> RedactedResult | None:
        """The newest result in which checks ran."""
        return self._first(_of(or_refused_load), _CHECKS_RAN, **whose(suite))

    def most_recent(self, suite: SuiteId, or_refused_load: bool) -> RedactedResult | None:
        """By the clock, whichever day's rows it was of."""
        return (found := self._most_recent(suite, or_refused_load)) and self.whole(found)

    def _most_recent(self, suite: SuiteId, or_refused_load: bool) -> Summary | None:
        ran = _of(or_refused_load), _CHECKS_RAN, _IN_TIME
        return next(iter(self._summaries(*ran, by=_BY_THE_CLOCK, limit=1, **whose(suite))), None)

    def last_of_run(self, suite: SuiteId, run_id: str, dag_id: str | None) -> Summary | None:
        values = whose(suite) | {"run": run_id, "dag": dag_id or ""}
        found = self._summaries(_OF_SUITE, _OF_RUN, by=_LAST_TRY_FIRST, limit=1, **values)
        return found[0] if found else None

    def tries(self, suite: SuiteId) -> Iterator[tuple[Run, int, int]]:
        """Each result's run, attempt and number, the last recorded first. It reads no document."""
        columns = ("run_id", "run_date", "dag_id", "attempt", "number")
        query = sa.select(*results.c[columns]).where(_OF_SUITE).order_by(results.c.number.desc())
        page = query = query.limit(_TRIES_AT_ONCE)
        while rows := self.connection.execute(page, whose(suite)).all():
            for run_id, date, dag_id, attempt, number in rows:
                yield Run(id=run_id, date=date, dag_id=dag_id or None), attempt, number
            page = query.where(results.c.number < rows[-1].number)

    def refusals(self, run: Run) -> dict[str, str]:
        """By source, why it refused the login in this run."""
        of_run = results.c.run_id == run.id, results.c.dag_id == (run.dag_id or "")
        errors = self._summaries(*of_run, results.c.status == Status.ERROR.value)
        return {source: why for each in errors for source, why in each.result.refusals.items()}

    def numbered(self, suite: SuiteId, numbers: range) -> list[Summary]:
        return self._summaries(
            _OF_SUITE, _NUMBERED, low=numbers[0], high=numbers[-1], **whose(suite)
        )

    def number_before(self, suite: SuiteId, number: int | None = None) -> int | None:
        """The highest number that is kept, or the highest below `number`."""
        query = _HIGHEST if number is None else _HIGHEST_BELOW
        found: int | None = self.connection.scalar(query, whose(suite) | {"number": number})
        return found

    def number_after(self, suite: SuiteId, number: int) -> int | None:
        found: int | None = self.connection.scalar(_LOWEST_ABOVE, whose(suite) | {"number": number})
        return found

    def changed_since(self, revision: int, size: int) -> list[Changed]:
        """Each `size` numbers of a suite, if one of them has a later revision."""
        first = results.c.number - results.c.number % sa.literal(size, literal_execute=True)
        # `first` leads, so that SQLite does not walk an index of all results to group them.
        key = first, results.c.source, results.c.suite
        ends = sa.func.min(results.c.number), sa.func.max(results.c.revision)
        query = sa.select(*key, *ends).where(results.c.revision > revision).group_by(*key)
        return [
            Changed(SuiteId(source, suite), number, last, lowest == number)
            for number, source, suite, lowest, last in self.connection.execute(query)
        ]

    def shapes(self, source: str) -> list[Shape]:
        """Of the first and the last result that have each template, which holds the columns."""
        of_source = results.c.source == source
        groups = (
            sa.select(results.c.suite).where(of_source).group_by(*results.c["suite", "template_id"])
        )
        ends = (groups.add_columns(end(results.c.number)) for end in (sa.func.min, sa.func.max))
        is_end = sa.tuple_(*results.c["suite", "number"]).in_(sa.union(*ends))
        found = self._summaries(of_source, is_end, by=[results.c.checked_at])
        return [each.result.shape for each in found]

    def found_marks(self, source: str) -> list[Mark]:
        query = marks.select().filter_by(source=source).where(marks.c.kind.in_([FOUND, DOUBTED]))
        doubt = Certainty.PRECAUTION, f"a mark in {source} is not resolved; its checks say why"
        return [
            Mark(source, table, column) if kind == FOUND else Mark(source, table, column, *doubt)
            for _, table, column, kind in self.connection.execute(query)
        ]

    def series(self, of: Sequence[Summary]) -> dict[str, list[Point]]:
        """For each check's id, its points in these results."""
        return documents.points(self.connection, [summary.revision for summary in of])

    def prune(self, before: dt.datetime) -> list[Summary]:
        """Deletes older results, but not a table's present state. Call it while `locked`."""
        old = self._summaries(results.c.checked_at < before)
        kept = {(each.suite_id, each.number) for each in self.incidents.open()} | {
            (suite, summary.number)
            for suite in {each.result.id for each in old}
            for or_refused_load in (True, False)
            for summary in self._summaries(_of(or_refused_load), _IN_TIME, limit=1, **whose(suite))
        }
        pruned = [each for each in reversed(old) if (each.result.id, each.number) not in kept]
        for summary in pruned:
            documents.delete(self.connection, summary.revision)
        self.incidents.prune(min(before, now() - KEPT_FOR))
        for suite in {summary.result.id for summary in pruned}:
            self._prune_figures(suite, before)
        prune_rows(self.connection, before)
        return pruned

    def _prune_figures(self, suite: SuiteId, before: dt.datetime) -> None:
        """But for those of the last days of runs, which checks still learn from."""
        GroupHistory(self.connection, suite).prune(before)
        ReadingHistory(self.connection, suite).prune(before)

    def _summaries(
        self,
        *where: sa.ColumnElement[bool],
        by: Sequence[sa.ColumnElement[Any]] = order.NEWEST_FIRST,
        limit: int | None = None,
        **values: Any,
    ) -> list[Summary]:
        return documents.summaries(self.connection, *where, by=by, limit=limit, **values)

    def _first(self, *where: sa.ColumnElement[bool], **values: Any) -> RedactedResult | None:
        found = self._summaries(*where, _IN_TIME, limit=1, **values)
        return self.whole(found[0]) if found else None

    def _record(self, result: RedactedResult, remembered: Remembered) -> RedactedResult:
        tried = self.last_of_run(result.id, result.run.id, result.run.dag_id)
        if tried and tried.result.checked_at == result.checked_at:
            stored = self.whole(tried)
            if [*map(figures_of, stored.checks)] == [*map(figures_of, result.checks)]:
                # The process that stored it did not live to say so.
                return stored
        result = self._as_next_try(self._dated_alike(result), tried)
        number, later = self._next_number(result.id), self._after(result)
        place = Place(number, not later, not any(each.tally for each in later))
        comparable = _of(result.of_refused_load), _CHECKS_RAN, order.UP_TO
        before = self._first(*comparable, **whose(result.id), **order.place_of(result))
        latest = self._most_recent(result.id, result.of_refused_load)
        last_seen = latest and latest.result
        # Whichever day's rows it checks, a run sees the columns that its table has now.
        same_table = last_seen and last_seen.table == result.table
        result = with_schema_changes(result, last_seen if same_table else before, self.renames)
        if result.error and not result.owner and last_seen:
            result = replace(result, owner=last_seen.owner)
        if result.checks and not result.of_refused_load:
            GroupHistory(self.connection, result.id).record(result, remembered)
            ReadingHistory(self.connection, result.id).record(result, remembered, number)
            if any(check.by for check in result.checks):
                self._prune_figures(result.id, now() - dt.timedelta(days=DAYS_KEPT + 1))
            WriteHistory(self.connection).record(result)
            self._restate_columns(later, result)
        result = self._with_row_changes(result, remembered, before, place.is_last_checked)
        return self._with_incidents(result, place, before)

    def _after(self, result: RedactedResult) -> list[Summary]:
        """The table's next result, or the next in which checks ran. None is left in its future."""
        later, values = (
            (_OF_TABLE, _IN_TIME, order.AFTER),
            whose(result.id) | order.place_of(result),
        )
        if not self._summaries(*later, limit=1, **values):
            return []
        ahead = results.update().where(*later, order.lies_ahead()).values(is_ahead=True)
        self.connection.execute(ahead, values)
        checked = self._summaries(*later, _CHECKS_RAN, by=order.OLDEST_FIRST, limit=1, **values)
        return checked or self._summaries(*later, limit=1, **values)

    def _with_incidents(
        self, result: RedactedResult, place: Place, before: RedactedResult | None
    ) -> RedactedResult:
        """Stores the result, and all that follows from it."""
        recall = cache(partial(self.result, result.id))
        lifecycle = Lifecycle(self.incidents.open(result.id), recall)
        result = lifecycle.follow(result, place)
        self._insert(result, place.number)
        self.incidents.save(lifecycle.changed.values())
        if result.of_refused_load:
            return result
        checked = before if result.error else result
        if place.is_last:
            roll_up(self.connection, result, checked, lifecycle.broken)
        elif not has_day(self.connection, result):
            roll_up(self.connection, result, checked, {check.id for check in result.broken})
        if not place.is_last_checked:
            self.incidents.backdate(result.id)
        return result

    def _with_row_changes(
        self,
        result: RedactedResult,
        remembered: Remembered,
        before: RedactedResult | None,
        is_newest: bool,
    ) -> RedactedResult:
        rows = RowHistory(self.connection, result.id)
        listed = rows.listed_checks()
        had_bad_rows = {c.id for c in before.checks if c.unexpected_count} if before else set()

        def counted(check: CheckResult) -> CheckResult:
            found = remembered.bad_rows.get(check.id)
            # An old day's run sees today's rows in a check with no date, and must leave them new.
            if not found or not (found.day or is_newest):
                return check
            if found.ids == [] and not found.accepted and check.id not in listed | had_bad_rows:
                return replace(check, new_count=0, fixed_count=0) if check.counts_rows else check
            return rows.record(check, found, result.checked_at, check.id in had_bad_rows)

        return replace(result, checks=[counted(check) for check in result.checks])

    def _dated_alike(self, result: RedactedResult) -> RedactedResult:
        """All of a suite's results are ordered as its newest text asks."""
        was_dated = any(each.result.dated for each in self.recent(result.id, 1))
        if result.dated is None:
            return replace(result, dated=was_dated)
        if result.dated != was_dated:
            for summary in self.recent(result.id, None):
                self.rewrite(summary, replace(self.whole(summary), dated=result.dated))
        return result

    def _as_next_try(self, result: RedactedResult, tried: Summary | None) -> RedactedResult:
        if not tried:
            return replace(result, attempt=0)
        ReadingHistory(self.connection, result.id).forget(tried.result.run, tried.number)
        return replace(result, attempt=tried.result.attempt + 1)

    def _restate_columns(self, later: Sequence[Summary], before: RedactedResult) -> None:
        """Where each day has its own table, the next one is now compared with this one."""
        for summary in (e for e in later if e.tally and e.result.table != before.table):
            stored = self.whole(summary)
            if (restated := with_schema_changes(stored, before, self.renames)) != stored:
                self.rewrite(summary, restated)

    def _insert(self, result: RedactedResult, number: int, is_ahead: bool = False) -> None:
        revision = self.connection.execute(_NEXT_REVISION).scalar_one()
        documents.insert(self.connection, result, number, revision, is_ahead)

    def _next_number(self, suite: SuiteId) -> int:
        if so_far := self.connection.scalar(_ONE_MORE, whose(suite)):
            return int(so_far) - 1
        first = {"source": suite.source, "suite": suite.name, "results_so_far": 1}
        self.connection.execute(suites.insert(), first)
        return 0


class HistoryStore:
    """Where the history is. A run has one."""

    def __init__(self, settings: Settings) -> None:
        self._database = database.Database(settings.history_url.get_secret_value())
        self._root = settings.root
        self._renames: list[Rename] | None = None

    @property
    def may_exist(self) -> bool:
        """`open` would create it, which a run that only reads must not."""
        return self._database.may_exist

    @contextmanager
    def open(self) -> Iterator[History]:
        with self._database.connect() as connection:
            if self._renames is None:
                renames = read_renames(self._root)
                renaming.follow(History(connection, renames))
                self._renames = renames
            yield History(connection, self._renames)

    @contextmanager
    def noting_load(self, source: str, table: str) -> Iterator[None]:
        """Before, as the load may be killed once it commits, and after, as a check may run."""

        def note() -> None:
            # Recording the result will tell of a history that is down.
            with suppress(DqError), self.open() as history, history.locked():
                WriteHistory(history.connection).note_load(source, table)

        note()
        try:
            yield
        finally:
            note()

    def shapes(self, source: str) -> list[Shape]:
        return self._recalled(History.shapes, source)

    def found_marks(self, source: str) -> list[Mark]:
        return self._recalled(History.found_marks, source)

    def _recalled(self, ask: Callable[[History, str], list[T]], source: str) -> list[T]:
        # Recording the result will tell of a history that is down.
        with suppress(DqError):
            if self.may_exist:
                with self.open() as history:
                    return ask(history, source)
        return []


def _of(or_refused_load: bool) -> sa.ColumnElement[bool]:
    return _OF_SUITE if or_refused_load else _OF_TABLE
