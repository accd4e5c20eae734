"""Whole databases, tables with no key, and columns of two names."""

import json
import random
from collections import Counter

import pytest

from tests.support.comparing import between, counts
from tests.support.stored import files_that_hold

PAIRS = [("mariadb", "mysql"), ("mariadb", "postgres"), ("sqlite", "mariadb")]
on_pairs = pytest.mark.parametrize(("original", "copy"), PAIRS, indirect=True)


@on_pairs
@pytest.mark.parametrize("lag", [0, "0.1s"])
def test_tables_with_no_key_are_bags_of_rows(pair, lag):
    chance = random.Random(1)
    ours, theirs = (
        [(chance.choice([1, 2, None]), chance.choice(["a", "A", "", None])) for _ in range(60)]
        for _ in range(2)
    )
    pair.tables("n INT, body TEXT", ours, theirs, "n DECIMAL(5, 2), body TEXT")
    missing, extra = Counter(ours) - Counter(theirs), Counter(theirs) - Counter(ours)
    assert counts(pair.diff(lag=lag)) == (missing.total(), extra.total(), 0)
    pair.tables("n INT, body TEXT", ours, ours[::-1])
    assert pair.diff(lag=lag).status == "pass"


@on_pairs
def test_tables_with_no_key_and_only_long_columns(pair):
    rows = [("a", None), (None, "b"), ("", "")]
    pair.tables("a TEXT, b TEXT", [*rows, ("c", "d")], rows)
    assert counts(pair.diff()) == (1, 0, 0)


@between("sqlite", "sqlite")
def test_a_row_with_no_key_is_accepted_hidden_and_exported(pair):
    db = pair.original
    pair.tables("n INT, mail TEXT", [(1, "SECRET")] * 2, [(1, "SECRET")])
    db.suite("sensitive: mail\nchecks: [same_as: {to: copy.t, lag: 0s}]")
    assert db.dq("accept", "db.t", "--reason", "old").returncode == 0
    assert db.dq("check").returncode == 0
    db.sql("INSERT INTO t VALUES (1, 'SECRET')")
    checked, rows = db.dq("check"), db.dq("rows", "db.t", "--check", "same as copy.t")
    assert (checked.returncode, rows.stdout.splitlines()[1:]) == (1, ["1,missing,"])
    assert "SECRET" not in checked.stdout and not files_that_hold(db.root, "SECRET")


@on_pairs
def test_a_whole_database_has_one_summary(pair):
    for db in pair.original, pair.copy:
        for name, rows in {
            "a": [1, 2],
            "empty_one": [],
            "b": [1] if db is pair.copy else [2],
        }.items():
            db.table("id INT PRIMARY KEY", rows, name)
        db.sql("CREATE VIEW v AS SELECT * FROM b")
    pair.original.table("id INT", [], "ours")
    pair.copy.table("id INT", [], "theirs")
    done = pair.dq("diff", "db", "copy", "--lag", "0")
    assert done.returncode == 1
    assert done.stdout.endswith("FAIL 5 tables: 2 the same, in 2 rows; 3 different\n")
    assert "only db has this table" in done.stdout and "only copy has this table" in done.stdout
    done = pair.dq("diff", "db.[ae]*", "copy", "--format", "json")
    assert [each["status"] for each in json.loads(done.stdout)["tables"]] == ["pass", "pass"]
    assert "no table like 'x*'" in pair.dq("diff", "db.x*", "copy").stderr
    assert "--key is for one table" in pair.dq("diff", "db", "copy", "--key", "id").stderr


@between("sqlite", "sqlite")
@pytest.mark.parametrize("marked", ["db/t.yml", "copy/t.yml"])
def test_a_rule_compares_each_table_and_a_mark_follows_a_mapped_column(pair, marked):
    db = pair.original
    pair.tables("id INT PRIMARY KEY, a TEXT, b TEXT", [(1, "SECRET", "x")], [(1, "x", "SECRET")])
    suites = {"db/t.yml": "a", "copy/t.yml": "b"}
    for path, column in suites.items():
        mark = f"sensitive: {column}\n" * (path == marked)
        db.write(
            f"expectations/{path}", f"{mark}checks: [length: {{column: {column}, max_value: 1}}]"
        )
    same_as = "{to: 'copy.{{ table }}', map: {a: b, b: a}, lag: 0s}"
    db.write("rules/copy.yml", f"applies_to: {{sources: db}}\nchecks: [same_as: {same_as}]")
    done = db.dq("check", "--format", "json")
    tables = json.loads(done.stdout)["tables"]
    assert [[c["status"] for c in t["checks"]] for t in tables] == [["fail", "pass"], ["fail"]]
    assert "SECRET" not in done.stdout and not files_that_hold(db.root, "SECRET")


@between("mariadb", "sqlite")
def test_long_cells_are_shown_from_where_they_part(pair):
    start = "x" * 100_000
    pair.tables(
        "id INT PRIMARY KEY, c LONGTEXT",
        [(1, f"{start}a"), (2, start)],
        [(1, f"{start}b"), (2, start)],
    )
    assert pair.diff().samples.rows == [[1, "changed", [f"…{start[:30]}{end}" for end in "ab"]]]
