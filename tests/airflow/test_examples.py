"""The example pipelines, on the example shop in MariaDB."""

import datetime as dt
import os
import re
import shutil

import pytest

from dq.model.results import Run, Status, now
from dq.model.wording import summary
from dq.project.folder import Project
from dq.project.settings import Settings
from tests.support.examples import PROJECT
from tests.support.running import check_table

SQL_CHECKS = {"ids_and_names", "enough_customers", "each_has_an_order", "orders_like_last_week"}
# The shop's clock is stopped at the last second of a day, and most runs are those of midnight.
MIDNIGHT = dt.datetime(2024, 3, 1, tzinfo=dt.UTC)


@pytest.fixture
def shop(workspace, mariadb, monkeypatch):
    script = (PROJECT / "mysql-init/shop/shop.sql").read_text()
    tables, procedures, rest = re.split(r"DELIMITER \S+", script)
    statements = [*tables.split(";\n"), *procedures.split("//\n"), *rest.split(";\n")]
    mariadb.sql(f"SET timestamp = {MIDNIGHT.timestamp() - 1}", *filter(str.strip, statements))

    shutil.rmtree(workspace.root / "expectations")
    ignore = shutil.ignore_patterns("uncommitted", "inbox")
    shutil.copytree(
        PROJECT / "great_expectations", workspace.root, ignore=ignore, dirs_exist_ok=True
    )
    workspace.write(
        "inbox/people.csv", (PROJECT / "great_expectations/inbox/people.csv").read_text()
    )
    for name in ("SHOP_DB_URL", "SHOP_LOADER_URL"):
        monkeypatch.setenv(name, mariadb.url.render_as_string(hide_password=False))
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", mariadb.connection())
    return mariadb


@pytest.fixture
def run(workspace, shop):
    def run(dag_id, file=None, logical_date=MIDNIGHT, **options):
        text = (PROJECT / f"airflow/dags/{file or dag_id}.py").read_text()
        workspace.dag_file(text.replace("timeout=150", "timeout=0"))
        return workspace.run(dag_id, logical_date=logical_date, **options)

    return run


def failed(run):
    return {task for task, state in run.tasks.items() if state == "failed"}


@pytest.mark.parametrize("days_later", [0, 200])
def test_every_suite_and_sql_check_passes_on_any_day(workspace, shop, run, days_later):
    midnight = MIDNIGHT + dt.timedelta(days_later)
    shop.sql(f"SET timestamp = {midnight.timestamp() - 1}", "CALL make_up_days()")
    project, by_hand = Project.read(workspace.root), Run.by_hand(midnight.date())
    for suite in project.select(["shop", "files"]):
        result = check_table(Settings.from_env(), suite, by_hand)
        assert result.status is Status.PASS, summary(result)
    assert run("customers_sql_checks", logical_date=midnight).state == "success"


def test_a_customer_who_differs_from_the_export_fails_the_shop(workspace, shop, run, slack):
    shop.sql("UPDATE customers SET city = UPPER(city) WHERE customer_id = 1")
    bad = run("shop_quality", "quality")
    (check,) = workspace.results(bad)["customers"].broken
    assert (bad.state, check.changed_columns) == ("failed", {"city": 1})
    assert "same as shop_exports.first_customers" in slack.only_post()


def test_etl_dag_loads_the_good_sample_refuses_the_bad_one_and_skips_none(workspace, shop, run):
    def drop(sample):
        file = workspace.root / "inbox/store_commodity.csv"
        os.utime(shutil.copy(workspace.root / "samples" / sample, file), (0, 0))

    assert run("etl_dag").tasks["load"] == "skipped"
    drop("store_commodity.csv")
    assert list(run("etl_dag", logical_date=None).events) == ["shop.store_commodity"]
    loaded = shop.sql("SELECT * FROM store_commodity")
    assert (len(loaded), loaded[3][1:3]) == (12, ("04310", "Crème fraîche"))

    drop("store_commodity.bad.csv")
    refused = run("etl_dag", logical_date=None)
    assert (refused.state, failed(refused)) == ("failed", {"load"})
    assert shop.sql("SELECT * FROM store_commodity") == loaded


def test_people_dag_goes_on_only_with_a_good_file(workspace, run):
    assert run("people_dag").tasks["use_people"] == "success"
    with (workspace.root / "inbox/people.csv").open("a") as people:
        people.write("1,,nowhere,30,01.02.2024\n")
    bad = run("people_dag", logical_date=None)
    assert (bad.state, bad.tasks["use_people"]) == ("failed", "upstream_failed")
    broken = workspace.results(bad)["people"].broken
    assert [check.column for check in broken] == ["id", "name", "email", "joined_on"]


def test_event_log_checker_tells_each_bad_day_and_its_count(shop, run, slack):
    assert run("event_log_checker").state == "success"
    for day in (27, 28):
        shop.sql(f"""INSERT INTO event_log_202402{day} VALUES (1001, '{{}}'), (1002, NULL),
            (1003, '{{"event_id": null}}'), (1004, '{{"event_id": " "}}')""")
    backfill = run("event_log_checker", logical_date=MIDNIGHT - dt.timedelta(2))
    assert backfill.state == "failed"
    assert re.search(
        "event_log_20240227.*not_blank, in the run for 2024-02-28: 4 bad", slack.only_post()
    )

    by_hand = run("event_log_checker", logical_date=None, run_after=MIDNIGHT - dt.timedelta(0.1))
    assert by_hand.state == "failed"
    assert re.search(
        "event_log_20240228.*not_blank, in the run for 2024-02-29: 4 bad", slack.only_post()
    )

    assert run("event_log_checker", logical_date=MIDNIGHT + dt.timedelta(1)).state == "failed"
    assert re.search("Could not check: shop.event_log.*event_log_20240301", slack.only_post())


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ("UPDATE customers SET first_name = NULL LIMIT 1", {"ids_and_names"}),
        ("INSERT INTO customers (customer_id, first_name) VALUES (0, 'A')", {"each_has_an_order"}),
        (
            "UPDATE orders SET order_date = 20200101 WHERE order_date = 20240229",
            {"orders_like_last_week"},
        ),
        (
            "UPDATE orders SET order_date = 20240222 WHERE order_date = 20240221",
            {"orders_like_last_week"},
        ),
        ("DELETE FROM orders; DELETE FROM customers", SQL_CHECKS),
    ],
)
def test_each_sql_check_fails_at_once_as_bad_data(shop, run, slack, change, failing):
    shop.sql(*change.split(";"))
    bad = run("customers_sql_checks", logical_date=None, run_after=MIDNIGHT)
    assert (bad.state, failed(bad)) == ("failed", failing)
    assert {bad.tries[task] for task in SQL_CHECKS} == {1}
    assert set(re.findall(r"Failing: task (\w+)", slack.only_post())) == failing


def test_daily_sales_adds_up_the_last_day_that_passed(workspace, shop, run, read_log):
    assert set(run("shop_quality", "quality").events) == {"shop.customers", "shop.orders"}
    shop.sql("UPDATE orders SET total = -1 WHERE order_date = 20240227 LIMIT 1")
    bad = run("shop_quality", "quality", logical_date=MIDNIGHT - dt.timedelta(2))
    assert set(bad.events) == {"shop.customers"}

    assert run("daily_sales", logical_date=now()).state == "success"
    ((total,),) = shop.sql(
        "SELECT SUM(total) FROM orders WHERE order_date = 20240229 AND status <> 'returned'"
    )
    assert f"Sales on 2024-02-29: {total}" in read_log()
