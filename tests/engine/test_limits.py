"""Patterns keep the time limit, and memory does not follow the size of cells."""

import json
import re
import sys
import tracemalloc

import pytest

from dq.checks.base.json_schema import fits
from dq.db.mysql import snapshot

# Neither a memo nor a required letter saves a matcher from this.
ENDLESS, HARD = r"^(a|aa|\w)+\1$", "a" * 200 + "!"
SCHEMAS = [
    {"properties": {"name": {"pattern": ENDLESS}}},
    {"patternProperties": {ENDLESS: {}}},
    {"additionalProperties": False, "patternProperties": {ENDLESS: {}}},
    {"unevaluatedProperties": False, "patternProperties": {ENDLESS: {}}},
    {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"name": {"$ref": "#"}},
        "pattern": ENDLESS,
    },
]


def test_a_pattern_that_never_ends_is_stopped(sqlite):
    sqlite.write("files/t.csv", f"c\n{HARD}\n")
    sqlite.write("sources.yml", {"db": {"path": "files", "timeout": "0.3s"}})
    assert "time limit of 0.3 s" in sqlite.check({"columns": {"c": [{"matches": ENDLESS}]}}).error


@pytest.mark.parametrize("schema", SCHEMAS)
def test_so_is_one_in_a_json_schema(sqlite, schema):
    sqlite.table("c TEXT", [json.dumps({"name": HARD, HARD: 1})])
    sqlite.source(timeout="0.3s")
    check = {"expect_column_values_to_match_json_schema": {"json_schema": schema}}
    checks = [check, "expect_column_values_to_be_json_parseable"]
    stopped, other = sqlite.check({"columns": {"c": checks}}).checks
    assert "time limit of 0.3 s" in stopped.error
    assert other.status == "pass"


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("#", "refers to itself without end"),
        ("#nope", "refers to an anchor, which it does not hold"),
        ("#/$defs/x", "refers to /$defs/x, which it does not hold"),
    ],
)
def test_a_reference_that_leads_nowhere_is_the_schemas_fault(sqlite, target, cause):
    sqlite.table("c TEXT", ["{}"])
    check = {"expect_column_values_to_match_json_schema": {"json_schema": {"$ref": target}}}
    (result,) = sqlite.check({"columns": {"c": [check]}}).checks
    assert result.error == f"json_schema {cause}"


def test_a_part_of_a_json_schema_keeps_its_own_draft_and_jsonschema_its_own_matcher():
    old = {"$schema": "http://json-schema.org/draft-07/schema#", "dependencies": {"x": ["y"]}}
    is_valid = fits({"properties": {"a": old}})
    assert [is_valid({"a": a}) for a in ({"x": 1}, {"x": 1, "y": 1})] == [False, True]
    assert sys.modules["jsonschema._keywords"].re is re


def test_braces_that_count_nothing_are_text(sqlite):
    sqlite.table("c TEXT", ["a{e}", "b"])
    assert sqlite.one("matches", regex="^a{e}$").unexpected_count == 1


def test_sqlite_counts_the_characters_after_a_nul(sqlite):
    sqlite.table("c TEXT", ["ab\0cd"])
    assert sqlite.one("length", max_value=2).samples.rows == [[1, "ab\0cd"]]


@pytest.mark.parametrize("any_db", ["sqlite", "mariadb", "postgres"], indirect=True)
def test_large_cells_are_not_held_together(any_db):
    size, rows = 2_000_000, 60
    text = "LONGTEXT" if any_db.kind == "mariadb" else "TEXT"
    any_db.table(f"id INT PRIMARY KEY, c {text}", [(n, "x" * size) for n in range(rows)])
    suite = {
        "columns": {"c": ["expect_column_values_to_be_json_parseable", {"length": 1}]},
        "checks": [{"sql": "SELECT * FROM {batch}"}],
    }
    any_db.check({**suite, "where": "id = 0"})
    tracemalloc.start()
    try:
        result = any_db.check(suite)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [check.unexpected_count for check in result.checks] == [rows] * 3
    assert peak < (20 if any_db.kind == "postgres" else 10) * size


@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
@pytest.mark.parametrize("listed", [snapshot.MAX_WARNINGS, 10])
def test_a_pattern_given_up_is_not_lost_among_other_warnings(server, monkeypatch, listed):
    monkeypatch.setattr(snapshot, "MAX_WARNINGS", listed)
    server.table("d VARCHAR(9), c TEXT", [*[("n/a", "ok")] * 100, ("5", "a" * 40 + "b")])
    given_up = {"expect_column_values_to_not_match_regex": "^(a+)+$"}
    checks = [given_up, {"not_null": {"where": "d > 0"}}, {"matches": "[a-z]"}]
    found = server.check({"columns": {"c": checks}}).checks
    assert [check.status for check in found] == ["error", "pass", "pass"]


def test_a_stream_that_is_too_slow_is_not_read_again_for_each_check(sqlite, monkeypatch):
    reads = []

    def too_slow(db, query):
        reads.append(query)
        raise db.timed_out()

    monkeypatch.setattr("dq.db.snapshot.Snapshot.rows_that_fit", too_slow)
    kind = "expect_column_values_to_be_json_parseable"
    result = sqlite.check({"checks": [{kind: {"column": "c", "name": name}} for name in "abcd"]})
    assert ["time limit" in check.error for check in result.checks] == [True] * 4
    assert len(reads) == 2
