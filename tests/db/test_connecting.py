import secrets

import pytest
import sqlalchemy as sa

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
    from dq.db.mysql.driver import mysql_engine

    offered = server.sql("SHOW VARIABLES LIKE 'have_ssl'") != [("have_ssl", "DISABLED")]
    url = f"{server.url}?ssl_verify_cert=false"
    if offered:
        with mysql_engine(sa.make_url(url).set(drivername="mysql+pymysql")).connect() as connection:
            assert connection.exec_driver_sql(CIPHER).one()[1]
        url = f"{server.url}?ssl_verify_identity=true"
    server.source(url=url)
    assert ("certificate verify failed" if offered else "offers none") in server.check(SUITE).error


@pytest.mark.parametrize(
    ("options", "cause"),
    [("ssl_mode=REQUIRED", "unknown option 'ssl_mode'"), ("ssl_ca=/no/ca.pem", "/no/ca.pem")],
)
def test_a_wrong_option_in_the_url_is_named(server, options, cause):
    server.source(url=f"{server.url}?{options}")
    assert cause in server.check(SUITE).error
