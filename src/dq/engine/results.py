"""Builds a table's result from what the executors find."""

import datetime as dt
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dq.checks.base.finding import Finding, Observed, OtherRows
from dq.db.errors import ConnectionLost, LoginRefused, QueryError
from dq.engine.context import Context
from dq.engine.evidence import Evidenced
from dq.model.errors import DqError
from dq.model.figures import Remembered
from dq.model.results import Arrival, CheckResult, QueryTimes, Status, TableResult
from dq.privacy.redacted import Checked
from dq.privacy.redaction import redact_checked
from dq.project.suites import HAS_ROWS, Check, Suite

_ARRIVALS_KEPT = 4


class Results:
    def __init__(self, context: Context, suite: Suite) -> None:
        self._context, self._suite = context, suite
        self._started = time.monotonic()
        self._table = replace(
            TableResult.unchecked(suite.id, context.run),
            table=suite.table,
            owner=suite.owner,
            description=suite.description,
            where=suite.where,
            dated=bool(suite.dates_in),
        )
        self.start([])

    def update(self, **of_table: Any) -> None:
        self._table = replace(self._table, **of_table)

    def count_restarts(self, restarts: int = 1) -> None:
        self.update(restarts=self._table.restarts + restarts)

    def start(
        self,
        checks: list[Check],
        finish: Callable[[Check, CheckResult], CheckResult] = lambda _, result: result,
    ) -> None:
        """Their results stand in this order, whichever comes first. `finish` has the last word."""
        self._checks: dict[str, CheckResult | None] = dict.fromkeys(check.id for check in checks)
        self._learning = frozenset(check.id for check in checks if check.kind.learns)
        self._found: dict[str, Evidenced] = {}
        self._times: list[tuple[tuple[str, ...], int]] = []
        self._of_table: list[CheckResult] = []
        self._finish = finish

    def add(self, check: Check, found: Evidenced | DqError, statement: list[str]) -> None:
        result = _result_of(self._suite, check, found, statement)
        if isinstance(found, Evidenced) and found.first_seen and not found.finding.success:
            result = replace(result, arrivals=_arrivals(found.first_seen, self._table.checked_at))
        self._checks[check.id] = self._finish(check, result)
        if isinstance(found, Evidenced):
            self._found[check.id] = found

    def add_emptiness(self) -> None:
        """The table has no rows. That stands apart, as a suite's own check may have its id."""
        note = "there are no rows to check; set `allow_empty` if that is fine"
        found = Evidenced(Finding(False, observed=Observed(0), note=note, row_count=0))
        self._of_table = [_result_of(self._suite, HAS_ROWS, found, [])]

    def carry(self, earlier: CheckResult) -> None:
        self._checks[earlier.id] = earlier

    def add_time(self, checks: tuple[str, ...], ms: int) -> None:
        """Of a query that served the checks of these ids."""
        self._times.append((checks, ms))

    def note_refusal_of_copy(self, source: str, cause: str) -> None:
        self.update(refused_by_copies=self._table.refused_by_copies | {source: cause})

    def failed(self, error: Exception) -> Checked:
        """The table could not be checked."""
        self.start([])
        self.update(
            error=str(error),
            error_detail=_detail_of(error),
            retryable=isinstance(error, ConnectionLost),
            login_refused=isinstance(error, LoginRefused),
        )
        return self.built()

    def built(self) -> Checked:
        assert all(self._checks.values())
        checks = [*self._of_table, *filter(None, self._checks.values())]
        seconds = round(time.monotonic() - self._started, 3)
        table = replace(self._table, checks=checks, seconds=seconds, queries=self._queries(checks))
        # Bad data is given no second try.
        table = replace(table, retryable=table.retryable and not table.has_bad_data)
        rows = {key: each.remembered for key, each in self._found.items() if each.remembered}
        figures = {key: e.finding.figures for key, e in self._found.items() if e.finding.figures}
        broken = ((key, e.finding) for key, e in self._found.items() if not e.finding.success)
        changes = {key: finding.changes for key, finding in broken if finding.changes}
        policy = self._context.privacy.policy(table.source, table.table, self._suite.checks)
        return redact_checked(table, Remembered(rows, figures, self._learning, changes), policy)

    def _queries(self, checks: list[CheckResult]) -> list[QueryTimes]:
        places = {check.id: place for place, check in enumerate(checks)}
        grouped: dict[tuple[int, ...], list[int]] = {}
        for served, ms in self._times:
            grouped.setdefault(tuple(sorted(places[check] for check in served)), []).append(ms)
        return [QueryTimes(list(served), ms) for served, ms in grouped.items()]


def _arrivals(first_seen: Mapping[dt.datetime | None, int], now: dt.datetime) -> list[Arrival]:
    runs = sorted(((at or now, rows) for at, rows in first_seen.items()), reverse=True)
    newest, rest = runs[: _ARRIVALS_KEPT - 1], runs[_ARRIVALS_KEPT - 1 :]
    oldest = [Arrival(rest[-1][0], sum(rows for _, rows in rest), len(rest) > 1)] if rest else []
    return [*(Arrival(*each) for each in newest), *oldest]


def _detail_of(error: Exception) -> str | None:
    return error.detail if isinstance(error, QueryError) else None


def _result_of(
    suite: Suite, check: Check, found: Evidenced | DqError, statement: list[str]
) -> CheckResult:
    result = partial(
        CheckResult,
        id=check.id,
        title=check.title,
        name=check.name,
        expectation=check.expectation,
        column=str(check.arguments["column"]) if check.arguments.get("column") else None,
        statement=statement,
        description=check.description,
        rule=check.rule.name if check.rule else None,
        severity=check.severity,
        owner=check.owner,
        arguments=check.arguments,
        where=check.where,
        by=list(check.by),
    )
    if isinstance(found, DqError):
        return result(status=Status.ERROR, error=str(found), error_detail=_detail_of(found))
    finding, rows = found.finding, found.finding.bad_rows
    if found.doubt and not finding.success:
        return result(status=Status.ERROR, error=found.doubt)
    broken = Status.FAIL if check.severity == "critical" and not finding.is_mild else Status.WARN
    status, note = (Status.PASS if finding.success else broken), finding.note
    if finding.saw_nothing and not suite.allow_empty:
        status, note = Status.worst([status, Status.WARN]), finding.saw_nothing
    if isinstance(rows, OtherRows) and rows.differences:
        result = partial(result, **rows.differences._asdict())
    return result(
        status=status,
        note=note,
        row_count=finding.row_count,
        unexpected_count=rows.count if rows else None,
        accepted_count=found.accepted_count,
        checked_count=finding.checked_count,
        observed_value=finding.observed.value,
        observed_from=finding.observed.origins,
        unit=finding.observed.unit,
        bounds=finding.observed.bounds,
        unusual=list(finding.unusual) or None,
        caveat=finding.caveat,
        samples=found.samples,
        query=found.query,
        query_lists=found.query_lists,
        query_has_accepted=found.query_has_accepted,
        acceptances=found.acceptances,
        has_left_bad_rows=found.has_left_bad_rows,
    )


def snoozed(result: CheckResult, check: Check) -> CheckResult:
    if not check.snooze or check.snooze.has_ended or result.status is Status.ERROR:
        return result
    status = Status.WARN if result.status is Status.FAIL else result.status
    return replace(result, status=status, snooze=check.snooze)
