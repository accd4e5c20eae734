"""Refuses to trigger a DAG with tasks of ours for a time to come.

Airflow starts no task of such a run until that time, and yet counts the run as active. With
`max_active_runs=1`, nothing would be checked meanwhile, and no task would run to say so.
"""

import datetime as dt
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from airflow.models import DagRun, TaskInstance

# By name, because Airflow loads a policy before its operators can be imported.
OPERATORS = {"AlertOperator", "CheckTableOperator", "LoadFileOperator"}
# The scheduler makes these itself, and must not meet an error.
NOT_TRIGGERED = {"scheduled", "asset_triggered", "backfill"}
# The trigger form's "now" is by the browser's clock.
CLOCK_SKEW = dt.timedelta(minutes=5)


def task_instance_mutation_hook(task_instance: "TaskInstance", dag_run: "DagRun | None") -> None:
    """Airflow calls this as it makes a run. On a ValueError, it makes none, and answers with it."""
    if dag_run is None or dag_run.run_type in NOT_TRIGGERED:
        return
    start = max(dag_run.run_after, dag_run.logical_date or dag_run.run_after).astimezone(dt.UTC)
    if task_instance.operator in OPERATORS and start > dt.datetime.now(dt.UTC) + CLOCK_SKEW:
        raise ValueError(
            f"{dag_run.dag_id} cannot be triggered for {start:%Y-%m-%d %H:%M} UTC, which is in the "
            "future: the run would wait until then, and hold up the DAG's other runs. "
            "Choose a date that has come, or none."
        )
