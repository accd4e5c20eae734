import datetime as dt
import json
import shutil
import subprocess
import sys
import uuid

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from dq.model.errors import DqError
from dq.model.results import now
from dq.profile import Failed
from tests.support.profiling import Written, broken, run_profile

DISTINCT = "expect_column_unique_value_count_to_be_between"
STRFTIME = "expect_column_values_to_match_strftime_format"


def of_values(sqlite, column, values, table="t"):
    sqlite.table(column, values, name=table)
    return Written(sqlite, table)


def test_a_suite_reads_in_column_order_with_evidence_for_each_guess(sqlite):
    rows = [(n, ["new", "paid"][n % 2], n * 1.5) for n in range(1, 101)]
    assert of_values(
        sqlite, "id INTEGER PRIMARY KEY, status TEXT NOT NULL, total REAL", rows
    ).text == (
        """\
# Profiled on 100 rows. Guesses warn; the other checks are critical.

columns:
  id: [not_null, unique]
  status:
    - not_null
    - in_set: {value_set: [new, paid], severity: warning}  # all 100 values
  total:
    - not_null: {severity: warning}  # no NULL in 100 rows
    - between: {min_value: 0, max_value: 500, severity: warning}  # all within 1 to 200

checks:
  - has_columns:
      types:
        id: integer
        status: text
        total: real
  - has_constraints: {primary_key: [id], not_null: [status]}
  - row_count: {min_value: 50, severity: warning}  # 100 now
  - steady: {of: growth, severity: warning}  # rows added in a day, against its own history
"""
    )


def test_the_last_row_counts_as_much_as_the_first(sqlite):
    rows = [("new", 1, n, "{}") for n in range(4990)]
    rows += [("paid", 1, 5000 + n, '{"late": 1}') for n in range(99)] + [("new", -900, 0, None)]
    written = of_values(sqlite, "status TEXT, amount INT, ref INT, doc JSON", rows)
    assert written.arguments("status", "in_set") == {"value_set": ["new", "paid"]}
    assert "between: {min_value: -5000, max_value: 5," in written.text
    assert "# only 1 below 0" in written.text
    assert "unique" not in written.of("ref")
    assert "mostly" in written.arguments("doc", "not_null")
    assert "between" in written.of("doc.late")


@pytest.mark.parametrize(
    ("value", "bad", "kind"),
    [
        (lambda n: str(uuid.uuid5(uuid.NAMESPACE_DNS, str(n))), "0" * 36, "matches"),
        (lambda n: f"user{n}@example.org", "user100.example.org", "matches"),
        (lambda n: f"{n:05}", "123", "matches"),
        (lambda n: uuid.uuid5(uuid.NAMESPACE_DNS, str(n)).hex, "abcdef0123456789", "matches"),
        (lambda n: f"Team {'x' * n}y" if n else "IT", "TEAM XY", "matches"),
        (lambda n: f"INV/{n}", "inv/12", "matches"),
        (lambda n: f"2024-01-{n % 28 + 1:02}", "2024-02-30", "between"),
        (lambda n: f"{n % 28 + 1:02}/03/2024", "03/28/2024", STRFTIME),
        (lambda n: f"{n}.5", "n/a", "between"),
    ],
)
def test_text_is_held_to_its_form(sqlite, value, bad, kind):
    written = of_values(sqlite, "c TEXT", map(value, range(60)))
    sqlite.insert("t", [(bad,)])
    assert broken(sqlite) == [written.of("c")[kind].title]


