"""What a load must not lose, and what the table's application must not notice."""

import random
from contextlib import closing

import pytest
import sqlalchemy as sa

from dq.db.session import Session
from dq.db.writer import Writer
from dq.load import merge
from tests.support import servers
from tests.support.checking import ServerDatabase, connect
from tests.support.loading import load, loaded, options, refusal, rows, serial, source_of

ZONE = "Test/Summer"
SUMMER_ENDS = 1792890000  # 2026-10-25 01:00 UTC, when the zone goes from +02:00 to +01:00


def numbers(count):
    return "id\n" + "".join(f"{n}\n" for n in range(count))


def with_option(db, statement):
    """Has each of the load's connections, which are root's, start with the statement."""
    url = sa.make_url(db.root_url).set(database=db.name, query={"init_command": statement})
    db.source(loader={"url": url.render_as_string(hide_password=False)})


@pytest.fixture
def application(server):
    with closing(connect(sa.make_url(server.root_url))) as connection:
        connection.select_db(server.name)
        yield connection.cursor()


def test_a_replace_may_shrink_the_table_by_a_fifth_or_by_ten_rows(db):
    db.table("id INT PRIMARY KEY", list(range(100)))
    assert "from 100 rows to 79" in refusal(db, numbers(79))
    options(db, max_rejects=0.5)
    assert "set `max_shrink: 21%`" in refusal(db, numbers(79) + "x\n" * 21)
    loaded(db, numbers(80))
    options(db, max_shrink="75%")
    loaded(db, numbers(20))
    options(db, max_shrink=0)
    assert "max_shrink" in refusal(db, numbers(19))
    options(db)
    loaded(db, numbers(10))


def test_a_replace_that_cannot_tell_which_row_is_which_resets_nothing(db):
    db.table(f"id {serial(db)}, email VARCHAR(9), opted_out INT DEFAULT 0, note INT", [])
    loaded(db, "email\na\n")
    assert "would reset their id, opted_out;" in refusal(db, "email\na\n")
    assert "would reset their id;" in refusal(db, "id,email,opted_out\n,a,0\n")
    db.table("code INT UNIQUE, n INT, note INT", [(1, 1, 7), (None, 2, None)], "u")
    loaded(db, "code,n\n1,3\n,4\n,4\n", table="u")
    assert rows(db, "n, code, note", "u") == [(3, 1, 7), (4, None, None), (4, None, None)]
    db.sql("UPDATE u SET note = 7")
    assert "rows with no code" in load(db, "code,n\n1,3\n,4\n", table="u").summary()


def test_every_row_or_every_key_may_change(db):
    db.table("id INT PRIMARY KEY, n INT, note INT", [(1, 0, 7), (2, 0, 8)])
    loaded(db, "id,n\n1,1\n2,2\n")
    assert rows(db) == [(1, 1, 7), (2, 2, 8)]
    loaded(db, "id,n\n3,3\n")
    assert rows(db) == [(3, 3, None)]


def test_rows_that_refer_to_each_other_are_written_in_an_order_that_the_server_takes(db):
    keys = "FOREIGN KEY (boss) REFERENCES t (id) ON DELETE CASCADE"
    db.table(f"id INT PRIMARY KEY, boss INT, desk INT NOT NULL UNIQUE, {keys}", [])
    chance = random.Random(3)
    for _ in range(8):
        ids, desks = chance.sample(range(20), 12), chance.sample(range(14), 12)
        new = [(key, chance.choice([key, *ids[:n]]), desks[n]) for n, key in enumerate(ids)]
        loaded(db, "id,boss,desk\n" + "".join(f"{a},{b},{c}\n" for a, b, c in sorted(new)))
        assert rows(db) == sorted(new)
    assert "in a circle" in refusal(db, "id,boss,desk\n50,51,50\n51,50,51\n", "upsert")


def test_rows_that_do_not_change_are_not_locked(server, application, monkeypatch):
    server.table("id INT AUTO_INCREMENT PRIMARY KEY, sku INT UNIQUE, n INT", [])
    loaded(server, "sku,n\n1,0\n2,0\n3,0\n")
    server.table("t INT, FOREIGN KEY (t) REFERENCES t (id)", [1, 2], "child")
    application.execute("BEGIN")
    application.execute("UPDATE t SET n = 9 WHERE id = 1")
    application.execute("DELETE FROM child WHERE t = 1")
    monkeypatch.setattr(merge, "sleep", lambda _: pytest.fail("the load met a lock"))
    loaded(server, "sku,n\n1,0\n2,1\n4,1\n")
    application.execute("COMMIT")
    assert rows(server, "sku, n") == [(1, 9), (2, 1), (4, 1)]


def test_a_load_lets_go_of_its_rows_while_the_application_holds_one(
    server, application, monkeypatch
):
    server.table("id INT PRIMARY KEY, n INT, note INT", [(1, 0, 0), (2, 0, 0)])
    application.execute("BEGIN")
    application.execute("UPDATE t SET note = 7 WHERE id = 2")
    source_of(server, timeout="1s")
    result = load(server, "id,n\n1,1\n2,1\n").result
    assert (result.retryable, "gave way for 1 s" in result.error) == (True, True)

    def go_on(_):
        application.execute("SELECT * FROM t WHERE id = 1 FOR UPDATE NOWAIT")
        application.execute("COMMIT")

    monkeypatch.setattr(merge, "sleep", go_on)
    server.source()  # With its usual time limit again.
    loaded(server, "id,n\n1,1\n2,1\n")
    assert rows(server) == [(1, 1, 0), (2, 1, 7)]


