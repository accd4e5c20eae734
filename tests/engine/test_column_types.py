from decimal import Decimal

import pytest

from dq.model.exact_json import from_json, to_json
from dq.model.results import TableResult

LONG_DECIMAL = "12345678901234567890123456789012345.123456789012345678901234567891"
# The type, a value in SQL, how it is shown, and how a user would write it in a suite.
TYPES = [
    ("DECIMAL(65,30)", LONG_DECIMAL, Decimal(LONG_DECIMAL), Decimal(LONG_DECIMAL)),
    ("FLOAT", "12345.67", Decimal("12345.67"), Decimal("12345.67")),
    ("FLOAT", "16777216", 16777216, 16777216),
    (
        "DOUBLE",
        "0.30000000000000004",
        Decimal("0.30000000000000004"),
        Decimal("0.30000000000000004"),
    ),
    ("BIGINT UNSIGNED", "18446744073709551615", 2**64 - 1, 2**64 - 1),
    ("BIT(64)", "18446744073709551615", 2**64 - 1, 2**64 - 1),
    ("INT(5) ZEROFILL", "7", 7, 7),
    ("YEAR", "1970", 1970, 1970),
    ("ENUM('b', 'a')", "'a'", "a", "a"),
    ("SET('b', 'a')", "'a,b'", "b,a", "b,a"),
    ("TIME(3)", "'-100:00:01.5'", "-100:00:01.500000", "-100:00:01.5"),
    ("DATE", "'2026-02-03'", "2026-02-03", "2026-02-03"),
    ("DATE", "'0000-00-00'", "0000-00-00", None),
    (
        "DATETIME(6)",
        "'2026-02-03 04:05:06.000007'",
        "2026-02-03 04:05:06.000007",
        "2026-02-03T04:05:06.000007",
    ),
    ("TIMESTAMP NULL", "'2026-02-03 04:05:06'", "2026-02-03 04:05:06", "2026-02-03 04:05:06"),
    ("BLOB", "0xFFFE00", "0xFFFE00", None),
    ("VARBINARY(9)", "'é'", "é", "é"),
    ("VARCHAR(9) CHARACTER SET latin1", "'é'", "é", "é"),
    ("VARCHAR(9) CHARACTER SET utf16", "'😀'", "😀", "😀"),
    ("LONGTEXT", "REPEAT('x', 2000)", "x" * 1000 + "…", "x" * 2000),
    ("JSON", "'{\"a\": [1]}'", '{"a": [1]}', None),
    ("GEOMETRY", "POINT(1, 2)", "POINT(1 2)", "POINT(1 2)"),
]


@pytest.mark.parametrize(("type_", "value", "shown", "typed"), TYPES, ids=[t[0] for t in TYPES])
def test_values_of_any_type_are_compared_and_shown_whole(server, type_, value, shown, typed):
    server.sql("SET sql_mode = ''")
    server.sql(f"CREATE TABLE t (id INT PRIMARY KEY, c {type_})")
    server.sql(f"INSERT INTO t VALUES (1, {value}), (2, {value}), (3, NULL)")
    checks = ["unique", "not_null", "not_blank", {"references": "t.c"}, {"in_set": [typed]}]

    result = server.check({"columns": {"c": checks}})

    assert [check.unexpected_count for check in result.checks] == [2, 1, 1, 0, 0 if typed else 2]
    unique = from_json(to_json(result), TableResult).checks[0]
    assert unique.samples.rows == [[1, shown], [2, shown]]
    assert len(server.sql(unique.query)) == 2


@pytest.mark.parametrize(
    "name", ["select", "a b", "100%", "%(x)s", ":x", "a`b", "a'b", "a.b", "é", "c0"]
)
def test_a_column_can_have_any_name(db, name):
    db.table(f"`{name.replace('`', '``')}` VARCHAR(9)", ["x", "x"])
    checks = [
        "unique",
        {"matches": "y%"},
        {"references": f"t.{name}"},
        "expect_column_values_to_be_json_parseable",
    ]
    result = db.check({"columns": {name: checks}})
    assert [check.unexpected_count for check in result.checks] == [2, 2, 0, 2]
    queries = [check.query.removeprefix("SET NAMES utf8mb4;") for check in result.broken]
    assert all(len(db.sql(query)) == 2 for query in queries)


def test_a_view_is_checked_like_a_table(db):
    db.table("id INT PRIMARY KEY, c VARCHAR(9) NOT NULL", [(1, "a"), (2, "b")], name="base")
    db.sql("CREATE VIEW t AS SELECT a.id, b.c FROM base a LEFT JOIN base b ON b.id = a.id + 1")
    assert db.one("not_null").unexpected_count == 1


def test_a_bound_of_the_wrong_kind_is_an_error_not_a_verdict(db):
    db.table("c DATE", ["2026-01-01"])
    assert db.one("between", min_value=5).error == "the check needs a date in place of 5"
    assert "c is date" in db.one("expect_column_mean_to_be_between", min_value=5).error


def test_times_and_years_order_by_their_value(db):
    db.table("c TIME, y YEAR", [("09:00:00", 1970), ("100:00:00", 2000), ("-01:00:00", None)])
    assert db.one("between", min_value="0:00", max_value="10:00").unexpected_count == 2
    assert (
        db.one("expect_column_max_to_be_between", max_value="24:00").observed_value == "100:00:00"
    )
    assert db.one("between", column="y", max_value=70).unexpected_count == 2


def test_dates_held_as_text_are_read_as_dates(db):
    good = ["2026-01-02", "2026-01-02T10:00:00", "2026-01-02 10:00", "2026-01-01T23:30:00-01:00"]
    bad = ["banana", "2026-02-30", "2026-00-10", "2026-01-02T00:30:00+01:00", "2026-01-02x"]
    db.table("c VARCHAR(30)", good + bad)
    check = db.one("between", min_value="2026-01-02T00:00:00Z")
    assert [row[-1] for row in check.samples.rows] == bad


def test_two_texts_compare_as_the_numbers_that_they_spell(db):
    db.table("a VARCHAR(9), b VARCHAR(9)", [("10", "9"), ("b", "a"), ("a", "9"), ("B", "a")])
    check = db.one("expect_column_pair_values_a_to_be_greater_than_b", column_A="a", column_B="b")
    assert [row[-2:] for row in check.samples.rows] == [["a", "9"], ["B", "a"]]


def test_json_documents_are_equal_whatever_their_spelling(db):
    db.table("c JSON", ['{"a":1,"b":2}', '{"b": 2, "a": 1}', "null", '{"a":[{"b":true}]}'])
    assert db.one("unique").unexpected_count == 2
    assert db.one("not_null").unexpected_count == 1
    assert db.one("in_set", column="c.a[0].b", value_set=[False]).unexpected_count == 1


def test_an_aggregate_fails_on_text_that_is_no_number(db):
    db.table("c VARCHAR(9)", ["5", "banana"])
    check = db.one("expect_column_sum_to_be_between", min_value=5)
    assert (check.status, check.observed_value, check.samples.rows[0][-1]) == ("fail", 5, "banana")


def test_references_cross_character_sets_and_still_compare_exactly(server):
    server.table("k VARCHAR(9) CHARACTER SET latin1 PRIMARY KEY", ["é", "?"], name="p")
    server.table("c VARCHAR(9)", ["é", "e", "é ", "😀"])
    assert server.one("references", to="p.k").samples.rows == [["e"], ["é "], ["😀"]]
    assert server.one("references", to=f"{server.name}.p.k").unexpected_count == 3