def test_references_are_found_by_name_and_proved_by_value(sqlite):
    sqlite.table("id INTEGER PRIMARY KEY", range(50), name="categories")
    sqlite.table("id INTEGER PRIMARY KEY", range(5), name="shops")
    sqlite.table("dept_no TEXT PRIMARY KEY", ["d1", "d2"], name="departments")
    rows = [(n, n % 50 if n else 77, n, "d1", n // 2, n % 5) for n in range(100)]
    columns = "id INTEGER PRIMARY KEY, CategoryId, shop_id, dept_no, parent_id, total_shops"
    written = of_values(sqlite, columns, rows)
    found = {c.columns[0]: c.arguments["to"] for c in written.suite.checks if "to" in c.arguments}
    assert found == {
        "CategoryId": "categories.id",
        "dept_no": "departments.dept_no",
        "parent_id": "t.id",
    }
    assert "orphans of categories in 1 of 100 rows" in written.text


def test_text_refers_to_the_names_in_a_table_that_it_is_named_after(sqlite):
    sqlite.table(
        "id INTEGER PRIMARY KEY, name TEXT", enumerate(["Free", "Team", "New"]), name="plans"
    )
    sqlite.table("id INTEGER PRIMARY KEY, city TEXT", [(1, "Oslo")], name="cities")
    rows = [(["Free", "Team"][n % 2], "Oslo" if n else "Bern") for n in range(100)]
    written = of_values(sqlite, "plan_name TEXT NOT NULL, city TEXT", rows)
    assert written.of("plan_name").keys() == {"not_null", "references"}
    assert "references" not in written.of("city")
    sqlite.insert("t", [("New", "Oslo")])
    assert broken(sqlite) == []
    sqlite.insert("t", [("Te", "Oslo")])
    assert broken(sqlite) == ["plan_name: references"]


@pytest.mark.parametrize(
    ("column", "values", "bounds"),
    [
        ("salary", [2100, 5000, 11000], [0, 100_000]),
        ("lat", [48.1, -33.9], [-90, 90]),
        ("month", [3, 4], [1, 12]),
        ("months", [3, 4], [0, 20]),
        ("year", [-1523, 1994], [-1600, 2200]),
        ("is_test", [0], [0, 1]),
        ("orderid", [7, 9], [0]),
        ("prepaid", [7, 9], [0, 50]),
    ],
)
def test_a_number_is_bounded_as_its_name_suggests(sqlite, column, values, bounds):
    checks = of_values(sqlite, f"{column} INT", values * 50).of(column)
    found = (checks.get("between") or checks["in_set"]).arguments
    limits = [found[key] for key in ("min_value", "max_value") if key in found]
    assert found.get("value_set", limits) == bounds


def test_a_lone_value_counts_only_in_a_lone_row(sqlite):
    of_values(sqlite, "total INT, label TEXT", [(900, "All shops")])
    sqlite.sql("UPDATE t SET total = total * 100, label = NULL")
    assert broken(sqlite) == ["total: between", "label: not_null"]
    sqlite.sql("DELETE FROM t")
    (sqlite.root / "expectations/db/t.yml").unlink()
    assert of_values(sqlite, "id INT, label TEXT", [(1, "Odd"), (2, None)]).of("label") == {}


def test_a_category_that_is_spelled_in_two_ways_is_pointed_out(sqlite):
    written = of_values(sqlite, "status TEXT", ["Open", "open ", "Closed"] * 20)
    assert "spelled in several ways: open" in written.text


def test_a_table_with_no_key_is_found_one(sqlite):
    rows = [(shop, year, 7) for shop in range(10) for year in range(2020, 2024)]
    of_values(sqlite, "shop_id INT, year INT, sold INT", rows)
    sqlite.insert("t", [(3, 2021, 8)])
    assert broken(sqlite) == ["shop_id, year: compound columns to be unique"]


def test_a_table_that_has_gone_quiet_gets_no_freshness_check(sqlite):
    times = [f"{now() - dt.timedelta(days=n):%Y-%m-%d %H:%M:%S}" for n in range(9, 50)]
    assert "fresh" not in of_values(sqlite, "created_at DATETIME", times).of("created_at")


def test_a_table_for_each_day_gets_one_suite(sqlite, one_day):
    sqlite.sql("DROP TABLE t")
    for age in range(4):
        sqlite.table("id INT", range(30), name=f"events_{now() - dt.timedelta(age):%Y%m%d}")
    (outcome,) = run_profile(sqlite).values()
    assert outcome.path.name == "events.yml"
    assert 'table: "events_{{ yesterday_ds_nodash }}"' in outcome.path.read_text()
    assert broken(sqlite) == []
    assert [each.additions.proposals for each in run_profile(sqlite, "events").values()] == [[]]


def test_an_empty_table_gets_what_its_schema_states(sqlite):
    written = of_values(sqlite, "id INTEGER PRIMARY KEY, c TEXT", [])
    assert written.suite.allow_empty
    assert {check.severity for check in written.suite.checks} == {"critical"}


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("lastName", ["Okonkwo", "Vuorinen"]),
        ("approved_by", ["zq", "xv"]),
        ("c", ["Alice Okonkwo", "Bob Vuorinen"]),
        ("status", ["zq@example.org", "xv@example.org"]),
        ("c", ["+44 20 7946 0958", "+44 20 7946 0321"]),
        ("api_key", ["zqzqzq", "xvxvxv"]),
        ("salary", [70000, 90000]),
        ("date_of_birth", ["1971-03-04", "1983-05-06"]),
    ],
)
def test_personal_columns_are_marked_and_their_values_left_out(sqlite, column, values):
    written = of_values(sqlite, column, values * 60)
    assert written.suite.sensitive == (column,)
    assert [value for value in values if str(value)[:3] in written.text] == []


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("bearbeiter", ["Okonkwo", "vuorinen"]),
        ("status", ["Waiting on Okonkwo", "Closed"]),
        ("religion", ["Okonkwoism", "None"]),
    ],
)
def test_values_that_could_be_personal_are_counted_and_not_listed(sqlite, column, values):
    written = of_values(sqlite, f"{column} TEXT", values * 60)
    assert "konkwo" not in written.text
    sqlite.insert("t", [("Another",)])
    assert broken(sqlite) == [written.of(column)[DISTINCT].title]


