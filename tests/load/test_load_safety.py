"""Crashes, other writers, other loads, and the inbox."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from dq.load import Inbox, Mode
from dq.load.workflow import load_file, load_from_inbox
from tests.support.checking import connect
from tests.support.loading import leftovers, loaded, options, rows, serial, source_of

# Dies as it reaches the named method.
KILLED = """
import os, pkgutil, signal, sys
from pathlib import Path
from dq.load import Inbox
from dq.load.workflow import load_from_inbox
from dq.project.folder import Project
from dq.model.results import Run
from dq.project.settings import Settings
from dq.runner import Runner

root, (owner, method) = Path(sys.argv[1]), sys.argv[2].rsplit(".", 1)
setattr(pkgutil.resolve_name(owner), method, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
source, inbox = Project.read(root).sources["db"], Inbox(root / "inbox", 0)
load_from_inbox(Runner(Settings(root=root), Run.by_hand()), source, "t", inbox, "t.csv")
"""


def take(db, quiet_seconds=0, name="t.csv"):
    inbox = Inbox(db.root / "inbox", quiet_seconds)
    return load_from_inbox(db.runner(), source_of(db), "t", inbox, name)


def files(db):
    found = (path for path in (db.root / "inbox").rglob("*") if path.is_file())
    return sorted((path.parent.name, path.read_text("utf-8-sig")[:7]) for path in found)


def load_with(db, content, at, action, mode="replace"):
    """Runs the action as the load reaches that step."""
    path = db.write("t.csv", content)

    def progress(step, done):
        if step == at:
            action()

    return load_file(db.runner(), source_of(db), "t", path, mode=Mode(mode), progress=progress)


@pytest.mark.parametrize(
    ("step", "is_committed"),
    [("dq.load.receipt.Receipt.write", False), ("dq.load.inbox.Delivery.put_away", True)],
)
def test_after_a_kill_the_table_is_whole_and_the_file_is_loaded_once(db, step, is_committed):
    db.table(f"id {serial(db)}, c VARCHAR(9) UNIQUE", [(1, "old")])
    db.write("inbox/t.csv", "c\nnew\n")
    source_of(db)
    killed = subprocess.run([sys.executable, "-c", KILLED, db.root, step])
    assert killed.returncode == -signal.SIGKILL
    assert rows(db, "c") == [("new" if is_committed else "old",)]
    assert (files(db), bool(leftovers(db))) == ([("inbox", "c\nnew\n")], True)
    outcome = take(db)
    assert (outcome.loaded, outcome.rows_loaded, rows(db, "c")) == (True, 1, [("new",)])
    # Only a load that reads the file has a verdict on its columns.
    assert any("columns" in check.title for check in outcome.result.checks) != is_committed
    assert (files(db), leftovers(db), take(db)) == ([("archive", "c\nnew\n")], [], None)


def test_a_file_is_archived_set_aside_or_left_for_the_next_try(db):
    db.write("inbox/t.csv", "id\n1\nx\n")
    assert take(db, quiet_seconds=60) is None
    assert take(db).result.status == "error"
    db.table("id INT PRIMARY KEY", [])
    assert take(db).result.status == "fail"
    options(db, max_rejects=0.5)
    for second in (1, 2):
        os.utime(db.write("inbox/t.csv", "id\n1\nx\n"), (second, second))
        assert take(db).rows_rejected == 1
    archived = [("archive", "dq_line")] * 2 + [("archive", "id\n1\nx\n")] * 2
    assert files(db) == [*archived, ("refused", "dq_line"), ("refused", "id\n1\nx\n")]


def test_a_file_that_could_not_be_archived_is_not_loaded_after_a_newer_one(db):
    db.table("id INT PRIMARY KEY", [])
    db.write("inbox/t.csv", "id\n1\n")
    obstacle = db.write("inbox/archive", "")
    assert "could not be moved" in take(db).result.error
    obstacle.unlink()
    db.write("inbox/newer.csv", "id\n2\n")
    assert take(db, name="newer.csv").loaded
    assert take(db).moved_to.parent.name == "archive"
    assert (rows(db), leftovers(db)) == ([(2,)], [])


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_a_reader_that_leaves_early_does_not_change_the_exit_code(db):
    db.table("id INT PRIMARY KEY", [])
    options(db)
    reading, writing = os.pipe()
    os.close(reading)
    command = [Path(sys.executable).with_name("dq"), "load", db.write("t.csv", "id\n1\n"), "db.t"]
    environment = {"GE_ROOT_DIR": str(db.root)}
    done = subprocess.run(command, cwd=db.root, env=environment, stdout=writing, stderr=writing)
    os.close(writing)
    assert (done.returncode, rows(db)) == (0, [(1,)])


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_a_file_that_is_being_written_is_not_taken(db):
    db.table("id INT PRIMARY KEY", [7])
    db.write("inbox/t.csv", "id\n1\n")
    assert take(db, quiet_seconds=60) is None
    outcome = load_with(db, "id\n1\n", "Reading", lambda: db.write("t.csv", "id\n1\n2\n"))
    assert (outcome.result.retryable, rows(db)) == (True, [(7,)])


def test_a_second_load_waits_for_the_first(db):
    db.table("id INT PRIMARY KEY", [])
    waiting = []
    with ThreadPoolExecutor() as pool:

        def start_another():
            waiting.append(pool.submit(loaded, db, "id\n2\n", "upsert", name="second.csv"))
            with pytest.raises(TimeoutError):
                waiting[0].result(timeout=0.7)

        assert load_with(db, "id\n1\n", "Auditing", start_another).loaded
        waiting[0].result()
    assert rows(db) == [(1,), (2,)]


def test_an_upsert_keeps_what_others_wrote_during_its_audit(db):
    db.table(
        f"id {serial(db)}, sku VARCHAR(9) UNIQUE, n INT, note INT", [(1, "a", 0, 0), (2, "b", 0, 0)]
    )

    def write():
        db.sql("UPDATE t SET note = 7")
        db.sql("INSERT INTO t VALUES (3, 'theirs', 0, 0)")

    outcome = load_with(db, "sku,n\na,1\nours,1\n", "Writing to the table", write, "upsert")
    assert outcome.loaded, outcome.summary()
    assert [row[1:] for row in rows(db)] == [
        ("a", 1, 7),
        ("b", 0, 7),
        ("theirs", 0, 0),
        ("ours", 1, None),
    ]


def test_a_replace_of_every_row_undoes_what_others_did_during_its_audit(db):
    db.table("id INT PRIMARY KEY, n INT", [(1, 0), (2, 0)])
    outcome = load_with(
        db, "id,n\n1,1\n2,1\n", "Auditing", lambda: db.sql("UPDATE t SET id = 3 WHERE id = 2")
    )
    assert (outcome.loaded, rows(db)) == (True, [(1, 1), (2, 1)])


def test_keys_are_checked_again_as_the_rows_are_published(db):
    db.table("id INT PRIMARY KEY", [1, 2], "parent")
    db.table("id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parent (id)", [(1, 1)])
    outcome = load_with(
        db, "id,p\n1,2\n", "Writing to the table", lambda: db.sql("DELETE FROM parent WHERE id = 2")
    )
    assert ("as it is written to the table" in outcome.summary(), rows(db)) == (True, [(1, 1)])


def test_readers_see_the_old_rows_or_the_new_ones(server):
    server.table("id INT PRIMARY KEY, n INT", [(n, 1) for n in range(3000)])
    content = "id,n\n" + "".join(f"{n},2\n" for n in range(1000, 5000))
    source_of(server)
    seen = set()
    with ThreadPoolExecutor() as pool, closing(connect(sa.make_url(server.root_url))) as reader:
        loading, cursor = pool.submit(loaded, server, content), reader.cursor()
        for _ in range(100_000):
            was_done = loading.done()
            cursor.execute(f"SELECT COUNT(*), SUM(n) FROM {server.name}.t")
            seen.add(cursor.fetchone())
            if was_done:
                break
    assert seen == {(3000, 3000), (4000, 8000)}


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_the_command_exits_by_what_happened_and_leaves_the_file(db):
    db.table("id INT PRIMARY KEY", [])
    good, bad = db.write("good.csv", "id\n1\n"), db.write("bad.csv", "id\nten\n")
    done = db.dq("load", good, "db.t", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["rows_loaded"], good.exists()) == (0, 1, True)
    refused = db.dq("load", bad, "db.t", "--mode", "upsert")
    assert (refused.returncode, "line 2, column id: is not a number" in refused.stdout) == (1, True)
    assert db.dq("load", good, "db.nope").returncode == 2
