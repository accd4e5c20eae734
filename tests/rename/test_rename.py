"""`dq rename`, beside each thing that is known by a name."""

import datetime as dt
import json
import sqlite3
from contextlib import closing

import pytest

from dq.checking import check_all
from dq.model.names import SuiteId
from dq.model.results import now
from dq.report import addresses
from dq.report.sites import configured_sites
from dq.runner import Runner
from tests.support.stored import files_that_hold

SUITE = """\
# tax is a share of the net
where: tax IS NOT NULL
columns:
  tax:  # never a refund
    - between: {min_value: 0}
checks:
  - holds: >-  # tax adds up
      total = net
        + tax
  - sql: "SELECT * FROM {batch} WHERE tax > 5"
  - row_count: {min_value: 1, by: tax}
  - in_set: {column: note, value_set: [tax]}
"""
ROWS = [(1, 10, 2, 12, "tax"), (2, 10, -2, 9, "tax"), (3, 10, 7, 17, "tax")]


def made(db, key="PRIMARY KEY", more=""):
    db.table(f"id INT {key}, net INT, tax INT, total INT, note VARCHAR(9)", ROWS)
    return db.suite(SUITE + more)


def done(db, *arguments, exits=0):
    result = db.dq(*arguments)
    assert result.returncode == exits, result.stdout + result.stderr
    return result.stdout + result.stderr


def rename(db, old, new):
    table, _, column = old.partition(".")
    db.sql(f"ALTER TABLE {table} RENAME {f'COLUMN {column} ' * bool(column)}TO {new}")
    return done(db, "rename", f"db.{old}", new)


def checked(db):
    (table,) = json.loads(db.dq("check", "--format", "json").stdout)["tables"]
    return table


def project(db):
    files = (p for p in db.root.rglob("*") if p.is_file() and "uncommitted" not in p.parts)
    return {path: path.read_bytes() for path in files if path.suffix != ".db"}


def test_a_suite_keeps_its_comments_its_values_and_its_accepted_rows(any_db):
    path = made(any_db)
    done(any_db, "accept", "db.t", "--reason", "old")
    rename(any_db, "t.tax", "vat")
    kept = SUITE.replace("tax", "vat").replace("# vat", "# tax").replace("[vat]", "[tax]")
    assert path.read_text() == kept
    assert [check["accepted_count"] for check in checked(any_db)["checks"][:3]] == [1, 1, 1]
    any_db.sql("UPDATE t SET vat = -3 WHERE id = 2")
    assert checked(any_db)["status"] == "fail"


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
@pytest.mark.parametrize("marks", ["", "sensitive: [id, tax]"])
@pytest.mark.parametrize("run_between", [False, True])
def test_rows_that_are_known_by_digests_stay_accepted(sqlite, key, marks, run_between):
    made(sqlite, key, marks)
    done(sqlite, "accept", "db.t", "--reason", "old")
    done(sqlite, "check")
    for column, to in ("id", "order_id"), ("tax", "vat"), ("net", "tax"):
        sqlite.sql(f"ALTER TABLE t RENAME COLUMN {column} TO {to}")
        if run_between:
            sqlite.dq("check")
        done(sqlite, "rename", f"db.t.{column}", to)
        done(sqlite, "check")
    rename(sqlite, "t", "orders")
    checks = checked(sqlite)["checks"]
    assert [(c["status"], c["accepted_count"], c["fixed_count"]) for c in checks[:3]] == [
        ("pass", 1, 0)
    ] * 3
    done(sqlite, "lint")
    sqlite.sql("UPDATE orders SET vat = 8, total = 18 WHERE order_id = 3")
    assert checked(sqlite)["checks"][2]["status"] == "fail"


