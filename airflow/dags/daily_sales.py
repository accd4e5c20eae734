"""Adds up a day's sales. It starts when that day's orders have passed their checks."""

from airflow.providers.mysql.hooks.mysql import MySqlHook
from airflow.sdk import DAG, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from dq.airflow.alerts import alert_on
from dq.airflow.assets import table_asset

ORDERS = table_asset("shop", "orders")
SALES = """
    SELECT order_date, SUM(total) FROM orders
    WHERE order_date = %s - INTERVAL 1 DAY AND status <> 'returned' GROUP BY order_date"""

with DAG(
    "daily_sales", description=__doc__, schedule=[ORDERS], max_active_runs=1, tags=["example"]
):

    @task(inlets=[ORDERS])
    def add_up_sales() -> None:
        context = get_current_context()
        # A run by hand was started by no event, and takes the last day that passed.
        events = context["triggering_asset_events"][ORDERS] or context["inlet_events"][ORDERS][-1:]
        if not events:
            raise AirflowSkipException("No day's orders have passed yet.")
        for event in events:
            for day, total in MySqlHook("shop").get_records(SALES, [event.extra["date"]]):
                print(f"Sales on {day}: {total}")

    alert_on(add_up_sales())
