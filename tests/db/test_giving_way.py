"""The application never notices us. Where dq fails to let go, these tests hang on a lock."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Timer

import pytest
import sqlalchemy as sa

from dq.db import read_giving_way
from dq.db.errors import GaveWay
from dq.project.folder import Project
from tests.support.servers import wait_for
from tests.support.sleeping import sleep, sleeping

on_servers = pytest.mark.parametrize("any_db", ["mariadb", "mysql", "postgres"], indirect=True)


def source_of(db):
    return Project.read(db.root).sources["db"]


@on_servers
@pytest.mark.parametrize(
    "query",
    ["SELECT c FROM u", "SELECT c FROM v", "SELECT f()", "SELECT c FROM u WHERE c LIKE '%:a' -- x"],
)
def test_an_alter_of_whatever_was_read_goes_through_while_python_is_busy(any_db, query):
    db = any_db
    db.table("c TEXT", ["a"], "u")
    db.sql("CREATE VIEW v AS SELECT c FROM u")
    reads = "LANGUAGE SQL" if db.kind == "postgres" else "READS SQL DATA"
    db.sql(f"CREATE FUNCTION f() RETURNS INT {reads} RETURN (SELECT COUNT(*) FROM u)")
    if db.kind != "postgres":
        db.sql("GRANT EXECUTE ON FUNCTION f TO reader@'%', reader@localhost")
    restarts = []

    def read(snapshot):
        snapshot.rows(query)
        with pytest.raises(Exception, match="nope"):
            snapshot.rows("SELECT nope")
        if not restarts:
            db.sql("ALTER TABLE u ADD d INT")
        return list(snapshot.table("u").fields)

    assert read_giving_way(source_of(db), read, on_restart=lambda: restarts.append(1)) == ["c", "d"]
    assert restarts == [1]


def test_the_look_for_a_waiter_reads_no_row(server):
    server.table("id INT PRIMARY KEY, c INT", [(n, n) for n in range(2000)])

    def read(snapshot):
        lock_monitor = snapshot.lock_monitor()
        snapshot.rows("SELECT * FROM t WHERE id = (SELECT MAX(c) FROM t)")
        lock_monitor.open()
        with closing(lock_monitor):
            before = lock_monitor.run("SHOW SESSION STATUS LIKE 'Handler_read_rnd_next'")
            assert not lock_monitor.sees_contention()
            after = lock_monitor.run("SHOW SESSION STATUS LIKE 'Handler_read_rnd_next'")
        return int(after[0][1]) - int(before[0][1])

    assert read_giving_way(source_of(server), read) < 2000


def test_a_refused_query_gives_way_and_describing_is_in_nobodys_way(server):
    server.table("c INT", [1])
    server.table("c INT", [1], "u")

    def read(snapshot):
        if "d" not in snapshot.table("u").fields:
            server.sql("ALTER TABLE u ADD d INT")
            with pytest.raises(Exception, match="nope"):
                snapshot.rows("SELECT nope FROM t")
            server.sql("ALTER TABLE t ADD d INT")
        return list(snapshot.table("t").fields)

    assert read_giving_way(source_of(server), read) == ["c", "d"]


def test_a_table_that_is_rewritten_slowly_is_read_whole_afterwards(postgres):
    postgres.table("c INT", [1, 2])
    rewrite = "ALTER TABLE t ALTER c TYPE TEXT USING c || pg_sleep(1)::text"
    rewriting = []

    def read(snapshot):
        rows = snapshot.rows("SELECT c FROM t")
        if not rewriting:
            rewriting.append(pool.submit(postgres.sql, rewrite))
            snapshot.rows("SELECT pg_sleep(200)")
        return rows

    with ThreadPoolExecutor() as pool:
        assert read_giving_way(source_of(postgres), read) == [("1",), ("2",)]


def test_it_starts_again_only_a_few_times(server, monkeypatch):
    monkeypatch.setattr("dq.db._MAX_RESTARTS", 1)
    server.table("c INT", [1])

    def read(snapshot):
        with snapshot.streaming(sa.text("SELECT * FROM t")):
            server.sql("TRUNCATE t")

    with pytest.raises(GaveWay, match="2 times"):
        read_giving_way(source_of(server), read)


@on_servers
def test_a_check_gives_way_in_mid_query_and_says_so(any_db):
    db = any_db
    db.table("c INT", [1])
    db.suite({"checks": [{"sql": f"SELECT c FROM {{batch}} WHERE {sleep(db, 'c * 200')}"}]})
    db.sql("ALTER TABLE t ADD d INT DEFAULT 0")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(db.dq, "check")
        wait_for(lambda: sleeping(db) or running.done())
        db.sql("UPDATE t SET c = 0")
        db.sql("ALTER TABLE t DROP d")
    assert running.result().returncode == 0
    assert "started again 1 time" in running.result().stdout
    assert "Traceback" not in running.result().stderr
    assert any("started again 1 time" in page.read_text() for page in db.root.rglob("*.html"))


@on_servers
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_query_whose_comment_names_the_suite(any_db, stop):
    db = any_db
    db.table("c INT", [1])
    db.suite({"checks": [{"sql": f"SELECT c FROM {{batch}} WHERE {sleep(db, 500)}"}]})
    with db.start("check") as process:
        try:
            assert "dq source=db suite=t" in wait_for(lambda: sleeping(db), 60)[0]
        finally:
            process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 2
    wait_for(lambda: not sleeping(db), 20)


def test_ctrl_c_is_not_taken_for_an_error_of_sqlite(sqlite):
    sqlite.table("c INT", range(1000))

    def read(snapshot):
        Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        snapshot.rows("SELECT MAX(dq_length(a.c + b.c + d.c + e.c)) FROM t a, t b, t d, t e")

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        read_giving_way(source_of(sqlite), read)
    signal.signal(signal.SIGINT, previous)


def test_many_slow_wheres_cost_no_more_time_limits_than_one(sqlite):
    sqlite.table("c INT", range(1000))
    sqlite.source(timeout="1s", table_timeout="5s")
    endless = "(SELECT MAX(a.c + b.c + d.c + e.c) FROM t a, t b, t d, t e)"
    slow = [
        {"not_null": {"column": "c", "name": f"n{n}", "where": f"{endless} > {n}"}}
        for n in range(9)
    ]
    result = sqlite.check({"checks": [{"not_null": "c"}, *slow]})
    assert result.error is None
    first, *rest = result.checks
    assert first.status == "pass"
    assert all("time limit of 1 s; `timeout`" in check.error for check in rest)


@on_servers
def test_an_interrupted_stream_is_not_read_to_its_end(any_db, caplog):
    any_db.table("c INT", range(1000))

    def read(snapshot):
        with snapshot.streaming("SELECT REPEAT('x', 99999 + a.c) FROM t a, t b", 1) as rows:
            next(iter(rows))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        read_giving_way(source_of(any_db), read)
    any_db.sql("DROP TABLE t")
    assert not caplog.records


def test_a_name_cannot_leave_the_comment(sqlite):
    comment = read_giving_way(source_of(sqlite), lambda db: db.comment, profiled="a*/ %s\n")
    assert comment == "/* dq source=db profile=a____s_ */ "


def test_table_timeout_ends_the_checks_that_are_left(any_db):
    any_db.table("c INT", range(1000))
    any_db.source(table_timeout="3s")
    endless = {"sql": "SELECT MAX(a.c + b.c + d.c + e.c) FROM t a, t b, t d, t e"}
    result = any_db.check({"checks": [{"not_null": "c"}, endless]})
    assert [check.status for check in result.checks] == ["pass", "error"]
    assert "time limit of 3 s; `table_timeout`" in result.checks[1].error


def test_a_login_with_one_connection_is_told_that_it_needs_two(server):
    server.table("c INT", [1])
    user = f"{server.name}@'%', {server.name}@localhost"
    server.sql(f"CREATE USER {user} WITH MAX_USER_CONNECTIONS 1")
    server.sql(f"GRANT SELECT ON t TO {user}")
    server.source(url=server.url.replace("reader:reader", server.name))
    result = server.check({"checks": [{"not_null": "c"}]})
    server.sql(f"DROP USER {user}")
    assert "needs two connections" in result.error
    assert "max_user_connections" in result.error


def test_a_writer_on_a_myisam_table_is_given_way_to(server):
    server.sql("CREATE TABLE t (c INT) ENGINE = MyISAM SELECT 20 AS c UNION SELECT 21")
    with ThreadPoolExecutor() as pool:
        checking = pool.submit(server.check, "checks: [sql: SELECT c FROM t WHERE SLEEP(c)]")
        wait_for(lambda: sleeping(server))
        server.sql("UPDATE t SET c = 0")
    assert (checking.result().status, checking.result().restarts) == ("pass", 1)
