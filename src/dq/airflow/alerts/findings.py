"""A run's results and failed tasks, in the one shape that alerts need."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from airflow.sdk import BaseOperator

from dq.airflow.addresses import table_address
from dq.airflow.loading import LoadFileOperator
from dq.airflow.operators import ProblemOperator, TableOperator
from dq.model.results import Run, Status, TableResult
from dq.model.wording import finding
from dq.project.settings import Settings
from dq.report.addresses import airflow_run

Key = tuple[str, str]

_FAILURES = {
    "failed": "its task was killed, timed out or could not publish; see the task's log",
    "upstream_failed": "a task before it failed",
}


class Ended(NamedTuple):
    task: BaseOperator
    state: str | None
    bad_data: str | None
    """What a task that leaves no result found wrong with the data."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """How a check ended. With no `check_id`, it is about the table or the task as a whole."""

    subject: str
    """The task's id."""
    check_id: str = ""
    title: str
    status: Status
    detail: str = ""
    since: dt.datetime | None = None
    owner: str | None = None
    link: str = ""

    @property
    def key(self) -> Key:
        return self.subject, self.check_id


@dataclass(frozen=True)
class Outcome:
    findings: dict[Key, Finding] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)

    def add(self, *findings: Finding) -> None:
        self.findings.update({finding.key: finding for finding in findings})

    def settles(self, key: Key) -> bool:
        """Whether the run says how a check stands. It doesn't if its table was not checked."""
        subject, _ = key
        whole = self.findings.get((subject, ""))
        unchecked = subject in self.skipped or (whole and whole.status is Status.ERROR)
        return key in self.findings or not unchecked


def missing_error(
    task: TableOperator, state: str | None, run: Run, recorded: TableResult | None
) -> TableResult | None:
    """The result that a failed task should have left, if the history doesn't show its failure."""
    if state not in _FAILURES or (recorded and recorded.status.exit_code):
        return None
    if recorded:
        return replace(recorded, status=Status.ERROR, error=_FAILURES[state])
    return TableResult.unchecked(task.suite_id, run, _FAILURES[state])


def of_table(settings: Settings, task: TableOperator, result: TableResult) -> Iterator[Finding]:
    table = str(result.id) if result.table == result.suite else f"{result.id} ({result.table})"
    whole = Finding(
        subject=task.task_id,
        title=table,
        status=Status.ERROR if result.error else Status.PASS,
        detail=result.error or "",
        owner=result.owner,
        link=table_address(settings, result.id),
    )
    if isinstance(task, LoadFileOperator) and not result.error:
        yield _of_load(whole, result)
        return
    yield whole
    for check in result.checks:
        yield replace(
            whole,
            check_id=check.id,
            title=f"{table}, {check.title}",
            status=check.status,
            detail=check.error or finding(check),
            since=check.failing_since,
        )


def _of_load(whole: Finding, result: TableResult) -> Finding:
    """Each file is news, even if the one before it had the same fault."""
    fate = {Status.FAIL: "the file was refused", Status.ERROR: "the file was not loaded"}
    broken = [f"{check.title}: {finding(check)}" for check in reversed(result.broken)]
    return replace(
        whole,
        title=f"{whole.title}, load at {result.checked_at.isoformat(' ', 'milliseconds')}",
        status=result.status,
        detail="; ".join([fate.get(result.status, "the file was loaded"), *broken]),
    )


def of_task(settings: Settings, ended: Ended, run: Run) -> Finding:
    """For a task that leaves no result."""
    task, state, bad_data = ended
    detail = "it failed; see its log" if state == "failed" else _FAILURES["upstream_failed"]
    failure = Status.FAIL if bad_data else Status.ERROR
    return Finding(
        subject=task.task_id,
        title=f"task {task.task_id}",
        status=Status.PASS if state == "success" else failure,
        detail=task.problem if isinstance(task, ProblemOperator) else bad_data or detail,
        owner=task.owner,
        link=airflow_run(settings.airflow_url, run) or "",
    )
