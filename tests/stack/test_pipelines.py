"""The example pipelines in the stack. They run side by side: on good data, and then on bad."""

import datetime as dt
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pymysql
import pytest
from playwright.sync_api import expect

from tests.support.servers import wait_for
from tests.support.stacks import log_in, run_id_in

pytestmark = pytest.mark.docker

PIPELINES = ["etl_dag", "people_dag", "event_log_checker", "customers_sql_checks", "shop_quality"]
SQL_CHECKS = ["ids_and_names", "enough_customers", "each_has_an_order", "orders_like_last_week"]
SHOP = "/api/v2/dags/shop_quality"
ORDERS = "task_shop_orders_checkpoint"


def in_shop(stack, sql):
    return stack.call("scripts/mysql", typed=f"USE shop; {sql}").strip()


def runs_of(stack, dag_id):
    return stack.get(f"/api/v2/dags/{dag_id}/dagRuns?limit=100&order_by=-id")["dag_runs"]


def settled_runs(stack, dag_id):
    wait_for(lambda: {run["state"] for run in runs_of(stack, dag_id)} <= {"success", "failed"})
    return runs_of(stack, dag_id)


def make_run(stack, dag_id, ok):
    output = stack.make("run", f"DAG={dag_id}", ok=ok)
    run_id = run_id_in(output)
    path = f"/api/v2/dags/{dag_id}/dagRuns/{run_id}/taskInstances"
    tasks = {task["task_id"]: task for task in stack.get(path)["task_instances"]}
    events = stack.get(f"/api/v2/assets/events?source_dag_id={dag_id}&limit=100")["asset_events"]
    return SimpleNamespace(
        id=run_id,
        output=output,
        states={name: task["state"] for name, task in tasks.items()},
        tries={name: task["try_number"] for name, task in tasks.items()},
        alert=str(stack.get(f"{path}/alert/logs/{tasks['alert']['try_number']}")),
        assets={event["name"] for event in events if event["source_run_id"] == run_id},
    )


def run_all(stack, sample, ok):
    project = stack.folder / "great_expectations"
    shutil.copy(project / "samples" / sample, project / "inbox/store_commodity.csv")
    with ThreadPoolExecutor(len(PIPELINES)) as pool:
        runs = pool.map(lambda dag_id: make_run(stack, dag_id, ok), PIPELINES)
        return dict(zip(PIPELINES, runs, strict=True))


def sales_started_by(stack, run):
    return [
        sales
        for sales in settled_runs(stack, "daily_sales")
        for event in stack.get(
            f"/api/v2/dags/daily_sales/dagRuns/{sales['dag_run_id']}/upstreamAssetEvents"
        )["asset_events"]
        if event["source_run_id"] == run.id
    ]


def sign_totals(stack, sign):
    """Of one order a day. Today's too, in case midnight passes before the run."""
    sql = f"""UPDATE orders JOIN (
        SELECT MIN(order_id) AS order_id FROM orders
        WHERE order_date >= UTC_DATE() - INTERVAL 2 DAY GROUP BY order_date
    ) AS firsts USING (order_id) SET total = ABS(total) * {sign}"""
    in_shop(stack, sql)


def alert_of(stack, run_id, state):
    """The log of the run's alert, once the run has ended in this state."""
    run = f"{SHOP}/dagRuns/{run_id}"
    wait_for(lambda: stack.get(run)["state"] in {"success", "failed"}, 300)
    assert stack.get(run)["state"] == state
    alert = f"{run}/taskInstances/alert"
    return str(stack.get(f"{alert}/logs/{stack.get(alert)['try_number']}"))


@pytest.fixture(scope="module")
def good(stack):
    return run_all(stack, "store_commodity.csv", ok=True)


