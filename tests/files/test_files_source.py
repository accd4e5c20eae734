"""A source with `path`: each file is a table."""

import pytest

from tests.support.checking import Workspace

CLEAN = """\
id,zip,price,born,ok,team
1,00501,1234.50,1990-04-03,true,a
2,10001,9.25,1985-12-25,false,b

2,10001,n/a,,true,z
"""
GERMAN = """\
Leute;;;;;
ID;Zip;Price;Born;OK;Team
1;00501;1.234,50;03.04.1990;TRUE;a
2;10001;9,25;25.12.1985;FALSE;b
2;10001;n/a;;TRUE;z
"""
SUITE = """
columns:
  id: [unique, {expect_column_median_to_be_between: [2, 2]}]
  zip: [{matches: '^[0-9]{5}$'}, {in_set: ["00501"]}]
  price: [{between: [0, 1000]}, {matches: '[.][0-9]{2}$'}]
  born: [not_null, {between: {min_value: 1990-04-01}}]
  ok: [{in_set: [true]}]
  team: [{references: teams.name}, {in_set: {value_set: [a], where: "id < 10 AND ok"}}]
checks:
  - sql: SELECT * FROM {batch} JOIN limits USING (team) WHERE price > most AND born > '1986'
"""


@pytest.fixture
def files(tmp_path):
    made = Workspace(tmp_path, "")
    made.write("sources.yml", {"db": {"path": "in"}})
    return made


@pytest.mark.parametrize("content", [CLEAN, GERMAN], ids=["clean", "german"])
def test_checks_mean_the_same_however_the_file_was_saved(files, content):
    files.write("in/T.CSV", content)
    files.write("in/teams.jsonl", '{"name": "a"}\n{"name": "b"}\n')
    files.write("in/limits.tsv", "team\tmost\na\t200\nb\t1\n")
    result = files.check(SUITE)
    assert (result.error, result.row_count) == (None, 3)
    found = [check.error or check.unexpected_count for check in result.checks]
    assert found == [2, None, 0, 2, 2, 1, 1, 1, 1, 1, 1, 1]
    assert result.checks[1].status == "pass"
    missing = result.checks[6]
    assert (missing.samples.columns, missing.samples.rows) == (["line", "born"], [[5, None]])


def test_an_ambiguous_column_stops_only_the_checks_that_need_its_meaning(files):
    files.write("in/t.csv", "c\n03/04/2026\n")
    checks = [
        {"expect_column_values_to_match_strftime_format": {"strftime_format": "%d/%m/%Y"}},
        {"between": {"min_value": "2026-04-01"}},
    ]
    formatted, bounded = files.check({"columns": {"c": checks}}).checks
    assert (formatted.status, "set `date_order`" in bounded.error) == ("pass", True)
    assert "`date_order`" in files.check({"where": "c > '2026'", "columns": {"c": checks}}).error
    settled = {"file": {"date_order": "day_first"}, "columns": {"c": checks}}
    assert files.check(settled).status == "pass"
    files.write("in/other.csv", "c\n2026-04-03\n")
    assert files.check({"columns": {"c": [{"references": "t.c"}]}}, "other").status == "pass"


def test_patterns_see_numbers_as_typed_and_a_stray_comma_is_no_number(files):
    files.write("in/t.csv", 'c,d\n3.50,\n1.5e-3,\n(2.50),\n+4.50,\n.50,\n"12,50",\n')
    assert files.one("matches", regex="^-?[0-9]+[.][0-9]+$").unexpected_count == 5
    files.write("in/t.csv", 'c,d\n3,\n4,\n"1,2",\n')
    assert files.one("between", min_value=0).unexpected_count == 1


def test_long_numbers_keep_every_digit(files):
    files.write("in/t.csv", "c\n12345678901234567890.1\n12345678901234567890.2\n")
    assert files.one("unique").status == "pass"
    assert files.one("between", max_value="12345678901234567890.1").unexpected_count == 1


def test_a_column_can_be_kept_as_text(files):
    files.write("in/t.csv", "c\n1.1\n1.10\n")
    assert files.one("unique").status == "fail"
    suite = {"file": {"text_columns": "C"}, "columns": {"c": ["unique"]}}
    assert files.check(suite).status == "pass"


def test_json_fields_and_empty_text(files):
    files.write("in/t.jsonl", '{"c": {"n": 5}, "s": ""}\n{"c": null, "s": "x"}\n')
    result = files.check({"columns": {"c.n": ["not_null", {"between": [1, 4]}], "s": ["not_null"]}})
    assert [check.unexpected_count for check in result.checks] == [1, 1, 0]


def test_a_file_that_cannot_be_checked_is_no_pass(files):
    suite = {"columns": {"c": ["not_null"]}}
    assert "there is no folder" in files.check(suite).error
    files.write("in/tt.csv", "c\n1\n")
    assert "there is no table 't'; did you mean 'tt'" in files.check(suite).error
    files.write("in/t.csv", "c,d\n1,2\n3\n")
    assert "t.csv cannot be read: line 3 has too few fields" in files.check(suite).error
    files.write("in/t.csv", "secret,x\n")
    assert files.check(suite).error.endswith("a column that is checked, such as c")
    files.write("in/t.csv", "c,d\n")
    assert files.check(suite).status == "fail"
    files.write("in/t.jsonl", "{}")
    assert "keep one" in files.check(suite).error


@pytest.mark.parametrize("condition", ["amount > 500", "500 < amount", "amount IN (5)"])
def test_one_leading_zero_hides_no_number_from_sql(files, condition):
    files.write("in/t.csv", "id,amount\n1,05\n2,1000\n3,20\n")
    suite = "checks:\n  - sql: SELECT * FROM {batch} WHERE "
    assert "CAST(amount AS REAL)" in files.check(suite + condition).error
    for plain in (condition.replace("amount", "CAST(amount AS REAL)"), "amount = '05'"):
        assert files.check(suite + plain).checks[0].unexpected_count == 1


def test_a_function_hides_no_comparison_of_text_with_a_number(files):
    files.write("in/t.csv", "id,amount\n1,05\n2,1000\n3,20\n")
    suite = "checks:\n  - sql: SELECT * FROM {batch} WHERE "
    for value in ("COALESCE(amount, 0)", "IFNULL(TRIM(amount), 0)", "IIF(id, amount, 0)"):
        assert "CAST(amount AS REAL)" in files.check(f"{suite}{value} > 500").error
    for condition in ("LENGTH(TRIM(amount)) > 3", "ABS(amount) > 500", "amount + 0 > 500"):
        assert files.check(suite + condition).checks[0].unexpected_count == 1
