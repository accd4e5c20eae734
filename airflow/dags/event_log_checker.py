"""Checks the event log of the day before each run's date."""

from airflow.sdk import DAG

from dq.airflow.alerts import alert_on
from dq.airflow.operators import CheckTableOperator

with DAG(
    "event_log_checker", description=__doc__, schedule="@daily", max_active_runs=1, tags=["example"]
):
    # The suite names the day's table: event_log_{{ yesterday_ds_nodash }}.
    alert_on(CheckTableOperator(task_id="check_event_log", source="shop", suite="event_log"))
