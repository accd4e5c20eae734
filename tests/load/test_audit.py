"""The audit sees what will be published, and a refusal says what to mend."""

import csv

import pytest
import sqlalchemy as sa

from tests.support.checking import DAY
from tests.support.loading import RIGHTS, load, loaded, refusal, rows

both_modes = pytest.mark.parametrize("mode", ["replace", "upsert"])
TODAY = "day = '{{ ds }}'"


def qualified(db, name="t"):
    return f"{'main' if db.kind == 'sqlite' else db.sql('SELECT DATABASE()')[0][0]}.{name}"


def rejected(outcome):
    with outcome.rejects.open(encoding="utf-8-sig", newline="") as stream:
        return {int(row[0]): row[2] for row in list(csv.reader(stream))[1:]}


def show_views(db):
    if db.kind != "sqlite":
        db.source(loader={"url": db.root_url})


@both_modes
def test_each_spelling_of_the_table_reads_its_future_rows(db, mode):
    db.table("id INT PRIMARY KEY, total INT", [(1, 5)])
    name = qualified(db)
    queries = [
        f"SELECT * FROM {name} WHERE {name}.total < 0",
        f"SELECT x.* FROM `{name.replace('.', '`.`')}` x WHERE total < 0 AND 'é:a%' <> 't'",
        f"WITH t AS (SELECT * FROM {name}) SELECT * FROM t WHERE total < 0",
        "SELECT * FROM {batch} WHERE t.total < 0 -- the last",
    ]
    db.suite({"checks": [{"sql": {"name": str(n), "query": q}} for n, q in enumerate(queries)]})
    checks = load(db, "id,total\n1,5\n2,-5\n", mode).result.checks[-4:]
    assert [(c.error, c.note) for c in checks] == [(None, "t.csv, line 3")] * 4
    assert {tuple(check.samples.columns) for check in checks} == {("id", "total")}
    loaded(db, "id,total\n1,6\n", mode)


@both_modes
def test_views_and_their_suites_see_the_future_rows(db, mode):
    db.table("id INT PRIMARY KEY, total INT", [(1, 5)])
    db.sql("CREATE VIEW v (n, amount) AS SELECT id, total FROM t")
    db.sql("CREATE VIEW w AS SELECT * FROM v")
    show_views(db)
    db.suite({"checks": [{"sql": "SELECT * FROM w WHERE amount < 0"}]})
    db.suite({"columns": {"amount": [{"between": [-9, 9]}]}}, name="w")
    assert "(of w)" not in refusal(db, "id,total\n1,-5\n", mode)
    assert "amount: between (of w)" in refusal(db, "id,total\n1,10\n", mode)
    assert loaded(db, "id,total\n1,6\n", mode).result.status == "pass"


def test_sql_that_cannot_be_redirected_is_an_error(db):
    if db.kind == "sqlite":
        pytest.skip("it has no stored functions, and runs no comments")
    db.table("id INT PRIMARY KEY", [(1,)])
    db.sql("CREATE FUNCTION highest() RETURNS INT READS SQL DATA RETURN (SELECT MAX(id) FROM t)")
    show_views(db)
    for query in ("SELECT 1 FROM t WHERE highest() > 1", "SELECT 1 /*! FROM t */ WHERE 1 = 0"):
        db.suite({"checks": [{"sql": query}]})
        outcome = load(db, "id\n2\n")
        assert (outcome.result.status, rows(db)) == ("error", [(1,)])


