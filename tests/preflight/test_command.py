import json
from xml.etree import ElementTree as xml

import pytest

from tests.support.checking import ServerDatabase
from tests.support.migrations import foretold

SUITE = """
sensitive: [email]
columns: {net: [not_null]}
checks:
  - holds: {name: covers its net, condition: total >= net}
  - has_constraints: {primary_key: id}
"""
MIGRATION = """\
-- 0042
ALTER TABLE t ADD UNIQUE (email);
ALTER TABLE t ADD login VARCHAR(30); UPDATE t SET login = email;
ALTER TABLE t MODIFY login VARCHAR(7), MODIFY total DECIMAL(5, 1);
ALTER TABLE t DROP net;
"""


@pytest.fixture
def shop(server):
    rows = [(71, "SECRET@x", 1, "1.25"), (72, "secret@X", 1, 1), (73, "other@x", None, 1)]
    server.table("id INT PRIMARY KEY, email VARCHAR(30), net INT, total DECIMAL(6, 2)", rows)
    server.suite(SUITE)
    server.write("m.sql", MIGRATION)
    return server


def test_it_names_rows_values_and_checks_and_hides_what_is_sensitive(shop):
    done = shop.dq("preflight", "m.sql", "db", "--format", "json")
    steps = json.loads(done.stdout)["statements"]
    assert done.returncode == 1
    assert [(step["line"], step["outcome"]) for step in steps] == [
        *((2, "fails"), (3, "fine"), (3, "fine"), (4, "fails"), (5, "warns"))
    ]
    effects = {effect["words"]: effect for step in steps for effect in step["effects"]}
    repeated = effects["(email) is repeated in 2 rows"]
    assert (sorted(repeated["rows"]), list(repeated["hidden"])) == ([[71], [72]], ["email"])
    assert len(shop.sql(repeated["query"])) == 2
    assert effects["total changes as decimal(5,1) in 1 row"]["rows"] == [[71, 1.25, 1.3]]
    assert list(effects)[-3:] == [
        "net is dropped, and has a value in 2 rows",
        "it breaks the check 'net: not_null' of db.t",
        "it breaks the check 'covers its net' of db.t",
    ]
    text, junit = (shop.dq("preflight", "m.sql", "db", "--format", f) for f in ("text", "junit"))
    assert "5 statements: 2 will fail, 1 with a warning, 2 fine" in text.stdout
    assert xml.fromstring(junit.stdout).get("failures") == "2"
    assert "secret" not in (done.stdout + text.stdout + junit.stdout).lower()


@pytest.mark.parametrize(
    ("sql", "outcomes"),
    [
        ("CALL fill(); ALTER TABLE t ADD n INT; COMMIT", "unknown unknown fine"),
        ("ALTER TABLE t PARTITION BY HASH (id); ALTER TABLE t ADD n INT", "unknown unknown"),
        ("UPDATE t SET net = 1 LIMIT 1; CREATE TABLE u (id INT)", "unknown fine"),
        ("UPDATE t JOIN t AS u USING (id) SET t.net = 1; DROP TABLE t", "unknown unknown"),
        ("UPDATE t SET net = nothing", "unknown"),
        ("DELETE FROM t WHERE nothing", "unknown"),
        ("UPDATE t SET id = id + 1", "unknown"),
        ("UPDATE t SET net = (@n := email)", "unknown"),
        ("LOCK TABLES nothing WRITE", "fails"),
        ("CREATE PROCEDURE p() BEGIN DO 1; DROP TABLE u; END", "unknown unknown unknown"),
        ("DELIMITER //\nBEGIN NOT ATOMIC DELETE FROM t; END//", "unknown"),
        ("SET GLOBAL sql_mode = ''", "unknown"),
        ("USE other; DROP TABLE t", "unknown unknown"),
        (
            "DELIMITER //\nCREATE PROCEDURE p() BEGIN DO 1; END//\nDELIMITER ;\nCOMMIT",
            "unknown fine",
        ),
    ],
)
def test_what_is_not_understood_is_never_fine(shop, sql, outcomes):
    assert " ".join(step.outcome for step in foretold(shop, sql)) == outcomes


