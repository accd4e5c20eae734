"""Neither application notices a comparison. Where dq fails to let go, these hang on a lock."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dq.db.errors import GaveWay
from tests.support.comparing import counts
from tests.support.servers import wait_for
from tests.support.sleeping import sleep, sleepers, sleeping

SERVERS = [("mariadb", "mariadb"), ("mysql", "postgres"), ("postgres", "mysql")]
on_servers = pytest.mark.parametrize(("original", "copy"), SERVERS, indirect=True)
on_mariadb = pytest.mark.parametrize(("original", "copy"), SERVERS[:1], indirect=True)
on_either_side = pytest.mark.parametrize("side", ["original", "copy"])


@pytest.fixture
def slowly(pair):
    """Arguments with which each server sleeps on its row, for as long as its `c` is not 0."""
    pair.tables("id INT PRIMARY KEY, c INT, d INT", [(1, 1, 1)])
    where, to_where = (f"NOT ({sleep(db, 'c * 500')})" for db in (pair.original, pair.copy))
    return {"where": where, "to_where": to_where, "ignore": ["d"]}


def both_asleep(pair):
    return wait_for(lambda: sleeping(pair.original) and sleeping(pair.copy), 60)


def both_awake(pair):
    return wait_for(lambda: not sleeping(pair.original) and not sleeping(pair.copy), 20)


@on_servers
@on_either_side
def test_an_alter_of_either_table_goes_through_and_the_comparison_starts_again(pair, slowly, side):
    with ThreadPoolExecutor() as pool:
        suite = {"checks": [{"same_as": {"to": "copy.t", **slowly}}]}
        running = pool.submit(pair.original.check, suite)
        both_asleep(pair)
        for db in (pair.original, pair.copy):
            db.sql("UPDATE t SET c = 0")
        getattr(pair, side).sql("ALTER TABLE t DROP d")
    assert (running.result().status, running.result().restarts) == ("pass", 1)


@on_servers
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_both_queries_whose_comments_name_their_sources(pair, slowly, stop):
    options = ["--where", slowly["where"], "--to-where", slowly["to_where"]]
    with pair.original.start("diff", "db.t", "copy.t", *options) as process:
        try:
            both_asleep(pair)
            assert "dq source=db suite=t" in sleeping(pair.original)[0]
            assert "dq source=copy" in sleeping(pair.copy)[0]
        finally:
            process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode in {130, -signal.SIGTERM}
    both_awake(pair)


@on_mariadb
def test_a_whole_database_that_is_stopped_is_not_called_the_same(pair):
    for db in pair.original, pair.copy:
        for name in "abc":
            db.table("id INT PRIMARY KEY", [1], name)
    pair.copy.sql("DELETE FROM b")
    ours, theirs = os.openpty()
    patiently = ["diff", "db", "copy", "--lag", "20m"]
    with pair.original.start(*patiently, stdout=subprocess.PIPE, stderr=theirs, text=True) as run:
        os.close(theirs)
        with os.fdopen(ours, newline="") as terminal:
            assert any("b (2 of 3)" in line for line in terminal)
            run.terminate()
            assert any(
                "it was stopped, with 2 tables still to compare" in line for line in terminal
            )
        shown = run.stdout.read()
    assert run.returncode == 2
    assert shown == "ERROR 3 tables: 1 the same, in 1 row; 2 not compared\n"


@on_mariadb
def test_no_more_tables_are_compared_at_once_than_the_copy_allows(pair):
    pair.tables("id INT PRIMARY KEY", [1])
    pair.sources(max_parallel_checks=1)
    same_as = {"to": "copy.t", "to_where": "NOT SLEEP(1)"}
    for name in "abc":
        pair.original.suite({"table": "t", "checks": [{"same_as": same_as}]}, name)
    at_once = set()
    with pair.original.start("check", "--no-report") as run:
        while run.poll() is None:
            at_once.add(len(sleeping(pair.copy)))
            time.sleep(0.05)
    assert (run.returncode, at_once) == (0, {0, 1})


@on_servers
@on_either_side
def test_a_killed_connection_is_an_error_and_ends_the_other_query(pair, slowly, side):
    db, name = getattr(pair, side), {"original": "db", "copy": "copy"}[side]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(pair.diff, **slowly)
        both_asleep(pair)
        (session,) = sleepers(db)
        db.sql(
            f"SELECT pg_terminate_backend({session})"
            if db.kind == "postgres"
            else f"KILL {session}"
        )
    assert running.result().status == "error"
    assert running.result().error.startswith(f"{name}.t: ")
    both_awake(pair)


@on_servers
@pytest.mark.parametrize("source", ["db", "copy"])
@pytest.mark.parametrize("limit", ["timeout", "table_timeout"])
def test_either_sources_time_limit_ends_both_queries(pair, slowly, source, limit):
    sources = {"db": {"url": pair.original.url}, "copy": {"url": pair.copy.url}}
    sources[source][limit] = "2s"
    pair.original.write("sources.yml", sources)
    error = pair.diff(**slowly).error
    assert error.startswith(f"{source}.t: ")
    assert f"time limit of 2 s; `{limit}`" in error
    both_awake(pair)


@on_mariadb
def test_table_timeout_counts_the_restarts_too(pair, slowly, monkeypatch):
    def gives_way(*_):
        raise GaveWay

    monkeypatch.setattr("dq.compare.comparison.summed", gives_way)
    pair.sources(table_timeout="1s")
    assert "time limit of 1 s; `table_timeout`" in pair.diff().error


@on_mariadb
def test_table_timeout_counts_the_wait_for_lag_too(pair, slowly):
    pair.sources(table_timeout="1m")
    assert counts(pair.diff(lag="20m")) == (0, 0, 0)
    pair.copy.sql("DELETE FROM t")
    assert "time limit of 60 s; `table_timeout`" in pair.diff(lag="20m").error


@on_mariadb
def test_a_copy_that_refuses_the_login_is_tried_once_in_a_run(pair, slowly):
    def refused():
        return int(pair.copy.sql("SHOW GLOBAL STATUS LIKE 'Access_denied_errors'")[0][1])

    pair.sources(url=pair.copy.url.replace("reader:reader", "reader:wrong"))
    twice = [{"same_as": "copy.t"}, {"same_as": "copy.u"}, {"not_null": "id"}]
    for name in ("a", "b"):
        pair.original.suite({"table": "t", "checks": twice}, name)
    before = refused()
    done = pair.dq("check", "--no-report")
    assert (done.returncode, refused() - before) == (2, 1)
    assert done.stdout.count("copy.u: ") == 2


@on_mariadb
def test_a_refused_login_is_put_down_to_its_own_source(pair, slowly):
    wrong = pair.original.url.replace("reader:reader", "reader:wrong")
    pair.original.write("sources.yml", {"db": {"url": wrong}, "copy": {"url": pair.copy.url}})
    runner = pair.original.runner()
    runner.diff("db.t", {"to": "copy.t"}, None, None)
    assert list(runner.refusals) == ["db"]