@pytest.mark.parametrize("naive", ["", "2026-01-01 01:00:00"], ids=["zoned", "mixed"])
def test_instants_keep_their_hour_when_summer_time_ends(server, naive):
    for table, values in {
        "time_zone": "(9000, 'N')",
        "time_zone_name": f"('{ZONE}', 9000)",
        "time_zone_transition_type": "(9000, 0, 3600, 0, 'W'), (9000, 1, 7200, 1, 'S')",
        "time_zone_transition": f"(9000, 1774746000, 1), (9000, {SUMMER_ENDS}, 0)",
    }.items():
        server.sql(f"INSERT IGNORE INTO mysql.{table} VALUES {values}")
    with_option(server, f"SET time_zone = '{ZONE}'")
    server.table("at TIMESTAMP PRIMARY KEY, seen TIMESTAMP NULL, other TIMESTAMP NULL", [])
    spelled = {-1800: "2026-10-25T02:30:00+02:00", 1800: "2026-10-25T02:30:00+01:00"}
    for pairs in [
        [(-1800, -1800)],
        [(-1800, 1800), (1800, -1800)],
        [(-1800, -1800), (1800, 1800)],
        [(1800, -1800)],
    ]:
        lines = "".join(f"{spelled[at]},{spelled[seen]},{naive}\n" for at, seen in pairs)
        loaded(server, f"at,seen,other\n{lines}")
        since = (f"UNIX_TIMESTAMP({name}) - {SUMMER_ENDS}" for name in ("at", "seen"))
        assert rows(server, ", ".join(since)) == pairs
    assert rows(server, "UNIX_TIMESTAMP(other)") == [(1767225600 if naive else None,)]


def test_a_server_that_logs_statements_is_named_as_the_cause(tmp_path_factory, tmp_path):
    logging = ["--log-bin=log", "--binlog-format=STATEMENT"]
    with servers.mariadb(tmp_path_factory.mktemp("mariadb"), *logging) as port:
        db = ServerDatabase(tmp_path, "mariadb", f"mysql://root@127.0.0.1:{port}")
        db.table("id INT PRIMARY KEY", [])
        assert "binlog_format=STATEMENT" in load(db, "id\n1\n").result.error


def test_the_staging_table_has_the_defaults_and_rules_of_any_table(server):
    columns = "id INT PRIMARY KEY, c VARCHAR(9) DEFAULT 'é😀', b VARBINARY(2) DEFAULT 0xff00"
    server.table(f"{columns}, CONSTRAINT positive CHECK (id > 0)", [])
    server.sql("ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 2")
    assert "line 2, column id: breaks the table's CHECK" in refusal(server, "id\n0\n")
    loaded(server, "id\n1\n")
    assert rows(server) == [(1, "é😀", b"\xff\0")]


def test_a_table_of_another_database_with_a_key_on_a_prefix(server):
    other = f"{server.name}_b"
    server.sql(f"CREATE DATABASE {other}")
    try:
        table = f"{other}.`a%b`"
        server.table("k TEXT NOT NULL, n INT, UNIQUE `u%` (k(5))", [], table)
        server.sql(f"INSERT INTO {table} VALUES ('a', 1), ('b', 2)")
        for content, mode in [("a,3\nb,4", "replace"), ("b,5\nc,6", "replace"), ("c,7", "upsert")]:
            loaded(server, f"k,n\n{content}\n", mode, f"{other}.a%b")
        assert rows(server, table=table) == [("b", 5), ("c", 7)]
    finally:
        server.sql(f"DROP DATABASE {other}")


@pytest.mark.parametrize("header", ["id,code,n", "other,code,n"], ids=["whole", "numbered"])
def test_repeated_keys_are_found_without_a_statement_for_each(db, header, monkeypatch):
    db.table(f"id {serial(db)}, code INT UNIQUE, n INT CHECK (n > 0)", [])
    options(db, max_rejects=0.9)
    run, statements = Session.run, []
    monkeypatch.setattr(Session, "run", lambda *a, **k: statements.append(1) or run(*a, **k))
    pairs = "".join(f"{2 * n},{n},1\n{2 * n + 1},{n},2\n" for n in range(1, 2001))
    outcome = loaded(db, f"{header}\n1,1,0\n{pairs}")
    assert "line 4, column code: repeats the key of another row" in outcome.summary()
    assert rows(db, "code, n") == [(n, 1) for n in range(1, 2001)]
    assert len(statements) < 300


def test_a_repeat_of_a_generated_key_names_its_line(db):
    db.table("id INT PRIMARY KEY, n INT, size INT AS (ABS(n)) STORED UNIQUE", [])
    assert "line 3, column size: repeats the key" in refusal(db, "id,n\n1,5\n2,-5\n3,6\n")


def test_a_server_that_refuses_get_lock_is_named_as_the_cause(server, monkeypatch):
    server.table("id INT PRIMARY KEY", [])
    # The server refuses so long a name.
    monkeypatch.setattr(Writer, "name_for", lambda *_: "x" * 999)
    assert "take turns through GET_LOCK" in load(server, "id\n1\n").result.error


@pytest.mark.parametrize("mode", ["replace", "upsert"])
def test_a_row_that_lacks_one_unique_key_is_told_by_the_next(db, mode):
    people = [(1, "a", 111, 1), (2, None, 222, 1)]
    db.table(f"id {serial(db)}, email CHAR(1) UNIQUE, phone INT UNIQUE, opted_out INT", people)
    loaded(db, "id,email,phone\n1,a,111\n,,222\n", mode)
    assert rows(db) == people
