"""One table costs the same among many as among few. Calls are counted, and nothing is timed."""

import cProfile

import pytest
import sqlalchemy as sa

from dq.model.results import Status
from dq.profile import Failed, profile
from dq.project.folder import Project
from tests.support.checking import SqliteDatabase
from tests.support.profiling import run_profile

OURS = ["aa", "ab", "ac"]
COLUMNS = "id INT PRIMARY KEY, aa_id INT, email TEXT"


def among(others, root):
    root.mkdir()
    db = SqliteDatabase(root)
    db.source(ignore="other*")
    for name in OURS:
        db.table(COLUMNS, [(n, n, f"{n}@example.com") for n in range(5)], name)
    for n in range(others):
        db.sql(f"CREATE TABLE other{n} ({COLUMNS})")
        db.suite("sensitive: [email]\nchecks: [not_null: id]", f"other{n}")
    return db


def profiling(db, counter, update=False):
    outcomes = profile(db.runner(), "db", update=update)
    found = [next(outcomes), next(outcomes), counter.runcall(next, outcomes)]
    assert not any(isinstance(each, Failed) for each in found)


def updating(db, counter):
    run_profile(db)
    for name in OURS:
        db.sql(f"ALTER TABLE {name} ADD note TEXT")
    profiling(db, counter, update=True)


def checking(db, counter):
    db.sql("CREATE TABLE other_copy AS SELECT * FROM aa")
    for name in OURS:
        db.suite("sensitive: [email]\nchecks: [unique: email, same_as: db.other_copy]", name)
    project = Project.read(db.root)

    runner, (*first, last) = db.runner(), project.select(["db.a?"])
    results = [runner.check(suite).result for suite in first]
    with counter:
        results.append(runner.check(last).result)
    assert {result.status for result in results} == {Status.PASS}


@pytest.mark.parametrize("work", [profiling, updating, checking])
def test_the_last_table_takes_no_more_calls_among_many(tmp_path, work):
    def calls(others):
        work(among(others, tmp_path / str(others)), counter := cProfile.Profile())
        return sum(each.callcount for each in counter.getstats())

    assert calls(1) * 1.05 > calls(100)


def test_a_check_asks_the_server_nothing_twice(server):
    server.table("id INT PRIMARY KEY", range(3), "p")
    server.table("a INT, b INT", [(1, 2)])
    sent = []

    def note(connection, cursor, statement, values, *_):
        if "dq_lock_probe" not in statement and "processlist" not in statement:
            sent.append((statement, str(values)))

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        result = server.check("columns: {a: [references: p.id], b: [references: p.id, unique]}")
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert result.status is Status.PASS
    assert len(set(sent)) == len(sent) < 20
