"""Airflow's own SQL check operators, each set so that an empty table or day fails."""

from datetime import timedelta

from airflow.providers.common.sql.operators.sql import (
    SQLColumnCheckOperator,
    SQLIntervalCheckOperator,
    SQLTableCheckOperator,
    SQLValueCheckOperator,
)
from airflow.sdk import DAG

from dq.airflow.alerts import alert_on

# A run that was triggered with no logical date has no {{ ds }}.
RUN_DAY = "'{{ (dag_run.logical_date or dag_run.run_after) | ds }}'"

with DAG(
    "customers_sql_checks",
    description=__doc__,
    schedule="@daily",
    max_active_runs=1,
    tags=["example"],
    default_args={
        "conn_id": "shop",
        "owner": "shop-team",
        # A lost connection is retried, and bad data is not.
        "retries": 2,
        "retry_delay": timedelta(seconds=15),
        "retry_on_failure": False,
    },
):
    columns = SQLColumnCheckOperator(
        task_id="ids_and_names",
        table="customers",
        column_mapping={
            "customer_id": {"null_check": {"equal_to": 0}, "unique_check": {"equal_to": 0}},
            "first_name": {"null_check": {"equal_to": 0}},
        },
        accept_none=False,  # Or an empty table would count as having no NULLs.
    )
    size = SQLTableCheckOperator(
        task_id="enough_customers",
        table="customers",
        checks={"at_least_1000": {"check_statement": "COUNT(*) >= 1000"}},
    )
    ordered = SQLValueCheckOperator(
        task_id="each_has_an_order",
        sql="""
            SELECT COUNT(*) > 0 AND COUNT(*) = SUM(customer_id IN (SELECT customer_id FROM orders))
            FROM customers""",
        pass_value=1,
    )
    usual = SQLIntervalCheckOperator(
        task_id="orders_like_last_week",
        table="orders",
        metrics_thresholds={"COUNT(*)": 1.5},
        ignore_zero=False,  # Or a day with no orders would pass.
    )
    # Its own two queries would start from the run's day, which has only just begun.
    usual.sql1 = f"SELECT COUNT(*) FROM orders WHERE order_date = {RUN_DAY} - INTERVAL 1 DAY"
    usual.sql2 = f"SELECT COUNT(*) FROM orders WHERE order_date = {RUN_DAY} - INTERVAL 8 DAY"

    alert_on(columns, size, ordered, usual)
