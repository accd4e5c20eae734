"""`dq.check`, and the run that it shares with the command."""

import datetime as dt
import os
import subprocess
import sys
from unittest import mock

import great_expectations as gx
import great_expectations.expectations as gxe
import pytest
import sqlalchemy as sa
from great_expectations.data_context import project_manager

import dq
from dq.history import HistoryStore


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, GE_ROOT_DIR=str(tmp_path)):
        yield


def built(*expectations):
    gx.get_context(mode="ephemeral")
    return gx.ExpectationSuite("mine", list(expectations))


def test_importing_dq_imports_no_library():
    code = "import dq, sys; assert not {'sqlalchemy', 'pydantic'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_it_reads_env_and_records_only_when_asked(sqlite):
    sqlite.write(".env", f"API_TEST_URL={sqlite.url}")
    sqlite.source(url="${API_TEST_URL}")
    sqlite.suite("""{where: "'{{ ds }}' = '2026-03-01'", checks: [not_null: c]}""")

    result = dq.check("db.t", date=dt.date(2026, 3, 1))
    assert (result.status, result.success, result.errors) == (dq.Status.FAIL, False, [])
    assert result.tables[0].checks[0].unexpected_count == 1

    recorded = dq.check(record=True)
    with HistoryStore(sqlite.settings).open() as history:
        assert [each.run for each in history.results()] == [recorded.tables[0].run]


def test_a_suite_built_in_code_gets_our_verdicts_and_needs_no_file(db):
    db.table("c VARCHAR(9), n DECIMAL(3, 1)", [("USA", "0.1"), ("usa", "0.1")])
    suite = built(
        gxe.ExpectColumnValuesToMatchRegex(column="c", regex="^[A-Z]+$"),
        gxe.ExpectColumnValuesToBeBetween(column="n", min_value=0.1, max_value=0.1),
        gxe.ExpectColumnValuesToMatchRegex(column="c", regex="x", severity="warning"),
    )
    theirs = project_manager.get_current_project()
    result = dq.check("db.t", suite=suite)
    found = [(check.status, check.unexpected_count) for check in result.tables[0].checks]
    assert (found, result.errors) == ([("fail", 1), ("pass", 0), ("warn", 2)], [])
    assert project_manager.get_current_project() is theirs


@pytest.mark.parametrize("name", ["t", "daily"])
def test_what_a_suite_file_calls_sensitive_stays_hidden(sqlite, name):
    sqlite.suite("{table: t, sensitive: c, checks: [not_null: id]}", name)
    suite = built(gxe.ExpectColumnValuesToBeInSet(column="c", value_set=["NO"]))
    for target in {"db.t", f"db.{name}"}:
        (check,) = dq.check(target, suite=suite).tables[0].checks
        assert (check.unexpected_count, check.samples.rows) == (1, [[2]])


def test_wrong_arguments_raise(sqlite):
    plain = gxe.ExpectColumnValuesToNotBeNull(column="id")
    narrowed = gxe.ExpectColumnValuesToNotBeNull(
        column="c", row_condition='col("id") > 1', condition_parser="great_expectations"
    )
    with pytest.raises(dq.DqError, match="suite mine:2: row_condition is not used"):
        dq.check("db.t", suite=built(plain, narrowed))
    with pytest.raises(dq.DqError, match=r"SOURCE\.TABLE"):
        dq.check("db", suite=built(plain))
    with pytest.raises(dq.DqError, match="no source or suite is named"):
        dq.check("db.nothing")


def test_a_refused_login_is_tried_once_and_reported_once(server):
    server.source(password="wrong")
    for name in "abc":
        server.suite("{owner: ann, checks: [not_null: c]}", name)
    logins = []

    def count(*_):
        logins.append(1)

    sa.event.listen(sa.Engine, "do_connect", count)
    try:
        result = dq.check()
    finally:
        sa.event.remove(sa.Engine, "do_connect", count)

    assert len(logins) == 1
    assert [(table.status, table.owner) for table in result.tables] == [("error", "ann")] * 3
    for output in ("text", "junit"):
        done = server.dq("check", "--format", output, "--no-report")
        shown = done.stdout.count("<error" if output == "junit" else "1045")
        assert (done.returncode, shown) == (2, 1)


def test_an_edit_of_env_counts_at_the_next_call(sqlite):
    sqlite.source(url="${API_TEST_URL}")
    sqlite.suite("checks: [not_null: id]")
    for url, status in [("sqlite:///absent.db", "error"), (sqlite.url, "pass")]:
        sqlite.write(".env", f"API_TEST_URL={url}")
        assert dq.check("db.t").status == status


def test_a_suite_in_code_is_not_recorded_over_the_tables_own(sqlite):
    sqlite.suite("checks: [not_null: c]")
    suite = built(gxe.ExpectColumnValuesToNotBeNull(column="id"))
    with pytest.raises(dq.DqError, match="is that of its suite file"):
        dq.check("db.t", suite=suite, record=True)
    suite.meta["table"] = "t"
    assert dq.check("db.t_in_code", suite=suite, record=True).success


def test_a_subclass_that_only_sets_defaults_is_judged_exactly(sqlite):
    class IsLowerCaseNo(gxe.ExpectColumnValuesToBeInSet):
        column: str = "c"
        value_set: list = ["no", "00501"]  # noqa: RUF012

    (check,) = dq.check("db.t", suite=built(IsLowerCaseNo())).tables[0].checks
    assert check.samples.rows == [[1, "NO"]]


@pytest.mark.parametrize("arguments", [{"date": "2026-03-01"}, {"suite": {}}])
def test_an_argument_of_the_wrong_type_is_named(sqlite, arguments):
    with pytest.raises(dq.DqError, match=f"`{next(iter(arguments))}` takes"):
        dq.check("db.t", **arguments)


def test_a_suite_in_code_has_its_sources_vars_and_owner(sqlite):
    sqlite.source(vars={"first": 1}, owner="ann")
    query = "SELECT * FROM {batch} WHERE id = {{ vars.first }}"
    suite = built(gx.expectations.UnexpectedRowsExpectation(unexpected_rows_query=query))
    (table,) = dq.check("db.t", suite=suite).tables
    assert (table.owner, table.checks[0].unexpected_count) == ("ann", 1)
