"""Data and arguments that a check could pass over without judging them."""

import datetime as dt
import json

import pytest

NOT_IN = "expect_column_values_to_not_be_in_set"
MEDIAN = "expect_column_median_to_be_between"
OF_TYPE = "expect_column_values_to_be_of_type"


def outcomes(db, checks, **keys):
    named = [
        {kind: {"name": str(n), **({} if "column_list" in more else {"column": "c"}), **more}}
        for n, (kind, more) in enumerate(checks)
    ]
    result = db.check({"checks": named, **keys})
    assert [each.error for each in [result, *result.checks] if each.error] == []
    return result.checks


def counts(db, *checks):
    return [check.unexpected_count for check in outcomes(db, checks)]


@pytest.mark.parametrize("mode", ["", "TRADITIONAL"])
@pytest.mark.parametrize("kind", ["DATE", "DATETIME(6)"])
def test_zero_and_partial_dates_are_values(db, kind, mode):
    if db.kind != "sqlite":
        db.sql("SET sql_mode = 'ALLOW_INVALID_DATES'")
        db.source(url=db.url_with(f"init_command=SET sql_mode='{mode}'"))
    db.table(f"c {kind}", ["0000-00-00", "2026-05-00", "2026-02-30", "2026-06-01", None])
    assert counts(
        db,
        (NOT_IN, {"value_set": ["0000-00-00"]}),
        (NOT_IN, {"value_set": ["0000-00-00 00:00:00", "2026-05-00", "2026-02-30"]}),
        ("in_set", {"value_set": ["0000-00-00", "2026-06-01"]}),
        ("between", {"min_value": "0000-00-00", "strict_min": True}),
        ("between", {"min_value": "2026-05-00", "max_value": "2026-06-01"}),
    ) == [1, 3, 2, 1, 2]
    held = db.one("expect_column_distinct_values_to_contain_set", value_set=["0000-00-00"])
    assert held.status == "pass"


def test_a_zero_date_is_a_bound_on_any_database(any_db):
    any_db.table("c DATE", ["2026-04-30", "2026-05-01"])
    bound = {"min_value": "2026-05-00"}
    assert counts(any_db, ("between", bound), (NOT_IN, {"value_set": ["0000-00-00"]})) == [1, 0]
    assert any_db.one("expect_column_min_to_be_between", **bound).status == "fail"


def test_a_member_off_the_columns_scale_is_found_or_refused(any_db):
    any_db.table("c INT", [1, "n/a"] if any_db.kind == "sqlite" else [1])
    result = any_db.one(NOT_IN, value_set=[2, "n/a"])
    if any_db.kind == "sqlite":
        assert result.unexpected_count == 1
    else:
        assert "'n/a' is not a number" in result.error
        allowed = any_db.one("in_set", value_set=[1, "n/a"])
        assert (allowed.status, "'n/a' is not a number" in allowed.note) == ("pass", True)


def test_nan_can_be_forbidden(postgres):
    postgres.table("c DOUBLE", [1.0, float("nan")])
    assert counts(postgres, (NOT_IN, {"value_set": ["NaN"]})) == [1]


@pytest.mark.parametrize("as_text", [False, True])
def test_an_offset_tells_apart_the_hours_when_summer_time_ends(any_db, as_text):
    written = ["2025-10-26T02:30:00+02:00", "2025-10-26T02:15:00+01:00"]
    zoned = "TIMESTAMPTZ" if any_db.kind == "postgres" else "TIMESTAMP NULL"
    if any_db.kind == "postgres":
        any_db.source(url=f"{any_db.url}%20-ctimezone=Europe/Berlin")
    elif any_db.kind != "sqlite":
        any_db.source(url=any_db.url_with("init_command=SET time_zone='%2B05:00'"))
        any_db.sql("SET time_zone = '+00:00'")
        written = written if as_text else ["2025-10-26 00:30:00", "2025-10-26 01:15:00"]
    any_db.table(f"id INT PRIMARY KEY, c {'TEXT' if as_text else zoned}", enumerate(written))
    early = {"max_value": "2025-10-26T02:45:00+02:00"}
    assert counts(
        any_db,
        ("between", early),
        (NOT_IN, {"value_set": ["2025-10-26T01:30:00Z"]}),
        (NOT_IN, {"value_set": ["2025-10-26T00:30:00Z"]}),
        ("expect_column_values_to_be_increasing", {}),
    ) == [1, 0, 1, 0]
    assert any_db.one("expect_column_max_to_be_between", **early).status == "fail"
    any_db.table("c TEXT", ["2025-10-26T00:30:00Z", "2025-10-26T01:30:00Z"], "u")
    if not as_text:
        (child,) = any_db.check("columns: {c: [references: t.c]}", "u").checks
        assert (child.error, child.unexpected_count) == (None, 1)


