import json
from dataclasses import replace

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.runtime.migration import MigrationContext

from dq.history import HistoryStore, database
from dq.history.alerts import metadata
from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.results import TableResult, now
from tests.support.made_up import result
from tests.support.running import record


@pytest.fixture
def history(settings):
    with HistoryStore(settings).open() as opened:
        yield opened


def test_the_migrations_build_the_schema_that_the_code_uses(history):
    differences = compare_metadata(MigrationContext.configure(history.connection), metadata)
    assert differences == []


def test_a_result_comes_back_whole(sqlite, history):
    sqlite.table("id INT PRIMARY KEY, c TEXT", [(1, "0.12345678901234567890123"), (2, "\x00'é😀")])
    checked = sqlite.check("columns: {c: [expect_column_max_to_be_between: [0.5, 1], length: 1]}")
    assert record(history, [checked]) == history.results()


def test_each_try_of_a_run_is_kept(history):
    record(history, [result(0, "error", run_id="a"), result(1, "fail", run_id="b")])
    record(history, [result(2, "pass", run_id="a")])
    same_id_in_another_dag = result(3, "warn", run_id="a")
    record(
        history,
        [replace(same_id_in_another_dag, run=replace(same_id_in_another_dag.run, dag_id="x"))],
    )
    assert [(r.run.id, r.attempt, r.status) for r in history.results()] == [
        ("a", 0, "warn"),
        ("a", 1, "pass"),
        ("b", 0, "fail"),
        ("a", 0, "error"),
    ]


def test_failing_since_outlasts_errors_and_ends_with_a_pass(history):
    def since(new):
        (recorded,) = record(history, [new])
        return recorded.checks[0].failing_since

    assert since(result(0, "error")) is None
    began = since(result(1, "fail"))
    assert began == result(1).checked_at
    assert since(result(2, "error")) == began
    down = TableResult.unchecked(result(3).id, result(3).run, "no connection")
    record(history, [replace(down, checked_at=result(3).checked_at)])
    assert since(result(4, "fail")) == began
    assert since(result(5, "pass")) is None
    assert since(result(6, "fail")) == result(6).checked_at


def test_a_history_from_a_newer_release_is_refused(settings, history):
    history.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(DqError, match="from a newer dq-stack"), HistoryStore(settings).open():
        pass


def test_the_first_releases_results_open_whole_and_take_their_place(settings):
    bad, good = (replace(result(*each), checked_at=now()) for each in [(9, "fail"), (2,)])
    with database._engine(settings.history_url.get_secret_value()).connect() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(database._MIGRATIONS))
        with database.locked(connection):
            command.upgrade(config, "0002")
        for number, each in enumerate([bad, good]):
            document = json.loads(to_json(replace(each, checks=[])))
            released = {k: v for k, v in document.items() if k not in {"attempt", "dated", "where"}}
            row = {"source": "db", "suite": "t", "number": number, "tally": "1 passed"}
            row |= {"run_id": each.run.id, "dag_id": "a_dag", "run_date": each.run.date.isoformat()}
            row |= {
                "checked_at": f"{each.checked_at:%Y-%m-%d %H:%M:%S.%f}",
                "of_refused_load": False,
            }
            check = {"position": 0, "check_id": "c", "document": to_json(each.checks[0])}
            for name, values in {
                "results": row | {"document": json.dumps(released)},
                "check_results": check,
            }.items():
                values |= {"revision": number + 1, "status": each.status.value}
                insert = f"INSERT INTO {name} ({', '.join(values)}) VALUES (:{', :'.join(values)})"
                connection.execute(sa.text(insert), values)
        connection.exec_driver_sql("UPDATE state SET revision = 2")
        connection.exec_driver_sql("INSERT INTO suites VALUES ('db', 't', 2)")

    with HistoryStore(settings).open() as history:
        assert history.results() == [good, bad]
        record(history, [replace(result(5), checked_at=now(), dated=True)])
        assert [r.data_day for r in history.results()] == [result(n).run.date for n in (9, 5, 2)]


def test_a_check_with_a_list_for_its_column_leaves_the_history_readable(sqlite):
    sqlite.suite("checks: [expect_column_pair_values_a_to_be_greater_than_b: [id, c]]")
    assert "Traceback" not in sqlite.dq("check").stderr
    assert sqlite.dq("history", "--format", "json").returncode == 0