@pytest.fixture(scope="module")
def bad(stack, good):
    wait_for(lambda: sales_started_by(stack, good["shop_quality"]))
    people = stack.folder / "great_expectations/inbox/people.csv"
    good_people = people.read_bytes()
    people.write_bytes(good_people + b"1,Twin,twin@example.com,30,2024-01-01\n")
    days = in_shop(stack, "SELECT day FROM made_up_days ORDER BY day DESC LIMIT 2").split()
    events = [f"event_log_{day.replace('-', '')}" for day in days]
    # Today too, in case midnight passes before the runs.
    in_shop(
        stack,
        f"""UPDATE {events[0]} SET event = JSON_REMOVE(event, '$.event_id') LIMIT 3;
        UPDATE {events[1]} SET event = JSON_REMOVE(event, '$.event_id') LIMIT 3;
        UPDATE orders SET total = -1 WHERE order_date >= '{days[1]}';
        INSERT INTO customers (customer_id) VALUES (0)""",
    )
    try:
        return run_all(stack, "store_commodity.bad.csv", ok=False)
    finally:
        people.write_bytes(good_people)
        in_shop(
            stack,
            f"""DELETE FROM customers WHERE customer_id = 0;
            DELETE FROM made_up_days WHERE day >= '{days[1]}'""",
        )


def test_a_good_file_is_loaded_and_a_bad_one_is_set_aside(stack, good, bad):
    assert good["etl_dag"].assets == {"shop.store_commodity"}
    assert (bad["etl_dag"].tries["load"], bad["etl_dag"].assets) == (1, set())
    assert "the file was refused; price: between: 1 bad row" in bad["etl_dag"].alert
    assert in_shop(stack, "SELECT COUNT(*), MIN(price) FROM store_commodity") == "12\t2.01"
    inbox = stack.folder / "great_expectations/inbox"
    assert {path.parent.name for path in inbox.rglob("store_commodity*")} == {"archive", "refused"}


def test_a_run_that_finds_no_file_tells_what_the_run_before_did_with_it(stack, bad):
    dag = stack.folder / "airflow/dags/etl_dag.py"
    patient = dag.read_text()
    dag.write_text(patient.replace("timeout=150", "timeout=1"))
    try:
        said = stack.make("run", "DAG=etl_dag", ok=False)
    finally:
        dag.write_text(patient)
    assert "found no file" in said
    assert f"The run before it ({bad['etl_dag'].id})" in said
    assert "failed in: load" in said


def test_people_are_used_only_if_their_file_passes(good, bad):
    assert good["people_dag"].states["use_people"] == "success"
    assert bad["people_dag"].states["use_people"] == "upstream_failed"


def test_a_customer_whom_the_export_lacks_is_found(good, bad):
    assert "shop.customers" in good["shop_quality"].assets
    assert "same as shop_exports.first_customers" in bad["shop_quality"].output
    assert "1 missing" in bad["shop_quality"].output


def test_a_bad_event_log_is_told_with_its_day_and_count(good, bad):
    assert good["event_log_checker"].assets == {"shop.event_log"}
    day = dt.datetime.fromisoformat(bad["event_log_checker"].id.split("__")[1][:10])
    table = f"event_log_{day - dt.timedelta(1):%Y%m%d}"
    assert f"({table}), event.event_id: not_blank: 3 bad rows" in bad["event_log_checker"].alert


def test_a_backfill_checks_the_day_before_its_own(stack):
    day = dt.datetime.now(dt.UTC) - dt.timedelta(5)
    span = {"from_date": f"{day:%F}T00:00:00Z", "to_date": f"{day:%F}T23:59:59Z"}
    backfill = {"dag_id": "event_log_checker", "reprocess_behavior": "completed", **span}
    stack.api.post("/api/v2/backfills", json=backfill).raise_for_status()
    (run,) = [r for r in settled_runs(stack, "event_log_checker") if r["run_type"] == "backfill"]
    assert run["state"] == "success"
    query = {"source_dag_id": "event_log_checker", "source_run_id": run["dag_run_id"]}
    event = stack.api.get("/api/v2/assets/events", params=query).json()["asset_events"][0]
    assert event["extra"]["table"] == f"event_log_{day - dt.timedelta(1):%Y%m%d}"


def test_a_failed_sql_check_is_told_as_bad_data(good, bad):
    assert {good["customers_sql_checks"].states[task] for task in SQL_CHECKS} == {"success"}
    run = bad["customers_sql_checks"]
    assert "Failing: task ids_and_names: first_name.null_check" in run.alert
    assert "Failing: task each_has_an_order" in run.alert
    assert "Could not check" not in run.alert
    assert {run.tries[task] for task in SQL_CHECKS} == {1}


