import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support import servers


def test_json_goes_to_standard_output_with_every_digit(sqlite):
    sqlite.table("c TEXT", ["12345678901234567890.123456789"])
    sqlite.write("plugins/talkative.py", "print('hello')")
    checks = ["not_null", {"expect_column_max_to_be_between": [0, 1]}]
    sqlite.suite({"columns": {"c": checks}, "checks": [{"sql": "SELECT 1 WHERE 0"}]})
    done = sqlite.dq("check", "--format", "json")

    assert done.returncode == 1
    assert '"observed_value":12345678901234567890.123456789' in done.stdout
    output = json.loads(done.stdout)
    (table,) = output["tables"]
    assert output["status"] == "fail"
    expected = {"source": "db", "table": "t", "status": "fail", "row_count": 1, "error": None}
    assert table.items() >= expected.items()
    assert (
        table["checks"][0].items()
        >= {
            "name": None,
            "expectation": "expect_column_values_to_not_be_null",
            "column": "c",
            "status": "pass",
            "unexpected_count": 0,
            "observed_value": None,
            "error": None,
        }.items()
    )
    assert done.stderr.split() == [
        "hello",
        "Report:",
        "uncommitted/data_docs/local_site/index.html",
    ]


def test_text_ends_with_the_failures_and_a_cell_cannot_steer_the_terminal(sqlite):
    sqlite.table("id INT PRIMARY KEY, c TEXT", [(7, "\x1b[2J[bold]x"), (8, None)])
    sqlite.suite("columns: {c: [length: 1, not_null: {severity: warning}]}")
    done = sqlite.dq("check", "--no-report", PYTHONIOENCODING="ascii")

    assert done.returncode == 1
    assert done.stdout.index("c: not_null") < done.stdout.index("c: length")
    assert done.stdout.split()[-2:] == ["7", r"'\x1b[2J[bold]x'"]
    assert not (sqlite.root / "uncommitted").exists()


def test_a_warning_exits_0_and_the_history_shows_it(sqlite):
    sqlite.suite(
        "table: t\nwhere: \"'{{ ds }}' = '2020-02-03'\"\ncolumns: {c: {not_null: {severity: info}}}"
    )
    assert sqlite.dq("check", "db.t", "--date", "2020-02-03").returncode == 0
    assert "1 warned" in sqlite.dq("history", "db").stdout
    (table,) = json.loads(sqlite.dq("history", "--format", "json").stdout)["tables"]
    assert "1 bad row" in sqlite.dq("history", "--run", table["run"]["id"]).stdout


def test_a_broken_suite_and_a_stray_folder_exit_2_and_hide_nothing(sqlite):
    sqlite.suite("checks: [not_null: id]")
    sqlite.suite("checks: [", name="broken")
    sqlite.write("expectations/bd/t.yml", "checks: [not_null: id]")
    done = sqlite.dq("check", "--format", "json")
    assert done.returncode == 2
    assert [table["status"] for table in json.loads(done.stdout)["tables"]] == ["error", "pass"]
    assert "expectations/bd: no source" in done.stderr


def test_a_report_that_cannot_be_published_exits_2_with_the_results_shown(sqlite):
    sqlite.suite("checks: [not_null: id]")
    endpoint = f"http://127.0.0.1:{servers.free_port()}"
    keys = {"DQ_S3_ACCESS_KEY": "key", "DQ_S3_SECRET_KEY": "secret"}
    done = sqlite.dq("check", DQ_S3_BUCKET="reports", DQ_S3_ENDPOINT=endpoint, **keys)
    assert done.returncode == 2
    assert "PASS" in done.stdout
    assert "s3_site in the bucket reports cannot be used" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        (["check", "db.tt"], {}, "did you mean 'db.t'?"),
        (["history", "nothing"], {}, "the history holds nothing of 'nothing'"),
        (["lint"], {"GE_ROOT_DIR": "elsewhere"}, "there is no project in elsewhere"),
        (["check"], {"DQ_RETENTION_DAYS": "ever"}, "DQ_RETENTION_DAYS is wrong"),
        (["history"], {"DQ_HISTORY_URL": "user:hunter2"}, "DQ_HISTORY_URL cannot be read"),
    ],
)
def test_a_users_mistake_gets_one_line_and_exit_2(sqlite, arguments, environment, message):
    sqlite.suite("checks: [not_null: id]")
    done = sqlite.dq(*arguments, **environment)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


def test_junit_has_a_case_for_each_check_and_no_cell_value(sqlite):
    sqlite.table("c TEXT, n INT", [("private", 12345)])
    sqlite.suite('columns: {c: [not_null, length: {max_value: 1, name: "<é>\\0"}], x: [unique]}')
    highest = {"column": "n", "max_value": 1, "severity": "info"}
    sqlite.suite({"table": "t", "checks": [{"expect_column_max_to_be_between": highest}]}, name="u")
    sqlite.suite("checks: [", name="v")
    done = sqlite.dq("check", "--format", "junit", "--no-report")

    root = ElementTree.fromstring(done.stdout)
    assert (done.returncode, root.attrib) == (
        2,
        {"name": "dq", "tests": "5", "failures": "1", "errors": "2"},
    )
    assert [
        (case.get("classname"), case.get("name"), [part.tag for part in case])
        for case in root.iter("testcase")
    ] == [
        ("db.t", "c: not_null", []),
        ("db.t", "c: <é>\ufffd", ["failure"]),
        ("db.t", "x: unique", ["error"]),
        ("db.u", "n: max to be between", ["system-out"]),
        ("db.v", "the table can be checked", ["error"]),
    ]
    assert "private" not in done.stdout
    assert "12345" not in done.stdout


def test_init_starts_a_project_and_never_overwrites_one(sqlite):
    assert "export GE_ROOT_DIR=" in sqlite.dq("init", "new").stderr
    assert "names no source" in sqlite.dq("check", GE_ROOT_DIR="new").stderr
    mine = sqlite.write("new/sources.yml", "mine")
    assert "already" in sqlite.dq("init", "new").stderr
    assert mine.read_text() == "mine"


def test_variables_come_from_dot_env(sqlite):
    sqlite.suite("checks: [not_null: id]")
    sqlite.source(url="${WHERE_IT_IS}")
    assert "needs the variable WHERE_IT_IS" in sqlite.dq("check", "--no-report").stdout
    sqlite.write(".env", f"WHERE_IT_IS={sqlite.url}")
    assert sqlite.dq("check", "--no-report").returncode == 0


@pytest.mark.parametrize(
    "url", ["mysql://me:hun@ter2@127.0.0.1/db", "me:hunter2", "x://me:hunter2@h"]
)
def test_a_password_in_a_wrong_url_is_not_repeated(sqlite, url):
    sqlite.source(url=url)
    error = sqlite.check("checks: [not_null: id]").error
    assert "the url of source db" in error or "no driver for x://" in error
    assert "ter2" not in error


@pytest.mark.parametrize("command", ["--help", "lint"])
def test_a_command_that_needs_no_gx_imports_none(sqlite, command, monkeypatch):
    sqlite.suite("columns: {c: [not_null, matches: x, between: [1, 2]]}")
    monkeypatch.setenv("GE_ROOT_DIR", str(sqlite.root))
    program = [sys.executable, "-X", "importtime", "-c", "import dq.cli; dq.cli.main()", command]
    done = subprocess.run(program, capture_output=True, text=True, check=True, cwd=sqlite.root)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"great_expectations", "boto3"})
    # Lint reads the kinds of check, whose rules are written with SQLAlchemy.
    assert command == "lint" or "sqlalchemy" not in imported