def test_other_databases_and_empty_files_are_refused(sqlite):
    sqlite.write("m.sql", "DROP TABLE t")
    assert "works on MySQL and MariaDB" in sqlite.dq("preflight", "m.sql", "db").stderr
    assert "no.sql cannot be read" in sqlite.dq("preflight", "no.sql", "db").stderr


def test_a_schema_is_judged_with_no_rows_and_no_record(any_db):
    any_db.table("id INT PRIMARY KEY, email VARCHAR(30), net INT, total INT", [])
    any_db.suite(f"{SUITE}  - row_count: {{min_value: 9}}\n  - steady\n  - sql: SELECT net FROM t")
    assert any_db.dq("check", "--schema-only").returncode == 0
    any_db.table("id INT, email VARCHAR(30), net INT, total INT", [])
    assert any_db.dq("check", "--schema-only").returncode == 1
    any_db.table("id INT PRIMARY KEY, email VARCHAR(30), total INT", [])
    done = any_db.dq("check", "--schema-only", "--format", "json")
    checks = json.loads(done.stdout)["tables"][0]["checks"]
    assert [check["status"] for check in checks].count("error") == 3
    assert not any_db.settings.site_dir.exists()


def test_a_new_child_of_a_sensitive_column_is_hidden_too(shop):
    shop.sql("DELETE FROM t WHERE id = 72")
    shop.sql("ALTER TABLE t ADD UNIQUE (email)")
    shop.table("id INT PRIMARY KEY, e VARCHAR(30)", [(1, "secret9@x")], name="d")
    (step,) = foretold(shop, "ALTER TABLE d ADD FOREIGN KEY (e) REFERENCES t (email)")
    assert [(effect.rows, list(effect.hidden)) for effect in step.effects] == [([[1]], ["e"])]


def test_a_backfill_that_rewrites_the_time_of_change_is_told_of(server):
    server.table("id INT PRIMARY KEY, n INT, at DATETIME ON UPDATE NOW()", [(1, 1, "2020-01-01")])
    (step,) = foretold(server, "UPDATE t SET n = 2")
    assert (step.outcome, step.effects[0].words) == ("changes", "at is set to the time in 1 row")


def test_files_alone_have_no_schema_that_could_pass(sqlite):
    sqlite.write("sources.yml", {"db": {"path": "."}})
    sqlite.suite("checks: [not_null: c]")
    done = sqlite.dq("check", "--schema-only")
    assert done.returncode == 2 and "no schema to check" in done.stderr


def test_a_pull_request_is_stopped_by_productions_rows_or_by_its_own_schema(server):
    scratch = ServerDatabase(server.root, server.kind, server.root_url)
    sources = {"replica": {"url": server.url}, "scratch": {"url": scratch.url, "suites": "replica"}}
    server.write("sources.yml", sources)

    def exits(migration):
        for db, rows in (server, [(n, f"s{n}", n % 2) for n in range(50)]), (scratch, []):
            db.table("id INT PRIMARY KEY, sku VARCHAR(9), n INT, UNIQUE KEY u (sku)", rows)
        assert server.dq("profile", "replica").returncode == 0
        yield server.dq("preflight", server.write("0042.sql", migration), "replica").returncode
        scratch.sql(migration)
        yield server.dq("check", "scratch", "--schema-only").returncode

    try:
        assert list(exits("ALTER TABLE t ADD note TEXT")) == [0, 0]
        assert list(exits("ALTER TABLE t ADD UNIQUE (n)")) == [1, 0]
        assert list(exits("ALTER TABLE t DROP KEY u")) == [0, 1]
    finally:
        scratch.drop()
