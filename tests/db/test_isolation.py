"""One snapshot, read-only, within a time limit, and one check's error stays its own."""

import threading

import pytest

from dq.model.exact_json import to_json
from tests.support import servers
from tests.support.servers import wait_for


def statuses(result):
    return [check.status for check in result.checks]


def reader_in(server, state):
    """The id of the reader's connection, once it is in this state."""
    listed = f"SELECT id FROM information_schema.processlist WHERE db = '{server.name}'"
    return servers.wait_for(lambda: server.sql(f"{listed} AND state = '{state}'")[0][0])


def test_a_good_a_failing_and_a_broken_check_give_pass_fail_and_error(db):
    db.table("c INT", [1, 9])
    result = db.check(
        """
        columns:
          c:
            - not_null
            - between: [0, 5]
            - unique: {where: no_such_column = 1, severity: info}
            - in_set: {value_set: [1], where: "(("}
            - expect_column_values_to_be_json_parseable: {where: no_such_column = 1}
            - expect_column_values_to_be_dateutil_parseable: {where: "c = 1 -- a comment"}
            - expect_column_values_to_be_null: {mostly: 2}
          absent: [not_null]
        checks:
          - sql: SELECT FROM
        """
    )
    assert statuses(result) == ["pass", "fail", *["error"] * 3, "pass", *["error"] * 3]
    assert (result.status, result.retryable, result.row_count) == ("error", False, 2)
    assert "no_such_column" in result.checks[2].error
    assert "t.yml:10: mostly" in result.checks[6].error


def test_an_error_that_only_a_row_brings_out_stays_in_its_check(db):
    db.table("c BIGINT", [1, -(2**63)])
    result = db.check(
        {"columns": {"c": ["not_null", {"unique": {"where": "ABS(c) > 0"}}, {"length": 1}]}}
    )
    assert statuses(result) == ["pass", "error", "fail"]


def test_a_pattern_that_the_server_gives_up_on_is_an_error_not_a_pass(server):
    server.table("c TEXT", ["a" * 40 + "b"])
    checks = [{"expect_column_values_to_not_match_regex": "^(a+)+$"}, "not_blank", "unique"]
    assert statuses(server.check({"columns": {"c": checks}})) == ["error", "pass", "pass"]


def test_checks_do_not_see_a_row_that_arrives_while_they_run(server):
    server.table("c INT", [1])
    lock = f"'{server.name}'"
    server.sql(f"SELECT GET_LOCK({lock}, 0)")

    def insert_once_the_checks_wait():
        reader_in(server, "User lock")
        server.sql("INSERT INTO t VALUES (NULL)")
        server.sql(f"SELECT RELEASE_LOCK({lock})")

    writer = threading.Thread(target=insert_once_the_checks_wait)
    writer.start()
    waits = {"sql": f"SELECT 1 FROM {{batch}} WHERE GET_LOCK({lock}, 300) = 0"}
    result = server.check({"checks": [waits, {"not_null": "c"}]})
    writer.join()

    assert (result.status, result.row_count) == ("pass", 1)
    assert server.sql("SELECT COUNT(*) FROM t") == [(2,)]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "WITH x AS (SELECT 1) DELETE FROM t",
        "SELECT 1; DELETE FROM t",
        "SELECT wipe()",
        "SELECT * FROM t INTO OUTFILE 'copy_of_t'",
    ],
)
def test_a_sql_check_cannot_write_even_as_root(server, query):
    server.table("c INT", [1])
    server.sql(
        "CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END"
    )
    server.source(url=server.root_url)
    assert server.one("sql", query=query).status == "error"
    assert server.sql("SELECT c FROM t") == [(1,)]


def test_the_time_limit_stops_the_query_on_the_server_and_spares_the_other_checks(db):
    db.table("c INT", range(1000))
    db.source(timeout="2s")
    endless = "SELECT MAX(a.c + b.c + d.c + e.c) FROM t a, t b, t d, t e"
    result = db.check(
        {
            "checks": [
                {"not_null": "c"},
                {"sql": endless},
                {"unique": {"column": "c", "where": f"({endless}) > c"}},
            ]
        }
    )
    assert statuses(result) == ["pass", "error", "error"]
    assert all("time limit of 2 s" in check.error for check in result.broken)
    if db.kind != "sqlite":
        running = "SELECT info FROM information_schema.processlist WHERE user = 'reader'"
        # The server answers first, and then takes the query off its list.
        wait_for(lambda: not db.sql(f"{running} AND info LIKE '%MAX%' AND db = '{db.name}'"), 1)


def test_a_lost_connection_is_an_error_worth_a_retry(server):
    server.table("c INT", [1])

    def kill_the_reader():
        server.sql(f"KILL {reader_in(server, 'User sleep')}")

    killer = threading.Thread(target=kill_the_reader)
    killer.start()
    result = server.check({"checks": [{"sql": "SELECT * FROM t WHERE SLEEP(300)"}]})
    killer.join()
    assert (result.status, result.retryable) == ("error", True)


def test_a_wrong_password_is_not_retried_and_not_shown(server):
    server.source(password="a$b@c%/d'#")
    result = server.check({"checks": [{"not_null": "c"}]})
    assert (result.status, result.retryable) == ("error", False)
    assert "Access denied" in result.error
    assert "a$b" not in to_json(result)


def test_checking_nothing_is_no_pass(db):
    db.table("c INT", [1])
    assert db.check({"where": "c = 2", "checks": [{"not_null": "c"}]}).status == "fail"
    assert (
        db.check({"where": "c = 2", "allow_empty": True, "checks": [{"not_null": "c"}]}).status
        == "pass"
    )
    for kind in ("not_null", "unique", "expect_column_values_to_be_json_parseable"):
        check = db.one(kind, where="c = 2")
        assert (check.status, check.note) == ("warn", "its `where` matches no row")
    assert db.one("sql", query="SELECT * FROM {batch}", where="c = 2").status == "warn"


def test_a_json_field_that_no_row_has_is_no_pass(any_db):
    any_db.table("c JSON", ['{"Population": -5}'])
    checks = any_db.check("columns: {c.population: [unique, between: [1, 9]]}").checks
    assert [(c.status, "no row has this field" in c.note) for c in checks] == [("fail", True)] * 2


def test_a_sensitive_field_is_not_shown_through_the_first_item_of_its_parent(db):
    db.table("id INT PRIMARY KEY, c JSON", [(1, '{"ssn": "078-05"}')])
    result = db.check("{sensitive: c.ssn, columns: {'c[0]': [length: 1]}}")
    assert result.status == "fail"
    assert "078-05" not in repr(result)


@pytest.mark.parametrize(("mark", "column"), [("c", "c[1]"), ("c[1]", "c"), ("c[1].a", "c[1]")])
def test_an_item_of_a_list_is_sensitive_with_what_holds_it(sqlite, mark, column):
    sqlite.table("id INT PRIMARY KEY, c JSON", [(1, '[1, {"a": "078-05"}]')])
    result = sqlite.check({"sensitive": [mark], "columns": {column: [{"length": 1}]}})
    assert result.status == "fail"
    assert "078-05" not in repr(result)
