"""Services that are stopped, and started again."""

import datetime as dt
import os

import pytest

from tests.support.mid_run import results_in_bucket
from tests.support.stacks import CHECKS, CITY

pytestmark = pytest.mark.faults


def test_a_stopped_mysql_is_an_error_and_not_bad_data(stack):
    with stack.stopped("mysql"):
        run_id = stack.trigger()
        assert stack.wait(run_id) == "failed"
    assert {stack.tasks(run_id)[task]["try_number"] for task in CHECKS} == {3}
    assert "could not be checked" in stack.log(run_id, CITY)
    assert "Could not check: world_db.city" in stack.log(run_id, "alert")
    assert "Failing" not in stack.log(run_id, "alert")


def test_an_unchecked_table_is_overdue_while_the_scheduler_is_dead(stack):
    assert "Overdue" not in stack.api.get("/data-quality/").raise_for_status().text
    with stack.stopped("airflow-scheduler"), stack.suite("forgotten", "") as path:
        long_ago = (dt.datetime.now() - dt.timedelta(days=3)).timestamp()
        os.utime(path, (long_ago, long_ago))
        assert "Overdue" in stack.api.get("/data-quality/").text


def test_down_and_up_keep_everything(stack):
    stack.call("scripts/mysql", typed="CREATE TABLE kept AS SELECT 'still here' AS note")
    before = stack.settings, stack.pages(), stack.runs(), results_in_bucket(stack)
    stack.make("down")
    assert not stack.containers()

    stack.make("up", WORLD_X="")
    assert stack.settings == before[0]
    assert stack.pages() >= before[1]
    assert results_in_bucket(stack) > before[3]
    assert stack.runs().items() > before[2].items()
    assert "still here" in stack.call("scripts/mysql", typed="SELECT * FROM kept; DROP TABLE kept")
