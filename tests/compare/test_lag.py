import datetime as dt
import random
import threading
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from dq.compare import comparison
from dq.db.replication import Replication, gtid_position, gtid_set
from dq.model.results import Status
from tests.support import servers
from tests.support.checking import ServerDatabase, Workspace, connect
from tests.support.comparing import Pair, between, counts

COLUMNS = "id INT PRIMARY KEY, c INT, d INT"


def between_reads(monkeypatch, *writes):
    """Each pause between two reads runs the next of these, and the last again."""
    pauses = iter(writes)

    class Time:
        now = 0.0

        def monotonic():
            return Time.now

        def sleep(seconds):
            Time.now += seconds
            next(pauses, writes[-1])()

    monkeypatch.setattr(comparison, "time", Time)


@pytest.mark.parametrize(
    ("original", "copy"), [("mariadb", "postgres"), ("sqlite", "sqlite")], indirect=True
)
@pytest.mark.parametrize("key", ["id", "id,d"])
def test_only_rows_that_still_differ_are_reported(pair, monkeypatch, key):
    pair.tables(COLUMNS, [(1, 1, 0), (2, 2, 0), (3, 3, 0)], [(2, 0, 0), (3, 0, 0), (4, 4, 0)])
    between_reads(
        monkeypatch,
        lambda: pair.copy.sql("INSERT INTO t VALUES (1, 0, 0)"),
        lambda: pair.copy.sql("DELETE FROM t WHERE id = 4"),
        lambda: pair.copy.sql("UPDATE t SET c = id WHERE id < 3"),
    )
    check = pair.diff(lag="2s", key=key.split(","))
    assert (counts(check), check.samples.rows[0][0]) == ((0, 0, 1), 3)
    assert check.note == "3 rows only lagged"


@between("sqlite", "sqlite")
def test_a_counter_that_never_rests_hides_no_other_cell_of_its_row(pair, monkeypatch):
    pair.tables(COLUMNS, [(1, 9, 0), (2, 9, 0)], [(1, 0, 0), (2, 0, 5)])
    between_reads(
        monkeypatch, lambda: [db.sql("UPDATE t SET c = c + 2") for db in (pair.original, pair.copy)]
    )
    check = pair.diff(lag="2s")
    assert check.changed_columns == {"d": 1}
    assert "2 rows kept changing in both tables, and never agreed" in check.note


def add_to(*dbs):
    return lambda: [db.sql("UPDATE t SET c = c + 1") for db in dbs]


@between("sqlite", "sqlite")
@pytest.mark.parametrize("balance", [1, 1_000_000])
@pytest.mark.parametrize("lag", ["2s", "16s"])
def test_one_write_to_both_tables_hides_no_difference(pair, monkeypatch, balance, lag):
    pair.tables(COLUMNS, [(1, balance, 0)], [(1, 0, 0)])
    between_reads(monkeypatch, add_to(pair.original, pair.copy), add_to())
    assert counts(pair.diff(lag=lag)) == (0, 0, 1)


@between("sqlite", "sqlite")
@pytest.mark.parametrize(("behind", "status"), [(3, "pass"), (20, "error"), (1_000_000, "error")])
def test_a_busy_cell_passes_only_if_the_copy_is_seen_to_follow(pair, monkeypatch, behind, status):
    pair.tables(COLUMNS, [(1, behind, 0)], [(1, 0, 0)])
    between_reads(monkeypatch, add_to(pair.original, pair.copy))
    assert pair.diff(lag="2s").status == status


@between("sqlite", "sqlite")
def test_a_copy_that_has_stopped_is_found_although_the_original_moves(pair, monkeypatch):
    pair.tables(COLUMNS, [(1, 9, 0)], [(1, 0, 0)])
    between_reads(monkeypatch, lambda: pair.original.sql("UPDATE t SET c = c + 1"))
    assert counts(pair.diff(lag="2s")) == (0, 0, 1)


@pytest.fixture(scope="module")
def primary_and_replica(tmp_path_factory):
    with (
        servers.mariadb(tmp_path_factory.mktemp("primary"), "--log-bin", "--server-id=1") as one,
        servers.mariadb(tmp_path_factory.mktemp("replica"), "--server-id=2") as two,
    ):
        yield one, two


@pytest.fixture
def replicated(primary_and_replica, tmp_path):
    """A pair whose copy is a real replica, and a function that runs SQL on that."""
    one, two = primary_and_replica
    primary = ServerDatabase(tmp_path, "mariadb", f"mysql://root@127.0.0.1:{one}")
    primary.sql("CREATE OR REPLACE USER reader@localhost IDENTIFIED BY 'reader'")
    primary.sql(f"GRANT SELECT ON {primary.name}.* TO reader@localhost")
    primary.table(COLUMNS, [(n, 0, 0) for n in range(2000)])
    ((position,),) = primary.sql("SELECT @@gtid_binlog_pos")
    with connect(sa.make_url(f"mysql://root@127.0.0.1:{two}")) as replica:
        run = replica.cursor().execute
        run("STOP SLAVE")
        run(
            f"CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {one}, "
            "MASTER_USER = 'root', MASTER_USE_GTID = slave_pos, MASTER_DELAY = 0"
        )
        run("START SLAVE")
        run(f"SELECT MASTER_GTID_WAIT('{position}', 60)")
        run(f"USE {primary.name}")
        copy = Workspace(tmp_path / "copy", primary.url.replace(str(one), str(two)))
        yield Pair(primary, copy), run


