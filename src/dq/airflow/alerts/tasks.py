"""Alerts on how a run's tasks ended, and records the errors that they could not."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from airflow.sdk import BaseOperator

from dq.airflow.alerts.hooks import deliver
from dq.airflow.operators import ProblemOperator, TableOperator
from dq.airflow.survey import survey_sources
from dq.alerts.alarms import Alarm, Outcome
from dq.alerts.heartbeat import beat
from dq.alerts.message import UNPUBLISHED
from dq.alerts.sending import Faults, send_alerts
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import Status
from dq.privacy.redacted import Checked, RedactedResult
from dq.report.addresses import airflow_run
from dq.report.in_airflow import page_address
from dq.runner import Runner

_FAILURES = {
    "failed": "its task was killed, timed out or could not reach the history; see the task's log",
    "upstream_failed": "a task before it failed",
}
_FAILED_LATER = "it was checked, but its task failed afterwards; see the task's log"


class Ended(NamedTuple):
    task: BaseOperator
    state: str | None
    bad_data: str | None
    """What a task that leaves no result found wrong with the data."""


def alert(runner: Runner, ended: Sequence[Ended]) -> Faults:
    """Does all that it can, whatever fails on the way."""
    settings, run, faults = runner.settings, runner.run, Faults()
    outcome = Outcome(partial(page_address, settings))
    tables = [(task, state) for task, state, _ in ended if isinstance(task, TableOperator)]
    errors = {
        task.suite_id: task.failure(run, _FAILURES[state])
        for task, state in tables
        if state in _FAILURES
    }
    results: dict[SuiteId, RedactedResult] = {}
    with faults.noted(), runner.history.open() as history:
        results = {e.id: e for e in reversed(history.results(run_id=run.id, dag_id=run.dag_id))}
        missing = [Checked(error) for suite, error in errors.items() if suite not in results]
        results |= {each.id: each for each in history.record(missing)}
        for task, _ in tables:
            outcome.add_recorded(history, task.task_id, task.suite_id, run)

    for task, state in tables:
        if not (result := results.get(task.suite_id)) and task.suite_id in errors:
            outcome.add_unrecorded(task.task_id, errors[task.suite_id])
        elif result and state in _FAILURES and not result.status.exit_code:
            alarm = _alarm(runner, task, Status.ERROR, _FAILED_LATER, result.owner)
            outcome.add(
                task.task_id,
                replace(alarm, title=str(result.id), own_label=UNPUBLISHED, cause=UNPUBLISHED),
            )
    for each in ended:
        if not isinstance(each.task, TableOperator):
            _add_task(outcome, runner, each)
    outcome.skipped.update({each.task.task_id for each in ended} - outcome.ran)
    faults += send_alerts(runner, run.dag_id or "", outcome, deliver)
    beat(settings)

    # Last, so that a site that hangs can't hold the alerts up.
    if results:
        # The tasks left the front page to this one. They fail by themselves if a site is down.
        with suppress(DqError) if errors else faults.noted():
            runner.record()
    with faults.noted():
        survey_sources(runner, list(results.values()))
    return faults


def _add_task(outcome: Outcome, runner: Runner, ended: Ended) -> None:
    """One that leaves no result."""
    task, state, bad_data = ended
    if state == "success":
        outcome.passed.add(task.task_id)
    elif state in _FAILURES:
        detail = "it failed; see its log" if state == "failed" else _FAILURES[state]
        detail = task.problem if isinstance(task, ProblemOperator) else bad_data or detail
        status = Status.FAIL if bad_data else Status.ERROR
        outcome.add(task.task_id, _alarm(runner, task, status, detail, task.owner))


def _alarm(
    runner: Runner, task: BaseOperator, status: Status, detail: str, owner: str | None
) -> Alarm:
    """Of what no result tells."""
    return Alarm(
        key=task.task_id,
        subject=task.task_id,
        title=f"task {task.task_id}",
        status=status,
        detail=detail,
        owners=frozenset([owner]),
        link=airflow_run(runner.settings.airflow_url, runner.run) or "",
    )
