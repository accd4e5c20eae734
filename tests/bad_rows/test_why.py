import datetime as dt
import json
import random

import pytest

from dq.bad_rows import sampling
from dq.bad_rows.search import causes
from dq.bad_rows.why import Sample, explained
from dq.model.errors import DqError

POSITIVE = "columns: {total: [between: {min_value: 0, name: x}]}"
START = dt.datetime(2026, 3, 1)


def sample_of(db, suite):
    db.suite(suite)
    return db.bad_rows("t", "x", sampling.sample_of)


def why(db, suite):
    return list(explained(sample_of(db, suite)))


def orders(db, key="PRIMARY KEY"):
    """Kiosks break from the 400th order on."""
    rows = [
        (
            n,
            "web" if n % 5 else "kiosk",
            str(START + dt.timedelta(minutes=n)),
            -(n >= 400 and n % 5 == 0),
        )
        for n in range(1, 1001)
    ]
    db.table(f"id INT {key}, channel VARCHAR(9), created DATETIME, total INT", rows)


@pytest.mark.parametrize(
    ("suite", "key"),
    [
        (POSITIVE, "PRIMARY KEY"),
        ("checks: [sql: {name: x, query: SELECT id FROM t WHERE total < 0}]", "PRIMARY KEY"),
        ("sensitive: id\nchecks: [sql: {name: x, query: SELECT * FROM t WHERE total < 0}]", ""),
    ],
)
def test_a_value_and_a_time_are_found_and_the_checked_column_is_not(any_db, suite, key):
    orders(any_db, key)
    compared, cause = why(any_db, suite)
    assert compared == "Compared 121 bad rows with 879 good ones."
    assert cause.startswith("All 121 have ")
    assert "channel = 'kiosk'" in cause
    assert "created >= '2026-03-01 06:40:00'" in cause
    assert cause.endswith("against none of the good rows.")


def test_it_tells_when_the_bad_rows_began(sqlite):
    orders(sqlite)
    sqlite.sql("UPDATE t SET total = -1 WHERE channel = 'kiosk'")
    assert why(sqlite, POSITIVE)[1] == (
        "All 200 have channel = 'kiosk', against none of the good rows; "
        "the first has created = '2026-03-01 00:05:00'."
    )


def test_the_sample_is_bounded_and_from_all_of_the_table(any_db, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_BAD", 100)
    monkeypatch.setattr(sampling, "MAX_GOOD", 100)
    any_db.table("id INT PRIMARY KEY, total INT", [(n, -(n % 2)) for n in range(2000)])
    sample = sample_of(any_db, POSITIVE)
    assert sample.bad_count == 1000
    for rows in (sample.bad, sample.good):
        assert 40 < len(rows) < 200
        assert {row["id"] // 500 for row in rows} == {0, 1, 2, 3}


def test_sensitive_fields_and_what_is_made_of_the_checked_column_are_left_out(db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, doc JSON, total INT, twice INT AS (total * 2))")
    docs = [json.dumps({"pin": n % 4, "app": {"version": n % 2}}) for n in range(200)]
    db.insert("t (id, doc, total)", [(n, doc, -(n % 4 == 1)) for n, doc in enumerate(docs)])
    _, cause = why(db, f"sensitive: doc.pin\n{POSITIVE}")
    assert cause == "All 50 have doc.app.version = 1, against 33% of the good rows."


def test_rows_that_were_not_judged_or_are_accepted_explain_nothing(sqlite):
    rows = [(n, "paid" if n % 2 else "open", 1 if n % 2 else None) for n in range(400)]
    sqlite.table("id INT PRIMARY KEY, status TEXT, total INT", rows)
    sqlite.suite(POSITIVE)
    sqlite.sql("UPDATE t SET total = -1 WHERE id < 60")
    sqlite.dq("accept", "db.t", "--reason", "old")
    sqlite.sql("UPDATE t SET total = -1 WHERE id > 60 AND id % 14 = 1")
    assert sqlite.dq("why", "db.t", "--check", "x").stdout.splitlines()[1].startswith("Nothing")


def test_a_query_must_say_which_rows_it_found(sqlite):
    with pytest.raises(DqError, match="have it select id"):
        why(sqlite, "checks: [sql: {name: x, query: SELECT c FROM t}]")


def made_up(chance, is_bad):
    rows = [
        {
            "shop": f"s{chance.randrange(8)}",
            "size": chance.randrange(999),
            "at": str(START + dt.timedelta(hours=n)),
        }
        | {f"noise{each}": chance.randrange(3**each) for each in range(1, 6)}
        for n in range(1000)
    ]
    split = {True: [], False: []}
    for row in rows:
        split[is_bad(row)].append(row)
    sample = Sample(split[True], split[False], len(split[True]))
    first = next(causes(sample.features(), sample.is_bad), None)
    return first and {condition.feature.name for condition in first.conditions}


@pytest.mark.parametrize(
    ("columns", "is_cause"),
    [
        ({"shop"}, lambda row: row["shop"] == "s3"),
        ({"size"}, lambda row: 300 < row["size"] < 350),
        ({"at"}, lambda row: row["at"] > "2026-04-09"),
        ({"shop", "size"}, lambda row: row["shop"] == "s3" and row["size"] > 600),
    ],
)
def test_a_planted_cause_comes_first(columns, is_cause):
    chance = random.Random(1)

    def is_bad(row):
        return chance.random() < (0.7 if is_cause(row) else 0.005)

    assert [made_up(chance, is_bad) for _ in range(10)].count(columns) >= 9


def test_random_rows_are_given_no_cause():
    chance = random.Random(1)
    found = [made_up(chance, lambda row, n=n: chance.random() < n / 200) for n in range(1, 41)]
    assert found.count(None) >= 38
