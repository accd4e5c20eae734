"""Servers as they are really run: busy, behind a pooler, with settings of their own, or old."""

import getpass
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from dq.db import open_snapshot, read_giving_way
from dq.db.connecting import keeping_connections
from dq.db.errors import ConnectionLost
from dq.db.lock_monitor import SILENCE
from dq.db.mysql import session
from dq.db.mysql.snapshot import MySqlSnapshot
from dq.db.mysql.writer import MySqlWriter
from dq.load import staging
from tests.support import servers
from tests.support.loading import leftovers, load, loaded, options, refusal, rows, source_of
from tests.support.sleeping import sleep, sleeping

on_servers = pytest.mark.parametrize("any_db", ["mariadb", "mysql", "postgres"], indirect=True)
SUITE = "checks: [not_null: c]"


@on_servers
def test_the_server_ends_a_suspended_session_and_no_slow_one(any_db):
    db = any_db
    db.table("c INT", [1])
    db.table("c TEXT", ["x" * 1000] * 30_000, "u")
    db.suite(f"checks: [sql: 'SELECT c FROM t WHERE {sleep(db, 1)}']")
    source = db.runner().source("db")
    with db.start("check") as frozen:
        servers.wait_for(lambda: sleeping(db))
        frozen.send_signal(signal.SIGSTOP)
        try:
            with open_snapshot(source) as idle, open_snapshot(source) as slow:
                with slow.streaming("SELECT c FROM u") as result:
                    next(result)
                    time.sleep(SILENCE + 3)
                    assert sum(1 for _ in result) == 29_999
                assert idle.rows("SELECT 1") == [(1,)]
            db.sql(
                "SET lock_timeout = '9s'" if db.kind == "postgres" else "SET lock_wait_timeout = 9"
            )
            db.sql("ALTER TABLE t ADD d INT")
        finally:
            frozen.send_signal(signal.SIGCONT)
        assert frozen.wait() == 2


def test_a_table_waits_while_its_server_is_overloaded(server, monkeypatch):
    server.table("c INT", [1])
    counts = iter([90, 26, 25])
    monkeypatch.setattr(MySqlSnapshot, "threads_running", lambda _: next(counts, 90))
    (note,) = server.check(SUITE).notes
    assert note.endswith("as the server had 90 threads running")
    server.source(table_timeout="3s")
    result = server.check(SUITE)
    assert "`max_threads_running` is 25" in result.error and result.retryable


def test_the_threads_that_run_are_counted(server):
    assert read_giving_way(server.runner().source("db"), MySqlSnapshot.threads_running) >= 1


def test_a_kill_that_reaches_another_server_ends_nobody(server):
    with open_snapshot(server.runner().source("db")) as db:
        (ours,) = db.guard.sessions.values()
        db.guard.sees = lambda _: True
        with pytest.raises(sa.exc.DBAPIError, match="Unknown thread id: 0"):
            db.guard.kill(ours._replace(proof="0" * 32))
        assert db.rows("SELECT 1") == [(1,)]
        db.guard.kill(ours)
        with pytest.raises(ConnectionLost):
            servers.wait_for(lambda: not db.rows("SELECT 1"), 2)


def test_each_table_on_a_kept_connection_has_its_limits_and_can_be_ended(server):
    source, sessions = server.runner().source("db"), set()
    with keeping_connections():
        for _ in range(3):
            with open_snapshot(source) as db:
                (ours,) = db.guard.sessions.values()
                sessions.add(ours.id)
                assert db.rows("SELECT CONNECTION_ID(), @@wait_timeout") == [(ours.id, 10)]
                assert db.guard.sees(ours)
                # As a proxy's reset would.
                db.run("SET wait_timeout = DEFAULT")
    assert len(sessions) == 1


def test_a_watchers_connection_that_is_lost_between_tables_is_made_anew(server):
    source = server.runner().source("db")
    with keeping_connections():
        for _ in range(2):
            with open_snapshot(source) as db:
                ((number,),) = db.guard.run("SELECT CONNECTION_ID()")
            server.sql(f"KILL {number}")
        with open_snapshot(source) as db:
            assert db.rows("SELECT SLEEP(0.6)") == [(0,)]


