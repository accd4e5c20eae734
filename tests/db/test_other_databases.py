"""PostgreSQL, with our own SQL and standing in for a database that we know nothing of."""

import json
import re
from dataclasses import replace

import pytest

from dq.db.portable import Portable
from dq.db.postgres import POSTGRES
from dq.model.exact_json import to_json
from dq.model.wording import summary


@pytest.fixture
def unfamiliar(postgres, monkeypatch):
    monkeypatch.setattr("dq.db.adapters.ADAPTERS", [replace(POSTGRES, snapshot=Portable)])
    return postgres


def test_a_broken_check_a_slow_one_and_a_write_spare_the_others(postgres):
    postgres.table("c TEXT", ["secret"])
    postgres.sql("CREATE SEQUENCE counter")
    postgres.source(timeout="1s")
    result = postgres.check(
        """
        checks:
          - not_null: {column: c, where: "c::int > 0"}
          - sql: {name: slow, query: "SELECT pg_sleep(20)"}
          - sql: {name: writes, query: "SELECT nextval('counter')"}
          - length: {column: c, max_value: 2}
          - unique: c
        """
    )
    assert [check.status for check in result.checks] == ["error"] * 3 + ["fail", "pass"]
    assert "time limit" in result.checks[1].error
    assert "read-only" in result.checks[2].error
    assert "secret" not in summary(result)


def test_types_of_its_own_compare_exactly_and_show_their_values(postgres):
    postgres.sql(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    )
    postgres.sql("CREATE TYPE mood AS ENUM ('glad', 'sad')")
    uuid = "123e4567-e89b-12d3-a456-426614174000"
    columns = {
        "blind": ("TEXT COLLATE blind", "usa", "usa", "USA"),
        "flag": ("BOOLEAN", True, 1, 0),
        "mood": ("mood", "sad", "sad", "glad"),
        "single": ("REAL", 0.5, 0.5, 0.1),
        "uuid": ("UUID", uuid, uuid, "0"),
        "day": ("DATE", "2026-01-02", "2026-01-02", "2026-01-01"),
        "stamp": ("TIMESTAMPTZ", "2026-01-02 03:00+01", "2026-01-02 02:00:00", "2026-01-01"),
        "clock": ("TIME", "10:00:00", "10:00:00", "11:00:00"),
        "tags": ("TEXT[]", "{a,b}", "{a,b}", "a"),
        "raw": ("BYTEA", b"abc", "abc", "ABC"),
    }
    declared = ", ".join(f"{name} {kind}" for name, (kind, *_) in columns.items())
    postgres.table(declared, [tuple(stored for _, stored, *_ in columns.values())])
    suite = {
        name: [{"in_set": [shown]}, {"in_set": {"name": "not", "value_set": [other]}}, "unique"]
        for name, (_, _, shown, other) in columns.items()
    }
    checks = postgres.check({"columns": suite}).checks
    assert [
        (c.title, c.error, c.error_detail)
        for c in checks
        if (c.status == "fail") != bool(c.name) or c.error
    ] == []
    shown = {check.column: check.samples.rows[0][0] for check in checks if check.name}
    assert shown == {name: column[2] for name, column in columns.items()}


@pytest.mark.parametrize(
    "pattern", [r"\bb\b", r"a\B", "a.b", "(?s)a.b", "b$", "(?im)^B$", r"[.$]\Z"]
)
def test_patterns_mean_what_they_do_in_python(postgres, pattern):
    texts = ["a b", "ab", "a\nb", "b\n", "b\nc", "a.", "$"]
    postgres.table("c TEXT", texts)
    bad = {row[0] for row in postgres.one("matches", regex=pattern).samples.rows}
    assert bad == {text for text in texts if not re.search(pattern, text)}


def test_an_unfamiliar_database_is_checked_by_gx_and_says_so(unfamiliar):
    unfamiliar.table(
        "c TEXT, n BIGINT, doc JSON", [("a", 1, "{}"), ("a", 9, "{}"), (None, 5, "{}")]
    )
    result = unfamiliar.check(
        """
        columns:
          c: [not_null, unique, in_set: [b], between: [1, 2]]
          n:
            - between: [1, 5]
            - expect_column_mean_to_be_between: [5, 5]
            - between: {name: long, max_value: 9007199254740993}
          doc.field: [not_null]
        """
    )
    assert [(c.status, c.unexpected_count, bool(c.caveat)) for c in result.checks] == [
        ("fail", 1, False),
        ("fail", 2, True),
        ("fail", 2, True),
        ("error", None, False),
        ("fail", 1, True),
        ("pass", None, True),
        ("error", None, False),
        ("error", None, False),
    ], [check.error_detail for check in result.checks]
    assert result.checks[4].samples.rows == [[9]]
    assert "would round 9007199254740993" in result.checks[6].error
    assert "JSON cannot be read" in result.checks[7].error


def test_a_missing_driver_and_a_dead_server_are_told_apart(postgres):
    postgres.source(url="snowflake://user@account/db")
    assert "no driver for snowflake://" in postgres.check("checks: [row_count: 1]").error
    postgres.source(url=f"postgresql://user:hunter2@/db?host={postgres.root}")
    dead = postgres.check("checks: [row_count: 1]")
    assert dead.retryable
    assert "hunter2" not in dead.error


@pytest.mark.parametrize("kind", ["FLOAT8", "NUMERIC"])
def test_nan_is_not_a_number(postgres, kind):
    postgres.table(f"c {kind}", ["NaN", "1", "Infinity"])
    kinds = ["between", *(f"expect_column_{of}_to_be_between" for of in ("mean", "median", "max"))]
    result = postgres.check({"columns": {"c": [{each: {"min_value": 0}} for each in kinds]}})
    assert [(check.status, check.unexpected_count) for check in result.checks] == [("fail", 2)] * 4
    assert json.loads(to_json(result))


def test_columns_that_differ_only_in_case_are_told_apart(postgres):
    postgres.table('"A" INT, a INT', [(None, 1)])
    assert [postgres.one("not_null", column=name).status for name in "Aa"] == ["fail", "pass"]


def test_the_hour_that_a_clock_shows_twice_is_two_hours(postgres):
    moments = ["2026-10-25 00:30Z", "2026-10-25 01:15Z", "2026-10-25 01:30Z"]
    postgres.table("id INT PRIMARY KEY, c TIMESTAMPTZ", list(enumerate(moments)))
    postgres.source(url=f"{postgres.url} -ctimezone=Europe/Berlin")
    result = postgres.check("columns: {c: [unique, expect_column_values_to_be_increasing]}")
    assert [check.status for check in result.checks] == ["pass", "pass"]
