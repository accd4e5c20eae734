"""Samples, queries to paste, sensitive columns, and how much reading they take."""

import pymysql
import pytest
import sqlalchemy as sa

from dq.model.exact_json import to_json
from dq.model.wording import summary, tally


@pytest.mark.parametrize("key", ["id INT PRIMARY KEY", "id VARCHAR(9) PRIMARY KEY", "id INT"])
def test_each_failed_check_has_its_count_its_samples_and_its_query(db, key):
    db.table(f"{key}, c INT", [(n, n) for n in range(1, 501)])
    highest = [0, 250, 470, 499]
    result = db.check(
        {"columns": {"c": [{"between": {"max_value": n, "name": n}} for n in highest]}}
    )

    for limit, check in zip(highest, result.checks, strict=True):
        assert check.unexpected_count == len(db.sql(check.query)) == 500 - limit
        values = {row[-1] for row in check.samples.rows}
        assert len(values) == len(check.samples.rows) == min(20, 500 - limit)
        assert min(values) > limit
        assert "PRIMARY" not in key or (check.samples.columns, check.samples.keys) == (
            ["id", "c"],
            1,
        )


def test_a_sql_check_sees_only_the_rows_of_its_where(db):
    db.table("c INT", range(100))
    query = """/* odd */ WITH RECURSIVE odd AS (SELECT * FROM {batch} b WHERE c % 2)
        SELECT * FROM odd, odd again WHERE odd.c = again.c;"""
    result = db.check(
        {"where": "c < 90", "checks": [{"sql": {"query": query, "where": "c >= 10"}}]}
    )
    (check,) = result.checks
    assert (check.error, check.unexpected_count, len(check.samples.rows)) == (None, 40, 20)
    assert len(db.sql(check.query)) == 40


def test_no_value_of_a_sensitive_column_appears_anywhere(db):
    secret = 7351902846
    rows = [(n, secret, f'{{"ssn": "x{secret}", "ok": 1}}') for n in (1, 2)]
    db.table("id INT PRIMARY KEY, pay BIGINT, doc JSON", rows)
    figures = ("min", "max", "mean", "median")
    ranges = {"quantile_ranges": {"quantiles": [0.5], "value_ranges": [[0, 1]]}}
    on_any = [
        "unique",
        {"in_set": [1]},
        {"expect_column_most_common_value_to_be_in_set": [1]},
        {"expect_column_values_to_match_strftime_format": "%Y-%m"},
        {"expect_column_values_to_be_increasing": {"strictly": True}},
    ]
    result = db.check(
        {
            "sensitive": ["PAY", "doc.ssn"],
            "columns": {
                "pay": [
                    *on_any,
                    *({f"expect_column_{figure}_to_be_between": [0, 1]} for figure in figures),
                    {"expect_column_quantile_values_to_be_between": ranges},
                ],
                "doc": on_any,
                "doc.ssn": on_any,
                "doc.ok": [{"in_set": [2]}],
            },
            "checks": [
                {"sql": "SELECT * FROM {batch}"},
                {"expect_column_pair_values_to_be_equal": {"column_A": "id", "column_B": "pay"}},
            ],
        }
    )
    assert all(check.status != "pass" for check in result.checks)
    assert not any(check.error for check in result.checks)
    assert str(secret)[:6] not in to_json(result)
    samples = {check.title: check.samples and check.samples.rows for check in result.checks}
    assert samples["pay: in_set"] == [[1], [2]]
    assert samples["doc.ok: in_set"] == [[1, 1], [2, 1]]


def test_a_sensitive_primary_key_is_left_out_of_samples_and_queries(db):
    db.table("email VARCHAR(20) PRIMARY KEY, c INT", [("ann@example.com", 9)])
    result = db.check({"sensitive": ["email"], "columns": {"c": [{"between": [0, 1]}]}})
    assert result.checks[0].samples.rows == [[9]]
    assert "ann@" not in to_json(result)


def test_a_mistyped_sensitive_column_stops_the_suite(db):
    db.table("email VARCHAR(20)", ["ann@example.com"])
    result = db.check({"sensitive": ["emial"], "columns": {"email": [{"matches": "x"}]}})
    assert "did you mean 'email'?" in result.error