def test_malformed_json_is_a_bad_row_for_every_check_on_its_fields(db):
    documents = ['{"p": 1}', '{"p": 1}', '{"p": 2, "q": NaN}', '{"p": 3, "s": "cut', "{}", None]
    db.table("id INT PRIMARY KEY, c TEXT", enumerate(documents))
    checks = [
        ("between", {"min_value": 0}),
        ("not_null", {}),
        ("unique", {}),
        ("expect_column_values_to_be_null", {}),
        ("expect_column_values_to_be_increasing", {}),
        ("expect_column_values_to_be_json_parseable", {}),
        (MEDIAN, {"min_value": 0, "allow_empty": True}),
        ("between", {"min_value": 0, "mostly": 0.5}),
    ]
    *broken, lenient = outcomes(db, [(kind, {"column": "c.p", **more}) for kind, more in checks])
    assert [check.unexpected_count for check in broken] == [2, 4, 4, 4, 2, 2, 2]
    assert {check.status for check in broken} == {"fail"}
    assert all({2, 3} <= {row[0] for row in check.samples.rows} for check in broken)
    assert (lenient.status, lenient.note) == ("pass", "2 rows with malformed JSON")
    db.table("c TEXT", ["cut", '{"p": 1}', '{"p": 1}'])
    assert db.one("expect_column_values_to_be_null", column="c.q").unexpected_count == 1
    assert "no row has this field" in db.one("unique", column="c.P").note


def test_a_field_that_no_row_has_breaks_unless_the_check_allows_it(any_db):
    any_db.table("id INT, c JSON", [(1, '{"price": 5}')])
    checks = [
        ("between", {"column": "c.Price", "min_value": 0}),
        (MEDIAN, {"column": "c.Price", "min_value": 0}),
        ("expect_compound_columns_to_be_unique", {"column_list": ["id", "c.Price"]}),
    ]
    assert {check.status for check in outcomes(any_db, checks, allow_empty=True)} == {"fail"}
    allowed = [(kind, {"allow_empty": True, **more}) for kind, more in checks]
    allowed += [
        ("not_null", {"where": "id = 2", "allow_empty": True}),
        ("expect_column_values_to_be_null", {"column": "c.password"}),
    ]
    assert {check.status for check in outcomes(any_db, allowed)} == {"pass"}


def test_several_values_hours_ahead_are_an_error_and_one_is_a_stray(any_db):
    now = dt.datetime.now(dt.UTC)
    moments = [f"{now + dt.timedelta(hours=hours):%Y-%m-%d %H:%M:%S}" for hours in (-1, 2, 3)]
    any_db.table("c DATETIME", moments)
    assert "`time_zone`" in any_db.one("fresh", max_age="2h").error
    any_db.table("c DATETIME", [*moments[:2], "9999-01-01", "9999-01-02"])
    assert any_db.one("fresh", max_age="2h").status == "pass"


@pytest.mark.parametrize(
    "suite",
    [
        "where: c <> '${BAD}'\nchecks: [not_null: c]",
        "columns: {c: [in_set: ['${BAD:-x}']]}",
        "columns: {'${BAD}': [not_null]}",
    ],
)
def test_a_variable_in_a_suite_is_refused(sqlite, suite):
    assert "t.yml:1: ${BAD" in sqlite.check(suite).error


