import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

from dq.history import HistoryStore
from dq.model.results import now
from dq.project.folder import Project
from dq.project.settings import Settings

HOLD_A_SLOT = """
from dq.airflow.concurrency import slot_at
from dq.history import HistoryStore
from dq.project.folder import Project
from dq.project.settings import Settings

settings = Settings.from_env()
with slot_at(HistoryStore(settings), Project.read(settings.root).sources["shop"]):
    print(flush=True)
    input()
"""


def test_a_dag_starts_no_more_tasks_than_its_source_allows(workspace):
    assert workspace.dags()["shop_quality"].max_active_tasks == 4
    workspace.write("sources.yml", "shop: {url: x, max_parallel_checks: 1}")
    assert workspace.dags()["shop_quality"].max_active_tasks == 1
    workspace.write("sources.yml", "shop: {url: x, connections: 2}")
    assert workspace.dags()["shop_quality"].max_active_tasks == 2


def test_each_connection_takes_a_slot_if_one_is_free(workspace, postgres_history, monkeypatch):
    from dq.airflow.concurrency import slot_at

    workspace.write("sources.yml", "shop: {url: x, max_parallel_checks: 3}")
    shop = Project.read(workspace.root).sources["shop"]
    monkeypatch.setenv("DQ_HISTORY_URL", postgres_history)
    settings = Settings.from_env()
    with (
        slot_at(HistoryStore(settings), shop, 2) as first,
        slot_at(HistoryStore(settings), shop, 2) as second,
    ):
        assert (first, second) == (2, 1)


def test_a_task_waits_for_a_slot_which_a_killed_process_gives_up(
    workspace, postgres_history, monkeypatch
):
    from dq.airflow.concurrency import slot_at
    from dq.airflow.operators import CheckTableOperator

    shop = f"{{url: 'sqlite:///{workspace.root}/shop.db', max_parallel_checks: 2}}"
    workspace.write("sources.yml", f"shop: {shop}\nother: {{url: x, max_parallel_checks: 1}}")
    sources = Project.read(workspace.root).sources
    dag_run = SimpleNamespace(logical_date=now(), run_id="run", dag_id="dag", conf=None)
    context = {"dag_run": dag_run, "outlet_events": defaultdict(SimpleNamespace)}
    first_try = {"ti": SimpleNamespace(try_number=1)}
    monkeypatch.setattr("dq.airflow.operators.get_current_context", lambda: first_try)
    task = CheckTableOperator(task_id="check", source="shop", suite="people")
    with ThreadPoolExecutor() as pool:
        monkeypatch.setenv("DQ_HISTORY_URL", postgres_history)
        settings = Settings.from_env()
        task.execute(context)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", HOLD_A_SLOT], **pipes) as holder:
            assert holder.stdout.readline()
            with (
                slot_at(HistoryStore(settings), sources["shop"]),
                slot_at(HistoryStore(settings), sources["other"]),
            ):
                checking = pool.submit(task.execute, context)
                assert wait([checking], timeout=2).not_done
                holder.kill()
                checking.result(timeout=60)
