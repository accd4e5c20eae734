"""Tasks may leave the front page to `alert`, but only if that is still to run."""

import pytest

from dq.report import pages

LONE = """
from airflow.sdk import DAG
from dq.airflow.operators import CheckTableOperator
with DAG("mine"):
    CheckTableOperator(task_id="check", source="shop", suite="people")
"""


@pytest.fixture
def fronts(workspace, monkeypatch):
    """What each front page said, in a project so large that no task is due to write one."""
    written, real = [], pages.front_page
    monkeypatch.setattr("dq.report.publishing._TURNS_IN_A_RUN", 0)
    monkeypatch.setattr(pages, "front_page", lambda *a: written.append(real(*a)) or written[-1])
    # It would write the page too.
    monkeypatch.setattr("dq.airflow.alerts.tasks.survey_sources", lambda *_: None)
    return written


def test_alert_writes_what_the_tasks_left(workspace, fronts):
    workspace.run()
    fronts.clear()
    assert workspace.run().state == "success"
    (front,) = fronts
    assert front.count("#run-2") == 2


def test_a_task_with_no_alert_to_come_writes_it(workspace, fronts, monkeypatch):
    from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

    workspace.run()
    fronts.clear()
    # As a task finds it that was cleared on its own.
    ended = staticmethod(lambda *_, run_ids, **__: {run_ids[0]: {"alert": "success"}})
    monkeypatch.setattr(RuntimeTaskInstance, "get_task_states", ended)
    workspace.run()
    assert [front.count("#run-2") for front in fronts] == [1, 2, 2]

    workspace.dag_file(LONE)
    workspace.run("mine")
    assert "#run-3" in fronts[-1]
