"""Write, audit, publish: a file reaches MySQL only if the table would then pass its suite."""

from airflow.sdk import DAG

from dq.airflow.alerts import alert_on
from dq.airflow.loading import LoadFileOperator, WholeFileSensor

FILE = "inbox/store_commodity.csv"

with DAG("etl_dag", description=__doc__, schedule="@daily", max_active_runs=1, tags=["example"]):
    # With no file the load is skipped. If that goes on, the report marks the table as overdue.
    wait = WholeFileSensor(
        task_id="wait_for_file", filepath=FILE, poke_interval=5, timeout=150, soft_fail=True
    )
    load = LoadFileOperator(task_id="load", filepath=FILE, source="shop", suite="store_commodity")
    wait >> load
    alert_on(load)