def test_the_profiler_writes_what_looks_like_a_variable_as_text(sqlite):
    sqlite.table('"${c}" TEXT, "$${d}" TEXT', [("${A}", "b"), ("$${B}", "b")] * 100)
    assert sqlite.dq("profile", "db").returncode == 0
    written = (sqlite.root / "expectations/db/t.yml").read_text()
    assert "$$${d}" in written
    assert sqlite.check(written).status == "pass"


def test_a_sensitive_column_may_be_named_like_a_variable(sqlite):
    sqlite.table('"${c}" TEXT', ["SECRET"])
    sqlite.suite("sensitive: ['$${c}']\ncolumns: {'$${c}': [length: 1]}")
    done = sqlite.dq("check")
    assert (done.returncode, "SECRET" in done.stdout) == (1, False)


def test_one_large_document_stops_nothing(server):
    documents = [{"ref": f"r{n}", "n": n, "more": "x" * 600_000 * (n == 7)} for n in range(40)]
    server.table("id INT PRIMARY KEY, c JSON", enumerate(map(json.dumps, documents)))
    common = {"column": "c.n", "value_set": [1], "ties_okay": True}
    checks = [
        ("unique", {}),
        ("unique", {"column": "c.ref"}),
        (MEDIAN, {"column": "c.n", "min_value": 19.5, "max_value": 19.5}),
        (MEDIAN, {"column": "id", "min_value": 20, "where": "JSON_EXTRACT(c, '$.n') > 0"}),
        ("expect_column_most_common_value_to_be_in_set", common),
        ("expect_column_values_to_be_increasing", {"column": "c.n"}),
        ("expect_column_distinct_values_to_contain_set", {"column": "c.n", "value_set": [7]}),
    ]
    assert {check.status for check in outcomes(server, checks)} == {"pass"}
    assert len(server.one("unique", column="c.more").samples.rows) == 20
    assert server.dq("profile", "db").returncode == 0


def test_a_type_is_named_as_sql_or_pandas_does_or_else_is_an_error(any_db):
    any_db.table("c INT, s VARCHAR(9), d DATETIME", [])
    pairs = [("c", "int64"), ("s", "str"), ("d", "datetime64[ns]"), ("c", "str"), ("s", "float64")]
    checks = [(OF_TYPE, {"column": column, "type_": name}) for column, name in pairs]
    statuses = [check.status for check in outcomes(any_db, checks, allow_empty=True)]
    assert statuses == ["pass"] * 3 + ["fail"] * 2
    assert "did you mean 'INTEGER'" in any_db.one(OF_TYPE, type_="INTEGR").error


def test_a_forbidden_null_is_found(any_db):
    any_db.table("c INT", [1, 2, None])
    assert counts(any_db, (NOT_IN, {"value_set": [2, None]}), (NOT_IN, {"value_set": [2]})) == [
        2,
        1,
    ]


def test_text_that_spells_a_huge_or_a_tiny_number_keeps_its_side_of_a_bound(db):
    db.table("c TEXT", ["1e50", "1e36", "1e-40", "-1e-40", "0"])
    assert counts(
        db,
        ("between", {"max_value": 10**38}),
        ("between", {"min_value": 0}),
        ("between", {"min_value": 0, "strict_min": True}),
    ) == [1, 1, 2]
    assert db.one("expect_column_max_to_be_between", max_value=10**38).status == "fail"


def test_a_check_called_has_rows_does_not_pass_an_empty_table(sqlite):
    sqlite.table("c INT", [])
    result = sqlite.check("checks: [row_count: {name: has rows, max_value: 5}]")
    assert [check.status for check in result.checks] == ["fail", "pass"]


@pytest.mark.parametrize("any_db", ["mariadb", "postgres"], indirect=True)
def test_real_is_a_double_only_where_the_server_says_so(any_db):
    names = ["real", "double precision"]
    found = []
    for declared in names:
        any_db.table(f"c {declared}", [1])
        found += [any_db.one(OF_TYPE, type_=name).status for name in names]
    differ = "fail" if any_db.kind == "postgres" else "pass"
    assert found == ["pass", differ, differ, "pass"]