def test_personal_values_inside_documents_are_marked_too(sqlite):
    rows = [
        (
            json.dumps({"user": {"name": "Okonkwo"}, **({} if n else {"phone": "1"})}),
            json.dumps({"to": ["zq@example.org"], "zq@example.org": 1}),
        )
        for n in range(120)
    ]
    written = of_values(sqlite, "doc JSON, sent JSON", rows)
    assert written.suite.sensitive == ("doc.user.name", "doc.phone", "sent")
    assert "Okonkwo" not in written.text
    assert "zq@" not in written.text


def test_a_second_run_keeps_the_users_suite_and_shows_what_it_lacks(sqlite):
    sqlite.table(
        "id INTEGER PRIMARY KEY, plan TEXT", [(n, ["free", "pro"][n % 2]) for n in range(40)]
    )
    mine = "table: t\nsensitive: plan\ncolumns:\n  ID: [unique: {name: mine}]\n  plan: not_blank\n"
    path = sqlite.suite(mine, name="mine")
    added = run_profile(sqlite)["t"].additions
    assert [file.read_text() for file in path.parent.glob("*.yml")] == [mine]
    assert [each.kind for each in added.proposals if each.column == "id"] == ["not_null"]
    assert "not_null" not in [each.kind for each in added.proposals if each.column == "plan"]
    assert "free" not in added.as_yaml()


def test_a_suite_that_cannot_be_read_is_left_alone(sqlite):
    path = sqlite.suite("columns: [")
    assert isinstance(run_profile(sqlite)["t"], Failed)
    assert path.read_text() == "columns: ["


def test_columns_can_be_left_out_or_required(sqlite):
    sqlite.table("id INT, note TEXT, doc JSON", [(n, "x", '{"a": 1, "b": 2}') for n in range(9)])
    written = Written(sqlite, exclude=["NOTE,t.doc.a"], not_null=["id"])
    assert "note" not in written.text
    assert (written.of("doc.a"), bool(written.of("doc.b"))) == ({}, True)
    assert written.of("id")["not_null"].severity == "critical"