def test_the_gated_dag_starts_after_a_pass_and_not_after_a_failure(stack, good, bad):
    (sales,) = sales_started_by(stack, good["shop_quality"])
    assert sales["state"] == "success"
    assert bad["shop_quality"].assets == set()
    assert stack.get("/api/v2/dags/daily_sales/assets/queuedEvents")["queued_events"] == []
    assert settled_runs(stack, "daily_sales")[0] == sales


def test_the_shop_makes_up_a_missing_day_by_itself(stack, bad):
    wait_for(lambda: in_shop(stack, "SELECT COUNT(*) FROM orders WHERE total < 0") == "0", 60)
    today = "SELECT COUNT(*) FROM orders WHERE order_date = UTC_DATE()"
    wait_for(lambda: int(in_shop(stack, today)), 120)


def test_a_failure_outlasts_a_backfill_and_stays_on_record_once_mended(stack, page):
    sign_totals(stack, -1)
    try:
        red = run_id_in(stack.make("run", "DAG=shop_quality", ok=False))
        older = {"logical_date": (dt.datetime.now(dt.UTC) - dt.timedelta(5)).isoformat()}
        backfill = stack.api.post(f"{SHOP}/dagRuns", json=older).raise_for_status().json()
        assert "Recovered" not in alert_of(stack, backfill["dag_run_id"], "success")

        page.goto(f"{stack.url}/data-quality/tables/shop/orders/index.html")
        log_in(page, stack)
        expect(page.locator("h1", has_text="shop.orders")).to_contain_text("Failed")
        query = page.locator("section.fail pre").text_content()
        (bad_row,) = stack.call("scripts/mysql", typed=query).splitlines()
        assert "\t-" in bad_row
    finally:
        sign_totals(stack, 1)

    clear = {"dag_run_id": red, "task_ids": [ORDERS], "include_downstream": True}
    clear |= {"dry_run": False, "only_failed": False}
    stack.api.post(f"{SHOP}/clearTaskInstances", json=clear).raise_for_status()
    assert "Recovered: shop.orders" in alert_of(stack, red, "success")

    links = stack.get(f"{SHOP}/dagRuns/{red}/taskInstances/{ORDERS}/links")["extra_links"]
    second = links["Data quality report"].partition("/plugin/data-quality")[2]
    for which, status in [(".try-2.", "Passed"), (".", "Failed"), (".last.", "Passed")]:
        page.goto(stack.url + second.replace(".try-2.", which))
        expect(page.locator("h1")).to_contain_text(status)


@pytest.mark.parametrize(
    ("user", "password", "statement"),
    [
        ("shop_loader", "SHOP_LOADER_PASSWORD", "DELETE FROM world_x.city WHERE ID = 0"),
        ("shop_loader", "SHOP_LOADER_PASSWORD", "CREATE DATABASE other"),
        ("demo_user", "WORLD_DB_PASSWORD", "DELETE FROM shop.orders WHERE order_id = 0"),
    ],
)
def test_only_the_loader_writes_and_only_to_the_shop(stack, user, password, statement):
    login = {"user": user, "password": stack.settings[password], "database": "shop"}
    with (
        pymysql.connect(host="127.0.0.1", port=int(stack.settings["MYSQL_PORT"]), **login) as mysql,
        pytest.raises(pymysql.OperationalError, match="denied"),
    ):
        mysql.query(statement)


def test_the_command_finds_an_airflow_connection_in_the_stack(stack):
    script = """
        mkdir -p /tmp/p/expectations/mine && echo 'mine: {conn_id: shop}' >/tmp/p/sources.yml
        echo 'columns: {customer_id: [unique]}' >/tmp/p/expectations/mine/customers.yml
        GE_ROOT_DIR=/tmp/p dq check --no-report --format json"""
    output = stack.compose("exec", "-T", "airflow-scheduler", "sh", "-ec", script)
    assert output.startswith('{"status":"pass"')
