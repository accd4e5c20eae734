"""`same_as` and `dq diff` beside the rest of the product."""

import csv
import json

import pytest

from dq.model.results import Status
from dq.project.dags import dag_plans
from dq.project.folder import Project
from tests.support.comparing import between
from tests.support.stored import held_by

pytestmark = between("sqlite", "sqlite")
SUITE = "checks: [same_as: {to: copy.t, lag: 0}, not_null: id]"


@pytest.fixture(autouse=True)
def tables(pair):
    pair.tables(
        "id INT PRIMARY KEY, name TEXT, ssn TEXT",
        [(1, "Ann", "SECRET-1"), (2, "=Bob", "SECRET-2"), (3, "Cy", None)],
        [(1, "Ann", "SECRET-9"), (2, "<b>", "SECRET-2"), (4, "Di", None)],
    )


def stored(pair):
    files = (pair.original.root / "uncommitted").rglob("*")
    return b"".join(held_by(path) for path in files if path.is_file())


def test_the_terminal_the_report_and_the_file_show_both_sides(pair):
    pair.original.suite(SUITE)
    done = pair.dq("check")
    assert done.returncode == 1
    assert "1 missing, 1 extra, 2 changed (ssn in 1, name in 1)" in done.stdout
    assert ["2", "changed", "name", "=Bob", "<b>"] in map(str.split, done.stdout.splitlines())
    assert b"<td>name</td><td>=Bob</td><td>&lt;b&gt;</td>" in stored(pair)
    done = pair.dq("diff", "db.t", "copy.t", "--lag", "0", "--output", "found.csv")
    assert done.returncode == 1
    text = (pair.original.root / "found.csv").read_text("utf-8-sig")
    header, _, changed, missing, extra = csv.reader(text.splitlines())
    assert header[:5] == ["id", "difference", "changed columns", "name in db.t", "name in copy.t"]
    assert changed[:5] == ["2", "changed", "name", "'=Bob", "<b>"]
    assert (missing[:2], extra[:2]) == (["3", "missing"], ["4", "extra"])


def test_accepted_differences_pass_until_there_is_another(pair):
    pair.original.suite(SUITE)
    assert pair.dq("accept", "db.t", "--reason", "known").returncode == 0
    assert pair.dq("check").returncode == 0
    pair.copy.sql("INSERT INTO t (id) VALUES (5)")
    check = json.loads(pair.dq("check", "--format", "json").stdout)["tables"][0]["checks"][0]
    assert (check["status"], check["accepted_count"], check["new_count"]) == ("fail", 4, 1)
    listed = pair.dq("rows", "db.t", "--check", "same as copy.t").stdout.splitlines()
    assert [line[:7] for line in listed[1:]] == ["5,extra"]


@pytest.mark.parametrize("marking", ["db", "copy"])
def test_a_column_that_either_side_marks_is_hidden_and_erased(pair, marking):
    pair.original.suite(SUITE)
    assert "SECRET-9" in pair.dq("check").stdout
    marks = "sensitive: [ssn]\n" + (SUITE if marking == "db" else "checks: [not_null: id]")
    pair.original.write(f"expectations/{marking}/t.yml", marks)
    outputs = [
        pair.dq("check", "db").stdout,
        pair.dq("diff", "db.t", "copy.t", "--lag", "0", "--output", "found.jsonl").stdout,
        pair.dq("diff", "copy.t", "db.t", "--lag", "0", "--key", "ssn", "--format", "json").stdout,
        pair.dq("rows", "db.t", "--check", "same as copy.t").stdout,
        (pair.original.root / "found.jsonl").read_text(),
    ]
    assert all("Bob" in output and "SECRET" not in output for output in outputs)
    assert b"SECRET" not in stored(pair)


def test_a_mark_behind_the_copys_view_holds(pair):
    pair.copy.sql("ALTER TABLE t RENAME TO base")
    pair.copy.sql("ALTER TABLE base RENAME ssn TO number")
    pair.copy.sql("CREATE VIEW t AS SELECT id, name, number AS ssn FROM base")
    pair.original.write("expectations/copy/base.yml", "sensitive: number\nchecks: [not_null: id]")
    check = pair.diff()
    assert (list(check.hidden), check.changed_columns["ssn"]) == (["ssn"], 1)


def test_a_copy_that_is_down_spares_the_other_checks(pair):
    pair.copy.path.unlink()
    compared, other = pair.original.check(SUITE).checks
    assert compared.error.startswith("copy.t: there is no SQLite file")
    assert other.status is Status.PASS


def test_dates_allowances_and_two_copies(pair):
    pair.copy.sql("CREATE TABLE t_20260301 AS SELECT * FROM t")
    suite = """
        where: id < 3 AND '{{ ds }}' = '2026-03-01'
        checks:
          - same_as: {to: "copy.t_{{ ds_nodash }}", lag: 0, max_bad_rows: 2}
          - same_as: {to: copy.t, lag: 0, ignore: ssn, severity: warning}
    """
    assert [(c.title, c.status, c.unexpected_count) for c in pair.original.check(suite).checks] == [
        ("same as copy.t_{{ ds_nodash }}", Status.PASS, 2),
        ("same as copy.t", Status.WARN, 1),
    ]


def test_a_source_that_is_only_compared_with_needs_no_suites_and_gets_no_dag(pair):
    pair.original.suite("checks: [not_null: id]")
    assert "source copy has no suites" in str(Project.read(pair.original.root).problems)
    pair.original.suite(SUITE)
    project = Project.read(pair.original.root)
    assert (project.problems, [plan.dag_id for plan in dag_plans(project)]) == ([], ["db_quality"])
    assert pair.dq("check", "copy").returncode == 2
    pair.original.suite("checks: [not_null: id]")
    pair.sources(ignore="*")
    assert Project.read(pair.original.root).problems == []


def test_lint_names_an_unknown_source_and_points_gxs_comparison_here(pair):
    pair.original.suite(
        "checks:\n- same_as: cpy.t\n- expect_query_results_to_match_comparison: {base_query: x}"
    )
    said = pair.dq("lint").stdout
    assert "t.yml:2: no source is named 'cpy'; did you mean 'copy'?" in said
    assert "`same_as: source.table`" in said


def test_a_failed_comparison_leaves_the_output_file_as_it_was(pair):
    kept = pair.original.write("found.csv", "earlier")
    assert pair.dq("diff", "db.t", "copy.nope", "--output", "found.csv").returncode == 2
    assert kept.read_text() == "earlier"
