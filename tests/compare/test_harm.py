"""Neither application notices a comparison. Where dq fails to let go, these hang on a lock."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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
    with subprocess.Popen(
        [Path(sys.executable).with_name("dq"), "diff", "db.t", "copy.t", *options],
        cwd=pair.original.root,
        env={"GE_ROOT_DIR": str(pair.original.root)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            both_asleep(pair)
            assert "dq source=db suite=t" in sleeping(pair.original)[0]
            assert "dq source=copy" in sleeping(pair.copy)[0]
        finally:
            process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode in {130, -signal.SIGTERM}
    both_awake(pair)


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