def rows_read(server, suite):
    def so_far():
        counters = server.sql("SHOW GLOBAL STATUS LIKE 'Handler_read%next'")
        return sum(int(count) for _, count in counters)

    before = so_far()
    result = server.check(suite)
    assert all(check.error is None for check in result.checks)
    return so_far() - before


@pytest.fixture
def big(server):
    server.table(
        "id INT PRIMARY KEY, c INT, code VARCHAR(9), KEY (code)",
        [(n, n, f"k{n}") for n in range(10_000)],
    )
    return server


def test_one_pass_serves_all_checks_that_pass(big):
    checks = [
        "not_null",
        {"between": [0, 10_000]},
        {"expect_column_mean_to_be_between": [0, 10_000]},
    ]
    suite = {
        "columns": {
            "id": ["unique", *checks],
            "c": [*checks, {"length": {"max_value": 9, "where": "c > 5"}}],
        }
    }
    assert rows_read(big, suite) < 15_000


def test_one_more_pass_finds_the_samples_of_all_checks_at_the_tables_end(big):
    suite = {
        "columns": {"c": [{"between": {"max_value": 9_990 - n * 10, "name": n}} for n in range(9)]}
    }
    assert rows_read(big, suite) < 25_000


def test_references_uses_the_parents_index(big):
    big.table("c VARCHAR(9) CHARACTER SET latin1", ["k1", "K2"], name="child")
    assert rows_read(big, {"table": "child", "columns": {"c": [{"references": "t.code"}]}}) < 2_000


def test_references_reads_a_parent_with_no_index_once(big):
    assert rows_read(big, {"columns": {"id": [{"references": "t.c"}]}}) < 50_000


def test_a_where_on_an_indexed_column_reads_only_its_rows(big):
    suite = {"where": "code LIKE 'k99%'", "columns": {"c": ["unique", {"between": [0, 5]}]}}
    assert rows_read(big, suite) < 2_000


def test_a_thousand_checks_on_three_hundred_columns(db):
    db.table(", ".join(f"c{n} INT" for n in range(300)), [tuple(range(300)), (None,) * 300])
    checks = [
        "not_null",
        {"between": [0, 99]},
        {"in_set": [1]},
        {"expect_column_max_to_be_between": [0, 9]},
    ]
    result = db.check({"columns": {f"c{n}": checks for n in range(300)}})
    assert tally(result) == "111 passed, 1,089 failed"


def test_a_drivers_error_that_quotes_a_cell_reaches_no_log_and_no_sensitive_suite(server):
    server.table("c VARCHAR(20)", ["secret"])
    signal = "BEGIN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = cell; RETURN 1; END"
    server.sql(f"CREATE FUNCTION refuse(cell VARCHAR(20)) RETURNS INT DETERMINISTIC {signal}")
    server.source(url=server.root_url)
    suite = {"checks": [{"sql": "SELECT refuse(c) FROM t"}]}
    result = server.check(suite)
    assert "secret" in result.checks[0].error_detail
    assert "secret" not in summary(result)
    assert "secret" not in to_json(server.check(suite | {"sensitive": ["c"]}))


def test_a_query_runs_in_a_client_with_no_database_and_another_character_set(server):
    server.table("id INT PRIMARY KEY, c VARCHAR(9)", [(1, "\u3000"), (2, "é"), (3, "x")])
    checks = ["not_blank", {"in_set": ["é", "x"]}, {"references": "t.id"}]
    own = {"sql": "SELECT * FROM {batch} JOIN t AS other USING (id) WHERE other.c = 'é'"}
    result = server.check({"columns": {"c": checks}, "checks": [own]})
    url = sa.make_url(server.url)
    login = {"host": url.host, "port": url.port, "user": url.username}
    with pymysql.connect(**login, password=url.password or "", charset="latin1") as client:
        for check, count in zip(result.checks, [1, 1, 3, 1], strict=True):
            assert client.cursor().execute(check.query.encode()) == count, check.query
