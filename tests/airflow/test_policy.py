import datetime as dt
from types import SimpleNamespace

import pytest

from dq.airflow.policy import task_instance_mutation_hook


def create(operator, run_type="manual", **ahead):
    now = dt.datetime.now(dt.UTC)
    dates = {"logical_date": None, "run_after": now}
    dates |= {name: now + dt.timedelta(minutes=minutes) for name, minutes in ahead.items()}
    run = SimpleNamespace(dag_id="orders", run_type=run_type, **dates)
    task_instance_mutation_hook(SimpleNamespace(operator=operator), run)


@pytest.mark.parametrize("date", ["logical_date", "run_after"])
@pytest.mark.parametrize("run_type", ["manual", "operator_triggered", "asset_materialization"])
def test_a_run_of_our_tasks_cannot_be_triggered_for_the_future(run_type, date):
    from dq.airflow.alerts.operator import AlertOperator
    from dq.airflow.loading import LoadFileOperator
    from dq.airflow.operators import CheckTableOperator

    for operator in (AlertOperator, CheckTableOperator, LoadFileOperator):
        with pytest.raises(ValueError, match=r"orders cannot be triggered .* in the future"):
            create(operator.__name__, run_type, **{date: 10})


def test_the_past_a_fast_clock_other_dags_and_the_scheduler_are_let_be():
    create("CheckTableOperator")
    create("CheckTableOperator", logical_date=-10_000)
    create("CheckTableOperator", logical_date=2)
    create("BashOperator", logical_date=10)
    for run_type in ("scheduled", "asset_triggered", "backfill"):
        create("CheckTableOperator", run_type, logical_date=10)
