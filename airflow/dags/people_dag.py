"""Checks inbox/people.csv where it lies, and goes on only if it is good."""

from airflow.sdk import DAG, task

from dq.airflow.alerts import alert_on
from dq.airflow.operators import CheckTableOperator

with DAG("people_dag", description=__doc__, max_active_runs=1, tags=["example"]):

    @task
    def use_people() -> None:
        print("people.csv is good. Your own work goes here.")

    check = CheckTableOperator(task_id="check_people", source="files", suite="people")
    check >> use_people()
    alert_on(check)