@both_modes
def test_a_dated_where_covers_every_incoming_row_and_a_plain_one_filters(db, mode):
    db.table("id INT PRIMARY KEY, day DATE, total INT", [(9, "2001-01-01", -1)])
    checks = [
        {"between": {"column": "total", "min_value": 0}},
        {"between": {"column": "total", "min_value": 0, "mostly": 0.9, "name": "most"}},
        {"sql": "SELECT * FROM {batch} WHERE total < 0"},
        {"row_count": {"max_value": 1}},
    ]
    db.suite({"where": f"id BETWEEN 1 AND 9 AND ({TODAY} AND id <> 3)", "checks": checks})
    good = f"id,day,total\n1,{DAY},1\n3,2002-02-02,-1\n4,2002-02-02,1\n"
    outcome = load(db, f"{good}2,2002-02-02,-1\n", mode)
    assert [c.note for c in outcome.result.broken] == ["t.csv, line 5"] * 3
    assert loaded(db, good, mode).result.row_count == 1


@both_modes
def test_under_a_dated_where_values_are_unique_within_each_day(db, mode):
    db.table("id INT PRIMARY KEY, day DATE, sku INT", [])
    db.suite({"where": TODAY, "columns": {"sku": ["unique"]}})
    good = f"id,day,sku\n1,{DAY},7\n2,2002-02-02,7\n"
    assert "t.csv, lines 3, 4" in refusal(db, f"{good}3,2002-02-02,7\n", mode)
    loaded(db, good, mode)


def test_an_upsert_reads_other_rows_only_for_checks_that_need_them(db):
    db.table("id INT PRIMARY KEY, sku INT, total INT", [(1, 1, -1), (2, 2, 5), (3, 3, 5)])
    columns = {"sku": ["unique"], "total": [{"between": [0, 9]}]}
    db.suite({"columns": columns})
    assert "t.csv, line 2" in refusal(db, "id,sku,total\n4,3,1\n", "upsert")
    uncounted = loaded(db, "id,sku,total\n3,3,1\n", "upsert")
    assert uncounted.result.row_count is None
    assert "rows in all" not in uncounted.summary()
    db.suite({"columns": columns, "checks": [{"row_count": {"max_value": 4}}]})
    assert loaded(db, "id,sku,total\n3,3,2\n4,4,1\n", "upsert").result.row_count == 4
    refusal(db, "id,sku,total\n5,5,1\n", "upsert")


@both_modes
def test_a_load_may_not_orphan_the_rows_of_another_suite(db, mode):
    db.table("id INT PRIMARY KEY, code INT", [(1, 10), (2, 20)])
    db.table("code INT", [(20,), (99,)], name="child")
    db.suite({"columns": {"code": [{"references": "t.code"}]}}, name="child")
    assert "(of child)" in refusal(db, "id,code\n1,10\n2,21\n", mode)
    loaded(db, "id,code\n1,11\n2,20\n", mode)


@both_modes
@pytest.mark.parametrize(
    "check",
    [
        {"sql": "SELECT o.id FROM {batch} o JOIN t ON t.id = o.id WHERE o.n > t.most;"},
        {"holds": "n <= (SELECT most FROM v WHERE v.id = other.id)"},
        {"between": {"column": "n", "max_value": 0, "where": "n > (SELECT MIN(most) FROM t)"}},
    ],
    ids=["sql", "holds", "where"],
)
def test_a_load_may_not_break_another_suites_sql(db, mode, check):
    db.table("id INT PRIMARY KEY, most INT", [(1, 5), (2, 5)])
    db.table("id INT PRIMARY KEY, n INT", [(1, 5), (2, 3)], name="other")
    db.sql("CREATE VIEW v AS SELECT * FROM t")
    show_views(db)
    unrelated = {"sql": {"name": "unrelated", "query": "SELECT 1 FROM other t"}}
    db.suite({"checks": [check, unrelated]}, name="other")
    assert "(of other): 1 bad row" in refusal(db, "id,most\n1,4\n2,5\n", mode)
    assert "(of other)" not in loaded(db, "id,most\n1,6\n2,5\n", mode).summary()
    db.sql("UPDATE other SET n = 9 WHERE id = 1")
    assert "no better without this load" in loaded(db, "id,most\n1,7\n2,5\n", mode).summary()
    assert "(of other): 2 bad rows" in refusal(db, "id,most\n1,7\n2,2\n", mode)


