"""`dq check` on many tables: they run at once, and each result is kept as it comes."""

import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from dq.db.connecting import keeping_connections
from dq.history import HistoryStore
from dq.model.stopping import TERMINATING, raise_if_stopped, stoppable
from tests.support.servers import wait_for
from tests.support.sleeping import sleeping

on_mariadb = pytest.mark.parametrize("server", ["mariadb"], indirect=True)


def tables(db, **seconds):
    for name, slept in seconds.items():
        db.table("c INT", [1], name)
        db.suite(f"checks: [sql: 'SELECT c FROM {{batch}} WHERE SLEEP({slept})']", name)


def children(run):
    listed = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text()
    return [int(pid) for pid in listed.split()]


def recorded(db):
    with HistoryStore(db.settings).open() as history:
        return {each.suite: each.error or each.status for each in history.results()}


@on_mariadb
@pytest.mark.parametrize(
    ("stop", "signals"), [(signal.SIGTERM, 1), (signal.SIGHUP, 1), (signal.SIGINT, 3)]
)
def test_a_run_that_is_stopped_keeps_what_it_finished_and_tells_of_the_rest(server, stop, signals):
    tables(server, a=0, b=100, c=100, d=100)
    server.source(max_parallel_checks=2)
    with server.start("check", "--alert") as run:
        wait_for(lambda: len(sleeping(server)) == 2 and recorded(server) == {"a": "pass"})
        for _ in range(signals):
            run.send_signal(stop)
            time.sleep(0.02)
        told = run.communicate()[1].decode()
    stopped = "the run was stopped before this table was checked"
    assert (run.returncode, sleeping(server)) == (2, [])
    assert recorded(server) == {"a": "pass", **dict.fromkeys("bcd", stopped)}
    assert f"Could not check: db.d: {stopped}" in told


@on_mariadb
def test_a_terminal_that_is_closed_loses_no_result(server):
    tables(server, a=1, b=0)
    ours, theirs = os.openpty()
    with server.start("check", stdout=theirs, stderr=theirs) as run:
        wait_for(lambda: sleeping(server))
        os.close(ours)
    os.close(theirs)
    assert (run.returncode, recorded(server)) == (0, {"a": "pass", "b": "pass"})


@on_mariadb
def test_a_worker_that_dies_costs_only_its_table(server):
    tables(server, a=3, b=0)
    server.source(max_parallel_checks=1)
    with server.start("check") as run:
        wait_for(lambda: sleeping(server))
        *_, worker = children(run)
        os.kill(worker, signal.SIGKILL)
    assert run.returncode == 2
    assert "has died" in recorded(server)["a"] and recorded(server)["b"] == "pass"


@pytest.mark.parametrize(("connections", "check"), [(2, "row_count: 1"), (4, "same_as: db.copy")])
def test_a_login_with_few_connections_checks_fewer_at_once(server, connections, check):
    for name in ("a", "b", "c", "copy"):
        server.table("c INT PRIMARY KEY", [1], name)
    for name in "abc":
        server.suite(f"checks: [{check}, sql: 'SELECT c FROM {{batch}} WHERE SLEEP(0.5)']", name)
    user = f"{server.name}@'%', {server.name}@localhost"
    server.sql(f"CREATE USER {user} WITH MAX_USER_CONNECTIONS {connections}")
    server.sql(f"GRANT SELECT ON {server.name}.* TO {user}")
    server.source(url=server.url.replace("reader:reader", server.name))
    done = server.dq("check", "--format", "json")
    server.sql(f"DROP USER {user}")
    assert [each["status"] for each in json.loads(done.stdout)["tables"]] == ["pass"] * 3


@on_mariadb
def test_a_recorder_that_dies_loses_no_result(server):
    tables(server, a=2, b=0)
    server.source(max_parallel_checks=1)
    with server.start("check") as run:
        wait_for(lambda: sleeping(server))
        recorder, _ = children(run)
        os.kill(recorder, signal.SIGKILL)
    assert (run.returncode, recorded(server)) == (0, {"a": "pass", "b": "pass"})


@on_mariadb
def test_slow_tables_get_all_the_workers_that_are_allowed(server):
    names = [f"t{n}" for n in range(len(os.sched_getaffinity(0)) + 1)]
    tables(server, **dict.fromkeys(names, 100))
    server.source(max_parallel_checks=len(names))
    with server.start("check") as run:
        try:
            assert wait_for(lambda: len(sleeping(server)) == len(names), 60)
        finally:
            run.terminate()


def test_connections_that_were_kept_and_lost_are_made_anew(server):
    tables(server, a=0)
    ours = f"SELECT id FROM information_schema.processlist WHERE db = '{server.name}'"
    runner = server.runner()
    with keeping_connections():
        for _ in range(2):
            assert runner.check(runner.project.suites[0]).result.status == "pass"
            kept = server.sql(f"{ours} AND user = 'reader'")
            assert len(kept) == 2
            for (number,) in kept:
                server.sql(f"KILL {number}")


def test_a_result_that_is_recorded_again_is_kept_once(sqlite):
    sqlite.table("c INT", [None])
    sqlite.suite("checks: [not_null: c]")
    runner = sqlite.runner()
    checked = runner.check(runner.project.suites[0])
    assert runner.record(checked) == runner.record(checked)
    with runner.history.open() as history:
        assert len(history.results()) == 1


@on_mariadb
@pytest.mark.parametrize("stop", TERMINATING)
def test_a_signal_to_the_whole_group_loses_and_repeats_nothing(server, stop):
    tables(server, a=0, b=100, c=100)
    with server.start("check") as run:
        wait_for(lambda: len(sleeping(server)) == 2)
        for each in (*children(run), run.pid):
            os.kill(each, stop)
    with HistoryStore(server.settings).open() as history:
        assert sorted(each.suite for each in history.results()) == ["a", "b", "c"]
    assert (run.returncode, sleeping(server)) == (2, [])


def test_a_signal_that_a_library_swallows_still_stops_the_run():
    with stoppable():
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        with pytest.raises(KeyboardInterrupt):
            raise_if_stopped()
    raise_if_stopped()


@on_mariadb
@pytest.mark.parametrize("report", ["--report", "--no-report"])
def test_what_a_later_table_shows_to_be_sensitive_is_not_printed(server, report):
    server.table("id INT PRIMARY KEY, email TEXT", [(1, "kim at example")], "t")
    server.sql("CREATE VIEW v AS SELECT id, email AS contact FROM t")
    server.write("sources.yml", {name: {"url": server.url} for name in ("copy", "db")})
    server.suite("checks: [same_as: copy.t]", "t")
    server.suite("sensitive: [contact]\nchecks: [not_null: id]", "v")
    server.write("expectations/copy/t.yml", "columns: {email: [matches: '@']}")
    done = server.dq("check", report)
    assert "FAIL    copy.t" in done.stdout
    assert "kim" not in done.stdout + done.stderr
