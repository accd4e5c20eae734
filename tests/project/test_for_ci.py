"""Patterns for tables, failing on warnings, and mistakes that are told all at once."""

from importlib.metadata import version
from xml.etree import ElementTree as xml

import pytest
from typer.testing import CliRunner

import dq
from dq.cli import app
from dq.model.errors import DqError, did_you_mean


@pytest.fixture
def project(sqlite, monkeypatch):
    monkeypatch.chdir(sqlite.root)
    monkeypatch.setenv("GE_ROOT_DIR", str(sqlite.root))
    return sqlite


def run(*arguments):
    return CliRunner().invoke(app, arguments)


def test_a_pattern_picks_tables_and_must_match_one(project):
    for name in ("sales_eu", "sales_us", "stock", "s[a]les_eu"):
        project.suite("table: t\nchecks: [not_null: id]", name)

    def checked(*targets):
        return [table.suite for table in dq.check(*targets).tables]

    assert checked("db.sales_*") == checked("sales_*", "*.*_us") == ["sales_eu", "sales_us"]
    assert checked("db.s[a]les_eu") == ["s[a]les_eu"]
    with pytest.raises(DqError, match=r"matches the pattern 'db.x\*'"):
        checked("db.stock", "db.x*")
    assert "several tables" in str(run("rows", "db.sales_*", "--check", "x").exception)
    project.write("expectations/db/sales_uk.yml.txt", "checks: [not_null: id]")
    assert (dq.check("db.sales_*").status, dq.check("db.st*").status) == ("error", "pass")


def test_a_warning_fails_only_when_asked_to(project):
    project.suite("checks: [not_null: {column: c, severity: warning}, not_null: id]")
    for options, code in ([], 0), (["--fail-on", "warn"], 1):
        done = run("check", "--no-report", "--format", "junit", *options)
        assert (done.exit_code, xml.fromstring(done.stdout).get("failures")) == (code, str(code))


def test_the_version_is_the_packages():
    assert run("--version").stdout == f"dq {version('dq-stack')}\n"


def test_lint_tells_all_of_a_suites_mistakes(project):
    project.suite(
        """\
        ownr: me
        where: d = '{{ today }}'
        columns:
          a:
            - uniqe
            - between: [9, 1]
            - length: {min_valu: 1, severity: high}
          a: [unique]
          b: []
          c: [not_null, not_null]
        checks:
          - references: {column: a, to: {t: id}}
        file: {encodng: latin1}
        """
    )
    lines = [fault.line for fault in project.lint()]
    assert lines == [1, 2, 5, 6, 7, 7, 8, 9, 10, 12, 13]


def test_lint_tells_all_of_the_sources_mistakes(project):
    project.write(
        "sources.yml",
        """\
        a:
          url: x
          timeot: 1m
          schedule: every day
        b:
          url: x
          max_parallel_checks: 0
          checked_elsewhere: {t: 61 * * * *}
        """,
    )
    done = run("lint")
    assert [line.split(":")[1] for line in done.stdout.splitlines()] == ["3", "4", "7", "8"]
    assert done.exit_code == 2


@pytest.mark.parametrize(
    ("typed", "name", "is_suggested"),
    [
        ("to_where", "where", False),
        ("where", "to_where", False),
        ("parent_where", "where", False),
        ("max_value", "min_value", False),
        ("mix_value", "min_value", False),
        ("strict", "strict_min", False),
        ("max_length", "length", False),
        ("max_rows", "max_bad_rows", False),
        ("not_in_set", "in_set", False),
        ("null", "not_null", False),
        ("notunique", "unique", False),
        ("not_matches", "matches", False),
        ("expect_column_values_to_not_be_unique", "expect_column_values_to_be_unique", False),
        ("expect_values_to_be_increasing", "expect_values_to_be_decreasing", False),
        ("expect_column_mean_to_be_steady", "expect_column_median_to_be_steady", False),
        ("ds_nodash", "yesterday_ds_nodash", False),
        ("notnull", "not_null", True),
        ("non_null", "not_null", True),
        ("not_nul", "not_null", True),
        ("mni_value", "min_value", True),
        ("minimum_value", "min_value", True),
        ("maxValue", "max_value", True),
        ("to_wher", "to_where", True),
        ("yesterdy_ds", "yesterday_ds", True),
        ("customer", "customer_id", True),
    ],
)
def test_a_suggestion_keeps_the_meaning(typed, name, is_suggested):
    assert ("did you mean" in did_you_mean(typed, [name])) == is_suggested
