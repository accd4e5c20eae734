import secrets

import pytest

from dq.db import open_snapshot
from dq.db.mysql import session
from dq.project.folder import Project
from tests.support.loading import load, loaded, rows

SUITE = {"columns": {"c": ["not_null"]}}
CIPHER = "SHOW SESSION STATUS LIKE 'Ssl_cipher'"


@pytest.fixture(autouse=True)
def table(server):
    server.table("c INT", [1])


@pytest.mark.parametrize("password", ["a$b@c%/d'#", "pä€ ${HOME}"])
def test_any_password_works_and_a_wrong_one_is_not_printed(server, monkeypatch, password):
    user = f"u{secrets.token_hex(4)}"
    server.cursor.execute(f"CREATE USER {user} IDENTIFIED BY %s", [password])
    try:
        server.sql(f"GRANT SELECT ON {server.name}.* TO {user}")
        server.source(url=server.url.replace("reader:reader", user), password="${SECRET}")
        monkeypatch.setenv("SECRET", password)
        assert server.check(SUITE).status == "pass"
        monkeypatch.setenv("SECRET", f"{password}!")
        refused = server.check(SUITE)
    finally:
        server.sql(f"DROP USER {user}")
    assert "Access denied" in refused.error
    assert password not in repr(refused)


def test_a_url_that_asks_for_tls_never_gets_plain_text(server):
    offered = server.sql("SHOW VARIABLES LIKE 'have_ssl'") != [("have_ssl", "DISABLED")]
    url = f"{server.url}?{'ssl_verify_identity=true' if offered else 'ssl_verify_cert=false'}"
    server.source(url=url)
    assert ("certificate verify failed" if offered else "offers none") in server.check(SUITE).error


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("ssl_mode=REQUIRED", "unknown option 'ssl_mode'"),
        ("ssl_ca=/no/ca.pem", "/no/ca.pem"),
        ("ssl_verify_cert=required", "takes true or false"),
        ("ssl_ca=ca.pem&ssl_disabled=true", "keep one"),
    ],
)
def test_a_wrong_option_in_the_url_is_named(server, options, cause):
    server.source(url=f"{server.url}?{options}")
    assert cause in server.check(SUITE).error


@pytest.mark.parametrize(("options", "wanted"), [("", True), ("?ssl_disabled=true", False)])
def test_tls_is_used_whenever_the_server_offers_it(server, options, wanted):
    offered = server.sql("SHOW VARIABLES LIKE 'have_ssl'") != [("have_ssl", "DISABLED")]
    server.source(url=server.url + options)
    with open_snapshot(Project.read(server.root).sources["db"]) as db:
        assert bool(db.rows(CIPHER)[0][1]) == (offered and wanted)


@pytest.mark.parametrize("driver", ["mariadb", "mysql+mysqldb"])
def test_any_spelling_of_the_driver_checks_and_loads(server, driver):
    url = server.root_url.replace("mysql", driver, 1)
    server.source(url=url, loader={"url": url})
    server.suite(SUITE)
    loaded(server, "c\n2\n")
    assert rows(server) == [(2,)]


def test_a_server_that_is_too_old_is_named(server, monkeypatch):
    monkeypatch.setattr(session, "OLDEST", dict.fromkeys(session.OLDEST, (99, 1)))
    version = server.sql("SELECT VERSION()")[0][0].partition("-")[0]
    assert server.check(SUITE).error.endswith(f" {version}, and dq needs 99.1 or later")


def test_grants_on_some_columns_prove_no_key_and_give_a_query_that_runs(server):
    columns = "account INT, email VARCHAR(9), body LONGTEXT, PRIMARY KEY (account, email)"
    server.table(columns, [(1, "a", "x"), (1, "b", "y")])
    user = f"u{secrets.token_hex(4)}"
    server.sql(f"CREATE USER {user}")
    try:
        server.sql(f"GRANT SELECT (account, body), INSERT (email) ON t TO {user}")
        server.source(url=server.url.replace("reader:reader", user))
        repeated = server.one("unique", column="account")
        own = server.one("sql", query="SELECT * FROM {batch}", where="body = 'x'")
        names = server.one("expect_table_columns_to_match_set", column_set=["account", "body"])
    finally:
        server.sql(f"DROP USER {user}")
    assert "sees only some of the columns" in names.error
    assert (repeated.unexpected_count, own.unexpected_count) == (2, 1)
    assert sorted(server.sql(repeated.query)) == [(1, "x"), (1, "y")]


@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "known", "other"),
    [
        ("UUID", "123e4567-e89b-12d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174001"),
        ("INET6", "2001:db8::1", "::1"),
        ("INET4", "192.0.2.1", "192.0.2.2"),
    ],
)
def test_mariadbs_own_types_find_their_parents(server, kind, known, other):
    server.table(f"id {kind} PRIMARY KEY", [known], name="parent")
    for child in (kind, "VARCHAR(40)"):
        server.table(f"c {child}", [known, other, None])
        assert server.one("references", to="parent.id").samples.rows == [[other]]


def test_a_load_reports_a_wrong_password_of_the_login_that_audits(server):
    server.source(password="wrong", loader={"url": server.root_url})
    server.suite(SUITE)
    assert "Access denied" in load(server, "c\n2\n").result.error
    assert rows(server) == [(1,)]