def test_requiring_a_column_that_has_nulls_is_told_of(sqlite):
    (problem,) = run_profile(sqlite, not_null=["c"])["t"].draft.problems
    assert problem == "c has 1 NULL, so --not-null will fail"
    assert broken(sqlite) == ["c: not_null"]


@pytest.mark.parametrize("option", ["exclude", "not_null"])
def test_an_unknown_column_is_refused_with_those_that_exist(sqlite, option):
    with pytest.raises(DqError, match=r"no column 'idd'; did you mean 'id'\?\n  t has id, c"):
        run_profile(sqlite, **{option: ["idd"]})
    assert not (sqlite.root / "expectations").exists()


def test_a_folder_of_files_is_profiled_too(sqlite):
    sqlite.write("sources.yml", {"db": {"path": "inbox"}})
    sqlite.write("inbox/shops.csv", "id\n1\n2\n")
    lines = (f"{n};{n % 2 + 1};{n % 16 + 13}.03.2024;{n},50\n" for n in range(40))
    sqlite.write("inbox/sales.csv", "id;shop_id;day;total\n" + "".join(lines))
    written = Written(sqlite, "sales")
    assert written.arguments("shop_id", "references") == {"to": "shops.id"}
    assert written.arguments("day", "between") == {"min_value": "2010-01-01"}
    assert written.arguments("total", "between") == {"min_value": 0, "max_value": 500}


CELLS = st.sampled_from(
    [
        st.text(st.characters(codec="utf-8"), max_size=4),
        st.text("aA1 -.\n'\"\\", max_size=3),
        st.sampled_from(["yes", "NO", "null", "", "1", "~", "1e3", "on", "007", "{}", "[]"]),
        st.integers(-(2**63), 2**63 - 1) | st.floats(),
        st.binary(max_size=3),
        st.datetimes().map(str),
    ]
)


@settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_any_values_give_a_suite_that_they_pass(sqlite, data):
    shutil.rmtree(sqlite.root / "expectations", ignore_errors=True)
    cells = st.none() | data.draw(CELLS) | data.draw(CELLS)
    values = data.draw(st.lists(cells, min_size=1, max_size=6)) * data.draw(st.integers(1, 60))
    columns = "status TEXT, code, amount NUMERIC, day DATE, doc JSON"
    assert of_values(sqlite, columns, [(value,) * 5 for value in values]).suite.checks


def test_the_command_writes_shows_and_fails_without_importing_gx(sqlite):
    sqlite.sql("CREATE VIEW broken AS SELECT * FROM gone")
    sqlite.table("id INTEGER PRIMARY KEY", [1], name="u")
    sqlite.suite("columns: {id: [unique]}", name="u")
    script = "import sys; sys.modules['great_expectations'] = None; import dq.cli; dq.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "profile", "db"],
        cwd=sqlite.root,
        env={"GE_ROOT_DIR": "."},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "error: db.broken was not profiled: no such table: main.gone" in done.stderr
    assert done.stdout.startswith("Wrote expectations/db/t.yml: ")
    assert "u.yml. Profiling would add:\n\ncolumns:\n  id: [not_null]\n" in done.stdout


def test_a_foreign_key_is_checked_as_the_server_compares(server):
    server.table("code CHAR(2) PRIMARY KEY", ["US"], name="p")
    key = "FOREIGN KEY (code) REFERENCES p (code)"
    server.table(f"id INT PRIMARY KEY, code CHAR(2), {key}", [(1, "US"), (2, "us")])
    assert "orphans" not in server.dq("profile", "db").stdout
    server.sql("INSERT INTO t VALUES (3, 'Us')")
    assert server.check_all().status in {"pass", "warn"}
    server.sql("SET foreign_key_checks = 0")
    server.sql("INSERT INTO t VALUES (4, 'UK')")
    (orphans,) = (c for c in server.check_all().tables[1].checks if c.status == "fail")
    assert (orphans.title, orphans.unexpected_count) == ("code: references", 1)
    assert server.sql(orphans.query.split(";")[-1]) == [(4, "UK")]