def delay(on_replica, seconds):
    for statement in ("STOP SLAVE", f"CHANGE MASTER TO MASTER_DELAY = {seconds}", "START SLAVE"):
        on_replica(statement)


@contextmanager
def writes_going_on(db):
    done, chance = threading.Event(), random.Random(0)

    def write():
        added = 2000
        while not done.wait(0.005):
            added += 1
            db.sql(f"INSERT INTO t VALUES ({added}, 0, 0)")
            db.sql(f"DELETE FROM t WHERE id = {added - 50} AND id > 2000")
            db.sql(f"UPDATE t SET c = c + 1 WHERE id IN (0, {chance.randrange(10, 2000)})")
            db.sql(f"UPDATE t SET d = 1 - d WHERE id = {chance.randrange(1, 5)}")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        writer.join(0.3)
        yield
        assert writer.is_alive()
    finally:
        done.set()
        writer.join()


@pytest.mark.mariadb
def test_a_lagging_replica_under_writes_shows_only_the_planted_difference(replicated):
    pair, on_replica = replicated
    delay(on_replica, 3)
    on_replica("UPDATE t SET d = 7 WHERE id = 7")
    with writes_going_on(pair.original):
        check = pair.diff(lag="2s")
    assert check.samples.rows == [[7, "changed", [0, 7]]]
    assert "rows only lagged" in check.note


@pytest.mark.mariadb
def test_a_replica_is_waited_for_while_it_is_known_to_be_behind(replicated):
    pair, on_replica = replicated
    delay(on_replica, 3)
    pair.original.sql("UPDATE t SET c = 1 WHERE id = 1")
    assert pair.diff(lag="0.2s").status is Status.PASS


@pytest.mark.mariadb
def test_a_replica_that_has_stopped_fails_and_is_named(replicated, monkeypatch):
    pair, on_replica = replicated
    monkeypatch.setattr(comparison, "PATIENCE", dt.timedelta(seconds=1))
    on_replica("STOP SLAVE")
    pair.original.sql("DELETE FROM t WHERE id = 1")
    check = pair.diff(lag="0.2s")
    assert counts(check) == (0, 1, 0)
    assert "replication had not brought copy up to date" in check.note


def test_a_server_is_behind_only_in_what_it_follows():
    primary, behind = gtid_position("0-1-9"), gtid_position("0-1-5")
    assert Replication(behind, behind).is_behind(Replication(primary))
    assert not Replication(primary, primary).is_behind(Replication(primary))
    assert not Replication(behind).is_behind(Replication(primary))


@pytest.mark.parametrize(
    ("ours", "is_behind"),
    [
        ("1-9:nightly:1-2", False),
        ("1-3:5-9:nightly:1-2", True),
        ("1-9", True),
        ("1-2:nightly:1-9", True),
    ],
)
def test_a_gap_or_a_tag_in_a_set_of_gtids_hides_no_lag(ours, is_behind):
    server = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
    primary, own = (
        gtid_set(f"{server}:1-9:nightly:1-2"),
        gtid_set(f"{server[:-1]}0:7,\n{server}:{ours}"),
    )
    assert Replication(own, own).is_behind(Replication(primary)) == is_behind


@pytest.mark.mariadb
def test_a_replica_that_is_behind_or_has_stopped_is_not_checked_green(replicated):
    pair, on_replica = replicated
    replica, suite = pair.copy, "checks: [not_null: c]"
    assert pair.original.check(suite).notes == []
    (note,) = replica.check(suite).notes
    on_replica(f"{note[note.index('GRANT') :]} TO reader@localhost")
    assert replica.check(suite).notes == []
    delay(on_replica, 60)
    pair.original.sql("UPDATE t SET c = NULL")
    replica.source(max_lag="1s")
    assert "behind" in servers.wait_for(lambda: replica.check(suite).error, 30)
    on_replica("STOP SLAVE")
    replica.source()
    assert "has stopped replicating" in replica.check(suite).error
    replica.source(max_lag="any")
    assert replica.check(suite).status is Status.PASS


@between("sqlite", "sqlite")
def test_a_write_to_a_bad_row_with_no_key_does_not_pass_for_lag(pair, monkeypatch):
    pair.tables("price INT, seen INT", [(10, 0), (20, 0)], [(999, 0), (20, 0)])
    both = "UPDATE t SET seen = seen + 1 WHERE price <> 20"
    between_reads(monkeypatch, lambda: [db.sql(both) for db in (pair.original, pair.copy)])
    assert counts(pair.diff(lag="2s")) == (1, 1, 0)
    between_reads(monkeypatch, lambda: pair.copy.sql("UPDATE t SET price = 10 WHERE price = 999"))
    assert counts(pair.diff(lag="2s")) == (0, 0, 0)
