"""Alerts on how a run's tasks ended, and records the errors that they could not."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from airflow.sdk import BaseOperator

from dq.airflow.alerts.hooks import deliver
from dq.airflow.loading import LoadFileOperator
from dq.airflow.operators import ProblemOperator, TableOperator
from dq.airflow.survey import survey_sources
from dq.alerts.heartbeat import beat
from dq.alerts.observations import Observation, Outcome, of_load, of_past_day, of_table
from dq.alerts.sending import Faults, is_of_past_day, send_alerts, with_owner
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import Run, Status
from dq.privacy.redacted import Checked, RedactedResult, unchecked
from dq.project.settings import Settings
from dq.report.addresses import airflow_run
from dq.report.in_airflow import report_address, result_address
from dq.runner import Runner

_FAILURES = {
    "failed": "its task was killed, timed out or could not publish; see the task's log",
    "upstream_failed": "a task before it failed",
}


class Ended(NamedTuple):
    task: BaseOperator
    state: str | None
    bad_data: str | None
    """What a task that leaves no result found wrong with the data."""


def alert(runner: Runner, ended: Sequence[Ended]) -> Faults:
    """Does all that it can, whatever fails on the way."""
    settings, run, faults = runner.settings, runner.run, Faults()
    recorded: dict[SuiteId, RedactedResult] = {}
    errors = _missing_errors(run, ended, {})
    past: set[SuiteId] = set()
    with faults.noted(), runner.history.open() as history:
        for result in reversed(history.results(run_id=run.id, dag_id=run.dag_id)):
            recorded[result.id] = with_owner(history, result)
        errors = [with_owner(history, each) for each in _missing_errors(run, ended, recorded)]
        past = {each.id for each in (*recorded.values(), *errors) if is_of_past_day(history, each)}
    results = recorded | {error.id: error for error in errors}

    outcome = Outcome()
    for each in ended:
        task = each.task
        if isinstance(task, TableOperator) and (found := results.get(task.suite_id)):
            observe = of_load if isinstance(task, LoadFileOperator) else of_table
            if observe is of_table and found.id in past:
                observe = of_past_day
                outcome.skipped.add(task.task_id)
            outcome.add(*observe(found, task.task_id, result_address(settings, found.id, run)))
        elif not isinstance(task, TableOperator) and each.state in {"success", *_FAILURES}:
            outcome.add(_of_task(settings, each, run))
        else:
            outcome.skipped.add(task.task_id)
    faults += send_alerts(runner, run.dag_id or "", outcome, report_address(settings), deliver)
    beat(settings)

    # Last, so that a site that hangs can't hold the alerts up.
    if results:
        # The tasks left the front page to this one. They fail by themselves if a site is down.
        is_told = not errors and any(each.state == "failed" for each in ended)
        with suppress(DqError) if is_told else faults.noted():
            runner.record(*map(Checked, errors))
    with faults.noted():
        survey_sources(runner, list(results.values()))
    return faults


def _missing_errors(
    run: Run, ended: Sequence[Ended], recorded: Mapping[SuiteId, RedactedResult]
) -> list[RedactedResult]:
    """The results that failed tasks should have left, where the history doesn't show a failure."""
    errors = []
    for task, state, _ in ended:
        if isinstance(task, TableOperator) and state in _FAILURES:
            if not (result := recorded.get(task.suite_id)):
                errors.append(unchecked(task.suite_id, run, _FAILURES[state]))
            elif not result.status.exit_code:
                errors.append(replace(result, error=_FAILURES[state]))
    return errors


def _of_task(settings: Settings, ended: Ended, run: Run) -> Observation:
    """For a task that leaves no result."""
    task, state, bad_data = ended
    detail = "it failed; see its log" if state == "failed" else _FAILURES["upstream_failed"]
    failure = Status.FAIL if bad_data else Status.ERROR
    return Observation(
        subject=task.task_id,
        title=f"task {task.task_id}",
        status=Status.PASS if state == "success" else failure,
        detail=task.problem if isinstance(task, ProblemOperator) else bad_data or detail,
        owner=task.owner,
        link=airflow_run(settings.airflow_url, run) or "",
    )
