"""Several connections give the results of one, and each keeps the promises of one."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa

from dq.checks.base.stream import Inspector
from dq.db import parallel, read_giving_way
from dq.db.parallel import in_parallel
from dq.db.postgres.snapshot import PostgresSnapshot
from dq.project.folder import Project
from tests.engine.test_incremental import run
from tests.support.running import whole
from tests.support.servers import wait_for
from tests.support.sleeping import sleep, sleepers

on_servers = pytest.mark.parametrize("any_db", ["mariadb", "mysql", "postgres"], indirect=True)

COLUMNS = "id INT PRIMARY KEY, c INT, s VARCHAR(9), at TIMESTAMP NULL"
ROWS = [(n, n % 40 if n % 9 else None, f"a{n % 55}", f"2026-01-{n % 28 + 1:02}") for n in range(60)]
MANY_KINDS = {
    "columns": {
        "c": [
            "not_null",
            "unique",
            {"between": [1, 37]},
            {"references": "t.id"},
            {"expect_column_median_to_be_between": [0, 5]},
            {"expect_column_mean_to_be_between": [0, 50]},
        ],
        "s": ["unique", {"matches": "^a[1-4]"}, "expect_column_values_to_be_json_parseable"],
        "nope": ["unique"],
    },
    "checks": [{"sql": "SELECT id FROM {batch} WHERE c > 36 ORDER BY id"}, {"holds": "c < id"}],
}


def sleepy(db, seconds, *tables):
    queries = (f"SELECT t.c FROM t, {table} u WHERE {sleep(db, seconds)}" for table in tables)
    return {"checks": [{"sql": {"name": f"n{n}", "query": q}} for n, q in enumerate(queries)]}


def timeless(result):
    return [replace(check, arrivals=None) for check in result.checks]


def two_asleep(db):
    return wait_for(lambda: len(found := sleepers(db)) == 2 and found, 60)


@pytest.fixture
def two(any_db):
    any_db.table("c INT", [1])
    any_db.source(connections=2)
    return any_db


@pytest.fixture
def meanwhile(monkeypatch):
    """Calls what the test gives it, between the first snapshot and each of the others."""
    actions, another = [], parallel._another

    def after_actions(db):
        for action in actions:
            action()
        return another(db)

    monkeypatch.setattr(parallel, "_another", after_actions)
    return actions.append


def test_results_are_those_of_one_connection(any_db, meanwhile):
    any_db.table(COLUMNS, ROWS)
    opened = []
    meanwhile(lambda: opened.append(1))
    one = any_db.check(MANY_KINDS)
    any_db.source(connections=3)
    three = any_db.check(MANY_KINDS)
    assert len(opened) == (0 if any_db.kind == "sqlite" else 2)
    assert (three.row_count, three.notes, whole(three).remembered) == (
        60,
        [],
        whole(one).remembered,
    )
    assert timeless(three) == timeless(one)
    assert {check.status for check in three.checks} == {"pass", "fail", "error"}


def test_no_more_are_opened_than_are_allowed_or_of_use(server, meanwhile):
    server.table(COLUMNS, ROWS)
    opened = []
    meanwhile(lambda: opened.append(1))
    server.source(connections=8, max_parallel_checks=2)
    server.check({"columns": {"id": ["unique"], "c": ["not_null"], "s": ["not_null"]}})
    assert not opened
    server.check(MANY_KINDS)
    assert len(opened) == 1


def test_python_judges_values_in_the_callers_thread(server, monkeypatch):
    server.table(COLUMNS, ROWS)
    server.source(connections=4)
    threads = set()
    monkeypatch.setattr(Inspector, "add", lambda *_: threads.add(threading.current_thread()))
    parsed = [
        "expect_column_values_to_be_json_parseable",
        "expect_column_values_to_be_dateutil_parseable",
    ]
    server.check({"columns": {"s": [*parsed, "unique"], "c": [*parsed, "unique"]}})
    assert threads == {threading.current_thread()}


@on_servers
def test_each_count_agrees_with_its_samples_while_others_write(any_db):
    db = any_db
    db.table("id INT PRIMARY KEY, c INT, d INT", [(n, n, n) for n in range(9)])
    db.source(connections=3)
    done = threading.Event()

    def write():
        turn = 0
        while not done.is_set():
            turn += 1
            value = f"CASE WHEN id <= {turn % 7 + 1} THEN -1 ELSE id END"
            db.sql(f"UPDATE t SET c = {value}, d = {value}")

    suite = {
        "columns": {"c": ["unique"], "d": ["unique"]},
        "checks": [{"sql": "SELECT id FROM t WHERE c < 0"}],
    }
    with ThreadPoolExecutor() as pool:
        pool.submit(write)
        try:
            results = [db.check(suite) for _ in range(5)]
        finally:
            done.set()
    failed = [check for result in results for check in result.checks if check.status != "pass"]
    assert failed
    assert all(len(check.samples.rows) == check.unexpected_count for check in failed)


@on_servers
def test_a_table_that_is_emptied_between_snapshots_does_not_pass_unseen(two, meanwhile):
    two.table("c INT, d INT", [(1, 1), (2, 1)])
    meanwhile(lambda: two.sql("DELETE FROM t"))
    result = two.check({"columns": {"c": ["unique"], "d": ["unique"]}})
    assert result.status == "fail"
    # There they share one snapshot.
    assert result.row_count == (2 if two.kind == "postgres" else 0)


@on_servers
def test_an_alter_of_what_only_another_connection_read_goes_through(two):
    two.table("c INT", [1], "u")
    restarts = []

    def read(db, number, _):
        db.rows(f"SELECT c FROM {'tu'[number]}")
        if number and not restarts:
            two.sql("ALTER TABLE u ADD d INT")
        return list(db.table("u").fields) if number else None

    source = Project.read(two.root).sources["db"]
    found, _ = read_giving_way(
        source, lambda db: in_parallel(db, 2, read), on_restart=lambda: restarts.append(1)
    )
    assert (found, restarts) == ([None, ["c", "d"]], [1])


@on_servers
def test_all_give_way_in_mid_query(two):
    with ThreadPoolExecutor() as pool:
        checking = pool.submit(two.check, sleepy(two, "t.c * 200", "t", "t"))
        two_asleep(two)
        two.sql("UPDATE t SET c = 0")
        two.sql("ALTER TABLE t ADD d INT")
    assert (checking.result().status, checking.result().restarts) == ("pass", 1)


@on_servers
@pytest.mark.parametrize("which", [min, max])
def test_killing_one_ends_all_as_an_error(two, which):
    with ThreadPoolExecutor() as pool:
        checking = pool.submit(two.check, sleepy(two, 200, "t", "t"))
        kill = "SELECT pg_terminate_backend({})" if two.kind == "postgres" else "KILL {}"
        two.sql(kill.format(which(two_asleep(two))))
    assert (checking.result().status, checking.result().retryable) == ("error", True)
    wait_for(lambda: not sleepers(two), 20)


@on_servers
def test_the_tables_time_limit_ends_all(two):
    two.source(connections=2, table_timeout="2s")
    result = two.check(sleepy(two, 200, "t", "t"))
    # A slow server may not have got as far as the checks.
    errors = [check.error for check in result.checks] or [result.error]
    assert all("`table_timeout`" in error for error in errors)
    wait_for(lambda: not sleepers(two), 20)


@on_servers
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_all(two, stop):
    two.suite(sleepy(two, 200, "t", "t"))
    with two.start("check") as process:
        try:
            assert all("dq source=db suite=t" in text for text in two_asleep(two).values())
        finally:
            process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 2
    wait_for(lambda: not sleepers(two), 20)


@on_servers
def test_a_refused_connection_leaves_its_checks_to_the_others(any_db):
    db = any_db
    db.table(COLUMNS, ROWS)
    expected = db.check(MANY_KINDS)
    if db.kind == "postgres":
        user = db.name
        db.sql(f"CREATE USER {user} PASSWORD 'p' CONNECTION LIMIT 2 IN ROLE pg_read_all_data")
    else:
        user = f"{db.name}@'%', {db.name}@localhost"
        logins = ", ".join(f"{each} IDENTIFIED BY 'p'" for each in user.split(", "))
        db.sql(f"CREATE USER {logins} WITH MAX_USER_CONNECTIONS 2")
        db.sql(f"GRANT SELECT ON t TO {user}")
    url = sa.make_url(db.url)
    url = url.set(username=db.name, password="p", database=url.database or url.username)
    db.source(url=url.render_as_string(hide_password=False), connections=3)
    result = db.check(MANY_KINDS)
    db.sql(f"DROP USER {user}")
    assert timeless(result) == timeless(expected)
    assert "read on 1 connection, because one more failed" in result.notes[0]


@on_servers
def test_incremental_runs_take_no_write_between_snapshots_for_a_miss(any_db, meanwhile):
    db = any_db
    db.table(COLUMNS, ROWS)
    db.source(connections=2)
    patterns = [{"matches": "^a"}, {"matches": {"regex": "[0-9]$", "name": "digit"}}]
    suite = {"incremental": "at", "columns": {"s": patterns, "c": ["unique"]}}
    assert run(db, suite).status == "fail"
    meanwhile(lambda: db.sql("UPDATE t SET s = 'b', at = '2026-02-01' WHERE id = 1"))
    full = run(db, full=True)
    assert full.checks[0].unexpected_count == (0 if db.kind == "postgres" else 1)
    assert not any("trusted" in (check.note or "") for check in full.checks)
    later = run(db)
    assert [(c.is_incremental, c.unexpected_count) for c in later.checks[:2]] == [(True, 1)] * 2


def test_killing_the_watcher_ends_all_as_an_error(server):
    server.table("c INT", [1])
    server.source(connections=2)
    with ThreadPoolExecutor() as pool:
        checking = pool.submit(server.check, sleepy(server, 200, "t", "t"))
        readers = two_asleep(server)
        listed = "SELECT id FROM information_schema.processlist WHERE user = 'reader' AND db = %s"
        (watcher,) = {each for (each,) in server.sql(listed, [server.name])} - readers.keys()
        server.sql(f"KILL {watcher}")
    assert "second connection watches" in checking.result().error
    wait_for(lambda: not sleepers(server), 20)


def test_a_snapshot_that_cannot_be_shared_leaves_the_checks_to_the_first(postgres, monkeypatch):
    postgres.table(COLUMNS, ROWS)
    expected, begin = postgres.check(MANY_KINDS), PostgresSnapshot.begin
    elsewhere = "SET TRANSACTION SNAPSHOT '000000FF-0000FFFF-1'"
    monkeypatch.setattr(
        PostgresSnapshot, "begin", lambda db, *own: begin(db, *(elsewhere for _ in own))
    )
    postgres.source(connections=2)
    result = postgres.check(MANY_KINDS)
    assert timeless(result) == timeless(expected)
    assert "does not reach the server of the first" in result.notes[0]