@on_servers
def test_connections_that_are_lost_after_the_last_query_cost_no_result(any_db):
    is_postgres = any_db.kind == "postgres"
    own_id = "SELECT pg_backend_pid()" if is_postgres else "SELECT CONNECTION_ID()"

    def read(db):
        for (number,) in (*db.rows(own_id), *db.guard.run(own_id)):
            any_db.sql(
                f"SELECT pg_terminate_backend({number})" if is_postgres else f"KILL {number}"
            )
        return "all was read"

    assert read_giving_way(any_db.runner().source("db"), read) == "all was read"


def test_a_variable_that_a_query_sets_is_not_left_to_the_next(server):
    server.table("id INT PRIMARY KEY, n INT", [(1, 5), (2, 7)])
    numbered = "SELECT id, @last AS last, @last := n AS n FROM {batch} b ORDER BY id LIMIT 9"
    query = f"SELECT id FROM ({numbered}) x WHERE last IS NULL AND n <> 100"
    with keeping_connections():
        results = [server.check(f"checks: [sql: '{query}']") for _ in range(2)]
    assert [each.status for each in results] == ["fail", "fail"]


def test_nor_is_it_left_to_the_next_on_a_further_connection(server):
    with open_snapshot(server.runner().source("db")) as db:
        other = db.reconnected()
        with other.connection:
            assert [other.rows("SELECT @last, @last := 1") for _ in range(2)] == [[(None, 1)]] * 2


def test_a_loads_own_query_gives_way_and_the_load_starts_again(server, monkeypatch):
    server.table("id INT PRIMARY KEY, c INT", [(1, 1)])
    options(server)
    tries, copy = [], staging.Staging._copy

    def slowly(self, *arguments):
        tries.append(self.db.target.name)
        if not tries[1:]:
            self.db.run("SELECT SLEEP(100) FROM t")
        return copy(self, *arguments)

    monkeypatch.setattr(staging.Staging, "_copy", slowly)
    source_of(server)
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(loaded, server, "id,c\n1,2\n")
        servers.wait_for(lambda: sleeping(server))
        server.sql("SET lock_wait_timeout = 20")
        server.sql("ALTER TABLE t ADD d INT DEFAULT 5")
        assert loading.result().result.restarts == 1
    assert (tries, rows(server)) == (["t", "t"], [(1, 2, 5)])


def test_a_loads_own_query_has_the_time_limit(server, monkeypatch):
    server.table("c INT", [1])
    copy = staging.Staging._copy

    def slowly(self, *arguments):
        self.db.run("SELECT SLEEP(100) FROM t")
        return copy(self, *arguments)

    monkeypatch.setattr(staging.Staging, "_copy", slowly)
    source_of(server, timeout="2s")
    assert "time limit of 2 s" in load(server, "c\n2\n").result.error
    assert (rows(server), leftovers(server)) == ([(1,)], [])


def test_rows_that_break_a_check_are_found_at_once(server, monkeypatch):
    server.table("id INT PRIMARY KEY, c INT CHECK (c > 0), d CHAR(3), CHECK (d <> 'a:b')", [])
    sent = []
    sa.event.listen(sa.Engine, "before_cursor_execute", listener := lambda *_: sent.append(1))
    try:
        lines = "".join(f"{n},{n % 2},{'a:b' * (n % 4 == 1)}\n" for n in range(2000))
        assert "and 1,49" in refusal(server, f"id,c,d\n{lines}")
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", listener)
    assert len(sent) < 400


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
@pytest.mark.parametrize("key", ["PRIMARY KEY", "NOT NULL UNIQUE", "UNIQUE"])
def test_a_load_with_rejects_where_each_table_needs_a_primary_key(server, key):
    server.table(f"id INT {key}, c INT", [(1, 1), (2, 2)])
    options(server, max_rejects="50%")
    server.url = server.root_url + "?init_command=SET+sql_require_primary_key%3D1"
    server.source(loader={"url": server.url})
    loaded(server, "id,c\n1,5\n2,x\n")
    assert rows(server) == [(1, 5), (2, 2)]


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_a_plan_is_read_whatever_the_servers_format(server):
    server.table("c INT", [1])
    server.suite(SUITE)
    server.source(url=server.url_with("init_command=SET+explain_format%3DTREE"))
    done = server.dq("check", "--explain")
    assert done.returncode == 0 and "by a scan" in done.stdout


