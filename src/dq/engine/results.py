"""Findings as results."""

from dataclasses import replace

from dq.db.errors import QueryError
from dq.engine.scope import Finding
from dq.model.errors import DqError
from dq.model.results import CheckResult, Run, Snooze, Status, TableResult
from dq.project.suites import Check, Suite

NOT_COMPARED = "the tables were not compared"


def blank_result(suite: Suite, run: Run) -> TableResult:
    return replace(
        TableResult.unchecked(suite.id, run, ""),
        table=suite.table,
        owner=suite.owner,
        description=suite.description,
        where=suite.where,
        dated=bool(suite.dates_in),
    )


def detail_of(error: Exception) -> str | None:
    return error.detail if isinstance(error, QueryError) else None


def unchecked(check: Check, error: str) -> CheckResult:
    return CheckResult(
        id=check.id,
        title=check.title,
        name=check.name,
        expectation=check.expectation,
        column=check.arguments.get("column"),
        status=Status.ERROR,
        error=error,
        description=check.description,
        rule=check.rule.name if check.rule else None,
        severity=check.severity,
        owner=check.owner,
        arguments=check.arguments,
        where=check.where,
        by=list(check.by),
    )


def result_of(suite: Suite, check: Check, outcome: Finding | DqError) -> CheckResult:
    if isinstance(outcome, DqError):
        return replace(unchecked(check, str(outcome)), error_detail=detail_of(outcome))
    if not outcome.success and (doubt := suite.memory_of(check).doubt):
        return unchecked(check, doubt)
    broken = Status.FAIL if check.severity == "critical" else Status.WARN
    status, note = (Status.PASS if outcome.success else broken), outcome.note
    if outcome.saw_nothing and not suite.allow_empty:
        status, note = Status.worst([status, Status.WARN]), outcome.saw_nothing
    return replace(
        unchecked(check, ""),
        status=status,
        error=None,
        note=note,
        row_count=outcome.row_count,
        unexpected_count=outcome.unexpected_count,
        accepted_count=outcome.accepted_count,
        checked_count=outcome.checked_count,
        observed_value=outcome.observed_value,
        observed_from=outcome.observed_from,
        unit=outcome.unit,
        caveat=outcome.caveat,
        bounds=outcome.bounds,
        samples=None if outcome.success else outcome.samples,
        query=None if outcome.success else outcome.query,
        query_lists=outcome.query_lists,
    )


def snoozed(result: CheckResult, snooze: Snooze | None, gates_load: bool) -> CheckResult:
    if not snooze or snooze.has_ended or result.status is Status.ERROR:
        return result
    if result.status is not Status.FAIL:
        return replace(result, snooze=snooze)
    if gates_load:
        notes = filter(None, [result.note, "its snooze does not hold for a load"])
        return replace(result, note="; ".join(notes))
    return replace(result, status=Status.WARN, snooze=snooze)