@pytest.mark.parametrize(("old", "new"), [("t.tax", "vat"), ("t", "orders")])
def test_an_incident_goes_on_and_then_recovers(on_call, old, new):
    db = on_call.db
    made(db)
    assert on_call.run() == ["Failing"] * 3
    before = {each.id: each.since for each in on_call.open()}
    rename(db, old, new)
    on_call.run()
    assert not any(line.is_new for line in on_call.message.lines)
    assert {each.id: each.since for each in on_call.open()} == before
    assert [check["new_count"] for check in checked(db)["checks"][:3]] == [0, 0, 0]
    rename(db, *(["t.vat", "duty"] if "." in old else ["orders", "sales"]))
    db.sql(
        "UPDATE t SET duty = 2, total = 12"
        if "." in old
        else "UPDATE sales SET tax = 2, total = 12"
    )
    assert on_call.run().count("Recovered") == 3


def test_a_history_elsewhere_follows_the_committed_files(settings, sqlite):
    made(sqlite)

    def run():
        runner = Runner(settings, sqlite.runner().run)
        (result,) = check_all(runner, runner.project.suites, [], record=True).tables
        return result

    before = run()
    for old, new in ("t.tax", "vat"), ("t", "orders"):
        column = old.partition(".")[2]
        sqlite.sql(f"ALTER TABLE t RENAME {f'COLUMN {column} ' * bool(column)}TO {new}")
        laptop = f"sqlite:///{sqlite.root}/none.db"
        assert sqlite.dq("rename", f"db.{old}", new, DQ_HISTORY_URL=laptop).returncode == 0
    after = run()
    assert [c.incident for c in after.checks] == [c.incident for c in before.checks]
    assert after.checks[0].title == "vat: between"
    for site in configured_sites(settings):
        assert not site.pages(addresses.folders(SuiteId("db", "t"))[1])
        assert site.pages(addresses.folders(SuiteId("db", "orders"))[1])


def test_the_change_is_told_as_a_rename(sqlite):
    made(sqlite)
    checked(sqlite)
    rename(sqlite, "t.tax", "vat")
    assert checked(sqlite)["schema_changes"] == ["column tax was renamed to vat"]


def test_a_later_mark_erases_what_was_stored_under_the_old_names(sqlite):
    sqlite.table("id INT PRIMARY KEY, mail TEXT", [(1, "SECRET")])
    sqlite.table("id INT PRIMARY KEY", [1], "u")
    sqlite.suite("columns: {mail: [matches: '@']}\nchecks: [row_count: {min_value: 2, by: mail}]")
    sqlite.suite("checks: [sql: SELECT mail FROM t]", "u")
    sqlite.dq("check")
    rename(sqlite, "t.mail", "email")
    rename(sqlite, "t", "people")
    assert files_that_hold(sqlite.root, "SECRET")
    # With another type and place, no guess would take it for the old column.
    sqlite.table("email INT, id INT PRIMARY KEY", [(1, 1)], "people")
    path = sqlite.root / "expectations/db/people.yml"
    path.write_text(f"sensitive: email\n{path.read_text()}")
    sqlite.dq("check")
    assert not files_that_hold(sqlite.root, "SECRET")


def test_other_tables_and_sources_follow(sqlite):
    sqlite.write("sources.yml", {"db": {"url": sqlite.url}, "copy": {"url": sqlite.url}})
    made(sqlite)
    sqlite.table("id INT PRIMARY KEY, t_id INT", [(1, 9)], "u")
    child = """\
checks:
  - references: {column: t_id, to: t.id, to_where: id > 0}
  - has_constraints: {primary_key: id, foreign_keys: {t_id: t.id}}
  - expect_table_row_count_to_equal_other_table: t
"""
    path = sqlite.suite(child, "u")
    copy = sqlite.write("expectations/copy/x.yml", "checks: [same_as: db.t, sql: SELECT id FROM t]")
    rename(sqlite, "t.id", "nr")
    rename(sqlite, "t", "orders")
    renamed = child.replace("t.id", "orders.nr").replace("id > 0", "nr > 0")
    assert path.read_text() == renamed.replace(": t\n", ": orders\n")
    assert copy.read_text() == "checks: [same_as: db.orders, sql: SELECT id FROM t]\n"


