"""Tells whether one of Airflow's SQL check operators failed on bad data, or could not check."""

from typing import Any

from airflow.sdk import BaseOperator, Context

_KEY = "broken_checks"


def follow_sql_checks(task: BaseOperator) -> None:
    # By attribute, because importing their classes would slow the parsing of every DAG.
    if hasattr(task, "check_results"):
        task.on_failure_callback = [*task.on_failure_callback, _note_broken_checks]


def bad_data_of(context: Context, task: BaseOperator) -> str | None:
    broken = context["ti"].xcom_pull(task.task_id, key=_KEY)
    return f"{', '.join(broken)}: not as expected" if broken else None


def _note_broken_checks(context: Context) -> None:
    """There are results only if the query was answered. Their values may be cells, so stay out."""
    task: Any = context["task"]
    context["ti"].xcom_push(_KEY, [check.name for check in task.check_results if not check.success])