def test_all_rows_that_fail_checks_are_in_the_rejects_file(db):
    db.table("id INT PRIMARY KEY, doc VARCHAR(20)", [])
    parseable = "expect_column_values_to_be_json_parseable"
    db.suite({"columns": {"id": [{"between": [3, 9999]}], "doc": [parseable]}})
    outcome = load(db, "id,doc\n1,1\n" + "".join(f"{n},x{n}\n" for n in range(2, 1500)))
    causes = rejected(outcome)
    assert list(causes) == list(range(2, 1501))
    assert causes[2] == "fails id: between"
    assert causes[3].startswith("fails id: between; fails doc")
    assert "t.csv, lines 3, 4, 5, 6, 7 and 1,493 more" in outcome.summary()


def test_all_rows_that_cannot_be_converted_are_in_the_rejects_file(db):
    db.table("id INT PRIMARY KEY", [])
    db.suite({"columns": {"id": ["not_null"]}})
    outcome = load(db, "id\n1\n" + "x\n" * 3000)
    assert list(rejected(outcome)) == list(range(3, 3003))
    assert "t.csv: line 3" in outcome.summary()
    assert "the suite did not get to run" in outcome.summary()


def test_a_load_parses_no_suite_that_cannot_concern_its_table(db, monkeypatch):
    from dq.project.suites import finder

    db.table("id INT PRIMARY KEY", [])
    for name in ("t", "other"):
        db.suite({"columns": {"id": ["not_null"]}}, name=name)
    read, parsed = finder.read_suite, []
    monkeypatch.setattr(finder, "read_suite", lambda f, *a: parsed.append(f.name) or read(f, *a))
    loaded(db, "id\n1\n")
    assert parsed == ["t"]


def test_the_rows_that_an_upsert_leaves_keep_their_types_in_the_audit(db):
    size = "TEXT" if db.kind == "sqlite" else "ENUM('s', 'm')"
    columns = f"id INT PRIMARY KEY, boss INT, f FLOAT, doc JSON, size {size}, at TIMESTAMP NULL"
    db.table(columns, [(1, None, 0.1, '{"a": 1}', "s", "2026-01-01 10:00:00")])
    most = {"mostly": 0.99}
    checks = {
        "id": ["expect_column_values_to_be_increasing"],
        "boss": [{"references": "t.id"}],
        "f": [{"in_set": {"value_set": [0.1], **most}}],
        "doc.a": [{"between": {"min_value": 1, **most}}, "unique"],
        "size": [{"in_set": {"value_set": ["s", "m"], **most}}, "unique"],
        "at": [{"between": {"min_value": "2026-01-01", **most}}, "unique"],
    }
    db.suite({"columns": checks})
    row = 'id,boss,f,doc,size,at\n2,{},0.1,"{{""a"": 2}}",m,2026-01-02 10:00:00\n'
    assert "boss: references: 1 bad row; t.csv, line 2" in refusal(db, row.format(3), "upsert")
    assert loaded(db, row.format(1), "upsert").result.status == "pass"


@both_modes
def test_a_query_that_picks_the_runs_day_reads_the_files_other_days_too(db, mode):
    db.table("id INT PRIMARY KEY, day DATE, total INT", [(9, "2001-01-01", -1)])
    picking = [
        f"SELECT * FROM {{batch}} WHERE {TODAY} AND total < 0",
        f"SELECT x.id FROM t x WHERE (total < 0 OR id = 0) AND x.{TODAY} ORDER BY id;",
        "SELECT * FROM t WHERE day > '{{ yesterday_ds }}' AND day <= '{{ ds }}' AND total < 0",
    ]
    keeping = [
        "SELECT * FROM {batch} WHERE day > '{{ ds }}' AND total <> 0",
        "SELECT * FROM {batch} WHERE day = '{{ yesterday_ds }}'",
        f"SELECT COUNT(*) FROM {{batch}} WHERE {TODAY} AND total <> 0 HAVING COUNT(*) > 1",
    ]
    queries = enumerate(picking + keeping)
    db.suite({"checks": [{"sql": {"name": str(n), "query": q}} for n, q in queries]})
    good = f"id,day,total\n1,{DAY},1\n2,2002-02-02,1\n"
    outcome = load(db, f"{good}3,2002-02-02,-1\n", mode)
    assert [(c.error, c.note) for c in outcome.result.broken] == [(None, "t.csv, line 4")] * 3
    loaded(db, good, mode)