@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
def test_json_is_checked_on_a_mariadb_that_cannot_normalize_it(server, monkeypatch):
    monkeypatch.setattr(session, "FIRST_TO_NORMALIZE_JSON", (99,))
    server.table("c JSON", ['{"a": [1]}', '{"a":[1]}', '{"a": 2}'])
    found = server.one("unique")
    assert found.unexpected_count == 2 and "json_normalize" not in found.query


def test_many_tables_through_pgbouncer(postgres):
    url, port = sa.make_url(postgres.url), servers.free_port()
    path = f"connect_query='SET search_path = {postgres.name}'"
    place = f"host={url.host} port={url.port} user={url.username} password={url.password}"
    settings = [f"listen_port = {port}", "listen_addr = 127.0.0.1", "unix_socket_dir ="]
    settings += ["auth_type = any", "pool_mode = transaction"]
    config = postgres.write(
        "pgbouncer.ini", "\n".join(["[databases]", f"* = {place} {path}", "[pgbouncer]", *settings])
    )
    as_user = ["-u", "nobody"] if getpass.getuser() == "root" else []
    command = [servers.program("pgbouncer"), *as_user, config]
    for name in "tuv":
        postgres.table("c INT", [1], name)
        postgres.suite(f"checks: [sql: 'SELECT c FROM {{batch}} WHERE {sleep(postgres, 3)}']", name)
    postgres.source(url=f"postgresql://any@127.0.0.1:{port}/postgres")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as pooler:
        try:
            servers.wait_for(lambda: socket.create_connection(("127.0.0.1", port))).close()
            assert [table.error for table in postgres.check_all().tables] == [None] * 3
        finally:
            pooler.terminate()


def counted_at_each_drop(monkeypatch, status):
    """The sum of the load's own `status` counters, noted whenever it drops a table."""
    counts, drop = [], MySqlWriter.drop

    def counting(db, name):
        counts.append(sum(int(n) for _, n in db.run(f"SHOW SESSION STATUS LIKE '{status}'")))
        drop(db, name)

    monkeypatch.setattr(MySqlWriter, "drop", counting)
    return counts


@pytest.mark.parametrize("mode", ["replace", "upsert"])
@pytest.mark.parametrize(
    ("more", "in_file"),
    [
        ("", "a,n"),
        (", kept INT DEFAULT 7", "a,n"),
        (", id INT AUTO_INCREMENT PRIMARY KEY", "a,n"),
        (", id INT AUTO_INCREMENT PRIMARY KEY", "a,n,id"),
    ],
)
def test_a_load_by_a_key_that_no_join_can_use_reads_each_row_a_few_times(
    server, mode, more, in_file, monkeypatch
):
    key = "a TEXT, UNIQUE (a)" if server.kind == "mariadb" else "a CHAR(9), UNIQUE (a) INVISIBLE"
    server.sql(f"CREATE TABLE t ({key}, n INT{more})")
    server.insert("t (a, n)", [(f"/{n}", 0) for n in range(1, 601)])
    new = [(f"/{n}", n % 2, n) for n in range(6, 606)]
    reads = counted_at_each_drop(monkeypatch, "Handler_read%")
    lines = (",".join(map(str, row[: in_file.count(",") + 1])) for row in new)
    loaded(server, "\n".join([in_file, *lines]), mode)
    kept = [(f"/{n}", 0) for n in range(1, 6) if mode == "upsert"]
    assert sorted(rows(server, "a, n")) == sorted([row[:2] for row in new] + kept)
    if "id" in more:
        assert server.sql("SELECT id FROM t WHERE a = '/600'") == [(600,)]
    assert reads[-1] < 600 * 60


@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
def test_an_upsert_by_a_hashed_key_copies_no_row_that_it_leaves_alone(server, monkeypatch):
    server.table("a TEXT, n INT, body TEXT, UNIQUE (a)", [(f"/{n}", 0, "x") for n in range(600)])
    writes = counted_at_each_drop(monkeypatch, "Handler_write")
    loaded(server, "a,n\n/7,1\n", "upsert")
    assert server.sql("SELECT a, body FROM t WHERE n = 1") == [("/7", "x")]
    assert writes[-1] < 20
