"""The task that sends a run's alerts."""

import datetime as dt
from typing import Any, cast

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import BaseOperator, Context, TriggerRule
from airflow.sdk.exceptions import AirflowException

from dq.airflow.operators import RETRIES, RETRY_DELAY, ClosingOperator, run_of, runner_of

_KEY = "broken_checks"


def _follow_sql_checks(task: BaseOperator) -> None:
    # By attribute, because importing their classes would slow the parsing of every DAG.
    if hasattr(task, "check_results"):
        task.on_failure_callback = [*task.on_failure_callback, _note_broken_checks]


def _bad_data_of(context: Context, task: BaseOperator) -> str | None:
    broken = context["ti"].xcom_pull(task.task_id, key=_KEY)
    return f"{', '.join(broken)}: not as expected" if broken else None


def _note_broken_checks(context: Context) -> None:
    """There are results only if the query was answered. Their values may be cells, so stay out."""
    task: Any = context["task"]
    context["ti"].xcom_push(_KEY, [check.name for check in task.check_results if not check.success])


class AlertOperator(ClosingOperator):
    def __init__(
        self, *, retries: int = RETRIES, retry_delay: dt.timedelta = RETRY_DELAY, **options: Any
    ) -> None:
        super().__init__(retries=retries, retry_delay=retry_delay, **options)

    def execute(self, context: Context) -> None:
        # Imported here, to keep parsing a DAG quick.
        from dq.airflow.alerts.tasks import Ended, alert

        run = run_of(context)
        states = context["ti"].get_task_states(context["dag"].dag_id, run_ids=[run.id])[run.id]
        tasks = cast(list[BaseOperator], self.upstream_list)
        ended = []
        for task in sorted(tasks, key=lambda task: task.task_id):
            state = states.get(task.task_id)
            ended.append(
                Ended(task, state, _bad_data_of(context, task) if state == "failed" else None)
            )
        if faults := alert(runner_of(context), ended):
            raise AirflowException("\n".join(dict.fromkeys(faults)))


def alert_on(*tasks: BaseOperator) -> None:
    """Adds a task that alerts on how `tasks` ended. Call it once, inside the DAG."""
    alert = AlertOperator(task_id="alert", trigger_rule=TriggerRule.ALL_DONE)
    alert.set_upstream(tasks)
    if mapped := [task.task_id for task in alert.upstream_list if task.is_mapped]:
        raise ValueError(f"alert_on cannot follow mapped tasks: {', '.join(mapped)}")
    for task in tasks:
        _follow_sql_checks(task)
    # A run takes its state from its last tasks, and `alert` succeeds after a failure too.
    EmptyOperator(task_id="all_passed", trigger_rule=TriggerRule.NONE_FAILED).set_upstream(tasks)