@pytest.fixture
def two_logins(server):
    """`usual` and `loader` may do what a test grants them, and the loader what a load needs."""
    names = {role: f"{server.name}_{role}" for role in ("usual", "loader")}
    address = sa.make_url(server.url)
    urls = {
        r: address.set(username=n, password="x").render_as_string(False) for r, n in names.items()
    }

    def grant(role, rights, on):
        for host in ("%", "localhost"):
            server.sql(f"CREATE USER IF NOT EXISTS {names[role]}@'{host}' IDENTIFIED BY 'x'")
            server.sql(f"GRANT {rights} ON {on} TO {names[role]}@'{host}'")

    grant("usual", "SELECT", f"{server.name}.*")
    grant("loader", RIGHTS, f"{server.name}.*")
    grant("loader", "REFERENCES", "*.*")
    server.url = urls["usual"]
    server.source(loader={"url": urls["loader"]})
    server.table("id INT PRIMARY KEY, total INT", [(1, 5)])
    yield grant
    for name in names.values():
        server.sql(f"DROP USER {name}@'%', {name}@localhost")


def test_each_suite_is_audited_under_the_login_that_sees_what_it_reads(server, two_logins):
    server.sql("CREATE VIEW v AS SELECT * FROM t")
    server.sql("CREATE VIEW unrelated AS SELECT 1 AS n")
    two_logins("loader", "SHOW VIEW", "v")
    two_logins("usual", "SHOW VIEW", "unrelated")
    two_logins("usual", "SELECT", "mysql.help_keyword")
    server.suite("checks: [sql: 'SELECT 1 FROM mysql.help_keyword WHERE 1 = 0']")
    server.suite("columns: {total: [between: [0, 9]]}", name="v")
    server.suite("columns: {n: [not_null]}", name="unrelated")
    assert "total: between (of v)" in refusal(server, "id,total\n1,10\n")
    assert loaded(server, "id,total\n1,6\n").result.status == "pass"


def test_a_loader_needs_two_connections_where_the_usual_login_sees_all(server, two_logins):
    server.suite("columns: {total: [not_null]}")
    for host in ("%", "localhost"):
        server.sql(f"ALTER USER {server.name}_loader@'{host}' WITH MAX_USER_CONNECTIONS 2")
    loaded(server, "id,total\n1,6\n")


def test_a_load_that_mends_one_row_of_another_table_may_not_break_another(db):
    db.table("id INT PRIMARY KEY, price INT", [(1, 10), (2, 20)])
    db.table("id INT PRIMARY KEY, t INT, price INT", [(1, 1, 99), (2, 2, 20)], "o")
    query = "SELECT o.* FROM {batch} o JOIN t ON t.id = o.t WHERE t.price <> o.price"
    db.suite("columns: {id: [not_null]}")
    db.suite({"checks": [{"sql": query}]}, name="o")
    assert "sql (of o)" in refusal(db, "id,price\n1,99\n2,777\n")
    assert "no better without this load" in loaded(db, "id,price\n1,11\n2,20\n").summary()


def test_a_rule_that_does_not_fit_refuses_no_file(db):
    db.table("id INT PRIMARY KEY, note VARCHAR(9) NOT NULL", [])
    db.suite("columns: {id: [not_null]}")
    db.write("rules/r.yml", "applies_to: {has_column: z}\ncolumns: {note: [not_null]}")
    loaded(db, "id,note\n1,\n")
    assert rows(db) == [(1, "")]
