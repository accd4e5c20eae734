"""A replace that leaves lines out loses no row by it."""

import pytest

from tests.support.loading import case_blind, loaded, options, refusal, rows, serial

OLD = [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize(
    ("lines", "staying"),
    [
        ("2,x,", [2]),
        ("02,-1,", [2]),
        ("2,5,7", [2]),
        ("2,x,\n2,y,", [2]),
        ("1,x,\n4,x,", []),
        ("id,n,team\nTotal,9,", []),
        ("two,5,", [2, 3]),
        (",5,", [2, 3]),
        ("2,5", [2, 3]),
    ],
)
def test_the_rows_that_rejected_lines_may_stand_for_stay(db, lines, staying):
    db.table("id INT PRIMARY KEY", [], "team")
    rules = "CHECK (n > 0), FOREIGN KEY (team) REFERENCES team (id)"
    db.table(f"id INT PRIMARY KEY, n INT, team INT, {rules}", [(*row, None) for row in OLD])
    options(db, max_rejects=0.9)
    outcome = loaded(db, f"id,n,team\n1,9,\n{lines}\n")
    assert rows(db, "id, n") == [(1, 9), *((n, n) for n in staying)]
    assert ("the table keeps" in outcome.summary()) == bool(staying)


def test_an_old_row_is_found_by_a_unique_key_as_its_index_compares(db):
    columns = f"id {serial(db)}, code VARCHAR(9) {case_blind(db)} UNIQUE, n INT"
    db.table(columns, [(1, "a", 1), (2, "b", 2), (3, "c", 3)])
    options(db, max_rejects=0.9)
    loaded(db, "code,n\nB,x\nd,4\n")
    assert rows(db) == [(2, "b", 2), (4, "d", 4)]


def test_the_old_rows_are_audited_with_the_rest(db):
    db.table("id INT PRIMARY KEY, n VARCHAR(1)", [(1, "1"), (2, "x")])
    for check in ("unique", "expect_column_values_to_be_json_parseable"):
        db.suite({"file": {"max_rejects": 0.9}, "columns": {"n": [check]}})
        assert "2 bad rows; t.csv, line 2" in refusal(db, "id,n\n1,x\n2,long\n")


def test_a_load_is_refused_where_an_old_row_cannot_stay(db):
    options(db, max_rejects=0.9)
    db.table("id INT PRIMARY KEY, n INT UNIQUE", OLD)
    assert "cannot stay, as it repeats the key" in refusal(db, "id,n\n1,2\n2,x\n")
    db.table("id INT, n INT", [])
    loaded(db, "id,n\n1,2\n2,x\n")
    assert "a replace would lose them" in refusal(db, "id,n\n1,x\n2,2\n")