RULE = """\
# No refunds
applies_to: %s
sensitive: [tax]
columns: {tax: [between: {min_value: 0}]}
"""


@pytest.mark.parametrize("applies_to", ["{has_column: tax}", "{tables: [t, u]}", "{}"])
def test_a_rule_goes_on_checking_and_hiding_each_of_its_tables(sqlite, applies_to):
    for name in "tu":
        sqlite.table("id INT PRIMARY KEY, tax INT", [(1, -4711)], name)
        sqlite.suite("", name)
    sqlite.write("rules/tax.yml", RULE % applies_to)
    for name in "tu":
        done(sqlite, "accept", f"db.{name}", "--reason", "old")
    for old, new in ("t.tax", "vat"), ("t", "orders"), ("u.tax", "duty"):
        rename(sqlite, old, new)
        tables = json.loads(done(sqlite, "check", "--format", "json").partition("\nReport")[0])[
            "tables"
        ]
        assert [[c["accepted_count"] for c in table["checks"]] for table in tables] == [[1], [1]]
        done(sqlite, "lint")
    assert not files_that_hold(sqlite.root, "-4711")
    assert [path.read_text()[:12] for path in (sqlite.root / "rules").iterdir()] == [
        "# No refunds"
    ] * 2


def test_a_suite_from_gx_is_renamed_too(sqlite):
    saved = {"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "c"}}
    path = sqlite.write(
        "expectations/db/t.json", {"expectations": [saved], "meta": {"sensitive": ["c"]}}
    )
    before = path.read_text()
    rename(sqlite, "t.c", "code")
    assert path.read_text().strip() == before.replace('"c"', '"code"')


@pytest.mark.parametrize("updated", [False, True])
def test_what_the_profiler_wrote_stays_its_own(sqlite, updated):
    sqlite.table(
        "id INT PRIMARY KEY, tax INT NOT NULL, z TEXT", [(n, n % 7, "x") for n in range(50)]
    )
    done(sqlite, "profile", "db")
    done(sqlite, "check")
    for old, new, alter in ("t.tax", "vat", "COLUMN tax TO vat"), ("t", "orders", "TO orders"):
        sqlite.sql(f"ALTER TABLE t RENAME {alter}")
        before = project(sqlite)
        assert f"dq rename db.{old} {new}" in done(sqlite, "profile", "db", "--update", "--dry-run")
        assert project(sqlite) == before
        if updated:
            done(sqlite, "profile", "db", "--update")
        done(sqlite, "rename", f"db.{old}", new)
        done(sqlite, "check")
    assert "No suite was changed" in done(sqlite, "profile", "db", "--update")
    sqlite.sql("ALTER TABLE orders DROP vat")
    done(sqlite, "profile", "db", "--update")
    done(sqlite, "check")


def test_a_mistake_changes_nothing(sqlite):
    made(sqlite)
    sqlite.suite("table: t\ncolumns: {tax: [not_null], vat: [unique]}", "z")
    before = project(sqlite)
    assert "run the migration first" in done(sqlite, "rename", "db.t", "orders", exits=2)
    assert "still has the column tax" in done(sqlite, "rename", "db.t.tax", "net", exits=2)
    sqlite.sql("ALTER TABLE t RENAME COLUMN tax TO vat")
    assert "did you mean 'vat'" in done(sqlite, "rename", "db.t.tax", "vatt", exits=2)
    assert "no suite or rule knows txa" in done(sqlite, "rename", "db.t.txa", "vat", exits=2)
    assert "checks on both tax and vat" in done(sqlite, "rename", "db.t.tax", "vat", exits=2)
    assert project(sqlite) == before
    (sqlite.root / "expectations/db/z.yml").unlink()
    done(sqlite, "rename", "db.t.tax", "vat")
    assert "renamed to vat already" in done(sqlite, "rename", "db.t.tax", "vat", exits=2)


def test_a_column_that_was_there_before_is_not_the_new_name(sqlite):
    made(sqlite)
    checked(sqlite)
    sqlite.sql("ALTER TABLE t RENAME COLUMN tax TO vat")
    said = done(sqlite, "rename", "db.t.tax", "net", exits=2)
    assert "had both tax and net; new there: vat" in said


def test_a_table_of_a_like_name_is_left_alone(sqlite):
    for name in ("s_20250101", "s_20260101"):
        sqlite.table("tax INT", [1], name)
        sqlite.suite("checks: [not_null: tax]", name)
    archive = sqlite.suite("table: old.s_20260101\nchecks: [not_null: tax]", "archive")
    said = rename(sqlite, "s_20260101.tax", "vat")
    assert said.count("Updated") == 1 and "tax" in archive.read_text()


def test_each_days_table_has_one_suite_that_follows(sqlite, one_day):
    today = f"s_{now():%Y%m%d}"
    sqlite.table("id INT, tax INT", [(1, None)], today)
    sqlite.suite("table: s_{{ ds_nodash }}\nchecks: [not_null: tax, not_null: id]", "s")
    done(sqlite, "accept", "db.s", "--reason", "old")
    sqlite.sql(f"ALTER TABLE {today} RENAME COLUMN id TO nr")
    done(sqlite, "rename", "db.s.id", "nr")
    assert checked(sqlite)["checks"][0]["accepted_count"] == 1


def test_a_new_name_that_a_rule_leaves_out_is_refused(sqlite):
    made(sqlite)
    sqlite.write("rules/r.yml", "applies_to: {except: ['*_v1']}\nchecks: [not_null: id]")
    sqlite.sql("ALTER TABLE t RENAME TO t_v1")
    assert "would lose checks of rules/r.yml" in done(sqlite, "rename", "db.t", "t_v1", exits=2)


@pytest.mark.parametrize(("other", "rules"), [("vat", 1), ("duty", 2)])
def test_two_tables_of_a_rule_are_migrated_at_once(sqlite, other, rules):
    for name in "tu":
        sqlite.table("id INT PRIMARY KEY, tax INT", [(1, -4711)], name)
        sqlite.suite("", name)
    sqlite.write("rules/tax.yml", RULE % "{has_column: tax}")
    for command in "accept db.t --reason old", "accept db.u --reason old", "check":
        done(sqlite, *command.split())
    sqlite.sql(f"ALTER TABLE u RENAME COLUMN tax TO {other}")
    rename(sqlite, "t.tax", "vat")
    done(sqlite, "rename", "db.u.tax", other)
    done(sqlite, "check")
    assert len(list((sqlite.root / "rules").iterdir())) == rules
    assert not files_that_hold(sqlite.root, "-4711")


def test_letter_case_alone_and_back_again(sqlite):
    made(sqlite, more="sensitive: id")
    done(sqlite, "accept", "db.t", "--reason", "old")
    for old, new in ("id", "ID"), ("ID", "nr"), ("nr", "id"):
        rename(sqlite, f"t.{old}", new)
        done(sqlite, "check")


def test_what_usual_and_steady_have_learned_goes_on(sqlite):
    hours = range(24 * 30)
    rows = [
        (n, f"{now() - dt.timedelta(hours=n // 3):%F %T}", 50 + n % 7)
        for n in range(3 * len(hours))
    ]
    sqlite.table("id INT PRIMARY KEY, at DATETIME, tax INT", rows)
    sqlite.sql("UPDATE t SET tax = tax * 100 WHERE id < 72")
    sqlite.suite("columns: {tax: [steady: mean]}\nchecks: [usual: at]")
    done(sqlite, "check", exits=1)
    done(sqlite, "accept", "db.t", "--reason", "in cents now")
    rename(sqlite, "t.tax", "vat")
    done(sqlite, "check")
    with closing(sqlite3.connect(sqlite.root / "uncommitted/history.db")) as history:
        series = history.execute("SELECT check_id || group_id FROM steady_checks").fetchall()
    assert "vat" in str(series) and "tax" not in str(series)
